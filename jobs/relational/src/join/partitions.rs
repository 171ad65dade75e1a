//! One side's rows, split by their keys' hashes and stored, spilling if need be.

use mr_core::key::hash_rows;
use mr_core::task::{BatchStore, Task};
use mr_core::{BATCH_ROWS, Batch, Result};

use super::order::order_by_number;

/// Each split goes by the next bits of the hash, so sixteen splits part any two hashes.
const BITS: usize = 4;
pub(super) const PARTITIONS: usize = 1 << BITS;

/// Any odd number. The shuffle has used some bits of the hash, and multiplying by it mixes the others in.
const MULTIPLIER: u64 = 0xD1B5_4A32_D192_ED03;

pub(super) struct Partitions {
    keys: Vec<usize>,
    /// How often these rows have been split before.
    depth: usize,
    /// All partitions share it, so that its files are few and large.
    store: Box<dyn BatchStore>,
    partitions: [Partition; PARTITIONS],
    /// Rows wait until there is a batch for each partition, or they take `memory` bytes.
    waiting: Vec<Batch>,
    waiting_rows: usize,
    waiting_bytes: usize,
    memory: usize,
    task: Task,
}

#[derive(Default)]
struct Partition {
    /// Of its batches in the store.
    positions: Vec<usize>,
    hashes: Hashes,
    rows: usize,
    bytes: usize,
}

/// What a partition's keys hash to.
#[derive(Clone, Copy, Default, PartialEq)]
pub(super) enum Hashes {
    #[default]
    None,
    One(u64),
    Several,
}

impl Hashes {
    pub fn union(self, other: Self) -> Self {
        match (self, other) {
            (Self::None, hashes) | (hashes, Self::None) => hashes,
            _ if self == other => self,
            _ => Self::Several,
        }
    }
}

impl Partitions {
    /// The store keeps up to `stored` bytes in memory. Splitting takes about `splitting` more, until the last flush.
    pub fn new(keys: &[usize], depth: usize, stored: usize, splitting: usize, task: &Task) -> Self {
        Self {
            keys: keys.to_vec(),
            depth,
            store: task.store(stored),
            partitions: Default::default(),
            waiting: vec![],
            waiting_rows: 0,
            waiting_bytes: 0,
            // The rows are copied into one batch, and from that into their partitions.
            memory: splitting / 3,
            task: task.clone(),
        }
    }

    pub fn add(&mut self, batch: Batch) -> Result<()> {
        self.waiting_rows += batch.rows();
        self.waiting_bytes += batch.memory_size();
        self.waiting.push(batch.compact());
        if self.waiting_rows >= PARTITIONS * BATCH_ROWS || self.waiting_bytes >= self.memory {
            self.flush()?;
        }
        Ok(())
    }

    /// Comes after the last [`Self::add`].
    pub fn flush(&mut self) -> Result<()> {
        self.task.check_cancelled()?;
        let rows = Batch::concat(&std::mem::take(&mut self.waiting))?;
        (self.waiting_rows, self.waiting_bytes) = (0, 0);
        if rows.is_empty() {
            return Ok(());
        }
        let mut hashes = vec![];
        hash_rows(rows.project(&self.keys).columns(), rows.rows(), &mut hashes);
        let number = |hash: &u64| (hash.wrapping_mul(MULTIPLIER) << (BITS * self.depth) >> (64 - BITS)) as u32;
        let (starts, order) = order_by_number(&Vec::from_iter(hashes.iter().map(number)), PARTITIONS, 1);
        for (partition, ends) in self.partitions.iter_mut().zip(starts.windows(2)) {
            for own in order[ends[0] as usize..ends[1] as usize].chunks(2 * BATCH_ROWS) {
                let first = hashes[own[0] as usize];
                let is_uniform = own.iter().all(|&row| hashes[row as usize] == first);
                partition.hashes =
                    partition.hashes.union(if is_uniform { Hashes::One(first) } else { Hashes::Several });
                partition.positions.push(self.store.batch_count());
                let piece = rows.take(own).compact();
                partition.rows += piece.rows();
                partition.bytes += piece.memory_size();
                self.store.push(piece)?;
            }
        }
        Ok(())
    }

    pub fn hashes(&self, partition: usize) -> Hashes {
        self.partitions[partition].hashes
    }

    /// A partition's rows and their bytes.
    pub fn size(&self, partition: usize) -> (usize, usize) {
        (self.partitions[partition].rows, self.partitions[partition].bytes)
    }

    /// In batches that are never empty.
    pub fn read(&mut self, partition: usize) -> impl Iterator<Item = Result<Batch>> {
        let read = |&position| self.task.check_cancelled().and_then(|()| self.store.get(position));
        self.partitions[partition].positions.iter().map(read)
    }
}
