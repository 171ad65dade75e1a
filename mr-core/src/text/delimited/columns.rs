//! From the spans of one column to its values.
//!
//! A quick parser goes over all rows first and leaves a mask of those it could not read. Only these are compared with
//! the text for NULL, and only what is left after that reaches the full parser.

use std::hint::select_unpredictable;

use super::scan::gather_bits;
use super::{Span, Syntax, quick};
use crate::column::{self, BooleanBuffer, Buffer, BytesBuilder, NullBuffer, ViewBuilder};
use crate::text::{
    decode_binary, fit_char, fit_varchar, integer_range, parse_boolean, parse_date, parse_decimal, parse_double,
    parse_float, parse_integer, parse_interval_day_time, parse_interval_year_month, parse_timestamp,
};
use crate::{Column, DataType};

/// The rows that one word of a mask covers.
const GROUP: usize = 64;

pub struct ColumnParser<'a> {
    pub block: &'a Buffer,
    pub syntax: &'a Syntax,
    /// Gains the fields that became NULL although they were neither empty nor the text for NULL, and those that were
    /// hardly read as they were meant: an integer with a fraction, a date that does not start with four digits.
    pub rejects: &'a mut Vec<Span>,
    is_doubtful: fn(&[u8]) -> bool,
}

impl<'a> ColumnParser<'a> {
    pub fn new(block: &'a Buffer, syntax: &'a Syntax, rejects: &'a mut Vec<Span>) -> Self {
        Self { block, syntax, rejects, is_doubtful: |_| false }
    }

    pub fn parse(&mut self, spans: &[Span], data_type: &DataType) -> Column {
        self.parse_at(spans, data_type, 1)
    }

    /// `level` is the number of separators in use around the values.
    pub(super) fn parse_at(&mut self, spans: &[Span], data_type: &DataType, level: usize) -> Column {
        use DataType::*;
        let syntax = self.syntax;
        let ints = |(values, nulls)| column::ints(values, nulls);
        let floats = |(values, nulls)| column::floats(values, nulls);
        let wides = |(values, nulls)| column::wides(values, nulls);
        self.is_doubtful = match data_type {
            _ if data_type.is_integer() => has_fraction,
            Date | Timestamp if syntax.timestamp_parser.is_none() => has_short_year,
            _ => |_| false,
        };
        match *data_type {
            Void => column::nulls(data_type, spans.len()),
            Boolean => {
                let otherwise = syntax.has_java_values.then_some(false);
                let (values, nulls) = self.slowly(spans, &|text| parse_boolean(text).or(otherwise));
                column::bools(BooleanBuffer::collect_bool(values.len(), |row| values[row]), nulls)
            }
            TinyInt | SmallInt | Int | BigInt => ints(self.integers(spans, data_type)),
            Float => floats(self.slowly(spans, &|text| parse_float(text).map(f64::from))),
            Double => floats(self.quickly(spans, quick::double, &parse_double)),
            Decimal { precision, scale } => {
                let quick = move |data: &[u8], span| quick::decimal(data, span, precision, scale);
                wides(self.quickly(spans, quick, &|text| parse_decimal(text, precision, scale)))
            }
            Date => ints(self.quickly(spans, quick::date, &parse_date)),
            Timestamp => wides(match &syntax.timestamp_parser {
                None => self.quickly(spans, quick::timestamp, &parse_timestamp),
                Some(parser) => self.slowly(spans, &|text| parser(text).or_else(|| parse_timestamp(text))),
            }),
            IntervalYearMonth => ints(self.slowly(spans, &parse_interval_year_month)),
            IntervalDayTime => wides(self.slowly(spans, &parse_interval_day_time)),
            Binary if !syntax.has_java_values => self.copied(spans, &decode_binary),
            String | Binary => self.strings(spans, |text| text),
            Char(length) => self.strings(spans, |text| fit_char(text, length)),
            Varchar(length) => self.strings(spans, |text| fit_varchar(text, length)),
            Array(ref item) => self.array(spans, item, level),
            Map(ref key, ref value) => self.map(spans, key, value, level),
            Struct(ref fields) => self.structure(spans, fields, level),
        }
    }

