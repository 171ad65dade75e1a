//! From columns to lines.
//!
//! A value that holds a separator or a line break would not read back. Looking into each value would cost more than
//! writing it, so a batch is written without looking and its marks are counted. Only if there are too many is it
//! written again with care, which escapes the value or names it in an error.

use arrow_array::Array;

use super::Syntax;
use super::flat::{self, write_primitive};
use crate::scan::FileFormat;
use crate::text::{item_range, quote_for_message, write_nested};
use crate::vector::widest;
use crate::{Batch, Column, ColumnExt, DataType, Error, Field, Result};

pub struct Encoder {
    syntax: Syntax,
    columns: Vec<Field>,
    /// Between fields: one byte, but for `MultiDelimitSerDe`.
    separator: Vec<u8>,
    is_checked: bool,
    writes_nested_as_json: bool,
}

/// The bytes of a value that would not read back.
struct Unwritable(Vec<u8>);

impl Encoder {
    pub fn new(format: &FileFormat, columns: &[Field]) -> Result<Self> {
        let syntax = Syntax::new(format, columns)?;
        let separator = vec![syntax.separators[0]];
        Ok(Self { syntax, columns: columns.to_vec(), separator, is_checked: true, writes_nested_as_json: false })
    }

    /// Writes values that would not read back as they are, instead of failing.
    pub fn unchecked(self) -> Self {
        Self { is_checked: false, ..self }
    }

    /// Writes arrays, maps and structs as the CLI prints them, which is how Hive hands them to a script.
    pub fn with_nested_as_json(self) -> Self {
        Self { writes_nested_as_json: true, ..self }
    }

    /// Puts several bytes between fields.
    pub fn with_separator(self, separator: &[u8]) -> Self {
        Self { separator: separator.into(), ..self }
    }

    /// Appends one line for each row.
    pub fn encode(&self, batch: &Batch, out: &mut Vec<u8>) -> Result<()> {
        let is_flat = !self.columns.iter().any(|column| column.data_type.is_nested());
        if let ([separator], true, None) = (&self.separator[..], is_flat && batch.width() > 0, self.syntax.escape) {
            let start = out.len();
            flat::write_rows(batch, self.columns.iter().map(|column| &column.data_type), *separator, self.null(), out);
            if !self.is_checked || widest(|| count_marks(&out[start..], *separator)) == batch.rows() * batch.width() {
                return Ok(());
            }
            out.truncate(start);
        }
        self.encode_with_care(batch, out)
    }

    fn null(&self) -> &[u8] {
        self.syntax.null.as_deref().unwrap_or_default()
    }

    fn encode_with_care(&self, batch: &Batch, out: &mut Vec<u8>) -> Result<()> {
        let mut enclosing = vec![];
        for row in 0..batch.rows() {
            for (position, (column, field)) in batch.columns().iter().zip(&self.columns).enumerate() {
                let is_last = position + 1 == batch.width();
                enclosing.clear();
                enclosing.extend(b"\r\n");
                if self.separator.len() == 1 && !(is_last && self.syntax.last_column_takes_rest) {
                    enclosing.push(self.separator[0]);
                }
                let start = out.len();
                let written = self.write(column, row, &field.data_type, 1, &mut enclosing, out);
                let end = out.len();
                out.extend_from_slice(if is_last { &[] } else { &self.separator });
                let ends_early = self.separator.len() > 1
                    && memchr::memmem::find(&out[start..], &self.separator).is_some_and(|at| start + at < end);
                match written {
                    Err(Unwritable(value)) => return Err(self.refuse(field, &value)),
                    Ok(()) if ends_early && self.is_checked => return Err(self.refuse(field, &out[start..end])),
                    Ok(()) => {}
                }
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
        if column.is_null(row) {
            out.extend_from_slice(self.null());
            return Ok(());
        }
        let start = out.len();
        if !data_type.is_nested() {
            write_primitive(column, row, data_type, out);
            return self.protect(start, data_type.is_text(), enclosing, out);
        }
        if self.writes_nested_as_json {
            write_nested(column, row, data_type, out);
            return self.protect(start, true, enclosing, out);
        }

        let separator = self.syntax.separators[level];
        let parts = if let DataType::Struct(fields) = data_type { 0..fields.len() } else { item_range(column, row) };
        enclosing.push(separator);
        for part in parts.clone() {
            out.extend((part > parts.start).then_some(separator));
            match data_type {
                DataType::Struct(fields) => {
                    self.write(column.structs().column(part), row, &fields[part].data_type, level + 1, enclosing, out)?;
                }
                DataType::Map(key_type, value_type) => {
                    let entries = column.lists().values().structs();
                    enclosing.push(self.syntax.separators[level + 1]);
                    self.write(entries.column(0), part, key_type, level + 2, enclosing, out)?;
                    out.extend(enclosing.pop());
                    self.write(entries.column(1), part, value_type, level + 2, enclosing, out)?;
                }
                DataType::Array(item) => self.write(column.lists().values(), part, item, level + 1, enclosing, out)?,
                _ => unreachable!("{data_type} is not nested"),
            }
        }
        enclosing.pop();
        Ok(())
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
        } else if self.is_checked && enclosing.iter().any(|byte| out[start..].contains(byte)) {
            return Err(Unwritable(out[start..].to_vec()));
        }
        Ok(())
    }

    #[cold]
    fn refuse(&self, field: &Field, value: &[u8]) -> Error {
        let what = if memchr::memchr2(b'\r', b'\n', value).is_some() { "a line break" } else { "a separator" };
        let (name, value) = (&field.name, quote_for_message(value));
        Error::data(format!("column {name}: {value} holds {what}, so it would not read back from delimited text"))
            .with_help(match self.syntax.escape {
                None if self.separator.len() == 1 => {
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
