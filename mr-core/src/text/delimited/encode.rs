//! From columns to lines.
//!
//! A value that holds a separator or a line break would not read back. Looking into each value would cost more than
//! writing it, so a batch is written without looking and its marks are counted. Only if there are too many is it
//! written again with care, which escapes the value or names it in an error.

use arrow_array::Array;

use super::flat::{self, write_primitive};
use super::{Syntax, property};
use crate::scan::FileFormat;
use crate::text::{item_range, quote_for_message, write_nested};
use crate::vector::widest;
use crate::{Batch, Column, ColumnExt, DataType, Error, Field, Result};

pub struct Encoder {
    syntax: Syntax,
    columns: Vec<Field>,
    /// Between fields: one byte, but for a character outside ASCII and for `MultiDelimitSerDe`.
    separator: Vec<u8>,
    /// The bytes that end a row. A table with a delimiter of its own has none, and its writer checks for that.
    line_breaks: &'static [u8],
    reader: Reader,
    writes_nested_as_json: bool,
}

/// Who is to read the lines, which decides what a value may hold.
#[derive(PartialEq)]
enum Reader {
    Table,
    /// With the columns in which a separator is meant.
    Script(Vec<usize>),
    /// Values are written as they are.
    Unknown,
}

/// The bytes of a value that would not read back.
struct Unwritable(Vec<u8>);

impl Encoder {
    pub fn new(format: &FileFormat, columns: &[Field]) -> Result<Self> {
        let syntax = Syntax::new(format, columns)?;
        let separator = syntax.separator(0).to_vec();
        let line_breaks = if format.property(property::ROW_SEPARATOR).is_some() { &b""[..] } else { b"\r\n" };
        let reader = if property::is_on(format, property::IS_EXPORT) { Reader::Unknown } else { Reader::Table };
        if reader == Reader::Table && columns.len() > 1 && line_breaks.contains(&separator[0]) {
            return Err(Error::invalid("fields that a line break separates would read back as rows"));
        }
        Ok(Self { syntax, columns: columns.to_vec(), separator, line_breaks, reader, writes_nested_as_json: false })
    }

    /// Writes values that would not read back as they are, instead of failing.
    pub fn unchecked(self) -> Self {
        Self { reader: Reader::Unknown, ..self }
    }

    /// Lets the values of the columns `with_fields` hold separators, and words errors for TRANSFORM.
    pub fn for_script(self, with_fields: &[usize]) -> Self {
        Self { reader: Reader::Script(with_fields.into()), ..self }
    }

    fn is_checked(&self) -> bool {
        self.reader != Reader::Unknown
    }

    /// Writes arrays, maps and structs as the CLI prints them, which is how Hive hands them to a script.
    pub fn with_nested_as_json(self) -> Self {
        Self { writes_nested_as_json: true, ..self }
    }

    /// Puts several bytes between fields.
    pub fn with_separator(mut self, separator: &[u8]) -> Self {
        self.syntax.wide[0] = None;
        Self { separator: separator.into(), ..self }
    }

    /// Appends one line for each row.
    pub fn encode(&self, batch: &Batch, out: &mut Vec<u8>) -> Result<()> {
        let is_flat = !self.columns.iter().any(|column| column.data_type.is_nested());
        if let ([separator], true, None) = (&self.separator[..], is_flat && batch.width() > 0, self.syntax.escape) {
            let start = out.len();
            flat::write_rows(
                batch,
                self.columns.iter().map(|column| self.written_type(&column.data_type)),
                *separator,
                self.null(),
                out,
            );
            if !self.is_checked() || widest(|| count_marks(&out[start..], *separator)) == batch.rows() * batch.width() {
                return Ok(());
            }
            out.truncate(start);
        }
        self.encode_with_care(batch, out)
    }

