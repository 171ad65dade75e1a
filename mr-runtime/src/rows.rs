//! A statement's result, which outlives the statement.

use std::collections::VecDeque;
use std::sync::Arc;

use mr_core::{Batch, Result};

use crate::Resources;
use crate::cluster::Cluster;
use crate::run::Run;

/// What one thread reads at a time, which is a few milliseconds of printing.
const BATCHES_PER_CHUNK: usize = 16;

/// Rows that wait to be fetched, in memory or in spill files. They need no table, thread or task meanwhile.
pub struct Rows {
    /// Declared first, so that spill files go before their folder does.
    chunks: VecDeque<Run>,
    count: u64,
    resources: Arc<Resources>,
    /// It owns the files that Spark's tasks wrote.
    _cluster: Option<Arc<Cluster>>,
}

impl Rows {
    pub(crate) fn new(rows: Run, resources: Arc<Resources>, cluster: Option<Arc<Cluster>>) -> Self {
        let (chunks, count) = (rows.chunks(BATCHES_PER_CHUNK).collect(), rows.rows() as u64);
        Self { chunks, count, resources, _cluster: cluster }
    }

    /// How many there are, fetched or not.
    pub fn total(&self) -> u64 {
        self.count
    }

    /// The threads that the statement may use.
    pub fn threads(&self) -> usize {
        self.resources.budget.threads
    }

    /// The next batches, which are enough to keep the threads busy. There are none at the end.
    pub fn fetch(&mut self) -> Result<Vec<Batch>> {
        let chunks = Vec::from_iter(self.chunks.drain(..self.threads().min(self.chunks.len())));
        let threads = chunks.iter().filter(|chunk| chunk.is_spilled()).count();
        let storage = &*self.resources.storage;
        let read = mr_threads::map(chunks, threads, |chunk| chunk.read(storage).collect::<Result<Vec<_>>>());
        Ok(read.into_iter().collect::<Result<Vec<_>>>()?.concat())
    }

    /// Gives `visit` all that is left, in order.
    pub fn for_each(mut self, mut visit: impl FnMut(&[Batch]) -> Result<()>) -> Result<()> {
        while !self.chunks.is_empty() {
            visit(&self.fetch()?)?;
        }
        Ok(())
    }
}
