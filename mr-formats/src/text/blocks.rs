//! A split as blocks of whole rows, without the byte order mark and the header and footer.
//!
//! Strings are views into their block, so a block's memory is used again only if all of them have been dropped. That
//! is the usual case, and it keeps the block in the cache.

use std::io::Read;
use std::ops::Range;

use mr_core::column::Buffer;
use mr_core::settings::MIN_SPLIT_SIZE;
use mr_core::{Error, Result};

use super::encoding::Charset;
use super::records::{Records, whole_lines};
use super::stream::{self, Stream};
use super::{FileOptions, bounds, foreign};
use crate::source::Split;

/// Large enough to hide the system call, and small enough to share the L2 cache with the block's columns.
const BLOCK_BYTES: usize = 256 << 10;

/// A block grows until it holds a row, but not beyond this.
const MAX_ROW_BYTES: usize = 256 << 20;

pub const UTF8_BOM: &[u8] = "\u{feff}".as_bytes();

pub struct Block {
    /// Not empty. If its rows are lines, it ends with a line end.
    pub text: Buffer,
    /// In the file, once that is unpacked and in UTF-8.
    pub offset: u64,
    /// The rows in `text`, without their ends. `None` if they are simply its lines.
    pub rows: Option<Vec<Range<usize>>>,
}

/// The part of a block's memory that is handed out.
struct Cut {
    bytes: Range<usize>,
    rows: Option<Vec<Range<usize>>>,
}

pub struct Blocks {
    stream: Stream,
    records: Records,
    size: usize,
    /// The memory of the latest block.
    memory: Option<Buffer>,
    /// What was read after the latest block, and where it starts.
    rest: Vec<u8>,
    offset: u64,
    /// The part of the file that later splits read.
    beyond: Range<u64>,
    /// `header_lines` counts down.
    options: FileOptions,
    /// The latest row of the header that was skipped.
    pub header: Vec<u8>,
    is_done: bool,
}

impl Blocks {
    pub fn open(split: &Split, options: FileOptions, records: &Records) -> Result<Self> {
        foreign::refuse_name(split.path)?;
        // A file that has shrunk since it was listed must fail, and one that has grown is read up to a whole line.
        let length = split.file.bytes().max(split.listed_bytes);
        if !options.is_splittable(split.path) {
            return Self::of_range(split, 0..if split.range.start == 0 { length } else { 0 }, options, records);
        }
        let Range { start, end } = bounds::of_rows(split, records, length)?;
        if start == 0 || options.header_lines == 0 {
            return Self::of_range(split, start..end, options, records);
        }
        let first = Self::of_range(&split.uncounted(), 0..end, options, records)?.next(split)?;
        let start = start.max(first.map_or(end, |block| block.offset));
        Self::of_range(split, start..end, FileOptions { header_lines: 0, ..options }, records)
    }

    /// For a look aside at some whole lines of a file that has no codec and no other encoding.
    pub fn of_lines(split: &Split, range: Range<u64>) -> Result<Self> {
        Self::of_range(&split.uncounted(), range, FileOptions::default(), &Records::Lines)
    }

    /// `range` holds whole rows.
    fn of_range(split: &Split, range: Range<u64>, options: FileOptions, records: &Records) -> Result<Self> {
        let growth = if options.is_splittable(split.path) { 1 } else { 16 };
        Ok(Self {
            records: records.clone(),
            size: ((range.end - range.start).saturating_mul(growth) + 1).min(BLOCK_BYTES as u64) as usize,
            memory: None,
            rest: vec![],
            offset: range.start,
            beyond: range.end..split.listed_bytes,
            options,
            header: vec![],
            is_done: false,
            stream: stream::open(split, range, options.charset)?,
        })
    }

    /// Whether the latest block was the file's last.
    pub fn has_ended_file(&self) -> bool {
        self.is_done && self.beyond.is_empty()
    }

    pub fn next(&mut self, split: &Split) -> Result<Option<Block>> {
        while !self.is_done {
            let reused = self.memory.take().and_then(|memory| memory.into_vec().ok());
            let mut memory = reused.filter(|memory| memory.len() == self.size).unwrap_or_else(|| vec![0; self.size]);
            let Cut { bytes: Range { mut start, end }, mut rows } = self.fill(&mut memory, split)?;
            if let Some(rows) = &mut rows {
                let skipped = self.options.header_lines.min(rows.len());
                self.options.header_lines -= skipped;
                if let Some(last) = rows.drain(..skipped).next_back() {
                    self.header = memory[last].to_vec();
                }
                start = rows.first().map_or(end, |first| first.start);
                rows.iter_mut().for_each(|row| *row = row.start - start..row.end - start);
            }
            let offset = self.offset + start as u64;
            self.offset += end as u64;
            let text = self.memory.insert(Buffer::from_vec(memory)).slice_with_length(start, end - start);
            if !text.is_empty() {
                let rows = rows.filter(|_| !self.records.are_lines(&text));
                return Ok(Some(Block { text, offset, rows }));
            }
        }
        Ok(None)
    }

