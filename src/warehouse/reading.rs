//! Tables as the planner sees them. Listing a table locks it for the rest of the statement.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use mr_core::scan::{DataFile, FileFormat};
use mr_core::{Error, Result, Value};
use mr_planner::catalog::{Catalog, FileGroup, FileLayout, Partition, Table};
use mr_storage::{Entry, Storage};

use super::records::{Store, TableKey, TableRecord, fields};
use super::{Warehouse, changed_meanwhile, lock, partition_name, paths};

/// Deeper folders are taken for a loop of links.
const MAX_FOLDER_DEPTH: usize = 32;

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
    /// Several names have the same values once a partition column's type has changed: `p=1` and `p=01`.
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
    pub fn add_transient(&self, table: Table, files: &[Entry]) {
        let file = |file: &Entry| DataFile {
            path: file.path.clone(),
            bytes: file.bytes,
            version: file.version,
            partition_values: [].into(),
            bucket: None,
        };
        let files = files.iter().map(file).collect();
        let partition = Partition {
            groups: vec![FileGroup {
                layout: FileLayout::plain(table.columns.clone(), table.format.clone()).into(),
                files,
            }],
        };
        lock(&self.0.reading).transient.insert(table.full_name(), (Arc::new(table), partition));
    }

    /// The files in a folder and its subfolders, but for hidden ones. A location may also name one file.
    pub fn data_files(&self, location: &str) -> Result<Vec<Entry>> {
        let mut files = vec![];
        match self.storage().stat(location)? {
            Some(file) if !file.is_folder => files.push(file),
            _ => collect_files(self.storage(), location, MAX_FOLDER_DEPTH, &mut files)?,
        }
        Ok(files)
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

    fn read_store(&self, table: &TableRecord, store: &Store, values: &Arc<[Value]>) -> Result<FileGroup> {
        let is_bucketed = table.trusts_buckets(store, &self.settings());
        let bucket = |file: &Entry| {
            let known = store.bucket_files.get(paths::relative(&store.location, &file.path)?)?;
            (is_bucketed && known.bytes == file.bytes && known.modified == file.modified).then_some(known.bucket)
        };
        let file = |file: Entry| DataFile {
            bucket: bucket(&file),
            path: file.path,
            bytes: file.bytes,
            version: file.version,
            partition_values: values.clone(),
        };
        let files = self.data_files(&store.location)?.into_iter().map(file).collect();
        let mut layout = FileLayout::plain(fields(&store.columns), table.file_format(store));
        layout.positions.resize(table.store.columns.len(), None);
        Ok(FileGroup { layout: layout.into(), files })
    }
}

fn key(table: &Table) -> TableKey {
    TableKey { database: table.database.clone(), name: table.name.clone(), temporary: table.temporary }
}

fn collect_files(storage: &dyn Storage, folder: &str, depth: usize, files: &mut Vec<Entry>) -> Result<()> {
    let too_deep = || Error::data(format!("{folder} is more than {MAX_FOLDER_DEPTH} folders deep in its table"));
    let depth = depth.checked_sub(1).ok_or_else(|| too_deep().with_help("look for a link to a folder above itself"))?;
    for entry in storage.list(folder)?.into_iter().filter(|entry| !entry.is_hidden()) {
        if entry.is_folder {
            collect_files(storage, &entry.path, depth, files)?;
        } else {
            files.push(entry);
        }
    }
    Ok(())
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
            let mut part = self.read_store(&listed.record, &store, values)?;
            lock(&self.0.reading).apply_overrides(table, &mut part);
            groups.push(part);
        }
        Ok(Partition { groups })
    }
}
