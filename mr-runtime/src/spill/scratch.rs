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

use mr_core::settings::SCRATCH_FOLDER;
use mr_core::{Error, Result, Settings};
use tempfile::TempDir;

use crate::scheduler::lock;

const PREFIX: &str = "skep-scratch-";
const LOCK_FILE: &str = "owner.lock";

pub struct Scratch {
    parent: PathBuf,
    folder: Mutex<Option<Folder>>,
    files: AtomicUsize,
}

struct Folder {
    path: TempDir,
    _lock: File,
}

impl Scratch {
    pub fn new(settings: &Settings) -> Self {
        let setting = settings.get(&SCRATCH_FOLDER);
        let local = setting.strip_prefix("file://").or(setting.strip_prefix("file:")).unwrap_or(&setting);
        // Spills stay on this machine, whatever cluster's folder a pasted setting names.
        let parent = if local.is_empty() || local.contains("://") { std::env::temp_dir() } else { local.into() };

        static CLEARED: Mutex<Vec<PathBuf>> = Mutex::new(vec![]);
        let mut cleared = lock(&CLEARED);
        if !cleared.contains(&parent) {
            clear_abandoned(&parent);
            cleared.push(parent.clone());
        }
        Self { parent, folder: Mutex::default(), files: AtomicUsize::new(0) }
    }

    pub fn folder(&self) -> Result<PathBuf> {
        let mut folder = lock(&self.folder);
        let made = folder.take().map_or_else(|| Folder::create(&self.parent), Ok).map_err(|cause| {
            Error::io(format_args!("cannot make a scratch folder in {}", self.parent.display()), cause)
                .with_help("set `hive.exec.scratchdir` to a folder with room for spills")
        })?;
        Ok(folder.insert(made).path.path().to_owned())
    }

    /// A path that no file has had.
    pub fn new_path(&self) -> Result<String> {
        Ok(format!("{}/spill-{}", self.folder()?.display(), self.files.fetch_add(1, Relaxed)))
    }
}

impl Folder {
    fn create(parent: &Path) -> io::Result<Self> {
        fs::create_dir_all(parent)?;
        let private = Permissions::from_mode(0o700);
        let path = tempfile::Builder::new().prefix(PREFIX).permissions(private).tempdir_in(parent)?;
        // The file gets its name once it is locked, so that nobody finds it free.
        let unnamed = path.path().join("new.lock");
        let lock = File::create(&unnamed)?;
        lock.lock()?;
        fs::rename(unnamed, path.path().join(LOCK_FILE))?;
        Ok(Self { path, _lock: lock })
    }
}

/// Does what it can: other users' folders are closed to us, and another process may be clearing too.
fn clear_abandoned(parent: &Path) {
    for entry in fs::read_dir(parent).into_iter().flatten().flatten() {
        if !entry.file_name().as_encoded_bytes().starts_with(PREFIX.as_bytes()) {
            continue;
        }
        let lock_file = entry.path().join(LOCK_FILE);
        if entry.file_type().is_ok_and(|kind| kind.is_dir())
            && fs::symlink_metadata(&lock_file).is_ok_and(|metadata| metadata.is_file())
            && File::open(lock_file).is_ok_and(|file| file.try_lock().is_ok())
        {
            let _ = fs::remove_dir_all(entry.path());
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_folder_is_private_and_lasts_as_long_as_its_owner() {
        let parent = tempfile::tempdir().unwrap();
        let [living, dead] = [(); 2].map(|()| Folder::create(parent.path()).unwrap());
        let (living_path, dead_path) = (living.path.path().to_owned(), dead.path.keep());
        drop(dead._lock);
        let unrelated = parent.path().join("skep-scratch-notes");
        fs::create_dir(&unrelated).unwrap();

        clear_abandoned(parent.path());
        assert!(!dead_path.exists() && unrelated.exists());
        assert_eq!(fs::metadata(&living_path).unwrap().permissions().mode() & 0o777, 0o700);
        drop(living);
        assert!(!living_path.exists());
    }
}
