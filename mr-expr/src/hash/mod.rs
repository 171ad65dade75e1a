//! The hashes that put rows in buckets. They match Hive's bit for bit, so that either can read the other's tables.
//!
//! Version 1 is Java's `hashCode`, and version 2 is Murmur3 of a value's bytes. NULL hashes to 0 in both.

mod murmur;

use arrow_array::Array;
use mr_core::DataType::{self, *};
use mr_core::column::lists;
use mr_core::settings::BucketingVersion::{self, One, Two};
use mr_core::text::NANOS_PER_SECOND;
use mr_core::{Column, ColumnExt, Layout, column};
use mr_java::Zone;
use murmur::{murmur3, murmur3_of_decimal, murmur3_of_timestamp};

use crate::decimal;
use crate::loops::{self, Native};

/// Mixes one more column of a key into each row's hash. The hashes start at 0.
pub fn hive_hash(column: &Column, data_type: &DataType, version: BucketingVersion, hashes: &mut [i32]) {
    for (hash, field) in hashes.iter_mut().zip(hash_values(column, data_type, version)) {
        *hash = mix(*hash, field);
    }
}

pub fn holds_timestamps(data_type: &DataType) -> bool {
    match data_type {
        Struct(fields) => fields.iter().any(|field| holds_timestamps(&field.data_type)),
        _ => *data_type == Timestamp || data_type.item().is_some_and(|item| holds_timestamps(&item)),
    }
}

/// What version 1 hashes for each timestamp: the last instant at which clocks in `zone` show it.
pub(crate) fn as_instants(column: &Column, data_type: &DataType, zone: &Zone) -> Column {
    match (data_type, data_type.item()) {
        (Timestamp, _) => loops::map(column, |time: i128| {
            let (seconds, nanos) = crate::cast::seconds_and_nanos(time);
            i128::from(zone.to_later_utc(seconds)) * NANOS_PER_SECOND + i128::from(nanos)
        }),
        (Struct(fields), _) => {
            let fields = column.structs().columns().iter().zip(fields.iter());
            let fields = fields.map(|(values, field)| as_instants(values, &field.data_type, zone));
            column::structure(fields.collect(), column.nulls().cloned())
        }
        (_, Some(item)) => lists::map_items(column, |items| as_instants(items, &item, zone)),
        _ => column.clone(),
    }
}

#[inline]
fn mix(hash: i32, next: i32) -> i32 {
    hash.wrapping_mul(31).wrapping_add(next)
}

fn hash_values(column: &Column, data_type: &DataType, version: BucketingVersion) -> Vec<i32> {
    let mut hashes = match data_type {
        Array(item) => {
            let lists = lists::trimmed(column);
            let items = hash_values(lists.lists().values(), item, version);
            lists::ranges(&lists).map(|range| items[range].iter().copied().fold(0, mix)).collect()
        }
        Map(key, value) => {
            let maps = lists::trimmed(column);
            let entries = maps.lists().values().structs();
            // Hive hashes a map's values by version 1 always.
            let (keys, values) =
                (hash_values(entries.column(0), key, version), hash_values(entries.column(1), value, One));
            lists::ranges(&maps)
                .map(|range| range.fold(0i32, |sum, at| sum.wrapping_add(keys[at] ^ values[at])))
                .collect()
        }
        Struct(fields) => {
            let mut hashes = vec![0; column.len()];
            for (values, field) in column.structs().columns().iter().zip(fields.iter()) {
                hive_hash(values, &field.data_type, version, &mut hashes);
            }
            hashes
        }
        _ => hash_primitives(column, data_type, version),
    };
    if let Some(nulls) = column.nulls() {
        (!nulls.inner()).set_indices().for_each(|row| hashes[row] = 0);
    }
    hashes
}

fn hash_primitives(column: &Column, data_type: &DataType, version: BucketingVersion) -> Vec<i32> {
    fn each<T: Native>(column: &Column, hash: impl Fn(T) -> i32) -> Vec<i32> {
        T::values(column).iter().map(|&value| hash(value)).collect()
    }
    match (data_type, version) {
        (Void | Boolean, _) => column.bools().values().iter().map(i32::from).collect(),
        (TinyInt, _) | (SmallInt | Int | Date | IntervalYearMonth, One) => each(column, |value: i64| value as i32),
        (SmallInt, Two) => each(column, |value: i64| murmur3(&(value as i16).to_be_bytes())),
        (Int | Date | IntervalYearMonth, Two) => each(column, |value: i64| murmur3(&(value as i32).to_be_bytes())),
        (BigInt, One) => each(column, fold_halves),
        (BigInt, Two) => each(column, |value: i64| murmur3(&value.to_be_bytes())),
        (Float, One) => each(column, float_bits),
        (Double, One) => each(column, |value| fold_halves(double_bits(value))),
        // Hive converts the bits back as a number. Adding zero, which it does not, keeps the two zeros in one bucket.
        (Float, Two) => each(column, |value: f64| murmur3(&(float_bits(value + 0.0) as f32).to_be_bytes())),
        (Double, Two) => each(column, |value: f64| murmur3(&(double_bits(value + 0.0) as f64).to_be_bytes())),
        (&Decimal { scale, .. }, _) => each(&column::with_width(column, Layout::Wide), |value| match version {
            One => big_decimal_hash(value, scale),
            Two => murmur3_of_decimal(decimal::trim_zeros(value, scale).0),
        }),
        (Timestamp, _) => each(column, |nanos| {
            let (seconds, nanos) = crate::cast::seconds_and_nanos(nanos);
            if version == One {
                fold_halves(seconds << 30 | i64::from(nanos))
            } else {
                murmur3_of_timestamp(seconds, nanos)
            }
        }),
        (IntervalDayTime, One) => each(column, interval_hash),
        (IntervalDayTime, Two) => each(column, |nanos| murmur3(&interval_hash(nanos).to_be_bytes())),
        (_, One) => {
            let start = i32::from(*data_type != String);
            let hash = |bytes: &[u8]| bytes.iter().fold(start, |hash, byte| mix(hash, byte.cast_signed().into()));
            column.bytes().bytes_iter().map(hash).collect()
        }
        (_, Two) => column.bytes().bytes_iter().map(murmur3).collect(),
    }
}

fn fold_halves(value: i64) -> i32 {
    (value ^ value >> 32) as i32
}

/// Java has one NaN.
fn float_bits(value: f64) -> i32 {
    if value.is_nan() { 0x7FC0_0000 } else { (value as f32).to_bits().cast_signed() }
}

fn double_bits(value: f64) -> i64 {
    if value.is_nan() { 0x7FF8 << 48 } else { value.to_bits().cast_signed() }
}

fn big_decimal_hash(value: i128, scale: u8) -> i32 {
    let (value, scale) = decimal::trim_zeros(value, scale);
    let magnitude = [96, 64, 32, 0].into_iter().map(|shift| (value.unsigned_abs() >> shift) as i32).fold(0, mix);
    mix(magnitude.wrapping_mul(value.signum() as i32), scale.into())
}

/// Commons Lang's `HashCodeBuilder`, over the seconds and the nanoseconds.
fn interval_hash(nanos: i128) -> i32 {
    let (seconds, nanos) = decimal::divide(nanos, NANOS_PER_SECOND);
    [fold_halves(seconds as i64), nanos as i32]
        .into_iter()
        .fold(17i32, |hash, next| hash.wrapping_mul(37).wrapping_add(next))
}
