//! Who may read what a statement writes. New files follow the umask, but are no more public than those that they
//! replace or were made from.
//!
//! Some file systems have no modes, so a change that fails is no error.

use std::fs::{self, Metadata, Permissions};
use std::os::unix::fs::{MetadataExt, PermissionsExt, chown};

use mr_storage::Entry;

const GROUP: u32 = 0o070;
const OTHERS: u32 = 0o007;
const READ: u32 = 0o444;
const GROUP_WRITE: u32 = 0o020;

/// Those who could read all of some files.
#[derive(Clone, Copy, Default)]
pub(crate) struct Audience {
    /// The bits of a mode that it leaves out.
    barred: u32,
    /// The one group that may read, if others may not.
    group: Option<u32>,
}

impl Audience {
    /// Only those of it who can read `files` too.
    pub fn within(mut self, files: &[Entry]) -> Self {
        for metadata in files.iter().filter_map(|file| local_metadata(&file.path)) {
            let is_barred = |class: &u32| metadata.mode() & class & READ == 0;
            self.barred |= [GROUP, OTHERS].into_iter().filter(is_barred).sum::<u32>();
            if is_barred(&OTHERS) && *self.group.get_or_insert(metadata.gid()) != metadata.gid() {
                self.barred |= GROUP;
            }
        }
        self
    }

    /// Whether a file is already closed to everyone else.
    pub fn suits(self, path: &str) -> bool {
        self.barred == 0
            || local_metadata(path).is_none_or(|file| {
                file.mode() & self.barred == 0
                    && (file.mode() & GROUP == 0 || self.group.is_none_or(|id| id == file.gid()))
            })
    }

    /// Closes a staged file or folder to everyone else.
    pub fn restrict(mut self, path: &str) {
        let Some(metadata) = local_metadata(path).filter(|_| self.barred != 0) else { return };
        // A second name of a file that LOAD DATA moves shares its mode with the first.
        if metadata.is_file() && metadata.nlink() > 1 {
            return;
        }
        if self.barred & GROUP == 0 && self.group != Some(metadata.gid()) && chown(path, None, self.group).is_err() {
            self.barred |= GROUP;
        }
        bar(path, &metadata, self.barred);
    }
}

/// Closes a folder to all but its owner. The set-group bit stays, so that a shared table's files get its group.
pub(crate) fn make_private(folder: &str) {
    local_metadata(folder).inspect(|metadata| bar(folder, metadata, GROUP | OTHERS));
}

/// Closes a staging folder to all but those who may have to finish its commit: a group that writes where it is.
pub(crate) fn close_staging(folder: &str, parent: &str) {
    let (Some(own), Some(parent)) = (local_metadata(folder), local_metadata(parent)) else { return };
    let is_shared = parent.mode() & (GROUP_WRITE | 0o002) == GROUP_WRITE && parent.gid() == own.gid();
    bar(folder, &own, if is_shared { OTHERS } else { GROUP | OTHERS });
}

/// Gives the folder `new` the mode and group of the one that it is to replace.
pub(crate) fn inherit(new: &str, old: &str) {
    if let Some(old) = local_metadata(old) {
        let is_same_group = chown(new, None, Some(old.gid())).is_ok();
        bar(new, &old, if is_same_group || old.mode() & OTHERS != 0 { 0 } else { GROUP });
    }
}

fn local_metadata(path: &str) -> Option<Metadata> {
    if mr_storage::path::is_url(path) { None } else { fs::metadata(path).ok() }
}

fn bar(path: &str, metadata: &Metadata, bits: u32) {
    fs::set_permissions(path, Permissions::from_mode(metadata.mode() & !bits)).ok();
}
