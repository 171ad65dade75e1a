//! The buffered side of a map join: its rows, and an index from key to rows. Threads share it.

use std::ops::Range;

use arrow_buffer::BooleanBuffer;
use itertools::Itertools;
use mr_core::report::counter;
use mr_core::settings::MAP_JOIN_HEAP_ROWS;
use mr_core::task::{Batches, Task};
use mr_core::{Batch, ColumnExt, Error, ErrorKind, Layout, Reservation, Result};

use super::dense::DenseIndex;
use super::pairs::Rows;
use super::{JoinSpec, matchable};
use crate::key_table::{ABSENT, KeyTable, Lookup};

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
    /// Fails with [`ErrorKind::MapJoinTooLarge`] once it takes more than `memory_limit` bytes.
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
            batches.push(batch.compact());
        }
        let mut rows = Batch::concat(&std::mem::take(&mut batches))?;
        if rows.rows() >= ABSENT as usize / 2 {
            return Err(Error::new(ErrorKind::MapJoinTooLarge, "its table passed two billion rows"));
        }

        let (index, numbers) = Index::build(&rows.project(&side.keys), spec, threads);
        let starts = numbers.iter().zip(0..).any(|(&number, row)| number != row).then(|| {
            let (starts, order) = order_by_number(&numbers);
            rows = rows.take(&order);
            starts
        });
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
    /// A key's number is that of one of its rows. Also returns the number of each row's key.
    fn build(keys: &Batch, spec: &JoinSpec, threads: usize) -> (Self, Vec<u32>) {
        if let ([key], [false]) = (keys.columns(), spec.null_safe.as_slice())
            && key.layout() == Layout::Int
            && let Some((index, numbers)) = DenseIndex::new(key.ints().values())
        {
            return (Self::Dense(index), numbers);
        }
        let types = spec.buffered.keys.iter().map(|&key| spec.buffered.types[key].clone()).collect_vec();
        let (table, numbers) = KeyTable::of_rows(keys, &types, threads);
        (Self::Hashed(table), numbers)
    }

    fn memory(&self) -> usize {
        match self {
            Self::Dense(index) => index.memory(),
            Self::Hashed(table) => table.memory(),
        }
    }
}

/// A counting sort: where each number's rows start, and the rows in that order.
fn order_by_number(numbers: &[u32]) -> (Vec<u32>, Vec<u32>) {
    let mut starts = vec![0; numbers.len() + 1];
    numbers.iter().for_each(|&number| starts[number as usize] += 1);
    starts.iter_mut().fold(0, |end, start| {
        *start += end;
        *start
    });
    let mut order = vec![0; numbers.len()];
    for (row, &number) in numbers.iter().enumerate().rev() {
        starts[number as usize] -= 1;
        order[starts[number as usize] as usize] = row as u32;
    }
    (starts, order)
}
