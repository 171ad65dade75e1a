//! The formats that keep one row in each line.
//!
//! ```text
//! file → compression → encoding → blocks of whole rows → a dialect's fields → columns
//! ```
//!
//! Only the last two steps differ between formats, so a format here is just a [`Dialect`] and an [`EncodeRows`].

mod ahead;
mod blocks;
mod bounds;
mod compression;
pub mod csv;
pub mod delimited;
mod encoding;
mod foreign;
pub mod json;
mod reader;
mod records;
pub mod regex;
mod stream;
#[cfg(test)]
mod tests;
mod timestamps;
mod unsupported;
mod untidy;
mod verbatim;
mod writer;

use std::collections::BTreeMap;

pub use compression::CODEC_PROPERTY;
use compression::Codec;
use encoding::Charset;
use mr_core::column::Buffer;
use mr_core::report::Warning;
use mr_core::scan::{FileFormat, ScanFilter};
use mr_core::text::delimited::{ColumnParser, FieldsBuilder, Span, Syntax, property};
use mr_core::{Batch, Column, DataType, Error, Field, Result, Settings, settings};
use mr_storage::WriteFile;
use reader::TextReader;
pub use stream::decompressed;
use untidy::Cause;
use writer::TextWriter;

use crate::source::{Split, SplitReader};
use crate::{Format, FormatCode, FormatWriter};

pub static FORMATS: &[Format] = &[
    delimited::DELIMITED,
    delimited::MULTI_DELIMITED,
    delimited::LINES,
    csv::CSV,
    json::JSON,
    regex::REGEX,
    verbatim::VERBATIM,
];

const HEADER_LINES: &str = "skip.header.line.count";
const FOOTER_LINES: &str = "skip.footer.line.count";

/// How a line is cut into fields.
trait Dialect {
    fn syntax(&self) -> &Syntax;

    /// Whether the fields of this block are simply what lies between the separators of [`Self::syntax`].
    fn is_delimited(&self, _block: &Buffer) -> bool {
        false
    }

    /// Copies the fields of a line of any other block, and says what was untidy about it.
    fn split(&mut self, line: &[u8], fields: &mut FieldsBuilder) -> Result<Option<Cause>>;

    fn parse(&self, parser: &mut ColumnParser, spans: &[Span], data_type: &DataType) -> Column {
        parser.parse(spans, data_type)
    }

    /// An empty line is an empty value, which only a table of one column can take for a row.
    fn is_row(&self, line: &[u8], width: usize) -> bool {
        width < 2 || line.iter().any(|byte| !matches!(byte, b'\r' | b'\n'))
    }

    /// The quotes within which a line break ends no row.
    fn quoting(&self) -> Option<&csv::Quoting> {
        None
    }

    /// See [`mr_core::scan::FileScan::aliases`].
    fn set_aliases(&mut self, _aliases: &BTreeMap<usize, Vec<String>>) {}

    /// The property that sets the separator, where the dialect has one.
    fn separator_property(&self) -> Option<&'static str> {
        None
    }

    fn knows_quotes(&self) -> bool {
        true
    }
}

/// Appends one line for each row.
type EncodeRows = Box<dyn Fn(&Batch, &mut Vec<u8>) -> Result<()> + Send>;

type Make<T> = fn(&FileFormat, &[Field]) -> Result<T>;

struct TextCode {
    dialect: Make<Box<dyn Dialect>>,
    encoder: Make<EncodeRows>,
}

const fn text_format(name: &'static str, serde_class: &'static str, code: &'static TextCode) -> Format {
    Format {
        name,
        stored_as: None,
        serde_class,
        other_serde_classes: &[],
        input_class: "org.apache.hadoop.mapred.TextInputFormat",
        output_class: "org.apache.hadoop.hive.ql.io.HiveIgnoreKeyTextOutputFormat",
        has_only_strings: false,
        code,
    }
}

/// The properties that mean the same in all dialects.
#[derive(Clone, Copy, Default)]
struct FileOptions {
    header_lines: usize,
    footer_lines: usize,
    /// `None` for UTF-8, which passes through as it is.
    charset: Option<Charset>,
}

impl FileOptions {
    fn new(format: &FileFormat) -> Result<Self> {
        let count = |name| match format.property(name) {
            None => Ok(0),
            Some(text) => (text.trim().parse::<u16>().map(usize::from))
                .map_err(|_| Error::invalid(format!("{name} must be a number of lines up to 65535, not '{text}'"))),
        };
        Ok(Self {
            header_lines: count(HEADER_LINES)?,
            footer_lines: count(FOOTER_LINES)?,
            charset: Charset::of(format)?,
        })
    }

    fn is_splittable(&self, path: &str) -> bool {
        self.footer_lines == 0 && self.charset.is_none() && Codec::of_path(path).is_none()
    }
}

/// `format`, with the settings that bear on text.
pub fn with_settings(mut format: FileFormat, settings: &Settings) -> FileFormat {
    if settings.get(&settings::SHORT_BOOLEANS) {
        format = format.with(property::SHORT_BOOLEANS, "true");
    }
    match settings.get(&settings::RECORD_DELIMITER).as_str() {
        "" => format,
        delimiter => format.with(records::SESSION_DELIMITER, &records::as_meant(delimiter)),
    }
}

impl TextCode {
    fn reader<'a>(&self, split: Split<'a>) -> Result<TextReader<'a>> {
        let mut format = split.scan.format.clone();
        if let Some(task) = &split.task {
            format = with_settings(format, task.settings());
        }
        let format = records::with_delimiter(&format, records::delimiter_of_file(&split, &format)?);
        let mut dialect = (self.dialect)(&format, &split.scan.stored_columns)?;
        dialect.set_aliases(&split.scan.aliases);
        TextReader::new(split, &format, dialect)
    }
}

impl FormatCode for TextCode {
    fn validate(&self, format: &FileFormat, columns: &[Field]) -> Result<()> {
        FileOptions::new(format)?;
        Codec::of_output(format)?;
        unsupported::refuse(format)?;
        (self.dialect)(format, columns).map(drop)
    }

    fn is_splittable(&self, format: &FileFormat, path: &str) -> bool {
        FileOptions::new(format).is_ok_and(|options| options.is_splittable(path))
    }

    fn extension(&self, format: &FileFormat) -> &'static str {
        Codec::of_output(format).ok().flatten().map_or("", |codec| codec.extension)
    }

    fn open<'a>(&self, split: Split<'a>, _: &[Box<dyn ScanFilter>]) -> Result<Box<dyn SplitReader + 'a>> {
        Ok(Box::new(self.reader(split)?))
    }

    fn create(
        &self,
        file: Box<dyn WriteFile>,
        format: &FileFormat,
        columns: &[Field],
    ) -> Result<Box<dyn FormatWriter>> {
        Ok(Box::new(TextWriter::new(file, format, columns, self.encoder)?))
    }

    fn inspect(&self, split: Split<'_>) -> Result<Vec<Warning>> {
        self.reader(split)?.inspect()
    }
}
