//! Reading the groups of rows that start in one split.

use std::vec::IntoIter;

use mr_core::report::Warning;
use mr_core::scan::{ColumnBounds, ScanColumn, ScanFilter};
use mr_core::{BATCH_ROWS, Column, Error, Field, Result, Settings, Value, column};
use mr_java::Zone;

use super::conversion::{Conversion, Rules, Stored, field_finder};
use super::{ColumnarFile, Decoder, Group, Input, Picker, corrupt, local_zone};
use crate::filters::Coded;
use crate::source::{Source, Split};

/// A decoder this far behind starts anew. That reads its dictionary again, which costs about as much as these rows.
const SEEK_ROWS: usize = 16 * BATCH_ROWS;

const UNKNOWN: ColumnBounds =
    ColumnBounds { min: Value::Null, max: Value::Null, may_hold_nulls: true, may_hold_values: true };

type ReadFooter = fn(Input, &Split, &Settings, &Zone) -> Result<Box<dyn ColumnarFile>>;

struct Reader<'a> {
    input: Input,
    file: Box<dyn ColumnarFile>,
    table_columns: &'a [Field],
    local_zone: Zone,
    /// For each of the table's columns, how it is read, if it is needed and the file has it.
    columns: Vec<Option<ColumnReader>>,
    groups_left: IntoIter<(usize, Group)>,
    group: (usize, Group),
    /// The rows of the group that are the current chunk.
    chunk: std::ops::Range<usize>,
    warnings: Vec<Warning>,
}

struct ColumnReader {
    position: usize,
    conversion: Conversion,
    picker: Option<Box<dyn Picker>>,
    decoder: Option<Decoder>,
    /// The last array that `decoder` gave.
    array: Option<Column>,
}

/// A file of no bytes, which Hive leaves for an empty bucket.
struct Empty;

pub fn open<'a>(
    format: &str,
    split: Split<'a>,
    filters: &[Box<dyn ScanFilter>],
    read_footer: ReadFooter,
) -> Result<Box<dyn Source + 'a>> {
    let input = Input::new(&split, format);
    input.guard(|| {
        if input.bytes() < split.listed_bytes {
            return Err(Error::data("it has shrunk since the statement began"));
        } else if input.bytes() == 0 {
            return Ok(Box::new(Empty) as Box<dyn Source>);
        }
        let defaults = Settings::default();
        let settings = split.task.as_ref().map_or(&defaults, |task| task.settings());
        let local_zone = local_zone(settings)?;
        let file = read_footer(input.clone(), &split, settings, &local_zone)?;
        let mut reader = Reader {
            input: input.clone(),
            columns: match_columns(&split, file.columns(), file.rules())?,
            warnings: Vec::from_iter(no_column_matches(&split, file.columns(), file.rules())),
            file,
            table_columns: &split.scan.stored_columns,
            local_zone,
            groups_left: vec![].into_iter(),
            group: (0, Group { offset: 0, rows: 0 }),
            chunk: 0..0,
        };
        let mut groups: Vec<_> = reader.file.groups().into_iter().enumerate().collect();
        groups.retain(|(_, group)| group.rows > 0);
        if groups.iter().any(|(_, group)| group.offset >= input.bytes()) {
            return Err(corrupt("its footer lists rows beyond its end"));
        }
        groups.retain(|(number, group)| {
            split.range.contains(&group.offset) && filters.iter().all(|f| reader.may_match(&split, *number, f.as_ref()))
        });
        reader.groups_left = groups.into_iter();
        Ok(Box::new(reader))
    })
}

fn match_columns(split: &Split, stored: &[(String, Stored)], rules: Rules) -> Result<Vec<Option<ColumnReader>>> {
    let mut readers: Vec<_> = split.scan.stored_columns.iter().map(|_| None).collect();
    let find = field_finder(stored, rules.columns_by_position);
    for wanted in &split.scan.projection {
        let (ScanColumn::Stored(at) | ScanColumn::Presence(at)) = *wanted else { continue };
        let Field { name, data_type } = &split.scan.stored_columns[at];
        if let Some(position) = find(at, name) {
            let conversion = Conversion::new(&stored[position].1, data_type, rules)
                .map_err(|error| error.context(format_args!("column `{name}`")))?;
            readers[at] = Some(ColumnReader { position, conversion, picker: None, decoder: None, array: None });
        }
    }
    Ok(readers)
}

