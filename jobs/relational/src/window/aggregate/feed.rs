//! Feeding spans of a segment's rows to the groups of an accumulator, many spans in one call.

use arrow_buffer::{BooleanBuffer, BooleanBufferBuilder};
use mr_core::{BATCH_ROWS, Batch, Result};
use mr_expr::aggregate::{Accumulator, SeenValues};

use crate::aggregate::GroupMemory;
use crate::window::function::PlacedCall;
use crate::window::segment::{Segment, Span};

/// What DISTINCT does to a row whose arguments were seen before.
pub enum Repeats {
    Kept,
    /// Holds the rows that are the first of their kind in their partition.
    DroppedInPartition(BooleanBuffer),
    DroppedInGroup(SeenValues),
}

impl Repeats {
    pub fn dropped_in_partition(segment: &mut Segment, placed: &PlacedCall) -> Result<Self> {
        let starts = segment.partition_starts().clone();
        let mut firsts = BooleanBufferBuilder::new(starts.len());
        let (mut seen, mut partition) = (SeenValues::default(), 0);
        for block in 0..segment.block_count() {
            let (rows, span) = segment.read(block)?;
            let args = rows.project(&placed.args);
            for row in span.rows() {
                partition += u32::from(starts.value(row));
                firsts.append(seen.insert(partition, args.columns(), row - span.start));
            }
            placed.memory.check(seen.memory())?;
        }
        Ok(Self::DroppedInPartition(firsts.finish()))
    }
}

pub struct Feed {
    pub accumulator: Box<dyn Accumulator>,
    args: Vec<usize>,
    memory: GroupMemory,
    repeats: Repeats,
    /// The rows that wait to be fed, all from one block and numbered within it, and their groups.
    rows: Vec<u32>,
    groups: Vec<u32>,
}

impl Feed {
    pub fn new(accumulator: Box<dyn Accumulator>, placed: &PlacedCall, repeats: Repeats) -> Self {
        Self { accumulator, args: placed.args.clone(), memory: placed.memory, repeats, rows: vec![], groups: vec![] }
    }

    /// Starts again with this many empty groups.
    pub fn restart(&mut self, groups: usize) {
        self.accumulator.clear();
        self.accumulator.resize(groups);
        if let Repeats::DroppedInGroup(seen) = &mut self.repeats {
            *seen = SeenValues::default();
        }
    }

    /// Adds the rows of each span to its group.
    pub fn spans(&mut self, segment: &mut Segment, spans: impl Iterator<Item = (u32, Span)>) -> Result<()> {
        let (mut block, mut in_block) = (Batch::default(), Span::default());
        for (group, Span { mut start, end }) in spans {
            while start < end {
                if !in_block.contains(start) || self.rows.len() >= 2 * BATCH_ROWS {
                    self.flush(&block, in_block)?;
                    (block, in_block) = segment.read(segment.block_at(start))?;
                }
                let stop = end.min(in_block.end);
                self.rows.extend((start - in_block.start) as u32..(stop - in_block.start) as u32);
                self.groups.resize(self.rows.len(), group);
                start = stop;
            }
        }
        self.flush(&block, in_block)
    }

    fn flush(&mut self, block: &Batch, in_block: Span) -> Result<()> {
        if self.rows.is_empty() {
            return Ok(());
        }
        let args = block.project(&self.args);
        let Self { repeats, rows, groups, .. } = self;
        match repeats {
            Repeats::Kept => {}
            Repeats::DroppedInPartition(firsts) => retain(rows, groups, |row, _| firsts.value(in_block.start + row)),
            Repeats::DroppedInGroup(seen) => retain(rows, groups, |row, group| seen.insert(group, args.columns(), row)),
        }
        self.accumulator.update(groups, args.take(rows).columns())?;
        rows.clear();
        groups.clear();
        self.memory.check(self.accumulator.memory())
    }
}

fn retain(rows: &mut Vec<u32>, groups: &mut Vec<u32>, mut keep: impl FnMut(usize, u32) -> bool) {
    let pairs = rows.iter().copied().zip(groups.iter().copied());
    (*rows, *groups) = pairs.filter(|&(row, group)| keep(row as usize, group)).unzip();
}
