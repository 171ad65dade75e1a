//! Reading the groups of rows, and the parts of large ones, that belong to one split.

use std::collections::BTreeSet;
use std::ops::Range;
use std::vec::IntoIter;

use mr_core::report::Warning;
use mr_core::scan::{ColumnBounds, ScanColumn, ScanFilter};
use mr_core::settings::TIME_ZONE;
use mr_core::{BATCH_ROWS, Column, DataType, Error, Field, Result, Settings, Value, column};
use mr_java::Zone;

use super::column_reader::{Chunk, ColumnReader};
use super::conversion::{Conversion, field_finder};
use super::losses::{all_missing, list_names, missing};
use super::pruning::Pruner;
use super::{ColumnarFile, Group, Input, corrupt, local_zone};
use crate::filters::Codes;
use crate::source::{Split, SplitReader};

/// With no more groups left than this, what their indexes rule out decides where splits are best cut.
const FEW_GROUPS: usize = 4;

/// A chunk's pages are held together, so one of more than a batch spans at most about this much of the file.
const LONG_CHUNK_BYTES: u64 = 4 << 20;

/// A remote storage is asked for the descriptions of so many groups before they are needed.
const DESCRIBED_GROUPS_AHEAD: usize = 8;

pub type ReadFooter = fn(Input, &Split, &Settings, &Zone) -> Result<Box<dyn ColumnarFile>>;

struct Reader<'a> {
    split: Split<'a>,
    input: Input,
    file: Box<dyn ColumnarFile>,
    /// For each of the table's columns, how it is read, if it is needed and the file has it.
    columns: Vec<Option<ColumnReader>>,
    groups_left: IntoIter<(usize, Group)>,
    group_offset: u64,
    /// Of the split's part of the group.
    end_row: usize,
    chunk: Chunk,
    /// For a chunk: what the scan asks for, and what the group allows.
    wanted_rows: usize,
    most_rows: usize,
    /// Those of the group's rows that are still ahead, the last first.
    ruled_out: Vec<Range<usize>>,
    warnings: Vec<Warning>,
}

/// A file of no bytes, which Hive leaves for an empty bucket.
struct Empty;

pub fn open<'a>(
    format: &str,
    split: Split<'a>,
    filters: &[Box<dyn ScanFilter>],
    read_footer: ReadFooter,
) -> Result<Box<dyn SplitReader + 'a>> {
    let input = Input::new(&split, format);
    input.guard(|| {
        if input.bytes() < split.listed_bytes {
            return Err(Error::data("it has shrunk since the statement began"));
        } else if input.bytes() == 0 {
            return Ok(Box::new(Empty) as Box<dyn SplitReader>);
        }
        let defaults = Settings::default();
        let settings = split.task.as_ref().map_or(&defaults, |task| task.settings());
        let file = read_footer(input.clone(), &split, settings, &local_zone(&settings.get(&TIME_ZONE))?)?;
        let ((columns, warnings), listed_bytes) = (match_columns(&split, &*file)?, split.listed_bytes);
        let mut reader = Reader {
            input: input.clone(),
            columns,
            // Each file is told of once.
            warnings: if split.range.start == 0 { warnings } else { vec![] },
            split,
            file,
            groups_left: vec![].into_iter(),
            group_offset: 0,
            end_row: 0,
            chunk: Chunk::default(),
            wanted_rows: BATCH_ROWS,
            most_rows: BATCH_ROWS,
            ruled_out: vec![],
        };
        let mut groups: Vec<_> = reader.file.groups().into_iter().enumerate().collect();
        groups.retain(|(_, group)| group.rows > 0);
        if groups.iter().any(|(_, group)| group.offset >= input.bytes()) {
            return Err(corrupt("its footer lists rows beyond its end"));
        }
        // The splits end with the file, so no group may claim to go on beyond it.
        groups.iter_mut().for_each(|(_, group)| {
            group.shared_bytes = group.shared_bytes.min(listed_bytes.saturating_sub(group.offset))
        });
        groups.retain(|(_, group)| !group.rows_in(&reader.split.range).is_empty());
        groups.retain(|(_, group)| filters.iter().all(|filter| reader.has_passing_place(group, filter.as_ref())));
        groups.retain(|(number, _)| reader.may_match(*number, filters));
        reader.groups_left = groups.into_iter();
        if input.is_remote() && !reader.decoded_columns().is_empty() {
            input.prefetch(&reader.metadata_ahead());
        }
        Ok(Box::new(reader))
    })
}

