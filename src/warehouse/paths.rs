//! Paths as text, and the few questions about them that only a local disk can answer.
//!
//! A path here is absolute or a URL, with no `.` or `..` and no slash at its end.

use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use mr_core::{Error, Result};
pub use mr_storage::path::{is_url, parent, resolve};
use mr_storage::{file_name, join};

/// The warehouse's own folder. Its dot hides it from Hadoop's readers.
const OWN_FOLDER: &str = ".skep";

/// The longest name that common file systems take, in bytes.
pub const MAX_NAME_BYTES: usize = 255;

/// The warehouse's folder. Paths inside it are stored relative to it, so that a warehouse can be moved or copied.
#[derive(Clone)]
pub(super) struct Root(String);

impl Root {
    pub fn new(setting: &str) -> Result<Self> {
        let folder = match (setting, dirs::data_dir()) {
            ("", Some(data)) => join(&data.to_string_lossy(), "skep/warehouse"),
            ("", None) => {
                return Err(Error::invalid("there is no home folder to keep the warehouse in")
                    .with_help("set hive.metastore.warehouse.dir"));
            }
            (folder, _) => resolve(folder)?,
        };
        if is_url(&folder) {
            return Err(Error::invalid(format!("the warehouse holds the catalog, so it cannot be at {folder}"))
                .with_help("use a local folder, and give databases or tables a LOCATION in the object store"));
        }
        Ok(Self(real(&folder)))
    }

    pub fn path(&self) -> &str {
        &self.0
    }

    pub fn own_folder(&self) -> String {
        join(&self.0, OWN_FOLDER)
    }

    pub fn own_path(&self, name: &str) -> String {
        join(&self.own_folder(), name)
    }

    pub fn shorten(&self, path: &str) -> String {
        relative(&self.0, path).unwrap_or(path).into()
    }

    pub fn expand(&self, stored: &str) -> String {
        match stored {
            "" => self.0.clone(),
            _ if stored.starts_with('/') || is_url(stored) => stored.into(),
            _ => join(&self.0, stored),
        }
    }
}

/// As Hive prints a location.
pub fn to_url(path: &str) -> String {
    if is_url(path) { path.into() } else { format!("file:{path}") }
}

/// The way from `folder` down to `path`, if there is one.
pub fn relative<'a>(folder: &str, path: &'a str) -> Option<&'a str> {
    match path.strip_prefix(folder.trim_end_matches('/'))? {
        "" => Some(""),
        rest => rest.strip_prefix('/'),
    }
}

/// Whether `path` is `folder` or lies below it.
pub fn holds(folder: &str, path: &str) -> bool {
    relative(folder, path).is_some()
}

/// One spelling for all the paths of a file: links are followed as far as the path exists.
pub fn real(path: &str) -> String {
    if is_url(path) {
        return path.split_once("://").map_or(path.into(), |(_, rest)| format!("s3://{rest}"));
    }
    match fs::canonicalize(path) {
        Ok(real) => real.to_string_lossy().into(),
        Err(_) if parent(path) == path => path.into(),
        Err(_) => join(&real(parent(path)), file_name(path)),
    }
}

/// `path`, or the nearest folder above it that exists. An object store's folders always do.
pub(super) fn nearest_existing(mut path: &str) -> &str {
    while !is_url(path) && parent(path) != path && !Path::new(path).exists() {
        path = parent(path);
    }
    path
}

pub(super) fn is_link(path: &str) -> bool {
    !is_url(path) && Path::new(path).is_symlink()
}

/// Whether one rename can take a file from one path to the other.
pub(super) fn on_one_file_system(a: &str, b: &str) -> bool {
    let device = |path| fs::metadata(nearest_existing(path)).map(|metadata| metadata.dev()).ok();
    match (is_url(a), is_url(b)) {
        (false, false) => device(a) == device(b),
        (true, true) => a.split('/').nth(2) == b.split('/').nth(2),
        _ => false,
    }
}

/// A name that no other process will choose.
pub(super) fn unique_name() -> String {
    format!("{:x}-{:016x}", std::process::id(), fastrand::u64(..))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_folder_holds_only_whole_names() {
        assert!(holds("/a/b", "/a/b") && holds("/a/b", "/a/b/c") && holds("/", "/a"));
        assert!(!holds("/a/b", "/a/bc") && !holds("/a/b", "/a"));
    }
}
