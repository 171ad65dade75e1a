//! Who may read what a statement writes. New files follow the umask, but are no more public than those that they
//! replace or were made from.
//!
//! Some local file systems have no modes, so there a change that fails is no error.

use std::fs::{self, Metadata, Permissions};
use std::os::unix::fs::{MetadataExt, PermissionsExt, chown};

use mr_core::Result;
use mr_storage::path::is_url;
use mr_storage::{Change, Entry, FileSystem, Storage};

const GROUP: u32 = 0o070;
const OTHERS: u32 = 0o007;
const READ: u32 = 0o444;
const GROUP_WRITE: u32 = 0o020;

/// Those who could read all of some files.
#[derive(Clone, Default)]
pub(crate) struct Audience {
    /// The bits of a mode that it leaves out.
    barred: u32,
    /// The one group that may read, if others may not.
    group: Option<String>,
}

/// Of a local file, whose group goes by its number, or of one on HDFS. An object store has none.
struct Rights {
    mode: u32,
    group: String,
}

impl Audience {
    /// Only those of it who can read `files` too.
    pub fn within(&self, storage: &dyn Storage, files: &[Entry]) -> Result<Self> {
        let Self { mut barred, mut group } = self.clone();
        for rights in rights_of(storage, files)? {
            let is_barred = |class: &u32| rights.mode & class & READ == 0;
            barred |= [GROUP, OTHERS].into_iter().filter(is_barred).sum::<u32>();
            if is_barred(&OTHERS) && *group.get_or_insert_with(|| rights.group.clone()) != rights.group {
                barred |= GROUP;
            }
        }
        Ok(Self { barred, group })
    }

    /// Whether a local file is already closed to everyone else.
    pub fn suits(&self, path: &str) -> bool {
        self.barred == 0
            || local_metadata(path).is_none_or(|file| {
                let is_of_group = self.group.as_ref().is_none_or(|group| *group == file.gid().to_string());
                file.mode() & self.barred == 0 && (file.mode() & GROUP == 0 || is_of_group)
            })
    }

    /// Closes a staged file or folder to everyone else.
    pub fn restrict(&self, storage: &dyn Storage, path: &str) -> Result<()> {
        // A second name of a file that LOAD DATA moves shares its mode with the first.
        if self.barred == 0 || local_metadata(path).is_some_and(|file| file.is_file() && file.nlink() > 1) {
            return Ok(());
        }
        let rights = match FileSystem::of(path) {
            Some(FileSystem::Hdfs) => rights_of(storage, storage.stat(path)?.as_slice())?.pop(),
            _ => local_rights(path),
        };
        let Some(rights) = rights else { return Ok(()) };
        let other_group = self.group.as_ref().filter(|group| self.barred & GROUP == 0 && **group != rights.group);
        let has_group = other_group.is_none_or(|group| give_to_group(storage, path, group));
        let barred = if has_group { self.barred } else { self.barred | GROUP };
        if is_url(path) {
            return storage.change(path, Change::Mode(rights.mode & !barred)).map(drop);
        }
        fs::set_permissions(path, Permissions::from_mode(rights.mode & !barred)).ok();
        Ok(())
    }
}

fn rights_of(storage: &dyn Storage, files: &[Entry]) -> Result<Vec<Rights>> {
    let on_hdfs: Vec<_> =
        files.iter().filter(|file| FileSystem::of(&file.path) == Some(FileSystem::Hdfs)).cloned().collect();
    let remote = if on_hdfs.is_empty() { vec![] } else { storage.attributes(&on_hdfs)? };
    let remote = remote.into_iter().map(|file| Rights { mode: file.mode, group: file.group });
    Ok(files.iter().filter_map(|file| local_rights(&file.path)).chain(remote).collect())
}

fn local_rights(path: &str) -> Option<Rights> {
    local_metadata(path).map(|file| Rights { mode: file.mode(), group: file.gid().to_string() })
}

fn give_to_group(storage: &dyn Storage, path: &str, group: &str) -> bool {
    match is_url(path) {
        true => storage.change(path, Change::Owner { user: None, group: Some(group) }).is_ok(),
        false => group.parse().is_ok_and(|id| chown(path, None, Some(id)).is_ok()),
    }
}

/// Closes a folder to all but its owner. The set-group bit stays, so that a shared table's files get its group.
pub(crate) fn make_private(storage: &dyn Storage, folder: &str) -> Result<()> {
    Audience { barred: GROUP | OTHERS, group: None }.restrict(storage, folder)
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
    if is_url(path) { None } else { fs::metadata(path).ok() }
}

fn bar(path: &str, metadata: &Metadata, bits: u32) {
    fs::set_permissions(path, Permissions::from_mode(metadata.mode() & !bits)).ok();
}
