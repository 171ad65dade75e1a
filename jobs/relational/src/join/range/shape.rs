//! What a condition asks of an index: which trees there are, and which of them a row searches.

use std::ops::Range;

use itertools::Itertools;
use mr_expr::Expr;

use super::arrange::{self, Arrangement};
use super::axis::NEVER;
use super::bounds::{Bound, Test};

/// Each branch is a whole tree.
const MOST_BRANCHES: usize = 8;

/// An *axis* is a distinct expression over the indexed side.
pub(super) struct Shape {
    pub test: Test,
    pub bounds: Vec<Bound>,
    pub axis_of_bound: Vec<usize>,
    pub arrangements: Vec<Arrangement>,
    pub branches: Vec<Branch>,
}

/// No one order suits `a.x = b.x OR a.y = b.y`, so each alternative is searched for in its own.
pub(super) struct Branch {
    pub test: Test,
    /// Passed by the rows that the branches before this one find.
    pub earlier: Test,
    arrangements: Range<usize>,
}

impl Shape {
    pub fn new(test: Test, bounds: Vec<Bound>, axes: &[Expr]) -> Self {
        let axis_of = |bound: &Bound| axes.iter().position(|axis| *axis == bound.indexed).expect("each has an axis");
        let axis_of_bound = bounds.iter().map(axis_of).collect();
        let mut shape = Self { test, bounds, axis_of_bound, arrangements: vec![], branches: vec![] };
        let alternatives = shape.alternatives().unwrap_or_else(|| vec![shape.test.clone()]);
        for (at, test) in alternatives.iter().enumerate() {
            let first = shape.arrangements.len();
            shape.arrangements.extend(shape.arrange(test));
            let (earlier, arrangements) = (Test::Any(alternatives[..at].to_vec()), first..shape.arrangements.len());
            shape.branches.push(Branch { test: test.clone(), earlier, arrangements });
        }
        shape
    }

    /// The test once for each operand of its first OR that compares the sides on different axes.
    fn alternatives(&self) -> Option<Vec<Test>> {
        if self.bounds.iter().any(|bound| bound.has_wildcard) {
            return None;
        }
        let terms = match &self.test {
            Test::All(terms) => terms.as_slice(),
            only => std::slice::from_ref(only),
        };
        terms.iter().enumerate().find_map(|(at, term)| {
            let Test::Any(operands) = term else { return None };
            let axes = operands.iter().map(|operand| self.axes(operand, Bound::compares_sides));
            let is_worth_it = operands.len() <= MOST_BRANCHES && !axes.filter(|axes| !axes.is_empty()).all_equal();
            let with =
                |operand: &Test| Test::All([&terms[..at], std::slice::from_ref(operand), &terms[at + 1..]].concat());
            is_worth_it.then(|| operands.iter().map(with).collect())
        })
    }

    /// The axes of the test's `wanted` bounds, but for constants.
    fn axes(&self, test: &Test, wanted: fn(&Bound) -> bool) -> Vec<usize> {
        let is_wanted = |&at: &usize| !self.bounds[at].indexed.columns().is_empty() && wanted(&self.bounds[at]);
        test.bounds().into_iter().filter(is_wanted).map(|at| self.axis_of_bound[at]).unique().collect()
    }

    fn arrange(&self, test: &Test) -> Vec<Arrangement> {
        let (mut two_sided, below) =
            (self.axes(test, |bound| bound.is_above), self.axes(test, |bound| !bound.is_above));
        two_sided.retain(|axis| below.contains(axis));
        arrange::choose(&self.axes(test, |_| true), &two_sided, &self.axes(test, |bound| bound.has_wildcard))
    }

    /// Of the branch's arrangements, the one that starts with the most axes for which the probe has a value.
    pub fn best_arrangement(&self, branch: &Branch, thresholds: &[u32]) -> usize {
        let has_value = |axis: &&usize| {
            self.axis_of_bound.iter().zip(thresholds).any(|(own, &threshold)| own == *axis && threshold != NEVER)
        };
        let known = |&at: &usize| {
            let (Arrangement::Sorted(axes) | Arrangement::Halved(axes)) = &self.arrangements[at];
            axes.iter().take_while(has_value).count()
        };
        match branch.arrangements.len() {
            1 => branch.arrangements.start,
            _ => branch.arrangements.clone().max_by_key(known).unwrap_or(0),
        }
    }
}
