//! `OpenCSVSerde`: fields in quotes, one line at a time.
//!
//! Hive's rows are kept with all their quirks, which is why no CSV library serves. A line break ends the row even
//! inside quotes, and an escape character that escapes nothing is dropped. Both are reported.

use arrow_array::Array;
use memchr::memmem;
use mr_core::column::Buffer;
use mr_core::scan::FileFormat;
use mr_core::text::delimited::{FieldsBuilder, Syntax};
use mr_core::text::{quote_for_message, write_cli};
use mr_core::{Batch, Error, Field, Result};

use super::{Cause, Dialect, TextCode, text_format};
use crate::Format;

const SEPARATOR: &str = "separatorChar";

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
    separator: u8,
    quote: u8,
    escape: u8,
    /// What the writer puts before a quote. By default it is another quote.
    quote_escape: u8,
}

impl Csv {
    fn new(format: &FileFormat, columns: &[Field]) -> Result<Self> {
        let character = |name, default| match format.property(name).map(str::as_bytes) {
            None => Ok(default),
            Some([first, ..]) if first.is_ascii() => Ok(*first),
            Some(_) => Err(Error::invalid(format!("{name} must be an ASCII character"))),
        };
        let (separator, quote) = (character(SEPARATOR, b',')?, character("quoteChar", b'"')?);
        let quote_escape = character("escapeChar", b'"')?;
        let escape = if quote_escape == b'"' { b'\\' } else { quote_escape };
        if separator == quote || separator == escape || quote == escape {
            return Err(Error::invalid("separatorChar, quoteChar and escapeChar must all differ"));
        }
        if let Some(column) = columns.iter().find(|column| column.data_type.is_nested()) {
            return Err(Error::invalid(format!("CSV cannot hold column {}, a {}", column.name, column.data_type)));
        }
        let quote_escape = if quote_escape == b'"' { quote } else { quote_escape };
        Ok(Self { syntax: Syntax::plain(separator), separator, quote, escape, quote_escape })
    }

    /// Every value is quoted, and NULL is left empty.
    fn encode(&self, batch: &Batch, columns: &[Field], out: &mut Vec<u8>) -> Result<()> {
        let mut value = vec![];
        for row in 0..batch.rows() {
            for (position, (column, field)) in batch.columns().iter().zip(columns).enumerate() {
                out.extend((position > 0).then_some(self.separator));
                if column.is_null(row) {
                    continue;
                }
                value.clear();
                write_cli(column, row, &field.data_type, &mut value);
                if memchr::memchr2(b'\r', b'\n', &value).is_some() {
                    let (name, value) = (&field.name, quote_for_message(&value));
                    let message = format!("column {name}: {value} holds a line break, so it would not read back");
                    return Err(Error::data(message).with_help("store as ORC, or remove it with regexp_replace"));
                }
                out.push(self.quote);
                let mut start = 0;
                for at in memchr::memchr2_iter(self.quote, self.escape, &value) {
                    out.extend_from_slice(&value[start..at]);
                    out.push(if value[at] == self.quote { self.quote_escape } else { self.escape });
                    start = at;
                }
                out.extend_from_slice(&value[start..]);
                out.push(self.quote);
            }
            out.push(b'\n');
        }
        Ok(())
    }
}

impl Dialect for Csv {
    fn syntax(&self) -> &Syntax {
        &self.syntax
    }

    /// A blank line differs too: its first field is NULL and not empty.
    fn is_delimited(&self, block: &Buffer) -> bool {
        memchr::memchr2(self.quote, self.escape, block).is_none()
            && !matches!(block.first(), Some(b'\r' | b'\n'))
            && [b"\n\n", b"\n\r", b"\r\r"].iter().all(|blank| memmem::find(block, *blank).is_none())
    }

    fn split(&mut self, line: &[u8], fields: &mut FieldsBuilder) -> Result<Option<Cause>> {
        if line.is_empty() {
            return Ok(None);
        }
        let (mut in_quotes, mut in_field, mut cause) = (false, false, None);
        let mut at = 0;
        loop {
            let stop = if in_quotes { self.quote } else { self.separator };
            let is_special = |&byte: &u8| byte == self.quote || byte == self.escape || byte == stop;
            let run = line[at..].iter().position(is_special).unwrap_or(line.len() - at);
            fields.append(&line[at..at + run]);
            in_field |= run > 0;
            at += run;

            let Some(&byte) = line.get(at) else { break };
            let next = line.get(at + 1).copied();
            let escapes = |other| (in_quotes || in_field) && next == Some(other);
            if byte == self.separator {
                fields.end_field();
                in_field = false;
            } else if escapes(self.quote) || (byte == self.escape && escapes(self.escape)) {
                at += 1;
                fields.append(&line[at..=at]);
                in_field ^= byte == self.quote;
            } else if byte == self.escape {
                cause = Some(Cause::DroppedEscape);
            } else {
                // A quote in the middle of a field is kept, but one after mere indentation opens the field.
                if at > 2 && line[at - 1] != self.separator && next.is_some_and(|next| next != self.separator) {
                    match fields.field() {
                        spaces @ [_, ..] if spaces.iter().all(u8::is_ascii_whitespace) => fields.clear_field(),
                        _ => fields.append(&[byte]),
                    }
                }
                (in_quotes, in_field) = (!in_quotes, !in_field);
            }
            at += 1;
        }
        if in_quotes {
            fields.clear_field();
            return Ok(Some(Cause::OpenQuote));
        }
        fields.end_field();
        Ok(cause)
    }

    fn separator_property(&self) -> Option<&'static str> {
        Some(SEPARATOR)
    }
}
