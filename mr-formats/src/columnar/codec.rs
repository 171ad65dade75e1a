//! Compressing a block that is whole in memory: a page of Parquet or a chunk of ORC.

use libdeflater::{CompressionLvl, Compressor};
use mr_core::{Error, Result};

#[derive(Clone, Copy, PartialEq)]
pub enum Codec {
    /// Without a header, as in ORC.
    Deflate,
    Gzip,
    Snappy,
    /// One bare block.
    Lz4,
    Zstd,
}

impl Codec {
    /// At its fastest level. Hive, too, puts speed first.
    pub fn compress(self, bytes: &[u8]) -> Result<Vec<u8>> {
        match self {
            Self::Deflate | Self::Gzip => {
                // Level 0, which the library calls its fastest, does not compress.
                let mut compressor = Compressor::new(CompressionLvl::new(1).expect("a level"));
                let mut out = vec![0; compressor.gzip_compress_bound(bytes.len())];
                let compress =
                    if self == Self::Gzip { Compressor::gzip_compress } else { Compressor::deflate_compress };
                let length = compress(&mut compressor, bytes, &mut out).map_err(Error::internal)?;
                out.truncate(length);
                Ok(out)
            }
            Self::Snappy => snap::raw::Encoder::new().compress_vec(bytes).map_err(Error::internal),
            Self::Lz4 => Ok(lz4_flex::block::compress(bytes)),
            Self::Zstd => zstd::bulk::compress(bytes, 1).map_err(Error::internal),
        }
    }
}
