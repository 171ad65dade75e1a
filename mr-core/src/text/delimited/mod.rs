//! Delimited text, as Hive's `LazySimpleSerDe` reads and writes it.
//!
//! Reading takes a block of whole lines through three steps, each a tight loop that knows nothing of the others:
//!
//! 1. `scan` lists where the separators and line ends are, 32 bytes at a time.
//! 2. [`Fields`] turns that list into a table of field boundaries, usually without touching it.
//! 3. [`ColumnParser`] parses one column from its [`Span`]s. Columns and rows that nobody asks for cost nothing more.

mod columns;
mod encode;
mod fields;
pub(super) mod flat;
mod nested;
mod numbers;
pub(super) mod quick;
mod scan;
mod syntax;
#[cfg(test)]
mod tests;
mod wide;

pub use columns::{ColumnParser, Flaw};
pub use encode::Encoder;
pub use fields::{Fields, FieldsBuilder, OddRow, Span};
pub use nested::{Duplicates, map_column};
pub use syntax::{Syntax, property};
pub use wide::WideSeparator;

use crate::column::Buffer;
use crate::scan::FileFormat;
use crate::{Batch, Field, Result};

/// Parses every column of blocks of lines.
pub struct Decoder {
    syntax: Syntax,
    columns: Vec<Field>,
    fields: Fields,
}

impl Decoder {
    pub fn new(format: &FileFormat, columns: &[Field]) -> Result<Self> {
        Ok(Self { syntax: Syntax::new(format, columns)?, columns: columns.to_vec(), fields: Fields::default() })
    }

    /// `block` holds whole lines, less than 2 GB of them. The last one may lack its line end.
    pub fn decode(&mut self, block: &Buffer) -> Batch {
        let block = &self.split(block);
        let rows = self.fields.rows();
        let (mut spans, mut rejects) = (vec![], vec![]);
        let mut parser = ColumnParser::new(block, &self.syntax, &mut rejects);
        let columns = self.columns.iter().enumerate().map(|(position, column)| {
            self.fields.spans(position, 0..rows, None, &mut spans);
            parser.parse(&spans, &column.data_type)
        });
        Batch::new(columns.collect(), rows)
    }

    /// How many of the latest block's lines had more fields than there are columns.
    pub fn lines_with_dropped_fields(&self) -> usize {
        self.fields.odd_rows().iter().filter(|odd| odd.fields as usize > self.columns.len()).count()
    }

    /// Finds the fields, and returns what they point into.
    fn split(&mut self, block: &Buffer) -> Buffer {
        let Self { syntax, columns, fields } = self;
        if syntax.wide[0].is_none() {
            fields.split(block, syntax, columns.len());
            return block.clone();
        }
        fields.split_lines(block);
        let lines: Vec<_> = (0..fields.rows()).map(|row| &block[fields.span(row, 0).range()]).collect();
        let mut copies = FieldsBuilder::new(fields, columns.len(), block.len());
        for line in lines {
            syntax.split_line(line, columns.len(), &mut copies);
            copies.end_row();
        }
        copies.finish()
    }
}
