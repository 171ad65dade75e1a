//! Finding the marks of a block: its separators, CRs and LFs.
//!
//! Each 32 bytes become a mask with one bit for each byte, and the set bits become positions. A loop over the set bits
//! would mispredict its end in most chunks. So eight slots are always written, and the list then grows by only as many
//! as were real, as in simdjson. AVX2 fills the slots of eight masks at once.
//!
//! # Safety
//!
//! The AVX2 code runs only where the processor has it, and loads only from arrays of the vector's size. The list has
//! room for one mark for each byte and [`CHUNK`] more. A chunk starts writing at no more marks than there were bytes
//! before it, and writes at most [`CHUNK`] slots, of which the first `count_ones` are kept.
#![allow(unsafe_code)]

use crate::vector::gather_bits;

const CHUNK: usize = 32;
const SLOTS: usize = 8;

/// Appends the positions of the marks, and returns how many of them are `separator`.
pub(super) fn find_marks(data: &[u8], separator: u8, marks: &mut Vec<u32>) -> usize {
    assert!(data.len() <= i32::MAX as usize);
    #[cfg(target_arch = "x86_64")]
    if is_x86_feature_detected!("avx2") && is_x86_feature_detected!("popcnt") {
        let whole = data.len() / avx2::STRIPE * avx2::STRIPE;
        // SAFETY: the processor has the features.
        let separators = unsafe { avx2::find_marks(&data[..whole], separator, marks) };
        return separators + find_portably(data, whole, separator, marks);
    }
    find_portably(data, 0, separator, marks)
}

#[cfg(target_arch = "x86_64")]
mod avx2 {
    use std::arch::x86_64::*;
    use std::mem::transmute;

    use super::{CHUNK, SLOTS};

    /// The bytes whose masks are made before any is used, so that neither step waits for the other.
    pub const STRIPE: usize = 32 * CHUNK;

    /// What a float adds to its exponent.
    const EXPONENT_BIAS: i32 = 127;

    #[target_feature(enable = "avx2,popcnt")]
    pub fn find_marks(data: &[u8], separator: u8, marks: &mut Vec<u32>) -> usize {
        let (zero, separators) = (_mm256_setzero_si256(), _mm256_set1_epi8(separator.cast_signed()));
        // Looked up by a byte's low four bits, this gives back the byte itself only for LF and CR.
        let line_ends = _mm256_broadcastsi128_si256(_mm_setr_epi8(1, 0, 0, 0, 0, 0, 0, 0, 0, 0, 10, 0, 0, 13, 0, 0));
        marks.reserve(data.len() + CHUNK);
        let (list, mut length) = (marks.as_mut_ptr(), marks.len());
        let (mut base, mut total) = (_mm256_set1_epi32(-EXPONENT_BIAS), zero);

        for stripe in data.as_chunks::<STRIPE>().0 {
            let (mut masks, mut counts) = ([0u32; STRIPE / CHUNK], zero);
            for (mask, chunk) in masks.iter_mut().zip(stripe.as_chunks::<CHUNK>().0) {
                // SAFETY: the chunk has 32 bytes.
                let bytes = unsafe { _mm256_loadu_si256(chunk.as_ptr().cast()) };
                let is_separator = _mm256_cmpeq_epi8(bytes, separators);
                let is_line_end = _mm256_cmpeq_epi8(bytes, _mm256_shuffle_epi8(line_ends, bytes));
                counts = _mm256_sub_epi8(counts, is_separator);
                *mask = _mm256_movemask_epi8(_mm256_or_si256(is_separator, is_line_end)).cast_unsigned();
            }
            total = _mm256_add_epi64(total, _mm256_sad_epu8(counts, zero));

            let mut offsets = [0i64; STRIPE / CHUNK];
            for (offsets, masks) in offsets.as_chunks_mut().0.iter_mut().zip(masks.as_chunks().0) {
                *offsets = lowest_bits(masks);
            }
            for (&mask, &offsets) in masks.iter().zip(&offsets) {
                let positions = _mm256_add_epi32(_mm256_cvtepu8_epi32(_mm_cvtsi64_si128(offsets)), base);
                // SAFETY: see the module's header.
                unsafe { _mm256_storeu_si256(list.add(length).cast(), positions) };
                let count = mask.count_ones() as usize;
                if count > SLOTS {
                    let start = (_mm256_cvtsi256_si32(base) + EXPONENT_BIAS).cast_unsigned();
                    // SAFETY: see the module's header.
                    super::fill_slots(mask, start, |slot, mark| unsafe { list.add(length + slot).write(mark) });
                }
                (length, base) = (length + count, _mm256_add_epi32(base, _mm256_set1_epi32(CHUNK as i32)));
            }
        }
        // SAFETY: every slot below `length` has been written, and any bits are valid numbers.
        unsafe {
            marks.set_len(length);
            transmute::<__m256i, [usize; 4]>(total).iter().sum()
        }
    }

