//! What a mapper or reducer does, as a plain value. Expressions and keys refer to columns by position.

use mr_core::key::{Order, SortKey};
use mr_core::task::Target;
use mr_expr::{Expr, GeneratorCall};
use serde::{Deserialize, Serialize};

use crate::aggregate::{Aggregation, Emit};
use crate::join::JoinSpec;
use crate::script::ScriptSpec;
use crate::window::WindowSpec;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Pipeline {
    pub steps: Vec<Step>,
    pub end: End,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum End {
    Emit(Target),
    /// Every row goes down each of these: a multi-insert.
    Fork(Vec<Pipeline>),
}

/// What an error should call a step's input columns. Empty if the step cannot fail.
pub type ColumnNames = Vec<String>;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Step {
    /// Replaces the one row of a generated input with these.
    Values(Vec<Vec<Expr>>),
    /// Keeps the columns `output` of the rows that pass.
    Filter {
        predicate: Expr,
        names: ColumnNames,
        output: Vec<usize>,
    },
    Project(Vec<Expr>, ColumnNames),
    /// Sends each batch through each list of steps. They all end with the same columns.
    Branches(Vec<Vec<Step>>),
    /// The pipeline's rows are streamed past a table that the whole job shares.
    MapJoin {
        spec: JoinSpec,
        /// Among the job's small tables.
        table: usize,
    },
    /// The same, with a table that the task builds from a channel.
    BucketMapJoin {
        spec: JoinSpec,
        channel: usize,
    },
    /// The same again, for rows that were shuffled by their keys in no order. The table spills if need be, and its rows
    /// may come out alone.
    PartitionedJoin {
        spec: JoinSpec,
        channel: usize,
    },
    /// Merges the pipeline's rows with a channel's. Both are sorted by their keys, in `orders`.
    MergeJoin {
        spec: JoinSpec,
        orders: Vec<Order>,
        channel: usize,
        streams_channel: bool,
    },
    HashAggregate(Aggregation),
    /// Makes states for as long as that pays. Each row that joins a group saves about `gain` lookups later.
    TentativeAggregate {
        aggregation: Aggregation,
        gain: usize,
    },
    RowStates(Aggregation),
    SortedAggregate(Aggregation, Emit),
    /// With the position of the slot that the rows are sorted by.
    SlotAggregate(Aggregation, Emit, usize),
    /// The rows come sorted by the first `sorted_keys` of the order.
    Sort {
        order: Vec<SortKey>,
        sorted_keys: usize,
    },
    Window(WindowSpec),
    Generate {
        call: GeneratorCall,
        outer: bool,
        keep: Vec<usize>,
    },
    Script(ScriptSpec),
    /// Adds the rows that pass to this counter.
    Count(String),
    /// Counts within one task.
    Limit {
        offset: u64,
        rows: u64,
    },
    /// Keeps only the rows that would come first in this order.
    TopRows {
        order: Vec<SortKey>,
        rows: usize,
    },
    /// Drops most of the rows whose keys are not among the first so many distinct ones in this order.
    TopKeys {
        order: Vec<SortKey>,
        keys: usize,
    },
}
