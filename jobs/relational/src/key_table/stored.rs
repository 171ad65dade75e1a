//! One column of a [`super::KeyTable`]'s distinct keys, which grows as keys arrive.

use arrow_array::Array;
use arrow_buffer::NullBuffer;
use mr_core::column::{self, BytesBuilder, INLINE_BYTES};
use mr_core::key::{encode_column, ordered_bits};
use mr_core::vector::bits;
use mr_core::{Column, ColumnExt, DataType, Layout, Result};

use super::ABSENT;

pub(super) struct StoredKeys {
    values: Values,
    /// Empty until the first NULL.
    is_null: Vec<bool>,
    len: usize,
}

enum Values {
    Int(Vec<i64>),
    Float(Vec<f64>),
    Wide(Vec<i128>),
    Bytes(BytesBuilder),
    /// Booleans and nested values are compared in their encoded form.
    Encoded {
        encoded: BytesBuilder,
        originals: Vec<Column>,
        data_type: DataType,
    },
}

impl StoredKeys {
    pub fn new(data_type: &DataType) -> Self {
        let values = match data_type.layout() {
            Layout::Int => Values::Int(vec![]),
            Layout::Float => Values::Float(vec![]),
            Layout::Wide => Values::Wide(vec![]),
            Layout::Bytes => Values::Bytes(BytesBuilder::default()),
            _ => Values::Encoded { encoded: BytesBuilder::default(), originals: vec![], data_type: data_type.clone() },
        };
        Self { values, is_null: vec![], len: 0 }
    }

    pub fn memory(&self) -> usize {
        match &self.values {
            Values::Int(_) | Values::Float(_) => self.len * 9,
            Values::Wide(_) => self.len * 17,
            Values::Bytes(strings) => self.len + strings.memory(),
            Values::Encoded { encoded, .. } => encoded.memory() * 3,
        }
    }

    pub fn append(&mut self, column: &Column, rows: &[u32]) {
        fn extend<T: Copy>(stored: &mut Vec<T>, values: &[T], rows: &[u32]) {
            stored.extend(rows.iter().map(|&row| values[row as usize]));
        }
        if rows.is_empty() {
            return;
        }
        match &mut self.values {
            Values::Int(stored) => extend(stored, column.ints().values(), rows),
            Values::Float(stored) => extend(stored, column.floats().values(), rows),
            Values::Wide(stored) => extend(stored, column.wides().values(), rows),
            Values::Bytes(stored) => stored.extend(column.bytes(), rows),
            Values::Encoded { encoded, originals, .. } => {
                let new = column::compact(&column::take(column, rows));
                encoded.extend(encode_column(&new).bytes(), &Vec::from_iter(0..rows.len() as u32));
                originals.push(new);
            }
        }
        let nulls = column.nulls();
        let is_null = rows.iter().map(|&row| nulls.is_some_and(|nulls| nulls.is_null(row as usize)));
        if !self.is_null.is_empty() || (nulls.is_some() && is_null.clone().any(|is_null| is_null)) {
            self.is_null.resize(self.len, false);
            self.is_null.extend(is_null);
        }
        self.len += rows.len();
    }

    /// Brings these keys into the cache, with loops so short that many misses overlap.
    pub fn touch(&self, numbers: &[u32]) {
        let numbers = numbers.iter().map(|&number| (number as usize).min(self.len - 1));
        std::hint::black_box(match &self.values {
            Values::Int(stored) => numbers.fold(0, |sum, number| sum ^ stored[number] as u8),
            Values::Float(stored) => numbers.fold(0, |sum, number| sum ^ stored[number].to_bits() as u8),
            Values::Wide(stored) => numbers.fold(0, |sum, number| sum ^ stored[number] as u8),
            Values::Bytes(stored) | Values::Encoded { encoded: stored, .. } => {
                let views = numbers.map(|number| stored.views()[number]);
                let long = views.clone().filter(|&view| view as u32 as usize > INLINE_BYTES);
                views.fold(0, |sum, view| sum ^ view as u8) ^ long.fold(0, |sum, view| sum ^ stored.long_value(view)[0])
            }
        });
    }

    /// Adds the rows of `column` that differ from the keys that `numbers` proposes for them.
    pub fn find_mismatches(&self, column: &Column, numbers: &[u32], mismatches: &mut Vec<u32>) {
        let check = Check { stored_nulls: &self.is_null, nulls: column.nulls(), numbers, mismatches };
        match &self.values {
            Values::Int(stored) => {
                let values = column.ints().values();
                check.run(|number, row| stored[number] == values[row]);
            }
            Values::Float(stored) => {
                let values = column.floats().values();
                check.run(|number, row| ordered_bits(stored[number]) == ordered_bits(values[row]));
            }
            Values::Wide(stored) => {
                let values = column.wides().values();
                check.run(|number, row| stored[number] == values[row]);
            }
            Values::Bytes(stored) => check_strings(stored, column, check),
            Values::Encoded { encoded, .. } => check_strings(encoded, &encode_column(column), check),
        }
    }

    pub fn take(&mut self) -> Result<Column> {
        use std::mem::take;
        let is_null = take(&mut self.is_null);
        let nulls = (!is_null.is_empty()).then(|| NullBuffer::new(bits(&is_null, |is_null| !is_null)));
        self.len = 0;
        Ok(match &mut self.values {
            Values::Int(stored) => column::ints(take(stored), nulls),
            Values::Float(stored) => column::floats(take(stored), nulls),
            Values::Wide(stored) => column::wides(take(stored), nulls),
            Values::Bytes(stored) => column::with_nulls(&take(stored).finish(), nulls.as_ref()),
            Values::Encoded { encoded, originals, data_type } => {
                take(encoded);
                originals.push(column::nulls(data_type, 0));
                column::concat(&take(originals))?
            }
        })
    }
}

struct Check<'a> {
    stored_nulls: &'a [bool],
    nulls: Option<&'a NullBuffer>,
    numbers: &'a [u32],
    mismatches: &'a mut Vec<u32>,
}

impl Check<'_> {
    /// The only branch on the data is the one for a mismatch, which is almost never taken.
    #[inline(always)]
    fn run(self, equal: impl Fn(usize, usize) -> bool) {
        let has_nulls = self.nulls.is_some() || !self.stored_nulls.is_empty();
        for (row, &proposed) in self.numbers.iter().enumerate() {
            let number = std::hint::select_unpredictable(proposed == ABSENT, 0, proposed as usize);
            let mut same = equal(number, row);
            if has_nulls {
                let is_null = self.nulls.is_some_and(|nulls| nulls.is_null(row));
                same = (same | is_null) & (is_null == self.stored_nulls.get(number).is_some_and(|&is_null| is_null));
            }
            if std::hint::black_box(!same & (proposed != ABSENT)) {
                self.mismatches.push(row as u32);
            }
        }
    }
}

fn check_strings(stored: &BytesBuilder, column: &Column, check: Check) {
    let (strings, views, stored_views) = (column.bytes(), &column.bytes().views()[..], stored.views());
    check.run(|number, row| match (stored_views[number], views[row]) {
        (known, view) if view as u32 as usize <= INLINE_BYTES => known == view,
        (known, view) => known as u64 == view as u64 && stored.long_value(known) == strings.value(row),
    });
}
