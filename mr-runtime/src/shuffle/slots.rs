//! The hash exchange of a GROUP BY. Its partitions are *slots*, of which each reducer gets many, one after another.
//!
//! Nothing is sorted or merged. A row is copied once on its way into its slot, and a reducer reads it where it lies.

use mr_core::job::{Channel, Partitioning};
use mr_core::task::Batches;
use mr_core::{BATCH_ROWS, Batch, Result, column};
use mr_storage::Storage;

use super::deal::Partitions;
use crate::buffer::joined;
use crate::run::Run;
use crate::split::Load;

/// A mapper writes to all slots at once, which slows down with more than the first number. Larger inputs get more even
/// so, since a reducer holds a slot's groups in memory.
const FEWEST_SLOTS: u64 = 128;
const MOST_SLOTS: u64 = 4096;
const WORK_PER_SLOT: u64 = 32 << 20;

/// Shorter pieces are joined, as an operator has a cost for each batch.
const LEAST_BATCH_ROWS: usize = BATCH_ROWS / 8;

pub fn has_slots(channel: &Channel) -> bool {
    matches!(channel.partitioning, Partitioning::Slots(_))
}

pub fn count(input: Load, reducers: usize) -> usize {
    ((input.work / WORK_PER_SLOT).clamp(FEWEST_SLOTS, MOST_SLOTS) as usize).next_multiple_of(reducers)
}

/// Gives slot `n` to reducer `n` modulo their number, as one run.
pub fn deal(slots: Partitions, reducers: usize) -> Partitions {
    let mut dealt: Partitions = vec![vec![vec![]]; reducers];
    for (slot, runs) in slots.into_iter().enumerate() {
        dealt[slot % reducers][0].push(runs.into_iter().flatten().collect());
    }
    dealt
}

/// The rows of a reducer's slots, each with the number of its slot among those.
pub fn read<'a>(slots: &[Run], storage: &'a dyn Storage) -> Batches<'a> {
    let slots = slots.to_vec();
    let numbered = slots.into_iter().zip(0..).flat_map(move |(run, slot)| {
        let mut numbers = column::ints(vec![], None);
        run.read(storage).map(move |batch| {
            let batch = batch?;
            if numbers.len() < batch.rows() {
                numbers = column::ints(vec![slot; batch.rows()], None);
            }
            Ok(batch.clone().extended([numbers.slice(0, batch.rows())]))
        })
    });
    let mut batches = numbered.peekable();
    let is_short = |batch: &Result<Batch>| batch.as_ref().is_ok_and(|batch| batch.rows() < LEAST_BATCH_ROWS);
    Box::new(std::iter::from_fn(move || {
        let (mut pieces, mut rows) = (vec![], 0);
        while rows < BATCH_ROWS - LEAST_BATCH_ROWS
            && let Some(Ok(piece)) = batches.next_if(is_short)
        {
            rows += piece.rows();
            pieces.push(piece);
        }
        if pieces.is_empty() { batches.next() } else { Some(joined(pieces)) }
    }))
}
