//! Sorted batches as keys, each with a stream of values. Only the batch in hand is held, however large a group is.

use std::rc::Rc;

use super::types::describe;
use super::{Record, Ref};
use crate::column::BooleanBuffer;
use crate::key::{SortKey, compare_rows, group_starts};
use crate::task::Batches;
use crate::{Batch, Error, Result};

/// The values of one key. If they cannot be read they end early, and the task then fails.
pub struct Values<'a, V>(&'a mut dyn Iterator<Item = V>);

impl<V> Iterator for Values<'_, V> {
    type Item = V;

    fn next(&mut self) -> Option<V> {
        self.0.next()
    }
}

/// Calls `visit` for each key of batches that hold a key's columns and then a value's.
pub fn for_each_group<K: Record, V: Record>(
    batches: Batches,
    mut visit: impl FnMut(Ref<K>, Values<V>) -> Result<()>,
) -> Result<()> {
    let key = (0..describe::<K>().len()).map(SortKey::ascending).collect();
    let mut cursor = Cursor::<K, V> { batches, key, current: None, row: 0, is_at_first_value: false, error: None };
    cursor.next_batch(None)?;
    while let Some(current) = &cursor.current {
        let keys = current.keys.clone();
        cursor.is_at_first_value = true;
        let outcome = visit(K::read(&keys, cursor.row)?, Values(&mut cursor));
        // A failure to read is the cause of whatever `visit` made of the values.
        cursor.error.take().map_or(outcome, Err)?;
        while cursor.step()? {}
    }
    Ok(())
}

struct Cursor<'a, K: Record, V: Record> {
    batches: Batches<'a>,
    key: Vec<SortKey>,
    /// `None` at the end.
    current: Option<Current<K, V>>,
    row: usize,
    is_at_first_value: bool,
    error: Option<Error>,
}

struct Current<K: Record, V: Record> {
    batch: Batch,
    /// Shared, because a group's key is in use while later batches are read.
    keys: Rc<K::Reader>,
    values: V::Reader,
    starts: BooleanBuffer,
    /// Whether the first row has the key that the batch before ended with.
    continues: bool,
}

impl<K: Record, V: Record> Cursor<'_, K, V> {
    fn next_batch(&mut self, before: Option<Batch>) -> Result<()> {
        self.row = 0;
        self.current = self.batches.next().transpose()?.map(|batch| {
            let continues = |before: Batch| compare_rows(&before, before.rows() - 1, &self.key, &batch, 0, &self.key);
            let mut columns = batch.columns().iter();
            Current {
                keys: Rc::new(K::reader(&mut columns)),
                values: V::reader(&mut columns),
                starts: group_starts(&batch.columns()[..self.key.len()], batch.rows()),
                continues: before.map(continues).is_some_and(|order| order.is_eq()),
                batch,
            }
        });
        Ok(())
    }

    fn is_in_group(&self) -> bool {
        let has_same_key = |at: &Current<K, V>| if self.row == 0 { at.continues } else { !at.starts.value(self.row) };
        self.current.as_ref().is_some_and(|current| self.is_at_first_value || has_same_key(current))
    }

    /// Passes over one value, unless the group has ended.
    fn step(&mut self) -> Result<bool> {
        if !self.is_in_group() {
            return Ok(false);
        }
        (self.row, self.is_at_first_value) = (self.row + 1, false);
        if let Some(used) = self.current.take_if(|current| current.batch.rows() == self.row) {
            self.next_batch(Some(used.batch))?;
        }
        Ok(true)
    }
}

impl<K: Record, V: Record> Iterator for Cursor<'_, K, V> {
    type Item = V;

    fn next(&mut self) -> Option<V> {
        let current = self.current.as_ref().filter(|_| self.error.is_none() && self.is_in_group())?;
        let value = V::read(&current.values, self.row).map(V::owned);
        value.and_then(|value| self.step().map(|_| value)).map_err(|error| self.error = Some(error)).ok()
    }
}
