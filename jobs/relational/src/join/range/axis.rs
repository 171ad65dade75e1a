//! Values of any type as ranks, so that the index holds and compares only small numbers.
//!
//! Every bound becomes `code >= threshold`. The codes count down where the bound wants small values.

use std::cmp::Ordering;
use std::hint::select_unpredictable;

use arrow_array::Array;
use mr_core::key::{Comparator, SortKey, group_starts, sort_rows};
use mr_core::{Batch, Column, ColumnExt, Layout};

use super::bounds::Bound;

/// The threshold of a NULL, which no code reaches. The code of a NULL is 0, which reaches no threshold.
pub(super) const NEVER: u32 = u32::MAX;

/// Enough to keep the memory busy, and few enough that their last steps are still in the cache.
const SEARCHES_AT_ONCE: usize = 64;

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

    /// For each of the `rows` of `probes`, the least code that meets `bound` against its value.
    pub fn thresholds(&self, bound: &Bound, probes: &Column, rows: &[u32]) -> Vec<u32> {
        let counts_equal = bound.is_above == bound.is_strict;
        let is_below = |ordering: Ordering| ordering.is_lt() | (counts_equal & ordering.is_eq());
        let count = self.0.rows();
        let below = if probes.layout() == Layout::Int {
            let (values, probes) = (self.0.column(0).ints().values(), probes.ints().values());
            count_below(count, rows, |at, row| is_below(values[at].cmp(&probes[row])))
        } else {
            let (probes, key) = (Batch::new(vec![probes.clone()], probes.len()), [SortKey::ascending(0)]);
            let comparator = Comparator::new(&self.0, &key, &probes, &key);
            count_below(count, rows, |at, row| is_below(comparator.compare(at, row)))
        };
        let threshold = |(&row, below): (&u32, u32)| match probes.is_null(row as usize) {
            true => NEVER,
            false => 1 + if bound.is_above { below } else { count as u32 - below },
        };
        rows.iter().zip(below).map(threshold).collect()
    }
}

/// A binary search among `count` values for each row. They go in step, so that their cache misses overlap.
#[inline(always)]
fn count_below(count: usize, rows: &[u32], is_below: impl Fn(usize, usize) -> bool) -> Vec<u32> {
    let mut below = vec![0; rows.len()];
    for (below, rows) in below.chunks_mut(SEARCHES_AT_ONCE).zip(rows.chunks(SEARCHES_AT_ONCE)) {
        // Each answer is one of the `open` numbers from `below` on.
        let mut open = count + 1;
        while open > 1 {
            let half = open / 2;
            for (below, &row) in below.iter_mut().zip(rows) {
                let passes = is_below(*below as usize + half - 1, row as usize);
                *below += select_unpredictable(passes, half as u32, 0);
            }
            open -= half;
        }
    }
    below
}