    /// For each mask, eight bytes with the numbers of its lowest set bits, plus [`EXPONENT_BIAS`].
    ///
    /// A lone bit, converted to a float, has its number in the exponent. Bit 31 also sets the sign, which lands in the
    /// next byte; but that byte is unused, since no bit follows.
    #[inline]
    #[target_feature(enable = "avx2")]
    fn lowest_bits(masks: &[u32; 8]) -> [i64; 8] {
        // SAFETY: the array has 32 bytes.
        let masks = unsafe { _mm256_loadu_si256(masks.as_ptr().cast()) };
        // In the order that the unpacking below undoes.
        let mut masks = _mm256_permute4x64_epi64::<0b11_01_10_00>(masks);
        let mut next = || {
            let before = masks;
            masks = _mm256_and_si256(masks, _mm256_add_epi32(masks, _mm256_set1_epi32(-1)));
            _mm256_castps_si256(_mm256_cvtepi32_ps(_mm256_xor_si256(before, masks)))
        };
        let mut next_four = || {
            let low = _mm256_or_si256(_mm256_srli_epi32::<23>(next()), _mm256_srli_epi32::<15>(next()));
            _mm256_or_si256(low, _mm256_or_si256(_mm256_srli_epi32::<7>(next()), _mm256_slli_epi32::<1>(next())))
        };
        let (first, second) = (next_four(), next_four());
        // SAFETY: any bits are valid numbers.
        unsafe { transmute([_mm256_unpacklo_epi32(first, second), _mm256_unpackhi_epi32(first, second)]) }
    }
}

/// Writes whole groups of [`SLOTS`] until the mask is used up.
#[inline(always)]
fn fill_slots(mut mask: u32, start: u32, mut write: impl FnMut(usize, u32)) {
    for first in (0..CHUNK).step_by(SLOTS) {
        for slot in first..first + SLOTS {
            write(slot, start + mask.trailing_zeros());
            mask &= mask.wrapping_sub(1);
        }
        if mask == 0 {
            break;
        }
    }
}

/// Covers `data` from `from` on. Shaped so that the compiler uses the vectors that every processor has.
fn find_portably(data: &[u8], from: usize, separator: u8, marks: &mut Vec<u32>) -> usize {
    let (chunks, tail) = data[from..].as_chunks::<CHUNK>();
    let mut last = [u8::from(separator == 0); CHUNK];
    last[..tail.len()].copy_from_slice(tail);
    let mut separators = 0;
    for (chunk, start) in chunks.iter().chain([&last]).zip((from as u32..).step_by(CHUNK)) {
        separators += usize::from(chunk.iter().map(|&byte| u8::from(byte == separator)).sum::<u8>());
        let mut flags = [0; 64];
        for (flag, &byte) in flags.iter_mut().zip(chunk) {
            *flag = u8::from((byte == separator) | (byte == b'\n') | (byte == b'\r'));
        }
        let mask = gather_bits(&flags);
        marks.reserve(CHUNK);
        let slots = &mut marks.spare_capacity_mut()[..CHUNK];
        fill_slots(mask as u32, start, |slot, mark| _ = slots[slot].write(mark));
        // SAFETY: a slot has been written for each set bit.
        unsafe { marks.set_len(marks.len() + mask.count_ones() as usize) };
    }
    separators
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn marks_equal_those_of_a_plain_loop() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..300 {
            let (separator, share) = (random.choice([0, 1, b'\t', b':', b'\n', 0xfe]).unwrap(), random.f32().powi(2));
            let length = random.usize(..4000);
            let mut byte = || match random.f32() < share * 1.2 {
                true => random.choice([separator, b'\n', b'\r']).unwrap(),
                false => random.u8(..),
            };
            let data: Vec<u8> = (0..length).map(|_| byte()).collect();
            let is_mark = |at: &u32| [separator, b'\n', b'\r'].contains(&data[*at as usize]);
            let plain: Vec<u32> = (0..data.len() as u32).filter(is_mark).collect();
            let separators = data.iter().filter(|&&byte| byte == separator).count();

            let (mut best, mut portable) = (vec![], vec![]);
            assert_eq!(find_marks(&data, separator, &mut best), separators);
            assert_eq!(find_portably(&data, 0, separator, &mut portable), separators);
            assert_eq!((&best, &portable), (&plain, &plain));
        }
    }
}
