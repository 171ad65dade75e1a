//! Readers and writers of table files: text, ORC, Parquet.
//!
//! A format is a [`Format`] in `FORMATS`, whose code implements `FormatCode`. Its reader only hands out stored
//! columns; `source` adds the partition and virtual columns and applies the filters for all formats alike.

mod columnar;
mod filters;
mod fixed;
mod orc;
mod parquet;
mod registry;
mod source;
mod survey;
#[cfg(test)]
mod testing;
mod text;

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;

pub use fixed::WIDTHS_PROPERTY;
use mr_core::report::Warning;
use mr_core::scan::{DataFile, FileFormat, FileScan, ScanColumn, ScanFilter};
use mr_core::statistics::TableStatistics;
use mr_core::task::{Batches, Task};
use mr_core::{Batch, Error, Field, Result, Settings};
use mr_storage::{ReadFile, Storage, WriteFile};
pub use registry::{Format, by_name, resolve};
use source::{Scan, Split, SplitReader};
pub use survey::survey;
pub use text::{CODEC_PROPERTY, decompressed};

/// The format property under which an empty line is a row, however many columns there are.
pub const KEEPS_EMPTY_LINES: &str = "skep.keep.empty.lines";

/// Those that are not lines of text.
static FORMATS: &[Format] = &[orc::ORC, parquet::PARQUET, fixed::FIXED];

/// Of those with one input class, the first is the default for it.
fn formats() -> impl Iterator<Item = &'static Format> {
    text::FORMATS.iter().chain(FORMATS)
}

pub trait FormatWriter: Send {
    fn write(&mut self, batch: &Batch) -> Result<()>;

    /// The bytes held in buffers.
    fn memory(&self) -> usize;

    /// Writes out the rows that wait for their stripe or row group to fill.
    fn end_group(&mut self) -> Result<()> {
        Ok(())
    }

    /// Completes the file and returns its length.
    fn finish(self: Box<Self>, durable: bool) -> Result<u64>;
}

/// What a format has to implement.
trait FormatCode: Sync {
    /// Whether the properties make sense and the format can hold the columns.
    fn validate(&self, format: &FileFormat, columns: &[Field]) -> Result<()>;

    fn is_splittable(&self, _format: &FileFormat, _path: &str) -> bool {
        true
    }

    /// Whether its files are packed in groups of rows with statistics.
    fn is_columnar(&self) -> bool {
        false
    }

    fn extension(&self, _format: &FileFormat) -> &'static str {
        ""
    }

    /// `filters` are only for skipping by statistics: the caller applies them to the rows.
    fn open<'a>(&self, split: Split<'a>, filters: &[Box<dyn ScanFilter>]) -> Result<Box<dyn SplitReader + 'a>>;

    fn create(&self, file: Box<dyn WriteFile>, format: &FileFormat, columns: &[Field])
    -> Result<Box<dyn FormatWriter>>;

    /// What the file's footer says about the projected columns, in a format that has one.
    fn summarise(&self, _split: &Split, _settings: &Settings) -> Result<Option<TableStatistics>> {
        Ok(None)
    }

    /// See [`inspect`].
    fn inspect(&self, split: Split<'_>) -> Result<Vec<Warning>> {
        self.open(split, &[]).map(|_| vec![])
    }

    /// See [`check_lossless`].
    fn check_lossless(&self, split: &Split, _settings: &Settings) -> Result<()> {
        Err(Error::invalid(format!("{} may hold text that is no value of its column", split.path)))
    }
}

/// Whether [`read`] takes any range of the file, and not just all of it.
pub fn is_splittable(format: &FileFormat, path: &str) -> bool {
    by_name(&format.name).is_ok_and(|known| known.code.is_splittable(format, path))
}

/// Whether [`unpruned_ranges`] may leave anything out.
pub fn is_columnar(format: &FileFormat) -> bool {
    by_name(&format.name).is_ok_and(|known| known.code.is_columnar())
}

