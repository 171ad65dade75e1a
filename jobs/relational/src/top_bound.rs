//! The first sort key of the last of a task's top rows, as a filter for the task's scan.
//!
//! A row that sorts after it cannot get among them, so the scan need not decode its other columns, nor read a group of rows
//! whose bounds lie beyond it. The bound only tightens, so a late look at it is safe.

use std::cmp::Ordering;
use std::sync::{Arc, Mutex, PoisonError};

use arrow_buffer::BooleanBuffer;
use mr_core::key::{Comparator, Order, SortKey};
use mr_core::scan::{ColumnBounds, ScanFilter};
use mr_core::vector::{bits, widest};
use mr_core::{Batch, Column, ColumnExt, Result, Value};

use crate::scan_filter::compare;
use crate::step::Step;

/// One value, once there are enough rows.
#[derive(Clone, Default)]
pub struct TopBound(Arc<Mutex<Option<Column>>>);

impl TopBound {
    pub fn set(&self, value: Column) {
        *self.0.lock().unwrap_or_else(PoisonError::into_inner) = Some(value);
    }

    fn get(&self) -> Option<Column> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner).clone()
    }
}

/// The first sort key of the steps' top N as a column of their input, if dropping a row there drops only its own results.
pub fn scanned_key(steps: &[Step]) -> Option<SortKey> {
    let (at, key) = steps.iter().enumerate().find_map(|(at, step)| match step {
        Step::TopRows { order, .. } | Step::TopKeys { order, .. } => Some((at, *order.first()?)),
        _ => None,
    })?;
    let column = steps[..at].iter().rev().try_fold(key.column, |column, step| match step {
        Step::Count(_) => Some(column),
        Step::Filter { predicate, output, .. } if predicate.is_deterministic() => Some(output[column]),
        Step::Project(exprs, _) if exprs.iter().all(|expr| expr.is_deterministic()) => exprs[column].as_column(),
        Step::MapJoin { spec, .. } => spec.output[column].checked_sub(spec.buffered.types.len()),
        _ => None,
    })?;
    Some(SortKey { column, ..key })
}

pub struct TopFilter {
    column: [usize; 1],
    order: Order,
    bound: TopBound,
}

impl TopFilter {
    pub fn new(key: SortKey, bound: TopBound) -> Self {
        Self { column: [key.column], order: key.order, bound }
    }
}

impl ScanFilter for TopFilter {
    fn columns(&self) -> &[usize] {
        &self.column
    }

    fn select(&mut self, batch: &Batch) -> Result<BooleanBuffer> {
        let Some(bound) = self.bound.get() else { return Ok(BooleanBuffer::new_set(batch.rows())) };
        Ok(not_after(batch.column(0), &bound, self.order, true))
    }

    fn uses_bounds(&self) -> bool {
        self.bound.get().is_some()
    }

    fn may_match(&self, bounds: &[ColumnBounds]) -> bool {
        let (Some(bound), [rows]) = (self.bound.get(), bounds) else { return true };
        let is_beyond = match self.order.descending {
            true => compare(&rows.max, &bound.value_at(0)).is_some_and(|order| order.is_lt()),
            false => compare(&rows.min, &bound.value_at(0)).is_some_and(|order| order.is_gt()),
        };
        !is_beyond || (rows.may_hold_nulls && self.order.nulls_first)
    }
}

/// Which `values` sort before the one of `bound`, or `with_ties` equal it.
pub fn not_after(values: &Column, bound: &Column, order: Order, with_ties: bool) -> BooleanBuffer {
    let step = if with_ties {
        0
    } else if order.descending {
        1
    } else {
        -1
    };
    let passed = match bound.value_at(0) {
        Value::Int(bound) if let Some(bound) = bound.checked_add(step) => {
            widest(|| not_beyond(values.ints().values(), bound, order.descending))
        }
        Value::Wide(bound) => not_beyond(values.wides().values(), bound + i128::from(step), order.descending),
        _ => {
            let [values, bound] = [values, bound].map(|column| Batch::new(vec![column.clone()], column.len()));
            let order = [SortKey { column: 0, order }];
            let comparator = Comparator::new(&values, &order, &bound, &order);
            let most = if with_ties { Ordering::Equal } else { Ordering::Less };
            return BooleanBuffer::collect_bool(values.rows(), |row| comparator.compare(row, 0) <= most);
        }
    };
    match values.nulls() {
        Some(nulls) if order.nulls_first => &passed | &!nulls.inner(),
        Some(nulls) => &passed & nulls.inner(),
        None => passed,
    }
}

#[inline(always)]
fn not_beyond<T: Copy + Ord>(values: &[T], bound: T, is_descending: bool) -> BooleanBuffer {
    if is_descending { bits(values, |value| value >= bound) } else { bits(values, |value| value <= bound) }
}
