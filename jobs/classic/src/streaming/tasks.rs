//! The tasks of a streaming job. Each feeds lines to a script, and takes the lines that come back.

use std::sync::Arc;

use mr_core::column::BytesBuilder;
use mr_core::key::sort_rows;
use mr_core::record::{Registration, decode};
use mr_core::settings::{
    STREAM_CHECKS_STATUS, STREAM_OUTPUT_SEPARATOR, STREAM_REDUCE_INPUT_SEPARATOR, STREAM_REDUCE_KEY_FIELDS,
    STREAM_REDUCE_SEPARATOR,
};
use mr_core::task::{Batches, Collector, Combiner, Flow, JobCode, Mapper, Partitioner, Reducer, Target, Task};
use mr_core::text::delimited::Fields;
use mr_core::{Batch, ColumnExt, Result};
use mr_script::{Process, Script, Unpacked};
use serde::{Deserialize, Serialize};

use super::keys::{Cut, Keys};

pub const CODE: Registration = || ("streaming", load);

/// A step that has no command passes its input on.
#[derive(Default, Serialize, Deserialize)]
pub struct Streaming {
    pub mapper: Option<String>,
    pub combiner: Option<String>,
    pub reducer: Option<String>,
    pub variables: Vec<(String, String)>,
    pub partitions_by_fields: bool,
    pub is_map_only: bool,
}

fn load(parameters: &[u8], _: Vec<Batches<'_>>, setup: &Task) -> Result<Box<dyn JobCode>> {
    let (job, files) = decode::<Streaming>(parameters)?;
    let settings = setup.settings();
    Ok(Box::new(Code(Arc::new(Loaded {
        keys: Keys::new(settings, job.partitions_by_fields)?,
        reducer_cut: Cut::new(settings, &STREAM_REDUCE_SEPARATOR, &STREAM_REDUCE_KEY_FIELDS)?,
        reducer_separator: settings.get(&STREAM_REDUCE_INPUT_SEPARATOR),
        output_separator: settings.get(&STREAM_OUTPUT_SEPARATOR),
        files: Unpacked::new(&files, setup)?,
        job,
    }))))
}

struct Loaded {
    job: Streaming,
    keys: Keys,
    reducer_cut: Cut,
    reducer_separator: String,
    output_separator: String,
    files: Unpacked,
}

impl Loaded {
    /// The lines of the job's output. As in Hadoop, an empty value still has its separator before it.
    fn output<'a>(&self, pairs: impl Iterator<Item = (&'a [u8], &'a [u8])>) -> Batch {
        let mut lines = BytesBuilder::with_capacity(pairs.size_hint().0);
        for (key, value) in pairs {
            lines.push_with(|line| {
                [key, self.output_separator.as_bytes(), value].iter().for_each(|part| line.extend_from_slice(part));
                true
            });
        }
        let lines = lines.finish();
        Batch::new(vec![lines.clone()], lines.len())
    }

    fn emit_mapped(&self, lines: &[&[u8]], out: &mut dyn Collector) -> Result<()> {
        match self.job.is_map_only {
            true => out.emit(Target::Output(0), self.output(lines.iter().map(|line| self.keys.cut.apply(line)))),
            false => out.emit(Target::Channel(0), self.keys.rows(lines)),
        }
    }
}

fn pairs(rows: &Batch) -> impl Iterator<Item = (&[u8], &[u8])> {
    rows.column(0).bytes().bytes_iter().zip(rows.column(1).bytes().bytes_iter())
}

/// Gives `take` the lines of a block that a script wrote.
fn with_lines(block: &[u8], take: impl FnOnce(&[&[u8]]) -> Result<()>) -> Result<Flow> {
    let mut lines = Fields::default();
    lines.split_lines(block);
    take(&Vec::from_iter((0..lines.rows()).map(|row| &block[lines.span(row, 0).range()]))).map(|()| Flow::More)
}

struct Code(Arc<Loaded>);

impl Code {
    fn runner(&self, task: &Task) -> Runner {
        Runner { loaded: self.0.clone(), task: task.clone() }
    }
}

impl JobCode for Code {
    fn mapper(&self, _input: usize, task: &Task) -> Result<Box<dyn Mapper>> {
        Ok(Box::new(MapLines { runner: self.runner(task), running: None }))
    }

    fn combiner(&self, _channel: usize, task: &Task) -> Result<Option<Box<dyn Combiner>>> {
        Ok(self.0.job.combiner.is_some().then(|| Box::new(self.runner(task)) as _))
    }

