//! The one sort, behind every shuffle, merge and ORDER BY.
//!
//! It packs the first few dozen bits *that vary* among the rows into one number per row, radix-sorts those, and repeats
//! on each run of ties. So a long common prefix costs one look, and several narrow keys cost no more than one.

use super::words::KeyWords;
use super::{Comparator, SortKey, radix};
use crate::Batch;
use crate::vector::widest;

/// Four radix passes. Text needs them, as few of its bit patterns occur.
const MAX_PACKED_BITS: u32 = 48;

/// Of a number that does not fit, this many bits leave few ties.
const ENOUGH_NUMBER_BITS: u32 = 33;

/// Up to this many tied rows are finished by comparing them.
const FEW_ROWS: usize = 6;

/// The rows' numbers in sorted order. Ties keep their order.
pub fn sort_rows(batch: &Batch, keys: &[SortKey]) -> Vec<u32> {
    let mut rows: Vec<u32> = (0..batch.rows() as u32).collect();
    if rows.len() < 2 {
        return rows;
    }
    let row_bits = rows.len().ilog2() + 1;
    let comparator = Comparator::new(batch, keys, batch, keys);
    let mut packer = Packer {
        keys: keys.iter().map(|key| KeyWords::new(batch.column(key.column), key.order)).collect(),
        row_bits,
        words: vec![],
        entries: vec![],
    };
    let mut spare = vec![];
    let mut unsorted = vec![(0..rows.len(), Position { key: 0, place: 0 })];
    while let Some((range, position)) = unsorted.pop() {
        let (bits, next) = widest(
            #[inline(always)]
            || packer.pack(&rows[range.clone()], position),
        );
        if bits == 0 {
            continue;
        }
        widest(
            #[inline(always)]
            || radix::sort(&mut packer.entries, row_bits, bits, &mut spare),
        );
        let mask = (1 << row_bits) - 1;
        rows[range.clone()].iter_mut().zip(&packer.entries).for_each(|(row, entry)| *row = (entry & mask) as u32);
        if next.key == keys.len() {
            continue;
        }
        let mut start = range.start;
        for ties in packer.entries.chunk_by(|a, b| a ^ b <= mask) {
            let tied = start..start + ties.len();
            start = tied.end;
            match ties.len() {
                1 => {}
                2..=FEW_ROWS => rows[tied].sort_by(|&a, &b| comparator.compare_from(next.key, a as usize, b as usize)),
                _ => unsorted.push((tied, next)),
            }
        }
    }
    rows
}

/// The first word on which some rows may still differ.
#[derive(Clone, Copy)]
struct Position {
    key: usize,
    place: usize,
}

struct Packer {
    keys: Vec<KeyWords>,
    row_bits: u32,
    words: Vec<u64>,
    entries: Vec<u64>,
}

impl Packer {
    /// Fills the entries for `rows`. Returns how many bits they use, and where to go on for ties.
    #[inline(always)]
    fn pack(&mut self, rows: &[u32], mut position: Position) -> (u32, Position) {
        self.entries.clear();
        self.entries.resize(rows.len(), 0);
        let (most, mut used) = (MAX_PACKED_BITS.min(64 - self.row_bits), 0);
        'words: while let Some(key) = self.keys.get(position.key).filter(|_| used < most) {
            let next_place = key.load(position.place, rows, &mut self.words);
            let (base, mut varying) = if key.is_text() { (0, varying_bits(&self.words)) } else { span(&self.words) };
            let limit =
                if key.is_text() || used + varying.count_ones() <= most { most } else { ENOUGH_NUMBER_BITS.min(most) };
            while varying != 0 {
                // Append the highest run of varying bits, or as much of it as fits.
                let top = 64 - varying.leading_zeros();
                let width = (varying << (64 - top)).leading_ones().min(limit.saturating_sub(used));
                if width == 0 {
                    break 'words;
                }
                let (shift, mask) = (top - width, (1 << width) - 1);
                for (entry, word) in self.entries.iter_mut().zip(&self.words) {
                    *entry = *entry << width | (word - base) >> shift & mask;
                }
                used += width;
                varying &= !(mask << shift);
            }
            position = match next_place {
                Some(place) => Position { place, ..position },
                None => Position { key: position.key + 1, place: 0 },
            };
        }
        for (entry, &row) in self.entries.iter_mut().zip(rows) {
            *entry = *entry << self.row_bits | u64::from(row);
        }
        (used, position)
    }
}

#[inline(always)]
fn varying_bits(words: &[u64]) -> u64 {
    words.iter().fold(0, |varying, word| varying | word ^ words[0])
}

/// The least word, and the bits that a word's distance from it may have.
#[inline(always)]
fn span(words: &[u64]) -> (u64, u64) {
    let (mut least, mut most) = (u64::MAX, 0);
    for &word in words {
        (least, most) = (least.min(word), most.max(word));
    }
    (least, u64::MAX.unbounded_shr((most - least).leading_zeros()))
}
