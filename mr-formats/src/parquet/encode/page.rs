//! The page that is being filled, and pages as they go into the file.

use arrow_buffer::BooleanBufferBuilder;
use mr_core::{Error, Result};
use parquet::basic::{Compression, Encoding};
use parquet::column::page::{CompressedPage, Page, PageWriter};
use parquet::file::writer::{SerializedPageWriter, TrackedWrite};
use parquet::schema::types::ColumnDescriptor;

use super::runs::{write_bits, write_numbers};
use crate::columnar::{Codec, Extremes};
use crate::parquet::lz4;
use crate::parquet::shred::{Leaf, Levels};

pub struct OpenPage {
    pub rows: usize,
    /// Values, and the places where a NULL or an empty list left none.
    pub slots: usize,
    pub values: usize,
    pub extremes: Extremes,
    /// One of these two has the values.
    pub plain: Vec<u8>,
    pub codes: Vec<u32>,
    /// The levels of a column that is not nested.
    present: BooleanBufferBuilder,
    definitions: Vec<u32>,
    repetitions: Vec<u32>,
}

/// With its header.
pub struct StoredPage {
    pub bytes: Vec<u8>,
    pub expanded_bytes: usize,
}

impl OpenPage {
    pub fn new() -> Self {
        Self {
            rows: 0,
            slots: 0,
            values: 0,
            extremes: Extremes::default(),
            plain: vec![],
            codes: vec![],
            present: BooleanBufferBuilder::new(0),
            definitions: vec![],
            repetitions: vec![],
        }
    }

    pub fn memory(&self) -> usize {
        self.plain.len()
            + self.present.len() / 8
            + 4 * (self.codes.len() + self.definitions.len() + self.repetitions.len())
    }

    /// Adds all but the values.
    pub fn add_levels(&mut self, leaf: &Leaf, rows: usize) {
        match &leaf.levels {
            Levels::Flat(Some(nulls)) => self.present.append_buffer(nulls.inner()),
            Levels::Flat(None) => self.present.append_n(rows, true),
            Levels::Nested { definitions, repetitions } => {
                self.definitions.extend(definitions);
                self.repetitions.extend(repetitions);
            }
        }
        self.rows += rows;
        self.slots = self.present.len() + self.definitions.len();
        self.values += leaf.values.len();
    }

    /// What a page starts with.
    pub fn encoded_levels(&self, leaf: &ColumnDescriptor) -> Vec<u8> {
        let mut out = Vec::with_capacity(self.memory() + 64);
        for (levels, highest) in [(&self.repetitions, leaf.max_rep_level()), (&self.definitions, leaf.max_def_level())]
        {
            if highest == 0 {
                continue;
            }
            let start = out.len() + 4;
            out.resize(start, 0);
            match self.present.is_empty() {
                true => write_numbers(levels, highest.ilog2() + 1, &mut out),
                false => write_bits(self.present.as_slice(), self.slots, &mut out),
            }
            let length = (out.len() - start) as u32;
            out[start - 4..start].copy_from_slice(&length.to_le_bytes());
        }
        out
    }
}

impl StoredPage {
    pub fn of_data(body: Vec<u8>, slots: usize, encoding: Encoding, codec: Compression) -> Result<Self> {
        Self::new(body, codec, |buf| Page::DataPage {
            buf,
            num_values: slots as u32,
            encoding,
            def_level_encoding: Encoding::RLE,
            rep_level_encoding: Encoding::RLE,
            statistics: None,
        })
    }

    pub fn of_dictionary(body: Vec<u8>, entries: usize, codec: Compression) -> Result<Self> {
        let num_values = entries as u32;
        Self::new(body, codec, |buf| Page::DictionaryPage {
            buf,
            num_values,
            encoding: Encoding::PLAIN,
            is_sorted: false,
        })
    }

    fn new(body: Vec<u8>, codec: Compression, page: impl FnOnce(bytes::Bytes) -> Page) -> Result<Self> {
        let length = body.len();
        let packed = match codec {
            Compression::SNAPPY => Codec::Snappy.compress(&body)?,
            Compression::GZIP(_) => Codec::Gzip.compress(&body)?,
            Compression::ZSTD(_) => Codec::Zstd.compress(&body)?,
            Compression::LZ4_RAW => Codec::Lz4.compress(&body)?,
            Compression::LZ4 => lz4::compress(&body),
            _ => body,
        };
        if i32::try_from(length.max(packed.len())).is_err() {
            return Err(Error::data("Parquet cannot hold a page of more than 2 GB"));
        }
        const HEADER_BYTES: usize = 64;
        let mut sink = TrackedWrite::new(Vec::with_capacity(HEADER_BYTES + packed.len()));
        let page = CompressedPage::new(page(packed.into()), length);
        let written = SerializedPageWriter::new(&mut sink).write_page(page).map_err(Error::internal)?;
        Ok(Self { bytes: sink.into_inner().map_err(Error::internal)?, expanded_bytes: written.uncompressed_size })
    }
}
