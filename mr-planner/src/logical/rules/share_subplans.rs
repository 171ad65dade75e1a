//! `hive.optimize.shared.work`: what a statement has several times is computed once, where that is cheaper.
//!
//! Each use of a CTE or view is bound anew, with column ids of its own, so that filters move into each by themselves.
//! What is still alike afterwards is found by its *shape*, in which a column goes by its position. Aggregations of the
//! same rows by the same keys become one that has the calls of all.

use std::collections::HashMap;

use itertools::Itertools;
use mr_core::Result;
use mr_core::job::DatasetId;
use mr_expr::{AggregateCall, Expr};

use crate::context::Context;
use crate::estimate::Estimator;
use crate::logical::{ColumnId, Node, Plan, Statement};
use crate::tables::TableKey;

/// Keeping rows costs about as much as reading them again, and a shared plan takes no filter from the joins around it.
/// So a join must be estimated to leave at most this share of its input, and a filter that one.
const JOIN_SHARE: f64 = 1.0 / 4.0;
const FILTER_SHARE: f64 = 1.0 / 16.0;

/// Less input is as quick to read twice.
const LEAST_ROWS: f64 = 30_000.0;

/// Plans with the same shape have the same rows.
type Shape = usize;

/// A plan's tree, with what is known of each node.
struct Shaped {
    /// None if two runs of the plan may differ.
    shape: Option<Shape>,
    /// The same, but blind to the plain calls of an aggregation at its top.
    family: Option<Shape>,
    inputs: Vec<Shaped>,
}

#[derive(Default)]
struct Sharer {
    /// By the node's expressions, the rest of what it says, and its inputs.
    shapes: HashMap<(Vec<Expr>, String, Vec<Shape>), Shape>,
    tables: HashMap<TableKey, usize>,
    occurrences: HashMap<Shape, usize>,
    /// How often each family that is worth sharing would be read, if it were.
    uses: HashMap<Shape, usize>,
    /// For each family, its place in `shared`.
    places: HashMap<Shape, usize>,
    shared: Vec<(DatasetId, Plan)>,
}

pub fn apply(statement: &mut Statement, context: &mut Context) -> Result<()> {
    let tables =
        statement.nodes().filter_map(|node| if let Node::Scan(scan) = node { Some(&scan.table.name) } else { None });
    if tables.into_iter().all_unique() {
        return Ok(());
    }
    let mut sharer = Sharer::default();
    let shaped = statement.plans().map(|plan| sharer.shape(plan)).collect_vec();
    let estimator = context.estimator(&statement.columns);
    for (plan, shaped) in statement.plans().zip(&shaped) {
        sharer.count_uses(plan, shaped, context.has_joins.then_some(&estimator))?;
    }
    statement.plans_mut().zip(&shaped).for_each(|(plan, shaped)| sharer.share(plan, shaped, context));
    statement.shared = sharer.shared;
    Ok(())
}

impl Sharer {
    fn shape(&mut self, plan: &Plan) -> Shaped {
        let inputs = plan.inputs.iter().map(|input| self.shape(input)).collect_vec();
        let positions: HashMap<ColumnId, usize> = plan.inputs.iter().flat_map(Plan::output).zip(0..).collect();
        let mut node = plan.node.clone();
        node.exprs_mut().into_iter().for_each(|expr| expr.renumber(&mut |id| positions[&id]));
        let below: Option<Vec<_>> = inputs.iter().map(|input| input.shape).collect();
        let shape = below.clone().and_then(|below| self.number(&mut node, &positions, below));
        let mut family = shape;
        if let (Node::Aggregate { calls, .. }, Some(_)) = (&mut node, shape) {
            calls.retain(|(_, call)| call.distinct);
            family = below.and_then(|below| self.number(&mut node, &positions, below));
        }
        family.into_iter().for_each(|family| *self.occurrences.entry(family).or_default() += 1);
        Shaped { shape, family, inputs }
    }

