//! What the readers of all formats share: partition and virtual columns, filters and counters.
//!
//! Each filter in turn gets just the columns it reads, for just the rows that are left. So a column that only the
//! output needs is never decoded for a rejected row.

use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use mr_core::report::{Warning, counter};
use mr_core::scan::{DataFile, FileScan, ScanColumn, ScanFilter};
use mr_core::task::Task;
use mr_core::{BATCH_ROWS, Batch, Column, DataType, Error, Result, column};
use mr_storage::ReadFile;

use crate::filters::{Codes, Filter, Filters};

/// Every chunk costs each column and each later operator a fixed amount. So where few rows pass, chunks grow up to this.
const MOST_CHUNK_ROWS: usize = 8 * BATCH_ROWS;

/// A format's reader of one split, which it passes through in chunks of rows.
///
/// `picked` holds ascending row numbers within the chunk; without it, all rows are meant.
pub trait SplitReader {
    /// Moves to the next chunk and returns its number of rows. It may pass over chunks that `filters` rule out.
    fn advance(&mut self, filters: &[Box<dyn ScanFilter>]) -> Result<Option<usize>>;

    /// Asks for chunks of up to so many rows, a multiple of [`BATCH_ROWS`], from now on.
    fn set_chunk_rows(&mut self, _rows: usize) {}

    /// One of [`FileScan::stored_columns`].
    fn column(&mut self, stored: usize, picked: Option<&[u32]>) -> Result<Column>;

    /// Its values, if the file holds these rows as numbers into a dictionary that is short for their number.
    fn dictionary(&mut self, _stored: usize, _picked: Option<&[u32]>) -> Result<Option<Column>> {
        Ok(None)
    }

    /// Those numbers, one part after the other, once [`Self::dictionary`] has given one.
    fn codes(&mut self, _stored: usize, _picked: Option<&[u32]>) -> Result<Vec<Codes>> {
        Err(Error::internal("the codes of a column without a dictionary were asked for"))
    }

    /// Where [`Self::column`] would be NULL.
    fn nulls(&mut self, stored: usize, picked: Option<&[u32]>) -> Result<Option<column::NullBuffer>> {
        Ok(self.column(stored, picked)?.nulls().cloned())
    }

    /// See [`ScanColumn::Extremes`]. It is for all the rows.
    fn extremes(&mut self, stored: usize) -> Result<Column> {
        self.column(stored, None)
    }

    /// The row's `BLOCK__OFFSET__INSIDE__FILE`.
    fn offset(&self, row: usize) -> u64;

    /// The bytes of the stripes or row groups that are still to be read, in order, if the format has any.
    fn ranges_left(&mut self, _filters: &[Box<dyn ScanFilter>]) -> Result<Option<Vec<Range<u64>>>> {
        Ok(None)
    }

    /// Called once, at the end.
    fn warnings(&mut self) -> Vec<Warning> {
        vec![]
    }
}

/// The part of an open file that one reader is to cover.
pub struct Split<'a> {
    pub scan: &'a FileScan,
    pub path: &'a str,
    pub file: Arc<dyn ReadFile>,
    /// The file's length when the statement was planned.
    pub listed_bytes: u64,
    pub range: Range<u64>,
    /// The reader adds to this.
    pub bytes_read: Arc<AtomicU64>,
    /// For its settings. A file that is only inspected has none.
    pub task: Option<Task>,
}

impl<'a> Split<'a> {
    pub fn new(opened: Arc<dyn ReadFile>, scan: &'a FileScan, file: &'a DataFile, range: Range<u64>) -> Self {
        let (path, listed_bytes) = (&file.path, file.bytes);
        Self { scan, path, file: opened, listed_bytes, range, bytes_read: Arc::default(), task: None }
    }

    /// For a look aside, which is not input.
    pub fn uncounted(&self) -> Self {
        Self { file: self.file.clone(), range: self.range.clone(), bytes_read: Arc::default(), task: None, ..*self }
    }
}

pub struct Scan<'a> {
    columns: Columns<'a>,
    filters: Filters<'a>,
    task: Task,
    bytes_read: Arc<AtomicU64>,
    chunk_rows: usize,
    /// What a long chunk has left beyond one batch.
    surplus: Batch,
    is_done: bool,
}

/// The projection's columns for the rows of one chunk that are still in.
struct Columns<'a> {
    source: Box<dyn SplitReader + 'a>,
    scan: &'a FileScan,
    file: &'a DataFile,
    rows: usize,
    picked: Option<Vec<u32>>,
    made: Vec<Option<Column>>,
    /// The longest run so far of each column that has one value in the whole file.
    constants: Vec<Option<Column>>,
}

impl<'a> Scan<'a> {
    pub fn new(
        source: Box<dyn SplitReader + 'a>,
        scan: &'a FileScan,
        file: &'a DataFile,
        filters: &'a mut [Box<dyn ScanFilter>],
        task: Task,
        bytes_read: Arc<AtomicU64>,
    ) -> Self {
        let none = vec![None; scan.projection.len()];
        let columns = Columns { source, scan, file, rows: 0, picked: None, made: none.clone(), constants: none };
        Self {
            columns,
            filters: Filters::new(filters),
            task,
            bytes_read,
            chunk_rows: BATCH_ROWS,
            surplus: Batch::default(),
            is_done: false,
        }
    }

