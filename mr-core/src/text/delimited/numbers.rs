//! Integers, decimals and doubles of up to 16 bytes, a group of fields at a time.
//!
//! With AVX2, each field fills half a vector, and four are converted at once. Elsewhere `quick` does the same work in
//! words. Each function returns the mask of the values that it has read, and leaves zero in the others.
//!
//! # Safety
//!
//! The AVX2 code runs only where the processor has it. It loads from and stores to arrays of the vector's size, and
//! those are cut from slices with the usual checks.
#![allow(unsafe_code)]

use super::Span;
use super::quick::{self, GROUP};
use crate::column::Unscaled;
use crate::text::POWERS_OF_TEN;

pub(super) const MAX_BYTES: i32 = 16;

/// Only those of a magnitude up to `max`.
pub(super) fn integers(data: &[u8], spans: &[Span], max: i64, values: &mut [i64]) -> u64 {
    #[cfg(target_arch = "x86_64")]
    if is_x86_feature_detected!("avx2") {
        // SAFETY: the processor has the feature.
        return unsafe { avx2::read::<false>(data, spans, max, values, &mut [0; GROUP]) };
    }
    portable_integers(data, spans, max, values)
}

fn portable_integers(data: &[u8], spans: &[Span], max: i64, values: &mut [i64]) -> u64 {
    let fits = |(value, holds): (i64, bool)| (value, holds & (value.unsigned_abs() <= max.cast_unsigned()));
    quick::each(spans, values, |span| quick::integer::<2>(data, span).map(fits))
}

/// The digits of each field without its point, and how many of them follow it.
fn pointed(data: &[u8], spans: &[Span], digits: &mut [i64; GROUP], scales: &mut [u64; GROUP]) -> u64 {
    #[cfg(target_arch = "x86_64")]
    if is_x86_feature_detected!("avx2") {
        // SAFETY: the processor has the feature.
        return unsafe { avx2::read::<true>(data, spans, i64::MAX, digits, scales) };
    }
    portable_pointed(data, spans, digits, scales)
}

fn portable_pointed(data: &[u8], spans: &[Span], digits: &mut [i64; GROUP], scales: &mut [u64; GROUP]) -> u64 {
    let mut pairs = [(0, 0); GROUP];
    let valid = quick::each(spans, &mut pairs, |span| quick::pointed(data, span));
    (*digits, *scales) = (pairs.map(|pair| pair.0), pairs.map(|pair| pair.1));
    valid
}

/// Both operands of the division are exact or the divisor is one, so it rounds as a full parser would.
pub(super) fn doubles(data: &[u8], spans: &[Span], values: &mut [f64]) -> u64 {
    const POWERS: [f64; 16] = [1e0, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15];
    let (mut digits, mut scales) = ([0; GROUP], [0; GROUP]);
    let valid = pointed(data, spans, &mut digits, &mut scales);
    for (value, (&digits, &scale)) in values.iter_mut().zip(digits.iter().zip(&scales)) {
        *value = digits as f64 / POWERS[scale as usize % POWERS.len()];
    }
    valid
}

/// What a DECIMAL type makes of digits with each scale that a field can have.
pub(super) struct Decimals {
    factors: [i128; 16],
    /// Digits must be below this. It is zero where they would need rounding.
    limits: [u64; 16],
}

impl Decimals {
    pub fn new(precision: u8, scale: u8) -> Self {
        let zeros = |written: usize| usize::from(scale).checked_sub(written);
        let limit = |zeros| POWERS_OF_TEN[usize::from(precision).saturating_sub(zeros).min(17)] as u64;
        Self {
            factors: std::array::from_fn(|written| zeros(written).map_or(0, |zeros| POWERS_OF_TEN[zeros])),
            limits: std::array::from_fn(|written| zeros(written).map_or(0, limit)),
        }
    }

    pub fn read<T: Unscaled>(&self, data: &[u8], spans: &[Span], values: &mut [T]) -> u64 {
        let (mut digits, mut scales) = ([0; GROUP], [0; GROUP]);
        let mut valid = pointed(data, spans, &mut digits, &mut scales);
        for (row, (value, (&digits, &scale))) in values.iter_mut().zip(digits.iter().zip(&scales)).enumerate() {
            if digits.unsigned_abs() < self.limits[scale as usize % 16] {
                *value = T::wrap(i128::from(digits) * self.factors[scale as usize % 16]);
            } else {
                valid &= !(1 << row);
            }
        }
        valid
    }
}

