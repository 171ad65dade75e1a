//! Why a file's rows are not what its owner expects.
//!
//! Hive turns whatever it cannot read into NULLs without a word. skep gives those NULLs too, and keeps for each cause its
//! first place and a count. Clean files pay nothing per row: the scanner and the parsers report what they stumble on
//! anyway, and the rest is looked for only at the edges of a split.

mod advice;
mod edges;
#[cfg(test)]
mod tests;

use mr_core::DataType;
use mr_core::report::Warning;
use mr_core::scan::FileScan;
use mr_core::text::delimited::{Flaw, Span};

use super::reader::{Place, Rows};
use super::{Dialect, FileOptions};

/// How much of a split is searched for quotes and for bytes that are not UTF-8.
pub const SAMPLE_BYTES: usize = 32 << 10;

/// The separators that people use, the least likely to be part of a value first.
const USUAL_SEPARATORS: &[u8] = b"\x01\t|;, ";

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Cause {
    /// So many lines of titles and column names.
    Header(usize),
    /// The skipped header names the columns in another order than the table.
    OtherOrder,
    /// So many lines from a line of totals to the end.
    Total(usize),
    /// One of nothing but spaces, or separators as spreadsheets save an empty row.
    BlankLine,
    Padding,
    OtherSeparator(u8),
    TooFewFields,
    TooManyFields,
    Quotes,
    StrayQuote,
    /// A quoted value holds what look like whole rows.
    QuotedRows,
    NoMatch,
    NotUtf8,
    AlreadyUtf8,
    Utf16,
    /// A value of this column.
    Value(usize, Flaw),
}

struct Finding {
    cause: Cause,
    /// `None` for the last line of a skipped header.
    place: Option<Place>,
    value: Vec<u8>,
    count: u64,
}

pub struct Notes<'a> {
    scan: &'a FileScan,
    options: FileOptions,
    /// The separators of all levels, if the dialect has any.
    separators: Vec<u8>,
    separator_property: Option<&'static str>,
    knows_quotes: bool,
    /// The rows at the top of this block that are reported as a header, and so not again.
    header_rows: usize,
    findings: Vec<Finding>,
}

impl<'a> Notes<'a> {
    pub fn new(scan: &'a FileScan, dialect: &dyn Dialect, options: FileOptions) -> Self {
        let separator_property = dialect.separator_property();
        Self {
            scan,
            options,
            separators: separator_property.map_or(vec![], |_| dialect.syntax().separators.clone()),
            separator_property,
            knows_quotes: dialect.knows_quotes(),
            header_rows: 0,
            findings: vec![],
        }
    }

    pub fn is_empty(&self) -> bool {
        self.findings.is_empty()
    }

    fn width(&self) -> usize {
        self.scan.stored_columns.len()
    }

