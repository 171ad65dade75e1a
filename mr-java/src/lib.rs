//! What Hive inherits from the JDK: number forms, regular expressions, date patterns.
//!
//! Everything works on plain bytes and numbers and knows nothing of SQL. Callers run it once per value in batch loops,
//! so patterns are compiled once, and results are appended to a buffer that the caller owns.

pub mod calendar;
pub mod date_pattern;
mod digits;
mod error;
pub mod number;
mod random;
pub mod regex;
mod text;
mod zone;

pub use error::{Error, Result};
pub use random::Random;
pub use zone::Zone;
