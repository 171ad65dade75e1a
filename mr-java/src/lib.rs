//! What Hive inherits from the JDK: number forms, regular expressions, date patterns.
//!
//! Everything works on plain bytes and numbers and knows nothing of SQL. Callers run it once per value in batch loops,
//! so patterns are compiled once, and results are appended to a buffer that the caller owns.

pub mod calendar;
pub mod date_pattern;
pub mod decimal_format;
mod digits;
mod error;
pub mod joda;
mod long_division;
pub mod number;
pub mod printf;
mod random;
pub mod regex;
mod text;
pub mod url;
mod zone;

pub use error::{Error, Result};
pub use random::Random;
pub use text::{char_at, split_digits};
pub use zone::Zone;
