//! Building a table from rows that are all at hand, on several threads.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use itertools::Itertools;
use mr_core::column::BooleanBuffer;
use mr_core::key::hash_rows;
use mr_core::{BATCH_ROWS, Batch, DataType};

use super::stored::StoredKeys;
use super::{EMPTY, KeyTable, entry, home, look_ahead, number_in, slots_for};

impl KeyTable {
    /// A table to [`Self::find`] in, where a key's number is that of one of its rows. Also returns each row's number.
    pub fn of_rows(keys: &Batch, types: &[DataType], threads: usize) -> (Self, Vec<u32>) {
        let slots = vec![EMPTY; slots_for(keys.rows(), 1)].into_iter().map(AtomicU64::new).collect_vec();
        let mut numbers =
            mr_threads::filled(keys.rows(), threads, |first, numbers| claim_slots(&slots, keys, first, numbers));
        let stored =
            keys.columns().iter().zip(types).map(|(key, data_type)| StoredKeys::of_rows(key, data_type, threads));
        let slots = slots.into_iter().map(AtomicU64::into_inner).collect();
        let mut table = Self { slots, keys: stored.collect(), len: keys.rows() };

        let share = mr_threads::share(keys.rows(), threads);
        let shares = numbers.chunks(share).zip((0..).step_by(share));
        let mismatches = mr_threads::each(shares, |(numbers, first)| table.mismatches(keys, numbers, first));
        let mut hashes = vec![];
        for row in mismatches.into_iter().flatten() {
            hash_rows(keys.slice(row as usize..row as usize + 1).columns(), 1, &mut hashes);
            let slot = table.probe(hashes[0], |number| table.holds(number, keys, row));
            if table.slots[slot] == EMPTY {
                table.slots[slot] = entry(hashes[0], row);
            }
            numbers[row as usize] = number_in(table.slots[slot]);
        }
        (table, numbers)
    }

    /// Of the rows from `first` on, the few that were given the number of another key with the same tag.
    fn mismatches(&self, keys: &Batch, numbers: &[u32], first: u32) -> Vec<u32> {
        let (mut found, mut mismatches) = (vec![], vec![]);
        for (numbers, first) in numbers.chunks(BATCH_ROWS).zip((first..).step_by(BATCH_ROWS)) {
            let has_other = BooleanBuffer::collect_bool(numbers.len(), |at| numbers[at] != first + at as u32);
            self.check_some(
                &keys.slice(first as usize..first as usize + numbers.len()),
                numbers,
                &has_other,
                &mut found,
            );
            mismatches.extend(found.iter().map(|at| first + at));
        }
        mismatches
    }
}

/// Enters the rows from `first` on. Each one's number is its own, or that of the row that got there first with its tag.
fn claim_slots(slots: &[AtomicU64], keys: &Batch, first: usize, numbers: &mut [u32]) {
    let mut hashes = vec![];
    for (numbers, first) in numbers.chunks_mut(BATCH_ROWS).zip((first..).step_by(BATCH_ROWS)) {
        hash_rows(keys.slice(first..first + numbers.len()).columns(), numbers.len(), &mut hashes);
        for (at, (number, &hash)) in numbers.iter_mut().zip(&hashes).enumerate() {
            look_ahead(slots, &hashes, at);
            let (mut slot, row) = (home(hash, slots.len()), (first + at) as u32);
            let claim = |found: u64| (found == EMPTY).then_some(entry(hash, row));
            *number = loop {
                match slots[slot].fetch_update(Relaxed, Relaxed, claim) {
                    Ok(_) => break row,
                    Err(found) if (found >> 32) as u32 == hash as u32 => break number_in(found),
                    Err(_) => slot = (slot + 1) & (slots.len() - 1),
                }
            };
        }
    }
}