    fn partitioner(&self, _channel: usize, _task: &Task) -> Result<Option<Box<dyn Partitioner>>> {
        Ok(Some(Box::new(self.0.keys.clone())))
    }

    fn reducer(&self, task: &Task) -> Result<Box<dyn Reducer>> {
        Ok(Box::new(self.runner(task)))
    }
}

/// Starts one task's scripts.
struct Runner {
    loaded: Arc<Loaded>,
    task: Task,
}

impl Runner {
    fn start(&self, command: &str) -> Result<Process> {
        let script = Script {
            command,
            files: self.loaded.files.paths(),
            variables: &self.loaded.job.variables,
            adding_files: "-file",
            checks_status: self.task.settings().get(&STREAM_CHECKS_STATUS),
        };
        Process::start(&script, &self.task)
    }

    /// Runs a reducer or a combiner on sorted rows. With no rows, it does not start.
    fn pipe(&self, command: &str, sorted: Batches, mut take: impl FnMut(&[&[u8]]) -> Result<()>) -> Result<()> {
        let mut sorted = sorted.peekable();
        if sorted.peek().is_none() {
            return Ok(());
        }
        let mut process = self.start(command)?;
        let mut take = |block: Vec<u8>| with_lines(&block, &mut take);
        while process.is_reading()
            && let Some(rows) = sorted.next()
        {
            let mut block = vec![];
            for (key, value) in pairs(&rows?) {
                let line = [key, self.loaded.reducer_separator.as_bytes(), value, b"\n"];
                line.iter().for_each(|part| block.extend_from_slice(part));
            }
            process.write(block, &mut take)?;
        }
        process.finish(&mut take)
    }
}

struct MapLines {
    runner: Runner,
    /// The script, and the file that it reads. It starts afresh for each file, which it may ask for by name.
    running: Option<(Process, Vec<u8>)>,
}

impl Mapper for MapLines {
    fn map(&mut self, batch: Batch, out: &mut dyn Collector) -> Result<Flow> {
        let (lines, file) = (batch.column(0).bytes().bytes_iter(), batch.column(1).bytes().value(0));
        let loaded = self.runner.loaded.clone();
        let Some(command) = &loaded.job.mapper else {
            return loaded.emit_mapped(&Vec::from_iter(lines), out).map(|()| Flow::More);
        };
        if self.running.as_ref().is_some_and(|(_, current)| current != file) {
            self.finish(out)?;
        }
        let (process, _) = match &mut self.running {
            Some(running) => running,
            none => none.insert((self.runner.start(command)?, file.into())),
        };
        let mut block = vec![];
        for line in lines {
            block.extend_from_slice(line);
            block.push(b'\n');
        }
        process.write(block, &mut |block| with_lines(&block, |lines| loaded.emit_mapped(lines, out)))
    }

    fn finish(&mut self, out: &mut dyn Collector) -> Result<()> {
        let Some((process, _)) = self.running.take() else { return Ok(()) };
        process.finish(&mut |block| with_lines(&block, |lines| self.runner.loaded.emit_mapped(lines, out)))
    }
}

impl Combiner for Runner {
    fn combine(&mut self, sorted: Batch) -> Result<Batch> {
        let Loaded { job, keys, .. } = &*self.loaded;
        let Some(command) = &job.combiner else { return Ok(sorted) };
        let mut combined = vec![keys.rows(&[])];
        self.pipe(command, Box::new([Ok(sorted)].into_iter()), |lines| {
            combined.push(keys.rows(lines));
            Ok(())
        })?;
        // A script that counts in a dictionary writes its keys in any order.
        let combined = Batch::concat(&combined)?;
        Ok(combined.take(&sort_rows(&combined, &keys.order())))
    }
}

impl Reducer for Runner {
    fn reduce(&mut self, mut channels: Vec<Batches<'_>>, out: &mut dyn Collector) -> Result<()> {
        let (loaded, mut sorted) = (&*self.loaded, channels.remove(0));
        let Some(command) = &loaded.job.reducer else {
            return sorted.try_for_each(|rows| out.emit(Target::Output(0), loaded.output(pairs(&rows?))));
        };
        self.pipe(command, sorted, |lines| {
            out.emit(Target::Output(0), loaded.output(lines.iter().map(|line| loaded.reducer_cut.apply(line))))
        })
    }
}