    fn written_type<'t>(&self, data_type: &'t DataType) -> &'t DataType {
        if self.syntax.has_raw_binary && *data_type == DataType::Binary { &DataType::String } else { data_type }
    }

    fn null(&self) -> &[u8] {
        self.syntax.null.as_deref().unwrap_or_default()
    }

    fn encode_with_care(&self, batch: &Batch, out: &mut Vec<u8>) -> Result<()> {
        let mut enclosing = vec![];
        for row in 0..batch.rows() {
            let line = out.len();
            for (position, (column, field)) in batch.columns().iter().zip(&self.columns).enumerate() {
                let is_last = position + 1 == batch.width();
                enclosing.clear();
                enclosing.extend(self.line_breaks);
                let has_fields = matches!(&self.reader, Reader::Script(columns) if columns.contains(&position));
                if self.separator.len() == 1 && !has_fields && !(is_last && self.syntax.last_column_takes_rest) {
                    enclosing.push(self.separator[0]);
                }
                let start = out.len();
                let written = self.write(column, row, &field.data_type, 1, &mut enclosing, out);
                let end = out.len();
                out.extend_from_slice(if is_last { &[] } else { &self.separator });
                let ends_early = self.separator.len() > 1
                    && !has_fields
                    && memchr::memmem::find(&out[start..], &self.separator).is_some_and(|at| start + at < end);
                match written {
                    Err(Unwritable(value)) => return Err(self.refuse(field, &value)),
                    Ok(()) if ends_early && self.is_checked() => return Err(self.refuse(field, &out[start..end])),
                    Ok(()) => {}
                }
            }
            if self.reader == Reader::Table && self.syntax.wide_at(0).is_some_and(|wide| wide.shows_byte(&out[line..]))
            {
                let (line, byte) = (quote_for_message(&out[line..]), quote_for_message(&self.syntax.separators[..1]));
                return Err(Error::data(format!(
                    "the row {line} holds {byte}, which Hive takes for this table's separator"
                ))
                .with_help("choose a separator in ASCII, or store as ORC"));
            }
            out.push(b'\n');
        }
        Ok(())
    }

    /// `enclosing` holds the bytes that would end the value if it held them.
    fn write(
        &self,
        column: &Column,
        row: usize,
        data_type: &DataType,
        level: usize,
        enclosing: &mut Vec<u8>,
        out: &mut Vec<u8>,
    ) -> Result<(), Unwritable> {
        let start = out.len();
        if column.is_null(row) {
            out.extend_from_slice(self.null());
            return self.protect(start, false, enclosing, out);
        }
        if !data_type.is_nested() {
            write_primitive(column, row, self.written_type(data_type), out);
            return self.protect(start, self.written_type(data_type).is_text(), enclosing, out);
        }
        if self.writes_nested_as_json {
            write_nested(column, row, data_type, out);
            return self.protect(start, true, enclosing, out);
        }

        let parts = if let DataType::Struct(fields) = data_type { 0..fields.len() } else { item_range(column, row) };
        let outer = enclosing.len();
        enclosing.extend(self.narrow_separator(level));
        for part in parts.clone() {
            if part > parts.start {
                out.extend_from_slice(self.syntax.separator(level));
            }
            let start = out.len();
            match data_type {
                DataType::Struct(fields) => {
                    self.write(column.structs().column(part), row, &fields[part].data_type, level + 1, enclosing, out)?;
                }
                DataType::Map(key_type, value_type) => {
                    let (entries, around_entry) = (column.lists().values().structs(), enclosing.len());
                    enclosing.extend(self.narrow_separator(level + 1));
                    self.write(entries.column(0), part, key_type, level + 2, enclosing, out)?;
                    enclosing.truncate(around_entry);
                    let key = out.len() - start;
                    out.extend_from_slice(self.syntax.separator(level + 1));
                    self.write(entries.column(1), part, value_type, level + 2, enclosing, out)?;
                    self.check_wide(level + 1, &out[start..], key)?;
                }
                DataType::Array(item) => self.write(column.lists().values(), part, item, level + 1, enclosing, out)?,
                _ => unreachable!("{data_type} is not nested"),
            }
            self.check_wide(level, &out[start..], out.len() - start)?;
        }
        enclosing.truncate(outer);
        Ok(())
    }

    fn narrow_separator(&self, level: usize) -> Option<u8> {
        self.syntax.wide_at(level).is_none().then(|| self.syntax.separators[level])
    }

    /// Fails if a separator outside ASCII would cut `text` anywhere but after `length` bytes.
    #[inline]
    fn check_wide(&self, level: usize, text: &[u8], length: usize) -> Result<(), Unwritable> {
        let Some(wide) = self.syntax.wide_at(level).filter(|_| self.is_checked()) else { return Ok(()) };
        let is_cut = wide.shows_byte(text) || memchr::memmem::find(&text[..length], wide.character()).is_some();
        if is_cut { Err(Unwritable(text.to_vec())) } else { Ok(()) }
    }

    /// Escapes or checks the value that `out` holds from `start` on. Only text is unescaped when read.
    fn protect(&self, start: usize, is_text: bool, enclosing: &[u8], out: &mut Vec<u8>) -> Result<(), Unwritable> {
        if let Some(escape) = self.syntax.escape.filter(|_| is_text) {
            // Hive escapes the separators of all levels. Those above 127 are left alone, as they are parts of UTF-8.
            let is_separator = |byte: &u8| byte.is_ascii() && self.syntax.separators.contains(byte);
            let needs_escape = |byte: &u8| *byte == escape || enclosing.contains(byte) || is_separator(byte);
            if let Some(first) = out[start..].iter().position(needs_escape) {
                for byte in out.split_off(start + first) {
                    match byte {
                        b'\n' => out.extend([escape, b'n']),
                        b'\r' => out.extend([escape, b'r']),
                        _ if needs_escape(&byte) => out.extend([escape, byte]),
                        _ => out.push(byte),
                    }
                }
            }
            // An escape before any of its bytes tells a string from the text for NULL.
            if out[start..] == *self.null()
                && let Some(at) = out[start..].iter().position(|&byte| !matches!(byte, b'n' | b'r'))
                && !self.null().contains(&escape)
            {
                out.insert(start + at, escape);
            }
        } else if self.is_checked() && enclosing.iter().any(|byte| out[start..].contains(byte)) {
            return Err(Unwritable(out[start..].to_vec()));
        }
        Ok(())
    }

    #[cold]
    fn refuse(&self, field: &Field, value: &[u8]) -> Error {
        let breaks_line = self.line_breaks.iter().any(|byte| value.contains(byte));
        let what = if breaks_line { "a line break" } else { "a separator" };
        let (name, value) = (&field.name, quote_for_message(value));
        if let Reader::Script(_) = self.reader {
            let harm = if breaks_line { "split the row" } else { "shift the columns after it" };
            return Error::data(format!("TRANSFORM's {name}: {value} holds {what}, which would {harm}"))
                .with_help("set hive.transform.escape.input=true, or remove it with regexp_replace");
        }
        Error::data(format!("column {name}: {value} holds {what}, so it would not read back from delimited text"))
            .with_help(match self.syntax.escape {
                None if self.separator.len() == 1 && self.syntax.wide.iter().all(Option::is_none) => {
                    "add ESCAPED BY '\\\\' to the row format, store as ORC, or remove it with regexp_replace"
                }
                _ => "choose another separator, or store as ORC",
            })
    }
}

/// Sums in bytes, 224 at a time, which the compiler does in vectors.
#[inline(always)]
fn count_marks(text: &[u8], separator: u8) -> usize {
    let is_mark = |&byte: &u8| u8::from((byte == separator) | (byte == b'\n') | (byte == b'\r'));
    let count = |piece: &[u8]| usize::from(piece.iter().map(is_mark).sum::<u8>());
    let (pieces, tail) = text.as_chunks::<224>();
    let mut marks = count(tail);
    for piece in pieces {
        marks += count(piece);
    }
    marks
}
