//! Encoding one leaf of one row group into pages, with their index.
//!
//! Values go into a dictionary until that is full, or until the first page shows that it does not pay. Pages are
//! compressed as they end, and wait for the group's end, since the dictionary comes first in the file.

mod bounds;
mod page;
mod plain;
mod runs;

use std::mem::{replace, take};

use mr_core::column::BooleanBuffer;
use mr_core::{Error, Result};
use mr_java::Zone;
use parquet::basic::{Compression, Encoding, PageType, Type as Physical};
use parquet::file::metadata::{ColumnChunkMetaData, ColumnIndexBuilder, OffsetIndexBuilder, PageEncodingStats};
use parquet::file::page_index::column_index::ColumnIndexMetaData;
use parquet::file::page_index::offset_index::OffsetIndexMetaData;
use parquet::schema::types::ColumnDescPtr;

use self::page::{OpenPage, StoredPage};
use super::shred::Leaf;
use crate::columnar::{Dictionary, Extremes};

/// As in Java's writer. A page is the least that a reader can skip.
const PAGE_ROWS: usize = 20_000;

#[derive(Clone)]
pub struct Options {
    pub codec: Compression,
    pub has_dictionaries: bool,
    /// A page ends, and a dictionary is full, once it has this many.
    pub page_bytes: usize,
    pub zone: Zone,
}

pub struct ChunkWriter {
    leaf: ColumnDescPtr,
    options: Options,
    /// While it takes values.
    dictionary: Option<Dictionary>,
    /// The dictionary's page, and its number of values.
    entries: (Vec<u8>, usize),
    open: OpenPage,
    /// Each with its rows.
    pages: Vec<(StoredPage, usize)>,
    coded_pages: usize,
    stored_bytes: usize,
    slots: usize,
    values: usize,
    extremes: Extremes,
    index: ColumnIndexBuilder,
}

pub struct Chunk {
    pub pages: Vec<Vec<u8>>,
    pub metadata: ColumnChunkMetaData,
    pub column_index: ColumnIndexMetaData,
    pub offset_index: OffsetIndexMetaData,
}

impl ChunkWriter {
    pub fn new(leaf: ColumnDescPtr, options: Options) -> Self {
        Self {
            dictionary: (options.has_dictionaries && leaf.physical_type() != Physical::BOOLEAN)
                .then(Dictionary::default),
            entries: (vec![], 0),
            open: OpenPage::new(),
            pages: vec![],
            coded_pages: 0,
            stored_bytes: 0,
            slots: 0,
            values: 0,
            extremes: Extremes::default(),
            index: ColumnIndexBuilder::new(leaf.physical_type()),
            leaf,
            options,
        }
    }

    pub fn memory(&self) -> usize {
        self.stored_bytes
            + self.open.memory()
            + self.entries.0.len()
            + self.dictionary.as_ref().map_or(0, Dictionary::memory)
    }

    pub fn write(&mut self, leaf: &Leaf, rows: usize) -> Result<()> {
        let is_full = |(bytes, count): &(Vec<u8>, usize)| {
            bytes.len() >= self.options.page_bytes || count + leaf.values.len() > 1 << runs::MOST_WIDTH
        };
        if self.dictionary.is_some() && is_full(&self.entries) {
            self.end_page()?;
            self.dictionary = None;
        }
        self.open.add_levels(leaf, rows);
        match &mut self.dictionary {
            Some(dictionary) => {
                let firsts = dictionary.encode(&leaf.values, &mut self.open.codes);
                self.open.extremes.add(&firsts.in_section);
                plain::write(&firsts.ever, &self.leaf, &self.options.zone, &mut self.entries.0);
                self.entries.1 = dictionary.len();
            }
            None => {
                self.open.extremes.add(&leaf.values);
                plain::write(&leaf.values, &self.leaf, &self.options.zone, &mut self.open.plain);
            }
        }
        if self.open.rows >= PAGE_ROWS || self.open.memory() >= self.options.page_bytes {
            self.end_page()?;
        }
        Ok(())
    }

    fn code_width(&self) -> u32 {
        self.entries.1.max(2).next_power_of_two().ilog2()
    }

    /// Before the first page ends: turns its codes back into values if those are no longer.
    fn drop_useless_dictionary(&mut self) {
        let Some(dictionary) = &self.dictionary else { return };
        let (codes, entries, width) = (&self.open.codes, &self.entries.0, plain::width(&self.leaf));
        let length = |&code: &u32| width.unwrap_or_else(|| 4 + dictionary.string(code).len());
        if entries.len() + codes.len() * self.code_width() as usize / 8 < codes.iter().map(length).sum() {
            return;
        }
        for &code in codes {
            match width {
                Some(width) => self.open.plain.extend_from_slice(&entries[code as usize * width..][..width]),
                None => {
                    self.open.plain.extend_from_slice(&(dictionary.string(code).len() as u32).to_le_bytes());
                    self.open.plain.extend_from_slice(dictionary.string(code));
                }
            }
        }
        (self.dictionary, self.entries) = (None, (vec![], 0));
    }

