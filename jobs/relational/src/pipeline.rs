//! Runs a [`Pipeline`]: each batch goes through all its operators while it is still in the cache.

use std::sync::Arc;

use itertools::Itertools;
use mr_core::settings::MAP_JOIN_MEMORY;
use mr_core::task::{Batches, Collector, Flow, Mapper, Target, Task};
use mr_core::{Batch, Error, Result};
use mr_expr::{Environment, Evaluator, Predicate};

use crate::aggregate::{HashAggregate, RowStates, SlotAggregate, SortedAggregate, TentativeAggregate};
use crate::generate::WithReaders;
use crate::join::{HashJoin, JoinTable, MergeJoin, PartitionedJoin};
use crate::limit::{Limit, TopRows};
use crate::operator::{Branches, Chain, Operator};
use crate::pace::Paced;
use crate::select::{Count, Filter, Project, Values};
use crate::sort::Sort;
use crate::step::{End, Pipeline, Step};
use crate::top_bound::TopBound;
use crate::top_keys::TopKeys;
use crate::{generate, script, window};

/// One for each of the job's small tables, unless it was only to filter and did not fit.
pub type Tables = Vec<Option<Arc<JoinTable>>>;

pub struct Running<'a> {
    operators: Chain<'a>,
    end: RunningEnd<'a>,
    has_enough: bool,
}

enum RunningEnd<'a> {
    Emit(Target),
    Fork(Vec<Running<'a>>),
}

/// Turns steps into operators for one task.
pub struct Starter<'s, 'a> {
    pub environment: Environment,
    pub tables: &'s Tables,
    pub task: &'s Task,
    /// A reducer's channels, until a join takes them.
    pub channels: Vec<Option<Batches<'a>>>,
    /// Where a mapper's first top N tells the scan its bound.
    pub top_bound: Option<TopBound>,
}

impl<'a> Starter<'_, 'a> {
    pub fn start(&mut self, pipeline: &Pipeline) -> Result<Running<'a>> {
        self.start_among(1, pipeline)
    }

    /// `siblings` is how many branches like this one share the task's memory.
    fn start_among(&mut self, siblings: usize, pipeline: &Pipeline) -> Result<Running<'a>> {
        let operators = self.chain(siblings * holders(&pipeline.steps).max(1), &pipeline.steps)?;
        let end = match &pipeline.end {
            End::Emit(target) => RunningEnd::Emit(*target),
            End::Fork(branches) => RunningEnd::Fork(
                branches.iter().map(|branch| self.start_among(siblings * branches.len(), branch)).try_collect()?,
            ),
        };
        Ok(Running { operators, end, has_enough: false })
    }

    fn chain(&mut self, siblings: usize, mut steps: &[Step]) -> Result<Chain<'a>> {
        let mut operators = vec![];
        while let Some(step) = steps.first() {
            // Two `rand()` calls in different steps must not draw the same numbers.
            self.environment.seed = self.environment.seed.wrapping_mul(0x9E37_79B9_7F4A_7C15).wrapping_add(1);
            let (operator, taken) = match WithReaders::start(steps, &self.environment, self.task)? {
                Some((operator, taken)) => (Box::new(operator) as Box<dyn Operator>, taken),
                None => (self.operator(siblings, step)?, 1),
            };
            operators.push(operator);
            steps = &steps[taken..];
        }
        Ok(Chain(operators))
    }

    pub fn channel(&mut self, channel: usize) -> Result<Batches<'a>> {
        let stream = self.channels.get_mut(channel).and_then(Option::take);
        stream.ok_or_else(|| Error::internal(format_args!("channel {channel} is missing or read twice")))
    }

    fn operator(&mut self, siblings: usize, step: &Step) -> Result<Box<dyn Operator + 'a>> {
        let (environment, task) = (&self.environment.clone(), self.task);
        let operator: Box<dyn Operator + 'a> = match step {
            Step::Values(rows) => Box::new(Values::new(rows, environment, task)?),
            Step::Filter { predicate, names, output } => {
                let predicate = Predicate::new(predicate, environment)?.with_column_names(names.clone());
                Box::new(Filter { predicate, output: output.clone() })
            }
            Step::Project(exprs, names) => {
                Box::new(Project(Evaluator::new(exprs, environment)?.with_column_names(names.clone()), task.clone()))
            }
            Step::Branches(branches) => {
                let chains = branches.iter().map(|steps| self.chain(siblings, steps));
                Box::new(Branches(chains.try_collect()?))
            }
            Step::MapJoin { spec, table } => {
                let table = self.tables[*table].clone().ok_or_else(|| Error::internal("a map join has no table"))?;
                Box::new(HashJoin::new(spec, table, environment, task)?)
            }
            Step::BucketMapJoin { spec, channel } => {
                let memory = task.memory_limit() as f64 * task.settings().get(&MAP_JOIN_MEMORY).0;
                let rows = self.channel(*channel)?.map(|batch| Ok(batch?.compact()));
                let table = JoinTable::build(Box::new(rows), spec, memory as usize, 1, environment, task)?;
                Box::new(HashJoin::new(spec, table.into(), environment, task)?)
            }
            Step::PartitionedJoin { spec, channel } => {
                let memory = task.memory_limit() / siblings;
                Box::new(PartitionedJoin::new(spec, self.channel(*channel)?, memory, environment, task)?)
            }
            Step::MergeJoin { spec, orders, channel, streams_channel } => {
                Box::new(MergeJoin::new(spec, orders, *streams_channel, self.channel(*channel)?, environment, task)?)
            }
            Step::HashAggregate(aggregation) => {
                Box::new(HashAggregate::new(aggregation, task.memory_limit() / siblings, task)?)
            }
            Step::TentativeAggregate { aggregation, gain } => {
                Box::new(TentativeAggregate::new(aggregation, *gain, task.memory_limit() / siblings, task)?)
            }
            Step::RowStates(aggregation) => Box::new(RowStates(aggregation.clone())),
            Step::SortedAggregate(aggregation, emit) => Box::new(SortedAggregate::new(aggregation, *emit, task)?),
            Step::SlotAggregate(aggregation, emit, slot) => {
                Box::new(SlotAggregate::new(aggregation, *slot, *emit, task)?)
            }
            Step::Sort { order, sorted_keys } => {
                Box::new(Sort::new(order, *sorted_keys, task.memory_limit() / siblings, task))
            }
            Step::Window(spec) => window::operator(spec, environment, task)?,
            Step::Generate { call, outer, keep } => generate::operator(call, *outer, keep, environment)?,
            Step::Script(spec) => script::operator(spec, task)?,
            Step::Count(counter) => Box::new(Count { counter: counter.clone(), task: task.clone() }),
            Step::Limit { offset, rows } => Box::new(Limit { to_skip: *offset, to_pass: *rows }),
            Step::TopRows { order, rows } => {
                Box::new(TopRows::new(order, *rows, task.memory_limit(), self.top_bound.take().unwrap_or_default()))
            }
            Step::TopKeys { order, keys } => {
                Box::new(TopKeys::new(order, *keys, self.top_bound.take().unwrap_or_default()))
            }
        };
        Ok(if may_swell(step) { Box::new(Paced::new(operator)) } else { operator })
    }
}

