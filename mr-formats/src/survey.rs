//! A quick look at a few of a table's files, for the planner: their footers, or else a sample of their rows.

use itertools::Itertools;
use mr_core::scan::{DataFile, FileScan, ScanColumn};
use mr_core::statistics::{ColumnStatistics, TableStatistics, spanning};
use mr_core::{Batch, Result, Settings};
use mr_storage::Storage;

use crate::source::Split;
use crate::{FormatCode, by_name};

/// So many places are looked at: the start, the middle and the end, which gives the range of a sorted column.
const PLACES: usize = 3;

/// The bytes that are sampled in each place, and the most rows. That takes about a fifth of a millisecond.
const SAMPLE_BYTES: u64 = 16 << 10;
const SAMPLE_ROWS: usize = 512;

/// What text is taken to shrink by when it is compressed.
const COMPRESSION_RATIO: f64 = 4.0;

/// About the stored columns in the projection of a table of `total_bytes`, of which `scan` lists some files.
pub fn survey(
    storage: &dyn Storage,
    scan: &FileScan,
    total_bytes: u64,
    settings: &Settings,
) -> Result<TableStatistics> {
    let code = by_name(&scan.format.name)?.code;
    let files = scan.files.iter().filter(|file| file.bytes > 0).collect_vec();
    let Some(last) = files.len().checked_sub(1) else { return Ok(TableStatistics::default()) };
    let (mut footers, mut samples, mut bytes) = (vec![], vec![], 0.0);
    let by_file = (0..PLACES as u64).chunk_by(|&place| last * place as usize / (PLACES - 1));
    let open = |(at, places): (usize, _)| (files[at], storage.open_ahead(&files[at].path, files[at].bytes), places);
    for (file, opening, places) in by_file.into_iter().map(open).collect_vec() {
        let opened = opening()?;
        let split = |range| Split::new(opened.clone(), scan, file, range);
        if let Some(footer) = code.summarise(&split(0..file.bytes), settings)? {
            footers.push(footer);
            bytes += file.bytes as f64;
        } else if code.is_splittable(&scan.format, &file.path) && file.bytes > PLACES as u64 * SAMPLE_BYTES {
            for place in places {
                let start = (file.bytes - SAMPLE_BYTES) * place / (PLACES as u64 - 1);
                bytes += sample(code, split(start..start + SAMPLE_BYTES), file, &mut samples)?;
            }
        } else {
            bytes += sample(code, split(0..file.bytes), file, &mut samples)?;
        }
    }
    let scale = total_bytes as f64 / bytes.max(1.0);
    if samples.is_empty() {
        return Ok(combine(&footers, scale));
    }
    let sample = Batch::concat(&samples)?;
    let rows = sample.rows() as f64 * scale;
    let columns = sample.columns().iter().map(|column| ColumnStatistics::of_sample(column, rows));
    Ok(TableStatistics { rows, columns: columns.collect() })
}

/// Adds a split's first rows to `samples`, and returns about how many of the file's bytes they take.
fn sample(code: &dyn FormatCode, split: Split, file: &DataFile, samples: &mut Vec<Batch>) -> Result<f64> {
    let (scan, split_bytes) = (split.scan, (split.range.end - split.range.start) as f64);
    let mut source = code.open(split, &[])?;
    let Some(available) = source.advance(&[])? else { return Ok(split_bytes) };
    let picked = (0..available.min(SAMPLE_ROWS) as u32).collect_vec();
    let columns = stored_positions(scan).map(|stored| source.column(stored, Some(&picked))).try_collect()?;
    samples.push(Batch::new(columns, picked.len()).compact());

    let spanned = (available > 1).then(|| source.offset(available - 1).saturating_sub(source.offset(0)) as f64);
    let bytes_per_row = match spanned {
        Some(spanned) if source.advance(&[])?.is_some() => {
            let ratio = if code.is_splittable(&scan.format, &file.path) { 1.0 } else { COMPRESSION_RATIO };
            spanned / (available - 1) as f64 / ratio
        }
        _ => split_bytes / available.max(1) as f64,
    };
    Ok(bytes_per_row * picked.len() as f64)
}

pub fn stored_positions(scan: &FileScan) -> impl Iterator<Item = usize> {
    scan.projection.iter().filter_map(|column| if let ScanColumn::Stored(at) = *column { Some(at) } else { None })
}

/// The statistics of a whole that is `scale` times as large as its `parts`, which are files or groups of rows.
pub fn combine(parts: &[TableStatistics], scale: f64) -> TableStatistics {
    let rows: f64 = parts.iter().map(|part| part.rows).sum();
    let column = |at: usize| {
        let columns = || parts.iter().map(move |part| (part.rows, part.columns[at]));
        let range = columns().filter_map(|(_, column)| column.range).reduce(spanning);
        // If the parts hold different ranges, each has its own share of the values.
        let distinct = |(_, column): (f64, ColumnStatistics)| {
            let width = |(least, most): (f64, f64)| most - least + 1.0;
            Some(column.distinct? * range.zip(column.range).map_or(1.0, |(all, own)| width(all) / width(own)))
        };
        let nulls: f64 = columns().map(|(rows, column)| rows * column.null_fraction).sum();
        ColumnStatistics {
            range,
            distinct: columns().max_by(|a, b| a.0.total_cmp(&b.0)).and_then(distinct),
            null_fraction: nulls / rows.max(1.0),
        }
    };
    let width = parts.first().map_or(0, |part| part.columns.len());
    TableStatistics { rows: rows * scale, columns: (0..width).map(column).collect() }
}
