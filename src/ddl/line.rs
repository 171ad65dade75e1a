//! One row of what a statement prints.

use std::fmt::{self, Display};

use itertools::Itertools;

/// The width of most cells in Hive's DESCRIBE.
pub(super) const CELL_WIDTH: usize = 20;

/// Its cells hold plain values. Only printing pads them and parts them by tabs, as Hive does.
pub struct Line {
    /// Each with the width that it is padded to.
    cells: Vec<(String, usize)>,
}

impl Line {
    pub(super) fn new<S: Into<String>>(cells: impl IntoIterator<Item = S>) -> Self {
        Self { cells: cells.into_iter().map(|cell| (cell.into(), 0)).collect() }
    }

    pub(super) fn padded<const N: usize>(cells: [&str; N], widths: [usize; N]) -> Self {
        Self { cells: cells.map(String::from).into_iter().zip(widths).collect() }
    }

    /// Empty past the end.
    pub fn cell(&self, position: usize) -> &str {
        self.cells.get(position).map_or("", |(text, _)| text)
    }

    pub fn cells_mut(&mut self) -> impl Iterator<Item = &mut String> {
        self.cells.iter_mut().map(|(text, _)| text)
    }
}

impl From<String> for Line {
    fn from(text: String) -> Self {
        Self::new([text])
    }
}

impl Display for Line {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let printed = |(text, width): &(String, usize)| match width {
            0 => text.clone(),
            _ => format!("{:width$}", text.replace('\n', "\\n")),
        };
        f.write_str(&self.cells.iter().map(printed).join("\t"))
    }
}
