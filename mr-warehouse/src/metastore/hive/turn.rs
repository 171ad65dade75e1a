//! Taking turns to commit in a table, between machines that share nothing but its folder.
//!
//! ```text
//! TABLE/.skep-staging-commits/ID            "ID is alive", written again every few seconds
//! TABLE/.skep-staging-commits/ID.journal    what ID has committed and may not have finished
//! ```
//!
//! A process puts its file there and then lists the folder. If no other is alive, it is its turn; otherwise it takes the
//! file away and tries again. Of two that try at once, at least the later one sees the other.
//!
//! A file that stays as it is for [`LAPSE`] is dead. Its owner gives up after half of that without a renewal, so the two
//! agree without agreeing on the time.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant, SystemTime};

use itertools::Itertools;
use mr_core::{Error, Result};
use mr_storage::{Entry, Storage, join};

use super::ticker::Ticker;
use crate::ledger::Ledger;
use crate::paths::{Root, parent};
use crate::steps::FileAction;
use crate::transaction::STAGING_PREFIX;
use crate::{Waiter, lock, records};

pub(super) const JOURNAL_ENDING: &str = ".journal";

const RENEWAL: Duration = Duration::from_secs(3);
const LAPSE: Duration = Duration::from_secs(30);

/// A file that is this old need not be watched, however far the clocks are apart.
const SURELY_DEAD_SECONDS: u64 = 3600;

/// Held until it is dropped.
pub(super) struct Turn {
    storage: Arc<dyn Storage>,
    /// One in each table.
    files: Vec<String>,
    renewed: Arc<Mutex<SystemTime>>,
    ticker: Option<Ticker>,
}

/// Tells the living from the dead, by watching their files.
pub(super) struct Watch<'a> {
    storage: &'a dyn Storage,
    root: &'a Root,
    /// By path, a file's time and when that was first seen.
    seen: HashMap<String, (u128, Instant)>,
}

/// Where the turns of the table in a folder are taken.
pub(super) fn folder_in(table_folder: &str) -> String {
    join(table_folder, &format!("{STAGING_PREFIX}commits"))
}

impl<'a> Watch<'a> {
    pub fn new(storage: &'a dyn Storage, root: &'a Root) -> Self {
        Self { storage, root, seen: HashMap::new() }
    }

    /// What the dead have left in a folder, or `None` while anyone but `own_id` is alive there.
    pub fn remains(&mut self, folder: &str, own_id: &str) -> Result<Option<Vec<Entry>>> {
        let mut entries = self.storage.list(folder)?;
        entries.retain(|entry| entry.name() != own_id);
        let living = entries.iter().filter(|entry| self.is_alive(entry)).count();
        Ok((living == 0).then_some(entries))
    }

    fn is_alive(&mut self, file: &Entry) -> bool {
        let is_old = file.modified / 1_000_000_000 + u128::from(SURELY_DEAD_SECONDS) < records::now().into();
        if file.path.ends_with(JOURNAL_ENDING) || is_old || Ledger::is_abandoned(self.root, file.name()) {
            return false;
        }
        let seen = self.seen.entry(file.path.clone()).or_insert((file.modified, Instant::now()));
        if seen.0 != file.modified {
            *seen = (file.modified, Instant::now());
        }
        seen.1.elapsed() < LAPSE
    }
}

impl Turn {
    /// Waits for the turn in all of `folders`. Also returns the journals that the dead have left there.
    pub fn take(
        storage: &Arc<dyn Storage>,
        folders: &[String],
        ledger: &mut Ledger,
        watch: &mut Watch,
        waiter: &Waiter,
    ) -> Result<(Self, Vec<String>)> {
        let files: Vec<_> = folders.iter().map(|folder| join(folder, ledger.id())).collect();
        for (folder, file) in folders.iter().zip(&files) {
            ledger.note(FileAction::RemoveIfEmpty { path: folder.clone() })?;
            ledger.note(FileAction::Remove { path: file.clone() })?;
        }
        let mut remains = || -> Result<Option<Vec<Entry>>> {
            let found: Vec<_> =
                folders.iter().map(|folder| watch.remains(folder, ledger.id())).collect::<Result<_>>()?;
            Ok(found.into_iter().collect::<Option<Vec<_>>>().map(|entries| entries.concat()))
        };
        let mut has_met_another = false;
        let (mut turn, remains) = waiter.wait(&folders.iter().map(|folder| parent(folder)).join(" and "), || {
            if has_met_another {
                // So that two do not keep meeting.
                std::thread::sleep(Duration::from_millis(fastrand::u64(..50)));
                let Some(_) = remains()? else { return Ok(None) };
            }
            has_met_another = true;
            let renewed = Arc::new(Mutex::new(SystemTime::now()));
            let turn = Self { storage: storage.clone(), files: files.clone(), renewed, ticker: None };
            // One who leaves may remove the folder just after it was made.
            (0..3).fold(renew(&**storage, &files), |done, _| done.or_else(|_| renew(&**storage, &files)))?;
            Ok(remains()?.map(|remains| (turn, remains)))
        })?;
        let (storage, renewed) = (storage.clone(), turn.renewed.clone());
        turn.ticker = Some(Ticker::start(RENEWAL, move || {
            let now = SystemTime::now();
            if is_recent(&renewed) && renew(&*storage, &files).is_ok() && is_recent(&renewed) {
                *lock(&renewed) = now;
            }
        }));
        let (journals, signs): (Vec<_>, _) =
            remains.into_iter().map(|entry| entry.path).partition(|path| path.ends_with(JOURNAL_ENDING));
        signs.iter().try_for_each(|path| turn.storage.remove(path))?;
        Ok((turn, journals))
    }

    /// That of its ledger.
    pub fn id(&self) -> &str {
        mr_storage::file_name(&self.files[0])
    }

    pub fn folders(&self) -> Vec<String> {
        self.files.iter().map(|file| parent(file).into()).collect()
    }

    /// Fails once others may take this process for dead.
    pub fn check(&self) -> Result<()> {
        match is_recent(&self.renewed) {
            true => Ok(()),
            false => {
                Err(Error::io("the commit has lost its turn", "this process or the storage stood still for too long"))
            }
        }
    }
}

impl Drop for Turn {
    fn drop(&mut self) {
        self.ticker = None;
        // What is left is in the ledger.
        for (file, folder) in self.files.iter().zip(self.folders()) {
            self.storage
                .remove(file)
                .and_then(|()| FileAction::RemoveIfEmpty { path: folder }.apply(&*self.storage))
                .ok();
        }
    }
}

fn renew(storage: &dyn Storage, files: &[String]) -> Result<()> {
    files.iter().try_for_each(|path| {
        storage.create_folder(parent(path))?;
        storage.create(path)?.finish(false)
    })
}

/// By the wall clock, which goes on while the machine sleeps.
fn is_recent(renewed: &Mutex<SystemTime>) -> bool {
    lock(renewed).elapsed().unwrap_or_default() < LAPSE / 2
}
