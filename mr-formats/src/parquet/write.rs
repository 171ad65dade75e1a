//! Writing a Parquet file, one row group at a time. The library writes only the headers, the indexes and the footer.

use std::io::{self, Write};
use std::sync::Arc;

use mr_core::scan::FileFormat;
use mr_core::settings::TIME_ZONE;
use mr_core::{BATCH_ROWS, Batch, Error, Field, Result};
use mr_storage::WriteFile;
use parquet::basic::{Compression, Repetition};
use parquet::errors::Result as ParquetResult;
use parquet::file::metadata::{FileMetaData, ParquetColumnIndex, ParquetMetaDataBuilder, ParquetMetaDataWriter};
use parquet::file::metadata::{ParquetOffsetIndex, RowGroupMetaData};
use parquet::file::writer::TrackedWrite;
use parquet::schema::types::{SchemaDescPtr, SchemaDescriptor, Type};

use super::encode::{ChunkWriter, Options};
use super::origin::CREATED_BY;
use super::schema::written_type;
use super::shred::shred;
use super::{lz4, time};
use crate::FormatWriter;
use crate::columnar::{choose, group_bytes, local_zone, write_parts};

const MAGIC: &[u8] = b"PAR1";

/// A row group is held in memory until it ends, and one task reads it. Both favour less than Hive's 128 MB.
const ROW_GROUP_BYTES: usize = 48 << 20;

/// Runs can hold any number of rows in a few bytes, and such a file should still be shared among tasks.
const ROW_GROUP_ROWS: usize = 1 << 20;

/// As in Java's writer.
const PAGE_BYTES: usize = 1 << 20;

pub struct Writer {
    file: Box<dyn WriteFile>,
    bytes: u64,
    columns: Vec<Field>,
    schema: SchemaDescPtr,
    options: Options,
    row_group_bytes: usize,
    /// One for each leaf, unless the open row group has no rows.
    chunks: Vec<ChunkWriter>,
    rows: usize,
    groups: Vec<RowGroupMetaData>,
    column_indexes: ParquetColumnIndex,
    offset_indexes: ParquetOffsetIndex,
}

impl Writer {
    pub fn new(mut file: Box<dyn WriteFile>, format: &FileFormat, columns: &[Field]) -> Result<Self> {
        let codecs = [
            ("UNCOMPRESSED", Compression::UNCOMPRESSED),
            ("NONE", Compression::UNCOMPRESSED),
            ("SNAPPY", Compression::SNAPPY),
            ("GZIP", Compression::GZIP(Default::default())),
            ("ZSTD", Compression::ZSTD(Default::default())),
            ("LZ4", Compression::LZ4),
            ("LZ4_RAW", Compression::LZ4_RAW),
        ];
        let codec = choose(format, "parquet.compression", &codecs)?;
        let options = Options {
            codec,
            has_dictionaries: choose(format, "parquet.enable.dictionary", &[("true", true), ("false", false)])?,
            page_bytes: if codec == Compression::LZ4 { lz4::PAGE_BYTES } else { PAGE_BYTES },
            zone: local_zone(format.property(TIME_ZONE.declaration.name).unwrap_or("UTC"))?.portable(),
        };
        let schema = Arc::new(SchemaDescriptor::new(schema_of(columns).map_err(Error::internal)?.into()));
        let row_group_bytes = group_bytes(format, "parquet.block.size", ROW_GROUP_BYTES)?;
        file.write(MAGIC)?;
        Ok(Self {
            file,
            bytes: MAGIC.len() as u64,
            columns: columns.to_vec(),
            schema,
            options,
            row_group_bytes,
            chunks: vec![],
            rows: 0,
            groups: vec![],
            column_indexes: vec![],
            offset_indexes: vec![],
        })
    }

    fn write_rows(&mut self, batch: &Batch) -> Result<()> {
        if self.rows == 0 {
            let new = |leaf| ChunkWriter::new(Arc::clone(leaf), self.options.clone());
            self.chunks = self.schema.columns().iter().map(new).collect();
        }
        let (mut chunks, mut leaves) = (self.chunks.iter_mut(), vec![]);
        for (values, Field { name, data_type }) in batch.columns().iter().zip(&self.columns) {
            shred(values, data_type, &mut leaves)
                .and_then(|()| {
                    leaves.drain(..).zip(&mut chunks).try_for_each(|(leaf, chunk)| chunk.write(&leaf, batch.rows()))
                })
                .map_err(|error| error.context(format_args!("column `{name}`")))?;
        }
        self.rows += batch.rows();
        if self.memory() >= self.row_group_bytes || self.rows >= ROW_GROUP_ROWS {
            self.end_group()?;
        }
        Ok(())
    }

