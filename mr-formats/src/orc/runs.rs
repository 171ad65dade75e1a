//! ORC's run-length encodings: what reading and writing share, and the writing. Runs never span two calls, so there is
//! no state to keep.

use mr_core::column::Unscaled;
use mr_core::vector::{bits, widest};

/// The most values in a run of integers.
pub const MAX_RUN: usize = 512;

/// The width in bits that each code stands for.
pub const BIT_WIDTHS: [usize; 32] = [
    1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17, 18, 19, 20, 21, 22, 23, 24, 26, 28, 30, 32, 40, 48, 56,
    64,
];

/// Those that Hive writes: readers unpack them fastest, and a codec still finds repeated values.
const WRITTEN_WIDTHS: [usize; 11] = [1, 2, 4, 8, 16, 24, 32, 40, 48, 56, 64];

/// The run with a header of one byte holds so many equal values.
const SHORT_REPEATS: std::ops::RangeInclusive<usize> = 3..=10;

/// A progression that takes fewer bits when packed costs more in headers, its own and the next run's, than it saves.
const LEAST_SAVED_BITS: usize = 48;

#[derive(Clone, Copy, PartialEq)]
pub enum Sign {
    Signed,
    Unsigned,
}

impl Sign {
    /// A sign is folded into the lowest bit, so that small negative numbers are short too.
    #[inline(always)]
    fn encode(self, value: i64) -> u64 {
        (if self == Self::Signed { value << 1 ^ value >> 63 } else { value }).cast_unsigned()
    }

    #[inline(always)]
    pub fn decode(self, stored: u64) -> i64 {
        (if self == Self::Signed { stored >> 1 ^ (stored & 1).wrapping_neg() } else { stored }).cast_signed()
    }
}

fn write_varint(mut value: u128, out: &mut Vec<u8>) {
    while value >= 0x80 {
        out.push(value as u8 | 0x80);
        value >>= 7;
    }
    out.push(value as u8);
}

pub fn write_decimals(unscaled: &[impl Unscaled], out: &mut Vec<u8>) {
    for value in unscaled.iter().map(|value| value.wide()) {
        match (value << 1 ^ value >> 127).cast_unsigned() {
            // Opens gaps between the groups of seven bits: between the halves, then the pairs, then all.
            stored @ ..0x100_0000_0000_0000 => {
                let (stored, length) = (stored as u64, (stored as u64 | 1).ilog2() as usize / 7 + 1);
                let fours = stored & 0x0FFF_FFFF | stored >> 28 << 32;
                let pairs = fours & 0x0000_3FFF_0000_3FFF | (fours & 0x0FFF_C000_0FFF_C000) << 2;
                let bytes = pairs & 0x007F_007F_007F_007F | (pairs & 0x3F80_3F80_3F80_3F80) << 1;
                append_first((bytes | 0x0080_8080_8080_8080 >> (64 - 8 * length)).to_le_bytes(), length, out);
            }
            stored => write_varint(stored, out),
        }
    }
}

/// A copy of fixed length, then cut back, beats one of varying length.
#[inline(always)]
fn append_first(bytes: [u8; 8], length: usize, out: &mut Vec<u8>) {
    out.extend_from_slice(&bytes);
    out.truncate(out.len() - (8 - length));
}

/// Version 2 of the integer encoding, without its patched runs.
pub fn write_integers(values: &[i64], sign: Sign, out: &mut Vec<u8>) {
    widest(
        #[inline(always)]
        || {
            let steps: Vec<i64> = values.iter().zip(values.iter().skip(1)).map(|(a, b)| b.wrapping_sub(*a)).collect();
            let changes: Vec<i64> = steps.iter().zip(steps.iter().skip(1)).map(|(a, b)| a ^ b).collect();
            let (mut written, is_straight) = (0, bits(&changes, |change| change == 0));
            for (start, end) in is_straight.set_slices() {
                let (step, run) = (steps[start], start.max(written)..end + 2);
                let ends = [values[run.start], values[run.end - 1]];
                let width = bit_width(sign.encode(ends[0]) | sign.encode(ends[1]));
                let pays = run.len() * width >= LEAST_SAVED_BITS || run.start == written;
                if run.len() >= 3 && pays && is_small(step) && ends[1].checked_sub(ends[0]).is_some() {
                    write_varied(&values[written..run.start], &steps[written..], sign, out);
                    written = run.end;
                    values[run].chunks(MAX_RUN).for_each(|run| write_progression(run, step, sign, out));
                }
            }
            write_varied(&values[written..], steps.get(written..).unwrap_or_default(), sign, out);
        },
    );
}

/// Some readers add up steps in the column's own width, where a large one could overflow.
fn is_small(step: i64) -> bool {
    step.unsigned_abs() < 1 << 15
}

#[inline(always)]
fn bit_width(all_bits: u64) -> usize {
    WRITTEN_WIDTHS[WRITTEN_WIDTHS.partition_point(|&width| width < 64 - all_bits.leading_zeros() as usize)]
}

#[inline(always)]
fn write_header(kind: u8, width: usize, length: usize, out: &mut Vec<u8>) {
    let code = BIT_WIDTHS.partition_point(|&known| known < width) as u8;
    out.extend([kind << 6 | code << 1 | ((length - 1) >> 8) as u8, (length - 1) as u8]);
}

