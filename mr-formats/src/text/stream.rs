//! The bytes of a split, as UTF-8 text.

use std::io::{self, Cursor, Read};
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use mr_core::{Error, Result};
use mr_storage::ReadFile;

use super::ahead::read_ahead;
use super::compression::Codec;
use super::encoding::Charset;
use crate::source::Split;

/// Most lines end within this many bytes.
const PROBE_BYTES: u64 = 4096;
const MAX_PROBE_BYTES: u64 = 1 << 20;

/// A shorter file is unpacked in a few milliseconds, which is not worth a thread.
const READ_AHEAD_FROM_BYTES: u64 = 1 << 20;

/// An [`Error`] travels through it inside an [`io::Error`].
pub type Stream = Box<dyn Read>;

/// Bytes `range` of the split's file, which are all of it if it is compressed or has a `charset`.
pub fn open(split: &Split, range: Range<u64>, charset: Option<Charset>) -> Result<Stream> {
    let is_long = range.end - range.start >= READ_AHEAD_FROM_BYTES;
    // Counting the cores reads several files of the system's, which is too slow to do for each small input.
    let has_threads = || split.task.as_ref().is_some_and(|task| task.settings().threads() > 1);
    let codec = Codec::of_path(split.path).filter(|_| !range.is_empty());
    let stored = Box::new(FileRange { file: split.file.clone(), range, count: split.bytes_read.clone() });
    let stream = match codec {
        Some(codec) if is_long && has_threads() => read_ahead(|| codec.decompress(stored)),
        Some(codec) => codec.decompress(stored),
        None => Ok(stored as Stream),
    };
    let stream = stream.map_err(|error| failure(split.path, error))?;
    Ok(match charset {
        Some(charset) => charset.decode(stream),
        None => stream,
    })
}

/// All of a file, unpacked if its name has a codec's extension.
pub fn decompressed(file: Arc<dyn ReadFile>, path: &str) -> Result<Box<dyn Read>> {
    let codec = Codec::of_path(path).filter(|_| file.bytes() > 0);
    let stored = Box::new(FileRange { range: 0..file.bytes(), file, count: Arc::default() });
    match codec {
        Some(codec) => codec.decompress(stored).map_err(|error| failure(path, error)),
        None => Ok(stored),
    }
}

/// The storage's errors stay as they are, to be retried. Any other comes from a decoder.
pub fn failure(path: &str, error: io::Error) -> Error {
    match error.downcast::<Error>() {
        Ok(error) if error.message().contains(path) => error,
        Ok(error) => error.context(path),
        Err(error) => Error::data(format!("{path} is truncated or corrupt: {error}")),
    }
}

/// The first start of a line at or after `offset`, or `limit` if there is none before that.
pub fn line_start(file: &dyn ReadFile, offset: u64, limit: u64) -> Result<u64> {
    if offset == 0 || offset >= limit {
        return Ok(offset.min(limit));
    }
    let (mut at, mut size) = (offset - 1, PROBE_BYTES);
    while at + 1 < limit {
        let mut probe = vec![0; size.min(limit - at) as usize];
        file.read_at(at, &mut probe)?;
        // The last byte only tells whether a CR before it stands alone.
        let searched = probe.len() - 1;
        if let Some(end) = memchr::memchr2(b'\r', b'\n', &probe[..searched]) {
            return Ok(at + after_line_end(&probe, end) as u64);
        }
        (at, size) = (at + searched as u64, MAX_PROBE_BYTES.min(2 * size));
    }
    Ok(limit)
}

/// Where the next line starts, after the CR or LF at `end`.
pub fn after_line_end(text: &[u8], end: usize) -> usize {
    end + 1 + usize::from(text[end..].starts_with(b"\r\n"))
}

struct FileRange {
    file: Arc<dyn ReadFile>,
    range: Range<u64>,
    count: Arc<AtomicU64>,
}

impl Read for FileRange {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let length = self.range.end.saturating_sub(self.range.start).min(buffer.len() as u64);
        if length > 0 {
            self.file.read_at(self.range.start, &mut buffer[..length as usize]).map_err(io::Error::other)?;
            self.range.start += length;
            self.count.fetch_add(length, Relaxed);
        }
        Ok(length as usize)
    }
}

/// A stream from a function that fills an empty buffer with the next piece, or returns false at the end.
pub struct Pieces<F> {
    next: F,
    piece: Cursor<Vec<u8>>,
}

impl<F: FnMut(&mut Vec<u8>) -> io::Result<bool> + 'static> Pieces<F> {
    pub fn stream(next: F) -> Stream {
        Box::new(Self { next, piece: Cursor::default() })
    }
}

impl<F: FnMut(&mut Vec<u8>) -> io::Result<bool>> Read for Pieces<F> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while self.piece.position() == self.piece.get_ref().len() as u64 {
            self.piece.set_position(0);
            self.piece.get_mut().clear();
            if !(self.next)(self.piece.get_mut())? {
                break;
            }
        }
        self.piece.read(buffer)
    }
}
