//! Sorts rows again inside a reducer, for a window that shares the shuffle of another with a different order.
//!
//! The rows come sorted by the first keys, so only those that agree in them need be held. If they outgrow memory, they
//! are stored as sorted runs and merged. Ties keep their order.

use std::mem::take;
use std::ops::Range;

use itertools::Itertools;
use mr_core::key::{SortKey, compare_rows, count_while, sort_rows};
use mr_core::task::{BatchStore, Flow, Task};
use mr_core::{BATCH_ROWS, Batch, Result};

use crate::operator::{Next, Operator, more};

/// What it holds however little memory there is. Shorter runs would be too many to merge.
const MIN_BYTES: usize = 1 << 20;

/// Sorting takes the rows twice more: in one piece, and in order.
const COPIES: usize = 3;

pub struct Sort {
    order: Vec<SortKey>,
    /// How many of those the input is sorted by.
    sorted_keys: usize,
    memory_limit: usize,
    held: Vec<Batch>,
    held_bytes: usize,
    /// The last row so far.
    last: Option<Batch>,
    store: Box<dyn BatchStore>,
    /// Positions in `store`.
    runs: Vec<Range<usize>>,
}

impl Sort {
    pub fn new(order: &[SortKey], sorted_keys: usize, memory: usize, task: &Task) -> Self {
        let (order, memory_limit) = (order.to_vec(), (memory / COPIES).max(MIN_BYTES));
        Self {
            order,
            sorted_keys,
            memory_limit,
            held: vec![],
            held_bytes: 0,
            last: None,
            store: task.store(0),
            runs: vec![],
        }
    }

    fn hold(&mut self, batch: Batch) {
        self.held_bytes += batch.memory_size();
        self.held.extend((!batch.is_empty()).then_some(batch));
    }

    fn take_sorted(&mut self) -> Result<Vec<Batch>> {
        self.held_bytes = 0;
        sorted(&take(&mut self.held), &self.order)
    }

    fn store_run(&mut self) -> Result<()> {
        let start = self.store.batch_count();
        self.take_sorted()?.into_iter().try_for_each(|batch| self.store.push(batch))?;
        self.runs.push(start..self.store.batch_count());
        Ok(())
    }

    fn flush(&mut self, next: Next) -> Result<Flow> {
        if self.runs.is_empty() {
            return pass_on(self.take_sorted()?, next);
        }
        self.store_run()?;
        let flow = self.merge_runs(next);
        self.store.clear();
        flow
    }

    /// Each turn passes on the rows up to the first end of any run's present batch.
    fn merge_runs(&mut self, next: Next) -> Result<Flow> {
        let mut runs = take(&mut self.runs).into_iter().map(|run| (Batch::default(), run)).collect_vec();
        loop {
            for (batch, rest) in runs.iter_mut().filter(|(batch, _)| batch.is_empty()) {
                *batch = rest.next().map(|position| self.store.get(position)).transpose()?.unwrap_or_default();
            }
            runs.retain(|(batch, _)| !batch.is_empty());
            let compare =
                |a: &Batch, row: usize, b: &Batch| compare_rows(a, row, &self.order, b, b.rows() - 1, &self.order);
            let Some(first) = runs.iter().position_min_by(|(a, _), (b, _)| compare(a, a.rows() - 1, b)) else {
                return Ok(Flow::More);
            };
            let bound = runs[first].0.clone();
            let front = |(run, (batch, _)): (usize, &mut (Batch, _))| {
                let count = count_while(batch.rows(), |row| compare(batch, row, &bound).then(run.cmp(&first)).is_le());
                let front = batch.slice(0..count);
                *batch = batch.slice(count..batch.rows());
                front
            };
            more!(pass_on(sorted(&runs.iter_mut().enumerate().map(front).collect_vec(), &self.order)?, next));
        }
    }
}

fn sorted(batches: &[Batch], order: &[SortKey]) -> Result<Vec<Batch>> {
    if batches.is_empty() {
        return Ok(vec![]);
    }
    let all = Batch::concat(batches)?;
    Ok(sort_rows(&all, order).chunks(BATCH_ROWS).map(|rows| all.take(rows)).collect())
}

fn pass_on(batches: Vec<Batch>, next: Next) -> Result<Flow> {
    for batch in batches {
        more!(next(batch));
    }
    Ok(Flow::More)
}

impl Operator for Sort {
    fn push(&mut self, batch: Batch, next: Next) -> Result<Flow> {
        let (keys, last) = (&self.order[..self.sorted_keys], batch.slice(batch.rows() - 1..batch.rows()));
        let is_earlier = |rows: &Batch, row: usize| compare_rows(rows, row, keys, &last, 0, keys).is_ne();
        let complete = count_while(batch.rows(), |row| is_earlier(&batch, row));
        if complete > 0 || self.last.as_ref().is_some_and(|before| is_earlier(before, 0)) {
            self.hold(batch.slice(0..complete));
            more!(self.flush(next));
        }
        self.last = Some(last);
        self.hold(batch.slice(complete..batch.rows()));
        if self.held_bytes > self.memory_limit {
            self.store_run()?;
        }
        Ok(Flow::More)
    }

    fn finish(&mut self, next: Next) -> Result<()> {
        self.flush(next).map(drop)
    }
}

#[cfg(test)]
mod tests {
    use mr_core::{Settings, Value, column};

    use super::*;
    use crate::test_task;

    #[test]
    fn it_equals_a_stable_sort_in_any_memory() {
        let mut random = fastrand::Rng::with_seed(1);
        for (rows, groups, memory_limit) in
            [(0, 1, 0), (500, 40, 1 << 20), (20_000, 2, 0), (20_000, 3, 150_000), (3000, 500, 0)]
        {
            let input = (0..rows).map(|row| [row * groups / rows, random.i64(0..50), row]).collect_vec();
            let columns = (0..3).map(|at| column::ints(input.iter().map(|row| row[at]).collect(), None));
            let batch = Batch::new(columns.collect(), input.len());
            let sort = Sort::new(&[0, 1].map(SortKey::ascending), 1, 0, &test_task::task(Settings::default()));
            let found =
                test_task::run(Box::new(Sort { memory_limit, ..sort }), batch.chunks(random.usize(200..900))).unwrap();
            assert_eq!(found, input.into_iter().sorted().map(|row| row.map(Value::Int).to_vec()).collect_vec());
        }
    }
}
