//! `OpenCSVSerde`: fields in quotes.
//!
//! No CSV library serves: the special characters may lie outside ASCII, quotes may be doubled or escaped in one file,
//! and a task must find its first row in the middle of a file.

mod quoting;
#[cfg(test)]
mod tests;

use arrow_array::Array;
use memchr::{memchr2, memmem};
use mr_core::column::Buffer;
use mr_core::scan::FileFormat;
use mr_core::text::delimited::{FieldsBuilder, Syntax, property};
use mr_core::text::{quote_for_message, write_cli};
use mr_core::{Batch, Error, Field, Result};
use quoting::Mark;
pub use quoting::{Closing, Quoting};

use super::bounds::MAX_SHARED_VALUE_BYTES;
use super::{Cause, Dialect, TextCode, text_format};
use crate::Format;

const SEPARATOR: &str = "separatorChar";

/// Stands for no quote or no escape. Files that were written with it for one still read as they were meant.
const NONE: char = '\0';

pub const CSV: Format = Format {
    has_only_strings: true,
    ..text_format(
        "csv",
        "org.apache.hadoop.hive.serde2.OpenCSVSerde",
        &TextCode {
            dialect: |format, columns| Ok(Box::new(Csv::new(format, columns)?)),
            encoder: |format, columns| {
                let (csv, columns) = (Csv::new(format, columns)?, columns.to_vec());
                Ok(Box::new(move |batch, out| csv.encode(batch, &columns, out)))
            },
        },
    )
};

struct Csv {
    syntax: Syntax,
    quoting: Quoting,
    width: usize,
    /// What the writer puts before a quote. By default it is another quote.
    quote_escape: Mark,
    is_export: bool,
}

impl Csv {
    fn new(format: &FileFormat, columns: &[Field]) -> Result<Self> {
        let character =
            |name, default| format.property(name).map_or(default, |text| text.chars().next().unwrap_or(NONE));
        let (separator, quote, declared_escape) =
            (character(SEPARATOR, ','), character("quoteChar", '"'), character("escapeChar", '"'));
        let escape = match declared_escape {
            '"' => Some('\\'),
            NONE if quote == NONE || separator == NONE => None,
            declared => Some(declared),
        };
        if separator == quote || escape == Some(separator) || escape == Some(quote) {
            return Err(Error::invalid("separatorChar, quoteChar and escapeChar must all differ"));
        }
        let has_lines = format.property(property::ROW_SEPARATOR).is_none();
        if has_lines && [separator, quote, declared_escape].iter().any(|mark| matches!(mark, '\r' | '\n')) {
            return Err(Error::invalid("separatorChar, quoteChar and escapeChar cannot be line breaks"));
        }
        if let Some(column) = columns.iter().find(|column| column.data_type.is_nested()) {
            return Err(Error::invalid(format!("CSV cannot hold column {}, a {}", column.name, column.data_type)));
        }
        let quote_escape = Mark::new(if matches!(declared_escape, '"' | NONE) { quote } else { declared_escape });
        let (separator, quote, escape) = (Mark::new(separator), Mark::new(quote), escape.map(Mark::new));
        Ok(Self {
            syntax: Syntax::plain(separator.first()),
            quoting: Quoting { separator, quote, escape, has_lines },
            width: columns.len(),
            quote_escape,
            is_export: property::is_on(format, property::IS_EXPORT),
        })
    }

