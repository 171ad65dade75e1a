//! One task's part of a dataset: in memory while the pool has room, and from then on in a spill file.
//! On a cluster, all of it is in the file.

use mr_core::task::TaskContext;
use mr_core::{BATCH_ROWS, Batch, Result};

use crate::buffer::{BatchBuffer, unpinned};
use crate::run::Run;
use crate::spill::SpillWriter;
use crate::task::Attempt;

/// Smaller batches are joined, so that the next job does not pay for a filter in this one.
const MIN_BATCH_ROWS: usize = BATCH_ROWS / 2;

/// Long rows make a batch large enough before that.
const MIN_BATCH_BYTES: usize = 128 << 10;

pub struct DatasetWriter<'a> {
    attempt: &'a Attempt,
    small: BatchBuffer,
    held: Run,
    spill: Option<Box<SpillWriter>>,
}

impl<'a> DatasetWriter<'a> {
    pub fn new(attempt: &'a Attempt) -> Self {
        Self { attempt, small: BatchBuffer::default(), held: Run::default(), spill: None }
    }

    pub fn write(&mut self, batch: Batch) -> Result<()> {
        if batch.rows() >= MIN_BATCH_ROWS {
            self.keep_small()?;
            return self.keep(&batch);
        }
        self.small.push(batch);
        let is_full = self.small.rows() >= MIN_BATCH_ROWS || self.small.bytes() >= MIN_BATCH_BYTES;
        if is_full { self.keep_small() } else { Ok(()) }
    }

    fn keep_small(&mut self) -> Result<()> {
        let batch = self.small.take()?;
        if batch.is_empty() { Ok(()) } else { self.keep(&batch) }
    }

    fn keep(&mut self, batch: &Batch) -> Result<()> {
        if let Some(spill) = &mut self.spill {
            return spill.write(batch);
        }
        let (batch, footprint) = unpinned(batch.compact());
        let Some(reservation) = self.attempt.pool().try_reserve(footprint).filter(|_| !self.attempt.is_remote()) else {
            let file = SpillWriter::for_other_tasks(self.attempt, &[], |folders| &folders.datasets)?;
            return self.spill.insert(file.into()).write(&batch);
        };
        let bytes = batch.memory_size();
        self.held.append(Run::held(batch, bytes, Some(reservation)));
        Ok(())
    }

    pub fn finish(mut self) -> Result<Run> {
        self.keep_small()?;
        self.attempt.resources.waiting.add([&self.held], &[]);
        if let Some(mut spill) = self.spill {
            self.held.append(spill.end_run()?);
            spill.finish()?;
        }
        Ok(self.held)
    }
}
