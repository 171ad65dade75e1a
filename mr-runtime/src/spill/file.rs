//! Spill files.
//!
//! ```text
//! file    = segment*        one for each run that was spilled together, such as one for each reducer
//! segment = block*          see `codec`
//! ```
//!
//! A segment's index is a [`Segment`]. It travels with the task that reads the rows instead of lying in the file, so
//! fetching a block takes one ranged read.
//!
//! # Invariants
//!
//! - One attempt writes a file, which never changes once finished and is not read before.
//! - A file is open only while a block is read, so no merge runs out of descriptors.
//! - A file is removed with the last segment that lies in it. One that a cluster shares goes with its folder.

use std::ops::Range;
use std::sync::Arc;

use mr_core::column::Buffer;
use mr_core::key::SortKey;
use mr_core::report::counter::{SPILLED_BYTES, SPILLED_RECORDS};
use mr_core::task::TaskContext;
use mr_core::{BATCH_ROWS, Batch, Error, Result};
use mr_storage::{Storage, WriteFile};
use serde::{Deserialize, Serialize};

use super::codec;
use crate::buffer::BatchBuffer;
use crate::cluster::Folders;
use crate::run::{Bound, Run, key_columns, key_order};
use crate::task::Attempt;

/// A sorted run's blocks are this share of a task's merging memory, so that about a hundred runs merge in one pass.
const BLOCKS_IN_MERGE_MEMORY: usize = 256;

/// Below this, opening the file costs more than reading the block.
const MIN_MERGED_BLOCK_BYTES: usize = 8 << 10;

/// Past this, more memory goes to merging more runs at once.
const MAX_MERGED_BLOCK_BYTES: usize = 64 << 10;

/// Rows in no order are read one block at a time, so theirs only have to stay in the cache.
const UNMERGED_BLOCK_BYTES: usize = 256 << 10;

/// An index holds keys of up to this share of a block. Longer ones would keep much of what was spilled in memory.
const BLOCK_BYTES_PER_KEY_BYTE: usize = 32;

/// Small blocks are written together, up to this size.
const WRITE_BYTES: usize = 128 << 10;

/// What reducers are done with can go only a file at a time. Going early, it mostly never reaches the disk, and its
/// pages of the system's cache serve the output. So a run starts a file of its own after this much of other runs.
const SHARED_FILE_BYTES: u64 = 512 << 10;

/// A long run goes on in another file after this much, since ranges of it go to several reducers.
const FILE_BYTES: u64 = 16 << 20;

/// A request to S3 takes tens of milliseconds, so it fetches a segment's next blocks too, up to this size.
const REQUEST_BYTES: usize = 1 << 20;

/// The blocks that were fetched ahead of a segment's reader.
#[derive(Default)]
pub struct Fetched(Option<Buffer>);

#[derive(Serialize, Deserialize)]
struct SpillFile {
    path: String,
    /// A copy in another process does not own the file.
    #[serde(skip)]
    owner: Option<Arc<dyn Storage>>,
}

impl Drop for SpillFile {
    fn drop(&mut self) {
        // What cannot be removed now goes with the scratch folder.
        let _ = self.owner.as_ref().map(|storage| storage.remove(&self.path));
    }
}

#[derive(Serialize, Deserialize)]
struct Block {
    offset: u64,
    bytes: usize,
    /// Counted from the segment's start.
    rows: Range<usize>,
}

impl Block {
    fn end(&self) -> u64 {
        self.offset + self.bytes as u64
    }
}

#[derive(Serialize, Deserialize)]
pub struct Segment {
    file: Arc<SpillFile>,
    blocks: Vec<Block>,
    /// The key of each block's first row, up to the first key that is too long to keep.
    #[serde(with = "codec")]
    first_keys: Batch,
    /// What the rows take in memory.
    bytes: usize,
}

impl Segment {
    pub fn rows(&self) -> usize {
        self.blocks.last().map_or(0, |block| block.rows.end)
    }

    pub fn bytes(&self) -> usize {
        self.bytes
    }

    /// The first row of each block.
    pub fn block_starts(&self) -> impl Iterator<Item = usize> {
        self.blocks.iter().map(|block| block.rows.start)
    }

