//! Where files that skep did not write wait to be deleted.
//!
//! ```text
//! .skep/trash/until-2024-03-08-<id>/data/logs/notes.txt     was /data/logs/notes.txt
//! ```
//!
//! Each statement makes a batch of its own, which only its user can enter. Files on another file system or in an
//! object store are not copied there: their batch is in a `.skep-trash` near them, and a note of the same name in
//! `.skep/trash` holds its path.

use std::collections::BTreeMap;
use std::fs;

use itertools::Itertools;
use mr_core::settings::{TRASH_DAYS, TRASH_MINUTES};
use mr_core::{Error, Result, text};
use mr_storage::{file_name, join, place_in_hdfs_trash};

use crate::paths::{self, parent};
use crate::permissions::make_private;
use crate::steps::FileAction;
use crate::transaction::Transaction;
use crate::{Warehouse, lock, records};

pub(crate) const NEARBY: &str = ".skep-trash";
const PREFIX: &str = "until-";

/// One statement's batches, by the trash folder that they are in.
#[derive(Default)]
pub(crate) struct Trash {
    batches: BTreeMap<String, Batch>,
}

struct Batch {
    path: String,
    last_day: String,
    first: String,
    count: usize,
}

impl Trash {
    /// Makes room for `path` and returns its place, or `None` if the trash is turned off. `nearby` is a folder
    /// that the statement does not remove.
    fn place(&mut self, warehouse: &Warehouse, path: &str, nearby: &str) -> Result<Option<String>> {
        let settings = warehouse.settings();
        let days = match settings.get(&TRASH_DAYS) {
            0 => return Ok(None),
            days => days.max(settings.get(&TRASH_MINUTES).div_ceil(24 * 60)),
        };
        let home = warehouse.trash_folder()?;
        // A shared table's trash must be within reach of other machines.
        let is_at_home =
            warehouse.is_writable()? && !warehouse.is_shared()? && paths::on_one_mount(parent(path), &home);
        let folder = if is_at_home { home.clone() } else { join(nearby, NEARBY) };
        if !self.batches.contains_key(&folder) {
            let last_day = day(days);
            let batch = join(&folder, &format!("{PREFIX}{last_day}-{}", paths::unique_name()));
            if !is_at_home {
                warehouse.clear_expired(&folder).ok();
            }
            if !is_at_home && warehouse.is_writable()? {
                let noted = fs::create_dir_all(&home).and_then(|()| fs::write(join(&home, file_name(&batch)), &batch));
                noted.map_err(|cause| Error::io(format_args!("cannot write in {home}"), cause))?;
            }
            // In an object store this also proves, before the commit, that the place may be written.
            warehouse.storage().create_empty_folder(&batch)?;
            make_private(warehouse.storage(), &batch)?;
            self.batches.insert(folder.clone(), Batch { path: batch, last_day, first: path.into(), count: 0 });
        }
        let batch = self.batches.get_mut(&folder).expect("it was just made");
        batch.count += 1;
        let place = join(&batch.path, path.split_once("://").map_or(path, |(_, rest)| rest).trim_start_matches('/'));
        warehouse.storage().create_folder(parent(&place))?;
        Ok(Some(place))
    }

    /// Says what went where.
    pub fn notice(&self) -> Option<String> {
        let Batch { path, last_day, first, .. } = self.batches.values().next()?;
        let more = self.batches.values().map(|batch| batch.count).sum::<usize>() - 1;
        let what = if more == 0 { format!("{first} is") } else { format!("{first} and {more} more are") };
        let places = match self.batches.len() {
            1 | 2 => self.batches.values().map(|batch| &batch.path).join(" and "),
            _ => format!("{path} and the {NEARBY} beside each of the others"),
        };
        Some(format!("{what} in the trash until {last_day}, below {places}"))
    }
}

impl Transaction {
    /// Moves `path` to the trash with the commit.
    pub(crate) fn trash(&mut self, path: &str, nearby: &str) -> Result<()> {
        let step = match self.place_in_trash(path, nearby)? {
            Some(to) => FileAction::Trash { path: path.into(), to, successor: None },
            None => FileAction::Remove { path: path.into() },
        };
        self.steps.push(step);
        Ok(())
    }

    pub(crate) fn place_in_trash(&mut self, path: &str, nearby: &str) -> Result<Option<String>> {
        // A cluster has a trash of its own, and people know where.
        if self.warehouse.is_shared()?
            && let Some(place) = place_in_hdfs_trash(self.storage(), &self.settings, path)?
        {
            return Ok(Some(place));
        }
        self.trash.place(&self.warehouse, path, nearby)
    }
}

impl Warehouse {
    /// Moves files and folders to the trash at once, and returns a line that says where.
    pub fn move_to_trash<'a>(&self, paths: impl IntoIterator<Item = &'a str>) -> Result<Option<String>> {
        let mut trash = Trash::default();
        for path in paths {
            let is_in_trash =
                path.split('/').any(|name| name == NEARBY) || paths::holds(&self.trash_folder()?, &paths::real(path));
            match if is_in_trash { None } else { trash.place(self, path, parent(path))? } {
                Some(place) => self.storage().rename(path, &place)?,
                None => self.storage().remove(path)?,
            }
        }
        self.empty_trash();
        Ok(trash.notice())
    }

    /// Deletes the batches whose time is up. Those of other users are left to them.
    pub(crate) fn empty_trash(&self) {
        self.trash_folder().and_then(|folder| self.clear_expired(&folder)).ok();
    }

    /// Batches expire at midnight, so a session looks once a day. Else each of many DROPs would list those of all before it.
    fn clear_expired(&self, folder: &str) -> Result<()> {
        let (storage, today) = (self.storage(), format!("{PREFIX}{}", day(0)));
        if lock(&self.opened()?.cleared).insert(folder.into(), today.clone()).as_ref() == Some(&today) {
            return Ok(());
        }
        for batch in storage.list(folder)?.iter().filter(|batch| batch.name().starts_with(PREFIX)) {
            let clear = || {
                // A note is obeyed only if it names a batch of its own name.
                let noted = fs::read_to_string(&batch.path).unwrap_or_default();
                if noted.ends_with(&format!("/{NEARBY}/{}", batch.name())) {
                    storage.remove(&noted)?;
                    FileAction::RemoveIfEmpty { path: parent(&noted).into() }.apply(storage)?;
                }
                storage.remove(&batch.path)
            };
            if batch.name() < today.as_str() {
                clear().ok();
            }
        }
        Ok(())
    }

    fn trash_folder(&self) -> Result<String> {
        Ok(self.opened()?.root.own_path("trash"))
    }
}

/// The date in UTC so many days from now.
fn day(ahead: u64) -> String {
    // Dates compare as text while their years have four digits.
    const MOST_DAYS: u64 = 1_000_000;
    let mut date = vec![];
    text::write_date((records::now() / 86_400 + ahead.min(MOST_DAYS)).cast_signed(), &mut date);
    String::from_utf8_lossy(&date).into()
}
