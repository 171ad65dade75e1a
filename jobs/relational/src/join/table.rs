//! The buffered side of a map join: its rows, and an index from key to rows. Threads share it.

use std::ops::Range;

use arrow_buffer::BooleanBuffer;
use itertools::Itertools;
use mr_core::report::counter;
use mr_core::settings::MAP_JOIN_HEAP_ROWS;
use mr_core::task::{Batches, Task};
use mr_core::{Batch, Column, ColumnExt, Error, ErrorKind, Layout, Reservation, Result, column};

use super::dense::DenseIndex;
use super::pairs::Rows;
use super::{JoinSpec, matchable};
use crate::key_table::{ABSENT, KeyTable, Lookup};
use crate::threads;

pub struct JoinTable {
    on_heap: Batch,
    off_heap: Option<Batch>,
    index: Index,
    /// Key `n` has the rows `starts[n]..starts[n + 1]`. Absent if key `n` is just row `n`.
    starts: Option<Vec<u32>>,
    memory: usize,
    _reservation: Reservation,
}

enum Index {
    Dense(DenseIndex),
    Hashed(KeyTable),
}

impl JoinTable {
    /// `input` must be compact. Fails with [`ErrorKind::MapJoinTooLarge`] once it takes more than `memory_limit` bytes.
    pub fn build(input: Batches, spec: &JoinSpec, memory_limit: usize, threads: usize, task: &Task) -> Result<Self> {
        let check = |memory: usize| match memory <= memory_limit {
            true => Ok(memory),
            false => Err(Error::new(ErrorKind::MapJoinTooLarge, format!("its table passed {memory_limit} bytes"))),
        };
        let side = &spec.buffered;
        let (mut batches, mut memory) = (vec![Batch::nulls(&side.types, 0)], 0);
        for batch in input {
            let mut batch = batch?;
            if let Some(matchable) = matchable(&batch.project(&side.keys), &spec.null_safe) {
                batch = batch.filter(matchable.inner());
            }
            memory = check(memory + batch.memory_size())?;
            batches.push(batch);
        }
        let count = batches.iter().map(Batch::rows).sum();
        if count >= ABSENT as usize / 2 {
            return Err(Error::new(ErrorKind::MapJoinTooLarge, "its table passed two billion rows"));
        }

        let threads = threads::worthwhile(threads, count);
        let joined = |at: usize| column::concat(batches.iter().map(|batch| batch.column(at)));
        let mut rows = Batch::new(make_columns(side.types.len(), threads, joined)?, count);
        drop(batches);

        let (index, numbers) = Index::build(&rows.project(&side.keys), spec, threads);
        let mut starts = None;
        if numbers.iter().zip(0..).any(|(&number, row)| number != row) {
            let order;
            (starts, order) = match &index {
                Index::Dense(index) if index.key_count() == count => (None, invert(&numbers, threads)),
                _ => {
                    let (starts, order) = order_by_number(&numbers, index.number_limit(), threads);
                    (Some(starts), order)
                }
            };
            // Often nothing reads the keys again, and then their order does not matter.
            let ordered = |at: usize| match spec.condition.is_some() || spec.output.contains(&at) {
                true => Ok(column::take(rows.column(at), &order)),
                false => Ok(rows.column(at).clone()),
            };
            rows = Batch::new(make_columns(rows.width(), threads, ordered)?, count);
        }
        memory = check(memory + index.memory() + starts.as_ref().map_or(0, |starts| starts.len() * 4))?;

        let heap_rows = rows.rows().min(task.settings().get(&MAP_JOIN_HEAP_ROWS) as usize);
        task.count(counter::MAP_JOIN_HEAP_RECORDS, heap_rows as u64);
        task.count(counter::MAP_JOIN_MAPPED_RECORDS, (rows.rows() - heap_rows) as u64);
        let mut off_heap = None;
        if heap_rows < rows.rows() {
            off_heap = Some(task.move_off_heap(&rows.slice(heap_rows..rows.rows()))?);
            rows = rows.take(&(0..heap_rows as u32).collect_vec()).compact();
        }
        Ok(Self { on_heap: rows, off_heap, index, starts, memory, _reservation: task.pool().reserve(memory) })
    }

    pub fn memory(&self) -> usize {
        self.memory
    }

