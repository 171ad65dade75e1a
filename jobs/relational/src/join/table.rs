//! The buffered side of a hash join: its rows, and an index from key to rows. Threads share it.

use std::ops::Range;
use std::sync::Arc;

use itertools::Itertools;
use mr_core::report::counter;
use mr_core::settings::MAP_JOIN_HEAP_ROWS;
use mr_core::task::{Batches, Task};
use mr_core::{Batch, Column, Error, ErrorKind, Reservation, Result, column};
use mr_expr::Environment;

use super::JoinSpec;
use super::candidates::MANY_ROWS;
use super::index::Index;
use super::loader::{Loader, MOST_ROWS};
use super::order::{invert, order_by_number};
use super::pairs::Rows;
use super::range::{Indexer, RangeIndex};
use crate::key_table::ABSENT;

/// What a thread looks through between two checks of the memory limit.
const BATCHES_PER_THREAD: usize = 32;

pub struct JoinTable {
    on_heap: Batch,
    off_heap: Option<Batch>,
    index: Index,
    /// Key `n` has the rows `starts[n]..starts[n + 1]`. Absent if key `n` is just row `n`.
    starts: Option<Vec<u32>>,
    /// Absent unless the condition can use one, and some key has many rows.
    range_index: Option<Arc<RangeIndex>>,
    memory: usize,
    /// Absent if the table counts against one task's own memory.
    _reservation: Option<Reservation>,
}

impl JoinTable {
    /// A map join's table. `input` must be compact. Fails with [`ErrorKind::MapJoinFailed`] once it takes more than
    /// `memory_limit` bytes.
    pub fn build(
        input: Batches,
        spec: &JoinSpec,
        memory_limit: usize,
        threads: usize,
        environment: &Environment,
        task: &Task,
    ) -> Result<Self> {
        let mut loader = Loader::new(spec, memory_limit, threads);
        let sized = |batch: &Batch| {
            let [rows, _] = spec.split_unmatchable(0, batch);
            (rows.memory_size(), rows)
        };
        for round in &input.chunks(BATCHES_PER_THREAD * threads) {
            let round: Vec<_> = round.try_collect()?;
            let shares =
                mr_threads::each(round.chunks(BATCHES_PER_THREAD), |share| share.iter().map(sized).collect_vec());
            for (bytes, batch) in shares.concat() {
                loader.add(batch, bytes)?;
                check_memory(loader.bytes(), memory_limit)?;
                if loader.rows() >= MOST_ROWS {
                    return Err(Error::new(ErrorKind::MapJoinFailed, "its table passed two billion rows"));
                }
            }
        }
        let mut table = Self::of_rows(loader, spec, memory_limit, threads, environment)?;
        table.move_off_heap(task)?;
        table._reservation = Some(task.pool().reserve(table.memory));
        Ok(table)
    }

    pub(super) fn of_rows(
        loaded: Loader,
        spec: &JoinSpec,
        memory_limit: usize,
        threads: usize,
        environment: &Environment,
    ) -> Result<Self> {
        let (mut memory, count, threads) =
            (loaded.bytes(), loaded.rows(), mr_threads::worthwhile(threads, loaded.rows()));
        let mut rows = loaded.finish()?;
        let (mut index, numbers) = Index::build(&rows.project(&spec.buffered.keys), spec, threads);
        let mut starts = None;
        if spec.needs_only_keys() {
            // A hash table has room for every row, which is worth giving back if most are repeats.
            let is_repeat = |&(&number, row): &(&u32, u32)| number != row;
            if matches!(index, Index::Hashed(_)) && numbers.iter().zip(0..).filter(is_repeat).count() > count / 2 {
                let keys = index.first_of_each_key(&rows.project(&spec.buffered.keys), &numbers);
                (index, _) = Index::build(&keys, spec, mr_threads::worthwhile(threads, keys.rows()));
            }
            (rows, memory) = (Batch::nulls(&spec.buffered.types, 0), 0);
        } else if numbers.iter().zip(0..).any(|(&number, row)| number != row) {
            let order;
            (starts, order) = match &index {
                Index::Dense(index) if index.key_count() == count => (None, invert(&numbers, threads)),
                _ => {
                    let (starts, order) = order_by_number(&numbers, index.number_limit(), threads);
                    (Some(starts), order)
                }
            };
            // Often nothing reads the keys again, and then their order does not matter.
            let ordered = |(at, column): (usize, Column)| match spec.condition.is_some() || spec.output.contains(&at) {
                true => column::take_on(threads, &column, &order),
                false => column,
            };
            rows = Batch::new(rows.into_columns().into_iter().enumerate().map(ordered).collect(), count);
        }
        memory += index.memory() + starts.as_ref().map_or(0, |starts| starts.len() * 4);
        check_memory(memory, memory_limit)?;

        let mut table =
            Self { on_heap: rows, off_heap: None, index, starts, range_index: None, memory, _reservation: None };
        if spec.probing_side() == 1
            && let Some(indexer) = Indexer::new(spec, environment)?
        {
            table.index_ranges(indexer, memory_limit)?;
        }
        Ok(table)
    }

    fn index_ranges(&mut self, mut indexer: Indexer, memory_limit: usize) -> Result<()> {
        let groups = self.starts.iter().flatten().tuple_windows().map(|(&start, &end)| start..end);
        let large = groups.filter(|rows| rows.len() >= MANY_ROWS).collect_vec();
        if !large.is_empty() {
            check_memory(self.memory + self.on_heap.rows() * indexer.bytes_per_row(), memory_limit)?;
            self.memory += self.range_index.insert(Arc::new(indexer.index(&self.on_heap, &large)?)).memory();
        }
        check_memory(self.memory, memory_limit)
    }

    /// Moves the rows past `hive.mapjoin.cache.numrows`.
    fn move_off_heap(&mut self, task: &Task) -> Result<()> {
        let rows = self.on_heap.rows();
        let heap_rows = rows.min(task.settings().get(&MAP_JOIN_HEAP_ROWS) as usize);
        task.count(counter::MAP_JOIN_HEAP_RECORDS, heap_rows as u64);
        task.count(counter::MAP_JOIN_MAPPED_RECORDS, (rows - heap_rows) as u64);
        if heap_rows < rows {
            self.off_heap = Some(task.move_off_heap(&self.on_heap.slice(heap_rows..rows))?);
            self.on_heap = self.on_heap.take(&(0..heap_rows as u32).collect_vec()).compact();
        }
        Ok(())
    }

    pub fn memory(&self) -> usize {
        self.memory
    }

    pub(super) fn rows(&self) -> Rows<'_> {
        Rows(&self.on_heap, self.off_heap.as_ref())
    }

    pub(super) fn index(&self) -> &Index {
        &self.index
    }

    pub(super) fn range_index(&self) -> Option<Arc<RangeIndex>> {
        self.range_index.clone()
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
}

fn check_memory(memory: usize, limit: usize) -> Result<()> {
    match memory <= limit {
        true => Ok(()),
        false => Err(Error::new(ErrorKind::MapJoinFailed, format!("its table passed {limit} bytes"))),
    }
}
