//! A batch that waits in memory, with its integers and decimals in as few bytes as their range needs.
//!
//! Operators want few layouts for all integers and decimals, so that each loop is written once. That costs
//! little while a batch is in the cache. But a shuffle keeps millions of rows, and the first touch of new memory is the
//! largest part of its time.

use std::ops::Range;

use mr_core::column::{self, NullBuffer};
use mr_core::vector::widest;
use mr_core::{Batch, Column, ColumnExt, Layout};
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::spill::codec;

/// Fewer rows save less than their bookkeeping takes.
const LEAST_ROWS: usize = 256;

pub struct Narrowed {
    columns: Vec<Stored>,
    rows: usize,
}

enum Stored {
    Unchanged(Column),
    /// Each number as its distance from the least.
    Numbers {
        is_wide: bool,
        least: i64,
        distances: Distances,
        nulls: Option<NullBuffer>,
    },
}

enum Distances {
    U8(Vec<u8>),
    U16(Vec<u16>),
    U32(Vec<u32>),
    U64(Vec<u64>),
}

impl Narrowed {
    pub fn new(batch: Batch) -> Self {
        if batch.rows() < LEAST_ROWS {
            return Self::unchanged(batch);
        }
        let narrowed = |column: Column| narrow(&column).unwrap_or(Stored::Unchanged(column));
        Self { rows: batch.rows(), columns: batch.into_columns().into_iter().map(narrowed).collect() }
    }

    pub fn unchanged(batch: Batch) -> Self {
        Self { rows: batch.rows(), columns: batch.into_columns().into_iter().map(Stored::Unchanged).collect() }
    }

    pub fn rows(&self) -> usize {
        self.rows
    }

    /// Of the batch's [`Batch::memory_size`].
    pub fn saved_bytes(&self) -> usize {
        let saved = |stored: &Stored| match stored {
            Stored::Unchanged(_) => 0,
            Stored::Numbers { is_wide, distances, .. } => (if *is_wide { 16 } else { 8 }) - distances.width(),
        };
        self.rows * self.columns.iter().map(saved).sum::<usize>()
    }

    pub fn batch(&self) -> Batch {
        self.slice(0..self.rows)
    }

    pub fn slice(&self, rows: Range<usize>) -> Batch {
        let widen = |stored: &Stored| match stored {
            Stored::Unchanged(column) => column.slice(rows.start, rows.len()),
            &Stored::Numbers { is_wide, least, ref distances, ref nulls } => {
                let nulls = nulls.as_ref().map(|nulls| nulls.slice(rows.start, rows.len()));
                match is_wide {
                    true => column::wides(distances.added_to(least, rows.clone()), nulls),
                    false => column::ints(distances.added_to(least, rows.clone()), nulls),
                }
            }
        };
        Batch::new(self.columns.iter().map(widen).collect(), rows.len())
    }
}

fn narrow(column: &Column) -> Option<Stored> {
    let (least, distances) = match column.layout() {
        Layout::Int => distances(column.ints().values(), |value| value, u32::MAX.into())?,
        Layout::Wide => {
            let values = column.wides().values();
            let excess = |value: &i128| (value >> 64) as i64 ^ (*value as i64) >> 63;
            if values.iter().fold(0, |all, value| all | excess(value)) != 0 {
                return None;
            }
            distances(values, |value| value as i64, u64::MAX)?
        }
        _ => return None,
    };
    Some(Stored::Numbers { is_wide: column.layout() == Layout::Wide, least, distances, nulls: column.nulls().cloned() })
}

/// The least of `values`, and their distances from it unless one is over `farthest`.
fn distances<T: Copy>(values: &[T], number: impl Fn(T) -> i64 + Copy, farthest: u64) -> Option<(i64, Distances)> {
    let widen = |(least, most): (i64, i64), &value: &T| (least.min(number(value)), most.max(number(value)));
    let (least, most) = widest(
        #[inline(always)]
        || values.iter().fold((i64::MAX, i64::MIN), widen),
    );
    let distance = move |value: T| number(value).wrapping_sub(least);
    let distances = match most.abs_diff(least) {
        range if range > farthest => return None,
        0..=0xFF => Distances::U8(mapped(values, |value| distance(value) as u8)),
        0x100..=0xFFFF => Distances::U16(mapped(values, |value| distance(value) as u16)),
        0x1_0000..=0xFFFF_FFFF => Distances::U32(mapped(values, |value| distance(value) as u32)),
        _ => Distances::U64(mapped(values, |value| distance(value).cast_unsigned())),
    };
    Some((least, distances))
}

fn mapped<T: Copy, U>(values: &[T], change: impl Fn(T) -> U) -> Vec<U> {
    values.iter().map(|&value| change(value)).collect()
}

impl Distances {
    fn width(&self) -> usize {
        match self {
            Self::U8(_) => 1,
            Self::U16(_) => 2,
            Self::U32(_) => 4,
            Self::U64(_) => 8,
        }
    }

    fn added_to<T: From<i64>>(&self, least: i64, rows: Range<usize>) -> Vec<T> {
        let number = |distance: u64| T::from(least.wrapping_add_unsigned(distance));
        match self {
            Self::U8(distances) => mapped(&distances[rows], |distance| number(distance.into())),
            Self::U16(distances) => mapped(&distances[rows], |distance| number(distance.into())),
            Self::U32(distances) => mapped(&distances[rows], |distance| number(distance.into())),
            Self::U64(distances) => mapped(&distances[rows], number),
        }
    }
}

impl Serialize for Narrowed {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        codec::serialize(&self.batch(), serializer)
    }
}

impl<'de> Deserialize<'de> for Narrowed {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        codec::deserialize(deserializer).map(Self::unchanged)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_of_any_range_come_back_from_fewer_bytes() {
        let mut random = fastrand::Rng::with_seed(1);
        for (bits, saved) in [(8, 22), (9, 20), (16, 20), (32, 16), (33, 8), (64, 8), (65, 0)] {
            let least = if bits < 64 { random.i128(-1 << 62..1 << 62) } else { -1 << (bits - 1) };
            let mut numbers = Vec::from_iter((0..998).map(|_| least + random.i128(0..1 << bits)));
            numbers.extend([least, least + (1 << bits) - 1]);
            let nulls = NullBuffer::from_iter((0..1000).map(|_| random.bool()));
            let integers = column::ints(mapped(&numbers, |number| number as i64), None);
            let batch = Batch::new(vec![integers, column::wides(numbers, Some(nulls))], 1000);
            let narrowed = Narrowed::new(batch.clone());
            assert_eq!(narrowed.saved_bytes(), saved * 1000, "{bits} bits");
            assert!(narrowed.batch() == batch && narrowed.slice(77..500) == batch.slice(77..500));
        }
    }
}
