//! Where staged files end up: which partition they join, what they are called there, and what they replace.
//!
//! All of it is decided during the commit, under the table's exclusive lock, so concurrent inserts cannot choose the
//! same name.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use mr_core::report::WrittenFile;
use mr_core::settings::MAX_DYNAMIC_PARTITIONS;
use mr_core::{Error, Result, Value};
use mr_storage::{Entry, file_name, join};

use super::insert::{Names, NewFile, TableOutput};
use super::paths::{self, parent};
use super::records::{BucketFile, Statistics, Store, TableKey, TableRecord, fields};
use super::steps::Step;
use super::transaction::Transaction;
use super::{changed_meanwhile, partition_name};

/// All that a statement does to one partition.
#[derive(Default)]
struct Delivery {
    overwrite: bool,
    staging: String,
    files: Vec<NewFile>,
}

/// A folder that files are moving into.
#[derive(Default)]
struct Folder {
    names: Names,
    arriving: HashSet<String>,
}

impl Transaction {
    pub(super) fn plan_inserts(&mut self, outputs: Vec<TableOutput>) -> Result<()> {
        let mut tables: BTreeMap<TableKey, (TableRecord, BTreeMap<String, Delivery>)> = BTreeMap::new();
        for output in outputs {
            let table = self.current(&output.table)?.ok_or_else(|| changed_meanwhile(&output.table.to_string()))?;
            let (table, deliveries) = tables.entry(output.table.clone()).or_insert((table, BTreeMap::new()));
            self.sort_into_partitions(table, output, deliveries)?;
        }
        let first_step = self.steps.len();
        let mut folders = HashMap::new();
        for (table, deliveries) in tables.into_values() {
            for (partition, delivery) in deliveries {
                self.deliver(&table, &partition, delivery, &mut folders)?;
            }
        }
        let mut sources = BTreeSet::new();
        for step in &self.steps[first_step..] {
            if let Step::Move { from, .. } = step {
                sources.extend([parent(from), parent(parent(from))]);
            }
        }
        sources.into_iter().try_for_each(|folder| self.storage().sync_folder(folder))?;
        // A file that is loaded over itself, or that a new one replaces, must not be removed as well.
        self.steps.retain(|step| match step {
            Step::Remove { path } | Step::RemoveLoaded { path, .. } => {
                !folders.get(parent(path)).is_some_and(|folder: &Folder| folder.arriving.contains(file_name(path)))
            }
            _ => true,
        });
        Ok(())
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
            if output.if_not_exists && table.is_partitioned() && self.warehouse.store(table, &name)?.is_some() {
                continue;
            }
            let delivery = deliveries.entry(name).or_default();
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
        mut delivery: Delivery,
        folders: &mut HashMap<String, Folder>,
    ) -> Result<()> {
        let old = match self.warehouse.store(table, partition)? {
            Some(store) => store,
            None => table.store.empty_copy(join(&table.store.location, partition)),
        };
        self.check_is_folder(&old.location)?;
        let real = paths::real(&old.location);
        let mut store = self.layout_after_insert(table, partition, &old);
        store.bucket_terms = table.bucket_terms(&store, &self.settings).unwrap_or_default();
        let folder = folders.entry(real.clone()).or_default();
        let mut rows_before = Some((0, 0));
        if delivery.overwrite {
            let replaced = self.replaceable(table, partition, &old)?;
            self.steps.extend(replaced.iter().map(|entry| Step::Remove { path: join(&real, entry.name()) }));
        } else {
            self.check_appendable(table, partition, &old)?;
            let present = self.storage().list(&real)?;
            folder.names.taken.extend(present.iter().map(|entry| entry.name().to_owned()));
            if present.iter().any(|entry| !entry.is_hidden()) {
                rows_before = old.statistics.as_ref().and_then(|statistics| Some((statistics.rows?, statistics.bytes)));
            }
            if table.trusts_buckets(&old, &self.settings) {
                store.bucket_files = old.bucket_files;
                store.bucket_files.retain(|name, _| folder.names.has(name));
            }
        }
        self.add_empty_buckets(table, &mut delivery)?;
        self.make_folder_at_commit(&real);

        let mut counts = rows_before;
        for file in &delivery.files {
            let name = folder.names.choose(file)?;
            let lost = || Error::io(format_args!("cannot find {}", file.path), "the staged file is gone");
            let Entry { bytes, modified, .. } = self.storage().stat(&file.path)?.ok_or_else(lost)?;
            if let (Some((task, _)), Some(_)) = (file.written, &store.buckets) {
                store.bucket_files.insert(name.clone(), BucketFile { bucket: task as u32, bytes, modified });
            }
            counts = counts.zip(file.written).map(|((rows, total), (_, more))| (rows + more, total + bytes));
            self.steps.push(Step::Move { from: file.path.clone(), to: join(&real, &name) });
            folder.arriving.insert(name);
        }
        store.statistics = counts.map(|(rows, bytes)| Statistics { rows: Some(rows), bytes, ..Statistics::default() });
        self.put_store(table, partition, store)
    }

    /// The new files have the table's present columns and format, so the partition takes them too. But as in Hive,
    /// a partition of text does not gain the columns that were added without CASCADE.
    fn layout_after_insert(&mut self, table: &TableRecord, partition: &str, old: &Store) -> Store {
        let mut store = Store { created: old.created, ..table.store.empty_copy(old.location.clone()) };
        if let Some(added) = store.columns.get(old.columns.len())
            && old.format == store.format
            && !old.format.is_columnar()
            && fields(&store.columns).starts_with(&fields(&old.columns))
        {
            let (name, key, data_type) = (&added.name, &table.key, &added.data_type);
            if !self.warnings.iter().any(|warning| warning.ends_with(" CASCADE")) {
                self.warnings.push(format!(
                    "`{name}` is written but reads as NULL in partition {partition}, which is older than that column; \
                     ALTER TABLE {key} CHANGE `{name}` `{name}` {data_type} CASCADE"
                ));
            }
            store.columns.truncate(old.columns.len());
        }
        store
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
