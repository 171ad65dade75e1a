//! What a process must tidy up when it is done, and how the next one does so if it dies.
//!
//! A ledger is a file in `.skep/ledgers` with one [`FileAction`] on a line, each noted before the mess that it undoes
//! is made. Its owner keeps it locked. So whoever can lock a ledger knows that the owner is gone, and is the only one
//! finishing its work: first the pending steps of its commit, if it got that far, then the ledger's, the last first.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::Write;
use std::path::Path;

use mr_core::{Error, Result};
use mr_storage::Storage;

use crate::Warehouse;
use crate::locks::{Lock, Mode};
use crate::metastore::json;
use crate::paths::{self, Root};
use crate::steps::FileAction;

const FOLDER: &str = "ledgers";

pub(crate) struct Ledger {
    id: String,
    root: Root,
    steps: Vec<FileAction>,
    /// `None` for one that is kept only in memory.
    lock: Option<Lock>,
}

fn path(root: &Root, id: &str) -> String {
    root.own_path(&format!("{FOLDER}/{id}"))
}

impl Ledger {
    pub fn start(root: &Root) -> Result<Self> {
        loop {
            // Another process may take the new file for a dead one's and remove it before it is locked.
            let id = paths::unique_name();
            let path = path(root, &id);
            if let Some(lock) = Lock::attempt(&path, Mode::Exclusive)?.filter(|_| Path::new(&path).exists()) {
                return Ok(Self { id, root: root.clone(), steps: vec![], lock: Some(lock) });
            }
        }
    }

    /// For a user who cannot write in the warehouse. Nobody tidies up after a crash.
    pub fn in_memory(root: &Root) -> Self {
        Self { id: paths::unique_name(), root: root.clone(), steps: vec![], lock: None }
    }

    /// `None` while its owner lives.
    fn take_over(root: &Root, id: &str) -> Result<Option<Self>> {
        let path = path(root, id);
        let Some(lock) = Lock::attempt(&path, Mode::Exclusive)? else { return Ok(None) };
        // A torn last line stands for something that was not yet done.
        let text = fs::read(&path).unwrap_or_default();
        let steps =
            text.split(|byte| *byte == b'\n').filter_map(|line| serde_json::from_slice::<FileAction>(line).ok());
        let steps = steps.map(|step| step.map_paths(|path| root.expand(path))).collect();
        Ok(Some(Self { id: id.into(), root: root.clone(), steps, lock: Some(lock) }))
    }

    /// Whether there is such a ledger, and its owner is dead.
    pub fn is_abandoned(root: &Root, id: &str) -> bool {
        File::open(path(root, id)).is_ok_and(|file| file.try_lock_shared().is_ok())
    }

    /// The paths that closing it removes.
    pub fn removals(&self) -> impl Iterator<Item = &str> {
        self.steps
            .iter()
            .filter_map(|step| if let FileAction::Remove { path } = step { Some(path.as_str()) } else { None })
    }

    pub fn id(&self) -> &str {
        &self.id
    }

    pub fn is_blank(&self) -> bool {
        self.steps.is_empty()
    }

    pub fn note(&mut self, step: FileAction) -> Result<()> {
        if self.lock.is_some() {
            let path = path(&self.root, &self.id);
            let line = json(&step.map_paths(|path| self.root.shorten(path))) + "\n";
            let written = File::options().append(true).open(&path).and_then(|mut file| file.write_all(line.as_bytes()));
            written.map_err(|cause| Error::io(format_args!("cannot write {path}"), cause))?;
        }
        self.steps.push(step);
        Ok(())
    }

    /// Makes a folder that goes when the ledger is closed.
    pub fn make_folder(&mut self, storage: &dyn Storage, folder: &str) -> Result<()> {
        self.note(FileAction::Remove { path: folder.into() })?;
        storage.create_folder(folder)
    }

    /// Tidies up. On failure the ledger stays for the next process.
    pub fn close(self, storage: &dyn Storage) -> Result<()> {
        self.steps.iter().rev().try_for_each(|step| step.apply(storage))?;
        fs::remove_file(path(&self.root, &self.id)).ok();
        Ok(())
    }
}

impl Warehouse {
    /// Finishes what dead processes left. Call it after locking `names`: it fails unless they are then fit for use.
    pub(crate) fn recover(&self, names: &[String]) -> Result<()> {
        let opened = self.opened()?;
        let files = fs::read_dir(opened.root.own_path(FOLDER)).into_iter().flatten().flatten();
        // NFS hides a file that was removed while open under a name of its own.
        let ids = files.map(|file| file.file_name().to_string_lossy().into_owned()).filter(|id| !paths::is_hidden(id));
        let mut ledgers: BTreeMap<_, _> = ids.map(|id| (id, None)).collect();
        for (id, changed) in opened.permanent.pending_names()? {
            ledgers.insert(id, changed.into_iter().find(|changed| names.iter().any(|name| overlap(name, changed))));
        }
        for (id, needed) in ledgers {
            let take_over = || Ledger::take_over(&opened.root, &id);
            if let Some(name) = needed {
                let ledger = self.0.waiter.wait(&name, take_over)?;
                self.finish_pending(&ledger).map_err(|error| {
                    error.context(format_args!("cannot finish an earlier statement's changes to {name}"))
                })?;
                ledger.close(self.storage()).ok();
            } else if let Ok(Some(ledger)) = take_over() {
                // Trouble with other tables is no reason to fail this statement.
                self.finish_pending(&ledger).and_then(|()| ledger.close(self.storage())).ok();
            }
        }
        // The others are the folders of exports.
        names.iter().filter(|name| !name.contains('/')).try_for_each(|name| opened.permanent.settle(name).map(drop))
    }

    /// Applies the steps of a ledger's commit.
    pub(crate) fn finish_pending(&self, ledger: &Ledger) -> Result<()> {
        self.metastore(false)?.finish(ledger, self.storage())
    }
}

/// A database's name stands for all its tables.
fn overlap(a: &str, b: &str) -> bool {
    a.split('.').zip(b.split('.')).all(|(a, b)| a == b)
}