    /// The most memory that one fetch takes, once decoded.
    pub fn largest_read(&self) -> usize {
        let row_bytes = self.bytes.div_ceil(self.rows().max(1));
        let sizes = || self.blocks.iter().map(|block| block.bytes.max(block.rows.len() * row_bytes));
        let largest = sizes().max().unwrap_or(0);
        if mr_storage::path::is_url(&self.file.path) {
            largest.max(sizes().sum::<usize>().min(REQUEST_BYTES))
        } else {
            largest
        }
    }

    /// As many of `rows` as lie in one block with the first of them. `fetched` is kept from one call to the next.
    pub fn read_first_block(&self, rows: Range<usize>, fetched: &mut Fetched, storage: &dyn Storage) -> Result<Batch> {
        let blocks = &self.blocks[self.blocks.partition_point(|block| block.rows.end <= rows.start)..];
        let block = &blocks[0];
        if fetched.0.is_none() {
            let ahead = if mr_storage::path::is_url(&self.file.path) { REQUEST_BYTES as u64 } else { 0 };
            let is_wanted = |next: &&Block| next.rows.start < rows.end && next.end() - block.offset <= ahead;
            let last = blocks.iter().take_while(is_wanted).last().unwrap_or(block);
            fetched.0 = Some(self.fetch(block.offset..last.end(), storage)?);
        }
        let bytes = fetched.0.take().unwrap_or_default();
        fetched.0 = (bytes.len() > block.bytes).then(|| bytes.slice(block.bytes));
        let within = rows.start - block.rows.start..rows.end.min(block.rows.end) - block.rows.start;
        Ok(self.decode(block, &bytes)?.slice(within))
    }

    /// How many rows come before `bound`.
    pub fn position(&self, bound: &Bound, storage: &dyn Storage) -> Result<usize> {
        let indexed = self.first_keys.rows();
        let started_before = if indexed > 0 { bound.position(&self.first_keys, &key_order(bound.order)) } else { 0 };
        let end = if started_before < indexed { started_before } else { self.blocks.len() };
        // A binary search through the blocks that may hold the bound, which is one if the index has all their keys.
        let (mut blocks, mut position) = (&self.blocks[started_before.saturating_sub(1)..end], 0);
        while let Some(block) = blocks.get(blocks.len() / 2) {
            let rows = self.decode(block, &self.fetch(block.offset..block.end(), storage)?)?;
            let before = bound.position(&rows, bound.order);
            if before == 0 {
                blocks = &blocks[..blocks.len() / 2];
            } else {
                (blocks, position) = (&blocks[blocks.len() / 2 + 1..], block.rows.start + before);
            }
        }
        Ok(position)
    }

    fn fetch(&self, range: Range<u64>, storage: &dyn Storage) -> Result<Buffer> {
        let mut buffer = vec![0; (range.end - range.start) as usize];
        storage.read_once(&self.file.path, range.start, &mut buffer)?;
        Ok(Buffer::from_vec(buffer))
    }

    /// `bytes` start with the block.
    fn decode(&self, block: &Block, bytes: &Buffer) -> Result<Batch> {
        let path = &self.file.path;
        codec::decode(&bytes.slice_with_length(0, block.bytes))
            .filter(|batch| batch.rows() == block.rows.len())
            .ok_or_else(|| {
                Error::io(
                    format_args!("cannot read {path}"),
                    format_args!("the block at byte {} is damaged", block.offset),
                )
            })
    }
}

pub struct SpillWriter {
    attempt: Attempt,
    out: Box<dyn WriteFile>,
    file: Arc<SpillFile>,
    key_columns: Vec<usize>,
    block_bytes: usize,
    written: u64,
    unwritten: Vec<u8>,
    /// The segment in hand.
    blocks: Vec<Block>,
    first_keys: BatchBuffer,
    bytes: usize,
}

impl SpillWriter {
    /// `order` is the one that the runs are in, if any.
    pub fn create(attempt: &Attempt, order: &[SortKey]) -> Result<Self> {
        let storage = &attempt.resources.storage;
        let file = SpillFile { path: attempt.resources.scratch.new_path()?, owner: Some(storage.clone()) };
        Ok(Self::new(attempt, order, storage.create(&file.path)?, file))
    }

