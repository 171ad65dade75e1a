//! What surrounds the streams: chunks of compression, and the end of a file.

use libdeflater::Decompressor;
use mr_core::Result;
use prost::Message;

use super::MAGIC;
use super::proto::{CompressionKind, Footer, Metadata, PostScript};
use crate::columnar::{Codec, snappy};

/// Hive's default for the most bytes in a chunk, before compression.
pub const CHUNK_BYTES: usize = 256 << 10;

/// A chunk's length, and below that a bit that says whether it is stored as it is.
pub const HEADER_BYTES: usize = 3;

/// Readers distrust the statistics of writers with known bugs. This version is the first without any that affect ours.
pub const WRITER_VERSION: u32 = 7;

/// A shorter chunk is not worth starting a codec for.
const LEAST_COMPRESSED_BYTES: usize = 32;

#[derive(Clone, Copy)]
pub struct Framing {
    pub codec: CompressionKind,
    pub chunk_bytes: usize,
}

/// Where the chunks of a stream start, and where the last one ends.
pub struct ChunkOffsets(Vec<u64>);

impl Framing {
    pub fn has_chunks(&self) -> bool {
        self.codec != CompressionKind::None
    }

    /// A row index finds a byte by its offset, or by that of its chunk and its own within that.
    pub fn byte_positions(&self) -> usize {
        1 + usize::from(self.has_chunks())
    }

    pub fn push_byte_position(&self, chunks: &ChunkOffsets, byte: usize, positions: &mut Vec<u64>) {
        match self.has_chunks() {
            true => positions.extend([chunks.0[byte / self.chunk_bytes], (byte % self.chunk_bytes) as u64]),
            false => positions.push(byte as u64),
        }
    }

    /// The length, and whether the chunk is stored as it is.
    pub fn read_header([low, middle, high]: [u8; HEADER_BYTES]) -> (usize, bool) {
        (u32::from_le_bytes([low, middle, high, 0]) as usize >> 1, low & 1 == 1)
    }

    /// Returns the expanded length. Fails if the chunk is damaged or does not fit.
    pub fn expand(&self, chunk: &[u8], out: &mut [u8]) -> Option<usize> {
        match self.codec {
            CompressionKind::Zlib => Decompressor::new().deflate_decompress(chunk, out).ok(),
            CompressionKind::Snappy => snappy::expand_into(chunk, snappy::Content::Mixed, out),
            CompressionKind::Lzo => lzokay::decompress::decompress(chunk, out).ok(),
            CompressionKind::Lz4 => lz4_flex::block::decompress_into(chunk, out).ok(),
            CompressionKind::Zstd => zstd::bulk::decompress_to_buffer(chunk, out).ok(),
            CompressionKind::None => None,
        }
    }

    /// Appends `bytes` as chunks.
    pub fn append(&self, bytes: &[u8], out: &mut Vec<u8>) -> Result<ChunkOffsets> {
        let codec = match self.codec {
            CompressionKind::Zlib => Codec::Deflate,
            CompressionKind::Snappy => Codec::Snappy,
            CompressionKind::Lz4 => Codec::Lz4,
            CompressionKind::Zstd => Codec::Zstd,
            CompressionKind::Lzo => unreachable!("no table property chooses LZO"),
            CompressionKind::None => {
                out.extend_from_slice(bytes);
                return Ok(ChunkOffsets(vec![bytes.len() as u64]));
            }
        };
        let (start, mut offsets) = (out.len(), vec![0]);
        for chunk in bytes.chunks(self.chunk_bytes) {
            let packed = (chunk.len() >= LEAST_COMPRESSED_BYTES).then(|| codec.compress(chunk)).transpose()?;
            let packed = packed.filter(|packed| packed.len() < chunk.len());
            let body = packed.as_deref().unwrap_or(chunk);
            out.extend_from_slice(&(body.len() << 1 | usize::from(packed.is_none())).to_le_bytes()[..HEADER_BYTES]);
            out.extend_from_slice(body);
            offsets.push((out.len() - start) as u64);
        }
        Ok(ChunkOffsets(offsets))
    }

    /// Returns how many bytes it has appended.
    pub fn append_message(&self, message: &impl Message, out: &mut Vec<u8>) -> Result<u64> {
        Ok(self.append(&message.encode_to_vec(), out)?.end())
    }

    /// Appends all that follows the last stripe.
    pub fn append_tail(&self, statistics: &Metadata, footer: &Footer, out: &mut Vec<u8>) -> Result<()> {
        let postscript = PostScript {
            metadata_length: Some(self.append_message(statistics, out)?),
            footer_length: Some(self.append_message(footer, out)?),
            compression: Some(self.codec.into()),
            compression_block_size: Some(self.chunk_bytes as u64),
            version: vec![0, 12],
            writer_version: Some(WRITER_VERSION),
            magic: Some(MAGIC.into()),
        };
        out.extend(postscript.encode_to_vec());
        out.push(postscript.encoded_len() as u8);
        Ok(())
    }
}

impl ChunkOffsets {
    pub fn end(&self) -> u64 {
        self.0[self.0.len() - 1]
    }
}