#[cfg(target_arch = "x86_64")]
mod avx2 {
    use std::arch::x86_64::*;

    use super::{GROUP, Span};

    /// Read at offset `n`, this is the shuffle that moves `n` bytes to the end and puts zeros before them.
    static ALIGN: [u8; 48] = {
        let mut shuffles = [0x80; 48];
        let mut at = 0;
        while at < 16 {
            shuffles[16 + at] = at as u8;
            at += 1;
        }
        shuffles
    };

    /// Two fields, one in each half of a vector.
    struct Pair {
        /// Four digits to each 32 bits.
        fours: __m256i,
        /// Not zero in bytes that were no digit.
        faults: __m256i,
        /// Not zero in the first byte after a minus sign.
        minus: __m256i,
        /// In the first word: how many bytes there are up to the point and with it, or zero.
        through_point: __m256i,
    }

    #[inline]
    #[target_feature(enable = "avx2")]
    fn load(low: &[u8; 16], high: &[u8; 16]) -> __m256i {
        // SAFETY: both have 16 bytes.
        unsafe { _mm256_loadu2_m128i(high.as_ptr().cast(), low.as_ptr().cast()) }
    }

    #[inline]
    #[target_feature(enable = "avx2")]
    fn pair<const POINT: bool>(data: &[u8], low: Span, high: Span) -> Option<Pair> {
        let text = |span: Span| data.get(span.start as usize..span.start as usize + 16)?.first_chunk();
        let align = |span: Span| ALIGN[(span.length & 31) as usize..].first_chunk();
        let bytes = load(text(low)?, text(high)?);
        let first_bytes = _mm256_setr_epi64x(0xff, 0, 0xff, 0);
        let minus = _mm256_and_si256(_mm256_cmpeq_epi8(bytes, _mm256_set1_epi8(b'-' as i8)), first_bytes);
        let unsigned = _mm256_andnot_si256(minus, _mm256_xor_si256(bytes, _mm256_set1_epi8(b'0' as i8)));
        let mut digits = _mm256_shuffle_epi8(unsigned, load(align(low)?, align(high)?));

        let mut through_point = _mm256_setzero_si256();
        if POINT {
            // The bytes up to the last point move up by one, which covers it.
            let mut moving = _mm256_cmpeq_epi8(digits, _mm256_set1_epi8((b'.' ^ b'0') as i8));
            moving = _mm256_or_si256(moving, _mm256_srli_si256::<1>(moving));
            moving = _mm256_or_si256(moving, _mm256_srli_si256::<2>(moving));
            moving = _mm256_or_si256(moving, _mm256_srli_si256::<4>(moving));
            moving = _mm256_or_si256(moving, _mm256_srli_si256::<8>(moving));
            digits = _mm256_blendv_epi8(digits, _mm256_slli_si256::<1>(digits), moving);
            let halves = _mm256_sad_epu8(_mm256_abs_epi8(moving), through_point);
            through_point = _mm256_add_epi64(halves, _mm256_srli_si256::<8>(halves));
        }
        let twos = _mm256_maddubs_epi16(digits, _mm256_set1_epi16(1 << 8 | 10));
        let fours = _mm256_madd_epi16(twos, _mm256_set1_epi32(1 << 16 | 100));
        Some(Pair { fours, faults: _mm256_subs_epu8(digits, _mm256_set1_epi8(9)), minus, through_point })
    }

