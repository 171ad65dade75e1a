//! The warehouse's promises, tested through sessions: whole or nothing, several processes, no accidents, and a format
//! that stays readable. What each statement means is in `testdata/golden/ddl`.

mod buckets;
mod columns;
mod concurrency;
mod faults;
mod folders;
mod format;
mod guards;
mod ownership;
mod trash;
mod views;

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use mr_core::{Batch, Result, Settings};
use mr_storage::{LocalDisk, Storage};
use skep::session::{Heading, Output, Script, Session};
use tempfile::TempDir;

/// A temporary folder with a warehouse in `warehouse/`. Scripts call the folder `${top}`.
struct Site {
    top: PathBuf,
    _folder: TempDir,
}

impl Site {
    fn new(script: &str) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let site = Self { top: folder.path().canonicalize().unwrap(), _folder: folder };
        site.run(script);
        site
    }

    fn copy(&self) -> Self {
        let copy = Self::new("");
        copy_folder(&self.top, &copy.top);
        copy
    }

    fn settings(&self) -> Settings {
        let mut settings = Settings::default();
        settings.set("hive.metastore.warehouse.dir", self.path("warehouse").to_str().unwrap()).unwrap();
        for (name, value) in
            [("skep.threads", "1"), ("skep.memory", "256m"), ("hive.exec.dynamic.partition.mode", "nonstrict")]
        {
            settings.set(name, value).unwrap();
        }
        settings
    }

    fn session_on(&self, storage: Arc<dyn Storage>) -> Session {
        let mut session = Session::with_storage(storage, self.settings());
        session.set("hivevar:top", self.top.to_str().unwrap()).unwrap();
        session
    }

    fn session(&self) -> Session {
        self.session_on(Arc::new(LocalDisk))
    }

    /// What a script prints in a new session.
    #[track_caller]
    fn run(&self, script: &str) -> String {
        self.session().print(script).unwrap_or_else(|failure| panic!("{failure}"))
    }

    #[track_caller]
    fn assert_refused(&self, script: &str, words: &str) {
        let failure = self.session().print(script).expect_err(script);
        assert!(failure.error.message().contains(words), "{failure}");
    }

    /// What a script warns of, a line each.
    #[track_caller]
    fn warnings(&self, script: &str) -> String {
        let mut warnings = Warnings::default();
        self.session().run(&Script::new("script", script), &mut warnings).unwrap_or_else(|failure| panic!("{failure}"));
        warnings.0
    }

    fn path(&self, name: &str) -> PathBuf {
        self.top.join(name)
    }

    fn write(&self, name: &str, text: &str) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), text).unwrap();
    }

    /// The files below a folder, in order, but for the catalog's.
    fn files(&self, folder: &str) -> Vec<String> {
        let folder = self.path(folder);
        let mut files = entries_below(&folder);
        files.retain(|path| path.is_file() && !path.iter().any(|name| name == ".skep"));
        files.iter().map(|path| path.strip_prefix(&folder).unwrap().display().to_string()).collect()
    }

    /// Staging folders, ledgers and temporary tables.
    fn litter(&self) -> Vec<PathBuf> {
        let mut entries = entries_below(&self.top);
        entries.retain(|path| {
            ["/.skep-staging", "/ledgers/", "/temporary/"].iter().any(|mark| path.to_str().unwrap().contains(mark))
        });
        entries
    }
}

#[derive(Default)]
struct Warnings(String);

impl Output for Warnings {
    fn heading(&mut self, _: Heading) -> Result<()> {
        Ok(())
    }

    fn rows(&mut self, _: &Batch) -> Result<()> {
        Ok(())
    }

    fn text(&mut self, _: &[u8]) -> Result<()> {
        Ok(())
    }

    fn warning(&mut self, message: &str) {
        self.0.extend([message, "\n"]);
    }
}

fn entries_below(folder: &Path) -> Vec<PathBuf> {
    let mut entries = vec![];
    for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
        if entry.file_type().unwrap().is_dir() {
            entries.extend(entries_below(&entry.path()));
        }
        entries.push(entry.path());
    }
    entries.sort();
    entries
}

fn copy_folder(from: &Path, to: &Path) {
    fs::create_dir_all(to).unwrap();
    for path in entries_below(from) {
        let copy = to.join(path.strip_prefix(from).unwrap());
        if path.is_dir() { fs::create_dir(copy) } else { fs::copy(path, copy).map(drop) }.unwrap();
    }
}
