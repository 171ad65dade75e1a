//! The choices in which the classic and the cost-based plans differ.

use mr_core::settings::{AUTO_CONVERT_JOIN, COST_BASED, FILTER_BY_KEYS, IGNORE_MAP_JOIN_HINT};
use mr_core::{Result, Settings};
use mr_relational::join::Alone;

use super::classic::Classic;
use super::cost::CostBased;
use crate::context::Context;
use crate::estimate::Estimated;
use crate::explain::side_names;
use crate::logical::join_keys::{equal_columns, key_sides};
use crate::logical::{Join, LEFT, Node, RIGHT};

/// A side is worth running first, for its keys, if the other is this many times as large and has so many rows.
const FILTERING_RATIO: f64 = 4.0;
const LEAST_FILTERED_ROWS: f64 = 30_000.0;

pub trait Chooser {
    /// The sides that should run, and be measured, before the join is planned.
    fn sides_to_measure(&self, join: &OpenJoin) -> Result<Vec<usize>>;

    /// How to make a join that is no bucket join, and that neither a hint nor a side of one row decides.
    fn choose(&self, join: &OpenJoin) -> Result<Choice>;

    /// How to make a join whose hash table did not fit in memory.
    fn fall_back(&self, join: &OpenJoin) -> Choice;

    /// How many rows, counted once for each join that they would pass, are worth aggregating first.
    fn least_rows_to_aggregate_early(&self) -> f64;
}

pub enum Choice {
    /// `bytes` is the side's size, if it was chosen for that.
    Map {
        small: usize,
        why: String,
        bytes: Option<u64>,
    },
    Partitioned {
        build: usize,
        why: String,
    },
    /// `why` says why no map join.
    Merge {
        why: String,
    },
}

/// A join whose method is still to be chosen.
pub struct OpenJoin<'a> {
    pub join: &'a Join,
    pub node: &'a Estimated<'a>,
    pub sides: &'a [Estimated<'a>],
    pub context: &'a Context<'a>,
}

/// Someone who has turned map joins off gets the classic joins, in the order that `skep.join.reorder` gives them.
pub fn is_cost_based(settings: &Settings) -> bool {
    settings.get(&COST_BASED) && settings.get(&AUTO_CONVERT_JOIN)
}

pub fn chooser(settings: &Settings) -> &'static dyn Chooser {
    if is_cost_based(settings) { &CostBased } else { &Classic }
}

impl<'a> OpenJoin<'a> {
    pub fn new(node: &'a Estimated<'a>, context: &'a Context<'a>) -> Self {
        let Node::Join(join) = &node.plan.node else { unreachable!("called for joins") };
        Self { join, node, sides: &node.inputs, context }
    }

    pub fn names(&self) -> [String; 2] {
        side_names(self.join, &self.node.plan.inputs, &self.context.datasets)
    }

    pub fn has_keys(&self) -> bool {
        self.join.on.iter().any(|term| key_sides(term, &|side, id| self.sides[side].has(id)).is_some())
    }

    /// A task cannot tell that a row of the small side has no match in any other task.
    pub fn can_be_small(&self, side: usize) -> bool {
        self.join.kind.alone()[side] == Alone::Never
    }

    /// The sides that a MAPJOIN hint names.
    pub fn hinted_sides(&self) -> impl Iterator<Item = usize> {
        let is_obeyed = !self.context.settings.get(&IGNORE_MAP_JOIN_HINT);
        [RIGHT, LEFT].into_iter().filter(move |&side| is_obeyed && self.join.sides[side].map_join_hint)
    }

    /// The map join that both choosers make.
    pub fn forced_choice(&self) -> Option<Choice> {
        let has_one_row = |&side: &usize| match &self.sides[side].plan.below_selections().node {
            Node::Dataset { id, .. } => self.context.datasets[*id].has_at_most_one_row,
            _ => self.sides[side].plan.has_at_most_one_row(),
        };
        let hinted = self.hinted_sides().map(|side| (side, "MAPJOIN hint"));
        let single = [RIGHT, LEFT].into_iter().filter(has_one_row).map(|side| (side, "it has one row"));
        let (small, why) = hinted.chain(single).find(|&(side, _)| self.can_be_small(side))?;
        Some(Choice::Map { small, why: why.into(), bytes: None })
    }

    /// Whether `side` is so much the smaller that its keys would spare the other side most of its rows.
    pub fn would_filter_other(&self, side: usize) -> bool {
        let (own, other) = (&self.sides[side], &self.sides[1 - side]);
        let passes_few = |[a, b]: [usize; 2]| {
            let (of_own, of_other) = if own.has(a) { (a, b) } else { (b, a) };
            own.has(of_own)
                && other.has(of_other)
                && other.estimate.share_among(of_other, &own.estimate, of_own) * FILTERING_RATIO <= 1.0
        };
        self.context.settings.get(&FILTER_BY_KEYS)
            && self.join.kind.alone()[1 - side] != Alone::Unmatched
            && !other.is_dataset()
            && other.rows() >= LEAST_FILTERED_ROWS.max(own.rows() * FILTERING_RATIO)
            && own.estimate.bytes() <= self.context.small_bytes()
            && self.join.on.iter().filter_map(equal_columns).any(passes_few)
    }

    /// Whether it may be a bucket join, which needs its tables as they are stored.
    pub fn joins_bucketed_tables(&self) -> bool {
        let is_bucketed = |node: &&Node| matches!(node, Node::Scan(scan) if scan.table.bucketing.is_some());
        let is_left_bucketed = self.sides[LEFT].as_scan().is_some() || self.follows_join_on_same_key();
        is_left_bucketed
            && self.sides[RIGHT].as_scan().is_some()
            && self.sides.iter().all(|side| side.plan.nodes().iter().any(is_bucketed))
    }

    /// Whether the left side ends in a join that has a key in common with this one, so that one shuffle may do for both.
    pub fn follows_join_on_same_key(&self) -> bool {
        let Node::Join(earlier) = &self.sides[LEFT].plan.below_selections().node else { return false };
        let keys = |join: &'a Join| {
            join.on.iter().filter(|term| term.is_call("=") || term.is_call("<=>")).flat_map(|term| term.columns())
        };
        keys(self.join).any(|id| keys(earlier).any(|known| known == id))
    }
}
