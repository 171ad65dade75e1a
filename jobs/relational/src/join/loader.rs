//! Gathering the rows that a join table will be made of.

use itertools::Itertools;
use mr_core::{Batch, Result, column};

use super::JoinSpec;
use super::index::Index;
use crate::key_table::ABSENT;

/// A table numbers its rows and its hash slots in 32 bits.
pub(super) const MOST_ROWS: usize = ABSENT as usize / 2;

/// A hash table takes several times the bytes of its keys, so repeats go once the rows take this fraction of the limit.
const THINNING_DIVISOR: usize = 16;

/// A semi join's rows lose their repeated keys whenever memory gets short.
pub(super) struct Loader<'a> {
    spec: &'a JoinSpec,
    threads: usize,
    batches: Vec<Batch>,
    rows: usize,
    bytes: usize,
    thin_out_from: usize,
}

impl<'a> Loader<'a> {
    pub fn new(spec: &'a JoinSpec, memory_limit: usize, threads: usize) -> Self {
        let thin_out_from = if spec.needs_only_keys() { memory_limit / THINNING_DIVISOR } else { usize::MAX };
        Self { spec, threads, batches: vec![Batch::nulls(&spec.buffered.types, 0)], rows: 0, bytes: 0, thin_out_from }
    }

    pub fn rows(&self) -> usize {
        self.rows
    }

    pub fn bytes(&self) -> usize {
        self.bytes
    }

    /// `batch` must be compact, take `bytes`, and have only rows that can match.
    pub fn add(&mut self, batch: Batch, bytes: usize) -> Result<()> {
        self.rows += batch.rows();
        self.bytes += bytes;
        self.batches.push(batch);
        if self.bytes > self.thin_out_from {
            let (rows, threads) = (self.take()?, mr_threads::worthwhile(self.threads, self.rows));
            let (index, numbers) = Index::build(&rows.project(&self.spec.buffered.keys), self.spec, threads);
            let distinct = index.first_of_each_key(&rows, &numbers);
            (self.rows, self.bytes) = (distinct.rows(), distinct.memory_size());
            self.thin_out_from = self.thin_out_from.max(2 * self.bytes);
            self.batches.push(distinct);
        }
        Ok(())
    }

    pub fn into_batches(self) -> Vec<Batch> {
        self.batches
    }

    /// All the rows in one batch.
    pub fn finish(mut self) -> Result<Batch> {
        self.take()
    }

    fn take(&mut self) -> Result<Batch> {
        let (batches, threads) = (std::mem::take(&mut self.batches), mr_threads::worthwhile(self.threads, self.rows));
        let joined =
            |at: usize| column::concat_on(threads, &batches.iter().map(|batch| batch.column(at)).collect_vec());
        Ok(Batch::new((0..batches[0].width()).map(joined).try_collect()?, self.rows))
    }
}
