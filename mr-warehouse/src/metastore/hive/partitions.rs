//! Fetching partitions: by name in batches, and only those that a query can use.

use std::collections::HashMap;

use itertools::Itertools;
use mr_core::{DataType, Result, Value};
use mr_planner::catalog::AllowedValues;
use mr_thrift::Struct;

use super::{HiveMetastore, decode};
use crate::records::{Column, Store, TableKey, TableRecord};
use crate::{changed_meanwhile, lock, partition_name};

/// Hive's own `hive.metastore.batch.retrieve.max`.
pub(super) const BATCH: usize = 300;

/// A filter's answer is not batched. If it reaches this many, the names are listed instead.
const MOST_FILTERED: i16 = 1000;

/// The server parses a filter by recursion, one level for each OR.
const MOST_ALTERNATIVES: usize = 50;

/// Bounds the memory of a statement that walks through all of a large table.
const MOST_KEPT: usize = 4096;

impl HiveMetastore {
    /// At most `limit` of them, or all for -1.
    pub(super) fn some_partition_names(&self, table: &TableKey, limit: i16) -> Result<Vec<String>> {
        self.names("get_partition_names", [table.database.as_str().into(), table.name.as_str().into(), limit.into()])
    }

    /// Those that exist, by name.
    pub(super) fn fetch_partitions(&self, table: &TableKey, names: &[&str]) -> Result<HashMap<String, Struct>> {
        let mut found = HashMap::new();
        for names in names.chunks(BATCH) {
            let arguments =
                [table.database.as_str().into(), table.name.as_str().into(), mr_thrift::Value::texts(names)];
            let reply = self.server.call("get_partitions_by_names", arguments)?;
            found.extend(reply.structs(0).map(|record| (decode::partition_name(names[0], record), record.clone())));
        }
        Ok(found)
    }

    pub(super) fn known_partitions(&self, key: &TableKey, names: &[&str]) -> Result<Vec<Option<Store>>> {
        let known = |name: &&str| lock(&self.fetched).partitions.get(&(key.clone(), (*name).into())).cloned();
        let mut stores = names.iter().map(known).collect_vec();
        let unknown =
            stores.iter().zip(names).filter(|(store, _)| store.is_none()).map(|(_, name)| *name).collect_vec();
        if !unknown.is_empty() {
            let table = self.table_without_constraints(key)?.ok_or_else(|| changed_meanwhile(&key.to_string()))?;
            let found = self.fetch_partitions(key, &unknown)?;
            for (store, name) in stores.iter_mut().zip(names).filter(|(store, _)| store.is_none()) {
                *store = Some(self.keep_partition(&table, name, found.get(*name))?);
            }
        }
        Ok(stores.into_iter().flatten().collect())
    }

    fn keep_partition(&self, table: &TableRecord, name: &str, record: Option<&Struct>) -> Result<Option<Store>> {
        let store = record.map(|record| decode::partition(table, name, record)).transpose()?;
        let kept = &mut lock(&self.fetched).partitions;
        if kept.len() >= MOST_KEPT {
            kept.clear();
        }
        kept.insert((table.key.clone(), name.into()), store.clone());
        Ok(store)
    }

    /// Only equality is left to the server. Its database may put text in another order than a query does.
    pub(super) fn names_among(&self, table: &TableRecord, allowed: &AllowedValues) -> Result<Option<Vec<String>>> {
        let columns = || table.partition_columns.iter().zip(allowed);
        if let Some(names) = spelled_out(columns()) {
            let stores = self.known_partitions(&table.key, &names.iter().map(String::as_str).collect_vec())?;
            return Ok(Some(names.into_iter().zip(stores).filter_map(|(name, store)| store.map(|_| name)).collect()));
        }
        let filter = columns().filter_map(|(column, values)| condition(column, values.as_ref()?)).join(" and ");
        if filter.is_empty() {
            return Ok(None);
        }
        let TableKey { database, name, .. } = &table.key;
        let arguments = [database.into(), name.into(), filter.into(), MOST_FILTERED.into()];
        // A server that cannot use SQL of its own refuses filters on numbers.
        let Ok(reply) = self.server.attempt("get_partitions_by_filter", arguments)? else { return Ok(None) };
        if reply.items(0).len() >= MOST_FILTERED as usize {
            return Ok(None);
        }
        let pattern = table.partition_columns.iter().map(|column| level(column, b"")).join("/");
        let mut names = vec![];
        for record in reply.structs(0) {
            let name = decode::partition_name(&pattern, record);
            // One that cannot be used is an error only if the query reads it.
            self.keep_partition(table, &name, Some(record)).ok();
            names.push(name);
        }
        names.sort();
        Ok(Some(names))
    }
}

