//! `concat`: a function with any number of arguments, whose type depends on theirs.

use mr_core::{ColumnExt, DataType, Result};

use crate::Expr;
use crate::declare::{Call, Registry, rows};

const LONGEST_CHAR: u32 = 255;
const LONGEST_VARCHAR: u32 = 65_535;

pub fn declare(registry: &mut Registry) {
    registry
        .add(&["concat", "||"], "concat(a, …)", "The arguments joined end to end, or NULL if any is NULL.")
        .examples(&[("concat('bee', 'hive')", "beehive"), ("'no. ' || 5", "no. 5"), ("concat('a', NULL)", "NULL")])
        .resolve(resolve)
        .columns(|args| {
            let parts: Vec<_> = args.operands.iter().map(|part| (part.column.bytes(), part.row_mask())).collect();
            rows::write(args, args.nulls(), |row, out| {
                parts.iter().for_each(|(part, mask)| out.extend_from_slice(part.value(row & mask)));
            })
        });
}

fn resolve(mut call: Call) -> Result<Expr> {
    call.arity(1..)?;
    let types = || call.args.iter().map(|arg| &arg.data_type);
    let length = types().try_fold(0u32, |sum, data_type| match data_type {
        DataType::Char(length) | DataType::Varchar(length) => sum.checked_add(*length),
        _ => None,
    });
    let all_char = types().all(|data_type| matches!(data_type, DataType::Char(_)));
    let data_type = match length {
        Some(length) if all_char && length <= LONGEST_CHAR => DataType::Char(length),
        Some(length) if !all_char && length <= LONGEST_VARCHAR => DataType::Varchar(length),
        _ if types().all(|data_type| *data_type == DataType::Binary) => DataType::Binary,
        _ => DataType::String,
    };
    if data_type == DataType::String {
        call.coerce_all(&data_type)?;
    }
    call.returns(data_type)
}