/// The parts of a file that its statistics do not rule out, in order. This reads only the footer and indexes.
pub fn unpruned_ranges(
    opened: Arc<dyn ReadFile>,
    scan: &FileScan,
    file: &DataFile,
    filters: &[Box<dyn ScanFilter>],
    task: &Task,
) -> Result<Vec<Range<u64>>> {
    let whole = 0..file.bytes;
    let split = Split { task: Some(task.clone()), ..Split::new(opened, scan, file, whole.clone()) };
    Ok(by_name(&scan.format.name)?.code.open(split, filters)?.ranges_left(filters)?.unwrap_or_else(|| vec![whole]))
}

/// What the name of a file from [`writer`] must end with, such as `.gz`.
pub fn extension(format: &FileFormat) -> &'static str {
    by_name(&format.name).map_or("", |known| known.code.extension(format))
}

/// Fails if a table with this format and these columns could not be read.
pub fn validate(format: &FileFormat, columns: &[Field]) -> Result<()> {
    by_name(&format.name)?.code.validate(format, columns)
}

/// The rows that start in `range` and pass all `filters`, in batches that are never empty.
///
/// Warnings reach `task` when the batches are dropped.
pub fn read<'a>(
    opened: Arc<dyn ReadFile>,
    scan: &'a FileScan,
    file: &'a DataFile,
    range: Range<u64>,
    filters: &'a mut [Box<dyn ScanFilter>],
    task: &Task,
) -> Result<Batches<'a>> {
    let split = Split { task: Some(task.clone()), ..Split::new(opened, scan, file, range) };
    let bytes_read = split.bytes_read.clone();
    let source = by_name(&scan.format.name)?.code.open(split, filters)?;
    Ok(Box::new(Scan::new(source, scan, file, filters, task.clone(), bytes_read)))
}

/// `format`, with what the session's settings say about writing or inspecting its files.
pub fn with_settings(format: &FileFormat, settings: &Settings) -> FileFormat {
    text::with_settings(columnar::with_settings(format, settings), settings)
}

pub fn writer(file: Box<dyn WriteFile>, format: &FileFormat, columns: &[Field]) -> Result<Box<dyn FormatWriter>> {
    by_name(&format.name)?.code.create(file, format, columns)
}

/// Looks at the start of a file before it is loaded. Fails if it is of another format, and warns if it is untidy.
pub fn inspect(storage: &dyn Storage, path: &str, format: &FileFormat, columns: &[Field]) -> Result<Vec<Warning>> {
    with_whole_file(storage, path, &scan_of(format, columns), |code, split| code.inspect(split))
}

/// Fails, naming the file and the column, unless reading `path` as `columns` keeps every value that it holds.
/// `aliases` are as in [`FileScan`].
pub fn check_lossless(
    storage: &dyn Storage,
    path: &str,
    format: &FileFormat,
    columns: &[Field],
    aliases: &BTreeMap<usize, Vec<String>>,
    settings: &Settings,
) -> Result<()> {
    let projection = (0..columns.len()).map(ScanColumn::Stored).collect();
    let scan = FileScan { aliases: aliases.clone(), projection, ..scan_of(format, columns) };
    with_whole_file(storage, path, &scan, |code, split| code.check_lossless(&split, settings))
}

/// For a look at one file outside any job.
fn scan_of(format: &FileFormat, columns: &[Field]) -> FileScan {
    FileScan {
        name: String::new(),
        format: format.clone(),
        stored_columns: columns.to_vec(),
        aliases: Default::default(),
        partition_columns: vec![],
        projection: vec![],
        files: vec![],
    }
}

fn with_whole_file<T>(
    storage: &dyn Storage,
    path: &str,
    scan: &FileScan,
    look: impl FnOnce(&dyn FormatCode, Split) -> Result<T>,
) -> Result<T> {
    let opened = storage.open(path)?;
    let bytes = opened.bytes();
    let file = DataFile { path: path.into(), bytes, version: 0, partition_values: [].into(), bucket: None };
    look(by_name(&scan.format.name)?.code, Split::new(opened, scan, &file, 0..bytes))
}
