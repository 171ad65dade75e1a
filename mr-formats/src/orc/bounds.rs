//! What the statistics of a stripe or a group of its rows can be trusted to say. Only writers that are known to get them right are believed.

use mr_core::scan::ColumnBounds;
use mr_core::text::{NANOS_PER_DAY, parse_decimal};
use mr_core::{DataType, Value};
use mr_java::Zone;
use prost::Message;

use super::origin::Origin;
use super::proto::ColumnStatistics;
use super::statistics::NANOS_PER_MILLI;
use crate::columnar::{Calendar, Clock, OldTimes};

pub fn bounds(
    message: &[u8],
    data_type: &DataType,
    rows: u64,
    origin: Origin,
    calendar: Calendar,
) -> Option<ColumnBounds> {
    // Java's first version got maximums and the order of strings wrong, and early C++ lost track of NULLs.
    if matches!(origin, Origin::Java { version: 0 } | Origin::Cpp { names_release: false } | Origin::Other) {
        return None;
    }
    let found = &ColumnStatistics::decode(message).ok()?;
    let has_range = found.number_of_values() > 0 && is_range_right(origin, data_type);
    let (min, max) = has_range.then(|| range(found, data_type, calendar)).flatten().unwrap_or_default();
    Some(ColumnBounds {
        min: min.unwrap_or(Value::Null),
        max: max.unwrap_or(Value::Null),
        may_hold_nulls: found.has_null != Some(false) || found.number_of_values != Some(rows),
        may_hold_values: found.number_of_values != Some(0),
    })
}

fn is_range_right(origin: Origin, data_type: &DataType) -> bool {
    match (origin, data_type) {
        // ORC-517. The others share that version's number, so Java's reader distrusts them too.
        (Origin::Java { version: 6 } | Origin::Cpp { .. } | Origin::Presto, DataType::Decimal { .. }) => false,
        // ORC-1725: on ARM, bytes were compared without their sign.
        (Origin::Cpp { .. }, DataType::TinyInt) => false,
        _ => true,
    }
}

fn range(found: &ColumnStatistics, data_type: &DataType, calendar: Calendar) -> Option<(Option<Value>, Option<Value>)> {
    Some(match data_type {
        DataType::TinyInt | DataType::SmallInt | DataType::Int | DataType::BigInt => {
            found.integers.as_ref().map(|range| (range.minimum.map(Value::Int), range.maximum.map(Value::Int)))?
        }
        DataType::Date => {
            let day = |day: Option<i32>| Some(Value::Int(calendar.day(day?.into())));
            found.dates.as_ref().map(|range| (day(range.minimum), day(range.maximum)))?
        }
        // NaN, the largest value in Hive, upsets the bounds. It shows in the sum.
        DataType::Float | DataType::Double => {
            let range = found.doubles.as_ref().filter(|range| range.sum.is_some_and(f64::is_finite))?;
            (range.minimum.map(Value::Float), range.maximum.map(Value::Float))
        }
        DataType::Decimal { scale, .. } => {
            let parse = |text: &Option<String>| parse_decimal(text.as_ref()?.as_bytes(), 38, *scale).map(Value::Wide);
            found.decimals.as_ref().map(|range| (parse(&range.minimum), parse(&range.maximum)))?
        }
        // Bytes that are not text were replaced in the bounds, and C++ compares no further than a NUL. A CHAR's bounds
        // are of the padded values, which sort otherwise.
        DataType::String | DataType::Varchar(_) => {
            let exact = |bytes: Option<&[u8]>| {
                let text = str::from_utf8(bytes?).ok()?;
                (!text.contains(['\u{FFFD}', '\0'])).then(|| Value::from(text))
            };
            let range = found.strings.as_ref()?;
            (exact(range.minimum.as_deref()), exact(range.maximum.as_deref()))
        }
        // Writers disagree on the zone of these. A day to spare covers any.
        DataType::Timestamp => {
            let clock = Clock { zone: Zone::utc(), old_times: OldTimes::Legacy(calendar) };
            let nanos = |millis: i64| i128::from(millis) * NANOS_PER_MILLI;
            let range = found.timestamps.as_ref()?;
            (
                range.minimum_utc.map(|min| Value::Wide(clock.earliest(nanos(min) - NANOS_PER_DAY))),
                range.maximum_utc.map(|max| Value::Wide(clock.latest(nanos(max) + NANOS_PER_DAY))),
            )
        }
        _ => return None,
    })
}
