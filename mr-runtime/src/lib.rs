//! Runs jobs: splits, tasks, shuffle and spill. Nothing here knows queries.
//!
//! A job's life, in the order to read it:
//!
//! 1. `driver` cuts the inputs into splits (`prune`, `split`) and describes one map task for each;
//! 2. `scheduler` runs the tasks on the [`Engine`]'s threads as `admission` lets them start, and `task` is what one of them does;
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

mod admission;
mod budget;
mod buffer;
mod cluster;
mod driver;
mod engine;
mod narrowed;
mod output;
mod prune;
mod rows;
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
use mr_core::settings::{self, ENGINE, PARALLEL, PARALLEL_JOBS};
use mr_core::task::{Batches, LoadCode};
use mr_core::{Error, MemoryPool, Result, Settings};
use mr_storage::Storage;
use mr_threads::blocking;

use crate::admission::Ticket;
use crate::budget::Budget;
pub use crate::cluster::serve_task;
use crate::cluster::{Cluster, Worker};
pub use crate::engine::Engine;
pub use crate::rows::Rows;
use crate::run::Run;
use crate::scheduler::{Stop, catch_panic, lock, run_all};
pub use crate::spill::LockedFolder;
use crate::spill::{Scratch, WaitingRows};

/// Runs the jobs of one statement, and holds the datasets that they leave.
pub struct Runtime {
    /// Declared before `resources`, so that spill files go before their folder does.
    datasets: Mutex<HashMap<DatasetId, Run>>,
    resources: Arc<Resources>,
    /// Without one, tasks run on this process's threads.
    cluster: Option<Arc<Cluster>>,
    added_files: Vec<String>,
    registry: Vec<(&'static str, LoadCode)>,
    ticket: Ticket,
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
            pool: Engine::shared().pool(&budget),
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
            cluster: (settings.get(&ENGINE) == settings::Engine::Spark)
                .then(|| Cluster::new(&resources, settings).map(Arc::new))
                .transpose()?,
            added_files: vec![],
            registry: registry.to_vec(),
            ticket: Engine::shared().ticket(&resources.budget),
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
        let has_succeeded = |at: usize| *succeeded[at].get().unwrap_or_else(|| blocking(|| succeeded[at].wait()));
        // Jobs start in order, so the ones that a job waits for have started.
        run_all(jobs.iter().collect(), self.jobs_at_once, &stop, |at, job: &Job| {
            let mut earlier = job.datasets_read().filter_map(|id| writers.get(&id)).filter(|&&writer| writer < at);
            let outcome = match earlier.all(|&writer| has_succeeded(writer)) {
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

    /// Some of a dataset's rows, which can be fetched after the runtime has gone.
    pub fn rows(&self, id: DatasetId, range: Range<usize>) -> Result<Rows> {
        Ok(Rows::new(self.dataset(id)?.slice(range), self.resources.clone(), self.cluster.clone()))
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
