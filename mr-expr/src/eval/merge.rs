//! Putting the results of several branches together into one column.

use arrow_array::Array;
use mr_core::column::{self, BooleanBuffer, NullBuffer};
use mr_core::{Column, ColumnExt, Layout, Result};

use crate::declare::Operand;
use crate::loops::{self, Native};

/// The values that one branch gives to some rows.
pub struct Piece {
    pub rows: BooleanBuffer,
    pub values: Operand,
    /// Whether `values` holds those rows alone, or else all rows.
    pub is_packed: bool,
}

impl Piece {
    /// Takes `rows` from `values` that hold all rows.
    pub fn whole(rows: BooleanBuffer, values: Operand) -> Self {
        Self { rows, values, is_packed: false }
    }

    /// Sets each of the piece's rows in `out` to the `value` of its position in `values`.
    #[inline]
    fn scatter<T>(&self, out: &mut [T], value: impl Fn(usize) -> T) {
        let mask = self.values.row_mask();
        let mut packed = 0;
        for (word_number, mut word) in self.rows.bit_chunks().iter_padded().enumerate() {
            while word != 0 {
                let row = word_number * 64 + word.trailing_zeros() as usize;
                out[row] = value(if self.is_packed { packed } else { row } & mask);
                (word, packed) = (word & (word - 1), packed + 1);
            }
        }
    }
}

/// Joins pieces that together cover every row. Where they overlap, the later one wins.
pub fn merge(mut pieces: Vec<Piece>) -> Result<Operand> {
    if pieces.len() == 1 {
        return Ok(pieces.remove(0).values);
    }
    let rows = pieces[0].rows.len();
    Ok(Operand::varying(match pieces[0].values.column.layout() {
        Layout::Int => merge_numbers::<i64>(&pieces, rows),
        Layout::Float => merge_numbers::<f64>(&pieces, rows),
        Layout::Wide => merge_numbers::<i128>(&pieces, rows),
        Layout::Bool => {
            let values = merge_bits(&pieces, rows, |column| Some(column.bools().values()));
            column::bools(values, merge_nulls(&pieces, rows))
        }
        // Joining strings copies only their views, and taking from one column is several times quicker than from many.
        Layout::Bytes => {
            let (mut picks, mut before) = (vec![0; rows], 0);
            for piece in &pieces {
                piece.scatter(&mut picks, |position| (before + position) as u32);
                before += piece.values.column.len();
            }
            column::take(&column::concat(pieces.iter().map(|piece| &piece.values.column))?, &picks)
        }
        Layout::List | Layout::Struct => {
            let mut picks = vec![(0, 0); rows];
            for (number, piece) in pieces.iter().enumerate() {
                piece.scatter(&mut picks, |position| (number, position));
            }
            column::interleave(pieces.iter().map(|piece| &piece.values.column), &picks)?
        }
    }))
}

fn merge_numbers<T: Native>(pieces: &[Piece], rows: usize) -> Column {
    // The first piece fills every row if it can, which is faster than visiting its own.
    let (mut out, rest) = match T::values(&pieces[0].values.column) {
        &[constant] => (vec![constant; rows], &pieces[1..]),
        values if values.len() == rows => (values.to_vec(), &pieces[1..]),
        _ => (vec![T::default(); rows], pieces),
    };
    for piece in rest {
        let values = T::values(&piece.values.column);
        piece.scatter(&mut out, |position| values[position]);
    }
    T::column(out, merge_nulls(pieces, rows))
}

fn merge_nulls(pieces: &[Piece], rows: usize) -> Option<NullBuffer> {
    let any = pieces.iter().any(|piece| piece.values.column.null_count() > 0);
    any.then(|| NullBuffer::new(merge_bits(pieces, rows, |column| column.nulls().map(NullBuffer::inner))))
}

/// Merges a bitmap of each piece. One that has none counts as all set.
fn merge_bits(pieces: &[Piece], rows: usize, bitmap: fn(&Column) -> Option<&BooleanBuffer>) -> BooleanBuffer {
    pieces.iter().fold(BooleanBuffer::new_unset(rows), |merged, piece| {
        let own = match bitmap(&piece.values.column) {
            None => piece.rows.clone(),
            Some(bits) if piece.values.is_constant => &loops::filled(rows, bits.value(0)) & &piece.rows,
            Some(bits) if !piece.is_packed => bits & &piece.rows,
            Some(bits) => {
                let mut spread = vec![false; rows];
                piece.scatter(&mut spread, |position| bits.value(position));
                loops::test(&spread, |bit| bit)
            }
        };
        &(&merged & &!&piece.rows) | &own
    })
}
