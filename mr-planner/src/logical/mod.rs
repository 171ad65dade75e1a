//! The logical plan: what a statement computes, with no word yet on jobs.
//!
//! Each column has one [`ColumnId`] for the whole statement, and expressions refer to columns by it. So rules can move
//! a filter or drop a column without renumbering anything.
//!
//! # Invariants
//!
//! - One node defines each id. Nodes above it may pass it on; a [`Node::Project`] does so with `(id, column id)`.
//! - No node puts out an id twice, and the two sides of a join have none in common.
//! - An expression reads only columns that its node's inputs put out.

pub(crate) mod join_keys;
pub(crate) mod rules;
pub(crate) mod strict;
pub(crate) mod terms;
pub(crate) mod validate;

use std::collections::{HashMap, HashSet};
use std::ops::{Index, IndexMut};
use std::sync::Arc;

use mr_core::job::DatasetId;
use mr_core::key::Order;
use mr_core::scan::{FileFormat, ScanColumn};
use mr_core::{DataType, Field, Value};
use mr_expr::aggregate::state_types;
use mr_expr::{AggregateCall, Expr, GeneratorCall};
use mr_relational::script::ScriptSpec;
use mr_relational::window::WindowSpec;

use crate::catalog::Table;

pub type ColumnId = usize;
pub type ColumnSet = HashSet<ColumnId>;

/// The places of a join's two inputs.
pub(crate) const LEFT: usize = 0;
pub(crate) const RIGHT: usize = 1;

/// The name and type behind each id. The names are for EXPLAIN and need not be unique.
#[derive(Clone, Debug, Default)]
pub struct Columns {
    fields: Vec<Field>,
    /// For each column that a [`Node::Partial`] makes, the call whose states it holds.
    states: HashMap<ColumnId, AggregateCall>,
}

/// A bound query or insert.
#[derive(Clone, Debug, Default)]
pub struct Statement {
    pub columns: Columns,
    /// What is computed once and read through [`Node::Dataset`]s. Each may read those before it.
    pub shared: Vec<(DatasetId, Plan)>,
    /// The FROM clause of a multi-insert, which each sink reads through a [`Node::Source`].
    pub source: Option<Plan>,
    pub sinks: Vec<Sink>,
    pub warnings: Vec<String>,
}

#[derive(Clone, Debug)]
pub struct Sink {
    pub plan: Plan,
    /// The columns to deliver, in order; an id may repeat. For a table they already have its types, and the dynamic
    /// partition columns come last.
    pub columns: Vec<ColumnId>,
    pub destination: Destination,
}

#[derive(Clone, Debug)]
pub enum Destination {
    /// The user. `names` are plain, as CREATE TABLE AS takes them; `headers` are as `hive.cli.print.header` shows them.
    Rows {
        names: Vec<String>,
        headers: Vec<String>,
    },
    /// `static_values` are those of the first partition columns; the others are dynamic.
    Table {
        table: Arc<Table>,
        static_values: Vec<Value>,
        overwrite: bool,
        if_not_exists: bool,
    },
    Directory {
        path: String,
        format: FileFormat,
    },
}

#[derive(Clone, Debug)]
pub struct Plan {
    pub node: Node,
    pub inputs: Vec<Plan>,
}

