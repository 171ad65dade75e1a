//! One interface to files, through which all table and shuffle I/O goes.
//!
//! A path is text: an absolute local path, or a URL such as `s3://bucket/key`. Errors name the path.

mod attributes;
mod azure;
mod faulty;
mod file_system;
pub mod glob;
mod hdfs;
mod local;
mod moving;
mod object;
mod page_cache;
pub mod path;
mod remote;
mod router;
mod s3;
mod trash;
mod version;

use std::ops::Range;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

pub use attributes::{Attributes, Change, Usage};
pub use faulty::{Fault, FaultyStorage};
pub use file_system::{FileSystem, is_object_store};
pub use local::LocalDisk;
pub use moving::copy_tree;
use mr_core::{Result, Settings};
pub use trash::place_in_hdfs_trash;
pub use version::Version;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Entry {
    pub path: String,
    pub is_folder: bool,
    pub bytes: u64,
    /// Nanoseconds since 1970.
    pub modified: u128,
    /// A packed [`Version`], for [`ReadFile::expect`]. 0 is unknown.
    pub version: u64,
}

impl Entry {
    /// One that has no time of its own.
    fn folder(path: String) -> Self {
        Self { path, is_folder: true, bytes: 0, modified: 0, version: 0 }
    }

    pub fn name(&self) -> &str {
        file_name(&self.path)
    }

    /// Whether Hadoop's readers pass over it, as they do `_SUCCESS` and `.crc` files.
    pub fn is_hidden(&self) -> bool {
        self.name().starts_with(['_', '.'])
    }

    /// Opens the file that was listed. See [`ReadFile::expect`].
    pub fn open(&self, storage: &dyn Storage) -> Result<Arc<dyn ReadFile>> {
        let file = storage.open(&self.path)?;
        file.expect(self.bytes, self.version.into())?;
        Ok(file)
    }
}

/// Who may use a file.
#[derive(Clone, Copy, Debug)]
pub struct Access {
    pub mode: u32,
    /// Known for local files.
    pub group: Option<u32>,
}

pub type Opening<'a> = Box<dyn FnOnce() -> Result<Arc<dyn ReadFile>> + Send + 'a>;

pub trait Storage: Send + Sync {
    /// Takes up settings that have changed, such as the keys for S3.
    fn configure(&self, _settings: &Settings) {}

    /// What a folder holds, in name order. A missing folder holds nothing. A name that skep cannot use is an error.
    fn list(&self, folder: &str) -> Result<Vec<Entry>>;

    fn stat(&self, path: &str) -> Result<Option<Entry>>;

    fn open(&self, path: &str) -> Result<Arc<dyn ReadFile>>;

    /// Opens a file that was listed with so many `bytes`, once the result is called. A remote storage starts at once.
    fn open_ahead<'a>(&'a self, path: &'a str, _bytes: u64) -> Opening<'a> {
        Box::new(move || self.open(path))
    }

    /// Fills `buffer` from a file that never changes, in one request and without keeping it open.
    fn read_once(&self, path: &str, offset: u64, buffer: &mut [u8]) -> Result<()> {
        self.open(path)?.read_at(offset, buffer)
    }

    /// Starts a file, replacing any that is there, in a folder that exists.
    fn create(&self, path: &str) -> Result<Box<dyn WriteFile>>;

    /// Like [`Self::create`], but where files have permissions, this one gets none beyond `limit`.
    fn create_within(&self, path: &str, _limit: Access) -> Result<Box<dyn WriteFile>> {
        self.create(path)
    }

    /// Goes on with a file that exists. `None` where files cannot grow.
    fn append(&self, _path: &str) -> Result<Option<Box<dyn WriteFile>>> {
        Ok(None)
    }

    /// Makes a folder and its parents, to put files in. An object store needs nothing for that.
    fn create_folder(&self, folder: &str) -> Result<()>;

    /// Makes a folder that exists even while it is empty, for which an object store needs a marker.
    fn create_empty_folder(&self, folder: &str) -> Result<()> {
        self.create_folder(folder)
    }

    /// Moves a file or a folder into a folder that exists, anywhere. A file that is there is replaced.
    ///
    /// What cannot be renamed is copied durably and then removed. No file appears half written, nor does a new local
    /// folder. If that is cut short, calling it again while `from` exists finishes it, by merging the two folders.
    fn rename(&self, from: &str, to: &str) -> Result<()>;

    /// Whether [`Self::rename`] between these paths is one step, which nobody sees half done. Neither need exist yet.
    fn renames_atomically(&self, from: &str, to: &str) -> Result<bool>;

    /// Removes a file, or a folder with all it holds. A link is removed, not followed. A missing path is no error.
    /// A folder that the system holds on to, such as a mount point, is left empty.
    fn remove(&self, path: &str) -> Result<()>;

    /// Removes a folder if it holds nothing, in one step. An object store needs nothing for that.
    fn remove_if_empty(&self, _folder: &str) -> Result<()> {
        Ok(())
    }

    /// Moves a file or a folder to Hadoop's trash, and gives its place there. If `fs.trash.interval` is 0, here and at
    /// the NameNode, or the path is missing or in the trash already, it does nothing: the caller then removes it.
    fn move_to_trash(&self, _path: &str) -> Result<Option<String>> {
        Ok(None)
    }

