//! Which reducer gets a row. A rerun of a task gives the same answers.

use mr_core::column::any_null;
use mr_core::job::Partitioning;
use mr_core::key::hash_rows;
use mr_core::task::{JobCode, Partitioner, Task};
use mr_core::{Batch, ColumnExt, Error, Result};

pub fn partitioner(
    partitioning: &Partitioning,
    channel: usize,
    code: &dyn JobCode,
    task: &Task,
) -> Result<Box<dyn Partitioner>> {
    // Tasks start at different reducers, so that many small tasks are spread too.
    let turns = InTurn { next: task.number() };
    Ok(match partitioning {
        Partitioning::Hash(keys) | Partitioning::Slots(keys) => {
            Box::new(ByHash { keys: keys.clone(), spread: vec![], turns })
        }
        Partitioning::HashSpreadingNulls { keys, spread } => {
            Box::new(ByHash { keys: keys.clone(), spread: spread.clone(), turns })
        }
        Partitioning::Column(column) => Box::new(ByColumn(*column)),
        // Ranges are cut after the map phase, from a single partition.
        Partitioning::Scatter | Partitioning::Range => Box::new(turns),
        Partitioning::Custom => code
            .partitioner(channel, task)?
            .ok_or_else(|| Error::invalid("the job asks for its own partitioner but has none"))?,
    })
}

struct InTurn {
    next: usize,
}

impl InTurn {
    fn deal(&mut self, reducers: usize) -> impl FnMut() -> u32 + use<'_> {
        self.next %= reducers;
        move || {
            let reducer = self.next;
            self.next = if reducer + 1 == reducers { 0 } else { reducer + 1 };
            reducer as u32
        }
    }
}

impl Partitioner for InTurn {
    fn partition(&mut self, batch: &Batch, reducers: usize) -> Result<Vec<u32>> {
        Ok(std::iter::repeat_with(self.deal(reducers)).take(batch.rows()).collect())
    }
}

struct ByHash {
    keys: Vec<usize>,
    spread: Vec<usize>,
    turns: InTurn,
}

impl Partitioner for ByHash {
    fn partition(&mut self, batch: &Batch, reducers: usize) -> Result<Vec<u32>> {
        let mut hashes = vec![];
        hash_rows(batch.project(&self.keys).columns(), batch.rows(), &mut hashes);
        // The middle bits, so that a reducer's hash tables still find variety at both ends of its keys' hashes.
        let scale = |&hash: &u64| ((u64::from((hash >> 16) as u32) * reducers as u64) >> 32) as u32;
        let mut partitions: Vec<u32> = hashes.iter().map(scale).collect();
        if let Some(nulls) = any_null(batch.project(&self.spread).columns()) {
            let mut next = self.turns.deal(reducers);
            (!nulls.inner()).set_indices().for_each(|row| partitions[row] = next());
        }
        Ok(partitions)
    }
}

struct ByColumn(usize);

impl Partitioner for ByColumn {
    fn partition(&mut self, batch: &Batch, reducers: usize) -> Result<Vec<u32>> {
        let numbers = batch.column(self.0).ints().values();
        Ok(numbers.iter().map(|number| number.rem_euclid(reducers as i64) as u32).collect())
    }
}
