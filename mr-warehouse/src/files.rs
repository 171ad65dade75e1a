//! Which files hold a table's rows.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use itertools::Itertools;
use mr_core::scan::DataFile;
use mr_core::settings::READ_SUBFOLDERS;
use mr_core::{Error, Result, Value};
use mr_planner::catalog::{FileGroup, Partition};
use mr_storage::{Entry, Storage};

use crate::layout::Layouts;
use crate::records::{Origin, Store, TableRecord};
use crate::{Warehouse, paths};

const MAX_FOLDER_DEPTH: usize = 32;

impl Warehouse {
    /// The files in a folder and its subfolders, but for hidden ones. A location may also name one file.
    pub fn data_files(&self, location: &str) -> Result<Vec<Entry>> {
        data_files(self.storage(), location)
    }

    /// A store's files, grouped by how they are read. Its folder must exist.
    pub fn read_store(&self, table: &TableRecord, store: &Store, values: &Arc<[Value]>) -> Result<Partition> {
        self.read_store_with(&mut Layouts::default(), table, store, values)
    }

    pub(crate) fn read_store_with(
        &self,
        layouts: &mut Layouts,
        table: &TableRecord,
        store: &Store,
        values: &Arc<[Value]>,
    ) -> Result<Partition> {
        let settings = self.settings();
        let mut files = files_at(self.storage(), &store.location)?.ok_or_else(|| vanished(table, &store.location))?;
        if !settings.get(&READ_SUBFOLDERS) {
            files.retain(|file| !store.name_of(file).contains('/'));
        }
        let bucketing = table.bucketing().filter(|_| table.trusts_buckets(store, &settings));
        let keys = bucketing.map(|keys| keys.sorted_by.iter().map(|key| key.column).chain(keys.columns).collect_vec());
        let (mut groups, mut group_of) = (Vec::<FileGroup>::new(), vec![]);
        for file in files {
            let name = store.name_of(&file);
            let generation = store.generation_of(name, &file);
            let at = group_of.iter().find(|(known, _)| *known == generation).map(|(_, at)| *at).unwrap_or_else(|| {
                let layout = layouts.of(table, store, generation);
                let at = groups.iter().position(|group| group.layout == layout).unwrap_or_else(|| {
                    groups.push(FileGroup { layout, files: vec![] });
                    groups.len() - 1
                });
                group_of.push((generation, at));
                at
            });
            // Another column may have taken a key's name and place.
            let is_in_place = |key: &usize| groups[at].layout.positions[*key] == Some(*key);
            let is_bucketed = keys.as_ref().is_some_and(|keys| keys.iter().all(is_in_place));
            let known = store.bucket_files.get(name).filter(|_| is_bucketed);
            let bucket = known.filter(|known| known.bytes == file.bytes && known.modified == file.modified);
            let bucket = bucket.map(|known| known.bucket);
            groups[at].files.push(DataFile { bucket, ..data_file(file, values.clone()) });
        }
        Ok(Partition { groups })
    }

    /// Brings a store's list of files up to date. See [`Store::take_stock`].
    pub fn take_stock(&self, table: &TableRecord, store: &mut Store, notes_foreign: bool) -> Result<Vec<Entry>> {
        let unlisted = table.columns_written_in_format_1(store);
        // A folder that is missing may come back, and its files must then be read as they were written.
        let Some(files) = files_at(self.storage(), &store.location)? else { return Ok(vec![]) };
        let named: Vec<_> = files.iter().map(|file| (store.name_of(file), file)).collect();
        store.take_stock(&named, notes_foreign && store.format.has_column_names());
        if let Some(columns) = unlisted {
            let own = store.generations.iter_mut().flatten().filter(|known| known.origin == Origin::Unrecorded);
            own.for_each(|generation| generation.columns = Some(columns.clone()));
        }
        Ok(files)
    }
}

pub(crate) fn data_files(storage: &dyn Storage, location: &str) -> Result<Vec<Entry>> {
    Ok(files_at(storage, location)?.unwrap_or_default())
}

/// `None` if nothing is there.
fn files_at(storage: &dyn Storage, location: &str) -> Result<Option<Vec<Entry>>> {
    // Most locations are folders with files, which outside an object store one listing tells.
    let listing = (!paths::is_object_store(location)).then(|| storage.list(location));
    if !matches!(&listing, Some(Ok(entries)) if !entries.is_empty()) {
        match storage.stat(location)? {
            Some(file) if !file.is_folder => return Ok(Some(vec![file])),
            // An object store has no folder without files.
            None if !paths::is_object_store(location) => return Ok(None),
            _ => {}
        }
    }
    let mut walk = Walk { storage, top: location, seen: HashSet::new(), files: vec![] };
    walk.add(listing.unwrap_or_else(|| storage.list(location))?, MAX_FOLDER_DEPTH - 1)?;
    Ok(Some(without_links_to_others(walk.files)))
}

