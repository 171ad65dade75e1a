//! Numbers distinct keys 0, 1, 2, … The hash table behind both map joins and map-side aggregation.
//!
//! It works on a batch in passes, each a simple loop: hash the rows; follow each one's slot to a key with the same
//! 32-bit tag; check those keys column by column. The rare row whose tag matched another key is then settled alone. In a
//! large table the loops prefetch, so that their cache misses overlap. A run of equal keys, or a string that the
//! batch repeats as from a dictionary, goes through them once.

mod bulk;
mod stored;

use std::hint::select_unpredictable;

use mr_core::column::{BooleanBuffer, NO_ROW, RepeatFinder, Repeats};
use mr_core::key::{group_starts, hash_rows};
use mr_core::vector::{PREFETCH_ROWS, bits, prefetch, widest};
use mr_core::{BATCH_ROWS, Batch, Column, ColumnExt, DataType, Layout, Result};
use stored::StoredKeys;

/// What [`KeyTable::find`] gives for a key that is not there.
pub const ABSENT: u32 = NO_ROW;

const EMPTY: u64 = 0;

/// Up to this many slots (256 KB) stay in the L2 cache. Such a table is kept sparse, as collisions are its main cost.
const CACHED_SLOTS: usize = 1 << 15;

/// So many rows tell whether a batch has runs of equal keys.
const SAMPLED_ROWS: usize = 64;

pub struct KeyTable {
    /// `tag << 32 | number + 1`, with linear probing. The tag's high bits choose the slot, so growing needs no rehash.
    slots: Vec<u64>,
    keys: Vec<StoredKeys>,
    len: usize,
}

/// Working space, so that threads can share a table that they only read.
#[derive(Default)]
pub struct Lookup {
    hashes: Vec<u64>,
    new_rows: Vec<u32>,
    mismatches: Vec<u32>,
    repeats: RepeatFinder,
    /// The answer: the number of each row's key.
    pub numbers: Vec<u32>,
}

impl Lookup {
    /// Has `number` see just one of the rows that are known to be equal, if there are many such.
    fn once_per_key(&mut self, keys: &Batch, number: impl FnOnce(&Batch, &mut Self)) {
        let has_long_strings = |key: &Column| key.layout() == Layout::Bytes && !key.bytes().data_buffers().is_empty();
        let shared = keys.columns().iter().any(has_long_strings).then(|| self.repeats.find(keys.columns()));
        let Some(Repeats { firsts, mut codes }) = shared.flatten().or_else(|| runs(keys)) else {
            return number(keys, self);
        };
        number(&keys.take(&firsts), self);
        let numbers = &self.numbers[..];
        codes.iter_mut().for_each(|code| *code = numbers[*code as usize]);
        self.numbers = codes;
    }
}

/// The runs of equal keys, if the first rows show them to be two or more long.
fn runs(keys: &Batch) -> Option<Repeats> {
    let starts = |rows: usize| group_starts(keys.slice(0..rows).columns(), rows);
    if keys.rows() < 4 * SAMPLED_ROWS || 2 * starts(SAMPLED_ROWS).count_set_bits() > SAMPLED_ROWS {
        return None;
    }
    let (starts, mut codes, mut before) = (starts(keys.rows()), vec![0; keys.rows()], 0);
    widest(
        #[inline(always)]
        || {
            for (codes, word) in codes.chunks_mut(64).zip(starts.bit_chunks().iter_padded()) {
                for (bit, code) in codes.iter_mut().enumerate() {
                    *code = before + (word << (63 - bit)).count_ones() - 1;
                }
                before += word.count_ones();
            }
        },
    );
    Some(Repeats { firsts: starts.set_indices_u32().collect(), codes })
}

#[inline(always)]
fn entry(hash: u64, number: u32) -> u64 {
    hash << 32 | u64::from(number + 1)
}

/// [`ABSENT`] for an empty slot.
#[inline(always)]
fn number_in(entry: u64) -> u32 {
    (entry as u32).wrapping_sub(1)
}

#[inline(always)]
fn home(hash: u64, slots: usize) -> usize {
    ((u64::from(hash as u32) * slots as u64) >> 32) as usize
}

/// Prefetches the slot of a row that comes after `row`.
#[inline(always)]
fn look_ahead<T>(slots: &[T], hashes: &[u64], row: usize) {
    if slots.len() > CACHED_SLOTS
        && let Some(&later) = hashes.get(row + PREFETCH_ROWS)
    {
        prefetch(slots, home(later, slots.len()));
    }
}

/// At most half full, and emptier while that is cheap.
fn slots_for(keys: usize, more: usize) -> usize {
    ((keys + more) * 2).max((keys * 8).min(CACHED_SLOTS)).next_power_of_two()
}

impl KeyTable {
    pub fn new(types: &[DataType]) -> Self {
        Self { slots: vec![EMPTY; 64], keys: types.iter().map(StoredKeys::new).collect(), len: 0 }
    }

