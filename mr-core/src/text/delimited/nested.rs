//! Arrays, maps and structs: their spans are cut into smaller spans, which are parsed as columns of their own.

use std::collections::hash_map::Entry;
use std::ops::Range;

use arrow_array::Array;
use arrow_buffer::OffsetBuffer;

use super::{ColumnParser, Span};
use crate::column::{self, NullBuffer};
use crate::{Column, DataType, Field, key};

/// Which value a map keeps for a key that occurs twice.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Duplicates {
    KeepFirst,
    KeepLast,
}

impl<'a> ColumnParser<'a> {
    pub(super) fn array(&mut self, spans: &[Span], item_type: &DataType, level: usize) -> Column {
        let nulls = self.nulls(spans);
        let (offsets, items) = self.items(spans, nulls.as_ref(), level);
        column::list(offsets, self.parse_at(&items, item_type, level + 1), nulls)
    }

    pub(super) fn map(&mut self, spans: &[Span], key_type: &DataType, value_type: &DataType, level: usize) -> Column {
        let nulls = self.nulls(spans);
        let (offsets, entries) = self.items(spans, nulls.as_ref(), level);
        let (keys, values): (Vec<_>, Vec<_>) =
            entries.iter().map(|&entry| self.cut(entry, self.separator(entry, level + 1))).unzip();
        let (keys, values) = (self.parse_at(&keys, key_type, level + 2), self.parse_at(&values, value_type, level + 2));
        map_column(&offsets, &keys, &values, nulls, Duplicates::KeepFirst)
    }

    pub(super) fn structure(&mut self, spans: &[Span], fields: &[Field], level: usize) -> Column {
        let nulls = self.nulls(spans);
        let mut rests = without_nulls(spans, nulls.as_ref());
        let separators: Vec<_> = rests.iter().map(|&span| self.separator(span, level)).collect();
        let columns = fields.iter().enumerate().map(|(position, field)| {
            let mut firsts = std::mem::take(&mut rests);
            if !(self.syntax.last_column_takes_rest && position + 1 == fields.len()) {
                (firsts, rests) = firsts.iter().zip(&separators).map(|(&rest, at)| self.cut(rest, at)).unzip();
            }
            self.parse_at(&firsts, &field.data_type, level + 1)
        });
        column::structure(columns.collect(), nulls)
    }

    /// An empty field has no items.
    fn items(&self, spans: &[Span], nulls: Option<&NullBuffer>, level: usize) -> (OffsetBuffer<i32>, Vec<Span>) {
        let mut items = vec![];
        let counts = without_nulls(spans, nulls).into_iter().map(|span| {
            let (before, separator) = (items.len(), self.separator(span, level));
            let mut rest = if span.length == 0 { Span::MISSING } else { span };
            while !rest.is_missing() {
                let item;
                (item, rest) = self.cut(rest, separator);
                items.push(item);
            }
            items.len() - before
        });
        (OffsetBuffer::from_lengths(counts), items)
    }

    /// What separates the parts of this value.
    #[inline]
    fn separator(&self, span: Span, level: usize) -> &'a [u8] {
        self.syntax.separator_in(&self.block[span.range()], level)
    }

    /// What comes before and after the first separator. Without one, the second part is missing.
    #[inline]
    fn cut(&self, span: Span, separator: &[u8]) -> (Span, Span) {
        let Range { start, end } = span.range();
        match self.syntax.find(&self.block[start..end], separator) {
            Some(at) => (Span::new(start..start + at), Span::new(start + at + separator.len()..end)),
            None => (span, Span::MISSING),
        }
    }
}

fn without_nulls(spans: &[Span], nulls: Option<&NullBuffer>) -> Vec<Span> {
    let is_null = |row| nulls.is_some_and(|nulls| nulls.is_null(row));
    spans.iter().enumerate().map(|(row, &span)| if is_null(row) { Span::MISSING } else { span }).collect()
}

/// A MAP column of these entries, without those whose key is NULL or repeats one of its row.
pub fn map_column(
    offsets: &OffsetBuffer<i32>,
    keys: &Column,
    values: &Column,
    nulls: Option<NullBuffer>,
    duplicates: Duplicates,
) -> Column {
    let (mut encoded, mut bounds) = (vec![], vec![0]);
    for entry in 0..keys.len() {
        key::encode_value(keys, entry, &mut encoded);
        bounds.push(encoded.len());
    }
    let mut slots = foldhash::HashMap::with_capacity_and_hasher(keys.len(), Default::default());
    let mut kept: Vec<u32> = Vec::with_capacity(keys.len());
    let counts = offsets.windows(2).enumerate().map(|(row, range)| {
        let before = kept.len();
        for entry in (range[0] as usize..range[1] as usize).filter(|&entry| keys.is_valid(entry)) {
            match slots.entry((row, &encoded[bounds[entry]..bounds[entry + 1]])) {
                Entry::Vacant(slot) => {
                    slot.insert(kept.len());
                    kept.push(entry as u32);
                }
                Entry::Occupied(slot) if duplicates == Duplicates::KeepLast => kept[*slot.get()] = entry as u32,
                Entry::Occupied(_) => {}
            }
        }
        kept.len() - before
    });
    let offsets = OffsetBuffer::from_lengths(counts);
    column::list(offsets, column::structure(vec![column::take(keys, &kept), column::take(values, &kept)], None), nulls)
}