#[derive(Clone, Debug)]
pub enum Node {
    Scan(Scan),
    /// Rows of expressions that read no column. A SELECT without FROM reads one row with no columns.
    Values {
        columns: Vec<ColumnId>,
        rows: Vec<Vec<Expr>>,
    },
    /// [`Statement::source`], under its own ids. A sink's plan holds at most one.
    Source {
        columns: Vec<ColumnId>,
    },
    /// The rows of a plan that runs earlier. Each pair is this node's id for a column, and that plan's.
    Dataset {
        id: DatasetId,
        columns: Vec<(ColumnId, ColumnId)>,
    },
    Filter(Expr),
    /// Puts out just these columns.
    Project(Vec<(ColumnId, Expr)>),
    Join(Join),
    /// Puts out the keys and then the calls. With no keys it makes one row even from none.
    Aggregate {
        keys: Vec<(ColumnId, Expr)>,
        calls: Vec<(ColumnId, AggregateCall)>,
    },
    /// Aggregates as far as is cheap, so that a group may come out more than once. Puts out the keys and each call's
    /// states, which a call above merges by having them as its arguments.
    Partial {
        keys: Vec<ColumnId>,
        calls: Vec<(Vec<ColumnId>, AggregateCall)>,
        /// About how many lookups are saved for each row that joins a group here.
        gain: usize,
    },
    /// Repeats each row once for each of `variants`, adding that variant's values as `columns`: grouping sets.
    Expand {
        columns: Vec<ColumnId>,
        variants: Vec<Vec<Expr>>,
    },
    /// Adds a column for each of the calls.
    Window {
        spec: WindowSpec,
        columns: Vec<ColumnId>,
    },
    /// LATERAL VIEW: joins each row with the rows that `call` makes from it.
    Generate {
        call: GeneratorCall,
        outer: bool,
        columns: Vec<ColumnId>,
    },
    /// TRANSFORM. Puts out just `columns`.
    Script {
        args: Vec<Expr>,
        spec: ScriptSpec,
        columns: Vec<ColumnId>,
    },
    /// UNION ALL. `sources[n]` are the columns of input `n` that become `columns`, with the same types.
    Union {
        columns: Vec<ColumnId>,
        sources: Vec<Vec<ColumnId>>,
    },
    /// DISTRIBUTE BY and SORT BY; either may be empty.
    Distribute {
        by: Vec<Expr>,
        sort: Vec<(Expr, Order)>,
    },
    /// ORDER BY.
    Sort(Vec<(Expr, Order)>),
    Limit {
        offset: u64,
        rows: u64,
    },
}

#[derive(Clone, Debug)]
pub struct Scan {
    pub table: Arc<Table>,
    pub alias: String,
    pub columns: Vec<(ColumnId, ScanColumn)>,
    /// A TABLESAMPLE by size. Sampling by bucket is a filter, which becomes a choice of files.
    pub sample: Option<Sample>,
    pub key_filters: Vec<KeyFilter>,
}

/// Says that a join further up drops the rows whose `column` is not among the values of `source`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct KeyFilter {
    pub column: ColumnId,
    pub source: DatasetColumn,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct DatasetColumn {
    pub dataset: DatasetId,
    pub column: ColumnId,
}

#[derive(Clone, Copy, Debug)]
pub enum Sample {
    Percent(f64),
    Bytes(u64),
    /// From each split.
    Rows(u64),
}

#[derive(Clone, Debug)]
pub struct Join {
    pub kind: JoinKind,
    /// The terms of ON, all of which must hold. None makes a cross join.
    pub on: Vec<Expr>,
    /// For the left input and the right.
    pub sides: [JoinSide; 2],
}

#[derive(Clone, Debug, Default)]
pub struct JoinSide {
    /// The alias of the table or subquery; empty if this side is itself a join.
    pub alias: String,
    /// Named in a MAPJOIN hint. A side that is itself a join is, if all its tables are.
    pub map_join_hint: bool,
    /// Named in a STREAMTABLE hint.
    pub stream_hint: bool,
    /// If it is joined later than written, the rows that it was estimated to make in its own place.
    pub avoided_rows: Option<f64>,
}

pub use mr_relational::join::JoinKind;

impl Columns {
    pub fn add(&mut self, name: impl Into<String>, data_type: DataType) -> ColumnId {
        self.fields.push(Field::new(name, data_type));
        self.fields.len() - 1
    }

    /// A new column with the name and type of `id`.
    pub fn add_like(&mut self, id: ColumnId) -> ColumnId {
        let like = self.add(self[id].name.clone(), self[id].data_type.clone());
        if let Some(call) = self.states.get(&id) {
            self.states.insert(like, call.clone());
        }
        like
    }

    /// New columns for the states of `call`.
    pub(crate) fn add_states(&mut self, call: &AggregateCall) -> Vec<ColumnId> {
        let function = self.function_of(call).clone();
        let name = self.show_call(&function);
        let ids: Vec<_> = state_types(&function).into_iter().map(|state| self.add(&name, state)).collect();
        self.states.extend(ids.iter().map(|&id| (id, function.clone())));
        ids
    }

    /// The call whose states `call` merges, if its arguments are states.
    pub(crate) fn merged_by(&self, call: &AggregateCall) -> Option<&AggregateCall> {
        self.states.get(&call.args.first()?.as_column()?)
    }

