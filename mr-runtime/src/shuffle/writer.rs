//! The map side of the shuffle.
//!
//! Rows gather in a buffer that fits the processor's cache. A full buffer is sorted into one run for each reducer. Rows
//! that need no order are scattered straight into their runs instead. Runs
//! stay in memory while the pool has room. Once it has none they count against the task's own memory, and when that is
//! full too, each reducer's runs are merged and spilled. On a cluster, and in a shuffle that is far larger than
//! memory, what is left at the end is spilled too.

use std::sync::atomic::Ordering::Relaxed;

use mr_core::job::Channel;
use mr_core::key::sort_rows;
use mr_core::report::counter::{COMBINE_INPUT_RECORDS, COMBINE_OUTPUT_RECORDS};
use mr_core::task::{Combiner, JobCode, Partitioner, TaskContext};
use mr_core::{BATCH_ROWS, Batch, Error, Result};
use serde::{Deserialize, Serialize};

use super::merge::merge;
use super::partition::partitioner;
use super::sample::{Sample, Sampler};
use super::scatter::{Piece, Scatter};
use crate::buffer::{BatchBuffer, overhead};
use crate::narrowed::Narrowed;
use crate::run::Run;
use crate::spill::SpillWriter;
use crate::task::Attempt;

/// Sorting gathers rows from all over the buffer, which is only quick while the buffer is in the cache.
const BUFFER_ROWS: usize = 128 << 10;
const BUFFER_BYTES: usize = 8 << 20;

/// With more reducers than this the buffer grows in step, so that runs do not become tiny.
const PARTITIONS_PER_BUFFER: usize = 64;

/// After this many, a shuffle has spilled at least twice the pool, which it then puts to better use for longer runs.
const MANY_SPILLS_PER_THREAD: usize = 16;

/// What one map task sent into one channel.
#[derive(Default, Serialize, Deserialize)]
pub struct ChannelOutput {
    /// Each run with its partition. A partition's runs are in the order they were made in.
    pub runs: Vec<(usize, Run)>,
    pub sample: Sample,
}

pub struct ShuffleWriter<'a> {
    channels: &'a [Channel],
    /// Made on first use: a join's mapper writes to just one channel.
    writers: Vec<Option<ChannelWriter<'a>>>,
    code: &'a dyn JobCode,
    attempt: &'a Attempt,
    partitions: usize,
    map_tasks: usize,
}

impl<'a> ShuffleWriter<'a> {
    pub fn new(
        channels: &'a [Channel],
        code: &'a dyn JobCode,
        attempt: &'a Attempt,
        partitions: usize,
        map_tasks: usize,
    ) -> Self {
        Self { channels, writers: channels.iter().map(|_| None).collect(), code, attempt, partitions, map_tasks }
    }

    pub fn write(&mut self, channel: usize, batch: Batch) -> Result<()> {
        let in_use = self.writers.iter().flatten().count();
        let writer = match self.writers.get_mut(channel) {
            Some(Some(writer)) => writer,
            Some(unused) => {
                let (task, description) = (self.attempt.task(), &self.channels[channel]);
                let combiner = self.code.combiner(channel, &task)?;
                let scatters = description.order.is_empty() && combiner.is_none() && self.partitions > 1;
                let memory = self.attempt.budget.shuffle / self.channels.len() / 2;
                unused.insert(ChannelWriter {
                    channel: description,
                    attempt: self.attempt,
                    partitions: self.partitions,
                    partitioner: partitioner(&description.partitioning, channel, self.code, &task)?,
                    combiner,
                    scatter: scatters.then(|| Scatter::new(&description.columns, self.partitions, memory)).flatten(),
                    sampler: Sampler::new(description, task.number(), self.map_tasks),
                    buffer: BatchBuffer::default(),
                    row_partitions: vec![],
                    held: vec![],
                    unpooled_bytes: 0,
                    spilled: vec![],
                })
            }
            None => {
                return Err(Error::internal(format_args!("a mapper emits to channel {channel}, which is not there")));
            }
        };
        let memory = self.attempt.budget.shuffle / in_use.max(1);
        if batch.rows() <= 2 * BATCH_ROWS {
            return writer.write(batch, memory);
        }
        batch.chunks(BATCH_ROWS).try_for_each(|rows| writer.write(rows, memory))
    }

