//! The partitioned hash join: both sides reach a reducer by the hash of their keys, in no order.
//!
//! The buffered side comes from a channel and becomes a table, which the pipeline's rows are streamed past. The task
//! sees all the rows of its keys, so unlike a map join it can emit either side's rows alone.
//!
//! If the buffered rows outgrow memory, both sides are split again and stored, and each pair of partitions is joined
//! in the same way. No split parts the rows of one key. Those become one table after another, a *block* at a time, and
//! all the key's streamed rows pass each. So does a partition that is only a little too large.

use mr_core::task::{BatchStore, Batches, Flow, Task};
use mr_core::{Batch, Result};
use mr_expr::Environment;

use super::flagged::FlaggedTable;
use super::hash::Prober;
use super::loader::{Loader, MOST_ROWS};
use super::partitions::{Hashes, PARTITIONS, Partitions};
use super::{Alone, JoinSpec, JoinTable};
use crate::operator::{Next, Operator, more};
use crate::pace::Paced;

/// What building a table takes for each row beside its columns: hash slots, a copy of the key, and row numbers.
const INDEX_BYTES_PER_ROW: usize = 48;

/// Each store gets this fraction of the memory, and half as much with each further split.
const STORE_DIVISOR: usize = 16;

/// Up to this many passes over a partition's streamed rows cost less than splitting and storing both sides again.
const MOST_BLOCKS: usize = 3;

pub struct PartitionedJoin<'a> {
    prober: Prober,
    stage: Stage<'a>,
    /// The buffered rows with a NULL key, if they come out alone.
    unmatchable: Box<dyn BatchStore>,
    /// How often these rows have been split.
    depth: usize,
    memory: usize,
    environment: Environment,
    task: Task,
}

enum Stage<'a> {
    Unread(Batches<'a>),
    Table(Box<FlaggedTable>),
    /// The buffered side and the streamed.
    Split(Box<[Partitions; 2]>),
    Done,
}

impl<'a> PartitionedJoin<'a> {
    /// The join holds about `memory` bytes.
    pub fn new(
        spec: &JoinSpec,
        buffered: Batches<'a>,
        memory: usize,
        environment: &Environment,
        task: &Task,
    ) -> Result<Self> {
        Ok(Self {
            prober: Prober::new(spec, environment, task)?,
            stage: Stage::Unread(buffered),
            unmatchable: task.store(memory / STORE_DIVISOR),
            depth: 0,
            memory,
            environment: environment.clone(),
            task: task.clone(),
        })
    }

    /// Reads the buffered side, unless that has been done.
    fn start(&mut self) -> Result<()> {
        let Stage::Unread(channel) = &mut self.stage else { return Ok(()) };
        let spec = self.prober.pairer.spec.clone();
        let sizes = Sizes::new(self.memory, &self.prober);
        let matchable = channel.map(|batch| {
            let [matchable, others] = spec.split_unmatchable(0, &batch?);
            if !others.is_empty() {
                self.unmatchable.push(others)?;
            }
            Ok(matchable)
        });
        let mut rest = matchable.peekable();
        let loaded = sizes.load(&spec, &mut rest)?;
        self.stage = if rest.peek().is_none() {
            Stage::Table(Box::new(sizes.table(loaded, &spec, &self.environment)?))
        } else {
            let stored = (self.memory / STORE_DIVISOR) >> self.depth;
            let mut sides = [&spec.buffered, &spec.streamed]
                .map(|side| Partitions::new(&side.keys, self.depth, stored, sizes.memory / 2, &self.task));
            loaded.into_batches().into_iter().map(Ok).chain(rest).try_for_each(|batch| sides[0].add(batch?))?;
            sides[0].flush()?;
            Stage::Split(Box::new(sides))
        };
        Ok(())
    }

    fn join(&mut self, batch: Batch, next: Next) -> Result<Flow> {
        self.start()?;
        match &mut self.stage {
            Stage::Table(table) => table.join(batch, &mut self.prober, next),
            Stage::Split(sides) => {
                let [matchable, others] = self.prober.pairer.spec.split_unmatchable(1, &batch);
                sides[1].add(matchable)?;
                self.prober.pairer.unmatched(1, &others, next)
            }
            Stage::Unread(_) | Stage::Done => Ok(Flow::Enough),
        }
    }

    fn join_rest(&mut self, next: Next) -> Result<Flow> {
        // With no streamed row, the buffered ones need no table.
        if let Stage::Unread(channel) = &mut self.stage {
            let is_kept = self.prober.pairer.spec.buffered.alone == Alone::Unmatched;
            while is_kept && let Some(batch) = channel.next() {
                more!(self.prober.pairer.unmatched(0, &batch?, next));
            }
        }
        match std::mem::replace(&mut self.stage, Stage::Done) {
            Stage::Table(mut table) => more!(table.finish(&mut self.prober, next)),
            Stage::Split(mut sides) => {
                sides[1].flush()?;
                let sizes = Sizes::new(self.memory, &self.prober);
                for partition in 0..PARTITIONS {
                    let (rows, bytes) = sides[0].size(partition);
                    let blocks = sizes.of_table(rows, bytes).div_ceil(sizes.memory.max(1));
                    match sides[0].hashes(partition).union(sides[1].hashes(partition)) {
                        Hashes::None => {}
                        Hashes::Several if !(2..=MOST_BLOCKS).contains(&blocks) => {
                            more!(self.join_partition(&mut sides, partition, next));
                        }
                        _ => more!(self.join_in_blocks(&mut sides, partition, next)),
                    }
                }
            }
            Stage::Unread(_) | Stage::Done => return Ok(Flow::More),
        }
        for position in 0..self.unmatchable.batch_count() {
            more!(self.prober.pairer.unmatched(0, &self.unmatchable.get(position)?, next));
        }
        Ok(Flow::More)
    }

