//! How far the running jobs have got. Tasks add to counters, and whoever shows progress reads them when it likes.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex, OnceLock, PoisonError, Weak};
use std::time::Instant;

use crate::report::FailedAttempt;

/// The phases that are running, and the attempts that have failed. Clones share them.
#[derive(Clone, Default)]
pub struct Progress {
    phases: Arc<Mutex<Vec<Weak<PhaseProgress>>>>,
    failed_attempts: Arc<Mutex<Vec<FailedAttempt>>>,
    wait_listener: Arc<OnceLock<WaitListener>>,
}

type WaitListener = Box<dyn Fn(&str) + Send + Sync>;

/// One job's map or reduce phase. A task that is tried again counts its work twice, so it is only an estimate.
#[derive(Debug)]
pub struct PhaseProgress {
    pub job: usize,
    pub job_name: String,
    pub is_reduce: bool,
    pub started: Instant,
    pub tasks: u64,
    /// What all the tasks will read, in any unit: bytes for files, rows for a shuffle.
    pub work: u64,
    pub finished_tasks: AtomicU64,
    pub finished_work: AtomicU64,
    pub rows: AtomicU64,
}

impl Progress {
    /// The phase runs until the result is dropped.
    pub fn start(&self, job: &crate::job::Job, is_reduce: bool, tasks: usize, work: u64) -> Arc<PhaseProgress> {
        let phase = Arc::new(PhaseProgress {
            job: job.id,
            job_name: job.name.clone(),
            is_reduce,
            started: Instant::now(),
            tasks: tasks as u64,
            work,
            finished_tasks: 0.into(),
            finished_work: 0.into(),
            rows: 0.into(),
        });
        let mut phases = self.phases.lock().unwrap_or_else(PoisonError::into_inner);
        phases.retain(|phase| phase.strong_count() > 0);
        phases.push(Arc::downgrade(&phase));
        phase
    }

    pub fn running(&self) -> Vec<Arc<PhaseProgress>> {
        self.phases.lock().unwrap_or_else(PoisonError::into_inner).iter().filter_map(Weak::upgrade).collect()
    }

    /// `listener` is told the name of each table that a statement has long been waiting for. The first one stays.
    pub fn on_waiting(&self, listener: impl Fn(&str) + Send + Sync + 'static) {
        self.wait_listener.get_or_init(|| Box::new(listener));
    }

    pub fn note_waiting(&self, what: &str) {
        if let Some(listener) = self.wait_listener.get() {
            listener(what);
        }
    }

    /// Noted here and not in the job's report, which a job that fails does not have.
    pub fn note_failed_attempt(&self, attempt: FailedAttempt) {
        self.failed_attempts.lock().unwrap_or_else(PoisonError::into_inner).push(attempt);
    }

    pub fn take_failed_attempts(&self) -> Vec<FailedAttempt> {
        std::mem::take(&mut self.failed_attempts.lock().unwrap_or_else(PoisonError::into_inner))
    }
}

impl PhaseProgress {
    /// From 0 to 1. Tasks count too, because one that skips columns or stops early reads less than its share.
    pub fn share_done(&self) -> f64 {
        let share = |done: &AtomicU64, all: u64| done.load(Relaxed) as f64 / all.max(1) as f64;
        share(&self.finished_tasks, self.tasks).max(share(&self.finished_work, self.work)).min(1.0)
    }
}
