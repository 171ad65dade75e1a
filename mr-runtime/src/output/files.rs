//! Files in an output's staging folder. Each attempt writes under names of its own.

use mr_core::job::FileOutput;
use mr_core::report::WrittenFile;
use mr_core::report::counter::BYTES_WRITTEN;
use mr_core::task::TaskContext;
use mr_core::{Batch, Result, Value};
use mr_formats::FormatWriter;

use crate::task::Attempt;

/// However little memory there is, a stripe or row group may grow to this. Smaller ones would slow every later reader.
const MIN_GROUP_BYTES: usize = 4 << 20;

pub struct Staging<'a> {
    pub output: &'a FileOutput,
    pub attempt: &'a Attempt,
    /// The output's share of the task's memory.
    pub memory: usize,
    /// The output's position in its job, as outputs may share a folder.
    position: usize,
    created: usize,
}

pub struct OpenFile {
    writer: Box<dyn FormatWriter>,
    memory_limit: usize,
    description: WrittenFile,
}

impl<'a> Staging<'a> {
    pub fn new(output: &'a FileOutput, position: usize, memory: usize, attempt: &'a Attempt) -> Self {
        Self { output, attempt, memory, position, created: 0 }
    }

    pub fn create(&mut self, partition_values: Vec<Value>) -> Result<OpenFile> {
        let FileOutput { folder, format, columns, .. } = self.output;
        if self.created == 0 {
            self.attempt.storage().create_folder(folder)?;
        }
        let extension = mr_formats::extension(format).to_string();
        let path =
            mr_storage::join(folder, &format!("{}_{}_{}{extension}", self.attempt.id, self.position, self.created));
        self.created += 1;
        let format = mr_formats::with_settings(format, self.attempt.settings());
        let mut file = self.attempt.create_file(&path)?;
        if self.output.durable {
            file.expect_sync();
        }
        let writer = mr_formats::writer(file, &format, columns)?;
        let task = self.attempt.number();
        let description = WrittenFile { path, extension, task, partition_values, rows: 0, bytes: 0 };
        Ok(OpenFile { writer, memory_limit: self.memory.max(MIN_GROUP_BYTES), description })
    }

    pub fn finish(&self, file: OpenFile) -> Result<WrittenFile> {
        // The commit cannot sync what another machine still holds in its cache.
        let commit_syncs = !self.output.partition_columns.is_empty() && !self.attempt.is_remote();
        let bytes = file.writer.finish(self.output.durable && !commit_syncs)?;
        self.attempt.count(BYTES_WRITTEN, bytes);
        Ok(WrittenFile { bytes, ..file.description })
    }
}

impl OpenFile {
    pub fn write(&mut self, batch: &Batch) -> Result<()> {
        self.description.rows += batch.rows() as u64;
        self.writer.write(batch)?;
        if self.memory() > self.memory_limit { self.writer.end_group() } else { Ok(()) }
    }

    pub fn partition_values(&self) -> &[Value] {
        &self.description.partition_values
    }

    pub fn memory(&self) -> usize {
        self.writer.memory()
    }
}
