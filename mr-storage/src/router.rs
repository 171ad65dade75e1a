//! Picking the storage that a path belongs to, by its scheme.

use std::sync::{Arc, Mutex};

use mr_core::settings::UMASK;
use mr_core::{Result, Settings};

use crate::hdfs::Hdfs;
use crate::local::Maker;
use crate::object::ObjectStorage;
use crate::path::{self, is_url};
use crate::{
    Access, Attributes, Change, Entry, FileSystem, LocalDisk, Opening, ReadFile, Storage, Usage, WriteFile, lock,
    moving, trash,
};

pub struct Router {
    hdfs: Hdfs,
    objects: ObjectStorage,
    settings: Mutex<Settings>,
}

impl Router {
    pub fn new(settings: &Settings) -> Self {
        Self {
            hdfs: Hdfs::new(settings),
            objects: ObjectStorage::new(settings),
            settings: Mutex::new(settings.clone()),
        }
    }

    /// Makes local files and folders under the session's umask.
    fn maker(&self) -> Maker {
        Maker(lock(&self.settings).get(&UMASK).map(|umask| umask.0))
    }

    fn of(&self, path: &str) -> Result<&dyn Storage> {
        Ok(match FileSystem::of(path).ok_or_else(|| path::unreachable(path))? {
            FileSystem::Local => &LocalDisk,
            FileSystem::Hdfs => &self.hdfs,
            FileSystem::S3 | FileSystem::Azure => &self.objects,
        })
    }
}

impl Storage for Router {
    fn configure(&self, settings: &Settings) {
        self.hdfs.configure(settings);
        self.objects.configure(settings);
        *lock(&self.settings) = settings.clone();
    }

    fn list(&self, folder: &str) -> Result<Vec<Entry>> {
        self.of(folder)?.list(folder)
    }

    fn stat(&self, path: &str) -> Result<Option<Entry>> {
        self.of(path)?.stat(path)
    }

    fn open(&self, path: &str) -> Result<Arc<dyn ReadFile>> {
        self.of(path)?.open(path)
    }

    fn open_ahead<'a>(&'a self, path: &'a str, bytes: u64) -> Opening<'a> {
        match self.of(path) {
            Ok(storage) => storage.open_ahead(path, bytes),
            Err(error) => Box::new(|| Err(error)),
        }
    }

    fn read_once(&self, path: &str, offset: u64, buffer: &mut [u8]) -> Result<()> {
        self.of(path)?.read_once(path, offset, buffer)
    }

    fn create(&self, path: &str) -> Result<Box<dyn WriteFile>> {
        if is_url(path) { self.of(path)?.create(path) } else { self.maker().file(path, None) }
    }

    fn create_within(&self, path: &str, limit: Access) -> Result<Box<dyn WriteFile>> {
        if is_url(path) { self.of(path)?.create_within(path, limit) } else { self.maker().file(path, Some(limit)) }
    }

    fn append(&self, path: &str) -> Result<Option<Box<dyn WriteFile>>> {
        self.of(path)?.append(path)
    }

    fn create_empty_folder(&self, folder: &str) -> Result<()> {
        if is_url(folder) { self.of(folder)?.create_empty_folder(folder) } else { self.maker().folder(folder) }
    }

    fn create_folder(&self, folder: &str) -> Result<()> {
        if is_url(folder) { self.of(folder)?.create_folder(folder) } else { self.maker().folder(folder) }
    }

    fn rename(&self, from: &str, to: &str) -> Result<()> {
        match FileSystem::of(from) == FileSystem::of(to) {
            true => self.of(from)?.rename(from, to),
            false => moving::by_copying(self, from, to),
        }
    }

    fn renames_atomically(&self, from: &str, to: &str) -> Result<bool> {
        Ok(FileSystem::of(from) == FileSystem::of(to) && self.of(from)?.renames_atomically(from, to)?)
    }

    fn remove(&self, path: &str) -> Result<()> {
        self.of(path)?.remove(path)
    }

    fn remove_if_empty(&self, folder: &str) -> Result<()> {
        self.of(folder)?.remove_if_empty(folder)
    }

    fn move_to_trash(&self, path: &str) -> Result<Option<String>> {
        let settings = lock(&self.settings).clone();
        match FileSystem::of(path) {
            // A NameNode has its say in whether there is a trash.
            Some(FileSystem::Hdfs) => self.hdfs.move_to_trash(path),
            _ if trash::is_on(&settings) => trash::move_into(self, &path::home_beside(path, &settings)?, path),
            _ => Ok(None),
        }
    }

    fn check_writable(&self, folder: &str) -> Result<()> {
        self.of(folder)?.check_writable(folder)
    }

    fn attributes(&self, entries: &[Entry]) -> Result<Vec<Attributes>> {
        let mut attributes = vec![];
        for alike in entries.chunk_by(|a, b| FileSystem::of(&a.path) == FileSystem::of(&b.path)) {
            attributes.extend(self.of(&alike[0].path)?.attributes(alike)?);
        }
        Ok(attributes)
    }

    fn usage(&self, path: &str) -> Result<Option<Usage>> {
        self.of(path)?.usage(path)
    }

    fn change(&self, path: &str, change: Change) -> Result<bool> {
        self.of(path)?.change(path, change)
    }

    fn sync_file(&self, path: &str) -> Result<()> {
        self.of(path)?.sync_file(path)
    }

    fn sync_folder(&self, folder: &str) -> Result<()> {
        self.of(folder)?.sync_folder(folder)
    }
}
