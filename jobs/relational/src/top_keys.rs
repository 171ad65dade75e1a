//! Drops rows before a GROUP BY of which only the first few groups, in the order of their keys, are wanted.
//!
//! Once a task has seen as many distinct keys as there are groups wanted, a row with a later key cannot be in any of
//! those. Its group may come out incomplete, but then after the wanted ones, which lose no row in any task.

use arrow_buffer::BooleanBuffer;
use itertools::Itertools;
use mr_core::key::{Comparator, SortKey, group_starts, sort_rows};
use mr_core::task::Flow;
use mr_core::{Batch, Result};

use crate::operator::{Next, Operator};
use crate::top_bound::{TopBound, not_after};

pub struct TopKeys {
    /// The keys' positions in the input.
    columns: Vec<usize>,
    /// Of a batch of just the keys.
    order: Vec<SortKey>,
    wanted: usize,
    /// The first distinct keys so far, in order.
    best: Option<Batch>,
    batches: u64,
    /// Whether the last test dropped enough rows to try the next batch too.
    is_paying: bool,
    bound: TopBound,
}

impl TopKeys {
    /// `wanted` is at least 1.
    pub fn new(order: &[SortKey], wanted: usize, bound: TopBound) -> Self {
        Self {
            columns: order.iter().map(|key| key.column).collect(),
            order: order.iter().enumerate().map(|(column, &key)| SortKey { column, ..key }).collect(),
            wanted,
            best: None,
            batches: 0,
            is_paying: true,
            bound,
        }
    }

    fn without_later_keys(&self, batch: &Batch, best: &Batch) -> Batch {
        let last = best.slice(self.wanted - 1..self.wanted);
        let batch = batch.filter(&not_after(batch.column(self.columns[0]), last.column(0), self.order[0].order, true));
        if self.order.len() == 1 {
            return batch;
        }
        let keys = batch.project(&self.columns);
        let comparator = Comparator::new(&keys, &self.order, &last, &self.order);
        batch.filter(&BooleanBuffer::collect_bool(keys.rows(), |row| comparator.compare(row, 0).is_le()))
    }

    fn add_keys(&mut self, batch: &Batch) -> Result<()> {
        let all = Batch::concat(&self.best.take().into_iter().chain([batch.project(&self.columns)]).collect_vec())?;
        let sorted = all.take(&sort_rows(&all, &self.order));
        let firsts = group_starts(sorted.columns(), sorted.rows()).set_indices_u32().take(self.wanted).collect_vec();
        let best = self.best.insert(sorted.take(&firsts).compact());
        if best.rows() == self.wanted {
            self.bound.set(best.column(0).slice(self.wanted - 1, 1));
        }
        Ok(())
    }
}

impl Operator for TopKeys {
    fn push(&mut self, mut batch: Batch, next: Next) -> Result<Flow> {
        // Sorting many rows costs more than grouping them, so ever fewer batches are sorted.
        self.batches += 1;
        let (rows, is_due) = (batch.rows(), self.batches.is_power_of_two());
        if let Some(best) = self.best.as_ref().filter(|best| best.rows() == self.wanted)
            && (self.is_paying || is_due)
        {
            batch = self.without_later_keys(&batch, best);
            self.is_paying = 2 * batch.rows() <= rows;
        }
        if is_due && !batch.is_empty() {
            self.add_keys(&batch)?;
            self.is_paying = true;
        }
        next(batch)
    }
}

#[cfg(test)]
mod tests {
    use mr_core::key::Order;
    use mr_core::{Value, column};

    use super::*;
    use crate::test_task;

    #[test]
    fn the_first_groups_keep_all_their_rows_and_most_others_go() {
        let mut random = fastrand::Rng::with_seed(1);
        let rows = (0..20_000).map(|row| [row, random.i64(0..30), random.i64(0..30)]).collect_vec();
        let columns = (0..3).map(|at| column::ints(rows.iter().map(|row| row[at]).collect(), None));
        let input = Batch::new(columns.collect(), rows.len());
        let descending = SortKey { column: 2, order: Order { descending: true, nulls_first: false } };
        let operator = TopKeys::new(&[descending, SortKey::ascending(1)], 40, TopBound::default());
        let kept = test_task::run(Box::new(operator), input.chunks(500)).unwrap();
        let wanted = rows.iter().filter(|row| row[2] == 29 || (row[2] == 28 && row[1] < 10));
        assert!(wanted.into_iter().all(|row| kept.contains(&row.map(Value::Int).to_vec())));
        assert!(kept.len() < 2000, "{}", kept.len());
    }
}
