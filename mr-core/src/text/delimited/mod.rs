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

pub use columns::ColumnParser;
pub use encode::Encoder;
pub use fields::{Fields, FieldsBuilder, OddRow, Span};
pub use nested::{Duplicates, map_column};
pub use syntax::{Syntax, property};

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
        self.fields.split(block, &self.syntax, self.columns.len());
        let rows = self.fields.rows();
        let (mut spans, mut rejects) = (vec![], vec![]);
        let mut parser = ColumnParser::new(block, &self.syntax, &mut rejects);
        let columns = self.columns.iter().enumerate().map(|(position, column)| {
            self.fields.spans(position, 0..rows, None, &mut spans);
            parser.parse(&spans, &column.data_type)
        });
        Batch::new(columns.collect(), rows)
    }
}
