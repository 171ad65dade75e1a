//! Whole partitions, held as blocks of rows that may have spilled. Rows are numbered from the segment's start.
//!
//! Two bits for each row stay in memory: whether it starts a partition, and whether it starts a run of peers, which
//! are rows that tie in the window's order.

use std::cell::OnceCell;
use std::collections::VecDeque;
use std::ops::Range;

use arrow_array::Array;
use arrow_buffer::{BooleanBuffer, BooleanBufferBuilder};
use mr_core::column::{self, NO_ROW};
use mr_core::task::BatchStore;
use mr_core::{BATCH_ROWS, Batch, Column, Result};

/// A block is closed once it has this many rows. Tests use tiny blocks, so that a few rows cross many of them.
const BLOCK_ROWS: usize = if cfg!(test) { 5 } else { BATCH_ROWS };

/// Or once it takes this much.
const BLOCK_BYTES: usize = 1 << 20;

/// Blocks kept after they were read back. The edges of a few frames can move through a segment without rereading.
const CACHED_BLOCKS: usize = 8;

/// The rows from `start` up to, but not including, `end`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Span {
    pub start: usize,
    pub end: usize,
}

impl Span {
    pub fn len(self) -> usize {
        self.end - self.start
    }

    pub fn rows(self) -> Range<usize> {
        self.start..self.end
    }

    pub fn contains(self, row: usize) -> bool {
        self.start <= row && row < self.end
    }
}

/// Rows with their two bits.
pub struct MarkedRows {
    pub rows: Batch,
    pub partition_starts: BooleanBuffer,
    pub peer_starts: BooleanBuffer,
}

/// A segment that is still growing.
pub struct SegmentBuilder {
    /// All blocks but the last, which usually is the only one and so is never stored.
    store: Box<dyn BatchStore>,
    last_block: Vec<Batch>,
    last_bytes: usize,
    block_starts: Vec<usize>,
    partition_starts: BooleanBufferBuilder,
    peer_starts: BooleanBufferBuilder,
}

impl SegmentBuilder {
    pub fn new(store: Box<dyn BatchStore>) -> Self {
        let bits = || BooleanBufferBuilder::new(BATCH_ROWS);
        Self {
            store,
            last_block: vec![],
            last_bytes: 0,
            block_starts: vec![0],
            partition_starts: bits(),
            peer_starts: bits(),
        }
    }

    pub fn append(&mut self, marked: &MarkedRows, rows: Range<usize>) -> Result<()> {
        if rows.is_empty() {
            return Ok(());
        }
        let length = self.partition_starts.len();
        if length - self.block_starts[self.store.batch_count()] >= BLOCK_ROWS || self.last_bytes >= BLOCK_BYTES {
            self.store.push(Batch::concat(&std::mem::take(&mut self.last_block))?)?;
            self.block_starts.push(length);
            self.last_bytes = 0;
        }
        self.partition_starts.append_buffer(&marked.partition_starts.slice(rows.start, rows.len()));
        self.peer_starts.append_buffer(&marked.peer_starts.slice(rows.start, rows.len()));
        let rows = marked.rows.slice(rows);
        self.last_bytes += rows.memory_size();
        self.last_block.push(rows);
        Ok(())
    }

    pub fn finish(mut self) -> Result<Segment> {
        if !self.last_block.is_empty() {
            self.block_starts.push(self.partition_starts.len());
        }
        Ok(Segment {
            last_block: Batch::concat(&self.last_block)?,
            store: self.store,
            block_starts: self.block_starts,
            cache: VecDeque::new(),
            partition_starts: self.partition_starts.finish(),
            peer_starts: self.peer_starts.finish(),
        })
    }
}

pub struct Segment {
    store: Box<dyn BatchStore>,
    last_block: Batch,
    /// Where each block starts, and then where the last one ends.
    block_starts: Vec<usize>,
    cache: VecDeque<(usize, Batch)>,
    partition_starts: BooleanBuffer,
    peer_starts: BooleanBuffer,
}

impl Segment {
    pub fn block_count(&self) -> usize {
        self.block_starts.len() - 1
    }

    /// The number of the block that holds `row`. For the end of the segment, that is the number of blocks.
    pub fn block_at(&self, row: usize) -> usize {
        self.block_starts.partition_point(|&start| start <= row) - 1
    }

    pub fn span(&self, blocks: Range<usize>) -> Span {
        Span { start: self.block_starts[blocks.start], end: self.block_starts[blocks.end] }
    }

    /// A block's rows, and their numbers.
    pub fn read(&mut self, block: usize) -> Result<(Batch, Span)> {
        let span = self.span(block..block + 1);
        if block == self.store.batch_count() {
            return Ok((self.last_block.clone(), span));
        }
        let rows = match self.cache.iter().position(|(cached, _)| *cached == block).and_then(|at| self.cache.remove(at))
        {
            Some((_, rows)) => rows,
            None => self.store.get(block)?,
        };
        self.cache.push_front((block, rows.clone()));
        self.cache.truncate(CACHED_BLOCKS);
        Ok((rows, span))
    }

