//! The bytes of a file, and a fence around the libraries that decode them.

use std::fmt::Display;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex};

use bytes::Bytes;
use mr_core::{Error, ErrorKind, Result, panics};
use mr_storage::ReadFile;

use super::Spare;
use crate::source::Split;

#[derive(Clone)]
pub struct Input {
    file: Arc<dyn ReadFile>,
    /// What an error starts with.
    place: Arc<str>,
    bytes_read: Arc<AtomicU64>,
    /// Libraries pass errors on as text. This keeps a failure of the storage, which is worth a retry, as it was.
    failure: Arc<Mutex<Option<Error>>>,
    pub spare: Spare,
    /// Bytes that have been read ahead, and their offset.
    held: Option<(u64, Bytes)>,
}

pub fn corrupt(cause: impl Display) -> Error {
    Error::data(format!("it is damaged: {cause}"))
}

impl Input {
    pub(super) fn new(split: &Split, format: &str) -> Self {
        let place = format!("cannot read {} as {format}", split.path).into();
        Self {
            file: split.file.clone(),
            place,
            bytes_read: split.bytes_read.clone(),
            failure: Arc::default(),
            spare: Spare::default(),
            held: None,
        }
    }

    /// The same file, with these bytes read at once and kept.
    pub fn holding(&self, offset: u64, length: u64) -> Result<Self> {
        let length = length.min(self.bytes().saturating_sub(offset));
        Ok(Self { held: Some((offset, self.read_page(offset, length)?)), ..self.clone() })
    }

    /// What is held from `offset` on.
    pub fn held_from(&self, offset: u64) -> Option<Bytes> {
        let (start, bytes) = self.held.as_ref()?;
        let skipped = offset.checked_sub(*start).filter(|&skipped| skipped < bytes.len() as u64)?;
        Some(bytes.slice(skipped as usize..))
    }

    pub fn bytes(&self) -> u64 {
        self.file.bytes()
    }

    pub fn read(&self, offset: u64, length: u64) -> Result<Vec<u8>> {
        let mut bytes = vec![];
        self.append(offset, length, &mut bytes).map(|()| bytes)
    }

    pub fn append(&self, offset: u64, length: u64, out: &mut Vec<u8>) -> Result<()> {
        let start = out.len();
        out.resize(start + self.checked(offset, length)?, 0);
        self.fill(offset, &mut out[start..])
    }

    /// Like [`Self::read`], into a buffer that is used again.
    pub fn read_page(&self, offset: u64, length: u64) -> Result<Bytes> {
        if let Some(held) = self.held_from(offset).filter(|held| held.len() as u64 >= length) {
            return Ok(held.slice(..length as usize));
        }
        let mut bytes = self.spare.take(self.checked(offset, length)?);
        self.fill(offset, &mut bytes).map(|()| self.spare.lend(bytes))
    }

    fn checked(&self, offset: u64, length: u64) -> Result<usize> {
        if offset.checked_add(length).is_none_or(|end| end > self.bytes()) {
            return Err(corrupt(format_args!("it ends before the {length} bytes at {offset}")));
        }
        Ok(length as usize)
    }

    fn fill(&self, offset: u64, out: &mut [u8]) -> Result<()> {
        self.bytes_read.fetch_add(out.len() as u64, Relaxed);
        self.file.read_at(offset, out).inspect_err(|error| {
            if let Ok(mut failure) = self.failure.lock() {
                *failure = Some(error.clone());
            }
        })
    }

    /// The end of the file, in one read that usually holds the whole footer.
    pub fn tail(&self) -> Result<Vec<u8>> {
        let length = self.bytes().min(16 << 10);
        self.read(self.bytes() - length, length)
    }

    /// Why a file that does not end as its format does is refused. Both formats also start with their `magic`.
    pub fn wrong_ending(&self, magic: &[u8]) -> Error {
        let head = self.read(0, self.bytes().min(4)).unwrap_or_default();
        let other = [(&b"ORC"[..], "ORC"), (b"PAR1", "PARQUET")].into_iter().find(|(start, _)| head.starts_with(start));
        match other {
            _ if head.starts_with(magic) => Error::data("it is cut short or damaged: its footer is missing"),
            Some((_, word)) => Error::data("it has another format").with_help(format!("use a table STORED AS {word}")),
            None => Error::data("it has another format")
                .with_help("load it into a table of its own format, and copy that with INSERT ... SELECT"),
        }
    }

    /// Runs `work`, and puts the file's name on its error. The libraries panic on some kinds of damage, so a panic
    /// becomes such an error too.
    pub(super) fn guard<T>(&self, work: impl FnOnce() -> Result<T>) -> Result<T> {
        let result = panics::catch(work).unwrap_or_else(|panic| Err(corrupt(panic.message)));
        result.map_err(|error| match self.failure.lock().ok().and_then(|mut failure| failure.take()) {
            Some(failure) => failure,
            None if error.kind() == ErrorKind::Cancelled => error,
            None => error.context(&self.place),
        })
    }
}
