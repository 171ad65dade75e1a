//! The report's file, which from the first moment to the last says how far this run has got.

use std::fs::OpenOptions;
use std::io::Write;
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use mr_core::{Error, Result};

use super::{Run, page};

/// Each checkpoint writes everything again. They may take this long in all, and a twentieth of the run's time more.
const CHECKPOINT_ALLOWANCE: Duration = Duration::from_millis(50);
const CHECKPOINT_SHARE: f64 = 0.05;

/// Clones share it, so that a signal's thread can end it.
#[derive(Clone)]
pub struct Report(Arc<Mutex<State>>);

struct State {
    path: PathBuf,
    run: Run,
    started: Instant,
    spent_on_checkpoints: Duration,
}

impl Report {
    /// Writes it at once, so that a bad path fails before the work and an old report cannot pass for this run's.
    pub fn create(path: &Path) -> Result<Self> {
        if path.extension().is_none_or(|extension| extension != "json" && extension != "html") {
            return Err(Error::invalid(format!("the report's name must end with .json or .html: {}", path.display())));
        }
        let (run, started) = (Run::default(), Instant::now());
        let state = State { path: path.into(), run, started, spent_on_checkpoints: Duration::ZERO };
        state.write().map(|()| Self(Arc::new(Mutex::new(state))))
    }

    pub fn record(&self, event: impl FnOnce(&mut Run)) {
        event(&mut self.lock().run);
    }

    /// Leaves something to read should the process be killed.
    pub fn checkpoint(&self) {
        let (mut state, now) = (self.lock(), Instant::now());
        let allowed = CHECKPOINT_ALLOWANCE + state.started.elapsed().mul_f64(CHECKPOINT_SHARE);
        if state.run.exit_status.is_none() && state.spent_on_checkpoints < allowed {
            // If the cause lasts, `end` tells of it.
            state.write().ok();
            state.spent_on_checkpoints += now.elapsed();
        }
    }

    /// Only the first call counts.
    pub fn end(&self, exit_status: u8, is_cancelled: bool) -> Result<()> {
        let mut state = self.lock();
        if state.run.exit_status.is_some() {
            return Ok(());
        }
        state.run.end(exit_status, is_cancelled);
        state.write()
    }

    fn lock(&self) -> MutexGuard<'_, State> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl State {
    fn write(&self) -> Result<()> {
        let text = match self.path.extension().is_some_and(|extension| extension == "html") {
            true => page::page(&self.run).into_string(),
            false => serde_json::to_string_pretty(&self.run).map_err(Error::internal)?,
        };
        // It holds values from tables that others may have no right to read.
        let file = OpenOptions::new().write(true).create(true).truncate(true).mode(0o600).open(&self.path);
        file.and_then(|mut file| file.write_all((text + "\n").as_bytes()))
            .map_err(|cause| Error::io(format_args!("cannot write the report {}", self.path.display()), cause))
    }
}
