//! A list of batches that may outgrow memory.
//!
//! The first batches stay in memory, as a join reads them again and again. Later ones wait in a tail, which is spilled
//! as one file whenever it is full.

use mr_core::task::BatchStore;
use mr_core::{Batch, Result};

use super::SpillWriter;
use crate::buffer::{joined, unpinned};
use crate::run::Run;
use crate::task::Attempt;

/// However small the limit, a file is not worth making for less.
const MIN_TAIL_BYTES: usize = 32 << 10;

enum Stored {
    Held(Batch),
    Spilled(Run),
}

pub struct SpillingStore {
    attempt: Attempt,
    memory_limit: usize,
    batches: Vec<Stored>,
    /// The bytes pushed since the store was last empty.
    bytes: usize,
    tail_batches: usize,
    tail_bytes: usize,
}

impl SpillingStore {
    pub fn new(attempt: Attempt, memory_limit: usize) -> Self {
        Self { attempt, memory_limit, batches: vec![], bytes: 0, tail_batches: 0, tail_bytes: 0 }
    }

    fn spill_tail(&mut self) -> Result<()> {
        let mut writer = SpillWriter::create(&self.attempt, &[])?;
        let tail = self.batches.len() - self.tail_batches;
        for stored in &mut self.batches[tail..] {
            if let Stored::Held(batch) = stored
                && !batch.is_empty()
            {
                writer.write(batch)?;
                *stored = Stored::Spilled(writer.end_run()?);
            }
        }
        (self.tail_batches, self.tail_bytes) = (0, 0);
        writer.finish()
    }
}

impl BatchStore for SpillingStore {
    fn push(&mut self, batch: Batch) -> Result<()> {
        let (batch, bytes) = unpinned(batch);
        self.batches.push(Stored::Held(batch));
        self.bytes += bytes;
        let tail_limit = self.memory_limit / 4;
        if self.bytes > self.memory_limit - tail_limit {
            self.tail_batches += 1;
            self.tail_bytes += bytes;
        }
        if self.tail_bytes > tail_limit.max(MIN_TAIL_BYTES) { self.spill_tail() } else { Ok(()) }
    }

    fn batch_count(&self) -> usize {
        self.batches.len()
    }

    fn get(&mut self, position: usize) -> Result<Batch> {
        match &self.batches[position] {
            Stored::Held(batch) => Ok(batch.clone()),
            Stored::Spilled(run) => joined(run.clone().read(self.attempt.storage()).collect::<Result<_>>()?),
        }
    }

    fn clear(&mut self) {
        self.batches.clear();
        (self.bytes, self.tail_batches, self.tail_bytes) = (0, 0, 0);
    }
}
