//! What a kernel is given.

use std::cell::RefCell;
use std::ops::Index;

use arrow_array::Array;
use mr_core::column::{self, NullBuffer};
use mr_core::report::Warning;
use mr_core::{Column, DataType, Error, Value};

use super::rows::Argument;

/// An argument's values. A constant stays one row long, whatever the size of the batch.
#[derive(Clone, Debug)]
pub struct Operand {
    pub column: Column,
    pub is_constant: bool,
}

impl Operand {
    pub fn varying(column: Column) -> Self {
        Self { column, is_constant: false }
    }

    pub fn constant(value: &Value, data_type: &DataType) -> Self {
        Self { column: column::from_values(std::slice::from_ref(value), data_type), is_constant: true }
    }

    /// ANDed with a row of the batch, this gives the row of `column`, with no branch.
    #[inline]
    pub fn row_mask(&self) -> usize {
        if self.is_constant { 0 } else { usize::MAX }
    }

    /// A column with a value for each of the batch's `rows`.
    pub fn expand(&self, rows: usize) -> Column {
        if self.is_constant { column::take(&self.column, &vec![0; rows]) } else { self.column.clone() }
    }

    /// Which of the batch's `rows` are NULL, if any is.
    pub fn nulls(&self, rows: usize) -> Option<NullBuffer> {
        let nulls = self.column.nulls().filter(|nulls| nulls.null_count() > 0)?;
        Some(if self.is_constant { NullBuffer::new_null(rows) } else { nulls.clone() })
    }
}

/// The arguments of one call over one batch.
pub struct Args<'a> {
    pub operands: &'a [Operand],
    pub rows: usize,
    /// Says which call failed, and on what values.
    pub(crate) describe: &'a dyn Fn(usize) -> String,
    pub(crate) warnings: &'a RefCell<Vec<Warning>>,
}

impl Args<'_> {
    /// The rows in which any argument is NULL.
    pub fn nulls(&self) -> Option<NullBuffer> {
        nulls_of(self.operands.iter(), self.rows)
    }

    /// An argument as a full column.
    pub fn column(&self, position: usize) -> Column {
        self[position].expand(self.rows)
    }

    /// Reads a string argument by row.
    #[inline]
    pub fn strings<'a>(&'a self, position: usize) -> impl Fn(usize) -> &'a [u8] {
        <&[u8]>::reader(&self[position])
    }

    /// See [`crate::Evaluator::take_warnings`].
    pub(crate) fn warn(&self, warning: Warning) {
        self.warnings.borrow_mut().push(warning);
    }

    /// Adds the call, and its arguments' values in `row`, to an error.
    #[cold]
    pub fn failure(&self, row: usize, error: Error) -> Error {
        error.context((self.describe)(row))
    }
}

impl Index<usize> for Args<'_> {
    type Output = Operand;

    fn index(&self, position: usize) -> &Operand {
        &self.operands[position]
    }
}

pub(super) fn nulls_of<'a>(operands: impl Iterator<Item = &'a Operand>, rows: usize) -> Option<NullBuffer> {
    operands.fold(None, |nulls, operand| NullBuffer::union(nulls.as_ref(), operand.nulls(rows).as_ref()))
}
