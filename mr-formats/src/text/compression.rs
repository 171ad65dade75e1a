//! Compressed text files, known by their extensions as in Hadoop.

use std::io::{self, BufRead, BufReader, Read, Write};

use flate2::Compression;
use mr_core::scan::FileFormat;
use mr_core::{Error, Result};

use super::stream::{Pieces, Stream};

/// The format property that asks for compressed output. It holds the name of a codec's class.
pub const CODEC_PROPERTY: &str = "skep.compression.codec";

const INPUT_BYTES: usize = 128 << 10;

/// Hadoop's snappy and lz4 readers have a buffer of 256 KB, which a block must fit even if it grows.
const WRITTEN_BLOCK_BYTES: usize = 128 << 10;

/// A longer block is taken for corruption, before memory is set aside for it.
const MAX_BLOCK_BYTES: usize = 256 << 20;

type Input = BufReader<Stream>;

pub struct Codec {
    pub extension: &'static str,
    /// In `org.apache.hadoop.io.compress`.
    classes: &'static [&'static str],
    reader: fn(Input) -> io::Result<Stream>,
    pub compressor: fn() -> io::Result<Box<dyn Compressor>>,
}

static CODECS: [Codec; 6] = [
    Codec {
        extension: ".gz",
        classes: &["GzipCodec"],
        reader: |input| Ok(Box::new(flate2::bufread::MultiGzDecoder::new(input))),
        compressor: || Ok(Box::new(flate2::write::GzEncoder::new(vec![], Compression::default()))),
    },
    Codec {
        extension: ".deflate",
        classes: &["DefaultCodec", "DeflateCodec"],
        reader: |input| Ok(Box::new(ZlibStreams(flate2::bufread::ZlibDecoder::new(input)))),
        compressor: || Ok(Box::new(flate2::write::ZlibEncoder::new(vec![], Compression::default()))),
    },
    Codec {
        extension: ".bz2",
        classes: &["BZip2Codec"],
        reader: |input| Ok(Box::new(bzip2::bufread::MultiBzDecoder::new(input))),
        compressor: || Ok(Box::new(bzip2::write::BzEncoder::new(vec![], bzip2::Compression::default()))),
    },
    Codec {
        extension: ".zst",
        classes: &["ZStandardCodec"],
        reader: |input| Ok(Box::new(zstd::Decoder::with_buffer(input)?)),
        compressor: || {
            let mut encoder = zstd::Encoder::new(vec![], zstd::DEFAULT_COMPRESSION_LEVEL)?;
            encoder.include_checksum(true)?;
            Ok(Box::new(encoder))
        },
    },
    Codec {
        extension: ".snappy",
        classes: &["SnappyCodec"],
        reader: |mut input| match input.fill_buf()?.starts_with(b"\xff\x06\0\0sNaPpY") {
            true => Ok(Box::new(snap::read::FrameDecoder::new(input))),
            false => Ok(read_blocks(input, |packed, out| Ok(snap::raw::Decoder::new().decompress(packed, out)?))),
        },
        compressor: || Ok(Box::new(BlockWriter(vec![], |block| Ok(snap::raw::Encoder::new().compress_vec(block)?)))),
    },
    Codec {
        extension: ".lz4",
        classes: &["Lz4Codec"],
        reader: |mut input| match input.fill_buf()?.starts_with(b"\x04\x22\x4d\x18") {
            true => Err(io::Error::other(
                Error::data("it was made by the lz4 tool, whose frames are not Hadoop's")
                    .with_help("unpack it, or compress it with gzip or zstd"),
            )),
            false => {
                Ok(read_blocks(input, |packed, out| lz4_flex::decompress_into(packed, out).map_err(io::Error::other)))
            }
        },
        compressor: || Ok(Box::new(BlockWriter(vec![], |block| Ok(lz4_flex::compress(block))))),
    },
];

