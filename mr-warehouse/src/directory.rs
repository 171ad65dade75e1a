//! INSERT OVERWRITE DIRECTORY, and the output folders of plain jobs.
//!
//! The new folder is built beside the old and swapped in. Where that cannot be done, as in an object store or for the
//! working folder, the files are replaced one by one, under the same commit as a table's.
//!
//! A note in `.skep/exports` lists the files of each folder's last export. Any others go to the trash.

use std::collections::BTreeMap;
use std::fs;

use mr_core::{Error, Result};
use mr_storage::{Entry, file_name, join};

use crate::insert::{Names, NewFile};
use crate::metastore::json;
use crate::paths::{self, parent};
use crate::records::{Stamp, is_named_by_insert};
use crate::removal::Written;
use crate::steps::FileAction;
use crate::transaction::{STAGING_PREFIX, StagedOutput, Transaction};
use crate::{permissions, trash};

pub(crate) struct DirectoryOutput {
    path: String,
    staging: String,
    is_swapped: bool,
    pub files: Vec<NewFile>,
}

impl Transaction {
    /// Adds an output that replaces the folder at a resolved `path`, and returns its staging folder. Its number for
    /// [`Self::add`] is the count of outputs staged before it.
    pub fn stage_directory(&mut self, path: &str) -> Result<String> {
        let earlier = self.earlier_output(path)?;
        let path = paths::real(path);
        let overlaps = |output: &StagedOutput| matches!(output, StagedOutput::Directory(other) if paths::holds(&other.path, &path) || paths::holds(&path, &other.path));
        if self.outputs.iter().any(overlaps) {
            return Err(overlap(&path));
        }
        self.lock_readers_of(&path)?;
        self.locked.insert(path.clone());
        let may_swap = !self.warehouse.is_working_folder(&path) && self.storage().renames_atomically(&path, &path)?;
        let beside = may_swap.then(|| self.make_staging(parent(&path)).ok()).flatten();
        let is_swapped = beside.is_some();
        let staging = beside.map_or_else(|| self.make_staging(&path), Ok)?;
        self.audience.within(self.storage(), &earlier)?.restrict(self.storage(), &staging)?;
        self.outputs.push(StagedOutput::Directory(DirectoryOutput {
            path,
            staging: staging.clone(),
            is_swapped,
            files: vec![],
        }));
        Ok(staging)
    }

    /// `filled` are the real folders of the statement's inserts.
    pub(crate) fn plan_directories(&mut self, outputs: Vec<DirectoryOutput>, filled: &[String]) -> Result<()> {
        for DirectoryOutput { path, staging, is_swapped, files } in outputs {
            let earlier = self.earlier_output(&path)?;
            let (audience, written) =
                (self.audience.within(self.storage(), &earlier)?, self.exported_to(&path)?.unwrap_or_default());
            if filled.iter().any(|folder| paths::holds(&path, folder) || paths::is_read_with(folder, &path)) {
                return Err(overlap(&path));
            }
            self.forget_replaced_files(&path)?;
            let (mut names, mut moves, mut stamps) = (Names::default(), BTreeMap::new(), BTreeMap::new());
            for file in files {
                let name = names.choose(&file)?;
                audience.restrict(self.storage(), &file.path)?;
                stamps.extend(self.storage().stat(&file.path)?.map(|staged| (name.clone(), Stamp::of(&staged))));
                moves.insert(name, file.path);
            }
            match is_swapped {
                true => self.plan_swap(&path, &staging, &earlier, &written, moves)?,
                false => self.plan_replacement(&path, &earlier, &written, moves)?,
            }
            // Without the note, the next export only takes these files for another's.
            let note = self.export_note(&path)?;
            // ext4 would flush a file that is emptied and written again.
            fs::remove_file(&note).ok();
            fs::create_dir_all(parent(&note)).and_then(|()| fs::write(&note, json(&stamps))).ok();
        }
        Ok(())
    }

    /// `moves` has the staged files by their names to be.
    fn plan_swap(
        &mut self,
        path: &str,
        staging: &str,
        earlier: &[Entry],
        written: &Written,
        moves: BTreeMap<String, String>,
    ) -> Result<()> {
        let (new, mut old) = (join(staging, ".new"), join(staging, ".old"));
        self.storage().create_folder(&new)?;
        permissions::inherit(&new, path);
        moves.iter().try_for_each(|(name, staged)| self.storage().rename(staged, &join(&new, name)))?;
        self.storage().create_folder(parent(path))?;
        let foreign = earlier.iter().map(|entry| self.holds_foreign_files(entry, written, &mut vec![]));
        if foreign.collect::<Result<Vec<_>>>()?.contains(&true) {
            old = self.place_in_trash(path, parent(path))?.unwrap_or(old);
        }
        self.steps.push(FileAction::Swap { new, path: path.into(), old });
        Ok(())
    }

