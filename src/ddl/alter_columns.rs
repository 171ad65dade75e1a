//! ADD COLUMNS, REPLACE COLUMNS and CHANGE COLUMN.
//!
//! Partitions that exist keep their own columns, unless CASCADE or a PARTITION clause says otherwise.

use mr_core::Result;
use mr_syntax::ast::{Change, ChangeColumn, ColumnPosition, PartitionSpec, Span};

use super::{At, Ddl, columns, format, invalid};
use crate::warehouse::records::{Store, TableRecord};

impl Ddl<'_> {
    pub(super) fn alter_columns(
        &mut self,
        mut table: TableRecord,
        spec: &PartitionSpec,
        change: &Change,
        span: Span,
    ) -> Result<()> {
        if !spec.is_empty() {
            for (name, mut store) in self.stores(&table, spec)? {
                change_columns(&table, &mut store, change, span)?;
                self.transaction.put_store(&table, &name, store)?;
            }
            return Ok(());
        }
        let mut store = table.store.clone();
        change_columns(&table, &mut store, change, span)?;
        table.store = store;
        if let Change::ChangeColumn(change) = change {
            let constrained = table.constraints.iter_mut().flat_map(|constraint| &mut constraint.columns);
            rename(constrained.chain(table.skew.iter_mut().flat_map(|skew| &mut skew.columns)), change);
            change.constraints.iter().try_for_each(|constraint| self.add_constraint(&mut table, constraint))?;
        }
        let exists =
            |name: &String| table.store.columns.iter().chain(&table.partition_columns).any(|known| known.name == *name);
        table.constraints.retain(|constraint| constraint.columns.iter().all(exists));
        table.skew.take_if(|skew| !skew.columns.iter().all(exists));

        let cascade = match change {
            Change::AddColumns { cascade, .. }
            | Change::ReplaceColumns { cascade, .. }
            | Change::UpdateColumns { cascade } => *cascade,
            Change::ChangeColumn(change) => change.cascade,
            _ => false,
        };
        if cascade && table.is_partitioned() {
            for (name, mut store) in self.stores(&table, &[])? {
                (store.columns, store.buckets) = (table.store.columns.clone(), table.store.buckets.clone());
                store.statistics.iter_mut().for_each(|statistics| statistics.columns.clear());
                self.transaction.put_store(&table, &name, store)?;
            }
        }
        self.transaction.put_table(table)
    }
}

fn change_columns(table: &TableRecord, store: &mut Store, change: &Change, span: Span) -> Result<()> {
    match change {
        Change::AddColumns { columns, .. } => {
            let added = columns::new_columns(columns, store.columns.iter().chain(&table.partition_columns))?;
            store.columns.extend(added);
        }
        Change::ReplaceColumns { columns, .. } => {
            store.columns = columns::new_columns(columns, &table.partition_columns)?
        }
        Change::ChangeColumn(change) => change_column(table, store, change)?,
        // UPDATE COLUMNS: no format of skep's has columns of its own to take.
        _ => return Ok(()),
    }
    store.statistics.iter_mut().for_each(|statistics| statistics.columns.clear());
    let mut bucket_columns = store
        .buckets
        .iter()
        .flat_map(|buckets| buckets.columns.iter().chain(buckets.sorted_by.iter().map(|sort| &sort.name)));
    if let Some(lost) = bucket_columns.find(|name| store.position(name).is_none()) {
        return Err(
            invalid(format!("the buckets depend on the column `{lost}`"), span).with_help("use NOT CLUSTERED first")
        );
    }
    *store = format::settle(table, store.clone()).at(span)?;
    Ok(())
}

fn change_column(table: &TableRecord, store: &mut Store, change: &ChangeColumn) -> Result<()> {
    if table.partition_columns.iter().any(|column| column.name == change.old.name) {
        return Err(invalid(format!("`{}` is a partition column", change.old), change.old.span)
            .with_help("ALTER TABLE … PARTITION COLUMN (name type) changes its type"));
    }
    let old_position = columns::position(&store.columns, &change.old)?;
    let old = store.columns.remove(old_position);
    let others = store.columns.iter().chain(&table.partition_columns);
    let mut column = columns::new_columns(std::slice::from_ref(&change.new), others)?.remove(0);
    column.comment = column.comment.or(old.comment);
    let position = match &change.position {
        Some(ColumnPosition::First) => 0,
        Some(ColumnPosition::After(other)) if other.name != old.name => columns::position(&store.columns, other)? + 1,
        _ => old_position,
    };
    store.columns.insert(position, column);
    if let Some(buckets) = &mut store.buckets {
        rename(buckets.columns.iter_mut().chain(buckets.sorted_by.iter_mut().map(|sort| &mut sort.name)), change);
    }
    Ok(())
}

fn rename<'a>(names: impl Iterator<Item = &'a mut String>, change: &ChangeColumn) {
    names.filter(|name| **name == change.old.name).for_each(|name| name.clone_from(&change.new.name.name));
}
