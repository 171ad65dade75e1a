//! Moves that the system will not make: between mounts, of a mount point, or of a folder in a lower layer of overlayfs.
//!
//! The source is copied to a hidden name beside the destination, synced and renamed into place. Only then is it
//! removed. So at any moment one of the two is whole, and a move that was cut short can be repeated: it starts the
//! copy again, and merges what is left of a folder into the one that has arrived.

use std::fs::{self, DirBuilder, File, Metadata};
use std::io::{self, ErrorKind};
use std::os::unix::fs::{DirBuilderExt, MetadataExt, OpenOptionsExt, PermissionsExt, fchown, symlink};
use std::path::{Path, PathBuf};

use super::LocalDisk;
use super::permissions::set_mode;
use super::removal::{is_nfs_leftover, remove};
use crate::version::hash;

pub fn rename(from: &Path, to: &Path) -> io::Result<()> {
    match fs::rename(from, to) {
        Err(error) if matches!(error.kind(), ErrorKind::CrossesDevices | ErrorKind::ResourceBusy) => {}
        renamed => return renamed,
    }
    if is_one_place(from, to) {
        return Ok(());
    }
    arrive(from, to, |copy| copy_tree(from, copy, copy))?;
    remove_copied(from)
}

/// Has `write` make a durable copy of `from` at the path that it is given, and puts that at `to`.
pub fn arrive(from: &Path, to: &Path, write: impl FnOnce(&Path) -> io::Result<()>) -> io::Result<()> {
    let copy = path_of_copy(from, to);
    remove_copied(&copy)?;
    let arrived = write(&copy).and_then(|()| merge(&copy, to)).and_then(|()| sync_folder(parent(&copy)));
    arrived.and(remove_copied(&copy))
}

pub fn sync_folder(folder: &Path) -> io::Result<()> {
    match File::open(folder)?.sync_all() {
        // Some network file systems have no such request, as they change names on the server at once.
        Err(error) if matches!(error.kind(), ErrorKind::InvalidInput | ErrorKind::Unsupported) => Ok(()),
        synced => synced,
    }
}

fn parent(path: &Path) -> &Path {
    path.parent().unwrap_or(path)
}

fn is_folder(path: &Path) -> bool {
    fs::symlink_metadata(path).is_ok_and(|metadata| metadata.is_dir())
}

/// Two mounts can show the same file or folder, whose "copy" would then be removed with it.
fn is_one_place(a: &Path, b: &Path) -> bool {
    let identity = |path: &Path| fs::metadata(path).map(|metadata| (metadata.dev(), metadata.ino())).ok();
    let is_same = |a, b| identity(a).is_some_and(|a| Some(a) == identity(b));
    (is_folder(a) && is_folder(b) && is_same(a, b)) || (a.file_name() == b.file_name() && is_same(parent(a), parent(b)))
}

/// The same for each try of one move, so that the next finds what the last has left.
fn path_of_copy(from: &Path, to: &Path) -> PathBuf {
    let [from_hash, to_hash] = [from, to].map(|path| hash(path.as_os_str().as_encoded_bytes()));
    let is_mount_point = is_folder(to) && !LocalDisk::is_one_mount(to, parent(to));
    let folder = if is_mount_point { to } else { parent(to) };
    folder.join(format!(".skep-moving-{from_hash:06x}{to_hash:06x}"))
}

/// Renames `from`, or if `to` is a folder that cannot be replaced, each thing in it.
fn merge(from: &Path, to: &Path) -> io::Result<()> {
    if !is_folder(from) || !is_folder(to) {
        return rename(from, to);
    }
    if fs::rename(from, to).is_ok() {
        return Ok(());
    }
    allow_removal(from)?;
    for name in fs::read_dir(from)?.map(|entry| Ok(entry?.file_name())).collect::<io::Result<Vec<_>>>()? {
        merge(&from.join(&name), &to.join(&name))?;
    }
    sync_folder(to)
}

/// `top` is the root of the copy, which must not turn up in the source.
fn copy_tree(from: &Path, to: &Path, top: &Path) -> io::Result<()> {
    let source = fs::symlink_metadata(from)?;
    if source.is_symlink() {
        symlink(fs::read_link(from)?, to)
    } else if source.is_dir() {
        if from.file_name() == top.file_name() {
            return Err(io::Error::other("the folder holds its destination"));
        }
        DirBuilder::new().mode(0o700).create(to)?;
        for entry in fs::read_dir(from)? {
            let name = entry?.file_name();
            if !is_nfs_leftover(&name) {
                copy_tree(&from.join(&name), &to.join(&name), top)?;
            }
        }
        keep_attributes(&File::open(to)?, &source)?;
        sync_folder(to)
    } else if source.is_file() {
        let mut copy = File::options().write(true).create_new(true).mode(0o600).open(to)?;
        io::copy(&mut File::open(from)?, &mut copy)?;
        keep_attributes(&copy, &source)?;
        copy.sync_all()
    } else if to == top {
        Err(io::Error::other("it is not a file, a folder or a link"))
    } else {
        // A socket or a pipe holds no data.
        Ok(())
    }
}

