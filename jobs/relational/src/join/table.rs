//! The buffered side of a map join: its rows, and an index from key to rows. Threads share it.

use std::ops::Range;
use std::sync::Arc;

use arrow_buffer::BooleanBuffer;
use itertools::Itertools;
use mr_core::report::counter;
use mr_core::settings::MAP_JOIN_HEAP_ROWS;
use mr_core::task::{Batches, Task};
use mr_core::threads;
use mr_core::{Batch, Column, ColumnExt, Error, ErrorKind, Layout, Reservation, Result, column};
use mr_expr::Environment;

use super::candidates::MANY_ROWS;
use super::dense::DenseIndex;
use super::order::{invert, order_by_number};
use super::pairs::Rows;
use super::range::{Indexer, RangeIndex};
use super::{JoinSpec, matchable};
use crate::key_table::{ABSENT, KeyTable, Lookup};

/// What a thread looks through between two checks of the memory limit.
const BATCHES_PER_THREAD: usize = 32;

/// A hash table takes several times the bytes of its keys, so repeats go once the rows take this fraction of the limit.
const THINNING_DIVISOR: usize = 8;

pub struct JoinTable {
    on_heap: Batch,
    off_heap: Option<Batch>,
    index: Index,
    /// Key `n` has the rows `starts[n]..starts[n + 1]`. Absent if key `n` is just row `n`.
    starts: Option<Vec<u32>>,
    /// Absent unless the condition can use one, and some key has many rows.
    range_index: Option<Arc<RangeIndex>>,
    memory: usize,
    _reservation: Reservation,
}

enum Index {
    Dense(DenseIndex),
    Hashed(KeyTable),
}

impl JoinTable {
    /// `input` must be compact. Fails with [`ErrorKind::MapJoinFailed`] once it takes more than `memory_limit` bytes.
    pub fn build(
        input: Batches,
        spec: &JoinSpec,
        memory_limit: usize,
        threads: usize,
        environment: &Environment,
        task: &Task,
    ) -> Result<Self> {
        let check = |memory: usize| check_memory(memory, memory_limit);
        let (mut rows, mut memory) = load(input, spec, memory_limit, threads)?;
        let (count, threads) = (rows.rows(), threads::worthwhile(threads, rows.rows()));
        let (mut index, numbers) = Index::build(&rows.project(&spec.buffered.keys), spec, threads);
        let mut starts = None;
        if spec.needs_only_keys() {
            // A hash table has room for every row, which is worth giving back if most are repeats.
            let is_repeat = |&(&number, row): &(&u32, u32)| number != row;
            if matches!(index, Index::Hashed(_)) && numbers.iter().zip(0..).filter(is_repeat).count() > count / 2 {
                let keys = first_of_each_key(&rows.project(&spec.buffered.keys), &index, &numbers);
                (index, _) = Index::build(&keys, spec, threads::worthwhile(threads, keys.rows()));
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
        memory = check(memory + index.memory() + starts.as_ref().map_or(0, |starts| starts.len() * 4))?;

        let mut range_index = None;
        if let (Some(mut indexer), Some(starts)) = (Indexer::new(spec, environment)?, &starts) {
            let groups = starts.iter().tuple_windows().map(|(&start, &end)| start..end);
            let large = groups.filter(|rows| rows.len() >= MANY_ROWS).collect_vec();
            if !large.is_empty() {
                check(memory + count * indexer.bytes_per_row())?;
                let index = range_index.insert(Arc::new(indexer.index(&rows, &large)?));
                memory = check(memory + index.memory())?;
            }
        }

        let heap_rows = rows.rows().min(task.settings().get(&MAP_JOIN_HEAP_ROWS) as usize);
        task.count(counter::MAP_JOIN_HEAP_RECORDS, heap_rows as u64);
        task.count(counter::MAP_JOIN_MAPPED_RECORDS, (rows.rows() - heap_rows) as u64);
        let mut off_heap = None;
        if heap_rows < rows.rows() {
            off_heap = Some(task.move_off_heap(&rows.slice(heap_rows..rows.rows()))?);
            rows = rows.take(&(0..heap_rows as u32).collect_vec()).compact();
        }
        Ok(Self {
            on_heap: rows,
            off_heap,
            index,
            starts,
            range_index,
            memory,
            _reservation: task.pool().reserve(memory),
        })
    }

    pub fn memory(&self) -> usize {
        self.memory
    }

    pub(super) fn rows(&self) -> Rows<'_> {
        Rows(&self.on_heap, self.off_heap.as_ref())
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

fn check_memory(memory: usize, limit: usize) -> Result<usize> {
    match memory <= limit {
        true => Ok(memory),
        false => Err(Error::new(ErrorKind::MapJoinFailed, format!("its table passed {limit} bytes"))),
    }
}

/// The rows that can match, and their size. A semi join's lose their repeated keys whenever memory gets short.
fn load(input: Batches, spec: &JoinSpec, memory_limit: usize, threads: usize) -> Result<(Batch, usize)> {
    let (mut batches, mut memory) = (vec![Batch::nulls(&spec.buffered.types, 0)], 0);
    let mut thin_out_from = if spec.needs_only_keys() { memory_limit / THINNING_DIVISOR } else { usize::MAX };
    for round in &input.chunks(BATCHES_PER_THREAD * threads) {
        let round: Vec<_> = round.try_collect()?;
        let shares = threads::each(round.chunks(BATCHES_PER_THREAD), |share| matchable_rows(share, spec));
        for (batch, bytes) in shares.concat() {
            batches.push(batch);
            memory += bytes;
            if memory > thin_out_from {
                let rows = concat(batches, threads)?;
                let keys = rows.project(&spec.buffered.keys);
                let (index, numbers) = Index::build(&keys, spec, threads::worthwhile(threads, rows.rows()));
                batches = vec![first_of_each_key(&rows, &index, &numbers)];
                memory = batches[0].memory_size();
                thin_out_from = thin_out_from.max(2 * memory);
            }
            check_memory(memory, memory_limit)?;
        }
    }
    Ok((concat(batches, threads)?, memory))
}

fn concat(batches: Vec<Batch>, threads: usize) -> Result<Batch> {
    let count = batches.iter().map(Batch::rows).sum();
    if count >= ABSENT as usize / 2 {
        return Err(Error::new(ErrorKind::MapJoinFailed, "its table passed two billion rows"));
    }
    let threads = threads::worthwhile(threads, count);
    let joined = |at: usize| column::concat_on(threads, &batches.iter().map(|batch| batch.column(at)).collect_vec());
    Ok(Batch::new((0..batches[0].width()).map(joined).try_collect()?, count))
}

fn first_of_each_key(rows: &Batch, index: &Index, numbers: &[u32]) -> Batch {
    let mut is_new = vec![true; index.number_limit()];
    rows.filter(&numbers.iter().map(|&number| std::mem::take(&mut is_new[number as usize])).collect()).compact()
}

/// Each batch without the rows that can match nothing, and its size.
fn matchable_rows(batches: &[Batch], spec: &JoinSpec) -> Vec<(Batch, usize)> {
    let filtered = batches.iter().map(|batch| match matchable(&batch.project(&spec.buffered.keys), &spec.null_safe) {
        Some(matchable) => batch.filter(matchable.inner()),
        None => batch.clone(),
    });
    filtered.map(|batch| (batch.clone(), batch.memory_size())).collect()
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
