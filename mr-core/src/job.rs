//! A job as a plain value.
//!
//! ```text
//! inputs → mappers ─┬─ exchange → reducers → outputs
//!                   └──────────────────────→ outputs
//! ```
//!
//! A job names its code instead of holding it, so it can be serialised and run in another process.

use serde::{Deserialize, Serialize};

use crate::key::SortKey;
use crate::scan::{FileFormat, FileScan};
use crate::{Field, Settings};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Job {
    /// Unique in its statement.
    pub id: usize,
    /// A few words for progress lines and reports.
    pub name: String,
    /// Loading a map join's small table runs like a map-only job, but is not counted as one.
    pub is_local_task: bool,
    pub code: Code,
    pub inputs: Vec<Input>,
    /// Datasets that every task may read whole: a map join's small tables.
    pub side_inputs: Vec<DatasetId>,
    pub exchange: Exchange,
    pub outputs: Vec<Output>,
    /// Once the first map tasks have emitted this many rows between them, the later ones need not run.
    pub enough_map_rows: Option<u64>,
    pub settings: Settings,
}

/// A [`crate::task::JobCode`] by its registered name, with parameters from [`crate::wire::encode`].
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Code {
    pub name: String,
    pub parameters: Vec<u8>,
}

/// Rows that one job leaves for later jobs or for the caller, in the order of the tasks that wrote them.
/// They stay in memory while the budget allows.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub struct DatasetId(pub usize);

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Input {
    Files(FileScan),
    Dataset(DatasetId),
    /// This many map tasks, each given one row with no columns. Their mappers make up the data, as VALUES does.
    Generated {
        tasks: usize,
    },
}

/// How rows get from the mappers to the reducers.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Exchange {
    /// There are no reducers.
    None,
    Shuffle(Shuffle),
    /// The files are already partitioned, so nothing moves and the job is map-only. Task `t` reads the files whose
    /// bucket is `t` modulo `tasks`, maps them, and hands input `n` straight to a reducer as channel `n`. Each file's
    /// mapped rows are already in `orders[n]`; the task merges its files to keep that order.
    Buckets {
        tasks: usize,
        orders: Vec<Vec<SortKey>>,
    },
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Shuffle {
    /// One stream of rows for each of a join's tables; otherwise just one.
    pub channels: Vec<Channel>,
    /// Set when the plan needs an exact number. Otherwise the settings, the input's size and the cores decide.
    pub reducers: Option<usize>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Channel {
    /// What reports call the channel: usually the table's alias.
    pub name: String,
    /// The columns of the rows that mappers emit.
    pub columns: Vec<Field>,
    pub partitioning: Partitioning,
    /// The order in which a reducer sees the rows. Ties keep the order of the input.
    pub order: Vec<SortKey>,
    /// A key with at least this many rows here may be shared among the reducers, each of which then gets all of that
    /// key's rows from the other channels.
    pub share_keys_from: Option<u64>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Partitioning {
    /// By a hash of these columns. Equal keys meet, also across channels.
    Hash(Vec<usize>),
    /// Like `Hash`, except that a row with a NULL in one of the `spread` columns may go to any reducer.
    HashSpreadingNulls { keys: Vec<usize>, spread: Vec<usize> },
    /// By a hash of these columns, into many *slots* for each reducer, so that one slot's keys fit a cache. A reducer gets
    /// its rows a slot at a time, with the slot's number as a further column. The channel has no order.
    Slots(Vec<usize>),
    /// By this integer column, which is never NULL, modulo the number of reducers.
    Column(usize),
    /// Evenly, with no regard to the rows' values.
    Scatter,
    /// By ranges of the channel's order, so that the reducers' outputs, end to end, are sorted.
    Range,
    /// By the job's [`crate::task::Partitioner`].
    Custom,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Output {
    Dataset(DatasetId),
    Files(FileOutput),
}

/// Files in a staging folder, which the caller commits once the job has succeeded.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct FileOutput {
    pub folder: String,
    pub format: FileFormat,
    pub columns: Vec<Field>,
    /// Dynamic partition columns. They follow `columns` in each batch and choose the file instead of going into it.
    pub partition_columns: Vec<Field>,
    /// Whether the files must survive a power cut, as a table's do. Those of dynamic partitions are left for the
    /// commit to sync, since most are merged into others first.
    pub durable: bool,
    /// Whether a task with no rows still writes its file, as in Hadoop.
    pub keep_empty: bool,
}

impl Job {
    pub fn is_map_only(&self) -> bool {
        !matches!(self.exchange, Exchange::Shuffle(_))
    }

    pub fn datasets_read(&self) -> impl Iterator<Item = DatasetId> {
        let mapped = self.inputs.iter().filter_map(|input| match input {
            Input::Dataset(dataset) => Some(*dataset),
            _ => None,
        });
        mapped.chain(self.side_inputs.iter().copied())
    }

    pub fn datasets_written(&self) -> impl Iterator<Item = DatasetId> {
        self.outputs.iter().filter_map(|output| match output {
            Output::Dataset(dataset) => Some(*dataset),
            Output::Files(_) => None,
        })
    }
}
