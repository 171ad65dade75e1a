//! Where staged files end up: which partition they join, what they are called there, and what they replace.
//!
//! All of it is decided during the commit, under the table's exclusive lock, so concurrent inserts cannot choose the
//! same name.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use mr_core::report::WrittenFile;
use mr_core::settings::MAX_DYNAMIC_PARTITIONS;
use mr_core::{Error, Result, Value};
use mr_storage::{file_name, join};

use crate::insert::{Names, NewFile, TableOutput};
use crate::paths::{self, parent};
use crate::records::{BucketFile, Origin, Stamp, Statistics, Store, TableKey, TableRecord, fields};
use crate::steps::{FileAction, sync_all};
use crate::transaction::{StagedOutput, Transaction};
use crate::{changed_meanwhile, partition_name};

/// All that a statement does to one partition.
#[derive(Default)]
struct Delivery {
    overwrite: bool,
    if_not_exists: bool,
    staging: String,
    files: Vec<NewFile>,
}

/// A folder that files are moving into.
#[derive(Default)]
struct Folder {
    names: Names,
    /// The staged files, by their names to be.
    arriving: HashMap<String, String>,
}

impl Transaction {
    /// Tasks leave this to the commit. See [`mr_core::job::FileOutput::durable`].
    pub(crate) fn sync_dynamic_partitions(&self) -> Result<()> {
        let files = self.outputs.iter().flat_map(|output| match output {
            StagedOutput::Table(output) => output.files.as_slice(),
            StagedOutput::Directory(_) | StagedOutput::None => &[],
        });
        let storage = self.storage();
        sync_all(files.filter(|file| !file.dynamic_values.is_empty()), |file| storage.sync_file(&file.path))
    }

    /// Returns the real folders that get files.
    pub(crate) fn plan_inserts(&mut self, outputs: Vec<TableOutput>) -> Result<Vec<String>> {
        let mut tables: BTreeMap<TableKey, (TableRecord, BTreeMap<String, Delivery>)> = BTreeMap::new();
        for output in outputs {
            let table = self.current(&output.table)?.ok_or_else(|| changed_meanwhile(&output.table.to_string()))?;
            let (table, deliveries) = tables.entry(output.table.clone()).or_insert((table, BTreeMap::new()));
            self.sort_into_partitions(table, output, deliveries)?;
        }
        self.targets = tables.keys().cloned().collect();
        let first_step = self.steps.len();
        let mut folders = HashMap::new();
        for (table, deliveries) in tables.into_values() {
            let mut spellings = self.warehouse.other_spellings(&table)?;
            let stored = self.warehouse.stores(&table, &Vec::from_iter(deliveries.keys().map(String::as_str)))?;
            for ((name, delivery), store) in deliveries.into_iter().zip(stored) {
                let mut stores = Vec::from_iter(store.map(|store| (name.clone(), store)));
                for other in spellings.remove(&name).unwrap_or_default() {
                    stores.extend(self.warehouse.store(&table, &other)?.map(|store| (other, store)));
                }
                let mut stores = stores.into_iter();
                let (partition, old) = match stores.next() {
                    Some(_) if delivery.if_not_exists => continue,
                    Some(first) => first,
                    None => {
                        let folder = join(&table.store.location, &name);
                        if !delivery.overwrite && table.drops_files() {
                            self.check_adopts_nothing(&table, &folder)?;
                        }
                        (name.clone(), table.store.empty_copy(folder))
                    }
                };
                for (name, store) in stores.filter(|_| delivery.overwrite) {
                    self.empty(&table, &name, &store)?;
                    self.steps.push(FileAction::RemoveIfEmpty { path: store.location });
                    self.drop_partition(&table.key, &name);
                }
                self.deliver(&table, &partition, old, delivery, &mut folders)?;
            }
        }
        let mut sources = BTreeSet::new();
        for step in &self.steps[first_step..] {
            if let FileAction::Move { from, .. } = step {
                sources.extend([parent(from), parent(parent(from))]);
            }
        }
        sources.into_iter().try_for_each(|folder| self.storage().sync_folder(folder))?;
        let mut real_folders = HashMap::new();
        let mut successor_of = |path: &str| {
            let real = real_folders.entry(parent(path).to_owned()).or_insert_with(|| paths::real(parent(path)));
            folders.get(real).and_then(|folder: &Folder| folder.arriving.get(file_name(path)).cloned())
        };
        let steps = std::mem::take(&mut self.steps).into_iter();
        self.steps = steps.filter_map(|step| step.making_way(&mut successor_of)).collect();
        Ok(folders.into_keys().collect())
    }

    fn sort_into_partitions(
        &self,
        table: &TableRecord,
        output: TableOutput,
        deliveries: &mut BTreeMap<String, Delivery>,
    ) -> Result<()> {
        let name = |dynamic: &[Value]| {
            let values = [&output.static_values, dynamic].concat();
            partition_name::from_values(&table.partition_columns, &values, &self.settings)
        };
        let mut partitions: BTreeMap<String, Vec<NewFile>> = BTreeMap::new();
        if output.static_values.len() == table.partition_columns.len() {
            partitions.insert(name(&[])?, vec![]);
        }
        for file in output.files {
            if output.static_values.len() + file.dynamic_values.len() == table.partition_columns.len() {
                partitions.entry(name(&file.dynamic_values)?).or_default().push(file);
            } else if file.written.is_some_and(|(_, rows)| rows > 0) {
                return Err(Error::internal(format!("{} belongs to no partition", file.path)));
            }
        }
        let most = self.settings.get(&MAX_DYNAMIC_PARTITIONS);
        if output.static_values.len() < table.partition_columns.len() && partitions.len() as u64 > most {
            let count = partitions.len();
            return Err(Error::data(format!("the insert makes {count} partitions of {}, more than {most}", table.key))
                .with_help(format!("if that is meant, set hive.exec.max.dynamic.partitions={count}")));
        }
        for (name, files) in partitions {
            let if_not_exists = output.if_not_exists && table.is_partitioned();
            let delivery = deliveries.entry(name).or_insert(Delivery { if_not_exists, ..Delivery::default() });
            delivery.if_not_exists &= if_not_exists;
            delivery.overwrite |= output.overwrite;
            delivery.staging.clone_from(&output.staging);
            delivery.files.extend(files);
        }
        Ok(())
    }

