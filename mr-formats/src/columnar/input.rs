//! The bytes of a file, and a fence around the library that decodes some of them.

use std::fmt::Display;
use std::ops::Range;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex};

use bytes::Bytes;
use mr_core::{Error, ErrorKind, Result, panics};
use mr_storage::ReadFile;

use super::Spare;
use crate::source::Split;

const TAIL_BYTES: u64 = 16 << 10;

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

/// Runs the Parquet library, which panics on some kinds of damage. A panic anywhere else is a bug of skep's.
pub fn in_library<T, E: Display>(work: impl FnOnce() -> Result<T, E>) -> Result<T> {
    panics::catch(work).map_err(|panic| corrupt(panic.message))?.map_err(corrupt)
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
    fn held_from(&self, offset: u64) -> Option<Bytes> {
        let (start, bytes) = self.held.as_ref()?;
        let skipped = offset.checked_sub(*start).filter(|&skipped| skipped < bytes.len() as u64)?;
        Some(bytes.slice(skipped as usize..))
    }

    pub fn bytes(&self) -> u64 {
        self.file.bytes()
    }

    pub fn read(&self, offset: u64, length: u64) -> Result<Vec<u8>> {
        let mut bytes = vec![0; self.checked(offset, length)?];
        self.fill(offset, &mut bytes).map(|()| bytes)
    }

    /// See [`ReadFile::prefetch`].
    pub fn prefetch(&self, ranges: &[Range<u64>]) {
        self.file.prefetch(ranges);
    }

    pub fn is_remote(&self) -> bool {
        self.file.is_remote()
    }

    /// Like [`Self::read`], into a buffer that is used again.
    pub fn read_page(&self, offset: u64, length: u64) -> Result<Bytes> {
        if let Some(held) = self.held_from(offset).filter(|held| held.len() as u64 >= length) {
            return Ok(held.slice(..length as usize));
        }
        let mut bytes = self.spare.take(self.checked(offset, length)?);
        self.fill(offset, &mut bytes).map(|()| self.spare.lend(bytes))
    }

    /// The length, if the file has these bytes.
    pub fn checked(&self, offset: u64, length: u64) -> Result<usize> {
        if offset.checked_add(length).is_none_or(|end| end > self.bytes()) {
            return Err(corrupt(format_args!("it ends before the {length} bytes at {offset}")));
        }
        Ok(length as usize)
    }

    pub fn fill(&self, offset: u64, out: &mut [u8]) -> Result<()> {
        if let Some(held) = self.held_from(offset).filter(|held| held.len() >= out.len()) {
            out.copy_from_slice(&held[..out.len()]);
            return Ok(());
        }
        self.bytes_read.fetch_add(out.len() as u64, Relaxed);
        self.file.read_at(offset, out).inspect_err(|error| {
            if let Ok(mut failure) = self.failure.lock() {
                *failure = Some(error.clone());
            }
        })
    }

    /// The same file, holding its end, which usually has the whole footer.
    pub fn with_tail(&self) -> Result<Self> {
        self.holding(self.bytes().saturating_sub(TAIL_BYTES), TAIL_BYTES)
    }

    /// What is held of the file's end.
    pub fn tail(&self) -> Bytes {
        self.held_from(self.bytes().saturating_sub(TAIL_BYTES)).unwrap_or_default()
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

    /// Runs `work`, and puts the file's name on its error.
    pub(super) fn guard<T>(&self, work: impl FnOnce() -> Result<T>) -> Result<T> {
        work().map_err(|error| match self.failure.lock().ok().and_then(|mut failure| failure.take()) {
            Some(failure) => failure,
            None if error.kind() == ErrorKind::Cancelled => error,
            None => error.context(&self.place),
        })
    }
}
