//! Decoding just the picked rows of a column that is not nested.
//!
//! The library decodes every row, though most scans keep few. Here it only finds the pages. A page that holds no wanted
//! row is not read, and within a page any row can be reached: through `runs` for dictionary indexes, and through `plain`
//! for the values themselves. Other encodings are left to the library.

mod levels;
mod plain;
mod runs;
#[cfg(test)]
mod tests;

use std::collections::VecDeque;
use std::ops::Range;

use arrow_buffer::Buffer;
use mr_core::vector::widest;
use mr_core::{BATCH_ROWS, Column, Result, column};
use parquet::basic::{Compression, Encoding};
use parquet::column::page::{Page as StoredPage, PageReader};
use parquet::file::metadata::ColumnChunkMetaData;

use self::plain::{Kind, Plain};
use self::runs::Runs;
use super::origin::Origin;
use super::pages;
use crate::columnar::snappy::Content;
use crate::columnar::{Convert, Input, Picker, Places, Presence, Spare, Stored, corrupt, in_library, snappy};
use crate::filters::Codes;

/// A dictionary up to this long is converted to the table's type once. Longer ones repeat too few of their values.
const CONVERTED_ENTRIES: usize = BATCH_ROWS;

/// So is a longer one of strings, or under a filter, if its values are taken so many times on average.
const LEAST_REPEATS: usize = 4;

struct FlatColumn {
    stored_pages: Box<dyn PageReader>,
    /// Such pages come as they are in the file.
    is_snappy: bool,
    is_optional: bool,
    is_readable: bool,
    spare: Spare,
    kind: Kind,
    rows: usize,
    /// The first row of the next of `stored_pages`.
    next_row: usize,
    /// Those that hold the rows last asked for.
    pages: VecDeque<Page>,
    dictionary: Plain,
    converted_dictionary: Option<Column>,
}

struct Page {
    rows: Range<usize>,
    presence: Option<Presence>,
    values: Values,
}

/// One for each row that is not NULL.
enum Values {
    Plain(Plain),
    Indexes(Runs),
}

/// Nothing if the column's type is left to the library.
pub fn picker(
    input: &Input,
    chunk: &ColumnChunkMetaData,
    rows: usize,
    stored: &Stored,
    origin: Origin,
) -> Result<Option<Box<dyn Picker>>> {
    let Some(kind) = Kind::of(chunk.column_descr(), stored) else { return Ok(None) };
    let is_snappy = chunk.compression() == Compression::SNAPPY;
    let codec = if is_snappy { Compression::UNCOMPRESSED } else { chunk.compression() };
    let chunk = chunk.clone().into_builder().set_compression(codec).build().map_err(corrupt)?;
    Ok(Some(Box::new(FlatColumn {
        stored_pages: in_library(|| pages::open(input, &chunk, rows, origin))?,
        is_snappy,
        is_optional: chunk.column_descr().max_def_level() > 0,
        is_readable: true,
        spare: input.spare.clone(),
        kind,
        rows,
        next_row: 0,
        pages: VecDeque::new(),
        dictionary: Plain::new(kind, Buffer::default(), 0)?,
        converted_dictionary: None,
    })))
}

impl Picker for FlatColumn {
    fn pick(&mut self, rows: Range<usize>, picked: Option<&[u32]>, convert: Convert) -> Result<Option<Column>> {
        if !self.load(&rows, convert)? {
            return Ok(None);
        }
        if matches!(self.kind, Kind::Bytes) && self.repeats_values(picked) {
            self.convert_dictionary(convert);
        }
        let mut parts = self.each_page(rows, picked, |page, places| self.read_rows(page, places, convert))?;
        if parts.len() == 1 { Ok(parts.pop()) } else { column::concat(&parts).map(Some) }
    }

    fn dictionary(&mut self, rows: Range<usize>, picked: Option<&[u32]>, convert: Convert) -> Result<Option<Column>> {
        let is_coded = |page: &Page| matches!(page.values, Values::Indexes(_));
        if !self.load(&rows, convert)? || !self.pages.iter().all(is_coded) {
            return Ok(None);
        }
        if self.repeats_values(picked) {
            self.convert_dictionary(convert);
        }
        Ok(self.converted_dictionary.clone())
    }

