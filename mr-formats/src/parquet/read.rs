//! The footer of a Parquet file, and a decoder for one column of one row group.

use std::borrow::Cow;
use std::cell::Cell;
use std::ops::Range;
use std::sync::Arc;

use arrow_schema::Fields;
use mr_core::scan::ColumnBounds;
use mr_core::settings::PARQUET_BY_POSITION;
use mr_core::{BATCH_ROWS, Error, Result, Settings, Value};
use mr_java::Zone;
use mr_java::calendar::GREGORIAN_START;
use parquet::arrow::arrow_reader::{ParquetRecordBatchReader, RowGroups, RowSelector};
use parquet::arrow::{ProjectionMask, parquet_to_arrow_field_levels};
use parquet::basic::Compression;
use parquet::column::page::{PageIterator, PageReader};
use parquet::errors::Result as ParquetResult;
use parquet::file::metadata::{ColumnChunkMetaData, ParquetMetaData, ParquetMetaDataReader, RowGroupMetaData};
use parquet::schema::types::{SchemaDescriptor, Type, TypePtr};

use super::origin::{Origin, Statistic};
use super::schema::{Shape, shape_of};
use super::{flat, footers, indexes, pages, statistics, time};
use crate::columnar::{
    Calendar, ColumnarFile, Decoder, Encoding, Group, Input, Picker, Rules, Section, Stored, Timekeeping,
};
use crate::columnar::{corrupt, in_library, is_set};
use crate::source::Split;

const BY_POSITION_PROPERTY: &str = "parquet.column.index.access";

/// A nonce and a tag of AES-GCM.
const SIGNATURE_BYTES: usize = 28;

struct ParquetFile {
    input: Input,
    metadata: Arc<ParquetMetaData>,
    schema: Arc<Schema>,
    by_position: bool,
    timekeeping: Timekeeping,
}

struct Schema {
    declared: TypePtr,
    columns: Vec<(String, Stored)>,
    /// For each column, its shape and the position of its first leaf among all the file's.
    shapes: Vec<(Shape, usize)>,
    leaves: usize,
}

thread_local! {
    /// A table's files mostly have one schema, and restating it is much of the cost of opening a small one.
    static LAST_SCHEMA: Cell<Option<Arc<Schema>>> = const { Cell::new(None) };
}

impl Schema {
    fn of(declared: TypePtr) -> Result<Arc<Self>> {
        let schema = match LAST_SCHEMA.take() {
            Some(last) if last.declared == declared => last,
            _ => Arc::new(Self::restate(declared)?),
        };
        LAST_SCHEMA.set(Some(schema.clone()));
        Ok(schema)
    }

    fn restate(declared: TypePtr) -> Result<Self> {
        let (mut columns, mut shapes, mut leaves) = (vec![], vec![], 0);
        for field in declared.get_fields() {
            let shape = shape_of(field, 0)?;
            columns.push((field.name().to_owned(), shape.stored.clone()));
            leaves += shape.leaves;
            let first_leaf = leaves - shape.leaves;
            shapes.push((shape, first_leaf));
        }
        Ok(Self { declared, columns, shapes, leaves })
    }
}

pub fn read_footer(input: Input, split: &Split, settings: &Settings, local: &Zone) -> Result<Box<dyn ColumnarFile>> {
    let metadata = read_metadata(&input)?;
    let about = metadata.file_metadata();
    let schema = Schema::of(about.schema_descr().root_schema_ptr())?;
    if metadata.row_groups().iter().any(|group| group.num_rows() < 0 || group.num_columns() != schema.leaves) {
        return Err(corrupt("a row group does not fit the schema"));
    }
    let timekeeping = time::timekeeping(about, settings, local)?;
    let by_position = is_set(&split.scan.format, BY_POSITION_PROPERTY) || settings.get(&PARQUET_BY_POSITION);
    Ok(Box::new(ParquetFile { input, metadata, schema, by_position, timekeeping }))
}

