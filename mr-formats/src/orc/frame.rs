//! What surrounds the streams: chunks of compression, and the end of a file.

use std::io::{self, Write};

use mr_core::{Error, Result};
use orc_rust::proto::{CompressionKind, Footer, Metadata, PostScript};
use prost::Message;

use super::MAGIC;

/// Hive's default for the most bytes in a chunk, before compression.
pub const CHUNK_BYTES: usize = 256 << 10;

/// Readers distrust the statistics of writers with known bugs. This version is the first without any that affect ours.
pub const WRITER_VERSION: u32 = 7;

/// Hive, too, puts speed first. Level 1 has fixed codes and gives much larger files.
const ZLIB_LEVEL: u32 = 2;

#[derive(Clone, Copy)]
pub struct Framing {
    pub codec: CompressionKind,
    pub chunk_bytes: usize,
    /// If not, chunks are framed but hold their bytes as they are, which every codec allows.
    pub compresses: bool,
}

impl Framing {
    /// Appends `bytes` as chunks, and returns the length of those.
    pub fn append(&self, bytes: &[u8], out: &mut Vec<u8>) -> Result<u64> {
        let start = out.len();
        if self.codec == CompressionKind::None {
            out.extend_from_slice(bytes);
            return Ok(bytes.len() as u64);
        }
        for chunk in bytes.chunks(self.chunk_bytes) {
            let packed = self.compresses.then(|| self.compress(chunk)).transpose().map_err(Error::internal)?;
            let packed = packed.filter(|packed| packed.len() < chunk.len());
            let body = packed.as_deref().unwrap_or(chunk);
            out.extend_from_slice(&(body.len() << 1 | usize::from(packed.is_none())).to_le_bytes()[..3]);
            out.extend_from_slice(body);
        }
        Ok((out.len() - start) as u64)
    }

    fn compress(&self, chunk: &[u8]) -> io::Result<Vec<u8>> {
        match self.codec {
            CompressionKind::Zlib => {
                let mut encoder = flate2::write::DeflateEncoder::new(vec![], flate2::Compression::new(ZLIB_LEVEL));
                encoder.write_all(chunk).and_then(|()| encoder.finish())
            }
            CompressionKind::Snappy => Ok(snap::raw::Encoder::new().compress_vec(chunk)?),
            CompressionKind::Lz4 => Ok(lz4_flex::block::compress(chunk)),
            CompressionKind::Zstd => zstd::bulk::compress(chunk, 1),
            CompressionKind::None | CompressionKind::Lzo => Ok(chunk.to_vec()),
        }
    }

    /// Appends all that follows the last stripe.
    pub fn append_tail(&self, statistics: &Metadata, footer: &Footer, out: &mut Vec<u8>) -> Result<()> {
        let postscript = PostScript {
            metadata_length: Some(self.append(&statistics.encode_to_vec(), out)?),
            footer_length: Some(self.append(&footer.encode_to_vec(), out)?),
            compression: Some(self.codec.into()),
            compression_block_size: Some(self.chunk_bytes as u64),
            version: vec![0, 12],
            writer_version: Some(WRITER_VERSION),
            stripe_statistics_length: None,
            magic: Some(MAGIC.into()),
        };
        out.extend(postscript.encode_to_vec());
        out.push(postscript.encoded_len() as u8);
        Ok(())
    }
}
