//! The loop that writes rows of primitive values, without looking into them.
//!
//! The branch on a column's kind repeats with each row, so the processor predicts it. Turning each column into text
//! first and joining the cells afterwards measured a quarter slower.

use arrow_array::Array;

use crate::column::{Buffer, INLINE_BYTES, NullBuffer};
use crate::text::number::write_front;
use crate::text::{
    write_base64, write_date, write_decimal, write_double, write_integer, write_scalar, write_timestamp,
};
use crate::{Batch, Column, ColumnExt, DataType, Field};

/// Strings up to this long are copied as this many bytes, which needs no call.
const WIDE_COPY: usize = 64;

/// One column of a batch, with its type looked up once.
enum Cells<'a> {
    Integers(&'a [i64]),
    Strings(&'a [u128], &'a [Buffer]),
    Rarer(RarerCells<'a>),
}

enum RarerCells<'a> {
    Doubles(&'a [f64]),
    Decimals(&'a [i128], u8),
    Dates(&'a [i64]),
    Timestamps(&'a [i128]),
    Other(&'a Column, &'a DataType),
}

impl<'a> RarerCells<'a> {
    fn new(column: &'a Column, data_type: &'a DataType) -> Self {
        match data_type {
            DataType::Double => Self::Doubles(column.floats().values()),
            DataType::Decimal { scale, .. } => Self::Decimals(column.wides().values(), *scale),
            DataType::Date => Self::Dates(column.ints().values()),
            DataType::Timestamp => Self::Timestamps(column.wides().values()),
            _ => Self::Other(column, data_type),
        }
    }

    /// Not inlined, so that the loop over rows keeps its registers.
    #[inline(never)]
    fn write(&self, row: usize, out: &mut Vec<u8>) {
        match *self {
            Self::Doubles(values) => write_double(values[row], out),
            Self::Decimals(values, scale) => write_decimal(values[row], scale, out),
            Self::Dates(values) => write_date(values[row], out),
            Self::Timestamps(values) => write_timestamp(values[row], out),
            Self::Other(column, data_type) => write_primitive(column, row, data_type, out),
        }
    }
}

pub(super) fn write_rows(batch: &Batch, fields: &[Field], separator: u8, null: &[u8], out: &mut Vec<u8>) {
    let columns = batch.columns().iter().zip(fields).enumerate().map(|(position, (column, field))| {
        let cells = match &field.data_type {
            data_type if data_type.is_integer() => Cells::Integers(column.ints().values()),
            DataType::String | DataType::Varchar(_) => {
                Cells::Strings(column.bytes().views(), column.bytes().data_buffers())
            }
            data_type => Cells::Rarer(RarerCells::new(column, data_type)),
        };
        let nulls = column.nulls().filter(|nulls| nulls.null_count() > 0);
        (cells, nulls, if position + 1 == batch.width() { b'\n' } else { separator })
    });
    let columns: Vec<(Cells, Option<&NullBuffer>, u8)> = columns.collect();
    let padded_null = [null, &[0; WIDE_COPY]].concat();

    for row in 0..batch.rows() {
        for (cells, nulls, end) in &columns {
            match *cells {
                _ if nulls.is_some_and(|nulls| nulls.is_null(row)) => copy(&padded_null, null.len(), out),
                Cells::Integers(values) => write_integer(values[row], out),
                Cells::Strings(views, buffers) => write_view(views[row], buffers, out),
                Cells::Rarer(ref cells) => cells.write(row, out),
            }
            out.push(*end);
        }
    }
}

pub(super) fn write_primitive(column: &Column, row: usize, data_type: &DataType, out: &mut Vec<u8>) {
    match data_type {
        DataType::Binary => write_base64(column.bytes().value(row), out),
        _ => write_scalar(column, row, data_type, out),
    }
}

#[inline(always)]
fn write_view(view: u128, buffers: &[Buffer], out: &mut Vec<u8>) {
    match view as u32 as usize {
        length @ ..=INLINE_BYTES => write_front(&(view >> 32).to_le_bytes(), length, out),
        length => copy(&buffers[(view >> 64) as u32 as usize][(view >> 96) as usize..], length, out),
    }
}

/// Appends the first `length` bytes of `source`.
#[inline(always)]
fn copy(source: &[u8], length: usize, out: &mut Vec<u8>) {
    match source.first_chunk::<WIDE_COPY>() {
        Some(wide) if length <= WIDE_COPY => write_front(wide, length, out),
        _ => out.extend_from_slice(&source[..length]),
    }
}
