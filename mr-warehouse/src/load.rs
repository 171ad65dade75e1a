//! The files that LOAD DATA brings into a table. Each leaves its old place only with the commit.

use mr_core::{Result, Value};
use mr_storage::{Entry, join};

use crate::insert::NewFile;
use crate::partition_name;
use crate::paths::{self, parent};
use crate::records::TableRecord;
use crate::steps::FileAction;
use crate::transaction::{StagedOutput, Transaction};

/// A hidden folder of a table or partition, with the files whose rows a LOAD DATA rewrote.
pub(crate) const ORIGINALS_PREFIX: &str = ".skep-loaded-";

impl Transaction {
    /// Puts `files` as they are into one partition of a claimed table. Unless `keep`, the originals go.
    pub fn load(
        &mut self,
        table: &TableRecord,
        values: &[Value],
        overwrite: bool,
        files: &[Entry],
        keep: bool,
    ) -> Result<()> {
        let (staging, audience) = self.stage_table(table, values, overwrite, false)?;
        let mut staged = vec![];
        for (number, file) in files.iter().enumerate() {
            let path = join(&staging, &number.to_string());
            self.stage_file(file, &path, keep || !audience.suits(&file.path))?;
            staged.push(NewFile::loaded(path, file.name()));
        }
        if let Some(StagedOutput::Table(output)) = self.outputs.last_mut() {
            output.files = staged;
        }
        if keep { Ok(()) } else { self.take(table, files) }
    }

    /// Whether a folder has no files because the query that filled it had no rows. Hive leaves an empty file there.
    pub fn holds_empty_result(&self, folder: &str) -> Result<bool> {
        let real = paths::real(folder);
        for resident in self.warehouse.residents(&real, false)? {
            if self.store_of(&resident)?.and_then(|(_, store)| store.statistics?.rows) == Some(0) {
                return Ok(true);
            }
        }
        Ok(self.exported_to(&real)?.is_some_and(|written| written.0.is_empty()))
    }

    /// Keeps what this statement writes from those who cannot read `files`.
    pub fn keep_as_private_as(&mut self, files: &[Entry]) -> Result<()> {
        self.audience = self.audience.within(self.storage(), files)?;
        Ok(())
    }

    /// Moves files whose rows were rewritten to a hidden folder beside the new ones. Reading may have dropped a field
    /// or a value that did not fit, of which they hold the only copy.
    pub fn keep_originals(&mut self, table: &TableRecord, values: &[Value], files: &[Entry]) -> Result<()> {
        let mut folder = table.store.location.clone();
        if !values.is_empty() && values.len() == table.partition_columns.len() {
            let name = partition_name::from_values(&table.partition_columns, values, &self.settings)?;
            folder = self.warehouse.store(table, &name)?.map_or_else(|| join(&folder, &name), |store| store.location);
        }
        let staged = join(&self.make_staging(&folder)?, "originals");
        self.storage().create_folder(&staged)?;
        for (number, file) in files.iter().enumerate() {
            // The ending keeps them from other tools' globs.
            let name = file.name();
            let name = &name[..name.floor_char_boundary(paths::MAX_NAME_BYTES - 32)];
            self.stage_file(file, &join(&staged, &format!("{number}-{name}.loaded")), false)?;
        }
        self.storage().sync_folder(&staged)?;
        let kept = join(&folder, &format!("{ORIGINALS_PREFIX}{}", paths::unique_name()));
        self.make_folder_at_commit(&folder)?;
        self.warn(format!("the rows were rewritten; the files that they came from are kept in {kept}"));
        self.steps.push(FileAction::Move { from: staged, to: kept });
        self.take(table, files)
    }

    fn stage_file(&self, file: &Entry, path: &str, must_copy: bool) -> Result<()> {
        // A second name for the file moves it without a copy, yet leaves it in place until the commit.
        let may_link = !must_copy && !paths::is_link(&file.path) && !paths::is_url(&file.path) && !paths::is_url(path);
        if may_link && std::fs::hard_link(&file.path, path).is_ok() {
            return Ok(());
        }
        mr_storage::copy(self.storage(), &file.path, path)
    }

    /// Removes the files from where they were.
    fn take(&mut self, table: &TableRecord, files: &[Entry]) -> Result<()> {
        for Entry { path, bytes, modified, .. } in files {
            match table.key.temporary {
                // The table's own copy ends with the session.
                true => self.trash(path, parent(path))?,
                false => {
                    self.steps.push(FileAction::RemoveLoaded { path: path.clone(), bytes: *bytes, modified: *modified })
                }
            }
        }
        Ok(())
    }
}
