//! Runs jobs: splits, tasks, shuffle and spill. Nothing here knows queries.
//!
//! A job's life, in the order to read it:
//!
//! 1. `driver` cuts the inputs into splits (`split`) and describes one map task for each;
//! 2. `scheduler` runs the tasks on threads, and `task` is what one of them does;
//! 3. `shuffle` sorts the mappers' rows into runs (`run`), deals the runs out and merges them for each reducer;
//! 4. `output` turns what the tasks emit into datasets and files.
//!
//! `budget` says how much memory each step may hold, and the rest goes to `spill`. Under `skep.engine=spark`, `cluster`
//! takes the place of the threads.
//!
//! # Promises
//!
//! - Neither the order in which tasks happen to run nor what they spill changes the order of the rows.
//! - Only the accepted attempt of a task leaves rows, files and counters.
//! - A small job starts no thread and touches no scratch folder.

mod budget;
mod buffer;
mod cluster;
mod driver;
mod output;
mod run;
mod scheduler;
mod shuffle;
mod spill;
mod split;
mod task;

use std::collections::HashMap;
use std::ops::Range;
use std::sync::atomic::AtomicBool;
use std::sync::{Arc, Mutex, OnceLock};
use std::time::Instant;

use mr_core::job::{DatasetId, Job};
use mr_core::progress::Progress;
use mr_core::report::{JobReport, WrittenFile};
use mr_core::settings::{ENGINE, Engine, PARALLEL, PARALLEL_JOBS};
use mr_core::task::{Batches, LoadCode};
use mr_core::{Batch, Error, MemoryPool, Result, Settings, threads};
use mr_storage::Storage;

use crate::budget::Budget;
pub use crate::cluster::serve_task;
use crate::cluster::{Cluster, Worker};
use crate::run::Run;
use crate::scheduler::{Slots, Stop, catch_panic, lock, run_all};
pub use crate::spill::LockedFolder;
use crate::spill::{Scratch, WaitingRows};

/// A thread's share of a lot, which is a few milliseconds of printing.
const BATCHES_PER_SHARE: usize = 16;

