//! An index of integer keys that lie close together: a bit for each possible key, and a number for each set bit.
//!
//! It takes a quarter of a byte for each place in the range, so it stays in the cache where a hash table would not,
//! and a key that is absent costs one load. Nothing is hashed or compared.

use arrow_array::Array;
use mr_core::column::{BooleanBuffer, Buffer, Ints};
use mr_core::vector::{validity_bytes, widest};

use crate::key_table::ABSENT;

/// With more places for each row than this, beyond a cache's worth, a hash table is smaller.
const PLACES_PER_ROW: u64 = 256;
const CACHED_PLACES: u64 = 1 << 22;

pub(super) struct DenseIndex {
    least: i64,
    /// The last word is empty, and stands for all keys outside the range.
    words: Vec<Word>,
    /// By a key's rank, from 1. Place 0 holds [`ABSENT`].
    numbers: Vec<u32>,
}

/// 32 neighbouring keys.
#[derive(Clone, Copy, Default)]
struct Word {
    present: u32,
    keys_before: u32,
}

impl DenseIndex {
    /// A key's number is its first row. Also returns the number of each row's key.
    pub fn new(keys: &[i64]) -> Option<(Self, Vec<u32>)> {
        let (least, most) = (*keys.iter().min()?, *keys.iter().max()?);
        if most.abs_diff(least) > CACHED_PLACES + keys.len() as u64 * PLACES_PER_ROW {
            return None;
        }
        let mut words = vec![Word::default(); most.abs_diff(least) as usize / 32 + 2];
        for place in keys.iter().map(|key| key.abs_diff(least)) {
            words[place as usize / 32].present |= 1 << (place % 32);
        }
        let count = words.iter_mut().fold(0, |before, word| {
            word.keys_before = before;
            before + word.present.count_ones()
        });

        let mut index = Self { least, words, numbers: vec![ABSENT; count as usize + 1] };
        let mut numbers = vec![];
        index.rank(keys, &vec![-1; keys.len()], &mut numbers);
        for (rank, row) in numbers.iter_mut().zip(0..) {
            let number = &mut index.numbers[*rank as usize];
            *number = row.min(*number);
            *rank = *number;
        }
        Some((index, numbers))
    }

    pub fn find(&self, keys: &Ints, numbers: &mut Vec<u32>) {
        self.rank(keys.values(), &validity_bytes(keys.nulls(), keys.len()), numbers);
        // A loop of its own, so that many cache misses overlap.
        numbers.iter_mut().for_each(|rank| *rank = self.numbers[*rank as usize]);
    }

    /// Which keys are there. That is less work than finding their numbers.
    pub fn contains(&self, keys: &Ints) -> BooleanBuffer {
        let (least, words) = (self.least, self.words.as_slice());
        let last = words.len() - 1;
        let is_present = |key: &i64| {
            let place = key.wrapping_sub(least) as u64;
            u64::from(words[(place as usize / 32).min(last)].present >> (place % 32) & 1)
        };
        let mut found = vec![0; keys.len().div_ceil(64)];
        widest(|| {
            for (word, keys) in found.iter_mut().zip(keys.values().chunks(64)) {
                *word = keys.iter().rev().fold(0, |word, key| word << 1 | is_present(key));
            }
        });
        let found = BooleanBuffer::new(Buffer::from_vec(found), 0, keys.len());
        keys.nulls().map_or_else(|| found.clone(), |nulls| &found & nulls.inner())
    }

    fn rank(&self, keys: &[i64], valid: &[i8], ranks: &mut Vec<u32>) {
        ranks.resize(keys.len(), 0);
        let (least, words) = (self.least, self.words.as_slice());
        widest(|| {
            for ((rank, key), &valid) in ranks.iter_mut().zip(keys).zip(valid) {
                let place = key.wrapping_sub(least) as u64 | !i64::from(valid) as u64;
                let word = words[(place as usize / 32).min(words.len() - 1)];
                let up_to_key = word.present << (31 - place % 32);
                *rank = (word.keys_before + up_to_key.count_ones()) * (up_to_key >> 31);
            }
        });
    }

    pub fn memory(&self) -> usize {
        self.words.len() * size_of::<Word>() + self.numbers.len() * 4
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_keys_that_are_contained_are_those_that_are_found() {
        let (index, _) = DenseIndex::new(&[-3, 0, 64, 90]).unwrap();
        let keys: Ints = (-70..200).chain([i64::MIN, i64::MAX]).map(Some).chain([None]).collect();
        let mut numbers = vec![];
        index.find(&keys, &mut numbers);
        assert_eq!(index.contains(&keys), numbers.iter().map(|&number| number != ABSENT).collect());
        assert_eq!(index.contains(&keys).count_set_bits(), 4);
    }
}
