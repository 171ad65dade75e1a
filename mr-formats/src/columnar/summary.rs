//! What a footer tells the planner.

use itertools::Itertools;
use mr_core::settings::TIME_ZONE;
use mr_core::statistics::{ColumnStatistics, TableStatistics, as_number};
use mr_core::{Result, Settings};

use super::reader::{ReadFooter, match_columns};
use super::{Group, Input, local_zone};
use crate::source::Split;
use crate::survey::{combine, stored_positions};

/// What share of a column is taken to be NULL when the footer says only that some of it is.
const SOME_NULLS: f64 = 0.03;

pub fn summarise(format: &str, split: &Split, settings: &Settings, read_footer: ReadFooter) -> Result<TableStatistics> {
    let input = Input::new(split, format);
    input.guard(|| {
        let file = read_footer(input.clone(), split, settings, &local_zone(&settings.get(&TIME_ZONE))?)?;
        let (readers, _) = match_columns(split, &*file)?;
        let of_column = |group: usize, stored: usize| {
            let Some(reader) = &readers[stored] else {
                return ColumnStatistics { null_fraction: 1.0, ..ColumnStatistics::default() };
            };
            let bounds = file.bounds(group, reader.position).and_then(|bounds| reader.conversion.bounds(bounds));
            ColumnStatistics {
                range: bounds.as_ref().and_then(|bounds| as_number(&bounds.min).zip(as_number(&bounds.max))),
                distinct: file.distinct_values(group, reader.position),
                null_fraction: match bounds {
                    Some(bounds) if !bounds.may_hold_values => 1.0,
                    Some(bounds) if !bounds.may_hold_nulls => 0.0,
                    _ => SOME_NULLS,
                },
            }
        };
        let of_group = |(group, Group { rows, .. })| TableStatistics {
            rows: rows as f64,
            columns: stored_positions(split.scan).map(|stored| of_column(group, stored)).collect(),
        };
        let mut summary = combine(&file.groups().into_iter().enumerate().map(of_group).collect_vec(), 1.0);
        summary.columns.resize(stored_positions(split.scan).count(), ColumnStatistics::default());
        Ok(summary)
    })
}
