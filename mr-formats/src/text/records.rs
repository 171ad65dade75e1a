//! What ends a row: a line break, a line break outside quotes, or `textinputformat.record.delimiter`.

use std::io::Read;
use std::ops::Range;

use memchr::memmem::{self, Finder};
use memchr::{memchr, memrchr2};
use mr_core::Result;
use mr_core::scan::FileFormat;
use mr_core::text::delimited::property::ROW_SEPARATOR;

use super::csv::Quoting;
use super::stream::{self, after_line_end};
use super::{Dialect, FileOptions};
use crate::source::Split;

/// The format property that holds the session's delimiter. Unlike a table's own, it is not written: the files must
/// still read in the next session.
pub const SESSION_DELIMITER: &str = "skep.session.record.delimiter";

/// A task's output that lacks the delimiter in this many bytes is read as lines.
pub const DECIDING_BYTES: usize = 256 << 10;

#[derive(Clone)]
pub enum Records {
    Lines,
    Quoted(Quoting),
    Delimited(Box<Finder<'static>>),
}

/// SET takes its value as typed, and so offers no way to type a line break. Hive then finds no end of a row at all.
pub fn as_meant(typed: &str) -> String {
    let quoted = ['\'', '"'].iter().find_map(|&quote| typed.strip_prefix(quote)?.strip_suffix(quote));
    let text = quoted.unwrap_or(typed).replace("\\n", "\n").replace("\\r", "\r").replace("\\t", "\t");
    (0..b' ').fold(text, |text, code| {
        let control = char::from(code).to_string();
        text.replace(&format!("\\{code:03o}"), &control).replace(&format!("\\u{code:04x}"), &control)
    })
}

/// The table's delimiter, or else the session's.
pub fn delimiter(format: &FileFormat) -> Option<&str> {
    format.property(ROW_SEPARATOR).or(format.property(SESSION_DELIMITER)).filter(|delimiter| !delimiter.is_empty())
}

/// The delimiter that applies to this file. INSERT ends rows with line breaks whatever the setting says, here as in
/// Hive, so a file under such a name as `000000_0` has it only if it shows it.
pub fn delimiter_of_file<'f>(split: &Split, format: &'f FileFormat) -> Result<Option<&'f str>> {
    let Some(delimiter) = delimiter(format) else { return Ok(None) };
    let task = mr_storage::file_name(split.path).split_once("_0").map_or("", |(task, _)| task);
    if task.len() != 6 || !task.bytes().all(|byte| byte.is_ascii_digit()) {
        return Ok(Some(delimiter));
    }
    let (mut head, text) =
        (vec![], stream::open(&split.uncounted(), 0..split.file.bytes(), FileOptions::new(format)?.charset)?);
    text.take(DECIDING_BYTES as u64).read_to_end(&mut head).map_err(|error| stream::failure(split.path, error))?;
    Ok((delimiter != "\n" && memmem::find(&head, delimiter.as_bytes()).is_some()).then_some(delimiter))
}

/// `format` as a dialect is to see it: with [`ROW_SEPARATOR`] only if that ends the rows.
pub fn with_delimiter(format: &FileFormat, delimiter: Option<&str>) -> FileFormat {
    let mut format = format.clone();
    format.properties.remove(ROW_SEPARATOR);
    delimiter.into_iter().fold(format, |format, delimiter| format.with(ROW_SEPARATOR, delimiter))
}

/// The length of the whole lines that start `text`. A CR at the very end may be half of a CRLF.
pub fn whole_lines(text: &[u8]) -> usize {
    memrchr2(b'\r', b'\n', text.strip_suffix(b"\r").unwrap_or(text)).map_or(0, |end| end + 1)
}

/// The number of line ends.
pub fn count_lines(text: &[u8]) -> u64 {
    let lone_returns = memchr::memchr_iter(b'\r', text).filter(|at| text.get(at + 1) != Some(&b'\n'));
    (memchr::memchr_iter(b'\n', text).count() + lone_returns.count()) as u64
}

impl Records {
    pub fn new(format: &FileFormat, dialect: &dyn Dialect) -> Self {
        match (format.property(ROW_SEPARATOR), dialect.quoting()) {
            (Some(delimiter), _) => Self::Delimited(Box::new(Finder::new(delimiter).into_owned())),
            (None, Some(quoting)) => Self::Quoted(quoting.clone()),
            (None, None) => Self::Lines,
        }
    }

    /// Whether the rows of `text`, which starts with one, are simply its lines.
    pub fn are_lines(&self, text: &[u8]) -> bool {
        match self {
            Self::Lines => true,
            Self::Quoted(quoting) => memchr(quoting.quote.first(), text).is_none(),
            Self::Delimited(_) => false,
        }
    }

    /// Adds the rows from `start` on to `rows`, without their ends, and returns where the next one starts. Unless
    /// `text` is final, that is a row of which more may follow.
    pub fn list(&self, text: &[u8], mut start: usize, is_final: bool, rows: &mut Vec<Range<usize>>) -> usize {
        let text = if matches!(self, Self::Delimited(_)) { text } else { &text[..whole_lines(text)] };
        while start < text.len() {
            let ends = match self {
                Self::Lines => memchr::memchr2(b'\r', b'\n', &text[start..]).map(|length| start + length),
                Self::Quoted(quoting) => quoting.row_end(text, start, is_final),
                Self::Delimited(finder) => match finder.find(&text[start..]) {
                    Some(length) => Some(start + length),
                    None => is_final.then_some(text.len()),
                },
            };
            let Some(end) = ends else { break };
            rows.push(start..end);
            start = match self {
                Self::Delimited(finder) => text.len().min(end + finder.needle().len()),
                _ => after_line_end(text, end),
            };
        }
        start
    }
}
