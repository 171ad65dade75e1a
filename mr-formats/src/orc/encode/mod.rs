//! Encoding columns into the streams and indexes of a stripe.

mod stream;
mod strings;
mod values;

use std::mem::{replace, take};

use arrow_array::Array;
use mr_core::column::BytesBuilder;
use mr_core::text::write_char;
use mr_core::{Column, ColumnExt, DataType, Result};

use self::stream::{BitWriter, StreamWriter};
use self::values::ValueWriter;
use super::bloom::{self, BloomWriter};
use super::frame::Framing;
use super::proto::{BloomFilterIndex, ColumnEncoding, RowIndex, RowIndexEntry, StreamKind, Type, TypeKind};
use super::statistics::Tally;
use crate::columnar::{items_of, without_nulls};

/// The open stripe of one type in the file's tree.
pub struct ColumnWriter {
    pub data_type: DataType,
    children: Vec<usize>,
    present: BitWriter,
    values: ValueWriter,
    pub bloom: Option<BloomWriter>,
    group: Tally,
    stripe: Tally,
    row_index: RowIndex,
    bloom_filters: BloomFilterIndex,
}

/// Streams, compressed and end to end, with the kind and length of each.
#[derive(Default)]
pub struct Packed {
    pub bytes: Vec<u8>,
    pub streams: Vec<(StreamKind, u64)>,
}

/// What one type has in a stripe that has ended.
pub struct Finished {
    pub encoding: ColumnEncoding,
    pub tally: Tally,
    pub indexes: Packed,
    pub data: Packed,
}

/// Adds writers for a type and all below it, in pre-order, and returns the number of the first.
pub fn add_writers(data_type: &DataType, writers: &mut Vec<ColumnWriter>) -> usize {
    let number = writers.len();
    writers.push(ColumnWriter {
        data_type: data_type.clone(),
        children: vec![],
        present: BitWriter::new(),
        values: ValueWriter::new(data_type),
        bloom: None,
        group: Tally::default(),
        stripe: Tally::default(),
        row_index: RowIndex::default(),
        bloom_filters: BloomFilterIndex::default(),
    });
    writers[number].children = child_types(data_type).into_iter().map(|child| add_writers(child, writers)).collect();
    number
}

pub fn child_types(data_type: &DataType) -> Vec<&DataType> {
    match data_type {
        DataType::Array(item) => vec![item],
        DataType::Map(key, value) => vec![key, value],
        DataType::Struct(fields) => fields.iter().map(|field| &field.data_type).collect(),
        _ => vec![],
    }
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

/// The numbers of the types at and below a path such as `address.city`, whose first name is a column's.
pub fn types_at(writers: &[ColumnWriter], path: &str) -> Option<std::ops::Range<usize>> {
    let number = path.split('.').try_fold(0, |number, name| {
        let writer: &ColumnWriter = &writers[number];
        let at = match (&writer.data_type, name) {
            (DataType::Struct(fields), _) => fields.iter().position(|field| field.name.eq_ignore_ascii_case(name))?,
            (DataType::Array(_), "_elem") | (DataType::Map(..), "_key") => 0,
            (DataType::Map(..), "_value") => 1,
            _ => return None,
        };
        Some(writer.children[at])
    })?;
    let last = std::iter::successors(Some(number), |&number| writers[number].children.last().copied()).last()?;
    Some(number..last + 1)
}

/// `zone_offset` is how many seconds the stripe's zone is ahead of UTC.
pub fn write_column(writers: &mut [ColumnWriter], number: usize, column: &Column, zone_offset: i64) {
    let writer = &mut writers[number];
    match column.nulls() {
        Some(nulls) => writer.present.append(nulls.inner()),
        None => writer.present.append_trues(column.len()),
    }
    let values = match writer.data_type {
        DataType::Char(length) => padded(&without_nulls(column), length),
        _ => without_nulls(column),
    };
    let distinct = writer.values.write(&values, &writer.data_type, zone_offset);
    writer.group.add(&values, &distinct, column.null_count() > 0);
    if let Some(bloom) = &mut writer.bloom {
        bloom.add(&distinct, &writer.data_type);
    }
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

impl ColumnWriter {
    pub fn memory(&self) -> usize {
        self.present.memory() + self.values.memory()
    }

    /// Strings keep their dictionary if under that share of the first group's are distinct.
    pub fn end_group(&mut self, most_distinct: f64) {
        self.present.end_group();
        self.values.end_group(most_distinct);
        let tally = take(&mut self.group);
        self.stripe.merge(&tally);
        self.row_index
            .entries
            .push(RowIndexEntry { positions: vec![], statistics: Some(tally.encode(&self.data_type)) });
        self.bloom_filters.filters.extend(self.bloom.as_mut().map(BloomWriter::take));
    }

    /// The last group has ended.
    pub fn end_stripe(&mut self, framing: Framing) -> Result<Finished> {
        let (tally, mut row_index) = (take(&mut self.stripe), take(&mut self.row_index));
        let mut encoding = self.values.encoding(&self.data_type);
        let mut streams = replace(&mut self.values, ValueWriter::new(&self.data_type)).into_streams();
        let present = replace(&mut self.present, BitWriter::new());
        if tally.has_null {
            streams.insert(0, present.finish(StreamKind::Present));
        }
        let (mut indexes, mut data) = (Packed::default(), Packed::default());
        for stream in streams {
            pack(&stream, framing, &mut row_index, &mut data)?;
        }
        indexes.streams.push((StreamKind::RowIndex, framing.append_message(&row_index, &mut indexes.bytes)?));
        if self.bloom.is_some() {
            encoding.bloom_encoding = Some(bloom::ENCODING);
            let length = framing.append_message(&take(&mut self.bloom_filters), &mut indexes.bytes)?;
            indexes.streams.push((StreamKind::BloomFilterUtf8, length));
        }
        Ok(Finished { encoding, tally, indexes, data })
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

    fn kind(&self) -> TypeKind {
        match self.data_type {
            DataType::Boolean => TypeKind::Boolean,
            DataType::TinyInt => TypeKind::Byte,
            DataType::SmallInt => TypeKind::Short,
            DataType::Int => TypeKind::Int,
            DataType::Float => TypeKind::Float,
            DataType::Double => TypeKind::Double,
            DataType::Decimal { .. } => TypeKind::Decimal,
            DataType::String => TypeKind::String,
            DataType::Char(_) => TypeKind::Char,
            DataType::Varchar(_) => TypeKind::Varchar,
            DataType::Binary => TypeKind::Binary,
            DataType::Date => TypeKind::Date,
            DataType::Timestamp => TypeKind::Timestamp,
            DataType::Array(_) => TypeKind::List,
            DataType::Map(..) => TypeKind::Map,
            DataType::Struct(_) => TypeKind::Struct,
            _ => TypeKind::Long,
        }
    }
}

/// Compresses a stream, which settles its positions in the row index.
fn pack(stream: &StreamWriter, framing: Framing, row_index: &mut RowIndex, data: &mut Packed) -> Result<()> {
    let chunks = framing.append(&stream.bytes, &mut data.bytes)?;
    data.streams.push((stream.kind, chunks.end()));
    for (entry, &start) in row_index.entries.iter_mut().zip(&stream.starts) {
        if let Some(within) = stream.positions_within(start) {
            framing.push_byte_position(&chunks, start.byte, &mut entry.positions);
            entry.positions.extend(within);
        }
    }
    Ok(())
}
