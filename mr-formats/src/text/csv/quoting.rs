//! Where CSV's fields and rows end.
//!
//! A field is quoted if a quote opens it and the next quote that is neither doubled nor escaped ends it. Only such a
//! field may hold line breaks, so a stray quote spoils its own field and never the lines after it.

use std::ops::Range;

use memchr::{memchr, memchr2, memchr3, memrchr};

use crate::text::stream::after_line_end;

/// One of the three special characters, in UTF-8.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Mark {
    bytes: [u8; 4],
    length: usize,
}

impl Mark {
    pub fn new(character: char) -> Self {
        let mut bytes = [0; 4];
        let length = character.encode_utf8(&mut bytes).len();
        Self { bytes, length }
    }

    pub fn bytes(&self) -> &[u8] {
        &self.bytes[..self.length]
    }

    pub fn first(self) -> u8 {
        self.bytes[0]
    }

    /// Its end, if it stands at `at`.
    #[inline(always)]
    pub fn end(&self, text: &[u8], at: usize) -> Option<usize> {
        let is_there = *text.get(at)? == self.first() && (self.length == 1 || text[at..].starts_with(self.bytes()));
        is_there.then_some(at + self.length)
    }
}

#[derive(Clone)]
pub struct Quoting {
    pub separator: Mark,
    pub quote: Mark,
    pub escape: Option<Mark>,
    /// False where something else ends the rows, so that a line break is like any white space.
    pub has_lines: bool,
}

pub struct Field {
    /// Without its quotes.
    pub value: Range<usize>,
    /// At a separator or the end of the row.
    pub end: usize,
    pub pairs: Pairs,
    pub has_stray_quote: bool,
}

/// Which pairs of characters in a value stand for their second.
#[derive(Clone, Copy)]
pub struct Pairs {
    doubled_quotes: bool,
    escape: Option<Mark>,
}

impl Pairs {
    const NONE: Self = Self { doubled_quotes: false, escape: None };
}

/// What becomes of an open quote.
pub enum Closing {
    /// The field that it makes.
    Closed(Field),
    /// The next quote is in the middle of a field.
    Broken,
    /// The text ends first.
    Open,
}

impl Quoting {
    /// The ways to read a quoted value, in the order to try. Without the escape, `"C:\dir\"` is well formed too.
    pub fn readings(&self) -> impl Iterator<Item = Pairs> + use<> {
        self.escape.map(Some).into_iter().chain([None]).map(|escape| Pairs { doubled_quotes: true, escape })
    }

    /// Where the row that starts at `start` ends. `text` holds whole lines. `None` if the next ones must decide.
    pub fn row_end(&self, text: &[u8], start: usize, is_final: bool) -> Option<usize> {
        let line_end = memchr2(b'\r', b'\n', &text[start..]).map_or(text.len(), |length| start + length);
        if self.is_surely_closed(&text[start..line_end]) {
            return Some(line_end);
        }
        self.rest_of_row(text, self.field(text, start, is_final)?.end, is_final)
    }

    /// A last quote that stands alone, and not at the start of a field, closes or breaks whatever was open.
    fn is_surely_closed(&self, line: &[u8]) -> bool {
        let Some(last) = memrchr(self.quote.first(), line) else { return true };
        let marks = [self.separator, self.quote, self.escape.unwrap_or(self.quote)];
        self.quote.end(line, last).is_some()
            && line[..last].last().is_some_and(|byte| {
                !byte.is_ascii_whitespace() && marks.iter().all(|mark| mark.bytes().last() != Some(byte))
            })
    }

    fn rest_of_row(&self, text: &[u8], mut field_end: usize, is_final: bool) -> Option<usize> {
        while let Some(start) = self.separator.end(text, field_end) {
            field_end = self.field(text, start, is_final)?.end;
        }
        Some(field_end)
    }

    /// A start of a row in `text`, which starts with any line of a file: the first on which all agree, whether that
    /// line is taken for a new row or for the inside of a value. A value that `text` does not close is not considered.
    pub fn sure_row_start(&self, text: &[u8]) -> Option<usize> {
        let mut starts = vec![0];
        for pairs in self.readings() {
            if let Closing::Closed(field) = self.close(text, 0, pairs) {
                starts.push(after_line_end(text, self.rest_of_row(text, field.end, false)?));
            }
        }
        loop {
            starts.sort_unstable();
            starts.dedup();
            if let [agreed] = starts[..] {
                return Some(agreed);
            }
            starts[0] = after_line_end(text, self.row_end(text, starts[0], false)?);
        }
    }

    /// The value and the end of the field at `start`, if it is as plain as most are: in one line, without escapes, and
    /// with no quotes but those around it. For such short runs a loop is twice as fast as [`Self::field`]'s searches.
    #[inline(always)]
    pub fn plain_field(&self, row: &[u8], start: usize) -> Option<(Range<usize>, usize)> {
        let (quote, escape) = (self.quote.first(), self.escape.unwrap_or(self.quote).first());
        let inside = self.quote.end(row, start);
        let (start, stop) = inside.map_or((start, self.separator.first()), |inside| (inside, b'\n'));
        let length = row[start..].iter().position(|&byte| byte == quote || byte == escape || byte == stop);
        let value = start..length.map_or(row.len(), |length| start + length);
        let end = if inside.is_some() { self.quote.end(row, value.end)? } else { value.end };
        (end == row.len() || self.separator.end(row, end).is_some()).then_some((value, end))
    }

