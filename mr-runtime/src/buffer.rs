//! Gathering small batches into a large one.

use mr_core::column::Buffer;
use mr_core::{Batch, Column, ColumnExt, Layout, Result};

/// What a column's own structures take, which counts when batches are tiny.
const COLUMN_OVERHEAD: usize = 160;

#[derive(Default)]
pub struct BatchBuffer {
    batches: Vec<Batch>,
    rows: usize,
    bytes: usize,
}

impl BatchBuffer {
    pub fn push(&mut self, batch: Batch) {
        let (batch, bytes) = unpinned(batch);
        self.rows += batch.rows();
        self.bytes += bytes;
        self.batches.push(batch);
    }

    pub fn rows(&self) -> usize {
        self.rows
    }

    pub fn bytes(&self) -> usize {
        self.bytes
    }

    /// Empties the buffer into one batch.
    pub fn take(&mut self) -> Result<Batch> {
        joined(std::mem::take(self).batches)
    }
}

/// Batches end to end, with no copy when there is just one.
pub fn joined(mut batches: Vec<Batch>) -> Result<Batch> {
    if batches.len() == 1 { Ok(batches.swap_remove(0)) } else { Batch::concat(&batches) }
}

/// What a batch takes beside its rows.
pub fn overhead(batch: &Batch) -> usize {
    batch.width().max(1) * COLUMN_OVERHEAD
}

/// The same rows, fit to be kept for a while, and the bytes that they hold.
///
/// A column is often a part of something larger: a block of input, or of a spill file. The rows are copied out unless
/// they use at least half of what they keep alive.
pub fn unpinned(batch: Batch) -> (Batch, usize) {
    let used = batch.memory_size() + overhead(&batch);
    let pinned = pinned_bytes(&batch);
    if pinned <= 2 * used {
        return (batch, used.max(pinned));
    }
    // Strings are the usual cause.
    let compact = batch.compact();
    match pinned_bytes(&compact) {
        pinned if pinned <= 2 * used => (compact, used.max(pinned)),
        _ => (compact.take(&Vec::from_iter(0..compact.rows() as u32)), used),
    }
}

fn pinned_bytes(batch: &Batch) -> usize {
    let mut allocations = vec![];
    batch.columns().iter().for_each(|column| list_allocations(column, &mut allocations));
    allocations.sort_unstable();
    allocations.dedup();
    allocations.iter().map(|&(_, bytes)| bytes).sum()
}

/// Adds the address and size of each allocation behind a column's values.
fn list_allocations(column: &Column, allocations: &mut Vec<(usize, usize)>) {
    let mut add = |buffer: &Buffer| allocations.push((buffer.data_ptr().addr().get(), buffer.capacity()));
    match column.layout() {
        Layout::Bool => add(column.bools().values().inner()),
        Layout::Int => add(column.ints().values().inner()),
        Layout::Float => add(column.floats().values().inner()),
        Layout::Wide => add(column.wides().values().inner()),
        Layout::Bytes => column.bytes().data_buffers().iter().chain([column.bytes().views().inner()]).for_each(add),
        Layout::List => list_allocations(column.lists().values(), allocations),
        Layout::Struct => column.structs().columns().iter().for_each(|field| list_allocations(field, allocations)),
    }
}

#[cfg(test)]
mod tests {
    use mr_core::column::{self, ViewBuilder};

    use super::*;

    #[test]
    fn a_few_rows_let_go_of_the_block_they_came_from() {
        let block = Buffer::from_vec(vec![b'x'; 100_000]);
        let mut strings = ViewBuilder::new(&block, 2);
        strings.extend([0..20, 50..90].into_iter());
        for column in [strings.finish(None), column::ints((0..10_000).collect(), None).slice(5, 2)] {
            let batch = Batch::new(vec![column], 2);
            let (kept, bytes) = unpinned(batch.clone());
            assert_eq!(kept, batch);
            assert!(pinned_bytes(&kept) <= bytes && bytes < 1000);
        }
    }
}