    /// The same for rows that other tasks will read. On a cluster, they go to one of its shared folders.
    pub fn for_other_tasks(attempt: &Attempt, order: &[SortKey], folder: fn(&Folders) -> &String) -> Result<Self> {
        let Some(worker) = &attempt.resources.worker else { return Self::create(attempt, order) };
        let path = worker.new_path(folder(&worker.folders), attempt.id);
        Ok(Self::new(attempt, order, attempt.create_file(&path)?, SpillFile { path, owner: None }))
    }

    fn new(attempt: &Attempt, order: &[SortKey], out: Box<dyn WriteFile>, file: SpillFile) -> Self {
        Self {
            attempt: attempt.clone(),
            out,
            file: Arc::new(file),
            key_columns: key_columns(order),
            block_bytes: match order {
                [] => UNMERGED_BLOCK_BYTES,
                _ => (attempt.budget.shuffle / BLOCKS_IN_MERGE_MEMORY)
                    .clamp(MIN_MERGED_BLOCK_BYTES, MAX_MERGED_BLOCK_BYTES),
            },
            written: 0,
            unwritten: vec![],
            blocks: vec![],
            first_keys: BatchBuffer::default(),
            bytes: 0,
        }
    }

    /// A shared file is no sign that memory ran short, so it does not count as a spill.
    fn count(&self, counter: &str, amount: u64) {
        if self.file.owner.is_some() {
            self.attempt.count(counter, amount);
        }
    }

    /// Adds rows to the run in hand.
    pub fn write(&mut self, batch: &Batch) -> Result<()> {
        self.attempt.check_cancelled()?;
        self.count(SPILLED_RECORDS, batch.rows() as u64);
        let bytes = batch.memory_size();
        self.bytes += bytes;
        let blocks = bytes.div_ceil(self.block_bytes).max(batch.rows().div_ceil(2 * BATCH_ROWS)).max(1);
        batch.chunks(batch.rows().div_ceil(blocks).max(1)).try_for_each(|rows| self.write_block(&rows))
    }

    fn write_block(&mut self, batch: &Batch) -> Result<()> {
        let start = self.unwritten.len();
        codec::encode(batch, &mut self.unwritten);
        let first_row = self.blocks.last().map_or(0, |block| block.rows.end);
        self.blocks.push(Block {
            offset: self.written + start as u64,
            bytes: self.unwritten.len() - start,
            rows: first_row..first_row + batch.rows(),
        });
        let key = batch.project(&self.key_columns).take(&[0]);
        let is_short = key.memory_size() <= self.block_bytes / BLOCK_BYTES_PER_KEY_BYTE;
        if is_short && self.first_keys.rows() + 1 == self.blocks.len() {
            self.first_keys.push(key.compact());
        }
        if self.unwritten.len() >= WRITE_BYTES { self.flush() } else { Ok(()) }
    }

    fn flush(&mut self) -> Result<()> {
        self.out.write(&self.unwritten)?;
        self.written += self.unwritten.len() as u64;
        self.unwritten.clear();
        Ok(())
    }

    /// Ends the run in hand. It can be read after [`Self::finish`].
    pub fn end_run(&mut self) -> Result<Run> {
        self.end_segment().map(Run::spilled)
    }

    pub(super) fn end_segment(&mut self) -> Result<Segment> {
        Ok(Segment {
            file: self.file.clone(),
            blocks: std::mem::take(&mut self.blocks),
            first_keys: self.first_keys.take()?.compact(),
            bytes: std::mem::take(&mut self.bytes),
        })
    }

    /// Writes a whole run, going on in a new file whenever the one in hand is large.
    pub fn write_run(&mut self, batches: impl IntoIterator<Item = Result<Batch>>) -> Result<Run> {
        let mut run = Run::default();
        let mut most = SHARED_FILE_BYTES;
        for batch in batches {
            if self.file.owner.is_some() && self.written >= most {
                run.append(self.end_run()?);
                let (key_columns, block_bytes) = (self.key_columns.clone(), self.block_bytes);
                let next = Self { key_columns, block_bytes, ..Self::create(&self.attempt, &[])? };
                std::mem::replace(self, next).finish()?;
            }
            most = FILE_BYTES;
            self.write(&batch?)?;
        }
        run.append(self.end_run()?);
        Ok(run)
    }

    pub fn finish(mut self) -> Result<()> {
        self.flush()?;
        self.count(SPILLED_BYTES, self.written);
        self.out.finish(false)
    }
}
