//! The modes of new files and folders.

use std::fs::{self, DirBuilder, File};
use std::io::{self, ErrorKind};
use std::os::unix::fs::{DirBuilderExt, MetadataExt, OpenOptionsExt, PermissionsExt, fchown};
use std::path::Path;

use mr_core::Result;

use super::file::Writer;
use super::{failed, unless_missing};
use crate::{Access, WriteFile};

const SET_GROUP: u32 = 0o2000;

/// Makes files and folders under a umask of its own, or with `None` under the process's.
#[derive(Clone, Copy)]
pub struct Maker(pub Option<u32>);

impl Maker {
    pub fn file(self, path: &str, limit: Option<Access>) -> Result<Box<dyn WriteFile>> {
        Ok(Box::new(Writer::new(self.open(path, limit).map_err(failed("create", path))?, path)))
    }

    fn open(self, path: &str, limit: Option<Access>) -> io::Result<File> {
        // A file that is there would keep its mode, and a link would be followed.
        if limit.is_some()
            && unless_missing(fs::symlink_metadata(path))?.is_some_and(|there| there.is_file() || there.is_symlink())
        {
            fs::remove_file(path)?;
        }
        let mode = limit.map_or(0o666, |limit| limit.mode & 0o666) & !self.0.unwrap_or(0);
        let file = File::options().write(true).create(true).truncate(true).mode(mode).open(path)?;
        if self.0.is_some() && file.metadata()?.is_file() {
            set_mode(&file, mode);
        }
        limit.and_then(|limit| limit.group).map_or(Ok(()), |group| keep_group(&file, group))?;
        Ok(file)
    }

    pub fn folder(self, folder: &str) -> Result<()> {
        let made = match self.0 {
            Some(umask) => create_folders(folder.as_ref(), 0o777 & !umask),
            None => fs::create_dir_all(folder),
        };
        made.map_err(failed("create", folder))
    }
}

fn create_folders(folder: &Path, mode: u32) -> io::Result<()> {
    if folder.is_dir() {
        return Ok(());
    }
    folder.parent().map_or(Ok(()), |parent| create_folders(parent, mode))?;
    match DirBuilder::new().mode(mode).create(folder) {
        // Another process has just made it.
        Err(error) if error.kind() == ErrorKind::AlreadyExists && folder.is_dir() => return Ok(()),
        made => made?,
    }
    let made = File::open(folder)?;
    set_mode(&made, mode | (made.metadata()?.mode() & SET_GROUP));
    Ok(())
}

/// Gives `file` the group of its source. Where that is not allowed, the group that it has gets no more than anyone.
fn keep_group(file: &File, group: u32) -> io::Result<()> {
    let own = file.metadata()?;
    let privileges = own.mode() & 0o070 & !(own.mode() << 3);
    if privileges != 0 && own.gid() != group && fchown(file, None, Some(group)).is_err() {
        set_mode(file, own.mode() & !privileges);
    }
    Ok(())
}

/// A file system without modes, such as FAT, refuses this, and has no permissions to keep.
pub fn set_mode(file: &File, mode: u32) {
    file.set_permissions(PermissionsExt::from_mode(mode)).ok();
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_umask_of_its_own_replaces_that_of_the_process() {
        for (umask, expected) in [(0o002, [0o775, 0o775, 0o664, 0o640]), (0o077, [0o700, 0o700, 0o600, 0o600])] {
            let (root, maker) = (tempfile::tempdir().unwrap(), Maker(Some(umask)));
            let paths = ["a", "a/b", "a/b/new", "a/b/copy"].map(|name| root.path().join(name).display().to_string());
            maker.folder(&paths[1]).unwrap();
            maker.file(&paths[2], None).unwrap();
            maker
                .file(&paths[3], Some(Access { mode: 0o750, group: Some(fs::metadata(&root).unwrap().gid()) }))
                .unwrap();
            assert_eq!(paths.map(|path| fs::metadata(path).unwrap().mode() & 0o777), expected);
        }
    }
}
