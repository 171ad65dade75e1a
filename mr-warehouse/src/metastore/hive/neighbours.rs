//! Which tables and partitions keep their files around a folder.
//!
//! The metastore cannot be asked by location, and may hold a million tables. So this looks where neighbours are likely:
//! in the databases that the statement names, and in the one whose folder holds the path. It takes one batch of
//! databases, of each one's tables and of each table's partitions. Of more, it takes those that the path names.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use itertools::Itertools;
use mr_core::Result;
use mr_thrift::{Struct, Value};

use super::partitions::BATCH;
use super::records::{capabilities, key};
use super::schema::table;
use super::{HiveMetastore, decode};
use crate::metastore::Resident;
use crate::records::TableKey;
use crate::{DEFAULT_DATABASE, lock, paths};

/// Real locations. Those of databases and tables last for the session, as they seldom change and are slow to fetch.
#[derive(Default)]
pub(super) struct Places {
    databases: BTreeMap<String, String>,
    tables: BTreeMap<TableKey, Place>,
    of_statement: Listings,
}

#[derive(Default)]
struct Listings {
    databases: Option<Vec<String>>,
    tables: HashMap<String, Vec<String>>,
    partitions: BTreeMap<TableKey, Vec<Resident>>,
}

#[derive(Clone, Default)]
struct Place {
    /// Empty for a view.
    folder: String,
    is_partitioned: bool,
}

impl Place {
    fn of(record: &Struct) -> Self {
        let (location, is_partitioned) =
            (decode::table_location(record), !record.items(table::PARTITION_KEYS).is_empty());
        Self { folder: if location.is_empty() { location } else { paths::real(&location) }, is_partitioned }
    }
}

impl Places {
    pub fn end_statement(&mut self) {
        self.of_statement = Listings::default();
    }

    pub fn forget_database(&mut self, name: &str) {
        self.databases.remove(name);
    }

    pub fn forget_table(&mut self, key: &TableKey) {
        self.tables.remove(key);
    }
}

impl HiveMetastore {
    pub(super) fn neighbours(&self, real: &str, with_below: bool) -> Result<Vec<Resident>> {
        let places = &mut *lock(&self.places);
        let is_wanted = |folder: &str| folder == real || (with_below && paths::holds(real, folder));
        let mut named = BTreeSet::new();
        for (key, record) in &lock(&self.fetched).tables {
            if let Some(record) = record {
                places.tables.insert(key.clone(), Place::of(record));
                named.insert(key.clone());
            }
        }
        let mut residents = vec![];
        for database in self.databases_near(places, real)? {
            for table in self.tables_near(places, &database, real, &named)? {
                let Some(Place { folder, is_partitioned }) = places.tables.get(&table).cloned() else { continue };
                if folder.is_empty() {
                    continue;
                }
                if is_partitioned && (named.contains(&table) || paths::holds(&folder, real) || is_wanted(&folder)) {
                    let partitions = self.placed_partitions(&mut places.of_statement, &table)?;
                    residents
                        .extend(partitions.iter().filter(|partition| is_wanted(&partition.real_location)).cloned());
                }
                if is_wanted(&folder) {
                    residents.push(Resident { table, partition: String::new(), real_location: folder });
                }
            }
        }
        residents.sort_by_key(|resident| !resident.partition.is_empty());
        Ok(residents)
    }

    pub(super) fn database_below(&self, real: &str) -> Result<Option<String>> {
        let places = &mut *lock(&self.places);
        self.databases_near(places, real)?;
        Ok(places.databases.iter().find(|(_, folder)| paths::holds(real, folder)).map(|(name, _)| name.clone()))
    }

