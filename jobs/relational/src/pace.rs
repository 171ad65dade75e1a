//! Fewer rows at a time for the steps whose output can be far larger than their input.
//!
//! Taking a row twice copies its arrays, so a batch that repeats one long array would hold it thousands of times.
//! What a row will make is not known beforehand, so these steps start with a few rows and watch what comes out.

use mr_core::task::Flow;
use mr_core::{BATCH_ROWS, Batch, Column, ColumnExt, Layout, Result, column};

use crate::operator::{Next, Operator, more};

/// What a step is meant to make at once.
const BYTES: usize = 4 << 20;

/// The rows of the first turn, and how many times more each turn may get than the one before.
const GROWTH: usize = 8;

/// The most that copying one item of an array takes. The bytes of a string are shared.
const ITEM_BYTES: usize = 16;

/// How many rows to take next.
pub struct Pace(pub usize);

impl Pace {
    pub fn new() -> Self {
        Self(GROWTH)
    }

    pub fn observe(&mut self, rows: usize, bytes_made: usize) {
        self.0 = (BYTES / bytes_made.div_ceil(rows).max(1)).clamp(1, self.0 * GROWTH);
    }

    /// Gives `step` the batch in slices, and a number to which to add the bytes that it makes of each.
    pub fn feed(&mut self, batch: &Batch, mut step: impl FnMut(Batch, &mut usize) -> Result<Flow>) -> Result<Flow> {
        let mut start = 0;
        while start < batch.rows() {
            let (rows, mut bytes) = (self.0.min(batch.rows() - start), 0);
            more!(step(batch.slice(start..start + rows), &mut bytes));
            self.observe(rows, bytes);
            start += rows;
        }
        Ok(Flow::More)
    }
}

/// Gives an operator its input in slices.
pub struct Paced<'a> {
    operator: Box<dyn Operator + 'a>,
    pace: Pace,
}

impl<'a> Paced<'a> {
    pub fn new(operator: Box<dyn Operator + 'a>) -> Self {
        Self { operator, pace: Pace::new() }
    }
}

impl Operator for Paced<'_> {
    fn push(&mut self, batch: Batch, next: Next) -> Result<Flow> {
        self.pace.feed(&batch, |slice, bytes| {
            self.operator.push(slice, &mut |made| {
                *bytes += made.memory_size();
                next(made)
            })
        })
    }

    fn finish(&mut self, next: Next) -> Result<()> {
        self.operator.finish(next)
    }
}

/// How many of the batch's rows to take at once, if they may all be its largest.
pub fn copies_at_once(batch: &Batch) -> usize {
    rows_at_once(batch.columns().iter().map(most_items).sum())
}

/// How many rows may look up an item of these arrays or maps at once, if they may all find the largest.
pub fn lookups_at_once(column: &Column) -> usize {
    match column.layout() {
        Layout::List => rows_at_once(most_items(column::lists::trimmed(column).lists().values())),
        Layout::Struct => column.structs().columns().iter().map(lookups_at_once).min().unwrap_or(BATCH_ROWS),
        _ => BATCH_ROWS,
    }
}

fn rows_at_once(items: usize) -> usize {
    (BYTES / ITEM_BYTES / items.max(1)).clamp(1, BATCH_ROWS)
}

/// No row has more items in its arrays than this.
fn most_items(column: &Column) -> usize {
    match column.layout() {
        Layout::List => {
            let longest = column.lists().offsets().lengths().max().unwrap_or(0);
            longest.saturating_mul(most_items(column.lists().values()).max(1))
        }
        Layout::Struct => column.structs().columns().iter().map(most_items).sum(),
        _ => 0,
    }
}
