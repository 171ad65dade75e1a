//! Decimals: a stream of unscaled values of varying length, and one of their scales.
//!
//! The last byte of a value is the only one without its top bit. So a mask of those bits finds all the values in a block
//! of bytes at once, and counts those that are passed over.

use mr_core::text::POWERS_OF_TEN;
use mr_core::vector::{gather_bits, widest};
use mr_core::{BATCH_ROWS, Column, Result, column};

use super::integers::Integers;
use super::stream::{Stream, cut_short};

const BLOCK_BYTES: usize = 64;
const TOP_BITS: u64 = 0x8080_8080_8080_8080;

/// Stands for a value of more than 38 digits. No type holds it, so it is read as NULL, with a warning.
const TOO_LARGE: i128 = i128::MAX;

/// The place and the value of each number that takes more than a word in the stream.
type LongValues = Vec<(usize, i128)>;

/// Passes `count` values, and returns the picked ones at the column's `scale`: in 64 bits if `may_narrow` and all are
/// stored that way, and otherwise in 128.
pub fn read(
    unscaled: &mut Stream,
    scales: &mut Integers,
    scale: i64,
    may_narrow: bool,
    count: usize,
    picked: Option<&[u32]>,
) -> Result<Column> {
    let mut long = vec![];
    let short = widest(
        #[inline(always)]
        || read_unscaled(unscaled, count, picked, &mut long),
    )?;
    let scales = scales.read(count, picked)?;
    // Java's writer leaves out the zeros at the end of a fraction.
    let has_other_scales = widest(|| scales.iter().fold(false, |differs, &own| differs | (own != scale)));
    if may_narrow && long.is_empty() && !has_other_scales {
        return Ok(column::ints(short, None));
    }
    let mut values = Vec::from_iter(short.into_iter().map(i128::from));
    long.into_iter().for_each(|(place, value)| values[place] = value);
    if has_other_scales {
        values.iter_mut().zip(scales).for_each(|(value, own)| *value = rescaled(*value, scale.saturating_sub(own)));
    }
    Ok(column::wides(values, None))
}

#[inline(always)]
fn read_unscaled(stream: &mut Stream, count: usize, picked: Option<&[u32]>, long: &mut LongValues) -> Result<Vec<i64>> {
    let (mut values, mut passed) = (Vec::with_capacity(picked.map_or(count.min(BATCH_ROWS), <[u32]>::len)), 0);
    while passed < count {
        let (bytes, length) = stream.window(BLOCK_BYTES)?;
        let block: &[u8; BLOCK_BYTES + 8] = bytes.first_chunk().expect("a window is padded");
        let mut ends = gather_bits(&std::array::from_fn(|at| u8::from(block[at] < 0x80)));
        ends &= !u64::MAX.unbounded_shl(length.min(BLOCK_BYTES) as u32);
        let found = (ends.count_ones() as usize).min(count - passed);
        if found == 0 {
            return Err(cut_short());
        }
        let mut starts = ends << 1 | 1;
        match picked {
            None => values.extend((passed..passed + found).map(
                #[inline(always)]
                |place| {
                    let start = starts.trailing_zeros() as usize % BLOCK_BYTES;
                    starts &= starts - 1;
                    value_at(block, start, place, long)
                },
            )),
            Some(picked) => {
                while let Some(&place) = picked.get(values.len()).filter(|&&place| (place as usize) < passed + found) {
                    values.push(value_at(block, nth_bit(starts, place as usize - passed), values.len(), long));
                }
            }
        }
        passed += found;
        stream.advance(if passed == count { nth_bit(ends, found - 1) + 1 } else { 64 - ends.leading_zeros() as usize });
    }
    Ok(values)
}

/// Where the set bit is that has `before` others below it.
#[inline(always)]
fn nth_bit(word: u64, mut before: usize) -> usize {
    let mut at = 0;
    for width in [32, 16, 8, 4, 2, 1] {
        let below = (word >> at & ((1 << width) - 1)).count_ones() as usize;
        let is_above = usize::from(below <= before);
        (at, before) = (at + is_above * width, before - is_above * below);
    }
    at
}

#[inline(always)]
fn value_at(block: &[u8; BLOCK_BYTES + 8], start: usize, place: usize, long: &mut LongValues) -> i64 {
    let word = u64::from_le_bytes(*block[start..].first_chunk().expect("a block is padded"));
    let ends = !word & TOP_BITS;
    if ends == 0 {
        std::hint::cold_path();
        long.push((place, long_value(&block[start..])));
        return 0;
    }
    // Closes the gaps between the groups of seven bits: in pairs, then fours, then all eight.
    let bytes = word & (ends ^ (ends - 1));
    let pairs = bytes & 0x007F_007F_007F_007F | (bytes & 0x7F00_7F00_7F00_7F00) >> 1;
    let fours = pairs & 0x0000_3FFF_0000_3FFF | (pairs & 0x3FFF_0000_3FFF_0000) >> 2;
    let stored = (fours & 0x0FFF_FFFF | fours >> 32 << 28).cast_signed();
    stored >> 1 ^ -(stored & 1)
}

#[inline(never)]
fn long_value(bytes: &[u8]) -> i128 {
    let length = bytes.iter().take_while(|&&byte| byte >= 0x80).count() + 1;
    let mut groups = bytes.iter().take(length).rev().map(|byte| u128::from(byte & 0x7F));
    let stored = groups.try_fold(0_u128, |high, group| Some(high.checked_mul(0x80)? | group));
    stored.map_or(TOO_LARGE, |stored| (stored >> 1).cast_signed() ^ -(stored & 1).cast_signed())
}

/// With so many more digits after the point. Fewer are rounded half up, as in Hive.
#[inline(always)]
fn rescaled(value: i128, digits: i64) -> i128 {
    match (i64::try_from(value), POWERS_OF_TEN.get(digits.unsigned_abs() as usize)) {
        (Ok(small), Some(&factor)) if (0..=18).contains(&digits) => i128::from(small) * i128::from(factor as i64),
        _ if value == 0 || value == TOO_LARGE => value,
        (_, Some(&factor)) if digits >= 0 => value.checked_mul(factor).unwrap_or(TOO_LARGE),
        (_, Some(&divisor)) => value / divisor + value % divisor / (divisor / 2),
        (_, None) if digits > 0 => TOO_LARGE,
        (_, None) => 0,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn other_scales_are_rounded_half_up_or_marked_too_large() {
        assert_eq!([rescaled(15, 2), rescaled(-15, -1), rescaled(149, -2), rescaled(7, -39)], [1500, -2, 1, 0]);
        assert_eq!(
            [rescaled(2, 38), rescaled(1, 39), rescaled(TOO_LARGE, -9), long_value(&[0xFF; 30])],
            [TOO_LARGE; 4]
        );
    }
}