    fn next_batch(&mut self) -> Result<Option<Batch>> {
        let rows = match std::mem::take(&mut self.surplus) {
            surplus if surplus.is_empty() => self.next_chunk()?,
            surplus => Some(surplus),
        };
        Ok(rows.map(|rows| {
            if rows.rows() <= BATCH_ROWS {
                return rows;
            }
            self.surplus = rows.slice(BATCH_ROWS..rows.rows());
            rows.slice(0..BATCH_ROWS)
        }))
    }

    fn next_chunk(&mut self) -> Result<Option<Batch>> {
        let columns = &mut self.columns;
        while let Some(rows) = columns.source.advance(self.filters.tests())? {
            self.task.check_cancelled()?;
            self.task.count(counter::MAP_INPUT_RECORDS, rows as u64);
            self.task.count(counter::BYTES_READ, self.bytes_read.swap(0, Relaxed));
            (columns.rows, columns.picked) = (rows, None);
            self.filters.iter().try_for_each(|filter| columns.apply(filter))?;
            self.filters.rank();
            let for_most_of_a_batch = 3 * rows / (4 * columns.rows).max(1) * BATCH_ROWS;
            self.chunk_rows = for_most_of_a_batch.clamp(BATCH_ROWS, MOST_CHUNK_ROWS.min(2 * self.chunk_rows));
            columns.source.set_chunk_rows(self.chunk_rows);
            let batch = (columns.rows > 0).then(|| columns.batch(0..columns.made.len())).transpose()?;
            // The source reuses its memory once no column points into it.
            columns.made.fill(None);
            if batch.is_some() {
                return Ok(batch);
            }
        }
        Ok(None)
    }
}

impl Columns<'_> {
    fn apply(&mut self, mut filter: Filter) -> Result<()> {
        if self.rows == 0 {
            return Ok(());
        }
        let passed = if let &[position] = filter.columns()
            && let (ScanColumn::Stored(stored), None) = (self.scan.projection[position], &self.made[position])
            && let Some(dictionary) = self.source.dictionary(stored, self.picked.as_deref())?
        {
            filter.select_coded(dictionary, self.rows, || self.source.codes(stored, self.picked.as_deref()))?
        } else {
            let batch = self.batch(filter.columns().iter().copied())?;
            filter.select(&batch)?
        };
        self.keep(&passed);
        Ok(())
    }

    fn batch(&mut self, positions: impl Iterator<Item = usize>) -> Result<Batch> {
        let columns = positions.map(|position| match &self.made[position] {
            Some(column) => Ok(column.clone()),
            None => self.make(position).inspect(|column| self.made[position] = Some(column.clone())),
        });
        Ok(Batch::new(columns.collect::<Result<_>>()?, self.rows))
    }

    fn make(&mut self, position: usize) -> Result<Column> {
        let (rows, picked) = (self.rows, self.picked.as_deref());
        let constant = match (self.scan.projection[position], &self.constants[position]) {
            (ScanColumn::Extremes(stored), _) if picked.is_none() => return self.source.extremes(stored),
            (ScanColumn::Stored(stored) | ScanColumn::Extremes(stored), _) => {
                return self.source.column(stored, picked);
            }
            (ScanColumn::Presence(stored), _) => {
                return Ok(column::bools(column::BooleanBuffer::new_set(rows), self.source.nulls(stored, picked)?));
            }
            (ScanColumn::Offset, _) => {
                let offset = |at| self.source.offset(picked.map_or(at, |picked| picked[at] as usize)).cast_signed();
                return Ok(column::ints((0..rows).map(offset).collect(), None));
            }
            (_, Some(constant)) if constant.len() >= rows => return Ok(constant.slice(0, rows)),
            (ScanColumn::FileName, _) => column::repeat(&self.file.url().as_str().into(), &DataType::String, rows),
            (ScanColumn::Partition(at), _) => {
                column::repeat(&self.file.partition_values[at], &self.scan.partition_columns[at].data_type, rows)
            }
        };
        Ok(self.constants[position].insert(constant).clone())
    }

    fn keep(&mut self, passed: &column::BooleanBuffer) {
        let count = passed.count_set_bits();
        if count == self.rows {
            return;
        }
        let mut kept = Vec::with_capacity(count);
        kept.extend(passed.set_indices_u32());
        for made in self.made.iter_mut().flatten() {
            *made = column::take(made, &kept);
        }
        if let Some(picked) = &self.picked {
            kept.iter_mut().for_each(|row| *row = picked[*row as usize]);
        }
        (self.rows, self.picked) = (count, Some(kept));
    }
}

impl Iterator for Scan<'_> {
    type Item = Result<Batch>;

    fn next(&mut self) -> Option<Self::Item> {
        let next = if self.is_done { None } else { self.next_batch().transpose() };
        self.is_done = !matches!(next, Some(Ok(_)));
        next
    }
}

impl Drop for Scan<'_> {
    fn drop(&mut self) {
        self.task.count(counter::BYTES_READ, self.bytes_read.load(Relaxed));
        self.columns.source.warnings().into_iter().for_each(|warning| self.task.warn(warning));
    }
}