    /// Leaves out the last one to three fields, and those near the end of `data`.
    #[target_feature(enable = "avx2")]
    pub fn read<const POINT: bool>(
        data: &[u8],
        spans: &[Span],
        max: i64,
        values: &mut [i64],
        scales: &mut [u64; GROUP],
    ) -> u64 {
        let (zero, max) = (_mm256_setzero_si256(), _mm256_set1_epi64x(max));
        let outputs = values.as_chunks_mut::<4>().0.iter_mut().zip(scales.as_chunks_mut::<4>().0);
        let mut valid = 0;
        for (at, (spans, (values, scales))) in spans.as_chunks::<4>().0.iter().zip(outputs).enumerate() {
            // Packing interleaves the two pairs, which brings the fields back into order.
            let Some(even) = pair::<POINT>(data, spans[0], spans[2]) else { continue };
            let Some(odd) = pair::<POINT>(data, spans[1], spans[3]) else { continue };
            let fours = _mm256_packus_epi32(even.fours, odd.fours);
            let eights = _mm256_madd_epi16(fours, _mm256_set1_epi32(1 << 16 | 10_000));
            let high = _mm256_mul_epu32(eights, _mm256_set1_epi64x(100_000_000));
            let magnitudes = _mm256_add_epi64(high, _mm256_srli_epi64::<32>(eights));
            let is_negative = _mm256_cmpgt_epi64(_mm256_unpacklo_epi64(even.minus, odd.minus), zero);

            // SAFETY: four spans have 32 bytes, and each has its length in the upper half.
            let lengths = _mm256_srli_epi64::<32>(unsafe { _mm256_loadu_si256(spans.as_ptr().cast()) });
            let last_indices = _mm256_sub_epi64(lengths, _mm256_set1_epi64x(1));
            // Refusing a negative zero also refuses a sign without digits.
            let mut faults = [
                _mm256_srli_epi64::<4>(last_indices),
                _mm256_cmpgt_epi64(magnitudes, max),
                _mm256_and_si256(is_negative, _mm256_cmpeq_epi64(magnitudes, zero)),
            ]
            .into_iter()
            .fold(_mm256_packs_epi16(even.faults, odd.faults), |all, more| _mm256_or_si256(all, more));
            if POINT {
                let through_point = _mm256_unpacklo_epi64(even.through_point, odd.through_point);
                let is_only_point = _mm256_and_si256(through_point, _mm256_cmpeq_epi64(last_indices, zero));
                faults = _mm256_or_si256(faults, is_only_point);
                let after_point = _mm256_and_si256(_mm256_sub_epi64(zero, through_point), _mm256_set1_epi64x(15));
                // SAFETY: four scales have 32 bytes.
                unsafe { _mm256_storeu_si256(scales.as_mut_ptr().cast(), after_point) };
            }
            let holds = _mm256_cmpeq_epi64(faults, zero);
            let signed = _mm256_sub_epi64(_mm256_xor_si256(magnitudes, is_negative), is_negative);
            // SAFETY: four values have 32 bytes.
            unsafe { _mm256_storeu_si256(values.as_mut_ptr().cast(), _mm256_and_si256(signed, holds)) };
            valid |= (_mm256_movemask_pd(_mm256_castsi256_pd(holds)) as u64) << (4 * at);
        }
        valid
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::text::{parse_decimal, parse_integer};

    #[test]
    fn both_kernels_read_plain_numbers_as_the_full_parsers_do_and_no_others() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..200 {
            let mut data = vec![b'7'; 16];
            let spans = [(); GROUP].map(|()| {
                let start = data.len();
                data.extend((0..random.usize(..19)).map(|_| match random.u8(..12) {
                    0 => random.choice(*b"....--/:\x1e\xb0").unwrap(),
                    _ => random.digit(10) as u8,
                }));
                Span::new(start..data.len())
            });
            data.extend([b'7'; 16]);

            for is_portable in [false, true] {
                let (mut values, mut digits, mut scales) = ([0; GROUP], [0; GROUP], [0; GROUP]);
                let whole =
                    (if is_portable { portable_integers } else { integers })(&data, &spans, i64::MAX, &mut values);
                let any =
                    (if is_portable { portable_pointed } else { pointed })(&data, &spans, &mut digits, &mut scales);
                for (row, span) in spans.iter().enumerate() {
                    let text = &data[span.range()];
                    let decimal = parse_decimal(text, 38, scales[row] as u8);
                    assert!(whole >> row & 1 == 0 || parse_integer(text) == Some(values[row]), "{text:?}");
                    assert!(any >> row & 1 == 0 || decimal == Some(digits[row].into()), "{text:?}");
                    let is_plain = text.len() <= 16 && parse_decimal(text, 38, 16).is_some_and(|value| value != 0);
                    assert!(!is_plain || (any >> row & 1 == 1 && (whole >> row & 1 == 0) == text.contains(&b'.')));
                }
            }
        }
    }
}
