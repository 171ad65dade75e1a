//! One attempt of one task, and what the runtime offers its code.

use std::fmt::{self, Display};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex};

use mr_core::progress::PhaseProgress;
use mr_core::report::counter::{BYTES_READ, MAP_INPUT_RECORDS};
use mr_core::report::{Counters, Warning};
use mr_core::scan::DataFile;
use mr_core::settings::{MAP_ATTEMPTS, MAP_MEMORY_MB, REDUCE_ATTEMPTS, REDUCE_MEMORY_MB};
use mr_core::task::{BatchStore, Task, TaskContext, TaskIdentity, TaskInput};
use mr_core::{Batch, MemoryPool, Result, Settings};
use mr_storage::{Opening, ReadFile, Storage, Version, WriteFile};
use serde::{Deserialize, Serialize};

use crate::Resources;
use crate::budget::TaskBudget;
use crate::scheduler::{Stop, lock};
use crate::spill::{self, SpillingStore};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Phase {
    /// Building the job's code.
    Setup,
    Map,
    Reduce,
}

impl Phase {
    /// What a task of this phase makes of `bytes`.
    pub fn budget(self, bytes: usize, settings: &Settings) -> TaskBudget {
        TaskBudget::new(bytes, settings, if self == Self::Reduce { &REDUCE_MEMORY_MB } else { &MAP_MEMORY_MB })
    }

    pub fn max_attempts(self, settings: &Settings) -> u64 {
        settings.get(if self == Self::Reduce { &REDUCE_ATTEMPTS } else { &MAP_ATTEMPTS })
    }
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct AttemptId {
    pub job: usize,
    pub phase: Phase,
    pub task: usize,
    /// Counts from 1.
    pub attempt: u32,
}

impl Display for AttemptId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let phase = if self.phase == Phase::Reduce { 'r' } else { 'm' };
        write!(f, "attempt_{}_{phase}_{:06}_{}", self.job, self.task, self.attempt)
    }
}

/// What an attempt, or a whole job, has to tell.
#[derive(Default, Serialize, Deserialize)]
pub struct Tally {
    pub counters: Counters,
    pub warnings: Vec<Warning>,
}

impl Tally {
    pub fn count(&mut self, counter: &str, amount: u64) {
        match self.counters.get_mut(counter) {
            Some(total) => *total += amount,
            None => drop(self.counters.insert(counter.into(), amount)),
        }
    }

    pub fn get(&self, counter: &str) -> u64 {
        self.counters.get(counter).copied().unwrap_or(0)
    }

    fn warn(&mut self, warning: Warning) {
        match self.warnings.iter_mut().find(|earlier| earlier.cause == warning.cause) {
            Some(earlier) => earlier.count += warning.count,
            None => self.warnings.push(warning),
        }
    }

    pub fn add(&mut self, other: Tally) {
        other.counters.iter().for_each(|(counter, &amount)| self.count(counter, amount));
        other.warnings.into_iter().for_each(|warning| self.warn(warning));
    }
}

/// Cheap to clone. Clones count into one tally.
#[derive(Clone)]
pub struct Attempt {
    pub id: AttemptId,
    pub budget: TaskBudget,
    pub(crate) resources: Arc<Resources>,
    /// Building a job's code has none.
    pub progress: Option<Arc<PhaseProgress>>,
    /// How often the tasks of its phase have spilled their runs.
    pub phase_spills: Arc<AtomicUsize>,
    /// Whether its job is too large for the page cache. Passing through it, input and output would push out the spills.
    pub bypasses_cache: bool,
    settings: Settings,
    stop: Stop,
    input: Arc<Mutex<Option<TaskInput>>>,
    tally: Arc<Mutex<Tally>>,
    created_files: Arc<Mutex<Vec<String>>>,
}

impl Attempt {
    pub(crate) fn new(id: AttemptId, resources: &Arc<Resources>, settings: &Settings, stop: &Stop) -> Self {
        Self {
            id,
            budget: id.phase.budget(resources.budget.task, settings),
            resources: resources.clone(),
            progress: None,
            phase_spills: Arc::default(),
            bypasses_cache: false,
            settings: settings.clone(),
            stop: stop.clone(),
            input: Arc::default(),
            tally: Arc::default(),
            created_files: Arc::default(),
        }
    }

    /// The attempt as a job's code sees it.
    pub fn task(&self) -> Task {
        Arc::new(self.clone())
    }

    pub fn storage(&self) -> &dyn Storage {
        &*self.resources.storage
    }

