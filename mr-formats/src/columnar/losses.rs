//! Warnings about what a table does not show of a file: columns that are not there, and values that do not fit.

use std::sync::Arc;

use arrow_array::Array;
use mr_core::report::Warning;
use mr_core::text::{NANOS_PER_DAY, POWERS_OF_TEN, fit_char, has_digits_past, quote_for_message, write_scalar};
use mr_core::{Column, ColumnExt, DataType, Layout};

use super::conversion::Stored;
use super::evolve::evolve;
use crate::source::Split;

/// How many of a file's columns a warning lists.
const LISTED_COLUMNS: usize = 10;

/// Values of one column or field that were changed in the same way.
pub struct Misfit {
    cause: String,
    first: String,
    stored_type: String,
    count: u64,
}

/// A column or field whose type in a file is not the table's, or whose values may not keep to it.
pub struct TypeChange {
    /// Such as `address.city`.
    pub path: String,
    pub from: DataType,
    pub to: DataType,
    pub is_orc: bool,
}

impl TypeChange {
    /// Converts `values`, and adds those that do not fit to `misfits`.
    pub fn apply(&self, values: &Column, misfits: &mut Vec<Misfit>) -> Column {
        let Self { from, to, is_orc, .. } = self;
        let changed = evolve(values, from, to, *is_orc);
        if Arc::ptr_eq(values, &changed) || *from == DataType::Void {
            return changed;
        }
        let mut note = |what: &str, is_affected: &dyn Fn(usize) -> bool| self.note(values, what, is_affected, misfits);
        if changed.null_count() > values.null_count() {
            let is_blank = |row| from.layout() == Layout::Bytes && values.bytes().value(row).trim_ascii().is_empty();
            note("so they are read as NULL", &|row| changed.is_null(row) && !is_blank(row));
        }
        match (from, to) {
            (_, DataType::Char(_) | DataType::Varchar(_)) => {
                let whole = evolve(values, from, &DataType::String, *is_orc);
                let length = |text: &Column, row| fit_char(text.bytes().value(row), u32::MAX).len();
                note("so they are cut short", &|row| {
                    changed.is_valid(row) && length(&changed, row) < length(&whole, row)
                });
            }
            (DataType::Float | DataType::Double | DataType::Decimal { .. }, _) if to.is_integer() => {
                let has_fraction = |row| match from {
                    DataType::Decimal { scale, .. } => {
                        values.unscaled_at(row) % POWERS_OF_TEN[usize::from(*scale)] != 0
                    }
                    _ => values.floats().value(row).fract() != 0.0,
                };
                note("so they lose their fraction", &|row| changed.is_valid(row) && has_fraction(row));
            }
            (DataType::Double, DataType::Float) => {
                let is_finite = |numbers: &Column, row| numbers.floats().value(row).is_finite();
                note("so they are read as infinite", &|row| is_finite(values, row) && !is_finite(&changed, row));
            }
            (DataType::Decimal { scale: own, .. }, DataType::Decimal { scale, .. }) if own <= scale => {}
            (_, DataType::Decimal { scale, .. }) if !from.is_integer() => {
                let digits = evolve(values, from, &DataType::String, *is_orc);
                note("so they are rounded", &|row| {
                    changed.is_valid(row) && has_digits_past(digits.bytes().value(row), *scale)
                });
            }
            (DataType::Int | DataType::BigInt, DataType::Float) | (DataType::BigInt, DataType::Double) => {
                let (whole, near) = (values.ints(), changed.floats());
                note("so they are rounded", &|row| near.value(row) as i128 != whole.value(row).into());
            }
            (DataType::Timestamp, DataType::Date) => {
                note("so they lose their time", &|row| values.wides().value(row) % NANOS_PER_DAY != 0);
            }
            _ => {}
        }
        changed
    }

    fn note(&self, values: &Column, what: &str, is_affected: &dyn Fn(usize) -> bool, misfits: &mut Vec<Misfit>) {
        let mut rows = (0..values.len()).filter(|&row| values.is_valid(row) && is_affected(row));
        let Some(first) = rows.next() else { return };
        let cause = format!("values of column {} do not fit the type {}, {what}", self.path, self.to);
        let count = 1 + rows.count() as u64;
        match misfits.iter_mut().find(|misfit| misfit.cause == cause) {
            Some(misfit) => misfit.count += count,
            None => {
                let mut text = vec![];
                write_scalar(values, first, &self.from, &mut text);
                let first = quote_for_message(&text);
                misfits.push(Misfit { cause, first, stored_type: self.from.to_string(), count });
            }
        }
    }
}

impl Misfit {
    pub fn warning(self, split: &Split) -> Warning {
        Warning {
            message: format!("{}: {}: {}", split.path, self.cause, self.first),
            cause: format!("{}: {}", split.scan.name, self.cause),
            fix: format!("declare it with the file's type, {}", self.stored_type),
            count: self.count,
        }
    }
}

/// About a column or field that the file lacks, beside these that it has. The count is of files.
pub fn missing(split: &Split, path: &str, names: &str) -> Warning {
    Warning {
        cause: format!("{}: a file has no column {path}", split.scan.name),
        message: format!("{}: the file has no column {path}, so it is read as NULL", split.path),
        fix: format!("if the name is wrong, use one of the file's: {names}"),
        count: 1,
    }
}

pub fn all_missing(split: &Split, names: &str, by_position_property: &str) -> Warning {
    Warning {
        cause: format!("{}: no column of the file is named like one of the table", split.scan.name),
        message: format!("{} has the columns {names}, so every value reads as NULL", split.path),
        fix: format!("give the table these names, or the property '{by_position_property}'='true'"),
        count: 1,
    }
}

pub fn list_names(stored: &[(String, Stored)]) -> String {
    let names = stored.iter().take(LISTED_COLUMNS).map(|(name, _)| name.as_str());
    let more = if stored.len() > LISTED_COLUMNS { ", …" } else { "" };
    names.collect::<Vec<_>>().join(", ") + more
}
