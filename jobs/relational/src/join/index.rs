//! From a join table's keys to their numbers.

use arrow_buffer::BooleanBuffer;
use itertools::Itertools;
use mr_core::vector::bits;
use mr_core::{Batch, ColumnExt, Layout};

use super::JoinSpec;
use super::dense::DenseIndex;
use crate::key_table::{ABSENT, KeyTable, Lookup};

pub(super) enum Index {
    Dense(DenseIndex),
    Hashed(KeyTable),
}

/// Which of these key numbers are not [`ABSENT`].
pub(super) fn found(numbers: &[u32]) -> BooleanBuffer {
    bits(numbers, |number| number != ABSENT)
}

impl Index {
    /// Also returns the number of each row's key.
    pub fn build(keys: &Batch, spec: &JoinSpec, threads: usize) -> (Self, Vec<u32>) {
        if let ([key], [false]) = (keys.columns(), spec.null_safe.as_slice())
            && key.layout() == Layout::Int
            && let Some((index, numbers)) = DenseIndex::new(key.ints().values(), threads)
        {
            return (Self::Dense(index), numbers);
        }
        let types = spec.buffered.keys.iter().map(|&key| spec.buffered.types[key].clone()).collect_vec();
        let (table, numbers) = KeyTable::of_rows(keys, &types, threads);
        (Self::Hashed(table), numbers)
    }

    /// Above all keys' numbers. If keys repeat, a hash table leaves some unused.
    pub fn number_limit(&self) -> usize {
        match self {
            Self::Dense(index) => index.key_count(),
            Self::Hashed(table) => table.len(),
        }
    }

    pub fn memory(&self) -> usize {
        match self {
            Self::Dense(index) => index.memory(),
            Self::Hashed(table) => table.memory(),
        }
    }

    /// In the units of [`mr_core::scan::ScanFilter::cost`].
    pub fn lookup_cost(&self) -> f64 {
        if matches!(self, Self::Dense(_)) { 0.5 } else { 3.0 }
    }

    /// False only if the table has a single integer key, and no value of it from `least` to `most`.
    pub fn may_have_within(&self, least: i64, most: i64) -> bool {
        match self {
            Self::Dense(index) => index.keys_below(i128::from(most) + 1) > index.keys_below(least.into()),
            Self::Hashed(_) => true,
        }
    }

    /// Which rows of `keys` have a match.
    pub fn contains(&self, keys: &Batch, lookup: &mut Lookup) -> BooleanBuffer {
        match self {
            Self::Dense(index) => index.contains(keys.column(0).ints()),
            Self::Hashed(table) => {
                table.find(keys, lookup);
                found(&lookup.numbers)
            }
        }
    }

    /// Sets `lookup.numbers` to each row's key number, or [`ABSENT`].
    pub fn find(&self, keys: &Batch, lookup: &mut Lookup) {
        match self {
            Self::Hashed(table) => table.find(keys, lookup),
            Self::Dense(index) => index.find(keys.column(0).ints(), &mut lookup.numbers),
        }
    }

    /// One of `rows` for each key, given the number of each row's key.
    pub fn first_of_each_key(&self, rows: &Batch, numbers: &[u32]) -> Batch {
        let mut is_new = vec![true; self.number_limit()];
        rows.filter(&numbers.iter().map(|&number| std::mem::take(&mut is_new[number as usize])).collect()).compact()
    }
}