    /// `None` only if `text` is not final.
    pub fn field(&self, text: &[u8], start: usize, is_final: bool) -> Option<Field> {
        let opening = self.after_blanks(text, start);
        let Some(inside) = self.quote.end(text, opening) else {
            let (end, pairs) = (self.next_end(text, start), Pairs { escape: self.escape, ..Pairs::NONE });
            return Some(Field { value: start..end, end, pairs, has_stray_quote: false });
        };
        for pairs in self.readings() {
            match self.close(text, inside, pairs) {
                Closing::Closed(field) => return Some(field),
                Closing::Open if !is_final => return None,
                Closing::Open | Closing::Broken => {}
            }
        }
        Some(self.broken_field(text, opening, inside))
    }

    /// Follows a quoted value from `inside`.
    #[inline]
    pub fn close(&self, text: &[u8], inside: usize, pairs: Pairs) -> Closing {
        let (mut at, mut found) = (inside, Pairs::NONE);
        while let Some(length) = memchr2(self.quote.first(), pairs.escape.unwrap_or(self.quote).first(), &text[at..]) {
            at += length;
            if let Some(second) = self.pair(text, at, pairs) {
                (at, found) = (second.end, pairs);
            } else if let Some(after) = self.quote.end(text, at) {
                let end = self.after_blanks(text, after);
                return match self.ends_row(text, end) || self.separator.end(text, end).is_some() {
                    true => Closing::Closed(Field { value: inside..at, end, pairs: found, has_stray_quote: false }),
                    false => Closing::Broken,
                };
            } else {
                at += 1;
            }
        }
        Closing::Open
    }

    /// As in Hive, `"a "b", c"` goes on until its quotes are even. If they never are, the next separator ends it.
    #[cold]
    fn broken_field(&self, text: &[u8], opening: usize, inside: usize) -> Field {
        let first_end = self.next_end(text, inside);
        let (mut start, mut end, mut quotes) = (opening, first_end, 0);
        let has_stray_quote = loop {
            quotes += (start..end).filter(|&at| self.quote.end(text, at).is_some()).count();
            match self.separator.end(text, end) {
                Some(next) if quotes % 2 == 1 => (start, end) = (next, self.next_end(text, next)),
                _ => break quotes % 2 == 1,
            }
        };
        let end = if has_stray_quote { first_end } else { end };
        let (value, pairs) = match text[inside..end].strip_suffix(self.quote.bytes()) {
            Some(value) => (inside..inside + value.len(), Pairs { doubled_quotes: true, escape: self.escape }),
            None => (opening..end, Pairs::NONE),
        };
        Field { value, end, pairs, has_stray_quote }
    }

    /// Gives `append` the pieces of what a field's value stands for.
    #[inline]
    pub fn unescape(&self, value: &[u8], pairs: Pairs, mut append: impl FnMut(&[u8])) {
        let (mut start, mut at) = (0, 0);
        while let Some(length) = match (pairs.doubled_quotes, pairs.escape) {
            (false, None) => None,
            (_, escape) => memchr2(self.quote.first(), escape.unwrap_or(self.quote).first(), &value[at..]),
        } {
            at += length;
            match self.pair(value, at, pairs) {
                Some(second) => {
                    append(&value[start..at]);
                    (start, at) = (second.start, second.end);
                }
                None => at += 1,
            }
        }
        append(&value[start..]);
    }

    /// The second character of the pair at `at`.
    #[inline]
    fn pair(&self, text: &[u8], at: usize, pairs: Pairs) -> Option<Range<usize>> {
        if let Some(escape) = pairs.escape
            && let Some(second) = escape.end(text, at)
        {
            return Some(second..self.quote.end(text, second).or_else(|| escape.end(text, second))?);
        }
        let second = self.quote.end(text, at).filter(|_| pairs.doubled_quotes)?;
        Some(second..self.quote.end(text, second)?)
    }

    /// The next separator or end of a row, quoted or not.
    #[inline]
    fn next_end(&self, text: &[u8], mut at: usize) -> usize {
        let first = self.separator.first();
        let find = |rest| if self.has_lines { memchr3(first, b'\r', b'\n', rest) } else { memchr(first, rest) };
        loop {
            at = find(&text[at..]).map_or(text.len(), |length| at + length);
            if self.ends_row(text, at) || self.separator.end(text, at).is_some() {
                return at;
            }
            at += 1;
        }
    }

    #[inline]
    fn ends_row(&self, text: &[u8], at: usize) -> bool {
        text.get(at).is_none_or(|byte| self.has_lines && matches!(byte, b'\r' | b'\n'))
    }

    #[inline]
    fn after_blanks(&self, text: &[u8], mut at: usize) -> usize {
        let is_blank =
            |&byte: &u8| byte.is_ascii_whitespace() && byte != self.separator.first() && byte != self.quote.first();
        while text.get(at).is_some_and(is_blank) && !self.ends_row(text, at) {
            at += 1;
        }
        at
    }
}
