//! Reads a split block by block. Fields are found for a whole block, and parsed when a column is asked for.

use std::io::Read;
use std::ops::Range;

use mr_core::column::{Buffer, NullBuffer};
use mr_core::report::Warning;
use mr_core::scan::{FileFormat, ScanFilter};
use mr_core::text::delimited::{ColumnParser, Fields, FieldsBuilder, Flaw, Span, Syntax, property};
use mr_core::{BATCH_ROWS, Column, Result};

use super::blocks::{Block, Blocks};
use super::records::{Records, count_lines};
use super::untidy::{Cause, Notes, SAMPLE_BYTES};
use super::{Dialect, FileOptions, stream};
use crate::KEEPS_EMPTY_LINES;
use crate::source::{Split, SplitReader};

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
    /// The split's lines in earlier blocks, and in this one.
    lines_before: u64,
    line_count: u64,
    /// Only for a file's first block: the last line that was skipped before it, or nothing.
    pub skipped_header: Option<Vec<u8>>,
    pub fields: Fields,
    /// The block that `fields` points into, if that is not `text`. Then `lines` has the rows in `text`.
    copies: Option<Buffer>,
    lines: Vec<Range<usize>>,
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
        if self.copies.is_some() { self.lines[row].start } else { self.fields.row_start(row) }
    }

    pub fn line(&self, row: usize) -> &[u8] {
        if self.copies.is_some() {
            return &self.text[self.lines[row].clone()];
        }
        let rest = &self.text[self.line_start(row)..];
        &rest[..memchr::memchr2(b'\r', b'\n', rest).unwrap_or(rest.len())]
    }

    /// How many of the block's lines come before the row, and how many from it on.
    pub fn lines_around(&self, row: usize) -> (u64, u64) {
        let before = count_lines(&self.text[..self.line_start(row)]);
        (before, self.line_count - before)
    }

    fn row_offset(&self, row: usize) -> u64 {
        self.offset + self.line_start(row) as u64
    }

    pub fn place(&self, row: usize) -> Place {
        Place { line: self.lines_before + self.lines_around(row).0, offset: self.row_offset(row) }
    }
}

/// A row by the number of the split's lines before it, and by its offset.
#[derive(Clone, Copy)]
pub struct Place {
    pub line: u64,
    pub offset: u64,
}

pub struct TextReader<'a> {
    split: Split<'a>,
    options: FileOptions,
    dialect: Box<dyn Dialect>,
    /// The dialect's, with what holds for all dialects.
    syntax: Syntax,
    blocks: Blocks,
    /// The offset of the split's first block.
    first_offset: Option<u64>,
    has_had_rows: bool,
    rows: Rows,
    chunk: Range<usize>,
    notes: Notes<'a>,
    spans: Vec<Span>,
    rejects: Vec<(Span, Flaw)>,
}

impl<'a> TextReader<'a> {
    pub fn new(split: Split<'a>, format: &FileFormat, dialect: Box<dyn Dialect>) -> Result<Self> {
        let options = FileOptions::new(format)?;
        let has_empty_rows =
            property::is_on(format, KEEPS_EMPTY_LINES) || dialect.is_row(b"", split.scan.stored_columns.len());
        let syntax = Syntax {
            skips_empty_lines: !has_empty_rows,
            has_short_booleans: property::is_on(format, property::SHORT_BOOLEANS),
            ..dialect.syntax().clone()
        };
        let mut notes = Notes::new(split.scan, &*dialect, options);
        if options.charset.is_some() {
            let (mut head, raw) = (vec![], stream::open(&split.uncounted(), 0..split.file.bytes(), None)?);
            raw.take(SAMPLE_BYTES as u64).read_to_end(&mut head).map_err(|error| stream::failure(split.path, error))?;
            notes.check_declared_encoding(&head);
        }
        Ok(Self {
            blocks: Blocks::open(&split, options, &Records::new(format, &*dialect))?,
            notes,
            split,
            options,
            dialect,
            syntax,
            first_offset: None,
            has_had_rows: false,
            rows: Rows::default(),
            chunk: 0..0,
            spans: vec![],
            rejects: vec![],
        })
    }

    pub fn inspect(mut self) -> Result<Vec<Warning>> {
        while self.advance(&[])?.is_some() && self.rows.offset < INSPECTED_BYTES {
            if self.rows.lines_before == 0 && self.chunk.start == 0 {
                self.notes.check_for_absent_columns(&self.rows);
            }
            for stored in 0..self.split.scan.stored_columns.len() {
                self.column(stored, None)?;
            }
        }
        Ok(self.warnings())
    }