#[inline(always)]
fn write_progression(run: &[i64], step: i64, sign: Sign, out: &mut Vec<u8>) {
    let first = sign.encode(run[0]);
    if step == 0 && SHORT_REPEATS.contains(&run.len()) {
        let size = (first | 1).ilog2() as usize / 8 + 1;
        out.push(((size - 1) << 3 | (run.len() - 3)) as u8);
        append_first((first << (64 - 8 * size)).to_be_bytes(), size, out);
    } else if run.len() < 3 {
        write_direct(run, sign, out);
    } else {
        write_header(0b11, 0, run.len(), out);
        write_varint(first.into(), out);
        write_varint(Sign::Signed.encode(step).into(), out);
    }
}

/// As the steps between them where values keep rising, and otherwise as they are.
#[inline(always)]
fn write_varied(values: &[i64], steps: &[i64], sign: Sign, out: &mut Vec<u8>) {
    for (number, run) in values.chunks(MAX_RUN).enumerate() {
        let steps = &steps[number * MAX_RUN..][..run.len() - 1];
        let all_steps = steps.iter().fold(0, |all, step| all | step);
        // Readers take the direction from the first step.
        if run.len() < 8 || !(1..1 << 15).contains(&all_steps) || steps[0] == 0 || run[run.len() - 1] < run[0] {
            write_direct(run, sign, out);
            continue;
        }
        // Here the code of one bit stands for a fixed step.
        let width = bit_width(all_steps.cast_unsigned()).max(2);
        write_header(0b11, width, run.len(), out);
        write_varint(sign.encode(run[0]).into(), out);
        write_varint(Sign::Signed.encode(steps[0]).into(), out);
        write_packed(&steps[1..], Sign::Unsigned, width, out);
    }
}

#[inline(always)]
fn write_direct(run: &[i64], sign: Sign, out: &mut Vec<u8>) {
    let width = bit_width(run.iter().fold(0, |all, &value| all | sign.encode(value)));
    write_header(0b01, width, run.len(), out);
    write_packed(run, sign, width, out);
}

#[inline(always)]
fn write_packed(values: &[i64], sign: Sign, width: usize, out: &mut Vec<u8>) {
    let (start, size) = (out.len(), (values.len() * width).div_ceil(8));
    out.resize(start + size + 8, 0);
    let packed = &mut out[start..];
    match width {
        1 | 2 | 4 => {
            for (byte, group) in packed.iter_mut().zip(values.chunks(8 / width)) {
                let placed =
                    group.iter().zip(1..).map(|(&value, place)| (sign.encode(value) as u8) << (8 - place * width));
                *byte = placed.fold(0, |byte, part| byte | part);
            }
        }
        8 => packed.iter_mut().zip(values).for_each(|(byte, &value)| *byte = sign.encode(value) as u8),
        16 => {
            let pairs = packed.as_chunks_mut().0.iter_mut();
            pairs.zip(values).for_each(|(pair, &value)| *pair = (sign.encode(value) as u16).to_be_bytes());
        }
        _ => {
            for (place, &value) in values.iter().enumerate() {
                packed[place * (width / 8)..][..8].copy_from_slice(&(sign.encode(value) << (64 - width)).to_be_bytes());
            }
        }
    }
    out.truncate(start + size);
}

/// Runs of 3 to 130 equal bytes, and between them up to 128 literal ones.
pub fn write_bytes(values: &[u8], out: &mut Vec<u8>) {
    let write_literals = |literals: &[u8], out: &mut Vec<u8>| {
        for group in literals.chunks(128) {
            out.push((group.len() as u8).wrapping_neg());
            out.extend_from_slice(group);
        }
    };
    let (mut written, mut at) = (0, 0);
    while at < values.len() {
        let length = values[at..].iter().take(130).take_while(|&&value| value == values[at]).count();
        if length >= 3 {
            write_literals(&values[written..at], out);
            out.extend([length as u8 - 3, values[at]]);
            written = at + length;
        }
        at += length;
    }
    write_literals(&values[written..], out);
}

/// Takes bits in Arrow's order, lowest first. ORC has the highest first.
pub fn write_bits(bits: &[u8], out: &mut Vec<u8>) {
    write_bytes(&bits.iter().map(|byte| byte.reverse_bits()).collect::<Vec<_>>(), out);
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn runs_have_the_specified_bytes() {
        let written = |values: &[i64], sign| {
            let mut out = vec![];
            write_integers(values, sign, &mut out);
            out
        };
        assert_eq!(written(&[258, 1, 65535], Sign::Unsigned), [0x5e, 2, 1, 2, 0, 1, 0xff, 0xff]);
        assert_eq!(written(&[-200; 4], Sign::Signed), [0x09, 0x01, 0x8f]);
        assert_eq!(written(&(0..100).map(|n| 5 - 2 * n).collect::<Vec<_>>(), Sign::Signed), [0xc0, 99, 10, 3]);
        assert_eq!(written(&[100, 101, 103, 104, 107, 107, 108, 110], Sign::Unsigned), [0xc2, 7, 100, 2, 0x9c, 0x60]);

        let mut out = vec![];
        write_bytes(&[&[7; 50][..], &[1, 2]].concat(), &mut out);
        assert_eq!(out, [47, 7, 0xfe, 1, 2]);
    }
}
