//! The rows of one key that may span many batches. The buffered ones are stored, spilling if need be, and the
//! streamed ones pass by. This is why the small table belongs on the buffered side.
//!
//! The two sides meet a *block* at a time. That is one batch, unless a range index can spare most pairs: then it is as
//! much as memory holds, since each streamed row probes once for each buffered block. Blocks whose values lie
//! apart do not meet, which is most of them if the rows come sorted.

use std::ops::Range;

use itertools::Itertools;
use mr_core::task::{BatchStore, Flow, Task};
use mr_core::{Batch, Reservation, Result};

use super::candidates::MANY_ROWS;
use super::pairer::Pairer;
use super::pairs::{Group, Rows};
use super::range::{Extremes, Indexer};
use crate::operator::{Next, more};

/// A task may run several joins and an aggregation, so one key's stored rows get this fraction of its memory, and its
/// two blocks as much between them.
const MEMORY_DIVISOR: usize = 4;

pub(super) struct KeyGroup {
    store: Box<dyn BatchStore>,
    stored: Vec<Stored>,
    rows: usize,
    /// Which stored rows have matched; empty unless that matters.
    matched: Vec<bool>,
    /// Decided when the first streamed rows come, with what was borrowed for it.
    block_bytes: Option<(usize, Option<Reservation>)>,
    /// The streamed block so far.
    waiting: Vec<Batch>,
    waiting_bytes: usize,
    task: Task,
    /// False for a NULL key, whose rows come out alone or not at all.
    pub can_match: bool,
}

/// What is known of a stored batch without reading it.
struct Stored {
    first_row: usize,
    /// What it adds to a block.
    bytes: usize,
    extremes: Option<Extremes>,
}

impl KeyGroup {
    pub fn new(task: &Task) -> Self {
        Self {
            store: task.store(task.memory_limit() / MEMORY_DIVISOR),
            stored: vec![],
            rows: 0,
            matched: vec![],
            block_bytes: None,
            waiting: vec![],
            waiting_bytes: 0,
            task: task.clone(),
            can_match: true,
        }
    }

    /// All buffered rows come before any streamed one.
    pub fn buffer(&mut self, mut batch: Batch, pairer: &Pairer, next: Next) -> Result<Flow> {
        if !self.can_match {
            return pairer.unmatched(0, &batch, next);
        }
        if pairer.spec.needs_only_keys() {
            if self.rows > 0 {
                return Ok(Flow::More);
            }
            batch = batch.slice(0..1);
        }
        self.stored.push(Stored { first_row: self.rows, bytes: bytes_in_block(&batch, pairer), extremes: None });
        self.rows += batch.rows();
        self.matched.extend(pairer.spec.buffered.alone.flags(batch.rows()));
        self.store.push(batch)?;
        Ok(Flow::More)
    }

    pub fn stream(&mut self, batch: Batch, pairer: &mut Pairer, next: Next) -> Result<Flow> {
        if pairer.indexer.is_none() || self.rows < MANY_ROWS {
            let each_batch = (0..self.stored.len()).map(|position| position..position + 1);
            return self.pass(&batch, each_batch.collect(), pairer, next);
        }
        self.waiting_bytes += bytes_in_block(&batch, pairer);
        self.waiting.push(batch.compact());
        if self.waiting_bytes >= self.block_bytes() { self.pass_waiting(pairer, next) } else { Ok(Flow::More) }
    }

    pub fn close(&mut self, pairer: &mut Pairer, next: Next) -> Result<Flow> {
        let mut flow = self.pass_waiting(pairer, next)?;
        for (position, stored) in self.stored.drain(..).enumerate() {
            if flow == Flow::More && !self.matched.is_empty() {
                flow = pairer.alone(0, &self.store.get(position)?, &self.matched[stored.first_row..], next)?;
            }
        }
        self.store.clear();
        self.matched.clear();
        (self.rows, self.block_bytes) = (0, None);
        Ok(flow)
    }

