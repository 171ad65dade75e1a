//! Joins.

use serde::{Deserialize, Serialize};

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

impl JoinKind {
    /// Whether the right side's columns are in the result.
    pub fn shows_right(self) -> bool {
        !matches!(self, Self::Semi | Self::Anti)
    }
}
