//! The folder in which a job's files wait, beside its output.
//!
//! A lock on this machine tells whether its job is alive, so the next job that writes there clears what a killed one
//! has left. On a disk the lock is in the folder. For a remote one it is in a local folder of the same name.

use std::env;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};

use mr_core::{Error, Result};
use mr_runtime::LockedFolder;
use mr_storage::path::{canonical_url, is_url};
use mr_storage::{Storage, file_name, join};

const PREFIX: &str = ".skep-job-";

/// Removed when it is dropped.
pub struct Staging<'a> {
    pub path: String,
    storage: &'a dyn Storage,
    _lock: LockedFolder,
}

impl<'a> Staging<'a> {
    pub fn new(storage: &'a dyn Storage, parent: &str) -> Result<Self> {
        let (lock_parent, prefix) = match is_url(parent) {
            true => {
                let place = BuildHasherDefault::<DefaultHasher>::new().hash_one(canonical_url(parent));
                (env::temp_dir(), format!("{PREFIX}{place:016x}-"))
            }
            false => (parent.into(), PREFIX.into()),
        };
        let guarded_by = |lock: LockedFolder| {
            let locked = lock.path().to_string_lossy();
            let path = if is_url(parent) { join(parent, file_name(&locked)) } else { join(&locked, "files") };
            Self { path, storage, _lock: lock }
        };
        LockedFolder::abandoned_in(&lock_parent, &prefix).map(guarded_by).for_each(drop);
        let failed = |cause| Error::io(format_args!("cannot write to {}", lock_parent.display()), cause);
        LockedFolder::create(&lock_parent, &prefix).map(guarded_by).map_err(failed)
    }
}

impl Drop for Staging<'_> {
    fn drop(&mut self) {
        // All that is left there is of no use, and failing to remove it takes nothing from the result.
        self.storage.remove(&self.path).ok();
    }
}
