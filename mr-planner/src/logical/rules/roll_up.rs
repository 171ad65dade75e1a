//! Grouping sets from the finest groups.
//!
//! The binder repeats each row for each set. If the states of the aggregates are small and merge in any order, the rows
//! are first partly aggregated by all the keys and DISTINCT values, and those states are repeated instead.

use std::collections::HashMap;

use itertools::Itertools;
use mr_core::Result;
use mr_expr::aggregate::{blank_states, is_combinable};
use mr_expr::{AggregateCall, Expr};

use crate::context::Context;
use crate::logical::terms::{is_movable, reads_only};
use crate::logical::{ColumnId, ColumnSet, Columns, Node, Plan, Statement};

pub fn apply(statement: &mut Statement, _: &mut Context) -> Result<()> {
    let (mut columns, mut outcome) = (std::mem::take(&mut statement.columns), Ok(()));
    for plan in statement.plans_mut() {
        plan.visit_mut(&mut |plan| outcome = outcome.clone().and_then(|()| roll_up(plan, &mut columns)));
    }
    statement.columns = columns;
    outcome
}

fn roll_up(plan: &mut Plan, columns: &mut Columns) -> Result<()> {
    let Node::Aggregate { keys, calls } = &mut plan.node else { return Ok(()) };
    // The other branches of a union hold the blank rows of the grand total.
    let input = &mut plan.inputs[0];
    let (expanded, blanks, union) = match &mut input.node {
        Node::Union { columns, sources } => {
            let (expanded, blanks) = input.inputs.split_first_mut().expect("a union has inputs");
            (expanded, blanks, Some((columns, sources)))
        }
        _ => (input, &mut [][..], None),
    };
    let in_branch: HashMap<_, _> =
        union.iter().flat_map(|(united, sources)| united.iter().copied().zip(sources[0].clone())).collect();
    let in_branch = |id: ColumnId| in_branch.get(&id).copied().unwrap_or(id);

    let Some((added, mut finest, sets)) = expansion(expanded) else { return Ok(()) };
    let mut plain = calls.iter().map(|(_, call)| call).filter(|call| !call.distinct).cloned().collect_vec();
    plain.iter_mut().flat_map(|call| &mut call.args).for_each(|arg| arg.renumber(&mut |id| in_branch(id)));
    let is_plain = |arg: &Expr| is_movable(arg) && !arg.columns().iter().any(|id| added.contains(id));
    let are_blank = blanks.iter().all(|blank| matches!(blank.below_selections().node, Node::Values { .. }));
    if !are_blank || !plain.iter().all(|call| is_combinable(call) && call.args.iter().all(is_plain)) {
        return Ok(());
    }

    let values = calls.iter().filter(|(_, call)| call.distinct).flat_map(|(_, call)| &call.args);
    let still_read: ColumnSet = keys.iter().map(|(_, key)| key).chain(values).flat_map(Expr::columns).collect();
    finest.extend(still_read.iter().sorted().map(|&id| in_branch(id)).filter(|id| !added.contains(id)));
    let partial: Vec<(Vec<ColumnId>, AggregateCall)> =
        plain.into_iter().map(|call| (columns.add_states(&call), call)).collect();
    let mut states = partial.iter().map(|(states, _)| states.clone()).collect_vec();
    if let Some((united, sources)) = union {
        sources.iter_mut().for_each(|source| *source = keep(source, united, &still_read));
        united.retain(|id| still_read.contains(id));
        sources[0].extend(states.concat());
        for (blank, source) in blanks.iter_mut().zip(&mut sources[1..]) {
            let values: Vec<_> = partial.iter().map(|(_, call)| blank_states(call)).flatten_ok().try_collect()?;
            let ids = states.iter().flatten().map(|&id| columns.add_like(id)).collect_vec();
            let items =
                columns.passed(source.iter().copied().unique()).into_iter().chain(ids.iter().copied().zip(values));
            blank.rewrite(|blank| blank.then(Node::Project(items.collect())));
            source.extend(ids);
        }
        states.iter_mut().flatten().for_each(|id| *id = columns.add_like(*id));
        united.extend(states.concat());
    }
    for ((_, call), states) in calls.iter_mut().filter(|(_, call)| !call.distinct).zip(states) {
        call.args = columns.exprs(&states);
    }
    insert_below_expand(
        expanded,
        Node::Partial { keys: finest.into_iter().unique().collect(), calls: partial, gain: sets },
    );
    Ok(())
}

/// What the binder makes of grouping sets, perhaps with filters on the keys: the columns that it adds, those that it
/// reads, and the number of sets.
fn expansion(mut plan: &Plan) -> Option<(ColumnSet, Vec<ColumnId>, usize)> {
    let mut filters = vec![];
    loop {
        match &plan.node {
            Node::Filter(predicate) => filters.push(predicate),
            Node::Expand { columns, variants } if variants.len() > 1 => {
                let added = columns.iter().copied().collect();
                let may_wait = filters.iter().all(|filter| is_movable(filter) && reads_only(filter, &added));
                return may_wait
                    .then(|| (added, variants.iter().flatten().flat_map(Expr::columns).collect(), variants.len()));
            }
            node if node.only_picks() => {}
            _ => return None,
        }
        plan = &plan.inputs[0];
    }
}

/// Those of a union's `source` columns that become `wanted` ones.
fn keep(source: &[ColumnId], united: &[ColumnId], wanted: &ColumnSet) -> Vec<ColumnId> {
    source.iter().zip(united).filter(|(_, id)| wanted.contains(id)).map(|(&id, _)| id).collect()
}

/// The projections on the way go, as they would drop the states.
fn insert_below_expand(plan: &mut Plan, partial: Node) {
    match plan.node {
        Node::Expand { .. } => plan.inputs[0].rewrite(|input| input.then(partial)),
        Node::Filter(_) => insert_below_expand(&mut plan.inputs[0], partial),
        _ => {
            *plan = plan.inputs.remove(0);
            insert_below_expand(plan, partial);
        }
    }
}