    /// `call` as it was written, whether it now takes rows or states.
    pub(crate) fn function_of<'a>(&'a self, call: &'a AggregateCall) -> &'a AggregateCall {
        self.merged_by(call).unwrap_or(call)
    }

    pub(crate) fn exprs(&self, ids: &[ColumnId]) -> Vec<Expr> {
        ids.iter().map(|&id| self.expr(id)).collect()
    }

    /// The items of a [`Node::Project`] that passes these columns on.
    pub(crate) fn passed(&self, ids: impl IntoIterator<Item = ColumnId>) -> Vec<(ColumnId, Expr)> {
        ids.into_iter().map(|id| (id, self.expr(id))).collect()
    }

    /// The expression that reads a column.
    pub fn expr(&self, id: ColumnId) -> Expr {
        Expr::column(id, self[id].data_type.clone())
    }
}

impl Index<ColumnId> for Columns {
    type Output = Field;

    fn index(&self, id: ColumnId) -> &Field {
        &self.fields[id]
    }
}

impl IndexMut<ColumnId> for Columns {
    fn index_mut(&mut self, id: ColumnId) -> &mut Field {
        &mut self.fields[id]
    }
}

impl Statement {
    pub fn plans(&self) -> impl Iterator<Item = &Plan> {
        let shared = self.shared.iter().map(|(_, plan)| plan);
        shared.chain(&self.source).chain(self.sinks.iter().map(|sink| &sink.plan))
    }

    pub fn plans_mut(&mut self) -> impl Iterator<Item = &mut Plan> {
        let shared = self.shared.iter_mut().map(|(_, plan)| plan);
        shared.chain(&mut self.source).chain(self.sinks.iter_mut().map(|sink| &mut sink.plan))
    }

    pub fn nodes(&self) -> impl Iterator<Item = &Node> {
        self.plans().flat_map(Plan::nodes)
    }

    pub(crate) fn has_joins(&self) -> bool {
        self.nodes().any(|node| matches!(node, Node::Join(_)))
    }
}

/// No rows and no columns: what a rule leaves behind while it rewrites a plan.
impl Default for Plan {
    fn default() -> Self {
        Self::leaf(Node::Values { columns: vec![], rows: vec![] })
    }
}

impl Plan {
    pub fn leaf(node: Node) -> Self {
        Self { node, inputs: vec![] }
    }

    /// `node`, reading this plan.
    pub fn then(self, node: Node) -> Self {
        Self { node, inputs: vec![self] }
    }

    /// This plan's rows for which all of `terms` hold.
    pub fn filtered(self, terms: Vec<Expr>) -> Self {
        if terms.is_empty() { self } else { self.then(Node::Filter(Expr::and(terms))) }
    }

    pub fn join(self, right: Plan, kind: JoinKind, on: Vec<Expr>) -> Self {
        Self { node: Node::Join(Join { kind, on, sides: Default::default() }), inputs: vec![self, right] }
    }

    pub fn map_inputs(self, rewrite: impl FnMut(Plan) -> Plan) -> Self {
        Self { node: self.node, inputs: self.inputs.into_iter().map(rewrite).collect() }
    }

    /// Changes the plan in place with a function that takes it whole.
    pub(crate) fn rewrite(&mut self, rewrite: impl FnOnce(Plan) -> Plan) {
        *self = rewrite(std::mem::take(self));
    }

    /// Visits each node after those below it.
    pub(crate) fn visit_mut(&mut self, visit: &mut impl FnMut(&mut Plan)) {
        self.inputs.iter_mut().for_each(|input| input.visit_mut(visit));
        visit(self);
    }

    /// The first node that is no filter or projection.
    pub(crate) fn below_selections(&self) -> &Plan {
        match self.node {
            Node::Filter(_) | Node::Project(_) => self.inputs[0].below_selections(),
            _ => self,
        }
    }

    /// If it is a scan, or a filter right above one: the scan, and the filter's terms.
    pub(crate) fn as_filtered_scan(&self) -> Option<(&Scan, Vec<Expr>)> {
        match (&self.node, self.inputs.first().map(|input| &input.node)) {
            (Node::Scan(scan), _) => Some((scan, vec![])),
            (Node::Filter(predicate), Some(Node::Scan(scan))) => Some((scan, predicate.clone().into_conjuncts())),
            _ => None,
        }
    }

