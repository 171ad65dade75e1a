//! INSERT OVERWRITE DIRECTORY, and the output folders of plain jobs.
//!
//! The new folder is built beside the old and swapped in. Where that cannot be done, as in an object store or for the
//! working folder, the files are replaced one by one, under the same commit as a table's.

use mr_core::{Error, Result};
use mr_storage::{Entry, join};

use super::insert::{Names, NewFile};
use super::paths::{self, parent};
use super::steps::Step;
use super::transaction::{Output, STAGING_PREFIX, Transaction};

pub(super) struct DirectoryOutput {
    path: String,
    staging: String,
    is_swapped: bool,
    pub files: Vec<NewFile>,
}

impl Transaction {
    /// Adds an output that replaces the folder at a resolved `path`, and returns its staging folder. Its number for
    /// [`Self::add`] is the count of outputs staged before it.
    pub fn stage_directory(&mut self, path: &str) -> Result<String> {
        let path = paths::real(path);
        self.earlier_output(&path)?;
        let overlaps = |output: &Output| matches!(output, Output::Directory(other) if paths::holds(&other.path, &path) || paths::holds(&path, &other.path));
        if self.outputs.iter().any(overlaps) {
            return Err(Error::invalid(format!("two targets of the statement overlap at {path}")));
        }
        self.lock_tables_at(&path)?;
        self.locked.insert(path.clone());
        let is_working_folder = std::env::current_dir().is_ok_and(|working| working.starts_with(&path));
        let may_swap = !paths::is_url(&path) && !is_working_folder && paths::on_one_file_system(parent(&path), &path);
        let beside = may_swap.then(|| self.make_staging(parent(&path)).ok()).flatten();
        let is_swapped = beside.is_some();
        let staging = beside.map_or_else(|| self.make_staging(&path), Ok)?;
        self.outputs.push(Output::Directory(DirectoryOutput {
            path,
            staging: staging.clone(),
            is_swapped,
            files: vec![],
        }));
        Ok(staging)
    }

    pub(super) fn plan_directories(&mut self, outputs: Vec<DirectoryOutput>) -> Result<()> {
        for DirectoryOutput { path, staging, is_swapped, files } in outputs {
            let earlier = self.earlier_output(&path)?;
            let mut names = Names::default();
            if is_swapped {
                let new = join(&staging, ".new");
                self.storage().create_folder(&new)?;
                for file in &files {
                    self.storage().rename(&file.path, &join(&new, &names.choose(file)?))?;
                }
                if let Ok(old) = std::fs::metadata(&path) {
                    std::fs::set_permissions(&new, old.permissions()).ok();
                }
                self.storage().create_folder(parent(&path))?;
                self.steps.push(Step::Swap { new, path, old: join(&staging, ".old") });
            } else {
                self.make_folder_at_commit(&path);
                for file in files {
                    self.steps.push(Step::Move { to: join(&path, &names.choose(&file)?), from: file.path });
                }
                let stale = earlier.into_iter().filter(|entry| !names.has(entry.name()));
                self.steps.extend(stale.map(|entry| Step::Remove { path: entry.path }));
            }
        }
        Ok(())
    }

    /// What the folder holds, if all of it may be replaced.
    fn earlier_output(&self, path: &str) -> Result<Vec<Entry>> {
        let refusal = |reason: String| {
            Error::invalid(format!("will not overwrite {path}: {reason}"))
                .with_help("name a new or empty folder, or one that holds only an earlier job's output")
        };
        if let Some(reason) = self.objection_to_directory(path)? {
            return Err(refusal(reason));
        }
        let nearest = paths::nearest_existing(path);
        if paths::is_link(path) || self.storage().stat(nearest)?.is_some_and(|entry| !entry.is_folder) {
            return Err(refusal(format!("{} is not a folder", if nearest == path { "it" } else { nearest })));
        }
        let mut entries = self.storage().list(path)?;
        entries.retain(|entry| !entry.name().starts_with(STAGING_PREFIX));
        match stranger(&entries) {
            Some(entry) => Err(refusal(format!("it holds `{}`, which is not a job's output", entry.name()))),
            None => Ok(entries),
        }
    }
}

/// The first of a folder's entries that no job put there.
pub(super) fn stranger(entries: &[Entry]) -> Option<&Entry> {
    entries
        .iter()
        .find(|entry| !entry.name().starts_with(STAGING_PREFIX) && (entry.is_folder || !is_job_output(entry.name())))
}

/// Hive's `000000_0` and `000000_0_copy_1.gz`, Hadoop's `part-r-00000` and `_SUCCESS`, and their checksum files.
fn is_job_output(name: &str) -> bool {
    const EXTENSIONS: &[&str] = &["gz", "bz2", "deflate", "zst", "snappy", "lz4", "orc", "parquet"];
    let is_number = |text: &str, digits| text.len() >= digits && text.bytes().all(|byte| byte.is_ascii_digit());
    let name = name.strip_prefix('.').and_then(|name| name.strip_suffix(".crc")).unwrap_or(name);
    let stem =
        name.rsplit_once('.').filter(|(_, extension)| EXTENSIONS.contains(extension)).map_or(name, |(stem, _)| stem);
    match stem.split(['_', '-']).collect::<Vec<_>>()[..] {
        ["", "SUCCESS"] => true,
        ["part", task] | ["part", "m" | "r", task] => is_number(task, 5),
        // A date such as `201310_11` has this form too, so the task must start with a zero and the attempt be one digit.
        [task, attempt] | [task, attempt, "copy", _] => {
            is_number(task, 6)
                && task.starts_with('0')
                && is_number(attempt, 1)
                && attempt.len() == 1
                && !stem.contains('-')
        }
        _ => false,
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
