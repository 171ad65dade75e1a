//! Encoding the values of one type that are not NULL.

use arrow_array::Array;
use itertools::Itertools;
use mr_core::column::Native;
use mr_core::text::NANOS_PER_SECOND;
use mr_core::{Column, ColumnExt, DataType, by_width};

use super::stream::{BitWriter, Layout, StreamWriter};
use super::strings::{CodedStrings, DirectStrings};
use crate::columnar::{ORC_EPOCH, ORC_LATE_NANOS};
use crate::orc::proto::{ColumnEncoding, EncodingKind, StreamKind};
use crate::orc::runs::{Sign, write_bytes, write_decimals, write_integers};

pub enum ValueWriter {
    Booleans(BitWriter),
    Direct(DirectStrings),
    Coded(CodedStrings),
    /// Any other type's streams, in the row index's order.
    Streams(Vec<StreamWriter>),
}

impl ValueWriter {
    pub fn new(data_type: &DataType) -> Self {
        use StreamKind::{Data, Length, Secondary};
        let streams: &[(StreamKind, Layout)] = match data_type {
            DataType::Boolean => return Self::Booleans(BitWriter::new()),
            DataType::Binary => return Self::Direct(DirectStrings::new()),
            DataType::String | DataType::Char(_) | DataType::Varchar(_) => return Self::Coded(CodedStrings::default()),
            DataType::Struct(_) => &[],
            DataType::Array(_) | DataType::Map(..) => &[(Length, Layout::Runs)],
            DataType::Float | DataType::Double => &[(Data, Layout::Bytes)],
            DataType::Decimal { .. } => &[(Data, Layout::Bytes), (Secondary, Layout::Runs)],
            DataType::Timestamp => &[(Data, Layout::Runs), (Secondary, Layout::Runs)],
            _ => &[(Data, Layout::Runs)],
        };
        Self::Streams(streams.iter().map(|&(kind, layout)| StreamWriter::new(kind, layout)).collect())
    }

    /// Returns the values, or just those that are new to the group if it knows them.
    pub fn write(&mut self, values: &Column, data_type: &DataType, zone_offset: i64) -> Column {
        match self {
            Self::Booleans(bits) => bits.append(values.bools().values()),
            Self::Direct(strings) => strings.write(values),
            Self::Coded(strings) => return strings.write(values),
            Self::Streams(streams) => match &mut streams[..] {
                [data, second] => write_pairs(values, data_type, zone_offset, &mut data.bytes, &mut second.bytes),
                [data] => write_numbers(values, data_type, &mut data.bytes),
                _ => {}
            },
        }
        values.clone()
    }

    /// See [`CodedStrings::end_group`].
    pub fn end_group(&mut self, most_distinct: f64) {
        match self {
            Self::Booleans(bits) => bits.end_group(),
            Self::Direct(strings) => strings.streams().into_iter().for_each(StreamWriter::end_group),
            Self::Streams(streams) => streams.iter_mut().for_each(StreamWriter::end_group),
            Self::Coded(strings) => {
                if let Some(direct) = strings.end_group(most_distinct) {
                    *self = Self::Direct(direct);
                }
            }
        }
    }

    pub fn memory(&self) -> usize {
        match self {
            Self::Booleans(bits) => bits.memory(),
            Self::Direct(strings) => strings.memory(),
            Self::Coded(strings) => strings.memory(),
            Self::Streams(streams) => streams.iter().map(|stream| stream.bytes.len()).sum(),
        }
    }

    pub fn encoding(&self, data_type: &DataType) -> ColumnEncoding {
        use DataType::{Boolean, Double, Float, Struct, TinyInt};
        let (kind, dictionary_size) = match (self, data_type) {
            (Self::Coded(strings), _) => (EncodingKind::DictionaryV2, Some(strings.entries() as u32)),
            (_, Struct(_) | Boolean | TinyInt | Float | Double) => (EncodingKind::Direct, None),
            _ => (EncodingKind::DirectV2, None),
        };
        ColumnEncoding { kind: Some(kind.into()), dictionary_size, bloom_encoding: None }
    }

    pub fn into_streams(self) -> Vec<StreamWriter> {
        match self {
            Self::Booleans(bits) => vec![bits.finish(StreamKind::Data)],
            Self::Direct(strings) => strings.into_streams().into(),
            Self::Coded(strings) => strings.into_streams().into(),
            Self::Streams(streams) => streams,
        }
    }
}

fn write_numbers(values: &Column, data_type: &DataType, out: &mut Vec<u8>) {
    match data_type {
        DataType::TinyInt => write_bytes(&values.ints().values().iter().map(|&n| n as u8).collect_vec(), out),
        DataType::Float => out.extend(values.floats().values().iter().flat_map(|&x| (x as f32).to_le_bytes())),
        DataType::Double => out.extend(values.floats().values().iter().flat_map(|x| x.to_le_bytes())),
        DataType::Array(_) | DataType::Map(..) => {
            let lengths = values.lists().offsets().lengths().map(|length| length as i64);
            write_integers(&lengths.collect_vec(), Sign::Unsigned, out);
        }
        _ => write_integers(values.ints().values(), Sign::Signed, out),
    }
}

/// `zone_offset` is how many seconds the stripe's zone is ahead of UTC.
fn write_pairs(values: &Column, data_type: &DataType, zone_offset: i64, data: &mut Vec<u8>, second: &mut Vec<u8>) {
    if let DataType::Decimal { scale, .. } = data_type {
        by_width!(values.layout(), T => write_decimals(T::values(values), data));
        write_integers(&vec![(*scale).into(); values.len()], Sign::Signed, second);
    } else {
        let times = values.wides().values().iter().map(|&time| split_time(time, zone_offset));
        let (seconds, nanos): (Vec<_>, Vec<_>) = times.unzip();
        write_integers(&seconds, Sign::Signed, data);
        write_integers(&nanos, Sign::Unsigned, second);
    }
}

/// The seconds since ORC's epoch, and the nanoseconds with the count of their trailing zeros in the lowest three bits.
fn split_time(time: i128, zone_offset: i64) -> (i64, i64) {
    let second = match i64::try_from(time) {
        Ok(time) => time.div_euclid(NANOS_PER_SECOND as i64),
        Err(_) => time.div_euclid(NANOS_PER_SECOND) as i64,
    };
    let nanos = time - i128::from(second) * NANOS_PER_SECOND;
    let is_late = second < zone_offset && nanos >= ORC_LATE_NANOS;
    let (mut digits, mut zeros) = (nanos as i64, 0);
    if digits != 0 && digits % 100 == 0 {
        (digits, zeros) = (digits / 100, 1);
        while digits % 10 == 0 && zeros < 7 {
            (digits, zeros) = (digits / 10, zeros + 1);
        }
    }
    (second + i64::from(is_late) - ORC_EPOCH, digits << 3 | zeros)
}
