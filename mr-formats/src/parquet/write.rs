//! Writing Parquet through the library's column writers. Its Arrow writer cannot write INT96, which Hive needs.

use std::io::{self, Write};
use std::sync::Arc;

use bytes::Bytes;
use mr_core::scan::FileFormat;
use mr_core::settings::TIME_ZONE;
use mr_core::{Batch, ColumnExt, DataType, Error, Field, Result};
use mr_java::Zone;
use mr_storage::WriteFile;
use parquet::basic::{Compression, Repetition, Type as Physical};
use parquet::column::writer::ColumnWriter;
use parquet::data_type::{ByteArray, FixedLenByteArray, Int96};
use parquet::errors::{ParquetError, Result as ParquetResult};
use parquet::file::properties::{EnabledStatistics, WriterProperties};
use parquet::file::writer::SerializedFileWriter;
use parquet::schema::types::{SchemaDescriptor, Type};

use super::origin::CREATED_BY;
use super::schema::{decimal_bytes, written_type};
use super::shred::{Leaf, shred};
use super::{lz4, time};
use crate::FormatWriter;
use crate::columnar::{choose, group_bytes, int96, local_zone};

/// A row group is held in memory until it ends, and one task reads it. Both favour less than Hive's 128 MB.
const ROW_GROUP_BYTES: usize = 48 << 20;

pub struct Writer {
    file: SerializedFileWriter<FileSink>,
    columns: Vec<Field>,
    /// The leaves of each batch of the open row group.
    batches: Vec<Vec<Leaf>>,
    memory: usize,
    row_group_bytes: usize,
    /// The zone from which timestamps are converted to UTC.
    zone: Zone,
    is_lz4: bool,
}

/// Passes bytes on to a file, and keeps its error from the library, which would make text of it.
struct FileSink {
    file: Option<Box<dyn WriteFile>>,
    failure: Option<Error>,
}

impl Writer {
    pub fn new(file: Box<dyn WriteFile>, format: &FileFormat, columns: &[Field]) -> Result<Self> {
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
        let is_lz4 = codec == Compression::LZ4;
        let zone = local_zone(format.property(TIME_ZONE.declaration.name).unwrap_or("UTC"))?.portable();
        let properties = WriterProperties::builder()
            .set_dictionary_enabled(choose(format, "parquet.enable.dictionary", &[("true", true), ("false", false)])?)
            .set_created_by(CREATED_BY.into())
            .set_key_value_metadata(Some(time::declarations(&zone)));
        let mut properties = match is_lz4 {
            true => {
                properties.set_data_page_size_limit(lz4::PAGE_BYTES).set_dictionary_page_size_limit(lz4::PAGE_BYTES)
            }
            false => properties.set_compression(codec),
        };
        let schema = Arc::new(schema_of(columns).map_err(Error::internal)?);
        // The library orders INT96 by its day first, which is wrong for a skipped time.
        if zone.fixed_offset().is_none() {
            let leaves = SchemaDescriptor::new(schema.clone());
            for leaf in leaves.columns().iter().filter(|leaf| leaf.physical_type() == Physical::INT96) {
                properties = properties.set_column_statistics_enabled(leaf.path().clone(), EnabledStatistics::None);
            }
        }
        let row_group_bytes = group_bytes(format, "parquet.block.size", ROW_GROUP_BYTES)?;
        let output = FileSink { file: Some(file), failure: None };
        let file = SerializedFileWriter::new(output, schema, Arc::new(properties.build())).map_err(Error::internal)?;
        Ok(Self { file, columns: columns.to_vec(), batches: vec![], memory: 0, row_group_bytes, zone, is_lz4 })
    }

    fn end_row_group(&mut self) -> ParquetResult<()> {
        let batches = std::mem::take(&mut self.batches);
        self.memory = 0;
        if batches.is_empty() {
            return Ok(());
        }
        let (leaves, properties) = (self.file.schema_descr().columns().to_vec(), self.file.properties().clone());
        let mut group = self.file.next_row_group()?;
        for (at, leaf) in leaves.into_iter().enumerate() {
            let fill = |chunk: &mut ColumnWriter| {
                batches.iter().try_for_each(|batch| write_leaf(&batch[at], &self.zone, chunk).map(drop))
            };
            if self.is_lz4 {
                let (bytes, chunk) = lz4::write_chunk(leaf, properties.clone(), fill)?;
                group.append_column(&bytes, chunk)?;
            } else {
                let mut chunk = group.next_column()?.ok_or(ParquetError::General("a leaf has no column".into()))?;
                fill(chunk.untyped())?;
                chunk.close()?;
            }
        }
        group.close().map(drop)
    }

    fn failure(&mut self, error: ParquetError) -> Error {
        self.file.inner_mut().failure.take().unwrap_or_else(|| Error::internal(error))
    }
}

