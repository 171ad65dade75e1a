//! What a commit is going to do, written down in its tables' folders so that any machine can finish it.
//!
//! Each table gets a copy. The commit stands while all of the copies are whole.

use std::collections::{BTreeMap, HashSet};

use mr_core::{Error, Result};
use mr_storage::{Entry, Storage};
use serde::{Deserialize, Serialize};

use super::operations::Operation;
use crate::files::data_files;
use crate::metastore::{Pending, json};
use crate::paths::{holds, parent, real};
use crate::records::Stamp;
use crate::steps::FileAction;
use crate::transaction::STAGING_PREFIX;
use crate::trash::NEARBY;

/// Listings wait for a server, so their number is not that of the cores.
const LISTING_THREADS: usize = 16;

#[derive(Serialize, Deserialize)]
pub(super) struct Journal {
    /// The paths of all its copies.
    pub copies: Vec<String>,
    pub operations: Vec<Operation>,
    pub steps: Vec<FileAction>,
    /// The folders that hold its new files until they are in place.
    pub staging: Vec<String>,
    /// The folders whose files it replaces or removes, and the files that were there.
    emptied: Vec<String>,
    found: BTreeMap<String, Stamp>,
}

impl Journal {
    pub fn new(
        storage: &dyn Storage,
        copies: Vec<String>,
        operations: Vec<Operation>,
        pending: &Pending,
    ) -> Result<Self> {
        let (steps, emptied) = (pending.steps.clone(), pending.emptied.clone());
        let is_staging = |path: &&str| mr_storage::file_name(path).starts_with(STAGING_PREFIX);
        let staging = pending.ledger.removals().filter(is_staging).map(String::from).collect();
        let found = files_in(storage, &emptied)?.iter().map(|file| (file.path.clone(), Stamp::of(file))).collect();
        Ok(Self { copies, operations, steps, staging, emptied, found })
    }

    pub fn write(&self, storage: &dyn Storage) -> Result<()> {
        let text = json(self);
        self.copies.iter().try_for_each(|path| {
            let mut file = storage.create(path)?;
            file.write(text.as_bytes())?;
            file.finish(true)?;
            storage.sync_folder(parent(path)).and_then(|()| storage.sync_folder(parent(parent(path))))
        })
    }

    /// `None` if it was cut short in writing, or has been finished.
    pub fn read(storage: &dyn Storage, path: &str) -> Result<Option<Self>> {
        let Some(journal) = Self::read_copy(storage, path)? else { return Ok(None) };
        if !journal.copies.iter().any(|copy| real(copy) == real(path)) {
            return Err(needs_a_person(path, "its table has been moved or copied since"));
        }
        for copy in &journal.copies {
            let Some(_) = Self::read_copy(storage, copy)? else { return Ok(None) };
        }
        Ok(Some(journal))
    }

    fn read_copy(storage: &dyn Storage, path: &str) -> Result<Option<Self>> {
        let Some(_) = storage.stat(path)? else { return Ok(None) };
        let file = storage.open(path)?;
        let mut text = vec![0; file.bytes() as usize];
        file.read_at(0, &mut text)?;
        match serde_json::from_slice(&text) {
            Err(cause) if cause.is_data() => Err(needs_a_person(path, "a newer skep wrote it")),
            other => Ok(other.ok()),
        }
    }

    /// For good: one that came back would undo later statements.
    pub fn remove(&self, storage: &dyn Storage) -> Result<()> {
        for path in &self.copies {
            storage.remove(path)?;
            if storage.stat(parent(path))?.is_some() {
                storage.sync_folder(parent(path))?;
            }
        }
        Ok(())
    }

    /// The folders of its tables.
    pub fn table_folders(&self) -> Vec<String> {
        self.copies.iter().map(|copy| real(parent(parent(copy)))).collect()
    }

    /// Whoever may write in a table can leave a journal there, and the next reader may have far more rights. So one that
    /// this user is not known to have written may change files only in its tables' folders.
    pub fn confine(&mut self) -> Result<()> {
        let folders = self.table_folders();
        let is_plain = |path: &str| !path.split('/').any(|name| name == "..");
        let is_inside = |path: &str| is_plain(path) && folders.iter().any(|folder| holds(folder, &real(path)));
        let is_trash =
            |path: &str| is_plain(path) && real(path).split('/').any(|name| [NEARBY, ".Trash"].contains(&name));
        self.staging.retain(|folder| is_inside(folder));
        // The files that LOAD DATA took then stay in their old place too.
        self.steps.retain(|step| match step {
            FileAction::RemoveLoaded { path, .. } | FileAction::RemoveIfEmpty { path } => is_inside(path),
            _ => true,
        });
        let stray = self.steps.iter().find_map(|step| match step {
            FileAction::Trash { path, to, .. } if is_inside(path) && is_trash(to) => None,
            step => step.paths().into_iter().find(|path| !is_inside(path)),
        });
        stray.map_or(Ok(()), |path| Err(self.is_not_ours(&path)))
    }

    pub fn is_not_ours(&self, subject: &str) -> Error {
        Error::data(format!(
            "a statement was cut short in its commit, and changes {subject} besides this table's folder"
        ))
        .with_help(format!(
            "have the user who ran it run any statement on the same machine; its steps are in {}",
            self.copies[0]
        ))
    }

    /// Days may have passed, and other engines take no turns. Fails if the steps would take away what they have written
    /// since, or if the new files are no longer all there.
    pub fn check_undisturbed(&self, storage: &dyn Storage) -> Result<()> {
        let disturbed = |how: String| Err(needs_a_person(&self.copies[0], &how));
        let (mut at_risk, mut arrived) = (files_in(storage, &self.emptied)?, HashSet::new());
        for step in &self.steps {
            let FileAction::Move { from, to } = step else { continue };
            match (storage.stat(from)?, storage.stat(to)?) {
                (None, None) => return disturbed(format!("its new file {to} is gone")),
                (None, Some(_)) => drop(arrived.insert(to)),
                // A move between file systems is a copy, which may have been made already.
                (Some(new), Some(there)) if new.bytes == there.bytes && !storage.renames_atomically(from, to)? => {
                    arrived.insert(to);
                }
                (Some(_), there) => at_risk.extend(there),
            }
        }
        let is_anothers =
            |file: &&Entry| !arrived.contains(&file.path) && self.found.get(&file.path) != Some(&Stamp::of(file));
        at_risk
            .iter()
            .find(is_anothers)
            .map_or(Ok(()), |file| disturbed(format!("another program has since written {}", file.path)))
    }
}

fn files_in(storage: &dyn Storage, folders: &[String]) -> Result<Vec<Entry>> {
    let threads = folders.len().min(LISTING_THREADS);
    let listings = mr_threads::map(folders, threads, |folder| data_files(storage, folder));
    Ok(listings.into_iter().collect::<Result<Vec<_>>>()?.concat())
}

fn needs_a_person(path: &str, reason: &str) -> Error {
    Error::data(format!("a statement was cut short in its commit, and cannot be finished, as {reason}")).with_help(format!(
        "{path} lists its steps, and where its new files wait. Put the table's files right, and then remove that file"
    ))
}