    /// Of its phase.
    pub fn tasks_at_once(&self) -> usize {
        let threads = self.resources.budget.threads;
        self.progress.as_ref().map_or(threads, |phase| threads.min(phase.tasks as usize))
    }

    /// Whether other tasks run in other processes, so that rows for them cannot stay in memory.
    pub fn is_remote(&self) -> bool {
        self.resources.worker.is_some()
    }

    /// Fails, now or in a later read, if the file is no longer the one that was listed.
    pub fn open_input(&self, listed: &DataFile) -> Result<Arc<dyn ReadFile>> {
        self.open_input_ahead(listed)()
    }

    /// The same, once the result is called. See [`Storage::open_ahead`].
    pub fn open_input_ahead<'a>(&'a self, listed: &'a DataFile) -> Opening<'a> {
        let opening = self.storage().open_ahead(&listed.path, listed.bytes);
        Box::new(move || {
            let (file, version) = (opening()?, Version::from(listed.version));
            file.expect(listed.bytes, if self.is_remote() { version.for_another_machine() } else { version })?;
            if self.bypasses_cache {
                file.bypass_cache();
            }
            Ok(file)
        })
    }

    pub fn set_input(&self, input: TaskInput) {
        *lock(&self.input) = Some(input);
    }

    /// Starts an output file, which [`Self::discard`] removes.
    pub fn create_file(&self, path: &str) -> Result<Box<dyn WriteFile>> {
        lock(&self.created_files).push(path.into());
        let mut file = self.storage().create(path)?;
        if self.bypasses_cache {
            file.bypass_cache();
        }
        Ok(file)
    }

    /// Tidies up after an attempt that is not accepted. Nothing depends on it: only accepted files are committed.
    pub fn discard(&self) {
        for path in lock(&self.created_files).drain(..) {
            let _ = self.storage().remove(&path);
        }
    }

    /// Tells whoever watches that more has been read. `work` is bytes in a map task and rows in a reduce task.
    pub fn advance(&self, work: u64, rows: u64) {
        if let Some(progress) = &self.progress {
            progress.finished_work.fetch_add(work, Relaxed);
            progress.rows.fetch_add(rows, Relaxed);
        }
    }

    pub fn take_tally(&self) -> Tally {
        std::mem::take(&mut lock(&self.tally))
    }
}

impl TaskContext for Attempt {
    fn settings(&self) -> &Settings {
        &self.settings
    }

    fn number(&self) -> usize {
        self.id.task
    }

    fn identity(&self) -> TaskIdentity {
        TaskIdentity {
            run: self.resources.seed,
            job: self.id.job,
            is_map: self.id.phase != Phase::Reduce,
            earlier_attempts: self.id.attempt.saturating_sub(1),
            tasks: self.progress.as_ref().map(|phase| phase.tasks),
        }
    }

    fn input(&self) -> Option<TaskInput> {
        lock(&self.input).clone()
    }

    fn seed(&self) -> u64 {
        let mut hasher = DefaultHasher::new();
        (self.resources.seed, self.id.job, self.id.phase, self.id.task).hash(&mut hasher);
        hasher.finish()
    }

    fn memory_limit(&self) -> usize {
        self.budget.operators
    }

    fn pool(&self) -> &MemoryPool {
        &self.resources.pool
    }

    fn store(&self, memory_limit: usize) -> Box<dyn BatchStore> {
        Box::new(SpillingStore::new(self.clone(), memory_limit))
    }

    fn move_off_heap(&self, batch: &Batch) -> Result<Batch> {
        spill::move_off_heap(batch, &self.resources.scratch.folder()?)
    }

    fn scratch_folder(&self) -> Result<std::path::PathBuf> {
        self.resources.scratch.folder()
    }

    fn added_file(&self, path: &str) -> Result<String> {
        self.resources.worker.as_ref().map_or_else(|| Ok(path.into()), |worker| worker.local_copy(path, self.storage()))
    }

    fn count(&self, counter: &str, amount: u64) {
        // Only a scan knows how far into its file it is.
        match counter {
            BYTES_READ => self.advance(amount, 0),
            MAP_INPUT_RECORDS => self.advance(0, amount),
            _ => {}
        }
        lock(&self.tally).count(counter, amount);
    }

    fn warn(&self, warning: Warning) {
        lock(&self.tally).warn(warning);
    }

    fn check_cancelled(&self) -> Result<()> {
        self.stop.check()
    }
}
