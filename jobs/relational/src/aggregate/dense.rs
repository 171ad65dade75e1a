//! Groups numbered by arithmetic on integer keys that lie close together: no hashing, no comparing, and the groups
//! come out in key order.

use arrow_array::Array;
use arrow_buffer::{BooleanBuffer, NullBuffer};
use mr_core::column::{self, Ints};
use mr_core::{Batch, Column, ColumnExt};

/// The values that one key column may take. Place 0 is for NULL.
#[derive(Clone, Copy)]
pub(super) struct Span {
    least: i64,
    most: i64,
}

impl Span {
    pub const EMPTY: Self = Self { least: i64::MAX, most: i64::MIN };

    /// This span, grown to hold the values of `column`.
    pub fn including(self, column: &Ints) -> Self {
        let grown = |span: Self, value: i64| Self { least: span.least.min(value), most: span.most.max(value) };
        match column.nulls() {
            None => column.values().iter().copied().fold(self, grown),
            Some(nulls) => nulls.valid_indices().map(|row| column.values()[row]).fold(self, grown),
        }
    }

    /// With room on both sides, so that keys that keep growing rebuild the groups only a logarithmic number of times.
    pub fn padded(self, eighths: u64) -> Self {
        let room = (self.places() / 8).saturating_mul(eighths);
        let least = self.least.saturating_sub_unsigned(room);
        // Ids start at 0 or 1, so room below that would be wasted.
        let least = if self.least >= 0 { least.max(0) } else { least };
        Self { least, most: self.most.saturating_add_unsigned(room) }
    }

    fn places(self) -> u64 {
        if self.least > self.most { 1 } else { self.most.abs_diff(self.least).saturating_add(2) }
    }
}

pub(super) fn group_count(spans: &[Span]) -> u64 {
    spans.iter().fold(1, |count, span| count.saturating_mul(span.places()))
}

pub(super) struct DenseGroups {
    spans: Vec<Span>,
    /// One bit for each group.
    seen: Vec<u64>,
}

impl DenseGroups {
    /// The spans must give fewer than 2³² groups.
    pub fn new(spans: Vec<Span>) -> Self {
        Self { seen: vec![0; group_count(&spans).div_ceil(64) as usize], spans }
    }

    pub fn capacity(&self) -> usize {
        group_count(&self.spans) as usize
    }

    pub fn len(&self) -> usize {
        self.seen.iter().map(|word| word.count_ones() as usize).sum()
    }

    /// Numbers the rows, unless a key lies outside the spans.
    pub fn number(&mut self, keys: &Batch, groups: &mut Vec<u32>) -> bool {
        groups.clear();
        groups.resize(keys.rows(), 0);
        for (key, span) in keys.columns().iter().zip(&self.spans) {
            let places = span.places();
            let mut outside = false;
            let mut add = |group: &mut u32, value: i64, valid: bool| {
                let offset = value.wrapping_sub(span.least) as u64;
                outside |= valid & (offset >= places - 1);
                let place = std::hint::select_unpredictable(valid, (offset as u32).wrapping_add(1), 0);
                *group = group.wrapping_mul(places as u32).wrapping_add(place);
            };
            let rows = groups.iter_mut().zip(key.ints().values());
            match key.nulls() {
                None => rows.for_each(|(group, &value)| add(group, value, true)),
                Some(nulls) => rows.zip(nulls).for_each(|((group, &value), valid)| add(group, value, valid)),
            }
            if outside {
                return false;
            }
        }
        groups.iter().for_each(|&group| self.seen[group as usize / 64] |= 1 << (group % 64));
        true
    }

    /// The groups that have rows, in key order.
    pub fn seen(&self) -> impl Iterator<Item = u32> {
        self.seen.iter().zip(0u32..).flat_map(|(&word, at)| {
            let rests = std::iter::successors(Some(word), |rest| Some(rest & rest.wrapping_sub(1)));
            rests.take_while(|&rest| rest != 0).map(move |rest| at * 64 + rest.trailing_zeros())
        })
    }

    pub fn keys(&self, groups: &[u32]) -> Vec<Column> {
        let mut rests = groups.to_vec();
        let mut keys = vec![];
        for (at, span) in self.spans.iter().enumerate().rev() {
            let count = span.places() as u32;
            let places: Vec<u32> = match at {
                0 => std::mem::take(&mut rests),
                _ => rests.iter_mut().map(|rest| std::mem::replace(rest, *rest / count) % count).collect(),
            };
            let values = places.iter().map(|&place| span.least.wrapping_add(i64::from(place) - 1)).collect();
            let valid = || NullBuffer::new(BooleanBuffer::collect_bool(places.len(), |row| places[row] != 0));
            keys.push(column::ints(values, places.contains(&0).then(valid)));
        }
        keys.reverse();
        keys
    }
}
