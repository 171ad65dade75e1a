//! The operations that need each argument for only some rows: AND, OR, CASE and COALESCE.
//!
//! Each keeps a bitmap of the rows still open, asks the next argument for those, and stops when none is left.

use arrow_array::Array;
use mr_core::column::{self, BooleanBuffer, Buffer, NullBuffer};
use mr_core::{ColumnExt, Result};

use super::merge::{Piece, merge};
use super::program::{Instruction, NodeId};
use super::run::{Partial, Run};
use crate::declare::Operand;
use crate::loops::filled;

impl Run<'_> {
    /// Those of the `open` rows for which a condition is TRUE. A NULL term of an AND rules a row out at once.
    pub fn true_among(&mut self, id: NodeId, open: BooleanBuffer) -> Result<BooleanBuffer> {
        let node = &self.graph.nodes[id];
        match node.instruction {
            _ if is_empty(&open) => Ok(open),
            Instruction::Connect { decisive: false } if !node.is_shared => {
                node.args.iter().try_fold(open, |open, &term| self.true_among(term, open))
            }
            _ => Ok(self.value_among(id, &open)?.rows_that_are(true, &open)),
        }
    }

    pub fn connect(&mut self, terms: &[NodeId], decisive: bool) -> Result<Operand> {
        let mut open = BooleanBuffer::new_set(self.rows());
        let mut unknown = BooleanBuffer::new_unset(self.rows());
        for &term in terms {
            let term = self.value_among(term, &open)?;
            if let Some(nulls) = term.null_rows(&open) {
                unknown = &unknown | &nulls;
            }
            open = &open ^ &term.rows_that_are(decisive, &open);
            if is_empty(&open) {
                break;
            }
        }
        let nulls = Some(NullBuffer::new(!&(&open & &unknown))).filter(|nulls| nulls.null_count() > 0);
        Ok(Operand::varying(column::bools(if decisive { !&open } else { open }, nulls)))
    }

    pub fn case(&mut self, args: &[NodeId]) -> Result<Operand> {
        let mut open = BooleanBuffer::new_set(self.rows());
        let mut pieces = vec![];
        for branch in args.chunks(2) {
            let (rows, result) = match *branch {
                [condition, result] => (self.true_among(condition, open.clone())?, result),
                _ => (open.clone(), branch[0]),
            };
            if is_empty(&rows) {
                continue;
            }
            open = &open ^ &rows;
            let Partial { values, is_packed } = self.value_among(result, &rows)?;
            pieces.push(Piece { rows, values, is_packed });
            if is_empty(&open) {
                break;
            }
        }
        merge(pieces)
    }

    pub fn coalesce(&mut self, args: &[NodeId]) -> Result<Operand> {
        let mut open = Some(BooleanBuffer::new_set(self.rows()));
        let mut pieces = vec![];
        for &arg in args {
            let Some(rows) = open else { break };
            let arg = self.value_among(arg, &rows)?;
            open = arg.null_rows(&rows);
            // The NULLs are overwritten by the pieces that follow.
            pieces.push(Piece { rows, values: arg.values, is_packed: arg.is_packed });
        }
        merge(pieces)
    }
}

impl Partial {
    /// Those of the rows `asked` for that hold this truth value.
    fn rows_that_are(&self, wanted: bool, asked: &BooleanBuffer) -> BooleanBuffer {
        let bools = self.values.column.bools();
        let matching = if wanted { bools.values().clone() } else { !bools.values() };
        match bools.nulls() {
            Some(nulls) => self.place(&(&matching & nulls.inner()), asked),
            None => self.place(&matching, asked),
        }
    }

    /// Those of the rows `asked` for that are NULL, if any is.
    fn null_rows(&self, asked: &BooleanBuffer) -> Option<BooleanBuffer> {
        let nulls = self.values.column.nulls().filter(|nulls| nulls.null_count() > 0)?;
        Some(self.place(&!nulls.inner(), asked)).filter(|rows| !is_empty(rows))
    }

    /// Turns a bit per value into a bit per row.
    fn place(&self, bits: &BooleanBuffer, asked: &BooleanBuffer) -> BooleanBuffer {
        if self.values.is_constant {
            return if bits.value(0) { asked.clone() } else { filled(asked.len(), false) };
        }
        if !self.is_packed {
            return bits & asked;
        }
        let mut words = vec![0u64; asked.len().div_ceil(64)];
        for (row, bit) in asked.set_indices().zip(bits) {
            words[row / 64] |= u64::from(bit) << (row % 64);
        }
        BooleanBuffer::new(Buffer::from_vec(words), 0, asked.len())
    }
}

fn is_empty(rows: &BooleanBuffer) -> bool {
    rows.set_indices().next().is_none()
}
