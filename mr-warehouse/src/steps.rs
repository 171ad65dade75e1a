//! The file operations of a commit.
//!
//! A list of steps may be cut short anywhere and run again from its start, any number of times, with the same end
//! result. That holds because each step does nothing once its source is gone, and because a list removes a path that it
//! also moves something to only while that has not moved yet.

use std::collections::BTreeSet;

use mr_core::Result;
use mr_storage::{Storage, join};
use serde::{Deserialize, Serialize};

use crate::directory::stranger;
use crate::paths::{self, parent};

/// These threads wait for the disk, so their number is not that of the cores.
const MOST_SYNCING_THREADS: usize = 16;
const SYNCS_PER_THREAD: usize = 4;

/// Stored as JSON, so part of the warehouse's format.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum FileAction {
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
    /// Moves `path` to `to`, or into it. A `successor` is a file that a later step moves to `path`.
    Trash {
        path: String,
        to: String,
        successor: Option<String>,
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

impl FileAction {
    pub fn map_paths(&self, map: impl Fn(&str) -> String) -> Self {
        let mut step = self.clone();
        step.paths_mut().into_iter().for_each(|path| *path = map(path));
        step
    }

    pub fn paths(&self) -> Vec<String> {
        self.clone().paths_mut().into_iter().map(std::mem::take).collect()
    }

    fn paths_mut(&mut self) -> Vec<&mut String> {
        match self {
            Self::Move { from, to } => vec![from, to],
            Self::Swap { new, path, old } => vec![new, path, old],
            Self::Trash { path, to, successor } => [path, to].into_iter().chain(successor).collect(),
            Self::MakeFolder { path }
            | Self::Remove { path }
            | Self::RemoveIfEmpty { path }
            | Self::RemoveLoaded { path, .. } => vec![path],
        }
    }

    /// What becomes of the step, given the staged file that a later one moves to a path. That move replaces a file
    /// anyway, and a removal that was run again would take the new file.
    pub fn making_way(self, mut successor_of: impl FnMut(&str) -> Option<String>) -> Option<Self> {
        match self {
            Self::Remove { path } | Self::RemoveLoaded { path, .. } if successor_of(&path).is_some() => None,
            Self::Trash { path, to, .. } => Some(Self::Trash { successor: successor_of(&path), path, to }),
            other => Some(other),
        }
    }

    pub fn apply(&self, storage: &dyn Storage) -> Result<()> {
        match self {
            Self::MakeFolder { path } => storage.create_folder(path),
            Self::Move { from, to } => {
                let Some(moved) = storage.stat(from)? else { return Ok(()) };
                if !moved.is_folder
                    && !paths::is_object_store(to)
                    && storage.stat(to)?.is_some_and(|there| there.is_folder)
                {
                    storage.remove(to)?;
                }
                storage.rename(from, to)
            }
            Self::Trash { path, to, successor } => {
                let exists =
                    |path: &str| Ok::<_, mr_core::Error>(paths::is_link(path) || storage.stat(path)?.is_some());
                let is_done = match successor {
                    Some(successor) => !exists(successor)? || exists(to)?,
                    None => false,
                };
                if is_done || !exists(path)? {
                    return Ok(());
                }
                // After a crash, days may have passed, and the trash been emptied.
                storage.create_folder(parent(to))?;
                merge(storage, path, to)
            }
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
            // A folder that stays does no harm.
            Self::RemoveIfEmpty { path } => storage.remove_if_empty(path).or(Ok(())),
            Self::RemoveLoaded { path, bytes, modified } => match storage.stat(path)? {
                Some(file) if file.bytes == *bytes && file.modified == *modified => storage.remove(path),
                _ => Ok(()),
            },
        }
    }

    /// The folders whose lists of names the step changes for good.
    fn changed_folders(&self) -> Vec<&str> {
        match self {
            Self::MakeFolder { path } | Self::Move { to: path, .. } | Self::Remove { path } => vec![parent(path)],
            Self::Trash { path, to, .. } => vec![parent(path), parent(to)],
            Self::Swap { .. } | Self::RemoveIfEmpty { .. } | Self::RemoveLoaded { .. } => vec![],
        }
    }
}

/// Where one dropped folder lies inside another, the trash already has the way to it when the outer one comes.
fn merge(storage: &dyn Storage, from: &str, to: &str) -> Result<()> {
    let is_folder = |path| {
        let may_be = !paths::is_object_store(path) && !paths::is_link(path);
        Ok::<_, mr_core::Error>(may_be && storage.stat(path)?.is_some_and(|entry| entry.is_folder))
    };
    if !is_folder(from)? || !is_folder(to)? {
        return storage.rename(from, to);
    }
    storage.list(from)?.iter().try_for_each(|entry| merge(storage, &entry.path, &join(to, entry.name())))?;
    storage.sync_folder(to)?;
    storage.remove(from)
}

/// Applies the steps, and makes their effect survive a power cut. `may_go_on` is asked before each.
pub(crate) fn apply_durably(
    storage: &dyn Storage,
    steps: &[FileAction],
    may_go_on: &dyn Fn() -> Result<()>,
) -> Result<()> {
    steps.iter().try_for_each(|step| may_go_on().and_then(|()| step.apply(storage)))?;
    let folders = steps.iter().flat_map(FileAction::changed_folders).collect::<BTreeSet<_>>();
    sync_all(folders, |folder| if storage.stat(folder)?.is_some() { storage.sync_folder(folder) } else { Ok(()) })
}

/// Many syncs go side by side, as a disk serves all that wait with one flush.
pub(crate) fn sync_all<T: Send>(
    items: impl IntoIterator<Item = T>,
    sync: impl Fn(T) -> Result<()> + Sync,
) -> Result<()> {
    let items = Vec::from_iter(items);
    let threads = items.len().div_ceil(SYNCS_PER_THREAD).min(MOST_SYNCING_THREADS);
    mr_threads::map(items, threads, sync).into_iter().collect()
}