impl FormatWriter for Writer {
    fn write(&mut self, batch: &Batch) -> Result<()> {
        for batch in batch.chunks(mr_core::BATCH_ROWS) {
            let mut leaves = vec![];
            for (values, Field { name, data_type }) in batch.columns().iter().zip(&self.columns) {
                shred(values, data_type, &mut leaves)
                    .map_err(|error| error.context(format_args!("column `{name}`")))?;
            }
            self.memory += leaves.iter().map(|leaf| leaf.memory() + size_of::<Leaf>()).sum::<usize>();
            self.batches.push(leaves);
            if self.memory >= self.row_group_bytes {
                self.end_group()?;
            }
        }
        Ok(())
    }

    fn memory(&self) -> usize {
        self.memory
    }

    fn end_group(&mut self) -> Result<()> {
        self.end_row_group().map_err(|error| self.failure(error))
    }

    fn finish(mut self: Box<Self>, durable: bool) -> Result<u64> {
        self.end_row_group().and_then(|()| self.file.finish()).map_err(|error| self.failure(error))?;
        self.file.inner_mut().file.take().map_or(Ok(()), |file| file.finish(durable))?;
        Ok(self.file.bytes_written() as u64)
    }
}

fn schema_of(columns: &[Field]) -> ParquetResult<Type> {
    let fields = columns.iter().map(|column| written_type(&column.name, &column.data_type, Repetition::OPTIONAL));
    Type::group_type_builder("hive_schema").with_fields(fields.collect::<ParquetResult<_>>()?).build()
}

fn write_leaf(leaf: &Leaf, zone: &Zone, chunk: &mut ColumnWriter) -> ParquetResult<usize> {
    let Leaf { data_type, values, .. } = leaf;
    let (definitions, repetitions) =
        (Some(&leaf.definitions[..]), Some(&leaf.repetitions[..]).filter(|levels| !levels.is_empty()));
    match chunk {
        ColumnWriter::BoolColumnWriter(chunk) => {
            chunk.write_batch(&values.bools().values().iter().collect::<Vec<_>>(), definitions, repetitions)
        }
        ColumnWriter::Int32ColumnWriter(chunk) => {
            let narrow: Vec<_> = values.ints().values().iter().map(|&number| number as i32).collect();
            chunk.write_batch(&narrow, definitions, repetitions)
        }
        ColumnWriter::Int64ColumnWriter(chunk) => chunk.write_batch(values.ints().values(), definitions, repetitions),
        ColumnWriter::FloatColumnWriter(chunk) => {
            let narrow: Vec<_> = values.floats().values().iter().map(|&number| number as f32).collect();
            chunk.write_batch(&narrow, definitions, repetitions)
        }
        ColumnWriter::DoubleColumnWriter(chunk) => {
            chunk.write_batch(values.floats().values(), definitions, repetitions)
        }
        ColumnWriter::Int96ColumnWriter(chunk) => {
            let times: Vec<_> = values.wides().values().iter().map(|&time| as_int96(time, zone)).collect();
            chunk.write_batch(&times, definitions, repetitions)
        }
        ColumnWriter::ByteArrayColumnWriter(chunk) => {
            let mut block = vec![];
            values.bytes().bytes_iter().for_each(|value| block.extend_from_slice(value));
            let strings: Vec<_> = pieces(block, values.bytes().lengths().map(|length| length as usize)).collect();
            chunk.write_batch(&strings, definitions, repetitions)
        }
        ColumnWriter::FixedLenByteArrayColumnWriter(chunk) => {
            let width =
                if let DataType::Decimal { precision, .. } = data_type { decimal_bytes(*precision) } else { 16 };
            let (unscaled, mut block) = (values.wides().values(), vec![]);
            unscaled.iter().for_each(|value| block.extend_from_slice(&value.to_be_bytes()[16 - width..]));
            let decimals: Vec<_> = pieces(block, unscaled.iter().map(|_| width)).map(FixedLenByteArray::from).collect();
            chunk.write_batch(&decimals, definitions, repetitions)
        }
    }
}

fn pieces(block: Vec<u8>, lengths: impl Iterator<Item = usize>) -> impl Iterator<Item = ByteArray> {
    let mut rest = Bytes::from(block);
    lengths.map(move |length| rest.split_to(length).into())
}

fn as_int96(time: i128, zone: &Zone) -> Int96 {
    let (nanos, day) = int96::encode(time, zone);
    let mut value = Int96::new();
    value.set_data(nanos as u32, (nanos >> 32) as u32, day);
    value
}

impl Write for FileSink {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let file = self.file.as_mut().ok_or(io::ErrorKind::BrokenPipe)?;
        file.write(bytes).map_err(|error| io::Error::other(self.failure.insert(error).clone()))?;
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
