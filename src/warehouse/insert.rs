//! Files that enter a table: which partition they join, what they are called there, and what they replace.
//!
//! All of it is decided during the commit, under the table's exclusive lock, so concurrent inserts cannot choose the
//! same name.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use mr_core::report::WrittenFile;
use mr_core::settings::MAX_DYNAMIC_PARTITIONS;
use mr_core::{Error, Result, Value};
use mr_storage::{Entry, file_name, join};

use super::paths::{self, MAX_NAME_BYTES, parent};
use super::records::{BucketFile, Statistics, Store, TableKey, TableRecord, fields};
use super::steps::{self, Step};
use super::transaction::{Output, Transaction};
use super::{changed_meanwhile, partition_name};

/// A staged file.
pub(super) struct NewFile {
    pub path: String,
    /// Its final name, before any `_copy_1`.
    stem: String,
    extension: String,
    /// The task that wrote it and its rows; `None` for a loaded file.
    written: Option<(usize, u64)>,
    dynamic_values: Vec<Value>,
}

pub(super) struct TableOutput {
    table: TableKey,
    static_values: Vec<Value>,
    overwrite: bool,
    if_not_exists: bool,
    staging: String,
    pub files: Vec<NewFile>,
}

/// All that a statement does to one partition.
#[derive(Default)]
struct Delivery {
    overwrite: bool,
    staging: String,
    files: Vec<NewFile>,
}

/// The names in use in a folder.
#[derive(Default)]
pub(super) struct Names {
    taken: HashSet<String>,
    copies: HashMap<String, usize>,
}

impl NewFile {
    pub fn written(file: WrittenFile) -> Self {
        let WrittenFile { path, extension, task, partition_values, rows, .. } = file;
        Self {
            path,
            stem: format!("{task:06}_0"),
            extension,
            written: Some((task, rows)),
            dynamic_values: partition_values,
        }
    }

    fn loaded(path: String, name: &str) -> Self {
        // A name that hides the file would hide its rows. `_copy_1` goes before the extension that names the codec.
        let name = name.trim_start_matches(['_', '.']);
        let (stem, extension) = name.split_at(name.rfind('.').unwrap_or(name.len()));
        let stem = if stem.is_empty() { "data" } else { stem };
        Self { path, stem: stem.into(), extension: extension.into(), written: None, dynamic_values: vec![] }
    }
}

impl Names {
    /// Hive's name for the file: `000000_0`, or else `000000_0_copy_1` and so on.
    pub fn choose(&mut self, file: &NewFile) -> Result<String> {
        let copies = self.copies.entry(file.stem.clone() + &file.extension).or_default();
        loop {
            let name = match *copies {
                0 => format!("{}{}", file.stem, file.extension),
                copy => format!("{}_copy_{copy}{}", file.stem, file.extension),
            };
            *copies += 1;
            if name.len() > MAX_NAME_BYTES {
                return Err(Error::invalid(format!("the file name {name} is too long")));
            }
            if self.taken.insert(name.clone()) {
                return Ok(name);
            }
        }
    }

    pub fn has(&self, name: &str) -> bool {
        self.taken.contains(name)
    }
}

impl Transaction {
    /// Adds an output that fills a claimed table, and returns its staging folder.
    pub(super) fn stage_table(
        &mut self,
        table: &TableRecord,
        static_values: &[Value],
        overwrite: bool,
        if_not_exists: bool,
    ) -> Result<String> {
        let mut folder = table.store.location.clone();
        if static_values.len() == table.partition_columns.len() {
            let name = partition_name::from_values(&table.partition_columns, static_values, &self.settings)?;
            if let Some(store) = self.warehouse.store(table, &name)? {
                // Both are checked again at the commit. Here they fail before the jobs have run.
                if overwrite {
                    self.replaceable(table, &name, &store)?;
                } else {
                    self.check_appendable(table, &name, &store)?;
                }
                folder = store.location;
            }
        }
        self.check_is_folder(&folder)?;
        self.touch(&table.key);
        self.lock_tables_at(&folder)?;
        let staging = self.make_staging(&folder)?;
        self.outputs.push(Output::Table(Box::new(TableOutput {
            table: table.key.clone(),
            static_values: static_values.into(),
            overwrite,
            if_not_exists,
            staging: staging.clone(),
            files: vec![],
        })));
        Ok(staging)
    }

