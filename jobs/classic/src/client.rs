//! What a program submits its jobs through. It finds their input, and commits their output as Hadoop lays it out.

use mr_core::job::{DatasetId, Exchange, FileOutput, Input, Output};
use mr_core::record::{Record, SideFile, Source, Step, fields};
use mr_core::report::JobReport;
use mr_core::scan::{DataFile, FileFormat, FileScan, ScanColumn};
use mr_core::settings::{COMPRESS_JOB_OUTPUT, OUTPUT_CODEC, REDUCES};
use mr_core::{Error, Result, Settings};
use mr_runtime::{JobOutcome, Runtime};
use mr_storage::path::{parent, resolve, resolve_local};
use mr_storage::{Entry, Storage, glob, join};

use crate::Program;
use crate::staging::Staging;

pub struct Client<'a> {
    /// The settings of the jobs that are still to run.
    pub settings: Settings,
    program: &'a Program,
    arguments: &'a [String],
    runtime: &'a Runtime,
    storage: &'a dyn Storage,
    on_finish: &'a mut dyn FnMut(&JobReport),
    submitted: usize,
}

impl<'a> Client<'a> {
    /// `runtime` must have the program's [`Program::registry`]. `on_finish` hears of each job that succeeds.
    pub fn new(
        program: &'a Program,
        arguments: &'a [String],
        runtime: &'a Runtime,
        storage: &'a dyn Storage,
        settings: &Settings,
        on_finish: &'a mut dyn FnMut(&JobReport),
    ) -> Self {
        Self { settings: settings.clone(), program, arguments, runtime, storage, on_finish, submitted: 0 }
    }

