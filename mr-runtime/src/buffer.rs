//! Gathering small batches into a large one.

use mr_core::{Batch, Column, ColumnExt, Layout, Result, column};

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

/// The bytes of a batch that holds nothing but its own rows.
pub fn footprint(batch: &Batch) -> usize {
    batch.memory_size() + overhead(batch)
}

fn overhead(batch: &Batch) -> usize {
    batch.width().max(1) * COLUMN_OVERHEAD
}

/// The same rows, fit to be kept for a while, and the bytes that they hold.
///
/// Strings are often views into a block of input. They are copied out unless they use at least half of it.
pub fn unpinned(batch: Batch) -> (Batch, usize) {
    let used = footprint(&batch);
    let mut blocks = vec![];
    batch.columns().iter().for_each(|column| list_blocks(column, &mut blocks));
    blocks.sort_unstable();
    blocks.dedup();
    let pinned: usize = blocks.iter().map(|&(_, bytes)| bytes).sum();
    if pinned > 2 * used { (batch.compact(), used) } else { (batch, used.max(pinned)) }
}

/// Adds the address and size of each allocation that a column may be using only a part of.
fn list_blocks(column: &Column, blocks: &mut Vec<(usize, usize)>) {
    let describe = |buffer: &column::Buffer| (buffer.data_ptr().addr().get(), buffer.capacity().max(buffer.len()));
    match column.layout() {
        Layout::Bytes => blocks.extend(column.bytes().data_buffers().iter().map(describe)),
        Layout::List => list_blocks(column.lists().values(), blocks),
        Layout::Struct => column.structs().columns().iter().for_each(|field| list_blocks(field, blocks)),
        _ => {}
    }
}
