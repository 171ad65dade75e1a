//! Decoding just the picked rows of one column in one stripe.
//!
//! ORC's streams can only be read onwards, from their start or from where the row index says that a group of rows
//! starts. Within a group, runs and blocks without a wanted value are passed over by their sizes.

mod bytes;
mod decimals;
mod integers;
mod run;
mod stream;
mod strings;
#[cfg(test)]
mod tests;
mod values;

use std::ops::Range;
use std::rc::Rc;

use arrow_array::Array;
use mr_core::{BATCH_ROWS, Column, Result, column};
pub use stream::Stream;

use self::values::{TypeReader, as_codes, look_up};
use super::proto::Type;
use super::stripe::Stripe;
use crate::columnar::{Convert, Picker};
use crate::filters::Codes;

/// A filter is tried on a dictionary if its values are taken so many times on average.
const LEAST_REPEATS: usize = 4;

/// Where a row index can put a decoder.
trait Seek {
    /// How many numbers the index has for it.
    fn positions(&self) -> usize;

    fn seek(&mut self, positions: &[u64]) -> Result<()>;
}

pub struct StripeColumn {
    stripe: Rc<Stripe>,
    reader: TypeReader,
    next_row: usize,
    /// If there is one, `reader` gives codes.
    dictionary: Option<Column>,
    is_dictionary_converted: bool,
    last: Option<LastRead>,
}

/// Kept because streams cannot go back.
struct LastRead {
    first_row: usize,
    picked: Option<Vec<u32>>,
    values: Column,
}

impl StripeColumn {
    pub fn new(stripe: Rc<Stripe>, types: &[Type], number: u32) -> Result<Self> {
        let mut reader = TypeReader::new(&stripe, types, number)?;
        let dictionary = reader.take_dictionary();
        Ok(Self { stripe, reader, next_row: 0, dictionary, is_dictionary_converted: false, last: None })
    }

    pub fn into_picker(mut self) -> Box<dyn Picker> {
        self.reader.allow_narrow_decimals();
        Box::new(self)
    }

    /// All rows from `first_row` on, as they are stored.
    pub fn into_batches(mut self, first_row: usize) -> impl Iterator<Item = Result<Column>> {
        let rows = self.stripe.rows;
        (first_row..rows).step_by(BATCH_ROWS).map(move |start| {
            let values = self.read(start..rows.min(start + BATCH_ROWS), None)?;
            Ok(self.dictionary.as_ref().map_or(values.clone(), |dictionary| look_up(dictionary, &values)))
        })
    }

    fn read(&mut self, rows: Range<usize>, picked: Option<&[u32]>) -> Result<Column> {
        if let Some(last) = self.last.take_if(|last| last.first_row == rows.start) {
            return Ok(self.last.insert(last).again(picked));
        }
        // Its strings may point into a block that can then be used again.
        self.last = None;
        self.go_to(rows.start)?;
        let values = self.reader.read(rows.len(), picked)?;
        self.next_row = rows.end;
        self.last =
            Some(LastRead { first_row: rows.start, picked: picked.map(<[u32]>::to_vec), values: values.clone() });
        Ok(values)
    }

    fn go_to(&mut self, row: usize) -> Result<()> {
        if let Some(group) = row.checked_div(self.stripe.stride)
            && group * self.stripe.stride >= self.next_row + BATCH_ROWS
            && can_seek(&mut self.reader, &self.stripe, group)?
        {
            seek(&mut self.reader, &self.stripe, group)?;
            self.next_row = group * self.stripe.stride;
        }
        while self.next_row < row {
            let count = BATCH_ROWS.min(row - self.next_row);
            self.reader.read(count, Some(&[]))?;
            self.next_row += count;
        }
        Ok(())
    }

    fn converted_dictionary(&mut self, convert: Convert) -> Option<Column> {
        if !std::mem::replace(&mut self.is_dictionary_converted, true) {
            self.dictionary = self.dictionary.as_ref().map(convert);
        }
        self.dictionary.clone()
    }
}

impl LastRead {
    /// `picked` are among the rows that were.
    fn again(&self, picked: Option<&[u32]>) -> Column {
        match (&self.picked, picked.filter(|picked| picked.len() < self.values.len())) {
            (_, None) => self.values.clone(),
            (None, Some(picked)) => column::take(&self.values, picked),
            (Some(before), Some(picked)) => {
                let mut at = 0;
                let place = |row: &u32| {
                    at += before[at..].iter().take_while(|&other| other < row).count();
                    at as u32
                };
                column::take(&self.values, &picked.iter().map(place).collect::<Vec<_>>())
            }
        }
    }
}

/// Whether the indexes of this type and all below it have the positions that their streams need.
fn can_seek(reader: &mut TypeReader, stripe: &Stripe, group: usize) -> Result<bool> {
    let needed: usize = reader.streams().iter().map(|stream| stream.positions()).sum();
    let found = stripe.row_index(reader.number)?.get(group).map(|entry| entry.positions.len());
    let is_complete = needed == 0 || found == Some(needed);
    reader.children.iter_mut().try_fold(is_complete, |all, child| Ok(all && can_seek(child, stripe, group)?))
}

fn seek(reader: &mut TypeReader, stripe: &Stripe, group: usize) -> Result<()> {
    let (index, mut taken) = (stripe.row_index(reader.number)?, 0);
    for stream in reader.streams() {
        stream.seek(&index[group].positions[taken..][..stream.positions()])?;
        taken += stream.positions();
    }
    reader.children.iter_mut().try_for_each(|child| seek(child, stripe, group))
}

impl Picker for StripeColumn {
    fn pick(&mut self, rows: Range<usize>, picked: Option<&[u32]>, convert: Convert) -> Result<Option<Column>> {
        let values = self.read(rows, picked)?;
        Ok(Some(match self.converted_dictionary(convert) {
            Some(dictionary) => look_up(&dictionary, &values),
            None => convert(&values),
        }))
    }

    fn dictionary(&mut self, _: Range<usize>, picked: Option<&[u32]>, convert: Convert) -> Result<Option<Column>> {
        let most_entries = if picked.is_some() { BATCH_ROWS } else { BATCH_ROWS.max(self.stripe.rows / LEAST_REPEATS) };
        Ok(self.converted_dictionary(convert).filter(|entries| (1..=most_entries).contains(&entries.len())))
    }

    fn codes(&mut self, rows: Range<usize>, picked: Option<&[u32]>) -> Result<Vec<Codes>> {
        let codes = self.read(rows, picked)?;
        let part = match codes.nulls() {
            Some(nulls) => Codes::WithNulls(as_codes(&codes), nulls.inner().clone()),
            None => Codes::All(as_codes(&codes)),
        };
        Ok(vec![part])
    }
}
