//! Cuts the stream of sorted rows into segments, and adds the calls' columns to each.

use arrow_buffer::{BooleanBuffer, BooleanBufferBuilder};
use mr_core::key::{compare_values, group_starts};
use mr_core::task::{Flow, Task};
use mr_core::{Batch, Column, Result};
use mr_expr::{Environment, Evaluator, Expr};

use super::WindowSpec;
use super::frame::RangeKey;
use super::function::PlacedCall;
use super::segment::{MarkedRows, SegmentBuilder};
use crate::aggregate::GroupMemory;
use crate::operator::{Next, Operator};
use crate::pace::Pace;

/// A segment spills past this fraction of the task's memory, which leaves room for other windows and their states.
const MEMORY_SHARES: usize = 4;

pub fn operator(spec: &WindowSpec, environment: &Environment, task: &Task) -> Result<Box<dyn Operator>> {
    let order_by: Vec<Expr> = spec.order_by.iter().map(|(key, _)| key.clone()).collect();
    let measured = spec.order_by.first().filter(|_| spec.calls.iter().any(|call| call.frame.measures_distance()));

    // A segment holds the values that had to be computed, and then the input's columns.
    let needed = spec.calls.iter().flat_map(|call| &call.args).chain(measured.map(|(key, _)| key));
    let computed: Vec<Expr> = needed.filter(|expr| expr.as_column().is_none()).cloned().collect();
    let place = |expr: &Expr| match expr.as_column() {
        Some(column) => computed.len() + column,
        None => computed.iter().take_while(|other| *other != expr).count(),
    };
    let range_key = measured.and_then(|(key, _)| RangeKey::new(place(key), &key.data_type));
    let calls = spec.calls.iter().map(|call| PlacedCall {
        call: call.clone(),
        args: call.args.iter().map(place).collect(),
        range_key,
        memory: GroupMemory::of(task),
    });

    Ok(Box::new(Window {
        partition_by: Changes::new(&spec.partition_by, environment)?,
        order_by: Changes::new(&order_by, environment)?,
        computed: Evaluator::new(&computed, environment)?,
        computed_width: computed.len(),
        calls: calls.collect(),
        segment: empty_segment(task),
        task: task.clone(),
    }))
}

fn empty_segment(task: &Task) -> SegmentBuilder {
    SegmentBuilder::new(task.store(task.memory_limit() / MEMORY_SHARES))
}

/// Finds the rows at which a key differs from the row before, across batches.
struct Changes {
    key: Evaluator,
    previous: Option<Batch>,
}

impl Changes {
    fn new(key: &[Expr], environment: &Environment) -> Result<Self> {
        Ok(Self { key: Evaluator::new(key, environment)?, previous: None })
    }

    fn find(&mut self, batch: &Batch) -> Result<BooleanBuffer> {
        let key = self.key.evaluate(batch)?;
        let goes_on = self.previous.as_ref().is_some_and(|previous| {
            let same = |(old, new): (&Column, &Column)| compare_values(old, previous.rows() - 1, new, 0).is_eq();
            previous.columns().iter().zip(key.columns()).all(same)
        });
        let mut changes = BooleanBufferBuilder::new(batch.rows());
        changes.append_buffer(&group_starts(key.columns(), batch.rows()));
        changes.set_bit(0, !goes_on);
        self.previous = Some(key);
        Ok(changes.finish())
    }
}

struct Window {
    partition_by: Changes,
    order_by: Changes,
    computed: Evaluator,
    computed_width: usize,
    calls: Vec<PlacedCall>,
    /// The rows of the partition that is not yet known to have ended.
    segment: SegmentBuilder,
    task: Task,
}

impl Window {
    fn emit_segment(&mut self, next: Next) -> Result<Flow> {
        let mut segment = std::mem::replace(&mut self.segment, empty_segment(&self.task)).finish()?;
        let computations = self.calls.iter().map(|call| call.start(&mut segment));
        let mut computations = computations.collect::<Result<Vec<_>>>()?;
        let mut pace = self.calls.iter().any(|placed| placed.call.data_type.is_nested()).then(Pace::new);
        let mut walk = segment.walk();
        while let Some(block) = walk.next(&segment, pace.as_ref().map_or(usize::MAX, |pace| pace.0)) {
            self.task.check_cancelled()?;
            let mut columns = segment.rows(block.rows)?.into_columns().split_off(self.computed_width);
            for compute in &mut computations {
                columns.push(compute(&mut segment, &block)?);
            }
            let batch = Batch::new(columns, block.rows.len());
            pace.iter_mut().for_each(|pace| pace.observe(batch.rows(), batch.memory_size()));
            if next(batch)? == Flow::Enough {
                return Ok(Flow::Enough);
            }
        }
        Ok(Flow::More)
    }
}

impl Operator for Window {
    fn push(&mut self, batch: Batch, next: Next) -> Result<Flow> {
        let count = batch.rows();
        let partition_starts = self.partition_by.find(&batch)?;
        let peer_starts = &partition_starts | &self.order_by.find(&batch)?;
        let rows = self.computed.evaluate(&batch)?.extended(batch.into_columns());
        let marked = MarkedRows { rows, partition_starts, peer_starts };

        let mut open_from = 0;
        if let Some(last_start) = marked.partition_starts.set_indices().last() {
            self.segment.append(&marked, 0..last_start)?;
            if self.emit_segment(next)? == Flow::Enough {
                return Ok(Flow::Enough);
            }
            open_from = last_start;
        }
        self.segment.append(&marked, open_from..count)?;
        Ok(Flow::More)
    }

    fn finish(&mut self, next: Next) -> Result<()> {
        self.emit_segment(next).map(drop)
    }
}
