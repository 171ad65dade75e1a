//! Reads a split block by block. Fields are found for a whole block, and parsed when a column is asked for.

use std::io::Read;
use std::ops::Range;

use mr_core::column::{Buffer, NullBuffer};
use mr_core::report::Warning;
use mr_core::text::delimited::{ColumnParser, Fields, FieldsBuilder, Span};
use mr_core::{BATCH_ROWS, Column, Result};

use super::blocks::{Block, Blocks};
use super::untidy::{Cause, Notes, SAMPLE_BYTES};
use super::{Dialect, FileOptions, stream};
use crate::source::{Source, Split};

/// How much of a file LOAD DATA looks at.
const INSPECTED_BYTES: u64 = 4 << 20;

/// A warning gives a line number if that takes counting no more than this many bytes before the split, and otherwise a
/// byte offset. Without a limit, an untidy file would be read once for each of its splits.
const MAX_COUNTED_BYTES: u64 = 128 << 20;

/// One block and its fields.
#[derive(Default)]
pub struct Rows {
    text: Buffer,
    offset: u64,
    /// The split's rows in earlier blocks.
    before: u64,
    /// Only for a file's first block: the last line that was skipped before it, or nothing.
    pub skipped_header: Option<Vec<u8>>,
    pub fields: Fields,
    /// The block that `fields` points into, if that is not `text`. Then `lines` does.
    copies: Option<Buffer>,
    lines: Fields,
}

impl Rows {
    pub fn len(&self) -> usize {
        self.fields.rows()
    }

    pub fn text(&self) -> &[u8] {
        &self.text
    }

    fn data(&self) -> &Buffer {
        self.copies.as_ref().unwrap_or(&self.text)
    }

    pub fn bytes(&self, span: Span) -> &[u8] {
        &self.data()[span.range()]
    }

    /// Empty if it is missing.
    pub fn field(&self, row: usize, column: usize) -> &[u8] {
        self.bytes(self.fields.span(row, column))
    }

    pub fn line_start(&self, row: usize) -> usize {
        if self.copies.is_some() { &self.lines } else { &self.fields }.row_start(row)
    }

    pub fn line(&self, row: usize) -> &[u8] {
        let rest = &self.text[self.line_start(row)..];
        &rest[..memchr::memchr2(b'\r', b'\n', rest).unwrap_or(rest.len())]
    }

    pub fn place(&self, row: usize) -> Place {
        Place { row: self.before + row as u64, offset: self.offset + self.line_start(row) as u64 }
    }
}

/// A row by its number in the split, and the offset of its line.
#[derive(Clone, Copy)]
pub struct Place {
    pub row: u64,
    pub offset: u64,
}

pub struct TextReader<'a> {
    split: Split<'a>,
    options: FileOptions,
    dialect: Box<dyn Dialect>,
    blocks: Blocks,
    /// The offset of the split's first row.
    first_offset: u64,
    rows: Rows,
    chunk: Range<usize>,
    notes: Notes<'a>,
    spans: Vec<Span>,
    rejects: Vec<Span>,
}

impl<'a> TextReader<'a> {
    pub fn new(split: Split<'a>, dialect: Box<dyn Dialect>) -> Result<Self> {
        let options = FileOptions::new(&split.scan.format)?;
        let mut notes = Notes::new(split.scan, &*dialect, options);
        if options.charset.is_some() {
            let (mut head, raw) = (vec![], stream::open(&split.uncounted(), 0..split.file.bytes(), None)?);
            raw.take(SAMPLE_BYTES as u64).read_to_end(&mut head).map_err(|error| stream::failure(split.path, error))?;
            notes.check_declared_encoding(&head);
        }
        Ok(Self {
            blocks: Blocks::open(&split, options)?,
            notes,
            split,
            options,
            dialect,
            first_offset: 0,
            rows: Rows::default(),
            chunk: 0..0,
            spans: vec![],
            rejects: vec![],
        })
    }

    pub fn inspect(mut self) -> Result<Vec<Warning>> {
        while self.advance()?.is_some() && self.rows.offset < INSPECTED_BYTES {
            if self.rows.before == 0 && self.chunk.start == 0 {
                self.notes.check_for_absent_columns(&self.rows);
            }
            for stored in 0..self.split.scan.stored_columns.len() {
                self.column(stored, None)?;
            }
        }
        Ok(self.warnings())
    }

