//! Whether two runs gave the same rows, and if not, whether the query allows that.

use mr_planner::logical::{Node, Plan, Sample, Scan, Statement};
use serde::Serialize;

use super::digest::Digest;

/// Aggregates whose result depends on the order in which rows reach them, or on how they were divided.
const ORDER_DEPENDENT: [&str; 6] =
    ["collect_list", "collect_set", "percentile_approx", "histogram_numeric", "ngrams", "context_ngrams"];

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Agreement {
    Same,
    /// The query leaves the rows open, and there are as many.
    SameCount,
    /// The query leaves even their number open.
    Varies,
    Different,
    Failed,
}

/// Something in a query that lets two right answers differ.
pub struct Variation {
    why: &'static str,
    keeps_count: bool,
}

impl Agreement {
    /// With the reason, if the rows may vary and did.
    pub fn of(expected: &[Digest], actual: &[Digest], variation: Option<Variation>) -> (Self, String) {
        let pairs = || expected.iter().zip(actual);
        match variation {
            _ if pairs().all(|(a, b)| a.matches(b)) => (Self::Same, String::new()),
            Some(Variation { why, .. }) if pairs().all(|(a, b)| a.rows == b.rows) => (Self::SameCount, why.into()),
            Some(Variation { why, keeps_count: false }) => (Self::Varies, why.into()),
            _ => (Self::Different, String::new()),
        }
    }
}

impl Variation {
    pub fn of(statement: &Statement) -> Option<Self> {
        let mut found = vec![];
        statement.sinks.iter().for_each(|sink| Self::collect(&sink.plan, true, &mut found));
        statement.source.iter().for_each(|source| Self::collect(source, false, &mut found));
        found.into_iter().min_by_key(|variation| variation.keeps_count)
    }

    /// `is_last` says that no node above this one drops or adds rows by their values.
    fn collect(plan: &Plan, is_last: bool, found: &mut Vec<Self>) {
        let passes_rows = matches!(
            plan.node,
            Node::Project(_) | Node::Sort(_) | Node::Distribute { .. } | Node::Limit { .. } | Node::Window { .. }
        );
        let mut add = |why, keeps_count| found.push(Self { why, keeps_count });
        match &plan.node {
            Node::Limit { .. } => add("LIMIT may pick other rows", is_last),
            Node::Window { .. } => add("a window may see ties in another order", is_last),
            Node::Aggregate { calls, .. } if calls.iter().any(|(_, call)| ORDER_DEPENDENT.contains(&&*call.name)) => {
                add("an aggregate depends on the order of its rows", is_last);
            }
            Node::Script { .. } => add("TRANSFORM may see other rows together", false),
            Node::Scan(Scan { sample: Some(Sample::Rows(_)), .. }) => add("TABLESAMPLE depends on the splits", false),
            _ => {}
        }
        if plan.node.clone().exprs_mut().iter().any(|expr| !expr.is_deterministic()) {
            add("a function such as rand() varies", is_last && passes_rows);
        }
        plan.inputs.iter().for_each(|input| Self::collect(input, is_last && passes_rows, found));
    }
}
