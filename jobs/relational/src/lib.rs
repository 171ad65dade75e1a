//! The mappers and reducers that query plans are made of. Nothing here knows SQL text or the catalog.
//!
//! A query's job is a [`QueryJob`]: a [`Pipeline`] for each input, and one for the reducers. A pipeline is a list of
//! [`Step`]s, each of which becomes an [`operator::Operator`] when a task starts.

pub mod aggregate;
mod code;
mod cost;
pub mod generate;
pub mod join;
mod key_table;
mod limit;
pub mod operator;
mod pace;
mod pipeline;
mod scan_filter;
pub mod script;
mod select;
mod sort;
mod step;
#[cfg(test)]
mod test_task;
mod top_bound;
mod top_keys;
pub mod window;

pub use code::{CODE_NAME, MapSide, QueryJob, SmallTable, load};
pub use limit::GroupLimit;
pub use scan_filter::text_work;
pub use step::{ColumnNames, End, Pipeline, Step};
