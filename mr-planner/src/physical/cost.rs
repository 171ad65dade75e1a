//! The cost-based chooser: the smaller side of each join runs first, is measured, and becomes a hash table.
//!
//! If it turns out larger than was thought, the next round finds that the other side is now the smaller. If neither
//! fits in memory, both are partitioned by the key.

use mr_core::Result;
use mr_core::settings::{SKEW_JOIN, SMALL_TABLE_SIZE};

use super::chooser::{Choice, Chooser, OpenJoin};
use crate::estimate::Estimated;
use crate::explain::{bytes, rows};
use crate::logical::{LEFT, Node, RIGHT};

/// A hash table may take this share of `skep.memory` for its rows. Its index and a second copy come on top.
const TABLE_MEMORY_SHARE: f64 = 1.0 / 8.0;

/// Finding a row's place in a hash table costs about as much as copying so many bytes.
const ROW_COST: f64 = 256.0;

/// Rows that are already in memory make a table for about half the price of those that must be kept first.
const DATASET_DISCOUNT: f64 = 0.5;

/// From so many rows a shared hash table misses the cache at every step, and is slower than partitioning both sides
/// and building on one that is a fraction of the size.
const UNCACHED_ROWS: f64 = 2e6;
const MUCH_SMALLER: f64 = 4.0;

pub struct CostBased;

impl Chooser for CostBased {
    fn sides_to_measure(&self, join: &OpenJoin) -> Result<Vec<usize>> {
        if join.joins_bucketed_tables() {
            return Ok(vec![]);
        }
        let smaller = smaller_side(join);
        if !join.sides[smaller].is_dataset() && join.would_filter_other(smaller) {
            return Ok(vec![smaller]);
        }
        Ok(match join.forced_choice().map_or_else(|| self.choose(join), Ok)? {
            Choice::Map { small, .. } => vec![small],
            Choice::Partitioned { .. } | Choice::Merge { .. } => vec![],
        })
    }

    fn choose(&self, join: &OpenJoin) -> Result<Choice> {
        let (settings, smaller) = (join.context.settings, smaller_side(join));
        let limit = (settings.get(&SMALL_TABLE_SIZE).0 as f64).min(settings.memory() as f64 * TABLE_MEMORY_SHARE);
        let may_be_held = |&side: &usize| join.can_be_small(side) && !join.join.sides[side].stream_hint;
        let Some(small) = [smaller, 1 - smaller].into_iter().find(may_be_held) else {
            return Ok(partitioned(join, "no side can be a shared hash table".into()));
        };
        let (side, other) = (&join.sides[small], &join.sides[1 - small]);
        let size = size(side, join);
        Ok(if size > limit {
            partitioned(
                join,
                format!("{} takes about {}, over {}", join.names()[small], bytes(size as u64), bytes(limit as u64)),
            )
        } else if side.rows() > UNCACHED_ROWS.max(other.rows() * MUCH_SMALLER) && join.has_keys() {
            partitioned(join, format!("the smaller side, {}, is preserved", join.names()[1 - small]))
        } else {
            let why = format!("{} against {}", rows(side.rows()), rows(other.rows()));
            Choice::Map { small, why, bytes: Some(size as u64) }
        })
    }

    fn fall_back(&self, join: &OpenJoin) -> Choice {
        partitioned(join, "its table did not fit in memory".into())
    }

    fn least_rows_to_aggregate_early(&self) -> f64 {
        30_000.0
    }
}

/// A join without keys cannot be partitioned, and only a sorted shuffle can share out a hot key.
fn partitioned(join: &OpenJoin, why: String) -> Choice {
    let why = format!("no map join: {why}");
    let shares_hot_keys = join.context.settings.is_set(&SKEW_JOIN) && join.context.settings.get(&SKEW_JOIN);
    if join.has_keys() && !shares_hot_keys {
        Choice::Partitioned { build: smaller_side(join), why }
    } else {
        Choice::Merge { why }
    }
}

fn smaller_side(join: &OpenJoin) -> usize {
    let cost = |side: usize| {
        let plan = &join.sides[side];
        // How far a partial aggregation gets is not sure, and it is made for the side that streams.
        let is_partial = plan.plan.nodes().iter().any(|node| matches!(node, Node::Partial { .. }))
            && join.sides[1 - side].is_dataset();
        match join.join.sides[side].stream_hint || is_partial {
            true => f64::INFINITY,
            false => {
                (plan.rows() * ROW_COST + size(plan, join)) * if plan.is_dataset() { DATASET_DISCOUNT } else { 1.0 }
            }
        }
    };
    if cost(LEFT) < cost(RIGHT) { LEFT } else { RIGHT }
}

/// In memory, with a word for each row's place in a hash table.
fn size(plan: &Estimated, join: &OpenJoin) -> f64 {
    let estimated = plan.estimate.bytes();
    let measured = match &plan.plan.node {
        Node::Dataset { id, columns } => {
            let dataset = &join.context.datasets[*id];
            dataset.measured.as_ref().filter(|_| columns.len() == dataset.columns.len())
        }
        _ => None,
    };
    measured.map_or(estimated, |measured| measured.bytes as f64) + plan.rows() * 8.0
}
