//! Building a table from rows that are all at hand, on several threads.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use itertools::Itertools;
use mr_core::key::{Comparator, SortKey, hash_rows};
use mr_core::{BATCH_ROWS, Batch, DataType};

use super::{EMPTY, KeyTable, TOUCH_ROWS, entry, home, number_in, slots_for};
use crate::threads;

impl KeyTable {
    /// A table to [`Self::find`] in, where a key's number is that of one of its rows. Also returns each row's number.
    pub fn of_rows(keys: &Batch, types: &[DataType], threads: usize) -> (Self, Vec<u32>) {
        let slots = vec![EMPTY; slots_for(keys.rows(), 1)].into_iter().map(AtomicU64::new).collect_vec();
        let mut numbers = (0..keys.rows() as u32).collect_vec();
        let mut table = Self::new(types);
        table.store(keys, &numbers);

        let share = threads::share(keys.rows(), threads);
        threads::each(numbers.chunks_mut(share), |rows| claim_slots(&slots, keys, rows));
        table.slots = slots.into_iter().map(AtomicU64::into_inner).collect();
        table.len = keys.rows();
        (table, numbers)
    }
}

/// Enters consecutive `rows`. One whose key is there already is replaced by the row that got there first.
fn claim_slots(slots: &[AtomicU64], keys: &Batch, rows: &mut [u32]) {
    let order = (0..keys.width()).map(SortKey::ascending).collect_vec();
    let comparator = Comparator::new(keys, &order, keys, &order);
    let mut hashes = vec![];
    for rows in rows.chunks_mut(BATCH_ROWS) {
        let first = rows[0] as usize;
        hash_rows(keys.slice(first..first + rows.len()).columns(), rows.len(), &mut hashes);
        for (rows, hashes) in rows.chunks_mut(TOUCH_ROWS).zip(hashes.chunks(TOUCH_ROWS)) {
            std::hint::black_box(
                hashes.iter().fold(0, |sum, &hash| sum ^ slots[home(hash, slots.len())].load(Relaxed)),
            );
            for (row, &hash) in rows.iter_mut().zip(hashes) {
                let mut slot = home(hash, slots.len());
                let claim = |found: u64| (found == EMPTY).then_some(entry(hash, *row));
                *row = loop {
                    let Err(found) = slots[slot].fetch_update(Relaxed, Relaxed, claim) else { break *row };
                    let has_tag = (found >> 32) as u32 == hash as u32;
                    if has_tag && comparator.compare(number_in(found) as usize, *row as usize).is_eq() {
                        break number_in(found);
                    }
                    slot = (slot + 1) & (slots.len() - 1);
                };
            }
        }
    }
}
