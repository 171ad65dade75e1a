//! Joins.
//!
//! Every join holds one side's rows, the *buffered* side, and passes the other, the *streamed* side, by them. The
//! strategies differ only in how they find the rows that share a key:
//!
//! - [`HashJoin`] looks keys up in a [`JoinTable`] of the whole buffered side: map joins and bucket map joins;
//! - [`PartitionedJoin`] does so for one reducer's part of both sides, and spills if that outgrows memory;
//! - [`MergeJoin`] walks two sorted streams: reduce-side joins and sort-merge bucket joins.
//!
//! All hand those rows to one `Pairer`, which alone knows about ON conditions and outer joins. Where a key
//! has many rows and the condition compares the two sides, it tries only the pairs that a `RangeIndex` leaves.

mod candidates;
mod dense;
mod flagged;
mod hash;
mod index;
mod key_filter;
mod key_group;
mod loader;
mod merge;
mod order;
mod pairer;
mod pairs;
mod partitioned;
mod partitions;
mod range;
mod scatter;
mod table;
#[cfg(test)]
mod tests;

use arrow_buffer::NullBuffer;
pub use hash::HashJoin;
pub use key_filter::MAX_LISTED_ROWS;
pub use key_filter::{KeyBounds, KeyFilter};
pub use merge::MergeJoin;
use mr_core::column::any_null;
use mr_core::{Batch, DataType};
use mr_expr::Expr;
pub use partitioned::PartitionedJoin;
pub use range::compared_values;
use serde::{Deserialize, Serialize};
pub use table::JoinTable;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum JoinKind {
    Inner,
    Left,
    Right,
    Full,
    /// Each left row that has a match, once.
    Semi,
    /// Each left row that has none.
    Anti,
}

/// Which of one side's rows come out alone, with NULLs for the other side.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Alone {
    Never,
    Unmatched,
    Matched,
}

impl JoinKind {
    /// Whether matching rows come out as pairs, with the right side's columns.
    pub fn shows_right(self) -> bool {
        !matches!(self, Self::Semi | Self::Anti)
    }

    /// For the left side and the right.
    pub fn alone(self) -> [Alone; 2] {
        match self {
            Self::Inner => [Alone::Never, Alone::Never],
            Self::Left | Self::Anti => [Alone::Unmatched, Alone::Never],
            Self::Right => [Alone::Never, Alone::Unmatched],
            Self::Full => [Alone::Unmatched, Alone::Unmatched],
            Self::Semi => [Alone::Matched, Alone::Never],
        }
    }
}

/// One join of two sides. Its columns are numbered through the buffered side and on through the streamed side.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct JoinSpec {
    pub buffered: Side,
    pub streamed: Side,
    /// For each key, whether NULL matches NULL, as under `<=>`.
    pub null_safe: Vec<bool>,
    /// What two rows must satisfy besides having equal keys.
    pub condition: Option<Expr>,
    pub emits_pairs: bool,
    pub output: Vec<usize>,
}

impl JoinSpec {
    /// For a table that only says which values of one column there are.
    pub fn of_keys(data_type: DataType) -> Self {
        let side = |alone| Side { types: vec![data_type.clone()], keys: vec![0], alone };
        let (buffered, streamed) = (side(Alone::Never), side(Alone::Matched));
        Self { buffered, streamed, null_safe: vec![false], condition: None, emits_pairs: false, output: vec![] }
    }

    /// For side 0, the buffered one, and side 1.
    fn alone(&self) -> [Alone; 2] {
        [self.buffered.alone, self.streamed.alone]
    }

    /// The side whose rows look for partners. In a semi join it is the one that comes out, where one partner is enough.
    fn probing_side(&self) -> usize {
        usize::from(self.emits_pairs || self.buffered.alone == Alone::Never)
    }

    /// Whether the join may copy arrays from one row to many.
    pub(crate) fn copies_arrays(&self) -> bool {
        self.buffered.types.iter().chain(&self.streamed.types).any(DataType::is_nested)
    }

    /// The rows of side 0 or 1 that can match, and those of the others that come out alone.
    fn split_unmatchable(&self, side: usize, batch: &Batch) -> [Batch; 2] {
        let side = [&self.buffered, &self.streamed][side];
        match matchable(&batch.project(&side.keys), &self.null_safe).map(NullBuffer::into_inner) {
            Some(can_match) if side.alone == Alone::Unmatched => [batch.filter(&can_match), batch.filter(&!&can_match)],
            Some(can_match) => [batch.filter(&can_match), Batch::default()],
            None => [batch.clone(), Batch::default()],
        }
    }

    /// Whether all that matters of the buffered side is which keys it has.
    fn needs_only_keys(&self) -> bool {
        !self.emits_pairs && self.condition.is_none() && self.buffered.alone == Alone::Never
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Side {
    pub types: Vec<DataType>,
    /// The positions of the keys among this side's columns.
    pub keys: Vec<usize>,
    pub alone: Alone,
}

/// Marks as NULL the rows of `keys` that can match nothing.
fn matchable(keys: &Batch, null_safe: &[bool]) -> Option<NullBuffer> {
    any_null(keys.columns().iter().zip(null_safe).filter_map(|(key, &is_safe)| (!is_safe).then_some(key)))
}
