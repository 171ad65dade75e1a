//! Which files of a folder skep wrote, and which columns each was written with.
//!
//! ALTER TABLE rewrites no file. So each column has an id, which outlasts a new name or position, and each file that
//! is known to be older than a change keeps the columns of its time. `layout` reads files by these records.

use std::collections::BTreeMap;

use itertools::Itertools;
use mr_storage::Entry;
use serde::{Deserialize, Serialize};

use super::{Column, Store, TableRecord};
use crate::paths;

/// A position in [`TableRecord::column_names`].
pub type ColumnId = usize;

/// Files that were made under the same columns.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Generation {
    pub origin: Origin,
    /// `None` while they are still the store's.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub columns: Option<Vec<(ColumnId, Column)>>,
    /// By path below the store's folder.
    pub files: BTreeMap<String, Stamp>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Origin {
    Skep,
    /// Format 1 kept no list of files. These have the names that INSERT gives, so they are taken for skep's in
    /// reading, though not in deleting. Their columns may have changed unrecorded.
    Unrecorded,
    /// Loaded, or put there by another program.
    Foreign,
}

/// A copy of a file has its size, and only the untouched file its time too.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Stamp {
    pub bytes: u64,
    /// Nanoseconds since 1970.
    pub modified: u128,
}

impl Stamp {
    pub fn of(file: &Entry) -> Self {
        Self { bytes: file.bytes, modified: file.modified }
    }
}

impl Store {
    /// A file's path below the folder, by which the records know it.
    pub fn name_of<'a>(&self, file: &'a Entry) -> &'a str {
        paths::relative(&self.location, &file.path).unwrap_or(&file.path)
    }

    /// The number of the generation that lists the file, and where the file came from.
    pub fn generation_of(&self, name: &str, file: &Entry) -> (Option<usize>, Origin) {
        let Some(generations) = &self.generations else {
            return (None, if is_named_by_insert(name) { Origin::Unrecorded } else { Origin::Foreign });
        };
        let lists = |generation: &Generation| generation.files.get(name).is_some_and(|known| known.bytes == file.bytes);
        let number = generations.iter().position(lists);
        (number, number.map_or(Origin::Foreign, |number| generations[number].origin))
    }

    /// The files that skep is sure it wrote, as it left them.
    pub fn written_files(&self) -> impl Iterator<Item = (&String, &Stamp)> {
        let generations = self.generations.iter().flatten();
        generations.filter(|generation| generation.origin == Origin::Skep).flat_map(|generation| &generation.files)
    }

    /// Stands for the names and sizes of those files, if there are any.
    pub fn digest_of_written(&self) -> Option<String> {
        digest(self.written_files().map(|(name, stamp)| (name.as_str(), stamp.bytes)))
    }

    /// Takes the `files` of the folder for skep's, if they are just those of [`Self::written_digest`].
    pub fn recognise(&mut self, files: &[(&str, &Entry)]) {
        let known = self.written_digest.take();
        if known.is_some() && known == digest(files.iter().map(|(name, file)| (*name, file.bytes))) {
            files.iter().for_each(|(name, file)| self.add_file((*name).into(), Stamp::of(file), Origin::Skep));
        }
    }

    /// Notes a file that has the store's present columns.
    pub fn add_file(&mut self, name: String, stamp: Stamp, origin: Origin) {
        let generations = self.generations.get_or_insert_default();
        match generations.iter_mut().find(|known| known.origin == origin && known.columns.is_none()) {
            Some(generation) => drop(generation.files.insert(name, stamp)),
            None => generations.push(Generation { origin, columns: None, files: [(name, stamp)].into() }),
        }
    }

    /// Brings the records up to date with the `files` that the folder holds, by name. Files that are not skep's need
    /// one only if their columns are about to get other names or places.
    pub fn take_stock(&mut self, files: &[(&str, &Entry)], notes_foreign: bool) {
        self.recognise(files);
        let found: BTreeMap<_, _> = files.iter().map(|&(name, file)| (name, self.generation_of(name, file))).collect();
        let generations = self.generations.get_or_insert_default();
        for (number, generation) in generations.iter_mut().enumerate() {
            generation.files.retain(|name, _| found.get(name.as_str()).is_some_and(|found| found.0 == Some(number)));
        }
        generations.retain(|generation| !generation.files.is_empty());
        for (name, file) in files {
            if let (None, origin) = found[name]
                && (origin != Origin::Foreign || notes_foreign)
            {
                self.add_file((*name).into(), Stamp::of(file), origin);
            }
        }
    }

    /// Gives the store other columns, while the files that it knows keep theirs.
    pub fn set_columns(&mut self, table: &TableRecord, columns: Vec<(ColumnId, Column)>) {
        let old = table.columns_of(self);
        let is_same = |((a, old), (b, new)): (&(_, Column), &(_, Column))| {
            a == b && old.name == new.name && old.data_type == new.data_type
        };
        if old.len() != columns.len() || !old.iter().zip(&columns).all(is_same) {
            for generation in self.generations.iter_mut().flatten() {
                generation.columns.get_or_insert_with(|| old.clone());
            }
        }
        (self.column_ids, self.columns) = columns.into_iter().unzip();
        if table.column_names.is_empty() {
            self.column_ids.clear();
        }
    }
}