    fn next_block(&mut self) -> Result<bool> {
        let rows = &mut self.rows;
        (rows.text, rows.copies) = Default::default();
        let Some(Block { text, offset }) = self.blocks.next(&self.split)? else { return Ok(false) };
        (rows.text, rows.offset, rows.before) = (text, offset, rows.before + rows.len() as u64);
        let is_first = rows.before == 0;
        if is_first {
            self.first_offset = offset;
        }

        rows.skipped_header = (is_first && self.split.range.start == 0).then(|| self.blocks.header.clone());

        let mut flaws = vec![];
        if self.dialect.is_delimited(&rows.text) {
            rows.fields.split(&rows.text, self.dialect.syntax(), self.split.scan.stored_columns.len());
        } else {
            flaws = self.copy_fields()?;
        }
        let ends_file = self.blocks.is_done() && self.split.range.end >= self.split.listed_bytes;
        self.notes.check_block(&self.rows, &flaws, is_first, ends_file);
        Ok(true)
    }

    fn copy_fields(&mut self) -> Result<Vec<(usize, Cause)>> {
        let Rows { text, fields, lines, .. } = &mut self.rows;
        lines.split_lines(text);
        let mut builder = FieldsBuilder::new(fields, self.split.scan.stored_columns.len(), text.len());
        let mut flaws = vec![];
        for row in 0..lines.rows() {
            match self.dialect.split(&text[lines.span(row, 0).range()], &mut builder) {
                Ok(flaw) => flaws.extend(flaw.map(|cause| (row, cause))),
                Err(error) => {
                    let line = self.rows.before + row as u64 + self.lines_before_split()? + 1;
                    return Err(error.context(format!("{}, line {line}", self.split.path)));
                }
            }
            builder.end_row();
        }
        self.rows.copies = Some(builder.finish());
        Ok(flaws)
    }

    fn lines_before_split(&self) -> Result<u64> {
        if self.split.range.start == 0 {
            return Ok(self.options.header_lines as u64);
        }
        let mut blocks = Blocks::of_range(&self.split.uncounted(), 0..self.first_offset, self.options)?;
        let (mut lines, mut count) = (Fields::default(), self.options.header_lines);
        while let Some(block) = blocks.next(&self.split)? {
            lines.split_lines(&block.text);
            count += lines.rows();
        }
        Ok(count as u64)
    }
}

impl Source for TextReader<'_> {
    fn advance(&mut self) -> Result<Option<usize>> {
        if self.chunk.end == self.rows.len() {
            if !self.next_block()? {
                return Ok(None);
            }
            self.chunk = 0..0;
        }
        // Short lines make too many rows for one batch. Even shares leave no tiny one.
        let left = self.rows.len() - self.chunk.end;
        self.chunk = self.chunk.end..self.chunk.end + left.div_ceil(left.div_ceil(BATCH_ROWS));
        Ok(Some(self.chunk.len()))
    }

    fn column(&mut self, stored: usize, picked: Option<&[u32]>) -> Result<Column> {
        self.rows.fields.spans(stored, self.chunk.clone(), picked, &mut self.spans);
        let mut parser = ColumnParser::new(self.rows.data(), self.dialect.syntax(), &mut self.rejects);
        let column = self.dialect.parse(&mut parser, &self.spans, &self.split.scan.stored_columns[stored].data_type);
        self.rejects.drain(..).for_each(|span| self.notes.reject(&self.rows, stored, span));
        Ok(column)
    }

    fn nulls(&mut self, stored: usize, picked: Option<&[u32]>) -> Result<Option<NullBuffer>> {
        // A field of another type is also NULL if it does not parse.
        if !self.split.scan.stored_columns[stored].data_type.is_text() {
            return Ok(self.column(stored, picked)?.nulls().cloned());
        }
        self.rows.fields.spans(stored, self.chunk.clone(), picked, &mut self.spans);
        Ok(ColumnParser::new(self.rows.data(), self.dialect.syntax(), &mut self.rejects).nulls(&self.spans))
    }

    fn offset(&self, row: usize) -> u64 {
        self.rows.place(self.chunk.start + row).offset
    }

    fn warnings(&mut self) -> Vec<Warning> {
        let can_count = !self.notes.is_empty() && self.first_offset <= MAX_COUNTED_BYTES;
        let before = can_count.then(|| self.lines_before_split().ok()).flatten();
        let path = self.split.path;
        self.notes.warnings(|place| match (place, before) {
            (None, _) => format!("{path}, line {}", self.options.header_lines),
            (Some(place), Some(before)) => format!("{path}, line {}", before + place.row + 1),
            (Some(place), None) => format!("{path}, the line at byte {}", place.offset),
        })
    }
}
