//! A least-significant-digit radix sort of `key << row_bits | row` entries.

/// Below this many entries, clearing the counts costs more than comparing does.
const MIN_ENTRIES: usize = 200;

/// With more places to write to than this allows, each write misses the L1 cache and the TLB.
const MAX_DIGIT_BITS: u32 = 12;

/// Sorts by the low `key_bits` of the key. Ties come out by row, provided that they went in so.
#[inline(always)]
pub(super) fn sort(entries: &mut Vec<u64>, row_bits: u32, key_bits: u32, spare: &mut Vec<u64>) {
    if entries.len() < MIN_ENTRIES {
        return entries.sort_unstable();
    }
    if entries.is_sorted() {
        return;
    }
    let passes = key_bits.div_ceil(MAX_DIGIT_BITS.min(entries.len().ilog2()));
    let digit_bits = key_bits.div_ceil(passes);
    let (places, mask) = (1 << digit_bits, (1 << digit_bits) - 1);
    let digit = |entry: u64, pass: usize| (entry >> (row_bits + pass as u32 * digit_bits)) as usize & mask;
    spare.resize(entries.len(), 0);
    let (mut next, mut counts) = (vec![0u32; places], vec![0u32; places]);
    entries.iter().for_each(|&entry| counts[digit(entry, 0)] += 1);
    for pass in 0..passes as usize {
        let (next, counts, sorted) = (&mut next[..=mask], &mut counts[..=mask], spare.as_mut_slice());
        next.iter_mut().zip(counts.iter_mut()).fold(0, |start, (next, count)| {
            *next = start;
            start + std::mem::take(count)
        });
        let mut place = |entry: u64| {
            let next = &mut next[digit(entry, pass)];
            sorted[*next as usize] = entry;
            *next += 1;
        };
        if pass + 1 == passes as usize {
            entries.iter().for_each(|&entry| place(entry));
        } else {
            // Counting the next digit here is nearly free, as the loop waits for its stores anyway.
            for &entry in entries.iter() {
                place(entry);
                counts[digit(entry, pass + 1)] += 1;
            }
        }
        std::mem::swap(entries, spare);
    }
}
