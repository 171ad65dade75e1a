//! `hive.transpose.aggr.join`: a large table is partly aggregated before it is joined.
//!
//! If all arguments come from one side of a join, rows of that side that agree in every other column that is read find
//! the same partners and fall into the same groups. So one row with their merged states can stand for them all.
//!
//! In `sum(CASE WHEN day = 'Mon' THEN price END)`, the condition may come from the other side. It is then tested after
//! the join, and where it fails the states are blanked.

use std::collections::HashMap;

use itertools::Itertools;
use mr_core::{Layout, Result, Value};
use mr_expr::aggregate::{blank_states, is_combinable};
use mr_expr::{AggregateCall, Expr, Op};
use mr_relational::join::Alone;

use crate::context::Context;
use crate::estimate::Estimated;
use crate::logical::terms::{inline, is_movable};
use crate::logical::{ColumnId, ColumnSet, Columns, LEFT, Node, Plan, RIGHT, Statement};

/// It should be estimated to leave at most one row of so many. The operator gives up if it does not pay.
const LEAST_REDUCTION: f64 = 4.0;

/// What a row that joins a group is spared, in lookups: for each join, and for each string among the final keys.
const JOIN_GAIN: usize = 2;
const STRING_GAIN: usize = 3;

/// Where an aggregation's input could be partly aggregated.
#[derive(Clone)]
struct Place {
    /// The inputs that lead there from the aggregation's, each with the columns that are read above it.
    path: Vec<(usize, ColumnSet)>,
    keys: ColumnSet,
    /// Over the columns there.
    calls: Vec<AggregateCall>,
    /// For each of the calls, what is left to test above the joins.
    conditions: Vec<Option<Expr>>,
    joins_above: usize,
    /// How many of the aggregation's own keys are strings.
    strings: usize,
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
    let Some(top) = top_place(plan, columns) else { return Ok(()) };
    let input = context.estimator(columns).estimate(&plan.inputs[0])?;
    let least_rows = context.chooser.least_rows_to_aggregate_early();
    let starts = [without_conditions(&top), Some(top)].into_iter().flatten();
    let places = starts.filter_map(|start| best_place(&input, start, least_rows, columns));
    match places.min_by(|a, b| a.groups.total_cmp(&b.groups)) {
        Some(place) => insert(plan, place, columns),
        None => Ok(()),
    }
}

fn insert(plan: &mut Plan, place: Place, columns: &mut Columns) -> Result<()> {
    let calls = place.calls.iter().unique().map(|call| (columns.add_states(call), call.clone())).collect_vec();
    let states = calls.iter().flat_map(|(states, _)| states.clone()).collect_vec();
    let mut masked = vec![];
    for ((call, partial), condition) in plain_calls(&mut plan.node).into_iter().zip(&place.calls).zip(place.conditions)
    {
        let mut ids = calls.iter().find(|(_, known)| known == partial).expect("every call is listed").0.clone();
        if let Some(condition) = condition {
            for (id, blank) in ids.iter_mut().zip(blank_states(partial)?) {
                let value = mr_expr::case(vec![(condition.clone(), columns.expr(*id))], Some(blank))?;
                *id = columns.add_like(*id);
                masked.push((*id, value));
            }
        }
        call.args = columns.exprs(&ids);
    }

    let mut below = &mut plan.inputs[0];
    for (input, read) in place.path {
        if let Node::Project(items) = &mut below.node {
            items.retain(|(id, _)| read.contains(id));
            items.extend(columns.passed(states.iter().copied()));
        }
        below = &mut below.inputs[input];
    }
    let (keys, gain) =
        (place.keys.into_iter().sorted().collect(), JOIN_GAIN * (1 + place.joins_above) + STRING_GAIN * place.strings);
    below.rewrite(|below| below.then(Node::Partial { keys, calls, gain }));
    if !masked.is_empty() {
        let items = [columns.passed(plan.inputs[0].output()), masked].concat();
        plan.inputs[0].rewrite(|input| input.then(Node::Project(items)));
    }
    Ok(())
}

