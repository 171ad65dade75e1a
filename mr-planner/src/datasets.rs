//! What is known about the parts of a statement that run before the rest is planned.

use std::collections::HashMap;

use mr_core::job::DatasetId;
use mr_core::scan::ScanColumn;
use mr_core::{Batch, Column};
use mr_expr::Expr;

use crate::estimate::Estimate;
use crate::logical::{ColumnId, DatasetColumn, Plan};
use crate::tables::TableKey;

/// The planner is shown the rows of a dataset up to these sizes. It takes bounds, constants and partitions from them.
pub const MAX_SHOWN_ROWS: u64 = 1 << 17;
pub const MAX_SHOWN_BYTES: u64 = 16 << 20;

#[derive(Default)]
pub struct Datasets {
    pub known: HashMap<DatasetId, Dataset>,
    last_id: usize,
}

pub struct Dataset {
    /// What EXPLAIN calls its rows: the aliases of the tables that they come from.
    pub name: String,
    pub columns: Vec<ColumnId>,
    pub estimate: Estimate,
    pub has_at_most_one_row: bool,
    /// The size of the table's files, if it is a selection from one table.
    pub file_bytes: Option<u64>,
    /// Present if it only filters one table, so that another part that does the same can read it instead.
    pub selection: Option<TableSelection>,
    /// False while it is shared and its jobs are still to be planned.
    pub is_planned: bool,
    /// Absent until it has run, and so in EXPLAIN.
    pub measured: Option<Measured>,
}

/// Some columns of some rows of a table, without the ids that one use of it has.
#[derive(PartialEq)]
pub struct TableSelection {
    table: TableKey,
    read: Vec<ScanColumn>,
    /// These go by positions in `read`.
    terms: Vec<Expr>,
    output: Vec<usize>,
}

impl TableSelection {
    pub fn of(plan: &Plan) -> Option<Self> {
        let (scan, mut terms) = if plan.node.only_picks() { &plan.inputs[0] } else { plan }.as_filtered_scan()?;
        let positions: HashMap<_, _> = scan.columns.iter().map(|(id, _)| *id).zip(0..).collect();
        terms.iter_mut().for_each(|term| term.renumber(&mut |id| positions[&id]));
        let is_plain = scan.sample.is_none() && scan.key_filters.is_empty() && terms.iter().all(Expr::is_deterministic);
        let (read, output) =
            (scan.columns.iter().map(|(_, column)| *column), plan.output().into_iter().map(|id| positions[&id]));
        is_plain.then(|| Self {
            table: TableKey::of(&scan.table),
            read: read.collect(),
            terms,
            output: output.collect(),
        })
    }
}

pub struct Measured {
    pub rows: u64,
    /// In memory.
    pub bytes: u64,
    /// All its rows, if they are few enough.
    pub shown: Vec<Batch>,
}

impl Datasets {
    pub fn new_id(&mut self) -> DatasetId {
        self.last_id += 1;
        DatasetId(self.last_id)
    }

    /// A column's values in parts, if they are known.
    pub fn values(&self, source: DatasetColumn) -> Option<impl Iterator<Item = &Column>> {
        let dataset = &self[source.dataset];
        let measured = dataset.measured.as_ref().filter(|measured| measured.rows == 0 || !measured.shown.is_empty())?;
        let position = dataset.position(source.column);
        Some(measured.shown.iter().map(move |batch| batch.column(position)))
    }
}

impl std::ops::Index<DatasetId> for Datasets {
    type Output = Dataset;

    fn index(&self, id: DatasetId) -> &Dataset {
        &self.known[&id]
    }
}

impl Dataset {
    pub fn position(&self, column: ColumnId) -> usize {
        self.columns.iter().position(|&stored| stored == column).expect("the dataset has the column")
    }

    /// What `hive.mapjoin.smalltable.filesize` is compared with.
    pub fn bytes(&self) -> Option<u64> {
        self.measured.iter().map(|measured| measured.bytes).chain(self.file_bytes).min()
    }
}