/// A file ends with its footer, the footer's length and four magic bytes.
fn read_metadata(input: &Input) -> Result<Arc<ParquetMetaData>> {
    let tail = input.with_tail()?.tail();
    let (before, length) = match tail.split_last_chunk::<8>() {
        Some((before, &[a, b, c, d, b'P', b'A', b'R', b'1'])) => (before, u32::from_le_bytes([a, b, c, d])),
        Some((_, [.., b'P', b'A', b'R', b'E'])) => return Err(encrypted()),
        _ => return Err(input.wrong_ending(b"PAR1")),
    };
    let footer = match before.len().checked_sub(length as usize) {
        Some(start) => Cow::from(&before[start..]),
        None => {
            let start =
                (input.bytes() - 8).checked_sub(length.into()).ok_or_else(|| corrupt("its start is missing"))?;
            Cow::from(input.read(start, length.into())?)
        }
    };
    if is_signed(&footer) {
        return Err(encrypted());
    }
    footers::decode(&footer)
}

/// A file whose columns are encrypted may leave its footer readable, and then puts a signature after it.
fn is_signed(footer: &[u8]) -> bool {
    // A 0 ends each Thrift structure, and most footers end three at once. That spares decoding them twice.
    match footer.split_last_chunk::<SIGNATURE_BYTES>() {
        Some((_, [.., 0, 0, 0])) | None => false,
        Some((before, _)) => {
            before.ends_with(&[0]) && in_library(|| ParquetMetaDataReader::decode_metadata(before)).is_ok()
        }
    }
}

fn encrypted() -> Error {
    Error::data("skep does not read encrypted files")
}

impl ParquetFile {
    fn origin(&self) -> Origin<'_> {
        Origin::new(self.metadata.file_metadata().created_by())
    }
}

impl ColumnarFile for ParquetFile {
    fn rules(&self) -> Rules {
        Rules {
            positional_levels: if self.by_position { usize::MAX } else { 0 },
            by_position_property: BY_POSITION_PROPERTY,
            is_orc: false,
        }
    }

    fn columns(&self) -> &[(String, Stored)] {
        &self.schema.columns
    }

    fn groups(&self) -> Vec<Group> {
        let group = |group: &RowGroupMetaData| {
            let start = |chunk: &ColumnChunkMetaData| chunk.data_page_offset().cast_unsigned();
            let offset = group.columns().first().map_or(0, start);
            let end = group.columns().last().map_or(0, |chunk| byte_range(chunk).end);
            Group { offset, rows: group.num_rows() as usize, shared_bytes: end.saturating_sub(offset) }
        };
        self.metadata.row_groups().iter().map(group).collect()
    }

    fn bounds(&self, group: usize, column: usize) -> Option<ColumnBounds> {
        let (shape, leaf) = &self.schema.shapes[column];
        let group = self.metadata.row_group(group);
        let claim = statistics::claim(group.columns().get(*leaf)?, group.num_rows().cast_unsigned())?;
        statistics::bounds(self.metadata.file_metadata(), *leaf, claim, &shape.stored, &self.timekeeping)
    }

    fn sections(&mut self, group: usize, column: usize) -> Result<Vec<Section>> {
        let (group, (shape, leaf)) = (self.metadata.row_group(group), &self.schema.shapes[column]);
        if !matches!(shape.stored, Stored::Primitive(..)) || !self.origin().is_right_about(Statistic::Numbers) {
            return Ok(vec![]);
        }
        indexes::sections(&self.input, group.column(*leaf), group.num_rows() as usize, |claim| {
            statistics::bounds(self.metadata.file_metadata(), *leaf, claim, &shape.stored, &self.timekeeping)
        })
    }

    fn rows_without(&mut self, group: usize, column: usize, values: &[Value]) -> Result<Vec<Range<usize>>> {
        let (group, (shape, leaf)) = (self.metadata.row_group(group), &self.schema.shapes[column]);
        let is_other_day = |value: &Value| value.as_int().is_some_and(|day| day < GREGORIAN_START);
        let is_date = matches!(shape.stored, Stored::Primitive(Encoding::Days, _));
        if !self.origin().is_right_about(Statistic::Numbers)
            || (is_date && self.timekeeping.dates == Calendar::Hybrid && values.iter().any(is_other_day))
            || indexes::may_hold(&self.input, group.column(*leaf), &shape.stored, values)?
        {
            return Ok(vec![]);
        }
        Ok(Vec::from_iter(std::iter::once(0..group.num_rows() as usize)))
    }

    fn groups_ahead(&self) -> usize {
        8
    }

    fn byte_ranges(&mut self, group: usize, column: usize) -> Result<Vec<Range<u64>>> {
        let (shape, first_leaf) = &self.schema.shapes[column];
        Ok(self.metadata.row_group(group).columns()[*first_leaf..][..shape.leaves].iter().map(byte_range).collect())
    }

