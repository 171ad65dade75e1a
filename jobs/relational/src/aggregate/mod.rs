//! GROUP BY, as five operators that the planner combines.
//!
//! - [`HashAggregate`] runs in a mapper. It turns rows into partial states and may emit a group many times.
//! - [`RowStates`] stands in for it when `hive.map.aggr` is off: each row becomes a state of its own.
//! - [`TentativeAggregate`] comes before joins and grouping sets, so that those take groups instead of rows.
//! - [`SortedAggregate`] runs in a reducer, where each group's rows are adjacent. It emits each group once.
//! - [`SlotAggregate`] does the same for rows that were only split up by a hash of their keys.
//!
//! DISTINCT needs no operator: the planner groups by the keys and the distinct values first, then by the keys alone.

mod dense;
mod hashed;
mod short;
mod slotted;
mod sorted;
mod tentative;

pub use hashed::HashAggregate;
use mr_core::task::{Flow, Task};
use mr_core::{Batch, Column, DataType, Error, Result};
use mr_expr::AggregateCall;
use mr_expr::aggregate::{self, Accumulator};
use serde::{Deserialize, Serialize};
pub use slotted::SlotAggregate;
pub use sorted::SortedAggregate;
pub use tentative::TentativeAggregate;

use crate::operator::{Next, Operator};

/// Its output is the keys, and then each call's states or result.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Aggregation {
    /// The keys' positions in the input.
    pub keys: Vec<usize>,
    pub key_types: Vec<DataType>,
    pub calls: Vec<Call>,
    /// Among all the job's rows, if the planner has estimated them. It changes only how the rows are aggregated.
    pub expected_groups: Option<u64>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Call {
    pub function: AggregateCall,
    /// The positions of its arguments, or of its states if an earlier step made those.
    pub inputs: Vec<usize>,
    pub reads_states: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Emit {
    States,
    Results,
}

impl Aggregation {
    /// Each row as a group of its own.
    fn row_states(&self, batch: &Batch) -> Result<Batch> {
        let mut states = batch.project(&self.keys);
        for call in &self.calls {
            let inputs = batch.project(&call.inputs);
            states = states.extended(match call.reads_states {
                true => inputs.into_columns(),
                false => aggregate::row_states(&call.function, &inputs)?,
            });
        }
        Ok(states)
    }
}

pub struct RowStates(pub Aggregation);

impl Operator for RowStates {
    fn push(&mut self, batch: Batch, next: Next) -> Result<Flow> {
        next(self.0.row_states(&batch)?)
    }
}

/// What one group may keep, as it cannot spill: all of `skep.memory`, or 256 MiB if that is more.
#[derive(Clone, Copy)]
pub(crate) struct GroupMemory(usize);

impl GroupMemory {
    pub fn of(task: &Task) -> Self {
        Self(task.settings().memory().max(256 << 20))
    }

    pub fn check(self, bytes: usize) -> Result<()> {
        if bytes > self.0 {
            return Err(Error::data(format!("the values that one group keeps passed {} MiB", self.0 >> 20))
                .with_help("raise `skep.memory`, filter the group out, or use `percentile_approx` for `percentile`"));
        }
        Ok(())
    }
}

/// The running state of every call, for groups numbered from 0.
struct Accumulators(Vec<(Call, Box<dyn Accumulator>)>);

impl Accumulators {
    fn new(calls: &[Call]) -> Result<Self> {
        let start = |call: &Call| Ok((call.clone(), aggregate::accumulator(&call.function)?));
        calls.iter().map(start).collect::<Result<_>>().map(Self)
    }

    fn resize(&mut self, groups: usize) {
        self.0.iter_mut().for_each(|(_, accumulator)| accumulator.resize(groups));
    }

    fn add(&mut self, batch: &Batch, groups: &[u32]) -> Result<()> {
        self.0.iter_mut().try_for_each(|(call, accumulator)| {
            let inputs = batch.project(&call.inputs);
            match call.reads_states {
                true => accumulator.merge(groups, inputs.columns()),
                false => accumulator.update(groups, inputs.columns()),
            }
        })
    }

    fn columns(&self, groups: &[u32], emit: Emit) -> Result<Vec<Column>> {
        let mut columns = vec![];
        for (_, accumulator) in &self.0 {
            match emit {
                Emit::States => columns.extend(accumulator.states(groups)?),
                Emit::Results => columns.push(accumulator.results(groups)?),
            }
        }
        Ok(columns)
    }

    /// Forgets every group but one, which becomes group 0.
    fn keep_only(&mut self, group: u32) -> Result<()> {
        self.0.iter_mut().try_for_each(|(_, accumulator)| {
            let states = accumulator.states(&[group])?;
            accumulator.clear();
            accumulator.resize(1);
            accumulator.merge(&[0], &states)
        })
    }

    fn clear(&mut self) {
        self.0.iter_mut().for_each(|(_, accumulator)| accumulator.clear());
    }

    fn memory(&self) -> usize {
        self.0.iter().map(|(_, accumulator)| accumulator.memory()).sum()
    }
}
