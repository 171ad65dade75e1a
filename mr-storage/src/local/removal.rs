//! Removing what can be removed, on file systems that hold on to some of it.
//!
//! A folder that is a mount point is emptied. NFS keeps a file that is still open as `.nfsXXXX` until it is closed, so
//! the folders above that stay too. Neither leaves anything that a table would read.

use std::ffi::OsStr;
use std::fs;
use std::io::{self, ErrorKind};
use std::path::Path;

use super::unless_missing;

pub fn remove(path: &Path) -> io::Result<()> {
    let is_folder = fs::symlink_metadata(path).is_ok_and(|metadata| metadata.is_dir());
    match unless_missing(if is_folder { fs::remove_dir_all(path) } else { fs::remove_file(path) }) {
        Err(error) if is_held(&error) && is_folder => empty(path),
        Err(error) if is_held(&error) && path.file_name().is_some_and(is_nfs_leftover) => Ok(()),
        removed => removed.map(drop),
    }
}

pub fn is_nfs_leftover(name: &OsStr) -> bool {
    let number = name.as_encoded_bytes().strip_prefix(b".nfs");
    number
        .is_some_and(|number| !number.is_empty() && number.iter().all(|byte| byte.is_ascii_hexdigit() || *byte == b'.'))
}

fn is_held(error: &io::Error) -> bool {
    // POSIX lets `rmdir` say either of the last two of a folder that is not empty.
    matches!(error.kind(), ErrorKind::ResourceBusy | ErrorKind::DirectoryNotEmpty | ErrorKind::AlreadyExists)
}

fn empty(folder: &Path) -> io::Result<()> {
    for entry in fs::read_dir(folder)? {
        remove(&entry?.path())?;
    }
    match unless_missing(fs::remove_dir(folder)) {
        Err(error) if is_held(&error) => Ok(()),
        removed => removed.map(drop),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_numbered_names_are_leftovers() {
        let names = [".nfs000000000113a5c400000007", ".nfs.20051025.00ab", ".nfs", ".nfsrc", "nfs01"];
        assert_eq!(names.map(|name| is_nfs_leftover(name.as_ref())), [true, true, false, false, false]);
    }
}