    fn distinct_values(&self, group: usize, column: usize) -> Option<f64> {
        let (shape, leaf) = &self.schema.shapes[column];
        let chunk = (shape.leaves == 1).then(|| self.metadata.row_group(group).column(*leaf))?;
        statistics::distinct_values(chunk)
    }

    fn timekeeping(&mut self, _group: usize) -> Result<Timekeeping> {
        Ok(self.timekeeping.clone())
    }

    fn decoder(&mut self, group: usize, column: usize, first_row: usize) -> Result<Decoder> {
        let (shape, first_leaf) = &self.schema.shapes[column];
        let chunks = Chunks { file: self, group: self.metadata.row_group(group), first_leaf: *first_leaf };
        chunks.group.columns()[*first_leaf..][..shape.leaves].iter().try_for_each(check_readable)?;
        let rest = || vec![RowSelector::skip(first_row), RowSelector::select(chunks.num_rows() - first_row)].into();
        let mut batches = in_library(|| {
            let root = Type::group_type_builder("").with_fields(vec![shape.parquet.clone()]).build()?;
            let (schema, hint) = (SchemaDescriptor::new(root.into()), Fields::from(vec![shape.arrow.clone()]));
            let levels = parquet_to_arrow_field_levels(&schema, ProjectionMask::all(), Some(&hint))?;
            ParquetRecordBatchReader::try_new_with_row_groups(&levels, &chunks, BATCH_ROWS, (first_row > 0).then(rest))
        })?;
        let next = move || in_library(|| batches.next().transpose()).transpose();
        Ok(Decoder {
            arrays: Box::new(std::iter::from_fn(next).map(|batch| Ok(batch?.column(0).clone()))),
            next_row: first_row,
            // The pages of a nested column do not say how many rows they hold.
            can_seek: matches!(shape.stored, Stored::Primitive(..)),
        })
    }

    fn picker(&mut self, group: usize, column: usize) -> Result<Option<Box<dyn Picker>>> {
        let (group, (shape, leaf)) = (self.metadata.row_group(group), &self.schema.shapes[column]);
        check_readable(group.column(*leaf))?;
        flat::picker(&self.input, group.column(*leaf), group.num_rows() as usize, &shape.stored, self.origin())
    }
}

fn byte_range(chunk: &ColumnChunkMetaData) -> Range<u64> {
    let start = chunk.dictionary_page_offset().filter(|&offset| offset > 0).unwrap_or(chunk.data_page_offset());
    start.cast_unsigned()..start.saturating_add(chunk.compressed_size()).cast_unsigned()
}

fn check_readable(chunk: &ColumnChunkMetaData) -> Result<()> {
    match chunk.compression() {
        Compression::LZO => Err(Error::data("skep does not have the codec LZO")),
        Compression::BROTLI(_) => Err(Error::data("skep does not have the codec Brotli")),
        _ if chunk.file_path().is_some() => Err(Error::data("it only describes other files")),
        _ => Ok(()),
    }
}

/// One column of one row group, shown to the library as a whole file. That lets us give it a schema of our own.
struct Chunks<'a> {
    file: &'a ParquetFile,
    group: &'a RowGroupMetaData,
    first_leaf: usize,
}

impl RowGroups for Chunks<'_> {
    fn num_rows(&self) -> usize {
        self.group.num_rows() as usize
    }

    fn column_chunks(&self, leaf: usize) -> ParquetResult<Box<dyn PageIterator>> {
        let chunk = self.group.column(self.first_leaf + leaf);
        let pages = pages::open(&self.file.input, chunk, self.num_rows(), self.file.origin())?;
        Ok(Box::new(OneChunk(Some(pages))))
    }

    fn row_groups(&self) -> Box<dyn Iterator<Item = &RowGroupMetaData> + '_> {
        Box::new(std::iter::once(self.group))
    }

    fn metadata(&self) -> &ParquetMetaData {
        &self.file.metadata
    }
}

struct OneChunk(Option<Box<dyn PageReader>>);

impl PageIterator for OneChunk {}

impl Iterator for OneChunk {
    type Item = ParquetResult<Box<dyn PageReader>>;

    fn next(&mut self) -> Option<Self::Item> {
        self.0.take().map(Ok)
    }
}
