//! A table's scan: which files, which columns, and which filters it applies as it reads.

use std::sync::Arc;

use itertools::Itertools;
use mr_core::job::Input;
use mr_core::scan::{DataFile, FileScan, ScanColumn};
use mr_core::settings::STRICT_PARTITION_FILTER;
use mr_core::{Result, Value};
use mr_expr::{Expr, Target};
use mr_relational::{Step, text_work};

use super::Compiler;
use super::buckets::Buckets;
use super::fragment::{Fragment, Source};
use crate::catalog::{FileGroup, FileLayout};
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
            if !chosen.is_filtered {
                let (refused, way_out) =
                    (format!("to read every partition of {table}"), format!("filter on `{column}`"));
                self.settings.check_strict(&STRICT_PARTITION_FILTER, &refused, &way_out)?;
            }
            let finding = Finding::AllPartitions { table, column, partitions: chosen.of };
            fragment.findings.extend((!chosen.is_filtered).then_some(finding));
        }

        let mut groups = self.file_groups(scan, &chosen.partitions)?;
        fragment.buckets = Buckets::of(scan, &groups);
        if let Some(wanted) = fragment.buckets.as_ref().and_then(|buckets| buckets.wanted_by(&terms, self)) {
            let is_wanted = |file: &DataFile| file.bucket.is_none_or(|bucket| wanted[bucket as usize]);
            groups.iter_mut().for_each(|group| group.files.retain(is_wanted));
            notes.push(format!("{} of {}", wanted.iter().filter(|&&is| is).count(), counted(wanted.len(), "bucket")));
        }
        sample_files(&mut groups, scan.sample);
        for group in groups {
            fragment.absorb(self.read_group(scan, group, &notes)?, 0);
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
    fn file_groups(&self, scan: &Scan, partitions: &[Arc<[Value]>]) -> Result<Vec<FileGroup>> {
        let mut groups: Vec<FileGroup> = vec![];
        for values in partitions {
            for group in self.options.catalog.partition(&scan.table, values)?.groups {
                match groups.last_mut().filter(|last| last.layout == group.layout) {
                    Some(last) => last.files.extend(group.files),
                    None => groups.push(group),
                }
            }
        }
        if groups.is_empty() {
            let layout = FileLayout::plain(scan.table.columns.clone(), scan.table.format.clone());
            groups.push(FileGroup { layout: layout.into(), files: vec![] });
        }
        Ok(groups)
    }

    /// Reads files as they were written, and converts their columns to those that the table has now.
    fn read_group(&self, scan: &Scan, group: FileGroup, notes: &[String]) -> Result<Fragment> {
        let layout = Arc::unwrap_or_clone(group.layout);
        let (mut projection, mut ids, mut exprs) = (vec![], vec![], vec![]);
        for &(id, column) in &scan.columns {
            let wanted = &self.columns[id].data_type;
            let stored = match column {
                ScanColumn::Stored(declared) => {
                    layout.positions[declared].map(|at| (ScanColumn::Stored(at), &layout.columns[at].data_type))
                }
                ScanColumn::Presence(declared) => {
                    layout.positions[declared].map(|at| (ScanColumn::Presence(at), wanted))
                }
                _ => Some((column, wanted)),
            };
            let Some((column, stored)) = stored else {
                exprs.push(Expr::null(wanted.clone()));
                continue;
            };
            let mut value = Expr::column(ids.len(), stored.clone());
            if stored != wanted {
                let name =
                    format!("the column `{}` in an older partition of {}", self.columns[id].name, scan.table.name);
                value = mr_expr::assign(value, wanted, &Target { name, is_partition: false })?;
            }
            exprs.push(value);
            projection.push(column);
            ids.push(id);
        }

        let files = FileScan {
            name: scan.table.full_name(),
            format: layout.format,
            stored_columns: layout.columns,
            aliases: layout.aliases,
            partition_columns: scan.table.partition_columns.clone(),
            projection,
            files: group.files,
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
fn sample_files(groups: &mut [FileGroup], sample: Option<Sample>) {
    let total: u64 = groups.iter().flat_map(|group| &group.files).map(|file| file.bytes).sum();
    let wanted = match sample {
        Some(Sample::Percent(percent)) => (total as f64 * percent / 100.0).ceil() as u64,
        Some(Sample::Bytes(bytes)) => bytes,
        Some(Sample::Rows(_)) | None => return,
    };
    let mut taken = 0;
    for group in groups {
        group.files.retain(|file| {
            taken += file.bytes;
            taken - file.bytes < wanted
        });
    }
}
