//! Has a scan apply the filters above it, and those that a map join's table makes, since it then parses less.

use std::collections::HashMap;

use itertools::Itertools;
use mr_core::Layout;
use mr_relational::join::Alone;

use crate::logical::terms::is_movable;
use crate::logical::{ColumnId, Columns};
use crate::physical::Physical;
use crate::physical::operator::{Condition, JoinMethod, KeyFilter, Keys, Operator, Scan};

pub fn apply(plan: &mut Physical, columns: &Columns) {
    plan.inputs.iter_mut().for_each(|input| apply(input, columns));
    match &plan.operator {
        Operator::Filter(condition) if is_movable(&condition.predicate) => {
            let (condition, rows) = (condition.clone(), plan.rows);
            if move_into_scans(&mut plan.inputs[0], &condition) {
                let (buckets, merge_order) = (plan.buckets.take(), plan.merge_order.take());
                *plan = Physical { buckets, merge_order, ..plan.inputs.remove(0) };
                plan.rows = rows.or(plan.rows);
            }
        }
        Operator::Join(join) if matches!(join.method, JoinMethod::Map { .. }) => {
            let (streamed, number) = (1 - join.held, join.number);
            if join.kind.alone()[streamed] == Alone::Unmatched || join.null_safe.is_empty() {
                return;
            }
            let (keys, same) =
                (join.keys[streamed].clone(), as_dataset_keys(&plan.inputs[join.held], &join.keys[join.held]));
            let is_judged = same.is_some() && columns[keys[0]].data_type.layout() == Layout::Int;
            for (scan, columns) in scans_with(&mut plan.inputs[streamed], keys).into_iter().flatten() {
                // The table is in the job anyway, so it takes the place of a filter by the same keys. If the planner has
                // measured those and made none, they would drop too few rows.
                match scan.key_filters.iter_mut().find(|filter| Some(filter.keys) == same && filter.columns == columns)
                {
                    Some(filter) => filter.keys = Keys::MapJoin(number),
                    None if is_judged => {}
                    None => scan.key_filters.push(KeyFilter { columns, keys: Keys::MapJoin(number) }),
                }
            }
        }
        _ => {}
    }
}

/// Says whether every scan below could take the condition. If not, none has.
fn move_into_scans(plan: &mut Physical, condition: &Condition) -> bool {
    let read = condition.predicate.columns().into_iter().unique().collect_vec();
    let scans: Option<Vec<_>> = scans_with(plan, read.clone()).into_iter().collect();
    let Some(scans) = scans.filter(|_| !read.is_empty()) else { return false };
    for (scan, columns) in scans {
        let (renamed, mut condition): (HashMap<_, _>, _) = (read.iter().zip(columns).collect(), condition.clone());
        condition.predicate.renumber(&mut |id| renamed[&id]);
        scan.conditions.push(condition);
    }
    true
}

fn as_dataset_keys(table: &Physical, keys: &[ColumnId]) -> Option<Keys> {
    let (Operator::Read(read), [key]) = (&table.operator, keys) else { return None };
    Some(Keys::Dataset {
        dataset: read.dataset,
        position: read.positions[table.columns.iter().position(|id| id == key)?],
    })
}

/// For each map side below, its scan and the columns there that arrive as `ids`, if dropping the scan's rows with some
/// values drops just the results with those values.
fn scans_with(plan: &mut Physical, ids: Vec<ColumnId>) -> Vec<Option<(&mut Scan, Vec<ColumnId>)>> {
    let places: Option<Vec<_>> = ids.iter().map(|id| plan.columns.iter().position(|own| own == id)).collect();
    let Some(places) = places else { return vec![None] };
    let (input, below) = match &mut plan.operator {
        Operator::Scan(scan) => return vec![Some((scan, ids))],
        Operator::Union { sources } => {
            let of_branch =
                |(input, source): (_, &mut Vec<_>)| scans_with(input, places.iter().map(|&at| source[at]).collect());
            return plan.inputs.iter_mut().zip(sources).flat_map(of_branch).collect();
        }
        Operator::Filter(_) => (0, Some(ids)),
        Operator::Project(exprs) => (0, places.iter().map(|&at| exprs[at].as_column()).collect()),
        Operator::Aggregate(aggregate) => (0, places.iter().map(|&at| aggregate.keys.get(at).copied()).collect()),
        Operator::Join(join) if matches!(join.method, JoinMethod::Map { .. }) => (1 - join.held, Some(ids)),
        _ => (0, None),
    };
    below.map_or(vec![None], |below| scans_with(&mut plan.inputs[input], below))
}
