//! Files on this machine.

use std::fs::{self, File, Metadata};
use std::io::{self, ErrorKind, Write};
use std::os::unix::fs::{FileExt, MetadataExt};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::UNIX_EPOCH;

use mr_core::{Error, Result};

use crate::{Entry, ReadFile, Storage, WriteFile, join, page_cache};

pub struct LocalDisk;

struct LocalFile {
    file: File,
    path: String,
    bytes: u64,
    will_sync: bool,
    bypasses_cache: AtomicBool,
}

impl LocalFile {
    fn new(file: File, path: &str, bytes: u64) -> Self {
        Self { file, path: path.into(), bytes, will_sync: false, bypasses_cache: false.into() }
    }
}

fn failed(verb: &str, path: &str) -> impl Fn(io::Error) -> Error {
    move |cause| Error::io(format_args!("cannot {verb} {path}"), cause)
}

fn unless_missing<T>(result: io::Result<T>) -> io::Result<Option<T>> {
    match result {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        other => other.map(Some),
    }
}

fn entry(path: String, metadata: &Metadata) -> Entry {
    let modified = metadata.modified().ok().and_then(|time| time.duration_since(UNIX_EPOCH).ok());
    Entry {
        path,
        is_folder: metadata.is_dir(),
        bytes: metadata.len(),
        modified: modified.unwrap_or_default().as_nanos(),
        version: metadata.ino(),
    }
}

impl Storage for LocalDisk {
    fn list(&self, folder: &str) -> Result<Vec<Entry>> {
        let mut entries = vec![];
        for found in unless_missing(fs::read_dir(folder)).map_err(failed("list", folder))?.into_iter().flatten() {
            let found = found.map_err(failed("list", folder))?;
            let path = join(folder, &found.file_name().to_string_lossy());
            // A dangling link is listed, so that reading it fails by name instead of losing rows.
            let metadata = fs::metadata(found.path()).or_else(|_| found.metadata());
            if let Some(metadata) = unless_missing(metadata).map_err(failed("inspect", &path))? {
                entries.push(entry(path, &metadata));
            }
        }
        entries.sort_unstable_by(|a, b| a.path.cmp(&b.path));
        Ok(entries)
    }

    fn stat(&self, path: &str) -> Result<Option<Entry>> {
        let metadata = unless_missing(fs::metadata(path)).map_err(failed("inspect", path))?;
        Ok(metadata.map(|metadata| entry(path.into(), &metadata)))
    }

    fn open(&self, path: &str) -> Result<Arc<dyn ReadFile>> {
        let file = File::open(path).map_err(failed("open", path))?;
        let bytes = file.metadata().map_err(failed("inspect", path))?.len();
        Ok(Arc::new(LocalFile::new(file, path, bytes)))
    }

    fn create(&self, path: &str) -> Result<Box<dyn WriteFile>> {
        let file = File::create(path).map_err(failed("create", path))?;
        Ok(Box::new(LocalFile::new(file, path, 0)))
    }

    fn create_folder(&self, folder: &str) -> Result<()> {
        fs::create_dir_all(folder).map_err(failed("create", folder))
    }

    fn rename(&self, from: &str, to: &str) -> Result<()> {
        fs::rename(from, to).map_err(|cause| Error::io(format_args!("cannot move {from} to {to}"), cause))
    }

    fn remove(&self, path: &str) -> Result<()> {
        let is_folder = fs::symlink_metadata(path).is_ok_and(|metadata| metadata.is_dir());
        let removed = if is_folder { fs::remove_dir_all(path) } else { fs::remove_file(path) };
        unless_missing(removed).map(drop).map_err(failed("remove", path))
    }

    fn sync_folder(&self, folder: &str) -> Result<()> {
        File::open(folder).and_then(|folder| folder.sync_all()).map_err(failed("sync", folder))
    }
}

impl ReadFile for LocalFile {
    fn bytes(&self) -> u64 {
        self.bytes
    }

    fn read_at(&self, offset: u64, buffer: &mut [u8]) -> Result<()> {
        self.file.read_exact_at(buffer, offset).map_err(failed("read", &self.path))?;
        if self.bypasses_cache.load(Relaxed)
            && let Some(windows) = page_cache::windows_ended(offset..offset + buffer.len() as u64, self.bytes)
        {
            page_cache::release(&self.file, windows);
        }
        Ok(())
    }

    fn bypass_cache(&self) {
        self.bypasses_cache.store(true, Relaxed);
    }
}

impl WriteFile for LocalFile {
    fn write(&mut self, bytes: &[u8]) -> Result<()> {
        self.file.write_all(bytes).map_err(failed("write", &self.path))?;
        if self.will_sync {
            page_cache::start_writing(&self.file);
        }
        let written = self.bytes..self.bytes + bytes.len() as u64;
        self.bytes = written.end;
        if *self.bypasses_cache.get_mut()
            && let Some(windows) = page_cache::windows_ended(written, u64::MAX)
        {
            // From the start, as earlier windows may only now have reached the disk.
            page_cache::release(&self.file, 0..windows.end);
        }
        Ok(())
    }

    fn expect_sync(&mut self) {
        self.will_sync = true;
    }

    fn bypass_cache(&mut self) {
        *self.bypasses_cache.get_mut() = true;
    }

    fn finish(self: Box<Self>, durable: bool) -> Result<()> {
        if durable { self.file.sync_data().map_err(failed("sync", &self.path)) } else { Ok(()) }
    }
}