/// Runs the jobs of one statement, and holds the datasets that they leave.
pub struct Runtime {
    /// Declared before `resources`, so that spill files go before their folder does.
    datasets: Mutex<HashMap<DatasetId, Run>>,
    resources: Arc<Resources>,
    /// Without one, tasks run on this process's threads.
    cluster: Option<Cluster>,
    added_files: Vec<String>,
    registry: Vec<(&'static str, LoadCode)>,
    slots: Slots,
    cancel: Stop,
    jobs_at_once: usize,
    progress: Progress,
}

#[derive(Clone, Debug)]
pub struct JobOutcome {
    pub report: JobReport,
    /// For each of the job's outputs, its files in task order. A dataset has none.
    pub files: Vec<Vec<WrittenFile>>,
}

/// What all the tasks of a statement share.
struct Resources {
    storage: Arc<dyn Storage>,
    scratch: Scratch,
    budget: Budget,
    pool: MemoryPool,
    waiting: WaitingRows,
    started: Instant,
    seed: u64,
    /// Set in a process that runs one task for a cluster.
    worker: Option<Worker>,
}

impl Resources {
    fn new(storage: Arc<dyn Storage>, settings: &Settings) -> Self {
        let budget = Budget::new(settings);
        Self {
            storage,
            scratch: Scratch::new(settings),
            budget,
            pool: MemoryPool::new(budget.pool),
            waiting: WaitingRows::default(),
            started: Instant::now(),
            seed: fastrand::u64(..),
            worker: None,
        }
    }
}

impl Runtime {
    /// `registry` gives meaning to the names in [`mr_core::job::Code`]. Setting `cancel` stops whatever is running.
    pub fn new(
        storage: Arc<dyn Storage>,
        settings: &Settings,
        registry: &[(&'static str, LoadCode)],
        cancel: Arc<AtomicBool>,
    ) -> Result<Self> {
        let resources = Arc::new(Resources::new(storage, settings));
        Ok(Self {
            datasets: Mutex::default(),
            cluster: (settings.get(&ENGINE) == Engine::Spark)
                .then(|| Cluster::new(&resources, settings))
                .transpose()?,
            added_files: vec![],
            registry: registry.to_vec(),
            slots: Slots::new(resources.budget.threads),
            resources,
            cancel: Stop::on(cancel),
            jobs_at_once: if settings.get(&PARALLEL) { settings.get(&PARALLEL_JOBS) as usize } else { 1 },
            progress: Progress::default(),
        })
    }

    /// Lets the holder of `progress` watch the running jobs.
    pub fn with_progress(self, progress: Progress) -> Self {
        Self { progress, ..self }
    }

    /// Names the local files and folders that tasks may ask [`mr_core::task::TaskContext::added_file`] for.
    pub fn with_added_files(self, paths: &[String]) -> Self {
        Self { added_files: paths.to_vec(), ..self }
    }

    /// Runs jobs, each of which comes after those whose datasets it reads. The first failure stops the rest.
    pub fn run(&self, jobs: &[Job]) -> Result<Vec<JobOutcome>> {
        let writers: HashMap<DatasetId, usize> =
            jobs.iter().enumerate().flat_map(|(at, job)| job.datasets_written().map(move |id| (id, at))).collect();
        let succeeded: Vec<OnceLock<bool>> = jobs.iter().map(|_| OnceLock::new()).collect();
        let stop = self.cancel.child();
        // Jobs start in order, so the ones that a job waits for have started.
        run_all(jobs.iter().collect(), self.jobs_at_once, &stop, |at, job: &Job| {
            let mut earlier = job.datasets_read().filter_map(|id| writers.get(&id)).filter(|&&writer| writer < at);
            let outcome = match earlier.all(|&writer| *succeeded[writer].wait()) {
                true => catch_panic(|| driver::run_job(self, job, &stop)),
                false => Err(Stop::error()),
            };
            succeeded[at].get_or_init(|| outcome.is_ok());
            outcome
        })
    }

    /// The rows of a dataset, and the bytes that they take in memory.
    pub fn dataset_size(&self, id: DatasetId) -> Option<(u64, u64)> {
        lock(&self.datasets).get(&id).map(|rows| (rows.rows() as u64, rows.bytes() as u64))
    }

    /// A dataset's rows, in batches that are never empty.
    pub fn read(&self, id: DatasetId) -> Result<Batches<'_>> {
        Ok(self.dataset(id)?.read(&*self.resources.storage))
    }

    /// Gives `visit` some of a dataset's rows in order, a lot at a time. All threads read a share of each lot.
    pub fn read_lots(
        &self,
        id: DatasetId,
        rows: Range<usize>,
        visit: &mut dyn FnMut(&[Batch]) -> Result<()>,
    ) -> Result<()> {
        let (rows, storage) = (self.dataset(id)?.slice(rows), &*self.resources.storage);
        let mut shares = rows.chunks(BATCHES_PER_SHARE).peekable();
        while shares.peek().is_some() {
            let lot = shares.by_ref().take(self.resources.budget.threads);
            let read = threads::each(lot, |share| share.read(storage).collect::<Result<Vec<_>>>());
            visit(&read.into_iter().collect::<Result<Vec<_>>>()?.concat())?;
        }
        Ok(())
    }

    /// A private folder that every task sees, and that lasts as long as the runtime.
    pub fn scratch_folder(&self) -> Result<String> {
        match &self.cluster {
            Some(cluster) => cluster.folder(),
            None => Ok(self.resources.scratch.folder()?.display().to_string()),
        }
    }

    /// Frees a dataset's memory and spill files.
    pub fn release(&self, id: DatasetId) {
        lock(&self.datasets).remove(&id);
    }

    fn dataset(&self, id: DatasetId) -> Result<Run> {
        let missing = || Error::internal(format_args!("dataset {} is read but is not there", id.0));
        lock(&self.datasets).get(&id).cloned().ok_or_else(missing)
    }
}