/// A reader for each of the table's columns that is needed and in the file, and warnings of what is not there.
pub fn match_columns(split: &Split, file: &dyn ColumnarFile) -> Result<(Vec<Option<ColumnReader>>, Vec<Warning>)> {
    let (scan, stored, rules) = (split.scan, file.columns(), file.rules());
    let find_name = field_finder(stored, rules.positional_levels > 0);
    let find = |at: usize| {
        let aliases = scan.aliases.get(&at).into_iter().flatten();
        [&scan.stored_columns[at].name].into_iter().chain(aliases).find_map(|name| find_name(at, name))
    };
    let mut readers: Vec<_> = scan.stored_columns.iter().map(|_| None).collect();
    if !readers.is_empty() && (0..readers.len()).all(|at| find(at).is_none()) {
        return Ok((readers, vec![all_missing(split, &list_names(stored), rules.by_position_property)]));
    }
    let needed = scan.projection.iter().filter_map(|wanted| match wanted {
        ScanColumn::Stored(at) | ScanColumn::Presence(at) | ScanColumn::Extremes(at) => Some(*at),
        _ => None,
    });
    let mut warnings = vec![];
    for at in needed.collect::<BTreeSet<_>>() {
        let Field { name, data_type } = &scan.stored_columns[at];
        let Some(position) = find(at) else {
            warnings.push(missing(split, name, &list_names(stored)));
            continue;
        };
        let conversion = match Conversion::new(&stored[position].1, data_type, name, rules.below()) {
            Ok(conversion) => conversion,
            // Writers guess the type of a column that has no values.
            Err(_) if has_only_nulls(file, position) => continue,
            Err(error) => return Err(in_column(name, error)),
        };
        conversion.each_missing_field(&mut |path, names| warnings.push(missing(split, path, names)));
        readers[at] = Some(ColumnReader::new(position, conversion));
    }
    Ok((readers, warnings))
}

pub fn has_only_nulls(file: &dyn ColumnarFile, column: usize) -> bool {
    (0..file.groups().len()).all(|group| file.bounds(group, column).is_some_and(|bounds| !bounds.may_hold_values))
}

fn first_and_rest<T: Copy>(first: T, rest: T, count: usize) -> Vec<T> {
    let mut values = vec![rest; count];
    values[0] = first;
    values
}

fn in_column(name: &str, error: Error) -> Error {
    error.context(format_args!("column `{name}`"))
}

