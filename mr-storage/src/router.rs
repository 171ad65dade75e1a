//! Picking the storage that a path belongs to.

use std::sync::Arc;

use mr_core::{Error, Result, Settings};

use crate::s3::{S3, is_s3};
use crate::{Entry, LocalDisk, ReadFile, Storage, WriteFile};

pub struct Router {
    pub s3: S3,
}

impl Router {
    fn of(&self, path: &str) -> &dyn Storage {
        if is_s3(path) { &self.s3 } else { &LocalDisk }
    }
}

impl Storage for Router {
    fn configure(&self, settings: &Settings) {
        self.s3.configure(settings);
    }

    fn list(&self, folder: &str) -> Result<Vec<Entry>> {
        self.of(folder).list(folder)
    }

    fn stat(&self, path: &str) -> Result<Option<Entry>> {
        self.of(path).stat(path)
    }

    fn open(&self, path: &str) -> Result<Arc<dyn ReadFile>> {
        self.of(path).open(path)
    }

    fn read_once(&self, path: &str, offset: u64, buffer: &mut [u8]) -> Result<()> {
        self.of(path).read_once(path, offset, buffer)
    }

    fn create(&self, path: &str) -> Result<Box<dyn WriteFile>> {
        self.of(path).create(path)
    }

    fn create_folder(&self, folder: &str) -> Result<()> {
        self.of(folder).create_folder(folder)
    }

    fn rename(&self, from: &str, to: &str) -> Result<()> {
        if is_s3(from) != is_s3(to) {
            return Err(Error::invalid(format!("cannot move {from} to {to}, which is in another kind of storage")));
        }
        self.of(from).rename(from, to)
    }

    fn remove(&self, path: &str) -> Result<()> {
        self.of(path).remove(path)
    }

    fn sync_folder(&self, folder: &str) -> Result<()> {
        self.of(folder).sync_folder(folder)
    }
}
