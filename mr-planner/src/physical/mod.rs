//! The physical plan: how a statement is computed, with every exchange and every end of a job spelt out.
//!
//! `lower` makes it from the logical plan. It asks a [`Chooser`] how to make each join: `classic` follows the tuning
//! articles, and `cost` the estimates. `rules` then improve it, and `validate` checks it. Columns still go by their ids.
//!
//! # Invariants
//!
//! - A *stage* is what lies between one [`Operator::Keep`] and those below it, and becomes one job.
//! - On each way down through a stage there is at most one [`Operator::Exchange`]. Above it are the reducers.
//! - The table of a map join is a `Keep` or a `Read`. The sides of any other join lie above exchanges.

mod buckets;
mod chooser;
mod classic;
mod cost;
mod lower;
mod merge_order;
pub mod operator;
pub mod read_back;
mod rules;
mod validate;

use std::mem::take;

use buckets::Buckets;
pub use chooser::{Chooser, OpenJoin, chooser, is_cost_based};
pub use lower::lower;
use merge_order::MergeOrder;
use mr_core::job::{DatasetId, FileOutput};
use operator::{Exchange, JoinMethod, Operator};

use crate::logical::{ColumnId, Columns};

/// All that one round computes.
pub struct Lowered {
    /// The FROM clause of a multi-insert, which the outputs read through [`Operator::Source`].
    pub source: Option<Physical>,
    /// Each plan puts out just the columns that its target takes, in order.
    pub outputs: Vec<(Physical, Target)>,
    pub warnings: Vec<String>,
}

pub enum Target {
    /// For a later round.
    Dataset(DatasetId),
    /// For the caller, who skips `offset` rows and takes at most `limit`.
    Rows { offset: u64, limit: Option<u64> },
    /// `name` is the table's or the folder's.
    Files { output: FileOutput, name: String },
}

#[derive(Default)]
pub struct Physical {
    pub operator: Operator,
    pub inputs: Vec<Physical>,
    /// What it puts out, by position.
    pub columns: Vec<ColumnId>,
    /// Where EXPLAIN shows an estimate.
    pub rows: Option<f64>,
    /// Whether EXPLAIN leaves it out, as nothing that the statement asked for.
    pub is_plumbing: bool,
    /// How the table is stored, if this only filters and projects one.
    buckets: Option<Buckets>,
    /// Present while the reducers' rows are still in the order of a join's keys.
    merge_order: Option<MergeOrder>,
}

impl Physical {
    fn new(operator: Operator, inputs: Vec<Physical>, columns: Vec<ColumnId>) -> Self {
        Self { operator, inputs, columns, ..Self::default() }
    }

    /// Puts `operator` on top.
    fn push(&mut self, operator: Operator, columns: Vec<ColumnId>) {
        let keeps_rows_in_place = matches!(operator, Operator::Filter(_) | Operator::Project(_));
        let (buckets, merge_order) = (self.buckets.take(), self.merge_order.take());
        *self = Self::new(operator, vec![take(self)], columns);
        if keeps_rows_in_place {
            (self.buckets, self.merge_order) = (buckets, merge_order);
        }
    }

    /// The same, for an operator that changes no column.
    fn pass_through(&mut self, operator: Operator) {
        self.push(operator, self.columns.clone());
    }

    /// Has it put out just these columns, in this order.
    fn select(&mut self, ids: &[ColumnId], columns: &Columns) {
        match self.operator {
            _ if self.columns == ids => {}
            Operator::Filter(_) | Operator::Join(_) => self.columns = ids.to_vec(),
            _ => self.push(Operator::Project(columns.exprs(ids)), ids.to_vec()),
        }
    }

    /// Ends the job here, so that what comes next starts in the mappers of another.
    fn end_job(&mut self) {
        self.pass_through(Operator::Keep { table: None });
    }

    /// A job has one shuffle, so a second takes another job.
    fn before_exchange(&mut self) {
        if self.has_exchange() {
            self.end_job();
        }
    }

    pub fn has_exchange(&self) -> bool {
        self.stage().iter().any(|node| matches!(node.operator, Operator::Exchange(_)))
    }

    /// The nodes of the stage that ends here, each after its inputs, and the sides of a join in the order of their
    /// channels. Its leaves are scans, values, reads and the ends of other stages.
    pub fn stage(&self) -> Vec<&Physical> {
        let (mut nodes, mut waiting) = (vec![], vec![self]);
        while let Some(node) = waiting.pop() {
            nodes.push(node);
            waiting.extend(node.places_in_stage().map(|at| &node.inputs[at]));
        }
        nodes.reverse();
        nodes
    }

    /// The inputs that run in the same job, first the one whose rows flow through this node.
    pub fn places_in_stage(&self) -> impl Iterator<Item = usize> + use<> {
        let (first, count) = match &self.operator {
            Operator::Keep { .. } => (0, 0),
            Operator::Join(join) => (join.flowing_side(), if let JoinMethod::Map { .. } = join.method { 1 } else { 2 }),
            _ => (0, self.inputs.len()),
        };
        (0..count).map(move |at| at ^ first)
    }

    /// The exchanges of its stage, in the order of their channels.
    fn exchanges_mut(&mut self) -> Vec<&mut Exchange> {
        let places: Vec<_> = self.places_in_stage().collect();
        if let Operator::Exchange(exchange) = &mut self.operator {
            return vec![exchange];
        }
        let mut inputs: Vec<_> = self.inputs.iter_mut().map(Some).collect();
        places.into_iter().filter_map(|at| inputs[at].take()).flat_map(Physical::exchanges_mut).collect()
    }

    /// The bytes that its stage reads, where they are known.
    fn input_bytes(&self) -> Option<u64> {
        let bytes = |node: &Physical| match &node.operator {
            Operator::Scan(scan) => Some(scan.files.bytes()),
            Operator::Values(rows) => Some((rows.len() * node.columns.len() * 8) as u64),
            Operator::Read(read) => read.bytes,
            Operator::Keep { .. } | Operator::Source => None,
            _ => Some(0),
        };
        self.stage().into_iter().map(bytes).sum()
    }
}
