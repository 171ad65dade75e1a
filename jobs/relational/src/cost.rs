//! About how long a pipeline takes over a byte of input, in the unit of [`mr_core::task::JobCode::map_cost`].
//!
//! Only the number of tasks depends on it, so a few classes are enough.

use mr_core::task::UNKNOWN_COST;
use mr_expr::Expr;

use crate::step::{End, Pipeline, Step};

/// Functions that parse or digest their strings.
const COSTLY_FUNCTIONS: &[&str] = &[
    "rlike",
    "regexp_extract",
    "regexp_replace",
    "split",
    "get_json_object",
    "parse_url",
    "xpath",
    "xpath_string",
    "md5",
    "sha1",
    "sha2",
    "aes_encrypt",
    "aes_decrypt",
    "levenshtein",
    "unix_timestamp",
    "date_format",
];
const COSTLY_CALL: u64 = 4;

/// A step that may make or test many rows for each one that it gets.
const MULTIPLYING: u64 = 8;

pub fn of_pipeline(pipeline: &Pipeline) -> u64 {
    let after = match &pipeline.end {
        End::Emit(_) => 1,
        End::Fork(branches) => branches.iter().map(of_pipeline).sum(),
    };
    of_steps(&pipeline.steps).max(after).min(UNKNOWN_COST)
}

pub fn of_exprs(exprs: &[Expr]) -> u64 {
    let mut is_costly = |part: &Expr| COSTLY_FUNCTIONS.iter().any(|name| part.is_call(name));
    if exprs.iter().any(|expr| expr.any(&mut is_costly)) { COSTLY_CALL } else { 1 }
}

fn of_steps(steps: &[Step]) -> u64 {
    steps.iter().map(of_step).fold(1, u64::max)
}

fn of_step(step: &Step) -> u64 {
    match step {
        Step::Script(_) => UNKNOWN_COST,
        Step::Generate { .. } => MULTIPLYING,
        Step::MapJoin { spec, .. } | Step::MergeJoin { spec, .. } | Step::PartitionedJoin { spec, .. }
            if spec.condition.is_some() || spec.streamed.keys.is_empty() =>
        {
            MULTIPLYING
        }
        Step::Branches(branches) => branches.iter().map(|steps| of_steps(steps)).sum(),
        Step::Project(exprs, _) => of_exprs(exprs),
        Step::Filter { predicate, .. } => of_exprs(std::slice::from_ref(predicate)),
        _ => 1,
    }
}
