//! Moves from one file system to another, through this process.

use std::io;
use std::path::Path;

use mr_core::{Error, Result};

use crate::local::{self, failed};
use crate::path::{is_url, parent};
use crate::version::hash;
use crate::{Change, Entry, Storage, copy, is_object_store, join};

/// Keeps the promises of [`Storage::rename`]. `storage` must reach both paths.
pub fn by_copying(storage: &dyn Storage, from: &str, to: &str) -> Result<()> {
    let missing = || Error::io(format_args!("cannot move {from} to {to}"), "there is no such file");
    let source = storage.stat(from)?.ok_or_else(missing)?;
    if is_url(to) {
        copy_tree(storage, &source, to)?;
    } else {
        let write = |copy: &Path| copy_tree(storage, &source, &copy.to_string_lossy()).map_err(io::Error::other);
        let arrived = local::moving::arrive(from.as_ref(), to.as_ref(), write);
        arrived.map_err(|cause| cause.downcast().unwrap_or_else(failed("write", to)))?;
    }
    storage.remove(from)
}

/// Copies a file or a folder, with its files' times where they can be set. The copy gets what links lead to.
pub fn copy_tree(storage: &dyn Storage, from: &Entry, to: &str) -> Result<()> {
    if from.is_folder {
        let mut entries = storage.list(&from.path)?;
        if entries.is_empty() { storage.create_empty_folder(to) } else { storage.create_folder(to) }?;
        // `_SUCCESS` arrives last.
        entries.sort_by_key(Entry::is_hidden);
        entries.iter().try_for_each(|entry| copy_tree(storage, entry, &join(to, entry.name())))?;
        return storage.sync_folder(to);
    }
    if is_object_store(to) {
        return copy(storage, &from.path, to);
    }
    // The same for each try of one move, so that the next replaces what the last has left.
    let unfinished = join(parent(to), &format!(".skep-moving-{:06x}", hash(from.path.as_bytes())));
    copy(storage, &from.path, &unfinished)?;
    let modified = Some((from.modified / 1_000_000) as u64);
    storage.change(&unfinished, Change::Times { modified, accessed: None }).ok();
    storage.rename(&unfinished, to)
}
