//! Dynamic partitions: each row chooses its file.
//!
//! The first few partitions are written as their rows arrive. The rows of the others wait in runs that are sorted by
//! partition, in memory and then in spill files, and are merged at the end. So a task makes one file for each
//! partition, with the rows in the order they came in, however many partitions there are. Only a format that buffers
//! more than the budget allows makes it start a second.

use std::collections::HashMap;
use std::ops::Range;

use mr_core::key::{SortKey, group_starts, sort_rows};
use mr_core::report::WrittenFile;
use mr_core::settings::MAX_DYNAMIC_PARTITIONS;
use mr_core::task::{Batches, TaskContext};
use mr_core::{Batch, ColumnExt, Error, Result, Settings, Value};

use super::files::{OpenFile, Staging};
use crate::buffer::{BatchBuffer, overhead};
use crate::run::Run;
use crate::shuffle::{MergeInput, merge_sources};
use crate::spill::SpillWriter;
use crate::task::Attempt;

/// The files that all threads together keep open, which is half of the smallest common `ulimit -n`.
const OPEN_FILES: usize = 128;

/// What an open file is taken to need for its buffers.
const OPEN_FILE_BYTES: usize = 2 << 20;

/// Rows are split by partition once there are about this many for each, so that the pieces are worth handling.
const ROWS_PER_PIECE: usize = 256;

/// Or once there is this much, as splitting is only quick in the cache.
const UNSPLIT_BYTES: usize = 8 << 20;

pub fn check_partition_count(count: usize, settings: &Settings) -> Result<()> {
    let most = settings.get(&MAX_DYNAMIC_PARTITIONS);
    if count as u64 > most {
        let help =
            "check that the partition columns come last in the SELECT, or raise `hive.exec.max.dynamic.partitions`";
        return Err(Error::data(format!("the rows belong to more than {most} dynamic partitions")).with_help(help));
    }
    Ok(())
}

pub struct PartitionWriter<'a> {
    staging: Staging<'a>,
    /// By the partition columns, which come last.
    order: Vec<SortKey>,
    /// How many more files may be opened before the end.
    spare_files: usize,
    unsplit: BatchBuffer,
    /// The partitions among the rows that were last split.
    last_pieces: usize,
    /// Each partition's values, and its position by first appearance.
    positions: HashMap<Vec<Value>, usize>,
    /// The files of the first partitions, none of whose rows wait.
    open: Vec<OpenFile>,
    /// Rows that wait. Those in `spilled` came first.
    spilled: Vec<Run>,
    held: Vec<Run>,
    held_bytes: usize,
    finished: Vec<WrittenFile>,
}

impl<'a> PartitionWriter<'a> {
    /// The job's `outputs` share the task's descriptors.
    pub fn new(staging: Staging<'a>, outputs: usize) -> Self {
        let descriptors = OPEN_FILES / staging.attempt.resources.budget.threads / outputs;
        let keys = (staging.output.columns.len()..).take(staging.output.partition_columns.len());
        Self {
            order: keys.map(SortKey::ascending).collect(),
            spare_files: descriptors.min(staging.memory / 2 / OPEN_FILE_BYTES),
            staging,
            unsplit: BatchBuffer::default(),
            last_pieces: 0,
            positions: HashMap::new(),
            open: vec![],
            spilled: vec![],
            held: vec![],
            held_bytes: 0,
            finished: vec![],
        }
    }

    pub fn write(&mut self, batch: Batch) -> Result<()> {
        let wanted_rows = self.last_pieces * ROWS_PER_PIECE;
        if self.unsplit.rows() == 0 && batch.rows() >= wanted_rows {
            return self.split(&batch);
        }
        self.unsplit.push(batch);
        if self.unsplit.rows() >= wanted_rows || self.unsplit.bytes() >= UNSPLIT_BYTES.min(self.staging.memory / 4) {
            let rows = self.unsplit.take()?;
            return self.split(&rows);
        }
        Ok(())
    }

