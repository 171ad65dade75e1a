//! Lets a loop use the vectors and prefetches of the processor that it runs on, in a binary that runs on any.
//!
//! # Safety
//!
//! The copy of a loop that uses AVX2 or BMI2 is called only after the processor has said that it has those instructions. A
//! prefetch is a hint that reads nothing and cannot fault, whatever its address.
#![allow(unsafe_code)]

use arrow_buffer::{BooleanBuffer, Buffer, NullBuffer};

/// Runs `work`, compiled for the widest vectors at hand. Only code that is inlined into the closure gains, so give it
/// plain `for` loops over slices.
#[inline(always)]
pub fn widest<R>(work: impl FnOnce() -> R) -> R {
    #[cfg(target_arch = "x86_64")]
    if is_x86_feature_detected!("avx2") && is_x86_feature_detected!("bmi2") && is_x86_feature_detected!("popcnt") {
        #[target_feature(enable = "avx2,bmi2,popcnt")]
        fn with_avx2<R>(work: impl FnOnce() -> R) -> R {
            work()
        }
        // SAFETY: the processor has the features.
        return unsafe { with_avx2(work) };
    }
    work()
}

/// What takes no more than this is found in the L2 cache, and is not worth prefetching.
pub const CACHED_BYTES: usize = 256 << 10;

/// How many rows ahead of its work a loop prefetches: enough to cover a trip to memory.
pub const PREFETCH_ROWS: usize = 24;

/// For a loop that visits `values` in the order of `positions`: prefetches one that comes after `row`.
#[inline(always)]
pub fn prefetch_later<T>(values: &[T], positions: &[u32], row: usize) {
    if let Some(&later) = positions.get(row + 2 * PREFETCH_ROWS) {
        prefetch(values, later as usize);
    }
}

/// Starts `values[at]` on its way to the cache, if there is such a value. Unlike a load, it holds nothing up.
#[inline(always)]
pub fn prefetch<T>(values: &[T], at: usize) {
    // An address that is not mapped would cost a walk through the page tables each time.
    let _address = values.as_ptr().wrapping_add(std::hint::select_unpredictable(at < values.len(), at, 0));
    // SAFETY: see the module's header. Every such processor has the instruction.
    #[cfg(target_arch = "x86_64")]
    unsafe {
        std::arch::x86_64::_mm_prefetch::<{ std::arch::x86_64::_MM_HINT_T0 }>(_address.cast());
    }
}

/// A byte for each row: -1 if it has a value and 0 if it is NULL. Loops over these vectorise, unlike those over bits.
pub fn validity_bytes(nulls: Option<&NullBuffer>, rows: usize) -> Vec<i8> {
    let Some(nulls) = nulls else { return vec![-1; rows] };
    let mut bytes = vec![0; rows.next_multiple_of(64)];
    for (bytes, word) in bytes.as_chunks_mut::<64>().0.iter_mut().zip(nulls.inner().bit_chunks().iter_padded()) {
        for (bytes, eight) in bytes.as_chunks_mut::<8>().0.iter_mut().zip(word.to_le_bytes()) {
            // Each byte keeps its own bit of a copy of all eight, and adding 127 carries that into its top bit.
            let own_bits = (u64::from(eight) * 0x0101_0101_0101_0101) & 0x8040_2010_0804_0201;
            let ones = (own_bits + 0x7F7F_7F7F_7F7F_7F7F) >> 7 & 0x0101_0101_0101_0101;
            *bytes = (ones * 0xFF).to_le_bytes().map(u8::cast_signed);
        }
    }
    bytes.truncate(rows);
    bytes
}

/// One bit for each of 64 bytes that are 0 or 1. A multiplication gathers eight at a time.
#[inline(always)]
pub fn gather_bits(flags: &[u8; 64]) -> u64 {
    let gather = |eight: &[u8; 8]| u64::from_le_bytes(*eight).wrapping_mul(0x0102_0408_1020_4080) >> 56;
    flags.as_chunks().0.iter().rev().fold(0, |mask, eight| mask << 8 | gather(eight))
}

