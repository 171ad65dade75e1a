//! One interface to files, through which all table and shuffle I/O goes.
//!
//! A path is text: an absolute local path, or a URL such as `s3://bucket/key`. Errors name the path.

mod faulty;
mod local;

use std::sync::Arc;

pub use faulty::{Fault, FaultyStorage};
pub use local::LocalDisk;
use mr_core::{Result, Settings};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Entry {
    pub path: String,
    pub is_folder: bool,
    pub bytes: u64,
    /// Nanoseconds since 1970.
    pub modified: u128,
}

impl Entry {
    pub fn name(&self) -> &str {
        file_name(&self.path)
    }

    /// Whether Hadoop's readers pass over it, as they do `_SUCCESS` and `.crc` files.
    pub fn is_hidden(&self) -> bool {
        self.name().starts_with(['_', '.'])
    }
}

pub trait Storage: Send + Sync {
    /// What a folder holds, in name order. A missing folder holds nothing.
    fn list(&self, folder: &str) -> Result<Vec<Entry>>;

    fn stat(&self, path: &str) -> Result<Option<Entry>>;

    fn open(&self, path: &str) -> Result<Arc<dyn ReadFile>>;

    /// Starts a file, replacing any that is there, in a folder that exists.
    fn create(&self, path: &str) -> Result<Box<dyn WriteFile>>;

    /// Makes a folder and its parents.
    fn create_folder(&self, folder: &str) -> Result<()>;

    /// Moves a file or, where the storage can, a folder. A file that is there is replaced.
    fn rename(&self, from: &str, to: &str) -> Result<()>;

    /// Removes a file, or a folder with all it holds. A link is removed, not followed. A missing path is no error.
    fn remove(&self, path: &str) -> Result<()>;

    /// Makes the changes to a folder's list of names survive a power cut.
    fn sync_folder(&self, folder: &str) -> Result<()>;
}

pub trait ReadFile: Send + Sync {
    /// The length when the file was opened.
    fn bytes(&self) -> u64;

    /// Fills `buffer` from `offset`. A file that ends too soon is an error.
    fn read_at(&self, offset: u64, buffer: &mut [u8]) -> Result<()>;
}

/// Does not buffer: write large pieces.
pub trait WriteFile: Send {
    fn write(&mut self, bytes: &[u8]) -> Result<()>;

    /// Completes the file. If `durable`, its contents survive a power cut from here on.
    fn finish(self: Box<Self>, durable: bool) -> Result<()>;
}

/// The storage for every kind of path that skep knows.
pub fn connect(_settings: &Settings) -> Arc<dyn Storage> {
    Arc::new(LocalDisk)
}

pub fn join(folder: &str, name: &str) -> String {
    format!("{}/{name}", folder.trim_end_matches('/'))
}

pub fn file_name(path: &str) -> &str {
    path.trim_end_matches('/').rsplit('/').next().unwrap_or(path)
}
