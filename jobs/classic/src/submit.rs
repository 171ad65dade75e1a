//! What the jobs have in common: finding their input, and committing their output as Hadoop lays it out.

use mr_core::job::{FileOutput, Input, Job, Output};
use mr_core::report::JobReport;
use mr_core::scan::{DataFile, FileFormat, FileScan, ScanColumn};
use mr_core::{DataType, Error, Field, Result, Settings};
use mr_runtime::Runtime;
use mr_storage::{Storage, file_name, join};

pub struct Client<'a> {
    pub runtime: Runtime,
    pub storage: &'a dyn Storage,
    pub settings: &'a Settings,
}

impl Client<'_> {
    /// The lines of a file, or of the files in a folder, as one STRING column that is never NULL.
    pub fn lines(&self, path: &str) -> Result<Input> {
        let path = absolute(path)?;
        let entry =
            self.storage.stat(&path)?.ok_or_else(|| Error::invalid(format!("the input {path} does not exist")))?;
        let mut entries = vec![entry];
        if entries[0].is_folder {
            entries = self.storage.list(&path)?;
            entries.retain(|entry| !entry.is_hidden());
        }
        if let Some(folder) = entries.iter().find(|entry| entry.is_folder) {
            let message = format!("the input holds the folder {}", folder.path);
            return Err(Error::invalid(message).with_help("name a file, or a folder that holds only files"));
        }
        let files = entries.into_iter().map(|entry| DataFile {
            path: entry.path,
            bytes: entry.bytes,
            partition_values: [].into(),
            bucket: None,
        });
        Ok(Input::Files(FileScan {
            name: path,
            format: FileFormat::new("lines"),
            stored_columns: vec![Field::new("line", DataType::String)],
            partition_columns: vec![],
            projection: vec![ScanColumn::Stored(0)],
            files: files.collect(),
        }))
    }

    /// Runs the job that `describe` builds around an output of tab-separated `columns`. The new `folder` then appears
    /// whole, with a file for each reducer and `_SUCCESS`, or not at all.
    pub fn run_into(
        &self,
        folder: &str,
        columns: Vec<Field>,
        describe: impl FnOnce(Output) -> Job,
    ) -> Result<JobReport> {
        let folder = absolute(folder)?;
        let folder = folder.trim_end_matches('/');
        if folder.is_empty() || self.storage.stat(folder)?.is_some() {
            let message = format!("the output {folder}/ already exists");
            return Err(Error::invalid(message).with_help("remove it, or name a new folder"));
        }
        let parent = &folder[..folder.len() - file_name(folder).len()];
        let staging = format!("{parent}.skep-staging-{:016x}", fastrand::u64(..));
        let job = describe(Output::Files(FileOutput {
            folder: staging.clone(),
            format: tab_separated(),
            columns,
            partition_columns: vec![],
            durable: false,
            keep_empty: true,
        }));
        let report = self.run_and_commit(job, &staging, folder);
        // All that is left there is of no use, and failing to remove it takes nothing from the result.
        let _ = self.storage.remove(&staging);
        report
    }

    fn run_and_commit(&self, job: Job, staging: &str, folder: &str) -> Result<JobReport> {
        let accepted = join(staging, "accepted");
        self.storage.create_folder(&accepted)?;
        let outcome = self.runtime.run(&[job])?.swap_remove(0);
        for file in outcome.files.iter().flatten() {
            self.storage.rename(&file.path, &join(&accepted, &format!("part-r-{:05}{}", file.task, file.extension)))?;
        }
        self.storage.create(&join(&accepted, "_SUCCESS"))?.finish(false)?;
        self.storage.rename(&accepted, folder)?;
        Ok(outcome.report)
    }
}

/// No line holds a newline, so with that as the text of NULL, `\N` is a word like any other.
fn tab_separated() -> FileFormat {
    FileFormat::new("text").with("field.delim", "\t").with("serialization.null.format", "\n")
}

fn absolute(path: &str) -> Result<String> {
    if path.contains("://") {
        return Ok(path.into());
    }
    let absolute =
        std::path::absolute(path).map_err(|cause| Error::invalid(format!("`{path}` is no path: {cause}")))?;
    Ok(absolute.to_string_lossy().into())
}
