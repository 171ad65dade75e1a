//! What the first and last lines of a file show: titles, column names and totals.

use mr_core::text::{parse_double, parse_value};
use mr_core::{DataType, Field};

use super::advice::is_word_for_null;
use crate::text::reader::Rows;

/// No more lines than this are taken for a header.
const MAX_ROWS: usize = 12;

/// A label in a STRING column counts only above this many numbers.
const NUMBERS_BELOW_LABEL: usize = 3;

/// The rows at the top of a file that are titles, blank or the names of the columns. A clean file costs one row's look.
pub fn count_header_rows(rows: &Rows, columns: &[Field]) -> usize {
    let filled = |row| (0..columns.len()).filter(|&column| !rows.field(row, column).is_empty()).count();
    let is_short = |row| rows.fields.span(row, columns.len() - 1).is_missing();
    let is_title = |&row: &usize| columns.len() > 1 && filled(row) <= 1;
    let Some(first) = (0..rows.len().min(MAX_ROWS)).find(|row| !is_title(row)) else { return 0 };
    if has_names(rows, first, columns) || has_labels(rows, first, columns) {
        first + 1
    } else if (0..first).all(is_short) && (0..first).any(|row| filled(row) == 1) && !is_short(first) {
        first
    } else {
        0
    }
}

fn letters(text: &[u8]) -> impl Iterator<Item = u8> {
    text.iter().filter(|byte| byte.is_ascii_alphanumeric() || !byte.is_ascii()).map(u8::to_ascii_lowercase)
}

/// Whether a header names a column where the table has another one that the header also names.
pub fn has_other_order(header: &[u8], separator: u8, columns: &[Field]) -> bool {
    let names = || header.split(|&byte| byte == separator).take(columns.len());
    let is_same = |name: &[u8], column: &Field| letters(name).eq(letters(column.name.as_bytes()));
    let mut differing = names().zip(columns).filter(|(name, column)| !is_same(name, column));
    differing.any(|(name, column)| {
        columns.iter().any(|other| is_same(name, other)) && names().any(|other| is_same(other, column))
    })
}

/// Whether one space follows most separators of each of the first rows.
pub fn is_padded(rows: &Rows, width: usize) -> bool {
    let is_padded = |row, column| matches!(rows.field(row, column), [b' ', b'!'..=255, ..]);
    // CSV drops the space before a quote, so some fields may lack it.
    let padded = |row| (1..width).filter(|&column| is_padded(row, column)).count();
    width > 2 && (0..rows.len().min(MAX_ROWS)).all(|row| 2 * padded(row) >= width)
}

/// Whether a row is labelled as a total, with nothing beside the label or a number above it.
pub fn is_total(rows: &Rows, row: usize) -> bool {
    let is_label = |word: &&str| letters(rows.field(row, 0)).eq(word.bytes());
    row > 0
        && ["total", "totals", "grandtotal", "合计", "总计"].iter().any(is_label)
        && (rows.field(row, 1).is_empty() || parse_double(rows.field(row - 1, 0)).is_some())
}

/// Whether most fields are their column's name, but for case, spaces and punctuation.
fn has_names(rows: &Rows, row: usize, columns: &[Field]) -> bool {
    let is_named = |(at, column): &(usize, &Field)| letters(rows.field(row, *at)).eq(letters(column.name.as_bytes()));
    // Names such as `a` and `b` are likely values too.
    let named = columns.iter().enumerate().filter(is_named).filter(|(_, column)| column.name.len() > 1);
    2 * named.count() > columns.len()
}

/// Whether the row has no number or date, and has a word above a column of them.
fn has_labels(rows: &Rows, row: usize, columns: &[Field]) -> bool {
    let is_value = |text: &[u8], data_type: &DataType| match data_type {
        _ if data_type.is_text() => parse_double(text).is_some(),
        _ => *data_type != DataType::Binary && !parse_value(text, data_type).is_null(),
    };
    let is_label = |(at, column): (usize, &Field)| {
        let label = rows.field(row, at);
        let below = (row + 1..rows.len()).take(MAX_ROWS).map(|row| rows.field(row, at));
        let mut below = below.filter(|text| !text.is_empty() && !is_word_for_null(text));
        let needed = if column.data_type.is_text() { NUMBERS_BELOW_LABEL } else { 1 };
        !label.is_empty()
            && (label.iter().any(u8::is_ascii_alphabetic) || !label.iter().any(u8::is_ascii_digit))
            && !is_word_for_null(label)
            && below.clone().count() >= needed
            && below.all(|text| is_value(text, &column.data_type))
    };
    !columns.iter().enumerate().any(|(at, column)| is_value(rows.field(row, at), &column.data_type))
        && columns.iter().enumerate().any(is_label)
}
