//! What EXPLAIN, reports and errors call columns, expressions and the sides of a join.

use itertools::Itertools;
use mr_core::Value;
use mr_core::key::Order;
use mr_expr::{AggregateCall, Expr};

use crate::datasets::Datasets;
use crate::logical::{ColumnId, Columns, Join, LEFT, Node, Plan, RIGHT, Statement};

/// A side that is made of more tables is called by its first ones.
const MAX_NAME_BYTES: usize = 100;

/// In a statement with a join, EXPLAIN says `p.id = c.id` rather than `id = id`.
pub fn qualify_names(statement: &mut Statement) {
    let mut columns = std::mem::take(&mut statement.columns);
    for node in statement.has_joins().then(|| statement.nodes()).into_iter().flatten() {
        if let Node::Scan(scan) = node {
            scan.columns.iter().for_each(|&(id, _)| columns[id].name = format!("{}.{}", scan.alias, columns[id].name));
        }
    }
    statement.columns = columns;
}

/// Each side's alias, or else those of the tables in it.
pub fn side_names(join: &Join, inputs: &[Plan], datasets: &Datasets) -> [String; 2] {
    [LEFT, RIGHT].map(|side| side_name(join, inputs, side, datasets))
}

fn side_name(join: &Join, inputs: &[Plan], side: usize, datasets: &Datasets) -> String {
    let alias = &join.sides[side].alias;
    if alias.is_empty() { name_of(&inputs[side], datasets) } else { alias.clone() }
}

pub fn name_of(plan: &Plan, datasets: &Datasets) -> String {
    match (&plan.node, plan.inputs.first()) {
        (Node::Scan(scan), _) => scan.alias.clone(),
        (Node::Dataset { id, .. }, _) => datasets.known.get(id).map_or("a subquery", |known| &known.name).into(),
        (Node::Join(join), _) => match side_name(join, &plan.inputs, LEFT, datasets) {
            long if long.ends_with('…') => long,
            long if long.len() > MAX_NAME_BYTES => long + "+…",
            left => format!("{left}+{}", side_name(join, &plan.inputs, RIGHT, datasets)),
        },
        (_, Some(input)) => name_of(input, datasets),
        (_, None) => "values".into(),
    }
}

impl Columns {
    /// Another reader of a dataset calls an aggregate's result what the dataset's own plan does.
    pub(crate) fn name_after(&mut self, own: ColumnId, stored: ColumnId) {
        if self[stored].name.ends_with(')') {
            self[own].name = self[stored].name.clone();
        }
    }

    pub(crate) fn show(&self, expr: &Expr) -> String {
        expr.display(&|id| self[id].name.clone())
    }

    pub(crate) fn show_all(&self, exprs: &[Expr]) -> String {
        exprs.iter().map(|expr| self.show(expr)).join(", ")
    }

    /// `leading` of the `args` come before the `parameters`.
    pub(crate) fn show_arguments(&self, args: &[Expr], parameters: &[Value], leading: usize) -> String {
        mr_expr::display_arguments(args.iter().map(|arg| self.show(arg)).collect(), parameters, leading)
    }

    pub(crate) fn show_call(&self, call: &AggregateCall) -> String {
        let args = if call.args.is_empty() { "*".into() } else { self.show_arguments(&call.args, &call.parameters, 1) };
        format!("{}({}{args})", call.name, if call.distinct { "distinct " } else { "" })
    }

    pub(crate) fn names(&self, ids: &[ColumnId]) -> String {
        // An aggregate's state may take several columns, which all have its name.
        let mut names = ids.iter().map(|&id| &self[id].name).dedup_by(|a, b| a == b && a.ends_with(')'));
        if ids.is_empty() { "rows with no columns".into() } else { names.join(", ") }
    }

    pub(crate) fn show_order(&self, order: &[(ColumnId, Order)]) -> String {
        let show = |&(id, order): &(ColumnId, Order)| {
            let suffix = match (order.descending, order.nulls_first) {
                (false, true) => "",
                (false, false) => " nulls last",
                (true, false) => " desc",
                (true, true) => " desc nulls first",
            };
            format!("{}{suffix}", self[id].name)
        };
        order.iter().map(show).join(", ")
    }
}