    /// The next block may have nothing but empty lines.
    fn next_block(&mut self) -> Result<bool> {
        let rows = &mut self.rows;
        (rows.text, rows.copies) = Default::default();
        let Some(Block { text, offset, rows: lines }) = self.blocks.next(&self.split)? else { return Ok(false) };
        (rows.text, rows.offset, rows.lines_before) = (text, offset, rows.lines_before + rows.line_count);
        let starts_file = self.first_offset.is_none() && self.split.range.start == 0;
        rows.skipped_header = starts_file.then(|| self.blocks.header.clone());
        self.first_offset.get_or_insert(offset);

        let mut flaws = vec![];
        if lines.is_none() && self.dialect.is_delimited(&rows.text) {
            rows.fields.split(&rows.text, &self.syntax, self.split.scan.stored_columns.len());
            rows.line_count = rows.fields.lines() as u64;
        } else {
            flaws = self.copy_fields(lines)?;
        }
        if self.rows.len() > 0 {
            let starts_split = !std::mem::replace(&mut self.has_had_rows, true);
            self.notes.check_block(&self.rows, &flaws, starts_split, self.blocks.has_ended_file());
        }
        Ok(true)
    }

    fn copy_fields(&mut self, listed: Option<Vec<Range<usize>>>) -> Result<Vec<(usize, Cause)>> {
        let Rows { text, fields, lines, line_count, .. } = &mut self.rows;
        if let Some(listed) = listed {
            (*lines, *line_count) = (listed, count_lines(text));
        } else {
            fields.split_lines(text);
            lines.clear();
            lines.extend((0..fields.rows()).map(|row| fields.span(row, 0).range()));
            *line_count = lines.len() as u64;
        }
        let width = self.split.scan.stored_columns.len();
        if self.syntax.skips_empty_lines {
            lines.retain(|line| self.dialect.is_row(&text[line.clone()], width));
        }
        let (mut builder, mut flaws) = (FieldsBuilder::new(fields, width, text.len()), vec![]);
        for (row, line) in lines.iter().enumerate() {
            match self.dialect.split(&text[line.clone()], &mut builder) {
                Ok(flaw) => flaws.extend(flaw.map(|cause| (row, cause))),
                Err(error) => {
                    let line =
                        count_lines(&text[..line.start]) + self.rows.lines_before + self.lines_before_split()? + 1;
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
        let (mut blocks, mut count) = (Blocks::of_lines(&self.split, 0..self.first_offset.unwrap_or(0))?, 0);
        while let Some(block) = blocks.next(&self.split)? {
            count += count_lines(&block.text);
        }
        Ok(count)
    }
}

impl SplitReader for TextReader<'_> {
    fn advance(&mut self, _filters: &[Box<dyn ScanFilter>]) -> Result<Option<usize>> {
        while self.chunk.end == self.rows.len() {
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
        let mut parser = ColumnParser::new(self.rows.data(), &self.syntax, &mut self.rejects);
        let column = self.dialect.parse(&mut parser, &self.spans, &self.split.scan.stored_columns[stored].data_type);
        self.rejects.drain(..).for_each(|(span, flaw)| self.notes.reject(&self.rows, stored, span, flaw));
        Ok(column)
    }

    fn nulls(&mut self, stored: usize, picked: Option<&[u32]>) -> Result<Option<NullBuffer>> {
        // A field of another type is also NULL if it does not parse.
        if !self.split.scan.stored_columns[stored].data_type.is_text() {
            return Ok(self.column(stored, picked)?.nulls().cloned());
        }
        self.rows.fields.spans(stored, self.chunk.clone(), picked, &mut self.spans);
        Ok(ColumnParser::new(self.rows.data(), &self.syntax, &mut self.rejects).nulls(&self.spans))
    }

    fn offset(&self, row: usize) -> u64 {
        self.rows.row_offset(self.chunk.start + row)
    }

    fn warnings(&mut self) -> Vec<Warning> {
        let can_count = !self.notes.is_empty() && self.first_offset <= Some(MAX_COUNTED_BYTES);
        let before = can_count.then(|| self.lines_before_split().ok()).flatten();
        let path = self.split.path;
        self.notes.warnings(|place| match (place, before) {
            (None, _) => format!("{path}, line {}", self.options.header_lines),
            (Some(place), Some(before)) => format!("{path}, line {}", before + place.line + 1),
            (Some(place), None) => format!("{path}, the line at byte {}", place.offset),
        })
    }
}
