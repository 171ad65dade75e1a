//! TRANSFORM: rows through a user's program, as lines of text.
//!
//! Each task runs the program once, starting it at the first row; one that asks for its input's name runs once for each
//! file. It may write any number of rows at any time, and may stop reading early. It fails the task by exiting with a
//! status other than 0.

mod escape;
#[cfg(test)]
mod tests;

use mr_core::column::Buffer;
use mr_core::report::Warning;
use mr_core::scan::FileFormat;
use mr_core::task::{Flow, Task, TaskInput};
use mr_core::text::delimited::{Decoder, Encoder};
use mr_core::{Batch, DataType, Field, Result};
use mr_script::Process;
use serde::{Deserialize, Serialize};

use crate::operator::{Next, Operator, more};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ScriptSpec {
    pub command: String,
    /// The files from ADD FILE, which the program finds in its working folder.
    pub files: Vec<String>,
    pub input_types: Vec<DataType>,
    /// The inputs that may hold separators, and so reach the program as several fields.
    pub inputs_with_fields: Vec<usize>,
    /// How rows are written to the program and read back: delimited text, by default with tabs.
    pub input_format: FileFormat,
    /// Whether arrays, maps and structs are written as JSON, as they are when the input has no ROW FORMAT.
    pub nested_as_json: bool,
    /// `hive.transform.escape.input`.
    pub escapes: bool,
    pub output_format: FileFormat,
    pub output_columns: Vec<Field>,
}

pub fn operator(spec: &ScriptSpec, task: &Task) -> Result<Box<dyn Operator>> {
    let input = |(at, data_type): (usize, &DataType)| Field::new(format!("argument {}", at + 1), data_type.clone());
    let inputs: Vec<_> = spec.input_types.iter().enumerate().map(input).collect();
    let encoder = Encoder::new(&spec.input_format, &inputs)?.for_script(&spec.inputs_with_fields);
    Ok(Box::new(Script {
        encoder: if spec.nested_as_json { encoder.with_nested_as_json() } else { encoder },
        output: ReplyDecoder {
            decoder: Decoder::new(&spec.output_format, &spec.output_columns)?,
            escapes: spec.escapes,
            task: task.clone(),
        },
        process: None,
        input: None,
        runs_for_each_file: None,
        spec: spec.clone(),
        task: task.clone(),
    }))
}

struct Script {
    encoder: Encoder,
    output: ReplyDecoder,
    process: Option<Process>,
    /// What the task was reading at the latest batch.
    input: Option<TaskInput>,
    /// Found out when a second file comes.
    runs_for_each_file: Option<bool>,
    spec: ScriptSpec,
    task: Task,
}

struct ReplyDecoder {
    decoder: Decoder,
    escapes: bool,
    task: Task,
}

impl ReplyDecoder {
    fn pass_on(&mut self, lines: Vec<u8>, next: Next) -> Result<Flow> {
        let batch = self.decoder.decode(&Buffer::from_vec(lines));
        if let count @ 1.. = self.decoder.lines_with_dropped_fields() as u64 {
            let message = format!(
                "TRANSFORM's script writes more fields than the {} in AS, so the last are dropped",
                batch.width()
            );
            let fix = "name a column for each; for values that hold tabs, set hive.transform.escape.input=true".into();
            self.task.warn(Warning { cause: message.clone(), message, fix, count });
        }
        next(if self.escapes { escape::remove(&batch) } else { batch })
    }
}

impl Script {
    fn runs_for_each_file(&mut self) -> Result<bool> {
        if self.runs_for_each_file.is_none() {
            self.runs_for_each_file =
                Some(mr_script::asks_for_input(&self.spec.command, &self.spec.files, &self.task)?);
        }
        Ok(self.runs_for_each_file == Some(true))
    }

    fn end_process(&mut self, next: Next) -> Result<Flow> {
        let mut flow = Flow::More;
        if let Some(process) = self.process.take() {
            process.finish(&mut |lines| self.output.pass_on(lines, next).inspect(|&latest| flow = latest))?;
        }
        Ok(flow)
    }
}

impl Operator for Script {
    fn push(&mut self, batch: Batch, next: Next) -> Result<Flow> {
        let earlier = std::mem::replace(&mut self.input, self.task.input());
        if earlier.is_some() && earlier != self.input && self.runs_for_each_file()? {
            more!(self.end_process(next));
        }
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
        self.end_process(next).map(drop)
    }
}
