//! A statement's scratch folder: private, made on first use and removed on drop.
//!
//! The owner holds an OS lock on a file in the folder. A folder whose lock is free was left by a process that died, and
//! the next process removes it.

use std::fs::{self, File, Permissions};
use std::io;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use mr_core::settings::{LOCAL_SCRATCH_FOLDER, SCRATCH_FOLDER};
use mr_core::{Error, Result, Settings};

use crate::scheduler::lock;

const PREFIX: &str = "skep-scratch-";
const RANDOM_LETTERS: usize = 10;
const LOCK_FILE: &str = "owner.lock";

pub struct Scratch {
    parent: PathBuf,
    folder: Mutex<Option<LockedFolder>>,
    files: AtomicUsize,
}

/// A private folder that goes when it is dropped, or else with the next [`LockedFolder::clear_abandoned`].
pub struct LockedFolder {
    path: PathBuf,
    _lock: File,
}

impl Scratch {
    pub fn new(settings: &Settings) -> Self {
        let named = [&SCRATCH_FOLDER, &LOCAL_SCRATCH_FOLDER].map(|setting| settings.get(setting));
        let paths = named.iter().map(|url| url.strip_prefix("file://").or(url.strip_prefix("file:")).unwrap_or(url));
        // Spills stay on this machine, whatever cluster's folder a pasted setting names.
        let mut local = paths.filter(|path| !path.is_empty() && !path.contains("://"));
        let parent = local.next().map_or_else(std::env::temp_dir, |path| settings.caller().locate(path));

        static CLEARED: Mutex<Vec<PathBuf>> = Mutex::new(vec![]);
        let mut cleared = lock(&CLEARED);
        if !cleared.contains(&parent) {
            LockedFolder::clear_abandoned(&parent, PREFIX);
            cleared.push(parent.clone());
        }
        Self { parent, folder: Mutex::default(), files: AtomicUsize::new(0) }
    }

    pub fn folder(&self) -> Result<PathBuf> {
        let mut folder = lock(&self.folder);
        let made = folder.take().map_or_else(|| LockedFolder::create(&self.parent, PREFIX), Ok).map_err(|cause| {
            Error::io(format_args!("cannot make a scratch folder in {}", self.parent.display()), cause)
                .with_help("set `hive.exec.scratchdir` to a folder with room for spills")
        })?;
        Ok(folder.insert(made).path.clone())
    }

    /// A path that no file has had.
    pub fn new_path(&self) -> Result<String> {
        Ok(format!("{}/spill-{}", self.folder()?.display(), self.files.fetch_add(1, Relaxed)))
    }
}

impl LockedFolder {
    pub fn path(&self) -> &Path {
        &self.path
    }

    pub fn create(parent: &Path, prefix: &str) -> io::Result<Self> {
        fs::create_dir_all(parent)?;
        // Until its file is locked, a folder looks abandoned, and another process may remove it.
        loop {
            let mut builder = tempfile::Builder::new();
            builder.prefix(prefix).rand_bytes(RANDOM_LETTERS).permissions(Permissions::from_mode(0o700));
            let path = builder.tempdir_in(parent)?.keep();
            let lock = match File::create(path.join(LOCK_FILE)) {
                Err(cause) if cause.kind() == io::ErrorKind::NotFound => continue,
                lock => lock?,
            };
            lock.lock()?;
            if path.join(LOCK_FILE).try_exists()? {
                return Ok(Self { path, _lock: lock });
            }
        }
    }

    /// Does what it can: other users' folders are closed to us, and another process may be clearing too.
    pub fn clear_abandoned(parent: &Path, prefix: &str) {
        Self::abandoned_in(parent, prefix).for_each(drop);
    }

    /// The folders whose owners have died, now locked by this process.
    pub fn abandoned_in(parent: &Path, prefix: &str) -> impl Iterator<Item = Self> {
        fs::read_dir(parent).into_iter().flatten().flatten().filter_map(move |entry| {
            let name = entry.file_name();
            let is_ours =
                name.len() == prefix.len() + RANDOM_LETTERS && name.as_encoded_bytes().starts_with(prefix.as_bytes());
            // An empty one's owner died before it made its lock file, or after it removed it.
            if is_ours && entry.file_type().is_ok_and(|kind| kind.is_dir()) && fs::remove_dir(entry.path()).is_err() {
                return Self::abandoned(entry.path());
            }
            None
        })
    }

    fn abandoned(path: PathBuf) -> Option<Self> {
        let lock_file = path.join(LOCK_FILE);
        fs::symlink_metadata(&lock_file).ok().filter(|metadata| metadata.is_file())?;
        let lock = File::open(lock_file).ok()?;
        lock.try_lock().ok()?;
        Some(Self { path, _lock: lock })
    }
}

/// The lock file goes last, so that the next process can finish if this one is killed on the way.
impl Drop for LockedFolder {
    fn drop(&mut self) {
        let entries = fs::read_dir(&self.path).into_iter().flatten().flatten();
        for path in entries.filter(|entry| entry.file_name() != LOCK_FILE).map(|entry| entry.path()) {
            let _ = fs::remove_file(&path).or_else(|_| fs::remove_dir_all(&path));
        }
        let _ = fs::remove_dir_all(&self.path);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_folder_is_private_and_lasts_as_long_as_its_owner() {
        let parent = tempfile::tempdir().unwrap();
        let living = LockedFolder::create(parent.path(), PREFIX).unwrap();
        let living_path = living.path.clone();
        let [dead, half_made, unrelated] =
            ["0123456789", "abcdefghij", "notes"].map(|name| parent.path().join(format!("{PREFIX}{name}")));
        [&dead, &half_made, &unrelated].map(fs::create_dir).into_iter().for_each(Result::unwrap);
        [LOCK_FILE, "spill-0"].map(|name| fs::write(dead.join(name), "")).into_iter().for_each(Result::unwrap);

        LockedFolder::clear_abandoned(parent.path(), PREFIX);
        assert!(!dead.exists() && !half_made.exists() && unrelated.exists());
        assert_eq!(fs::metadata(&living_path).unwrap().permissions().mode() & 0o777, 0o700);
        drop(living);
        assert!(!living_path.exists());
    }
}
