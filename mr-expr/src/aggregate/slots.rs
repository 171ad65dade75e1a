//! One small state for each group, in a flat vector, and the loop that feeds rows to them.

use arrow_array::Array;
use mr_core::column::{BooleanBuffer, NullBuffer};
use mr_core::vector::{CACHED_BYTES, prefetch_later};
use mr_core::{Batch, Column, DataType, Result};

use super::{Accumulator, Combinable, states_of_single_rows};

/// `S` is a number or a tuple of numbers. For those, Rust asks the system for zeroed pages, which cost nothing until
/// they are touched.
#[derive(Default)]
pub struct Slots<S> {
    states: Vec<S>,
    groups: usize,
}

impl<S: Copy + Default> Slots<S> {
    pub fn resize(&mut self, groups: usize) {
        if groups > self.states.len() {
            let mut grown = vec![S::default(); groups.max(2 * self.states.len())];
            grown[..self.groups].copy_from_slice(&self.states[..self.groups]);
            self.states = grown;
        }
        self.groups = self.groups.max(groups);
    }

    pub fn all(&mut self) -> &mut [S] {
        &mut self.states[..self.groups]
    }

    pub fn get(&self, group: u32) -> S {
        self.states[group as usize]
    }

    pub fn pick(&self, groups: &[u32]) -> Vec<S> {
        groups.iter().map(|&group| self.get(group)).collect()
    }

    pub fn memory(&self) -> usize {
        self.groups * size_of::<S>()
    }

    /// Calls `step` with the number of each row that is not NULL, and the state of its group.
    #[inline(always)]
    pub fn fold(&mut self, groups: &[u32], nulls: Option<&NullBuffer>, mut step: impl FnMut(&mut S, usize)) {
        match self.all() {
            // A copy stays in registers, where the loop can be vectorised.
            [only] => {
                let mut state = *only;
                for_valid_rows(groups.len(), nulls, |row| step(&mut state, row));
                *only = state;
            }
            states if size_of_val(states) > CACHED_BYTES => for_valid_rows(groups.len(), nulls, |row| {
                prefetch_later(states, groups, row);
                step(&mut states[groups[row] as usize], row);
            }),
            states => for_valid_rows(groups.len(), nulls, |row| step(&mut states[groups[row] as usize], row)),
        }
    }

    /// See [`Combinable::combine`].
    #[inline(always)]
    pub fn combine(&mut self, steps: &[(u32, u32)], mut merge: impl FnMut(&mut S, S)) {
        for &(target, source) in steps {
            let source = self.get(source);
            merge(&mut self.states[target as usize], source);
        }
    }
}

/// Walks the set bits of each word of `nulls`. Testing each row's bit would mispredict at every other random NULL.
#[inline(always)]
fn for_valid_rows(rows: usize, nulls: Option<&NullBuffer>, mut visit: impl FnMut(usize)) {
    let Some(nulls) = nulls.filter(|nulls| nulls.null_count() > 0) else {
        return (0..rows).for_each(visit);
    };
    for (index, mut word) in nulls.inner().bit_chunks().iter_padded().enumerate() {
        while word != 0 {
            visit(index * 64 + word.trailing_zeros() as usize);
            word &= word - 1;
        }
    }
}

/// NULL for each state that is not `present`.
pub fn nulls_unless<S>(states: &[S], present: impl Fn(&S) -> bool) -> Option<NullBuffer> {
    let nulls = NullBuffer::new(BooleanBuffer::collect_bool(states.len(), |at| present(&states[at])));
    (nulls.null_count() > 0).then_some(nulls)
}

/// An aggregate whose state is a few numbers, all zero at first. [`in_slots`] makes it an [`Accumulator`].
pub trait Fixed: Send + 'static {
    type State: Copy + Default + Send;

    fn update(&self, slots: &mut Slots<Self::State>, groups: &[u32], args: &[Column]);

    fn merge(state: &mut Self::State, other: Self::State);

    fn state_types(&self) -> Vec<DataType>;

    fn write_states(&self, states: &[Self::State]) -> Vec<Column>;

    /// Reads a row of what [`Self::write_states`] made. Rows whose first column is NULL are never asked for.
    fn read_states(&self, columns: &[Column]) -> impl Fn(usize) -> Self::State;

    fn results(&self, states: &[Self::State]) -> Column;

    /// Fails if [`Self::write_states`] cannot hold these states.
    fn check_states(&self, _states: &[Self::State]) -> Result<()> {
        Ok(())
    }

    /// Fails if the type of the result cannot hold what these states come to.
    fn check_results(&self, _states: &[Self::State]) -> Result<()> {
        Ok(())
    }

    /// The states of single rows, if the arguments can serve as they are.
    fn row_states(&self, _args: &[Column]) -> Option<Vec<Column>> {
        None
    }
}

pub fn in_slots<F: Fixed>(function: F) -> Box<dyn Accumulator> {
    Box::new(InSlots { function, slots: Slots::default() })
}

struct InSlots<F: Fixed> {
    function: F,
    slots: Slots<F::State>,
}

impl<F: Fixed> Accumulator for InSlots<F> {
    fn resize(&mut self, groups: usize) {
        self.slots.resize(groups);
    }

    fn update(&mut self, groups: &[u32], args: &[Column]) -> Result<()> {
        self.function.update(&mut self.slots, groups, args);
        Ok(())
    }

    fn merge(&mut self, groups: &[u32], states: &[Column]) -> Result<()> {
        let read = self.function.read_states(states);
        self.slots.fold(groups, states[0].nulls(), |state, row| F::merge(state, read(row)));
        Ok(())
    }

    fn state_types(&self) -> Vec<DataType> {
        self.function.state_types()
    }

    fn states(&self, groups: &[u32]) -> Result<Vec<Column>> {
        let states = self.slots.pick(groups);
        self.function.check_states(&states).map(|()| self.function.write_states(&states))
    }

    fn results(&self, groups: &[u32]) -> Result<Column> {
        let states = self.slots.pick(groups);
        self.function.check_results(&states).map(|()| self.function.results(&states))
    }

    fn clear(&mut self) {
        self.slots = Slots::default();
    }

    fn memory(&self) -> usize {
        self.slots.memory()
    }

    fn row_states(&mut self, args: &Batch) -> Result<Vec<Column>> {
        self.function.row_states(args.columns()).map_or_else(|| states_of_single_rows(self, args), Ok)
    }

    fn combinable(&mut self) -> Option<&mut dyn Combinable> {
        Some(self)
    }
}

impl<F: Fixed> Combinable for InSlots<F> {
    fn combine(&mut self, steps: &[(u32, u32)]) {
        self.slots.combine(steps, F::merge);
    }
}