    pub fn len(&self) -> usize {
        self.len
    }

    pub fn memory(&self) -> usize {
        self.slots.len() * 8 + self.keys.iter().map(StoredKeys::memory).sum::<usize>()
    }

    /// Numbers the rows of `keys`, giving new keys the next numbers.
    pub fn insert(&mut self, keys: &Batch, lookup: &mut Lookup) {
        lookup.once_per_key(keys, |keys, lookup| self.insert_each(keys, lookup));
    }

    fn insert_each(&mut self, keys: &Batch, lookup: &mut Lookup) {
        self.reserve(keys.rows());
        hash_rows(keys.columns(), keys.rows(), &mut lookup.hashes);
        let new = self.enter(&lookup.hashes, &mut lookup.numbers, &mut lookup.new_rows);
        self.store(keys, &lookup.new_rows[..new]);
        match new > keys.rows() / 2 {
            true => {
                let mut is_known = vec![true; keys.rows()];
                lookup.new_rows[..new].iter().for_each(|&row| is_known[row as usize] = false);
                self.check_some(keys, &lookup.numbers, &bits(&is_known, |it| it), &mut lookup.mismatches);
            }
            false => self.check(keys, &lookup.numbers, &mut lookup.mismatches),
        }
        for &row in &lookup.mismatches {
            let hash = lookup.hashes[row as usize];
            let slot = self.probe(hash, |number| self.holds(number, keys, row));
            if self.slots[slot] == EMPTY {
                self.occupy(slot, hash);
                self.store(keys, &[row]);
            }
            lookup.numbers[row as usize] = number_in(self.slots[slot]);
        }
    }

    /// Gives each row the number that its tag has, or else the next. Returns how many `new_rows` it has listed.
    fn enter(&mut self, hashes: &[u64], numbers: &mut Vec<u32>, new_rows: &mut Vec<u32>) -> usize {
        numbers.resize(hashes.len(), 0);
        new_rows.resize(hashes.len() + 1, 0);
        // New keys and known ones often alternate at random, so there is no branch on which a row has.
        let mut new = 0;
        for (row, (&hash, number)) in hashes.iter().zip(numbers).enumerate() {
            look_ahead(&self.slots, hashes, row);
            let slot = self.probe(hash, |_| true);
            let slot = &mut self.slots[slot];
            let is_new = *slot == EMPTY;
            *slot = select_unpredictable(is_new, entry(hash, (self.len + new) as u32), *slot);
            (*number, new_rows[new]) = (number_in(*slot), row as u32);
            new += usize::from(is_new);
        }
        self.len += new;
        new
    }

    /// Numbers the rows of `keys`, with [`ABSENT`] for new keys.
    pub fn find(&self, keys: &Batch, lookup: &mut Lookup) {
        lookup.once_per_key(keys, |keys, lookup| self.find_each(keys, lookup));
    }

    fn find_each(&self, keys: &Batch, lookup: &mut Lookup) {
        hash_rows(keys.columns(), keys.rows(), &mut lookup.hashes);
        lookup.numbers.clear();
        lookup.numbers.extend(lookup.hashes.iter().enumerate().map(|(row, &hash)| {
            look_ahead(&self.slots, &lookup.hashes, row);
            number_in(self.slots[self.probe(hash, |_| true)])
        }));
        self.check(keys, &lookup.numbers, &mut lookup.mismatches);
        for &row in &lookup.mismatches {
            let slot = self.probe(lookup.hashes[row as usize], |number| self.holds(number, keys, row));
            lookup.numbers[row as usize] = number_in(self.slots[slot]);
        }
    }

    /// Empties the table and returns its keys by number.
    pub fn take_keys(&mut self) -> Result<Vec<Column>> {
        self.slots = vec![EMPTY; self.slots.len().min(CACHED_SLOTS)];
        self.len = 0;
        self.keys.iter_mut().map(StoredKeys::take).collect()
    }

    /// The same, but it keeps room for as many keys as it had.
    pub fn take_keys_for_as_many(&mut self) -> Result<Vec<Column>> {
        self.slots.truncate(slots_for(self.len, BATCH_ROWS));
        self.slots.fill(EMPTY);
        self.len = 0;
        self.keys.iter_mut().map(StoredKeys::take).collect()
    }

    /// Makes room for `more` new keys.
    fn reserve(&mut self, more: usize) {
        let wanted = slots_for(self.len, more);
        if wanted > self.slots.len() {
            for entry in std::mem::replace(&mut self.slots, vec![EMPTY; wanted]) {
                if entry != EMPTY {
                    let slot = self.probe(entry >> 32, |_| false);
                    self.slots[slot] = entry;
                }
            }
        }
    }

