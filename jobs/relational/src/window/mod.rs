//! Window functions, over rows that arrive sorted by partition and then by the window's order.
//!
//! The [`operator`] gathers rows into a `Segment` of whole partitions: usually one batch that holds thousands of them,
//! sometimes one huge partition that has spilled. Each call then turns the segment into a column, one `Block` of rows
//! at a time. A call sees only row numbers, so the same code serves both cases, and never works partition by partition.
//!
//! - `ranking` needs only where partitions and peers begin and end;
//! - `navigation` picks another row's value;
//! - `aggregate` folds the rows of each `frame`.

mod aggregate;
mod frame;
mod function;
mod navigation;
mod operator;
mod ranking;
mod segment;
mod spec;
#[cfg(test)]
mod tests;

pub use function::{call, docs, is_window_function};
pub use operator::operator;
pub use spec::{Bound, Frame, FrameUnit, WindowCall, WindowSpec};
