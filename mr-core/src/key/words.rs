//! A sort key as a sequence of 64-bit words that compare as the key does.
//!
//! This is the "key that compares as bytes" of other MapReduce engines, except that it is never stored: the sort asks
//! for a word only for those rows that the words before it left tied.

use arrow_array::Array;

use super::{Order, encode_column, ordered_bits};
use crate::Layout;
use crate::column::affixes::shared_prefix;
use crate::column::{Bytes, Column, ColumnExt, with_nulls};

/// A string's word is this many of its bytes, and then how many it has left.
const BYTES_PER_WORD: usize = 7;

pub(super) struct KeyWords {
    column: Column,
    order: Order,
    has_nulls: bool,
}

impl KeyWords {
    pub fn new(column: &Column, order: Order) -> Self {
        let has_nulls = column.null_count() > 0;
        if !matches!(column.layout(), Layout::List | Layout::Struct) {
            return Self { column: column.clone(), order, has_nulls };
        }
        Self { column: with_nulls(&encode_column(column), column.nulls()), order, has_nulls }
    }

    /// Whether its words are text, in which scattered bits vary, rather than numbers, which vary within a range.
    pub fn is_text(&self) -> bool {
        self.column.layout() == Layout::Bytes
    }

    /// Fills `words` with the word at `place` in each of `rows`, and returns the next place if any row goes on.
    /// If the column has NULLs, place 0 sets those apart.
    pub fn load(&self, place: usize, rows: &[u32], words: &mut Vec<u64>) -> Option<usize> {
        words.clear();
        let Some(nulls) = self.column.nulls().filter(|_| self.has_nulls) else {
            return self.load_value(place, rows, words);
        };
        if place == 0 {
            words.extend(rows.iter().map(|&row| u64::from(nulls.is_valid(row as usize) == self.order.nulls_first)));
            return Some(1);
        }
        let next = self.load_value(place - 1, rows, words);
        // NULLs must tie with each other. Borrowing a real word keeps the range narrow.
        let filler = words[rows.iter().position(|&row| nulls.is_valid(row as usize)).unwrap_or(0)];
        for (word, &row) in words.iter_mut().zip(rows) {
            *word = std::hint::select_unpredictable(nulls.is_valid(row as usize), *word, filler);
        }
        next.map(|next| next + 1)
    }

    fn load_value(&self, place: usize, rows: &[u32], words: &mut Vec<u64>) -> Option<usize> {
        let flip = if self.order.descending { u64::MAX } else { 0 };
        let positions = rows.iter().map(|&row| row as usize);
        match self.column.layout() {
            Layout::Bool => {
                let values = self.column.bools().values();
                words.extend(positions.map(|row| u64::from(values.value(row)) ^ flip));
            }
            Layout::Int => {
                let (values, flip) = (&self.column.ints().values()[..], flip ^ 1 << 63);
                words.extend(positions.map(move |row| values[row] as u64 ^ flip));
            }
            Layout::Float => {
                let values = &self.column.floats().values()[..];
                words.extend(positions.map(move |row| ordered_bits(values[row]) ^ flip));
            }
            Layout::Wide => {
                // The shift puts all values that fit 64 bits, negative ones too, under one high word.
                // No decimal or timestamp is near enough to the end of an i128 to wrap.
                let (values, shift) = (&self.column.wides().values()[..], if place == 0 { 64 } else { 0 });
                words.extend(
                    positions.map(|row| ((values[row].wrapping_add(1 << 63) ^ i128::MIN) >> shift) as u64 ^ flip),
                );
                return (place == 0).then_some(1);
            }
            _ => return load_text(self.column.bytes(), place, rows, flip, words),
        }
        None
    }
}

/// A string's place is a byte offset. The bytes from there that all rows share are passed over.
fn load_text(strings: &Bytes, start: usize, rows: &[u32], flip: u64, words: &mut Vec<u64>) -> Option<usize> {
    let rest = |&row: &u32| strings.value(row as usize).get(start..).unwrap_or_default();
    let shared = shared_prefix(rows.iter().map(rest));
    let (start, views) = (start + shared.len(), &strings.views()[..]);
    let lengths = rows.iter().map(|&row| views[row as usize] as u32 as usize);
    let (shortest, longest) = lengths.fold((usize::MAX, 0), |(least, most), it| (least.min(it), most.max(it)));
    // Where no string ends within the word, its last byte can be text too.
    let (bytes, mask) = if shortest >= start + 8 { (8, u64::MAX) } else { (BYTES_PER_WORD, !0xFF) };
    words.extend(rows.iter().map(|&row| text_word(strings.value(row as usize), start, mask) ^ flip));
    (longest > start + bytes).then_some(start + bytes)
}

#[inline(always)]
fn text_word(text: &[u8], start: usize, mask: u64) -> u64 {
    let rest = text.get(start..).unwrap_or_default();
    if let Some(eight) = rest.first_chunk() {
        return u64::from_be_bytes(*eight) & mask | 8 & !mask;
    }
    let bytes = match text.last_chunk() {
        Some(last) => u64::from_be_bytes(*last).unbounded_shl(8 * (8 - rest.len() as u32)),
        None => rest.iter().enumerate().fold(0, |word, (at, &byte)| word | u64::from(byte) << (56 - 8 * at)),
    };
    bytes | rest.len() as u64
}
