//! Records of a fixed width with nothing between them, as TeraSort has. No table has this format.
//!
//! The property `record.widths` gives the bytes of each column, as in `10,90`. Every column is a STRING.

use std::ops::Range;
use std::sync::atomic::Ordering::Relaxed;

use mr_core::column::{self, Buffer, ViewBuilder};
use mr_core::scan::{FileFormat, ScanFilter};
use mr_core::{BATCH_ROWS, Batch, Column, ColumnExt, DataType, Error, Field, Result};
use mr_storage::WriteFile;

use crate::source::{Split, SplitReader};
use crate::{Format, FormatCode, FormatWriter};

pub const WIDTHS_PROPERTY: &str = "record.widths";

/// Reads and writes are about this large: few system calls, on memory that is still in the cache.
const BLOCK_BYTES: usize = 256 << 10;

pub const FIXED: Format = Format {
    name: "fixed",
    stored_as: None,
    serde_class: "",
    other_serde_classes: &[],
    input_class: "",
    output_class: "",
    has_only_strings: true,
    code: &Fixed,
};

struct Fixed;

/// Where each column lies in a record.
fn places(format: &FileFormat, columns: &[Field]) -> Result<Vec<Range<usize>>> {
    let mut end = 0;
    let place = |width: &str| {
        let width = usize::from(width.trim().parse::<u16>().ok().filter(|&width| width > 0)?);
        end += width;
        Some(end - width..end)
    };
    let places: Option<Vec<_>> = format.property(WIDTHS_PROPERTY).unwrap_or_default().split(',').map(place).collect();
    let are_strings = columns.iter().all(|column| column.data_type == DataType::String);
    places.filter(|places| are_strings && places.len() == columns.len()).ok_or_else(|| {
        Error::invalid(format!("the format `fixed` takes STRING columns, each with its width in {WIDTHS_PROPERTY}"))
    })
}

fn record_bytes(places: &[Range<usize>]) -> usize {
    places.iter().map(Range::len).sum()
}

impl FormatCode for Fixed {
    fn validate(&self, format: &FileFormat, columns: &[Field]) -> Result<()> {
        places(format, columns).map(drop)
    }

    fn open<'a>(&self, split: Split<'a>, _: &[Box<dyn ScanFilter>]) -> Result<Box<dyn SplitReader + 'a>> {
        let places = places(&split.scan.format, &split.scan.stored_columns)?;
        let (width, bytes) = (record_bytes(&places), split.listed_bytes);
        if !bytes.is_multiple_of(width as u64) {
            return Err(Error::data(format!("{}: {bytes} bytes are not whole records of {width}", split.path)));
        }
        let [start, end] = [split.range.start, split.range.end].map(|at| at.min(bytes).next_multiple_of(width as u64));
        Ok(Box::new(Reader { split, places, width, block: Buffer::default(), start, end }))
    }

    fn create(
        &self,
        file: Box<dyn WriteFile>,
        format: &FileFormat,
        columns: &[Field],
    ) -> Result<Box<dyn FormatWriter>> {
        Ok(Box::new(Writer { file, places: places(format, columns)?, block: vec![], written: 0 }))
    }
}

struct Reader<'a> {
    split: Split<'a>,
    places: Vec<Range<usize>>,
    width: usize,
    block: Buffer,
    /// The offsets of the block, and of the first record that is another split's.
    start: u64,
    end: u64,
}

impl SplitReader for Reader<'_> {
    fn advance(&mut self, _filters: &[Box<dyn ScanFilter>]) -> Result<Option<usize>> {
        self.start += self.block.len() as u64;
        let mut block = std::mem::take(&mut self.block).into_vec().unwrap_or_default();
        let left = self.end.saturating_sub(self.start) / self.width as u64;
        let rows = left.min((BLOCK_BYTES / self.width).clamp(1, BATCH_ROWS) as u64) as usize;
        if rows == 0 {
            return Ok(None);
        }
        block.resize(rows * self.width, 0u8);
        self.split.file.read_at(self.start, &mut block)?;
        self.split.bytes_read.fetch_add(block.len() as u64, Relaxed);
        self.block = Buffer::from_vec(block);
        Ok(Some(rows))
    }

    fn column(&mut self, stored: usize, picked: Option<&[u32]>) -> Result<Column> {
        let (place, width, rows) = (&self.places[stored], self.width, self.block.len() / self.width);
        let mut values = ViewBuilder::new(&self.block, rows);
        values.extend((0..rows).map(|row| row * width + place.start..row * width + place.end));
        let values = values.finish(None);
        Ok(picked.map_or_else(|| values.clone(), |picked| column::take(&values, picked)))
    }

    fn offset(&self, row: usize) -> u64 {
        self.start + (row * self.width) as u64
    }
}

struct Writer {
    file: Box<dyn WriteFile>,
    places: Vec<Range<usize>>,
    block: Vec<u8>,
    written: u64,
}

impl FormatWriter for Writer {
    fn write(&mut self, batch: &Batch) -> Result<()> {
        let width = record_bytes(&self.places);
        for rows in batch.chunks((BLOCK_BYTES / width).max(1)) {
            self.block.resize(rows.rows() * width, 0);
            for (values, place) in rows.columns().iter().zip(&self.places) {
                for (value, record) in values.bytes().iter().zip(self.block.chunks_exact_mut(width)) {
                    let misfit = || Error::data(format!("a field of a fixed record must have {} bytes", place.len()));
                    record[place.clone()]
                        .copy_from_slice(value.filter(|value| value.len() == place.len()).ok_or_else(misfit)?);
                }
            }
            self.file.write(&self.block)?;
            self.written += self.block.len() as u64;
        }
        Ok(())
    }

    fn memory(&self) -> usize {
        self.block.capacity()
    }

    fn finish(self: Box<Self>, durable: bool) -> Result<u64> {
        self.file.finish(durable)?;
        Ok(self.written)
    }
}
