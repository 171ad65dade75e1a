//! ORC's Bloom filters, of which a column may have one for each group of rows.
//!
//! A value sets a few bits that follow from one hash: Thomas Wang's for a number, and Hive's 64-bit Murmur3 for bytes.

use std::f64::consts::LN_2;

use mr_core::column::with_width;
use mr_core::text::write_decimal_trimmed;
use mr_core::{Column, ColumnExt, DataType, Layout, Value};

use super::proto::BloomFilter;
use super::statistics::NANOS_PER_MILLI;

/// That of hashes from UTF-8 and UTC, in a column's encoding.
pub const ENCODING: u32 = 1;

/// More than any rate of false positives asks for. A damaged file could name billions.
const MOST_HASH_FUNCTIONS: u32 = 64;

pub fn hash_number(number: i64) -> u64 {
    let mut key = (!number).wrapping_add(number << 21);
    key = (key ^ key >> 24).wrapping_mul(265);
    key = (key ^ key >> 14).wrapping_mul(21);
    key ^= key >> 28;
    key.wrapping_add(key << 31).cast_unsigned()
}

pub fn hash_bytes(bytes: &[u8]) -> u64 {
    const SEED: u64 = 104_729;
    let scramble =
        |word: u64| word.wrapping_mul(0x87C3_7B91_1142_53D5).rotate_left(31).wrapping_mul(0x4CF5_AD43_2745_937F);
    let (words, tail) = bytes.as_chunks();
    let mut hash = words.iter().fold(SEED, |hash, word| {
        (hash ^ scramble(u64::from_le_bytes(*word))).rotate_left(27).wrapping_mul(5).wrapping_add(0x52DC_E729)
    });
    hash ^= scramble(tail.iter().rev().fold(0, |word, &byte| word << 8 | u64::from(byte))) ^ bytes.len() as u64;
    hash = (hash ^ hash >> 33).wrapping_mul(0xFF51_AFD7_ED55_8CCD);
    hash = (hash ^ hash >> 33).wrapping_mul(0xC4CE_B9FE_1A85_EC53);
    hash ^ hash >> 33
}

/// For the kinds of value that skep looks up.
pub fn hash_value(value: &Value) -> Option<u64> {
    match value {
        Value::Int(number) => Some(hash_number(*number)),
        Value::Bytes(bytes) => Some(hash_bytes(bytes)),
        _ => None,
    }
}

fn bits_of(hash: u64, functions: u32, bits: u32) -> impl Iterator<Item = usize> {
    (1..=functions.cast_signed()).map(move |function| {
        let combined = (hash as i32).wrapping_add(function.wrapping_mul((hash >> 32) as i32));
        ((combined ^ combined >> 31).cast_unsigned() % bits) as usize
    })
}

pub fn may_hold(filter: &BloomFilter, hash: u64) -> bool {
    let (bytes, functions) = (filter.bytes(), filter.hash_functions().min(MOST_HASH_FUNCTIONS));
    let words = if bytes.is_empty() { filter.words.len() } else { bytes.len() / 8 };
    let is_set = |bit: usize| match bytes.get(bit / 8) {
        Some(byte) => byte >> (bit % 8) & 1 == 1,
        None => filter.words[bit / 64] >> (bit % 64) & 1 == 1,
    };
    u32::try_from(64 * words)
        .ok()
        .filter(|&bits| bits > 0)
        .is_none_or(|bits| bits_of(hash, functions, bits).all(is_set))
}

/// The filter of the group that is being written.
#[derive(Clone)]
pub struct BloomWriter {
    bytes: Vec<u8>,
    functions: u32,
}

impl BloomWriter {
    /// Sized as Java's writer does, for so many distinct values and that rate of false positives.
    pub fn new(values: usize, false_positives: f64) -> Self {
        let words = (-(values as f64) * false_positives.ln() / (LN_2 * LN_2)) as usize / 64 + 1;
        let functions = ((64 * words) as f64 / values as f64 * LN_2).round() as u32;
        Self { bytes: vec![0; 8 * words], functions: functions.clamp(1, MOST_HASH_FUNCTIONS) }
    }

    /// `values` holds no NULLs.
    pub fn add(&mut self, values: &Column, data_type: &DataType) {
        let (bits, bytes) = (8 * self.bytes.len() as u32, &mut self.bytes);
        let mut add = |hash| bits_of(hash, self.functions, bits).for_each(|bit| bytes[bit / 8] |= 1 << (bit % 8));
        match (values.layout(), data_type) {
            (Layout::Bytes, _) => values.bytes().bytes_iter().for_each(|value| add(hash_bytes(value))),
            (Layout::Float, _) => {
                for &number in values.floats().values() {
                    // Java has one NaN. Its two zeros are equal in a query, but not here.
                    let alike =
                        if number == 0.0 { [0.0, -0.0] } else { [if number.is_nan() { f64::NAN } else { number }; 2] };
                    alike.iter().for_each(|number| add(hash_number(number.to_bits().cast_signed())));
                }
            }
            (_, DataType::Decimal { scale, .. }) => {
                let mut digits = vec![];
                for &unscaled in with_width(values, Layout::Wide).wides().values() {
                    digits.clear();
                    write_decimal_trimmed(unscaled, *scale, &mut digits);
                    add(hash_bytes(&digits));
                }
            }
            (Layout::Int, _) => values.ints().values().iter().for_each(|&number| add(hash_number(number))),
            (_, DataType::Timestamp) => {
                values
                    .wides()
                    .values()
                    .iter()
                    .for_each(|time| add(hash_number(time.div_euclid(NANOS_PER_MILLI) as i64)));
            }
            _ => {}
        }
    }

    /// Ends the group.
    pub fn take(&mut self) -> BloomFilter {
        let empty = vec![0; self.bytes.len()];
        let bytes = Some(std::mem::replace(&mut self.bytes, empty).into());
        BloomFilter { hash_functions: Some(self.functions), words: vec![], bytes }
    }
}
