//! Map-side aggregation: `hive.map.aggr`.
//!
//! The reducers merge whatever states they get, so this operator is free to flush its groups at any time. That is how
//! it keeps to its memory, changes the way it numbers groups, and gives up when it does not reduce the rows.

use itertools::Itertools;
use mr_core::report::counter;
use mr_core::settings::{MAP_AGGREGATION_CHECK_ROWS, MAP_AGGREGATION_MEMORY, MAP_AGGREGATION_MIN_REDUCTION};
use mr_core::task::{Flow, Task};
use mr_core::{BATCH_ROWS, Batch, ColumnExt, Layout, Result};
use mr_expr::aggregate::state_types;

use super::dense::{DenseGroups, Span, group_count};
use super::{Accumulators, Aggregation, Emit, short};
use crate::key_table::{KeyTable, Lookup};
use crate::operator::{Next, Operator};

/// Dense groups cost the zeroing of their states. They may take this many bytes for each row seen so far,
/// which bounds that cost by about what hashing the rows would have.
const DENSE_BYTES_PER_ROW: u64 = 1024;

/// Dense groups that have left the cache may have so many places for each group that is expected. With more, most of
/// the memory that a row touches is new.
const PLACES_PER_GROUP: u64 = 4;

/// A hash table of this many groups has left the cache. It is then no faster than the shuffle's sort, and is worth
/// keeping only if most rows find their group there.
const UNCACHED_GROUPS: usize = 1 << 18;

/// From this many groups on, a table is emptied if its rows hardly ever find any but the latest groups there.
const CLUSTERED_GROUPS: usize = 1 << 14;
const LATEST_GROUPS: usize = BATCH_ROWS;
const MOST_OLD_MATCHES: usize = BATCH_ROWS / 256;

pub struct HashAggregate {
    aggregation: Aggregation,
    task: Task,
    memory_limit: usize,
    accumulators: Accumulators,
    table: KeyTable,
    /// Used instead of the table while present.
    dense: Option<DenseGroups>,
    /// The values seen so far, if all keys are integers or short strings and may still turn out dense.
    spans: Option<Vec<Span>>,
    /// Room to leave around the spans, in eighths. It grows each time that it was not enough.
    padding: u64,
    lookup: Lookup,
    rows_in: u64,
    rows_out: u64,
    next_check: u64,
    gave_up: bool,
}

impl HashAggregate {
    /// `memory` is its branch's share of the task's.
    pub fn new(aggregation: &Aggregation, memory: usize, task: &Task) -> Result<Self> {
        let types = &aggregation.key_types;
        let may_be_dense = types.iter().all(|data_type| matches!(data_type.layout(), Layout::Int | Layout::Bytes));
        Ok(Self {
            memory_limit: (memory as f64 * task.settings().get(&MAP_AGGREGATION_MEMORY).0) as usize,
            accumulators: Accumulators::new(&aggregation.calls)?,
            table: KeyTable::new(types),
            dense: None,
            spans: may_be_dense.then(|| vec![Span::EMPTY; types.len()]),
            padding: 1,
            lookup: Lookup::default(),
            rows_in: 0,
            rows_out: 0,
            next_check: task.settings().get(&MAP_AGGREGATION_CHECK_ROWS).max(1),
            gave_up: false,
            aggregation: aggregation.clone(),
            task: task.clone(),
        })
    }

    fn aggregate(&mut self, batch: &Batch, next: Next) -> Result<()> {
        self.add(batch, next)?;
        if self.rows_in >= self.next_check {
            self.check_reduction();
        }
        if self.gave_up || self.is_full() || self.has_clustered_keys() {
            self.flush(next)?;
        }
        Ok(())
    }

    pub(super) fn add(&mut self, batch: &Batch, next: Next) -> Result<()> {
        let keys = batch.project(&self.aggregation.keys);
        self.rows_in += batch.rows() as u64;
        if !self.number_densely(&keys, next)? {
            self.table.insert(&keys, &mut self.lookup);
            self.accumulators.resize(self.table.len());
        }
        self.accumulators.add(batch, &self.lookup.numbers)
    }

    /// Whether the last batch shows equal keys to come close together. The older groups then only take up the cache.
    fn has_clustered_keys(&self) -> bool {
        let (numbers, groups) = (&self.lookup.numbers, self.table.len());
        if self.dense.is_some() || groups < CLUSTERED_GROUPS || numbers.len() < BATCH_ROWS / 2 {
            return false;
        }
        let first_of_latest = (groups - LATEST_GROUPS) as u32;
        let repeats = numbers.iter().zip(&numbers[1..]).filter(|(a, b)| a == b).count();
        2 * repeats > numbers.len()
            && numbers.iter().filter(|&&number| number < first_of_latest).count() <= MOST_OLD_MATCHES
    }

