//! A join table's keys as a filter for a scan: of its rows, and by their bounds of its stripes and row groups.

use std::sync::Arc;

use arrow_buffer::BooleanBuffer;
use itertools::{Itertools, MinMaxResult};
use mr_core::scan::{ColumnBounds, ScanFilter};
use mr_core::{Batch, Column, ColumnExt, Layout, Result, Value};

use super::{JoinSpec, JoinTable};
use crate::key_table::Lookup;
use crate::scan_filter::compare;

/// The bounds of a larger table are not looked for: it seldom leaves a group of rows out.
const MAX_BOUNDED_ROWS: usize = 1 << 17;

/// The keys of a table up to this long are looked up in a file's Bloom filters. With more, false positives leave hardly a
/// group of rows out.
pub const MAX_LISTED_ROWS: usize = 32;

type ValueRange = (Value, Value);

/// The least and the greatest value of each key of a table.
#[derive(Clone)]
pub struct KeyBounds {
    rows: usize,
    /// Each key that never matches a NULL: its number, its position, and its range once it has had a value.
    keys: Vec<(usize, usize, Option<ValueRange>)>,
    /// Those of the first of `keys`, while they are few.
    values: Vec<Value>,
}

impl KeyBounds {
    pub fn new(spec: &JoinSpec) -> Self {
        let is_ordered =
            |at: usize| matches!(spec.buffered.types[at].layout(), Layout::Int | Layout::Wide | Layout::Bytes);
        let keys = spec.buffered.keys.iter().enumerate().filter(|&(key, &at)| !spec.null_safe[key] && is_ordered(at));
        Self { rows: 0, keys: keys.map(|(key, &at)| (key, at, None)).collect(), values: vec![] }
    }

    pub fn add(&mut self, rows: &Batch) {
        self.rows += rows.rows();
        if self.rows > MAX_BOUNDED_ROWS {
            self.keys.clear();
        }
        if let Some(&(_, position, _)) = self.keys.first().filter(|_| self.rows <= MAX_LISTED_ROWS) {
            let values = (0..rows.rows()).map(|row| rows.column(position).value_at(row));
            self.values.extend(values.filter(|value| !value.is_null()));
        }
        for (_, position, known) in &mut self.keys {
            let ends = [known.take(), range(rows.column(*position))].into_iter().flatten().flat_map(<[Value; 2]>::from);
            *known = ends.minmax_by(|a, b| compare(a, b).expect("the values are of one ordered layout")).into_option();
        }
    }

    fn may_overlap(&self, bounds: &[ColumnBounds]) -> bool {
        self.keys.iter().all(|(key, _, range)| {
            let ColumnBounds { min, max, may_hold_values, .. } = &bounds[*key];
            range.as_ref().is_some_and(|(least, most)| {
                *may_hold_values
                    && compare(min, most).is_none_or(|order| order.is_le())
                    && compare(max, least).is_none_or(|order| order.is_ge())
            })
        })
    }
}

fn range(column: &Column) -> Option<ValueRange> {
    fn both<T: Clone>(ends: MinMaxResult<T>, value: impl Fn(T) -> Value) -> Option<ValueRange> {
        ends.into_option().map(|(least, most)| (value(least), value(most)))
    }
    match column.layout() {
        Layout::Int => both(column.ints().iter().flatten().minmax(), Value::Int),
        Layout::Wide => both(column.wides().iter().flatten().minmax(), Value::Wide),
        _ => both(column.bytes().iter().flatten().minmax(), |bytes| Value::Bytes(bytes.to_vec())),
    }
}

/// Lets a scan drop the rows that a later join would, before their other columns are parsed.
/// The join still checks every row, so this filter may let any through.
pub struct KeyFilter {
    table: Arc<JoinTable>,
    bounds: KeyBounds,
    keys: Vec<usize>,
    lookup: Lookup,
    /// Batches to let through unseen, because the last one that was looked up mostly matched.
    batches_to_skip: usize,
}

/// How long a [`KeyFilter`] rests when it does not pay for its second lookup.
const SKIPPED_BATCHES: usize = 16;

impl KeyFilter {
    pub fn new(table: Arc<JoinTable>, bounds: KeyBounds, keys: Vec<usize>) -> Self {
        Self { table, bounds, keys, lookup: Lookup::default(), batches_to_skip: 0 }
    }
}

impl ScanFilter for KeyFilter {
    fn columns(&self) -> &[usize] {
        &self.keys
    }

    fn cost(&self) -> f64 {
        self.keys.len() as f64 + self.table.index().lookup_cost()
    }

    fn uses_bounds(&self) -> bool {
        true
    }

    fn passing_values(&self) -> Option<&[Value]> {
        let KeyBounds { rows, keys, values } = &self.bounds;
        (*rows <= MAX_LISTED_ROWS && keys.len() == 1).then_some(values)
    }

    fn may_match(&self, bounds: &[ColumnBounds]) -> bool {
        let in_range = match bounds {
            [ColumnBounds { min: Value::Int(min), max: Value::Int(max), .. }] => {
                self.table.index().may_have_within(*min, *max)
            }
            _ => true,
        };
        in_range && self.bounds.may_overlap(bounds)
    }

    fn select_values(&mut self, values: &Column) -> Result<BooleanBuffer> {
        Ok(self.table.index().contains(&Batch::new(vec![values.clone()], values.len()), &mut self.lookup))
    }

    fn select(&mut self, keys: &Batch) -> Result<BooleanBuffer> {
        if self.batches_to_skip > 0 {
            self.batches_to_skip -= 1;
            return Ok(BooleanBuffer::new_set(keys.rows()));
        }
        let found = self.table.index().contains(keys, &mut self.lookup);
        if found.count_set_bits() * 4 > keys.rows() * 3 {
            self.batches_to_skip = SKIPPED_BATCHES;
        }
        Ok(found)
    }
}
