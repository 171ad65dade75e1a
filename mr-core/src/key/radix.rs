//! A least-significant-digit radix sort of `key << row_bits | row` entries.

/// Below this many entries, clearing the counts costs more than comparing does.
const MIN_ENTRIES: usize = 200;

/// With more places to write to than this allows, each write misses the L1 cache and the TLB.
const MAX_DIGIT_BITS: u32 = 12;

/// Sorts by the low `key_bits` of the key. Ties come out by row, provided that they went in so.
pub(super) fn sort(entries: &mut Vec<u64>, row_bits: u32, key_bits: u32, spare: &mut Vec<u64>) {
    if entries.len() < MIN_ENTRIES {
        return entries.sort_unstable();
    }
    if entries.is_sorted() {
        return;
    }
    let passes = key_bits.div_ceil(MAX_DIGIT_BITS.min(entries.len().ilog2()));
    let digit_bits = key_bits.div_ceil(passes);
    let mask = (1 << digit_bits) - 1;
    spare.resize(entries.len(), 0);
    let mut places = vec![0u32; mask + 1];
    for shift in (row_bits..row_bits + key_bits).step_by(digit_bits as usize) {
        let places = &mut places[..=mask];
        let digit = |entry: u64| (entry >> shift) as usize & mask;
        places.fill(0);
        entries.iter().for_each(|&entry| places[digit(entry)] += 1);
        places.iter_mut().fold(0, |start, place| start + std::mem::replace(place, start));
        let sorted = spare.as_mut_slice();
        for &entry in entries.iter() {
            let place = &mut places[digit(entry)];
            sorted[*place as usize] = entry;
            *place += 1;
        }
        std::mem::swap(entries, spare);
    }
}
