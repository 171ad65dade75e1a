//! TRANSFORM: rows through a user's program, as lines of text.
//!
//! Each task runs the program once, starting it at the first row. The program may write any number of rows at any
//! time, and may stop reading early. It fails the task by exiting with a status other than 0.

mod escape;
#[cfg(test)]
mod tests;

use mr_core::column::Buffer;
use mr_core::scan::FileFormat;
use mr_core::settings::TRANSFORM_ESCAPES;
use mr_core::task::{Flow, Task};
use mr_core::text::delimited::{Decoder, Encoder};
use mr_core::{Batch, DataType, Field, Result};
use mr_script::Process;
use serde::{Deserialize, Serialize};

use crate::operator::{Next, Operator};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ScriptSpec {
    pub command: String,
    /// The files from ADD FILE, which the program finds in its working folder.
    pub files: Vec<String>,
    pub input_types: Vec<DataType>,
    /// How rows are written to the program and read back: delimited text, by default with tabs.
    pub input_format: FileFormat,
    /// Whether arrays, maps and structs are written as JSON, as they are when the input has no ROW FORMAT.
    pub nested_as_json: bool,
    pub output_format: FileFormat,
    pub output_columns: Vec<Field>,
}

pub fn operator(spec: &ScriptSpec, task: &Task) -> Result<Box<dyn Operator>> {
    let inputs: Vec<_> = spec.input_types.iter().map(|data_type| Field::new("", data_type.clone())).collect();
    // Scripts count on a tab inside a string reaching them as a separator.
    let encoder = Encoder::new(&spec.input_format, &inputs)?.unchecked();
    let escapes = task.settings().get(&TRANSFORM_ESCAPES);
    Ok(Box::new(Script {
        encoder: if spec.nested_as_json { encoder.with_nested_as_json() } else { encoder },
        output: Output { decoder: Decoder::new(&spec.output_format, &spec.output_columns)?, escapes },
        process: None,
        spec: spec.clone(),
        task: task.clone(),
    }))
}

struct Script {
    encoder: Encoder,
    output: Output,
    process: Option<Process>,
    spec: ScriptSpec,
    task: Task,
}

struct Output {
    decoder: Decoder,
    escapes: bool,
}

impl Output {
    fn pass_on(&mut self, lines: Vec<u8>, next: Next) -> Result<Flow> {
        let batch = self.decoder.decode(&Buffer::from_vec(lines));
        next(if self.escapes { escape::remove(&batch) } else { batch })
    }
}

impl Operator for Script {
    fn push(&mut self, batch: Batch, next: Next) -> Result<Flow> {
        let process = match &mut self.process {
            Some(process) => process,
            none => {
                let ScriptSpec { command, files, .. } = &self.spec;
                let script =
                    mr_script::Script { command, files, variables: &[], adding_files: "ADD FILE", checks_status: true };
                none.insert(Process::start(&script, &self.task)?)
            }
        };
        let mut block = vec![];
        self.encoder.encode(&if self.output.escapes { escape::add(&batch) } else { batch }, &mut block)?;
        if process.write(block, &mut |lines| self.output.pass_on(lines, next))? == Flow::Enough {
            self.process = None;
        }
        Ok(if self.process.as_ref().is_some_and(Process::is_reading) { Flow::More } else { Flow::Enough })
    }

    fn finish(&mut self, next: Next) -> Result<()> {
        self.process.take().map_or(Ok(()), |process| process.finish(&mut |lines| self.output.pass_on(lines, next)))
    }
}
