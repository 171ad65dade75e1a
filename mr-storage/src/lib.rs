//! One interface to files, through which all table and shuffle I/O goes.
//!
//! A path is text: an absolute local path, or a URL such as `s3://bucket/key`. Errors name the path.

mod faulty;
pub mod glob;
mod local;
mod page_cache;
pub mod path;
mod router;
mod s3;

use std::sync::Arc;

pub use faulty::{Fault, FaultyStorage};
pub use local::LocalDisk;
use mr_core::{Result, Settings};
pub use s3::is_s3;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Entry {
    pub path: String,
    pub is_folder: bool,
    pub bytes: u64,
    /// Nanoseconds since 1970.
    pub modified: u128,
    /// Differs once another file has taken this one's place. 0 is unknown.
    pub version: u64,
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
    /// Takes up settings that have changed, such as the keys for S3.
    fn configure(&self, _settings: &Settings) {}

    /// What a folder holds, in name order. A missing folder holds nothing.
    fn list(&self, folder: &str) -> Result<Vec<Entry>>;

    fn stat(&self, path: &str) -> Result<Option<Entry>>;

    fn open(&self, path: &str) -> Result<Arc<dyn ReadFile>>;

    /// Fills `buffer` from a file that never changes, in one request and without keeping it open.
    fn read_once(&self, path: &str, offset: u64, buffer: &mut [u8]) -> Result<()> {
        self.open(path)?.read_at(offset, buffer)
    }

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
    Arc::new(router::Router { s3: s3::S3::new(settings) })
}

/// Copies a file through this process, and makes the copy durable.
pub fn copy(storage: &dyn Storage, from: &str, to: &str) -> Result<()> {
    const BLOCK_BYTES: u64 = 1 << 20;
    let (source, mut target) = (storage.open(from)?, storage.create(to)?);
    let mut block = vec![0; source.bytes().min(BLOCK_BYTES) as usize];
    for offset in (0..source.bytes()).step_by(BLOCK_BYTES as usize) {
        let block = &mut block[..(source.bytes() - offset).min(BLOCK_BYTES) as usize];
        source.read_at(offset, block)?;
        target.write(block)?;
    }
    target.finish(true)
}

pub fn join(folder: &str, name: &str) -> String {
    format!("{}/{name}", folder.trim_end_matches('/'))
}

pub fn file_name(path: &str) -> &str {
    path.trim_end_matches('/').rsplit('/').next().unwrap_or(path)
}
