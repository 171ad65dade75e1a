//! Any aggregate, over any frames. Rows that have the same frame share its result.
//!
//! There are five ways to fill the frames, and a call takes the first that suits it:
//!
//! |Way|Suits|Rows fed|
//! |---|---|---|
//! |`moving`|Percentiles|Each once, and taken back once|
//! |`firsts`|DISTINCT with small states, and `collect_set`, in a sliding frame|Each to a few nodes, or to its sets|
//! |`pieces`|Aggregates with small states, such as `sum` and `max`|Each about once|
//! |`growing`|Frames that begin at the partition's start|Each once|
//! |`separate`|The rest, such as `collect_list` in a sliding frame|Each once for each frame|

mod feed;
mod firsts;
mod growing;
mod moving;
mod pieces;

use mr_core::{Column, Result, column};
use mr_expr::AggregateCall;

use super::Bound;
use super::frame::Frames;
use super::function::{Computation, PlacedCall};
use super::segment::{Segment, Span};
use feed::{Feed, Repeats};
use firsts::Firsts;
use growing::Growing;
use moving::Moving;
use pieces::Pieces;

/// [`separate`] takes frames until they hold this many rows between them.
const SEPARATE_ROWS: usize = 1 << 16;

pub(super) fn start(placed: &PlacedCall, segment: &mut Segment) -> Result<Computation> {
    let super::WindowCall { name, args, parameters, distinct, frame, data_type, .. } = placed.call.clone();
    let call = AggregateCall { name, args, parameters, distinct, data_type };
    if let Some(mut moving) = Moving::new(&call, placed, segment) {
        return Ok(by_frames(placed, move |segment, frames| moving.fill(segment, frames)));
    }
    let mut accumulator = mr_expr::aggregate::accumulator(&call)?;
    let (slides, combines) = (frame.start != Bound::Unbounded, accumulator.combinable().is_some());
    let is_set = call.name == "collect_set" || (distinct && call.name == "collect_list");
    let takes_firsts = slides && (is_set || (distinct && combines));
    let repeats = match (distinct && !takes_firsts, slides) {
        (false, _) => Repeats::Kept,
        (true, false) => Repeats::dropped_in_partition(segment, placed)?,
        (true, true) => Repeats::DroppedInGroup(Default::default()),
    };
    let mut feed = Feed::new(accumulator, placed, repeats);
    Ok(if takes_firsts && combines {
        Firsts::new(placed).combined(feed, placed, segment)
    } else if takes_firsts {
        let firsts = Firsts::new(placed);
        by_frames(placed, move |segment, frames| firsts.fill_each(&mut feed, segment, frames))
    } else if combines {
        let mut pieces = Pieces::new(slides);
        by_frames(placed, move |segment, frames| pieces.fill(&mut feed, segment, frames))
    } else if slides {
        by_frames(placed, move |segment, frames| separate(&mut feed, segment, frames))
    } else {
        let mut growing = Growing::default();
        by_frames(placed, move |segment, frames| growing.fill(&mut feed, segment, frames))
    })
}

/// `fill` gives a result for each of a block's distinct frames.
fn by_frames(
    placed: &PlacedCall,
    mut fill: impl FnMut(&mut Segment, &[Span]) -> Result<Column> + 'static,
) -> Computation {
    let mut frames = Frames::new(placed);
    Box::new(move |segment, block| {
        let mut frames = frames.next(segment, block)?;
        let frame_of_row = remove_repeats(&mut frames);
        let results = fill(segment, &frames)?;
        Ok(if frames.len() == frame_of_row.len() { results } else { column::take(&results, &frame_of_row) })
    })
}

/// Leaves the distinct frames, and gives the new position of each old one.
fn remove_repeats(frames: &mut Vec<Span>) -> Vec<u32> {
    let mut last = 0;
    let positions = (0..frames.len()).map(|at| {
        last += usize::from(frames[at] != frames[last]);
        frames[last] = frames[at];
        last as u32
    });
    let positions = positions.collect();
    frames.truncate(last + 1);
    positions
}

/// Makes a group of each frame, and feeds it all its rows.
fn separate(feed: &mut Feed, segment: &mut Segment, mut frames: &[Span]) -> Result<Column> {
    let mut results = vec![];
    while !frames.is_empty() {
        let mut rows = 0;
        let count = frames.iter().take_while(|frame| {
            let has_room = rows < SEPARATE_ROWS;
            rows += frame.len();
            has_room
        });
        let (taken, rest) = frames.split_at(count.count());
        feed.restart(taken.len());
        feed.spans(segment, (0..).zip(taken.iter().copied()))?;
        results.push(feed.accumulator.results(&(0..taken.len() as u32).collect::<Vec<_>>())?);
        frames = rest;
    }
    column::concat(&results)
}
