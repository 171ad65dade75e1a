//! What running a job measured. `--report` writes these as they are.

use std::collections::BTreeMap;
use std::fmt;

use serde::{Deserialize, Serialize};

use crate::Value;

/// Counter names, which are Hadoop's where it has one.
pub mod counter {
    pub const MAP_INPUT_RECORDS: &str = "MAP_INPUT_RECORDS";
    pub const MAP_OUTPUT_RECORDS: &str = "MAP_OUTPUT_RECORDS";
    pub const COMBINE_INPUT_RECORDS: &str = "COMBINE_INPUT_RECORDS";
    pub const COMBINE_OUTPUT_RECORDS: &str = "COMBINE_OUTPUT_RECORDS";
    pub const REDUCE_SHUFFLE_BYTES: &str = "REDUCE_SHUFFLE_BYTES";
    pub const REDUCE_INPUT_RECORDS: &str = "REDUCE_INPUT_RECORDS";
    pub const REDUCE_OUTPUT_RECORDS: &str = "REDUCE_OUTPUT_RECORDS";
    pub const SPILLED_RECORDS: &str = "SPILLED_RECORDS";
    pub const SPILLED_BYTES: &str = "SPILLED_BYTES";
    pub const BYTES_READ: &str = "BYTES_READ";
    pub const BYTES_WRITTEN: &str = "BYTES_WRITTEN";
    pub const NUM_FAILED_MAPS: &str = "NUM_FAILED_MAPS";
    pub const NUM_FAILED_REDUCES: &str = "NUM_FAILED_REDUCES";
    /// Rows that entered and left map-side aggregation.
    pub const MAP_AGGREGATION_INPUT_RECORDS: &str = "MAP_AGGREGATION_INPUT_RECORDS";
    pub const MAP_AGGREGATION_OUTPUT_RECORDS: &str = "MAP_AGGREGATION_OUTPUT_RECORDS";
    /// Tasks that stopped aggregating because it did not reduce.
    pub const MAP_AGGREGATION_GAVE_UP: &str = "MAP_AGGREGATION_GAVE_UP";
    /// Rows that entered and left reduce-side aggregation. DISTINCT aggregates twice, and both count.
    pub const SORTED_AGGREGATION_INPUT_RECORDS: &str = "SORTED_AGGREGATION_INPUT_RECORDS";
    pub const SORTED_AGGREGATION_OUTPUT_RECORDS: &str = "SORTED_AGGREGATION_OUTPUT_RECORDS";
    /// Rows of map join tables, by where they were kept.
    pub const MAP_JOIN_HEAP_RECORDS: &str = "MAP_JOIN_HEAP_RECORDS";
    pub const MAP_JOIN_MAPPED_RECORDS: &str = "MAP_JOIN_MAPPED_RECORDS";
    /// Keys that were shared among reducers.
    pub const SHARED_HOT_KEYS: &str = "SHARED_HOT_KEYS";
}

pub type Counters = BTreeMap<String, u64>;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct JobReport {
    pub id: usize,
    pub name: String,
    /// Seconds from the statement's start.
    pub started: f64,
    pub seconds: f64,
    /// The CPU time of the slowest map task plus that of the slowest reduce task: what the job would take with a core
    /// for every task, and so what skew costs on a cluster.
    pub critical_path_seconds: f64,
    pub map_tasks: Vec<TaskReport>,
    pub reduce_tasks: Vec<TaskReport>,
    pub channels: Vec<ChannelReport>,
    pub counters: Counters,
    /// The most that the statement's [`crate::MemoryPool`] held while the job ran, and its limit.
    pub peak_pool_bytes: u64,
    pub pool_bytes: u64,
    pub warnings: Vec<Warning>,
}

impl JobReport {
    pub fn counter(&self, name: &str) -> u64 {
        self.counters.get(name).copied().unwrap_or(0)
    }
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct TaskReport {
    pub started: f64,
    pub seconds: f64,
    /// Of the task's thread. The programs that it starts are not counted.
    pub cpu_seconds: f64,
    pub attempts: u32,
    pub input_rows: u64,
    pub output_rows: u64,
    pub spilled_bytes: u64,
}

/// An attempt of a task that failed and was made again.
#[derive(Clone, Debug, Serialize)]
pub struct FailedAttempt {
    pub job: usize,
    /// `map` or `reduce`.
    pub phase: &'static str,
    pub task: usize,
    /// From 1.
    pub attempt: u32,
    pub error: String,
}

/// What went through one channel of a shuffle.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct ChannelReport {
    pub name: String,
    pub rows: u64,
    pub bytes: u64,
    /// The most frequent keys, the hottest first, estimated from a sample.
    pub hot_keys: Vec<HotKey>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct HotKey {
    /// As in `url_page_id=1000`.
    pub key: String,
    pub is_null: bool,
    pub rows: u64,
    pub reducer: usize,
}

/// Something that did not stop the job but that the user should hear of, even under `-S`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Warning {
    /// Warnings with the same cause are told once, by the first, with their counts added up.
    pub cause: String,
    /// The place, the cause in words, and the first offending value.
    pub message: String,
    pub fix: String,
    pub count: u64,
}

impl fmt::Display for Warning {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { message, fix, count, .. } = self;
        let cases = if *count > 1 { format!(" ({count} in all)") } else { String::new() };
        write!(f, "{message}{cases}{}{fix}", if fix.is_empty() { "" } else { "; " })
    }
}

/// A file that an accepted attempt left in a [`crate::job::FileOutput`]'s folder.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct WrittenFile {
    pub path: String,
    /// What the file's final name must end with, such as `.gz`.
    pub extension: String,
    /// The number of the task that wrote it, which for a bucketed table is the bucket.
    pub task: usize,
    pub partition_values: Vec<Value>,
    pub rows: u64,
    pub bytes: u64,
}