impl Codec {
    pub fn of_path(path: &str) -> Option<&'static Self> {
        CODECS.iter().find(|codec| path.ends_with(codec.extension))
    }

    pub fn of_output(format: &FileFormat) -> Result<Option<&'static Self>> {
        let Some(class) = format.property(CODEC_PROPERTY) else { return Ok(None) };
        let name = class.rsplit('.').next().unwrap_or(class);
        let found = CODECS.iter().find(|codec| codec.classes.iter().any(|known| known.eq_ignore_ascii_case(name)));
        found.map(Some).ok_or_else(|| {
            let known: Vec<_> = CODECS.iter().map(|codec| codec.classes[0]).collect();
            Error::invalid(format!("skep does not have the codec {class}"))
                .with_help(format!("it has these of org.apache.hadoop.io.compress: {}", known.join(", ")))
        })
    }

    pub fn decompress(&self, stream: Stream) -> io::Result<Stream> {
        (self.reader)(BufReader::with_capacity(INPUT_BYTES, stream))
    }
}

/// Zlib streams end to end, as `hadoop fs -getmerge` leaves them.
struct ZlibStreams(flate2::bufread::ZlibDecoder<Input>);

impl Read for ZlibStreams {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        loop {
            let count = self.0.read(buffer)?;
            if count > 0 || buffer.is_empty() || self.0.get_mut().fill_buf()?.is_empty() {
                return Ok(count);
            }
            let input = std::mem::replace(self.0.get_mut(), BufReader::with_capacity(0, Box::new(io::empty())));
            self.0.reset(input);
        }
    }
}

/// Hadoop's framing, with lengths of four big-endian bytes: `(plain_length (packed_length packed)*)*`.
fn read_blocks(mut input: Input, unpack: fn(&[u8], &mut [u8]) -> io::Result<usize>) -> Stream {
    let read_length = |input: &mut Input| {
        let mut bytes = [0; 4];
        input.read_exact(&mut bytes)?;
        let length = u32::from_be_bytes(bytes) as usize;
        if length <= MAX_BLOCK_BYTES { Ok(length) } else { Err(io::Error::other("a block has an impossible length")) }
    };
    let mut packed = vec![];
    Pieces::stream(move |plain| {
        if input.fill_buf()?.is_empty() {
            return Ok(false);
        }
        plain.resize(read_length(&mut input)?, 0);
        let mut filled = 0;
        while filled < plain.len() {
            packed.resize(read_length(&mut input)?, 0);
            input.read_exact(&mut packed)?;
            filled += unpack(&packed, &mut plain[filled..])?;
        }
        Ok(true)
    })
}

/// Compresses into memory.
pub trait Compressor: Write + Send {
    /// What is ready, for the caller to take.
    fn output(&mut self) -> &mut Vec<u8>;

    fn end(&mut self) -> io::Result<()>;
}

macro_rules! compressor {
    ($encoder:ty, $end:ident) => {
        impl Compressor for $encoder {
            fn output(&mut self) -> &mut Vec<u8> {
                self.get_mut()
            }

            fn end(&mut self) -> io::Result<()> {
                self.$end()
            }
        }
    };
}

compressor!(flate2::write::GzEncoder<Vec<u8>>, try_finish);
compressor!(flate2::write::ZlibEncoder<Vec<u8>>, try_finish);
compressor!(bzip2::write::BzEncoder<Vec<u8>>, try_finish);
compressor!(zstd::Encoder<'static, Vec<u8>>, do_finish);

/// Writes what [`read_blocks`] reads.
struct BlockWriter(Vec<u8>, fn(&[u8]) -> io::Result<Vec<u8>>);

impl Write for BlockWriter {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let plain = &bytes[..bytes.len().min(WRITTEN_BLOCK_BYTES)];
        let packed = self.1(plain)?;
        self.0.extend([plain.len(), packed.len()].into_iter().flat_map(|length| (length as u32).to_be_bytes()));
        self.0.extend(packed);
        Ok(plain.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl Compressor for BlockWriter {
    fn output(&mut self) -> &mut Vec<u8> {
        &mut self.0
    }

    fn end(&mut self) -> io::Result<()> {
        Ok(())
    }
}
