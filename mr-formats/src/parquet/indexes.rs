//! A column chunk's optional indexes: the bounds of its pages, and its Bloom filter.

use std::sync::Arc;

use mr_core::scan::ColumnBounds;
use mr_core::{DataType, Result, Value};
use parquet::basic::Type as Physical;
use parquet::bloom_filter::Sbbf;
use parquet::data_type::AsBytes;
use parquet::errors::Result as ParquetResult;
use parquet::file::metadata::{ColumnChunkMetaData, FileMetaData, PageIndexPolicy, ParquetMetaData};
use parquet::file::metadata::{ParquetMetaDataReader, RowGroupMetaData};
use parquet::file::page_index::column_index::ColumnIndexMetaData;
use parquet::schema::types::{SchemaDescriptor, Type};

use super::chunk_bytes::ChunkBytes;
use super::statistics::Claim;
use crate::columnar::{Encoding, Input, Section, Stored, in_library};

/// The pages of a chunk of `rows`, which is not nested. `bounds` says what to make of a page's entry.
pub fn sections(
    input: &Input,
    chunk: &ColumnChunkMetaData,
    rows: usize,
    bounds: impl Fn(Claim) -> Option<ColumnBounds>,
) -> Result<Vec<Section>> {
    let places = [
        (chunk.offset_index_offset(), chunk.offset_index_length()),
        (chunk.column_index_offset(), chunk.column_index_length()),
    ];
    if places.iter().any(|(offset, length)| offset.is_none() || length.is_none()) {
        return Ok(vec![]);
    }
    let [offsets, index] = in_library(|| read_page_indexes(input, chunk))?;
    let pages = offsets.offset_index().and_then(|groups| groups.first()?.first());
    let (Some(pages), Some(index)) = (pages, index.column_index().and_then(|groups| groups.first()?.first())) else {
        return Ok(vec![]);
    };
    let mut starts: Vec<usize> = pages.page_locations().iter().map(|page| page.first_row_index as usize).collect();
    starts.push(rows);
    let is_whole = starts[0] == 0 && starts.is_sorted();
    if !is_whole || matches!(index, ColumnIndexMetaData::NONE) || index.num_pages() != starts.len() as u64 - 1 {
        return Ok(vec![]);
    }
    let section = |(page, ends): (usize, &[usize])| {
        let (min, max) = page_bounds(index, page);
        let nulls = index.null_counts().and_then(|counts| u64::try_from(*counts.get(page)?).ok());
        Section { end: ends[1], bounds: bounds(Claim { min, max, nulls, rows: (ends[1] - ends[0]) as u64 }) }
    };
    Ok(starts.windows(2).enumerate().map(section).collect())
}

/// The library reads the indexes of whole files, and all that lies between them. So it is shown a file of one chunk, once
/// for the offsets and once for the bounds.
fn read_page_indexes(input: &Input, chunk: &ColumnChunkMetaData) -> ParquetResult<[ParquetMetaData; 2]> {
    let root = Type::group_type_builder("").with_fields(vec![chunk.column_descr().self_type_ptr()]).build()?;
    let schema = Arc::new(SchemaDescriptor::new(root.into()));
    let group = RowGroupMetaData::builder(schema.clone()).add_column_metadata(chunk.clone()).build()?;
    let file = ParquetMetaData::new(FileMetaData::new(1, 0, None, None, schema, None), vec![group]);
    let read = |choose: fn(ParquetMetaDataReader, PageIndexPolicy) -> ParquetMetaDataReader| {
        let mut reader = choose(ParquetMetaDataReader::new_with_metadata(file.clone()), PageIndexPolicy::Optional);
        reader.read_page_indexes(&ChunkBytes::new(input)).and_then(|()| reader.finish())
    };
    Ok([read(ParquetMetaDataReader::with_offset_index_policy)?, read(ParquetMetaDataReader::with_column_index_policy)?])
}

fn page_bounds(index: &ColumnIndexMetaData, page: usize) -> (Option<&[u8]>, Option<&[u8]>) {
    match index {
        ColumnIndexMetaData::INT32(index) => {
            (index.min_value(page).map(AsBytes::as_bytes), index.max_value(page).map(AsBytes::as_bytes))
        }
        ColumnIndexMetaData::INT64(index) => {
            (index.min_value(page).map(AsBytes::as_bytes), index.max_value(page).map(AsBytes::as_bytes))
        }
        ColumnIndexMetaData::BYTE_ARRAY(index) | ColumnIndexMetaData::FIXED_LEN_BYTE_ARRAY(index) => {
            (index.min_value(page), index.max_value(page))
        }
        _ => (None, None),
    }
}

/// False only if the chunk has a Bloom filter, and that has none of the values.
pub fn may_hold(input: &Input, chunk: &ColumnChunkMetaData, stored: &Stored, values: &[Value]) -> Result<bool> {
    let (Stored::Primitive(Encoding::Plain | Encoding::Days, data_type), Some(_)) =
        (stored, chunk.bloom_filter_offset())
    else {
        return Ok(true);
    };
    let hashed = |value: &Value| match (chunk.column_type(), value) {
        _ if data_type.is_decimal() => None,
        (Physical::INT32, Value::Int(number)) => Some((*number as i32).to_le_bytes().to_vec()),
        (Physical::INT64, Value::Int(number)) => Some(number.to_le_bytes().to_vec()),
        (Physical::BYTE_ARRAY, Value::Bytes(bytes)) if *data_type == DataType::String => Some(bytes.clone()),
        _ => None,
    };
    let Some(values) = values.iter().map(hashed).collect::<Option<Vec<_>>>() else { return Ok(true) };
    in_library(|| -> ParquetResult<bool> {
        let filter =
            Sbbf::read_from_column_chunk(chunk, &ChunkBytes::new(input))?.filter(|filter| filter.num_blocks() > 0);
        Ok(filter.is_none_or(|filter| values.iter().any(|value| filter.check(value))))
    })
}
