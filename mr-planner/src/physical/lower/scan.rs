//! A table's scan: which files, and which columns.

use std::collections::HashSet;

use itertools::Itertools;
use mr_core::scan::{DataFile, ScanColumn};
use mr_core::{ColumnExt, Result};
use mr_expr::{Expr, Target};
use mr_relational::text_work;

use super::order::limit_each_task;
use super::{Lowering, project};
use crate::catalog::FileGroup;
use crate::logical::terms::is_movable;
use crate::logical::{self, ColumnId, Sample};
use crate::physical::Physical;
use crate::physical::buckets::Buckets;
use crate::physical::operator::{Condition, KeyFilter, Keys, Operator, Pruned, Scan};
use crate::tables::{PartitionValues, file_scan, total_bytes};

/// Each filter costs a little for every column of the scan, so the last one takes all the terms that are left.
const MAX_SCAN_FILTERS: usize = 32;

impl Lowering<'_> {
    pub(super) fn scan(&mut self, scan: &logical::Scan, mut terms: Vec<Expr>) -> Result<Physical> {
        let selection = self.context.tables.select(scan, &mut terms)?;
        let (mut partitions, mut key_filters) = (selection.partitions.clone(), scan.key_filters.clone());
        let pruning = key_filters.extract_if(.., |filter| self.prune_by_keys(scan, filter, &mut partitions).is_some());
        let pruned_by = pruning.map(|filter| self.context.datasets[filter.source.dataset].name.clone()).collect_vec();
        let mut groups = self.context.tables.files(&scan.table, &partitions)?;

        let buckets = Buckets::of(scan, &groups);
        let wanted = buckets.as_ref().and_then(|buckets| buckets.wanted_by(&terms, self.context.environment));
        if let Some(wanted) = &wanted {
            let is_wanted = |file: &DataFile| file.bucket.is_none_or(|bucket| wanted[bucket as usize]);
            groups.iter_mut().for_each(|group| group.files.retain(is_wanted));
        }
        sample_files(&mut groups, scan.sample);

        let first_key = scan.table.partition_columns.first();
        let is_unfiltered = !selection.is_filtered && Some(partitions.len()) == selection.of;
        let describe = |files| Scan {
            files,
            table: scan.table.name.clone(),
            alias: scan.alias.clone(),
            partitions: first_key.map(|_| Pruned { left: partitions.len(), of: selection.of }),
            unfiltered_partition_column: first_key.filter(|_| is_unfiltered).map(|key| key.name.clone()),
            buckets: wanted
                .as_ref()
                .map(|wanted| Pruned { left: wanted.iter().filter(|&&is| is).count(), of: Some(wanted.len()) }),
            pruned_by: pruned_by.clone(),
            conditions: vec![],
            key_filters: vec![],
        };
        let mut reads: Vec<_> =
            groups.into_iter().map(|group| self.read_group(scan, group, &key_filters, describe)).try_collect()?;
        let ids = scan.columns.iter().map(|(id, _)| *id).collect_vec();
        let mut plan = match reads.len() {
            1 => Physical { buckets, ..reads.remove(0) },
            count => Physical::new(Operator::Union { sources: vec![ids.clone(); count] }, reads, ids),
        };
        if let Some(Sample::Rows(rows)) = scan.sample {
            limit_each_task(&mut plan, rows);
        }
        for predicate in in_filtering_order(terms) {
            plan.pass_through(Operator::Filter(Condition { predicate, reason: None }));
        }
        Ok(plan)
    }

    /// Keeps the partitions that have one of the filter's keys. `None` unless it is on a partition column, with keys
    /// that are known.
    fn prune_by_keys(
        &self,
        scan: &logical::Scan,
        filter: &logical::KeyFilter,
        partitions: &mut Vec<PartitionValues>,
    ) -> Option<()> {
        let (_, ScanColumn::Partition(position)) = *scan.columns.iter().find(|(id, _)| *id == filter.column)? else {
            return None;
        };
        let parts = self.context.datasets.values(filter.source)?;
        let keys: HashSet<_> = parts.flat_map(|part| (0..part.len()).map(|row| part.value_at(row))).collect();
        partitions.retain(|values| !values[position].is_null() && keys.contains(&values[position]));
        Some(())
    }

    /// Reads files as they were written, and converts their columns to those that the table has now.
    fn read_group(
        &mut self,
        scan: &logical::Scan,
        FileGroup { layout, files }: FileGroup,
        key_filters: &[logical::KeyFilter],
        describe: impl Fn(mr_core::scan::FileScan) -> Scan,
    ) -> Result<Physical> {
        let (mut projection, mut ids, mut items): (_, Vec<ColumnId>, _) = (vec![], vec![], vec![]);
        for &(id, column) in &scan.columns {
            let wanted = self.columns[id].data_type.clone();
            let stored = match column {
                ScanColumn::Stored(declared) => {
                    layout.positions[declared].map(|at| (ScanColumn::Stored(at), &layout.columns[at].data_type))
                }
                // A conversion need not keep the order.
                ScanColumn::Extremes(declared) => layout.positions[declared].map(|at| {
                    let stored = &layout.columns[at].data_type;
                    (if *stored == wanted { ScanColumn::Extremes(at) } else { ScanColumn::Stored(at) }, stored)
                }),
                ScanColumn::Presence(declared) => {
                    layout.positions[declared].map(|at| (ScanColumn::Presence(at), &wanted))
                }
                _ => Some((column, &wanted)),
            };
            let Some((column, stored)) = stored else {
                items.push((id, Expr::null(wanted)));
                continue;
            };
            let (mut read, mut value) = (id, self.columns.expr(id));
            if *stored != wanted {
                let name = self.columns[id].name.clone();
                let target = Target {
                    name: format!("the column `{name}` in an older partition of {}", scan.table.name),
                    is_partition: false,
                };
                read = self.columns.add(name, stored.clone());
                value = mr_expr::assign(self.columns.expr(read), &wanted, &target)?;
            }
            items.push((id, value));
            projection.push(column);
            ids.push(read);
        }

        let mut described = describe(file_scan(&scan.table, &layout, files, projection));
        for &logical::KeyFilter { column, source } in key_filters.iter().filter(|filter| ids.contains(&filter.column)) {
            let position = self.context.datasets[source.dataset].position(source.column);
            described
                .key_filters
                .push(KeyFilter { columns: vec![column], keys: Keys::Dataset { dataset: source.dataset, position } });
        }
        let mut plan = Physical::new(Operator::Scan(described.into()), vec![], ids);
        if !items.iter().map(|(id, _)| id).eq(&plan.columns) {
            project(&mut plan, items);
        }
        Ok(plan)
    }
}

/// Terms on the same columns are applied together, and the cheapest first. Those that can fail keep their order.
fn in_filtering_order(terms: Vec<Expr>) -> Vec<Expr> {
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
    terms
}

/// Sampling by size takes whole files until it has enough, as Hive does with blocks.
fn sample_files(groups: &mut [FileGroup], sample: Option<Sample>) {
    let wanted = match sample {
        Some(Sample::Percent(percent)) => (total_bytes(groups) as f64 * percent / 100.0).ceil() as u64,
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
