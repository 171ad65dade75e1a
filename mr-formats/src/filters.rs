//! A scan's filters: the order to apply them in, and their verdicts on a dictionary.
//!
//! The order follows the rows seen and not the clock, so every run of a task does the same.

use std::sync::Arc;

use mr_core::column::BooleanBuffer;
use mr_core::scan::ScanFilter;
use mr_core::vector::bits;
use mr_core::{Batch, Column, Result};

/// The filters are ranked anew after this many rows.
const RANKED_ROWS: usize = 1 << 16;

/// A column as numbers into a list of values that many chunks share.
pub struct Coded {
    pub dictionary: Column,
    pub codes: Vec<u32>,
}

pub struct Filter<'a> {
    test: &'a mut dyn ScanFilter,
    /// Since the last ranking.
    tested: usize,
    passed: usize,
    /// The last dictionary, and which of its values pass.
    verdicts: Option<(Column, Vec<bool>)>,
}

impl<'a> Filter<'a> {
    pub fn new(test: &'a mut dyn ScanFilter) -> Self {
        Self { test, tested: 0, passed: 0, verdicts: None }
    }

    pub fn columns(&self) -> &[usize] {
        self.test.columns()
    }

    pub fn select(&mut self, batch: &Batch) -> Result<BooleanBuffer> {
        self.test.select(batch).inspect(|passed| self.record(passed))
    }

    /// For a filter of one column. Each value of the dictionary is tested just once.
    pub fn select_coded(&mut self, Coded { dictionary, codes }: Coded) -> Result<BooleanBuffer> {
        let verdicts = match self.verdicts.take().filter(|(known, _)| Arc::ptr_eq(known, &dictionary)) {
            Some((_, verdicts)) => verdicts,
            None => self.test.select(&Batch::new(vec![dictionary.clone()], dictionary.len()))?.iter().collect(),
        };
        let passed = bits(&codes, |code| verdicts[code as usize]);
        self.verdicts = Some((dictionary, verdicts));
        self.record(&passed);
        Ok(passed)
    }

    fn record(&mut self, passed: &BooleanBuffer) {
        self.tested += passed.len();
        self.passed += passed.count_set_bits();
    }

    fn cost_per_rejected_row(&self) -> f64 {
        // One that has seen no rows is taken to reject half.
        self.test.cost() * (self.tested + 2) as f64 / (self.tested - self.passed + 1) as f64
    }
}

/// Puts the filters that reject rows most cheaply first, once enough rows have told which those are.
pub fn rank(filters: &mut [Filter]) {
    if filters.len() > 1 && filters[0].tested >= RANKED_ROWS {
        filters.sort_by(|a, b| a.cost_per_rejected_row().total_cmp(&b.cost_per_rejected_row()));
        filters.iter_mut().for_each(|filter| (filter.tested, filter.passed) = (0, 0));
    }
}
