//! Writes lines through the table's encoding and the output's codec.
//!
//! A table that skips header or footer lines gets them written, since otherwise it would skip rows.

use std::io;

use memchr::memmem;
use mr_core::scan::FileFormat;
use mr_core::text::delimited::property::{self, IS_EXPORT, ROW_SEPARATOR};
use mr_core::text::quote_for_message;
use mr_core::{BATCH_ROWS, Batch, DataType, Error, Field, Result, column};
use mr_storage::WriteFile;

use super::blocks::UTF8_BOM;
use super::compression::{Codec, Compressor};
use super::encoding::Charset;
use super::records::{self, DECIDING_BYTES};
use super::{EncodeRows, FileOptions, Make, foreign, timestamps};
use crate::FormatWriter;

/// Lines are passed on once there are this many bytes: few system calls, from memory that is still in the cache.
const WRITE_BYTES: usize = 256 << 10;

/// About what the hungriest codec, bzip2, holds.
const COMPRESSOR_BYTES: usize = 4 << 20;

pub struct TextWriter {
    file: Box<dyn WriteFile>,
    options: FileOptions,
    encode: EncodeRows,
    compressor: Option<Box<dyn Compressor>>,
    row_end: Vec<u8>,
    /// A delimiter that the lines must not hold, as they would then be read by it.
    avoided: Option<String>,
    /// Whether the next lines start the file, and have to read back.
    guards_start: bool,
    lines: Vec<u8>,
    written: u64,
}

impl TextWriter {
    pub fn new(
        file: Box<dyn WriteFile>,
        format: &FileFormat,
        columns: &[Field],
        encoder: Make<EncodeRows>,
    ) -> Result<Self> {
        let (options, is_export) = (FileOptions::new(format)?, property::is_on(format, IS_EXPORT));
        let delimiter = records::delimiter(format).filter(|&delimiter| delimiter != "\n");
        let own = delimiter.filter(|_| format.property(ROW_SEPARATOR).is_some());
        let (format, row_end) = (&records::with_delimiter(format, own), own.unwrap_or("\n").as_bytes());
        let encoder = |columns: &[Field]| {
            let encode = encoder(format, columns)?;
            Ok::<_, Error>(if own.is_some() { ending_rows(encode, row_end.to_vec()) } else { encode })
        };
        let preamble = options.charset.map_or("", |charset| charset.preamble());
        let mut lines = preamble.as_bytes().to_vec();
        if options.header_lines > 0 {
            let titles: Vec<_> = columns.iter().map(|column| Field::new(&column.name, DataType::String)).collect();
            let names = titles.iter().map(|title| column::repeat(&title.name.as_str().into(), &title.data_type, 1));
            encoder(&titles)?(&Batch::new(names.collect(), 1), &mut lines)?;
            lines.extend(row_end.repeat(options.header_lines - 1));
        }
        Ok(Self {
            file,
            options,
            encode: timestamps::checking(encoder(columns)?, format, columns)?,
            compressor: Codec::of_output(format)?.map(|codec| (codec.compressor)()).transpose().map_err(failure)?,
            row_end: row_end.to_vec(),
            avoided: delimiter.filter(|_| own.is_none() && !is_export).map(String::from),
            guards_start: preamble.is_empty() && !is_export,
            lines,
            written: 0,
        })
    }

    /// A file must not start with a value that passes for a byte order mark or for the sign of another format. A real
    /// mark before it, which readers drop, prevents both.
    fn guard_start(&mut self) -> Result<()> {
        let head = &self.lines[..self.lines.len().min(DECIDING_BYTES)];
        if self.row_end != b"\n" && !head.is_empty() && memmem::find(head, &self.row_end).is_none() {
            let limit = DECIDING_BYTES >> 10;
            return Err(Error::data(format!("a file whose first row is over {limit} KB cannot have {ROW_SEPARATOR}")));
        }
        if head.starts_with(UTF8_BOM) || foreign::recognise(head).is_some() {
            self.lines.splice(..0, UTF8_BOM.iter().copied());
        } else if let Some(charset @ (Charset::Other(_) | Charset::Utf16 { .. })) = self.options.charset {
            let first: String = String::from_utf8_lossy(&head[..head.len().min(16)]).chars().take(3).collect();
            if charset.encode(first.as_bytes()).is_ok_and(|bytes| encoding_rs::Encoding::for_bom(&bytes).is_some()) {
                let first = quote_for_message(first.as_bytes());
                return Err(Error::data(format!("in the table's encoding, {first} would pass for a byte order mark")));
            }
        }
        Ok(())
    }

    fn flush(&mut self, is_last: bool) -> Result<()> {
        if std::mem::take(&mut self.guards_start) {
            self.guard_start()?;
        }
        if let Some(delimiter) = &self.avoided
            && let Some(at) = memmem::find(&self.lines, delimiter.as_bytes())
        {
            let line = &self.lines[records::whole_lines(&self.lines[..at])..];
            let line = line.split(|&byte| byte == b'\n').next().unwrap_or(line);
            return Err(holds_delimiter(line).with_help(format!("reset {ROW_SEPARATOR} first, or store as ORC")));
        }
        let mut encoded = self.options.charset.map(|charset| charset.encode(&self.lines)).transpose()?;
        let mut bytes = encoded.as_mut().unwrap_or(&mut self.lines);
        if let Some(compressor) = &mut self.compressor {
            compressor
                .write_all(bytes)
                .and_then(|()| if is_last { compressor.end() } else { Ok(()) })
                .map_err(failure)?;
            bytes = compressor.output();
        }
        self.file.write(bytes)?;
        self.written += bytes.len() as u64;
        bytes.clear();
        self.lines.clear();
        Ok(())
    }
}

/// Ends each row with `delimiter` instead of a line break.
fn ending_rows(encode: EncodeRows, delimiter: Vec<u8>) -> EncodeRows {
    Box::new(move |batch, out| {
        for row in batch.chunks(1) {
            let start = out.len();
            encode(&row, out)?;
            out.pop();
            let end = out.len();
            out.extend_from_slice(&delimiter);
            if memmem::find(&out[start..], &delimiter) != Some(end - start) {
                return Err(holds_delimiter(&out[start..end]).with_help("choose another delimiter, or store as ORC"));
            }
        }
        Ok(())
    })
}

fn holds_delimiter(row: &[u8]) -> Error {
    Error::data(format!("the row {} holds {ROW_SEPARATOR}, so it would not read back", quote_for_message(row)))
}

fn failure(error: io::Error) -> Error {
    Error::io("cannot compress the output", error)
}

impl FormatWriter for TextWriter {
    fn write(&mut self, batch: &Batch) -> Result<()> {
        for rows in batch.chunks(BATCH_ROWS) {
            (self.encode)(&rows, &mut self.lines)?;
            if self.lines.len() >= WRITE_BYTES {
                self.flush(false)?;
            }
        }
        Ok(())
    }

    fn memory(&self) -> usize {
        self.lines.capacity() + self.compressor.as_ref().map_or(0, |_| COMPRESSOR_BYTES)
    }

    fn finish(mut self: Box<Self>, durable: bool) -> Result<u64> {
        self.lines.extend(self.row_end.repeat(self.options.footer_lines));
        self.flush(true)?;
        self.file.finish(durable)?;
        Ok(self.written)
    }
}