    fn join_partition(&mut self, sides: &mut [Partitions; 2], partition: usize, next: Next) -> Result<Flow> {
        let ([buffered, streamed], spec) = (sides, &self.prober.pairer.spec);
        // A random condition must not draw the same numbers in each partition.
        self.environment.seed = self.environment.seed.wrapping_mul(0xD1B5_4A32_D192_ED03).wrapping_add(1);
        let buffered = Box::new(buffered.read(partition));
        let mut join = PartitionedJoin::new(spec, buffered, self.memory, &self.environment, &self.task)?;
        join.depth = self.depth + 1;
        let mut join: Box<dyn Operator> =
            if spec.copies_arrays() { Box::new(Paced::new(Box::new(join))) } else { Box::new(join) };
        for batch in streamed.read(partition) {
            more!(join.push(batch?, next));
        }
        let mut flow = Flow::More;
        join.finish(&mut |batch| next(batch).inspect(|&latest| flow = latest))?;
        Ok(flow)
    }

    fn join_in_blocks(&mut self, sides: &mut [Partitions; 2], partition: usize, next: Next) -> Result<Flow> {
        let ([buffered, streamed], spec) = (sides, self.prober.pairer.spec.clone());
        let sizes = Sizes::new(self.memory, &self.prober);
        let mut rest = buffered.read(partition).peekable();
        // The flags of each streamed batch.
        let mut matched = vec![];
        while rest.peek().is_some() {
            let mut table = sizes.table(sizes.load(&spec, &mut rest)?, &spec, &self.environment)?;
            for (at, batch) in streamed.read(partition).enumerate() {
                let batch = batch?;
                if spec.streamed.alone == Alone::Never {
                    more!(table.join(batch, &mut self.prober, next));
                    continue;
                }
                if at == matched.len() {
                    matched.push(spec.streamed.alone.flags(batch.rows()));
                }
                more!(table.join_part(&batch, &mut matched[at], &mut self.prober, next));
            }
            more!(table.finish(&mut self.prober, next));
        }
        if spec.streamed.alone != Alone::Never {
            for (at, batch) in streamed.read(partition).enumerate() {
                more!(match matched.get(at) {
                    Some(matched) => self.prober.pairer.alone(1, &batch?, matched, next),
                    None => self.prober.pairer.unmatched(1, &batch?, next),
                });
            }
        }
        Ok(Flow::More)
    }
}

impl Operator for PartitionedJoin<'_> {
    fn push(&mut self, batch: Batch, next: Next) -> Result<Flow> {
        let flow = self.join(batch, next)?;
        if flow == Flow::Enough {
            self.stage = Stage::Done;
        }
        Ok(flow)
    }

    fn finish(&mut self, next: Next) -> Result<()> {
        self.join_rest(next).map(drop)
    }
}

/// How large a table may be.
struct Sizes {
    /// What the stores of all splits leave.
    memory: usize,
    bytes_per_row: usize,
}

impl Sizes {
    fn new(memory: usize, prober: &Prober) -> Self {
        let bytes_per_row = INDEX_BYTES_PER_ROW + prober.pairer.index_bytes_per_row();
        Self { memory: memory - memory / STORE_DIVISOR * 4, bytes_per_row }
    }

    /// The rows count twice, as they are copied into the table.
    fn of_table(&self, rows: usize, bytes: usize) -> usize {
        2 * bytes + rows * self.bytes_per_row
    }

    /// As many of the rows as one table can hold, and at least one batch.
    fn load<'s>(&self, spec: &'s JoinSpec, rows: &mut impl Iterator<Item = Result<Batch>>) -> Result<Loader<'s>> {
        let mut loader = Loader::new(spec, self.memory, 1);
        while self.of_table(loader.rows(), loader.bytes()) <= self.memory
            && loader.rows() < MOST_ROWS / 2
            && let Some(batch) = rows.next()
        {
            let batch = batch?.compact();
            let bytes = batch.memory_size();
            loader.add(batch, bytes)?;
        }
        Ok(loader)
    }

    fn table(&self, loaded: Loader, spec: &JoinSpec, environment: &Environment) -> Result<FlaggedTable> {
        let table = JoinTable::of_rows(loaded, spec, usize::MAX, 1, environment)?;
        let left = self.memory.saturating_sub(table.memory());
        Ok(FlaggedTable::new(table, spec, left))
    }
}
