//! A task over tables that are already bucketed: their files take the place of a shuffle's runs.
//!
//! The reducer pulls, so each file is read and mapped only as far as the merge has got.

use std::cell::RefCell;
use std::collections::VecDeque;

use mr_core::job::{Exchange, Input, Job};
use mr_core::key::{Comparator, SortKey, compare_rows};
use mr_core::scan::{DataFile, FileScan, ScanFilter};
use mr_core::task::{Batches, Collector, Flow, JobCode, Mapper, Target, Task, TaskContext};
use mr_core::{Batch, Error, ErrorKind, Result};

use super::Attempt;
use crate::shuffle::{MergeInput, merge_sources};

/// The input files that all threads together keep open, which is half of the smallest common `ulimit -n`.
const OPEN_FILES: usize = 128;

/// What reading one file is taken to need, unless the file is smaller.
const READER_BYTES: u64 = 2 << 20;

pub fn merge_buckets(job: &Job, code: &dyn JobCode, attempt: &Attempt, out: &mut dyn Collector) -> Result<()> {
    let Exchange::Buckets { tasks, orders } = &job.exchange else {
        return Err(Error::internal("a bucket task belongs to a job without buckets"));
    };
    let task = attempt.task();
    let mut files = vec![];
    for (input, scan) in job.inputs.iter().enumerate() {
        let Input::Files(scan) = scan else { return Err(Error::internal("a bucketed input has no files")) };
        for file in scan.files.iter().filter(|file| file.bytes > 0) {
            let bucket = file.bucket.ok_or_else(|| Error::internal(format_args!("{} has no bucket", file.path)))?;
            if bucket as usize % tasks == task.number() {
                files.push(BucketFile { input, scan, file, filters: code.scan_filters(input, &task)? });
            }
        }
    }

    let out = RefCell::new(out);
    let out = |target, batch| out.borrow_mut().emit(target, batch);
    let memory = attempt.budget.shuffle / orders.len().max(1);
    // Counting each file as a share of the memory limits the open files too.
    let least_memory = memory / (OPEN_FILES / attempt.resources.budget.threads / orders.len().max(1)).max(1);
    let mut sources = Vec::from_iter(orders.iter().map(|_| vec![]));
    for file in &mut files {
        let mut sorted = InOrder { path: &file.file.path, order: &orders[file.input], last: None };
        let (input, memory) = (file.input, least_memory.max(file.file.bytes.min(READER_BYTES) as usize));
        let batches = std::iter::once(file).flat_map(|file| {
            file.open(code, attempt, &task, &out).unwrap_or_else(|error| Box::new(std::iter::once(Err(error))))
        });
        let batches = batches.map(move |batch| sorted.check(batch?));
        sources[input].push(MergeInput { batches: Box::new(batches), memory });
    }
    let channels =
        sources.into_iter().zip(orders).map(|(sources, order)| merge_sources(sources, order, memory, attempt));
    code.reducer(&task)?.reduce(channels.collect(), &mut Shared(&out))
}

/// Holds a file to its order, without which a merge would lose rows or never end.
struct InOrder<'a> {
    path: &'a str,
    order: &'a [SortKey],
    /// The last row so far.
    last: Option<Batch>,
}

impl InOrder<'_> {
    fn check(&mut self, batch: Batch) -> Result<Batch> {
        let (order, rows) = (self.order, batch.rows());
        if order.is_empty() || rows == 0 {
            return Ok(batch);
        }
        let last = self.last.replace(batch.slice(rows - 1..rows));
        let comparator = Comparator::new(&batch, order, &batch, order);
        if last.is_some_and(|last| compare_rows(&last, 0, order, &batch, 0, order).is_gt())
            || (1..rows).any(|row| comparator.compare(row - 1, row).is_gt())
        {
            return Err(Error::new(ErrorKind::MapJoinFailed, format!("{} is not sorted by its key", self.path)));
        }
        drop(comparator);
        Ok(batch)
    }
}

type Emit<'a> = &'a dyn Fn(Target, Batch) -> Result<()>;

/// The task's collector, which the mappers and the reducer use in turn.
struct Shared<'a>(Emit<'a>);

impl Collector for Shared<'_> {
    fn emit(&mut self, target: Target, batch: Batch) -> Result<()> {
        self.0(target, batch)
    }
}

struct BucketFile<'a> {
    input: usize,
    scan: &'a FileScan,
    file: &'a DataFile,
    filters: Vec<Box<dyn ScanFilter>>,
}

impl BucketFile<'_> {
    fn open<'a>(
        &'a mut self,
        code: &dyn JobCode,
        attempt: &'a Attempt,
        task: &'a Task,
        out: Emit<'a>,
    ) -> Result<Batches<'a>> {
        let rows = mr_formats::read(
            attempt.open_input(self.file)?,
            self.scan,
            self.file,
            0..self.file.bytes,
            &mut self.filters,
            task,
        )?;
        let queue = Queue { mapped: VecDeque::new(), out };
        let mut mapped = MappedFile { rows: Some(rows), mapper: code.mapper(self.input, task)?, queue, attempt };
        Ok(Box::new(std::iter::from_fn(move || mapped.next_batch().transpose())))
    }
}

struct MappedFile<'a> {
    /// Gone once the mapper has finished.
    rows: Option<Batches<'a>>,
    mapper: Box<dyn Mapper>,
    queue: Queue<'a>,
    attempt: &'a Attempt,
}

impl MappedFile<'_> {
    fn next_batch(&mut self) -> Result<Option<Batch>> {
        while self.queue.mapped.is_empty()
            && let Some(rows) = &mut self.rows
        {
            self.attempt.check_cancelled()?;
            let flow = match rows.next().transpose()? {
                Some(batch) if batch.is_empty() => Flow::More,
                Some(batch) => self.mapper.map(batch, &mut self.queue)?,
                None => Flow::Enough,
            };
            if flow == Flow::Enough {
                self.rows = None;
                self.mapper.finish(&mut self.queue)?;
            }
        }
        Ok(self.queue.mapped.pop_front())
    }
}

/// Holds a mapper's rows until the merge asks for them.
struct Queue<'a> {
    mapped: VecDeque<Batch>,
    out: Emit<'a>,
}

impl Collector for Queue<'_> {
    fn emit(&mut self, target: Target, batch: Batch) -> Result<()> {
        match target {
            Target::Channel(_) => self.mapped.push_back(batch),
            Target::Output(_) => (self.out)(target, batch)?,
        }
        Ok(())
    }
}