    pub fn partition_starts(&self) -> &BooleanBuffer {
        &self.partition_starts
    }

    pub fn peer_starts(&self) -> &BooleanBuffer {
        &self.peer_starts
    }

    /// The values of a column at `rows`, which should ascend. `None` gives NULL.
    pub fn gather(&mut self, column: usize, rows: impl Iterator<Item = Option<usize>>) -> Result<Column> {
        let (mut block, mut span) = self.read(self.block_count() - 1)?;
        let (mut pieces, mut picks) = (vec![], Vec::with_capacity(rows.size_hint().0));
        for row in rows {
            if let Some(row) = row.filter(|&row| !span.contains(row)) {
                pieces.push(column::take_or_null(block.column(column), &picks));
                picks.clear();
                (block, span) = self.read(self.block_at(row))?;
            }
            picks.push(row.map_or(NO_ROW, |row| (row - span.start) as u32));
        }
        pieces.push(column::take_or_null(block.column(column), &picks));
        column::concat(&pieces)
    }

    /// A bit for each row of the segment, set where the column is not NULL.
    pub fn valid_rows(&mut self, column: usize) -> Result<BooleanBuffer> {
        let mut valid = BooleanBufferBuilder::new(self.partition_starts.len());
        for block in 0..self.block_count() {
            let (rows, span) = self.read(block)?;
            match rows.column(column).nulls() {
                Some(nulls) => valid.append_buffer(nulls.inner()),
                None => valid.append_n(span.len(), true),
            }
        }
        Ok(valid.finish())
    }

    /// Rows that lie in one block.
    pub fn rows(&mut self, rows: Span) -> Result<Batch> {
        let (block, span) = self.read(self.block_at(rows.start))?;
        Ok(block.slice(rows.start - span.start..rows.end - span.start))
    }

    pub fn walk(&self) -> Walk {
        Walk { row: 0, partitions: Runs::new(&self.partition_starts), peers: Runs::new(&self.peer_starts) }
    }
}

/// Goes through a segment's rows in order.
pub struct Walk {
    row: usize,
    partitions: Runs,
    peers: Runs,
}

impl Walk {
    pub fn next(&mut self, segment: &Segment, most_rows: usize) -> Option<Block> {
        let block_end = *segment.block_starts.get(segment.block_at(self.row) + 1)?;
        let rows = Span { start: self.row, end: block_end.min(self.row.saturating_add(most_rows)) };
        self.row = rows.end;
        Some(Block { rows, partitions: self.partitions.next(rows), peers: self.peers.next(rows) })
    }
}

/// The rows for which a call is to make results next: a block, or a part of one.
pub struct Block {
    pub rows: Span,
    partitions: RunsInBlock,
    peers: RunsInBlock,
}

impl Block {
    /// The partition of each row.
    pub fn partitions(&self) -> &[Span] {
        self.partitions.of_rows(self.rows)
    }

    /// The peers of each row, itself included.
    pub fn peers(&self) -> &[Span] {
        self.peers.of_rows(self.rows)
    }
}

/// Walks the runs of rows whose starts are marked in a bitmap, reading each bit at most twice.
struct Runs {
    starts: BooleanBuffer,
    /// The run that holds the last row of the block before.
    last: Span,
}

impl Runs {
    fn new(starts: &BooleanBuffer) -> Self {
        Self { starts: starts.clone(), last: Span::default() }
    }

    fn next(&mut self, rows: Span) -> RunsInBlock {
        let starts = self.starts.slice(rows.start, rows.len());
        let first_start = self.last.start;
        if let Some(start) = starts.set_indices().last() {
            let later = self.starts.slice(rows.end, self.starts.len() - rows.end);
            let end = rows.end + later.set_indices().next().unwrap_or(later.len());
            self.last = Span { start: rows.start + start, end };
        }
        RunsInBlock { starts, outer: Span { start: first_start, end: self.last.end }, spans: OnceCell::new() }
    }
}

struct RunsInBlock {
    starts: BooleanBuffer,
    /// From the start of the run that is open before the block to the end of the block's last run.
    outer: Span,
    spans: OnceCell<Vec<Span>>,
}

impl RunsInBlock {
    /// Spreads starts forwards and ends backwards. Runs are short and uneven, so a loop for each would mispredict.
    fn of_rows(&self, rows: Span) -> &[Span] {
        self.spans.get_or_init(|| {
            let mut start = self.outer.start;
            let forwards = self.starts.iter().zip(rows.rows()).map(|(is_start, row)| {
                start = std::hint::select_unpredictable(is_start, row, start);
                Span { start, end: 0 }
            });
            let mut spans: Vec<Span> = forwards.collect();
            let mut end = self.outer.end;
            for (span, row) in spans.iter_mut().zip(rows.rows()).rev() {
                span.end = end;
                end = std::hint::select_unpredictable(span.start == row, row, end);
            }
            spans
        })
    }
}
