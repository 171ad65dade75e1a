//! Writes lines through the table's encoding and the output's codec.
//!
//! A table that skips header or footer lines gets them written, since otherwise it would skip rows.

use std::io;

use mr_core::scan::FileFormat;
use mr_core::{BATCH_ROWS, Batch, DataType, Error, Field, Result, column};
use mr_storage::WriteFile;

use super::compression::{Codec, Compressor};
use super::{EncodeRows, FileOptions, Make};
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
        let (options, encode) = (FileOptions::new(format)?, encoder(format, columns)?);
        let compressor = Codec::of_output(format)?.map(|codec| (codec.compressor)()).transpose().map_err(failure)?;
        let mut lines = options.charset.map_or("", |charset| charset.preamble()).as_bytes().to_vec();
        if options.header_lines > 0 {
            let titles: Vec<_> = columns.iter().map(|column| Field::new(&column.name, DataType::String)).collect();
            let names = titles.iter().map(|title| column::repeat(&title.name.as_str().into(), &title.data_type, 1));
            encoder(format, &titles)?(&Batch::new(names.collect(), 1), &mut lines)?;
            lines.resize(lines.len() + options.header_lines - 1, b'\n');
        }
        Ok(Self { file, options, encode, compressor, lines, written: 0 })
    }

    fn flush(&mut self, is_last: bool) -> Result<()> {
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
        self.lines.resize(self.lines.len() + self.options.footer_lines, b'\n');
        self.flush(true)?;
        self.file.finish(durable)?;
        Ok(self.written)
    }
}
