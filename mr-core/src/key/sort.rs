//! The one sort, behind every shuffle, merge and ORDER BY.
//!
//! It packs the first 32 bits *that vary* among the rows into one number per row, radix-sorts those, and repeats on
//! each run of ties. So a long common prefix costs one look, and several narrow keys cost no more than one.

use std::ops::Range;

use super::words::KeyWords;
use super::{Comparator, SortKey, radix};
use crate::Batch;

const PACKED_BITS: u32 = 32;

/// Up to this many tied rows are finished by comparing them.
const FEW_ROWS: usize = 6;

/// The rows' numbers in sorted order. Ties keep their order.
pub fn sort_rows(batch: &Batch, keys: &[SortKey]) -> Vec<u32> {
    let mut rows: Vec<u32> = (0..batch.rows() as u32).collect();
    let comparator = Comparator::new(batch, keys, batch, keys);
    let mut packer = Packer {
        keys: keys.iter().map(|key| KeyWords::new(batch.column(key.column), key.order)).collect(),
        words: vec![],
        entries: vec![],
    };
    let mut spare = vec![];
    let mut unsorted = vec![(0..rows.len(), Position { key: 0, word: 0 })];
    while let Some((range, position)) = unsorted.pop() {
        let (bits, next) = packer.pack(&rows[range.clone()], position);
        if bits == 0 {
            continue;
        }
        radix::sort(&mut packer.entries, bits, &mut spare);
        rows[range.clone()].iter_mut().zip(&packer.entries).for_each(|(row, &entry)| *row = entry as u32);
        if next.key == keys.len() {
            continue;
        }
        let mut start = range.start;
        for ties in packer.entries.chunk_by(|a, b| a >> 32 == b >> 32) {
            let tied: Range<usize> = start..start + ties.len();
            start = tied.end;
            match ties.len() {
                1 => {}
                ..=FEW_ROWS => rows[tied].sort_by(|&a, &b| comparator.compare_from(next.key, a as usize, b as usize)),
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
    word: usize,
}

struct Packer {
    keys: Vec<KeyWords>,
    words: Vec<u64>,
    entries: Vec<u64>,
}

impl Packer {
    /// Fills the entries for `rows`. Returns how many bits they use, and where to go on for ties.
    fn pack(&mut self, rows: &[u32], mut position: Position) -> (u32, Position) {
        self.entries.clear();
        self.entries.resize(rows.len(), 0);
        let mut used = 0;
        'words: while let Some(key) = self.keys.get(position.key).filter(|_| used < PACKED_BITS) {
            let has_more = key.load(position.word, rows, &mut self.words);
            let (base, mut varying) = if key.is_text() { (0, varying_bits(&self.words)) } else { span(&self.words) };
            while varying != 0 {
                // Append the highest run of varying bits, or as much of it as fits.
                let top = 64 - varying.leading_zeros();
                let width = (varying << (64 - top)).leading_ones().min(PACKED_BITS - used);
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
            position = match has_more {
                true => Position { word: position.word + 1, ..position },
                false => Position { key: position.key + 1, word: 0 },
            };
        }
        self.entries.iter_mut().zip(rows).for_each(|(entry, &row)| *entry = *entry << 32 | u64::from(row));
        (used, position)
    }
}

fn varying_bits(words: &[u64]) -> u64 {
    words.iter().fold(0, |varying, word| varying | word ^ words[0])
}

/// The least word, and the bits that a word's distance from it may have.
fn span(words: &[u64]) -> (u64, u64) {
    let (least, most) = words.iter().fold((u64::MAX, 0), |(least, most), &word| (least.min(word), most.max(word)));
    (least, u64::MAX.unbounded_shr(most.saturating_sub(least).leading_zeros()))
}
