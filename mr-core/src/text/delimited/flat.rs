//! Writing rows of primitive values, without looking into them.
//!
//! Each column that is not text already is first written on its own, integers in vectors. The loop over rows then only
//! copies, and never waits for a value's length to be worked out. Its branches repeat with each row, so they predict.

use std::hint::select_unpredictable;

use arrow_array::Array;

use super::Span;
use crate::column::{Buffer, INLINE_BYTES, NullBuffer, prefetch_ahead};
use crate::column::{Native, Unscaled};
use crate::text::number::EIGHT_DIGITS;
use crate::text::{
    write_base64, write_date, write_decimal, write_double, write_integer, write_scalar, write_timestamp,
};
use crate::vector::{validity_bytes, widest};
use crate::{Batch, Column, ColumnExt, DataType, by_width};

/// A value is copied as one of these numbers of bytes if it fits, which needs no call.
const SHORT_COPY: usize = 16;
const WIDE_COPY: usize = 64;

/// One column of a batch as text.
enum Cells<'a> {
    Strings(&'a [u128], &'a [Buffer], Option<&'a NullBuffer>),
    /// With the text for NULL among them.
    Written(Vec<u8>, Vec<Span>),
}

pub fn write_rows<'t>(
    batch: &Batch,
    types: impl Iterator<Item = &'t DataType>,
    separator: u8,
    null: &[u8],
    out: &mut Vec<u8>,
) {
    let null = &[null, &[0; WIDE_COPY]].concat()[..];
    let columns = batch.columns().iter().zip(types).enumerate().map(|(position, (column, data_type))| {
        (Cells::new(column, data_type, null), if position + 1 == batch.width() { b'\n' } else { separator })
    });
    let columns: Vec<(Cells, u8)> = columns.collect();
    let null_length = null.len() - WIDE_COPY;
    let bytes: usize = columns.iter().map(|(cells, _)| cells.most_bytes(null_length) + batch.rows()).sum();

    let start = out.len();
    out.resize(start + bytes + WIDE_COPY, 0);
    let end = widest(
        #[inline(always)]
        || {
            let (lines, mut at) = (out.as_mut_slice(), start);
            for row in 0..batch.rows() {
                for (cells, end) in &columns {
                    at += match cells {
                        Cells::Written(text, spans) => {
                            copy(&text[spans[row].start as usize..], spans[row].length as usize, &mut lines[at..])
                        }
                        Cells::Strings(.., Some(nulls)) if nulls.is_null(row) => {
                            copy(null, null_length, &mut lines[at..])
                        }
                        Cells::Strings(views, buffers, _) => {
                            prefetch_ahead(views, row, buffers);
                            copy_view(views[row], buffers, &mut lines[at..])
                        }
                    };
                    lines[at] = *end;
                    at += 1;
                }
            }
            at
        },
    );
    out.truncate(end);
}

impl<'a> Cells<'a> {
    /// `null` is followed by [`WIDE_COPY`] bytes of padding.
    fn new(column: &'a Column, data_type: &DataType, null: &[u8]) -> Self {
        let nulls = column.nulls().filter(|nulls| nulls.null_count() > 0);
        let (mut text, mut spans) = match *data_type {
            DataType::String | DataType::Varchar(_) => {
                return Self::Strings(column.bytes().views(), column.bytes().data_buffers(), nulls);
            }
            _ if data_type.is_integer() => write_integers(column.ints().values(), nulls),
            DataType::Double => write_each(column.floats().values(), nulls, write_double),
            DataType::Date => write_each(column.ints().values(), nulls, write_date),
            DataType::Timestamp => write_each(column.wides().values(), nulls, write_timestamp),
            DataType::Decimal { scale, .. } => by_width!(column.layout(), T => {
                write_each(T::values(column), nulls, |value, out| write_decimal(value.wide(), scale, out))
            }),
            _ => write_each(&Vec::from_iter(0..column.len()), nulls, |row, out| {
                write_primitive(column, row, data_type, out)
            }),
        };
        if nulls.is_some() {
            let null = Span::new(text.len()..text.len() + null.len() - WIDE_COPY);
            for (span, valid) in spans.iter_mut().zip(validity_bytes(nulls, column.len())) {
                *span = select_unpredictable(valid == 0, null, *span);
            }
        }
        text.extend_from_slice(null);
        Self::Written(text, spans)
    }

    fn most_bytes(&self, null_length: usize) -> usize {
        match self {
            Self::Written(_, spans) => spans.iter().map(|span| span.length as u32 as usize).sum(),
            Self::Strings(views, _, nulls) => {
                let values: usize = views.iter().map(|&view| view as u32 as usize).sum();
                values + nulls.map_or(0, NullBuffer::null_count) * null_length
            }
        }
    }
}

