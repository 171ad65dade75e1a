//! Which rows of a page are not NULL, and where their values are among the page's.

use arrow_buffer::{BooleanBuffer, Buffer, NullBuffer};
use mr_core::Result;
use mr_core::vector::widest;

use super::Places;
use super::runs::{bits_at, broken, varint};
use crate::columnar::corrupt;

pub struct Presence {
    /// A bit for each row, and a word to spare.
    bits: Buffer,
    /// For every 64 rows, the number of values before them.
    before: Vec<u32>,
    pub values: usize,
}

impl Presence {
    /// From a page's levels, which are runs of one bit. Nothing if no row is NULL.
    pub fn of(levels: &[u8], rows: usize) -> Result<Option<Self>> {
        let (mut words, mut at, mut row) = (vec![], 0, 0);
        while row < rows {
            let header = varint(levels, &mut at).ok_or_else(broken)?;
            let (is_packed, count) = (header & 1 == 1, header >> 1);
            let length = (rows - row).min(if is_packed { 8 * count } else { count });
            let first =
                *levels.get(at + if is_packed { length.saturating_sub(1) / 8 } else { 0 }).ok_or_else(broken)?;
            if !is_packed && first > 1 {
                return Err(corrupt("a page has a level that its column cannot have"));
            }
            // Most rows have a value, so it is the NULLs that are marked.
            if is_packed || first == 0 {
                if words.is_empty() {
                    words = vec![u64::MAX; rows / 64 + 2];
                }
                for done in (0..length).step_by(32) {
                    let present = if is_packed { bits_at(levels, 8 * at + done, 32) } else { 0 };
                    let absent = u64::from(!present) & ((1 << (length - done).min(32)) - 1);
                    let (word, shifted) = ((row + done) / 64, u128::from(absent) << ((row + done) % 64));
                    words[word] &= !(shifted as u64);
                    words[word + 1] &= !((shifted >> 64) as u64);
                }
            }
            (at, row) = (at + if is_packed { count } else { 1 }, row + length);
        }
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
        if !presence.before.is_empty() {
            presence.values = presence.values_before(rows);
        }
        Ok((presence.values < rows).then_some(presence))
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
    pub fn values_of(&self, rows: &std::ops::Range<usize>) -> (BooleanBuffer, Places<'static>) {
        let present = BooleanBuffer::new(self.bits.clone(), rows.start, rows.len());
        (present, Places::Span(self.values_before(rows.start)..self.values_before(rows.end)))
    }
}
