//! ORC files: read and written from the specification.
//!
//! ```text
//! file   = "ORC" stripe* stripe-statistics footer postscript postscript-length
//! stripe = row-index* stream* stripe-footer
//! ```
//!
//! The types of a file form a tree, numbered in pre-order from the struct of all columns. Each has a few streams in
//! every stripe: which rows are present, the values, the lengths. All but the postscript is compressed in chunks.

mod bloom;
mod bounds;
mod decode;
mod encode;
mod frame;
mod origin;
mod proto;
mod read;
mod runs;
mod statistics;
mod stripe;
mod time;
mod write;

use mr_core::scan::{FileFormat, ScanFilter};
use mr_core::statistics::TableStatistics;
use mr_core::{Error, Field, Result, Settings};
use mr_storage::WriteFile;

use crate::source::{Split, SplitReader};
use crate::{Format, FormatCode, FormatWriter, columnar};

pub const ORC: Format = Format {
    name: "orc",
    stored_as: Some("ORC"),
    serde_class: "org.apache.hadoop.hive.ql.io.orc.OrcSerde",
    other_serde_classes: &[],
    input_class: "org.apache.hadoop.hive.ql.io.orc.OrcInputFormat",
    output_class: "org.apache.hadoop.hive.ql.io.orc.OrcOutputFormat",
    has_only_strings: false,
    code: &Orc,
};

const MAGIC: &str = "ORC";

const CASE_PROPERTY: &str = "orc.schema.evolution.case.sensitive";

struct Orc;

impl FormatCode for Orc {
    fn validate(&self, format: &FileFormat, columns: &[Field]) -> Result<()> {
        if columnar::is_set(format, CASE_PROPERTY) {
            return Err(Error::invalid(format!(
                "skep matches columns in any case, so `{CASE_PROPERTY}` cannot be true"
            )));
        }
        columnar::refuse_encryption(format)?;
        columnar::check_columns("ORC", columns)
    }

    fn is_columnar(&self) -> bool {
        true
    }

    fn open<'a>(&self, split: Split<'a>, filters: &[Box<dyn ScanFilter>]) -> Result<Box<dyn SplitReader + 'a>> {
        columnar::open("ORC", split, filters, read::read_footer)
    }

    fn summarise(&self, split: &Split, settings: &Settings) -> Result<Option<TableStatistics>> {
        columnar::summarise("ORC", split, settings, read::read_footer).map(Some)
    }

    fn check_lossless(&self, split: &Split, settings: &Settings) -> Result<()> {
        columnar::check_lossless("ORC", split, settings, read::read_footer)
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