    fn tail(&mut self) -> ParquetResult<Vec<u8>> {
        let rows = self.groups.iter().map(RowGroupMetaData::num_rows).sum();
        let declarations = Some(time::declarations(&self.options.zone));
        let about = FileMetaData::new(1, rows, Some(CREATED_BY.into()), declarations, self.schema.clone(), None);
        let metadata = ParquetMetaDataBuilder::new(about)
            .set_row_groups(std::mem::take(&mut self.groups))
            .set_column_index(Some(std::mem::take(&mut self.column_indexes)))
            .set_offset_index(Some(std::mem::take(&mut self.offset_indexes)))
            .build();
        // The library learns where the indexes will be only by counting the bytes that pass it.
        let mut tail = After { unseen: self.bytes, bytes: vec![] };
        let (mut counted, filler) = (TrackedWrite::new(&mut tail), vec![0; self.bytes.min(64 << 10) as usize]);
        while let left @ 1.. = self.bytes - counted.bytes_written() as u64 {
            counted.write_all(&filler[..left.min(filler.len() as u64) as usize])?;
        }
        ParquetMetaDataWriter::new_with_tracked(counted, &metadata).finish()?;
        Ok(tail.bytes)
    }
}

impl FormatWriter for Writer {
    fn write(&mut self, batch: &Batch) -> Result<()> {
        // A page ends only between these.
        let rows = if self.options.codec == Compression::LZ4 { BATCH_ROWS / 8 } else { BATCH_ROWS };
        batch.chunks(rows).try_for_each(|batch| self.write_rows(&batch))
    }

    fn memory(&self) -> usize {
        self.chunks.iter().map(ChunkWriter::memory).sum()
    }

    fn end_group(&mut self) -> Result<()> {
        if self.rows == 0 {
            return Ok(());
        }
        let mut group = RowGroupMetaData::builder(self.schema.clone())
            .set_num_rows(std::mem::take(&mut self.rows) as i64)
            .set_file_offset(self.bytes.cast_signed());
        let (mut pages, mut expanded_bytes, mut column_indexes, mut offset_indexes) = (vec![], 0, vec![], vec![]);
        for writer in self.chunks.drain(..) {
            let chunk = writer.finish(self.bytes)?;
            self.bytes += chunk.metadata.compressed_size().cast_unsigned();
            expanded_bytes += chunk.metadata.uncompressed_size();
            group = group.add_column_metadata(chunk.metadata);
            pages.extend(chunk.pages);
            column_indexes.push(chunk.column_index);
            offset_indexes.push(chunk.offset_index);
        }
        self.groups.push(group.set_total_byte_size(expanded_bytes).build().map_err(Error::internal)?);
        self.column_indexes.push(column_indexes);
        self.offset_indexes.push(offset_indexes);
        write_parts(&mut *self.file, pages.iter().map(Vec::as_slice))
    }

    fn finish(mut self: Box<Self>, durable: bool) -> Result<u64> {
        self.end_group()?;
        let tail = self.tail().map_err(Error::internal)?;
        self.file.write(&tail)?;
        self.file.finish(durable)?;
        Ok(self.bytes + tail.len() as u64)
    }
}

fn schema_of(columns: &[Field]) -> ParquetResult<Type> {
    let fields = columns.iter().map(|column| written_type(&column.name, &column.data_type, Repetition::OPTIONAL));
    Type::group_type_builder("hive_schema").with_fields(fields.collect::<ParquetResult<_>>()?).build()
}

/// Keeps what is written after the first so many bytes.
struct After {
    unseen: u64,
    bytes: Vec<u8>,
}

impl Write for After {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let dropped = self.unseen.min(bytes.len() as u64);
        self.unseen -= dropped;
        self.bytes.extend_from_slice(&bytes[dropped as usize..]);
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
