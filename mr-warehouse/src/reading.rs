//! Tables as the planner sees them. Listing a table locks it for the rest of the statement.

use std::collections::{BTreeMap, HashMap};
use std::sync::{Arc, Mutex, OnceLock};

use itertools::Itertools;
use mr_core::scan::{FileFormat, FileScan};
use mr_core::statistics::TableStatistics;
use mr_core::{Result, Value};
use mr_planner::catalog::{AllowedValues, Catalog, FileGroup, Partition, Table};

use crate::layout::Layouts;
use crate::metastore::Metastore;
use crate::records::{Store, TableKey, TableRecord};
use crate::{Mode, Warehouse, changed_meanwhile, lock, partition_name, paths};

/// Listing a local folder takes about 10 µs, so fewer than this do not pay for a thread.
const FOLDERS_PER_THREAD: usize = 64;

/// Records are read so many at a time, which bounds their memory and how long other processes wait for the catalog.
const PARTITIONS_AT_ONCE: usize = 512;

/// What the running statement has locked.
#[derive(Default)]
pub(crate) struct Reading {
    tables: BTreeMap<TableKey, Arc<Listed>>,
    /// Each table's format as the binder was given it.
    bound: BTreeMap<TableKey, FileFormat>,
    transient: HashMap<String, (Arc<Table>, Partition)>,
}

struct Listed {
    record: TableRecord,
    /// Of all its partitions, once they have been asked for.
    values: OnceLock<Vec<Arc<[Value]>>>,
    /// Of the partitions that have been found. See [`Warehouse::other_spellings`].
    names: Mutex<HashMap<Arc<[Value]>, Vec<String>>>,
    files: Mutex<Files>,
}

impl Listed {
    /// Takes note of partitions, and returns their values, each once.
    fn add(&self, found: Vec<String>) -> Vec<Arc<[Value]>> {
        let (mut values, mut names) = (vec![], HashMap::<_, Vec<_>>::with_capacity(found.len()));
        for name in found {
            let parsed: Arc<[Value]> = partition_name::values(&self.record.partition_columns, &name).collect();
            let alike = names.entry(parsed.clone()).or_default();
            values.extend(alike.is_empty().then_some(parsed));
            alike.push(name);
        }
        lock(&self.names).extend(names);
        values
    }
}

/// The partitions whose files have been listed. All of a statement's scans see the same.
#[derive(Default)]
struct Files {
    partitions: HashMap<Arc<[Value]>, Partition>,
    layouts: Layouts,
}

impl Reading {
    pub fn forget_listings(&mut self) {
        self.tables.clear();
    }

