//! Storage that fails on demand, for testing what happens then.
//!
//! Every operation counts, those on open files included. A test runs once with no fault to learn how many there are,
//! and then fails each in turn.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use mr_core::{Error, Result};

use crate::{Access, Attributes, Change, Entry, ReadFile, Storage, Version, WriteFile};

/// Which operations fail. They are numbered from 0.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fault {
    Never,
    /// Just this one, like a lost packet.
    Once(u64),
    /// This one and all later ones, like a dead disk or a killed process.
    From(u64),
}

pub struct FaultyStorage {
    inner: Arc<dyn Storage>,
    gate: Arc<Gate>,
}

struct Gate {
    fault: Fault,
    operations: AtomicU64,
}

struct FaultyFile<F> {
    inner: F,
    path: String,
    gate: Arc<Gate>,
}

impl Gate {
    fn pass(&self, verb: &str, path: &str) -> Result<()> {
        let number = self.operations.fetch_add(1, Relaxed);
        let fails = match self.fault {
            Fault::Never => false,
            Fault::Once(only) => number == only,
            Fault::From(first) => number >= first,
        };
        if fails { Err(Error::io(format_args!("cannot {verb} {path}"), "injected fault")) } else { Ok(()) }
    }
}

impl FaultyStorage {
    pub fn new(inner: Arc<dyn Storage>, fault: Fault) -> Self {
        Self { inner, gate: Arc::new(Gate { fault, operations: AtomicU64::new(0) }) }
    }

    /// How many operations have been tried.
    pub fn operations(&self) -> u64 {
        self.gate.operations.load(Relaxed)
    }

    fn wrap<F>(&self, inner: F, path: &str) -> FaultyFile<F> {
        FaultyFile { inner, path: path.into(), gate: self.gate.clone() }
    }
}

impl Storage for FaultyStorage {
    fn list(&self, folder: &str) -> Result<Vec<Entry>> {
        self.gate.pass("list", folder)?;
        self.inner.list(folder)
    }

    fn stat(&self, path: &str) -> Result<Option<Entry>> {
        self.gate.pass("inspect", path)?;
        self.inner.stat(path)
    }

    fn open(&self, path: &str) -> Result<Arc<dyn ReadFile>> {
        self.gate.pass("open", path)?;
        Ok(Arc::new(self.wrap(self.inner.open(path)?, path)))
    }

    fn create(&self, path: &str) -> Result<Box<dyn WriteFile>> {
        self.gate.pass("create", path)?;
        Ok(Box::new(self.wrap(self.inner.create(path)?, path)))
    }

    fn create_within(&self, path: &str, limit: Access) -> Result<Box<dyn WriteFile>> {
        self.gate.pass("create", path)?;
        Ok(Box::new(self.wrap(self.inner.create_within(path, limit)?, path)))
    }

    fn append(&self, path: &str) -> Result<Option<Box<dyn WriteFile>>> {
        self.gate.pass("append to", path)?;
        Ok(self.inner.append(path)?.map(|file| Box::new(self.wrap(file, path)) as _))
    }

    fn create_empty_folder(&self, folder: &str) -> Result<()> {
        self.gate.pass("create", folder)?;
        self.inner.create_empty_folder(folder)
    }

    fn create_folder(&self, folder: &str) -> Result<()> {
        self.gate.pass("create", folder)?;
        self.inner.create_folder(folder)
    }

    fn rename(&self, from: &str, to: &str) -> Result<()> {
        self.gate.pass("move", from)?;
        self.inner.rename(from, to)
    }

    fn renames_atomically(&self, from: &str, to: &str) -> Result<bool> {
        self.inner.renames_atomically(from, to)
    }

    fn remove(&self, path: &str) -> Result<()> {
        self.gate.pass("remove", path)?;
        self.inner.remove(path)
    }

    fn remove_if_empty(&self, folder: &str) -> Result<()> {
        self.gate.pass("remove", folder)?;
        self.inner.remove_if_empty(folder)
    }

    fn move_to_trash(&self, path: &str) -> Result<Option<String>> {
        self.gate.pass("move", path)?;
        self.inner.move_to_trash(path)
    }

    fn check_writable(&self, folder: &str) -> Result<()> {
        self.inner.check_writable(folder)
    }

    fn attributes(&self, entries: &[Entry]) -> Result<Vec<Attributes>> {
        self.inner.attributes(entries)
    }

    fn change(&self, path: &str, change: Change) -> Result<bool> {
        self.gate.pass("change", path)?;
        self.inner.change(path, change)
    }

    fn sync_file(&self, path: &str) -> Result<()> {
        self.gate.pass("sync", path)?;
        self.inner.sync_file(path)
    }

    fn sync_folder(&self, folder: &str) -> Result<()> {
        self.gate.pass("sync", folder)?;
        self.inner.sync_folder(folder)
    }
}

impl ReadFile for FaultyFile<Arc<dyn ReadFile>> {
    fn bytes(&self) -> u64 {
        self.inner.bytes()
    }

    fn access(&self) -> Option<Access> {
        self.inner.access()
    }

    fn expect(&self, bytes: u64, version: Version) -> Result<()> {
        self.inner.expect(bytes, version)
    }

    fn read_at(&self, offset: u64, buffer: &mut [u8]) -> Result<()> {
        self.gate.pass("read", &self.path)?;
        self.inner.read_at(offset, buffer)
    }

    fn is_remote(&self) -> bool {
        self.inner.is_remote()
    }

    fn prefetch(&self, ranges: &[std::ops::Range<u64>]) {
        self.inner.prefetch(ranges);
    }
}

impl WriteFile for FaultyFile<Box<dyn WriteFile>> {
    /// A write that fails leaves half of its bytes behind, as a full disk would.
    fn write(&mut self, bytes: &[u8]) -> Result<()> {
        let passed = self.gate.pass("write", &self.path);
        self.inner.write(if passed.is_ok() { bytes } else { &bytes[..bytes.len() / 2] }).and(passed)
    }

    fn finish(self: Box<Self>, durable: bool) -> Result<()> {
        self.gate.pass("finish", &self.path)?;
        self.inner.finish(durable)
    }
}
