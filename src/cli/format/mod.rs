//! The ways to print a result: Hive's lines, and Beeline's formats.

mod json;
mod separated;
mod table;

use mr_core::text::{write_cli, write_cli_rows};
use mr_core::{Batch, Column, DataType};

use crate::session::Heading;

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Format {
    /// Values between tabs, as Hive prints them
    Hive,
    /// An aligned table
    Table,
    /// One line for each value
    Vertical,
    /// Comma-separated, with a header
    Csv2,
    /// Tab-separated, with a header
    Tsv2,
    /// One object: {"resultset": [a row, …]}
    Json,
}

/// Turns one result into bytes, a batch at a time.
pub trait Printer: Send {
    fn rows(&mut self, rows: &Batch, out: &mut Vec<u8>);

    fn finish(&mut self, _out: &mut Vec<u8>) {}

    fn as_stateless(&self) -> Option<&dyn Stateless> {
        None
    }
}

/// A printer that needs nothing of the rows before, so that threads can share it.
pub trait Stateless: Send + Sync {
    fn write(&self, rows: &Batch, out: &mut Vec<u8>);
}

impl<P: Stateless> Printer for P {
    fn rows(&mut self, rows: &Batch, out: &mut Vec<u8>) {
        self.write(rows, out);
    }

    fn as_stateless(&self) -> Option<&dyn Stateless> {
        Some(self)
    }
}

impl Format {
    /// Writes what comes before the rows.
    pub fn start(self, heading: Heading, out: &mut Vec<u8>) -> Box<dyn Printer> {
        match self {
            Self::Hive => {
                heading.write_line(out);
                Box::new(Lines(heading.types))
            }
            Self::Table => Box::new(table::Table::new(heading)),
            Self::Vertical => Box::new(table::Vertical::new(heading)),
            Self::Csv2 => Box::new(separated::Separated::start(heading, b',', out)),
            Self::Tsv2 => Box::new(separated::Separated::start(heading, b'\t', out)),
            Self::Json => Box::new(json::Json::start(heading, out)),
        }
    }
}

struct Lines(Vec<DataType>);

impl Stateless for Lines {
    fn write(&self, rows: &Batch, out: &mut Vec<u8>) {
        write_cli_rows(rows, &self.0, out);
    }
}

/// One value as Hive prints it, with bytes that are not UTF-8 replaced.
fn cell(column: &Column, row: usize, data_type: &DataType) -> String {
    let mut text = vec![];
    write_cli(column, row, data_type, &mut text);
    String::from_utf8_lossy(&text).into()
}
