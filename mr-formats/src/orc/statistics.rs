//! The statistics of a column in a stripe or a file: gathering ours, and deciding which of others' to trust.

use mr_core::scan::ColumnBounds;
use mr_core::text::{NANOS_PER_DAY, parse_decimal, value_to_string};
use mr_core::{Column, ColumnExt, DataType, Layout, Value};
use orc_rust::proto::{
    BinaryStatistics, BucketStatistics, ColumnStatistics, DateStatistics, DecimalStatistics, DoubleStatistics,
    IntegerStatistics, StringStatistics, TimestampStatistics,
};

const NANOS_PER_MILLI: i128 = 1_000_000;

/// The first version of Java's writer got maximums and the order of strings wrong.
const FIRST_VERSION: u32 = 0;

/// This one could get the bounds of short decimals wrong.
const VERSION_WITH_BAD_DECIMALS: u32 = 6;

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
                widen(
                    &mut self.strings,
                    extremes(values.bytes().bytes_iter()).map(|(min, max)| (min.into(), max.into())),
                );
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
                let (minimum, _) = both(&|nanos| nanos.div_euclid(NANOS_PER_MILLI) as i64);
                let (_, maximum) = both(&|nanos| (nanos + NANOS_PER_MILLI - 1).div_euclid(NANOS_PER_MILLI) as i64);
                let (minimum_utc, maximum_utc) = (minimum, maximum);
                out.timestamp_statistics = Some(TimestampStatistics { minimum_utc, maximum_utc, ..Default::default() });
            }
            _ if data_type.is_integer() => {
                let (minimum, maximum) = both(&|number| number as i64);
                out.int_statistics = Some(IntegerStatistics { minimum, maximum, sum: None });
            }
            _ if data_type.is_text() => {
                let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
                let (minimum, maximum) = self.strings.as_ref().map(|(min, max)| (text(min), text(max))).unzip();
                let sum = Some(self.count.cast_signed());
                out.string_statistics = Some(StringStatistics { minimum, maximum, sum, ..Default::default() });
            }
            _ => {}
        }
        out
    }
}

pub fn bounds(found: &ColumnStatistics, data_type: &DataType, writer_version: u32) -> Option<ColumnBounds> {
    let (min, max) = range(found, data_type, writer_version).unwrap_or_default();
    (writer_version != FIRST_VERSION).then(|| ColumnBounds {
        min: min.unwrap_or(Value::Null),
        max: max.unwrap_or(Value::Null),
        may_hold_nulls: found.has_null != Some(false),
        may_hold_values: found.number_of_values != Some(0),
    })
}

fn range(found: &ColumnStatistics, data_type: &DataType, version: u32) -> Option<(Option<Value>, Option<Value>)> {
    Some(match data_type {
        _ if found.number_of_values() == 0 => return None,
        DataType::TinyInt | DataType::SmallInt | DataType::Int | DataType::BigInt => {
            found.int_statistics.as_ref().map(|range| (range.minimum.map(Value::Int), range.maximum.map(Value::Int)))?
        }
        DataType::Date => {
            let day = |day: Option<i32>| Some(Value::Int(day?.into()));
            found.date_statistics.as_ref().map(|range| (day(range.minimum), day(range.maximum)))?
        }
        // NaN, the largest value in Hive, upsets the bounds. It shows in the sum.
        DataType::Float | DataType::Double => {
            let range = found.double_statistics.as_ref().filter(|range| range.sum.is_some_and(f64::is_finite))?;
            (range.minimum.map(Value::Float), range.maximum.map(Value::Float))
        }
        DataType::Decimal { scale, .. } if version != VERSION_WITH_BAD_DECIMALS => {
            let parse = |text: &Option<String>| parse_decimal(text.as_ref()?.as_bytes(), 38, *scale).map(Value::Wide);
            found.decimal_statistics.as_ref().map(|range| (parse(&range.minimum), parse(&range.maximum)))?
        }
        // Bytes that are not text were replaced in the bounds. A CHAR's are of the padded values, which sort otherwise.
        DataType::String | DataType::Varchar(_) => {
            let exact = |text: Option<&str>| text.filter(|text| !text.contains('\u{FFFD}')).map(Value::from);
            let range = found.string_statistics.as_ref()?;
            (exact(range.minimum.as_deref()), exact(range.maximum.as_deref()))
        }
        // Writers disagree on the zone of these. A day to spare covers any.
        DataType::Timestamp => {
            let time = |millis: Option<i64>, spare| Some(Value::Wide(i128::from(millis?) * NANOS_PER_MILLI + spare));
            let range = found.timestamp_statistics.as_ref()?;
            (time(range.minimum_utc, -NANOS_PER_DAY), time(range.maximum_utc, NANOS_PER_DAY))
        }
        _ => return None,
    })
}