    /// The program's arguments, which must be `N` in number.
    pub fn arguments<const N: usize>(&self) -> Result<&'a [String; N]> {
        let (name, given) = (self.program.name, self.arguments.len());
        self.arguments.try_into().map_err(|_| self.misuse(format!("`{name}` takes {N} arguments, not {given}")))
    }

    pub fn all_arguments(&self) -> &'a [String] {
        self.arguments
    }

    /// An error that shows how the program is run.
    pub fn misuse(&self, message: String) -> Error {
        Error::invalid(message).with_help(format!("run it as `job {}`", self.program.usage()))
    }

    /// The lines of a file, or of the files in a folder, as `String`s or `Vec<u8>`s.
    ///
    /// Here and below, `path` may be a glob, or several paths with commas between them.
    pub fn lines<R: Record>(&self, path: &str) -> Result<Source<R>> {
        self.read(path, FileFormat::new("lines"))
    }

    /// Lines of tab-separated fields, such as another job wrote.
    pub fn fields<R: Record>(&self, path: &str) -> Result<Source<R>> {
        self.read(path, with_tabs("text"))
    }

    /// Files in any format that tables can have.
    pub fn read<R: Record>(&self, path: &str, format: FileFormat) -> Result<Source<R>> {
        Ok(Source::new(Input::Files(self.scan::<R>(path, format)?)))
    }

    pub(crate) fn scan<R: Record>(&self, path: &str, format: FileFormat) -> Result<FileScan> {
        let stored_columns = fields::<R>();
        mr_formats::validate(&format, &stored_columns)?;
        let mut entries = vec![];
        for input in self.inputs(path)? {
            match input.is_folder {
                true => entries.extend(self.storage.list(&input.path)?.into_iter().filter(|entry| !entry.is_hidden())),
                false => entries.push(input),
            }
        }
        if let Some(folder) = entries.iter().find(|entry| entry.is_folder) {
            let message = format!("the input holds the folder {}", folder.path);
            return Err(Error::invalid(message).with_help("name a file, or a folder that holds only files"));
        }
        let file = |entry: Entry| DataFile {
            path: entry.path,
            bytes: entry.bytes,
            version: entry.version,
            partition_values: [].into(),
            bucket: None,
        };
        Ok(FileScan {
            name: path.into(),
            format,
            projection: (0..stored_columns.len()).map(ScanColumn::Stored).collect(),
            stored_columns,
            aliases: Default::default(),
            partition_columns: vec![],
            files: entries.into_iter().map(file).collect(),
        })
    }

    /// Reads a file for [`Step::side_files`], which tasks then know as `name`. A folder gives all its files, as in
    /// `name/part-r-00000`. As with Hadoop's `-files`, a bare path is local.
    pub fn side_files(&self, name: &str, path: &str) -> Result<Vec<SideFile>> {
        let (mut files, mut waiting) =
            (vec![], vec![(name.to_string(), self.existing(resolve_local(path, &self.settings)?)?)]);
        while let Some((name, entry)) = waiting.pop() {
            if entry.is_folder {
                let entries = self.storage.list(&entry.path)?;
                waiting.extend(entries.into_iter().rev().map(|entry| (join(&name, entry.name()), entry)));
            } else {
                let mut contents = vec![0; entry.bytes as usize];
                entry.open(self.storage)?.read_at(0, &mut contents)?;
                files.push(SideFile { name, contents });
            }
        }
        Ok(files)
    }

    /// Runs a job and keeps its records for later ones: in memory, as far as `skep.memory` allows.
    pub fn keep<R: Record>(&mut self, step: Step<R>) -> Result<Source<R>> {
        let dataset = DatasetId(self.submitted);
        self.submit(step, Output::Dataset(dataset))?;
        Ok(Source::new(Input::Dataset(dataset)))
    }

    /// Runs a job and brings its records here, in the order of the tasks that made them.
    pub fn collect<R: Record>(&mut self, step: Step<R>) -> Result<Vec<R>> {
        let (dataset, mut records) = (DatasetId(self.submitted), vec![]);
        self.submit(step, Output::Dataset(dataset))?;
        for batch in self.runtime.read(dataset)? {
            let batch = batch?;
            let reader = R::reader(&mut batch.columns().iter());
            for row in 0..batch.rows() {
                records.push(R::owned(R::read(&reader, row)?));
            }
        }
        self.runtime.release(dataset);
        Ok(records)
    }

    /// Runs a job into a new folder, with a line for each record and tabs between its fields.
    pub fn write<R: Record>(&mut self, step: Step<R>, folder: &str) -> Result<JobReport> {
        let mut format = with_tabs("lines");
        if self.settings.get(&COMPRESS_JOB_OUTPUT) {
            format = format.with(mr_formats::CODEC_PROPERTY, &self.settings.get(&OUTPUT_CODEC));
        }
        self.write_as(step, folder, format)
    }

    /// The new `folder` gets a file for each task and `_SUCCESS`. Except in an object store, it appears whole or not at all.
    pub fn write_as<R: Record>(&mut self, step: Step<R>, folder: &str, format: FileFormat) -> Result<JobReport> {
        let folder = self.require_new(folder)?;
        let staging = Staging::new(self.storage, parent(&folder))?;
        let output = FileOutput {
            folder: staging.path.clone(),
            format,
            columns: fields::<R>(),
            partition_columns: vec![],
            durable: false,
            keep_empty: true,
        };
        let phase = if matches!(step.exchange, Exchange::Shuffle(_)) { 'r' } else { 'm' };
        let outcome = self.submit(step, Output::Files(output))?;
        self.commit(outcome, phase, &staging.path, &folder)
    }

    /// Refuses an output that exists, which a chain does well to ask before its first job. Gives its absolute path.
    pub fn require_new(&self, folder: &str) -> Result<String> {
        let folder = resolve(folder, &self.settings)?;
        self.check_is_new(&folder).map(|()| folder)
    }

    fn check_is_new(&self, folder: &str) -> Result<()> {
        if self.storage.stat(folder)?.is_some() {
            let message = format!("the output {folder}/ already exists");
            return Err(Error::invalid(message).with_help("remove it, or name a new folder"));
        }
        Ok(())
    }

    fn existing(&self, path: String) -> Result<Entry> {
        self.storage.stat(&path)?.ok_or_else(|| missing(&path))
    }

    /// A path that exists stands for itself, whatever its characters. Each glob must match something.
    fn inputs(&self, paths: &str) -> Result<Vec<Entry>> {
        // A long list is more than the system takes for a name.
        if let Ok(entry) = resolve(paths, &self.settings).and_then(|path| self.existing(path)) {
            return Ok(vec![entry]);
        }
        let (mut inputs, mut open_braces) = (vec![], 0);
        for path in paths.split(|character| {
            open_braces += i32::from(character == '{') - i32::from(character == '}');
            character == ',' && open_braces <= 0
        }) {
            let path = resolve(path, &self.settings)?;
            let matched = glob::expand(self.storage, &path)?;
            if matched.is_empty() {
                return Err(missing(&path));
            }
            inputs.extend(matched);
        }
        Ok(inputs)
    }

    fn submit<R: Record>(&mut self, step: Step<R>, output: Output) -> Result<JobOutcome> {
        self.submitted += 1;
        let mut job = step.into_job(self.submitted, output, &self.settings)?;
        if !self.program.registry().any(|(name, _)| name == job.code.name) {
            let message = format!("the program `{}` has not registered the job {}", self.program.name, job.name);
            return Err(Error::invalid(message).with_help("add it to the program's `jobs`"));
        }
        // The runtime would take the setting for a mere hint when it cuts ranges.
        if let Exchange::Shuffle(shuffle) = &mut job.exchange {
            shuffle.reducers = shuffle.reducers.or(usize::try_from(self.settings.get(&REDUCES)).ok());
        }
        let outcome = self.runtime.run(&[job])?.swap_remove(0);
        (self.on_finish)(&outcome.report);
        Ok(outcome)
    }

    fn commit(&self, outcome: JobOutcome, phase: char, staging: &str, folder: &str) -> Result<JobReport> {
        // Another job may have taken the name meanwhile.
        self.check_is_new(folder)?;
        // An object store cannot move a folder in one step. There `_SUCCESS`, which comes last, is the only sign.
        let is_in_place = !self.storage.renames_atomically(staging, folder)?;
        let accepted = if is_in_place { folder.into() } else { join(staging, "accepted") };
        self.storage.create_folder(&accepted)?;
        for file in outcome.files.iter().flatten() {
            let name = format!("part-{phase}-{:05}{}", file.task, file.extension);
            self.storage.rename(&file.path, &join(&accepted, &name))?;
        }
        self.storage.create(&join(&accepted, "_SUCCESS"))?.finish(false)?;
        if !is_in_place {
            self.storage.rename(&accepted, folder)?;
        }
        Ok(outcome.report)
    }
}

fn with_tabs(format: &str) -> FileFormat {
    FileFormat::new(format).with("field.delim", "\t")
}

fn missing(path: &str) -> Error {
    Error::invalid(format!("the input {path} does not exist"))
}
