//! Sends what a task emits on its way.

use mr_core::task::{Collector, Target, TaskContext};
use mr_core::{Batch, Error, Result};

use super::Attempt;
use crate::output::Outputs;
use crate::shuffle::ShuffleWriter;

/// A larger batch goes on in slices. Its rows may share one long string, which sorting or writing would copy for each.
const BATCH_BYTES: usize = 4 << 20;

pub struct TaskCollector<'a> {
    pub attempt: &'a Attempt,
    pub shuffle: Option<ShuffleWriter<'a>>,
    pub outputs: Outputs<'a>,
    pub rows: u64,
}

impl Collector for TaskCollector<'_> {
    fn emit(&mut self, target: Target, batch: Batch) -> Result<()> {
        self.attempt.check_cancelled()?;
        if batch.is_empty() {
            return Ok(());
        }
        self.rows += batch.rows() as u64;
        match batch.memory_size().div_ceil(BATCH_BYTES) {
            0 | 1 => self.send(target, batch),
            slices => batch.chunks(batch.rows().div_ceil(slices)).try_for_each(|rows| self.send(target, rows)),
        }
    }
}

impl TaskCollector<'_> {
    fn send(&mut self, target: Target, batch: Batch) -> Result<()> {
        match (target, &mut self.shuffle) {
            (Target::Output(output), _) => self.outputs.write(output, batch),
            (Target::Channel(channel), Some(shuffle)) => shuffle.write(channel, batch),
            (Target::Channel(_), None) => Err(Error::internal("a reducer emits to a channel")),
        }
    }
}