    fn codes(&mut self, rows: Range<usize>, picked: Option<&[u32]>) -> Result<Vec<Codes>> {
        self.each_page(rows, picked, |page, rows| {
            let Values::Indexes(runs) = &page.values else { unreachable!("all pages are coded") };
            Ok(match (&page.presence, rows) {
                (None, _) => Codes::All(self.read_indexes(runs, rows)?),
                (Some(presence), Places::Span(span)) => {
                    let (present, places) = presence.values_of(span);
                    Codes::OfValues(self.read_indexes(runs, &places)?, present)
                }
                (Some(presence), Places::Listed(_)) => {
                    let (nulls, places) = presence.places(rows);
                    Codes::WithNulls(self.read_indexes(runs, &Places::Listed(&places))?, nulls.into_inner())
                }
            })
        })
    }
}

impl FlatColumn {
    /// Gets ready to read `rows`. Returns false once it has met a page in another encoding.
    fn load(&mut self, rows: &Range<usize>, convert: Convert) -> Result<bool> {
        self.is_readable = self.is_readable && self.load_pages(rows)?;
        if self.is_readable && self.dictionary.count <= CONVERTED_ENTRIES {
            self.convert_dictionary(convert);
        }
        Ok(self.is_readable)
    }

    /// Whether reading like this meets each value of the dictionary many times over.
    fn repeats_values(&self, picked: Option<&[u32]>) -> bool {
        picked.is_none() && self.dictionary.count * LEAST_REPEATS <= self.rows
    }

    fn convert_dictionary(&mut self, convert: Convert) {
        if self.converted_dictionary.is_none() && self.dictionary.count > 0 {
            self.converted_dictionary = Some(convert(&self.dictionary.read(&Places::Span(0..self.dictionary.count))));
        }
    }

    /// Calls `read` with each page's share of the picked rows.
    fn each_page<T>(
        &self,
        rows: Range<usize>,
        picked: Option<&[u32]>,
        read: impl Fn(&Page, &Places) -> Result<T>,
    ) -> Result<Vec<T>> {
        let read_share = |page: &Page| {
            let shared = rows.start.max(page.rows.start)..rows.end.min(page.rows.end);
            let in_page = |row: usize| row - page.rows.start;
            let listed: Option<Vec<u32>> = picked.map(|picked| {
                let before = |end| picked.partition_point(|&row| rows.start + (row as usize) < end);
                let shift = rows.start.wrapping_sub(page.rows.start) as u32;
                picked[before(shared.start)..before(shared.end)].iter().map(|row| row.wrapping_add(shift)).collect()
            });
            let all = Places::Span(in_page(shared.start)..in_page(shared.end));
            read(page, &listed.as_deref().map_or(all, Places::Listed))
        };
        self.pages.iter().map(read_share).collect()
    }

    /// Returns false at a page in another encoding.
    fn load_pages(&mut self, rows: &Range<usize>) -> Result<bool> {
        let miscounted = || corrupt("the footer gives another number of rows");
        self.pages.retain(|page| page.rows.end > rows.start);
        while self.next_row < rows.end {
            let next = in_library(|| self.stored_pages.peek_next_page())?.ok_or_else(miscounted)?;
            let count = next.num_levels.unwrap_or(0);
            if count > self.rows - self.next_row {
                return Err(miscounted());
            }
            let page_rows = self.next_row..self.next_row + count;
            self.next_row = page_rows.end;
            if !next.is_dict && (count == 0 || page_rows.end <= rows.start) {
                in_library(|| self.stored_pages.skip_next_page())?;
                continue;
            }
            let stored = in_library(|| self.stored_pages.get_next_page())?.ok_or_else(miscounted)?;
            if !self.load_page(stored, page_rows)? {
                return Ok(false);
            }
        }
        Ok(true)
    }

