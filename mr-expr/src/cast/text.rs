//! Casts to and from text. They are more lenient than a table's fields: most allow spaces around the value.

use arrow_array::Array;
use mr_core::DataType::{self, *};
use mr_core::column::{self, BooleanBuffer, BytesBuilder};
use mr_core::text::{self, NANOS_PER_DAY};
use mr_core::{Column, ColumnExt, Layout, by_width};
use mr_java::number::trim;

use super::{Conversion, by, through, unchanged};
use crate::loops::{self, Unscaled, parse_or_null};

pub fn print(from: &DataType, to: &DataType) -> Option<Conversion> {
    let is_bytes = from.layout() == Layout::Bytes;
    match (from, to) {
        (_, String | Binary) if is_bytes => unchanged(),
        (Char(from), Char(to)) | (Char(from) | Varchar(from), Varchar(to)) if from <= to => unchanged(),
        (_, &Char(length)) if is_bytes => by(move |column| cut(column, |text| text::fit_char(text, length))),
        (_, &Varchar(length)) if is_bytes => by(move |column| cut(column, |text| text::fit_varchar(text, length))),
        (_, Char(_) | Varchar(_)) => through(from, &String, to),
        (_, Binary) => None,
        (Boolean, _) => by(print_booleans),
        (Float, _) => by(|column| loops::print(column, |value: f64, out| text::write_float(value as f32, out))),
        (Double, _) => by(|column| loops::print(column, text::write_double)),
        (&Decimal { scale, .. }, _) => by_width!(from.layout(), T => {
            by(move |column| loops::print(column, |value: T, out| text::write_decimal_trimmed(value.wide(), scale, out)))
        }),
        (Date, _) => by(|column| loops::print(column, text::write_date)),
        (Timestamp, _) => by(|column| loops::print(column, text::write_timestamp)),
        (IntervalYearMonth, _) => by(|column| loops::print(column, text::write_interval_year_month)),
        (IntervalDayTime, _) => by(|column| loops::print(column, text::write_interval_day_time)),
        _ => by(|column| loops::print(column, text::write_integer)),
    }
}

fn print_booleans(bools: &Column) -> Column {
    let words = column::from_values(&["FALSE".into(), "TRUE".into()], &String);
    let picks: Vec<_> = bools.bools().values().iter().map(u32::from).collect();
    column::with_nulls(&column::take(&words, &picks), bools.nulls())
}

/// Keeps the start of each string. Most often all fit, and nothing is copied.
fn cut(column: &Column, start: impl Fn(&[u8]) -> &[u8]) -> Column {
    let strings = column.bytes();
    if strings.bytes_iter().all(|string| start(string).len() == string.len()) {
        return column.clone();
    }
    let mut starts = BytesBuilder::with_capacity(strings.len());
    strings.bytes_iter().for_each(|string| starts.push(start(string)));
    column::with_nulls(&starts.finish(), column.nulls())
}

pub fn parse(to: &DataType) -> Option<Conversion> {
    match *to {
        Boolean => by(|column| {
            let strings = column.bytes();
            let values = BooleanBuffer::collect_bool(strings.len(), |row| is_truthy(strings.value(row)));
            column::bools(values, column.nulls().cloned())
        }),
        TinyInt | SmallInt | Int | BigInt => {
            let range = text::integer_range(to);
            let parse = move |text: &[u8]| text::parse_integer(text::trim_spaces(text)).filter(|n| range.contains(n));
            by(move |column| parse_or_null(column, &parse))
        }
        Float => by(|column| parse_or_null(column, |text| text::parse_float(text).map(f64::from))),
        Double => by(|column| parse_or_null(column, text::parse_double)),
        Decimal { precision, scale } => by_width!(to.layout(), R => {
            let parse = move |text: &[u8]| text::parse_decimal(trim(text), precision, scale).map(R::wrap);
            by(move |column| parse_or_null(column, parse))
        }),
        Date => by(|column| parse_or_null(column, parse_date)),
        Timestamp => by(|column| parse_or_null(column, parse_timestamp)),
        IntervalYearMonth => by(|column| parse_or_null(column, |text| text::parse_interval_year_month(trim(text)))),
        IntervalDayTime => by(|column| parse_or_null(column, |text| text::parse_interval_day_time(trim(text)))),
        _ => None,
    }
}

fn is_truthy(text: &[u8]) -> bool {
    !["", "0", "no", "off", "false"].iter().any(|word| text.eq_ignore_ascii_case(word.as_bytes()))
}

#[inline]
fn parse_date(text: &[u8]) -> Option<i64> {
    text::parse_date(text).or_else(|| Some(text::split_timestamp(parse_timestamp(text)?).0))
}

#[inline]
fn parse_timestamp(text: &[u8]) -> Option<i128> {
    text::parse_timestamp(text).or_else(|| parse_loose_timestamp(trim(text)))
}

/// Digits past the nanosecond and a time zone are dropped. So are words after a date, but never a time of day.
#[cold]
fn parse_loose_timestamp(text: &[u8]) -> Option<i128> {
    let Some(time) = text.iter().position(|&byte| byte == b':') else {
        return Some(i128::from(text::parse_date(text)?) * NANOS_PER_DAY);
    };
    let zone = text[time..].iter().position(|&byte| !(byte.is_ascii_digit() || byte == b':' || byte == b'.'));
    let (local, zone) = text.split_at(zone.map_or(text.len(), |zone| time + zone));
    let end = local.iter().position(|&byte| byte == b'.').map_or(local.len(), |point| local.len().min(point + 10));
    let time = text::parse_timestamp(&local[..end])?;
    let word = trim(zone).split(|&byte| byte == b' ').next().unwrap_or_default().to_ascii_lowercase();
    match (&word[..], text::split_timestamp(time).1 / 3600) {
        (b"pm", ..12) => Some(time + NANOS_PER_DAY / 2),
        (b"am", 12) => Some(time - NANOS_PER_DAY / 2),
        (b"am", 13..) => None,
        _ => Some(time),
    }
}
