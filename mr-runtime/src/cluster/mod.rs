//! Running tasks on a Spark cluster instead of on threads. `docs/cluster.md` is the guide.
//!
//! ```text
//! skep ── socket ── driver.py ── Spark ── one `skep task` process for each attempt
//!        `spark`                           `worker`
//! ```
//!
//! Jobs are split, dealt and committed here, just as they are for threads. Spark sees only opaque descriptions and
//! results, which say where rows lie. The rows themselves go through a folder that every machine sees:
//!
//! ```text
//! skep-scratch-…/shuffle-2/attempt_2_m_000007_1_0     job 2's sorted runs, removed once its reducers have finished
//!               /datasets/attempt_2_r_000003_1_0      rows for later jobs, map join tables among them
//!               /added/0                              the files from ADD FILE
//! ```
//!
//! An attempt writes under names of its own, and a file is known only through its attempt's result. So an attempt that
//! fails, dies or loses a race leaves nothing that is ever read.

mod added;
mod spark;
mod worker;

use std::sync::{Arc, OnceLock};

use mr_core::job::Job;
use mr_core::settings::{SCRATCH_FOLDER, THREADS};
use mr_core::{Error, Result, Settings, wire};
use mr_storage::join;
use mr_storage::path::{is_url, resolve_local};
use serde::{Deserialize, Serialize};

use self::added::AddedFile;
use self::spark::Application;
pub use self::worker::{Worker, serve_task};
use crate::run::Run;
use crate::scheduler::Stop;
use crate::task::{Phase, TaskResult, Work};
use crate::{Resources, Runtime};

/// What all the tasks of a phase are told.
#[derive(Serialize, Deserialize)]
struct Briefing {
    job: Job,
    phase: Phase,
    seed: u64,
    side_inputs: Vec<Run>,
    folders: Folders,
    added_files: Vec<AddedFile>,
}

/// Where an attempt leaves rows for other tasks.
#[derive(Clone, Serialize, Deserialize)]
pub struct Folders {
    pub shuffle: String,
    pub datasets: String,
}

/// One statement's use of the cluster.
pub struct Cluster {
    resources: Arc<Resources>,
    settings: Settings,
    /// The statement's folder, if that is in HDFS or a bucket. Otherwise the scratch folder serves.
    remote_folder: Option<String>,
    uploads: OnceLock<Result<Vec<AddedFile>>>,
}

impl Cluster {
    pub(crate) fn new(resources: &Arc<Resources>, settings: &Settings) -> Result<Self> {
        let named = settings.get(&SCRATCH_FOLDER);
        let remote_parent = resolve_local(&named, settings).ok().filter(|path| is_url(path));
        if named.is_empty() || (remote_parent.is_none() && named.contains("://") && !named.starts_with("file://")) {
            return Err(Error::invalid("`skep.engine=spark` needs a scratch folder that every worker sees")
                .with_help("set `hive.exec.scratchdir` to a shared folder, or to a place in HDFS or S3"));
        }
        Ok(Self {
            resources: resources.clone(),
            settings: settings.clone(),
            remote_folder: remote_parent
                .map(|parent| join(&parent, &format!("skep-scratch-{:032x}", fastrand::u128(..)))),
            uploads: OnceLock::new(),
        })
    }

    /// A folder that every worker sees, and that lasts as long as the statement.
    pub fn folder(&self) -> Result<String> {
        self.remote_folder.clone().map_or_else(|| Ok(self.resources.scratch.folder()?.display().to_string()), Ok)
    }

    /// How many tasks the cluster runs at once. The first call in a process starts Spark.
    pub fn slots(&self, stop: &Stop) -> Result<usize> {
        match self.settings.get(&THREADS) {
            0 => Application::for_settings(&self.settings)?.slots(stop),
            threads => Ok(threads as usize),
        }
    }

    /// Runs a phase, and tells `accept` of each task's accepted attempt as it comes. An error from there ends the phase.
    pub fn run_tasks(
        &self,
        runtime: &Runtime,
        (job, phase): (&Job, Phase),
        tasks: Vec<Work>,
        stop: &Stop,
        accept: &mut dyn FnMut(usize, Result<TaskResult>) -> Result<()>,
    ) -> Result<()> {
        if tasks.is_empty() {
            return Ok(());
        }
        let (storage, folders) = (&*self.resources.storage, self.folders(job)?);
        [&folders.shuffle, &folders.datasets].into_iter().try_for_each(|folder| storage.create_folder(folder))?;
        let upload = || added::upload(&runtime.added_files, &join(&self.folder()?, "added"), storage);
        let briefing = wire::encode(&Briefing {
            job: job.clone(),
            phase,
            seed: self.resources.seed,
            side_inputs: job.side_inputs.iter().map(|&id| runtime.dataset(id)).collect::<Result<_>>()?,
            folders,
            added_files: self.uploads.get_or_init(upload).clone()?,
        })?;
        let tasks = tasks.into_iter().enumerate().map(|task| wire::encode(&task)).collect::<Result<Vec<_>>>()?;
        let name = format!("Job {} {phase:?}: {}", job.id, job.name);
        Application::for_settings(&self.settings)?.run(&name, &briefing, &tasks, stop, &mut |number, result| {
            let mut result: Result<TaskResult> = wire::decode(result)?;
            if let Ok(TaskResult { report, .. }) = &mut result {
                // The worker's clock is not ours.
                report.started = (self.resources.started.elapsed().as_secs_f64() - report.seconds).max(0.0);
            }
            accept(number, result)
        })
    }

    /// What cannot be removed now goes with the statement's folder.
    pub fn remove_shuffle(&self, job: &Job) {
        let _ = self.folders(job).map(|folders| self.resources.storage.remove(&folders.shuffle));
    }

    fn folders(&self, job: &Job) -> Result<Folders> {
        let folder = self.folder()?;
        Ok(Folders { shuffle: join(&folder, &format!("shuffle-{}", job.id)), datasets: join(&folder, "datasets") })
    }
}

impl Drop for Cluster {
    fn drop(&mut self) {
        if let Some(Err(error)) = self.remote_folder.as_ref().map(|folder| self.resources.storage.remove(folder)) {
            tracing::info!("scratch files stay behind: {error}");
        }
    }
}
