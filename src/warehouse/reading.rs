//! Tables as the planner sees them. Listing a table locks it for the rest of the statement.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use mr_core::scan::FileFormat;
use mr_core::{Result, Value};
use mr_planner::catalog::{Catalog, FileGroup, Partition, Table};

use super::records::{TableKey, TableRecord};
use super::{Warehouse, changed_meanwhile, lock, partition_name};

/// What the running statement has locked.
#[derive(Default)]
pub(super) struct Reading {
    tables: BTreeMap<TableKey, Arc<Listed>>,
    /// Each table's format as the binder was given it.
    bound: BTreeMap<TableKey, FileFormat>,
    transient: HashMap<String, (Arc<Table>, Partition)>,
}

struct Listed {
    record: TableRecord,
    values: Vec<Arc<[Value]>>,
    /// See [`Warehouse::other_spellings`].
    names: HashMap<Arc<[Value]>, Vec<String>>,
}

impl Reading {
    pub fn forget_listings(&mut self) {
        self.tables.clear();
    }

    /// `FROM t('name'='value')` changes properties for one scan. The rows may then read differently, and so belong in
    /// other buckets.
    fn apply_overrides(&self, scanned: &Table, group: &mut FileGroup) {
        let Some(bound) = self.bound.get(&key(scanned)) else { return };
        for (name, value) in
            scanned.format.properties.iter().filter(|(name, value)| bound.property(name) != Some(value))
        {
            Arc::make_mut(&mut group.layout).format.properties.insert(name.clone(), value.clone());
            group.files.iter_mut().for_each(|file| file.bucket = None);
        }
    }
}

impl Warehouse {
    /// Keeps committers away from a table until the statement ends, and returns it as it is from then on.
    pub fn lock_for_reading(&self, key: &TableKey) -> Result<Option<TableRecord>> {
        let names = [key.database.clone(), key.to_string()];
        if !key.temporary {
            self.locks()?.read(&names)?;
        }
        self.recover(&names[1..])?;
        self.record_of(key)
    }

    /// Makes `files` readable as an unpartitioned `table` until the statement ends.
    pub fn add_transient(&self, table: Table, files: Partition) {
        lock(&self.0.reading).transient.insert(table.full_name(), (Arc::new(table), files));
    }

    fn bind(&self, record: &TableRecord) -> Arc<Table> {
        let table = record.to_table();
        lock(&self.0.reading).bound.insert(record.key.clone(), table.format.clone());
        Arc::new(table)
    }

    fn listed(&self, table: &Table) -> Result<Arc<Listed>> {
        let (key, full_name) = (key(table), table.full_name());
        if let Some(listed) = lock(&self.0.reading).tables.get(&key) {
            return Ok(listed.clone());
        }
        let record = self.lock_for_reading(&key)?;
        let record = record.filter(|record| record.has_shape_of(table)).ok_or_else(|| changed_meanwhile(&full_name))?;
        let all_names = if record.is_partitioned() { self.partition_names(&record.key)? } else { vec![String::new()] };
        let (mut values, mut names) = (vec![], HashMap::<_, Vec<_>>::with_capacity(all_names.len()));
        for name in all_names {
            let parsed: Arc<[Value]> = partition_name::values(&record.partition_columns, &name).collect();
            let alike = names.entry(parsed.clone()).or_default();
            values.extend(alike.is_empty().then_some(parsed));
            alike.push(name);
        }
        let listed = Arc::new(Listed { record, values, names });
        lock(&self.0.reading).tables.insert(key, listed.clone());
        Ok(listed)
    }

    /// What a name stands for: the temporary table if there is one, or else the lasting one, whether it exists or not.
    pub fn key_of(&self, database: &str, name: &str) -> Result<TableKey> {
        let temporary = match self.opened()?.temporary.get() {
            Some(metastore) => metastore.table(database, name)?.is_some(),
            None => false,
        };
        Ok(TableKey { database: database.into(), name: name.into(), temporary })
    }
}

fn key(table: &Table) -> TableKey {
    TableKey { database: table.database.clone(), name: table.name.clone(), temporary: table.temporary }
}

impl Catalog for Warehouse {
    fn table(&self, database: &str, name: &str) -> Result<Option<Arc<Table>>> {
        if let Some((table, _)) = lock(&self.0.reading).transient.get(&format!("{database}.{name}")) {
            return Ok(Some(table.clone()));
        }
        Ok(self.record(database, name)?.map(|record| self.bind(&record)))
    }

    fn permanent_table(&self, database: &str, name: &str) -> Result<Option<Arc<Table>>> {
        let key = TableKey { database: database.into(), name: name.into(), temporary: false };
        Ok(self.record_of(&key)?.map(|record| self.bind(&record)))
    }

    fn table_names(&self, database: &str) -> Result<Vec<String>> {
        let mut names: Vec<_> = self.table_keys(database)?.into_iter().map(|key| key.name).collect();
        names.dedup();
        Ok(names)
    }

    fn partition_values(&self, table: &Table) -> Result<Vec<Arc<[Value]>>> {
        if lock(&self.0.reading).transient.contains_key(&table.full_name()) {
            return Ok(vec![[].into()]);
        }
        Ok(self.listed(table)?.values.clone())
    }

    fn partition(&self, table: &Table, values: &Arc<[Value]>) -> Result<Partition> {
        if let Some((_, partition)) = lock(&self.0.reading).transient.get(&table.full_name()) {
            return Ok(partition.clone());
        }
        let listed = self.listed(table)?;
        let mut groups = vec![];
        for name in listed.names.get(values).into_iter().flatten() {
            let store = self.store(&listed.record, name)?.ok_or_else(|| changed_meanwhile(&table.full_name()))?;
            groups.extend(self.read_store(&listed.record, &store, values)?.groups);
        }
        groups.iter_mut().for_each(|group| lock(&self.0.reading).apply_overrides(table, group));
        Ok(Partition { groups })
    }
}
