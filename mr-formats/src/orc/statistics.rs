//! Gathering the statistics of a column in a group of rows, a stripe or a file.

use bytes::Bytes;
use mr_core::text::{NANOS_PER_DAY, value_to_string};
use mr_core::{Column, ColumnExt, DataType, Layout, Value};
use mr_java::calendar::GREGORIAN_START;
use prost::Message;

use super::proto::{
    BinaryStatistics, BooleanStatistics, ColumnStatistics, DateStatistics, DecimalStatistics, DoubleStatistics,
    IntegerStatistics, StringStatistics, TimestampStatistics,
};
use crate::columnar::{Extremes, text_after, text_before};

pub const NANOS_PER_MILLI: i128 = 1_000_000;

/// Longer strings are cut, as in Java's writer.
const BOUND_BYTES: usize = 1024;

#[derive(Clone, Default)]
pub struct Tally {
    values: u64,
    pub has_null: bool,
    extremes: Extremes,
    /// The trues, or the bytes of the strings.
    count: u64,
    /// Readers take a sum that is NaN as the sign that a value is.
    float_sum: f64,
}

impl Tally {
    /// `values` holds no NULLs. `distinct` has at least those of them that this tally has not seen.
    pub fn add(&mut self, values: &Column, distinct: &Column, has_null: bool) {
        self.values += values.len() as u64;
        self.has_null |= has_null;
        self.extremes.add(distinct);
        match values.layout() {
            Layout::Bool => self.count += values.bools().true_count() as u64,
            Layout::Float => self.float_sum += values.floats().values().iter().sum::<f64>(),
            Layout::Bytes => self.count += values.bytes().lengths().map(u64::from).sum::<u64>(),
            _ => {}
        }
    }

    pub fn merge(&mut self, other: &Tally) {
        self.values += other.values;
        self.has_null |= other.has_null;
        self.count += other.count;
        self.float_sum += other.float_sum;
        self.extremes.merge(&other.extremes);
    }

    /// Old readers take a column without bounds to be all NULL, so bounds are given whenever there are values.
    pub fn encode(&self, data_type: &DataType) -> Bytes {
        let mut out = ColumnStatistics {
            number_of_values: Some(self.values),
            has_null: Some(self.has_null),
            ..Default::default()
        };
        let (Extremes { integers, floats, strings, .. }, total_length) =
            (&self.extremes, Some(self.count.cast_signed()));
        let both = |change: &dyn Fn(i128) -> i64| integers.map(|(min, max)| (change(min), change(max))).unzip();
        match data_type {
            DataType::Boolean => out.booleans = Some(BooleanStatistics { trues: vec![self.count] }),
            DataType::Binary => out.binaries = Some(BinaryStatistics { total_length }),
            DataType::Float | DataType::Double => {
                let (minimum, maximum) = floats.or((self.values > 0).then_some((f64::NAN, f64::NAN))).unzip();
                out.doubles = Some(DoubleStatistics { minimum, maximum, sum: Some(self.float_sum) });
            }
            DataType::Decimal { .. } => {
                let text = |unscaled| value_to_string(&Value::decimal(unscaled, data_type), data_type);
                let (minimum, maximum) = integers.map(|(min, max)| (text(min), text(max))).unzip();
                out.decimals = Some(DecimalStatistics { minimum, maximum });
            }
            DataType::Date => {
                let (minimum, maximum) = integers.map(|(min, max)| (min as i32, max as i32)).unzip();
                out.dates = Some(DateStatistics { minimum, maximum });
            }
            DataType::Timestamp => {
                let (minimum_utc, _) = both(&|nanos| (nanos - leeway(nanos)).div_euclid(NANOS_PER_MILLI) as i64);
                let (_, maximum_utc) =
                    both(&|nanos| (nanos + leeway(nanos) + NANOS_PER_MILLI - 1).div_euclid(NANOS_PER_MILLI) as i64);
                out.timestamps = Some(TimestampStatistics { minimum_utc, maximum_utc });
            }
            _ if data_type.is_integer() => {
                let (minimum, maximum) = both(&|number| number as i64);
                out.integers = Some(IntegerStatistics { minimum, maximum });
            }
            _ if data_type.is_text() => {
                let range = strings.as_ref().map(|(min, max)| string_range(min, max)).unwrap_or_default();
                out.strings = Some(StringStatistics { total_length, ..range });
            }
            _ => {}
        }
        out.encode_to_vec().into()
    }
}

/// Spark and Hive 2 compare these bounds with times in the Julian calendar, which is up to ten days off.
fn leeway(time: i128) -> i128 {
    if time < i128::from(GREGORIAN_START) * NANOS_PER_DAY { 11 * NANOS_PER_DAY } else { 0 }
}

/// A value that is too long, or not UTF-8, gives way to a short text beyond it. That goes in the fields for such bounds,
/// and in those for exact values too, which are all that old readers know.
fn string_range(min: &[u8], max: &[u8]) -> StringStatistics {
    let (lower, start) = (text_before(min, BOUND_BYTES).as_bytes(), text_before(max, BOUND_BYTES));
    // If no text is greater, the replacement character says so.
    let after = || text_after(start).unwrap_or_else(|| [char::MAX, char::REPLACEMENT_CHARACTER].iter().collect());
    let lower_bound = (lower.len() < min.len()).then(|| lower.to_vec());
    let upper_bound = (start.len() < max.len()).then(|| after().into_bytes());
    let (minimum, maximum) = (Some(lower.to_vec()), upper_bound.clone().or_else(|| Some(max.to_vec())));
    StringStatistics { minimum, maximum, lower_bound, upper_bound, total_length: None }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn long_and_broken_strings_get_short_bounds_around_them() {
        let long = "é".repeat(5000);
        for value in
            [long.as_bytes(), &long.as_bytes()[..7], b"ab\xff", "a\u{D7FF}\u{10FFFF}".repeat(128 + 1).as_bytes()]
        {
            let range = string_range(value, value);
            assert!(range.minimum() < value && value < range.maximum());
            assert!(range.maximum().len() <= BOUND_BYTES + 1 && range.upper_bound == range.maximum);
        }
        let exact = string_range(b"", b"bee");
        assert_eq!(
            (exact.minimum(), exact.maximum(), &exact.lower_bound, &exact.upper_bound),
            (&b""[..], &b"bee"[..], &None, &None)
        );
    }
}
