//! Values in Parquet's PLAIN encoding, as in a dictionary or a page without one. Only those asked for are decoded.

use std::sync::Arc;

use arrow_array::{FixedSizeBinaryArray, Float32Array, Int32Array};
use arrow_buffer::Buffer;
use mr_core::column::{self, ViewBuilder};
use mr_core::{Column, DataType, Result};
use parquet::basic::Type as Physical;
use parquet::schema::types::ColumnDescriptor;

use crate::columnar::{Places, Stored, corrupt};

/// How a value is laid out, and which array it becomes.
#[derive(Clone, Copy)]
pub enum Kind {
    Int32,
    Int64,
    Float,
    Double,
    /// A big-endian number of so many bytes.
    Decimal(usize),
    Fixed(usize),
    /// A length of four bytes, and then so many more.
    Bytes,
}

impl Kind {
    /// Nothing for the types that are left to the library.
    pub fn of(column: &ColumnDescriptor, stored: &Stored) -> Option<Self> {
        let Stored::Primitive(_, data_type) = stored else { return None };
        let is_decimal = matches!(data_type, DataType::Decimal { .. }) && column.type_precision() > 0;
        Some(match (column.physical_type(), column.type_length()) {
            (Physical::FIXED_LEN_BYTE_ARRAY, width @ 1..=16) if is_decimal => Self::Decimal(width as usize),
            (Physical::INT32, _) => Self::Int32,
            (Physical::INT64, _) => Self::Int64,
            (Physical::INT96, _) => Self::Fixed(12),
            (Physical::FLOAT, _) => Self::Float,
            (Physical::DOUBLE, _) => Self::Double,
            (Physical::BYTE_ARRAY, _) if !is_decimal => Self::Bytes,
            _ => return None,
        })
    }

    fn least_bytes(self) -> usize {
        match self {
            Self::Int32 | Self::Float | Self::Bytes => 4,
            Self::Int64 | Self::Double => 8,
            Self::Decimal(width) | Self::Fixed(width) => width,
        }
    }
}

pub struct Plain {
    kind: Kind,
    bytes: Buffer,
    pub count: usize,
    /// For [`Kind::Bytes`], where each value's length is, and where the last value ends.
    starts: Vec<u32>,
}

impl Plain {
    /// Fails unless `bytes` hold `count` values.
    pub fn new(kind: Kind, bytes: Buffer, count: usize) -> Result<Self> {
        let too_short = || corrupt("a page ends before its last value");
        if count > bytes.len() / kind.least_bytes() {
            return Err(too_short());
        }
        let starts = if let Kind::Bytes = kind { starts(&bytes, count).ok_or_else(too_short)? } else { vec![] };
        Ok(Self { kind, bytes, count, starts })
    }

    /// An array that [`crate::columnar::decode`] takes. `places` are below `count`, in any order.
    pub fn read(&self, places: &Places) -> Column {
        match self.kind {
            Kind::Int32 => Arc::new(Int32Array::from(places.numbers(&self.bytes, i32::from_le_bytes))),
            Kind::Int64 => column::ints(places.numbers(&self.bytes, i64::from_le_bytes), None),
            Kind::Float => Arc::new(Float32Array::from(places.numbers(&self.bytes, f32::from_le_bytes))),
            Kind::Double => column::floats(places.numbers(&self.bytes, f64::from_le_bytes), None),
            Kind::Decimal(width @ ..=8) => {
                let number = |at| i64::from_be_bytes(padded(&self.bytes[at * width..])) >> (64 - 8 * width);
                column::ints(places.map(number), None)
            }
            Kind::Decimal(width) => {
                let number = |at| i128::from_be_bytes(padded(&self.bytes[at * width..])) >> (128 - 8 * width);
                column::wides(places.map(number), None)
            }
            Kind::Fixed(width) => {
                let values = places.map(|at| &self.bytes[at * width..][..width]).concat();
                Arc::new(FixedSizeBinaryArray::new(width as i32, Buffer::from_vec(values), None))
            }
            Kind::Bytes => {
                let mut views = ViewBuilder::new(&self.bytes, places.len());
                let value = |at: usize| self.starts[at] as usize + 4..self.starts[at + 1] as usize;
                match places {
                    Places::Span(span) => views.extend(span.clone().map(value)),
                    Places::Listed(listed) => views.extend(listed.iter().map(|&at| value(at as usize))),
                }
                views.finish(None)
            }
        }
    }
}

fn starts(bytes: &[u8], count: usize) -> Option<Vec<u32>> {
    let (mut starts, mut at) = (Vec::with_capacity(count + 1), 0);
    for _ in 0..count {
        starts.push(at as u32);
        at += 4 + u32::from_le_bytes(*bytes.get(at..)?.first_chunk()?) as usize;
    }
    starts.push(at as u32);
    (at <= bytes.len()).then_some(starts)
}

/// The first `N` bytes, with zeros for those that are not there.
fn padded<const N: usize>(bytes: &[u8]) -> [u8; N] {
    bytes.first_chunk().copied().unwrap_or_else(|| {
        let mut word = [0; N];
        word[..bytes.len()].copy_from_slice(bytes);
        word
    })
}
