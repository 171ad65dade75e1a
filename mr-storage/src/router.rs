//! Picking the storage that a path belongs to.

use std::fs::File;
use std::io;
use std::sync::{Arc, Mutex};
use std::time::{Duration, UNIX_EPOCH};

use mr_core::settings::UMASK;
use mr_core::{Error, Result, Settings};

use crate::local::{Maker, failed, moving};
use crate::s3::{S3, is_s3};
use crate::{Access, Entry, LocalDisk, Opening, ReadFile, Storage, WriteFile, copy, join, lock};

pub struct Router {
    s3: S3,
    maker: Mutex<Maker>,
}

fn maker(settings: &Settings) -> Maker {
    Maker(settings.get(&UMASK).map(|umask| umask.0))
}

impl Router {
    pub fn new(settings: &Settings) -> Self {
        Self { s3: S3::new(settings), maker: Mutex::new(maker(settings)) }
    }

    fn maker(&self) -> Maker {
        *lock(&self.maker)
    }

    fn of(&self, path: &str) -> &dyn Storage {
        if is_s3(path) { &self.s3 } else { &LocalDisk }
    }

    /// Copies a file or a folder to the other kind of storage. S3 has no links, so it gets what they lead to.
    fn copy_across(&self, from: &Entry, to: &str) -> Result<()> {
        if from.is_folder {
            let mut entries = self.list(&from.path)?;
            if entries.is_empty() { self.create_empty_folder(to) } else { self.create_folder(to) }?;
            // `_SUCCESS` arrives last.
            entries.sort_by_key(Entry::is_hidden);
            entries.iter().try_for_each(|entry| self.copy_across(entry, &join(to, entry.name())))?;
            return self.sync_folder(to);
        }
        copy(self, &from.path, to)?;
        if !is_s3(to) {
            let modified = UNIX_EPOCH + Duration::from_nanos_u128(from.modified);
            File::open(to).and_then(|file| file.set_modified(modified)).ok();
        }
        Ok(())
    }
}

impl Storage for Router {
    fn configure(&self, settings: &Settings) {
        self.s3.configure(settings);
        *lock(&self.maker) = maker(settings);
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

    fn open_ahead<'a>(&'a self, path: &'a str, bytes: u64) -> Opening<'a> {
        self.of(path).open_ahead(path, bytes)
    }

    fn read_once(&self, path: &str, offset: u64, buffer: &mut [u8]) -> Result<()> {
        self.of(path).read_once(path, offset, buffer)
    }

    fn create(&self, path: &str) -> Result<Box<dyn WriteFile>> {
        if is_s3(path) { self.s3.create(path) } else { self.maker().file(path, None) }
    }

    fn create_within(&self, path: &str, limit: Access) -> Result<Box<dyn WriteFile>> {
        if is_s3(path) { self.s3.create(path) } else { self.maker().file(path, Some(limit)) }
    }

    fn create_new(&self, path: &str, contents: &[u8]) -> Result<bool> {
        if is_s3(path) { self.s3.create_new(path, contents) } else { self.maker().new_file(path, contents) }
    }

    fn create_empty_folder(&self, folder: &str) -> Result<()> {
        if is_s3(folder) { self.s3.create_empty_folder(folder) } else { self.maker().folder(folder) }
    }

    fn create_folder(&self, folder: &str) -> Result<()> {
        if is_s3(folder) { self.s3.create_folder(folder) } else { self.maker().folder(folder) }
    }

    fn rename(&self, from: &str, to: &str) -> Result<()> {
        if is_s3(from) == is_s3(to) {
            return self.of(from).rename(from, to);
        }
        let missing = || Error::io(format_args!("cannot move {from} to {to}"), "there is no such file");
        let source = self.stat(from)?.ok_or_else(missing)?;
        if is_s3(to) {
            self.copy_across(&source, to)?;
        } else {
            let write =
                |copy: &std::path::Path| self.copy_across(&source, &copy.to_string_lossy()).map_err(io::Error::other);
            let arrived = moving::arrive(from.as_ref(), to.as_ref(), write);
            arrived.map_err(|cause| cause.downcast().unwrap_or_else(failed("write", to)))?;
        }
        self.remove(from)
    }

    fn renames_atomically(&self, from: &str, to: &str) -> Result<bool> {
        Ok(is_s3(from) == is_s3(to) && self.of(from).renames_atomically(from, to)?)
    }

    fn remove(&self, path: &str) -> Result<()> {
        self.of(path).remove(path)
    }

    fn sync_file(&self, path: &str) -> Result<()> {
        self.of(path).sync_file(path)
    }

    fn sync_folder(&self, folder: &str) -> Result<()> {
        self.of(folder).sync_folder(folder)
    }
}
