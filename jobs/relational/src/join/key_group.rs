//! The rows of one key that may span many batches. The buffered ones are stored, spilling if need be, and the
//! streamed ones pass by a batch at a time. This is why the small table belongs on the buffered side.

use mr_core::task::{BatchStore, Flow, Task};
use mr_core::{Batch, Result};

use super::Alone;
use super::pairs::{Group, Pairer, Rows};
use crate::operator::{Next, more};

/// A task may run several joins and an aggregation, so one key's rows get this fraction of its memory.
const MEMORY_DIVISOR: usize = 4;

pub(super) struct KeyGroup {
    store: Box<dyn BatchStore>,
    /// For each stored batch, which rows have matched; empty unless that matters.
    matched: Vec<Vec<bool>>,
    /// False for a NULL key, whose rows come out alone or not at all.
    pub can_match: bool,
}

impl KeyGroup {
    pub fn new(task: &Task) -> Self {
        Self { store: task.store(task.memory_limit() / MEMORY_DIVISOR), matched: vec![], can_match: true }
    }

    /// All buffered rows come before any streamed one.
    pub fn buffer(&mut self, batch: Batch, pairer: &Pairer, next: Next) -> Result<Flow> {
        if !self.can_match {
            return pairer.alone(0, &batch, &vec![false; batch.rows()], next);
        }
        self.matched.push(flags(pairer.spec.buffered.alone, &batch));
        self.store.push(batch)?;
        Ok(Flow::More)
    }

    pub fn stream(&mut self, batch: Batch, pairer: &mut Pairer, next: Next) -> Result<Flow> {
        let mut streamed_matched = flags(pairer.spec.streamed.alone, &batch);
        for (position, matched) in self.matched.iter_mut().enumerate() {
            let buffered = self.store.get(position)?;
            let sides = [Rows(&buffered, None), Rows(&batch, None)];
            let all = [Group { buffered: 0..buffered.rows() as u32, streamed: 0..batch.rows() as u32 }];
            if matched.contains(&false) || streamed_matched.contains(&false) {
                pairer.mark(sides, &all, [matched, &mut streamed_matched])?;
            }
            more!(pairer.pairs(sides, &all, next));
        }
        pairer.alone(1, &batch, &streamed_matched, next)
    }

    pub fn close(&mut self, pairer: &Pairer, next: Next) -> Result<Flow> {
        let mut flow = Flow::More;
        for (position, matched) in self.matched.drain(..).enumerate() {
            if flow == Flow::More && !matched.is_empty() {
                flow = pairer.alone(0, &self.store.get(position)?, &matched, next)?;
            }
        }
        self.store.clear();
        Ok(flow)
    }
}

fn flags(alone: Alone, batch: &Batch) -> Vec<bool> {
    vec![false; if alone == Alone::Never { 0 } else { batch.rows() }]
}
