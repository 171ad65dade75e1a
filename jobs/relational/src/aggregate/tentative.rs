//! Aggregation ahead of its place: before the rows are joined, or repeated for each of some grouping sets.
//!
//! A row that joins a group here saves some lookups later, and the more that is, the less it takes to pay.
//! Once it does not, each row goes on as a state of its own.

use mr_core::task::{Flow, Task};
use mr_core::{Batch, Result};

use super::{Aggregation, HashAggregate};
use crate::operator::{Next, Operator, more};

/// So many rows go on ungrouped at first. A small table's doubles then add up in Hive's order, to the same last digit.
const UNGROUPED_ROWS: usize = 256;

/// The rows before the first look at what is gained. Each later look comes after twice as many.
const FIRST_CHECK_ROWS: usize = 1 << 14;

/// That look waits until each expected group could have come a few times, but not for more groups than this.
const PATIENT_GROUPS: u64 = 1 << 16;

/// With fewer rows than this, most groups may still be new although there are few in all. Only keys that hardly ever
/// repeat tell so early.
const SETTLED_ROWS: usize = 1 << 17;
const HARDLY_REPEATING: f64 = 0.98;

/// What a row costs here, in lookups that it would otherwise cause, while the table is in the cache and after.
const CACHED_COST: f64 = 1.5;
const UNCACHED_COST: f64 = 4.0;

/// The planner's reason to aggregate here is gone with this many times the groups it expected, unless they are still few.
/// A sample of skewed keys misses the rare ones.
const MOST_UNDERESTIMATE: u64 = 4;

pub struct TentativeAggregate {
    aggregation: Aggregation,
    /// Until it no longer pays.
    groups: Option<HashAggregate>,
    gain: usize,
    rows: usize,
    next_check: usize,
}

impl TentativeAggregate {
    pub fn new(aggregation: &Aggregation, gain: usize, memory: usize, task: &Task) -> Result<Self> {
        let groups = Some(HashAggregate::new(aggregation, memory, task)?);
        // A table that is sorted by another column may show every group once before it repeats any.
        let next_check =
            FIRST_CHECK_ROWS.max(aggregation.expected_groups.unwrap_or(0).min(PATIENT_GROUPS) as usize * 3);
        Ok(Self { aggregation: aggregation.clone(), groups, gain, rows: 0, next_check })
    }
}

impl Operator for TentativeAggregate {
    fn push(&mut self, mut batch: Batch, next: Next) -> Result<Flow> {
        let ungrouped = UNGROUPED_ROWS.saturating_sub(self.rows).min(batch.rows());
        self.rows += batch.rows();
        let Some(groups) = self.groups.as_mut().filter(|_| ungrouped < batch.rows()) else {
            return next(self.aggregation.row_states(&batch)?);
        };
        if ungrouped > 0 {
            more!(next(self.aggregation.row_states(&batch.slice(0..ungrouped))?));
            batch = batch.slice(ungrouped..batch.rows());
        }
        groups.add(&batch, next)?;
        if self.rows >= self.next_check {
            self.next_check *= 2;
            let cost = if groups.has_left_cache() { UNCACHED_COST } else { CACHED_COST };
            let most = if self.rows < SETTLED_ROWS { HARDLY_REPEATING } else { 1.0 - cost / self.gain as f64 };
            let expected = self.aggregation.expected_groups.unwrap_or(u64::MAX);
            let most_groups = expected.saturating_mul(MOST_UNDERESTIMATE).max(PATIENT_GROUPS);
            if groups.groups_per_row() > most.min(most_groups as f64 / self.rows as f64) {
                return self.finish(next).map(|()| Flow::More);
            }
        }
        if groups.is_full() {
            groups.flush(next)?;
        }
        Ok(Flow::More)
    }

    fn finish(&mut self, next: Next) -> Result<()> {
        self.groups.take().map_or(Ok(()), |mut groups| groups.flush(next))
    }
}

#[cfg(test)]
mod tests {
    use itertools::Itertools;
    use mr_core::{BATCH_ROWS, DataType, Settings, Value, column};
    use mr_expr::Expr;

    use super::*;
    use crate::aggregate::Call;
    use crate::test_task;

    /// How many states come of so many rows and keys. They must add up to the rows' own sums.
    fn states(rows: usize, keys: i64, expected_groups: Option<u64>, memory: usize) -> usize {
        let mut random = fastrand::Rng::with_seed(1);
        let rows = (0..rows).map(|_| (random.i64(0..keys) * 1_000_003, random.i64(0..9))).collect_vec();
        let (key_column, values) = rows.iter().copied().unzip();
        let input = Batch::new(vec![column::ints(key_column, None), column::ints(values, None)], rows.len());
        let function = mr_expr::aggregate::call("sum", vec![Expr::column(1, DataType::Int)], false).unwrap();
        let calls = vec![Call { function, inputs: vec![1], reads_states: false }];
        let aggregation = Aggregation { keys: vec![0], key_types: vec![DataType::BigInt], calls, expected_groups };
        let operator = TentativeAggregate::new(&aggregation, 8, memory, &test_task::task(Settings::default())).unwrap();
        let states = test_task::run(Box::new(operator), input.chunks(BATCH_ROWS)).unwrap();
        let pair = |state: &Vec<Value>| (state[0].as_int().unwrap(), state[1].as_int().unwrap());
        assert_eq!(states.iter().map(pair).into_grouping_map().sum(), rows.into_iter().into_grouping_map().sum());
        states.len()
    }

    #[test]
    fn states_add_up_whether_it_groups_flushes_or_gives_up() {
        assert_eq!(states(40_000, 10, None, 1 << 30), UNGROUPED_ROWS + 10);
        assert!((UNGROUPED_ROWS + 20..1000).contains(&states(40_000, 10, None, 0)));
        assert!(states(40_000, 1_000_000, None, 1 << 30) > 39_700);
    }

    #[test]
    fn gives_up_on_far_more_groups_than_expected() {
        assert!(states(300_000, 100_000, Some(100_000), 1 << 30) < 100_000);
        assert!(states(300_000, 100_000, Some(1000), 1 << 30) > 200_000);
    }
}
