//! Finding the marks of a block: its separators, CRs and LFs.
//!
//! Each 64 bytes become a mask with one bit for each byte, and the set bits become positions. A loop over the set bits
//! would mispredict its end in most chunks. So a fixed number of slots is always written, and the list then grows by
//! only as many as were real, as in simdjson.
//!
//! # Safety
//!
//! The AVX2 code runs only where the processor has it, and loads only from 64-byte arrays. The list has room for one
//! mark for each byte and [`SLACK`] more. A chunk starts writing at no more marks than there were bytes before it, and
//! writes fewer than [`SLACK`] slots, of which the first `count_ones` are kept.
#![allow(unsafe_code)]

const CHUNK: usize = 64;
const SLACK: usize = 2 * CHUNK;

/// Appends the positions of the marks, and returns how many of them are `separator`.
///
/// `density` is the expected number of marks in 64 bytes, and affects only the speed.
pub(super) fn find_marks(data: &[u8], separator: u8, density: f32, marks: &mut Vec<u32>) -> usize {
    assert!(data.len() <= i32::MAX as usize);
    // A slot costs about one cycle, and a chunk that overflows its slots about twenty.
    let find = match density {
        ..1.2 => find_with_slots::<2>,
        ..2.6 => find_with_slots::<4>,
        ..4.2 => find_with_slots::<6>,
        ..6.2 => find_with_slots::<8>,
        ..9.8 => find_with_slots::<12>,
        ..13.5 => find_with_slots::<16>,
        _ => find_with_slots::<24>,
    };
    find(data, separator, marks)
}

fn find_with_slots<const SLOTS: usize>(data: &[u8], separator: u8, marks: &mut Vec<u32>) -> usize {
    #[cfg(target_arch = "x86_64")]
    if is_x86_feature_detected!("avx2") && is_x86_feature_detected!("bmi1") && is_x86_feature_detected!("popcnt") {
        // SAFETY: the processor has the features.
        return unsafe { find_with_avx2::<SLOTS>(data, separator, marks) };
    }
    find_portably::<SLOTS>(data, separator, marks)
}

#[cfg(target_arch = "x86_64")]
#[target_feature(enable = "avx2,bmi1,popcnt")]
fn find_with_avx2<const SLOTS: usize>(data: &[u8], separator: u8, marks: &mut Vec<u32>) -> usize {
    use std::arch::x86_64::*;

    let (zero, separators) = (_mm256_setzero_si256(), _mm256_set1_epi8(separator.cast_signed()));
    // Looked up by a byte's low four bits, this gives back the byte itself only for LF and CR.
    let line_ends = _mm256_broadcastsi128_si256(_mm_setr_epi8(1, 0, 0, 0, 0, 0, 0, 0, 0, 0, 10, 0, 0, 13, 0, 0));
    let mut counts = zero;
    flatten::<SLOTS>(data, separator, marks, |chunk| {
        let classify = |half: &[u8]| {
            // SAFETY: both halves have 32 bytes.
            let bytes = unsafe { _mm256_loadu_si256(half.as_ptr().cast()) };
            let is_separator = _mm256_cmpeq_epi8(bytes, separators);
            let is_line_end = _mm256_cmpeq_epi8(bytes, _mm256_shuffle_epi8(line_ends, bytes));
            (is_separator, _mm256_movemask_epi8(_mm256_or_si256(is_separator, is_line_end)).cast_unsigned())
        };
        let (low, high) = (classify(&chunk[..32]), classify(&chunk[32..]));
        counts = _mm256_add_epi64(counts, _mm256_sad_epu8(_mm256_abs_epi8(_mm256_add_epi8(low.0, high.0)), zero));
        u64::from(low.1) | u64::from(high.1) << 32
    });
    let counts = _mm_add_epi64(_mm256_castsi256_si128(counts), _mm256_extracti128_si256::<1>(counts));
    (_mm_extract_epi64::<0>(counts) + _mm_extract_epi64::<1>(counts)) as usize
}

/// Shaped so that the compiler uses the vectors that every processor has.
fn find_portably<const SLOTS: usize>(data: &[u8], separator: u8, marks: &mut Vec<u32>) -> usize {
    let mut count = 0;
    flatten::<SLOTS>(data, separator, marks, |chunk| {
        count += usize::from(chunk.iter().map(|&byte| u8::from(byte == separator)).sum::<u8>());
        gather_bits(&chunk.map(|byte| u8::from((byte == separator) | (byte == b'\n') | (byte == b'\r'))))
    });
    count
}

/// One bit for each of 64 bytes that are 0 or 1. A multiplication gathers eight at a time.
#[inline(always)]
pub(super) fn gather_bits(flags: &[u8; CHUNK]) -> u64 {
    let gather = |eight: &[u8; 8]| u64::from_le_bytes(*eight).wrapping_mul(0x0102_0408_1020_4080) >> 56;
    flags.as_chunks().0.iter().rev().fold(0, |mask, eight| mask << 8 | gather(eight))
}

#[inline(always)]
fn flatten<const SLOTS: usize>(
    data: &[u8],
    separator: u8,
    marks: &mut Vec<u32>,
    mut mask_of: impl FnMut(&[u8; CHUNK]) -> u64,
) {
    const { assert!(SLOTS <= CHUNK) };
    let (chunks, tail) = data.as_chunks();
    let mut last = [u8::from(separator == 0); CHUNK];
    last[..tail.len()].copy_from_slice(tail);

    marks.reserve(data.len() + SLACK);
    let (list, mut length, mut base) = (marks.as_mut_ptr(), marks.len(), 0u32);
    for chunks in [chunks, &[last]] {
        for chunk in chunks {
            let mut mask = mask_of(chunk);
            let (mut slot, end) = (length, length + mask.count_ones() as usize);
            let mut fill = |slots| {
                for _ in 0..slots {
                    // SAFETY: see the module's header. Volatile, as packing the stores into vectors is slower.
                    unsafe { list.add(slot).write_volatile(base + mask.trailing_zeros()) };
                    mask &= mask.wrapping_sub(1);
                    slot += 1;
                }
                mask != 0
            };
            let mut has_more = fill(SLOTS);
            while has_more {
                has_more = fill(4);
            }
            (length, base) = (end, base + CHUNK as u32);
        }
    }
    // SAFETY: every slot below `length` has been written.
    unsafe { marks.set_len(length) };
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn marks_equal_those_of_a_plain_loop() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..2000 {
            let (separator, share) = (random.choice([0, 1, b'\t', b':', b'\n', 0xfe]).unwrap(), random.f32().powi(2));
            let mut byte = || match random.f32() < share * 1.2 {
                true => random.choice([separator, b'\n', b'\r']).unwrap(),
                false => random.u8(..),
            };
            let data: Vec<u8> = (0..usize::from(byte()) + usize::from(byte())).map(|_| byte()).collect();
            let is_mark = |at: &u32| [separator, b'\n', b'\r'].contains(&data[*at as usize]);
            let plain: Vec<u32> = (0..data.len() as u32).filter(is_mark).collect();
            let separators = data.iter().filter(|&&byte| byte == separator).count();

            let (mut best, mut portable) = (vec![], vec![]);
            assert_eq!(find_marks(&data, separator, random.f32() * 16.0, &mut best), separators);
            assert_eq!(find_portably::<8>(&data, separator, &mut portable), separators);
            assert_eq!((&best, &portable), (&plain, &plain));
        }
    }
}
