//! What ORC and Parquet share.
//!
//! Both cut a file into groups of rows (stripes, row groups) and store each column of a group apart, with its smallest
//! and largest value. Each decodes a column in its own way, and the rest is the same for both:
//!
//! - `pruning` rules out groups and parts of them, `reader` goes through the others, and `column_reader` decodes a column only when a row of it is asked for;
//! - `conversion` matches the file's types to the table's, `decode` turns arrays into skep's layouts, and `evolve`
//!   changes values whose type was altered after they were written;
//! - `time` follows the writer's calendar and zone, and `losses` warns of what is missing or does not fit;
//! - `input` reads bytes, and names the file in errors;
//! - `dictionary` and `extremes` serve both writers.

mod codec;
mod column_reader;
mod conversion;
mod decode;
mod dictionary;
mod evolve;
mod extremes;
mod input;
pub mod int96;
mod losses;
mod lossless;
mod presence;
mod properties;
mod pruning;
mod reader;
pub mod snappy;
mod spare;
mod summary;
#[cfg(test)]
mod tests;
mod time;

use std::ops::Range;

use arrow_array::Array;
pub use codec::Codec;
pub use conversion::{Rules, Stored};
#[cfg(test)]
pub use decode::decode;
pub use decode::{Encoding, ORC_EPOCH, ORC_LATE_NANOS, orc_time};
pub use dictionary::Dictionary;
pub use extremes::{Extremes, text_after, text_before};
pub use input::{Input, corrupt, in_library};
pub use lossless::check_lossless;
use mr_core::scan::ColumnBounds;
use mr_core::{BATCH_ROWS, Column, ColumnExt, DataType, Error, Field, Result, Value, column};
use mr_java::Zone;
use mr_storage::WriteFile;
pub use presence::{Places, Presence};
pub use properties::{choose, group_bytes, is_set, is_true, number, option, refuse_encryption, with_settings};
pub use reader::open;
pub use spare::Spare;
pub use summary::summarise;
pub use time::{Calendar, Clock, OldTimes, Timekeeping};

use crate::filters::Codes;

/// Deeper types are refused, so that a damaged schema cannot overflow the stack.
pub const MAX_NESTING: usize = 100;

/// A file whose footer has been read. Groups and columns go by their positions in it.
pub trait ColumnarFile {
    fn rules(&self) -> Rules;

    fn columns(&self) -> &[(String, Stored)];

    fn groups(&self) -> Vec<Group>;

    /// What the statistics say, in the column's stored type. Those that cannot be trusted say nothing.
    fn bounds(&self, group: usize, column: usize) -> Option<ColumnBounds>;

    /// A guess, for the planner.
    fn distinct_values(&self, _group: usize, _column: usize) -> Option<f64> {
        None
    }

    /// The same as [`Self::bounds`] for each part of the group, end to end, if the file has such an index.
    fn sections(&mut self, group: usize, column: usize) -> Result<Vec<Section>>;

    /// The group's rows in which Bloom filters show that the column has none of these stored values.
    fn rows_without(&mut self, group: usize, column: usize, values: &[Value]) -> Result<Vec<Range<usize>>>;

    /// For how many later groups [`Self::byte_ranges`] is worth asking before they are read.
    fn groups_ahead(&self) -> usize;

    /// Where the column's values are in the file.
    fn byte_ranges(&mut self, group: usize, column: usize) -> Result<Vec<Range<u64>>>;

    /// Where the file describes a group, outside its footer.
    fn metadata_ranges(&self, _group: usize) -> Vec<Range<u64>> {
        vec![]
    }

    fn timekeeping(&mut self, group: usize) -> Result<Timekeeping>;

    /// Starts decoding at `first_row`, a multiple of [`BATCH_ROWS`], or before it.
    fn decoder(&mut self, group: usize, column: usize, first_row: usize) -> Result<Decoder>;

    /// Preferred to a decoder, where the format has one for the column.
    fn picker(&mut self, group: usize, column: usize) -> Result<Option<Box<dyn Picker>>>;
}

/// Turns an array of stored values into a column of the table's type.
pub type Convert<'a> = &'a dyn Fn(&Column) -> Column;

/// One column of one group, of which only the rows that are asked for get decoded.
pub trait Picker {
    /// The `picked` ones of `rows`, counted from its start. Calls may skip rows, or ask again for some of
    /// the last call's, but never go back. Returns nothing if it takes a [`Decoder`] to go on.
    fn pick(&mut self, rows: Range<usize>, picked: Option<&[u32]>, convert: Convert) -> Result<Option<Column>>;

    /// See [`crate::source::SplitReader::dictionary`].
    fn dictionary(&mut self, rows: Range<usize>, picked: Option<&[u32]>, convert: Convert) -> Result<Option<Column>>;

