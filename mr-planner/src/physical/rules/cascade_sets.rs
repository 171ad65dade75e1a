//! Each grouping set is aggregated from the smallest set that contains it, instead of from the finest groups.
//!
//! In a ROLLUP of eight keys, a row is then looked up twice or so instead of nine times.

use itertools::Itertools;
use mr_expr::Expr;

use crate::logical::{ColumnId, Columns};
use crate::physical::Physical;
use crate::physical::operator::{Aggregate, AggregateBranch, AggregateMethod, Call, Operator};

/// Each set gets a hash table, and they share the task's memory.
const MAX_SETS: usize = 64;

/// The rows of the sets that have these keys.
type Level = (Vec<ColumnId>, Vec<Vec<Expr>>);

/// Comes after the columns are narrowed, when all that is repeated is states and DISTINCT values.
pub fn apply(plan: &mut Physical, columns: &Columns) {
    plan.inputs.iter_mut().for_each(|input| apply(input, columns));
    let (Operator::Expand(variants), [finest]) = (&plan.operator, plan.inputs.as_slice()) else { return };
    let Operator::Aggregate(aggregate @ Aggregate { method: AggregateMethod::Tentative { .. }, .. }) = &finest.operator
    else {
        return;
    };
    if variants.len() > MAX_SETS {
        return;
    }
    let passed = columns.exprs(&plan.columns[..plan.columns.len() - variants[0].len()]);
    let mut levels: Vec<Level> = vec![(aggregate.keys.clone(), vec![])];
    for variant in variants {
        let row = [&passed[..], variant].concat();
        let read = row.iter().flat_map(Expr::columns).collect_vec();
        let keys = aggregate.keys.iter().copied().filter(|key| read.contains(key)).collect_vec();
        match levels.iter_mut().find(|(known, _)| *known == keys) {
            Some((_, rows)) => rows.push(row),
            None => levels.push((keys, vec![row])),
        }
    }

    let mut finest = plan.inputs.remove(0);
    let Operator::Aggregate(aggregate) = finest.operator else { unreachable!("just matched") };
    let states = finest.columns.split_off(aggregate.keys.len());
    plan.operator = Operator::AggregateEach(vec![tree(levels, aggregate, &states)]);
    plan.inputs = finest.inputs;
}

/// Builds it from the coarsest level, which is a leaf, to the finest, which is `root`'s.
fn tree(mut levels: Vec<Level>, root: Aggregate, states: &[ColumnId]) -> AggregateBranch {
    levels.sort_by_key(|(keys, _)| std::cmp::Reverse(keys.len()));
    let mut unread = states.iter().copied();
    let merging = root.calls.iter().map(|call| {
        let inputs = unread.by_ref().take(mr_expr::aggregate::state_types(&call.function).len()).collect();
        Call { function: call.function.clone(), inputs, reads_states: true }
    });
    let merging = merging.collect_vec();
    let branch = |(keys, rows): Level| AggregateBranch {
        columns: [&keys[..], states].concat(),
        aggregate: Aggregate {
            method: root.method,
            keys,
            calls: merging.clone(),
            expected_groups: root.expected_groups,
        },
        rows,
        coarser: vec![],
    };
    let mut branches = levels.into_iter().map(branch).collect_vec();
    while let Some(coarsest) = branches.pop() {
        let contains =
            |finer: &&mut AggregateBranch| coarsest.aggregate.keys.iter().all(|key| finer.aggregate.keys.contains(key));
        match branches.iter_mut().rfind(contains) {
            Some(parent) => parent.coarser.insert(0, coarsest),
            None => return AggregateBranch { aggregate: root, ..coarsest },
        }
    }
    unreachable!("the finest level contains every other")
}
