//! The steps that take a table's files away, where `ownership` allows it. What skep wrote is deleted, and the rest
//! goes to the trash.

use std::borrow::Cow;
use std::collections::HashMap;

use mr_core::Result;
use mr_core::settings::TRASH_MINUTES;
use mr_storage::{Entry, join};

use crate::files::check_not_transactional;
use crate::load::ORIGINALS_PREFIX;
use crate::ownership::{Access, Subject, refusal};
use crate::paths::{self, parent};
use crate::records::{Stamp, Store, TableRecord};
use crate::steps::FileAction;
use crate::transaction::{STAGING_PREFIX, Transaction};
use crate::{Warehouse, trash};

/// The files that skep wrote, by path.
#[derive(Default)]
pub struct Written(pub(crate) HashMap<String, Stamp>);

impl Written {
    /// An object store gives a file a new time when it is moved into place.
    pub(crate) fn has(&self, file: &Entry) -> bool {
        const SETTLED_WITHIN_NANOS: u128 = 3600 * 1_000_000_000;
        self.0.get(&file.path).is_some_and(|stamp| {
            let slack = if paths::is_object_store(&file.path) { SETTLED_WITHIN_NANOS } else { 0 };
            !file.is_folder && stamp.bytes == file.bytes && file.modified.abs_diff(stamp.modified) <= slack
        })
    }
}

impl Warehouse {
    pub fn written_in<'a>(&self, stores: impl IntoIterator<Item = &'a Store>) -> Result<Written> {
        let mut written = Written::default();
        for store in stores {
            let mut store = Cow::Borrowed(store);
            if store.written_digest.is_some() {
                let files = self.data_files(&store.location)?;
                let named: Vec<_> = files.iter().map(|file| (store.name_of(file), file)).collect();
                store.to_mut().recognise(&named);
            }
            written.0.extend(store.written_files().map(|(name, stamp)| (join(&store.location, name), *stamp)));
        }
        Ok(written)
    }
}

impl Transaction {
    /// Takes a folder of `table` away with the commit. `leaving` is what is being dropped.
    pub fn remove_data(
        &mut self,
        table: &TableRecord,
        folder: &str,
        written: &Written,
        purge: bool,
        leaving: Subject,
    ) -> Result<()> {
        if let Some(reason) = self.objection(table, folder, Access::Remove, leaving)? {
            self.warn(format!("the files in {folder} are kept, because {reason}"));
            return Ok(());
        }
        if !paths::is_link(folder)
            && let Some(reason) = self.warehouse.protection(folder)?
        {
            for file in self.warehouse.data_files(folder).unwrap_or_default().iter().filter(|file| written.has(file)) {
                self.steps.push(FileAction::Remove { path: file.path.clone() });
            }
            self.warn(format!("{folder} and the files in it that skep did not write are kept, because {reason}"));
            return Ok(());
        }
        self.lock_readers_of(folder)?;
        self.emptied.push(folder.into());
        let entry = self.storage().stat(folder)?.filter(|_| !paths::is_link(folder));
        if let Some(entry) = entry.filter(|_| !purge && !table.skips_trash()) {
            if paths::is_local_folder(folder) && !paths::on_one_mount(parent(folder), folder) {
                // A mount stays, and keeps its own trash: around it may be a container that ends with this process.
                let mut entries = self.storage().list(folder)?;
                entries.retain(|entry| entry.name() != trash::NEARBY);
                return self.discard(&entries, written, folder);
            }
            let entries = if entry.is_folder { self.storage().list(folder)? } else { vec![entry] };
            self.discard(&entries, written, parent(folder))?;
        }
        self.steps.push(FileAction::Remove { path: folder.into() });
        self.remove_empty_levels(table, folder);
        Ok(())
    }

    /// Takes away the rows of one partition with the commit, and returns what held them.
    pub(crate) fn empty(&mut self, table: &TableRecord, partition: &str, store: &Store) -> Result<Vec<Entry>> {
        let entries = self.replaceable(table, partition, store)?;
        self.emptied.push(store.location.clone());
        if table.skips_trash() {
            self.steps.extend(entries.iter().map(|entry| FileAction::Remove { path: entry.path.clone() }));
        } else {
            self.discard(&entries, &self.warehouse.written_in([store])?, &store.location)?;
        }
        Ok(entries)
    }

    /// What overwriting a partition removes. Hidden files are no part of a table and stay, but for stale checksums.
    pub(crate) fn replaceable(&mut self, table: &TableRecord, partition: &str, store: &Store) -> Result<Vec<Entry>> {
        let folder = &store.location;
        let mut entries = self.storage().list(folder)?;
        entries.iter().try_for_each(check_not_transactional)?;
        entries.retain(|entry| !entry.is_hidden() || is_checksum(entry) || entry.name().starts_with(ORIGINALS_PREFIX));
        if let Some(reason) = self.warehouse.protection(folder)? {
            let written = self.warehouse.written_in([store])?;
            if !entries.iter().all(|entry| written.has(entry)) {
                return Err(refusal(table, "delete the files in", folder, &reason));
            }
        }
        self.check_owns(table, partition, folder, if entries.is_empty() { Access::Add } else { Access::Replace })?;
        Ok(entries)
    }

    /// Removes `entries` with the commit. `nearby` is a folder that stays.
    pub(crate) fn discard(&mut self, entries: &[Entry], written: &Written, nearby: &str) -> Result<()> {
        for entry in entries.iter().filter(|entry| !entry.name().starts_with(STAGING_PREFIX)) {
            let mut own = vec![];
            if self.holds_foreign_files(entry, written, &mut own)? {
                self.steps.extend(own.into_iter().map(|path| FileAction::Remove { path }));
                self.trash(&entry.path, nearby)?;
            } else {
                self.steps.push(FileAction::Remove { path: entry.path.clone() });
            }
        }
        Ok(())
    }

    /// Also collects the others in `own`.
    pub(crate) fn holds_foreign_files(&self, entry: &Entry, written: &Written, own: &mut Vec<String>) -> Result<bool> {
        // A site that has turned on Hadoop's trash counts on it for every file.
        if written.has(entry) && self.settings.get(&TRASH_MINUTES) == 0 {
            own.push(entry.path.clone());
            return Ok(false);
        }
        if paths::is_link(&entry.path) || !entry.is_folder {
            return Ok(entry.bytes > 0 && !is_checksum(entry));
        }
        let mut any = false;
        for inner in self.storage().list(&entry.path)?.iter().filter(|inner| !inner.name().starts_with(STAGING_PREFIX))
        {
            any |= self.holds_foreign_files(inner, written, own)?;
        }
        Ok(any)
    }

    /// `ds=1` goes with its last `hr=…`.
    pub(crate) fn remove_empty_levels(&mut self, table: &TableRecord, folder: &str) {
        let top = &table.store.location;
        let levels = std::iter::successors(Some(parent(folder)), |level| Some(parent(level)))
            .take_while(|level| level != top && paths::holds(top, level) && !self.warehouse.is_working_folder(level));
        self.steps.extend(levels.map(|level| FileAction::RemoveIfEmpty { path: level.into() }));
    }
}

fn is_checksum(entry: &Entry) -> bool {
    !entry.is_folder && entry.is_hidden() && entry.name().ends_with(".crc")
}
