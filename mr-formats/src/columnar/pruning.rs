//! Which rows of a file the filters rule out: groups by their bounds, and parts of a group by its indexes.

use std::ops::Range;

use itertools::Itertools;
use mr_core::scan::{ColumnBounds, ScanColumn, ScanFilter};
use mr_core::{BATCH_ROWS, Result, Value};

use super::column_reader::ColumnReader;
use super::{ColumnarFile, Section};

const UNKNOWN: ColumnBounds =
    ColumnBounds { min: Value::Null, max: Value::Null, may_hold_nulls: true, may_hold_values: true };

/// A smaller group is read about as quickly as its indexes.
const LEAST_INDEXED_ROWS: usize = 2 * BATCH_ROWS;

/// A scan's view of a file.
pub struct Pruner<'a> {
    pub file: &'a mut dyn ColumnarFile,
    pub projection: &'a [ScanColumn],
    /// For each of the table's columns.
    pub readers: &'a [Option<ColumnReader>],
}

impl<'a> Pruner<'a> {
    pub fn may_match(&self, group: usize, filter: &dyn ScanFilter) -> bool {
        let bounds =
            |&at| self.as_read(at, self.reader(at).and_then(|reader| self.file.bounds(group, reader.position)));
        filter.may_match(&filter.columns().iter().map(bounds).collect_vec())
    }

    /// Ascending ranges, no two of which touch.
    pub fn ruled_out(
        &mut self,
        group: usize,
        rows: usize,
        filters: &[Box<dyn ScanFilter>],
    ) -> Result<Vec<Range<usize>>> {
        let mut ranges: Vec<Range<usize>> = vec![];
        for filter in filters.iter().filter(|filter| filter.uses_bounds() && rows >= LEAST_INDEXED_ROWS) {
            ranges.extend(self.out_of_bounds(group, rows, filter.as_ref())?);
            ranges = merged(ranges);
        }
        for filter in filters {
            if ranges.first() != Some(&(0..rows)) {
                ranges.extend(self.not_in_bloom_filters(group, filter.as_ref())?);
                ranges = merged(ranges);
            }
        }
        Ok(ranges)
    }

    fn reader(&self, at: usize) -> Option<&'a ColumnReader> {
        if let ScanColumn::Stored(stored) = self.projection[at] { self.readers[stored].as_ref() } else { None }
    }

    /// What the stored values' bounds say about those that the filter sees.
    fn as_read(&self, at: usize, stored: Option<ColumnBounds>) -> ColumnBounds {
        match (self.projection[at], self.reader(at)) {
            (_, Some(reader)) => stored.and_then(|bounds| reader.conversion.bounds(bounds)).unwrap_or(UNKNOWN),
            (ScanColumn::Stored(_), None) => ColumnBounds { may_hold_values: false, ..UNKNOWN },
            _ => UNKNOWN,
        }
    }

    /// The columns' sections need not end at the same rows, so each stretch between two ends is tried.
    fn out_of_bounds(&mut self, group: usize, rows: usize, filter: &dyn ScanFilter) -> Result<Vec<Range<usize>>> {
        let mut columns = vec![];
        for &at in filter.columns() {
            let mut sections = match self.reader(at) {
                Some(reader) => self.file.sections(group, reader.position)?,
                None => vec![],
            };
            sections.push(Section { end: rows, bounds: None });
            columns.push(sections.into_iter().peekable());
        }
        let (mut ranges, mut start) = (vec![], 0);
        while start < rows {
            let (mut end, mut bounds) = (rows, vec![]);
            for (sections, &at) in columns.iter_mut().zip(filter.columns()) {
                while sections.next_if(|section| section.end <= start).is_some() {}
                let section = sections.peek().expect("the last section ends with the group");
                end = end.min(section.end);
                bounds.push(self.as_read(at, section.bounds.clone()));
            }
            if !filter.may_match(&bounds) {
                ranges.push(start..end);
            }
            start = end;
        }
        Ok(ranges)
    }

    fn not_in_bloom_filters(&mut self, group: usize, filter: &dyn ScanFilter) -> Result<Vec<Range<usize>>> {
        match (filter.columns(), filter.passing_values()) {
            (&[at], Some(values)) if let Some(reader) = self.reader(at).filter(|it| it.conversion.keeps_values()) => {
                self.file.rows_without(group, reader.position, values)
            }
            _ => Ok(vec![]),
        }
    }
}

fn merged(ranges: Vec<Range<usize>>) -> Vec<Range<usize>> {
    let sorted = ranges.into_iter().sorted_by_key(|range| range.start);
    sorted.coalesce(|a, b| if b.start <= a.end { Ok(a.start..a.end.max(b.end)) } else { Err((a, b)) }).collect()
}
