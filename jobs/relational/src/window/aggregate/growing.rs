//! Frames that begin at their partition's start, for aggregates whose states are too large to copy.
//!
//! Each partition has one group, which is read whenever it has grown to a frame. All partitions advance together, so
//! a block of three-row partitions takes three rounds.

use mr_core::{Column, Result, column};

use super::feed::Feed;
use crate::window::segment::{Segment, Span};

#[derive(Default)]
pub struct Growing {
    groups: u32,
    /// The last frame of the block before, whose partition may go on.
    last: Option<Span>,
}

struct Partition {
    group: u32,
    /// The row that the group needs next.
    fed: usize,
    /// The positions of its frames that still lack a result.
    frames: std::ops::Range<usize>,
}

impl Growing {
    pub fn fill(&mut self, feed: &mut Feed, segment: &mut Segment, frames: &[Span]) -> Result<Column> {
        let mut partitions: Vec<Partition> = vec![];
        for run in frames.chunk_by(|a, b| a.start == b.start) {
            let carried = self.last.filter(|last| last.start == run[0].start);
            self.groups += u32::from(carried.is_none());
            self.last = run.last().copied();
            let first = partitions.last().map_or(0, |before| before.frames.end);
            let fed = carried.map_or(run[0].start, |last| last.end);
            partitions.push(Partition { group: self.groups - 1, fed, frames: first..first + run.len() });
        }
        feed.accumulator.resize(self.groups as usize);

        let (mut rounds, mut picks) = (vec![], vec![(0, 0); frames.len()]);
        while !partitions.is_empty() {
            let growth = partitions.iter_mut().enumerate().map(|(position, partition)| {
                let frame = partition.frames.start;
                partition.frames.start += 1;
                picks[frame] = (rounds.len(), position);
                let end = frames[frame].end;
                (partition.group, Span { start: std::mem::replace(&mut partition.fed, end), end })
            });
            feed.spans(segment, growth)?;
            let groups: Vec<u32> = partitions.iter().map(|partition| partition.group).collect();
            rounds.push(feed.accumulator.results(&groups)?);
            partitions.retain(|partition| !partition.frames.is_empty());
        }
        column::interleave(&rounds, &picks)
    }
}
