//! Encoding columns into the streams of a stripe.

use arrow_array::Array;
use arrow_buffer::BooleanBufferBuilder;
use mr_core::column::BytesBuilder;
use mr_core::text::{NANOS_PER_SECOND, write_char};
use mr_core::{Column, ColumnExt, DataType};
use orc_rust::proto::r#type::Kind;
use orc_rust::proto::{ColumnEncoding, Type, column_encoding, stream};

use super::runs::{Sign, write_bits, write_bytes, write_integers, write_varint, zigzag};
use super::statistics::Tally;
use crate::columnar::{ORC_EPOCH, ORC_LATE_NANOS, items_of, without_nulls};

/// The open stripe of one type in the file's tree.
pub struct ColumnWriter {
    pub data_type: DataType,
    pub children: Vec<usize>,
    pub tally: Tally,
    present: BooleanBufferBuilder,
    has_null: bool,
    booleans: BooleanBufferBuilder,
    data: Vec<u8>,
    /// Lengths, scales or nanoseconds.
    second: Vec<u8>,
}

/// Adds writers for a type and all below it, in pre-order, and returns the number of the first.
pub fn add_writers(data_type: &DataType, writers: &mut Vec<ColumnWriter>) -> usize {
    let number = writers.len();
    writers.push(ColumnWriter {
        data_type: data_type.clone(),
        children: vec![],
        tally: Tally::default(),
        present: BooleanBufferBuilder::new(0),
        has_null: false,
        booleans: BooleanBufferBuilder::new(0),
        data: vec![],
        second: vec![],
    });
    let children: Vec<&DataType> = match data_type {
        DataType::Array(item) => vec![item],
        DataType::Map(key, value) => vec![key, value],
        DataType::Struct(fields) => fields.iter().map(|field| &field.data_type).collect(),
        _ => vec![],
    };
    writers[number].children = children.into_iter().map(|child| add_writers(child, writers)).collect();
    number
}

/// The values that a type's children get: nothing for a row that is NULL. `values` holds no NULLs.
pub fn parts_of(values: &Column, data_type: &DataType) -> Vec<Column> {
    match data_type {
        DataType::Array(_) => vec![items_of(values)],
        DataType::Map(..) => items_of(values).structs().columns().to_vec(),
        DataType::Struct(_) => values.structs().columns().to_vec(),
        _ => vec![],
    }
}

/// `zone_offset` is how many seconds the stripe's zone is ahead of UTC.
pub fn write_column(writers: &mut [ColumnWriter], number: usize, column: &Column, zone_offset: i64) {
    let writer = &mut writers[number];
    match column.nulls() {
        Some(nulls) => writer.present.append_buffer(nulls.inner()),
        None => writer.present.append_n(column.len(), true),
    }
    writer.has_null |= column.null_count() > 0;
    let values = match writer.data_type {
        DataType::Char(length) => padded(&without_nulls(column), length),
        _ => without_nulls(column),
    };
    writer.tally.add(&values, column.null_count() > 0);
    writer.encode(&values, zone_offset);
    for (child, part) in writer.children.clone().into_iter().zip(parts_of(&values, &writer.data_type)) {
        write_column(writers, child, &part, zone_offset);
    }
}

fn padded(values: &Column, length: u32) -> Column {
    let mut builder = BytesBuilder::with_capacity(values.len());
    for value in values.bytes().bytes_iter() {
        builder.push_with(|out| {
            write_char(value, length, out);
            true
        });
    }
    builder.finish()
}

