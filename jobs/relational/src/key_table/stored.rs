//! One column of a [`super::KeyTable`]'s distinct keys, which grows as keys arrive.

use arrow_array::Array;
use arrow_buffer::NullBuffer;
use mr_core::column::{self, Bytes, BytesBuilder, INLINE_BYTES};
use mr_core::key::{encode_column, ordered_bits};
use mr_core::vector::{CACHED_BYTES, PREFETCH_ROWS, bits, prefetch_later, validity_bytes};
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

    /// All the rows of `column`.
    pub fn of_rows(column: &Column, data_type: &DataType, threads: usize) -> Self {
        fn copied<T: Copy + Default + Send + Sync>(values: &[T], threads: usize) -> Vec<T> {
            mr_threads::joined(&[values], threads, |_, value| value)
        }
        let values = match data_type.layout() {
            Layout::Int => Values::Int(copied(column.ints().values(), threads)),
            Layout::Float => Values::Float(copied(column.floats().values(), threads)),
            Layout::Wide => Values::Wide(copied(column.wides().values(), threads)),
            Layout::Bytes => Values::Bytes(BytesBuilder::sharing(column.bytes(), threads)),
            _ => Values::Encoded {
                encoded: BytesBuilder::sharing(encode_column(column).bytes(), threads),
                originals: vec![column.clone()],
                data_type: data_type.clone(),
            },
        };
        let is_null = column.nulls().filter(|nulls| nulls.null_count() > 0).into_iter().flatten().map(|valid| !valid);
        Self { values, is_null: is_null.collect(), len: column.len() }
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
        let nulls = column.nulls().filter(|nulls| nulls.null_count() > 0);
        let is_null = rows.iter().map(|&row| nulls.is_some_and(|nulls| nulls.is_null(row as usize)));
        if !self.is_null.is_empty() || (nulls.is_some() && is_null.clone().any(|is_null| is_null)) {
            self.is_null.resize(self.len, false);
            self.is_null.extend(is_null);
        }
        self.len += rows.len();
    }

    /// Adds the rows of `column` that differ from the keys that `numbers` proposes for them.
    pub fn find_mismatches(&self, column: &Column, numbers: &[u32], mismatches: &mut Vec<u32>) {
        let is_cached = self.memory() <= CACHED_BYTES;
        let check = Check { stored_nulls: &self.is_null, nulls: column.nulls(), numbers, mismatches, is_cached };
        match &self.values {
            Values::Int(stored) => check.numbers(stored, column.ints().values(), |value| value),
            Values::Float(stored) => check.numbers(stored, column.floats().values(), ordered_bits),
            Values::Wide(stored) => check.numbers(stored, column.wides().values(), |value| value),
            Values::Bytes(stored) => check.strings(stored, column.bytes()),
            Values::Encoded { encoded, .. } => check.strings(encoded, encode_column(column).bytes()),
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
    is_cached: bool,
}

impl Check<'_> {
    #[inline(always)]
    fn numbers<T: Copy, C: Eq>(self, stored: &[T], values: &[T], comparable: impl Fn(T) -> C) {
        let numbers = self.numbers;
        self.run(
            |row| prefetch_later(stored, numbers, row),
            |number, row| comparable(stored[number]) == comparable(values[row]),
        );
    }

    fn strings(self, stored: &BytesBuilder, strings: &Bytes) {
        let (numbers, views, stored_views) = (self.numbers, &strings.views()[..], stored.views());
        if !stored.has_long_values() {
            return self.numbers(stored_views, views, |view| view);
        }
        // A view comes first, as it tells where its string is.
        let look_ahead = |row: usize| {
            prefetch_later(stored_views, numbers, row);
            if let Some(&later) = numbers.get(row + PREFETCH_ROWS) {
                stored.prefetch(stored_views[(later as usize).min(stored_views.len() - 1)]);
            }
        };
        self.run(look_ahead, |number, row| match (stored_views[number], views[row]) {
            (known, view) if view as u32 as usize <= INLINE_BYTES => known == view,
            (known, view) => known as u64 == view as u64 && are_equal(stored.long_value(known), strings.value(row)),
        });
    }

    /// The only branch on the data is the one for a mismatch, which is almost never taken.
    #[inline(always)]
    fn run(self, look_ahead: impl Fn(usize), equal: impl Fn(usize, usize) -> bool) {
        let has_nulls = self.nulls.is_some() || !self.stored_nulls.is_empty();
        let valid = if has_nulls { validity_bytes(self.nulls, self.numbers.len()) } else { vec![] };
        for (row, &proposed) in self.numbers.iter().enumerate() {
            if !self.is_cached {
                look_ahead(row);
            }
            let number = std::hint::select_unpredictable(proposed == ABSENT, 0, proposed as usize);
            let mut same = equal(number, row);
            if has_nulls {
                let is_null = valid[row] == 0;
                same = (same | is_null) & (is_null == self.stored_nulls.get(number).is_some_and(|&is_null| is_null));
            }
            if std::hint::black_box(!same & (proposed != ABSENT)) {
                self.mismatches.push(row as u32);
            }
        }
    }
}

/// For long strings whose lengths and first four bytes are equal. Most need no call to `memcmp`.
#[inline(always)]
fn are_equal(a: &[u8], b: &[u8]) -> bool {
    match a.len() {
        ..=20 => (a[4..].first_chunk::<8>() == b[4..].first_chunk()) & (a.last_chunk::<8>() == b.last_chunk()),
        21..=36 => (a[4..].first_chunk::<16>() == b[4..].first_chunk()) & (a.last_chunk::<16>() == b.last_chunk()),
        _ => a == b,
    }
}