fn write_each<T: Copy>(
    values: &[T],
    nulls: Option<&NullBuffer>,
    write: impl Fn(T, &mut Vec<u8>),
) -> (Vec<u8>, Vec<Span>) {
    let mut text = Vec::with_capacity(values.len() * SHORT_COPY);
    let spans = values.iter().enumerate().map(|(row, &value)| {
        let start = text.len();
        if nulls.is_none_or(|nulls| nulls.is_valid(row)) {
            write(value, &mut text);
        }
        Span::new(start..text.len())
    });
    let spans = spans.collect();
    (text, spans)
}

/// Gives every value the same number of digits, and lets its span leave out the zeros in front.
fn write_integers(values: &[i64], nulls: Option<&NullBuffer>) -> (Vec<u8>, Vec<Span>) {
    let (lowest, highest) =
        widest(|| values.iter().fold((0, 0), |(low, high), &value| (value.min(low), value.max(high))));
    let highest = highest.cast_unsigned();
    if lowest < 0 || highest >= EIGHT_DIGITS * EIGHT_DIGITS {
        return write_each(values, nulls, write_integer);
    }
    widest(
        #[inline(always)]
        || {
            let mut spans = vec![Span::MISSING; values.len()];
            let ending_at = |end: usize, length: i32| Span { start: end as u32 - length as u32, length };
            if highest < EIGHT_DIGITS {
                let mut eights = vec![0; values.len()];
                for (row, ((&value, eight), span)) in values.iter().zip(&mut eights).zip(&mut spans).enumerate() {
                    (*eight, *span) = (value as u32, ending_at(8 * (row + 1), count_digits(value as u32)));
                }
                (write_eights(&eights), spans)
            } else {
                let split =
                    |&value: &i64| [value as u64 / EIGHT_DIGITS, value as u64 % EIGHT_DIGITS].map(|half| half as u32);
                let halves: Vec<[u32; 2]> = values.iter().map(split).collect();
                for (row, (&[high, low], span)) in halves.iter().zip(&mut spans).enumerate() {
                    let length = count_digits(if high > 0 { high } else { low }) + 8 * i32::from(high > 0);
                    *span = ending_at(16 * (row + 1), length);
                }
                (write_eights(halves.as_flattened()), spans)
            }
        },
    )
}

#[inline(always)]
fn count_digits(value: u32) -> i32 {
    let bounds = [10, 100, 1000, 10_000, 100_000, 1_000_000, 10_000_000];
    bounds.iter().fold(1, |count, &bound| count + i32::from(value.cast_signed() >= bound))
}

/// Eight digits for each number below 10^8. All arithmetic fits 32 bits, so that a vector takes eight numbers.
#[inline(always)]
fn write_eights(numbers: &[u32]) -> Vec<u8> {
    let four_digits = |value: u32| {
        let hundreds = (value * 5243) >> 19;
        let twos = hundreds | (value - hundreds * 100) << 16;
        let tens = ((twos * 103) >> 10) & 0x000f_000f;
        u64::from(tens | (twos - tens * 10) << 8 | u32::from_le_bytes(*b"0000"))
    };
    let mut text = Vec::with_capacity(8 * numbers.len() + 2 * WIDE_COPY);
    text.resize(8 * numbers.len(), 0);
    for (digits, &number) in text.as_chunks_mut().0.iter_mut().zip(numbers) {
        *digits = (four_digits(number / 10_000) | four_digits(number % 10_000) << 32).to_le_bytes();
    }
    text
}

pub(super) fn write_primitive(column: &Column, row: usize, data_type: &DataType, out: &mut Vec<u8>) {
    match data_type {
        DataType::Binary => write_base64(column.bytes().value(row), out),
        _ => write_scalar(column, row, data_type, out),
    }
}

#[inline(always)]
fn copy_view(view: u128, buffers: &[Buffer], target: &mut [u8]) -> usize {
    match view as u32 as usize {
        length @ ..=INLINE_BYTES => copy(&(view >> 32).to_le_bytes(), length, target),
        length => copy_long(&buffers[(view >> 64) as u32 as usize][(view >> 96) as usize..], length, target),
    }
}

/// Copies at least the first `length` bytes of `source`, and returns `length`.
#[inline(always)]
fn copy(source: &[u8], length: usize, target: &mut [u8]) -> usize {
    match (source.first_chunk::<SHORT_COPY>(), target.first_chunk_mut()) {
        (Some(source), Some(target)) if length <= SHORT_COPY => *target = *source,
        _ => return copy_long(source, length, target),
    }
    length
}

#[inline(always)]
fn copy_long(source: &[u8], length: usize, target: &mut [u8]) -> usize {
    match (source.first_chunk::<WIDE_COPY>(), target.first_chunk_mut()) {
        (Some(source), Some(target)) if length <= WIDE_COPY => *target = *source,
        _ => target[..length].copy_from_slice(&source[..length]),
    }
    length
}
