//! `hive.optimize.topnkey`: under a LIMIT that takes groups in the order of their keys, rows with later keys are dropped
//! before they are grouped.

use mr_core::BATCH_ROWS;
use mr_core::key::Order;
use mr_core::settings::TOP_KEYS;

use super::Lowering;
use super::order::ascending;
use crate::logical::{ColumnId, Node, Plan};
use crate::physical::Physical;
use crate::physical::operator::{Distribution, Exchange, Operator, Ordering, Purpose};

/// A task finds its top keys in a few of its batches, which would not hold more.
const MOST_KEYS: u64 = BATCH_ROWS as u64;

/// What a LIMIT wants of a GROUP BY below it.
pub(super) struct GroupLimit {
    /// By the GROUP BY's own ids for its keys. Nothing if any groups will do.
    order: Option<Ordering>,
    groups: u64,
}

impl Lowering<'_> {
    /// Called before `input` is lowered, of which only the first `rows` are wanted.
    pub(super) fn note_limit(&mut self, input: &Plan, rows: u64) {
        if self.context.settings.get(&TOP_KEYS)
            && (1..=MOST_KEYS).contains(&rows)
            && let Some((first_key, order)) = grouping_below(input, None)
        {
            self.group_limits.insert(first_key, GroupLimit { order, groups: rows });
        }
    }

    /// For a GROUP BY whose keys `ids` are the columns `keys` of `plan`. Returns the exchange that must follow it, if any.
    pub(super) fn keep_top_keys(
        &mut self,
        plan: &mut Physical,
        ids: &[ColumnId],
        keys: &[ColumnId],
    ) -> Option<Exchange> {
        let GroupLimit { order, groups } = self.group_limits.remove(ids.first()?)?;
        // The groups that lose rows must not get out. Sorting sees to that, but takes a job.
        let (order, sort) = match order {
            Some(order) => (order, None),
            None if self.has_many_groups(plan) => {
                (ascending(ids), Some(Exchange::new(Distribution::Range, ascending(ids), Purpose::Limit)))
            }
            None => return None,
        };
        let of_input = |&(id, order): &(ColumnId, Order)| Some((keys[ids.iter().position(|&own| own == id)?], order));
        let order: Ordering = order.iter().map_while(of_input).collect();
        if !order.is_empty() {
            plan.pass_through(Operator::TopKeys { order, keys: groups });
        }
        sort
    }
}

/// The first key of the GROUP BY whose groups are the rows of `plan`, and as much of their order as is in its columns.
fn grouping_below(plan: &Plan, order: Option<Ordering>) -> Option<(ColumnId, Option<Ordering>)> {
    let order = match (&plan.node, order) {
        (Node::Aggregate { keys, .. }, order) if !has_grouping_sets(&plan.inputs[0]) => {
            return Some((keys.first()?.0, order));
        }
        (Node::Sort(keys), None) => {
            Some(keys.iter().map_while(|(key, order)| Some((key.as_column()?, *order))).collect())
        }
        (Node::Project(items), order) => {
            let source = |id| items.iter().find(|(own, _)| *own == id)?.1.as_column();
            order.map(|keys| keys.into_iter().map_while(|(id, order)| Some((source(id)?, order))).collect())
        }
        _ => return None,
    };
    grouping_below(&plan.inputs[0], order)
}

/// Those are made from each other, which a filter between would prevent.
fn has_grouping_sets(input: &Plan) -> bool {
    match input.node {
        Node::Project(_) => has_grouping_sets(&input.inputs[0]),
        ref node => matches!(node, Node::Expand { .. }),
    }
}
