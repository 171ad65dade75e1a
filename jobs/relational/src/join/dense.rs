//! An index of integer keys that lie close together: a bit for each possible key, and counts of the bits before.
//!
//! It takes a quarter of a byte for each place in the range, so it stays in the cache where a hash table would not,
//! and a key that is absent costs one load. Nothing is hashed or compared.

use arrow_array::Array;
use mr_core::column::{BooleanBuffer, Buffer, Ints};
use mr_core::vector::{validity_bytes, widest};

use super::scatter::Scatter;
use crate::key_table::ABSENT;

/// With more places for each row than this, beyond a cache's worth, a hash table is smaller.
const PLACES_PER_ROW: u64 = 256;
const CACHED_PLACES: u64 = 1 << 22;

/// [`Scatter`] takes places of 32 bits.
const MOST_PLACES: u64 = u32::MAX as u64 - 64;

pub(super) struct DenseIndex {
    least: i64,
    /// The last word is empty, and stands for all keys outside the range.
    words: Vec<Word>,
    /// Whether the keys leave no gap, as a dimension's surrogate keys often do. A key's number is then its place.
    is_full: bool,
}

/// 32 neighbouring keys.
#[derive(Clone, Copy, Default)]
struct Word {
    present: u32,
    keys_before: u32,
}

impl DenseIndex {
    /// A key's number is its rank among the keys, from 0. Also returns the number of each row's key.
    pub fn new(keys: &[i64], threads: usize) -> Option<(Self, Vec<u32>)> {
        let rows = mr_threads::share(keys.len(), threads);
        let widen = |(least, most): (i64, i64), (low, high): (i64, i64)| (least.min(low), most.max(high));
        let span = |keys: &[i64]| widest(|| keys.iter().map(|&key| (key, key)).fold((i64::MAX, i64::MIN), widen));
        let (least, most) = mr_threads::each(keys.chunks(rows), span).into_iter().reduce(widen)?;
        if most.abs_diff(least) > MOST_PLACES.min(CACHED_PLACES + keys.len() as u64 * PLACES_PER_ROW) {
            return None;
        }
        let mut words = vec![Word::default(); most.abs_diff(least) as usize / 32 + 2];
        let share = mr_threads::share(words.len(), threads);
        let scatter = Scatter::new(keys, |key| key.wrapping_sub(least) as u32, share * 32, threads);
        mr_threads::each(words.chunks_mut(share).enumerate(), |(part, words)| {
            scatter.visit(part, |_, place| words[place / 32].present |= 1 << (place % 32));
        });
        drop(scatter);
        widest(|| {
            words.iter_mut().fold(0, |before, word| {
                word.keys_before = before;
                before + word.present.count_ones()
            })
        });

        let is_full = u64::from(words[words.len() - 1].keys_before) > most.abs_diff(least);
        let (index, mut numbers) = (Self { least, words, is_full }, vec![0; keys.len()]);
        mr_threads::each(keys.chunks(rows).zip(numbers.chunks_mut(rows)), |(keys, numbers)| {
            index.number(keys, &vec![-1; keys.len()], numbers)
        });
        Some((index, numbers))
    }

    pub fn key_count(&self) -> usize {
        self.words[self.words.len() - 1].keys_before as usize
    }

    pub fn keys_below(&self, bound: i128) -> u32 {
        let place = (bound - i128::from(self.least)).clamp(0, (self.words.len() as i128 - 1) * 32) as usize;
        let word = self.words[place / 32];
        word.keys_before + (word.present & ((1 << (place % 32)) - 1)).count_ones()
    }

    pub fn find(&self, keys: &Ints, numbers: &mut Vec<u32>) {
        numbers.resize(keys.len(), 0);
        self.number(keys.values(), &validity_bytes(keys.nulls(), keys.len()), numbers);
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

    fn number(&self, keys: &[i64], valid: &[i8], numbers: &mut [u32]) {
        let (least, words) = (self.least, self.words.as_slice());
        if self.is_full {
            let count = self.key_count() as u64;
            return widest(|| {
                for ((number, key), &valid) in numbers.iter_mut().zip(keys).zip(valid) {
                    let place = key.wrapping_sub(least) as u64 | !i64::from(valid) as u64;
                    *number = if place < count { place as u32 } else { ABSENT };
                }
            });
        }
        widest(|| {
            for ((number, key), &valid) in numbers.iter_mut().zip(keys).zip(valid) {
                let place = key.wrapping_sub(least) as u64 | !i64::from(valid) as u64;
                let word = words[(place as usize / 32).min(words.len() - 1)];
                let up_to_key = word.present << (31 - place % 32);
                *number = ((word.keys_before + up_to_key.count_ones()) * (up_to_key >> 31)).wrapping_add(ABSENT);
            }
        });
    }

    pub fn memory(&self) -> usize {
        self.words.len() * size_of::<Word>()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_keys_that_are_contained_are_those_that_are_found() {
        for present in [[-3, 0, 64, 90], [-1, 0, 1, 2], [-1, 0, 2, 3]] {
            let (index, _) = DenseIndex::new(&present, 3).unwrap();
            let keys: Ints = (-70..200).chain([i64::MIN, i64::MAX]).map(Some).chain([None]).collect();
            let mut numbers = vec![];
            index.find(&keys, &mut numbers);
            let rank = |key| present.iter().position(|&own| Some(own) == key).map_or(ABSENT, |rank| rank as u32);
            assert_eq!(numbers, Vec::from_iter(keys.iter().map(rank)));
            assert_eq!(index.contains(&keys), numbers.iter().map(|&number| number != ABSENT).collect());
            for bound in (-70..200).chain([i64::MIN, i64::MAX]) {
                assert_eq!(index.keys_below(bound.into()) as usize, present.partition_point(|&key| key < bound));
            }
        }
    }
}
