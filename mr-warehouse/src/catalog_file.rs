//! The catalog as a file: making it, and telling when it is lost or is not this warehouse's alone.

use std::fs::{self, Permissions};
use std::io::ErrorKind;
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::Path;

use mr_core::{Error, Result};
use mr_storage::join;

use crate::paths::{self, Root};

const NAME: &str = "catalog.sqlite";

/// An empty folder in the warehouse, which tells that there was a catalog even if all of `.skep` is gone.
const MARK: &str = ".skep-warehouse";

/// Returns the file's path, after making an empty one for a new warehouse.
pub(crate) fn prepare(root: &Root) -> Result<String> {
    let (folder, path) = (root.own_folder(), root.own_path(NAME));
    let has_content = || fs::metadata(&path).is_ok_and(|file| file.len() > 0);
    if has_content() {
        return Ok(path);
    }
    // Both come after the catalog, so it is looked for again: another process may just have made all three.
    let was_used = [join(root.path(), MARK), root.own_path("locks")].iter().any(|trace| Path::new(trace).exists());
    let mut entries = fs::read_dir(root.path()).into_iter().flatten().flatten();
    let has_data = entries.any(|entry| !paths::is_hidden(&entry.file_name().to_string_lossy()));
    let is_unreadable = fs::metadata(&path).is_err_and(|cause| cause.kind() != ErrorKind::NotFound);
    if was_used && has_data && !has_content() && !is_unreadable {
        let message =
            format!("the warehouse at {} holds data, but its catalog {path} is missing or empty", root.path());
        return Err(Error::data(message).with_help(format!(
            "restore that file; or remove .skep and {MARK} there, and create the tables again over their files"
        )));
    }
    let create = || {
        fs::create_dir_all(&folder)?;
        // SQLite would make it writable for its owner alone, whatever the umask. It is made under another name, as
        // closing a file drops all the locks that this process's connections hold on it.
        let blank = tempfile::Builder::new().permissions(Permissions::from_mode(0o666)).tempfile_in(&folder)?;
        blank.into_temp_path().persist_noclobber(&path).ok();
        Ok(())
    };
    create().map_err(|cause: std::io::Error| {
        Error::io(format_args!("cannot create {path}"), cause).with_help("check hive.metastore.warehouse.dir")
    })?;
    Ok(path)
}

/// Whether a folder is a warehouse.
pub(crate) fn is_in(folder: &str) -> bool {
    Path::new(&join(folder, &format!(".skep/{NAME}"))).exists()
}

/// Comes before any change. A copy of a warehouse that is made of links shares the original's catalog.
pub(crate) fn claim(root: &Root) -> Result<()> {
    let path = root.own_path(NAME);
    let real = paths::real(&path);
    let is_anothers = real != path && real.ends_with(&format!("/.skep/{NAME}"));
    if is_anothers || fs::metadata(&path).is_ok_and(|file| file.nlink() > 1) {
        return Err(Error::invalid(format!(
            "will not change {path}, which is linked with another warehouse's catalog"
        ))
        .with_help("replace .skep by a real copy of it, as `cp -rL` makes"));
    }
    fs::create_dir(join(root.path(), MARK)).ok();
    Ok(())
}