pub fn data_file(file: Entry, partition_values: Arc<[Value]>) -> DataFile {
    DataFile { path: file.path, bytes: file.bytes, version: file.version, partition_values, bucket: None }
}

pub fn vanished(table: &TableRecord, folder: &str) -> Error {
    let (name, repair) = (&table.key, if table.is_partitioned() { "drop the partition" } else { "make the folder" });
    Error::data(format!("the folder {folder} of {name} is missing")).with_help(format!(
        "if it has moved, use ALTER TABLE … SET LOCATION; if its rows are meant to be gone, {repair}"
    ))
}

struct Walk<'a> {
    storage: &'a dyn Storage,
    top: &'a str,
    /// The real paths of the folders outside `top` that links have led to.
    seen: HashSet<String>,
    files: Vec<Entry>,
}

impl Walk<'_> {
    fn enter(&mut self, folder: &str, depth: usize) -> Result<()> {
        let too_deep = || Error::data(format!("{folder} is more than {MAX_FOLDER_DEPTH} folders deep in its table"));
        let depth = depth.checked_sub(1).ok_or_else(too_deep)?;
        self.add(self.storage.list(folder)?, depth)
    }

    /// `depth` more levels of folders may follow.
    fn add(&mut self, entries: Vec<Entry>, depth: usize) -> Result<()> {
        entries.iter().try_for_each(check_not_transactional)?;
        for entry in entries.into_iter().filter(|entry| !entry.is_hidden()) {
            if !entry.is_folder {
                self.files.push(entry);
            } else if !paths::is_link(&entry.path) || self.leads_to_new_files(&entry.path)? {
                self.enter(&entry.path, depth)?;
            }
        }
        Ok(())
    }

    fn leads_to_new_files(&mut self, link: &str) -> Result<bool> {
        let (top, target) = (paths::real(self.top), paths::real(link));
        if target != top && paths::holds(&target, &top) {
            return Err(Error::data(format!("{link} is a link to {target}, which lies above its table's folder")));
        }
        Ok(!paths::is_read_with(&top, &target) && self.seen.insert(target))
    }
}

/// Keeps one name of each file, and if possible the one that is no link.
pub fn without_links_to_others(mut files: Vec<Entry>) -> Vec<Entry> {
    if files.len() < 2 {
        return files;
    }
    // Only files that look alike are worth asking the system about.
    let mut repeats = HashSet::new();
    for alike in files.iter().into_group_map_by(|file| (file.bytes, file.modified)).into_values() {
        let mut kept = HashMap::new();
        for file in alike.iter().filter(|file| alike.len() > 1 && !paths::is_url(&file.path)) {
            let first = kept.entry(paths::real(&file.path)).or_insert(&file.path);
            if *first != &file.path {
                repeats.insert(
                    if paths::is_link(first) { std::mem::replace(first, &file.path) } else { &file.path }.clone(),
                );
            }
        }
    }
    files.retain(|file| !repeats.contains(&file.path));
    files
}

/// Hive's transactional tables keep replaced and deleted rows in `base_0000002` and `delta_0000003_0000003_0000`.
/// Those of Delta Lake and Hudi keep them among the others, and only a log tells which files count.
pub fn check_not_transactional(folder: &Entry) -> Result<()> {
    if !folder.is_folder {
        return Ok(());
    }
    // Ids are padded to seven digits. A date such as 20240101 is none.
    let is_id = |text: &str| {
        let is_date = text.len() == 8 && (text.starts_with("19") || text.starts_with("20"));
        text.len() >= 7 && !is_date && text.bytes().all(|byte| byte.is_ascii_digit())
    };
    let name = folder.name();
    let is_transactional = match name.strip_prefix("delete_").unwrap_or(name).split('_').collect_vec()[..] {
        ["base", id, ..] => is_id(id),
        ["delta", first, last, ..] => is_id(first) && is_id(last),
        _ => ["_delta_log", ".hoodie"].contains(&name),
    };
    if is_transactional {
        return Err(Error::data(format!("{} belongs to a transactional table, which skep cannot use", folder.path))
            .with_help("have the program that wrote it copy the rows into a table that is not transactional"));
    }
    Ok(())
}