    pub(super) fn rows(&self) -> Rows<'_> {
        Rows(&self.on_heap, self.off_heap.as_ref())
    }

    pub(super) fn has_unique_keys(&self) -> bool {
        self.starts.is_none()
    }

    #[inline]
    pub(super) fn rows_of(&self, number: u32) -> Range<u32> {
        match &self.starts {
            _ if number == ABSENT => 0..0,
            Some(starts) => starts[number as usize]..starts[number as usize + 1],
            None => number..number + 1,
        }
    }

    /// In the units of [`mr_core::scan::ScanFilter::cost`].
    pub(super) fn lookup_cost(&self) -> f64 {
        if matches!(self.index, Index::Dense(_)) { 0.5 } else { 3.0 }
    }

    /// Which rows of `keys` have a match.
    pub(super) fn contains(&self, keys: &Batch, lookup: &mut Lookup) -> BooleanBuffer {
        match &self.index {
            Index::Dense(index) => index.contains(keys.column(0).ints()),
            Index::Hashed(table) => {
                table.find(keys, lookup);
                super::hash::found(&lookup.numbers)
            }
        }
    }

    /// Sets `lookup.numbers` to each row's key number, or [`ABSENT`].
    pub(super) fn find(&self, keys: &Batch, lookup: &mut Lookup) {
        match &self.index {
            Index::Hashed(table) => table.find(keys, lookup),
            Index::Dense(index) => index.find(keys.column(0).ints(), &mut lookup.numbers),
        }
    }
}

impl Index {
    /// Also returns the number of each row's key.
    fn build(keys: &Batch, spec: &JoinSpec, threads: usize) -> (Self, Vec<u32>) {
        if let ([key], [false]) = (keys.columns(), spec.null_safe.as_slice())
            && key.layout() == Layout::Int
            && let Some((index, numbers)) = DenseIndex::new(key.ints().values(), threads)
        {
            return (Self::Dense(index), numbers);
        }
        let types = spec.buffered.keys.iter().map(|&key| spec.buffered.types[key].clone()).collect_vec();
        let (table, numbers) = KeyTable::of_rows(keys, &types, threads);
        (Self::Hashed(table), numbers)
    }

    /// Above all keys' numbers. If keys repeat, a hash table leaves some unused.
    fn number_limit(&self) -> usize {
        match self {
            Self::Dense(index) => index.key_count(),
            Self::Hashed(table) => table.len(),
        }
    }

    fn memory(&self) -> usize {
        match self {
            Self::Dense(index) => index.memory(),
            Self::Hashed(table) => table.memory(),
        }
    }
}

fn make_columns(width: usize, threads: usize, make: impl Fn(usize) -> Result<Column> + Sync) -> Result<Vec<Column>> {
    let positions = (0..width).collect_vec();
    let make_all = |positions: &[usize]| positions.iter().map(|&at| make(at)).collect_vec();
    threads::each(positions.chunks(threads::share(width, threads)), make_all).into_iter().flatten().collect()
}

/// The row of each number, where no two rows have the same.
fn invert(numbers: &[u32], threads: usize) -> Vec<u32> {
    let (mut rows, share) = (vec![0; numbers.len()], threads::share(numbers.len(), threads));
    threads::each(rows.chunks_mut(share).enumerate(), |(part, rows)| {
        threads::visit_own(numbers, |number| number as usize, (part * share, rows.len()), |row, at| rows[at] = row);
    });
    rows
}

/// A counting sort of numbers below `limit`: where each number's rows start, and the rows in that order.
fn order_by_number(numbers: &[u32], limit: usize, threads: usize) -> (Vec<u32>, Vec<u32>) {
    let (mut starts, mut order) = (vec![0; limit + 1], vec![0; numbers.len()]);
    let (share, place) = (threads::share(limit, threads), |number: u32| number as usize);
    let totals = threads::each(starts[1..].chunks_mut(share).enumerate(), |(part, counts)| {
        threads::visit_own(numbers, place, (part * share, counts.len()), |_, at| counts[at] += 1);
        counts.iter().sum::<u32>()
    });
    let (mut rest, mut before) = (order.as_mut_slice(), 0);
    let parts = starts[1..].chunks_mut(share).zip(totals).map(|(next, total)| {
        before += total;
        (next, rest.split_off_mut(..total as usize).expect("the totals add up"), before - total)
    });
    // Each entry moves from its number's start to its end, which is the next number's start.
    threads::each(parts.enumerate(), |(part, (next, order, first))| {
        next.iter_mut().fold(first, |start, next| start + std::mem::replace(next, start));
        threads::visit_own(numbers, place, (part * share, next.len()), |row, at| {
            order[(next[at] - first) as usize] = row;
            next[at] += 1;
        });
    });
    (starts, order)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn rows_are_ordered_alike_on_any_number_of_threads() {
        let mut random = fastrand::Rng::with_seed(1);
        for (threads, limit) in (1..5).cartesian_product([1, 3, 700]) {
            let mut numbers = (0..1000).map(|_| random.u32(..limit)).collect_vec();
            let sorted = |numbers: &[u32]| (0..1000).sorted_by_key(|&row| numbers[row as usize]).collect_vec();
            let starts = (0..=limit).map(|end| numbers.iter().filter(|&&number| number < end).count() as u32);
            assert_eq!(order_by_number(&numbers, limit as usize, threads), (starts.collect(), sorted(&numbers)));
            numbers = sorted(&numbers);
            assert_eq!(invert(&numbers, threads), sorted(&numbers));
        }
    }
}
