//! The pages of a column chunk, also where the library alone cannot read them.

use std::sync::Arc;

use parquet::basic::Compression;
use parquet::column::page::{Page, PageMetadata, PageReader};
use parquet::errors::Result;
use parquet::file::metadata::ColumnChunkMetaData;
use parquet::file::serialized_reader::SerializedPageReader;

use super::chunk_bytes::ChunkBytes;
use super::lz4;
use super::origin::Origin;
use crate::columnar::Input;

/// More than the header of any dictionary page.
const DICTIONARY_HEADER_BYTES: i64 = 100;

/// Ends with the chunk's last value, whatever its size in bytes is said to be.
struct Mended {
    pages: SerializedPageReader<ChunkBytes>,
    is_lz4: bool,
    values_left: i64,
}

pub fn open(input: &Input, chunk: &ColumnChunkMetaData, rows: usize, origin: Origin) -> Result<Box<dyn PageReader>> {
    let (offset, length) = chunk.byte_range();
    let bytes = Arc::new(ChunkBytes::of_chunk(input, offset, length)?);
    let is_lz4 = chunk.compression() == Compression::LZ4;
    if !is_lz4 && !origin.understates_chunks() {
        return Ok(Box::new(SerializedPageReader::new(bytes, chunk, rows, None)?));
    }
    let mut restated = chunk.clone().into_builder();
    if is_lz4 {
        restated = restated.set_compression(Compression::UNCOMPRESSED);
    }
    if origin.understates_chunks() {
        restated = restated.set_total_compressed_size(chunk.compressed_size().saturating_add(DICTIONARY_HEADER_BYTES));
    }
    let pages = SerializedPageReader::new(bytes, &restated.build()?, rows, None)?;
    Ok(Box::new(Mended { pages, is_lz4, values_left: chunk.num_values() }))
}

impl Mended {
    /// Counts the next page's values as read. Returns false if there is none.
    fn pass_page(&mut self) -> Result<bool> {
        let Some(next) = self.peek_next_page()? else { return Ok(false) };
        self.values_left -= next.num_levels.unwrap_or(0) as i64;
        Ok(true)
    }
}

impl PageReader for Mended {
    fn get_next_page(&mut self) -> Result<Option<Page>> {
        let page = if self.pass_page()? { self.pages.get_next_page()? } else { None };
        if self.is_lz4 { page.map(lz4::expand_page).transpose() } else { Ok(page) }
    }

    fn peek_next_page(&mut self) -> Result<Option<PageMetadata>> {
        if self.values_left > 0 { self.pages.peek_next_page() } else { Ok(None) }
    }

    fn skip_next_page(&mut self) -> Result<()> {
        if self.pass_page()? { self.pages.skip_next_page() } else { Ok(()) }
    }
}

impl Iterator for Mended {
    type Item = Result<Page>;

    fn next(&mut self) -> Option<Self::Item> {
        self.get_next_page().transpose()
    }
}