fn plain_calls(node: &mut Node) -> Vec<&mut AggregateCall> {
    match node {
        Node::Aggregate { calls, .. } => calls.iter_mut().map(|(_, call)| call).filter(|call| !call.distinct).collect(),
        Node::Partial { calls, .. } => calls.iter_mut().map(|(_, call)| call).collect(),
        _ => vec![],
    }
}

/// The place right below `plan`, if that aggregates a join in a way that can be split.
fn top_place(plan: &Plan, columns: &Columns) -> Option<Place> {
    let is_aggregation = matches!(plan.node, Node::Aggregate { .. } | Node::Partial { .. });
    if !is_aggregation || !matches!(plan.inputs[0].below_selections().node, Node::Join(_)) {
        return None;
    }
    let mut node = plan.node.clone();
    let may_move = node.exprs_mut().into_iter().all(|expr| is_movable(expr));
    let take = |call: &mut AggregateCall| AggregateCall { args: std::mem::take(&mut call.args), ..call.clone() };
    let calls = plain_calls(&mut node).into_iter().map(take).collect_vec();
    let keys: ColumnSet = node.columns_read().into_iter().collect();
    let (strings, conditions) = (count_strings(&keys, columns), vec![None; calls.len()]);
    (may_move && calls.iter().all(|call| is_combinable(columns.function_of(call)))).then(|| Place {
        path: vec![],
        keys,
        calls,
        conditions,
        joins_above: 0,
        strings,
        groups: 0.0,
    })
}

/// The same place, with each `CASE WHEN condition THEN value END` taken apart. Nothing if there is none.
fn without_conditions(place: &Place) -> Option<Place> {
    let mut place = place.clone();
    for (call, left_over) in place.calls.iter_mut().zip(&mut place.conditions) {
        if let [Expr { op: Op::Case, args, data_type }] = call.args.as_slice()
            && let [condition, value, otherwise] = args.as_slice()
            && otherwise.as_literal() == Some(&Value::Null)
            && value.data_type == *data_type
        {
            place.keys.extend(condition.columns());
            (*left_over, call.args) = (Some(condition.clone()), vec![value.clone()]);
        }
    }
    place.conditions.iter().any(Option::is_some).then_some(place)
}

fn count_strings(ids: &ColumnSet, columns: &Columns) -> usize {
    ids.iter().filter(|&&id| columns[id].data_type.layout() == Layout::Bytes).count()
}

/// The place with the fewest groups, of those at or below `place` where enough rows are spared a join.
///
/// Estimates cannot see that the lines of one order have one customer and one day. So if the final keys are strings and
/// a place has only numbers for keys, it is worth a try whatever the estimate, unless failing would send states through
/// several joins in place of narrower arguments.
fn best_place(mut below: &Estimated, mut place: Place, least_rows: f64, columns: &Columns) -> Option<Place> {
    let (mut best, mut worth_a_try) = (None::<Place>, None);
    while let Some(next) = step_down(below, &mut place) {
        below = next;
        place.groups = below.estimate.groups(place.keys.iter().copied());
        if below.rows() * (place.joins_above as f64) < least_rows {
            continue;
        }
        let is_best = best.as_ref().is_none_or(|best| place.groups <= best.groups * 1.01);
        if is_best && place.groups * LEAST_REDUCTION <= below.rows() {
            best = Some(place.clone());
        }
        // A measure that is also a key makes nearly every row a group.
        let mut measures = place.calls.iter().flat_map(|call| &call.args).flat_map(Expr::columns);
        let risks_little =
            place.calls.is_empty() || (place.joins_above == 1 && !measures.any(|id| place.keys.contains(&id)));
        if worth_a_try.is_none() && risks_little && place.strings > 0 && count_strings(&place.keys, columns) == 0 {
            worth_a_try = Some(place.clone());
        }
    }
    best.or(worth_a_try)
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
            let (inlined, too_long) = inline(place.calls.iter().flat_map(|call| call.args.clone()).collect(), items);
            if !too_long.is_empty() {
                return None;
            }
            place.calls.iter_mut().flat_map(|call| &mut call.args).zip(inlined).for_each(|(arg, new)| *arg = new);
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
