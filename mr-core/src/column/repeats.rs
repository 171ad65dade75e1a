//! The rows of a batch that repeat an earlier one, found without reading any string.
//!
//! Strings that come from one entry of a file's dictionary, or from one row of a join's table, have the same view. So a
//! view is a dictionary code that survives every filter and join, and work on a value can be done once for all its rows.

use std::hint::select_unpredictable;

use arrow_array::Array;

use super::{Column, ColumnExt};
use crate::Layout;
use crate::vector::validity_bytes;

/// Four for each row of a batch, so that few values share one. Those that do only go unnoticed.
const SLOT_BITS: u32 = 14;

/// Fewer rows than this do not pay for the look.
const LEAST_ROWS: usize = 256;

/// After a look in vain it passes over twice as many batches as the time before, up to so many.
const LONGEST_PAUSE: u32 = 64;

const MULTIPLIER: u64 = 0x9E37_79B9_7F4A_7C15;

/// Rows with the same code are equal. Equal rows mostly have the same code.
pub struct Repeats {
    /// For each code, its first row.
    pub firsts: Vec<u32>,
    /// For each row.
    pub codes: Vec<u32>,
}

#[derive(Default)]
pub struct RepeatFinder {
    /// By a hash of a row, the first row of the batch with that hash.
    slots: Vec<u16>,
    pause: u32,
    batches_to_pass: u32,
}

impl RepeatFinder {
    /// Nothing unless at least half of the rows are repeats.
    pub fn find(&mut self, columns: &[Column]) -> Option<Repeats> {
        let rows = columns.first()?.len();
        if !(LEAST_ROWS..=usize::from(u16::MAX)).contains(&rows) {
            return None;
        }
        if self.batches_to_pass > 0 {
            self.batches_to_pass -= 1;
            return None;
        }
        let repeats = self.look(columns, rows).filter(|repeats| 2 * repeats.firsts.len() <= rows);
        self.pause = if repeats.is_some() { 0 } else { (2 * self.pause).clamp(2, LONGEST_PAUSE) };
        self.batches_to_pass = self.pause;
        repeats
    }

    fn look(&mut self, columns: &[Column], rows: usize) -> Option<Repeats> {
        let columns: Vec<_> = columns.iter().map(Bits::of).collect::<Option<_>>()?;
        let mut hashes = vec![0; rows];
        columns.iter().for_each(|column| column.add_to(&mut hashes));

        // Every slot that is read has just been written, so none needs clearing.
        self.slots.resize(1 << SLOT_BITS, 0);
        let (slots, slot) = (&mut self.slots[..1 << SLOT_BITS], |hash: u64| (hash >> (64 - SLOT_BITS)) as usize);
        hashes.iter().enumerate().rev().for_each(|(row, &hash)| slots[slot(hash)] = row as u16);
        let mut originals = Vec::from_iter(hashes.iter().map(|&hash| u32::from(slots[slot(hash)])));
        columns.iter().for_each(|column| column.check(&mut originals));

        let (mut firsts, mut codes, mut count) = (vec![0; rows], vec![0; rows], 0);
        for (row, &original) in (0..).zip(&originals) {
            (firsts[count as usize], codes[row as usize]) = (row, count);
            count += u32::from(original == row);
        }
        firsts.truncate(count as usize);
        originals.iter_mut().for_each(|original| *original = codes[*original as usize]);
        Some(Repeats { firsts, codes: originals })
    }
}

/// A column as it lies in memory. Rows with the same bits have the same value.
struct Bits<'a> {
    words: Words<'a>,
    /// As from [`validity_bytes`], if there are NULLs.
    valid: Option<Vec<i8>>,
}

enum Words<'a> {
    Short(&'a [u64]),
    Long(&'a [u128]),
}

impl<'a> Bits<'a> {
    fn of(column: &'a Column) -> Option<Self> {
        let words = match column.layout() {
            Layout::Int => Words::Short(column.ints().values().inner().typed_data()),
            Layout::Float => Words::Short(column.floats().values().inner().typed_data()),
            Layout::Wide => Words::Long(column.wides().values().inner().typed_data()),
            Layout::Bytes => Words::Long(column.bytes().views()),
            Layout::Bool | Layout::List | Layout::Struct => return None,
        };
        let valid = (column.null_count() > 0).then(|| validity_bytes(column.nulls(), column.len()));
        Some(Self { words, valid })
    }

    fn add_to(&self, hashes: &mut [u64]) {
        let fold = |word: u128| (word as u64).wrapping_mul(MULTIPLIER).rotate_left(29) ^ (word >> 64) as u64;
        match self.words {
            Words::Short(words) => self.add_words(hashes, words.iter().copied()),
            Words::Long(words) => self.add_words(hashes, words.iter().copied().map(fold)),
        }
    }

    #[inline(always)]
    fn add_words(&self, hashes: &mut [u64], words: impl Iterator<Item = u64>) {
        let add = |hash: &mut u64, word: u64| *hash = (hash.rotate_left(23) ^ word).wrapping_mul(MULTIPLIER);
        let pairs = hashes.iter_mut().zip(words);
        match &self.valid {
            None => pairs.for_each(|(hash, word)| add(hash, word)),
            Some(valid) => pairs.zip(valid).for_each(|((hash, word), &valid)| add(hash, word | !valid as u64)),
        }
    }

    /// Makes each row that differs from its original an original itself.
    fn check(&self, originals: &mut [u32]) {
        match self.words {
            Words::Short(words) => self.check_words(originals, words),
            Words::Long(words) => self.check_words(originals, words),
        }
    }

    #[inline(always)]
    fn check_words<T: Copy + Eq>(&self, originals: &mut [u32], words: &[T]) {
        for ((row, original), &word) in originals.iter_mut().enumerate().zip(words) {
            let mut is_same = words[*original as usize] == word;
            if let Some(valid) = &self.valid {
                is_same = (is_same | (valid[row] == 0)) & (valid[row] == valid[*original as usize]);
            }
            *original = select_unpredictable(is_same, *original, row as u32);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::column::{NullBuffer, from_values, ints, take, with_nulls};
    use crate::{Batch, DataType, Value};

    #[test]
    fn rows_come_back_from_their_firsts() {
        let mut random = fastrand::Rng::with_seed(1);
        for entries in [1, 7, 60, 200] {
            let values = Vec::from_iter((0..entries).map(|n| Value::from(n.to_string().repeat(n % 9).as_str())));
            let picks = Vec::from_iter((0..4000).map(|_| random.usize(..entries) as u32));
            let nulls = NullBuffer::from_iter((0..4000).map(|_| random.u8(..5) > 0));
            let strings = with_nulls(&take(&from_values(&values, &DataType::String), &picks), Some(&nulls));
            let rows = Batch::new(vec![strings, ints((0..4000).map(|_| random.i64(0..4)).collect(), None)], 4000);
            let rows = rows.slice(3..4000);
            let Repeats { firsts, codes } = RepeatFinder::default().find(rows.columns()).unwrap();
            assert!(firsts.len() <= 5 * (entries + 1) && firsts.is_sorted());
            assert!(rows.take(&firsts).take(&codes) == rows);
        }
    }

    #[test]
    fn it_pauses_while_rows_do_not_repeat() {
        let (distinct, equal) = ([ints((0..1000).collect(), None)], [ints(vec![7; 1000], None)]);
        let mut finder = RepeatFinder::default();
        assert!(finder.find(&distinct).is_none());
        assert_eq!([(); 4].map(|()| finder.find(&equal).is_some()), [false, false, true, true]);
    }
}