    pub fn finish(self) -> Result<Vec<ChannelOutput>> {
        self.writers
            .into_iter()
            .map(|writer| writer.map_or(Ok(ChannelOutput::default()), ChannelWriter::finish))
            .collect()
    }
}

struct ChannelWriter<'a> {
    channel: &'a Channel,
    attempt: &'a Attempt,
    partitions: usize,
    partitioner: Box<dyn Partitioner>,
    combiner: Option<Box<dyn Combiner>>,
    sampler: Sampler,
    /// Takes the buffer's place where it can.
    scatter: Option<Scatter>,
    buffer: BatchBuffer,
    /// The partition of each row in the buffer, if there are several.
    row_partitions: Vec<u32>,
    held: Vec<(usize, Run)>,
    /// The part of `held` that the pool had no room for.
    unpooled_bytes: usize,
    spilled: Vec<(usize, Run)>,
}

impl ChannelWriter<'_> {
    fn write(&mut self, batch: Batch, memory: usize) -> Result<()> {
        if self.partitions > 1 {
            let partitions = self.partitioner.partition(&batch, self.partitions)?;
            if partitions.len() != batch.rows()
                || partitions.iter().copied().fold(0, u32::max) as usize >= self.partitions
            {
                return Err(Error::invalid(format!(
                    "the partitioner must give each row one of {} reducers",
                    self.partitions
                )));
            }
            self.row_partitions.extend(partitions);
        }
        if let Some(scatter) = &mut self.scatter {
            let mut full = vec![];
            scatter.push(&batch, &std::mem::take(&mut self.row_partitions), &mut full);
            full.into_iter().try_for_each(|piece| self.hold(piece))?;
        } else {
            self.buffer.push(batch);
        }

        // Sorting holds the buffer twice over, so it gets a quarter of the memory and unpooled runs get half.
        let scale = self.partitions.div_ceil(PARTITIONS_PER_BUFFER);
        if self.buffer.rows() >= BUFFER_ROWS * scale || self.buffer.bytes() >= (BUFFER_BYTES * scale).min(memory / 4) {
            self.sort_buffer()?;
        }
        if self.unpooled_bytes > memory / 2 { self.spill() } else { Ok(()) }
    }

    fn sort_buffer(&mut self) -> Result<()> {
        let batch = self.buffer.take()?;
        if batch.is_empty() {
            return Ok(());
        }
        let sorted = match self.channel.order.as_slice() {
            [] => (0..batch.rows() as u32).collect(),
            order => sort_rows(&batch, order),
        };
        let (rows, ends) = group_by_partition(sorted, &self.row_partitions, self.partitions);
        self.row_partitions.clear();

        let mut start = 0;
        for (partition, end) in ends.into_iter().enumerate() {
            if start < end {
                // Compacting puts the strings in sorted order too, so that reducers read them front to back.
                let run = self.combine(batch.take(&rows[start..end]))?.compact();
                self.hold((partition, run))?;
            }
            start = end;
        }
        Ok(())
    }

    fn hold(&mut self, (partition, run): Piece) -> Result<()> {
        self.sampler.add(&run, partition)?;
        let (bytes, overhead) = (run.memory_size(), overhead(&run));
        // A sorted run is searched and cut, which takes it as it is.
        let run = if self.channel.order.is_empty() { Narrowed::new(run) } else { Narrowed::unchanged(run) };
        let footprint = bytes + overhead - run.saved_bytes();
        let reservation = self.attempt.pool().try_reserve(footprint);
        self.unpooled_bytes += if reservation.is_some() { 0 } else { footprint };
        self.held.push((partition, Run::narrowed(run, bytes, reservation)));
        Ok(())
    }

    fn combine(&mut self, sorted: Batch) -> Result<Batch> {
        let Some(combiner) = &mut self.combiner else { return Ok(sorted) };
        self.attempt.count(COMBINE_INPUT_RECORDS, sorted.rows() as u64);
        let combined = combiner.combine(sorted)?;
        self.attempt.count(COMBINE_OUTPUT_RECORDS, combined.rows() as u64);
        Ok(combined)
    }

    fn spill(&mut self) -> Result<()> {
        let (order, attempt) = (&self.channel.order, self.attempt);
        let mut file = SpillWriter::for_other_tasks(attempt, order, |folders| &folders.shuffle)?;
        let mut by_partition = vec![vec![]; self.partitions];
        self.held.drain(..).for_each(|(partition, run)| by_partition[partition].push(run));
        for (partition, runs) in by_partition.into_iter().enumerate().filter(|(_, runs)| !runs.is_empty()) {
            let sources = runs.into_iter().map(|run| run.read_at_most(usize::MAX, attempt.storage())).collect();
            let merged = merge(sources, order, attempt.budget.shuffle / 2);
            let run = file.write_run(merged.map(|batch| self.combine(batch?)))?;
            self.spilled.push((partition, run));
        }
        self.unpooled_bytes = 0;
        file.finish()?;
        attempt.phase_spills.fetch_add(1, Relaxed);
        if self.is_far_beyond_memory() { attempt.resources.waiting.evict(attempt) } else { Ok(()) }
    }

    fn is_far_beyond_memory(&self) -> bool {
        self.attempt.phase_spills.load(Relaxed) >= MANY_SPILLS_PER_THREAD * self.attempt.tasks_at_once()
    }

    fn finish(mut self) -> Result<ChannelOutput> {
        let mut rest = vec![];
        self.scatter.take().into_iter().for_each(|mut scatter| scatter.take_all(&mut rest));
        rest.into_iter().try_for_each(|piece| self.hold(piece))?;
        self.sort_buffer()?;
        let may_stay = self.unpooled_bytes == 0 && !self.attempt.is_remote() && !self.is_far_beyond_memory();
        if !may_stay && !self.held.is_empty() {
            self.spill()?;
        }
        self.attempt.resources.waiting.add(self.held.iter().map(|(_, run)| run), &self.channel.order);
        self.spilled.append(&mut self.held);
        Ok(ChannelOutput { runs: self.spilled, sample: self.sampler.finish()? })
    }
}

