//! A row for each item of an array or map. The items are already a column, so nothing is copied here.

use arrow_array::Array;
use mr_core::{Batch, Column, ColumnExt, DataType, Field, Result, column};

use super::{Generated, Generator, Shape, TableFunction};
use crate::{Arguments, FunctionDoc, GeneratorCall};

pub(super) const FUNCTIONS: &[TableFunction] = &[
    TableFunction {
        doc: FunctionDoc {
            names: &["explode"],
            signature: "explode(array_or_map)",
            description: "A row for each item of an array, as `col`, or for each entry of a map, as `key` and `value`.",
            examples: &[("select explode(array(4, 5))", "4\n5"), ("select explode(map('a', 1))", "a\t1")],
        },
        resolve: |args| item_columns(args, "col"),
        generator: |call| explode(call, false),
    },
    TableFunction {
        doc: FunctionDoc {
            names: &["posexplode"],
            signature: "posexplode(array)",
            description: "A row for each item of an array: its position from 0, as `pos`, and the item, as `val`.",
            examples: &[("select posexplode(array('a', 'b'))", "0\ta\n1\tb")],
        },
        resolve: |args| Ok([vec![Field::new("pos", DataType::Int)], item_columns(args, "val")?].concat()),
        generator: |call| explode(call, true),
    },
    TableFunction {
        doc: FunctionDoc {
            names: &["inline"],
            signature: "inline(array_of_structs)",
            description: "A row for each struct in an array, with a column for each field.",
            examples: &[("select inline(array(struct(1, 'a'), struct(2, 'b')))", "1\ta\n2\tb")],
        },
        resolve: |args| {
            args.arity(1..=1)?;
            match args.data_type(0) {
                DataType::Array(item) if let DataType::Struct(fields) = &**item => Ok(fields.to_vec()),
                _ => Err(args.wrong_type(0, "an array of structs")),
            }
        },
        generator: |_| Box::new(|args| Ok(items(args, true, false))),
    },
];

fn item_columns(args: &Arguments, name: &str) -> Result<Vec<Field>> {
    args.arity(1..=1)?;
    match (args.data_type(0), args.data_type(0).item()) {
        (DataType::Map(..), Some(DataType::Struct(entry))) => Ok(entry.to_vec()),
        (_, Some(item)) => Ok(vec![Field::new(name, item)]),
        _ => Err(args.wrong_type(0, "an array or a map")),
    }
}

fn explode(call: &GeneratorCall, with_positions: bool) -> Generator {
    let is_map = matches!(call.args[0].data_type, DataType::Map(..));
    Box::new(move |args| Ok(items(args, is_map, with_positions)))
}

fn items(args: &Batch, as_fields: bool, with_positions: bool) -> Generated {
    let lists = column::lists::trimmed(args.column(0));
    let (offsets, items) = (lists.lists().offsets(), lists.lists().values());

    let mut columns: Vec<Column> = vec![];
    if with_positions {
        let mut positions = Vec::with_capacity(items.len());
        offsets.lengths().for_each(|length| positions.extend(0..length as i64));
        columns.push(column::ints(positions, None));
    }
    if as_fields {
        columns.extend(items.structs().columns().iter().map(|field| column::with_nulls(field, items.nulls())));
    } else {
        columns.push(items.clone());
    }
    let runs = offsets
        .windows(2)
        .enumerate()
        .map(|(row, ends)| (ends[0] as u32, if lists.is_valid(row) { (ends[1] - ends[0]) as u32 } else { 0 }));
    Generated { rows: Batch::new(columns, items.len()), shape: Shape::Runs(runs.collect()) }
}
