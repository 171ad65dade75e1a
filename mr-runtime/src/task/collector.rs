//! Sends what a task emits on its way.

use mr_core::task::{Collector, Target, TaskContext};
use mr_core::{Batch, Error, Result};

use super::Attempt;
use crate::output::Outputs;
use crate::shuffle::ShuffleWriter;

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
        match (target, &mut self.shuffle) {
            (Target::Output(output), _) => self.outputs.write(output, batch),
            (Target::Channel(channel), Some(shuffle)) => shuffle.write(channel, batch),
            (Target::Channel(_), None) => Err(Error::internal("a reducer emits to a channel")),
        }
    }
}
