//! Which of some rows are not NULL, and where their values are. Neither format stores anything for a NULL.

use std::ops::Range;

use arrow_buffer::{BooleanBuffer, Buffer, NullBuffer};
use mr_core::vector::widest;

/// Positions of rows or values.
pub enum Places<'a> {
    Span(Range<usize>),
    Listed(&'a [u32]),
}

impl Places<'_> {
    pub fn len(&self) -> usize {
        match self {
            Self::Span(span) => span.len(),
            Self::Listed(listed) => listed.len(),
        }
    }

    pub fn map<T>(&self, change: impl Fn(usize) -> T) -> Vec<T> {
        match self {
            Self::Span(span) => span.clone().map(change).collect(),
            Self::Listed(listed) => listed.iter().map(|&at| change(at as usize)).collect(),
        }
    }

    /// Those at these places among values of one width.
    pub fn numbers<const WIDTH: usize, T>(&self, bytes: &[u8], parse: impl Fn([u8; WIDTH]) -> T) -> Vec<T> {
        let values = bytes.as_chunks().0;
        match self {
            Self::Span(span) => values[span.clone()].iter().map(|&value| parse(value)).collect(),
            Self::Listed(listed) => listed.iter().map(|&at| parse(values[at as usize])).collect(),
        }
    }
}

pub struct Presence {
    /// A bit for each row, and a word to spare.
    bits: Buffer,
    /// For every 64 rows, the number of values before them.
    before: Vec<u32>,
    pub values: usize,
}

impl Presence {
    /// Nothing if no row is NULL.
    pub fn of_bits(present: &BooleanBuffer) -> Option<Self> {
        Self::of_words(present.bit_chunks().iter_padded().chain([0]).collect(), present.len())
    }

    /// The same from a bit for each of `rows`, and a word to spare.
    pub fn of_words(words: Vec<u64>, rows: usize) -> Option<Self> {
        let (mut before, mut values) = (vec![0; words.len()], 0);
        widest(
            #[inline(always)]
            || {
                for (before, word) in before.iter_mut().zip(&words) {
                    (*before, values) = (values, values + word.count_ones());
                }
            },
        );
        let mut presence = Self { bits: Buffer::from_vec(words), before, values: rows };
        presence.values = presence.values_before(rows);
        (presence.values < rows).then_some(presence)
    }

    #[inline(always)]
    fn values_before(&self, row: usize) -> usize {
        let word = self.bits.typed_data::<u64>()[row / 64];
        (self.before[row / 64] + (word & ((1 << (row % 64)) - 1)).count_ones()) as usize
    }

    /// Which of `rows` are NULL, and the place of each one's value. A NULL borrows a neighbour's, which saves spreading
    /// the values out later. There must be a value.
    pub fn places(&self, rows: &Places) -> (NullBuffer, Vec<u32>) {
        let (words, before, last) = (self.bits.typed_data::<u64>(), self.before.as_slice(), self.values as u32 - 1);
        match rows {
            Places::Span(span) => {
                let nulls = BooleanBuffer::new(self.bits.clone(), span.start, span.len());
                let (mut places, mut next) = (vec![0; span.len()], self.values_before(span.start) as u32);
                widest(
                    #[inline(always)]
                    || {
                        for (places, word) in places.chunks_mut(64).zip(nulls.bit_chunks().iter_padded()) {
                            for (bit, place) in places.iter_mut().enumerate() {
                                *place = (next + (word & ((1 << bit) - 1)).count_ones()).min(last);
                            }
                            next += word.count_ones();
                        }
                    },
                );
                (nulls.into(), places)
            }
            Places::Listed(listed) => {
                let (mut places, mut valid) = (vec![0; listed.len()], vec![0_u64; listed.len().div_ceil(64)]);
                widest(
                    #[inline(always)]
                    || {
                        for ((places, rows), valid) in places.chunks_mut(64).zip(listed.chunks(64)).zip(&mut valid) {
                            let mut bits = 0;
                            for (bit, (place, &row)) in places.iter_mut().zip(rows).enumerate() {
                                let word = words[row as usize / 64];
                                *place = (before[row as usize / 64] + (word & ((1 << (row % 64)) - 1)).count_ones())
                                    .min(last);
                                bits |= (word >> (row % 64) & 1) << bit;
                            }
                            *valid = bits;
                        }
                    },
                );
                (BooleanBuffer::new(Buffer::from_vec(valid), 0, listed.len()).into(), places)
            }
        }
    }

    /// Which of `rows` are NULL, and the places of the values that the others have.
    pub fn values_of(&self, rows: &Range<usize>) -> (BooleanBuffer, Places<'static>) {
        let present = BooleanBuffer::new(self.bits.clone(), rows.start, rows.len());
        (present, Places::Span(self.values_before(rows.start)..self.values_before(rows.end)))
    }
}
