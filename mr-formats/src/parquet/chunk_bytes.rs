//! A file's bytes as the library asks for them: a page's header, then the page, then the next header.

use std::io::{self, Read};
use std::sync::{Arc, Mutex, PoisonError};

use bytes::{Buf, Bytes};
use mr_core::Result;
use parquet::errors::{ParquetError, Result as ParquetResult};
use parquet::file::reader::{ChunkReader, Length};

use crate::columnar::Input;

/// Holds the header of a page, unless it has long statistics. Every read takes this much more than it was asked for.
const HEADER_BYTES: u64 = 256;

/// A chunk up to this size is read in one go. Its few pages would take several reads, each of which costs as much as
/// copying 10 KB.
const SMALL_CHUNK_BYTES: u64 = 32 << 10;

#[derive(Clone)]
pub struct ChunkBytes {
    input: Input,
    /// The last read, and its offset.
    last: Arc<Mutex<(u64, Bytes)>>,
}

impl ChunkBytes {
    pub fn new(input: &Input) -> Self {
        Self { input: input.clone(), last: Arc::default() }
    }

    pub fn of_chunk(input: &Input, offset: u64, length: u64) -> ParquetResult<Self> {
        let bytes = Self::new(input);
        if (1..=SMALL_CHUNK_BYTES).contains(&length) {
            bytes.get_bytes(offset, length.min(input.bytes().saturating_sub(offset)) as usize)?;
        }
        Ok(bytes)
    }

    /// At least `length` bytes from `offset` on.
    fn at_least(&self, offset: u64, length: u64) -> Result<Bytes> {
        let mut last = self.last.lock().unwrap_or_else(PoisonError::into_inner);
        if offset < last.0 || (offset - last.0).saturating_add(length) > last.1.len() as u64 {
            self.input.checked(offset, length)?;
            // The buffer goes back first, to be used again.
            last.1 = Bytes::new();
            *last = (offset, self.input.read_page(offset, (length + HEADER_BYTES).min(self.len() - offset))?);
        }
        Ok(last.1.slice((offset - last.0) as usize..))
    }
}

impl Length for ChunkBytes {
    fn len(&self) -> u64 {
        self.input.bytes()
    }
}

impl ChunkReader for ChunkBytes {
    type T = Onward;

    fn get_read(&self, offset: u64) -> ParquetResult<Onward> {
        Ok(Onward { file: self.clone(), ready: Bytes::new(), end: offset })
    }

    fn get_bytes(&self, offset: u64, length: usize) -> ParquetResult<Bytes> {
        let bytes = self.at_least(offset, length as u64).map_err(|error| ParquetError::External(error.into()))?;
        Ok(bytes.slice(..length))
    }
}

/// The file from an offset on.
pub struct Onward {
    file: ChunkBytes,
    ready: Bytes,
    /// The offset after `ready`.
    end: u64,
}

impl Read for Onward {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.ready.is_empty() && self.end < self.file.len() {
            self.ready = self.file.at_least(self.end, 1).map_err(io::Error::other)?;
            self.end += self.ready.len() as u64;
        }
        (&mut self.ready).reader().read(buffer)
    }
}
