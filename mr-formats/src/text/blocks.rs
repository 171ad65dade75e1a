//! A split as blocks of whole lines, without the byte order mark and the header and footer lines.
//!
//! Strings are views into their block, so a block's memory is used again only if all of them have been dropped. That
//! is the usual case, and it keeps the block in the cache.

use std::io::Read;
use std::ops::Range;

use memchr::{memchr2, memrchr2};
use mr_core::column::Buffer;
use mr_core::{Error, Result};

use super::FileOptions;
use super::stream::{self, Stream, after_line_end, line_start};
use crate::source::Split;

/// Large enough to hide the system call, and small enough to share the L2 cache with the block's columns.
const BLOCK_BYTES: usize = 256 << 10;

/// A block grows until it holds a line, but not beyond this.
const MAX_LINE_BYTES: usize = 256 << 20;

const UTF8_BOM: &[u8] = "\u{feff}".as_bytes();

pub struct Block {
    /// Not empty, and ends with a line end.
    pub text: Buffer,
    /// In the file, once that is unpacked and in UTF-8.
    pub offset: u64,
}

pub struct Blocks {
    stream: Stream,
    size: usize,
    /// The memory of the latest block.
    memory: Option<Buffer>,
    /// What was read after the latest block, and where it starts.
    rest: Vec<u8>,
    offset: u64,
    header_lines: usize,
    footer_lines: usize,
    /// The latest header line that was skipped.
    pub header: Vec<u8>,
    is_done: bool,
}

impl Blocks {
    pub fn open(split: &Split, options: FileOptions) -> Result<Self> {
        let (file, Range { start, end }) = (&*split.file, split.range.clone());
        // A file that has shrunk since it was listed must fail, and one that has grown is read up to a whole line.
        let length = file.bytes().max(split.listed_bytes);
        if !options.is_splittable(split.path) {
            return Self::of_range(split, 0..if start == 0 { length } else { 0 }, options);
        }
        let end = line_start(file, end, length)?;
        if start == 0 {
            return Self::of_range(split, 0..end, options);
        }
        let header_end = match options.header_lines {
            0 => 0,
            _ => Self::of_range(&split.uncounted(), 0..end, options)?.next(split)?.map_or(end, |block| block.offset),
        };
        let start = line_start(file, start, end)?.max(header_end);
        Self::of_range(split, start..end, FileOptions { header_lines: 0, ..options })
    }

    /// `range` holds whole lines.
    pub fn of_range(split: &Split, range: Range<u64>, options: FileOptions) -> Result<Self> {
        let growth = if options.is_splittable(split.path) { 1 } else { 16 };
        Ok(Self {
            size: ((range.end - range.start).saturating_mul(growth) + 1).min(BLOCK_BYTES as u64) as usize,
            memory: None,
            rest: vec![],
            offset: range.start,
            header_lines: options.header_lines,
            footer_lines: options.footer_lines,
            header: vec![],
            is_done: false,
            stream: stream::open(split, range, options.charset)?,
        })
    }

    /// Whether the latest block was the last.
    pub fn is_done(&self) -> bool {
        self.is_done
    }

    pub fn next(&mut self, split: &Split) -> Result<Option<Block>> {
        while !self.is_done {
            let reused = self.memory.take().and_then(|memory| memory.into_vec().ok());
            let mut memory = reused.filter(|memory| memory.len() == self.size).unwrap_or_else(|| vec![0; self.size]);
            let end = self.fill(&mut memory, split)?;

            let mut start = if self.offset == 0 && memory[..end].starts_with(UTF8_BOM) { UTF8_BOM.len() } else { 0 };
            while self.header_lines > 0
                && let Some(length) = memchr2(b'\r', b'\n', &memory[start..end])
            {
                self.header = memory[start..start + length].to_vec();
                (start, self.header_lines) = (after_line_end(&memory[..end], start + length), self.header_lines - 1);
            }
            let offset = self.offset + start as u64;
            self.offset += end as u64;
            let text = self.memory.insert(Buffer::from_vec(memory)).slice_with_length(start, end - start);
            if !text.is_empty() {
                return Ok(Some(Block { text, offset }));
            }
        }
        Ok(None)
    }

    /// Reads into `memory`, and returns the length of the lines that are whole and surely no footer.
    fn fill(&mut self, memory: &mut Vec<u8>, split: &Split) -> Result<usize> {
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
            if self.offset == 0 {
                stream::refuse_binary(split, &memory[..filled])?;
            }
            let is_empty = filled == 0 || (self.offset == 0 && memory[..filled] == *UTF8_BOM);
            if self.is_done && !is_empty && memory[filled - 1] != b'\n' {
                memory[filled] = b'\n';
                filled += 1;
            }

            let last_line_start = |text: &[u8]| memrchr2(b'\r', b'\n', text).map_or(0, |end| end + 1);
            // A CR at the very end may be half of a CRLF.
            let mut end = last_line_start(memory[..filled].strip_suffix(b"\r").unwrap_or(&memory[..filled]));
            for _ in 0..self.footer_lines {
                let lines = &memory[..end];
                end = last_line_start(lines.strip_suffix(b"\r\n").unwrap_or(&lines[..end.saturating_sub(1)]));
            }
            if end > 0 || self.is_done {
                self.rest.clear();
                self.rest.extend_from_slice(&memory[end..filled]);
                return Ok(end);
            }
            if memory.len() >= MAX_LINE_BYTES {
                let (path, offset, limit) = (split.path, self.offset, MAX_LINE_BYTES >> 20);
                return Err(Error::data(format!("{path}: the line at byte {offset} is longer than {limit} MB"))
                    .with_help("check that the file is text, with a line break after each row"));
            }
            memory.resize(MAX_LINE_BYTES.min(2 * memory.len()), 0);
        }
    }
}
