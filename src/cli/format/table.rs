//! `table` and `vertical`, which are for people. Widths count terminal cells, of which a Chinese character takes two.

use mr_core::Batch;
use unicode_width::UnicodeWidthStr;

use super::{Printer, Stateless, cell};
use crate::session::Heading;

/// The rows that are held back to find the columns' widths. A later row that is wider widens its column from there on.
const MEASURED_ROWS: usize = 1000;

/// A value wider than this sticks out of its column, rather than padding every other row to its width.
const MAX_WIDTH: usize = 200;

pub struct Table {
    heading: Heading,
    widths: Vec<usize>,
    held: Vec<Vec<String>>,
    has_started: bool,
}

impl Table {
    pub fn new(mut heading: Heading) -> Self {
        heading.headers = heading.headers.into_iter().map(visible).collect();
        let widths = heading.headers.iter().map(|header| header.width()).collect();
        Self { heading, widths, held: vec![], has_started: false }
    }

    fn write_held(&mut self, out: &mut Vec<u8>) {
        if !std::mem::replace(&mut self.has_started, true) {
            self.write_rule(out);
            self.write_row(&self.heading.headers, out);
            self.write_rule(out);
        }
        for row in std::mem::take(&mut self.held) {
            self.write_row(&row, out);
        }
    }

    fn write_row(&self, values: &[String], out: &mut Vec<u8>) {
        for ((value, width), data_type) in values.iter().zip(&self.widths).zip(&self.heading.types) {
            let padding = padding(value, *width);
            let (left, right) = if data_type.is_numeric() { (&padding, value) } else { (value, &padding) };
            out.extend(format!("| {left}{right} ").bytes());
        }
        out.extend(b"|\n");
    }

    fn write_rule(&self, out: &mut Vec<u8>) {
        for width in &self.widths {
            out.push(b'+');
            out.extend(std::iter::repeat_n(b'-', width + 2));
        }
        out.extend(b"+\n");
    }
}

impl Printer for Table {
    fn rows(&mut self, rows: &Batch, out: &mut Vec<u8>) {
        for row in 0..rows.rows() {
            let values = values(&self.heading, rows, row);
            for (width, value) in self.widths.iter_mut().zip(&values) {
                *width = value.width().min(MAX_WIDTH).max(*width);
            }
            self.held.push(values);
        }
        if self.held.len() >= MEASURED_ROWS {
            self.write_held(out);
        }
    }

    fn finish(&mut self, out: &mut Vec<u8>) {
        let is_empty = !self.has_started && self.held.is_empty();
        self.write_held(out);
        if !is_empty {
            self.write_rule(out);
        }
    }
}

pub struct Vertical {
    heading: Heading,
}

impl Vertical {
    pub fn new(mut heading: Heading) -> Self {
        let names: Vec<_> = heading.headers.into_iter().map(visible).collect();
        let width = names.iter().map(|name| name.width()).max().unwrap_or(0);
        heading.headers = names.iter().map(|name| format!("{name}{}", padding(name, width))).collect();
        Self { heading }
    }
}

impl Stateless for Vertical {
    fn write(&self, rows: &Batch, out: &mut Vec<u8>) {
        for row in 0..rows.rows() {
            for (name, value) in self.heading.headers.iter().zip(values(&self.heading, rows, row)) {
                out.extend(format!("{name}  {value}\n").bytes());
            }
            out.push(b'\n');
        }
    }
}

fn values(heading: &Heading, rows: &Batch, row: usize) -> Vec<String> {
    rows.columns().iter().zip(&heading.types).map(|(column, data_type)| visible(cell(column, row, data_type))).collect()
}

fn padding(text: &str, width: usize) -> String {
    " ".repeat(width.saturating_sub(text.width()))
}

/// Spells out control characters, which would break the layout or be obeyed by the terminal.
fn visible(text: String) -> String {
    if !text.contains(char::is_control) {
        return text;
    }
    text.chars()
        .map(|letter| if letter.is_control() { letter.escape_default().to_string() } else { letter.into() })
        .collect()
}
