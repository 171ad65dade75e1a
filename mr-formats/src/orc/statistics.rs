//! Gathering the statistics of a column in a stripe or a file.

use mr_core::text::{NANOS_PER_DAY, value_to_string};
use mr_core::{Column, ColumnExt, DataType, Layout, Value};
use mr_java::calendar::GREGORIAN_START;
use orc_rust::proto::{
    BinaryStatistics, BucketStatistics, ColumnStatistics, DateStatistics, DecimalStatistics, DoubleStatistics,
    IntegerStatistics, StringStatistics, TimestampStatistics,
};

pub const NANOS_PER_MILLI: i128 = 1_000_000;

/// Longer strings are cut, as in Java's writer. The bounds of every stripe stay in memory until the file ends.
const BOUND_BYTES: usize = 1024;

#[derive(Clone, Default)]
pub struct Tally {
    values: u64,
    has_null: bool,
    /// The smallest and largest of the values, in the field for their layout. NaN is left out.
    integers: Option<(i128, i128)>,
    floats: Option<(f64, f64)>,
    strings: Option<(Vec<u8>, Vec<u8>)>,
    /// The trues, or the bytes of the strings.
    count: u64,
    /// Readers take a sum that is NaN as the sign that a value is.
    float_sum: f64,
}

fn extremes<T: PartialOrd + Copy>(values: impl Iterator<Item = T>) -> Option<(T, T)> {
    values.map(|value| (value, value)).reduce(widest)
}

fn widest<T: PartialOrd>(a: (T, T), b: (T, T)) -> (T, T) {
    (if b.0 < a.0 { b.0 } else { a.0 }, if b.1 > a.1 { b.1 } else { a.1 })
}

fn widen<T: PartialOrd>(range: &mut Option<(T, T)>, other: Option<(T, T)>) {
    *range = range.take().into_iter().chain(other).reduce(widest);
}

impl Tally {
    /// `values` holds no NULLs.
    pub fn add(&mut self, values: &Column, has_null: bool) {
        self.values += values.len() as u64;
        self.has_null |= has_null;
        match values.layout() {
            Layout::Bool => self.count += values.bools().true_count() as u64,
            Layout::Int => {
                let range = extremes(values.ints().values().iter().copied());
                widen(&mut self.integers, range.map(|(min, max)| (min.into(), max.into())));
            }
            Layout::Wide => widen(&mut self.integers, extremes(values.wides().values().iter().copied())),
            Layout::Float => {
                let numbers = values.floats().values().iter().copied();
                self.float_sum += numbers.clone().sum::<f64>();
                widen(&mut self.floats, extremes(numbers.filter(|number| !number.is_nan())));
            }
            Layout::Bytes => {
                self.count += values.bytes().lengths().map(u64::from).sum::<u64>();
                // One more byte shows that there was a cut.
                let start = |value: &[u8]| value[..value.len().min(BOUND_BYTES + 1)].to_vec();
                let range = extremes(values.bytes().bytes_iter());
                widen(&mut self.strings, range.map(|(min, max)| (start(min), start(max))));
            }
            Layout::List | Layout::Struct => {}
        }
    }

    pub fn merge(&mut self, other: Tally) {
        self.values += other.values;
        self.has_null |= other.has_null;
        self.count += other.count;
        self.float_sum += other.float_sum;
        widen(&mut self.integers, other.integers);
        widen(&mut self.floats, other.floats);
        widen(&mut self.strings, other.strings);
    }