    /// The first slot that is empty, or has this hash's tag and a number that `accept` takes.
    #[inline(always)]
    fn probe(&self, hash: u64, accept: impl Fn(u32) -> bool) -> usize {
        let mut slot = home(hash, self.slots.len());
        loop {
            let entry = self.slots[slot];
            if (entry == EMPTY) | ((entry >> 32) as u32 == hash as u32 && accept(number_in(entry))) {
                return slot;
            }
            slot = (slot + 1) & (self.slots.len() - 1);
        }
    }

    #[inline(always)]
    fn occupy(&mut self, slot: usize, hash: u64) {
        self.slots[slot] = entry(hash, self.len as u32);
        self.len += 1;
    }

    fn store(&mut self, keys: &Batch, rows: &[u32]) {
        self.keys.iter_mut().zip(keys.columns()).for_each(|(stored, column)| stored.append(column, rows));
    }

    /// The same as [`Self::check`], for the rows that are `unsure`. A row whose key was just stored needs no check.
    fn check_some(&self, keys: &Batch, numbers: &[u32], unsure: &BooleanBuffer, mismatches: &mut Vec<u32>) {
        let rows = Vec::from_iter(unsure.set_indices_u32());
        self.check(&keys.take(&rows), &Vec::from_iter(rows.iter().map(|&row| numbers[row as usize])), mismatches);
        mismatches.iter_mut().for_each(|at| *at = rows[*at as usize]);
    }

    /// Lists the rows whose key is not the one that `numbers` proposes.
    fn check(&self, keys: &Batch, numbers: &[u32], mismatches: &mut Vec<u32>) {
        mismatches.clear();
        if self.len > 0 {
            for (stored, column) in self.keys.iter().zip(keys.columns()) {
                stored.find_mismatches(column, numbers, mismatches);
            }
        }
    }

    fn holds(&self, number: u32, keys: &Batch, row: u32) -> bool {
        let mut mismatches = vec![];
        for (stored, column) in self.keys.iter().zip(keys.columns()) {
            stored.find_mismatches(&column.slice(row as usize, 1), &[number], &mut mismatches);
        }
        mismatches.is_empty()
    }
}

#[cfg(test)]
mod tests {
    use std::collections::HashMap;

    use mr_core::column::from_values;
    use mr_core::{ColumnExt, Value};

    use super::*;

    #[test]
    fn a_table_built_on_threads_finds_every_row() {
        let keys =
            Batch::new(vec![mr_core::column::ints((0..300_000).map(|row| row % 200_000 * 7).collect(), None)], 300_000);
        let (table, numbers) = KeyTable::of_rows(&keys, &[DataType::BigInt], 3);
        assert!(numbers.iter().zip(0..).all(|(number, row)| number % 200_000 == row % 200_000));
        let mut lookup = Lookup::default();
        table.find(&keys, &mut lookup);
        assert_eq!(lookup.numbers, numbers);
    }

    /// Among 300,000 keys, some pairs share a 32-bit tag.
    #[test]
    fn equal_keys_and_no_others_share_a_number() {
        let types = [DataType::BigInt, DataType::String];
        let mut random = fastrand::Rng::with_seed(7);
        let (mut table, mut lookup, mut plain) = (KeyTable::new(&types), Lookup::default(), HashMap::new());
        for round in 0..120 {
            let mut maybe = |make: fn(i64) -> Value| match random.i64(..1500).rem_euclid(1500) {
                ..100 => Value::Null,
                number => make(number),
            };
            let rows: Vec<_> =
                (0..4000).map(|_| [maybe(Value::Int), maybe(|n| n.to_string().repeat(4).as_str().into())]).collect();
            let repeats = if round % 3 == 0 { 7 } else { 1 };
            let mut rows =
                Vec::from_iter(rows.into_iter().flat_map(|row| vec![row; random.usize(1..=repeats)]).take(4000));
            let column =
                |at: usize| from_values(&rows.iter().map(|row| row[at].clone()).collect::<Vec<_>>(), &types[at]);
            let mut keys = Batch::new(vec![column(0), column(1)], rows.len());
            if round % 5 == 0 {
                // Rows that are taken again share their strings, as from a dictionary.
                let picks = Vec::from_iter((0..4000).map(|_| random.u32(..500)));
                (keys, rows) = (keys.take(&picks), picks.iter().map(|&row| rows[row as usize].clone()).collect());
            }
            table.find(&keys, &mut lookup);
            assert!(rows.iter().zip(&lookup.numbers).all(|(row, n)| plain.get(row).unwrap_or(&ABSENT) == n));
            table.insert(&keys, &mut lookup);
            assert!(rows.into_iter().zip(&lookup.numbers).all(|(row, n)| plain.entry(row).or_insert(*n) == n));
        }
        assert_eq!(table.len(), plain.len());
        let keys = table.take_keys().unwrap();
        assert!(plain.iter().all(|(row, &n)| [keys[0].value_at(n as usize), keys[1].value_at(n as usize)] == *row));
    }
}
