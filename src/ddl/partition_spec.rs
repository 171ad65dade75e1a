//! PARTITION (…) clauses, and the partitions that they pick.

use itertools::Itertools;
use mr_core::{Field, Result, Value};
use mr_planner::bind;
use mr_syntax::ast::{PartitionColumn, PartitionValue, Span};

use super::{At, Ddl, invalid};
use mr_warehouse::partition_name;
use mr_warehouse::records::{Store, TableRecord};

/// From the first column of a clause to its last.
pub(super) fn span(spec: &[PartitionColumn]) -> Option<Span> {
    spec.iter().map(|column| column.span).reduce(Span::to)
}

impl Ddl<'_> {
    /// For each partition column, its value if the clause gives one.
    pub(super) fn spec_values(&self, table: &TableRecord, spec: &[PartitionColumn]) -> Result<Vec<Option<Value>>> {
        let mut values = vec![None; table.partition_columns.len()];
        if let Some(repeated) = spec.iter().duplicates_by(|written| &written.column.name).next() {
            return Err(invalid(format!("the partition column `{}` is named twice", repeated.column), repeated.span));
        }
        for written in spec {
            let names = || table.partition_columns.iter().map(|column| &column.name);
            let at = names().position(|name| *name == written.column.name).ok_or_else(|| {
                let message = format!("the table `{}` is not partitioned by `{}`", table.key.name, written.column);
                invalid(message, written.column.span).suggest(&written.column.name, names())
            })?;
            let field = Field::new(&written.column.name, table.partition_columns[at].data_type.clone());
            values[at] = match &written.value {
                PartitionValue::Dynamic => None,
                PartitionValue::Null => Some(Value::Null),
                PartitionValue::Text(text) => {
                    Some(bind::partition_value(text, &field, &self.settings).at(written.span)?)
                }
            };
        }
        Ok(values)
    }

    /// The name of the one partition that a clause spells out, whether it exists or not.
    pub(super) fn partition_name(
        &self,
        table: &TableRecord,
        spec: &[PartitionColumn],
        otherwise: Span,
    ) -> Result<String> {
        let span = span(spec).unwrap_or(otherwise);
        let values = self.spec_values(table, spec)?.into_iter().zip(&table.partition_columns).map(|(value, column)| {
            value.ok_or_else(|| invalid(format!("the partition column `{}` needs a value", column.name), span))
        });
        partition_name::from_values(&table.partition_columns, &values.collect::<Result<Vec<_>>>()?, &self.settings)
            .at(span)
    }

    /// A test of partitions' names against a clause that may leave columns open.
    pub(super) fn spec_filter(
        &self,
        table: &TableRecord,
        spec: &[PartitionColumn],
    ) -> Result<impl Fn(&str) -> bool + use<>> {
        let level = |(value, column): (Option<Value>, _)| {
            value.map(|value| partition_name::level(column, &value, &self.settings)).transpose()
        };
        let levels: Vec<_> =
            self.spec_values(table, spec)?.into_iter().zip(&table.partition_columns).map(level).try_collect()?;
        let (columns, settings) = (table.partition_columns.clone(), self.settings.clone());
        let is_plain = table.has_plain_partition_names;
        Ok(move |name: &str| {
            let name = if is_plain { name.into() } else { partition_name::plain(&columns, name, &settings) };
            name.split('/').zip(&levels).all(|(level, wanted)| wanted.as_ref().is_none_or(|wanted| wanted == level))
        })
    }

    /// One name for each partition that a clause picks.
    pub(super) fn matching_names(&self, table: &TableRecord, spec: &[PartitionColumn]) -> Result<Vec<String>> {
        let names = self.stored_names(table, spec)?;
        if table.has_plain_partition_names {
            return Ok(names);
        }
        let plain = |name: &String| partition_name::plain(&table.partition_columns, name, &self.settings);
        Ok(names.iter().map(plain).sorted().dedup().collect())
    }

    fn stored_names(&self, table: &TableRecord, spec: &[PartitionColumn]) -> Result<Vec<String>> {
        let is_wanted = self.spec_filter(table, spec)?;
        Ok(self.warehouse.partition_names(&table.key)?.into_iter().filter(|name| is_wanted(name)).collect())
    }

    /// The partitions that a clause picks, of which there must be one if it gives any value. With no clause, all of a
    /// table's data.
    pub(super) fn stores(&self, table: &TableRecord, spec: &[PartitionColumn]) -> Result<Vec<(String, Store)>> {
        let mut names = self.stored_names(table, spec)?;
        if !table.is_partitioned() {
            names.push(String::new());
        }
        if let Some(span) = span(spec).filter(|_| names.is_empty())
            && spec.iter().any(|column| column.value != PartitionValue::Dynamic)
        {
            return Err(no_such_partition(table, span));
        }
        let stores = self.warehouse.stores(table, &Vec::from_iter(names.iter().map(String::as_str)))?;
        Ok(names.into_iter().zip(stores).filter_map(|(name, store)| Some((name, store?))).collect())
    }

    /// The one partition that a clause spells out; with no clause, the table's own store.
    pub(super) fn store(&self, table: &TableRecord, spec: &[PartitionColumn]) -> Result<(String, Store)> {
        let Some(span) = span(spec) else { return Ok((String::new(), table.store.clone())) };
        let name = self.partition_name(table, spec, span)?;
        match self.warehouse.store(table, &name)? {
            Some(store) => Ok((name, store)),
            None => self.stores(table, spec)?.into_iter().next().ok_or_else(|| no_such_partition(table, span)),
        }
    }

    /// Like [`Self::store`], for a change that cannot deal with a partition in several folders.
    pub(super) fn sole_store(&self, table: &TableRecord, spec: &[PartitionColumn]) -> Result<(String, Store)> {
        let (name, store) = self.store(table, spec)?;
        match span(spec) {
            Some(span) if !table.has_plain_partition_names && self.stored_names(table, spec)?.len() > 1 => {
                Err(in_several_folders(table, &name, span))
            }
            _ => Ok((name, store)),
        }
    }
}

pub(super) fn in_several_folders(table: &TableRecord, name: &str, span: Span) -> mr_core::Error {
    invalid(format!("partition {name} of `{}` lies in several folders", table.key.name), span)
        .with_help("bring its rows together with INSERT OVERWRITE")
}

pub(super) fn no_such_partition(table: &TableRecord, span: Span) -> mr_core::Error {
    invalid(format!("`{}` has no such partition", table.key.name), span).with_help("SHOW PARTITIONS lists those it has")
}