    /// Puts `files` as they are into one partition of a claimed table. Unless `keep`, the originals go.
    pub fn load(
        &mut self,
        table: &TableRecord,
        values: &[Value],
        overwrite: bool,
        files: &[Entry],
        keep: bool,
    ) -> Result<()> {
        let staging = self.stage_table(table, values, overwrite, false)?;
        let mut staged = vec![];
        for (number, file) in files.iter().enumerate() {
            let path = join(&staging, &number.to_string());
            // A second name for the file moves it without a copy, yet leaves it in place until the commit.
            let may_link = !keep && !paths::is_link(&file.path) && !paths::is_url(&file.path) && !paths::is_url(&path);
            if !(may_link && std::fs::hard_link(&file.path, &path).is_ok()) {
                steps::copy(self.storage(), &file.path, &path)?;
            }
            staged.push(NewFile::loaded(path, file.name()));
        }
        if let Some(Output::Table(output)) = self.outputs.last_mut() {
            output.files = staged;
        }
        if keep { Ok(()) } else { self.remove_loaded(files) }
    }

    /// Removes the files that LOAD DATA took, once their rows are in the table.
    pub fn remove_loaded(&mut self, files: &[Entry]) -> Result<()> {
        for folder in files.iter().map(|file| parent(&file.path)).collect::<BTreeSet<_>>() {
            self.lock_tables_at(folder)?;
            // After the commit it would be too late to find that they cannot be removed.
            self.make_staging(folder).map_err(|error| {
                error.context("cannot take files away").with_help("LOAD DATA LOCAL copies them instead")
            })?;
        }
        self.steps.extend(files.iter().map(|file| {
            let path = join(&paths::real(parent(&file.path)), file.name());
            Step::RemoveLoaded { path, bytes: file.bytes, modified: file.modified }
        }));
        Ok(())
    }

    /// Empties one partition of a claimed table.
    pub fn truncate(&mut self, table: &TableRecord, partition: &str, mut store: Store) -> Result<()> {
        let old = self.replaceable(table, partition, &store)?;
        self.steps.extend(old.into_iter().map(|entry| Step::Remove { path: entry.path }));
        store.bucket_files.clear();
        store.statistics = Some(Statistics { rows: Some(0), ..Statistics::default() });
        self.put_store(table, partition, store)
    }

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
        // The new files have the table's present columns and format, so the partition takes them too.
        let mut store = Store { created: old.created, ..table.store.empty_copy(old.location.clone()) };
        store.bucket_terms = table.bucket_terms(&store).unwrap_or_default();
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
                rows_before = old.statistics.and_then(|statistics| Some((statistics.rows?, statistics.bytes)));
            }
            if old.bucket_terms == store.bucket_terms {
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

    /// One step for each missing level, so that each level's parent is synced.
    pub(super) fn make_folder_at_commit(&mut self, folder: &str) {
        let existing = paths::nearest_existing(folder);
        if existing != folder {
            self.make_folder_at_commit(parent(folder));
            self.steps.push(Step::MakeFolder { path: folder.into() });
        }
    }

    fn check_is_folder(&self, location: &str) -> Result<()> {
        let nearest = paths::nearest_existing(location);
        let is_dangling = nearest != location && paths::is_link(location);
        if is_dangling || self.storage().stat(nearest)?.is_some_and(|entry| !entry.is_folder) {
            let obstacle = if is_dangling { location } else { nearest };
            return Err(Error::invalid(format!("cannot write to {location}, as {obstacle} is not a folder")));
        }
        Ok(())
    }

    /// A folder's files share one format, so files in the table's cannot join older ones in another.
    fn check_appendable(&self, table: &TableRecord, partition: &str, store: &Store) -> Result<()> {
        let is_alike = table.file_format(store) == table.file_format(&table.store);
        if is_alike || self.warehouse.data_files(&store.location)?.iter().all(|file| file.bytes == 0) {
            return Ok(());
        }
        Err(Error::invalid(format!(
            "partition {partition} of {} is stored in another format than the table",
            table.key
        ))
        .with_help("rewrite it with INSERT OVERWRITE, which gives it the table's format"))
    }
}

/// A folder that files are moving into.
#[derive(Default)]
struct Folder {
    names: Names,
    arriving: HashSet<String>,
}
