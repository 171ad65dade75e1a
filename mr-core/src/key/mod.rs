//! Keys: how rows are hashed, compared and sorted.
//!
//! A key is a list of columns. All three operations agree on which keys are equal: NULL equals NULL, NaN equals NaN,
//! and `-0.0` equals `0.0`. None of them knows SQL types, only layouts.

mod compare;
mod hash;
mod radix;
mod sort;
mod words;

use serde::{Deserialize, Serialize};

pub use compare::{
    Comparator, compare_rows, compare_values, count_while, encode_column, encode_value, group_starts, ordered_bits,
};
pub use hash::hash_rows;
pub use sort::sort_rows;

/// One column of a sort order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct SortKey {
    pub column: usize,
    pub order: Order,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Order {
    pub descending: bool,
    pub nulls_first: bool,
}

impl Order {
    /// Hive takes NULL for the smallest value.
    pub const ASCENDING: Self = Self { descending: false, nulls_first: true };
    pub const DESCENDING: Self = Self { descending: true, nulls_first: false };
}

impl SortKey {
    pub fn ascending(column: usize) -> Self {
        Self { column, order: Order::ASCENDING }
    }
}

#[cfg(test)]
mod tests;
