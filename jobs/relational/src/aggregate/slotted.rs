//! Aggregation of rows that are sorted by a *slot*, a few bits of their key's hash, instead of by the key.
//!
//! Sorting by a small number is several times quicker than sorting strings. A slot's rows are adjacent, so its groups
//! are complete when the next slot starts. The table holds one batch's groups or one slot's, which is a 4,096th of the
//! reducer's, so it stays in the cache and never spills.
//!
//! States come out in the order of their slots, and with those as a last column, so that they can be grouped again.

use std::mem::take;

use itertools::Itertools;
use mr_core::report::counter;
use mr_core::task::{Flow, Task};
use mr_core::{BATCH_ROWS, Batch, ColumnExt, Result, column};

use super::{Accumulators, Aggregation, Emit, GroupMemory};
use crate::key_table::{KeyTable, Lookup};
use crate::operator::{Next, Operator, more};

pub struct SlotAggregate {
    keys: Vec<usize>,
    slot: usize,
    emit: Emit,
    /// Each group's, if states are emitted.
    group_slots: Vec<i64>,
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
            group_slots: vec![],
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
        if self.emit == Emit::States {
            self.group_slots.resize(self.table.len(), 0);
            let slots = batch.column(self.slot).ints().values().iter().zip(&self.lookup.numbers);
            slots.for_each(|(&slot, &group)| self.group_slots[group as usize] = slot);
        }
        self.accumulators.add(batch, &self.lookup.numbers)
    }

    fn flush(&mut self, next: Next) -> Result<Flow> {
        let mut groups = (0..self.table.len() as u32).collect_vec();
        self.task.count(counter::SORTED_AGGREGATION_OUTPUT_RECORDS, groups.len() as u64);
        let (mut keys, slots) = (Batch::new(self.table.take_keys()?, groups.len()), take(&mut self.group_slots));
        // The table numbers a key late if its hash collides with another's.
        if !slots.is_sorted() {
            groups.sort_by_key(|&group| slots[group as usize]);
            keys = keys.take(&groups);
        }
        let slots = (self.emit == Emit::States).then(|| column::ints(slots, None));
        for (keys, groups) in keys.chunks(BATCH_ROWS).zip(groups.chunks(BATCH_ROWS)) {
            let rows = keys.extended(self.accumulators.columns(groups, self.emit)?);
            more!(next(rows.extended(slots.as_ref().map(|slots| column::take(slots, groups)))));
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
