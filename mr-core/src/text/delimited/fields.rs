//! Where each field of a block lies.
//!
//! Field `k` of row `r` lies between the marks at `r * stride + k` and the next, both excluded. Two equal marks leave
//! no room even for an empty field, and so stand for a missing one.
//!
//! When all lines have the same number of fields and the same line end, the scanner's list already has this shape.
//! Other blocks are laid out row by row.

use std::ops::Range;

use super::Syntax;
use super::scan::find_marks;
use crate::column::Buffer;

/// The bytes of one field.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(C)]
pub struct Span {
    pub start: u32,
    /// Negative for a missing field.
    pub length: i32,
}

impl Span {
    pub const MISSING: Self = Self { start: 0, length: -1 };

    #[inline(always)]
    pub fn new(range: Range<usize>) -> Self {
        Self { start: range.start as u32, length: range.len() as i32 }
    }

    #[inline(always)]
    fn between(before: u32, after: u32) -> Self {
        let start = before.wrapping_add(1);
        Self { start, length: after.wrapping_sub(start).cast_signed() }
    }

    #[inline(always)]
    pub fn is_missing(self) -> bool {
        self.length < 0
    }

    /// Empty for a missing field.
    #[inline(always)]
    pub fn range(self) -> Range<usize> {
        let start = std::hint::select_unpredictable(self.is_missing(), 0, self.start as usize);
        start..start + self.length.max(0) as usize
    }
}

/// A row whose number of fields is not the table's.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct OddRow {
    pub row: u32,
    pub fields: u32,
}

/// The mark before a block's first byte.
const BEFORE_BLOCK: u32 = u32::MAX;

#[derive(Default)]
pub struct Fields {
    marks: Vec<u32>,
    stride: usize,
    /// Columns from here on are missing in every row.
    width: usize,
    rows: usize,
    skipped_lines: usize,
    odd_rows: Vec<OddRow>,
    /// The second list that laying out needs.
    spare: Vec<u32>,
}

impl Fields {
    /// Finds the lines of `data`, as rows of one field.
    pub fn split_lines(&mut self, data: &[u8]) {
        self.split(data, &Syntax::plain(b'\n'), 1);
    }

    /// Finds the first `width` fields of each line. LF, CRLF, a lone CR and the end of `data` each end a line.
    pub fn split(&mut self, data: &[u8], syntax: &Syntax, width: usize) {
        let separator = syntax.separators[0];
        self.skipped_lines = 0;
        self.odd_rows.clear();
        self.marks.clear();
        self.marks.push(BEFORE_BLOCK);
        let separators = find_marks(data, separator, &mut self.marks);

        let may_escape = syntax.escape.is_some_and(|escape| memchr::memchr(escape, data).is_some());
        match regular_shape(data, &self.marks[1..], separator, separators) {
            // Only lines without a separator can be empty.
            Some((1, _)) if syntax.skips_empty_lines => self.lay_out(data, syntax, width),
            Some((fields, stride)) if !may_escape && (fields <= width || !syntax.last_column_takes_rest) => {
                (self.width, self.stride, self.rows) = (fields, stride, (self.marks.len() - 1) / stride);
                self.list_odd_regular_rows(width);
            }
            _ => self.lay_out(data, syntax, width),
        }
    }

    fn list_odd_regular_rows(&mut self, width: usize) {
        let fields = self.width;
        if fields > width || (fields == 1 && width > 1) {
            let rows = self.marks[1..].chunks_exact(self.stride).zip(0..);
            let odd = rows.filter(|(ends, _)| !has_only_empty_extras(&ends[..fields], width));
            self.odd_rows.extend(odd.map(|(_, row)| OddRow { row, fields: fields as u32 }));
        }
    }

