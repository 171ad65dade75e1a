//! `hive.transpose.aggr.join`: a large table is partly aggregated before it is joined.
//!
//! If all arguments come from one side of a join, rows of that side that agree in every other column that is read find
//! the same partners and fall into the same groups. So one row with their merged states can stand for them all.

use std::collections::HashMap;

use itertools::Itertools;
use mr_core::Result;
use mr_expr::aggregate::is_combinable;
use mr_expr::{AggregateCall, Expr};
use mr_relational::join::Alone;

use crate::context::Context;
use crate::estimate::{Estimated, Estimator};
use crate::logical::terms::is_movable;
use crate::logical::{ColumnId, ColumnSet, Columns, LEFT, Node, Plan, RIGHT, Statement};

/// It must be estimated to leave at most one row of so many. The operator gives up if it finds otherwise.
const LEAST_REDUCTION: usize = 4;

/// Where an aggregation's input could be partly aggregated.
#[derive(Clone)]
struct Place {
    /// The inputs that lead there from the aggregation's, each with the columns that are read above it.
    path: Vec<(usize, ColumnSet)>,
    keys: ColumnSet,
    /// Over the columns there.
    calls: Vec<AggregateCall>,
    joins_above: usize,
    groups: f64,
}

pub fn apply(statement: &mut Statement, context: &mut Context) -> Result<()> {
    if !statement.has_joins() {
        return Ok(());
    }
    let mut columns = std::mem::take(&mut statement.columns);
    let outcome = statement.plans_mut().try_for_each(|plan| visit(plan, &mut columns, context));
    statement.columns = columns;
    outcome
}

fn visit(plan: &mut Plan, columns: &mut Columns, context: &Context) -> Result<()> {
    plan.inputs.iter_mut().try_for_each(|input| visit(input, columns, context))?;
    let Some(place) = best_place(plan, &context.estimator(columns), context.chooser.least_rows_to_aggregate_early())?
    else {
        return Ok(());
    };
    let calls = place.calls.into_iter().map(|call| (columns.add_states(&call), call)).collect_vec();
    for (call, (states, _)) in plain_calls(&mut plan.node).into_iter().zip(&calls) {
        call.args = columns.exprs(states);
    }
    let states = calls.iter().flat_map(|(states, _)| states.clone()).collect_vec();
    let mut below = &mut plan.inputs[0];
    for (input, read) in place.path {
        if let Node::Project(items) = &mut below.node {
            items.retain(|(id, _)| read.contains(id));
            items.extend(columns.passed(states.iter().copied()));
        }
        below = &mut below.inputs[input];
    }
    let keys = place.keys.into_iter().sorted().collect();
    below.rewrite(|below| below.then(Node::Partial { keys, calls, gain: LEAST_REDUCTION }));
    Ok(())
}

fn plain_calls(node: &mut Node) -> Vec<&mut AggregateCall> {
    match node {
        Node::Aggregate { calls, .. } => calls.iter_mut().map(|(_, call)| call).filter(|call| !call.distinct).collect(),
        Node::Partial { calls, .. } => calls.iter_mut().map(|(_, call)| call).collect(),
        _ => vec![],
    }
}

/// The place with the fewest groups, of those where enough rows are spared a join.
fn best_place(plan: &Plan, estimator: &Estimator, least_rows: f64) -> Result<Option<Place>> {
    let is_aggregation = matches!(plan.node, Node::Aggregate { .. } | Node::Partial { .. });
    if !is_aggregation || !matches!(plan.inputs[0].below_selections().node, Node::Join(_)) {
        return Ok(None);
    }
    let mut node = plan.node.clone();
    let take = |call: &mut AggregateCall| AggregateCall { args: std::mem::take(&mut call.args), ..call.clone() };
    let calls = plain_calls(&mut node).into_iter().map(take).collect_vec();
    let merges = |call: &AggregateCall| is_combinable(estimator.columns.function_of(call));
    if !calls.iter().all(merges) || !plan.node.clone().exprs_mut().into_iter().all(|expr| is_movable(expr)) {
        return Ok(None);
    }

    let input = estimator.estimate(&plan.inputs[0])?;
    let keys = node.columns_read().into_iter().collect();
    let (mut below, mut place) = (&input, Place { path: vec![], keys, calls, joins_above: 0, groups: 0.0 });
    let mut best: Option<Place> = None;
    while let Some(next) = step_down(below, &mut place) {
        below = next;
        place.groups = below.estimate.groups(place.keys.iter().copied());
        let is_worthwhile = below.rows() * place.joins_above as f64 >= least_rows
            && place.groups * LEAST_REDUCTION as f64 <= below.rows();
        if is_worthwhile && best.as_ref().is_none_or(|best| place.groups <= best.groups * 1.01) {
            best = Some(place.clone());
        }
    }
    Ok(best)
}

/// Moves `place` from above `plan` to above one of its inputs, if it can go there.
fn step_down<'e, 'p>(plan: &'e Estimated<'p>, place: &mut Place) -> Option<&'e Estimated<'p>> {
    let (read_above, mut node) = (place.keys.clone(), plan.plan.node.clone());
    if plan.inputs.is_empty() || !node.exprs_mut().into_iter().all(|expr| is_movable(expr)) {
        return None;
    }
    let input = match &node {
        Node::Project(items) => {
            let definitions: HashMap<ColumnId, &Expr> = items.iter().map(|(id, expr)| (*id, expr)).collect();
            for arg in place.calls.iter_mut().flat_map(|call| &mut call.args) {
                arg.replace(&mut |part| Some(definitions[&part.as_column()?].clone()));
            }
            place.keys = read_above.iter().flat_map(|id| definitions[id].columns()).collect();
            0
        }
        Node::Filter(predicate) => {
            place.keys.extend(predicate.columns());
            0
        }
        Node::Join(join) => {
            let read = place.calls.iter().flat_map(|call| &call.args).flat_map(Expr::columns).collect_vec();
            // Padding would put NULLs in place of the states.
            let is_shown = |side: usize| join.kind.alone()[1 - side] == Alone::Never;
            let sides = [LEFT, RIGHT]
                .into_iter()
                .filter(|&side| is_shown(side) && read.iter().all(|&id| plan.inputs[side].has(id)));
            let side = sides.max_by(|&a, &b| plan.inputs[a].rows().total_cmp(&plan.inputs[b].rows()))?;
            place.keys.extend(join.on.iter().flat_map(Expr::columns));
            place.keys.retain(|&id| plan.inputs[side].has(id));
            place.joins_above += 1;
            side
        }
        _ => return None,
    };
    place.path.push((input, read_above));
    Some(&plan.inputs[input])
}