    /// Of rows for which there is a dictionary.
    fn codes(&mut self, rows: Range<usize>, picked: Option<&[u32]>) -> Result<Vec<Codes>>;
}

/// A stripe or a row group.
#[derive(Clone, Copy)]
pub struct Group {
    pub offset: u64,
    pub rows: usize,
    /// The bytes over which splits share its rows, or 0 if the split that holds `offset` takes them all.
    pub shared_bytes: u64,
}

impl Group {
    /// A task that starts within a group reads its dictionaries and a page again, so a smaller part does not pay.
    const PART_ROWS: usize = 2 * BATCH_ROWS;

    /// About the bytes that [`Self::rows_in`] would take for these rows.
    pub fn bytes_of(&self, rows: Range<usize>) -> Range<u64> {
        let byte = |row: usize| self.offset + (u128::from(self.shared_bytes) * row as u128 / self.rows as u128) as u64;
        byte(rows.start)..byte(rows.end)
    }

    /// The rows that belong to the split of these bytes.
    pub fn rows_in(&self, split: &Range<u64>) -> Range<usize> {
        let parts = (self.rows / Self::PART_ROWS).max(1);
        // A cut goes to the nearest end of a part.
        let rows_before = |byte: u64| {
            let (within, bytes) = (u128::from(byte.saturating_sub(self.offset)), u128::from(self.shared_bytes.max(1)));
            match (2 * within * parts as u128 + bytes) / (2 * bytes) {
                part if part < parts as u128 => {
                    (part * self.rows as u128 / parts as u128) as usize / BATCH_ROWS * BATCH_ROWS
                }
                _ => self.rows,
            }
        };
        rows_before(split.start)..rows_before(split.end)
    }
}

/// A page of Parquet, or a group of ORC's row index.
pub struct Section {
    /// Among the group's rows, the first after it.
    pub end: usize,
    pub bounds: Option<ColumnBounds>,
}

/// One column of one group.
pub struct Decoder {
    /// Of [`BATCH_ROWS`] rows, but for the last.
    pub arrays: Box<dyn Iterator<Item = Result<Column>>>,
    pub next_row: usize,
    /// Whether starting a new decoder further on is cheaper than reading up to there.
    pub can_seek: bool,
}

/// The zone that `hive.local.time.zone` names.
pub fn local_zone(id: &str) -> Result<Zone> {
    Zone::local(id).map_err(|error| Error::data(error.to_string()).context("hive.local.time.zone"))
}

pub fn zone_named(id: &str) -> Result<Zone> {
    Zone::new(id).map_err(|_| Error::data(format!("the time zone `{id}` is unknown")))
}

/// Fails for the types that neither format has.
pub fn check_columns(format: &str, columns: &[Field]) -> Result<()> {
    fn lacking(data_type: &DataType) -> Option<&DataType> {
        match data_type {
            DataType::Void | DataType::IntervalYearMonth | DataType::IntervalDayTime => Some(data_type),
            DataType::Array(item) => lacking(item),
            DataType::Map(key, value) => lacking(key).or(lacking(value)),
            DataType::Struct(fields) => fields.iter().find_map(|field| lacking(&field.data_type)),
            _ => None,
        }
    }
    match columns.iter().find_map(|column| Some((&column.name, lacking(&column.data_type)?))) {
        Some((name, lacking)) => Err(Error::invalid(format!("{format} cannot hold the type {lacking} of `{name}`"))
            .with_help("cast it to another type")),
        None => Ok(()),
    }
}

/// The values that are not NULL, which are all that either format stores.
pub fn without_nulls(values: &Column) -> Column {
    match values.nulls() {
        Some(nulls) if nulls.null_count() > 0 => column::filter(values, nulls.inner()),
        _ => values.clone(),
    }
}

/// The items of all the rows of a list column.
pub fn items_of(lists: &Column) -> Column {
    let offsets = lists.lists().offsets();
    lists.lists().values().slice(offsets[0] as usize, (offsets[lists.len()] - offsets[0]) as usize)
}

/// Writes `parts` end to end, and small ones together.
pub fn write_parts<'a>(file: &mut dyn WriteFile, parts: impl IntoIterator<Item = &'a [u8]>) -> Result<()> {
    const WRITE_BYTES: usize = 256 << 10;
    let mut gathered = vec![];
    for part in parts {
        let is_small = part.len() < WRITE_BYTES / 2;
        if !gathered.is_empty() && (!is_small || gathered.len() >= WRITE_BYTES) {
            file.write(&gathered)?;
            gathered.clear();
        }
        if is_small { gathered.extend_from_slice(part) } else { file.write(part)? }
    }
    if gathered.is_empty() { Ok(()) } else { file.write(&gathered) }
}
