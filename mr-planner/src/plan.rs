//! The bound plan: what a statement computes, with no word yet on jobs.
//!
//! Each column has one [`ColumnId`] for the whole statement, and expressions refer to columns by it. So rules can move
//! a filter or drop a column without renumbering anything.
//!
//! # Invariants
//!
//! - One node defines each id. Nodes above it may pass it on; a [`Node::Project`] does so with `(id, column id)`.
//! - No node puts out an id twice, and the two sides of a join have none in common.
//! - An expression reads only columns that its node's inputs put out.

use std::ops::{Index, IndexMut};
use std::sync::Arc;

use mr_core::key::Order;
use mr_core::scan::{FileFormat, ScanColumn};
use mr_core::{DataType, Field, Value};
use mr_expr::{AggregateCall, Expr, GeneratorCall};
use mr_relational::script::ScriptSpec;
use mr_relational::window::WindowSpec;

use crate::catalog::Table;

pub type ColumnId = usize;

/// The name and type behind each id. The names are for EXPLAIN and need not be unique.
#[derive(Clone, Debug, Default)]
pub struct Columns(Vec<Field>);

/// A bound query or insert.
#[derive(Clone, Debug)]
pub struct Statement {
    pub columns: Columns,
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
    Filter(Expr),
    /// Puts out just these columns.
    Project(Vec<(ColumnId, Expr)>),
    Join(Join),
    /// Puts out the keys and then the calls. With no keys it makes one row even from none.
    Aggregate {
        keys: Vec<(ColumnId, Expr)>,
        calls: Vec<(ColumnId, AggregateCall)>,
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
    /// A TABLESAMPLE by size. Sampling by bucket is a filter, which the compiler turns into a choice of files.
    pub sample: Option<Sample>,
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
}

pub use mr_relational::join::JoinKind;

impl Columns {
    pub fn add(&mut self, name: impl Into<String>, data_type: DataType) -> ColumnId {
        self.0.push(Field::new(name, data_type));
        self.0.len() - 1
    }

    /// A new column with the name and type of `id`.
    pub fn add_like(&mut self, id: ColumnId) -> ColumnId {
        self.add(self[id].name.clone(), self[id].data_type.clone())
    }

    /// The expression that reads a column.
    pub fn expr(&self, id: ColumnId) -> Expr {
        Expr::column(id, self[id].data_type.clone())
    }
}

impl Index<ColumnId> for Columns {
    type Output = Field;

    fn index(&self, id: ColumnId) -> &Field {
        &self.0[id]
    }
}

impl IndexMut<ColumnId> for Columns {
    fn index_mut(&mut self, id: ColumnId) -> &mut Field {
        &mut self.0[id]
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
            Node::Project(items) => ids(items),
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
    /// Every expression in the node.
    pub fn exprs_mut(&mut self) -> Vec<&mut Expr> {
        fn sorted(order: &mut [(Expr, Order)]) -> impl Iterator<Item = &mut Expr> {
            order.iter_mut().map(|(expr, _)| expr)
        }
        match self {
            Self::Scan(_) | Self::Source { .. } | Self::Union { .. } | Self::Limit { .. } => vec![],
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
