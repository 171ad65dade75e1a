//! ADD COLUMNS, REPLACE COLUMNS and CHANGE COLUMN.
//!
//! Partitions that exist keep their own columns, unless CASCADE or a PARTITION clause says otherwise. Either way a
//! column keeps its id, by which the values that were written before find it.

use std::collections::HashMap;

use mr_core::Result;
use mr_syntax::ast::{Change, ChangeColumn, ColumnPosition, PartitionSpec, Span};

use super::{At, Ddl, columns, format, invalid};
use mr_warehouse::keeps_values;
use mr_warehouse::records::{Column, ColumnId, Origin, Store, TableRecord, predecessors};

type Columns = [(ColumnId, Column)];

impl Ddl<'_> {
    pub(super) fn alter_columns(
        &mut self,
        mut table: TableRecord,
        spec: &PartitionSpec,
        change: &Change,
        span: Span,
    ) -> Result<()> {
        let mut partitions = self.start_column_ids(&mut table)?;
        let before = table.columns_of(&table.store);
        if !spec.is_empty() {
            for (name, store) in self.stores(&table, spec)? {
                let mut store = partitions.remove(&name).unwrap_or(store);
                let columns = changed_columns(&mut table, &mut store, change, span)?;
                self.check_hive_reads_alike(&table, spec, &columns).at(span)?;
                self.set_columns(&table, &mut store, (&before, columns), span)?;
                self.transaction.put_store(&table, &name, store)?;
            }
            return self.transaction.put_table(table);
        }
        let mut store = table.store.clone();
        let columns = changed_columns(&mut table, &mut store, change, span)?;
        self.check_hive_reads_alike(&table, spec, &columns).at(span)?;
        match table.is_partitioned() {
            true => store.set_columns(&table, columns),
            false => self.set_columns(&table, &mut store, (&before, columns), span)?,
        }
        let is_retyped = store.columns.iter().zip(&store.column_ids).any(|(column, id)| {
            let old = table.store.column_ids.iter().position(|old| old == id).map(|at| &table.store.columns[at]);
            old.is_some_and(|old| old.data_type != column.data_type)
        });
        table.store = store;
        for (id, column) in table.columns_of(&table.store) {
            if table.column_names[id].last() != Some(&column.name) {
                table.column_names[id].retain(|name| *name != column.name);
                table.column_names[id].push(column.name);
            }
        }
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
        if table.is_partitioned() && (cascade || is_retyped) {
            let columns = table.columns_of(&table.store);
            for (name, store) in self.stores(&table, &[])? {
                let mut store = partitions.remove(&name).unwrap_or(store);
                if !cascade {
                    check_types(&table, &store, (&before, &columns), span)?;
                    continue;
                }
                self.set_columns(&table, &mut store, (&before, columns.clone()), span)?;
                store.buckets.clone_from(&table.store.buckets);
                self.transaction.put_store(&table, &name, store)?;
            }
        }
        self.transaction.put_table(table)
    }

    /// Before the first change to a table's columns, writes down the ids that have gone without saying. Returns the
    /// partitions that it has changed, by name.
    pub(super) fn start_column_ids(&mut self, table: &mut TableRecord) -> Result<HashMap<String, Store>> {
        let mut changed = HashMap::new();
        if !table.column_names.is_empty() {
            return Ok(changed);
        }
        let mut partitions = if table.is_partitioned() { self.stores(table, &[])? } else { vec![] };
        for (_, store) in &mut partitions {
            if table.columns_written_in_format_1(store).is_some() {
                self.warehouse.take_stock(table, store, false)?;
            }
        }
        table.column_names = table.store.columns.iter().map(|column| vec![column.name.clone()]).collect();
        table.store.column_ids = (0..table.store.columns.len()).collect();
        for (name, mut store) in partitions {
            let declared = (0..store.columns.len()).map(|at| table.store.column_ids.get(at).copied()).collect();
            store.column_ids = complete_ids(table, declared, &store.columns);
            self.transaction.put_store(table, &name, store.clone())?;
            changed.insert(name, store);
        }
        Ok(changed)
    }

    fn set_columns(
        &self,
        table: &TableRecord,
        store: &mut Store,
        (before, columns): (&Columns, Vec<(ColumnId, Column)>),
        span: Span,
    ) -> Result<()> {
        let is_reshaped = !table.is_extension(store, &columns);
        if is_reshaped || store.generations.is_none() {
            self.warehouse.take_stock(table, store, is_reshaped)?;
        }
        check_types(table, store, (before, &columns), span)?;
        store.set_columns(table, columns);
        store.statistics.iter_mut().for_each(|statistics| statistics.columns.clear());
        Ok(())
    }
}

/// The columns that `store` is to have. Its buckets follow at once.
fn changed_columns(
    table: &mut TableRecord,
    store: &mut Store,
    change: &Change,
    span: Span,
) -> Result<Vec<(ColumnId, Column)>> {
    let mut changed = store.clone();
    change_columns(table, &mut changed, change, span)?;
    let mut old_positions = predecessors(&store.columns, &changed.columns);
    if let Change::ChangeColumn(change) = change {
        // It may have moved as well as changed its name.
        let position =
            |name: &String| store.position(if *name == change.new.name.name { &change.old.name } else { name });
        old_positions = changed.columns.iter().map(|column| position(&column.name)).collect();
    }
    let kept = old_positions.into_iter().map(|at| at.map(|at| store.column_ids[at])).collect();
    let columns = complete_ids(table, kept, &changed.columns).into_iter().zip(changed.columns).collect();
    store.buckets = changed.buckets;
    Ok(columns)
}

/// The ids of `columns`, of which those that are `None` so far are new.
fn complete_ids(table: &mut TableRecord, known: Vec<Option<ColumnId>>, columns: &[Column]) -> Vec<ColumnId> {
    let in_use: Vec<_> = known.iter().flatten().copied().collect();
    known
        .into_iter()
        .zip(columns)
        .map(|(id, column)| id.unwrap_or_else(|| table.id_for(&column.name, &in_use)))
        .collect()
}

/// Refuses types under which the values that skep wrote in `store` would be lost, or show in another field.
/// `before` are the table's columns until now.
fn check_types(table: &TableRecord, store: &Store, (before, columns): (&Columns, &Columns), span: Span) -> Result<()> {
    let shown: HashMap<_, _> = before.iter().map(|(id, column)| (id, &column.data_type)).collect();
    let (present, new): (_, HashMap<_, _>) = (table.columns_of(store), columns.iter().cloned().collect());
    for generation in store.generations.iter().flatten().filter(|generation| generation.origin != Origin::Foreign) {
        for (id, old) in generation.columns.as_ref().unwrap_or(&present) {
            let Some(Column { name, data_type, .. }) = new.get(id) else { continue };
            let shown = shown.get(id).copied().unwrap_or(&old.data_type);
            if !keeps_values(&old.data_type, shown, data_type, &store.format) {
                let message = format!(
                    "`{name}` was written as {} in {}, and cannot be read as {data_type}",
                    old.data_type, store.location
                );
                return Err(invalid(message, span)
                    .with_help("add a column of the new type, copy the rows to a new table, or empty this one first"));
            }
        }
    }
    Ok(())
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
