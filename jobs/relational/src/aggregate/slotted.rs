//! Aggregation of rows that come a *slot* at a time: see [`mr_core::job::Partitioning::Slots`].
//!
//! A slot's groups are complete when the next slot starts. The table holds one batch's groups or one slot's, which are a
//! small part of the reducer's, so it stays in the cache and never spills.

use itertools::Itertools;
use mr_core::report::counter;
use mr_core::task::{Flow, Task};
use mr_core::{BATCH_ROWS, Batch, ColumnExt, Result};

use super::{Accumulators, Aggregation, Emit, GroupMemory};
use crate::key_table::{KeyTable, Lookup};
use crate::operator::{Next, Operator, more};

pub struct SlotAggregate {
    keys: Vec<usize>,
    slot: usize,
    emit: Emit,
    table: KeyTable,
    lookup: Lookup,
    accumulators: Accumulators,
    /// The slot of the last row so far.
    open_slot: i64,
    group_memory: GroupMemory,
    task: Task,
}

impl SlotAggregate {
    /// `slot` is a position in the input.
    pub fn new(aggregation: &Aggregation, slot: usize, emit: Emit, task: &Task) -> Result<Self> {
        Ok(Self {
            keys: aggregation.keys.clone(),
            slot,
            emit,
            table: KeyTable::new(&aggregation.key_types),
            lookup: Lookup::default(),
            accumulators: Accumulators::new(&aggregation.calls)?,
            open_slot: 0,
            group_memory: GroupMemory::of(task),
            task: task.clone(),
        })
    }

    fn add(&mut self, batch: &Batch) -> Result<()> {
        if batch.is_empty() {
            return Ok(());
        }
        self.table.insert(&batch.project(&self.keys), &mut self.lookup);
        self.accumulators.resize(self.table.len());
        self.accumulators.add(batch, &self.lookup.numbers)
    }

    fn flush(&mut self, next: Next) -> Result<Flow> {
        let groups = (0..self.table.len() as u32).collect_vec();
        self.task.count(counter::SORTED_AGGREGATION_OUTPUT_RECORDS, groups.len() as u64);
        let keys = Batch::new(self.table.take_keys_for_as_many()?, groups.len());
        for (keys, groups) in keys.chunks(BATCH_ROWS).zip(groups.chunks(BATCH_ROWS)) {
            more!(next(keys.extended(self.accumulators.columns(groups, self.emit)?)));
        }
        self.accumulators.clear();
        Ok(Flow::More)
    }
}

impl Operator for SlotAggregate {
    fn push(&mut self, batch: Batch, next: Next) -> Result<Flow> {
        self.task.count(counter::SORTED_AGGREGATION_INPUT_RECORDS, batch.rows() as u64);
        let slots = batch.column(self.slot).ints().values();
        let last = slots[slots.len() - 1];
        let complete = slots.partition_point(|&slot| slot < last);
        if std::mem::replace(&mut self.open_slot, last) != last {
            self.add(&batch.slice(0..complete))?;
            more!(self.flush(next));
        }
        self.add(&batch.slice(complete..batch.rows()))?;
        // Only the open slot's groups are left. They are few, so it takes a huge one to reach the limit.
        self.group_memory.check(self.accumulators.memory()).map(|()| Flow::More)
    }

    fn finish(&mut self, next: Next) -> Result<()> {
        self.flush(next).map(drop)
    }
}
