//! Samples of a channel's keys, from which the driver learns of hot keys and cuts key ranges.
//!
//! Rows are sampled after sorting, at roughly even steps, which estimates a key's share far better than random picks.

use mr_core::column::{self, Column};
use mr_core::job::{Channel, Partitioning};
use mr_core::key::{SortKey, group_starts, sort_rows};
use mr_core::{Batch, ColumnExt, Result};
use serde::{Deserialize, Serialize};

use crate::buffer::BatchBuffer;
use crate::run::{key_columns, key_order};
use crate::spill::codec;

/// A job samples between this many rows of a channel and twice as many: enough to place a cut within about 1%, and few
/// enough to sort in under a millisecond.
const JOB_SAMPLE_ROWS: usize = 4096;

const MIN_TASK_SAMPLE_ROWS: usize = 32;

/// A longer key counts as several rows, down to this few.
const KEY_BYTES: usize = 512;
const FEWEST_ROWS: usize = 4;

/// The columns that are sampled: those that choose the reducer.
pub fn sampled_columns(channel: &Channel) -> Vec<usize> {
    match &channel.partitioning {
        Partitioning::Hash(keys) | Partitioning::Slots(keys) | Partitioning::HashSpreadingNulls { keys, .. } => {
            keys.clone()
        }
        Partitioning::Range => key_columns(&channel.order),
        Partitioning::Column(_) | Partitioning::Scatter | Partitioning::Custom => vec![],
    }
}

/// One task's sample of one channel.
#[derive(Default, Serialize, Deserialize)]
pub struct Sample {
    /// The sampled columns, and then the partition.
    #[serde(with = "codec")]
    keys: Batch,
    /// The rows that each one stands for.
    weight: usize,
}

pub struct Sampler {
    columns: Vec<usize>,
    /// Rows with a NULL in these columns have no reducer of their own, so they are left out.
    spread: Vec<usize>,
    limit: usize,
    keys: BatchBuffer,
    /// Of all the keys that were ever picked.
    sampled_rows: usize,
    sampled_bytes: usize,
    /// Doubles whenever the sample would pass its limit.
    step: usize,
    /// The rows to pass over before the next pick.
    skip: usize,
    random: fastrand::Rng,
}

impl Sampler {
    pub fn new(channel: &Channel, task: usize, tasks: usize) -> Self {
        Self {
            columns: sampled_columns(channel),
            spread: match &channel.partitioning {
                Partitioning::HashSpreadingNulls { spread, .. } => spread.clone(),
                _ => vec![],
            },
            limit: 2 * (JOB_SAMPLE_ROWS / tasks).max(MIN_TASK_SAMPLE_ROWS),
            keys: BatchBuffer::default(),
            sampled_rows: 0,
            sampled_bytes: 0,
            step: 1,
            skip: 0,
            random: fastrand::Rng::with_seed(task as u64),
        }
    }

    pub fn add(&mut self, sorted: &Batch, partition: usize) -> Result<()> {
        if self.columns.is_empty() {
            return Ok(());
        }
        let first_key = sorted.slice(0..sorted.rows().min(1)).project(&self.columns);
        let key_bytes = first_key.memory_size().max(self.sampled_bytes / self.sampled_rows.max(1));
        let limit = (self.limit * KEY_BYTES / key_bytes.max(KEY_BYTES)).max(FEWEST_ROWS);
        while self.keys.rows() + sorted.rows() / self.step > limit {
            let keys = self.keys.take()?;
            if keys.rows() > 1 {
                self.keys.push(keys.take(&Vec::from_iter((self.random.u32(..2)..keys.rows() as u32).step_by(2))));
            }
            self.step *= 2;
        }
        let spread = column::any_null(sorted.project(&self.spread).columns());
        let mut picks = vec![];
        while self.skip < sorted.rows() {
            if spread.as_ref().is_none_or(|nulls| nulls.is_valid(self.skip)) {
                picks.push(self.skip as u32);
            }
            // Uneven steps, or runs of one length would all be sampled at the same ranks.
            self.skip += self.random.usize(self.step - self.step / 2..=self.step + self.step / 2);
        }
        self.skip -= sorted.rows();
        if !picks.is_empty() {
            let partitions = column::ints(vec![partition as i64; picks.len()], None);
            let keys = sorted.project(&self.columns).take(&picks);
            self.sampled_rows += keys.rows();
            self.sampled_bytes += keys.memory_size();
            self.keys.push(keys.extended([partitions]));
        }
        Ok(())
    }

    pub fn finish(mut self) -> Result<Sample> {
        Ok(Sample { keys: self.keys.take()?.compact(), weight: self.step })
    }
}

/// The distinct keys in all tasks' samples of a channel, in order.
#[derive(Default)]
pub struct Histogram {
    keys: Batch,
    pub bars: Vec<Bar>,
}

#[derive(Clone, Copy)]
pub struct Bar {
    /// The key's row in the histogram's keys.
    key: u32,
    pub partition: usize,
    /// How often the key was sampled.
    pub hits: usize,
    /// An estimate of its rows.
    pub rows: usize,
}

impl Histogram {
    pub fn new(channel: &Channel, samples: &[Sample]) -> Result<Self> {
        let batches = Vec::from_iter(samples.iter().map(|sample| sample.keys.clone()).filter(|keys| !keys.is_empty()));
        let sampled = Batch::concat(&batches)?;
        let Some((partitions, keys)) = sampled.columns().split_last() else { return Ok(Self::default()) };
        let keys = Batch::new(keys.to_vec(), sampled.rows());
        let weights: Vec<usize> =
            samples.iter().flat_map(|sample| std::iter::repeat_n(sample.weight, sample.keys.rows())).collect();

        let order = match channel.partitioning {
            Partitioning::Range => key_order(&channel.order),
            _ => (0..keys.width()).map(SortKey::ascending).collect(),
        };
        let sorted = sort_rows(&keys, &order);
        let starts = group_starts(keys.take(&sorted).columns(), keys.rows());
        let mut bars: Vec<Bar> = vec![];
        for (&key, is_start) in sorted.iter().zip(&starts) {
            let rows = weights[key as usize];
            match bars.last_mut() {
                Some(bar) if !is_start => (bar.hits, bar.rows) = (bar.hits + 1, bar.rows + rows),
                _ => bars.push(Bar { key, partition: partition_at(partitions, key), hits: 1, rows }),
            }
        }
        Ok(Self { keys, bars })
    }

    /// The rows that the sample stands for.
    pub fn sampled_rows(&self) -> usize {
        self.bars.iter().map(|bar| bar.rows).sum()
    }

    /// The bar's key, as a batch of one row.
    pub fn key(&self, bar: &Bar) -> Batch {
        self.keys.take(&[bar.key])
    }

    /// Up to `count` of the keys that were sampled more than once, the most frequent first.
    pub fn hottest(&self, count: usize) -> Vec<Bar> {
        let mut repeated = Vec::from_iter(self.bars.iter().copied().filter(|bar| bar.hits > 1));
        repeated.sort_by_key(|bar| std::cmp::Reverse(bar.rows));
        repeated.truncate(count);
        repeated
    }
}

fn partition_at(partitions: &Column, row: u32) -> usize {
    partitions.ints().value(row as usize) as usize
}