impl Reader<'_> {
    fn pruner(&mut self) -> Pruner<'_> {
        Pruner { file: &mut *self.file, projection: &self.split.scan.projection, readers: &self.columns }
    }

    fn may_match(&mut self, group: usize, filters: &[Box<dyn ScanFilter>]) -> bool {
        filters.iter().all(|filter| self.pruner().may_match(group, filter.as_ref()))
    }

    /// False if the filter lists file names or offsets, and none of them is the group's.
    fn has_passing_place(&self, group: &Group, filter: &dyn ScanFilter) -> bool {
        let (&[at], Some(values)) = (filter.columns(), filter.passing_values()) else { return true };
        let offsets = group.offset..group.offset.saturating_add(group.rows as u64);
        match self.split.scan.projection[at] {
            ScanColumn::Offset => {
                values.iter().filter_map(Value::as_int).any(|at| offsets.contains(&at.cast_unsigned()))
            }
            ScanColumn::FileName => {
                values.iter().filter_map(Value::as_bytes).any(|url| url.ends_with(self.split.path.as_bytes()))
            }
            _ => true,
        }
    }

    /// Returns false if there is none.
    fn next_group(&mut self, filters: &[Box<dyn ScanFilter>]) -> Result<bool> {
        self.columns.iter_mut().flatten().for_each(ColumnReader::end_group);
        while let Some((group, found)) = self.groups_left.next() {
            // A filter may have become stricter since the file was opened.
            if self.may_match(group, filters) {
                let Range { start, end } = found.rows_in(&self.split.range);
                (self.group_offset, self.end_row) = (found.offset, end);
                let batch_bytes = found.bytes_of(0..BATCH_ROWS.min(found.rows)).end - found.offset;
                self.most_rows = LONG_CHUNK_BYTES.checked_div(batch_bytes).unwrap_or(1).max(1) as usize * BATCH_ROWS;
                self.chunk = Chunk { group, group_rows: found.rows, rows: start..start };
                self.ruled_out = self.pruner().ruled_out(group, found.rows, filters)?;
                self.ruled_out.reverse();
                self.prefetch()?;
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// Has a remote storage fetch all the group's columns at once, and those of the next ones, unless most are not needed.
    fn prefetch(&mut self) -> Result<()> {
        let skipped: usize = self.ruled_out.iter().map(Range::len).sum();
        let columns = if self.input.is_remote() { self.decoded_columns() } else { vec![] };
        if columns.is_empty() || 2 * skipped > self.chunk.group_rows {
            return Ok(());
        }
        let next = self.groups_left.as_slice().iter().take(self.file.groups_ahead()).map(|(group, _)| *group);
        let mut ranges = [self.file.metadata_ranges(self.chunk.group), self.metadata_ahead()].concat();
        for group in [self.chunk.group].into_iter().chain(next) {
            for &column in &columns {
                ranges.extend(self.file.byte_ranges(group, column)?);
            }
        }
        self.input.prefetch(&ranges);
        Ok(())
    }

    /// Among the file's. The footer usually has all that is wanted of the others.
    fn decoded_columns(&self) -> Vec<usize> {
        let position = |wanted: &ScanColumn| match *wanted {
            ScanColumn::Stored(stored) => Some(self.columns[stored].as_ref()?.position),
            _ => None,
        };
        self.split.scan.projection.iter().filter_map(position).collect()
    }

    fn metadata_ahead(&self) -> Vec<Range<u64>> {
        let next = self.groups_left.as_slice().iter().take(DESCRIBED_GROUPS_AHEAD);
        next.flat_map(|(group, _)| self.file.metadata_ranges(*group)).collect()
    }

    /// Nothing if the file lacks the column.
    fn with_column<T>(
        &mut self,
        stored: usize,
        read: impl FnOnce(&mut ColumnReader, &mut dyn ColumnarFile, &Chunk) -> Result<T>,
    ) -> Result<Option<T>> {
        let Some(reader) = &mut self.columns[stored] else { return Ok(None) };
        let name = &self.split.scan.stored_columns[stored].name;
        self.input
            .guard(|| read(reader, &mut *self.file, &self.chunk).map_err(|error| in_column(name, error)))
            .map(Some)
    }

    /// Of the present group.
    fn bounds(&self, stored: usize) -> Option<ColumnBounds> {
        let reader = self.columns[stored].as_ref()?;
        reader.conversion.bounds(self.file.bounds(self.chunk.group, reader.position)?)
    }

    fn is_ruled_out(&mut self) -> bool {
        let Range { start, end } = self.chunk.rows;
        while self.ruled_out.pop_if(|range| range.end <= start).is_some() {}
        self.ruled_out.last().is_some_and(|range| range.start <= start && end <= range.end)
    }
}

impl SplitReader for Reader<'_> {
    fn advance(&mut self, filters: &[Box<dyn ScanFilter>]) -> Result<Option<usize>> {
        loop {
            if self.chunk.rows.end == self.end_row && !self.input.clone().guard(|| self.next_group(filters))? {
                return Ok(None);
            }
            let start = self.chunk.rows.end;
            self.chunk.rows = start..self.end_row.min(start + BATCH_ROWS);
            if !self.is_ruled_out() {
                let next_gap = self.ruled_out.last().map_or(self.end_row, |gap| gap.start.next_multiple_of(BATCH_ROWS));
                let end = (start + self.wanted_rows.min(self.most_rows)).min(next_gap).min(self.end_row);
                self.chunk.rows.end = end.max(self.chunk.rows.end);
                return Ok(Some(self.chunk.rows.len()));
            }
        }
    }

    fn set_chunk_rows(&mut self, rows: usize) {
        self.wanted_rows = rows;
    }

    fn nulls(&mut self, stored: usize, picked: Option<&[u32]>) -> Result<Option<column::NullBuffer>> {
        if self.bounds(stored).is_some_and(|bounds| !bounds.may_hold_nulls) {
            return Ok(None);
        }
        Ok(self.column(stored, picked)?.nulls().cloned())
    }

    /// The bounds of other types may lie outside the values, or leave NaN out.
    fn extremes(&mut self, stored: usize) -> Result<Column> {
        let (data_type, rows) = (&self.split.scan.stored_columns[stored].data_type, self.chunk.rows.len());
        let is_exact = data_type.is_integer() || matches!(data_type, DataType::Date | DataType::Decimal { .. });
        match self.bounds(stored).filter(|_| is_exact).map(|bounds| (bounds.min, bounds.max)) {
            Some((Value::Int(min), Value::Int(max))) => Ok(column::ints(first_and_rest(min, max, rows), None)),
            Some((Value::Wide(min), Value::Wide(max))) => Ok(column::wides(first_and_rest(min, max, rows), None)),
            _ => self.column(stored, None),
        }
    }

    fn column(&mut self, stored: usize, picked: Option<&[u32]>) -> Result<Column> {
        let data_type = &self.split.scan.stored_columns[stored].data_type;
        let column = self.with_column(stored, |reader, file, chunk| reader.read(file, chunk, picked))?;
        Ok(column.unwrap_or_else(|| column::nulls(data_type, picked.map_or(self.chunk.rows.len(), <[u32]>::len))))
    }

    fn dictionary(&mut self, stored: usize, picked: Option<&[u32]>) -> Result<Option<Column>> {
        Ok(self.with_column(stored, |reader, file, chunk| reader.dictionary(file, chunk, picked))?.flatten())
    }

    fn codes(&mut self, stored: usize, picked: Option<&[u32]>) -> Result<Vec<Codes>> {
        Ok(self.with_column(stored, |reader, _, chunk| reader.codes(chunk, picked))?.unwrap_or_default())
    }

    /// Rows have no place of their own in these formats. This one is at least the same on every read.
    fn offset(&self, row: usize) -> u64 {
        self.group_offset + (self.chunk.rows.start + row) as u64
    }

    fn ranges_left(&mut self, filters: &[Box<dyn ScanFilter>]) -> Result<Option<Vec<Range<u64>>>> {
        let starts = BTreeSet::from_iter(self.file.groups().iter().map(|group| group.offset));
        let (mut left, mut ranges) = (self.groups_left.as_slice().to_vec(), vec![]);
        left.sort_by_key(|(_, group)| group.offset);
        left.dedup_by_key(|(_, group)| group.offset);
        for &(number, group) in &left {
            let end = starts.range(group.offset + 1..).next().copied().unwrap_or(self.input.bytes());
            let mut start = group.offset;
            if left.len() <= FEW_GROUPS && group.shared_bytes <= end - start {
                for rows in self.pruner().ruled_out(number, group.rows, filters)? {
                    let skipped = group.bytes_of(rows);
                    ranges.push(start..skipped.start);
                    start = skipped.end;
                }
            }
            ranges.push(start..end);
        }
        ranges.retain(|range| !range.is_empty());
        Ok(Some(ranges))
    }

    fn warnings(&mut self) -> Vec<Warning> {
        let misfits = self.columns.iter_mut().flatten().flat_map(|reader| reader.misfits.drain(..));
        self.warnings.drain(..).chain(misfits.map(|misfit| misfit.warning(&self.split))).collect()
    }
}

impl SplitReader for Empty {
    fn advance(&mut self, _filters: &[Box<dyn ScanFilter>]) -> Result<Option<usize>> {
        Ok(None)
    }

    fn column(&mut self, _stored: usize, _picked: Option<&[u32]>) -> Result<Column> {
        Err(Error::internal("a column of an empty file was asked for"))
    }

    fn offset(&self, _row: usize) -> u64 {
        0
    }
}
