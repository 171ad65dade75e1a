//! A sort key as a sequence of 64-bit words that compare as the key does.
//!
//! This is the "key that compares as bytes" of other MapReduce engines, except that it is never stored: the sort asks
//! for a word only for those rows that the words before it left tied.

use arrow_array::Array;

use super::{Order, encode_value, ordered_bits};
use crate::Layout;
use crate::column::{BytesBuilder, Column, ColumnExt};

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
        let mut encoded = BytesBuilder::with_capacity(column.len());
        for row in 0..column.len() {
            encoded.push_with(|out| {
                encode_value(column, row, out);
                column.is_valid(row)
            });
        }
        Self { column: encoded.finish(), order, has_nulls }
    }

    /// Whether its words are text, in which scattered bits vary, rather than numbers, which vary within a range.
    pub fn is_text(&self) -> bool {
        self.column.layout() == Layout::Bytes
    }

    /// Fills `words` with word `number` of each of `rows`, and says whether any of them has a further one.
    /// If the column has NULLs, word 0 sets those apart.
    pub fn load(&self, number: usize, rows: &[u32], words: &mut Vec<u64>) -> bool {
        words.clear();
        let rows = rows.iter().map(|&row| row as usize);
        let nulls = self.column.nulls().filter(|_| self.has_nulls);
        if let (Some(nulls), 0) = (nulls, number) {
            words.extend(rows.map(|row| u64::from(nulls.is_valid(row) == self.order.nulls_first)));
            return true;
        }
        let has_more = self.load_value(number - usize::from(self.has_nulls), rows.clone(), words);
        if let Some(nulls) = nulls {
            // NULLs must tie with each other. Borrowing a real word keeps the range narrow.
            let filler = rows.clone().position(|row| nulls.is_valid(row)).map_or(0, |at| words[at]);
            for (word, row) in words.iter_mut().zip(rows) {
                *word = std::hint::select_unpredictable(nulls.is_valid(row), *word, filler);
            }
        }
        if self.order.descending {
            words.iter_mut().for_each(|word| *word = !*word);
        }
        has_more
    }

    fn load_value(&self, number: usize, rows: impl Iterator<Item = usize>, words: &mut Vec<u64>) -> bool {
        match self.column.layout() {
            Layout::Bool => {
                let values = self.column.bools().values();
                words.extend(rows.map(|row| u64::from(values.value(row))));
            }
            Layout::Int => {
                let values = self.column.ints().values();
                words.extend(rows.map(|row| (values[row] ^ i64::MIN) as u64));
            }
            Layout::Float => {
                let values = self.column.floats().values();
                words.extend(rows.map(|row| ordered_bits(values[row])));
            }
            Layout::Wide => {
                // The shift puts all values that fit 64 bits, negative ones too, under one high word.
                // No decimal or timestamp is near enough to the end of an i128 to wrap.
                let values = self.column.wides().values();
                let shift = if number == 0 { 64 } else { 0 };
                words.extend(rows.map(|row| ((values[row].wrapping_add(1 << 63) ^ i128::MIN) >> shift) as u64));
                return number == 0;
            }
            _ => {
                let strings = self.column.bytes();
                let mut longest = 0;
                words.extend(rows.map(|row| {
                    let text = strings.value(row);
                    longest = longest.max(text.len());
                    text_word(text, number * BYTES_PER_WORD)
                }));
                return longest > (number + 1) * BYTES_PER_WORD;
            }
        }
        false
    }
}

#[inline(always)]
fn text_word(text: &[u8], start: usize) -> u64 {
    let rest = text.get(start..).unwrap_or_default();
    if let Some(eight) = rest.first_chunk() {
        return u64::from_be_bytes(*eight) & !0xFF | 8;
    }
    let bytes = match text.last_chunk() {
        Some(last) => u64::from_be_bytes(*last).unbounded_shl(8 * (8 - rest.len() as u32)),
        None => rest.iter().enumerate().fold(0, |word, (at, &byte)| word | u64::from(byte) << (56 - 8 * at)),
    };
    bytes | rest.len() as u64
}
