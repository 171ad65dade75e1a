//! Rough facts about a table's rows. They steer plans and never decide a result, so any of them may be wrong.

use std::collections::HashMap;

use arrow_array::Array;

use crate::key::hash_rows;
use crate::{Column, ColumnExt, Layout};

/// The least and the greatest value as it is held: a date in days, a decimal without its point.
pub type ValueRange = (f64, f64);

#[derive(Clone, Debug, Default)]
pub struct TableStatistics {
    pub rows: f64,
    pub columns: Vec<ColumnStatistics>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct ColumnStatistics {
    pub range: Option<ValueRange>,
    pub distinct: Option<f64>,
    pub null_fraction: f64,
}

impl ColumnStatistics {
    /// What a `sample` suggests about a column of `rows` rows.
    pub fn of_sample(sample: &Column, rows: f64) -> Self {
        if sample.is_empty() {
            return Self::default();
        }
        let mut hashes = vec![];
        hash_rows(std::slice::from_ref(sample), sample.len(), &mut hashes);
        let mut counts = HashMap::<u64, u32>::with_capacity(hashes.len());
        hashes.into_iter().for_each(|hash| *counts.entry(hash).or_default() += 1);

        // Haas and Stokes: the more values were seen just once, the more have not been seen.
        let (sampled, seen) = (sample.len() as f64, counts.len() as f64);
        let once = counts.values().filter(|&&count| count == 1).count() as f64;
        let distinct = sampled * seen / (sampled - once + once * sampled / rows.max(sampled));
        Self { range: range_of(sample), distinct: Some(distinct), null_fraction: sample.null_count() as f64 / sampled }
    }
}

/// `None` unless the column holds numbers, dates or times.
pub fn range_of(column: &Column) -> Option<ValueRange> {
    fn range(values: impl Iterator<Item = f64>) -> Option<ValueRange> {
        values.map(|value| (value, value)).reduce(spanning)
    }
    match column.layout() {
        Layout::Int => range(column.ints().iter().flatten().map(|value| value as f64)),
        Layout::Wide => range(column.wides().iter().flatten().map(|value| value as f64)),
        Layout::Float => range(column.floats().iter().flatten().filter(|value| value.is_finite())),
        _ => None,
    }
}

/// The least range that holds both.
pub fn spanning(a: ValueRange, b: ValueRange) -> ValueRange {
    (a.0.min(b.0), a.1.max(b.1))
}

/// A value's place in a [`ValueRange`].
pub fn as_number(value: &crate::Value) -> Option<f64> {
    match *value {
        crate::Value::Int(number) => Some(number as f64),
        crate::Value::Wide(number) => Some(number as f64),
        crate::Value::Float(number) => number.is_finite().then_some(number),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::column;

    fn distinct(values: impl Iterator<Item = i64>) -> f64 {
        ColumnStatistics::of_sample(&column::ints(values.collect(), None), 1e6).distinct.unwrap()
    }

    #[test]
    fn a_sample_tells_a_key_from_a_category() {
        assert_eq!(distinct(0..1000).round(), 1e6);
        assert_eq!(distinct((0..1000).map(|row| row % 7)), 7.0);
    }
}
