//! Programs, from files to files.

mod records;
mod streaming;
mod tera;
mod word_count;

use std::fs;
use std::path::PathBuf;
use std::sync::Arc;

use mr_classic::{Client, PROGRAMS, Program};
use mr_core::report::JobReport;
use mr_core::{Result, Settings};
use mr_runtime::Runtime;
use mr_storage::{Fault, FaultyStorage, LocalDisk};

/// Several tasks in each phase, and spills.
const CRAMPED: &[(&str, &str)] =
    &[("skep.memory", "16k"), ("mapreduce.job.reduces", "3"), ("mapred.max.split.size", "200k")];

struct Folder(tempfile::TempDir);

impl Folder {
    fn with(files: &[(&str, &str)]) -> Self {
        let folder = Self(tempfile::tempdir().unwrap());
        files.iter().for_each(|(name, text)| folder.write(name, text));
        folder
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn write(&self, name: &str, bytes: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), bytes).unwrap();
    }

    fn names(&self, folder: &str) -> Vec<String> {
        let entries = self.path(folder).read_dir().unwrap();
        let mut names = Vec::from_iter(entries.map(|entry| entry.unwrap().file_name().into_string().unwrap()));
        names.sort();
        names
    }

    fn parts(&self, folder: &str) -> Vec<Vec<u8>> {
        let parts = self.names(folder).into_iter().filter(|name| name != "_SUCCESS");
        parts.map(|name| fs::read(self.path(folder).join(name)).unwrap()).collect()
    }

    fn texts(&self, folder: &str) -> Vec<String> {
        self.parts(folder).into_iter().map(|part| String::from_utf8(part).unwrap()).collect()
    }

    /// `words` are a classic program's name and its arguments.
    fn run(&self, words: &[&str], set: &[(&str, &str)]) -> Result<Vec<JobReport>> {
        self.run_program(classic(words[0]), &words[1..], set, Fault::Never)
    }

    /// An argument that starts with `@` is a path in the folder.
    fn run_program(
        &self,
        program: &Program,
        arguments: &[&str],
        set: &[(&str, &str)],
        fault: Fault,
    ) -> Result<Vec<JobReport>> {
        let mut settings = Settings::default();
        set.iter().try_for_each(|(name, value)| settings.set(name, value))?;
        let argument =
            |word: &&str| word.strip_prefix('@').map_or(word.to_string(), |name| self.path(name).display().to_string());
        let arguments = Vec::from_iter(arguments.iter().map(argument));
        let storage = Arc::new(FaultyStorage::new(Arc::new(LocalDisk), fault));
        let runtime = Runtime::new(storage.clone(), &settings, &Vec::from_iter(program.registry()), Arc::default())?;
        let mut reports = vec![];
        let mut on_finish = |report: &JobReport| reports.push(report.clone());
        (program.run)(&mut Client::new(program, &arguments, &runtime, &*storage, &settings, &mut on_finish))?;
        Ok(reports)
    }
}

fn classic(name: &str) -> &'static Program {
    PROGRAMS.iter().find(|program| program.name == name).unwrap()
}
