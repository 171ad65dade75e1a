//! From the spans of one column to its values.
//!
//! A quick parser goes over all rows first and leaves a mask of those it could not read. Only these are compared with
//! the text for NULL, and only what is left after that reaches the full parser.

use std::ops::Range;

use super::numbers::{self, Decimals};
use super::quick::GROUP;
use super::{Span, Syntax, quick};
use crate::column::{self, BooleanBuffer, Buffer, BytesBuilder, NullBuffer, Unscaled, ViewBuilder};
use crate::text::{
    decode_binary, fit_char, fit_varchar, has_digits_past, integer_range, parse_boolean, parse_date, parse_decimal,
    parse_double, parse_float, parse_integer, parse_interval_day_time, parse_interval_year_month, parse_timestamp,
};
use crate::vector::{gather_bits, widest};
use crate::{Column, DataType, by_width};

/// Reads what it can of up to [`GROUP`] fields of a block, and returns their mask.
type GroupParser<'a, T> = &'a dyn Fn(&[u8], &[Span], &mut [T]) -> u64;

/// How many bytes of a string its type keeps.
type KeptLength<'a> = &'a dyn Fn(&[u8]) -> usize;

pub struct ColumnParser<'a> {
    pub block: &'a Buffer,
    pub syntax: &'a Syntax,
    /// Gains the fields that were hardly read as they were meant.
    pub rejects: &'a mut Vec<(Span, Flaw)>,
    /// What a value of the type at hand may lose, although it is read.
    suspected: Option<Flaw>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Flaw {
    /// It became NULL, although it was neither empty nor the text for NULL.
    Unread,
    /// An integer has one.
    Fraction,
    /// A DECIMAL has digits past this scale.
    Rounded(u8),
    /// A date does not start with four digits.
    ShortYear,
    /// It is longer than its CHAR or VARCHAR.
    Cut,
}

impl Flaw {
    fn shows_in(self, text: &[u8]) -> bool {
        match self {
            Self::Fraction => has_digits_past(text, 0),
            Self::Rounded(scale) => has_digits_past(text, scale),
            Self::ShortYear => text.trim_ascii_start().iter().take(4).any(|&byte| byte == b'-'),
            Self::Unread | Self::Cut => false,
        }
    }
}

impl<'a> ColumnParser<'a> {
    pub fn new(block: &'a Buffer, syntax: &'a Syntax, rejects: &'a mut Vec<(Span, Flaw)>) -> Self {
        Self { block, syntax, rejects, suspected: None }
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
        self.suspected = match *data_type {
            _ if data_type.is_integer() => Some(Flaw::Fraction),
            Decimal { scale, .. } => Some(Flaw::Rounded(scale)),
            Date | Timestamp if syntax.timestamp_parser.is_none() => Some(Flaw::ShortYear),
            _ => None,
        };
        match *data_type {
            Void => column::nulls(data_type, spans.len()),
            Boolean => {
                let (values, nulls) = self.slowly(spans, &|text| match text {
                    [b'1' | b't' | b'T'] if syntax.has_short_booleans => Some(true),
                    [b'0' | b'f' | b'F'] if syntax.has_short_booleans => Some(false),
                    _ => parse_boolean(text),
                });
                column::bools(BooleanBuffer::collect_bool(values.len(), |row| values[row]), nulls)
            }
            TinyInt | SmallInt | Int | BigInt => ints(self.integers(spans, data_type)),
            Float => floats(self.slowly(spans, &|text| parse_float(text).map(f64::from))),
            Double => floats(self.quickly(spans, &numbers::doubles, &parse_double)),
            Decimal { precision, scale } => {
                by_width!(data_type.layout(), T => self.decimals::<T>(spans, precision, scale))
            }
            Date => ints(self.quickly(spans, &by_group(quick::date), &parse_date)),
            Timestamp => wides(match &syntax.timestamp_parser {
                None => self.quickly(spans, &by_group(quick::timestamp), &parse_timestamp),
                Some(parser) => self.slowly(spans, &|text| parser(text).or_else(|| parse_timestamp(text))),
            }),
            IntervalYearMonth => ints(self.slowly(spans, &parse_interval_year_month)),
            IntervalDayTime => wides(self.slowly(spans, &parse_interval_day_time)),
            Binary if !syntax.has_raw_binary => {
                copied(self.block, syntax, spans, &mut |_, text, out| decode_binary(text, out))
            }
            String | Binary => self.strings(spans, None),
            Char(length) => self.strings(spans, Some(&|text| fit_char(text, length).len())),
            Varchar(length) => self.strings(spans, Some(&|text| fit_varchar(text, length).len())),
            Array(ref item) => self.array(spans, item, level),
            Map(ref key, ref value) => self.map(spans, key, value, level),
            Struct(ref fields) => self.structure(spans, fields, level),
        }
    }

