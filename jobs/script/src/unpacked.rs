//! The side files that came with a job, on this machine's disk.

use std::collections::BTreeSet;
use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Component, Path};

use mr_core::record::SideFile;
use mr_core::task::Task;
use mr_core::{Error, Result};
use tempfile::TempDir;

use crate::command::working_folder;

/// Dropping it removes the files.
pub struct Unpacked {
    paths: Vec<String>,
    _folder: TempDir,
}

impl Unpacked {
    pub fn new(files: &[SideFile], task: &Task) -> Result<Self> {
        let folder = working_folder(task)?;
        let mut paths = BTreeSet::new();
        for SideFile { name, contents } in files {
            let parts = Vec::from_iter(Path::new(name).components());
            if parts.is_empty() || !parts.iter().all(|part| matches!(part, Component::Normal(_))) {
                let message = format!("`{name}` cannot be the name of a script's file");
                return Err(Error::invalid(message).with_help("give it another, as in `-files PATH#NAME`"));
            }
            let path = folder.path().join(name);
            // As in Hadoop, every file is executable.
            (path.parent().map_or(Ok(()), fs::create_dir_all))
                .and_then(|()| fs::write(&path, contents))
                .and_then(|()| fs::set_permissions(&path, PermissionsExt::from_mode(0o700)))
                .map_err(|error| Error::io(format_args!("cannot write {}", path.display()), error))?;
            paths.insert(folder.path().join(parts[0]).to_string_lossy().into_owned());
        }
        Ok(Self { paths: paths.into_iter().collect(), _folder: folder })
    }

    /// For [`crate::Script::files`].
    pub fn paths(&self) -> &[String] {
        &self.paths
    }
}
