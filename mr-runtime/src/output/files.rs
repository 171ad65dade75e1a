//! Files in an output's staging folder. Each attempt writes under names of its own.

use mr_core::job::FileOutput;
use mr_core::report::WrittenFile;
use mr_core::report::counter::BYTES_WRITTEN;
use mr_core::task::TaskContext;
use mr_core::{Batch, Result, Value};
use mr_formats::FormatWriter;

use crate::task::Attempt;

pub struct Staging<'a> {
    pub output: &'a FileOutput,
    pub attempt: &'a Attempt,
    /// The output's position in its job, as outputs may share a folder.
    position: usize,
    created: usize,
}

pub struct OpenFile {
    writer: Box<dyn FormatWriter>,
    description: WrittenFile,
}

impl<'a> Staging<'a> {
    pub fn new(output: &'a FileOutput, position: usize, attempt: &'a Attempt) -> Self {
        Self { output, attempt, position, created: 0 }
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
        let format = mr_formats::with_default_codecs(format, self.attempt.settings());
        let mut file = self.attempt.create_file(&path)?;
        if self.output.durable {
            file.expect_sync();
        }
        let writer = mr_formats::writer(file, &format, columns)?;
        let task = self.attempt.number();
        Ok(OpenFile { writer, description: WrittenFile { path, extension, task, partition_values, rows: 0, bytes: 0 } })
    }

    pub fn finish(&self, file: OpenFile) -> Result<WrittenFile> {
        let bytes = file.writer.finish(self.output.durable)?;
        self.attempt.count(BYTES_WRITTEN, bytes);
        Ok(WrittenFile { bytes, ..file.description })
    }
}

impl OpenFile {
    pub fn write(&mut self, batch: &Batch) -> Result<()> {
        self.description.rows += batch.rows() as u64;
        self.writer.write(batch)
    }

    pub fn memory(&self) -> usize {
        self.writer.memory()
    }
}