    fn lay_out(&mut self, data: &[u8], syntax: &Syntax, width: usize) {
        std::mem::swap(&mut self.marks, &mut self.spare);
        if data.last().is_some_and(|last| !b"\r\n".contains(last)) {
            self.spare.push(data.len() as u32);
        }
        self.marks.clear();
        (self.width, self.stride, self.rows) = (width, width + 1, 0);

        let found = std::mem::take(&mut self.spare);
        let mut before_line = BEFORE_BLOCK;
        self.marks.push(before_line);
        for &mark in &found[1..] {
            let at = mark as usize;
            match data.get(at) {
                Some(b'\n') if at > 0 && data[at - 1] == b'\r' => _ = self.marks.pop(),
                Some(b'\n' | b'\r') if mark == before_line.wrapping_add(1) && syntax.skips_empty_lines => {
                    self.marks.pop();
                    self.skipped_lines += 1;
                }
                Some(b'\n' | b'\r') | None => {
                    self.marks.push(mark);
                    self.end_row(syntax.last_column_takes_rest);
                }
                _ if syntax.escapes_next(&data[before_line.wrapping_add(1) as usize..at]) => continue,
                _ => {
                    self.marks.push(mark);
                    continue;
                }
            }
            before_line = mark;
            self.marks.push(before_line);
        }
        self.spare = found;
    }

    /// Cuts or pads the last row's marks to the stride.
    #[inline]
    fn end_row(&mut self, last_column_takes_rest: bool) {
        let first = self.rows * self.stride;
        let ends = &self.marks[first + 1..];
        if ends.len() != self.width {
            let line_end = self.marks[self.marks.len() - 1];
            let takes_rest = last_column_takes_rest && ends.len() > self.width;
            if !takes_rest && !has_only_empty_extras(ends, self.width) {
                self.odd_rows.push(OddRow { row: self.rows as u32, fields: ends.len() as u32 });
            }
            self.marks.resize(first + self.stride - usize::from(takes_rest), line_end);
            self.marks.resize(first + self.stride, line_end);
        }
        self.rows += 1;
    }

    pub fn rows(&self) -> usize {
        self.rows
    }

    /// The rows, and the empty lines that [`Self::split`] has skipped.
    pub fn lines(&self) -> usize {
        self.rows + self.skipped_lines
    }

    /// Leaves out rows that merely end in separators, and a block whose rows all lack the same last columns.
    pub fn odd_rows(&self) -> &[OddRow] {
        &self.odd_rows
    }

    #[inline]
    pub fn span(&self, row: usize, column: usize) -> Span {
        let at = row * self.stride + column;
        if column < self.width { Span::between(self.marks[at], self.marks[at + 1]) } else { Span::MISSING }
    }

    /// Where the row's first field starts.
    #[inline]
    pub fn row_start(&self, row: usize) -> usize {
        self.marks[row * self.stride].wrapping_add(1) as usize
    }

    /// The row that holds a span that is not missing.
    pub fn row_of(&self, span: Span) -> usize {
        let marks = &self.marks[..self.rows * self.stride];
        (marks.partition_point(|mark| mark.wrapping_add(1) <= span.start) - 1) / self.stride
    }

    /// Replaces `spans` by one column's, for `rows` or for those `picked` among them, counted from the first.
    pub fn spans(&self, column: usize, rows: Range<usize>, picked: Option<&[u32]>, spans: &mut Vec<Span>) {
        spans.clear();
        if column >= self.width || rows.is_empty() {
            return spans.resize(picked.map_or(rows.len(), <[u32]>::len), Span::MISSING);
        }
        let (marks, stride) = (&self.marks[rows.start * self.stride + column..], self.stride);
        let span = move |row: usize| {
            let pair = &marks[row * stride..][..2];
            Span::between(pair[0], pair[1])
        };
        match picked {
            None if stride < 2 => spans.extend((0..rows.len()).map(span)),
            None => {
                let leading = marks[..(rows.len() - 1) * stride].chunks_exact(stride);
                spans.extend(leading.map(|pair| Span::between(pair[0], pair[1])));
                spans.push(span(rows.len() - 1));
            }
            Some(picked) => spans.extend(picked.iter().map(|&row| span(row as usize))),
        }
    }
}

