//! One column of a [`super::KeyTable`]'s distinct keys, which grows as keys arrive.

use arrow_array::Array;
use arrow_buffer::NullBuffer;
use mr_core::column::{self, BytesBuilder, INLINE_BYTES};
use mr_core::key::{encode_column, ordered_bits};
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
    Bytes(Strings),
    /// Booleans and nested values are compared in their encoded form.
    Encoded {
        encoded: Strings,
        originals: Vec<Column>,
        data_type: DataType,
    },
}

#[derive(Default)]
struct Strings {
    /// Arrow's views, except that a long string's upper half is its offset in `data`.
    views: Vec<u128>,
    data: Vec<u8>,
}

impl StoredKeys {
    pub fn new(data_type: &DataType) -> Self {
        let values = match data_type.layout() {
            Layout::Int => Values::Int(vec![]),
            Layout::Float => Values::Float(vec![]),
            Layout::Wide => Values::Wide(vec![]),
            Layout::Bytes => Values::Bytes(Strings::default()),
            _ => Values::Encoded { encoded: Strings::default(), originals: vec![], data_type: data_type.clone() },
        };
        Self { values, is_null: vec![], len: 0 }
    }

    pub fn memory(&self) -> usize {
        match &self.values {
            Values::Int(_) | Values::Float(_) => self.len * 9,
            Values::Wide(_) => self.len * 17,
            Values::Bytes(strings) => self.len * 17 + strings.data.len(),
            Values::Encoded { encoded, .. } => self.len * 48 + encoded.data.len() * 3,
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
            Values::Bytes(stored) => stored.append(column, rows.iter().map(|&row| row as usize)),
            Values::Encoded { encoded, originals, .. } => {
                let new = column::compact(&column::take(column, rows));
                encoded.append(&encode_column(&new), 0..rows.len());
                originals.push(new);
            }
        }
        if !self.is_null.is_empty() || rows.iter().any(|&row| column.is_null(row as usize)) {
            self.is_null.resize(self.len, false);
            self.is_null.extend(rows.iter().map(|&row| column.is_null(row as usize)));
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
            Values::Bytes(Strings { views, data }) | Values::Encoded { encoded: Strings { views, data }, .. } => {
                let text = |number: usize| data.get((views[number] >> 64) as usize).copied().unwrap_or(0);
                numbers.clone().fold(0, |sum, number| sum ^ views[number] as u8)
                    ^ numbers.fold(0, |sum, number| sum ^ text(number))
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
            Values::Bytes(stored) => stored.check(column, check),
            Values::Encoded { encoded, .. } => encoded.check(&encode_column(column), check),
        }
    }

    pub fn take(&mut self) -> Result<Column> {
        use std::mem::take;
        let is_null = take(&mut self.is_null);
        let nulls = (!is_null.is_empty()).then(|| is_null.iter().map(|is_null| !is_null).collect());
        self.len = 0;
        Ok(match &mut self.values {
            Values::Int(stored) => column::ints(take(stored), nulls),
            Values::Float(stored) => column::floats(take(stored), nulls),
            Values::Wide(stored) => column::wides(take(stored), nulls),
            Values::Bytes(stored) => column::with_nulls(&take(stored).into_column(), nulls.as_ref()),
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

impl Strings {
    fn append(&mut self, column: &Column, rows: impl Iterator<Item = usize>) {
        let strings = column.bytes();
        for row in rows {
            let view = strings.views()[row];
            if view as u32 as usize <= INLINE_BYTES {
                self.views.push(view);
            } else {
                self.views.push(u128::from(view as u64) | (self.data.len() as u128) << 64);
                self.data.extend_from_slice(strings.value(row));
            }
        }
    }

    fn long_value(&self, view: u128) -> &[u8] {
        &self.data[(view >> 64) as usize..][..view as u32 as usize]
    }

    fn check(&self, column: &Column, check: Check) {
        let (strings, views) = (column.bytes(), column.bytes().views());
        check.run(|number, row| match (self.views[number], views[row]) {
            (stored, view) if view as u32 as usize <= INLINE_BYTES => stored == view,
            (stored, view) => stored as u64 == view as u64 && self.long_value(stored) == strings.value(row),
        });
    }

    fn into_column(self) -> Column {
        let mut column = BytesBuilder::with_capacity(self.views.len());
        for &view in &self.views {
            match view as u32 as usize {
                length @ ..=INLINE_BYTES => column.push(&view.to_le_bytes()[4..][..length]),
                _ => column.push(self.long_value(view)),
            }
        }
        column.finish()
    }
}