    /// Fails if files may not be put in a folder that exists, or taken from it. An object store cannot be asked.
    fn check_writable(&self, _folder: &str) -> Result<()> {
        Ok(())
    }

    /// Those of each entry, in order.
    fn attributes(&self, entries: &[Entry]) -> Result<Vec<Attributes>>;

    /// `None` where only listing everything would tell.
    fn usage(&self, _path: &str) -> Result<Option<Usage>> {
        Ok(None)
    }

    /// Gives `false` where files have no such attribute.
    fn change(&self, _path: &str, _change: Change) -> Result<bool> {
        Ok(false)
    }

    /// Makes a finished file survive a power cut, if it was not finished as durable.
    fn sync_file(&self, path: &str) -> Result<()>;

    /// Makes the changes to a folder's list of names survive a power cut.
    fn sync_folder(&self, folder: &str) -> Result<()>;
}

pub trait ReadFile: Send + Sync {
    /// The length when the file was opened.
    fn bytes(&self) -> u64;

    /// Its permissions, where files have any.
    fn access(&self) -> Option<Access> {
        None
    }

    /// Fails unless this is the file that was listed with that length and version, and makes later reads fail once it
    /// no longer is. It may have been appended to. An unknown version stands for the file as it was opened.
    fn expect(&self, _bytes: u64, _version: Version) -> Result<()> {
        Ok(())
    }

    /// Fills `buffer` from `offset`. A file that ends too soon is an error.
    fn read_at(&self, offset: u64, buffer: &mut [u8]) -> Result<()>;

    /// Whether a read waits for the network, however short it is.
    fn is_remote(&self) -> bool {
        false
    }

    /// Says that these bytes will be read soon, roughly in this order, and no longer those of the last such call.
    fn prefetch(&self, _ranges: &[Range<u64>]) {}

    /// Says that what is read is not worth keeping in the system's cache.
    fn bypass_cache(&self) {}
}

/// Does not buffer: write large pieces.
pub trait WriteFile: Send {
    fn write(&mut self, bytes: &[u8]) -> Result<()>;

    /// Says that the file will be finished as durable, so that the storage can get ahead with that.
    fn expect_sync(&mut self) {}

    /// Says that what is written is not worth keeping in the system's cache.
    fn bypass_cache(&mut self) {}

    /// Completes the file. If `durable`, its contents survive a power cut from here on.
    fn finish(self: Box<Self>, durable: bool) -> Result<()>;
}

/// The storage for every kind of path that skep knows. It contacts nothing until it is given a URL.
pub fn connect(settings: &Settings) -> Arc<dyn Storage> {
    Arc::new(router::Router::new(settings))
}

/// Copies a file through this process, and makes the copy durable. Nobody may do more with it than with its source.
pub fn copy(storage: &dyn Storage, from: &str, to: &str) -> Result<()> {
    let source = storage.open(from)?;
    source.expect(source.bytes(), Version::default())?;
    let mut target = match source.access() {
        Some(limit) => storage.create_within(to, limit)?,
        None => storage.create(to)?,
    };
    read_blocks(&*source, 0..source.bytes(), |block| target.write(block))?;
    target.finish(true)
}

/// Hands a range of a file to `take`, a block at a time.
pub fn read_blocks(file: &dyn ReadFile, range: Range<u64>, mut take: impl FnMut(&[u8]) -> Result<()>) -> Result<()> {
    const BLOCK_BYTES: u64 = 1 << 20;
    let mut block = vec![];
    for offset in range.clone().step_by(BLOCK_BYTES as usize) {
        block.resize((range.end - offset).min(BLOCK_BYTES) as usize, 0);
        file.read_at(offset, &mut block)?;
        take(&block)?;
    }
    Ok(())
}

/// Nothing behind these locks is ever half changed.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

pub fn join(folder: &str, name: &str) -> String {
    format!("{}/{name}", folder.trim_end_matches('/'))
}

pub fn file_name(path: &str) -> &str {
    path.trim_end_matches('/').rsplit('/').next().unwrap_or(path)
}

#[cfg(test)]
mod tests {
    use std::fs;
    use std::os::unix::fs::{MetadataExt, PermissionsExt};

    use super::*;

    #[test]
    fn a_rename_is_atomic_only_within_one_file_system() {
        let folder = tempfile::tempdir().unwrap();
        let (storage, path) = (connect(&Settings::default()), folder.path().join("file").display().to_string());
        assert!(storage.renames_atomically(&path, &format!("{path}s/new")).unwrap());
        assert!(!storage.renames_atomically(&path, "s3://bucket/file").unwrap());
    }

    #[test]
    fn the_copy_of_a_private_file_is_private() {
        let folder = tempfile::tempdir().unwrap();
        let [private, public] = ["private", "public"].map(|name| folder.path().join(name).display().to_string());
        for (path, mode) in [(&private, 0o600), (&public, 0o644)] {
            fs::write(path, path).unwrap();
            fs::set_permissions(path, PermissionsExt::from_mode(mode)).unwrap();
        }
        copy(&LocalDisk, &private, &public).unwrap();
        assert_eq!(
            (fs::metadata(&public).unwrap().mode() & 0o777, fs::read_to_string(&public).unwrap()),
            (0o600, private)
        );
    }
}
