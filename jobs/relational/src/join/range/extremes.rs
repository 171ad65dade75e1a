//! A summary of some rows, which can tell that none of them matches any of some others.

use arrow_array::Array;
use mr_core::key::{Comparator, SortKey, compare_values};
use mr_core::{Batch, Column, column};

use super::bounds::{Bound, Test};

/// For each bound, the one value that comes closest to meeting it. `None` if all are NULL.
pub(in crate::join) struct Extremes(Vec<Option<Column>>);

impl Extremes {
    /// `values` has a column for each bound.
    pub(super) fn new(values: &Batch, bounds: &[Bound], is_indexed: bool) -> Self {
        let extreme = |(at, bound): (usize, &Bound)| {
            let key = [SortKey::ascending(at)];
            let comparator = Comparator::new(values, &key, values, &key);
            let rows = (0..values.rows()).filter(|&row| values.column(at).is_valid(row));
            let order = |a: &usize, b: &usize| comparator.compare(*a, *b);
            let row = if bound.is_above == is_indexed { rows.max_by(order) } else { rows.min_by(order) }?;
            Some(column::compact(&column::take(values.column(at), &[row as u32])))
        };
        Self(bounds.iter().enumerate().map(extreme).collect())
    }
}

pub(super) fn may_pass(test: &Test, bounds: &[Bound], indexed: &Extremes, probing: &Extremes) -> bool {
    let passes = |test| may_pass(test, bounds, indexed, probing);
    match test {
        Test::All(tests) => tests.iter().all(passes),
        Test::Any(tests) => tests.iter().any(passes),
        &Test::Bound(at) => indexed.0[at].as_ref().zip(probing.0[at].as_ref()).is_some_and(|(indexed, probe)| {
            let ordering = compare_values(indexed, 0, probe, 0);
            if ordering.is_eq() { !bounds[at].is_strict } else { ordering.is_gt() == bounds[at].is_above }
        }),
    }
}