    /// Enough for all stored rows, if the task has that much or the pool can lend it.
    fn block_bytes(&mut self) -> usize {
        if self.block_bytes.is_none() {
            let (own, pool) = (self.task.memory_limit() / MEMORY_DIVISOR / 2, self.task.pool());
            let all = self.stored_bytes();
            let mut larger = std::iter::successors(Some(all), |bytes| Some(bytes / 2)).take_while(|&bytes| bytes > own);
            let borrowed = larger.find_map(|bytes| Some((bytes, Some(pool.try_reserve(2 * (bytes - own))?))));
            self.block_bytes = borrowed.or(Some((all.min(own), None)));
        }
        self.block_bytes.as_ref().map_or(0, |(bytes, _)| *bytes)
    }

    fn pass_waiting(&mut self, pairer: &mut Pairer, next: Next) -> Result<Flow> {
        let Some(indexer) = pairer.indexer.as_mut().filter(|_| !self.waiting.is_empty()) else { return Ok(Flow::More) };
        let streamed = Batch::concat(&std::mem::take(&mut self.waiting))?;
        self.waiting_bytes = 0;
        let blocks = self.blocks_for(&streamed, indexer)?;
        self.pass(&streamed, blocks, pairer, next)
    }

    /// Joins `streamed` with all stored rows, given the blocks of those that may match.
    fn pass(&mut self, streamed: &Batch, blocks: Vec<Range<usize>>, pairer: &mut Pairer, next: Next) -> Result<Flow> {
        let mut streamed_matched = pairer.spec.streamed.alone.flags(streamed.rows());
        for block in blocks {
            let first = self.stored[block.start].first_row;
            let mut batches: Vec<_> = block.map(|position| self.store.get(position)).try_collect()?;
            let buffered = if batches.len() == 1 { batches.remove(0) } else { Batch::concat(&batches)? };
            drop(batches);
            let matched = self.matched.get_mut(first..first + buffered.rows()).unwrap_or_default();
            if pairer.spec.emits_pairs || matched.contains(&false) || streamed_matched.contains(&false) {
                let all = [Group { buffered: 0..buffered.rows() as u32, streamed: 0..streamed.rows() as u32 }];
                let sides = [Rows(&buffered, None), Rows(streamed, None)];
                more!(pairer.join_parts(sides, &all, [matched, &mut streamed_matched], next));
            }
        }
        pairer.alone(1, streamed, &streamed_matched, next)
    }

    /// Runs of stored batches that fit a block each, without those that cannot match `streamed`.
    fn blocks_for(&mut self, streamed: &Batch, indexer: &mut Indexer) -> Result<Vec<Range<usize>>> {
        let block_bytes = self.block_bytes();
        let fits_one = self.stored_bytes() <= block_bytes;
        let wanted = if fits_one { None } else { Some(indexer.extremes(1, streamed)?) };
        let (mut blocks, mut bytes): (Vec<Range<usize>>, _) = (vec![], 0);
        for (position, stored) in self.stored.iter_mut().enumerate() {
            if let Some(wanted) = &wanted {
                let own = match &stored.extremes {
                    Some(known) => known,
                    None => &*stored.extremes.insert(indexer.extremes(0, &self.store.get(position)?)?),
                };
                if !indexer.may_match([own, wanted]) {
                    continue;
                }
            }
            bytes += stored.bytes;
            match blocks.last_mut() {
                Some(block) if block.end == position && bytes <= block_bytes => block.end += 1,
                _ => {
                    blocks.push(position..position + 1);
                    bytes = stored.bytes;
                }
            }
        }
        Ok(blocks)
    }

    fn stored_bytes(&self) -> usize {
        self.stored.iter().map(|stored| stored.bytes).sum()
    }
}

/// The rows count twice, as they are copied into the block.
fn bytes_in_block(batch: &Batch, pairer: &Pairer) -> usize {
    pairer.indexer.as_ref().map_or(0, |indexer| 2 * batch.memory_size() + batch.rows() * indexer.bytes_per_row())
}