    fn integers(&mut self, spans: &[Span], data_type: &DataType) -> (Vec<i64>, Option<NullBuffer>) {
        let range = integer_range(data_type);
        let max = range.end().cast_unsigned();
        let full = &|text: &[u8]| parse_integer(text).filter(|value| range.contains(value));
        match spans.iter().fold(0, |longest, span| longest.max(span.length)) {
            ..=8 => self.quickly(spans, move |data, span| quick::integer::<1>(data, span, max), full),
            9..=16 => self.quickly(spans, move |data, span| quick::integer::<2>(data, span, max), full),
            _ => self.quickly(spans, move |data, span| quick::integer::<3>(data, span, max), full),
        }
    }

    #[inline(never)]
    fn quickly<T: Copy + Default>(
        &mut self,
        spans: &[Span],
        quick: impl Fn(&[u8], Span) -> Option<(T, bool)>,
        full: &dyn Fn(&[u8]) -> Option<T>,
    ) -> (Vec<T>, Option<NullBuffer>) {
        // A quick parser would take NULL DEFINED AS '0' for a number.
        if self.syntax.null.as_deref().and_then(full).is_some() {
            return self.slowly(spans, full);
        }
        let data = self.block.as_slice();
        let mut values = vec![T::default(); spans.len()];
        let mut valid = Vec::with_capacity(spans.len().div_ceil(GROUP));
        for (spans, values) in spans.chunks(GROUP).zip(values.chunks_mut(GROUP)) {
            let mut flags = [0; GROUP];
            for ((&span, value), flag) in spans.iter().zip(values).zip(&mut flags) {
                if let Some((parsed, holds)) = quick(data, span) {
                    (*value, *flag) = (select_unpredictable(holds, parsed, T::default()), holds.into());
                }
            }
            valid.push(gather_bits(&flags));
        }
        self.complete(spans, values, valid, full)
    }

    fn slowly<T: Copy + Default>(
        &mut self,
        spans: &[Span],
        full: &dyn Fn(&[u8]) -> Option<T>,
    ) -> (Vec<T>, Option<NullBuffer>) {
        self.complete(spans, vec![T::default(); spans.len()], vec![0; spans.len().div_ceil(GROUP)], full)
    }

    /// Fills in the values that are not yet `valid`.
    fn complete<T>(
        &mut self,
        spans: &[Span],
        mut values: Vec<T>,
        mut valid: Vec<u64>,
        full: &dyn Fn(&[u8]) -> Option<T>,
    ) -> (Vec<T>, Option<NullBuffer>) {
        let nulls = NullTest::new(self.block, self.syntax);
        for ((spans, values), valid) in spans.chunks(GROUP).zip(values.chunks_mut(GROUP)).zip(&mut valid) {
            let open = !*valid & u64::MAX >> (GROUP - spans.len());
            for row in set_bits(open & !nulls.among(spans, open)) {
                let text = &self.block[spans[row].range()];
                let parsed = full(text);
                if !text.is_empty() && (parsed.is_none() || (self.is_doubtful)(text)) {
                    self.rejects.push(spans[row]);
                }
                if let Some(value) = parsed {
                    (values[row], *valid) = (value, *valid | 1 << row);
                }
            }
        }
        (values, null_buffer(valid, spans.len()))
    }

    /// Which fields are missing or spell NULL.
    pub(super) fn nulls(&self, spans: &[Span]) -> Option<NullBuffer> {
        let nulls = NullTest::new(self.block, self.syntax);
        let valid = spans.chunks(GROUP).map(|spans| {
            let mut flags = [0; GROUP];
            for (flag, span) in flags.iter_mut().zip(spans) {
                *flag = u8::from(span.is_missing() | (span.length == nulls.length));
            }
            !nulls.among(spans, gather_bits(&flags))
        });
        null_buffer(valid.collect(), spans.len())
    }