    fn load_page(&mut self, stored: StoredPage, rows: Range<usize>) -> Result<bool> {
        let too_short = || corrupt("a page is cut short");
        let split = |bytes: &Buffer, at: usize| match at <= bytes.len() {
            true => Ok((bytes.slice_with_length(0, at), bytes.slice(at))),
            false => Err(too_short()),
        };
        let is_plain = stored.is_dictionary_page() || stored.encoding() == Encoding::PLAIN;
        let content = if is_plain && !matches!(self.kind, Kind::Bytes) { Content::Numbers } else { Content::Mixed };
        let expand =
            |bytes: Buffer| if self.is_snappy { snappy::decompress(&bytes, content, &self.spare) } else { Ok(bytes) };
        let (levels, bytes, encoding) = match stored {
            StoredPage::DictionaryPage { .. } if self.dictionary.count > 0 => {
                return Err(corrupt("a column has two dictionaries"));
            }
            StoredPage::DictionaryPage { buf, num_values, encoding, .. } => {
                self.dictionary = Plain::new(self.kind, expand(buf.into())?, num_values as usize)?;
                return Ok(matches!(encoding, Encoding::PLAIN | Encoding::PLAIN_DICTIONARY));
            }
            StoredPage::DataPage { buf, encoding, .. } if !self.is_optional => {
                (Buffer::default(), expand(buf.into())?, encoding)
            }
            StoredPage::DataPage { buf, encoding, def_level_encoding: Encoding::RLE, .. } => {
                let bytes = expand(buf.into())?;
                let length = u32::from_le_bytes(*bytes.first_chunk().ok_or_else(too_short)?);
                let (levels, values) = split(&bytes.slice(4), length as usize)?;
                (levels, values, encoding)
            }
            StoredPage::DataPage { .. } => return Ok(false),
            StoredPage::DataPageV2 {
                buf, encoding, def_levels_byte_len, rep_levels_byte_len, is_compressed, ..
            } => {
                let (_, bytes) = split(&buf.into(), rep_levels_byte_len as usize)?;
                let (levels, values) = split(&bytes, def_levels_byte_len as usize)?;
                (levels, if is_compressed { expand(values)? } else { values }, encoding)
            }
        };
        let presence = if self.is_optional { levels::presence(&levels, rows.len())? } else { None };
        let count = presence.as_ref().map_or(rows.len(), |presence| presence.values);
        let values = match encoding {
            _ if count == 0 => Values::Plain(Plain::new(self.kind, bytes, 0)?),
            Encoding::PLAIN => Values::Plain(Plain::new(self.kind, bytes, count)?),
            Encoding::PLAIN_DICTIONARY | Encoding::RLE_DICTIONARY => {
                let (width, indexes) = split(&bytes, 1)?;
                Values::Indexes(Runs::new(indexes, width[0].into(), count)?)
            }
            _ => return Ok(false),
        };
        self.pages.push_back(Page { rows, presence, values });
        Ok(true)
    }

    fn read_rows(&self, page: &Page, rows: &Places, convert: Convert) -> Result<Column> {
        let Some(presence) = &page.presence else { return self.read_values(&page.values, rows, convert) };
        if presence.values == 0 {
            let none = self.read_values(&page.values, &Places::Span(0..0), convert)?;
            return Ok(arrow_array::new_null_array(none.data_type(), rows.len()));
        }
        let (nulls, places) = presence.places(rows);
        Ok(column::with_nulls(&self.read_values(&page.values, &Places::Listed(&places), convert)?, Some(&nulls)))
    }

    fn read_values(&self, values: &Values, places: &Places, convert: Convert) -> Result<Column> {
        let indexes = match values {
            Values::Plain(plain) => return Ok(convert(&plain.read(places))),
            Values::Indexes(runs) => self.read_indexes(runs, places)?,
        };
        Ok(match &self.converted_dictionary {
            Some(entries) => column::take(entries, &indexes),
            None => convert(&self.dictionary.read(&Places::Listed(&indexes))),
        })
    }

    fn read_indexes(&self, runs: &Runs, places: &Places) -> Result<Vec<u32>> {
        let indexes = runs.read(places);
        let highest = widest(|| indexes.iter().fold(0, |highest, &index| highest.max(index)));
        if highest as usize >= self.dictionary.count && !indexes.is_empty() {
            return Err(corrupt("a page refers to a value that its dictionary lacks"));
        }
        Ok(indexes)
    }
}