    pub(super) fn is_full(&self) -> bool {
        self.table.memory() + self.accumulators.memory() > self.memory_limit
    }

    pub(super) fn has_left_cache(&self) -> bool {
        self.dense.is_none() && self.table.len() > UNCACHED_GROUPS
    }

    pub(super) fn groups_per_row(&self) -> f64 {
        let held = self.dense.as_ref().map_or(self.table.len(), DenseGroups::len);
        (self.rows_out + held as u64) as f64 / self.rows_in as f64
    }

    /// Numbers the rows with dense groups if it can, starting or widening those as needed.
    fn number_densely(&mut self, keys: &Batch, next: Next) -> Result<bool> {
        let Some(keys) = &self.spans.as_ref().and_then(|_| short::as_integers(keys)) else {
            self.spans = None;
            if self.dense.is_some() {
                self.flush(next)?;
            }
            return Ok(false);
        };
        if let Some(dense) = &mut self.dense {
            if dense.number(keys, &mut self.lookup.numbers) {
                return Ok(true);
            }
            self.flush(next)?;
            self.padding = (self.padding * 2).min(8);
        }
        let Some(spans) = &mut self.spans else { return Ok(false) };
        spans.iter_mut().zip(keys.columns()).for_each(|(span, key)| *span = span.including(key.ints()));
        let padded: Vec<_> = spans.iter().map(|span| span.padded(self.padding)).collect();

        let states: usize = self.aggregation.calls.iter().map(|call| state_types(&call.function).len()).sum();
        let groups = group_count(&padded);
        let bytes = groups.saturating_mul(states as u64 * 16).saturating_add(groups / 8);
        let most = self
            .aggregation
            .expected_groups
            .map(|expected| expected.saturating_mul(PLACES_PER_GROUP).max(UNCACHED_GROUPS as u64));
        if groups > most.unwrap_or(u64::MAX).min(i32::MAX as u64) || bytes > self.memory_limit as u64 / 2 {
            self.spans = None;
        }
        if self.spans.is_none() || bytes > self.rows_in * DENSE_BYTES_PER_ROW {
            return Ok(false);
        }
        self.flush(next)?;
        let dense = self.dense.insert(DenseGroups::new(padded));
        self.accumulators.resize(dense.capacity());
        Ok(dense.number(keys, &mut self.lookup.numbers))
    }

    fn check_reduction(&mut self) {
        let settings = self.task.settings();
        self.next_check += settings.get(&MAP_AGGREGATION_CHECK_ROWS).max(1);
        let least_reduction = settings.get(&MAP_AGGREGATION_MIN_REDUCTION).0;
        self.gave_up = match &self.dense {
            _ if self.aggregation.keys.is_empty() => false,
            Some(_) => least_reduction < 1.0 && self.groups_per_row() > least_reduction,
            None if self.has_left_cache() => self.groups_per_row() > least_reduction.min(0.5),
            None => self.groups_per_row() > least_reduction,
        };
    }

    pub(super) fn flush(&mut self, next: Next) -> Result<()> {
        let mut emit = |keys: Batch, groups: &[u32]| {
            self.rows_out += groups.len() as u64;
            next(keys.extended(self.accumulators.columns(groups, Emit::States)?)).map(drop)
        };
        if let Some(dense) = self.dense.take() {
            for groups in dense.seen() {
                let keys = short::restored(dense.keys(&groups), &self.aggregation.key_types);
                emit(Batch::new(keys, groups.len()), &groups)?;
            }
        } else {
            let groups = (0..self.table.len() as u32).collect_vec();
            let keys = Batch::new(self.table.take_keys()?, groups.len());
            keys.chunks(BATCH_ROWS).zip(groups.chunks(BATCH_ROWS)).try_for_each(|(keys, groups)| emit(keys, groups))?;
        }
        self.accumulators.clear();
        Ok(())
    }
}

impl Operator for HashAggregate {
    fn push(&mut self, mut batch: Batch, next: Next) -> Result<Flow> {
        while !self.gave_up && !batch.is_empty() {
            let rows = batch.rows().min((self.next_check - self.rows_in) as usize);
            self.aggregate(&batch.slice(0..rows), next)?;
            batch = batch.slice(rows..batch.rows());
        }
        if batch.is_empty() {
            return Ok(Flow::More);
        }
        self.rows_in += batch.rows() as u64;
        self.rows_out += batch.rows() as u64;
        next(self.aggregation.row_states(&batch)?)
    }

    fn finish(&mut self, next: Next) -> Result<()> {
        self.flush(next)?;
        self.task.count(counter::MAP_AGGREGATION_INPUT_RECORDS, self.rows_in);
        self.task.count(counter::MAP_AGGREGATION_OUTPUT_RECORDS, self.rows_out);
        self.task.count(counter::MAP_AGGREGATION_GAVE_UP, self.gave_up.into());
        Ok(())
    }
}
