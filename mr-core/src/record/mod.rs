//! Jobs written one record at a time, as in Hadoop.
//!
//! A job is a type that implements [`Map`] and, unless it is map-only, [`Reduce`]. Its fields are its parameters: they
//! are serialised, and every task starts from a copy of its own. A [`Step`] gives it inputs.
//!
//! ```
//! use mr_core::Result;
//! use mr_core::job::Exchange;
//! use mr_core::record::{Context, Map, Reduce, Source, Step, Values};
//!
//! #[derive(serde::Serialize, serde::Deserialize)]
//! struct LongestLine;
//!
//! impl Map for LongestLine {
//!     type Input = String;
//!     type Key = ();
//!     type Value = i64;
//!
//!     fn map(&mut self, line: &str, out: &mut Context<((), i64)>) -> Result<()> {
//!         out.emit(((), line.len() as i64))
//!     }
//! }
//!
//! impl Reduce for LongestLine {
//!     type Output = Option<i64>;
//!     const COMBINE: Option<fn(i64, i64) -> i64> = Some(i64::max);
//!
//!     fn reduce(&mut self, (): (), lengths: Values<i64>, out: &mut Context<Option<i64>>) -> Result<()> {
//!         out.emit(lengths.max())
//!     }
//! }
//!
//! let step = Step::map_reduce(&LongestLine, Vec::<Source<String>>::new())?.reducers(1);
//! assert_eq!(step.name, "LongestLine");
//! assert!(matches!(step.exchange, Exchange::Shuffle(_)));
//! # Ok::<(), mr_core::Error>(())
//! ```
//!
//! This is only a layer over [`crate::task`]: `types` turns records into columns and back, `groups` walks a reducer's
//! batches key by key, and `adapt` implements the batch traits with them.

mod adapt;
mod context;
mod groups;
mod step;
mod types;

use serde::Serialize;
use serde::de::DeserializeOwned;

pub use adapt::{Registration, map_only, map_reduce};
pub use context::{Context, SideFile, TaskInfo};
pub use groups::Values;
pub use step::{Source, Step, decode};
pub use types::{Record, Ref, fields};

use crate::Result;

/// The first half of a job, or all of a map-only one.
#[allow(unused_variables)]
pub trait Map: Serialize + DeserializeOwned + 'static {
    type Input: Record;
    type Key: Record;
    type Value: Record;

    /// Called at the start of every task, map or reduce. Mark the fields that it fills with `#[serde(skip)]`.
    fn setup(&mut self, task: &TaskInfo) -> Result<()> {
        Ok(())
    }

    fn map(&mut self, record: Ref<Self::Input>, out: &mut Context<(Self::Key, Self::Value)>) -> Result<()>;

    /// Called after a map task's last record.
    fn finish_map(&mut self, out: &mut Context<(Self::Key, Self::Value)>) -> Result<()> {
        Ok(())
    }
}

/// The second half of a job. Each reduce task gets its keys in order.
#[allow(unused_variables)]
pub trait Reduce: Map {
    type Output: Record;

    /// Merges two values of one key before they are shuffled. It may run any number of times, zero included.
    const COMBINE: Option<Combine<Self::Value>> = None;

    const PARTITION: Partition<Self::Key> = Partition::Hash;

    /// A secondary sort: each key's values arrive in order. Otherwise they keep the order of the input.
    const SORT_VALUES: bool = false;

    /// Called once for each key. Values that it leaves unread are skipped.
    fn reduce(
        &mut self,
        key: Ref<Self::Key>,
        values: Values<Self::Value>,
        out: &mut Context<Self::Output>,
    ) -> Result<()>;

    /// Called after a reduce task's last key.
    fn finish_reduce(&mut self, out: &mut Context<Self::Output>) -> Result<()> {
        Ok(())
    }
}

pub type Combine<V> = fn(V, V) -> V;

/// Which reducer gets a key.
pub enum Partition<K: Record> {
    Hash,
    /// By ranges of keys, so that the output files, end to end, are sorted.
    Range,
    /// Takes the key and the number of reducers, and returns a number below that.
    With(fn(Ref<K>, usize) -> usize),
}
