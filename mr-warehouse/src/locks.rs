//! Locks between processes. They are the operating system's, so a dead process holds none.
//!
//! Each table, and each database, has three:
//!
//! - Its *claim* is held for a whole statement that changes it: shared by inserts, and exclusive for DDL and for a
//!   statement that overwrites what it reads. Readers ignore it.
//! - Its *data* lock is shared by readers from the listing of its files to the end of the statement, and exclusive
//!   for the moment of a commit.
//! - Its *gate* is held by a committer that waits for the data lock, so that a stream of new readers cannot starve it.
//!
//! # Why no wait is circular
//!
//! Claims are taken in name order, with nothing else held. Gates are taken in name order, with no data lock held. A
//! committer takes all its data locks or none, and waits for nothing once it has them. So a reader that holds a data
//! lock waits only for a committer that is already running; for that, it skips the gate.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::{self, File, TryLockError};
use std::io::{self, ErrorKind as IoErrorKind};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use mr_core::progress::Progress;
use mr_core::{Error, ErrorKind, Result};
use mr_storage::join;

use crate::paths;

/// Shorter waits are other statements' commits, which are not worth a line.
const ANNOUNCE_AFTER: Duration = Duration::from_millis(250);

/// Waits poll, so that Ctrl-C ends them. This is the longest pause between tries.
const LONGEST_PAUSE: Duration = Duration::from_millis(20);

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Mode {
    Shared,
    Exclusive,
}

/// Released when dropped.
pub(crate) struct Lock(Option<File>);

/// The locks of the running statement. A name is `database` or `database.table`.
pub(crate) struct Locks {
    folder: String,
    waiter: Waiter,
    claims: BTreeMap<String, (Mode, Lock)>,
    data: BTreeMap<String, Lock>,
}

impl Lock {
    /// Creates the file if need be. `None` if another holds it.
    pub fn attempt(path: &str, mode: Mode) -> Result<Option<Self>> {
        let failed = |cause| Error::io(format_args!("cannot lock {path}"), cause);
        let file = match open(path) {
            Ok(file) => file,
            // One who cannot write to the warehouse may still read it.
            Err(cause) if mode == Mode::Shared && is_read_only(&cause) => return Ok(Some(Self(None))),
            Err(cause) => return Err(failed(cause)),
        };
        match if mode == Mode::Shared { file.try_lock_shared() } else { file.try_lock() } {
            Ok(()) => Ok(Some(Self(Some(file)))),
            Err(TryLockError::WouldBlock) => Ok(None),
            Err(TryLockError::Error(cause)) => Err(failed(cause)),
        }
    }
}

impl Drop for Lock {
    fn drop(&mut self) {
        // Closing alone would leave it with a child process that is just starting.
        self.0.iter().for_each(|file| drop(file.unlock()));
    }
}

fn open(path: &str) -> io::Result<File> {
    // NFS grants a shared lock only on a file that is open for reading, and an exclusive one only for writing.
    let create = || File::options().read(true).append(true).create(true).open(path);
    match create() {
        Err(cause) if cause.kind() == IoErrorKind::NotFound => {
            fs::create_dir_all(paths::parent(path)).and_then(|()| create())
        }
        Err(cause) if is_read_only(&cause) => File::open(path).map_err(|_| cause),
        opened => opened,
    }
}

fn is_read_only(cause: &io::Error) -> bool {
    matches!(cause.kind(), IoErrorKind::PermissionDenied | IoErrorKind::ReadOnlyFilesystem)
}

/// How a session waits for a lock.
#[derive(Clone, Default)]
pub struct Waiter {
    /// Setting it ends the wait.
    pub cancel: Arc<AtomicBool>,
    /// It is told of long waits.
    pub progress: Progress,
}

impl Waiter {
    /// Repeats `attempt` until it gives a value.
    pub(crate) fn wait<T>(&self, what: &str, mut attempt: impl FnMut() -> Result<Option<T>>) -> Result<T> {
        let (start, mut announced) = (Instant::now(), false);
        loop {
            if let Some(value) = attempt()? {
                return Ok(value);
            }
            if self.cancel.load(Ordering::Relaxed) {
                return Err(Error::new(ErrorKind::Cancelled, format!("stopped while waiting for {what}")));
            }
            let waited = start.elapsed();
            if waited > ANNOUNCE_AFTER && !std::mem::replace(&mut announced, true) {
                self.progress.note_waiting(what);
            }
            std::thread::sleep((waited / 4).clamp(Duration::from_millis(1), LONGEST_PAUSE));
        }
    }
}

impl Locks {
    pub fn new(folder: String, waiter: Waiter) -> Self {
        Self { folder, waiter, claims: BTreeMap::new(), data: BTreeMap::new() }
    }

    fn path(&self, name: &str, kind: &str) -> String {
        join(&self.folder, &format!("{}.{kind}", paths::hashed(name)))
    }

    fn take(&self, name: &str, kind: &str, mode: Mode) -> Result<Lock> {
        self.waiter.wait(name, || Lock::attempt(&self.path(name, kind), mode))
    }

    /// Returns whether it had to let go of the locks held so far, to keep the order.
    pub fn claim(&mut self, wanted: &[(String, Mode)]) -> Result<bool> {
        if wanted.iter().all(|(name, mode)| self.claims.get(name).is_some_and(|(held, _)| held >= mode)) {
            return Ok(false);
        }
        let mut all: BTreeMap<_, _> = self.claims.iter().map(|(name, (mode, _))| (name.clone(), *mode)).collect();
        for (name, mode) in wanted {
            let strongest = all.entry(name.clone()).or_insert(*mode);
            *strongest = (*mode).max(*strongest);
        }
        self.release_all();
        for (name, mode) in all {
            let lock = self.take(&name, "claim", mode)?;
            self.claims.insert(name, (mode, lock));
        }
        Ok(true)
    }

    pub fn read(&mut self, names: &[String]) -> Result<()> {
        if self.data.is_empty() {
            names.iter().try_for_each(|name| self.take(name, "gate", Mode::Shared).map(drop))?;
        }
        for name in names {
            if !self.data.contains_key(name) {
                let lock = self.take(name, "data", Mode::Shared)?;
                self.data.insert(name.clone(), lock);
            }
        }
        Ok(())
    }

    /// Gives up the statement's reads, and waits until nobody else reads `names`.
    pub fn commit(&mut self, names: &BTreeSet<String>) -> Result<Vec<Lock>> {
        self.data.clear();
        let _gates = names.iter().map(|name| self.take(name, "gate", Mode::Exclusive)).collect::<Result<Vec<_>>>()?;
        let all = || names.iter().map(|name| Lock::attempt(&self.path(name, "data"), Mode::Exclusive)).collect();
        self.waiter.wait(&itertools::join(names, " and "), all)
    }

    pub fn release_all(&mut self) {
        self.data.clear();
        self.claims.clear();
    }
}
