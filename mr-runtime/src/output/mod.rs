//! Where a task's results go: datasets for later jobs, and files for the caller to commit.

mod dataset;
mod files;
mod partitions;

use mr_core::job::{Job, Output};
use mr_core::report::WrittenFile;
use mr_core::{Batch, Error, Result};
use serde::{Deserialize, Serialize};

use self::dataset::DatasetWriter;
use self::files::{OpenFile, Staging};
use self::partitions::PartitionWriter;
pub use self::partitions::check_partition_count;
use crate::run::Run;
use crate::task::Attempt;

/// What one task left in one output: rows if that is a dataset, and otherwise files.
#[derive(Default, Serialize, Deserialize)]
pub struct Written {
    pub rows: Run,
    pub files: Vec<WrittenFile>,
}

enum Writer<'a> {
    Dataset(DatasetWriter<'a>),
    /// The file is made when its first row arrives.
    File(Staging<'a>, Option<OpenFile>),
    Partitions(PartitionWriter<'a>),
}

/// One attempt's writers for all of a job's outputs.
pub struct Outputs<'a> {
    writers: Vec<Writer<'a>>,
}

impl<'a> Outputs<'a> {
    pub fn new(job: &'a Job, attempt: &'a Attempt) -> Self {
        let writer = |(position, output): (usize, &'a Output)| match output {
            Output::Dataset(_) => Writer::Dataset(DatasetWriter::new(attempt)),
            Output::Files(files) => {
                let staging = Staging::new(files, position, attempt.budget.outputs / job.outputs.len(), attempt);
                match files.partition_columns.is_empty() {
                    true => Writer::File(staging, None),
                    false => Writer::Partitions(PartitionWriter::new(staging, job.outputs.len())),
                }
            }
        };
        Self { writers: job.outputs.iter().enumerate().map(writer).collect() }
    }

    pub fn write(&mut self, output: usize, batch: Batch) -> Result<()> {
        match self.writers.get_mut(output) {
            Some(Writer::Dataset(dataset)) => dataset.write(batch),
            Some(Writer::File(_, Some(file))) => file.write(&batch),
            Some(Writer::File(staging, file)) => file.insert(staging.create(vec![])?).write(&batch),
            Some(Writer::Partitions(partitions)) => partitions.write(batch),
            None => Err(Error::internal(format_args!("a task emits to output {output}, which is not there"))),
        }
    }

    /// Only the tasks of a job's last phase write empty files.
    pub fn finish(self, is_last_phase: bool) -> Result<Vec<Written>> {
        let of_files = |files| Written { rows: Run::default(), files };
        let finish = |writer| match writer {
            Writer::Dataset(dataset) => Ok(Written { rows: dataset.finish()?, files: vec![] }),
            Writer::File(mut staging, mut file) => {
                if file.is_none() && is_last_phase && staging.output.keep_empty {
                    file = Some(staging.create(vec![])?);
                }
                file.into_iter().map(|file| staging.finish(file)).collect::<Result<_>>().map(of_files)
            }
            Writer::Partitions(partitions) => partitions.finish().map(of_files),
        };
        self.writers.into_iter().map(finish).collect()
    }
}