/// A column that a file lacks is NULL, as it may have been added since. When all are, the names are more likely wrong.
fn no_column_matches(split: &Split, stored: &[(String, Stored)], rules: Rules) -> Option<Warning> {
    let mut columns = split.scan.stored_columns.iter().enumerate();
    let find = field_finder(stored, rules.columns_by_position);
    let is_found = |(at, column): (usize, &Field)| find(at, &column.name);
    (split.range.start == 0 && columns.find_map(is_found).is_none()).then(|| {
        let names: Vec<_> = stored.iter().take(10).map(|(name, _)| name.as_str()).collect();
        Warning {
            cause: "no column of the file is named like one of the table".into(),
            message: format!("{} has the columns {}, so every value reads as NULL", split.path, names.join(", ")),
            fix: format!("give the table these names, or the property '{}'='true'", rules.by_position_property),
            count: 1,
        }
    })
}

impl ColumnReader {
    /// Gets a picker, if this is the first use of the column in its group and the file has one.
    fn start(&mut self, file: &dyn ColumnarFile, group: usize) -> Result<()> {
        if self.picker.is_none() && self.decoder.is_none() {
            self.picker = file.picker(group, self.position)?;
        }
        Ok(())
    }
}

impl Reader<'_> {
    fn may_match(&self, split: &Split, group: usize, filter: &dyn ScanFilter) -> bool {
        let bounds = filter.columns().iter().map(|&at| match split.scan.projection[at] {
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

impl Source for Reader<'_> {
    fn advance(&mut self) -> Result<Option<usize>> {
        if self.chunk.end == self.group.1.rows {
            for column in self.columns.iter_mut().flatten() {
                (column.picker, column.decoder, column.array) = (None, None, None);
            }
            let Some(group) = self.groups_left.next() else { return Ok(None) };
            (self.group, self.chunk) = (group, 0..0);
        }
        self.chunk = self.chunk.end..self.group.1.rows.min(self.chunk.end + BATCH_ROWS);
        Ok(Some(self.chunk.len()))
    }

    fn column(&mut self, stored: usize, picked: Option<&[u32]>) -> Result<Column> {
        let Field { name, data_type } = &self.table_columns[stored];
        let Some(reader) = &mut self.columns[stored] else {
            return Ok(column::nulls(data_type, picked.map_or(self.chunk.len(), <[u32]>::len)));
        };
        let (chunk, (group, Group { rows, .. })) = (&self.chunk, self.group);
        let mut read = || {
            reader.start(&*self.file, group)?;
            let convert = |array: &Column, zone: &Zone| reader.conversion.apply(array, zone, &self.local_zone);
            if let Some(picker) = &mut reader.picker {
                match picker.pick(chunk.clone(), picked, &convert)? {
                    Some(column) => return Ok(column),
                    None => reader.picker = None,
                }
            }
            let is_near = |decoder: &Decoder| !decoder.can_seek || chunk.start < decoder.next_row + SEEK_ROWS;
            let decoder = match reader.decoder.take().filter(is_near) {
                Some(decoder) => decoder,
                None => self.file.decoder(group, reader.position, chunk.start)?,
            };
            let decoder = reader.decoder.insert(decoder);
            while decoder.next_row < chunk.end {
                let batch = decoder.batches.next().transpose().map_err(corrupt)?;
                let expected = BATCH_ROWS.min(rows - decoder.next_row);
                reader.array = batch.filter(|batch| batch.num_rows() == expected).map(|batch| batch.column(0).clone());
                decoder.next_row += expected;
                if reader.array.is_none() {
                    break;
                }
            }
            let array = reader.array.as_ref().ok_or_else(|| corrupt("the footer gives another number of rows"))?;
            let array = picked.map_or_else(|| array.clone(), |picked| column::take(array, picked));
            Ok(convert(&array, &decoder.writer_zone))
        };
        self.input.guard(|| read().map_err(|error: Error| error.context(format_args!("column `{name}`"))))
    }

    fn coded(&mut self, stored: usize, picked: Option<&[u32]>) -> Result<Option<Coded>> {
        let Some(reader) = &mut self.columns[stored] else { return Ok(None) };
        let mut read = || {
            reader.start(&*self.file, self.group.0)?;
            let convert = |array: &Column, zone: &Zone| reader.conversion.apply(array, zone, &self.local_zone);
            reader.picker.as_mut().map_or(Ok(None), |picker| picker.pick_coded(self.chunk.clone(), picked, &convert))
        };
        let name = &self.table_columns[stored].name;
        self.input.guard(|| read().map_err(|error| error.context(format_args!("column `{name}`"))))
    }

    /// Rows have no place of their own in these formats. This one is at least the same on every read.
    fn offset(&self, row: usize) -> u64 {
        self.group.1.offset + (self.chunk.start + row) as u64
    }

    fn warnings(&mut self) -> Vec<Warning> {
        std::mem::take(&mut self.warnings)
    }
}

impl Source for Empty {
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
