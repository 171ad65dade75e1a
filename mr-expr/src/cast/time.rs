//! Casts of dates and timestamps, other than to and from text.
//!
//! As in Hive, a timestamp becomes a number of seconds, but an integer becomes a timestamp as milliseconds.

use mr_core::DataType::{self, *};
use mr_core::by_width;
use mr_core::text::{NANOS_PER_DAY, NANOS_PER_SECOND, integer_range, split_timestamp};
use mr_java::calendar::SECONDS_PER_DAY;

use super::{Conversion, always_null, by, number, through};
use crate::decimal;
use crate::loops::{Unscaled, map, map_or_null};

const NANOS_PER_MILLISECOND: i128 = 1_000_000;

/// Holds the seconds of any timestamp, with digits to spare so that a fraction of a nanosecond is cut, not rounded.
const SECONDS: DataType = Decimal { precision: 38, scale: 20 };

pub fn convert(from: &DataType, to: &DataType) -> Option<Conversion> {
    match (from, to) {
        (Date, Timestamp) => by(|column| map(column, |days: i64| i128::from(days) * NANOS_PER_DAY)),
        (Date, _) if to.is_numeric() || *to == Boolean => always_null(to),
        (Timestamp, Date) => by(|column| map(column, |nanos| split_timestamp(nanos).0)),
        (Timestamp, Boolean) => number::is_not_zero(from),
        (Timestamp, Double) => by(|column| {
            map(column, |nanos| {
                let (seconds, nanos) = seconds_and_nanos(nanos);
                seconds as f64 + f64::from(nanos) / NANOS_PER_SECOND as f64
            })
        }),
        (Timestamp, Float | Decimal { .. }) => through(from, &Double, to),
        (Timestamp, _) if to.is_integer() => {
            let range = integer_range(to);
            by(move |column| map_or_null(column, |at| Some(seconds_and_nanos(at).0).filter(|at| range.contains(at))))
        }
        (Boolean, Timestamp) => through(from, &BigInt, to),
        (Float | Double, Timestamp) => through(&Double, &SECONDS, to),
        (&Decimal { scale, .. }, Timestamp) => by_width!(from.layout(), T => {
            by(move |column| map_or_null(column, |value: T| from_seconds(value.wide(), scale)))
        }),
        (_, Timestamp) if from.is_integer() => {
            by(|column| map(column, |millis: i64| i128::from(millis) * NANOS_PER_MILLISECOND))
        }
        _ => None,
    }
}

pub(crate) fn seconds_and_nanos(timestamp: i128) -> (i64, u32) {
    let (days, seconds, nanos) = split_timestamp(timestamp);
    (days.wrapping_mul(SECONDS_PER_DAY).wrapping_add(seconds.into()), nanos)
}

fn from_seconds(seconds: i128, scale: u8) -> Option<i128> {
    let nanos = match scale.checked_sub(9) {
        Some(extra) => decimal::divide(seconds, decimal::power(extra)).0,
        None => decimal::rescale(seconds, scale, 9)?,
    };
    // Java counts milliseconds in a long.
    (nanos.unsigned_abs() <= i64::MAX as u128 * NANOS_PER_MILLISECOND as u128).then_some(nanos)
}
