//! Asks, before a commit, whether the system will allow its steps. Afterwards it would be too late to say no.

use std::collections::HashSet;
use std::fs;
use std::os::unix::fs::MetadataExt;

use mr_core::{Error, Result};
use mr_storage::Storage;

use crate::paths::{self, parent};
use crate::steps::FileAction;

/// In a folder with this bit, such as `/tmp`, only a file's owner or the folder's may take the file away.
const STICKY: u32 = 0o1000;

struct Preflight<'a> {
    storage: &'a dyn Storage,
    /// The folders that have been found writable.
    writable: HashSet<String>,
}

pub(crate) fn check(storage: &dyn Storage, steps: &[FileAction]) -> Result<()> {
    let mut preflight = Preflight { storage, writable: HashSet::new() };
    steps.iter().try_for_each(|step| match step {
        FileAction::MakeFolder { path } => preflight.may_put(path),
        FileAction::Move { from, to } | FileAction::Trash { path: from, to, .. } => preflight.may_move(from, to),
        FileAction::Swap { path, old, .. } => preflight.may_move(path, old),
        FileAction::Remove { path } => preflight.may_remove(path),
        FileAction::RemoveLoaded { path, .. } => {
            preflight.may_remove(path).map_err(|error| error.with_help("LOAD DATA LOCAL copies the files instead"))
        }
        FileAction::RemoveIfEmpty { .. } => Ok(()),
    })
}

impl Preflight<'_> {
    fn may_change(&mut self, folder: &str) -> Result<()> {
        if !self.writable.contains(folder) {
            self.storage.check_writable(paths::nearest_existing(self.storage, folder)?)?;
            self.writable.insert(folder.into());
        }
        Ok(())
    }

    fn may_put(&mut self, path: &str) -> Result<()> {
        self.may_change(parent(path))
    }

    /// Also tells whether `path` is a folder.
    fn may_take(&mut self, path: &str) -> Result<bool> {
        if paths::is_url(path) {
            let found = if paths::is_object_store(path) { None } else { self.storage.stat(path)? };
            return found.map_or(Ok(false), |entry| self.may_change(parent(path)).map(|()| entry.is_folder));
        }
        let Some(entry) = fs::symlink_metadata(path).ok() else { return Ok(false) };
        self.may_change(parent(path))?;
        let user = rustix::process::geteuid().as_raw();
        let is_sticky = || fs::metadata(parent(path)).is_ok_and(|it| it.mode() & STICKY != 0 && it.uid() != user);
        if user != 0 && entry.uid() != user && is_sticky() {
            return Err(Error::io(format_args!("cannot take {path} away"), "it is another user's"));
        }
        // A mounted folder can at least be emptied.
        if entry.is_file() && is_mounted(path) {
            return Err(Error::io(format_args!("cannot take {path} away"), "it is mounted there"));
        }
        Ok(entry.is_dir())
    }

    fn may_move(&mut self, from: &str, to: &str) -> Result<()> {
        // A folder that moves has its `..` changed.
        if self.may_take(from)? && parent(from) != parent(to) {
            self.may_change(from)?;
        }
        self.may_take(to)?;
        self.may_put(to)
    }

    fn may_remove(&mut self, path: &str) -> Result<()> {
        if self.may_take(path)? {
            if paths::is_url(path) {
                // The listing tells which are folders, so no file costs a request of its own.
                let entries = self.storage.list(path)?;
                entries.first().map_or(Ok(()), |_| self.may_change(path))?;
                return entries
                    .iter()
                    .filter(|entry| entry.is_folder)
                    .try_for_each(|entry| self.may_remove(&entry.path));
            }
            let entries = fs::read_dir(path).map_err(|cause| Error::io(format_args!("cannot list {path}"), cause))?;
            entries.flatten().try_for_each(|entry| self.may_remove(&entry.path().to_string_lossy()))?;
        }
        Ok(())
    }
}

/// As `docker run -v data.csv:/data.csv` mounts a single file.
#[cfg(target_os = "linux")]
fn is_mounted(path: &str) -> bool {
    use rustix::fs::{AtFlags, CWD, StatxAttributes, StatxFlags, statx};
    let found = statx(CWD, path, AtFlags::SYMLINK_NOFOLLOW, StatxFlags::empty());
    found.is_ok_and(|file| file.stx_attributes.contains(StatxAttributes::MOUNT_ROOT))
}

#[cfg(not(target_os = "linux"))]
fn is_mounted(_path: &str) -> bool {
    false
}
