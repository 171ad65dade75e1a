//! The places that nothing removes, moves or empties, whatever a table's LOCATION or a script says.
//!
//! A script written for HDFS may name `/user` or `/tmp`, which here are the machine's own.

use std::env;
use std::path::Path;

use mr_core::{Error, Result};
use mr_storage::path::{home_beside, local_root};

use crate::{Warehouse, paths};

impl Warehouse {
    /// Refuses a path that is or holds a protected place, or lies in the catalog.
    pub fn check_removable(&self, path: &str) -> Result<()> {
        match self.protection(path)? {
            Some(reason) => Err(Error::invalid(format!("will not remove {path}, because {reason}"))),
            None => Ok(()),
        }
    }

    /// Refuses a path among the warehouse's own files.
    pub fn check_outside_catalog(&self, path: &str) -> Result<()> {
        if !paths::is_url(path) && paths::holds(&paths::real(&self.opened()?.root.own_folder()), &paths::real(path)) {
            return Err(Error::invalid(format!("{path} belongs to the warehouse's catalog")));
        }
        Ok(())
    }

    /// Whether `path` is the session's working folder, or the process's.
    pub(crate) fn is_working_folder(&self, path: &str) -> bool {
        let real = paths::real(path);
        let own = self.settings().caller().working_folder().ok().and_then(|folder| folder.canonicalize().ok());
        [own, env::current_dir().ok()].into_iter().flatten().any(|folder| folder == Path::new(&real))
    }

    /// Why `path` must stay, if it must.
    pub(crate) fn protection(&self, path: &str) -> Result<Option<String>> {
        if let Some(reason) = self.protection_of_places(path)? {
            return Ok(Some(reason));
        }
        let database = self.opened()?.permanent.database_within(&paths::real(path))?;
        Ok(database.map(|name| format!("it holds the database {name}")))
    }

    /// The same, whatever the catalog says.
    pub(crate) fn protection_of_places(&self, path: &str) -> Result<Option<String>> {
        let (real, settings) = (paths::real(path), self.settings());
        if paths::is_object_store(&real) {
            return Ok((paths::parent(&real) == real).then(|| "it is the root of a bucket".into()));
        }
        if paths::is_url(&real) {
            let is_home = paths::holds(&real, &home_beside(&real, &settings)?);
            return Ok(is_home.then(|| "it holds your home folder".into()));
        }
        let root = &self.opened()?.root;
        // The trash and temporary tables hold users' files.
        let is_users = |way: &str| paths::holds("trash", way) || way.starts_with("temporary/");
        if paths::relative(&paths::real(&root.own_folder()), &real).is_some_and(|way| !is_users(way)) {
            return Ok(Some("it belongs to the warehouse's catalog".into()));
        }
        let places = [
            (local_root(&settings)?.map(Into::into), "the folder of skep.fs.root"),
            (Some(root.path().into()), "the warehouse"),
            (dirs::home_dir(), "your home folder"),
            (settings.caller().home(), "your home folder"),
            (env::current_dir().ok(), "the working folder"),
            (settings.caller().working_folder().ok(), "the working folder"),
            (Some(env::temp_dir()), "the temporary folder"),
        ];
        let is_held = |place: &std::path::PathBuf| paths::holds(&real, &paths::real(&place.to_string_lossy()));
        let held = places.iter().find(|(place, _)| place.as_ref().is_some_and(is_held));
        Ok(held.map(|(_, what)| format!("it holds {what}")))
    }
}
