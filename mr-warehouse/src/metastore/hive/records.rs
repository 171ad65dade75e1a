//! Fetching databases and tables. Each is fetched once in a statement.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use mr_core::Result;
use mr_thrift::{Kind, Struct, Value};

use super::{HiveMetastore, constraints, decode};
use crate::lock;
use crate::records::{Constraint, Database, Store, TableKey, TableRecord};

/// What the running statement has fetched. `None` says that there is no such thing.
#[derive(Default)]
pub(super) struct Fetched {
    pub databases: BTreeMap<String, Option<Database>>,
    pub tables: BTreeMap<TableKey, Option<Arc<Struct>>>,
    pub constraints: BTreeMap<TableKey, Vec<Constraint>>,
    pub partitions: HashMap<(TableKey, String), Option<Store>>,
}

pub(super) fn key(database: &str, name: &str) -> TableKey {
    TableKey { database: database.into(), name: name.into(), temporary: false }
}

/// Without it, Hive 3 will not show an insert-only table, even to have it refused by name.
pub(super) fn capabilities() -> Struct {
    const INSERT_ONLY_TABLES: i32 = 2;
    Struct::new().with(1, Value::List(Kind::I32, vec![INSERT_ONLY_TABLES.into()]))
}

impl HiveMetastore {
    pub(super) fn fetch_database(&self, name: &str) -> Result<Option<Struct>> {
        self.server.find("get_database", [name.into()], 1)
    }

    pub(super) fn known_database(&self, name: &str) -> Result<Option<Database>> {
        if let Some(known) = lock(&self.fetched).databases.get(name) {
            return Ok(known.clone());
        }
        let database = self.fetch_database(name)?.as_ref().map(decode::database);
        lock(&self.fetched).databases.insert(name.into(), database.clone());
        Ok(database)
    }

    pub(super) fn fetch_table(&self, key: &TableKey) -> Result<Option<Struct>> {
        let request = Struct::new().with(1, &key.database).with(2, &key.name).with(3, capabilities());
        Ok(self.server.find("get_table_req", [request.into()], 2)?.map(|result| result.inner(1).clone()))
    }

    pub(super) fn known_table(&self, key: &TableKey) -> Result<Option<Arc<Struct>>> {
        if let Some(known) = lock(&self.fetched).tables.get(key) {
            return Ok(known.clone());
        }
        let table = self.fetch_table(key)?.map(Arc::new);
        lock(&self.fetched).tables.insert(key.clone(), table.clone());
        Ok(table)
    }

    pub(super) fn table_without_constraints(&self, key: &TableKey) -> Result<Option<TableRecord>> {
        self.known_table(key)?.map(|record| decode::table(&record)).transpose()
    }

    pub(super) fn whole_table(&self, key: &TableKey) -> Result<Option<TableRecord>> {
        let Some(mut table) = self.table_without_constraints(key)? else { return Ok(None) };
        let known = lock(&self.fetched).constraints.get(key).cloned();
        table.constraints = known.map_or_else(|| constraints::of(&self.server, key), Ok)?;
        lock(&self.fetched).constraints.insert(key.clone(), table.constraints.clone());
        Ok(Some(table))
    }

    /// The result of a method that lists names, in the order of their bytes.
    pub(super) fn names<const N: usize>(&self, method: &str, arguments: [Value; N]) -> Result<Vec<String>> {
        let mut names = self.server.call(method, arguments)?.texts(0);
        names.sort();
        Ok(names)
    }

    /// Others may have changed what was fetched.
    pub(super) fn forget_fetched(&self) {
        *lock(&self.fetched) = Fetched::default();
    }
}
