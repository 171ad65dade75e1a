//! ALTER TABLE and ALTER VIEW.
//!
//! As in Hive, none of it rewrites data. A change to how a partitioned table is stored holds for new partitions, while
//! the old ones keep the description that fits their files.

use mr_core::{Field, Result};
use mr_planner::bind;
use mr_syntax::ast::{Alter, Change, ObjectKind, Span, TableName};

use super::create::already_exists;
use super::location::default_location;
use super::remove::check_kind;
use super::{At, Ddl, columns, format, invalid, partition_spec};
use mr_warehouse::records::{Column, Format, Store, TableRecord};
use mr_warehouse::{Mode, partition_name};

impl Ddl<'_> {
    pub(super) fn alter(&mut self, alter: &Alter) -> Result<()> {
        let Alter { kind, name, partition: spec, change, span } = alter;
        let (key, span) = (self.key(name)?, *span);
        let other = match change {
            Change::Rename(new_name) => Some(self.new_key(new_name, key.temporary)?),
            Change::ExchangePartition { from, .. } => Some(self.key(from)?),
            _ => None,
        };
        self.transaction.claim(&Vec::from_iter([key].into_iter().chain(other).map(|key| (key, Mode::Exclusive))))?;
        let mut table = self.table(name)?;
        check_kind(&table, *kind, name, "ALTER")?;
        if *kind == ObjectKind::View && !applies_to_views(change) {
            return Err(invalid("a view cannot be changed in this way", span).with_help("use ALTER VIEW … AS SELECT"));
        }
        match change {
            Change::RenamePartition(to) => self.rename_partition(&table, spec, to, span),
            Change::Concatenate => self.concatenate(&table, spec, span),
            Change::UpdateStatistics { column, properties } => {
                self.update_statistics(&table, spec, column.as_ref(), properties, span)
            }
            Change::AddColumns { .. }
            | Change::ReplaceColumns { .. }
            | Change::ChangeColumn(_)
            | Change::UpdateColumns { .. } => self.alter_columns(table, spec, change, span),
            Change::SetLocation(_)
            | Change::SetFileFormat(_)
            | Change::SetSerde { .. }
            | Change::SetBuckets(_)
            | Change::SetBucketCount(_)
            | Change::NotClustered
            | Change::NotSorted => {
                let is_one = spec.is_empty() || matches!(change, Change::SetLocation(_));
                for (name, mut store) in
                    if is_one { vec![self.sole_store(&table, spec)?] } else { self.stores(&table, spec)? }
                {
                    self.alter_storage(&table, !name.is_empty(), &mut store, change, span)?;
                    self.transaction.put_store(&table, &name, format::settle(&table, store).at(span)?)?;
                }
                Ok(())
            }
            _ if !spec.is_empty() => Err(invalid(
                "this change is for the whole table, not a partition",
                partition_spec::span(spec).unwrap_or(span),
            )),
            Change::Rename(new_name) => self.rename(table, new_name),
            Change::AddPartitions { partitions, if_not_exists } => {
                self.add_partitions(&table, partitions, *if_not_exists, span)
            }
            Change::DropPartitions { partitions, if_exists, purge } => {
                self.drop_partitions(&table, partitions, *if_exists, *purge, span)
            }
            Change::ExchangePartition { partition, from } => self.exchange_partitions(&table, partition, from),
            // It exists to run Hive's hooks, and skep has none.
            Change::Touch(specs) => specs.iter().try_for_each(|spec| self.stores(&table, spec).map(drop)),
            _ => {
                let before = table.clone();
                self.alter_definition(&mut table, change, span)?;
                self.keep_written_formats(&before, &table)?;
                table.store = format::settle(&table, table.store.clone()).at(span)?;
                self.transaction.put_table(table)
            }
        }
    }

    /// The changes that touch only the table's own record.
    fn alter_definition(&self, table: &mut TableRecord, change: &Change, span: Span) -> Result<()> {
        match change {
            Change::SetProperties(properties) => format::set_properties(table, properties, span)?,
            Change::UnsetProperties { keys, if_exists } => {
                for key in keys {
                    if !format::unset_property(table, key) && !if_exists {
                        return Err(invalid(format!("`{}` has no property `{key}`", table.key.name), span)
                            .with_help("add IF EXISTS")
                            .suggest(key, table.properties.keys()));
                    }
                }
            }
            Change::SetOwner(owner) => table.owner.clone_from(&owner.name),
            Change::SetQuery(query) => {
                let partitioned_on: Vec<_> = table.partition_columns.iter().map(|column| column.name.clone()).collect();
                self.define_view(table, query, &[], &partitioned_on)?;
            }
            Change::PartitionColumnType(definition) => {
                let (at, column) =
                    (columns::position(&table.partition_columns, &definition.name)?, columns::column(definition)?);
                columns::check_partition_type(definition, &column)?;
                self.check_partition_values(table, at, &column).at(span)?;
                (table.partition_columns[at], table.has_plain_partition_names) = (column, false);
            }
            Change::AddConstraint(constraint) => self.add_constraint(table, constraint)?,
            Change::DropConstraint(name) => {
                let names = || table.constraints.iter().map(|constraint| &constraint.name);
                let missing =
                    || invalid(format!("there is no constraint `{name}`"), name.span).suggest(&name.name, names());
                let at = names().position(|known| *known == name.name).ok_or_else(missing)?;
                table.constraints.remove(at);
            }
            Change::SetSkew(skew) => table.skew = Some(columns::skew(&table.store, skew)?),
            Change::NotSkewed => table.skew = None,
            Change::NotStoredAsDirectories => table.skew.iter_mut().for_each(|skew| skew.as_directories = false),
            Change::SetSkewedLocations(_) => {
                return Err(invalid("skep keeps no separate folders for skewed keys", span)
                    .with_help("put their files in subfolders of the table's folder, which skep reads"));
            }
            _ => return Err(mr_core::Error::internal("a change to a table went astray")),
        }
        Ok(())
    }

    /// TBLPROPERTIES win over the SERDEPROPERTIES that a partition was made with, which is how a wrong declaration is
    /// repaired. But the files that skep wrote there were declared right.
    fn keep_written_formats(&mut self, before: &TableRecord, after: &TableRecord) -> Result<()> {
        let essentials = |table: &TableRecord| table.store.essentials(table.file_format(&table.store));
        if !after.is_partitioned() || essentials(before) == essentials(after) {
            return Ok(());
        }
        for (name, mut store) in self.stores(before, &[])? {
            let (mut old, new) = (before.file_format(&store), after.file_format(&store));
            old.properties
                .retain(|key, value| store.format.properties.contains_key(key) && new.property(key) != Some(value));
            if !old.properties.is_empty() && store.written_files().next().is_some() {
                store.own_properties.extend(old.properties);
                self.transaction.put_store(after, &name, store)?;
            }
        }
        Ok(())
    }

    /// Refuses a type for a partition column that one of its values does not convert to exactly.
    fn check_partition_values(&self, table: &TableRecord, at: usize, column: &Column) -> Result<()> {
        let field = Field::new(&column.name, column.data_type.clone());
        for name in self.warehouse.partition_names(&table.key)? {
            let text = partition_name::texts(&name).nth(at).unwrap_or_default();
            bind::partition_value(&String::from_utf8_lossy(&text), &field, &self.settings)
                .map_err(|error| error.with_help(format!("drop or rename the partition {name} first")))?;
        }
        Ok(())
    }

    /// The changes that a table and a partition both take.
    fn alter_storage(
        &mut self,
        table: &TableRecord,
        is_partition: bool,
        store: &mut Store,
        change: &Change,
        span: Span,
    ) -> Result<()> {
        let with_classes = |store: &mut Store, format: Format| {
            store.format = Format { properties: std::mem::take(&mut store.format.properties), ..format };
        };
        match change {
            Change::SetLocation(text) => {
                store.location =
                    if is_partition { self.partition_location(table, text)? } else { self.location(text)? };
                self.transaction.make_folder(&store.location).at(text.span)?;
                store.bucket_files.clear();
            }
            Change::SetFileFormat(stored_as) => with_classes(store, format::from_clauses(None, Some(stored_as), "")?),
            Change::SetSerde { class, properties } => {
                if let Some(class) = class {
                    with_classes(store, format::resolve(None, Some(&class.value), None).at(class.span)?);
                }
                store.format.properties.extend(properties.iter().cloned());
                if is_partition {
                    store.own_properties.extend(properties.iter().cloned());
                }
            }
            Change::SetBuckets(buckets) => store.buckets = Some(columns::buckets(store, buckets)?),
            Change::SetBucketCount(count) => match &mut store.buckets {
                Some(buckets) => buckets.count = columns::bucket_count(*count, span)?,
                None => {
                    return Err(invalid("there are no buckets to count", span).with_help("add CLUSTERED BY (columns)"));
                }
            },
            Change::NotClustered => store.buckets = None,
            _ => store.buckets.iter_mut().for_each(|buckets| buckets.sorted_by.clear()),
        }
        if matches!(change, Change::SetLocation(_) | Change::SetFileFormat(_) | Change::SetSerde { .. }) {
            store.statistics = None;
        }
        Ok(())
    }

    /// A managed table in its default folder takes its files along, so that the old name is free for a new table.
    fn rename(&mut self, table: TableRecord, name: &TableName) -> Result<()> {
        let key = self.new_key(name, table.key.temporary)?;
        let database = self.database(&key.database, name.span)?;
        if self.warehouse.record_of(&key)?.is_some() {
            return Err(already_exists(name));
        }
        let usual = default_location(&self.database(&table.key.database, name.span)?, &table.key.name);
        let takes_files = table.is_managed() && table.store.location == usual;
        let folder = takes_files.then(|| self.free_location(&database, &key.name)).transpose()?;
        self.transaction.rename_table(&table, key, folder.as_deref()).at(name.span)
    }
}

fn applies_to_views(change: &Change) -> bool {
    matches!(
        change,
        Change::Rename(_)
            | Change::SetProperties(_)
            | Change::UnsetProperties { .. }
            | Change::SetOwner(_)
            | Change::SetQuery(_)
            | Change::AddPartitions { .. }
            | Change::DropPartitions { .. }
    )
}
