//! A join table that one task has to itself, and which of its rows have matched.

use mr_core::task::Flow;
use mr_core::{BATCH_ROWS, Batch, Result};

use super::hash::Prober;
use super::index::found;
use super::order::order_by_number;
use super::pairs::{Group, Rows};
use super::{Alone, JoinSpec, JoinTable};
use crate::key_table::Lookup;
use crate::operator::{Next, more};

pub(super) struct FlaggedTable {
    table: JoinTable,
    /// Empty unless the table's rows come out alone.
    matched: Vec<bool>,
    waiting: Waiting,
    /// The bytes that may wait.
    memory: usize,
}

/// Streamed rows of a semi or anti join that emits the table's rows under a condition. Those look for a partner among
/// the streamed rows, which may take a pass over the table. So that pass waits for as many rows as the table has.
#[derive(Default)]
struct Waiting {
    batches: Vec<Batch>,
    /// Of each row's key.
    numbers: Vec<u32>,
    bytes: usize,
    lookup: Lookup,
}

impl FlaggedTable {
    pub fn new(table: JoinTable, spec: &JoinSpec, memory: usize) -> Self {
        let matched = spec.buffered.alone.flags(table.rows().len());
        Self { table, matched, waiting: Waiting::default(), memory }
    }

    /// Joins streamed rows that meet no other table, or never come out alone.
    pub fn join(&mut self, batch: Batch, prober: &mut Prober, next: Next) -> Result<Flow> {
        if prober.pairer.spec.buffered.alone == Alone::Never {
            return prober.join(&self.table, batch, next);
        }
        let mut matched = prober.pairer.spec.streamed.alone.flags(batch.rows());
        more!(self.join_part(&batch, &mut matched, prober, next));
        prober.pairer.alone(1, &batch, &matched, next)
    }

    /// Emits no streamed row alone, but flags those that match.
    pub fn join_part(&mut self, batch: &Batch, matched: &mut [bool], prober: &mut Prober, next: Next) -> Result<Flow> {
        let spec = &prober.pairer.spec;
        if spec.probing_side() == 1 || spec.condition.is_none() {
            return prober.join_part(&self.table, batch, [&mut self.matched, matched], next);
        }
        let waiting = &mut self.waiting;
        self.table.index().find(&batch.project(&spec.streamed.keys), &mut waiting.lookup);
        let found = found(&waiting.lookup.numbers);
        let rows = batch.filter(&found).compact();
        if rows.is_empty() {
            return Ok(Flow::More);
        }
        waiting.numbers.extend(found.set_indices().map(|row| waiting.lookup.numbers[row]));
        // They are copied into one batch, and that into the order of the keys.
        waiting.bytes += 2 * rows.memory_size() + rows.rows() * prober.pairer.index_bytes_per_row();
        waiting.batches.push(rows);
        if waiting.numbers.len() >= self.matched.len().max(BATCH_ROWS) || waiting.bytes >= self.memory {
            return self.join_waiting(prober, next);
        }
        Ok(Flow::More)
    }

    /// Emits the table's rows that come out alone.
    pub fn finish(&mut self, prober: &mut Prober, next: Next) -> Result<Flow> {
        more!(self.join_waiting(prober, next));
        prober.pairer.alone(0, self.table.rows().0, &self.matched, next)
    }

    fn join_waiting(&mut self, prober: &mut Prober, next: Next) -> Result<Flow> {
        let Waiting { batches, numbers, .. } = std::mem::take(&mut self.waiting);
        if batches.is_empty() {
            return Ok(Flow::More);
        }
        let (starts, order) = order_by_number(&numbers, self.table.index().number_limit(), 1);
        let streamed = Batch::concat(&batches)?;
        drop(batches);
        let streamed = streamed.take(&order);
        let keys = starts.windows(2).zip(0..).filter(|(ends, _)| ends[0] < ends[1]);
        let groups =
            keys.map(|(ends, number)| Group { buffered: self.table.rows_of(number), streamed: ends[0]..ends[1] });
        let (groups, sides) = (Vec::from_iter(groups), [self.table.rows(), Rows(&streamed, None)]);
        prober.pairer.join_parts(sides, &groups, [&mut self.matched, &mut []], next)
    }
}
