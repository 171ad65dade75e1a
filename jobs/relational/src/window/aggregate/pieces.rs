//! Frames of any width in constant time each, for aggregates whose states combine.
//!
//! The frames' edges cut the rows into pieces. Each piece is aggregated once, and a frame is a run of pieces. The runs
//! are combined as in a queue made of two stacks: a frame is what lies before a pivot, summed backwards beforehand,
//! and what lies after it, summed forwards as the frames advance. When a frame starts past the pivot, the pivot moves.
//!
//! ```text
//! pieces   a  b  c | d  e        frame b..=e  =  (b + c) + (d + e)
//!         <------- | ------->
//! ```
//!
//! Nothing is ever subtracted, so `max` works too, and a huge double does not spoil the frames after it.

use std::ops::Range;

use mr_core::{Batch, Column, Result};

use super::feed::Feed;
use crate::window::segment::{Segment, Span};

pub struct Pieces {
    slides: bool,
    /// The last frame of the block before, with its state. A growing frame carries on from there.
    carried: Option<(Span, Vec<Column>)>,
    /// The state of each block of the segment. A sliding frame that covers whole blocks does not read them again.
    block_states: Option<Batch>,
}

impl Pieces {
    pub fn new(slides: bool) -> Self {
        Self { slides, carried: None, block_states: None }
    }

    pub fn fill(&mut self, feed: &mut Feed, segment: &mut Segment, frames: &[Span]) -> Result<Column> {
        let (mut pieces, runs) = cut(frames);
        let blocks_in = |segment: &Segment, piece: Span| match piece.start {
            0 => 0..segment.block_at(piece.end),
            start => segment.block_at(start - 1) + 1..segment.block_at(piece.end),
        };
        // Only the longest piece can cover many blocks: it is the stretch that all the frames have in common.
        let longest = (0..pieces.len()).filter(|_| self.slides).max_by_key(|&piece| pieces[piece].len());
        let covered = longest.map(|piece| (piece, blocks_in(segment, pieces[piece]))).filter(|(_, all)| all.len() > 1);
        let known = covered.map(|(piece, blocks)| {
            Ok::<_, mr_core::Error>((
                piece,
                self.block_states(feed, segment)?.slice(blocks.clone()),
                segment.span(blocks),
            ))
        });
        let known = known.transpose()?;

        feed.restart(pieces.len() + 2 * frames.len());
        let mut after_known = None;
        if let Some((piece, states, span)) = known {
            feed.accumulator.merge(&vec![piece as u32; states.rows()], states.columns())?;
            after_known = Some((piece as u32, Span { start: span.end, end: pieces[piece].end }));
            pieces[piece].end = span.start;
        }
        if let (Some((frame, state)), Some(first)) = (self.carried.take(), pieces.first_mut())
            && frame.start == first.start
        {
            feed.accumulator.merge(&[0], &state)?;
            first.start = frame.end;
        }
        feed.spans(segment, (0..).zip(pieces.iter().copied()).chain(after_known))?;

        let results: Vec<u32> = (pieces.len() as u32..).take(frames.len()).collect();
        let combinable = feed.accumulator.combinable().expect("only such aggregates are cut into pieces");
        combinable.combine(&steps(&runs, pieces.len() as u32));
        if !self.slides {
            let last = frames.len() - 1;
            self.carried = Some((frames[last], feed.accumulator.states(&results[last..])?));
        }
        feed.accumulator.results(&results)
    }

    fn block_states(&mut self, feed: &mut Feed, segment: &mut Segment) -> Result<Batch> {
        if let Some(states) = &self.block_states {
            return Ok(states.clone());
        }
        let blocks: Vec<_> = (0..segment.block_count()).map(|block| segment.span(block..block + 1)).collect();
        let groups: Vec<u32> = (0..blocks.len() as u32).collect();
        feed.restart(blocks.len());
        feed.spans(segment, (0..).zip(blocks))?;
        Ok(self.block_states.insert(Batch::new(feed.accumulator.states(&groups)?, groups.len())).clone())
    }
}

/// The pieces between neighbouring edges, and the run of pieces that makes up each frame.
fn cut(frames: &[Span]) -> (Vec<Span>, Vec<Range<u32>>) {
    let mut pieces = Vec::with_capacity(frames.len());
    let mut runs = vec![0..0; frames.len()];
    let mut reached = frames[0].start;
    let mut cut_at = |edge: usize| {
        if edge > reached {
            pieces.push(Span { start: reached, end: edge });
            reached = edge;
        }
        pieces.len() as u32
    };
    // Starts ascend and so do ends, so they only need merging.
    let mut started = 0;
    for (ended, frame) in frames.iter().enumerate() {
        while let Some(next) = frames.get(started).filter(|next| next.start <= frame.end) {
            runs[started].start = cut_at(next.start);
            started += 1;
        }
        runs[ended].end = cut_at(frame.end);
    }
    (pieces, runs)
}

/// The `(target, source)` merges that put each run's total in a group of its own.
///
/// The groups are the pieces, then one for each run's total, then one spare for each run.
fn steps(runs: &[Range<u32>], pieces: u32) -> Vec<(u32, u32)> {
    let mut steps = Vec::with_capacity(2 * (pieces as usize + runs.len()));
    let spare = |total: u32| total + runs.len() as u32;
    // The group `forwards` holds the pieces from `pivot` up to `reached`.
    let (mut pivot, mut reached, mut forwards) = (0, 0, spare(pieces));
    for (run, total) in runs.iter().zip(pieces..) {
        if run.start > pivot {
            steps.extend((run.start + 1..reached).rev().map(|piece| (piece - 1, piece)));
            reached = reached.max(run.start);
            (pivot, forwards) = (reached, spare(total));
        }
        steps.extend((reached..run.end).map(|piece| (forwards, piece)));
        reached = run.end;
        if run.start < pivot {
            steps.push((total, run.start));
        }
        steps.push((total, forwards));
    }
    steps
}