    /// Old readers take a column without bounds to be all NULL, so bounds are given whenever there are values.
    pub fn to_message(&self, data_type: &DataType) -> ColumnStatistics {
        let mut out = ColumnStatistics {
            number_of_values: Some(self.values),
            has_null: Some(self.has_null),
            ..Default::default()
        };
        let both = |change: &dyn Fn(i128) -> i64| self.integers.map(|(min, max)| (change(min), change(max))).unzip();
        match data_type {
            DataType::Boolean => out.bucket_statistics = Some(BucketStatistics { count: vec![self.count] }),
            DataType::Binary => out.binary_statistics = Some(BinaryStatistics { sum: Some(self.count.cast_signed()) }),
            DataType::Float | DataType::Double => {
                let (minimum, maximum) = self.floats.or((self.values > 0).then_some((f64::NAN, f64::NAN))).unzip();
                out.double_statistics = Some(DoubleStatistics { minimum, maximum, sum: Some(self.float_sum) });
            }
            DataType::Decimal { .. } => {
                let text = |unscaled| value_to_string(&Value::Wide(unscaled), data_type);
                let (minimum, maximum) = self.integers.map(|(min, max)| (text(min), text(max))).unzip();
                out.decimal_statistics = Some(DecimalStatistics { minimum, maximum, sum: None });
            }
            DataType::Date => {
                let (minimum, maximum) = self.integers.map(|(min, max)| (min as i32, max as i32)).unzip();
                out.date_statistics = Some(DateStatistics { minimum, maximum });
            }
            DataType::Timestamp => {
                let (minimum, _) = both(&|nanos| (nanos - leeway(nanos)).div_euclid(NANOS_PER_MILLI) as i64);
                let (_, maximum) =
                    both(&|nanos| (nanos + leeway(nanos) + NANOS_PER_MILLI - 1).div_euclid(NANOS_PER_MILLI) as i64);
                let (minimum_utc, maximum_utc) = (minimum, maximum);
                out.timestamp_statistics = Some(TimestampStatistics { minimum_utc, maximum_utc, ..Default::default() });
            }
            _ if data_type.is_integer() => {
                let (minimum, maximum) = both(&|number| number as i64);
                out.int_statistics = Some(IntegerStatistics { minimum, maximum, sum: None });
            }
            _ if data_type.is_text() => {
                let mut range = self.strings.as_ref().map(|(min, max)| string_range(min, max)).unwrap_or_default();
                range.sum = Some(self.count.cast_signed());
                out.string_statistics = Some(range);
            }
            _ => {}
        }
        out
    }
}

/// Spark and Hive 2 compare these bounds with times in the Julian calendar, which is up to ten days off.
fn leeway(time: i128) -> i128 {
    if time < i128::from(GREGORIAN_START) * NANOS_PER_DAY { 11 * NANOS_PER_DAY } else { 0 }
}

/// A value that is too long, or not UTF-8, gives way to a short text beyond it. That goes in the fields for such bounds,
/// and in those for exact values too, which are all that old readers know.
fn string_range(min: &[u8], max: &[u8]) -> StringStatistics {
    let start = |value: &[u8]| {
        let first = value[..value.len().min(BOUND_BYTES)].utf8_chunks().next();
        first.map_or("", |chunk| chunk.valid()).to_owned()
    };
    let (lower, upper) = (start(min), start(max));
    let lower_bound = (lower.len() < min.len()).then(|| lower.clone());
    let upper_bound = (upper.len() < max.len()).then(|| text_after(upper.clone()));
    let (minimum, maximum) = (Some(lower), upper_bound.clone().or(Some(upper)));
    StringStatistics { minimum, maximum, lower_bound, upper_bound, sum: None }
}

/// A text that sorts after all that begin with `start`. If there is none, the replacement character says so.
fn text_after(mut start: String) -> String {
    while let Some(last) = start.pop() {
        if let Some(next) = (last..=char::MAX).nth(1) {
            start.push(next);
            return start;
        }
    }
    [char::MAX, char::REPLACEMENT_CHARACTER].iter().collect()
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
            assert!(range.minimum().as_bytes() < value && value < range.maximum().as_bytes());
            assert!(range.maximum().len() <= BOUND_BYTES + 1 && range.upper_bound == range.maximum);
        }
        let exact = string_range(b"", b"bee");
        assert_eq!(
            (exact.minimum(), exact.maximum(), &exact.lower_bound, &exact.upper_bound),
            ("", "bee", &None, &None)
        );
    }
}
