//! The operators of a physical plan.

use mr_core::job::DatasetId;
use mr_core::key::Order;
use mr_core::scan::FileScan;
use mr_expr::{AggregateCall, Expr, GeneratorCall};
use mr_relational::aggregate::Emit;
use mr_relational::script::ScriptSpec;
use mr_relational::window::WindowCall;

use crate::chain::{JoinNumber, JoinedTable};
use crate::logical::{ColumnId, JoinKind, LEFT};

pub type Ordering = Vec<(ColumnId, Order)>;

#[derive(Default)]
pub enum Operator {
    Scan(Box<Scan>),
    Values(Vec<Vec<Expr>>),
    /// What an earlier round made.
    Read(Read),
    /// The FROM clause of a multi-insert.
    #[default]
    Source,
    /// The end of a job, whose rows a later job reads. If that is as a hash table, `table` names it.
    Keep {
        table: Option<String>,
    },
    Exchange(Box<Exchange>),
    /// `sources[n]` are the columns of input `n` that become the node's.
    Union {
        sources: Vec<Vec<ColumnId>>,
    },
    /// Puts out any of its input's columns.
    Filter(Condition),
    /// One expression for each of the node's columns.
    Project(Vec<Expr>),
    /// Repeats each row for each variant. That gives the last of the node's columns; the others are its input's.
    Expand(Vec<Vec<Expr>>),
    /// The call gives the last of the node's columns; the others are its input's.
    Generate {
        call: GeneratorCall,
        outer: bool,
    },
    Script {
        args: Vec<ColumnId>,
        spec: ScriptSpec,
    },
    /// Puts out any of its inputs' columns.
    Join(Box<Join>),
    Aggregate(Aggregate),
    /// Sends every row to each of several aggregations, one for each set of DISTINCT arguments, or a tree of them
    /// for grouping sets.
    AggregateEach(Vec<AggregateBranch>),
    /// Inside a task, of rows that come sorted by the first `sorted_keys` of the order.
    Sort {
        order: Ordering,
        sorted_keys: usize,
    },
    Window(Window),
    /// Counts within one task. It is `exact` if there is just one.
    Limit {
        offset: u64,
        rows: u64,
        exact: bool,
    },
    /// Keeps only the rows that would come first in this order.
    TopRows {
        order: Ordering,
        rows: u64,
    },
    /// Drops most of the rows whose keys are not among the first so many distinct ones in this order.
    TopKeys {
        order: Ordering,
        keys: u64,
    },
}

/// Of files that were written with the same columns and format.
pub struct Scan {
    pub files: FileScan,
    pub table: String,
    pub alias: String,
    pub partitions: Option<Pruned>,
    /// The first partition column, if there is no filter on any.
    pub unfiltered_partition_column: Option<String>,
    /// The tables whose keys chose the partitions.
    pub pruned_by: Vec<String>,
    pub buckets: Option<Pruned>,
    /// What it applies as it reads, so that it parses less.
    pub conditions: Vec<Condition>,
    pub key_filters: Vec<KeyFilter>,
}

#[derive(Clone, Copy)]
pub struct Pruned {
    pub left: usize,
    /// `None` where it would take a slow question to the metastore.
    pub of: Option<usize>,
}

pub struct Read {
    pub dataset: DatasetId,
    /// Where the dataset has each of the node's columns.
    pub positions: Vec<usize>,
    pub bytes: Option<u64>,
}

#[derive(Clone)]
pub struct Condition {
    pub predicate: Expr,
    /// Why it is there, if the statement does not have it.
    pub reason: Option<&'static str>,
}