    /// Reads into `memory` until that holds a row that is whole and surely no footer.
    fn fill(&mut self, memory: &mut Vec<u8>, split: &Split) -> Result<Cut> {
        let mut filled = self.rest.len();
        if filled >= memory.len() {
            memory.resize(2 * filled, 0);
        }
        memory[..filled].copy_from_slice(&self.rest);
        loop {
            while filled < memory.len() && !self.is_done {
                let count =
                    self.stream.read(&mut memory[filled..]).map_err(|error| stream::failure(split.path, error))?;
                (filled, self.is_done) = (filled + count, count == 0);
            }
            let mut start = 0;
            // The decoder of UTF-16 has dropped the file's mark, so another belongs to the first value.
            if self.offset == 0 && !matches!(self.options.charset, Some(Charset::Utf16 { .. })) {
                foreign::refuse_content(split, &memory[..filled])?;
                start = if memory[..filled].starts_with(UTF8_BOM) { UTF8_BOM.len() } else { 0 };
            }
            let has_lines = !matches!(self.records, Records::Delimited(_));
            if self.is_done && has_lines && filled > start && memory[filled - 1] != b'\n' {
                memory[filled] = b'\n';
                filled += 1;
            }

            let cut = self.cut(&memory[..filled], start, split)?;
            if !cut.bytes.is_empty() || self.is_done {
                self.rest.clear();
                self.rest.extend_from_slice(&memory[cut.bytes.end..filled]);
                return Ok(cut);
            }
            if memory.len() >= MAX_ROW_BYTES {
                let (path, offset, limit) = (split.path, self.offset, MAX_ROW_BYTES >> 20);
                return Err(Error::data(format!("{path}: the line at byte {offset} is longer than {limit} MB"))
                    .with_help(
                        "check that the file is text, that each row has its end, and that no quote stays open",
                    ));
            }
            memory.resize(MAX_ROW_BYTES.min(2 * memory.len()), 0);
        }
    }

    /// The rows from `start` on that are whole and surely no footer.
    fn cut(&self, text: &[u8], start: usize, split: &Split) -> Result<Cut> {
        if self.options.header_lines == 0 && self.records.are_lines(text) {
            let mut end = whole_lines(text);
            for _ in 0..self.options.footer_lines {
                let lines = text[..end].strip_suffix(b"\r\n").unwrap_or(&text[..end.saturating_sub(1)]);
                end = memchr::memrchr2(b'\r', b'\n', lines).map_or(0, |end| end + 1);
            }
            return Ok(Cut { bytes: start..end.max(start), rows: None });
        }
        let mut rows = vec![];
        let mut end = self.records.list(text, start, false, &mut rows);
        if self.is_done && end < text.len() {
            self.check_end_of_split(split, self.offset + end as u64)?;
            end = self.records.list(text, end, true, &mut rows);
        }
        if let Some(footer) = rows.drain(rows.len().saturating_sub(self.options.footer_lines)..).next() {
            end = footer.start;
        }
        Ok(Cut { bytes: start..end, rows: Some(rows) })
    }

    /// A quote is open at the split's end. Fails unless it is stray, as the next split has taken it to be.
    fn check_end_of_split(&self, split: &Split, row: u64) -> Result<()> {
        if let Records::Quoted(quoting) = &self.records
            && !self.beyond.is_empty()
            && bounds::closes_value(split, quoting, self.beyond.clone(), MAX_ROW_BYTES as u64)?
        {
            let (path, limit) = (split.path, bounds::MAX_SHARED_VALUE_BYTES >> 20);
            let setting = format!("{}={}", MIN_SPLIT_SIZE.declaration.name, split.scan.bytes());
            return Err(Error::data(format!(
                "{path}: the row at byte {row} has over {limit} MB of lines in one value"
            ))
            .with_help(format!("if that is no stray quote, have one task read the file: set {setting}")));
        }
        Ok(())
    }
}
