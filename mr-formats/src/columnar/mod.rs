//! What ORC and Parquet share.
//!
//! Both cut a file into groups of rows (stripes, row groups) and store each column of a group apart, with its smallest
//! and largest value. A library decodes a column to Arrow arrays, and the rest is the same for both:
//!
//! - `reader` picks the groups, and `column_reader` decodes a column only when a row of it is asked for;
//! - `conversion` matches the file's types to the table's, `decode` turns arrays into skep's layouts, and `evolve`
//!   changes values whose type was altered after they were written;
//! - `time` follows the writer's calendar and zone, and `losses` warns of what is missing or does not fit;
//! - `input` reads bytes, and turns whatever goes wrong in a library into an error that names the file.

mod column_reader;
mod conversion;
mod decode;
mod evolve;
mod input;
pub mod int96;
mod losses;
mod lossless;
mod properties;
mod reader;
mod spare;
mod summary;
#[cfg(test)]
mod tests;
mod time;

use std::ops::Range;

use arrow_array::{Array, RecordBatchReader};
pub use conversion::{Rules, Stored};
#[cfg(test)]
pub use decode::decode;
pub use decode::{Encoding, ORC_EPOCH, ORC_LATE_NANOS};
pub use input::{Input, corrupt};
pub use lossless::check_lossless;
use mr_core::scan::ColumnBounds;
use mr_core::{Column, ColumnExt, DataType, Error, Field, Result, column};
use mr_java::Zone;
pub use properties::{choose, group_bytes, is_set, is_true, option, refuse_encryption, with_settings};
pub use reader::open;
pub use spare::Spare;
pub use summary::summarise;
pub use time::{Calendar, Clock, OldTimes, Timekeeping};

use crate::filters::Coded;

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

    fn timekeeping(&mut self, group: usize) -> Result<Timekeeping>;

    /// Starts decoding at `first_row`, a multiple of [`mr_core::BATCH_ROWS`], or before it.
    fn decoder(&mut self, group: usize, column: usize, first_row: usize) -> Result<Decoder>;

    /// Preferred to a decoder, where the format has one for the column.
    fn picker(&self, _group: usize, _column: usize) -> Result<Option<Box<dyn Picker>>> {
        Ok(None)
    }
}

/// Turns an array of stored values into a column of the table's type.
pub type Convert<'a> = &'a dyn Fn(&Column) -> Column;

/// One column of one group, of which only the rows that are asked for get decoded.
pub trait Picker {
    /// The `picked` ones of `rows`, counted from its start. Calls may repeat or skip rows, but never go back.
    /// Returns nothing if it takes a [`Decoder`] to go on.
    fn pick(&mut self, rows: Range<usize>, picked: Option<&[u32]>, convert: Convert) -> Result<Option<Column>>;

    /// See [`crate::source::SplitReader::coded`].
    fn pick_coded(&mut self, rows: Range<usize>, picked: Option<&[u32]>, convert: Convert) -> Result<Option<Coded>>;
}

/// A stripe or a row group.
#[derive(Clone, Copy)]
pub struct Group {
    /// The split that holds this byte reads the group.
    pub offset: u64,
    pub rows: usize,
}

/// One column of one group.
pub struct Decoder {
    /// Batches of one column and [`mr_core::BATCH_ROWS`] rows, but for the last.
    pub batches: Box<dyn RecordBatchReader>,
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
