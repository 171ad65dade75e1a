//! LIMIT, and the two ways to drop rows before a shuffle that only the first few will survive.

use arrow_buffer::BooleanBuffer;
use mr_core::key::{Comparator, SortKey, group_starts, sort_rows};
use mr_core::task::{Combiner, Flow};
use mr_core::{Batch, Result, column};
use serde::{Deserialize, Serialize};

use crate::operator::{Next, Operator};
use crate::top_bound::{TopBound, not_after};

pub struct Limit {
    pub to_skip: u64,
    pub to_pass: u64,
}

impl Operator for Limit {
    fn push(&mut self, batch: Batch, next: Next) -> Result<Flow> {
        let skipped = self.to_skip.min(batch.rows() as u64);
        let passed = self.to_pass.min(batch.rows() as u64 - skipped);
        self.to_skip -= skipped;
        self.to_pass -= passed;
        let flow = next(batch.slice(skipped as usize..(skipped + passed) as usize))?;
        Ok(if self.to_pass == 0 { Flow::Enough } else { flow })
    }
}

/// The rows that [`TopRows`] may hold however little memory there is.
const MIN_TOP_BYTES: usize = 1 << 20;

/// ORDER BY … LIMIT in one task. Once it has a full set of candidates, most rows lose to the last of them at a glance.
///
/// If the candidates outgrow its memory, it leaves them to the shuffle and starts again.
pub struct TopRows {
    order: Vec<SortKey>,
    wanted: usize,
    /// For the best rows, and again for the challengers.
    memory: usize,
    /// The best rows so far, in order.
    best: Option<Batch>,
    challengers: Vec<Batch>,
    challenger_rows: usize,
    challenger_bytes: usize,
    bound: TopBound,
}

impl TopRows {
    pub fn new(order: &[SortKey], wanted: usize, task_memory: usize, bound: TopBound) -> Self {
        let memory = (task_memory / 8).max(MIN_TOP_BYTES);
        Self {
            order: order.to_vec(),
            wanted,
            memory,
            best: None,
            challengers: vec![],
            challenger_rows: 0,
            challenger_bytes: 0,
            bound,
        }
    }

    fn settle(&mut self) -> Result<()> {
        let all = Batch::concat(&self.best.take().into_iter().chain(self.challengers.drain(..)).collect::<Vec<_>>())?;
        let order = sort_rows(&all, &self.order);
        let best = self.best.insert(all.take(&order[..self.wanted.min(order.len())]).compact());
        if let (Some(last), Some(key)) =
            (self.wanted.checked_sub(1).filter(|&last| last < best.rows()), self.order.first())
        {
            self.bound.set(column::compact(&column::take(best.column(key.column), &[last as u32])));
        }
        (self.challenger_rows, self.challenger_bytes) = (0, 0);
        Ok(())
    }
}

impl Operator for TopRows {
    fn push(&mut self, mut batch: Batch, next: Next) -> Result<Flow> {
        if let Some(best) = self.best.as_ref().filter(|best| best.rows() == self.wanted) {
            let Some(last) = self.wanted.checked_sub(1) else { return Ok(Flow::Enough) };
            if let Some(first) = self.order.first() {
                let (bound, has_more_keys) = (best.column(first.column).slice(last, 1), self.order.len() > 1);
                batch = batch.filter(&not_after(batch.column(first.column), &bound, first.order, has_more_keys));
            }
            let comparator = Comparator::new(&batch, &self.order, best, &self.order);
            batch =
                batch.filter(&BooleanBuffer::collect_bool(batch.rows(), |row| comparator.compare(row, last).is_lt()));
        }
        if !batch.is_empty() {
            self.challenger_rows += batch.rows();
            self.challenger_bytes += batch.memory_size();
            self.challengers.push(batch.compact());
        }
        if self.challenger_rows >= self.wanted.max(1) || self.challenger_bytes > self.memory {
            self.settle()?;
            if let Some(best) = self.best.take_if(|best| best.memory_size() > self.memory) {
                return next(best);
            }
        }
        Ok(Flow::More)
    }

    fn finish(&mut self, next: Next) -> Result<()> {
        if !self.challengers.is_empty() {
            self.settle()?;
        }
        self.best.take().map_or(Ok(()), |best| next(best).map(drop))
    }
}

/// The combiner for "the top N of each group": a row that ranks below N among some of its group does so among all.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct GroupLimit {
    pub group: Vec<usize>,
    /// Rows that are equal in these columns share a rank. `None` ranks as `row_number` does.
    pub ties: Option<Vec<usize>>,
    /// Whether ties leave no gap, as with `dense_rank`.
    pub is_dense: bool,
    pub rows: u64,
}

impl Combiner for GroupLimit {
    fn combine(&mut self, sorted: Batch) -> Result<Batch> {
        let starts = |columns: &[usize]| group_starts(sorted.project(columns).columns(), sorted.rows());
        let (groups, ranks) = (starts(&self.group), self.ties.as_deref().map(starts));
        let (mut first_of_group, mut rank) = (0, 0);
        let keep = BooleanBuffer::collect_bool(sorted.rows(), |row| {
            if groups.value(row) {
                (first_of_group, rank) = (row, 0);
            } else if ranks.as_ref().is_none_or(|ranks| ranks.value(row)) {
                rank = if self.is_dense { rank + 1 } else { row - first_of_group };
            }
            (rank as u64) < self.rows
        });
        Ok(sorted.filter(&keep))
    }
}