    fn deliver(
        &mut self,
        table: &TableRecord,
        partition: &str,
        mut old: Store,
        mut delivery: Delivery,
        folders: &mut HashMap<String, Folder>,
    ) -> Result<()> {
        self.check_is_folder(&old.location)?;
        let real = paths::real(&old.location);
        // The new files have the table's present columns and format, so the partition takes them too.
        let mut store = Store { created: old.created, ..table.store.empty_copy(old.location.clone()) };
        store.bucket_terms = table.bucket_terms(&store, &self.settings).unwrap_or_default();
        let folder = folders.entry(real.clone()).or_default();
        let mut counts = Some((0, 0));
        let audience = if delivery.overwrite {
            let replaced = self.empty(table, partition, &old)?;
            self.forget_replaced_files(&real)?;
            self.audience_replacing(&replaced)?
        } else {
            self.check_appendable(table, partition, &old)?;
            let is_missing = paths::nearest_existing(self.storage(), &real)? != real;
            if is_missing && old.generations.replace(vec![]).is_some_and(|known| !known.is_empty()) {
                self.warn(format!("{real} was missing, so the earlier rows of {} there are gone", table.key));
            }
            folder.names.taken.extend(self.storage().list(&real)?.iter().map(|entry| entry.name().to_owned()));
            if table.is_shared && self.warehouse.record_of(&table.key)?.is_some() {
                folder.names.avoid_other_engines();
            }
            let (columns, trusts_buckets) =
                (table.columns_of(&table.store), table.trusts_buckets(&old, &self.settings));
            let is_reshaped = !table.is_extension(&old, &columns);
            let present = self.warehouse.take_stock(table, &mut old, is_reshaped)?;
            old.set_columns(table, columns);
            store.generations = old.generations;
            if !present.is_empty() {
                counts = old.statistics.and_then(|statistics| Some((statistics.rows?, statistics.bytes)));
            }
            if trusts_buckets {
                store.bucket_files = old.bucket_files;
                store.bucket_files.retain(|name, _| folder.names.has(name));
            }
            self.audience.clone()
        };
        self.add_empty_buckets(table, &mut delivery)?;
        self.make_folder_at_commit(&real)?;

        for file in &delivery.files {
            let name = folder.names.choose(file)?;
            let lost = || Error::io(format_args!("cannot find {}", file.path), "the staged file is gone");
            let stamp @ Stamp { bytes, modified } = Stamp::of(&self.storage().stat(&file.path)?.ok_or_else(lost)?);
            if let Some((task, _)) = file.written {
                store.add_file(name.clone(), stamp, Origin::Skep);
                if store.buckets.is_some() {
                    store.bucket_files.insert(name.clone(), BucketFile { bucket: task as u32, bytes, modified });
                }
            }
            counts = counts.zip(file.written).map(|((rows, total), (_, more))| (rows + more, total + bytes));
            audience.restrict(self.storage(), &file.path)?;
            self.steps.push(FileAction::Move { from: file.path.clone(), to: join(&real, &name) });
            folder.arriving.insert(name, file.path.clone());
        }
        store.statistics = counts.map(|(rows, bytes)| Statistics { rows: Some(rows), bytes, ..Statistics::default() });
        self.put_store(table, partition, store)
    }

    /// A new file may have the name and size of the one that it replaces. The tables that read the folder must not take
    /// it for that one, if that had other columns.
    pub(crate) fn forget_replaced_files(&mut self, real_folder: &str) -> Result<()> {
        for reader in self.warehouse.residents(real_folder, false)? {
            if self.targets.contains(&reader.table) || !self.warehouse.is_writable()? {
                continue;
            }
            let Some((table, store)) = self.store_of(&reader)? else { continue };
            if !table.column_names.is_empty() && store.generations.iter().flatten().next().is_some() {
                let store = Store { generations: Some(vec![]), statistics: None, ..store };
                self.put_store(&table, &reader.partition, store)?;
            }
        }
        Ok(())
    }

    /// Hive finds a bucket by its file's position, so it needs a file for each.
    fn add_empty_buckets(&self, table: &TableRecord, delivery: &mut Delivery) -> Result<()> {
        let filled: Option<HashSet<usize>> = delivery.files.iter().map(|file| Some(file.written?.0)).collect();
        let (Some(buckets), Some(filled)) = (&table.store.buckets, filled) else { return Ok(()) };
        if filled.is_empty() && !delivery.overwrite {
            return Ok(());
        }
        let (format, columns) = (table.file_format(&table.store), fields(&table.store.columns));
        for task in (0..buckets.count as usize).filter(|bucket| !filled.contains(bucket)) {
            let path = join(&delivery.staging, &paths::unique_name());
            let bytes = mr_formats::writer(self.storage().create(&path)?, &format, &columns)?.finish(true)?;
            let extension = mr_formats::extension(&format).to_string();
            delivery.files.push(NewFile::written(WrittenFile {
                path,
                extension,
                task,
                partition_values: vec![],
                rows: 0,
                bytes,
            }));
        }
        Ok(())
    }
}
