//! A scan's filters: the order to apply them in, and their verdicts on a dictionary.
//!
//! The order follows the rows seen and not the clock, so every run of a task does the same.

use std::sync::Arc;

use arrow_buffer::BooleanBufferBuilder;
use mr_core::column::BooleanBuffer;
use mr_core::scan::ScanFilter;
use mr_core::vector::{bits, spread_bits, widest};
use mr_core::{BATCH_ROWS, Batch, Column, Result};

/// The filters are ranked after a file's first rows, and then anew after every so many.
const FIRST_RANKED_ROWS: usize = BATCH_ROWS / 4;
const RANKED_ROWS: usize = 1 << 16;

/// Some rows of a column, as numbers into a dictionary that many chunks share. Where there are NULLs, a bit says for each
/// row whether it has a value.
pub enum Codes {
    All(Vec<u32>),
    /// A NULL has some code too.
    WithNulls(Vec<u32>, BooleanBuffer),
    /// A NULL has none.
    OfValues(Vec<u32>, BooleanBuffer),
}

/// They keep the order that they end in, for the task's next file.
pub struct Filters<'a> {
    tests: &'a mut [Box<dyn ScanFilter>],
    /// One for each of the tests.
    records: Vec<Record>,
    next_ranking: usize,
}

#[derive(Default)]
struct Record {
    /// Since the last ranking.
    tested: usize,
    passed: usize,
    /// On the last dictionary.
    verdicts: Option<Verdicts>,
}

struct Verdicts {
    dictionary: Column,
    of_values: Vec<bool>,
    of_null: bool,
    has_passes: bool,
}

pub struct Filter<'f> {
    test: &'f mut dyn ScanFilter,
    record: &'f mut Record,
}

impl<'a> Filters<'a> {
    pub fn new(tests: &'a mut [Box<dyn ScanFilter>]) -> Self {
        Self { records: tests.iter().map(|_| Record::default()).collect(), tests, next_ranking: FIRST_RANKED_ROWS }
    }

    pub fn tests(&self) -> &[Box<dyn ScanFilter>] {
        self.tests
    }

    pub fn iter(&mut self) -> impl Iterator<Item = Filter<'_>> {
        self.tests.iter_mut().zip(&mut self.records).map(|(test, record)| Filter { test: test.as_mut(), record })
    }

    /// Puts the filters that reject rows most cheaply first, once enough rows have told which those are.
    pub fn rank(&mut self) {
        if self.records.first().is_none_or(|first| first.tested < self.next_ranking) {
            return;
        }
        for sorted in 1..self.tests.len() {
            for at in (0..sorted).rev() {
                if self.cost_per_rejected_row(at) > self.cost_per_rejected_row(at + 1) {
                    self.tests.swap(at, at + 1);
                    self.records.swap(at, at + 1);
                }
            }
        }
        self.records.iter_mut().for_each(|record| (record.tested, record.passed) = (0, 0));
        self.next_ranking = RANKED_ROWS;
    }

    fn cost_per_rejected_row(&self, at: usize) -> f64 {
        let Record { tested, passed, .. } = self.records[at];
        // One that has seen no rows is taken to reject half.
        self.tests[at].cost() * (tested + 2) as f64 / (tested - passed + 1) as f64
    }
}

impl Filter<'_> {
    pub fn columns(&self) -> &[usize] {
        self.test.columns()
    }

    pub fn select(&mut self, batch: &Batch) -> Result<BooleanBuffer> {
        self.test.select(batch).inspect(|passed| self.count(passed))
    }

    /// For a filter of one column. Each value of the dictionary is tested just once, and if none passes, the `codes` of
    /// the rows are not even read.
    pub fn select_coded(
        &mut self,
        dictionary: Column,
        rows: usize,
        codes: impl FnOnce() -> Result<Vec<Codes>>,
    ) -> Result<BooleanBuffer> {
        let verdicts = match self.record.verdicts.take().filter(|known| Arc::ptr_eq(&known.dictionary, &dictionary)) {
            Some(known) => known,
            None => Verdicts::new(dictionary, self.test)?,
        };
        let passed =
            if verdicts.has_passes { verdicts.apply_to_all(&codes()?) } else { BooleanBuffer::new_unset(rows) };
        self.record.verdicts = Some(verdicts);
        self.count(&passed);
        Ok(passed)
    }

    fn count(&mut self, passed: &BooleanBuffer) {
        self.record.tested += passed.len();
        self.record.passed += passed.count_set_bits();
    }
}

impl Verdicts {
    fn new(dictionary: Column, test: &mut dyn ScanFilter) -> Result<Self> {
        let passed = test.select_values(&dictionary)?;
        let of_null = test.select_values(&arrow_array::new_null_array(dictionary.data_type(), 1))?.value(0);
        let mut of_values = vec![false; passed.len()];
        passed.set_indices().for_each(|code| of_values[code] = true);
        Ok(Self { dictionary, of_values, of_null, has_passes: of_null || passed.count_set_bits() > 0 })
    }

    fn apply_to_all(&self, parts: &[Codes]) -> BooleanBuffer {
        if let [codes] = parts {
            return self.apply(codes);
        }
        let mut all = BooleanBufferBuilder::new(BATCH_ROWS);
        parts.iter().for_each(|codes| all.append_buffer(&self.apply(codes)));
        all.finish()
    }

    fn apply(&self, codes: &Codes) -> BooleanBuffer {
        let (passed, present) = match codes {
            Codes::All(codes) => return self.test(codes),
            Codes::WithNulls(codes, present) => (&self.test(codes) & present, present),
            Codes::OfValues(codes, present) => (spread_bits(&self.test(codes), present), present),
        };
        if self.of_null { &passed | &!present } else { passed }
    }

    fn test(&self, codes: &[u32]) -> BooleanBuffer {
        let verdicts = self.of_values.as_slice();
        if verdicts.len() > 64 {
            return bits(codes, |code| verdicts.get(code as usize).is_some_and(|&passes| passes));
        }
        // Shifting a word vectorises, where looking each code up does not.
        let word = verdicts.iter().rev().fold(0, |word, &passes| word << 1 | u64::from(passes));
        let (low, high) = (word as u32, (word >> 32) as u32);
        widest(
            #[inline(always)]
            || bits(codes, |code| (if code < 32 { low } else { high }) >> (code % 32) & 1 == 1),
        )
    }
}
