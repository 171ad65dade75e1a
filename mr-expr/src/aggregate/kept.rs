//! Values of any type that an accumulator holds on to, as the columns that they came in.

use arrow_array::Array;
use mr_core::{Column, DataType, Result, column};

/// A piece's number and a row in it. `(0, 0)` is NULL, so that zeroed memory points at nothing.
pub type Place = (u32, u32);

pub struct Kept {
    data_type: DataType,
    pieces: Vec<Column>,
    rows: usize,
    bytes: usize,
}

impl Kept {
    pub fn new(data_type: DataType) -> Self {
        Self { pieces: vec![column::nulls(&data_type, 1)], data_type, rows: 0, bytes: 0 }
    }

    /// Keeps the values, and gives the number of their piece.
    pub fn push(&mut self, values: &Column) -> u32 {
        self.rows += values.len();
        self.bytes += column::memory_size(values);
        self.pieces.push(column::compact(values));
        self.pieces.len() as u32 - 1
    }

    pub fn get(&self, (piece, row): Place) -> Option<(&Column, usize)> {
        (piece > 0).then(|| (&self.pieces[piece as usize], row as usize))
    }

    pub fn pick(&self, places: impl IntoIterator<Item = Place>) -> Result<Column> {
        let picks: Vec<_> = places.into_iter().map(|(piece, row)| (piece as usize, row as usize)).collect();
        Ok(column::compact(&column::interleave(&self.pieces, &picks)?))
    }

    pub fn clear(&mut self) {
        self.pieces.truncate(1);
        (self.rows, self.bytes) = (0, 0);
    }

    pub fn data_type(&self) -> &DataType {
        &self.data_type
    }

    pub fn rows(&self) -> usize {
        self.rows
    }

    pub fn memory(&self) -> usize {
        self.bytes
    }
}