    pub(crate) fn has_at_most_one_row(&self) -> bool {
        match &self.below_selections().node {
            Node::Aggregate { keys, .. } => keys.is_empty(),
            Node::Limit { rows, .. } => *rows <= 1,
            _ => false,
        }
    }

    /// This node and all below it.
    pub fn nodes(&self) -> Vec<&Node> {
        let (mut nodes, mut waiting) = (vec![], vec![self]);
        while let Some(plan) = waiting.pop() {
            nodes.push(&plan.node);
            waiting.extend(&plan.inputs);
        }
        nodes
    }

    /// The columns that it puts out.
    pub fn output(&self) -> Vec<ColumnId> {
        fn ids<T>(items: &[(ColumnId, T)]) -> Vec<ColumnId> {
            items.iter().map(|(id, _)| *id).collect()
        }
        let passed = || self.inputs[0].output();
        match &self.node {
            Node::Scan(scan) => ids(&scan.columns),
            Node::Dataset { columns, .. } => ids(columns),
            Node::Project(items) => ids(items),
            Node::Partial { keys, calls, .. } => {
                keys.iter().chain(calls.iter().flat_map(|(states, _)| states)).copied().collect()
            }
            Node::Aggregate { keys, calls } => [ids(keys), ids(calls)].concat(),
            Node::Values { columns, .. }
            | Node::Source { columns }
            | Node::Script { columns, .. }
            | Node::Union { columns, .. } => columns.clone(),
            Node::Expand { columns, .. } | Node::Window { columns, .. } | Node::Generate { columns, .. } => {
                [passed(), columns.clone()].concat()
            }
            Node::Join(join) if join.kind.shows_right() => [passed(), self.inputs[1].output()].concat(),
            Node::Join(_) | Node::Filter(_) | Node::Distribute { .. } | Node::Sort(_) | Node::Limit { .. } => passed(),
        }
    }
}

impl Node {
    /// Whether it is a projection that only drops columns.
    pub(crate) fn only_picks(&self) -> bool {
        matches!(self, Self::Project(items) if items.iter().all(|(id, expr)| expr.as_column() == Some(*id)))
    }

    /// The columns that it reads from its inputs, other than by passing them on.
    pub(crate) fn columns_read(&mut self) -> Vec<ColumnId> {
        let listed = match self {
            Self::Union { sources, .. } => sources.concat(),
            Self::Partial { keys, .. } => keys.clone(),
            _ => vec![],
        };
        self.exprs_mut().into_iter().flat_map(|expr| expr.columns()).chain(listed).collect()
    }

    /// Every expression in the node.
    pub fn exprs_mut(&mut self) -> Vec<&mut Expr> {
        fn sorted(order: &mut [(Expr, Order)]) -> impl Iterator<Item = &mut Expr> {
            order.iter_mut().map(|(expr, _)| expr)
        }
        match self {
            Self::Scan(_) | Self::Source { .. } | Self::Dataset { .. } => vec![],
            Self::Union { .. } | Self::Limit { .. } => vec![],
            Self::Partial { calls, .. } => calls.iter_mut().flat_map(|(_, call)| &mut call.args).collect(),
            Self::Values { rows, .. } | Self::Expand { variants: rows, .. } => rows.iter_mut().flatten().collect(),
            Self::Filter(predicate) => vec![predicate],
            Self::Project(items) => items.iter_mut().map(|(_, expr)| expr).collect(),
            Self::Join(join) => join.on.iter_mut().collect(),
            Self::Aggregate { keys, calls } => {
                let args = calls.iter_mut().flat_map(|(_, call)| &mut call.args);
                keys.iter_mut().map(|(_, key)| key).chain(args).collect()
            }
            Self::Window { spec, .. } => {
                let args = spec.calls.iter_mut().flat_map(|call| &mut call.args);
                spec.partition_by.iter_mut().chain(sorted(&mut spec.order_by)).chain(args).collect()
            }
            Self::Generate { call, .. } => call.args.iter_mut().collect(),
            Self::Script { args, .. } => args.iter_mut().collect(),
            Self::Distribute { by, sort } => by.iter_mut().chain(sorted(sort)).collect(),
            Self::Sort(order) => sorted(order).collect(),
        }
    }
}