    fn end_page(&mut self) -> Result<()> {
        if self.open.rows == 0 {
            return Ok(());
        } else if self.pages.is_empty() {
            self.drop_useless_dictionary();
        }
        let (page, width) = (replace(&mut self.open, OpenPage::new()), self.code_width());
        let (mut body, mut encoding) = (page.encoded_levels(&self.leaf), Encoding::PLAIN);
        if let Some(dictionary) = &mut self.dictionary {
            dictionary.end_section();
            body.push(width as u8);
            runs::write_numbers(&page.codes, width, &mut body);
            (encoding, self.coded_pages) = (Encoding::RLE_DICTIONARY, self.coded_pages + 1);
        } else if self.leaf.physical_type() == Physical::BOOLEAN {
            let bits = BooleanBuffer::collect_bool(page.values, |at| page.plain[at] != 0);
            body.extend_from_slice(&bits.values()[..page.values.div_ceil(8)]);
        } else {
            body.extend_from_slice(&page.plain);
        }
        let stored = StoredPage::of_data(body, page.slots, encoding, self.options.codec)?;
        self.stored_bytes += stored.bytes.len();
        self.pages.push((stored, page.rows));

        let nulls = (page.slots - page.values) as i64;
        match bounds::encoded(&page.extremes, &self.leaf) {
            Some([min, max]) => self.index.append(false, min, max, nulls),
            None if page.values == 0 => self.index.append(true, vec![], vec![], nulls),
            None => self.index.to_invalid(),
        }
        self.extremes.merge(&page.extremes);
        (self.slots, self.values) = (self.slots + page.slots, self.values + page.values);
        Ok(())
    }

    /// For a chunk that starts at `offset` in the file.
    pub fn finish(mut self, offset: u64) -> Result<Chunk> {
        self.end_page()?;
        let ((entries, count), codec) = (take(&mut self.entries), self.options.codec);
        let dictionary =
            (self.coded_pages > 0).then(|| StoredPage::of_dictionary(entries, count, codec)).transpose()?;
        let start = offset.cast_signed();
        let data_start = start + dictionary.as_ref().map_or(0, |page| page.bytes.len() as i64);
        let (mut offsets, mut end) = (OffsetIndexBuilder::new(), data_start);
        for (page, rows) in &self.pages {
            offsets.append_offset_and_size(end, page.bytes.len() as i32);
            offsets.append_row_count(*rows as i64);
            end += page.bytes.len() as i64;
        }
        let kinds = [
            (PageType::DICTIONARY_PAGE, Encoding::PLAIN, usize::from(dictionary.is_some())),
            (PageType::DATA_PAGE, Encoding::RLE_DICTIONARY, self.coded_pages),
            (PageType::DATA_PAGE, Encoding::PLAIN, self.pages.len() - self.coded_pages),
        ];
        let kinds = kinds.into_iter().filter(|(.., count)| *count > 0);
        let kinds =
            kinds.map(|(page_type, encoding, count)| PageEncodingStats { page_type, encoding, count: count as i32 });
        let pages: Vec<_> = dictionary.into_iter().chain(self.pages.into_iter().map(|(page, _)| page)).collect();
        let metadata = ColumnChunkMetaData::builder(self.leaf.clone())
            .set_compression(codec)
            .set_encodings(kinds.clone().map(|kind| kind.encoding).chain([Encoding::RLE]).collect())
            .set_page_encoding_stats(kinds.collect())
            .set_num_values(self.slots as i64)
            .set_total_compressed_size(end - start)
            .set_total_uncompressed_size(pages.iter().map(|page| page.expanded_bytes as i64).sum())
            .set_dictionary_page_offset((data_start > start).then_some(start))
            .set_data_page_offset(data_start)
            .set_statistics(bounds::statistics(&self.extremes, (self.slots - self.values) as u64, &self.leaf));
        let column_index = if self.index.valid() { self.index.build() } else { Ok(ColumnIndexMetaData::NONE) };
        Ok(Chunk {
            pages: pages.into_iter().map(|page| page.bytes).collect(),
            metadata: metadata.build().map_err(Error::internal)?,
            column_index: column_index.map_err(Error::internal)?,
            offset_index: offsets.build(),
        })
    }
}
