//! Percentiles over frames that grow or slide: each row is added once, and removed once.

use arrow_array::Array;
use mr_core::{Column, ColumnExt, DataType, Result, column};
use mr_expr::AggregateCall;
use mr_expr::aggregate::MovingPercentiles;

use crate::aggregate::GroupMemory;
use crate::window::function::PlacedCall;
use crate::window::segment::{Segment, Span};
use crate::window::{Bound, FrameUnit};

/// With no more frames than this in a partition, sorting each is quicker than keeping the values in order.
const FEW_FRAMES: usize = 4;

pub struct Moving {
    percentiles: MovingPercentiles,
    data_type: DataType,
    memory: GroupMemory,
    /// The rows that it holds.
    held: Span,
    leaving: Cursor,
    entering: Cursor,
}

impl Moving {
    /// `None` unless this way suits the call in this segment.
    pub fn new(call: &AggregateCall, placed: &PlacedCall, segment: &Segment) -> Option<Self> {
        let percentiles = MovingPercentiles::new(call)?;
        let (frame, starts) = (placed.call.frame, segment.partition_starts());
        let has_few_frames = match (frame.start, frame.end, frame.unit) {
            (Bound::Unbounded, Bound::Unbounded, _) => true,
            (.., FrameUnit::Range) => segment.peer_starts().count_set_bits() <= FEW_FRAMES * starts.count_set_bits(),
            _ => false,
        };
        let widest = match (frame.start, frame.end, frame.unit) {
            (Bound::Offset(start), Bound::Offset(end), FrameUnit::Rows) => starts.len().min(end.abs_diff(start) as _),
            _ => starts.len(),
        };
        // An estimate must not fail for want of memory.
        let fits = percentiles.is_exact() || placed.memory.check((widest + 1) * MovingPercentiles::VALUE_BYTES).is_ok();
        (fits && !has_few_frames).then(|| Self {
            percentiles,
            data_type: call.data_type.clone(),
            memory: placed.memory,
            held: Span::default(),
            leaving: Cursor::new(placed.args[0]),
            entering: Cursor::new(placed.args[0]),
        })
    }

    pub fn fill(&mut self, segment: &mut Segment, frames: &[Span]) -> Result<Column> {
        let mut results = Vec::with_capacity(frames.len());
        for &frame in frames {
            if frame.start >= self.held.end {
                self.percentiles.clear();
                self.held = Span { start: frame.start, end: frame.start };
            }
            for row in self.held.start..frame.start {
                self.leaving.at(segment, row)?.into_iter().for_each(|value| self.percentiles.remove(value));
            }
            for row in self.held.end..frame.end {
                self.entering.at(segment, row)?.into_iter().for_each(|value| self.percentiles.add(value));
                self.memory.check(self.percentiles.memory())?;
            }
            self.held = frame;
            results.push(self.percentiles.result());
        }
        Ok(column::from_values(&results, &self.data_type))
    }
}

/// Reads the argument row by row, holding one block of it.
struct Cursor {
    column: usize,
    span: Span,
    values: column::Floats,
}

impl Cursor {
    fn new(column: usize) -> Self {
        Self { column, span: Span::default(), values: column::Floats::new_null(0) }
    }

    fn at(&mut self, segment: &mut Segment, row: usize) -> Result<Option<f64>> {
        if !self.span.contains(row) {
            let (rows, span) = segment.read(segment.block_at(row))?;
            (self.values, self.span) = (MovingPercentiles::prepare(rows.column(self.column)).floats().clone(), span);
        }
        let row = row - self.span.start;
        Ok(self.values.is_valid(row).then(|| self.values.value(row)))
    }
}