fn level(column: &Column, value: &[u8]) -> String {
    format!("{}={}", partition_name::escape(column.name.as_bytes()), partition_name::escape(value))
}

/// The only names that the partitions can have, in order. A name is looked up in an index, which a filter is not. But
/// only a string has one spelling: the INT 1 may be stored as `01`.
fn spelled_out<'a>(columns: impl Iterator<Item = (&'a Column, &'a Option<Vec<Value>>)>) -> Option<Vec<String>> {
    let levels_of = |(column, values): (&Column, &Option<Vec<Value>>)| {
        let spell = |value: &Value| match value {
            Value::Bytes(text) if column.data_type == DataType::String => Some(level(column, text)),
            _ => None,
        };
        values.as_ref()?.iter().map(spell).collect::<Option<Vec<_>>>()
    };
    let levels: Vec<_> = columns.map(levels_of).collect::<Option<_>>()?;
    let count = levels.iter().try_fold(1, |count: usize, levels| count.checked_mul(levels.len()))?;
    let names = levels.iter().multi_cartesian_product().map(|levels| levels.into_iter().join("/"));
    (count <= MOST_FILTERED as usize).then(|| names.sorted().dedup().collect())
}

/// That a column has one of the values, in the language of the server's filters. That has no escapes, so anything but
/// plain words is left out.
fn condition(column: &Column, values: &[Value]) -> Option<String> {
    let is_plain = |text: &[u8], others: &[u8]| {
        !text.is_empty() && text.iter().all(|byte| byte.is_ascii_alphanumeric() || others.contains(byte))
    };
    let equality = |value: &Value| match value {
        // For `=`, Hive 4 compares the texts, and so misses `01`.
        Value::Int(number) if column.data_type.is_integer() => {
            Some(format!("({0} >= {number} and {0} <= {number})", column.name))
        }
        Value::Bytes(text) if column.data_type == DataType::String && is_plain(text, b"_-") => {
            Some(format!("{} = \"{}\"", column.name, String::from_utf8_lossy(text)))
        }
        _ => None,
    };
    let equalities: Vec<_> = values.iter().map(equality).collect::<Option<_>>()?;
    let is_usable = is_plain(column.name.as_bytes(), b"_") && (1..=MOST_ALTERNATIVES).contains(&equalities.len());
    is_usable.then(|| format!("({})", equalities.join(" or ")))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn column(name: &str, data_type: DataType) -> Column {
        Column { name: name.into(), data_type, comment: None }
    }

    fn texts(texts: &[&str]) -> Vec<Value> {
        texts.iter().map(|text| Value::Bytes(text.as_bytes().into())).collect()
    }

    #[test]
    fn only_strings_spell_out_names() {
        let (day, hour) = (column("ds", DataType::String), column("hr", DataType::Int));
        let (days, hours) = (Some(texts(&["b", "a/1"])), Some(vec![Value::Int(1)]));
        assert_eq!(spelled_out([(&day, &days)].into_iter()).unwrap(), ["ds=a%2F1", "ds=b"]);
        assert_eq!(spelled_out([(&day, &days), (&hour, &hours)].into_iter()), None);
        assert_eq!(spelled_out([(&day, &days), (&day, &None)].into_iter()), None);
    }

    #[test]
    fn a_value_never_becomes_part_of_the_filter_language() {
        let day = column("ds", DataType::String);
        assert_eq!(condition(&day, &texts(&["2024-01-02", "x"])).unwrap(), r#"(ds = "2024-01-02" or ds = "x")"#);
        assert_eq!(condition(&day, &texts(&["x", r#"x" or ds = "y"#])), None);
        assert_eq!(condition(&column("a or b", DataType::Int), &[Value::Int(1)]), None);
    }
}
