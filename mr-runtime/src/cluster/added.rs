//! The files from ADD FILE, on their way from this machine to the workers.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use mr_core::{Error, Result};
use mr_storage::{Storage, copy, file_name, join};
use serde::{Deserialize, Serialize};

#[derive(Clone, Serialize, Deserialize)]
pub struct AddedFile {
    /// The path that was added: this file's, or that of a folder above it.
    pub added: String,
    /// Its path in a script's working folder.
    name: String,
    mode: u32,
    shared_copy: String,
}

pub fn upload(paths: &[String], folder: &str, storage: &dyn Storage) -> Result<Vec<AddedFile>> {
    let mut files = vec![];
    let mut waiting = Vec::from_iter(paths.iter().map(|added| (added, added.clone(), file_name(added).to_string())));
    while let Some((added, path, name)) = waiting.pop() {
        let found =
            fs::metadata(&path).map_err(|cause| Error::io(format_args!("cannot use the added file {path}"), cause))?;
        if found.is_dir() {
            let entries = storage.list(&path)?;
            waiting.extend(entries.iter().map(|entry| (added, entry.path.clone(), join(&name, entry.name()))));
        } else {
            let shared_copy = join(folder, &files.len().to_string());
            storage.create_folder(folder)?;
            copy(storage, &path, &shared_copy)?;
            files.push(AddedFile { added: added.clone(), name, mode: found.permissions().mode(), shared_copy });
        }
    }
    Ok(files)
}

impl AddedFile {
    /// Copies the file into `folder`, unless it is there.
    pub fn download(&self, folder: &str, storage: &dyn Storage) -> Result<()> {
        let path = join(folder, &self.name);
        if Path::new(&path).exists() {
            return Ok(());
        }
        storage.create_folder(&path[..path.len() - file_name(&path).len()])?;
        copy(storage, &self.shared_copy, &path)?;
        fs::set_permissions(&path, PermissionsExt::from_mode(self.mode & 0o700))
            .map_err(|cause| Error::io(format_args!("cannot write {path}"), cause))
    }
}