/// One bit for each value. Testing into bytes first lets the loop vectorise.
#[inline(always)]
pub fn bits<T: Copy>(values: &[T], test: impl Fn(T) -> bool) -> BooleanBuffer {
    let mut words = vec![0; values.len().div_ceil(64)];
    for (word, values) in words.iter_mut().zip(values.chunks(64)) {
        let mut flags = [0; 64];
        flags.iter_mut().zip(values).for_each(|(flag, &value)| *flag = test(value).into());
        *word = gather_bits(&flags);
    }
    BooleanBuffer::new(Buffer::from_vec(words), 0, values.len())
}

/// A bit for each of `places`: the next of `bits` where it is set, and 0 elsewhere.
pub fn spread_bits(bits: &BooleanBuffer, places: &BooleanBuffer) -> BooleanBuffer {
    #[cfg(target_arch = "x86_64")]
    if is_x86_feature_detected!("bmi2") && is_x86_feature_detected!("popcnt") {
        #[target_feature(enable = "bmi2,popcnt")]
        fn with_bmi2(bits: &BooleanBuffer, places: &BooleanBuffer) -> BooleanBuffer {
            spread_with(bits, places, |word, mask| std::arch::x86_64::_pdep_u64(word, mask))
        }
        // SAFETY: the processor has the features.
        return unsafe { with_bmi2(bits, places) };
    }
    spread_with(bits, places, deposit)
}

#[inline(always)]
fn spread_with(bits: &BooleanBuffer, places: &BooleanBuffer, deposit: impl Fn(u64, u64) -> u64) -> BooleanBuffer {
    let source: Vec<u64> = bits.bit_chunks().iter_padded().chain([0]).collect();
    let (mut words, mut taken) = (Vec::with_capacity(places.len() / 64 + 1), 0);
    for mask in places.bit_chunks().iter_padded() {
        let two_words = u128::from(source[taken / 64]) | u128::from(source[taken / 64 + 1]) << 64;
        words.push(deposit((two_words >> (taken % 64)) as u64, mask));
        taken += mask.count_ones() as usize;
    }
    BooleanBuffer::new(Buffer::from_vec(words), 0, places.len())
}

/// Puts the low bits of `word` where `mask` is set, by opening a gap at each place where it is not.
fn deposit(mut word: u64, mask: u64) -> u64 {
    let mut gaps = !mask;
    while gaps != 0 {
        let below = (gaps - 1) & !gaps;
        (word, gaps) = (word & below | (word & !below) << 1, gaps & (gaps - 1));
    }
    word
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn vectorised_loops_equal_plain_ones() {
        let mut random = fastrand::Rng::with_seed(1);
        for rows in 3..200 {
            let nulls: NullBuffer = (0..rows).map(|_| random.bool()).collect();
            let nulls = nulls.slice(3, rows - 3);
            let bytes = validity_bytes(Some(&nulls), nulls.len());
            assert_eq!(bytes, nulls.iter().map(|valid| -i8::from(valid)).collect::<Vec<_>>());
            [0, rows, usize::MAX].into_iter().for_each(|at| prefetch(&bytes, at));
            let bits: BooleanBuffer = nulls.valid_indices().map(|_| random.bool()).collect();
            let mut next = bits.iter();
            let spread: BooleanBuffer = nulls.iter().map(|is_set| is_set && next.next().unwrap()).collect();
            assert_eq!(
                [spread_bits(&bits, nulls.inner()), spread_with(&bits, nulls.inner(), deposit)],
                [spread.clone(), spread]
            );
            let valid = widest(|| bytes.iter().map(|&byte| (byte & 1) as usize).sum::<usize>());
            assert_eq!(valid, nulls.len() - nulls.null_count());
        }
    }
}