    fn plan_replacement(
        &mut self,
        path: &str,
        earlier: &[Entry],
        written: &Written,
        moves: BTreeMap<String, String>,
    ) -> Result<()> {
        self.make_folder_at_commit(path)?;
        let first_removal = self.steps.len();
        self.discard(earlier, written, path)?;
        let removals = self.steps.split_off(first_removal);
        self.steps.extend(
            removals.into_iter().filter_map(|step| step.making_way(|path| moves.get(file_name(path)).cloned())),
        );
        self.steps.extend(moves.into_iter().map(|(name, from)| FileAction::Move { from, to: join(path, &name) }));
        Ok(())
    }

    fn export_note(&self, real_folder: &str) -> Result<String> {
        Ok(self.warehouse.opened()?.root.own_path(&format!("exports/{}", paths::hashed(real_folder))))
    }

    /// The files of the last export to a folder, if there was one.
    pub(crate) fn exported_to(&self, real_folder: &str) -> Result<Option<Written>> {
        let note = fs::read(self.export_note(real_folder)?).unwrap_or_default();
        let Ok(stamps) = serde_json::from_slice::<BTreeMap<String, Stamp>>(&note) else { return Ok(None) };
        Ok(Some(Written(stamps.into_iter().map(|(name, stamp)| (join(real_folder, &name), stamp)).collect())))
    }

    /// What the folder holds, if all of it may be replaced.
    fn earlier_output(&mut self, path: &str) -> Result<Vec<Entry>> {
        let refusal = |reason: String| {
            Error::invalid(format!("will not overwrite {path}: {reason}"))
                .with_help("name a new or empty folder, or one that holds only an earlier job's output")
        };
        if let Some(reason) = self.objection_to_export(path)? {
            return Err(refusal(reason));
        }
        let path = &paths::real(path);
        let nearest = paths::nearest_existing(self.storage(), path)?;
        if paths::is_link(path) || self.storage().stat(nearest)?.is_some_and(|entry| !entry.is_folder) {
            return Err(refusal(format!("{} is not a folder", if nearest == path { "it" } else { nearest })));
        }
        let mut entries = self.storage().list(path)?;
        entries.retain(|entry| !is_skeps_own(entry));
        match stranger(&entries) {
            Some(entry) => Err(refusal(format!("it holds `{}`, which is not a job's output", entry.name()))),
            None => Ok(entries),
        }
    }
}

fn overlap(path: &str) -> Error {
    Error::invalid(format!("two targets of the statement overlap at {path}"))
}

/// The first of a folder's entries that no job put there.
pub(crate) fn stranger(entries: &[Entry]) -> Option<&Entry> {
    entries.iter().find(|entry| !is_skeps_own(entry) && (entry.is_folder || !is_job_output(entry.name())))
}

fn is_skeps_own(entry: &Entry) -> bool {
    entry.name().starts_with(STAGING_PREFIX) || entry.name() == trash::NEARBY
}

/// Hive's `000000_0` and `000000_0_copy_1.gz`, Hadoop's `part-r-00000` and `_SUCCESS`, and their checksum files.
fn is_job_output(name: &str) -> bool {
    const EXTENSIONS: &[&str] = &["gz", "bz2", "deflate", "zst", "snappy", "lz4", "orc", "parquet"];
    let is_number = |text: &str| text.len() >= 5 && text.bytes().all(|byte| byte.is_ascii_digit());
    let name = name.strip_prefix('.').and_then(|name| name.strip_suffix(".crc")).unwrap_or(name);
    let stem =
        name.rsplit_once('.').filter(|(_, extension)| EXTENSIONS.contains(extension)).map_or(name, |(stem, _)| stem);
    match stem.split(['_', '-']).collect::<Vec<_>>()[..] {
        ["", "SUCCESS"] => true,
        ["part", task] | ["part", "m" | "r", task] => is_number(task),
        _ => !stem.contains('.') && is_named_by_insert(stem),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_names_that_jobs_give_count_as_output() {
        for name in ["000000_0", "000012_0_copy_3.gz", "part-r-00001", "part-00000", "_SUCCESS", ".000000_0.crc"] {
            assert!(is_job_output(name), "{name}");
        }
        for name in ["notes.txt", ".bashrc", "201310_1", "000000_0.txt", "part-one", "000001-1", "_"] {
            assert!(!is_job_output(name), "{name}");
        }
    }
}