/// Whether a row whose fields have these `ends` has `width` of them, and after those only empty ones.
#[inline]
fn has_only_empty_extras(ends: &[u32], width: usize) -> bool {
    width > 0 && ends.len() > width && (ends[ends.len() - 1] - ends[width - 1]) as usize == ends.len() - width
}

/// The number of fields and of marks in each line, if all lines are like the first.
///
/// It is enough to look at the last marks of each line: the count of separators vouches for the others.
fn regular_shape(data: &[u8], marks: &[u32], separator: u8, separators: usize) -> Option<(usize, usize)> {
    let byte = |mark: u32| data[mark as usize];
    let fields = marks.iter().position(|&mark| b"\r\n".contains(&byte(mark)))? + 1;
    let has_cr = byte(marks[fields - 1]) == b'\r';
    let stride = fields + usize::from(has_cr);
    let mut lines = marks.chunks_exact(stride);
    let counts_fit = lines.remainder().is_empty()
        && separators == lines.len() * if separator == b'\n' { 1 } else { fields - 1 }
        && separator != b'\r';
    let is_regular = counts_fit
        && data.ends_with(b"\n")
        && match has_cr {
            false => lines.all(|line| byte(line[stride - 1]) == b'\n'),
            true => lines.all(|line| data[line[stride - 2] as usize..].starts_with(b"\r\n")),
        };
    is_regular.then_some((fields, stride))
}

/// Collects copies of fields, for formats in which they are not simply the text between two marks.
pub struct FieldsBuilder<'a> {
    fields: &'a mut Fields,
    data: Vec<u8>,
}

impl<'a> FieldsBuilder<'a> {
    pub fn new(fields: &'a mut Fields, width: usize, bytes: usize) -> Self {
        (fields.width, fields.stride, fields.rows) = (width, width + 1, 0);
        fields.odd_rows.clear();
        fields.marks.clear();
        fields.marks.push(BEFORE_BLOCK);
        Self { fields, data: Vec::with_capacity(bytes) }
    }

    /// Adds to the field that is being built.
    #[inline]
    pub fn append(&mut self, bytes: &[u8]) {
        self.data.extend_from_slice(bytes);
    }

    fn last_mark(&self) -> u32 {
        self.fields.marks[self.fields.marks.len() - 1]
    }

    /// What has been appended to the field so far.
    pub fn field(&self) -> &[u8] {
        &self.data[self.last_mark().wrapping_add(1) as usize..]
    }

    pub fn clear_field(&mut self) {
        self.data.truncate(self.data.len() - self.field().len());
    }

    #[inline]
    pub fn end_field(&mut self) {
        self.fields.marks.push(self.data.len() as u32);
        self.data.push(0);
    }

    /// Adds a whole field, or a missing one.
    #[inline]
    pub fn push(&mut self, field: Option<&[u8]>) {
        match field {
            Some(bytes) => {
                self.append(bytes);
                self.end_field();
            }
            None => self.fields.marks.push(self.last_mark()),
        }
    }

    /// Adds the fields of a line that has separators of `length` bytes at `ends`.
    pub fn push_between(&mut self, line: &[u8], ends: impl Iterator<Item = usize>, length: usize) {
        let mut start = 0;
        for end in ends {
            self.push(Some(&line[start..end]));
            start = end + length;
        }
        self.push(Some(&line[start..]));
    }

    /// Drops the fields beyond the width, and makes up the rest as missing.
    #[inline]
    pub fn end_row(&mut self) {
        let last_mark = self.last_mark();
        self.fields.end_row(false);
        self.fields.marks.push(last_mark);
    }

    /// The block that the spans point into.
    pub fn finish(self) -> Buffer {
        Buffer::from_vec(self.data)
    }
}
