//! A task with no runtime behind it, and a way to run one operator.

use std::sync::Arc;

use mr_core::report::Warning;
use mr_core::task::{BatchStore, Flow, Task, TaskContext};
use mr_core::{Batch, ColumnExt, MemoryPool, Result, Settings, Value};

use crate::operator::Operator;

struct TestTask {
    settings: Settings,
    pool: MemoryPool,
}

pub fn task(settings: Settings) -> Task {
    task_with_memory(settings, usize::MAX)
}

pub fn task_with_memory(settings: Settings, bytes: usize) -> Task {
    Arc::new(TestTask { settings, pool: MemoryPool::new(bytes) })
}

/// The rows that an operator makes of `batches`.
pub fn run(mut operator: Box<dyn Operator>, batches: impl IntoIterator<Item = Batch>) -> Result<Vec<Vec<Value>>> {
    let mut rows = vec![];
    let mut collect = |batch: Batch| {
        rows.extend((0..batch.rows()).map(|row| batch.columns().iter().map(|column| column.value_at(row)).collect()));
        Ok(Flow::More)
    };
    for batch in batches {
        if operator.push(batch, &mut collect)? == Flow::Enough {
            break;
        }
    }
    operator.finish(&mut collect)?;
    Ok(rows)
}

impl TaskContext for TestTask {
    fn settings(&self) -> &Settings {
        &self.settings
    }

    fn number(&self) -> usize {
        0
    }

    fn seed(&self) -> u64 {
        0
    }

    fn memory_limit(&self) -> usize {
        self.pool.limit()
    }

    fn pool(&self) -> &MemoryPool {
        &self.pool
    }

    fn store(&self, _: usize) -> Box<dyn BatchStore> {
        Box::new(InMemory(vec![]))
    }

    fn move_off_heap(&self, batch: &Batch) -> Result<Batch> {
        Ok(batch.clone())
    }

    fn count(&self, _: &str, _: u64) {}

    fn warn(&self, _: Warning) {}

    fn check_cancelled(&self) -> Result<()> {
        Ok(())
    }
}

struct InMemory(Vec<Batch>);

impl BatchStore for InMemory {
    fn push(&mut self, batch: Batch) -> Result<()> {
        self.0.push(batch);
        Ok(())
    }

    fn batch_count(&self) -> usize {
        self.0.len()
    }

    fn get(&mut self, position: usize) -> Result<Batch> {
        Ok(self.0[position].clone())
    }

    fn clear(&mut self) {
        self.0.clear();
    }
}
