//! Building a table from rows that are all at hand, on several threads.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use itertools::Itertools;
use mr_core::key::hash_rows;
use mr_core::{BATCH_ROWS, Batch, DataType};

use super::{EMPTY, KeyTable, Lookup, TOUCH_ROWS, entry, home, number_in, slots_for};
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

        let shares = numbers.chunks(share).zip((0..).step_by(share));
        let mismatches = threads::each(shares, |(numbers, first)| table.mismatches(keys, numbers, first));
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
        let (mut lookup, mut mismatches) = (Lookup::default(), vec![]);
        for (numbers, first) in numbers.chunks(BATCH_ROWS).zip((first..).step_by(BATCH_ROWS)) {
            let rows: Vec<u32>;
            (lookup.numbers, rows) = numbers.iter().copied().zip(first..).filter(|(number, row)| number != row).unzip();
            self.check(&keys.take(&rows), &mut lookup);
            mismatches.extend(lookup.mismatches.iter().map(|&at| rows[at as usize]));
        }
        mismatches
    }
}

/// Enters consecutive `rows`. One whose tag is there already is replaced by the row that got there first.
fn claim_slots(slots: &[AtomicU64], keys: &Batch, rows: &mut [u32]) {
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
                    match slots[slot].fetch_update(Relaxed, Relaxed, claim) {
                        Ok(_) => break *row,
                        Err(found) if (found >> 32) as u32 == hash as u32 => break number_in(found),
                        Err(_) => slot = (slot + 1) & (slots.len() - 1),
                    }
                };
            }
        }
    }
}
