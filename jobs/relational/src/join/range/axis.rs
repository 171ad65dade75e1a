//! Values of any type as ranks, so that the index holds and compares only small numbers.
//!
//! Every bound becomes `code >= threshold`. The codes count down where the bound wants small values.

use arrow_array::Array;
use mr_core::key::{Comparator, SortKey, count_while, group_starts, sort_rows};
use mr_core::{Batch, Column};

use super::bounds::Bound;

/// The threshold of a NULL, which no code reaches. The code of a NULL is 0, which reaches no threshold.
pub(super) const NEVER: u32 = u32::MAX;

/// The distinct values of one expression over the indexed rows, in order and without NULL.
pub(super) struct Axis(Batch);

impl Axis {
    /// Also returns each row's rank: 0 for NULL, and 1 for the least value.
    pub fn new(values: &Column) -> (Self, Vec<u32>) {
        let values = Batch::new(vec![values.clone()], values.len());
        let order = sort_rows(&values, &[SortKey::ascending(0)]);
        let order = &order[values.column(0).null_count()..];
        let sorted = values.take(order);
        let starts = group_starts(sorted.columns(), sorted.rows());
        let (mut ranks, mut rank) = (vec![0; values.rows()], 0);
        for (&row, is_start) in order.iter().zip(&starts) {
            rank += u32::from(is_start);
            ranks[row as usize] = rank;
        }
        (Self(sorted.filter(&starts)), ranks)
    }

    pub fn memory(&self) -> usize {
        self.0.memory_size()
    }

    pub fn code(&self, bound: &Bound, rank: u32) -> u32 {
        if bound.is_above || rank == 0 { rank } else { self.0.rows() as u32 + 1 - rank }
    }

    /// For a row of `probes`, the least code that meets `bound` against its value in `column`.
    pub fn thresholds<'a>(&'a self, bound: &Bound, probes: &'a Batch, column: usize) -> impl Fn(usize) -> u32 + 'a {
        let comparator = Comparator::new(&self.0, &[SortKey::ascending(0)], probes, &[SortKey::ascending(column)]);
        let (is_above, counts_equal) = (bound.is_above, bound.is_above == bound.is_strict);
        move |row| {
            if probes.column(column).is_null(row) {
                return NEVER;
            }
            let below = count_while(self.0.rows(), |at| {
                let ordering = comparator.compare(at, row);
                ordering.is_lt() | (counts_equal & ordering.is_eq())
            });
            1 + if is_above { below } else { self.0.rows() - below } as u32
        }
    }
}
