//! Any text as it is, line ends included, in one BINARY column.
//!
//! The small files of an export are joined through this. Their rows need not read back, so they must not be parsed.

use std::io::{BufRead, BufReader};

use mr_core::column::{self, BytesBuilder};
use mr_core::scan::{FileFormat, ScanFilter};
use mr_core::{BATCH_ROWS, Batch, Column, ColumnExt, DataType, Field, Result};
use mr_storage::WriteFile;

use super::delimited::LINES;
use super::stream::{self, Stream};
use super::{FileOptions, TextWriter};
use crate::source::{Split, SplitReader};
use crate::{Format, FormatCode, FormatWriter};

pub const VERBATIM: Format = Format { name: "verbatim", code: &Verbatim, ..LINES };

struct Verbatim;

impl FormatCode for Verbatim {
    fn validate(&self, _: &FileFormat, _: &[Field]) -> Result<()> {
        Ok(())
    }

    fn is_splittable(&self, _: &FileFormat, _: &str) -> bool {
        false
    }

    fn extension(&self, format: &FileFormat) -> &'static str {
        LINES.code.extension(format)
    }

    fn open<'a>(&self, split: Split<'a>, _: &[Box<dyn ScanFilter>]) -> Result<Box<dyn SplitReader + 'a>> {
        let text = stream::open(&split, 0..split.file.bytes(), FileOptions::new(&split.scan.format)?.charset)?;
        Ok(Box::new(Lines { path: split.path, text: BufReader::new(text), lines: column::nulls(&DataType::Binary, 0) }))
    }

    fn create(
        &self,
        file: Box<dyn WriteFile>,
        format: &FileFormat,
        columns: &[Field],
    ) -> Result<Box<dyn FormatWriter>> {
        Ok(Box::new(TextWriter::new(file, format, columns, |_, _| Ok(Box::new(append)))?))
    }
}

fn append(lines: &Batch, out: &mut Vec<u8>) -> Result<()> {
    lines.column(0).bytes().bytes_iter().for_each(|line| out.extend_from_slice(line));
    Ok(())
}

struct Lines<'a> {
    path: &'a str,
    text: BufReader<Stream>,
    lines: Column,
}

impl SplitReader for Lines<'_> {
    fn advance(&mut self, _filters: &[Box<dyn ScanFilter>]) -> Result<Option<usize>> {
        let (mut lines, mut line) = (BytesBuilder::with_capacity(BATCH_ROWS), vec![]);
        for _ in 0..BATCH_ROWS {
            if self.text.read_until(b'\n', &mut line).map_err(|error| stream::failure(self.path, error))? == 0 {
                break;
            }
            lines.push(&line);
            line.clear();
        }
        self.lines = lines.finish();
        Ok(Some(self.lines.len()).filter(|&rows| rows > 0))
    }

    fn column(&mut self, _: usize, picked: Option<&[u32]>) -> Result<Column> {
        Ok(picked.map_or_else(|| self.lines.clone(), |picked| column::take(&self.lines, picked)))
    }

    fn offset(&self, _: usize) -> u64 {
        0
    }
}
