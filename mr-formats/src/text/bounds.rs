//! Where a split's rows start and end.
//!
//! As in Hadoop, both ends of a split move forward by one rule, so neighbours agree without knowing of each other. For
//! lines the rule is the next start of a line.
//!
//! Other rows cannot always be found from the middle of a file: a line may lie inside a quoted value, and `~~~` holds
//! the delimiter `~~` in two ways. There the file is thought of as cut into cells, and an end moves to the next cell
//! that proves a start of a row. Nearly all do. Where none does, the task before reads on and the others have no rows.

use std::ops::Range;

use memchr::memmem::Finder;
use mr_core::Result;

use super::blocks::Blocks;
use super::csv::{Closing, Quoting};
use super::records::Records;
use super::stream::line_start;
use crate::source::Split;

/// Small enough to share a file evenly, and to read once more for each split.
const CELL_BYTES: u64 = if cfg!(test) { 16 } else { 128 << 10 };

/// A line with no quote in this many bytes after it is taken to lie outside quotes. The task that reads the value's
/// start finds out if that was wrong, and fails.
pub const MAX_SHARED_VALUE_BYTES: u64 = 16 << 20;

/// The bytes of the rows that the split owns, in a file of `length` bytes.
pub fn of_rows(split: &Split, records: &Records, length: u64) -> Result<Range<u64>> {
    let (file, Range { start, end }) = (&*split.file, split.range.clone());
    if let Records::Lines = records {
        let end = line_start(file, end, length)?;
        return Ok(line_start(file, start, end)?..end);
    }
    let length = line_start(file, split.listed_bytes, length)?;
    let first_row_in = |cells: Range<u64>| {
        let mut cells =
            (cells.start.div_ceil(CELL_BYTES)..cells.end.div_ceil(CELL_BYTES)).map(|cell| cell * CELL_BYTES);
        let row_start = |cell: u64| match records {
            _ if cell == 0 => Ok(Some(0)),
            Records::Quoted(quoting) => after_quotes(split, quoting, cell..length.min(cell + CELL_BYTES), length),
            Records::Delimited(finder) => after_delimiter(split, finder, cell..length.min(cell + CELL_BYTES)),
            Records::Lines => unreachable!("lines need no cells"),
        };
        cells.find_map(|cell| row_start(cell).transpose()).transpose()
    };
    let Some(start) = first_row_in(start..end.min(length))? else { return Ok(0..0) };
    Ok(start..if end >= split.listed_bytes { length } else { first_row_in(end..length)?.unwrap_or(length) })
}

/// A delimiter surely is one if no earlier one overlaps it.
fn after_delimiter(split: &Split, delimiter: &Finder, cell: Range<u64>) -> Result<Option<u64>> {
    let mut text = vec![0; (cell.end - cell.start) as usize];
    split.file.read_at(cell.start, &mut text)?;
    let (length, mut from) = (delimiter.needle().len(), 0);
    while let Some(gap) = delimiter.find(&text[from..]) {
        if gap + 1 >= length {
            return Ok(Some(cell.start + (from + gap + length) as u64));
        }
        from += gap + 1;
    }
    Ok(None)
}

fn after_quotes(split: &Split, quoting: &Quoting, cell: Range<u64>, length: u64) -> Result<Option<u64>> {
    let line = line_start(&*split.file, cell.start, cell.end)?;
    let mut text = vec![0; (cell.end - line) as usize];
    split.file.read_at(line, &mut text)?;
    text.truncate(super::records::whole_lines(&text));
    let Some(row) = quoting.sure_row_start(&text).filter(|_| !text.is_empty()) else { return Ok(None) };
    let is_open = quoting.readings().any(|pairs| matches!(quoting.close(&text, 0, pairs), Closing::Open));
    let may_be_inside = is_open && closes_value(split, quoting, line..length, MAX_SHARED_VALUE_BYTES)?;
    Ok((!may_be_inside).then_some(line + row as u64))
}

/// Whether a value that is open at the start of `lines` would be closed within about `limit` bytes.
pub fn closes_value(split: &Split, quoting: &Quoting, lines: Range<u64>, limit: u64) -> Result<bool> {
    let (start, mut open) = (lines.start, Vec::from_iter(quoting.readings()));
    let mut blocks = Blocks::of_lines(split, lines)?;
    while !open.is_empty()
        && let Some(block) = blocks.next(split)?.filter(|block| block.offset - start < limit)
    {
        for pairs in std::mem::take(&mut open) {
            match quoting.close(&block.text, 0, pairs) {
                Closing::Closed(_) => return Ok(true),
                Closing::Open => open.push(pairs),
                Closing::Broken => {}
            }
        }
    }
    Ok(false)
}