    fn number(&mut self, node: &mut Node, positions: &HashMap<ColumnId, usize>, inputs: Vec<Shape>) -> Option<Shape> {
        let exprs = node.exprs_mut().into_iter().map(|expr| expr.clone()).collect_vec();
        let rest = match node {
            _ if !exprs.iter().all(Expr::is_deterministic) => return None,
            Node::Scan(scan) if scan.sample.is_none() => {
                let count = self.tables.len();
                format!("scan {}", self.tables.entry(TableKey::of(&scan.table)).or_insert(count))
            }
            Node::Values { columns, rows } => format!("values {} {}", columns.len(), rows.len()),
            Node::Filter(_) => "filter".into(),
            Node::Project(_) => "project".into(),
            Node::Join(join) => format!("{:?}", join.kind),
            Node::Aggregate { calls, .. } => format!("{:?}", calls.iter().map(|(_, call)| call).collect_vec()),
            Node::Expand { variants, .. } => format!("expand {}", variants.len()),
            Node::Window { spec, .. } => format!("{spec:?}"),
            Node::Generate { call, outer, .. } => format!("{call:?} {outer}"),
            Node::Union { sources, .. } => {
                format!("union {}", sources.concat().iter().map(|id| positions[id]).join(" "))
            }
            _ => return None,
        };
        let count = self.shapes.len();
        Some(*self.shapes.entry((exprs, rest, inputs)).or_insert(count))
    }

    /// What lies inside a shared plan is counted once, however often that is used.
    fn count_uses(&mut self, plan: &Plan, shaped: &Shaped, estimator: Option<&Estimator>) -> Result<()> {
        if let Some(family) = shaped.family.filter(|family| self.occurrences[family] > 1) {
            if let Some(uses) = self.uses.get_mut(&family) {
                *uses += 1;
                return Ok(());
            }
            if is_worth_sharing(plan, estimator)? {
                self.uses.insert(family, 1);
            } else {
                self.occurrences.insert(family, 0);
            }
        }
        plan.inputs.iter().zip(&shaped.inputs).try_for_each(|(input, shaped)| self.count_uses(input, shaped, estimator))
    }

    fn share(&mut self, plan: &mut Plan, shaped: &Shaped, context: &mut Context) {
        let family = shaped.family.filter(|family| self.uses.get(family).is_some_and(|&uses| uses > 1));
        let own = family.map(|_| plan.output()).unwrap_or_default();
        if let Some(&place) = family.and_then(|family| self.places.get(&family)) {
            let (id, first) = &mut self.shared[place];
            *plan = Plan::leaf(Node::Dataset { id: *id, columns: own.into_iter().zip(merge(first, plan)).collect() });
            return;
        }
        plan.inputs.iter_mut().zip(&shaped.inputs).for_each(|(input, shaped)| self.share(input, shaped, context));
        if let Some(family) = family {
            let id = context.datasets.new_id();
            let reader = Plan::leaf(Node::Dataset { id, columns: own.iter().map(|&id| (id, id)).collect() });
            self.places.insert(family, self.shared.len());
            self.shared.push((id, std::mem::replace(plan, reader)));
        }
    }
}

fn is_worth_sharing(plan: &Plan, estimator: Option<&Estimator>) -> Result<bool> {
    let (estimator, most_share) = match (&plan.node, estimator) {
        (Node::Aggregate { .. } | Node::Window { .. }, _) => return Ok(true),
        (Node::Join(_), Some(estimator)) => (estimator, JOIN_SHARE),
        (Node::Filter(_), Some(estimator)) => (estimator, FILTER_SHARE),
        _ => return Ok(false),
    };
    // Its buckets may save a shuffle.
    if plan.as_filtered_scan().is_some_and(|(scan, _)| scan.table.bucketing.is_some()) {
        return Ok(false);
    }
    let estimated = estimator.estimate(plan)?;
    Ok(estimated.input_rows >= LEAST_ROWS && estimated.rows() <= estimated.input_rows * most_share)
}

/// The columns of `first` that stand for those of `later`. It gains the calls that it lacks.
fn merge(first: &mut Plan, later: &Plan) -> Vec<ColumnId> {
    let (Node::Aggregate { keys, calls }, Node::Aggregate { calls: wanted, .. }) = (&mut first.node, &later.node)
    else {
        return first.output();
    };
    let same: HashMap<_, _> = later.inputs[0].output().into_iter().zip(first.inputs[0].output()).collect();
    let column_of = |(id, call): &(ColumnId, AggregateCall)| {
        let mut call = call.clone();
        call.args.iter_mut().for_each(|arg| arg.renumber(&mut |id| same[&id]));
        calls.iter().find(|(_, known)| *known == call).map(|(id, _)| *id).unwrap_or_else(|| {
            calls.push((*id, call));
            *id
        })
    };
    keys.iter().map(|(id, _)| *id).chain(wanted.iter().map(column_of)).collect()
}
