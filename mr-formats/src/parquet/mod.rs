//! Parquet files. The `parquet` crate handles their metadata, and decodes nested columns and the rarer encodings.

mod chunk_bytes;
mod encode;
mod flat;
mod footers;
mod indexes;
mod lz4;
mod origin;
mod pages;
mod read;
mod schema;
mod shred;
mod statistics;
mod time;
mod write;

use mr_core::scan::{FileFormat, ScanFilter};
use mr_core::statistics::TableStatistics;
use mr_core::{Field, Result, Settings};
use mr_storage::WriteFile;

use crate::source::{Split, SplitReader};
use crate::{Format, FormatCode, FormatWriter, columnar};

pub const PARQUET: Format = Format {
    name: "parquet",
    stored_as: Some("PARQUET"),
    serde_class: "org.apache.hadoop.hive.ql.io.parquet.serde.ParquetHiveSerDe",
    other_serde_classes: &["parquet.hive.serde.ParquetHiveSerDe"],
    input_class: "org.apache.hadoop.hive.ql.io.parquet.MapredParquetInputFormat",
    output_class: "org.apache.hadoop.hive.ql.io.parquet.MapredParquetOutputFormat",
    has_only_strings: false,
    code: &Parquet,
};

struct Parquet;

impl FormatCode for Parquet {
    fn validate(&self, format: &FileFormat, columns: &[Field]) -> Result<()> {
        columnar::refuse_encryption(format)?;
        columnar::check_columns("Parquet", columns)
    }

    fn is_columnar(&self) -> bool {
        true
    }

    fn open<'a>(&self, split: Split<'a>, filters: &[Box<dyn ScanFilter>]) -> Result<Box<dyn SplitReader + 'a>> {
        columnar::open("Parquet", split, filters, read::read_footer)
    }

    fn summarise(&self, split: &Split, settings: &Settings) -> Result<Option<TableStatistics>> {
        columnar::summarise("Parquet", split, settings, read::read_footer).map(Some)
    }

    fn check_lossless(&self, split: &Split, settings: &Settings) -> Result<()> {
        columnar::check_lossless("Parquet", split, settings, read::read_footer)
    }

    fn create(
        &self,
        file: Box<dyn WriteFile>,
        format: &FileFormat,
        columns: &[Field],
    ) -> Result<Box<dyn FormatWriter>> {
        self.validate(format, columns)?;
        Ok(Box::new(write::Writer::new(file, format, columns)?))
    }
}