    fn split(&mut self, batch: &Batch) -> Result<()> {
        let (data, keys) = self.data_and_keys(batch);
        let sorted = sort_rows(batch, &self.order);
        let mut waiting = vec![];
        self.last_pieces = 0;
        for (values, piece) in pieces(&keys.take(&sorted)) {
            self.last_pieces += 1;
            let (position, rows) = (self.position(values)?, &sorted[piece]);
            match self.open.get_mut(position) {
                Some(file) if rows.len() == data.rows() => file.write(&data)?,
                Some(file) => file.write(&data.take(rows))?,
                None => waiting.extend_from_slice(rows),
            }
        }
        if !waiting.is_empty() {
            let rows = batch.take(&waiting).compact();
            let bytes = rows.memory_size();
            self.held_bytes += bytes + overhead(&rows);
            self.held.push(Run::held(rows, bytes, None));
        }
        self.keep_to_budget()
    }

    fn data_and_keys(&self, batch: &Batch) -> (Batch, Batch) {
        let (data, keys) = batch.columns().split_at(self.staging.output.columns.len());
        (Batch::new(data.to_vec(), batch.rows()), Batch::new(keys.to_vec(), batch.rows()))
    }

    fn position(&mut self, values: Vec<Value>) -> Result<usize> {
        if let Some(&position) = self.positions.get(&values) {
            return Ok(position);
        }
        let position = self.positions.len();
        check_partition_count(position + 1, self.staging.attempt.settings())?;
        if self.spare_files > 0 {
            self.spare_files -= 1;
            self.open.push(self.staging.create(values.clone())?);
        }
        self.positions.insert(values, position);
        Ok(position)
    }

    fn keep_to_budget(&mut self) -> Result<()> {
        let mut buffered: usize = self.open.iter().map(OpenFile::memory).sum();
        while buffered > self.staging.memory / 2 && self.open.len() > 1 {
            let last = self.open.pop().expect("several are open");
            buffered -= last.memory();
            self.finished.push(self.staging.finish(last)?);
            self.spare_files = 0;
        }
        if self.held_bytes + buffered.min(self.staging.memory / 2) > self.staging.memory {
            let held = std::mem::take(&mut self.held);
            let mut file = SpillWriter::create(self.staging.attempt, &self.order)?;
            let run = file.write_run(merged(held, &self.order, self.staging.memory, self.staging.attempt))?;
            file.finish()?;
            self.spilled.push(run);
            self.held_bytes = 0;
        }
        Ok(())
    }

    pub fn finish(mut self) -> Result<Vec<WrittenFile>> {
        let rest = self.unsplit.take()?;
        if !rest.is_empty() {
            self.split(&rest)?;
        }
        for file in self.open.drain(..) {
            self.finished.push(self.staging.finish(file)?);
        }
        let (attempt, order) = (self.staging.attempt, std::mem::take(&mut self.order));
        let runs = self.spilled.drain(..).chain(self.held.drain(..)).collect();
        let mut current: Option<OpenFile> = None;
        for batch in merged(runs, &order, self.staging.memory, attempt) {
            let (data, keys) = self.data_and_keys(&batch?);
            for (values, piece) in pieces(&keys) {
                if let Some(file) = current.take_if(|file| file.partition_values() != values) {
                    attempt.check_cancelled()?;
                    self.finished.push(self.staging.finish(file)?);
                }
                let file = match &mut current {
                    Some(file) => file,
                    none => none.insert(self.staging.create(values)?),
                };
                file.write(&data.slice(piece))?;
            }
        }
        self.finished.extend(current.map(|file| self.staging.finish(file)).transpose()?);
        Ok(self.finished)
    }
}

/// Each partition's values and its rows.
fn pieces(sorted_keys: &Batch) -> impl Iterator<Item = (Vec<Value>, Range<usize>)> {
    let starts = group_starts(sorted_keys.columns(), sorted_keys.rows());
    let cuts = Vec::from_iter(starts.set_indices().chain([sorted_keys.rows()]));
    let values = |row| sorted_keys.columns().iter().map(|column| column.value_at(row)).collect();
    (1..cuts.len()).map(move |next| (values(cuts[next - 1]), cuts[next - 1]..cuts[next]))
}

fn merged<'a>(runs: Vec<Run>, order: &'a [SortKey], memory: usize, attempt: &'a Attempt) -> Batches<'a> {
    merge_sources(runs.into_iter().map(|run| MergeInput::of_run(run, attempt)).collect(), order, memory, attempt)
}
