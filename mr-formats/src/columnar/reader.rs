//! Reading the groups of rows that start in one split.

use std::collections::BTreeSet;
use std::ops::Range;
use std::vec::IntoIter;

use mr_core::report::Warning;
use mr_core::scan::{ColumnBounds, ScanColumn, ScanFilter};
use mr_core::settings::TIME_ZONE;
use mr_core::{BATCH_ROWS, Column, Error, Field, Result, Settings, Value, column};
use mr_java::Zone;

use super::column_reader::{Chunk, ColumnReader};
use super::conversion::{Conversion, field_finder};
use super::losses::{all_missing, list_names, missing};
use super::{ColumnarFile, Group, Input, corrupt, local_zone};
use crate::filters::Coded;
use crate::source::{Split, SplitReader};

const UNKNOWN: ColumnBounds =
    ColumnBounds { min: Value::Null, max: Value::Null, may_hold_nulls: true, may_hold_values: true };

pub type ReadFooter = fn(Input, &Split, &Settings, &Zone) -> Result<Box<dyn ColumnarFile>>;

struct Reader<'a> {
    split: Split<'a>,
    input: Input,
    file: Box<dyn ColumnarFile>,
    /// For each of the table's columns, how it is read, if it is needed and the file has it.
    columns: Vec<Option<ColumnReader>>,
    groups_left: IntoIter<(usize, Group)>,
    group_offset: u64,
    chunk: Chunk,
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
        let (columns, warnings) = match_columns(&split, &*file)?;
        let mut reader = Reader {
            input: input.clone(),
            columns,
            // Each file is told of once.
            warnings: if split.range.start == 0 { warnings } else { vec![] },
            split,
            file,
            groups_left: vec![].into_iter(),
            group_offset: 0,
            chunk: Chunk::default(),
        };
        let mut groups: Vec<_> = reader.file.groups().into_iter().enumerate().collect();
        groups.retain(|(_, group)| group.rows > 0);
        if groups.iter().any(|(_, group)| group.offset >= input.bytes()) {
            return Err(corrupt("its footer lists rows beyond its end"));
        }
        groups.retain(|(number, group)| {
            reader.split.range.contains(&group.offset) && filters.iter().all(|f| reader.may_match(*number, f.as_ref()))
        });
        reader.groups_left = groups.into_iter();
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
        ScanColumn::Stored(at) | ScanColumn::Presence(at) => Some(*at),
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

fn in_column(name: &str, error: Error) -> Error {
    error.context(format_args!("column `{name}`"))
}

impl Reader<'_> {
    fn may_match(&self, group: usize, filter: &dyn ScanFilter) -> bool {
        let bounds = filter.columns().iter().map(|&at| match self.split.scan.projection[at] {
            ScanColumn::Stored(stored) => match &self.columns[stored] {
                Some(ColumnReader { position, conversion, .. }) => {
                    self.file.bounds(group, *position).filter(|bounds| conversion.keeps(bounds)).unwrap_or(UNKNOWN)
                }
                None => ColumnBounds { may_hold_values: false, ..UNKNOWN },
            },
            _ => UNKNOWN,
        });
        filter.may_match(&bounds.collect::<Vec<_>>())
    }
}

impl SplitReader for Reader<'_> {
    fn advance(&mut self) -> Result<Option<usize>> {
        if self.chunk.rows.end == self.chunk.group_rows {
            self.columns.iter_mut().flatten().for_each(ColumnReader::end_group);
            let Some((group, Group { offset, rows })) = self.groups_left.next() else { return Ok(None) };
            (self.group_offset, self.chunk) = (offset, Chunk { group, group_rows: rows, rows: 0..0 });
        }
        let start = self.chunk.rows.end;
        self.chunk.rows = start..self.chunk.group_rows.min(start + BATCH_ROWS);
        Ok(Some(self.chunk.rows.len()))
    }

    fn column(&mut self, stored: usize, picked: Option<&[u32]>) -> Result<Column> {
        let Field { name, data_type } = &self.split.scan.stored_columns[stored];
        let Some(reader) = &mut self.columns[stored] else {
            return Ok(column::nulls(data_type, picked.map_or(self.chunk.rows.len(), <[u32]>::len)));
        };
        self.input.guard(|| reader.read(&mut *self.file, &self.chunk, picked).map_err(|error| in_column(name, error)))
    }

    fn coded(&mut self, stored: usize, picked: Option<&[u32]>) -> Result<Option<Coded>> {
        let Some(reader) = &mut self.columns[stored] else { return Ok(None) };
        let name = &self.split.scan.stored_columns[stored].name;
        self.input.guard(|| reader.coded(&mut *self.file, &self.chunk, picked).map_err(|error| in_column(name, error)))
    }

    /// Rows have no place of their own in these formats. This one is at least the same on every read.
    fn offset(&self, row: usize) -> u64 {
        self.group_offset + (self.chunk.rows.start + row) as u64
    }

    fn ranges_left(&self) -> Option<Vec<Range<u64>>> {
        let starts = BTreeSet::from_iter(self.file.groups().iter().map(|group| group.offset));
        let end = |start: u64| starts.range(start + 1..).next().copied().unwrap_or(self.input.bytes());
        let left = BTreeSet::from_iter(self.groups_left.as_slice().iter().map(|(_, group)| group.offset));
        Some(left.into_iter().map(|start| start..end(start)).collect())
    }

    fn warnings(&mut self) -> Vec<Warning> {
        let misfits = self.columns.iter_mut().flatten().flat_map(|reader| reader.misfits.drain(..));
        self.warnings.drain(..).chain(misfits.map(|misfit| misfit.warning(&self.split))).collect()
    }
}

impl SplitReader for Empty {
    fn advance(&mut self) -> Result<Option<usize>> {
        Ok(None)
    }

    fn column(&mut self, _stored: usize, _picked: Option<&[u32]>) -> Result<Column> {
        Err(Error::internal("a column of an empty file was asked for"))
    }

    fn offset(&self, _row: usize) -> u64 {
        0
    }
}
