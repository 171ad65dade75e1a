//! What Hive inherits from the JDK: number forms, regular expressions, date patterns.
//!
//! Everything works on plain bytes and numbers and knows nothing of SQL. Callers run it once per value in batch loops,
//! so patterns are compiled once, and results are appended to a buffer that the caller owns.

pub mod calendar;
mod digits;
pub mod number;
mod random;

pub use random::Random;