    /// `FROM t('name'='value')` changes properties for one scan. The rows may then read differently, and so belong in
    /// other buckets.
    fn apply_overrides<'a>(&self, scanned: &Table, groups: impl Iterator<Item = &'a mut FileGroup>) {
        let Some(bound) = self.bound.get(&key(scanned)) else { return };
        let properties = scanned.format.properties.iter();
        let overrides = properties.filter(|(name, value)| bound.property(name) != Some(value)).collect_vec();
        for group in groups.filter(|_| !overrides.is_empty()) {
            let properties = &mut Arc::make_mut(&mut group.layout).format.properties;
            properties.extend(overrides.iter().map(|&(name, value)| (name.clone(), value.clone())));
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
            self.lock_in_metastore(vec![(key.to_string(), Mode::Shared)])?;
        }
        self.recover(&names[1..])?;
        self.metastore(key.temporary)?.table_to_read(&key.database, &key.name)
    }

    /// Asks at the same time for all that the statement is going to read.
    pub(crate) fn lock_in_metastore(&self, mut wanted: Vec<(String, Mode)>) -> Result<()> {
        let bound =
            lock(&self.0.reading).bound.keys().filter(|key| !key.temporary).map(TableKey::to_string).collect_vec();
        wanted.extend(bound.into_iter().map(|name| (name, Mode::Shared)));
        self.metastore(false)?.lock(&wanted, &self.settings())
    }

    /// What `list` finds while no other machine is half way through a commit to the table.
    fn between_commits<T>(&self, table: &TableKey, mut list: impl FnMut() -> Result<T>) -> Result<T> {
        loop {
            let found = list();
            if !self.metastore(table.temporary)?.settle(&table.to_string())? {
                return found;
            }
        }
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
        let listed = Listed { record, values: OnceLock::new(), names: Mutex::default(), files: Mutex::default() };
        if !listed.record.is_partitioned() {
            listed.add(vec![String::new()]);
        }
        let listed = Arc::new(listed);
        lock(&self.0.reading).tables.insert(key, listed.clone());
        Ok(listed)
    }

    /// [`Self::store`] for many partitions, at less cost for each.
    pub fn stores(&self, table: &TableRecord, partitions: &[&str]) -> Result<Vec<Option<Store>>> {
        if partitions == [""] {
            return Ok(vec![self.store(table, "")?]);
        }
        let metastore = self.metastore(table.key.temporary)?;
        partitions.chunks(PARTITIONS_AT_ONCE).map(|some| metastore.partitions(&table.key, some)).flatten_ok().collect()
    }

    fn list_files(&self, listed: &Listed, wanted: &[&Arc<[Value]>], files: &mut Files) -> Result<()> {
        let (record, names) = (&listed.record, lock(&listed.names));
        let folders = wanted
            .iter()
            .flat_map(|&values| names.get(values).into_iter().flatten().map(move |name| (values, name.as_str())));
        let (values, names): (Vec<_>, Vec<_>) = folders.unzip();
        let shares = self.between_commits(&record.key, || self.read_stores(record, &names, &values, &files.layouts))?;
        let mut values = values.into_iter();
        for (partitions, layouts) in shares {
            for (partition, values) in partitions.into_iter().zip(&mut values) {
                files.partitions.entry(values.clone()).or_default().groups.extend(partition.groups);
            }
            files.layouts = layouts;
        }
        Ok(())
    }

    /// Each thread's partitions, and the layouts that it ended with.
    fn read_stores(
        &self,
        record: &TableRecord,
        names: &[&str],
        values: &[&Arc<[Value]>],
        layouts: &Layouts,
    ) -> Result<Vec<(Vec<Partition>, Layouts)>> {
        let stores = self.stores(record, names)?.into_iter().collect::<Option<Vec<_>>>();
        let stores = stores.ok_or_else(|| changed_meanwhile(&record.key.to_string()))?;

        let least = if paths::is_url(&record.store.location) { 1 } else { FOLDERS_PER_THREAD };
        let threads = if stores.len() > least { self.settings().threads() } else { 1 };
        let share = mr_threads::share(stores.len(), threads).max(least);
        let shares = mr_threads::each(stores.chunks(share).zip(values.chunks(share)), |(stores, values)| {
            let mut layouts = layouts.clone();
            let read = |(store, values): (_, &&_)| self.read_store_with(&mut layouts, record, store, values);
            Ok((stores.iter().zip(values).map(read).collect::<Result<Vec<_>>>()?, layouts))
        });
        shares.into_iter().collect()
    }

    /// What a name stands for: the temporary table if there is one, or else the permanent one, existing or not.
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
        let found = self.metastores()?.find_map(|metastore| metastore.table_to_read(database, name).transpose());
        Ok(found.transpose()?.map(|record| self.bind(&record)))
    }

    fn target_table(&self, database: &str, name: &str) -> Result<Option<Arc<Table>>> {
        Ok(self.record(database, name)?.map(|record| self.bind(&record)))
    }

    fn permanent_table(&self, database: &str, name: &str) -> Result<Option<Arc<Table>>> {
        Ok(self.metastore(false)?.table_to_read(database, name)?.map(|record| self.bind(&record)))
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
        let listed = self.listed(table)?;
        if let Some(values) = listed.values.get() {
            return Ok(values.clone());
        }
        let names = match listed.record.is_partitioned() {
            true => self.partition_names(&listed.record.key)?,
            false => vec![String::new()],
        };
        Ok(listed.values.get_or_init(|| listed.add(names)).clone())
    }

    fn partition_values_among(&self, table: &Table, allowed: &AllowedValues) -> Result<Option<Vec<Arc<[Value]>>>> {
        if allowed.iter().all(Option::is_none) {
            return Ok(None);
        }
        let listed = self.listed(table)?;
        Ok(self
            .metastore(table.temporary)?
            .partition_names_among(&listed.record, allowed)?
            .map(|names| listed.add(names)))
    }

    /// They are listed on several threads, and once for the statement.
    fn partitions(&self, table: &Table, wanted: &[Arc<[Value]>]) -> Result<Vec<Partition>> {
        if let Some((_, partition)) = lock(&self.0.reading).transient.get(&table.full_name()) {
            return Ok(vec![partition.clone(); wanted.len()]);
        }
        let listed = self.listed(table)?;
        let mut files = lock(&listed.files);
        let unlisted = wanted.iter().filter(|values| !files.partitions.contains_key(*values)).unique().collect_vec();
        for some in unlisted.chunks(PARTITIONS_AT_ONCE) {
            self.list_files(&listed, some, &mut files)?;
        }
        let reading = lock(&self.0.reading);
        let partition = |values| files.partitions.get(values).cloned().unwrap_or_default();
        let mut partitions = wanted.iter().map(partition).collect_vec();
        reading.apply_overrides(table, partitions.iter_mut().flat_map(|partition| &mut partition.groups));
        Ok(partitions)
    }

    fn recorded_size(&self, table: &Table, values: &Arc<[Value]>) -> Result<Option<(u64, u64)>> {
        if lock(&self.0.reading).transient.contains_key(&table.full_name()) {
            return Ok(None);
        }
        let listed = self.listed(table)?;
        let Some(name) = lock(&listed.names).get(values).and_then(|names| names.first().cloned()) else {
            return Ok(None);
        };
        let statistics = self.store(&listed.record, &name)?.and_then(|store| store.statistics);
        Ok(statistics.and_then(|statistics| Some((statistics.rows?, statistics.bytes))))
    }

    /// A file that cannot be read is left for the job to report.
    fn survey(&self, scan: &FileScan, total_bytes: u64) -> Option<TableStatistics> {
        mr_formats::survey(self.storage(), scan, total_bytes, &self.settings()).ok()
    }
}