fn keep_attributes(copy: &File, source: &Metadata) -> io::Result<()> {
    // Only root can give a file away, and only a member can choose its group.
    let has_group = fchown(copy, None, Some(source.gid())).is_ok();
    let has_owner = fchown(copy, Some(source.uid()), None).is_ok();
    let mut mode = source.mode();
    if !has_group {
        mode &= !0o2070 | ((mode & 0o007) << 3);
    }
    if !has_owner {
        mode &= !0o4000;
    }
    set_mode(copy, mode);
    copy.set_modified(source.modified()?).ok();
    Ok(())
}

/// A rename would have taken a read-only folder along, so it is no reason to stop.
fn remove_copied(path: &Path) -> io::Result<()> {
    match remove(path) {
        Err(error) if error.kind() == ErrorKind::PermissionDenied => allow_removal(path).and_then(|()| remove(path)),
        removed => removed,
    }
}

fn allow_removal(path: &Path) -> io::Result<()> {
    let metadata = fs::symlink_metadata(path)?;
    if !metadata.is_dir() {
        return Ok(());
    }
    if metadata.mode() & 0o700 != 0o700 {
        fs::set_permissions(path, PermissionsExt::from_mode(metadata.mode() | 0o700))?;
    }
    fs::read_dir(path)?.try_for_each(|entry| allow_removal(&entry?.path()))
}

#[cfg(test)]
mod tests {
    use std::time::{Duration, UNIX_EPOCH};

    use super::*;

    fn copy_into_place(from: &Path, to: &Path) -> io::Result<()> {
        arrive(from, to, |copy| copy_tree(from, copy, copy))
    }

    fn names(folder: &Path) -> Vec<String> {
        let entries = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().file_name().into_string().unwrap());
        let mut names = Vec::from_iter(entries);
        names.sort();
        names
    }

    #[test]
    fn a_copied_folder_keeps_modes_times_and_links() {
        let root = tempfile::tempdir().unwrap();
        let (from, to, time) = (root.path().join("from"), root.path().join("to"), UNIX_EPOCH + Duration::new(9, 7));
        fs::create_dir_all(from.join("p=1")).unwrap();
        fs::write(from.join("p=1/f"), "1").unwrap();
        symlink("../elsewhere", from.join("link")).unwrap();
        for (path, mode) in [("p=1/f", 0o640), ("p=1", 0o550)] {
            let file = File::open(from.join(path)).unwrap();
            file.set_modified(time).unwrap();
            set_mode(&file, mode);
        }
        copy_into_place(&from, &to).unwrap();
        remove_copied(&from).unwrap();

        let look = |path| fs::metadata(to.join(path)).map(|seen| (seen.mode() & 0o777, seen.modified().unwrap()));
        assert_eq!([look("p=1/f").unwrap(), look("p=1").unwrap()], [(0o640, time), (0o550, time)]);
        assert_eq!(fs::read_link(to.join("link")).unwrap(), Path::new("../elsewhere"));
        assert_eq!(names(root.path()), ["to"]);
        allow_removal(&to).unwrap();
    }

    #[test]
    fn a_move_that_was_cut_short_is_finished() {
        let root = tempfile::tempdir().unwrap();
        let (from, to) = (root.path().join("from"), root.path().join("to"));
        fs::create_dir_all(from.join("p")).unwrap();
        ["p/a", "p/b"].into_iter().for_each(|name| fs::write(from.join(name), name).unwrap());
        // Once during the copy, and once during the removal.
        fs::create_dir_all(path_of_copy(&from, &to).join("half")).unwrap();
        copy_into_place(&from, &to).unwrap();
        fs::remove_file(from.join("p/a")).unwrap();
        copy_into_place(&from, &to).unwrap();

        assert_eq!([names(root.path()), names(&to.join("p"))], [["from", "to"], ["a", "b"]]);
        assert_eq!(names(&to), ["p"]);
        assert!(copy_into_place(&from, &from.join("p/inside")).is_err());
        assert_eq!(names(&from.join("p")), ["b"]);
    }
}
