//! ROW FORMAT DELIMITED, its variant with a separator of several bytes, and plain lines.

use memchr::memmem::Finder;
use mr_core::column::Buffer;
use mr_core::scan::FileFormat;
use mr_core::text::delimited::property::FIELD_SEPARATOR;
use mr_core::text::delimited::{Encoder, FieldsBuilder, Syntax};
use mr_core::{DataType, Error, Field, Result};

use super::timestamps::with_timestamp_formats;
use super::{Cause, Dialect, EncodeRows, TextCode, text_format};
use crate::Format;

pub const DELIMITED: Format = Format {
    stored_as: Some("TEXTFILE"),
    ..text_format(
        "text",
        "org.apache.hadoop.hive.serde2.lazy.LazySimpleSerDe",
        &TextCode {
            dialect: |format, columns| Ok(Box::new(Delimited::new(format, columns)?)),
            encoder: |format, columns| Ok(boxed(Encoder::new(format, columns)?)),
        },
    )
};

pub const MULTI_DELIMITED: Format = Format {
    other_serde_classes: &["org.apache.hadoop.hive.serde2.MultiDelimitSerDe"],
    ..text_format(
        "multidelimit",
        "org.apache.hadoop.hive.contrib.serde2.MultiDelimitSerDe",
        &TextCode {
            dialect: |format, columns| {
                let long_separator = Some(Finder::new(long_separator(format)?).into_owned());
                Ok(Box::new(Delimited { long_separator, ..Delimited::new(format, columns)? }))
            },
            encoder: |format, columns| {
                Ok(boxed(Encoder::new(format, columns)?.with_separator(long_separator(format)?)))
            },
        },
    )
};

/// Each line, as it is, in one STRING column. For jobs such as word count; no table has this format.
/// Any columns can be written, as Hadoop writes them: with no regard to separators inside a value.
pub const LINES: Format = text_format(
    "lines",
    "",
    &TextCode {
        dialect: |_, columns| match columns {
            [Field { data_type: DataType::String, .. }] => Ok(Box::new(Lines(Syntax::plain(b'\n')))),
            _ => Err(Error::invalid("the format `lines` has one STRING column")),
        },
        encoder: |format, columns| Ok(boxed(Encoder::new(format, columns)?.unchecked())),
    },
);

fn boxed(encoder: Encoder) -> EncodeRows {
    Box::new(move |batch, out| encoder.encode(batch, out))
}

fn long_separator(format: &FileFormat) -> Result<&[u8]> {
    let separator = format.property(FIELD_SEPARATOR).filter(|separator| !separator.is_empty());
    separator.map(str::as_bytes).ok_or_else(|| {
        Error::invalid("MultiDelimitSerDe needs a separator")
            .with_help(format!("add WITH SERDEPROPERTIES ('{FIELD_SEPARATOR}'='…')"))
    })
}

struct Delimited {
    syntax: Syntax,
    width: usize,
    /// `MultiDelimitSerDe`'s. It cannot be escaped, and the last column takes the rest of the line.
    long_separator: Option<Finder<'static>>,
}

impl Delimited {
    fn new(format: &FileFormat, columns: &[Field]) -> Result<Self> {
        let syntax = with_timestamp_formats(Syntax::new(format, columns)?, format)?;
        Ok(Self { syntax, width: columns.len(), long_separator: None })
    }
}

impl Dialect for Delimited {
    fn syntax(&self) -> &Syntax {
        &self.syntax
    }

    fn is_delimited(&self, _: &Buffer) -> bool {
        self.long_separator.is_none() && self.syntax.wide[0].is_none()
    }

    fn split(&mut self, line: &[u8], fields: &mut FieldsBuilder) -> Result<Option<Cause>> {
        match &self.long_separator {
            Some(long) => {
                let ends = long.find_iter(line).take(self.width.saturating_sub(1));
                fields.push_between(line, ends, long.needle().len());
            }
            None => self.syntax.split_line(line, self.width, fields),
        }
        Ok(None)
    }

    fn separator_property(&self) -> Option<&'static str> {
        Some(FIELD_SEPARATOR)
    }

    fn knows_quotes(&self) -> bool {
        false
    }
}

struct Lines(Syntax);

impl Dialect for Lines {
    fn syntax(&self) -> &Syntax {
        &self.0
    }

    fn is_delimited(&self, _: &Buffer) -> bool {
        true
    }

    fn split(&mut self, line: &[u8], fields: &mut FieldsBuilder) -> Result<Option<Cause>> {
        fields.push(Some(line));
        Ok(None)
    }
}
