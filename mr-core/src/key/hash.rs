//! Hashing keys, a column at a time. Every process of one binary gets the same hashes, so its mappers agree.

use std::hash::{BuildHasher, Hasher};

use arrow_array::Array;

use super::{encode_value, ordered_bits};
use crate::Layout;
use crate::column::{Column, ColumnExt, INLINE_BYTES};
use crate::vector::validity_bytes;

/// Arbitrary odd numbers with their bits well mixed.
const MULTIPLIER: u64 = 0x9E37_79B9_7F4A_7C15;
const SECOND_MULTIPLIER: u64 = 0xD6E8_FEB8_6659_FD93;
const NULL_WORD: u64 = 0xA076_1D64_78BD_642F;

#[inline(always)]
fn mix(word: u64, multiplier: u64) -> u64 {
    let product = u128::from(word) * u128::from(multiplier);
    product as u64 ^ (product >> 64) as u64
}

#[inline(always)]
fn wide_word(value: u128) -> u64 {
    mix(value as u64 ^ NULL_WORD, SECOND_MULTIPLIER).wrapping_add((value >> 64) as u64)
}

#[inline(always)]
fn bytes_word(bytes: &[u8]) -> u64 {
    let mut hasher = foldhash::fast::FixedState::default().build_hasher();
    hasher.write(bytes);
    hasher.finish()
}

/// Fills `hashes` with one hash for each row.
pub fn hash_rows(keys: &[Column], rows: usize, hashes: &mut Vec<u64>) {
    hashes.clear();
    hashes.resize(rows, MULTIPLIER);
    for key in keys {
        match key.layout() {
            Layout::Bool => add(hashes, key, key.bools().values().iter().map(u64::from)),
            Layout::Int => add(hashes, key, key.ints().values().iter().map(|&value| value as u64)),
            Layout::Float => add(hashes, key, key.floats().values().iter().map(|&value| ordered_bits(value))),
            Layout::Wide => add(hashes, key, key.wides().values().iter().map(|&value| wide_word(value as u128))),
            Layout::Bytes => {
                let strings = key.bytes();
                let word = |(row, &view): (usize, &u128)| match view as u32 as usize {
                    ..=INLINE_BYTES => wide_word(view),
                    _ => bytes_word(strings.value(row)),
                };
                add(hashes, key, strings.views().iter().enumerate().map(word));
            }
            Layout::List | Layout::Struct => {
                let mut encoded = vec![];
                let word = |row| {
                    encoded.clear();
                    encode_value(key, row, &mut encoded);
                    bytes_word(&encoded)
                };
                add(hashes, key, (0..rows).map(word));
            }
        }
    }
}

#[inline(always)]
fn add(hashes: &mut [u64], key: &Column, words: impl Iterator<Item = u64>) {
    // Two rounds, because one leaves patterns in the low bits of keys that are multiples of a large number.
    let combine = |hash: &mut u64, word: u64| *hash = mix(mix(*hash ^ word, MULTIPLIER), SECOND_MULTIPLIER);
    match key.nulls().filter(|nulls| nulls.null_count() > 0) {
        None => hashes.iter_mut().zip(words).for_each(|(hash, word)| combine(hash, word)),
        nulls => {
            for ((hash, word), valid) in hashes.iter_mut().zip(words).zip(validity_bytes(nulls, key.len())) {
                combine(hash, std::hint::select_unpredictable(valid != 0, word, NULL_WORD));
            }
        }
    }
}
