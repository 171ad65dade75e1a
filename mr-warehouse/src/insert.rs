//! Files on their way into a table: staging them, and the checks that can be made before any job runs.

use std::collections::{HashMap, HashSet};

use mr_core::report::WrittenFile;
use mr_core::{Error, Result, Value};
use mr_storage::Entry;

use crate::ownership::Access;
use crate::partition_name;
use crate::paths::{self, MAX_NAME_BYTES, parent};
use crate::permissions::Audience;
use crate::records::{Statistics, Store, TableKey, TableRecord};
use crate::steps::FileAction;
use crate::transaction::{StagedOutput, Transaction};

/// A staged file.
pub(crate) struct NewFile {
    pub path: String,
    /// Its final name, before any `_copy_1`.
    stem: String,
    extension: String,
    /// The task that wrote it and its rows; `None` for a loaded file.
    pub written: Option<(usize, u64)>,
    pub dynamic_values: Vec<Value>,
}

pub(crate) struct TableOutput {
    pub table: TableKey,
    pub static_values: Vec<Value>,
    pub overwrite: bool,
    pub if_not_exists: bool,
    pub staging: String,
    pub files: Vec<NewFile>,
}

/// The names in use in a folder.
#[derive(Default)]
pub(crate) struct Names {
    pub taken: HashSet<String>,
    copies: HashMap<String, usize>,
    /// The number of the first copy, for the files that a query wrote.
    first_copy: usize,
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

    pub fn loaded(path: String, name: &str) -> Self {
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
        let first_copy = if file.written.is_some() { self.first_copy } else { 0 };
        let copies = self.copies.entry(file.stem.clone() + &file.extension).or_insert(first_copy);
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

    /// Another engine may be adding `000000_0_copy_1` at this moment, but not a copy with a number of nine digits.
    pub fn avoid_other_engines(&mut self) {
        self.first_copy = fastrand::usize(100_000_000..900_000_000);
    }

    pub fn has(&self, name: &str) -> bool {
        self.taken.contains(name)
    }
}

impl Transaction {
    /// Adds an output that fills a claimed table, and returns its staging folder and who may read its files.
    pub(crate) fn stage_table(
        &mut self,
        table: &TableRecord,
        static_values: &[Value],
        overwrite: bool,
        if_not_exists: bool,
    ) -> Result<(String, Audience)> {
        let (mut folder, mut replaced) = (table.store.location.clone(), vec![]);
        if static_values.len() == table.partition_columns.len() {
            let name = partition_name::from_values(&table.partition_columns, static_values, &self.settings)?;
            if let Some(store) = self.warehouse.store(table, &name)? {
                self.check_is_folder(&store.location)?;
                // Both are checked again at the commit. Here they fail before the jobs have run.
                if overwrite {
                    replaced = self.replaceable(table, &name, &store)?;
                } else {
                    self.check_appendable(table, &name, &store)?;
                }
                folder = store.location;
            }
        }
        self.check_is_folder(&folder)?;
        self.check_no_link_to(table, &folder)?;
        self.touch(&table.key);
        self.lock_readers_of(&folder)?;
        let staging = self.make_staging(&folder)?;
        let audience = self.audience_replacing(&replaced)?;
        audience.restrict(self.storage(), &staging)?;
        self.outputs.push(StagedOutput::Table(Box::new(TableOutput {
            table: table.key.clone(),
            static_values: static_values.into(),
            overwrite,
            if_not_exists,
            staging: staging.clone(),
            files: vec![],
        })));
        Ok((staging, audience))
    }

    /// Who may read the files that replace these files and folders.
    pub(crate) fn audience_replacing(&self, replaced: &[Entry]) -> Result<Audience> {
        let mut folders =
            replaced.iter().filter(|entry| !entry.is_hidden() && entry.is_folder && !paths::is_link(&entry.path));
        folders.try_fold(self.audience.within(self.storage(), replaced)?, |audience, folder| {
            audience.within(self.storage(), &self.warehouse.data_files(&folder.path)?)
        })
    }

    /// Empties one partition of a claimed table.
    pub fn truncate(&mut self, table: &TableRecord, partition: &str, mut store: Store) -> Result<()> {
        self.empty(table, partition, &store)?;
        self.lock_readers_of(&store.location)?;
        self.make_folder_at_commit(&store.location)?;
        store.bucket_files.clear();
        store.generations = Some(vec![]);
        store.statistics = Some(Statistics { rows: Some(0), ..Statistics::default() });
        self.put_store(table, partition, store)
    }

    /// One step for each missing level, so that each level's parent is synced.
    pub(crate) fn make_folder_at_commit(&mut self, folder: &str) -> Result<()> {
        let existing = paths::nearest_existing(self.storage(), folder)?;
        if existing != folder {
            self.make_folder_at_commit(parent(folder))?;
            self.steps.push(FileAction::MakeFolder { path: folder.into() });
        }
        Ok(())
    }

    pub(crate) fn check_is_folder(&self, location: &str) -> Result<()> {
        let nearest = paths::nearest_existing(self.storage(), location)?;
        let is_dangling = nearest != location && paths::is_link(location);
        if is_dangling || self.storage().stat(nearest)?.is_some_and(|entry| !entry.is_folder) {
            let obstacle = if is_dangling { location } else { nearest };
            return Err(Error::invalid(format!("cannot write to {location}, as {obstacle} is not a folder")));
        }
        Ok(())
    }

    pub(crate) fn check_appendable(&mut self, table: &TableRecord, partition: &str, store: &Store) -> Result<()> {
        self.check_owns(table, partition, &store.location, Access::Add)?;
        // A folder's files share one format, so files in the table's cannot join older ones in another.
        let is_alike = table.file_format(store) == table.file_format(&table.store);
        if is_alike && !table.is_immutable() {
            return Ok(());
        }
        let bytes: u64 = self.warehouse.data_files(&store.location)?.iter().map(|file| file.bytes).sum();
        // An empty bucket of ORC or Parquet still has a footer.
        let has_no_rows = store.statistics.as_ref().is_some_and(|known| known.rows == Some(0) && known.bytes == bytes);
        if bytes == 0 || (is_alike && has_no_rows) {
            return Ok(());
        }
        let name = if partition.is_empty() {
            table.key.to_string()
        } else {
            format!("partition {partition} of {}", table.key)
        };
        Err(match is_alike {
            true => Error::invalid(format!("{name} is immutable, and already holds rows"))
                .with_help("replace them with OVERWRITE, or unset the property 'immutable'"),
            false => Error::invalid(format!("{name} is stored in another format than the table"))
                .with_help("rewrite it with INSERT OVERWRITE, which gives it the table's format"),
        })
    }
}