    /// Every value is quoted, and NULL is left empty.
    fn encode(&self, batch: &Batch, columns: &[Field], out: &mut Vec<u8>) -> Result<()> {
        let Quoting { separator, quote, escape, .. } = self.quoting;
        let has_quotes = quote != Mark::new(NONE);
        let (around, escape) = (if has_quotes { quote.bytes() } else { &[] }, escape.unwrap_or(quote));
        let mut value = vec![];
        for row in 0..batch.rows() {
            for (position, (column, field)) in batch.columns().iter().zip(columns).enumerate() {
                out.extend_from_slice(if position > 0 { separator.bytes() } else { &[] });
                if column.is_null(row) {
                    continue;
                }
                value.clear();
                write_cli(column, row, &field.data_type, &mut value);
                if !self.is_export && (!has_quotes || value.len() > MAX_SHARED_VALUE_BYTES as usize / 2) {
                    self.check(field, &value, has_quotes)?;
                }
                out.extend_from_slice(around);
                let mut start = 0;
                for at in memchr::memchr2_iter(quote.first(), escape.first(), &value) {
                    let before = match (quote.end(&value, at), escape.end(&value, at)) {
                        (Some(_), _) if has_quotes => &self.quote_escape,
                        (None, Some(_)) => &escape,
                        _ => continue,
                    };
                    out.extend_from_slice(&value[start..at]);
                    out.extend_from_slice(before.bytes());
                    start = at;
                }
                out.extend_from_slice(&value[start..]);
                out.extend_from_slice(around);
            }
            out.push(b'\n');
        }
        Ok(())
    }

    /// Fails if a value that is very long, or that has no quotes, would not read back.
    fn check(&self, field: &Field, value: &[u8], has_quotes: bool) -> Result<()> {
        let breaks_line = self.quoting.has_lines && memchr2(b'\r', b'\n', value).is_some();
        let holds = |mark: Mark| memmem::find(value, mark.bytes()).is_some();
        let cause = match has_quotes {
            true if breaks_line => format!("line breaks and over {} MB", MAX_SHARED_VALUE_BYTES >> 21),
            false if breaks_line => "a line break, and the table has no quoteChar".into(),
            false if holds(self.quoting.separator) => "a separator, and the table has no quoteChar".into(),
            false if holds(self.quoting.quote) => "a NUL, and the table has no quoteChar".into(),
            false if value.is_empty() && self.width == 1 => "nothing, and an empty line without quotes is NULL".into(),
            _ => return Ok(()),
        };
        let (name, value) = (&field.name, quote_for_message(value));
        Err(Error::data(format!("column {name}: {value} holds {cause}, so it would not read back"))
            .with_help("store as ORC, or change the value with regexp_replace"))
    }

    /// Whether a row of several lines would do just as well as that many rows, as between two stray quotes.
    fn may_be_several_rows(&self, row: &[u8]) -> bool {
        let is_whole = |line| memmem::find_iter(line, self.quoting.separator.bytes()).count() + 1 == self.width;
        self.width > 1
            && memchr::memchr_iter(b'\n', row).nth(1).is_some()
            && row.split(|&byte| byte == b'\n').all(is_whole)
    }
}

impl Dialect for Csv {
    fn syntax(&self) -> &Syntax {
        &self.syntax
    }

    /// An empty line differs too: its first field is NULL and not empty.
    fn is_delimited(&self, block: &Buffer) -> bool {
        let Quoting { separator, quote, escape, .. } = self.quoting;
        separator.bytes().len() == 1
            && memchr2(quote.first(), escape.unwrap_or(quote).first(), block).is_none()
            && !matches!(block.first(), Some(b'\r' | b'\n'))
            && [b"\n\n", b"\n\r", b"\r\r"].iter().all(|blank| memmem::find(block, *blank).is_none())
    }

    fn split(&mut self, line: &[u8], fields: &mut FieldsBuilder) -> Result<Option<Cause>> {
        if line.is_empty() {
            return Ok(None);
        }
        let (mut next, mut cause, mut is_plain) = (Some(0), None, true);
        while let Some(start) = next {
            let end = if let Some((value, end)) = self.quoting.plain_field(line, start) {
                fields.append(&line[value]);
                end
            } else {
                let field = self.quoting.field(line, start, true).expect("the row is final");
                self.quoting.unescape(&line[field.value], field.pairs, |piece| fields.append(piece));
                (cause, is_plain) = (cause.or(field.has_stray_quote.then_some(Cause::StrayQuote)), false);
                field.end
            };
            fields.end_field();
            next = self.quoting.separator.end(line, end);
        }
        Ok(cause.or_else(|| (!is_plain && self.may_be_several_rows(line)).then_some(Cause::QuotedRows)))
    }

    fn quoting(&self) -> Option<&Quoting> {
        Some(&self.quoting)
    }

    fn separator_property(&self) -> Option<&'static str> {
        Some(SEPARATOR)
    }
}
