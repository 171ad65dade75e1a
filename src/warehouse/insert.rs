//! Files on their way into a table: staging them, and the checks that can be made before any job runs.

use std::collections::{BTreeSet, HashMap, HashSet};

use mr_core::report::WrittenFile;
use mr_core::{Error, Result, Value};
use mr_storage::{Entry, join};

use super::partition_name;
use super::paths::{self, MAX_NAME_BYTES, parent};
use super::records::{Statistics, Store, TableKey, TableRecord};
use super::steps::Step;
use super::transaction::{Output, Transaction};

/// A staged file.
pub(super) struct NewFile {
    pub path: String,
    /// Its final name, before any `_copy_1`.
    stem: String,
    extension: String,
    /// The task that wrote it and its rows; `None` for a loaded file.
    pub written: Option<(usize, u64)>,
    pub dynamic_values: Vec<Value>,
}

pub(super) struct TableOutput {
    pub table: TableKey,
    pub static_values: Vec<Value>,
    pub overwrite: bool,
    pub if_not_exists: bool,
    pub staging: String,
    pub files: Vec<NewFile>,
}

/// The names in use in a folder.
#[derive(Default)]
pub(super) struct Names {
    pub taken: HashSet<String>,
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
                mr_storage::copy(self.storage(), &file.path, &path)?;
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
            self.check_writable(folder).map_err(|error| {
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
        if !old.is_empty() {
            self.check_writable(&store.location)?;
        }
        self.steps.extend(old.into_iter().map(|entry| Step::Remove { path: entry.path }));
        store.bucket_files.clear();
        store.statistics = Some(Statistics { rows: Some(0), ..Statistics::default() });
        self.put_store(table, partition, store)
    }

    /// One step for each missing level, so that each level's parent is synced.
    pub(super) fn make_folder_at_commit(&mut self, folder: &str) {
        let existing = paths::nearest_existing(folder);
        if existing != folder {
            self.make_folder_at_commit(parent(folder));
            self.steps.push(Step::MakeFolder { path: folder.into() });
        }
    }

    pub(super) fn check_is_folder(&self, location: &str) -> Result<()> {
        let nearest = paths::nearest_existing(location);
        let is_dangling = nearest != location && paths::is_link(location);
        if is_dangling || self.storage().stat(nearest)?.is_some_and(|entry| !entry.is_folder) {
            let obstacle = if is_dangling { location } else { nearest };
            return Err(Error::invalid(format!("cannot write to {location}, as {obstacle} is not a folder")));
        }
        Ok(())
    }

    /// A folder's files share one format, so files in the table's cannot join older ones in another.
    pub(super) fn check_appendable(&self, table: &TableRecord, partition: &str, store: &Store) -> Result<()> {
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
