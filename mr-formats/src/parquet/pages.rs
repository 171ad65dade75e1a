//! The pages of a column chunk, also where the library alone cannot read them.

use std::sync::Arc;

use parquet::basic::Compression;
use parquet::column::page::{Page, PageMetadata, PageReader};
use parquet::errors::{ParquetError, Result};
use parquet::file::metadata::ColumnChunkMetaData;
use parquet::file::serialized_reader::SerializedPageReader;

use super::lz4;
use super::origin::Origin;
use crate::columnar::Input;

/// More than the header of any dictionary page.
const DICTIONARY_HEADER_BYTES: i64 = 100;

/// A chunk up to this size is read in one go. Its few pages and their headers would take several reads, each of which
/// costs as much as copying 10 KB.
const SMALL_CHUNK_BYTES: u64 = 32 << 10;

/// Ends with the chunk's last value, whatever its size in bytes is said to be.
struct Mended {
    pages: SerializedPageReader<Input>,
    is_lz4: bool,
    values_left: i64,
}

pub fn open(
    input: &Arc<Input>,
    chunk: &ColumnChunkMetaData,
    rows: usize,
    origin: Origin,
) -> Result<Box<dyn PageReader>> {
    let input = &match chunk.byte_range() {
        (offset, length @ 1..=SMALL_CHUNK_BYTES) => {
            Arc::new(input.holding(offset, length).map_err(|error| ParquetError::External(error.into()))?)
        }
        _ => input.clone(),
    };
    let is_lz4 = chunk.compression() == Compression::LZ4;
    if !is_lz4 && !origin.understates_chunks() {
        return Ok(Box::new(SerializedPageReader::new(input.clone(), chunk, rows, None)?));
    }
    let mut restated = chunk.clone().into_builder();
    if is_lz4 {
        restated = restated.set_compression(Compression::UNCOMPRESSED);
    }
    if origin.understates_chunks() {
        restated = restated.set_total_compressed_size(chunk.compressed_size().saturating_add(DICTIONARY_HEADER_BYTES));
    }
    let pages = SerializedPageReader::new(input.clone(), &restated.build()?, rows, None)?;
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