    /// `example` is asked only for the first of a cause. It gives the row and the offending text.
    fn note<'t>(&mut self, cause: Cause, rows: &Rows, example: impl FnOnce() -> (usize, &'t [u8])) {
        if let Some(finding) = self.findings.iter_mut().find(|finding| finding.cause == cause) {
            finding.count += 1;
        } else {
            let (row, value) = example();
            let value = value[..value.len().min(SAMPLE_BYTES)].to_vec();
            self.findings.push(Finding { cause, place: Some(rows.place(row)), value, count: 1 });
        }
    }

    fn note_line(&mut self, cause: Cause, rows: &Rows, row: usize) {
        self.note(cause, rows, || (row, rows.line(row)));
    }

    /// `flaws` are the dialect's, by ascending row.
    pub fn check_block(&mut self, rows: &Rows, flaws: &[(usize, Cause)], starts_split: bool, ends_file: bool) {
        self.header_rows = 0;
        if self.separator_property.is_some() && self.width() > 0 {
            self.check_edges(rows, starts_split, ends_file);
        }
        let header_rows = self.header_rows;
        for &(row, cause) in flaws.iter().filter(|(row, _)| *row >= header_rows) {
            self.note_line(cause, rows, row);
        }

        let odd_rows = rows.fields.odd_rows();
        // ALTER TABLE … ADD COLUMNS leaves files whose rows are all short alike.
        let is_old = odd_rows.len() == rows.len() && odd_rows.iter().all(|odd| odd.fields == odd_rows[0].fields);
        for odd in odd_rows {
            let (row, fields) = (odd.row as usize, odd.fields as usize);
            let is_told = row < header_rows || flaws.binary_search_by_key(&row, |flaw| flaw.0).is_ok();
            match (!is_told).then(|| self.explain_odd_row(rows.line(row), fields)) {
                // That is how CSV writes a NULL in a table of one column.
                Some(Cause::BlankLine) if self.width() == 1 => {}
                Some(Cause::TooFewFields) if is_old && fields > 1 => {}
                Some(cause) => self.note_line(cause, rows, row),
                None => {}
            }
        }
        if starts_split {
            self.check_sample(rows);
        }
    }

    fn check_edges(&mut self, rows: &Rows, starts_split: bool, ends_file: bool) {
        let (columns, last) = (&self.scan.stored_columns[..], rows.len() - 1);
        if let Some(header) = &rows.skipped_header {
            if edges::has_other_order(header, self.separators[0], columns) {
                self.findings.push(Finding { cause: Cause::OtherOrder, place: None, value: header.clone(), count: 1 });
            }
            self.header_rows = edges::count_header_rows(rows, columns);
            if self.header_rows > 0 {
                self.note_line(Cause::Header(rows.lines_around(self.header_rows - 1).0 as usize + 1), rows, 0);
            }
        }
        if starts_split && edges::is_padded(rows, columns.len()) {
            self.note_line(Cause::Padding, rows, 0);
        }
        if ends_file && edges::is_total(rows, last) {
            self.note_line(Cause::Total(rows.lines_around(last).1 as usize), rows, last);
        }
        if starts_split || ends_file {
            // With two columns, a lone separator is too likely to be data.
            let is_empty = |&row: &usize| {
                let end = rows.fields.span(row, columns.len() - 1);
                columns.len() > 2
                    && end.length == 0
                    && end.start as usize == rows.fields.row_start(row) + columns.len() - 1
            };
            for row in (self.header_rows..rows.len()).filter(is_empty) {
                self.note_line(Cause::BlankLine, rows, row);
            }
        }
    }

    /// Text in another encoding is hardly ever valid UTF-8 too. `head` starts the file, and is not yet converted.
    pub fn check_declared_encoding(&mut self, head: &[u8]) {
        let is_utf8 = str::from_utf8(head).err().is_none_or(|error| error.error_len().is_none());
        let mut lines = head.split(|&byte| byte == b'\n').enumerate();
        if is_utf8
            && !head.starts_with("\u{feff}".as_bytes())
            && let Some((row, line)) = lines.find(|(_, line)| !line.is_ascii() && str::from_utf8(line).is_ok())
        {
            let place = row.checked_sub(self.options.header_lines).map(|row| Place { line: row as u64, offset: 0 });
            self.findings.push(Finding { cause: Cause::AlreadyUtf8, place, value: line.into(), count: 1 });
        }
    }

    /// When a file is loaded, rows that are all short alike cannot be older than the table's columns.
    pub fn check_for_absent_columns(&mut self, rows: &Rows) {
        let last = self.width().saturating_sub(1);
        let lacks_last = |row| rows.fields.span(row, last).is_missing();
        if self.is_empty() && self.separator_property.is_some() && (0..rows.len()).all(lacks_last) {
            (0..rows.len()).for_each(|row| self.note_line(Cause::TooFewFields, rows, row));
        }
    }

    fn explain_odd_row(&self, line: &[u8], fields: usize) -> Cause {
        if line.trim_ascii().is_empty() {
            return Cause::BlankLine;
        }
        // Where the table's separator is not the file's, it may still occur in a few values.
        let fits = |&&other: &&u8| {
            let count = memchr::memchr_iter(other, line).count();
            let is_enough = if other == b' ' { count + 1 == self.width() } else { count + 1 >= self.width() };
            !self.separators.starts_with(&[other]) && count > 0 && is_enough
        };
        match USUAL_SEPARATORS.iter().find(fits) {
            Some(&other) if fields == 1 || (fields < self.width() && other != b' ') => Cause::OtherSeparator(other),
            _ if fields < self.width() => Cause::TooFewFields,
            _ if self.has_quoted_field(line) => Cause::Quotes,
            _ => Cause::TooManyFields,
        }
    }

    fn has_quoted_field(&self, line: &[u8]) -> bool {
        let is_edge = |byte: Option<&u8>| byte.is_none_or(|byte| self.separators.first() == Some(byte));
        let mut quotes = memchr::memchr_iter(b'"', line);
        !self.knows_quotes
            && self.width() > 1
            && quotes.any(|at| is_edge(line[..at].last()))
            && quotes.any(|at| is_edge(line.get(at + 1)))
    }

    fn check_sample(&mut self, rows: &Rows) {
        let sample = &rows.text()[..rows.text().len().min(SAMPLE_BYTES)];
        let sampled_rows = || (0..rows.len()).take_while(|&row| rows.line_start(row) < sample.len());
        let has_wide_start = matches!(
            sample,
            [0xff, 0xfe, ..] | [0xfe, 0xff, ..] | [1..=255, 0, 1..=255, 0, ..] | [0, 1..=255, 0, 1..=255, ..]
        );
        if has_wide_start && !self.separators.contains(&0) {
            return self.note_line(Cause::Utf16, rows, 0);
        }
        // The sample may end inside a character, so the lines have the last word.
        let has_bytes = self.scan.stored_columns.iter().any(|column| column.data_type == DataType::Binary);
        if !has_bytes && !sample.is_ascii() && encoding_rs::Encoding::utf8_valid_up_to(sample) < sample.len() {
            for row in sampled_rows() {
                let is_text =
                    |chunk: std::str::Utf8Chunk| chunk.invalid().iter().all(|byte| self.separators.contains(byte));
                if !rows.line(row).utf8_chunks().all(is_text) {
                    self.note_line(Cause::NotUtf8, rows, row);
                }
            }
        }
        let is_told = self.findings.iter().any(|finding| finding.cause == Cause::Quotes);
        if !self.knows_quotes && !is_told && memchr::memchr(b'"', sample).is_some() {
            for row in sampled_rows() {
                if self.has_quoted_field(rows.line(row)) {
                    self.note_line(Cause::Quotes, rows, row);
                }
            }
        }
    }

    /// Takes note of a field that the column's parser has rejected.
    pub fn reject(&mut self, rows: &Rows, column: usize, span: Span, flaw: Flaw) {
        if self.header_rows > 0 && rows.fields.row_of(span) < self.header_rows {
            return;
        }
        let value = rows.bytes(span);
        let cause = match value {
            _ if value.trim_ascii().is_empty() && rows.line(rows.fields.row_of(span)).trim_ascii().is_empty() => return,
            [b'"', ..] if !self.knows_quotes && flaw == Flaw::Unread => Cause::Quotes,
            _ => Cause::Value(column, flaw),
        };
        self.note(cause, rows, || (rows.fields.row_of(span), value));
    }

    /// One for each cause, but none for what merely follows from a wrong encoding or separator.
    pub fn warnings(&self, name_place: impl Fn(Option<Place>) -> String) -> Vec<Warning> {
        let has = |test: fn(Cause) -> bool| self.findings.iter().any(|finding| test(finding.cause));
        let (is_utf16, has_other_separator) =
            (has(|cause| cause == Cause::Utf16), has(|cause| matches!(cause, Cause::OtherSeparator(_))));
        let is_told = |finding: &&Finding| match finding.cause {
            cause if is_utf16 => cause == Cause::Utf16,
            Cause::NotUtf8 => !has(|cause| cause == Cause::AlreadyUtf8),
            Cause::Value(0, Flaw::Unread | Flaw::Cut)
                if finding.count == 1 && has(|cause| matches!(cause, Cause::Total(_))) =>
            {
                false
            }
            Cause::Value(0, Flaw::Unread | Flaw::Cut) | Cause::TooFewFields => !has_other_separator,
            _ => true,
        };
        self.findings.iter().filter(is_told).map(|finding| self.warning(finding, name_place(finding.place))).collect()
    }
}