/// A stable counting sort of `rows` by their partitions. Also gives the end of each partition's rows.
fn group_by_partition(rows: Vec<u32>, row_partitions: &[u32], partitions: usize) -> (Vec<u32>, Vec<usize>) {
    if partitions == 1 {
        let end = rows.len();
        return (rows, vec![end]);
    }
    if partitions == 2 {
        // Two counters in memory would have each step wait for the one before. These stay in registers.
        let first_end = rows.len() - row_partitions.iter().sum::<u32>() as usize;
        let (mut first, mut second) = (0, first_end);
        let mut grouped = vec![0; rows.len()];
        for row in rows {
            let is_second = row_partitions[row as usize] == 1;
            grouped[std::hint::select_unpredictable(is_second, second, first)] = row;
            (first, second) = (first + usize::from(!is_second), second + usize::from(is_second));
        }
        return (grouped, vec![first, second]);
    }
    let mut next = vec![0; partitions];
    row_partitions.iter().for_each(|&partition| next[partition as usize] += 1);
    let mut start = 0;
    for place in &mut next {
        start += std::mem::replace(place, start);
    }
    let mut grouped = vec![0; rows.len()];
    for row in rows {
        let place = &mut next[row_partitions[row as usize] as usize];
        grouped[*place] = row;
        *place += 1;
    }
    (grouped, next)
}
