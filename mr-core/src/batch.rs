//! The unit in which rows move.

use std::ops::Range;

use arrow_array::Array;
use arrow_buffer::BooleanBuffer;

use crate::column::{self, Column};
use crate::{DataType, Result};

/// The usual number of rows in a batch: enough to hide each call's cost, few enough to stay in the L2 cache.
/// It is an aim and not a limit; code that receives batches takes any size, zero included.
pub const BATCH_ROWS: usize = 4096;

/// Columns of equal length. Names and types are in the plan, not here. Cloning shares the data.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Batch {
    columns: Vec<Column>,
    /// Kept apart because `count(*)` reads rows with no columns.
    rows: usize,
}

impl Batch {
    pub fn new(columns: Vec<Column>, rows: usize) -> Self {
        debug_assert!(columns.iter().all(|column| column.len() == rows));
        Self { columns, rows }
    }

    /// A batch in which every value is NULL.
    pub fn nulls(types: &[DataType], rows: usize) -> Self {
        Self::new(types.iter().map(|data_type| column::nulls(data_type, rows)).collect(), rows)
    }

    /// Joins batches end to end. With none, the result has no columns.
    pub fn concat(batches: &[Batch]) -> Result<Self> {
        let width = batches.first().map_or(0, Batch::width);
        let columns = (0..width).map(|at| column::concat(batches.iter().map(|batch| batch.column(at))));
        Ok(Self::new(columns.collect::<Result<_>>()?, batches.iter().map(Batch::rows).sum()))
    }

    pub fn rows(&self) -> usize {
        self.rows
    }

    pub fn is_empty(&self) -> bool {
        self.rows == 0
    }

    pub fn width(&self) -> usize {
        self.columns.len()
    }

    pub fn column(&self, position: usize) -> &Column {
        &self.columns[position]
    }

    pub fn columns(&self) -> &[Column] {
        &self.columns
    }

    pub fn into_columns(self) -> Vec<Column> {
        self.columns
    }

    /// This batch with more columns on its right.
    pub fn extended(mut self, more: impl IntoIterator<Item = Column>) -> Self {
        self.columns.extend(more);
        Self::new(self.columns, self.rows)
    }

    pub fn project(&self, positions: &[usize]) -> Self {
        Self::new(positions.iter().map(|&at| self.columns[at].clone()).collect(), self.rows)
    }

    pub fn slice(&self, rows: Range<usize>) -> Self {
        self.map(rows.len(), |column| column.slice(rows.start, rows.len()))
    }

    /// Slices of at most `size` rows.
    pub fn chunks(&self, size: usize) -> impl Iterator<Item = Batch> {
        (0..self.rows).step_by(size).map(move |start| self.slice(start..self.rows.min(start + size)))
    }

    pub fn take(&self, rows: &[u32]) -> Self {
        self.map(rows.len(), |column| column::take(column, rows))
    }

    /// Like [`Self::take`], with a row of NULLs for each [`column::NO_ROW`].
    pub fn take_or_null(&self, rows: &[u32]) -> Self {
        self.map(rows.len(), |column| column::take_or_null(column, rows))
    }

    pub fn filter(&self, keep: &BooleanBuffer) -> Self {
        match keep.count_set_bits() {
            kept if kept == self.rows => self.clone(),
            kept if self.columns.is_empty() => Self::new(vec![], kept),
            kept => {
                let mut rows = Vec::with_capacity(kept);
                rows.extend(keep.set_indices_u32());
                self.take(&rows)
            }
        }
    }

    /// See [`column::compact`].
    pub fn compact(&self) -> Self {
        self.map(self.rows, column::compact)
    }

    /// See [`column::memory_size`].
    pub fn memory_size(&self) -> usize {
        self.columns.iter().map(column::memory_size).sum()
    }

    fn map(&self, rows: usize, change: impl Fn(&Column) -> Column) -> Self {
        Self::new(self.columns.iter().map(change).collect(), rows)
    }
}
