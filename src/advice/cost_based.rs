//! Joins whose shuffles the cost-based plan would spare. This is advice on a whole statement.

use mr_core::settings::COST_BASED;

use super::{Advice, Assignment, Kind};
use crate::execute::{Executed, JoinShuffles};

/// The other plan must be estimated to shuffle at most one row of so many.
const LEAST_REDUCTION: u64 = 2;

/// `given` is the advice on its single jobs.
pub(super) fn would_shuffle_less(executed: &Executed, given: &[Advice]) -> Option<Advice> {
    let (own, other) = (JoinShuffles::of(&executed.chain), executed.cost_based_shuffles?);
    let rows = executed.rows_shuffled_by_joins();
    // Where the estimates were too low for this plan, they are for the other as well.
    let is_better = other.sides < own.sides && other.estimated_rows <= rows.min(own.estimated_rows) / LEAST_REDUCTION;
    let cures_join =
        |advice: &Advice| matches!(advice.kind, Kind::MapJoin | Kind::BucketJoin) && !advice.settings.is_empty();
    if !is_better || (own.sides == 2 && given.iter().any(cures_join)) {
        return None;
    }
    let (job, _) = executed.join_jobs().max_by_key(|(_, rows)| *rows)?;
    let left = match other.sides {
        0 => "none".into(),
        _ => format!("about {}", other.estimated_rows),
    };
    Some(Advice {
        job,
        kind: Kind::CostBased,
        measured: format!(
            "the statement's joins shuffled {rows} rows, and those of the cost-based plan would shuffle {left}"
        ),
        fix: "that plan".into(),
        settings: vec![Assignment::new(&COST_BASED, true)],
    })
}