fn digest<'a>(files: impl Iterator<Item = (&'a str, u64)>) -> Option<String> {
    let lines = files.sorted().map(|(name, bytes)| format!("{bytes} {name}")).join("\n");
    (!lines.is_empty()).then(|| paths::hashed(&lines))
}

impl TableRecord {
    /// The columns of one of its stores, with their ids. No ids are stored until the table's columns first change.
    /// Until then they go by position, which is also how format 1 matched a partition's columns to its table's.
    pub fn columns_of(&self, store: &Store) -> Vec<(ColumnId, Column)> {
        // Far from the ids that will be given out.
        const UNDECLARED: ColumnId = 1 << 30;
        let by_position = |at| if at < self.store.columns.len() { at } else { UNDECLARED + at };
        let ids = match store.column_ids.is_empty() {
            true => (0..store.columns.len()).map(by_position).collect(),
            false => store.column_ids.clone(),
        };
        ids.into_iter().zip(store.columns.iter().cloned()).collect()
    }

    /// Format 1 wrote all the table's columns into a partition of text, also those added since without CASCADE. These
    /// are the columns that such a partition's files may hold, if they are more than it declares.
    pub fn columns_written_in_format_1(&self, store: &Store) -> Option<Vec<(ColumnId, Column)>> {
        if store.generations.is_some() || !self.column_names.is_empty() || store.format.is_columnar() {
            return None;
        }
        let (mut columns, declared) = (self.columns_of(store), self.columns_of(&self.store));
        let is_start = columns.len() < declared.len() && columns.iter().zip(&declared).all(|(a, b)| a.0 == b.0);
        columns.extend(declared.into_iter().skip(columns.len()));
        is_start.then_some(columns)
    }

    /// Whether `columns` keep the name and place of each column of `store`, and at most add more.
    pub fn is_extension(&self, store: &Store, columns: &[(ColumnId, Column)]) -> bool {
        let old = self.columns_of(store);
        old.len() <= columns.len() && old.iter().zip(columns).all(|((a, old), (b, new))| a == b && old.name == new.name)
    }

    /// Gives the columns of a partition of `source`, which declares the same ones, this table's ids.
    pub fn adopt(&mut self, store: &mut Store, source: &TableRecord) {
        let source_ids = source.columns_of(&source.store).into_iter().map(|(id, _)| id);
        let mut ids: BTreeMap<_, _> = source_ids.zip(self.store.column_ids.clone()).collect();
        let mut own_id = |id: ColumnId, name: &str| *ids.entry(id).or_insert_with(|| self.new_id(name));
        store.column_ids = source.columns_of(store).iter().map(|(id, column)| own_id(*id, &column.name)).collect();
        for (id, column) in store.generations.iter_mut().flatten().flat_map(|known| known.columns.iter_mut().flatten())
        {
            *id = own_id(*id, &column.name);
        }
    }

    /// The id for a new column beside those with the ids `in_use`. One that was dropped comes back with its values.
    pub fn id_for(&mut self, name: &str, in_use: &[ColumnId]) -> ColumnId {
        let is_free = |id: &ColumnId| !in_use.contains(id) && self.column_names[*id].last().is_some_and(|n| n == name);
        let declared = self.store.column_ids.iter().copied().find(is_free);
        declared.or_else(|| (0..self.column_names.len()).rfind(is_free)).unwrap_or_else(|| self.new_id(name))
    }

    fn new_id(&mut self, name: &str) -> ColumnId {
        self.column_names.push(vec![name.into()]);
        self.column_names.len() - 1
    }
}

/// For each of the `new` columns, the position of the `old` one that it continues: that of the same name, or else the
/// one in its place, if that one's name is gone.
pub fn predecessors(old: &[Column], new: &[Column]) -> Vec<Option<usize>> {
    let names = |columns: &[Column]| columns.iter().map(|column| column.name.clone()).collect::<Vec<_>>();
    pair_by_name(&names(old), &names(new))
}

/// [`predecessors`], for any names.
pub fn pair_by_name(old: &[String], new: &[String]) -> Vec<Option<usize>> {
    if old == new {
        return (0..new.len()).map(Some).collect();
    }
    let positions = |names| std::iter::zip(names, 0..).collect::<BTreeMap<&String, usize>>();
    let (old_positions, new_positions) = (positions(old), positions(new));
    let renamed = |at: usize| old.get(at).filter(|name| !new_positions.contains_key(name)).map(|_| at);
    new.iter().enumerate().map(|(at, name)| old_positions.get(name).copied().or_else(|| renamed(at))).collect()
}

/// Hive's `000000_0` or `000000_0_copy_1`, with any extension.
pub fn is_named_by_insert(name: &str) -> bool {
    let is_number = |text: &str| !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit());
    // A date such as `201310_11` has this form too, so the task must start with a zero and the attempt be one digit.
    let is_task = |task: &str, attempt: &str| {
        task.len() >= 6 && task.starts_with('0') && is_number(task) && attempt.len() == 1 && is_number(attempt)
    };
    match name.split_once('.').map_or(name, |(stem, _)| stem).split('_').collect::<Vec<_>>()[..] {
        [task, attempt] => is_task(task, attempt),
        [task, attempt, "copy", copy] => is_task(task, attempt) && is_number(copy),
        _ => false,
    }
}