    fn integers(&mut self, spans: &[Span], data_type: &DataType) -> (Vec<i64>, Option<NullBuffer>) {
        let range = integer_range(data_type);
        let full = &|text: &[u8]| parse_integer(text).filter(|value| range.contains(value));
        let quick = |data: &[u8], spans: &[Span], values: &mut [i64]| {
            let valid = numbers::integers(data, spans, *range.end(), values);
            let is_long = |span: &Span| span.length > numbers::MAX_BYTES;
            if valid != u64::MAX
                && *data_type == DataType::BigInt
                && spans.iter().fold(false, |any, span| any | is_long(span))
            {
                return by_group(quick::integer::<3>)(data, spans, values);
            }
            valid
        };
        self.quickly(spans, &quick, full)
    }

    fn decimals<T: Unscaled>(&mut self, spans: &[Span], precision: u8, scale: u8) -> Column {
        let decimals = Decimals::new(precision, scale);
        let quick = |data: &[u8], spans: &[Span], values: &mut [T]| decimals.read(data, spans, values);
        let (values, nulls) = self.quickly(spans, &quick, &|text| parse_decimal(text, precision, scale).map(T::wrap));
        T::column(values, nulls)
    }

    fn quickly<T: Copy + Default>(
        &mut self,
        spans: &[Span],
        quick: GroupParser<T>,
        full: &dyn Fn(&[u8]) -> Option<T>,
    ) -> (Vec<T>, Option<NullBuffer>) {
        // A quick parser would take NULL DEFINED AS '0' for a number.
        if self.syntax.null.as_deref().and_then(full).is_some() {
            return self.slowly(spans, full);
        }
        let mut values = vec![T::default(); spans.len()];
        let groups = spans.chunks(GROUP).zip(values.chunks_mut(GROUP));
        let valid = groups.map(|(spans, values)| quick(self.block, spans, values)).collect();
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
                let flaw = match parsed {
                    Some(_) => self.suspected.filter(|flaw| flaw.shows_in(text)),
                    None => (!text.is_empty()).then_some(Flaw::Unread),
                };
                self.rejects.extend(flaw.map(|flaw| (spans[row], flaw)));
                if let Some(value) = parsed {
                    (values[row], *valid) = (value, *valid | 1 << row);
                }
            }
        }
        (values, null_buffer(valid, spans.len()))
    }

    /// Which fields are missing or spell NULL.
    pub fn nulls(&self, spans: &[Span]) -> Option<NullBuffer> {
        let nulls = NullTest::new(self.block, self.syntax);
        let valid = spans.chunks(GROUP).map(|spans| {
            let mut flags = [0; GROUP];
            widest(|| {
                for (flag, span) in flags.iter_mut().zip(spans) {
                    *flag = u8::from(span.is_missing() | (span.length == nulls.length));
                }
            });
            !nulls.among(spans, gather_bits(&flags))
        });
        null_buffer(valid.collect(), spans.len())
    }

    fn strings(&mut self, spans: &[Span], fit: Option<KeptLength>) -> Column {
        let (block, syntax, nulls) = (self.block, self.syntax, self.nulls(spans));
        let (data, rejects) = (block.as_slice(), &mut *self.rejects);
        let is_valid = |row| nulls.as_ref().is_none_or(|nulls| nulls.is_valid(row));
        let mut kept_length = |row: usize, text: &[u8]| {
            let length = fit.map_or(text.len(), |fit| fit(text));
            if text[length..].iter().any(|&byte| byte != b' ') && is_valid(row) {
                rejects.push((spans[row], Flaw::Cut));
            }
            length
        };
        if let Some(escape) = syntax.escape
            && (0..spans.len()).any(|row| is_valid(row) && data[spans[row].range()].contains(&escape))
        {
            return copied(block, syntax, spans, &mut |row, text, out| {
                let start = out.len();
                unescape(text, escape, out);
                out.truncate(start + kept_length(row, &out[start..]));
            });
        }
        let mut views = ViewBuilder::new(block, spans.len());
        let ranges = spans.iter().map(|span| span.range());
        let fitted = |(row, range): (_, Range<usize>)| range.start..range.start + kept_length(row, &data[range]);
        match fit {
            None => views.extend(ranges),
            Some(_) => views.extend(ranges.enumerate().map(fitted)),
        }
        views.finish(nulls)
    }
}

/// Takes a row and its field, and appends the value.
type Rewrite<'a> = &'a mut dyn FnMut(usize, &[u8], &mut Vec<u8>);

fn copied(block: &Buffer, syntax: &Syntax, spans: &[Span], write: Rewrite) -> Column {
    let nulls = NullTest::new(block, syntax);
    let mut values = BytesBuilder::with_capacity(spans.len());
    for (row, &span) in spans.iter().enumerate() {
        values.push_with(|out| (!nulls.is_null(span)).then(|| write(row, &block[span.range()], out)).is_some());
    }
    values.finish()
}

fn by_group<T: Default>(parse: impl Fn(&[u8], Span) -> Option<(T, bool)>) -> impl Fn(&[u8], &[Span], &mut [T]) -> u64 {
    move |data, spans, values| quick::each(spans, values, |span| parse(data, span))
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
