//! The one error of this crate.

use std::fmt;

/// A bad pattern, or a value that a pattern cannot be applied to. The message is for the user and names both.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Error(pub(crate) String);

pub type Result<T> = std::result::Result<T, Error>;

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl std::error::Error for Error {}
