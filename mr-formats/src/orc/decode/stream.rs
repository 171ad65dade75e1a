//! The bytes of one stream, read and expanded a piece at a time.

use std::ops::Range;

use arrow_buffer::Buffer;
use bytes::Bytes;
use mr_core::{Error, Result};

use super::Seek;
use crate::columnar::{Input, corrupt};
use crate::orc::frame::{Framing, HEADER_BYTES};

/// So many bytes of any content follow a window, so that decoders can load whole words at its end.
pub const PADDING: usize = 80;

/// An uncompressed stream is read in pieces of this size. Those of a dozen streams still fit the cache.
const PIECE_BYTES: usize = 64 << 10;

/// A stream's last chunk is first given so many times its size to expand in. Most are far from full.
const LIKELY_GROWTH: usize = 8;

pub struct Stream {
    input: Input,
    framing: Framing,
    place: Range<u64>,
    /// In the file, the first byte that is not in `block`.
    next: u64,
    /// That of the chunk at `next`, if it was read with the chunk before.
    next_header: Option<[u8; HEADER_BYTES]>,
    block: Buffer,
    /// The part of `block` that is yet to be taken.
    unread: Range<usize>,
    /// Where the last chunk in `block` starts, in the file and in `block`.
    last_chunk: Option<(u64, usize)>,
}

pub fn cut_short() -> Error {
    corrupt("a stream ends before its last value")
}

impl Stream {
    pub fn new(input: Input, framing: Framing, place: Range<u64>) -> Self {
        let (next, block) = (place.start, Buffer::from_vec(vec![0_u8; PADDING]));
        Self { input, framing, place, next, next_header: None, block, unread: 0..0, last_chunk: None }
    }

    /// The next bytes with their padding, and how many they are: at least `wanted`, or else all that are left.
    #[inline(always)]
    pub fn window(&mut self, wanted: usize) -> Result<(&[u8], usize)> {
        if self.unread.len() < wanted && self.next < self.place.end {
            self.refill(wanted)?;
        }
        Ok((&self.block[self.unread.start..], self.unread.len()))
    }

    /// Passes bytes of the last window.
    #[inline(always)]
    pub fn advance(&mut self, bytes: usize) {
        self.unread.start += bytes;
    }

    /// A block whose first bytes are the next `length` of the stream.
    pub fn take(&mut self, length: usize) -> Result<Buffer> {
        if self.window(length)?.1 < length {
            return Err(cut_short());
        }
        let block = self.block.slice(self.unread.start);
        self.advance(length);
        Ok(block)
    }

    pub fn skip(&mut self, mut length: usize) -> Result<()> {
        while length > self.unread.len() {
            length -= self.unread.len();
            self.unread.start = self.unread.end;
            if !self.framing.has_chunks() {
                self.unread = 0..0;
                self.next = self
                    .next
                    .checked_add(length as u64)
                    .filter(|&next| next <= self.place.end)
                    .ok_or_else(cut_short)?;
                return Ok(());
            } else if self.window(1)?.1 == 0 {
                return Err(cut_short());
            }
        }
        self.advance(length);
        Ok(())
    }

    /// All of a stream that holds a message.
    pub fn into_bytes(mut self) -> Result<Bytes> {
        let (bytes, length) = self.window(usize::MAX)?;
        Ok(Bytes::copy_from_slice(&bytes[..length]))
    }

    #[inline(never)]
    fn refill(&mut self, wanted: usize) -> Result<()> {
        let (mut bytes, length) =
            if self.framing.has_chunks() { self.with_chunks(wanted)? } else { self.piece(wanted)? };
        bytes.resize(bytes.len().max(length + PADDING), 0);
        (self.block, self.unread) = (self.input.spare.lend(bytes).into(), 0..length);
        Ok(())
    }

    /// What is unread is read again, which costs no more than copying it.
    fn piece(&mut self, wanted: usize) -> Result<(Vec<u8>, usize)> {
        let start = self.next - self.unread.len() as u64;
        let length = self.input.checked(start, (self.place.end - start).min(wanted.max(PIECE_BYTES) as u64))?;
        self.block = Buffer::default();
        let mut bytes = self.input.spare.take(length + PADDING);
        self.input.fill(start, &mut bytes[..length])?;
        self.next = start + length as u64;
        Ok((bytes, length))
    }

    /// What is unread, and then as many chunks as it takes.
    fn with_chunks(&mut self, wanted: usize) -> Result<(Vec<u8>, usize)> {
        let (mut bytes, mut length) = (vec![], self.unread.len());
        while length < wanted && self.next < self.place.end {
            self.last_chunk = Some((self.next, length));
            let (chunk, is_original) = self.next_chunk()?;
            let mut room = match self.framing.chunk_bytes {
                _ if is_original => chunk.len(),
                most if self.next == self.place.end => most.min(LIKELY_GROWTH * chunk.len()),
                most => most,
            };
            if bytes.is_empty() {
                bytes = self.input.spare.take(length + room + PADDING);
                bytes[..length].copy_from_slice(&self.block[self.unread.clone()]);
            }
            length += loop {
                bytes.resize(bytes.len().max(length + room + PADDING), 0);
                let out = &mut bytes[length..length + room];
                if is_original {
                    out.copy_from_slice(&chunk);
                    break room;
                }
                match self.framing.expand(&chunk, out) {
                    Some(expanded) => break expanded,
                    None if room < self.framing.chunk_bytes => room = self.framing.chunk_bytes,
                    None => return Err(corrupt(format_args!("a chunk is not valid {:?}", self.framing.codec))),
                }
            };
        }
        Ok((bytes, length))
    }

    /// Its body, and whether that is stored as it is.
    fn next_chunk(&mut self) -> Result<(Bytes, bool)> {
        let header = match self.next_header.take() {
            Some(header) => header,
            None => *self.input.read_page(self.next, HEADER_BYTES as u64)?.first_chunk().ok_or_else(cut_short)?,
        };
        let (length, is_original) = Framing::read_header(header);
        let start = self.next + HEADER_BYTES as u64;
        self.next = Some(start + length as u64).filter(|&end| end <= self.place.end).ok_or_else(cut_short)?;
        let mut body = self.input.read_page(start, (self.next + HEADER_BYTES as u64).min(self.place.end) - start)?;
        self.next_header = body.split_off(length).first_chunk().copied();
        Ok((body, is_original))
    }
}

impl Seek for Stream {
    fn positions(&self) -> usize {
        self.framing.byte_positions()
    }

    fn seek(&mut self, positions: &[u64]) -> Result<()> {
        let offset = self.place.start.checked_add(positions[0]).filter(|&offset| offset <= self.place.end);
        let (offset, within) = (offset.ok_or_else(cut_short)?, positions.get(1).map_or(0, |&within| within as usize));
        match self.last_chunk {
            Some((chunk, start)) if chunk == offset => self.unread.start = start,
            None if (self.next.saturating_sub(self.unread.end as u64)..self.next).contains(&offset) => {
                self.unread.start = self.unread.end - (self.next - offset) as usize;
            }
            _ => (self.next, self.next_header, self.unread, self.last_chunk) = (offset, None, 0..0, None),
        }
        self.skip(within)
    }
}
