//! Committing files and records together, where the two cannot commit together.
//!
//! ```text
//! take the turn → withdraw statistics → write the journal → create or drop records → move files → update records
//! ```
//!
//! The statement has happened once the journal is whole and its records are created or dropped. Until then, no file
//! has moved and the journal is thrown away. From then on, whoever next uses the table finishes it. So recovery never
//! drops a record, and old files go only once the new ones are safe and written down.

use mr_core::{Error, ErrorKind, Result};
use mr_storage::join;

use super::journal::Journal;
use super::operations::Operation;
use super::records::key;
use super::turn::{self, JOURNAL_ENDING, Turn, Watch};
use super::{HiveMetastore, decode, events};
use crate::ledger::Ledger;
use crate::metastore::{Change, Pending};
use crate::paths::{self, parent};
use crate::steps::{self, FileAction};
use crate::{lock, partition_name};

/// This statement's commit.
pub(super) struct Commit {
    turn: Turn,
    journal: Option<Journal>,
}

/// Who wrote a journal, as far as is known.
#[derive(Clone, Copy, PartialEq)]
enum Author {
    /// A ledger in this user's own folder says so.
    ThisUser,
    Anyone,
}

impl HiveMetastore {
    pub(super) fn take_turn(&self, table_folders: &[String], ledger: &mut Ledger) -> Result<()> {
        let mut folders: Vec<_> = table_folders.iter().map(|folder| turn::folder_in(folder)).collect();
        if folders.is_empty() {
            // An export or a temporary table is this machine's own affair.
            folders.push(self.root.own_path(&format!("commits/{}", ledger.id())));
        }
        let mut watch = Watch::new(&*self.storage, &self.root);
        loop {
            let (turn, journals) = Turn::take(&self.storage, &folders, ledger, &mut watch, &self.waiter)?;
            if journals.is_empty() {
                *lock(&self.commit) = Some(Commit { turn, journal: None });
                self.forget_fetched();
                return Ok(());
            }
            drop(turn);
            journals.iter().try_for_each(|path| self.recover(path, Author::Anyone, &mut watch))?;
        }
    }

    pub(super) fn record(&self, changes: &[Change], pending: Option<Pending>) -> Result<()> {
        let mut operations = self.translate(changes, pending.is_some())?;
        if let Some(pending) = pending.as_ref().filter(|_| self.announces_inserts) {
            operations.extend(events::of_inserts(changes, pending)?);
        }
        lock(&self.locks).check(&self.server)?;
        let (Some(pending), Some(commit)) = (pending, &mut *lock(&self.commit)) else {
            return operations.iter().try_for_each(|operation| self.perform(operation));
        };
        operations.iter().try_for_each(|operation| self.withdraw_statistics(operation))?;
        let name = format!("{}{JOURNAL_ENDING}", pending.ledger.id());
        let copies = commit.turn.folders().iter().map(|folder| join(folder, &name)).collect();
        let journal = Journal::new(&*self.storage, copies, operations, &pending)?;
        journal.copies.iter().try_for_each(|path| pending.ledger.note(FileAction::Remove { path: path.clone() }))?;

        let mut first = journal.operations.iter().filter(|operation| operation.follows_files_of().is_none()).peekable();
        let has_first = first.peek().is_some();
        let written = commit.turn.check().and_then(|()| journal.write(&*self.storage));
        if let Err(error) = written.and_then(|()| first.try_for_each(|operation| self.perform(operation))) {
            // A call whose answer was lost may have been carried out, and then recovery must follow it with the files.
            if error.kind() != ErrorKind::Io || !has_first {
                journal.remove(&*self.storage)?;
            }
            return Err(error);
        }
        commit.journal = Some(journal);
        Ok(())
    }

    /// Finishes this statement's commit, or else that of the dead process whose ledger this is.
    pub(super) fn finish_commit(&self, ledger: &Ledger) -> Result<()> {
        let own = lock(&self.commit).take_if(|commit| commit.turn.id() == ledger.id());
        if let Some(Commit { turn, journal: Some(journal) }) = own {
            return self.complete(&journal, turn);
        }
        drop(own);
        let mut watch = Watch::new(&*self.storage, &self.root);
        let mut signs_of_life = ledger.removals().filter(|path| mr_storage::file_name(path) == ledger.id());
        signs_of_life.try_for_each(|path| self.storage.remove(path))?;
        ledger
            .removals()
            .filter(|path| path.ends_with(JOURNAL_ENDING))
            .try_for_each(|path| self.recover(path, Author::ThisUser, &mut watch))
    }

