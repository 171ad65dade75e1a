//! Aggregates whose state grows, such as a histogram. Each used group has an object, which is shuffled as bytes.

use arrow_array::Array;
use mr_core::column::{self, BytesBuilder};
use mr_core::{Column, ColumnExt, DataType, Result, Value};

use super::Accumulator;
use super::slots::Slots;
use crate::AggregateCall;

/// [`in_summaries`] makes this an [`Accumulator`].
pub trait Summary: Send + 'static {
    type State: Default + Send;

    /// Turns the argument into what [`Self::add`] reads, once for each batch.
    fn prepare(&self, argument: &Column) -> Column {
        argument.clone()
    }

    fn add(&self, state: &mut Self::State, argument: &Column, row: usize);

    fn save(&self, state: &Self::State, out: &mut Vec<u8>) -> Result<()>;

    fn merge(&self, state: &mut Self::State, saved: &[u8]) -> Result<()>;

    fn result(&self, state: &Self::State) -> Value;

    /// The bytes that the state has on the heap, found in constant time.
    fn memory(state: &Self::State) -> usize;
}

pub fn in_summaries<F: Summary>(call: &AggregateCall, function: F) -> Box<dyn Accumulator> {
    let data_type = call.data_type.clone();
    Box::new(InSummaries { function, data_type, slots: Slots::default(), states: vec![], heap_bytes: 0 })
}

struct InSummaries<F: Summary> {
    function: F,
    data_type: DataType,
    /// One more than the position of each group's state, or 0 if it has none.
    slots: Slots<u32>,
    states: Vec<F::State>,
    heap_bytes: usize,
}

impl<F: Summary> InSummaries<F> {
    fn state(&self, group: u32) -> Option<&F::State> {
        Some(&self.states[self.slots.get(group).checked_sub(1)? as usize])
    }

    /// Calls `change` for each row of `column` that is not NULL, with the state of its group.
    fn change(
        &mut self,
        groups: &[u32],
        column: &Column,
        change: impl Fn(&F, &mut F::State, usize) -> Result<()>,
    ) -> Result<()> {
        let nulls = column.nulls();
        for row in (0..groups.len()).filter(|&row| nulls.is_none_or(|nulls| nulls.is_valid(row))) {
            let slot = &mut self.slots.all()[groups[row] as usize];
            if *slot == 0 {
                self.states.push(F::State::default());
                *slot = self.states.len() as u32;
            }
            let state = &mut self.states[*slot as usize - 1];
            let before = F::memory(state);
            change(&self.function, state, row)?;
            self.heap_bytes = self.heap_bytes + F::memory(state) - before;
        }
        Ok(())
    }
}

impl<F: Summary> Accumulator for InSummaries<F> {
    fn resize(&mut self, groups: usize) {
        self.slots.resize(groups);
    }

    fn update(&mut self, groups: &[u32], args: &[Column]) -> Result<()> {
        let argument = self.function.prepare(&args[0]);
        self.change(groups, &argument, |function, state, row| {
            function.add(state, &argument, row);
            Ok(())
        })
    }

    fn merge(&mut self, groups: &[u32], states: &[Column]) -> Result<()> {
        let saved = states[0].bytes();
        self.change(groups, &states[0], |function, state, row| function.merge(state, saved.value(row)))
    }

    fn state_types(&self) -> Vec<DataType> {
        vec![DataType::Binary]
    }

    fn states(&self, groups: &[u32]) -> Result<Vec<Column>> {
        let mut states = BytesBuilder::with_capacity(groups.len());
        let mut saved = vec![];
        for &group in groups {
            let Some(state) = self.state(group) else {
                states.push_null();
                continue;
            };
            saved.clear();
            self.function.save(state, &mut saved)?;
            states.push(&saved);
        }
        Ok(vec![states.finish()])
    }

    fn results(&self, groups: &[u32]) -> Result<Column> {
        let result = |&group| self.state(group).map_or(Value::Null, |state| self.function.result(state));
        Ok(column::from_values(&groups.iter().map(result).collect::<Vec<_>>(), &self.data_type))
    }

    fn clear(&mut self) {
        (self.slots, self.states, self.heap_bytes) = Default::default();
    }

    fn memory(&self) -> usize {
        self.slots.memory() + self.states.capacity() * size_of::<F::State>() + self.heap_bytes
    }
}
