//! An index for conditions that compare the two sides: BETWEEN, overlapping intervals, NOT IN on several columns.
//!
//! One side's rows are *indexed*, and each row of the other *probes* for its candidates among the rows of its key. The
//! index leaves out only pairs that cannot match, so using it or not never changes the join's rows.
//!
//! With up to two comparisons, or a band and one more, a probe takes logarithmic time for each row that it finds. With
//! more, such as a point in a box, it can take a root of the number of rows.

mod arrange;
mod axis;
mod bounds;
mod difference;
mod extremes;
mod shape;
mod tree;

use std::ops::Range;
use std::sync::Arc;

use arrange::Arrangement;
use axis::{Axis, NEVER};
use bounds::Bound;
pub(super) use extremes::Extremes;
use itertools::Itertools;
use mr_core::{Batch, Result};
use mr_expr::{Environment, Evaluator, Expr};
use shape::Shape;
use tree::{Query, Tree};

use super::JoinSpec;

/// A value of the left side and one of the right that `condition` compares. If each side comes in the order of its
/// value, a [`super::MergeJoin`] whose rows outgrow memory reads few of them twice.
pub fn compared_values(condition: &Expr, is_left: &dyn Fn(usize) -> bool) -> Option<[Expr; 2]> {
    let (_, bounds) = bounds::implied_by(condition, is_left, false)?;
    // A value that is bounded twice, as by BETWEEN, rules out more than one that is bounded once.
    let uses = |own: &&Bound| bounds.iter().filter(|it| it.indexed == own.indexed || it.probe == own.probe).count();
    let best = bounds.iter().rev().filter(|bound| bound.compares_sides()).max_by_key(uses)?;
    Some([best.indexed.clone(), best.probe.clone()])
}

/// Makes indexes and searches for one join.
pub(super) struct Indexer {
    shape: Arc<Shape>,
    probing_side: usize,
    axes: Evaluator,
    probes: Evaluator,
}

pub(super) struct RangeIndex {
    shape: Arc<Shape>,
    axes: Vec<Axis>,
    /// One for each arrangement.
    trees: Vec<Tree>,
}

/// An index, and some rows that are ready to probe it.
pub(super) struct Search {
    index: Arc<RangeIndex>,
    /// For each row, one for each bound.
    thresholds: Vec<u32>,
}

/// How far a row has got among its candidates.
pub(super) struct Cursor {
    /// What is left to look through. Empty at the end.
    pub places: Range<u32>,
    rows: Range<u32>,
    branch: usize,
}

impl Indexer {
    /// `None` if no index would help with the join's condition.
    pub fn new(spec: &JoinSpec, environment: &Environment) -> Result<Option<Self>> {
        let width = spec.buffered.types.len();
        let probing_side = spec.probing_side();
        let indexed = |column: usize| usize::from(column >= width) != probing_side;
        let Some((test, bounds)) =
            spec.condition.as_ref().and_then(|on| bounds::implied_by(on, &indexed, !spec.emits_pairs))
        else {
            return Ok(None);
        };
        let axes = bounds.iter().map(|bound| bound.indexed.clone()).unique().collect_vec();
        let probes = bounds.iter().map(|bound| bound.probe.clone()).collect_vec();
        let shape = Arc::new(Shape::new(test, bounds, &axes));
        let over_own_side = |mut exprs: Vec<Expr>| {
            exprs.iter_mut().for_each(|expr| expr.renumber(&mut |at| at.checked_sub(width).unwrap_or(at)));
            Evaluator::new(&exprs, environment)
        };
        Ok(Some(Self { shape, probing_side, axes: over_own_side(axes)?, probes: over_own_side(probes)? }))
    }

    /// About the most that a row takes while it is being indexed, or while it probes.
    pub fn bytes_per_row(&self) -> usize {
        let Shape { bounds, axis_of_bound, arrangements, .. } = &*self.shape;
        let (sorting, axes, trees) = (40, axis_of_bound.iter().unique().count(), arrangements.len());
        sorting + axes * 24 + trees * (4 + bounds.len() * 5)
    }

    /// `side` is 0 for buffered rows, and 1 for streamed ones.
    pub fn extremes(&mut self, side: usize, rows: &Batch) -> Result<Extremes> {
        let values = match side == self.probing_side {
            true => self.probes.evaluate(rows)?,
            false => self.axes.evaluate(rows)?.project(&self.shape.axis_of_bound),
        };
        Ok(Extremes::new(&values, &self.shape.bounds, side != self.probing_side))
    }

    /// Takes the extremes of some buffered rows and of some streamed ones.
    pub fn may_match(&self, sides: [&Extremes; 2]) -> bool {
        extremes::may_pass(&self.shape.test, &self.shape.bounds, sides[1 - self.probing_side], sides[self.probing_side])
    }

    /// `groups` are the rows of the keys that will be searched.
    pub fn index(&mut self, rows: &Batch, groups: &[Range<u32>]) -> Result<RangeIndex> {
        let (shape, values) = (self.shape.clone(), self.axes.evaluate(rows)?);
        let (axes, ranks): (Vec<_>, Vec<_>) = values.columns().iter().map(Axis::new).unzip();
        let code = |bound: usize, row: u32| {
            let axis = shape.axis_of_bound[bound];
            axes[axis].code(&shape.bounds[bound], ranks[axis][row as usize])
        };
        let tree = |order: &Arrangement| Tree::new(order.apply(&values, &ranks, groups), shape.bounds.len(), code);
        let trees = shape.arrangements.iter().map(tree).collect();
        Ok(RangeIndex { shape, axes, trees })
    }

    /// Readies the `probing` ones of `rows`.
    pub fn search(&mut self, index: Arc<RangeIndex>, rows: &Batch, probing: &[u32]) -> Result<Search> {
        let (shape, probes) = (&self.shape, self.probes.evaluate(rows)?);
        let mut thresholds = vec![NEVER; rows.rows() * shape.bounds.len()];
        for (at, bound) in shape.bounds.iter().enumerate() {
            let own = index.axes[shape.axis_of_bound[at]].thresholds(bound, probes.column(at), probing);
            for (&row, threshold) in probing.iter().zip(own) {
                thresholds[row as usize * shape.bounds.len() + at] = threshold;
            }
        }
        Ok(Search { index, thresholds })
    }
}

impl RangeIndex {
    pub fn memory(&self) -> usize {
        self.axes.iter().map(Axis::memory).chain(self.trees.iter().map(Tree::memory)).sum()
    }
}

impl Cursor {
    /// At the start of a key's rows.
    pub fn new(rows: Range<u32>) -> Self {
        Self { places: rows.clone(), rows, branch: 0 }
    }
}

impl Search {
    /// Adds up to `most` candidates for `row` to `found`, and moves the cursor past them.
    pub fn find(&self, row: u32, cursor: &mut Cursor, most: usize, found: &mut Vec<u32>) {
        let shape = &self.index.shape;
        let thresholds = &self.thresholds[row as usize * shape.bounds.len()..][..shape.bounds.len()];
        let (branch, places) = (&shape.branches[cursor.branch], &mut cursor.places);
        let mut query = Query { branch, thresholds, places, enough: found.len() + most, found };
        self.index.trees[shape.best_arrangement(branch, thresholds)].search(&mut query);
        if cursor.places.is_empty() && cursor.branch + 1 < shape.branches.len() {
            cursor.branch += 1;
            cursor.places = cursor.rows.clone();
        }
    }
}