/// The operators for steps that need neither a table nor a channel.
pub(crate) fn standalone_chain<'a>(steps: &[Step], environment: &Environment, task: &Task) -> Result<Chain<'a>> {
    Starter { environment: environment.clone(), tables: &Tables::new(), task, channels: vec![], top_bound: None }
        .chain(1, steps)
}

/// How many of the steps hold a table in the task's memory, all at the same time.
fn holders(steps: &[Step]) -> usize {
    let of_step = |step: &Step| match step {
        Step::Branches(branches) => branches.iter().map(|steps| holders(steps)).sum(),
        Step::HashAggregate(_) | Step::TentativeAggregate { .. } | Step::PartitionedJoin { .. } => 1,
        Step::Sort { .. } | Step::Window(_) => 1,
        _ => 0,
    };
    steps.iter().map(of_step).sum()
}

/// Whether the step makes arrays, or copies them from one row to many.
fn may_swell(step: &Step) -> bool {
    match step {
        Step::Generate { .. } => true,
        Step::Project(exprs, _) => exprs.iter().any(|expr| expr.data_type.is_nested() && expr.as_column().is_none()),
        Step::MapJoin { spec, .. }
        | Step::BucketMapJoin { spec, .. }
        | Step::PartitionedJoin { spec, .. }
        | Step::MergeJoin { spec, .. } => spec.copies_arrays(),
        _ => false,
    }
}

impl Mapper for Running<'_> {
    fn map(&mut self, batch: Batch, out: &mut dyn Collector) -> Result<Flow> {
        self.has_enough =
            self.has_enough || self.operators.push(batch, &mut |batch| self.end.push(batch, out))? == Flow::Enough;
        Ok(if self.has_enough { Flow::Enough } else { Flow::More })
    }

    fn finish(&mut self, out: &mut dyn Collector) -> Result<()> {
        self.operators.finish(&mut |batch| self.end.push(batch, out))?;
        match &mut self.end {
            RunningEnd::Emit(_) => Ok(()),
            RunningEnd::Fork(branches) => branches.iter_mut().try_for_each(|branch| branch.finish(out)),
        }
    }
}

impl RunningEnd<'_> {
    fn push(&mut self, batch: Batch, out: &mut dyn Collector) -> Result<Flow> {
        match self {
            Self::Emit(target) => out.emit(*target, batch).map(|()| Flow::More),
            Self::Fork(branches) => {
                branches.iter_mut().try_for_each(|branch| branch.map(batch.clone(), out).map(drop))?;
                Ok(if branches.iter().all(|branch| branch.has_enough) { Flow::Enough } else { Flow::More })
            }
        }
    }
}
