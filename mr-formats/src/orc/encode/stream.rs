//! A stream that is being written, and where each group of the row index starts in it.
//!
//! A group always starts a run, so a reader never has to pass values to get there, but for the bits of a byte.

use arrow_buffer::{BooleanBuffer, BooleanBufferBuilder};

use crate::orc::proto::StreamKind;
use crate::orc::runs::write_bits;

/// Not yet compressed.
pub struct StreamWriter {
    pub kind: StreamKind,
    pub bytes: Vec<u8>,
    pub starts: Vec<GroupStart>,
    layout: Layout,
}

/// What it takes to find a value, beyond a byte.
#[derive(Clone, Copy)]
pub enum Layout {
    /// A row index has nothing for it.
    Unindexed,
    Bytes,
    Runs,
    Bits,
}

#[derive(Clone, Copy, Default)]
pub struct GroupStart {
    pub byte: usize,
    bit: usize,
}

impl StreamWriter {
    pub fn new(kind: StreamKind, layout: Layout) -> Self {
        Self { kind, bytes: vec![], starts: vec![GroupStart::default()], layout }
    }

    pub fn end_group(&mut self) {
        self.starts.push(GroupStart { byte: self.bytes.len(), bit: 0 });
    }

    /// The numbers that follow those of the byte, if a row index has any for this stream.
    pub fn positions_within(&self, start: GroupStart) -> Option<Vec<u64>> {
        match self.layout {
            Layout::Unindexed => None,
            Layout::Bytes => Some(vec![]),
            Layout::Runs => Some(vec![0]),
            Layout::Bits => Some(vec![0, start.bit as u64]),
        }
    }
}

/// Booleans are kept as they are until the stripe ends, because a group may end within a byte.
pub struct BitWriter {
    bits: BooleanBufferBuilder,
    group_ends: Vec<usize>,
}

impl BitWriter {
    pub fn new() -> Self {
        Self { bits: BooleanBufferBuilder::new(0), group_ends: vec![] }
    }

    pub fn append(&mut self, bits: &BooleanBuffer) {
        self.bits.append_buffer(bits);
    }

    pub fn append_trues(&mut self, count: usize) {
        self.bits.append_n(count, true);
    }

    pub fn end_group(&mut self) {
        self.group_ends.push(self.bits.len());
    }

    pub fn memory(&self) -> usize {
        self.bits.len() / 8
    }

    pub fn finish(self, kind: StreamKind) -> StreamWriter {
        let (mut stream, bytes, mut written) = (StreamWriter::new(kind, Layout::Bits), self.bits.as_slice(), 0);
        for end in self.group_ends {
            write_bits(&bytes[written..end / 8], &mut stream.bytes);
            stream.starts.push(GroupStart { byte: stream.bytes.len(), bit: end % 8 });
            written = end / 8;
        }
        write_bits(&bytes[written..], &mut stream.bytes);
        stream
    }
}