/// The seconds since ORC's epoch, and the nanoseconds with the count of their trailing zeros in the lowest three bits.
fn split_time(time: i128, zone_offset: i64) -> (i64, i64) {
    let (second, nanos) = (time.div_euclid(NANOS_PER_SECOND) as i64, time.rem_euclid(NANOS_PER_SECOND));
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

impl ColumnWriter {
    fn encode(&mut self, values: &Column, zone_offset: i64) {
        let (data, second) = (&mut self.data, &mut self.second);
        match &self.data_type {
            DataType::Boolean => self.booleans.append_buffer(values.bools().values()),
            DataType::TinyInt => {
                write_bytes(&values.ints().values().iter().map(|&n| n as u8).collect::<Vec<_>>(), data)
            }
            DataType::Float => data.extend(values.floats().values().iter().flat_map(|&x| (x as f32).to_le_bytes())),
            DataType::Double => data.extend(values.floats().values().iter().flat_map(|x| x.to_le_bytes())),
            DataType::Decimal { scale, .. } => {
                values.wides().values().iter().for_each(|&unscaled| write_varint(zigzag(unscaled), data));
                write_integers(&vec![(*scale).into(); values.len()], Sign::Signed, second);
            }
            DataType::Timestamp => {
                let times = values.wides().values().iter().map(|&time| split_time(time, zone_offset));
                let (seconds, nanos): (Vec<_>, Vec<_>) = times.unzip();
                write_integers(&seconds, Sign::Signed, data);
                write_integers(&nanos, Sign::Unsigned, second);
            }
            DataType::String | DataType::Char(_) | DataType::Varchar(_) | DataType::Binary => {
                values.bytes().bytes_iter().for_each(|value| data.extend_from_slice(value));
                write_integers(&values.bytes().lengths().map(i64::from).collect::<Vec<_>>(), Sign::Unsigned, second);
            }
            DataType::Array(_) | DataType::Map(..) => {
                let lengths: Vec<_> = values.lists().offsets().lengths().map(|length| length as i64).collect();
                write_integers(&lengths, Sign::Unsigned, second);
            }
            DataType::Struct(_) => {}
            _ => write_integers(values.ints().values(), Sign::Signed, data),
        }
    }

    pub fn memory(&self) -> usize {
        (self.present.len() + self.booleans.len()) / 8 + self.data.len() + self.second.len()
    }

    /// Ends the stripe, and gives its streams before compression.
    pub fn take_streams(&mut self) -> Vec<(stream::Kind, Vec<u8>)> {
        use stream::Kind::{Data, Length, Present, Secondary};
        let (mut data, second) = (std::mem::take(&mut self.data), std::mem::take(&mut self.second));
        write_bits(self.booleans.finish().values(), &mut data);
        let mut streams = match self.kind() {
            Kind::Struct => vec![],
            Kind::List | Kind::Map => vec![(Length, second)],
            Kind::Decimal | Kind::Timestamp => vec![(Data, data), (Secondary, second)],
            Kind::String | Kind::Char | Kind::Varchar | Kind::Binary => vec![(Data, data), (Length, second)],
            _ => vec![(Data, data)],
        };
        let present = self.present.finish();
        if std::mem::take(&mut self.has_null) {
            streams.insert(0, (Present, vec![]));
            write_bits(present.values(), &mut streams[0].1);
        }
        streams
    }

    /// How many numbers a row index needs for a place in this stream, beyond those that find a byte.
    pub fn positions_within_run(&self, stream: stream::Kind) -> usize {
        match (stream, self.kind()) {
            (stream::Kind::Present, _) | (stream::Kind::Data, Kind::Boolean) => 2,
            (stream::Kind::Data, Kind::Float | Kind::Double | Kind::Decimal) => 0,
            (stream::Kind::Data, Kind::String | Kind::Char | Kind::Varchar | Kind::Binary) => 0,
            _ => 1,
        }
    }

    pub fn encoding(&self) -> ColumnEncoding {
        let has_integers =
            !matches!(self.kind(), Kind::Struct | Kind::Boolean | Kind::Byte | Kind::Float | Kind::Double);
        let kind = if has_integers { column_encoding::Kind::DirectV2 } else { column_encoding::Kind::Direct };
        ColumnEncoding { kind: Some(kind.into()), ..ColumnEncoding::default() }
    }

    /// The type as the footer lists it.
    pub fn description(&self) -> Type {
        let subtypes = self.children.iter().map(|&child| child as u32).collect();
        let mut out = Type { kind: Some(self.kind().into()), subtypes, ..Type::default() };
        match &self.data_type {
            DataType::Char(length) | DataType::Varchar(length) => out.maximum_length = Some(*length),
            DataType::Decimal { precision, scale } => {
                (out.precision, out.scale) = (Some((*precision).into()), Some((*scale).into()));
            }
            DataType::Struct(fields) => out.field_names = fields.iter().map(|field| field.name.clone()).collect(),
            _ => {}
        }
        out
    }

    fn kind(&self) -> Kind {
        match self.data_type {
            DataType::Boolean => Kind::Boolean,
            DataType::TinyInt => Kind::Byte,
            DataType::SmallInt => Kind::Short,
            DataType::Int => Kind::Int,
            DataType::Float => Kind::Float,
            DataType::Double => Kind::Double,
            DataType::Decimal { .. } => Kind::Decimal,
            DataType::String => Kind::String,
            DataType::Char(_) => Kind::Char,
            DataType::Varchar(_) => Kind::Varchar,
            DataType::Binary => Kind::Binary,
            DataType::Date => Kind::Date,
            DataType::Timestamp => Kind::Timestamp,
            DataType::Array(_) => Kind::List,
            DataType::Map(..) => Kind::Map,
            DataType::Struct(_) => Kind::Struct,
            _ => Kind::Long,
        }
    }
}