/// Drops the rows whose `columns` are not among some keys. It may let any through, as the join still checks them.
pub struct KeyFilter {
    pub columns: Vec<ColumnId>,
    pub keys: Keys,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Keys {
    Dataset {
        dataset: DatasetId,
        position: usize,
    },
    /// Of the hash table of a map join in the same job.
    MapJoin(JoinNumber),
}

pub struct Exchange {
    pub distribution: Distribution,
    /// The order in which a reducer sees the rows.
    pub order: Ordering,
    /// Set when the plan needs an exact number.
    pub reducers: Option<usize>,
    pub purpose: Purpose,
    pub combiner: Option<TopOfGroups>,
    /// Why it is as it is, for EXPLAIN.
    pub notes: Vec<String>,
}

/// Which rows meet in one task.
pub enum Distribution {
    /// Those with equal keys, except that one with a NULL in a `spread` column may go anywhere. With no keys, all.
    Hash {
        keys: Vec<ColumnId>,
        spread: Vec<ColumnId>,
    },
    /// Those with equal keys. They come a slot at a time, whose number the exchange puts out as its last column.
    Slots(Vec<ColumnId>),
    /// Those with the same number in `column`, modulo the reducers. It is computed from `keys`.
    Numbered {
        column: ColumnId,
        keys: Vec<Expr>,
    },
    Scatter,
    /// Those in a range of the order.
    Range,
    /// Those in matching buckets, where they already are: nothing is shuffled.
    Buckets {
        tasks: usize,
    },
}

pub enum Purpose {
    Join(JoinChannel),
    BucketJoin,
    GroupBy {
        has_distinct: bool,
        follows_join_on_keys: bool,
    },
    /// The first of a GROUP BY's two jobs.
    SpreadGroups,
    Window,
    OrderBy,
    SortBy,
    DistributeBy,
    Bucketing,
    Limit,
}

pub struct JoinChannel {
    pub table: JoinedTable,
    /// Whether the first two tables are bucketed, and also sorted, so that a bucket join would do.
    pub has_buckets: bool,
    pub has_sorted_buckets: bool,
    /// Whether a GROUP BY on the join's keys follows in the reducers, and so needs each key whole.
    pub is_grouped: bool,
}

/// Keeps the first `rows` of each group in a sorted run. Rows that agree in `ties` have one rank.
pub struct TopOfGroups {
    pub group: Vec<ColumnId>,
    pub ties: Option<Vec<ColumnId>>,
    pub is_dense: bool,
    pub rows: u64,
}

pub struct Join {
    pub number: JoinNumber,
    pub kind: JoinKind,
    pub method: JoinMethod,
    /// The side whose rows are held: in a hash table, or one key's at a time.
    pub held: usize,
    pub keys: [Vec<ColumnId>; 2],
    pub null_safe: Vec<bool>,
    /// What two rows must satisfy besides having equal keys.
    pub rest: Vec<Expr>,
    /// As written, for EXPLAIN.
    pub on: Vec<Expr>,
    pub names: [String; 2],
}

pub enum JoinMethod {
    /// One hash table, which all tasks share. `bytes` is its size if it was chosen for that.
    Map { why: String, bytes: Option<u64> },
    /// A hash table of one bucket in each task.
    BucketMap,
    /// A hash table of one reducer's share in each, which spills.
    Partitioned,
    /// Both sides are sorted by their keys, in these orders.
    Merge(Vec<Order>),
}

impl Join {
    /// The side that comes down the pipeline. The other is a table or a further channel.
    pub fn flowing_side(&self) -> usize {
        if let JoinMethod::Merge(_) = self.method { LEFT } else { 1 - self.held }
    }
}

/// Puts out the keys, and then each call's states or result.
pub struct Aggregate {
    pub method: AggregateMethod,
    pub keys: Vec<ColumnId>,
    pub calls: Vec<Call>,
    /// Absent where nothing is known of the table.
    pub expected_groups: Option<u64>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum AggregateMethod {
    /// In a mapper's hash table.
    Hash,
    /// The same, but only for as long as it saves more than it costs. `gain` is as in [`crate::logical::Node::Partial`].
    Tentative { gain: usize },
    /// Each row becomes a group of its own.
    EachRow,
    /// Each group's rows are adjacent.
    Sorted(Emit),
    /// The rows come from [`Distribution::Slots`], with their slot in this column.
    BySlots(Emit, ColumnId),
}

#[derive(Clone)]
pub struct Call {
    pub function: AggregateCall,
    /// Its arguments, or its states if an earlier operator made those.
    pub inputs: Vec<ColumnId>,
    pub reads_states: bool,
}

pub struct AggregateBranch {
    pub aggregate: Aggregate,
    /// What `aggregate` puts out.
    pub columns: Vec<ColumnId>,
    /// Each makes a row of the node's columns from those.
    pub rows: Vec<Vec<Expr>>,
    /// Further aggregations of what it puts out, by fewer keys.
    pub coarser: Vec<AggregateBranch>,
}

/// Adds a column for each call. Its input is sorted by the partition and then by the order.
pub struct Window {
    pub partition: Vec<ColumnId>,
    pub order: Ordering,
    pub calls: Vec<WindowCall>,
}

impl Exchange {
    pub fn new(distribution: Distribution, order: Ordering, purpose: Purpose) -> Self {
        let reducers = matches!(&distribution, Distribution::Hash { keys, .. } if keys.is_empty()).then_some(1);
        Self { distribution, order, reducers, purpose, combiner: None, notes: vec![] }
    }
}

impl Distribution {
    pub fn by(keys: &[ColumnId]) -> Self {
        Self::Hash { keys: keys.to_vec(), spread: vec![] }
    }
}

impl Aggregate {
    fn columns_read(&self) -> Vec<ColumnId> {
        let slot = if let AggregateMethod::BySlots(_, column) = self.method { Some(column) } else { None };
        self.keys.iter().chain(self.calls.iter().flat_map(|call| &call.inputs)).copied().chain(slot).collect()
    }
}

impl Operator {
    /// The columns that it reads from its inputs, other than by passing them on.
    pub fn columns_read(&self) -> Vec<ColumnId> {
        fn of_exprs<'e>(exprs: impl IntoIterator<Item = &'e Expr>) -> Vec<ColumnId> {
            exprs.into_iter().flat_map(Expr::columns).collect()
        }
        let sorted = |order: &Ordering| order.iter().map(|(id, _)| *id).collect::<Vec<_>>();
        match self {
            Self::Scan(_) | Self::Values(_) | Self::Read(_) | Self::Source | Self::Keep { .. } | Self::Limit { .. } => {
                vec![]
            }
            Self::Exchange(exchange) => match &exchange.distribution {
                Distribution::Hash { keys, .. } => [sorted(&exchange.order), keys.clone()].concat(),
                Distribution::Slots(keys) => keys.clone(),
                Distribution::Numbered { column, .. } => [sorted(&exchange.order), vec![*column]].concat(),
                Distribution::Scatter | Distribution::Range | Distribution::Buckets { .. } => sorted(&exchange.order),
            },
            Self::Union { sources } => sources.concat(),
            Self::Filter(condition) => condition.predicate.columns(),
            Self::Project(exprs) => of_exprs(exprs),
            Self::Expand(variants) => of_exprs(variants.iter().flatten()),
            Self::Generate { call, .. } => of_exprs(&call.args),
            Self::Script { args, .. } => args.clone(),
            Self::Join(join) => [join.keys.concat(), of_exprs(&join.rest)].concat(),
            Self::Aggregate(aggregate) => aggregate.columns_read(),
            Self::AggregateEach(branches) => {
                branches.iter().flat_map(|branch| branch.aggregate.columns_read()).collect()
            }
            Self::Window(Window { partition, order, calls }) => {
                [partition.clone(), sorted(order), of_exprs(calls.iter().flat_map(|call| &call.args))].concat()
            }
            Self::Sort { order, .. } | Self::TopRows { order, .. } | Self::TopKeys { order, .. } => sorted(order),
        }
    }
}
