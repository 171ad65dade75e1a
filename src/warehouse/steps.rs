//! The file operations of a commit.
//!
//! A list of steps may be cut short anywhere and run again from its start, any number of times, with the same end
//! result. That holds because each step does nothing once its source is gone, and because no list removes a path that
//! it also moves something to.

use std::collections::BTreeSet;

use mr_core::Result;
use mr_storage::{Entry, Storage, copy, join};
use serde::{Deserialize, Serialize};

use super::directory::stranger;
use super::paths::{self, parent};

/// Stored as JSON, so part of the warehouse's format.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Step {
    MakeFolder {
        path: String,
    },
    /// Of a file or a folder, into a folder that exists. It replaces what is there.
    Move {
        from: String,
        to: String,
    },
    /// Puts the folder `new` at `path`, after moving what was there to `old`.
    Swap {
        new: String,
        path: String,
        old: String,
    },
    Remove {
        path: String,
    },
    RemoveIfEmpty {
        path: String,
    },
    /// Removes a file that LOAD DATA took, unless a new one has been put in its place.
    RemoveLoaded {
        path: String,
        bytes: u64,
        modified: u128,
    },
}

impl Step {
    pub fn map_paths(&self, map: impl Fn(&str) -> String) -> Self {
        let mut step = self.clone();
        let paths = match &mut step {
            Self::Move { from, to } => vec![from, to],
            Self::Swap { new, path, old } => vec![new, path, old],
            Self::MakeFolder { path }
            | Self::Remove { path }
            | Self::RemoveIfEmpty { path }
            | Self::RemoveLoaded { path, .. } => vec![path],
        };
        paths.into_iter().for_each(|path| *path = map(path));
        step
    }

    pub fn apply(&self, storage: &dyn Storage) -> Result<()> {
        match self {
            Self::MakeFolder { path } => storage.create_folder(path),
            Self::Move { from, to } => storage.stat(from)?.map_or(Ok(()), |from| move_entry(storage, &from, to)),
            Self::Swap { new, path, old } => {
                if storage.stat(new)?.is_none() {
                    return Ok(());
                }
                if storage.stat(path)?.is_some() {
                    // After a crash, days may have passed since the folder was checked.
                    if stranger(&storage.list(path)?).is_some() {
                        return Ok(());
                    }
                    storage.rename(path, old)?;
                }
                storage.rename(new, path)
            }
            Self::Remove { path } => storage.remove(path),
            Self::RemoveIfEmpty { path } => {
                // Only the system can test and remove in one go. An object store has no empty folders.
                if !paths::is_url(path) {
                    std::fs::remove_dir(path).ok();
                }
                Ok(())
            }
            Self::RemoveLoaded { path, bytes, modified } => match storage.stat(path)? {
                Some(file) if file.bytes == *bytes && file.modified == *modified => storage.remove(path),
                _ => Ok(()),
            },
        }
    }

    /// The folder whose list of names the step changes for good.
    fn changed_folder(&self) -> Option<&str> {
        match self {
            Self::MakeFolder { path } | Self::Move { to: path, .. } | Self::Remove { path } => Some(parent(path)),
            Self::Swap { .. } | Self::RemoveIfEmpty { .. } | Self::RemoveLoaded { .. } => None,
        }
    }
}

/// Applies the steps, and makes their effect survive a power cut.
pub(super) fn apply_durably(storage: &dyn Storage, steps: &[Step]) -> Result<()> {
    steps.iter().try_for_each(|step| step.apply(storage))?;
    for folder in steps.iter().filter_map(Step::changed_folder).collect::<BTreeSet<_>>() {
        if storage.stat(folder)?.is_some() {
            storage.sync_folder(folder)?;
        }
    }
    Ok(())
}

fn move_entry(storage: &dyn Storage, from: &Entry, to: &str) -> Result<()> {
    if !from.is_folder && !paths::is_url(to) && storage.stat(to)?.is_some_and(|there| there.is_folder) {
        storage.remove(to)?;
    }
    if paths::on_one_file_system(parent(&from.path), parent(to)) {
        return storage.rename(&from.path, to);
    }
    if from.is_folder {
        // Copied, not moved, file by file: a link among them must not be emptied.
        copy_folder(storage, &from.path, to)?;
    } else {
        copy(storage, &from.path, to)?;
    }
    storage.sync_folder(parent(to))?;
    storage.remove(&from.path)
}

fn copy_folder(storage: &dyn Storage, from: &str, to: &str) -> Result<()> {
    storage.create_folder(to)?;
    for entry in storage.list(from)? {
        let copy = if entry.is_folder { copy_folder } else { copy };
        copy(storage, &entry.path, &join(to, entry.name()))?;
    }
    storage.sync_folder(to)
}