    fn databases_near(&self, places: &mut Places, real: &str) -> Result<BTreeSet<String>> {
        let mut near: BTreeSet<_> = {
            let fetched = lock(&self.fetched);
            fetched.tables.keys().map(|key| &key.database).chain(fetched.databases.keys()).cloned().collect()
        };
        if near.is_empty() {
            near.insert(DEFAULT_DATABASE.into());
        }
        self.place_databases(places, &near)?;
        // Most paths lie in a database that the statement names, or on the way down to it. All others then lie apart.
        let is_within = |folder: &str| paths::relative(folder, real).is_some_and(|way| !way.contains(".db"));
        let mut folders = near.iter().filter_map(|name| places.databases.get(name));
        if !folders.any(|folder| is_within(folder) || paths::holds(real, folder)) {
            let names = match &places.of_statement.databases {
                Some(names) => names,
                None => places.of_statement.databases.insert(self.names("get_all_databases", [])?),
            };
            let mut likely = likely(names, real, ".db");
            likely.insert(DEFAULT_DATABASE.into());
            self.place_databases(places, &likely)?;
            let above = places.databases.iter().filter(|(_, folder)| paths::holds(folder, real));
            near.extend(above.max_by_key(|(_, folder)| folder.len()).map(|(name, _)| name.clone()));
        }
        near.retain(|name| places.databases.contains_key(name));
        Ok(near)
    }

    fn place_databases(&self, places: &mut Places, names: &BTreeSet<String>) -> Result<()> {
        for name in names {
            if !places.databases.contains_key(name)
                && let Some(database) = self.fetch_database(name)?
            {
                places.databases.insert(name.clone(), paths::real(&decode::database(&database).location));
            }
        }
        Ok(())
    }

    fn tables_near(
        &self,
        places: &mut Places,
        database: &str,
        real: &str,
        named: &BTreeSet<TableKey>,
    ) -> Result<BTreeSet<TableKey>> {
        let listed = &mut places.of_statement.tables;
        if !listed.contains_key(database) {
            listed.insert(database.into(), self.names("get_all_tables", [database.into()])?);
        }
        let mut keys: BTreeSet<_> =
            likely(&listed[database], real, "").iter().map(|name| key(database, name)).collect();
        let unplaced = keys.iter().filter(|key| !places.tables.contains_key(key)).collect_vec();
        if !unplaced.is_empty() {
            let names = Value::texts(unplaced.iter().map(|key| &key.name));
            let request = Struct::new().with(1, database).with(2, names).with(3, capabilities());
            let reply = self.server.call("get_table_objects_by_name_req", [request.into()])?;
            places.tables.extend(unplaced.into_iter().map(|key| (key.clone(), Place::default())));
            places.tables.extend(reply.inner(0).structs(1).map(|record| (decode::key(record), Place::of(record))));
        }
        keys.extend(named.iter().filter(|key| key.database == database).cloned());
        Ok(keys)
    }

    fn placed_partitions<'a>(&self, listings: &'a mut Listings, table: &TableKey) -> Result<&'a [Resident]> {
        if !listings.partitions.contains_key(table) {
            let names = self.some_partition_names(table, BATCH as i16 + 1)?;
            let names = if names.len() > BATCH { vec![] } else { names.iter().map(String::as_str).collect() };
            let place = |(partition, record): (String, Struct)| {
                let real_location = paths::real(&decode::partition_location(&record));
                Resident { table: table.clone(), partition, real_location }
            };
            let placed = self.fetch_partitions(table, &names)?.into_iter().sorted_by(|a, b| a.0.cmp(&b.0)).map(place);
            listings.partitions.insert(table.clone(), placed.collect());
        }
        Ok(&listings.partitions[table])
    }
}

/// All of the sorted `names` if they fit in a batch, or else those that a level of the path has, before `ending`.
fn likely(names: &[String], path: &str, ending: &str) -> BTreeSet<String> {
    if names.len() <= BATCH {
        return names.iter().cloned().collect();
    }
    let levels = path.split('/').filter_map(|level| level.strip_suffix(ending)).map(String::from);
    levels.filter(|name| names.binary_search(name).is_ok()).collect()
}
