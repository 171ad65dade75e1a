//! A table's scan: which files, which columns, and which filters it applies as it reads.

use itertools::Itertools;
use mr_core::job::Input;
use mr_core::scan::{DataFile, FileScan, ScanColumn};
use mr_core::{Error, Result};
use mr_expr::Expr;
use mr_relational::{Step, text_work};

use super::Compiler;
use super::buckets::Buckets;
use super::fragment::{Fragment, Source};
use crate::catalog::Partition;
use crate::chain::Finding;
use crate::explain::{bytes, counted};
use crate::partitions;
use crate::plan::{Sample, Scan};
use crate::rules::is_movable;

/// Each filter costs a little for every column of the scan, so the last one takes all the terms that are left.
const MAX_SCAN_FILTERS: usize = 32;

impl Compiler<'_> {
    pub(super) fn scan(&mut self, scan: &Scan, mut terms: Vec<Expr>) -> Result<Fragment> {
        let table = &scan.table;
        let chosen = partitions::choose(scan, &mut terms, self.options.catalog, self.options.environment)?;
        let mut notes = vec![];
        let mut fragment = Fragment::empty(scan.columns.iter().map(|(id, _)| *id).collect());
        if let Some(column) = table.partition_columns.first() {
            notes.push(format!("{} of {}", chosen.partitions.len(), counted(chosen.of, "partition")));
            let (table, column) = (table.full_name(), column.name.clone());
            if !chosen.is_filtered && self.is_strict() {
                return Err(Error::invalid(format!("strict mode refuses to read every partition of {table}"))
                    .with_help(format!("filter on `{column}`, or set hive.mapred.mode=nonstrict")));
            }
            let finding = Finding::AllPartitions { table, column, partitions: chosen.of };
            fragment.findings.extend((!chosen.is_filtered).then_some(finding));
        }

        let mut layouts = self.files_by_layout(scan, &chosen.partitions)?;
        fragment.buckets = Buckets::of(scan, &layouts);
        if let Some(wanted) = fragment.buckets.as_ref().and_then(|buckets| buckets.wanted_by(&terms, self)) {
            let is_wanted = |file: &DataFile| file.bucket.is_none_or(|bucket| wanted[bucket as usize]);
            layouts.iter_mut().for_each(|layout| layout.files.retain(is_wanted));
            notes.push(format!("{} of {}", wanted.iter().filter(|&&is| is).count(), counted(wanted.len(), "bucket")));
        }
        sample_files(&mut layouts, scan.sample);
        for layout in layouts {
            fragment.absorb(self.read_layout(scan, layout, &notes)?, 0);
        }
        if let Some(Sample::Rows(rows)) = scan.sample {
            fragment.push(Step::Limit { offset: 0, rows }, format!("take {rows} rows of each split"));
        }

        // Terms on the same columns are applied together, and the cheapest first. Those that can fail keep their order.
        let (mut movable, fixed): (Vec<_>, Vec<_>) = terms.into_iter().partition(is_movable);
        movable.sort_by_key(text_work);
        let together =
            movable.into_iter().chunk_by(|term| (text_work(term), term.columns().into_iter().unique().collect_vec()));
        let mut terms = together.into_iter().map(|(_, terms)| Expr::and(terms)).collect_vec();
        if terms.len() > MAX_SCAN_FILTERS {
            let rest = terms.split_off(MAX_SCAN_FILTERS - 1);
            terms.push(Expr::and(rest));
        }
        terms.extend((!fixed.is_empty()).then(|| Expr::and(fixed)));
        terms.iter().for_each(|term| fragment.filter(term, self.show(term), &self.columns));
        Ok(fragment)
    }

    /// The partitions' files, merged where neighbours were written with the same columns and format.
    fn files_by_layout(&self, scan: &Scan, partitions: &[std::sync::Arc<[mr_core::Value]>]) -> Result<Vec<Partition>> {
        let mut layouts: Vec<Partition> = vec![];
        for values in partitions {
            let partition = self.options.catalog.partition(&scan.table, values)?;
            match layouts.last_mut().filter(|last| last.columns == partition.columns && last.format == partition.format)
            {
                Some(last) => last.files.extend(partition.files),
                None => layouts.push(partition),
            }
        }
        if layouts.is_empty() {
            let (columns, format) = (scan.table.columns.clone(), scan.table.format.clone());
            layouts.push(Partition { columns, format, files: vec![] });
        }
        Ok(layouts)
    }

    /// Reads files as they were written, and converts their columns, by position, to those that the table has now.
    fn read_layout(&self, scan: &Scan, layout: Partition, notes: &[String]) -> Result<Fragment> {
        let (mut projection, mut ids, mut exprs) = (vec![], vec![], vec![]);
        for &(id, column) in &scan.columns {
            let wanted = &self.columns[id].data_type;
            let stored = match column {
                ScanColumn::Stored(position) => layout.columns.get(position).map(|field| &field.data_type),
                ScanColumn::Presence(position) => layout.columns.get(position).map(|_| wanted),
                _ => Some(wanted),
            };
            let Some(stored) = stored else {
                exprs.push(Expr::null(wanted.clone()));
                continue;
            };
            let in_old_partition =
                |error: Error| error.context(format_args!("an older partition of {}", scan.table.name));
            exprs.push(mr_expr::cast(Expr::column(ids.len(), stored.clone()), wanted).map_err(in_old_partition)?);
            projection.push(column);
            ids.push(id);
        }

        let files = FileScan {
            name: scan.table.full_name(),
            format: layout.format,
            stored_columns: layout.columns,
            partition_columns: scan.table.partition_columns.clone(),
            projection,
            files: layout.files,
        };
        let size = files.bytes();
        let facts = [notes, &[counted(files.files.len(), "file"), bytes(size)]].concat().join(", ");
        let alias = if scan.alias == scan.table.name { String::new() } else { format!(" {}", scan.alias) };
        let title = format!("{}{alias} ({facts})", scan.table.name);
        let line = format!("read {}", self.names_or_count(&ids));
        let mut fragment = Fragment::reading(Source::Input(Input::Files(files)), title, ids);
        fragment.maps[0].bytes = Some(size);
        fragment.maps[0].scan_lines.push(line);
        fragment.project(exprs, Some("convert to the table's present columns".into()), &self.columns);
        Ok(fragment)
    }
}

/// Sampling by size takes whole files until it has enough, as Hive does with blocks.
fn sample_files(layouts: &mut [Partition], sample: Option<Sample>) {
    let total: u64 = layouts.iter().flat_map(|layout| &layout.files).map(|file| file.bytes).sum();
    let wanted = match sample {
        Some(Sample::Percent(percent)) => (total as f64 * percent / 100.0).ceil() as u64,
        Some(Sample::Bytes(bytes)) => bytes,
        Some(Sample::Rows(_)) | None => return,
    };
    let mut taken = 0;
    for layout in layouts {
        layout.files.retain(|file| {
            taken += file.bytes;
            taken - file.bytes < wanted
        });
    }
}
