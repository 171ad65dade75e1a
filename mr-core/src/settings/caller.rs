//! Whom a session works for.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::{env, fmt};

use crate::{Error, Result};

/// A session's user, working folder and environment variables, which is where credentials are looked for.
///
/// What is not given is the process's. No statement can change them.
#[derive(Clone, Default)]
pub struct Caller {
    user: Option<String>,
    folder: Option<PathBuf>,
    variables: Option<BTreeMap<String, String>>,
}

impl Caller {
    pub fn with_user(self, name: impl Into<String>) -> Self {
        Self { user: Some(name.into()), ..self }
    }

    /// Relative paths start at `folder`.
    pub fn with_working_folder(self, folder: impl Into<PathBuf>) -> Self {
        Self { folder: Some(folder.into()), ..self }
    }

    /// These take the place of all the process's environment variables.
    pub fn with_variables<S: Into<String>>(self, variables: impl IntoIterator<Item = (S, S)>) -> Self {
        let variables = variables.into_iter().map(|(name, value)| (name.into(), value.into()));
        Self { variables: Some(variables.collect()), ..self }
    }

    pub fn user(&self) -> String {
        let of_home = || Some(self.home()?.file_name()?.to_str()?.into());
        self.named_user().or_else(of_home).unwrap_or_else(|| "anonymous".into())
    }

    /// The user who was given, or whom a variable names.
    pub fn named_user(&self) -> Option<String> {
        let named = || ["HADOOP_USER_NAME", "USER", "LOGNAME"].iter().find_map(|name| self.variable(name));
        self.user.clone().or_else(named)
    }

    pub fn working_folder(&self) -> Result<PathBuf> {
        let folder = self.folder.as_ref().map_or_else(env::current_dir, std::path::absolute);
        folder.map_err(|cause| Error::io("cannot find the working folder", cause))
    }

    /// A path that the system takes for the same file as the caller takes `path` for.
    pub fn locate(&self, path: impl AsRef<Path>) -> PathBuf {
        self.folder.clone().unwrap_or_default().join(path)
    }

    pub fn home(&self) -> Option<PathBuf> {
        match &self.variables {
            Some(variables) => variables.get("HOME").map(PathBuf::from),
            None => env::home_dir(),
        }
    }

    pub fn variable(&self, name: &str) -> Option<String> {
        match &self.variables {
            Some(variables) => variables.get(name).cloned(),
            None => env::var(name).ok(),
        }
    }

    pub fn variables(&self) -> Vec<(OsString, OsString)> {
        match &self.variables {
            Some(variables) => variables.iter().map(|(name, value)| (name.into(), value.into())).collect(),
            None => env::vars_os().collect(),
        }
    }
}

/// Leaves out the variables, which may be secrets.
impl fmt::Debug for Caller {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Caller").field("user", &self.user).field("folder", &self.folder).finish_non_exhaustive()
    }
}
