//! Groups numbered by arithmetic on integer keys that lie close together: no hashing, no comparing, and the groups
//! come out in key order.

use arrow_array::Array;
use arrow_buffer::{BooleanBuffer, NullBuffer};
use mr_core::column::{self, Ints};
use mr_core::vector::{PREFETCH_ROWS, prefetch, validity_bytes, widest};
use mr_core::{BATCH_ROWS, Batch, Column, ColumnExt};

/// The words of `seen` bits, for a quarter of a million groups, up to which most rows find their bit set.
const CACHED_WORDS: usize = 1 << 12;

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

    /// Appends each value's place to its row's number, as one more digit. False if a value lies outside.
    #[inline(always)]
    fn add_places(self, values: &[i64], valid: &[i8], groups: &mut [u32]) -> bool {
        let (places, mut outside) = (self.places(), false);
        for ((group, &value), &valid) in groups.iter_mut().zip(values).zip(valid) {
            let offset = value.wrapping_sub(self.least) as u64;
            outside |= (valid != 0) & (offset >= places - 1);
            *group = group.wrapping_mul(places as u32).wrapping_add((offset as u32).wrapping_add(1) & valid as u32);
        }
        !outside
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
        for (key, &span) in keys.columns().iter().zip(&self.spans) {
            let (values, valid) = (&key.ints().values()[..], validity_bytes(key.nulls(), keys.rows()));
            if !widest(|| span.add_places(values, &valid, groups)) {
                return false;
            }
        }
        let seen = self.seen.as_mut_slice();
        if let [only] = seen {
            *only |= widest(|| groups.iter().fold(0, |seen, &group| seen | 1 << (group % 64)));
        } else if seen.len() <= CACHED_WORDS {
            // Nearly every group has been seen, and writing to a hot one would make each row wait for the last.
            for &group in groups.iter() {
                if seen[group as usize / 64] & 1 << (group % 64) == 0 {
                    seen[group as usize / 64] |= 1 << (group % 64);
                }
            }
        } else {
            for (row, &group) in groups.iter().enumerate() {
                if let Some(&later) = groups.get(row + 2 * PREFETCH_ROWS) {
                    prefetch(seen, later as usize / 64);
                }
                seen[group as usize / 64] |= 1 << (group % 64);
            }
        }
        true
    }

    /// The groups that have rows, in key order, about a batch at a time.
    pub fn seen(&self) -> impl Iterator<Item = Vec<u32>> {
        let mut words = self.seen.iter().zip(0u32..);
        std::iter::from_fn(move || {
            let mut groups = Vec::with_capacity(BATCH_ROWS + 64);
            for (&(mut word), at) in words.by_ref() {
                let end = groups.len() + word.count_ones() as usize;
                // Eight at a time, whether there are so many or not, as the end of an exact loop is a misprediction.
                while word != 0 {
                    groups.extend([0; 8].map(|_| {
                        let lowest = word.trailing_zeros();
                        word &= word.wrapping_sub(1);
                        at * 64 + lowest
                    }));
                }
                groups.truncate(end);
                if end >= BATCH_ROWS {
                    break;
                }
            }
            (!groups.is_empty()).then_some(groups)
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