    /// `fit` keeps a front part of a value.
    fn strings(&self, spans: &[Span], fit: impl Fn(&[u8]) -> &[u8]) -> Column {
        let data = self.block.as_slice();
        let nulls = self.nulls(spans);
        let is_valid = |row| nulls.as_ref().is_none_or(|nulls| nulls.is_valid(row));
        if let Some(escape) = self.syntax.escape
            && (0..spans.len()).any(|row| is_valid(row) && data[spans[row].range()].contains(&escape))
        {
            return self.copied(spans, &|text, out| {
                let start = out.len();
                unescape(text, escape, out);
                out.truncate(start + fit(&out[start..]).len());
            });
        }
        let mut views = ViewBuilder::new(self.block, spans.len());
        views.extend(spans.iter().map(|span| {
            let range = span.range();
            range.start..range.start + fit(&data[range]).len()
        }));
        views.finish(nulls)
    }

    fn copied(&self, spans: &[Span], write: &dyn Fn(&[u8], &mut Vec<u8>)) -> Column {
        let nulls = NullTest::new(self.block, self.syntax);
        let mut values = BytesBuilder::with_capacity(spans.len());
        for &span in spans {
            values.push_with(|out| (!nulls.is_null(span)).then(|| write(&self.block[span.range()], out)).is_some());
        }
        values.finish()
    }
}

fn has_fraction(text: &[u8]) -> bool {
    text.iter().skip_while(|&&byte| byte != b'.').any(|byte| (b'1'..=b'9').contains(byte))
}

fn has_short_year(text: &[u8]) -> bool {
    text.trim_ascii_start().iter().take(4).any(|&byte| byte == b'-')
}

/// Tells NULL fields, with one load and no branch for the usual short spellings.
struct NullTest<'a> {
    data: &'a [u8],
    text: &'a [u8],
    /// That of a missing field if no text stands for NULL.
    length: i32,
    word: u64,
    mask: u64,
}

impl<'a> NullTest<'a> {
    fn new(data: &'a [u8], syntax: &'a Syntax) -> Self {
        let text = syntax.null.as_deref().unwrap_or_default();
        let pack = |byte: fn(u8) -> u8| text.iter().take(8).rev().fold(0, |word, &at| word << 8 | u64::from(byte(at)));
        let length = if syntax.null.is_some() { text.len() as i32 } else { Span::MISSING.length };
        Self { data, text, length, word: pack(|byte| byte), mask: pack(|_| 0xff) }
    }

    #[inline(always)]
    fn is_null(&self, span: Span) -> bool {
        let start = span.start as usize;
        let starts_as_null = match self.data.get(start..start + 8).and_then(<[u8]>::first_chunk) {
            Some(word) if self.length <= 8 => u64::from_le_bytes(*word) & self.mask == self.word,
            _ => self.data[span.range()].starts_with(self.text),
        };
        span.is_missing() | (span.length == self.length) & starts_as_null
    }

    /// The mask of the NULLs among `candidates`.
    #[inline]
    fn among(&self, spans: &[Span], candidates: u64) -> u64 {
        set_bits(candidates).fold(0, |nulls, row| nulls | u64::from(self.is_null(spans[row])) << row)
    }
}

#[inline(always)]
fn set_bits(mut mask: u64) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let lowest = (mask != 0).then(|| mask.trailing_zeros() as usize);
        mask &= mask.wrapping_sub(1);
        lowest
    })
}

fn null_buffer(valid: Vec<u64>, rows: usize) -> Option<NullBuffer> {
    Some(NullBuffer::new(BooleanBuffer::new(Buffer::from_vec(valid), 0, rows))).filter(|nulls| nulls.null_count() > 0)
}

fn unescape(mut text: &[u8], escape: u8, out: &mut Vec<u8>) {
    while let Some(at) = memchr::memchr(escape, text).filter(|at| at + 1 < text.len()) {
        out.extend_from_slice(&text[..at]);
        out.push(match text[at + 1] {
            b'n' => b'\n',
            b'r' => b'\r',
            other => other,
        });
        text = &text[at + 2..];
    }
    out.extend_from_slice(text);
}
