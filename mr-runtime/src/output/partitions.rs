//! Dynamic partitions: each row chooses its file.
//!
//! The first few partitions are written as their rows arrive. The rows of the others wait, in memory and then in spill
//! files, and those partitions are written one by one at the end. So a task makes one file for each partition, with
//! the rows in the order they came in, however many partitions there are. Only a format that buffers more than the
//! budget allows makes it start a second.

use std::collections::HashMap;

use mr_core::key::{SortKey, group_starts, sort_rows};
use mr_core::report::WrittenFile;
use mr_core::settings::MAX_DYNAMIC_PARTITIONS;
use mr_core::task::TaskContext;
use mr_core::{BATCH_ROWS, Batch, ColumnExt, Error, Result, Settings, Value};

use super::files::{OpenFile, Staging};
use crate::buffer::BatchBuffer;
use crate::run::Run;
use crate::spill::SpillWriter;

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

#[derive(Default)]
struct Partition {
    values: Vec<Value>,
    /// A partition that has an open file has no waiting rows.
    file: Option<OpenFile>,
    spilled: Run,
    waiting: BatchBuffer,
}

pub struct PartitionWriter<'a> {
    staging: Staging<'a>,
    memory: usize,
    /// How many more files may be opened before the end.
    spare_files: usize,
    unsplit: BatchBuffer,
    /// The partitions among the rows that were last split.
    last_pieces: usize,
    positions: HashMap<Vec<Value>, usize>,
    partitions: Vec<Partition>,
    /// The positions of the partitions that have an open file.
    open: Vec<usize>,
    waiting_bytes: usize,
    finished: Vec<WrittenFile>,
}

impl<'a> PartitionWriter<'a> {
    /// The job's `outputs` share the task's memory and descriptors.
    pub fn new(staging: Staging<'a>, outputs: usize) -> Self {
        let memory = staging.attempt.budget.outputs / outputs;
        let descriptors = OPEN_FILES / staging.attempt.resources.budget.threads / outputs;
        Self {
            staging,
            memory,
            spare_files: descriptors.min(memory / 2 / OPEN_FILE_BYTES),
            unsplit: BatchBuffer::default(),
            last_pieces: 0,
            positions: HashMap::new(),
            partitions: vec![],
            open: vec![],
            waiting_bytes: 0,
            finished: vec![],
        }
    }

    pub fn write(&mut self, batch: Batch) -> Result<()> {
        let wanted_rows = self.last_pieces * ROWS_PER_PIECE;
        if self.unsplit.rows() == 0 && batch.rows() >= wanted_rows {
            return self.split(&batch);
        }
        self.unsplit.push(batch);
        if self.unsplit.rows() >= wanted_rows || self.unsplit.bytes() >= UNSPLIT_BYTES.min(self.memory / 4) {
            let rows = self.unsplit.take()?;
            return self.split(&rows);
        }
        Ok(())
    }

    fn split(&mut self, batch: &Batch) -> Result<()> {
        let (data, keys) = batch.columns().split_at(self.staging.output.columns.len());
        let (data, keys) = (Batch::new(data.to_vec(), batch.rows()), Batch::new(keys.to_vec(), batch.rows()));
        let sorted = sort_rows(&keys, &Vec::from_iter((0..keys.width()).map(SortKey::ascending)));
        let keys = keys.take(&sorted);
        let cuts = Vec::from_iter(group_starts(keys.columns(), keys.rows()).set_indices().chain([keys.rows()]));
        self.last_pieces = cuts.len() - 1;
        for piece in cuts.windows(2) {
            let position = self.position(keys.columns().iter().map(|column| column.value_at(piece[0])).collect())?;
            let rows = if self.last_pieces == 1 { data.clone() } else { data.take(&sorted[piece[0]..piece[1]]) };
            let partition = &mut self.partitions[position];
            if let Some(file) = &mut partition.file {
                file.write(&rows)?;
            } else {
                self.waiting_bytes -= partition.waiting.bytes();
                partition.waiting.push(rows);
                self.waiting_bytes += partition.waiting.bytes();
            }
        }
        self.keep_to_budget()
    }

    fn position(&mut self, values: Vec<Value>) -> Result<usize> {
        if let Some(&position) = self.positions.get(&values) {
            return Ok(position);
        }
        let position = self.partitions.len();
        check_partition_count(position + 1, self.staging.attempt.settings())?;
        let mut partition = Partition { values: values.clone(), ..Partition::default() };
        if self.spare_files > 0 {
            self.spare_files -= 1;
            partition.file = Some(self.staging.create(values.clone())?);
            self.open.push(position);
        }
        self.partitions.push(partition);
        self.positions.insert(values, position);
        Ok(position)
    }

    fn keep_to_budget(&mut self) -> Result<()> {
        let file_memory = |partition: &Partition| partition.file.as_ref().map_or(0, OpenFile::memory);
        let mut buffered: usize = self.open.iter().map(|&open| file_memory(&self.partitions[open])).sum();
        while buffered > self.memory / 2 && self.open.len() > 1 {
            let last = &mut self.partitions[self.open.pop().expect("several are open")];
            buffered -= file_memory(last);
            self.finished.extend(last.file.take().map(|file| self.staging.finish(file)).transpose()?);
        }
        if self.waiting_bytes + buffered.min(self.memory / 2) > self.memory {
            let mut file = SpillWriter::create(self.staging.attempt, &[])?;
            for partition in self.partitions.iter_mut().filter(|partition| partition.waiting.rows() > 0) {
                partition.spilled.append(file.write_run([partition.waiting.take()])?);
            }
            file.finish()?;
            self.waiting_bytes = 0;
        }
        Ok(())
    }

    pub fn finish(mut self) -> Result<Vec<WrittenFile>> {
        let rest = self.unsplit.take()?;
        if !rest.is_empty() {
            self.split(&rest)?;
        }
        let attempt = self.staging.attempt;
        for mut partition in self.partitions {
            attempt.check_cancelled()?;
            let waiting = partition.waiting.take()?;
            let mut file = match partition.file {
                Some(file) => file,
                None if partition.spilled.is_empty() && waiting.is_empty() => continue,
                None => self.staging.create(partition.values)?,
            };
            let mut batches = partition.spilled.read(attempt.storage()).chain(waiting.chunks(BATCH_ROWS).map(Ok));
            batches.try_for_each(|batch| file.write(&batch?))?;
            self.finished.push(self.staging.finish(file)?);
        }
        Ok(self.finished)
    }
}
