//! What a job's methods can reach: their task, and the place for their records.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::{Record, Ref};
use crate::task::{Collector, Target, Task};
use crate::{BATCH_ROWS, Batch, Error, Result, Settings};

/// Long records are passed on before there is a whole batch of them.
const BATCH_BYTES: usize = 1 << 20;

/// A small file that travels with a job, so that every task has it wherever it runs.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct SideFile {
    pub name: String,
    pub contents: Vec<u8>,
}

pub struct TaskInfo {
    pub(super) task: Task,
    pub(super) input: Option<usize>,
    pub(super) side_files: Arc<[SideFile]>,
}

impl TaskInfo {
    pub fn settings(&self) -> &Settings {
        self.task.settings()
    }

    /// The task's number among its job's map tasks, or among its reduce tasks.
    pub fn number(&self) -> usize {
        self.task.number()
    }

    /// Which of the step's inputs a map task reads, counting from 0. A reduce task has none.
    pub fn input(&self) -> Option<usize> {
        self.input
    }

    /// Adds to a counter of the job. Attempts that fail do not count.
    pub fn count(&self, counter: &str, amount: u64) {
        self.task.count(counter, amount);
    }

    pub fn side_file(&self, name: &str) -> Result<&[u8]> {
        let found = self.side_files.iter().find(|file| file.name == name).map(|file| file.contents.as_slice());
        let names = self.side_files.iter().map(|file| &file.name);
        found.ok_or_else(|| Error::invalid(format!("the job has no side file `{name}`")).suggest(name, names))
    }
}

/// Records on their way into a batch.
pub(super) struct Rows<R: Record> {
    builder: R::Builder,
    rows: usize,
    bytes: usize,
}

impl<R: Record> Rows<R> {
    pub fn new() -> Self {
        Self { builder: R::builder(), rows: 0, bytes: 0 }
    }

    pub fn push(&mut self, record: Ref<R>) {
        self.bytes += R::push(&mut self.builder, record);
        self.rows += 1;
    }

    pub fn take(&mut self) -> Batch {
        let (Self { builder, rows, .. }, mut columns) = (std::mem::replace(self, Self::new()), vec![]);
        R::finish(builder, &mut columns);
        Batch::new(columns, rows)
    }
}

impl<K: Record, V: Record> Rows<(K, V)> {
    /// For a key and a value that are borrowed from different places.
    pub fn push_pair(&mut self, key: Ref<K>, value: Ref<V>) {
        self.bytes += K::push(&mut self.builder.0, key) + V::push(&mut self.builder.1, value);
        self.rows += 1;
    }
}

/// Takes the records of type `R` that a mapper or a reducer makes.
pub struct Context<'a, R: Record> {
    pub task: &'a TaskInfo,
    rows: Rows<R>,
    target: Target,
    out: &'a mut dyn Collector,
}

impl<'a, R: Record> Context<'a, R> {
    /// Does `work` with a context, and passes on all that it emits.
    pub(super) fn scope(
        task: &'a TaskInfo,
        target: Target,
        out: &'a mut dyn Collector,
        work: impl FnOnce(&mut Self) -> Result<()>,
    ) -> Result<()> {
        let mut context = Self { task, rows: Rows::new(), target, out };
        work(&mut context)?;
        context.flush()
    }

    pub fn emit(&mut self, record: Ref<R>) -> Result<()> {
        self.rows.push(record);
        if self.rows.rows >= BATCH_ROWS || self.rows.bytes >= BATCH_BYTES { self.flush() } else { Ok(()) }
    }

    fn flush(&mut self) -> Result<()> {
        self.out.emit(self.target, self.rows.take())
    }
}
