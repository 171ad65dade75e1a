//! DISTINCT in sliding frames.
//!
//! A row counts in the frames that hold it but not the last row before it with the same value. Frames only advance, so
//! those are a run of frames, and one pass over the rows finds every row's run.
//!
//! If states combine, the frames are the leaves of a binary tree. A row is fed to the few nodes that cover its run, and
//! each node is then merged into its children. Nothing is subtracted, so this suits every such aggregate.

use std::ops::Range;

use itertools::Itertools;
use mr_core::{Column, DataType, Result, column};

use super::feed::Feed;
use super::remove_repeats;
use crate::aggregate::GroupMemory;
use crate::key_table::{KeyTable, Lookup};
use crate::window::frame::Frames;
use crate::window::function::{Computation, PlacedCall};
use crate::window::segment::{Segment, Span};

/// A pass reads all the rows of its first frame, so it fills as many frames as that has rows, but stops at this share of
/// what a group may keep. A frame takes about 128 bytes, with its nodes.
const FRAME_BYTES: usize = 4 * 128;

pub struct Firsts {
    args: Vec<usize>,
    types: Vec<DataType>,
    memory: GroupMemory,
}

impl Firsts {
    pub fn new(placed: &PlacedCall) -> Self {
        let types = placed.call.args.iter().map(|arg| arg.data_type.clone()).collect();
        Self { args: placed.args.clone(), types, memory: placed.memory }
    }

    /// Makes a group of each frame, and feeds it the first row of each of its values.
    pub fn fill_each(&self, feed: &mut Feed, segment: &mut Segment, frames: &[Span]) -> Result<Column> {
        feed.restart(frames.len());
        self.feed(feed, segment, frames, |run| run)?;
        feed.accumulator.results(&(0..frames.len() as u32).collect_vec())
    }

    /// Fills the tree for wide frames some blocks ahead of the rows that are asked for.
    pub fn combined(self, mut feed: Feed, placed: &PlacedCall, segment: &Segment) -> Computation {
        let (mut walk, mut edges) = (segment.walk(), Frames::new(placed));
        let (mut results, mut ready) = (column::nulls(&placed.call.data_type, 0), Span::default());
        Box::new(move |segment, block| {
            if block.rows.start == ready.end {
                let mut frames: Vec<Span> = vec![];
                let wants_more = |frames: &[Span]| {
                    let is_wide = frames.last().is_none_or(|last| last.len() > frames.len());
                    is_wide && self.memory.check(frames.len() * FRAME_BYTES).is_ok()
                };
                while wants_more(&frames)
                    && let Some(ahead) = walk.next(segment, usize::MAX)
                {
                    frames.extend(edges.next(segment, &ahead)?);
                }
                ready = Span { start: ready.end, end: ready.end + frames.len() };
                let frame_of_row = remove_repeats(&mut frames);
                results = column::take(&self.fill_tree(&mut feed, segment, &frames)?, &frame_of_row);
            }
            Ok(results.slice(block.rows.start - ready.start, block.rows.len()))
        })
    }

    /// Node `n` has the children `2n` and `2n + 1`, and the leaves start at the number of frames.
    fn fill_tree(&self, feed: &mut Feed, segment: &mut Segment, frames: &[Span]) -> Result<Column> {
        let leaves = frames.len() as u32;
        feed.restart(2 * frames.len());
        self.feed(feed, segment, frames, |run| covering_nodes(leaves + run.start..leaves + run.end))?;
        let combinable = feed.accumulator.combinable().expect("only such aggregates are put in a tree");
        combinable.combine(&(2..2 * leaves).map(|node| (node, node / 2)).collect_vec());
        feed.accumulator.results(&(leaves..2 * leaves).collect_vec())
    }

    /// Feeds each row to the `groups` of the run of frames in which it is the first with its value.
    fn feed<G: Iterator<Item = u32>>(
        &self,
        feed: &mut Feed,
        segment: &mut Segment,
        frames: &[Span],
        groups: impl Fn(Range<u32>) -> G,
    ) -> Result<()> {
        let (mut values, mut lookup) = (KeyTable::new(&self.types), Lookup::default());
        // For each value, the first frame that its rows so far are not in.
        let mut covered: Vec<u32> = vec![];
        let (mut entered, mut left) = (0, 0);
        let (mut start, end) = (frames[0].start, frames[frames.len() - 1].end);
        while start < end {
            let block = segment.block_at(start);
            let span = Span { start, end: end.min(segment.span(block..block + 1).end) };
            values.insert(&segment.rows(span)?.project(&self.args), &mut lookup);
            covered.resize(values.len(), 0);
            self.memory.check(values.memory())?;
            let groups_of_row = |(row, &value): (usize, &u32)| {
                entered += frames[entered..].iter().take_while(|frame| frame.end <= row).count();
                left += frames[left..].iter().take_while(|frame| frame.start <= row).count();
                let first = std::mem::replace(&mut covered[value as usize], left as u32).max(entered as u32);
                groups(first..left as u32).map(move |group| (group, Span { start: row, end: row + 1 }))
            };
            feed.spans(segment, span.rows().zip(&lookup.numbers).flat_map(groups_of_row))?;
            start = span.end;
        }
        Ok(())
    }
}

/// The fewest nodes whose leaves are just these.
fn covering_nodes(Range { mut start, mut end }: Range<u32>) -> impl Iterator<Item = u32> {
    std::iter::from_fn(move || {
        while start < end {
            if start % 2 == 1 {
                start += 1;
                return Some(start - 1);
            }
            if end % 2 == 1 {
                end -= 1;
                return Some(end);
            }
            (start, end) = (start / 2, end / 2);
        }
        None
    })
}
