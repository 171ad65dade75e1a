//! The code of a job, and what the runtime offers it.
//!
//! Everything here takes batches. The SQL operators implement these traits directly.

use std::path::PathBuf;
use std::sync::Arc;

use crate::report::Warning;
use crate::scan::ScanFilter;
use crate::{Batch, MemoryPool, Result, Settings};

/// Where a task sends rows.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub enum Target {
    /// A channel of the job's exchange. Only mappers emit there.
    Channel(usize),
    /// One of the job's outputs.
    Output(usize),
}

pub trait Collector {
    fn emit(&mut self, target: Target, batch: Batch) -> Result<()>;
}

/// Whether the receiver of a batch wants more. This is how LIMIT stops a scan.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Flow {
    More,
    Enough,
}

pub type Batches<'a> = Box<dyn Iterator<Item = Result<Batch>> + 'a>;

/// Turns one split of one input into rows for the exchange or the outputs.
pub trait Mapper {
    fn map(&mut self, batch: Batch, out: &mut dyn Collector) -> Result<Flow>;

    /// Called once, after the last batch.
    fn finish(&mut self, _out: &mut dyn Collector) -> Result<()> {
        Ok(())
    }
}

/// Shrinks a mapper's rows before they are shuffled. It may run any number of times, zero included.
pub trait Combiner {
    /// Takes rows of one reducer in the channel's order, and returns rows with the same columns in that order.
    fn combine(&mut self, sorted: Batch) -> Result<Batch>;
}

/// Chooses each row's reducer under [`crate::job::Partitioning::Custom`].
pub trait Partitioner {
    fn partition(&mut self, batch: &Batch, reducers: usize) -> Result<Vec<u32>>;
}

/// Turns one partition of the exchange into rows for the outputs.
pub trait Reducer {
    /// `channels` holds one stream for each channel, in that channel's order. Their batches are never empty, and a
    /// key may go on from one batch into the next.
    fn reduce(&mut self, channels: Vec<Batches<'_>>, out: &mut dyn Collector) -> Result<()>;
}

/// The [`JobCode::map_cost`] of code that may take any time over a row, such as a script.
pub const UNKNOWN_COST: u64 = 64;

/// Makes the mappers and reducers of one job. A process builds it once and its threads share it.
pub trait JobCode: Send + Sync {
    fn mapper(&self, input: usize, task: &Task) -> Result<Box<dyn Mapper>>;

    /// Never called for a job with [`crate::job::Exchange::None`].
    fn reducer(&self, task: &Task) -> Result<Box<dyn Reducer>>;

    /// About how long a mapper takes over a byte, counting 1 for parsing text. Costlier work gets more tasks.
    fn map_cost(&self, _input: usize) -> u64 {
        UNKNOWN_COST
    }

    /// The same for a reducer.
    fn reduce_cost(&self) -> u64 {
        UNKNOWN_COST
    }

    /// The filters for an input of files, the most promising first.
    fn scan_filters(&self, _input: usize, _task: &Task) -> Result<Vec<Box<dyn ScanFilter>>> {
        Ok(vec![])
    }

    fn combiner(&self, _channel: usize, _task: &Task) -> Result<Option<Box<dyn Combiner>>> {
        Ok(None)
    }

    fn partitioner(&self, _channel: usize, _task: &Task) -> Result<Option<Box<dyn Partitioner>>> {
        Ok(None)
    }
}

/// What a name in [`crate::job::Code`] stands for: it builds the code from its parameters and the job's side inputs.
pub type LoadCode = fn(parameters: &[u8], side_inputs: Vec<Batches<'_>>, setup: &Task) -> Result<Box<dyn JobCode>>;

pub type Task = Arc<dyn TaskContext>;

/// Which attempt of which job a task is.
#[derive(Clone, Copy, Debug, Default)]
pub struct TaskIdentity {
    /// Tells the runs of jobs apart, whose numbers start afresh in each statement.
    pub run: u64,
    pub job: usize,
    pub is_map: bool,
    pub earlier_attempts: u32,
    /// The job's tasks of this kind, where they are known.
    pub tasks: Option<u64>,
}

/// The part of a file that a map task is reading.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct TaskInput {
    pub url: String,
    pub bytes: std::ops::Range<u64>,
}

/// What the runtime offers one attempt of one task.
pub trait TaskContext: Send + Sync {
    fn settings(&self) -> &Settings;

    /// The task's number among its job's map tasks, or among its reduce tasks.
    fn number(&self) -> usize;

    fn identity(&self) -> TaskIdentity {
        TaskIdentity::default()
    }

    /// It changes as a task goes from one small file to the next.
    fn input(&self) -> Option<TaskInput> {
        None
    }

    /// Differs between tasks and between statements, but not between attempts: a rerun draws the same `rand()`.
    fn seed(&self) -> u64;

    /// The bytes that the task's operators may hold between them.
    fn memory_limit(&self) -> usize;

    /// The pool for memory that outlives a task.
    fn pool(&self) -> &MemoryPool;

    /// An empty store that keeps up to `memory_limit` bytes in memory and spills the rest.
    fn store(&self, memory_limit: usize) -> Box<dyn BatchStore>;

    /// The same rows, backed by a memory-mapped scratch file instead of the heap.
    fn move_off_heap(&self, batch: &Batch) -> Result<Batch>;

    /// A folder on this machine for the task's own files. The runtime's is cleared even if the process is killed.
    fn scratch_folder(&self) -> Result<PathBuf> {
        Ok(std::env::temp_dir())
    }

    /// Where this task finds a file or folder that ADD FILE named. On a cluster that is a copy.
    fn added_file(&self, path: &str) -> Result<String> {
        Ok(path.into())
    }

    fn count(&self, counter: &str, amount: u64);

    fn warn(&self, warning: Warning);

    /// Fails once the statement is cancelled. The runtime checks at each batch that a task reads or emits.
    fn check_cancelled(&self) -> Result<()>;
}

/// A list of batches that may outgrow memory: one key's rows in a join, one partition of a window.
pub trait BatchStore {
    fn push(&mut self, batch: Batch) -> Result<()>;

    fn batch_count(&self) -> usize;

    fn get(&mut self, position: usize) -> Result<Batch>;

    fn clear(&mut self);
}