    /// See [`crate::metastore::Metastore::settle`].
    pub(super) fn settle_folder_of(&self, name: &str) -> Result<bool> {
        let Some(folder) = self.folder_of(name)? else { return Ok(false) };
        let (folder, mut watch, mut has_waited) =
            (turn::folder_in(&folder), Watch::new(&*self.storage, &self.root), false);
        let own_id = lock(&self.commit).as_ref().map(|commit| commit.turn.id().to_owned()).unwrap_or_default();
        let remains = self.waiter.wait(name, || {
            let remains = watch.remains(&folder, &own_id)?;
            has_waited |= remains.is_none();
            Ok(remains)
        })?;
        for journal in remains.iter().filter(|entry| entry.path.ends_with(JOURNAL_ENDING)) {
            // One who may only read the table need not clear what never happened.
            if Journal::read(&*self.storage, &journal.path)?.is_some() {
                self.recover(&journal.path, Author::Anyone, &mut watch).map_err(|error| {
                    error.context(format_args!("cannot finish an earlier statement's changes to {name}"))
                })?;
                has_waited = true;
            }
        }
        if has_waited {
            self.forget_fetched();
        }
        Ok(has_waited)
    }

    /// A table that is not there may have left a journal in its default folder, when it was dropped.
    fn folder_of(&self, name: &str) -> Result<Option<String>> {
        let (database, table) = name.split_once('.').map_or((name, None), |(database, table)| (database, Some(table)));
        let record = table.map(|table| self.known_table(&key(database, table))).transpose()?.flatten();
        let folder = match (record, table) {
            (Some(record), _) => decode::table(&record).ok().map(|table| table.store.location),
            (None, None) => self.known_database(database)?.map(|database| database.location),
            (None, Some(table)) => self
                .known_database(database)?
                .map(|database| join(&database.location, &partition_name::folder_of(table))),
        };
        let is_folder =
            |path: &String| !path.is_empty() && self.storage.stat(&turn::folder_in(path)).is_ok_and(|it| it.is_some());
        Ok(folder.filter(is_folder))
    }

    /// Finishes or throws away a journal whose owner has let go of it.
    fn recover(&self, path: &str, author: Author, watch: &mut Watch) -> Result<()> {
        let storage = &*self.storage;
        if storage.stat(path)?.is_none() {
            return Ok(());
        }
        let copies = Journal::read(storage, path)?.map_or_else(|| vec![path.into()], |journal| journal.copies);
        let folders: Vec<_> = copies.iter().map(|copy| parent(copy).to_owned()).collect();
        let mut ledger = Ledger::start(&self.root)?;
        let outcome = Turn::take(&self.storage, &folders, &mut ledger, watch, &self.waiter).and_then(|(turn, _)| {
            // Another may have finished it meanwhile.
            let Some(mut journal) = Journal::read(storage, path)? else { return storage.remove(path) };
            if author == Author::Anyone {
                self.confine(&mut journal)?;
            }
            if self.has_begun(&journal)? {
                journal.check_undisturbed(storage)?;
                self.complete(&journal, turn)?;
            } else {
                journal.remove(storage)?;
            }
            journal.staging.iter().try_for_each(|folder| storage.remove(folder))
        });
        ledger.close(storage).ok();
        outcome
    }

    /// [`Journal::confine`], for its records too.
    fn confine(&self, journal: &mut Journal) -> Result<()> {
        for (database, table) in journal.operations.iter().filter_map(Operation::follows_files_of) {
            let folder =
                self.fetch_table(&key(database, table))?.map(|record| paths::real(&decode::table_location(&record)));
            if folder.is_some_and(|folder| !journal.table_folders().contains(&folder)) {
                return Err(journal.is_not_ours(&format!("{database}.{table}")));
            }
        }
        journal.confine()
    }

    fn has_begun(&self, journal: &Journal) -> Result<bool> {
        journal.operations.iter().try_fold(true, |all, operation| Ok::<_, Error>(all && self.has_happened(operation)?))
    }

    fn complete(&self, journal: &Journal, turn: Turn) -> Result<()> {
        let storage = &*self.storage;
        steps::apply_durably(storage, &journal.steps, &|| turn.check())?;
        for operation in &journal.operations {
            // Another engine may have dropped the table and left its folder.
            if let Some((database, table)) = operation.follows_files_of()
                && self.fetch_table(&key(database, table))?.is_some()
            {
                self.perform(operation)?;
            }
        }
        journal.remove(storage)?;
        drop(turn);
        // The journal itself kept these from being empty.
        let holds_journal = |folder: &str| journal.copies.iter().any(|copy| paths::holds(folder, copy));
        let mut last = journal
            .steps
            .iter()
            .filter(|step| matches!(step, FileAction::RemoveIfEmpty { path } if holds_journal(path)));
        last.try_for_each(|step| step.apply(storage))
    }
}
