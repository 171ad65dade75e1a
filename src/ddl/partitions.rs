//! ALTER TABLE's changes to the list of partitions: ADD, DROP, RENAME and EXCHANGE.

use std::collections::HashSet;

use itertools::Itertools;
use mr_core::settings::DEFAULT_PARTITION_NAME;
use mr_core::{Batch, Result, Value, column};
use mr_expr::Predicate;
use mr_planner::bind;
use mr_storage::join;
use mr_syntax::ast::{PartitionCondition, PartitionSpec, Span, TableName, Text};

use super::partition_spec::{self, in_several_folders, no_such_partition};
use super::{At, Ddl, invalid};
use mr_warehouse::partition_name;
use mr_warehouse::records::{Store, TableRecord, fields, shapes_rows};

impl Ddl<'_> {
    pub(super) fn add_partitions(
        &mut self,
        table: &TableRecord,
        partitions: &[(PartitionSpec, Option<Text>)],
        if_not_exists: bool,
        span: Span,
    ) -> Result<()> {
        let (mut names, mut added) = (HashSet::new(), vec![]);
        let spellings = self.warehouse.other_spellings(table)?;
        for (spec, location) in partitions {
            let span = partition_spec::span(spec).unwrap_or(span);
            let name = self.partition_name(table, spec, span)?;
            if !names.insert(name.clone())
                || spellings.contains_key(&name)
                || self.warehouse.store(table, &name)?.is_some()
            {
                if if_not_exists {
                    continue;
                }
                return Err(partition_exists(table, &name, span).with_help("add IF NOT EXISTS"));
            }
            let location = match location {
                Some(text) if table.view.is_some() => {
                    return Err(invalid("a view's partition has no files", text.span));
                }
                None if table.view.is_some() => String::new(),
                Some(text) => self.partition_location(table, text)?,
                None => join(&table.store.location, &name),
            };
            added.push((name, location, span));
        }
        for (name, location, span) in added {
            if table.view.is_none() {
                self.transaction.make_folder(&location).at(span)?;
            }
            self.transaction.put_store(table, &name, table.store.empty_copy(location))?;
        }
        Ok(())
    }

    pub(super) fn drop_partitions(
        &mut self,
        table: &TableRecord,
        conditions: &[Vec<PartitionCondition>],
        if_exists: bool,
        purge: bool,
        span: Span,
    ) -> Result<()> {
        let mut described = table.to_table();
        described.partition_columns = fields(&table.partition_columns);
        let condition = self.with_binder(|binder| bind::partition_predicate(binder, &described, conditions))?;
        let names = self.warehouse.partition_names(&table.key)?;
        let chosen = Predicate::new(&condition, &self.environment)?.select(&self.partition_values(table, &names))?;
        let dropped: HashSet<_> = chosen.set_indices().map(|at| names[at].as_str()).collect();
        if dropped.is_empty() && !self.may_be_missing(if_exists) {
            return Err(no_such_partition(table, span));
        }
        for name in chosen.set_indices().map(|at| &names[at]) {
            if table.drops_files()
                && let Some(store) = self.warehouse.store(table, name)?
            {
                let is_leaving = |key: &_, partition: &str| table.key == *key && dropped.contains(partition);
                self.transaction.remove_data(
                    table,
                    &store.location,
                    &self.warehouse.written_in([&store])?,
                    purge,
                    &is_leaving,
                )?;
            }
            self.transaction.drop_partition(&table.key, name);
        }
        Ok(())
    }

    /// A row for each partition, with NULL for the default partition in every type.
    fn partition_values(&self, table: &TableRecord, names: &[String]) -> Batch {
        let default = self.settings.get(&DEFAULT_PARTITION_NAME);
        let values_of = |(at, column): (usize, &mr_warehouse::records::Column)| {
            let value = |name: &String| match partition_name::texts(name).nth(at) {
                Some(text) if text != default.as_bytes() => partition_name::value(text, &column.data_type),
                _ => Value::Null,
            };
            column::from_values(&names.iter().map(value).collect::<Vec<_>>(), &column.data_type)
        };
        Batch::new(table.partition_columns.iter().enumerate().map(values_of).collect(), names.len())
    }

    pub(super) fn rename_partition(
        &mut self,
        table: &TableRecord,
        from: &PartitionSpec,
        to: &PartitionSpec,
        span: Span,
    ) -> Result<()> {
        if from.is_empty() {
            return Err(invalid("name the partition to rename", span).with_help("write PARTITION (…) before RENAME"));
        }
        let ((old_name, store), new_name) = (self.sole_store(table, from)?, self.partition_name(table, to, span)?);
        // An external table's files stay where their owner put them.
        let moves = !table.external && table.view.is_none();
        self.move_partition((table, &old_name), (table, &new_name), store, moves, span)
    }

    pub(super) fn exchange_partitions(
        &mut self,
        table: &TableRecord,
        spec: &PartitionSpec,
        from: &TableName,
    ) -> Result<()> {
        let source = self.table(from)?;
        let shape = |table: &TableRecord| (fields(&table.store.columns), fields(&table.partition_columns));
        if source.view.is_some() || shape(&source) != shape(table) {
            return Err(invalid(
                format!("`{from}` must have the same columns and partition columns as `{}`", table.key.name),
                from.span,
            ));
        }
        let stores = self.stores(&source, spec)?;
        let plain = |name: &String| partition_name::plain(&table.partition_columns, name, &self.settings);
        let names: Vec<_> = stores.iter().map(|(name, _)| plain(name)).collect();
        if let Some(name) = names.iter().duplicates().next() {
            return Err(in_several_folders(&source, name, from.span));
        }
        // Both tables' columns are alike, but each has its own ids for them.
        let mut target = table.clone();
        self.start_column_ids(&mut target)?;
        for ((old_name, mut store), name) in stores.into_iter().zip(names) {
            // The files must go on being read as they were under the other table's properties.
            let mut properties = source.file_format(&store).properties;
            let matters =
                |name: &String| shapes_rows(name) || name.ends_with(".line.count") || name == "timestamp.formats";
            properties.retain(|name, _| matters(name) || store.format.properties.contains_key(name));
            if let Some(name) = table.properties.keys().find(|name| matters(name) && !properties.contains_key(*name)) {
                let message = format!(
                    "`{}` has the property `{name}`, under which the files of `{from}` would read differently",
                    table.key.name
                );
                return Err(invalid(message, from.span).with_help("copy the rows with INSERT"));
            }
            store.format.properties = properties;
            store.own_properties.clone_from(&store.format.properties);
            self.warehouse.take_stock(&source, &mut store, false)?;
            target.adopt(&mut store, &source);
            self.move_partition((&source, &old_name), (&target, &name), store, true, from.span)?;
        }
        self.transaction.put_table(target)
    }

    fn move_partition(
        &mut self,
        (source, old_name): (&TableRecord, &str),
        (target, new_name): (&TableRecord, &str),
        store: Store,
        moves_files: bool,
        span: Span,
    ) -> Result<()> {
        if self.warehouse.store(target, new_name)?.is_some()
            || self.warehouse.other_spellings(target)?.contains_key(new_name)
        {
            return Err(partition_exists(target, new_name, span));
        }
        self.transaction.move_partition((source, old_name), (target, new_name), store, moves_files).at(span)
    }
}

fn partition_exists(table: &TableRecord, name: &str, span: Span) -> mr_core::Error {
    invalid(format!("`{}` already has the partition {name}", table.key.name), span)
}
