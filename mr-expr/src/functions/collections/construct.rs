//! Making arrays, maps and structs.

use arrow_buffer::OffsetBuffer;
use itertools::Itertools;
use mr_core::column::lists;
use mr_core::{Column, DataType, Error, Field, Result, Value, column};

use crate::Expr;
use crate::declare::{Args, Call, Operand, Registry};

pub fn declare(registry: &mut Registry) {
    registry
        .add(&["array"], "array(a, …)", "An array of the arguments, in the type that holds them all.")
        .examples(&[("array(1, 2.5, NULL)", "[1,2.5,null]"), ("array()", "[]")])
        .sees_nulls()
        .resolve(|mut call| {
            let all = 0..call.args.len();
            let item = item_type(&mut call, all)?;
            empty_or(call, DataType::array(item))
        })
        .columns(|args| {
            let items = interleaved(args.operands.iter(), args.rows)?;
            Ok(column::list(OffsetBuffer::from_repeated_length(args.operands.len(), args.rows), items, None))
        });
    registry
        .add(&["map"], "map(key, value, …)", "A map of the pairs. A repeated key keeps its last value.")
        .examples(&[("map('a', 1, 'b', 2, 'a', 3)", r#"{"a":3,"b":2}"#)])
        .sees_nulls()
        .resolve(resolve_map)
        .prepare(|call| {
            let keys = || call.args.iter().step_by(2);
            let are_distinct =
                keys().all(|key| key.as_literal().is_some_and(|key| key.as_float().is_none())) && keys().all_unique();
            Ok(Box::new(move |args| {
                let maps = entries(args)?;
                Ok(if are_distinct { maps } else { lists::with_distinct_keys(&maps) })
            }))
        });
    registry
        .add(&["struct"], "struct(a, …)", "A struct whose fields are named `col1`, `col2` and so on.")
        .examples(&[("struct(1, 'a')", r#"{"col1":1,"col2":"a"}"#)])
        .cheap()
        .sees_nulls()
        .resolve(|call| {
            call.arity(1..)?;
            let field = |(arg, number): (&Expr, u32)| Field::new(format!("col{number}"), arg.data_type.clone());
            let data_type = DataType::Struct(call.args.iter().zip(1..).map(field).collect());
            call.returns(data_type)
        })
        .columns(|args| Ok(structure(args.operands.iter(), args.rows)));
    registry
        .add(&["named_struct"], "named_struct(name, value, …)", "A struct with the given fields.")
        .examples(&[("named_struct('id', 1, 'kind', 'drone')", r#"{"id":1,"kind":"drone"}"#)])
        .cheap()
        .sees_nulls()
        .resolve(resolve_named_struct)
        .columns(|args| Ok(structure(args.operands.iter().skip(1).step_by(2), args.rows)));
}

/// The common type of some arguments. With nothing to go by, Hive takes STRING.
fn item_type(call: &mut Call, positions: impl Iterator<Item = usize> + Clone) -> Result<DataType> {
    match call.unify(positions.clone())? {
        DataType::Void => {
            positions.into_iter().try_for_each(|position| call.coerce(position, &DataType::String))?;
            Ok(DataType::String)
        }
        common => Ok(common),
    }
}

fn empty_or(call: Call, data_type: DataType) -> Result<Expr> {
    if call.args.is_empty() { Ok(Expr::literal(Value::List(vec![]), data_type)) } else { call.returns(data_type) }
}

fn check_pairs(call: &Call) -> Result<()> {
    if call.args.len() % 2 == 1 {
        return Err(Error::invalid(format!("`{}` takes its arguments in pairs, but the last is alone", call.name)));
    }
    Ok(())
}

fn resolve_map(mut call: Call) -> Result<Expr> {
    check_pairs(&call)?;
    let count = call.args.len();
    let key = item_type(&mut call, (0..count).step_by(2))?;
    if key.is_nested() {
        return Err(Error::invalid(format!("a map's keys must be of a primitive type, not {key}")));
    }
    let value = item_type(&mut call, (1..count).step_by(2))?;
    empty_or(call, DataType::map(key, value))
}

fn resolve_named_struct(call: Call) -> Result<Expr> {
    call.arity(2..)?;
    check_pairs(&call)?;
    let field = |position: usize| {
        let name = call.constant(position)?.as_bytes().ok_or_else(|| call.wrong_type(position, "a field's name"))?;
        Ok(Field::new(String::from_utf8_lossy(name).to_lowercase(), call.data_type(position + 1).clone()))
    };
    let fields = (0..call.args.len()).step_by(2).map(field).collect::<Result<_>>()?;
    call.returns(DataType::Struct(fields))
}

fn entries(args: &Args) -> Result<Column> {
    let every_other = |first| interleaved(args.operands.iter().skip(first).step_by(2), args.rows);
    let entries = column::structure(vec![every_other(0)?, every_other(1)?], None);
    Ok(column::list(OffsetBuffer::from_repeated_length(args.operands.len() / 2, args.rows), entries, None))
}

/// Each operand's value in the first row, then in the second, and so on.
fn interleaved<'a>(operands: impl Iterator<Item = &'a Operand> + Clone, rows: usize) -> Result<Column> {
    let masks: Vec<_> = operands.clone().map(Operand::row_mask).collect();
    let mut picks = Vec::with_capacity(rows * masks.len());
    for row in 0..rows {
        picks.extend(masks.iter().map(|mask| row & mask).enumerate());
    }
    column::interleave(operands.map(|operand| &operand.column), &picks)
}

fn structure<'a>(fields: impl Iterator<Item = &'a Operand>, rows: usize) -> Column {
    column::structure(fields.map(|field| field.expand(rows)).collect(), None)
}
