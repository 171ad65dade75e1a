//! The shuffle: from the mappers' rows to each reducer's sorted streams.
//!
//! ```text
//! map task:     rows → partition → sort a buffer at a time → combine → runs, in memory or spilled     `writer`
//! driver:       runs → dealt to reducers by partition, by key range, or around hot keys               `deal`
//! reduce task:  runs → merged, a window at a time                                                     `merge`
//! ```
//!
//! Rows stay in columns throughout. Every step is stable, and runs are always listed in the order they were made in, so
//! a partition's rows with equal keys reach its reducer in the order of the input.

mod deal;
mod hot_keys;
mod merge;
mod partition;
mod passes;
mod sample;
mod scatter;
pub mod slots;
mod writer;

pub use deal::Dealer;
pub use passes::{MergeInput, memory_for_one_pass, merge_sources};
pub use writer::{ChannelOutput, ShuffleWriter};
