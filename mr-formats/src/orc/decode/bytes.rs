//! Runs of bytes, and booleans packed into those.

use arrow_buffer::{BooleanBuffer, Buffer};
use mr_core::Result;

use super::Seek;
use super::stream::{Stream, cut_short};

/// A header and the most literals.
const MAX_RUN_BYTES: usize = 1 + 128;

pub struct ByteRuns {
    stream: Stream,
    /// What is left of the last run.
    rest: Vec<u8>,
}

impl ByteRuns {
    pub fn new(stream: Stream) -> Self {
        Self { stream, rest: vec![] }
    }

    pub fn append(&mut self, count: usize, out: &mut Vec<u8>) -> Result<()> {
        let end = out.len().saturating_add(count);
        out.append(&mut self.rest);
        while out.len() < end {
            let (bytes, length) = self.stream.window(MAX_RUN_BYTES)?;
            let size = match bytes[0] {
                header @ ..0x80 => {
                    out.resize(out.len() + usize::from(header) + 3, bytes[1]);
                    2
                }
                header => {
                    let size = 1 + usize::from(header.wrapping_neg());
                    out.extend_from_slice(bytes.get(1..size).ok_or_else(cut_short)?);
                    size
                }
            };
            if size > length {
                return Err(cut_short());
            }
            self.stream.advance(size);
        }
        self.rest.extend(out.drain(end..));
        Ok(())
    }
}

impl Seek for ByteRuns {
    fn positions(&self) -> usize {
        self.stream.positions() + 1
    }

    fn seek(&mut self, positions: &[u64]) -> Result<()> {
        let (byte, within) = positions.split_at(self.stream.positions());
        self.stream.seek(byte)?;
        self.rest.clear();
        self.append(within[0] as usize, &mut vec![])
    }
}

pub struct Bits {
    bytes: ByteRuns,
    /// The last byte, and how many of its bits have been taken, if only some have.
    partial: Option<(u8, usize)>,
}

impl Bits {
    pub fn new(stream: Stream) -> Self {
        Self { bytes: ByteRuns::new(stream), partial: None }
    }

    pub fn read(&mut self, count: usize) -> Result<BooleanBuffer> {
        let (mut bytes, offset) = self.partial.map_or((vec![], 0), |(byte, taken)| (vec![byte], taken));
        let end = offset + count;
        self.bytes.append(end.div_ceil(8) - bytes.len(), &mut bytes)?;
        self.partial = bytes.get(end / 8).map(|&byte| (byte, end % 8));
        // ORC has the highest bit first, and Arrow the lowest.
        bytes.iter_mut().for_each(|byte| *byte = byte.reverse_bits());
        Ok(BooleanBuffer::new(Buffer::from_vec(bytes), offset, count))
    }
}

impl Seek for Bits {
    fn positions(&self) -> usize {
        self.bytes.positions() + 1
    }

    fn seek(&mut self, positions: &[u64]) -> Result<()> {
        let (byte, within) = positions.split_at(self.bytes.positions());
        self.bytes.seek(byte)?;
        self.partial = None;
        self.read(within[0].min(8) as usize).map(drop)
    }
}
