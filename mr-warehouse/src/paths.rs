//! Paths as text, and the few questions about them that only a local disk can answer.
//!
//! A path here is absolute or a URL, with no `.` or `..` and no slash at its end.

use std::fs;
use std::path::Path;

use mr_core::{Error, Result, Settings};
pub use mr_storage::is_object_store;
pub use mr_storage::path::{is_url, parent, resolve, resolve_local};
use mr_storage::{LocalDisk, Storage, file_name, join};

/// The warehouse's own folder. Its dot hides it from Hadoop's readers.
const OWN_FOLDER: &str = ".skep";

/// The longest name that common file systems take, in bytes.
pub const MAX_NAME_BYTES: usize = 255;

/// The warehouse's folder. Paths inside it are stored relative to it, so that a warehouse can be moved or copied.
#[derive(Clone)]
pub(crate) struct Root(String);

impl Root {
    pub fn new(setting: &str, settings: &Settings) -> Result<Self> {
        let folder = match (setting, dirs::data_dir()) {
            ("", Some(data)) => join(&data.to_string_lossy(), "skep/warehouse"),
            ("", None) => {
                return Err(Error::invalid("there is no home folder to keep the warehouse in")
                    .with_help("set hive.metastore.warehouse.dir"));
            }
            (folder, _) => resolve_local(folder, settings)?,
        };
        if is_url(&folder) {
            return Err(Error::invalid(format!("the warehouse holds the catalog, so it cannot be at {folder}"))
                .with_help("use a local folder, and give databases or tables a LOCATION there"));
        }
        Ok(Self(real(&folder)))
    }

    /// With Hive's metastore, it holds only this user's locks, ledgers and temporary tables.
    pub fn for_metastore(uris: &str) -> Result<Self> {
        let missing =
            || Error::invalid("there is no home folder to keep temporary files in").with_help("set XDG_DATA_HOME");
        let data = dirs::data_dir().ok_or_else(missing)?;
        Ok(Self(real(&join(&data.to_string_lossy(), &format!("skep/metastores/{}", hashed(uris))))))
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

    /// A table's stored location. One that leads into the warehouse through a link from outside is the warehouse's own
    /// folder, or else a copy of the warehouse would reach the original.
    pub fn locate(&self, stored: &str, stored_real: &str) -> String {
        let came_in = stored.starts_with('/') && !stored_real.starts_with('/') && !is_url(stored_real);
        self.expand(if came_in && real(stored).ends_with(&format!("/{stored_real}")) { stored_real } else { stored })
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

/// `path` and the folders above it, from the nearest outwards.
pub fn levels(path: &str) -> impl Iterator<Item = &str> {
    std::iter::successors(Some(path), |level| Some(parent(level)).filter(|above| above != level))
}

/// One spelling for all the paths of a file: links are followed as far as the path exists.
pub fn real(path: &str) -> String {
    if is_url(path) {
        return mr_storage::path::canonical_url(path);
    }
    match fs::canonicalize(path) {
        Ok(real) => real.to_string_lossy().into(),
        Err(_) if parent(path) == path => path.into(),
        Err(_) => join(&real(parent(path)), file_name(path)),
    }
}

/// `path`, or the nearest folder above it that exists. An object store's folders always do.
pub(crate) fn nearest_existing<'a>(storage: &dyn Storage, path: &'a str) -> Result<&'a str> {
    if is_object_store(path) {
        return Ok(path);
    }
    for level in levels(path) {
        let exists = if is_url(level) { storage.stat(level)?.is_some() } else { Path::new(level).exists() };
        if exists {
            return Ok(level);
        }
    }
    Ok(path)
}

pub fn is_link(path: &str) -> bool {
    !is_url(path) && Path::new(path).is_symlink()
}

/// A link to a folder is none.
pub(crate) fn is_local_folder(path: &str) -> bool {
    !is_url(path) && fs::symlink_metadata(path).is_ok_and(|metadata| metadata.is_dir())
}

/// Whether a table in `folder` reads what is at `path`.
pub(crate) fn is_read_with(folder: &str, path: &str) -> bool {
    relative(folder, path).is_some_and(|way| !way.split('/').any(is_hidden))
}

/// Whether Hadoop's readers pass over a file or folder of this name.
pub(crate) fn is_hidden(name: &str) -> bool {
    name.starts_with(['_', '.'])
}

/// Whether one rename can take a file from one local folder to the other.
pub(crate) fn on_one_mount(a: &str, b: &str) -> bool {
    let nearest = |path| nearest_existing(&LocalDisk, path).unwrap_or(path);
    !is_url(a) && !is_url(b) && LocalDisk::is_one_mount(nearest(a), nearest(b))
}

/// A file's name for a text of any length: its FNV-1a hash.
pub(crate) fn hashed(text: &str) -> String {
    let mix = |hash: u64, byte| (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3);
    format!("{:016x}", text.bytes().fold(0xcbf2_9ce4_8422_2325, mix))
}

/// A name that no other process will choose.
pub(crate) fn unique_name() -> String {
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
