//! A list of steps under construction, with a line of EXPLAIN for those worth one.

use itertools::Itertools;
use mr_expr::Expr;
use mr_relational::{ColumnNames, Step};

#[derive(Clone, Default)]
pub(super) struct Steps(pub Vec<(Step, Option<String>)>);

impl Steps {
    pub fn push(&mut self, step: Step, line: Option<String>) {
        self.0.push((step, line));
    }

    /// A projection that only picks columns is folded into the step before it where that saves copying the others.
    pub fn project(&mut self, mut exprs: Vec<Expr>, names: ColumnNames, line: Option<String>) {
        let picks: Option<Vec<_>> = exprs.iter().map(Expr::as_column).collect();
        match (picks, self.0.last_mut().map(|(step, _)| step)) {
            (Some(picks), Some(Step::Filter { output, .. })) => *output = pick(output, &picks),
            (
                Some(picks),
                Some(Step::MapJoin { spec, .. } | Step::BucketMapJoin { spec, .. } | Step::MergeJoin { spec, .. }),
            ) => spec.output = pick(&spec.output, &picks),
            (Some(picks), Some(Step::Project(earlier, _))) if picks.iter().all_unique() => {
                *earlier = pick(earlier, &picks)
            }
            (_, Some(Step::Generate { keep, .. })) if names.is_empty() => {
                let width = keep.len();
                let used = exprs.iter().flat_map(Expr::columns).filter(|&at| at < width).sorted().dedup().collect_vec();
                let moved = |at: usize| used.binary_search(&at).unwrap_or_else(|_| at - width + used.len());
                exprs.iter_mut().for_each(|expr| expr.renumber(&mut |at| moved(at)));
                *keep = pick(keep, &used);
                self.push(Step::Project(exprs, names), line);
            }
            _ => self.push(Step::Project(exprs, names), line),
        }
    }

    /// The input column that arrives unchanged at `position`, if dropping the input rows with some value there drops
    /// just the results with that value.
    pub fn origin(&self, position: usize) -> Option<usize> {
        self.0.iter().rev().try_fold(position, |position, (step, _)| match step {
            Step::Filter { output, .. } => Some(output[position]),
            Step::Project(exprs, _) => exprs[position].as_column(),
            Step::MapJoin { spec, .. } => spec.output[position].checked_sub(spec.buffered.types.len()),
            Step::HashAggregate(aggregation)
            | Step::RowStates(aggregation)
            | Step::SortedAggregate(aggregation, _)
            | Step::SlotAggregate(aggregation, ..) => aggregation.keys.get(position).copied(),
            _ => None,
        })
    }

    /// Whether the rows come out one for one, in their order.
    pub fn only_project(&self) -> bool {
        self.0.iter().all(|(step, _)| matches!(step, Step::Project(..)))
    }

    /// Whether some of the rows come out, in their order.
    pub fn only_select(&self) -> bool {
        self.0.iter().all(|(step, _)| matches!(step, Step::Project(..) | Step::Filter { .. }))
    }

    pub fn into_parts(self) -> (Vec<Step>, Vec<String>) {
        let (steps, lines): (_, Vec<_>) = self.0.into_iter().unzip();
        (steps, lines.into_iter().flatten().collect())
    }
}

fn pick<T: Clone>(items: &[T], positions: &[usize]) -> Vec<T> {
    positions.iter().map(|&at| items[at].clone()).collect()
}
