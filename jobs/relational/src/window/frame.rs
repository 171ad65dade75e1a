//! The rows in each row's frame.
//!
//! # Promise
//!
//! From one row of a segment to the next, neither edge of the frame moves backwards.
//!
//! # RANGE
//!
//! An offset is a distance in the ORDER BY value: in days for a DATE, in seconds for a TIMESTAMP. NULL is infinitely
//! far from any value, and so is a string from any other. As in standard SQL, a frame takes in the rows that lie
//! exactly on either edge, and the edges of a NULL's frame are those of its peers.

use std::cmp::Ordering;

use mr_core::{ColumnExt, DataType, Layout, Result};

use super::function::PlacedCall;
use super::segment::{Block, Segment, Span};
use super::{Bound, Frame, FrameUnit};

impl Frame {
    pub fn measures_distance(&self) -> bool {
        let has_offset = |bound| matches!(bound, Bound::Offset(offset) if offset != 0);
        self.unit == FrameUnit::Range && (has_offset(self.start) || has_offset(self.end))
    }
}

/// An ORDER BY value in which distances can be measured.
#[derive(Clone, Copy)]
pub(super) struct RangeKey {
    column: usize,
    /// An offset of 1, as the column holds it.
    unit: u128,
}

impl RangeKey {
    pub fn new(column: usize, data_type: &DataType) -> Option<Self> {
        let unit = match (data_type, data_type.layout()) {
            (DataType::Decimal { scale, .. }, _) => 10u128.pow((*scale).into()),
            (_, Layout::Wide) => 1_000_000_000,
            (_, Layout::Int | Layout::Float) => 1,
            _ => return None,
        };
        Some(Self { column, unit })
    }
}

pub(super) struct Frames {
    start: Edge,
    end: Edge,
}

impl Frames {
    pub fn new(placed: &PlacedCall) -> Self {
        let Frame { unit, start, end } = placed.call.frame;
        let edge = |bound, is_end: bool| match (bound, unit, placed.range_key) {
            (Bound::Unbounded, ..) => Edge::Partition { is_end },
            (Bound::Offset(offset), FrameUnit::Rows, _) => Edge::Rows(offset.saturating_add(is_end.into())),
            (Bound::Offset(0), ..) => Edge::Peers { is_end },
            (Bound::Offset(offset), _, None) => Edge::Peers { is_end: offset > 0 },
            (Bound::Offset(offset), _, Some(key)) => Edge::Distance(Distance::new(key, offset, is_end)),
        };
        Self { start: edge(start, false), end: edge(end, true) }
    }

    /// The frame of each row of the segment's next block.
    pub fn next(&mut self, segment: &mut Segment, block: &Block) -> Result<Vec<Span>> {
        let (starts, ends) = (self.start.next(segment, block)?, self.end.next(segment, block)?);
        Ok(starts.into_iter().zip(ends).map(|(start, end)| Span { start, end: end.max(start) }).collect())
    }
}

enum Edge {
    Partition { is_end: bool },
    Peers { is_end: bool },
    Rows(i64),
    Distance(Distance),
}

impl Edge {
    fn next(&mut self, segment: &mut Segment, block: &Block) -> Result<Vec<usize>> {
        let side =
            |spans: &[Span], is_end| spans.iter().map(|span| if is_end { span.end } else { span.start }).collect();
        Ok(match self {
            Self::Partition { is_end } => side(block.partitions(), *is_end),
            Self::Peers { is_end } => side(block.peers(), *is_end),
            Self::Rows(offset) => {
                let moved = |(row, partition): (usize, &Span)| {
                    row.saturating_add_signed(*offset as isize).max(partition.start).min(partition.end)
                };
                block.rows.rows().zip(block.partitions()).map(moved).collect()
            }
            Self::Distance(distance) => distance.next(segment, block)?,
        })
    }
}

#[derive(Clone, Copy)]
enum Point {
    Null,
    Exact(i128),
    Float(f64),
}

/// Reads a key's values row by row, holding one block of them.
struct Cursor {
    column: usize,
    span: Span,
    points: Vec<Point>,
}

impl Cursor {
    #[inline]
    fn at(&mut self, segment: &mut Segment, row: usize) -> Result<Point> {
        if !self.span.contains(row) {
            self.load(segment, row)?;
        }
        Ok(self.points[row - self.span.start])
    }

    fn load(&mut self, segment: &mut Segment, row: usize) -> Result<()> {
        let (rows, span) = segment.read(segment.block_at(row))?;
        let key = rows.column(self.column);
        self.span = span;
        self.points = match key.layout() {
            Layout::Int => {
                key.ints().iter().map(|key| key.map_or(Point::Null, |key| Point::Exact(key.into()))).collect()
            }
            Layout::Wide => key.wides().iter().map(|key| key.map_or(Point::Null, Point::Exact)).collect(),
            _ => key.floats().iter().map(|key| key.map_or(Point::Null, Point::Float)).collect(),
        };
        Ok(())
    }
}

/// The edge at `n PRECEDING` or `n FOLLOWING` in a RANGE frame.
struct Distance {
    limit: u128,
    is_following: bool,
    is_end: bool,
    edge: usize,
    at_row: Cursor,
    at_edge: Cursor,
}

impl Distance {
    fn new(key: RangeKey, offset: i64, is_end: bool) -> Self {
        let cursor = || Cursor { column: key.column, span: Span::default(), points: vec![] };
        Self {
            limit: key.unit.saturating_mul(offset.unsigned_abs().into()),
            is_following: offset > 0,
            is_end,
            edge: 0,
            at_row: cursor(),
            at_edge: cursor(),
        }
    }

    /// Whether the row with the key `other` comes before, on or after the edge for the row with the key `here`.
    fn place(&self, here: Point, other: Point, is_later: bool) -> Ordering {
        let distance = match (here, other) {
            (Point::Exact(a), Point::Exact(b)) => a.abs_diff(b).cmp(&self.limit),
            // The edge is the sum, as in standard SQL: 2.2 is 1.2 + 1, although 2.2 - 1.2 is more than 1.
            (Point::Float(a), Point::Float(b)) if a.is_finite() => {
                let limit = self.limit as u64 as f64;
                let order = if b < a { (a - limit).partial_cmp(&b) } else { b.partial_cmp(&(a + limit)) };
                order.unwrap_or(Ordering::Greater)
            }
            // No offset moves these.
            (Point::Float(a), Point::Float(b)) if a == b || (a.is_nan() && b.is_nan()) => return Ordering::Equal,
            (Point::Null, Point::Null) => return Ordering::Equal,
            _ => Ordering::Greater,
        };
        match (self.is_following, is_later) {
            (true, true) => distance,
            (true, false) => Ordering::Less,
            (false, true) => Ordering::Greater,
            (false, false) => distance.reverse(),
        }
    }

    fn next(&mut self, segment: &mut Segment, block: &Block) -> Result<Vec<usize>> {
        let mut edges = Vec::with_capacity(block.rows.len());
        // An end lies after the rows that are on the edge, and a start before them.
        let last_passed = if self.is_end { Ordering::Equal } else { Ordering::Less };
        for (row, partition) in block.rows.rows().zip(block.partitions()) {
            let here = self.at_row.at(segment, row)?;
            self.edge = self.edge.max(partition.start);
            while self.edge < partition.end {
                let other = self.at_edge.at(segment, self.edge)?;
                if self.place(here, other, self.edge > row) > last_passed {
                    break;
                }
                self.edge += 1;
            }
            edges.push(self.edge);
        }
        Ok(edges)
    }
}
