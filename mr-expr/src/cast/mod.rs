//! Casts. A value that the new type cannot hold becomes NULL, wraps or saturates as in Hive; no cast fails.
//! An INSERT converts by `assign`, which tells of such values.

pub(crate) mod assign;
mod loss;
mod nested;
mod nested_text;
mod number;
mod text;
mod time;

use arrow_array::Array;
use mr_core::DataType::{self, *};
use mr_core::{Column, Error, Layout, Result, column};

pub(crate) use number::wrapper;
pub(crate) use time::seconds_and_nanos;

pub(crate) type Conversion = Box<dyn Fn(&Column) -> Column + Send>;

/// Converts a column as CAST does.
pub fn cast_column(column: &Column, from: &DataType, to: &DataType) -> Result<Column> {
    Ok(conversion(from, to)?(column))
}

pub(crate) fn conversion(from: &DataType, to: &DataType) -> Result<Conversion> {
    find(from, to).ok_or_else(|| refusal(from, to))
}

pub(crate) fn is_possible(from: &DataType, to: &DataType) -> bool {
    find(from, to).is_some()
}

pub(crate) fn refusal(from: &DataType, to: &DataType) -> Error {
    Error::invalid(format!("{from} cannot be cast to {to}"))
}

/// Parsing and printing are worth avoiding for rows that do not need them.
pub(crate) fn is_cheap(from: &DataType, to: &DataType) -> bool {
    (from.layout() == Layout::Bytes) == (to.layout() == Layout::Bytes) && !from.is_nested()
}

fn find(from: &DataType, to: &DataType) -> Option<Conversion> {
    match (from, to) {
        _ if from == to => unchanged(),
        (Void, _) => always_null(to),
        _ if from.is_nested() || to.is_nested() => nested::convert(from, to),
        (_, String | Char(_) | Varchar(_) | Binary) => text::print(from, to),
        (String | Char(_) | Varchar(_) | Binary, _) => text::parse(to),
        (Date | Timestamp, _) | (_, Timestamp) => time::convert(from, to),
        _ => number::convert(from, to),
    }
}

fn by(convert: impl Fn(&Column) -> Column + Send + 'static) -> Option<Conversion> {
    Some(Box::new(convert))
}

fn unchanged() -> Option<Conversion> {
    by(Column::clone)
}

fn always_null(to: &DataType) -> Option<Conversion> {
    let to = to.clone();
    by(move |column| column::nulls(&to, column.len()))
}

/// Two casts in a row.
fn through(from: &DataType, middle: &DataType, to: &DataType) -> Option<Conversion> {
    let (first, second) = (find(from, middle)?, find(middle, to)?);
    by(move |column| second(&first(column)))
}
