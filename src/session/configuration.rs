//! Settings and variables, under Hive's four prefixes.
//!
//! | Name | Is | Read as |
//! |---|---|---|
//! | `x`, `hiveconf:x` | a setting | `${hiveconf:x}` |
//! | `hivevar:x` | a variable | `${x}`, `${hivevar:x}` |
//! | `system:x` | what would be a Java system property | `${system:x}` |
//! | `env:x` | an environment variable, which cannot be set | `${env:x}` |

use std::collections::BTreeMap;
use std::env;
use std::path::PathBuf;

use mr_core::settings::{DECLARATIONS, HIDDEN_NAMES, SUBSTITUTE_VARIABLES};
use mr_core::{Error, Result, Settings};

use super::secrets::Keeper;

pub(super) struct Configuration {
    settings: Settings,
    initial: Settings,
    variables: BTreeMap<String, String>,
    properties: BTreeMap<String, String>,
    pub secrets: Keeper,
}

impl Configuration {
    pub fn new(settings: Settings) -> Self {
        Self {
            secrets: Keeper::new(&settings),
            initial: settings.clone(),
            settings,
            variables: BTreeMap::new(),
            properties: BTreeMap::new(),
        }
    }

    pub fn settings(&self) -> &Settings {
        &self.settings
    }

    pub fn set(&mut self, name: &str, value: &str) -> Result<()> {
        match name.split_once(':') {
            Some(("env", _)) => return Err(Error::invalid("`env:` variables cannot be set")),
            Some(("hivevar", name)) => drop(self.variables.insert(name.into(), value.into())),
            Some(("system", name)) => drop(self.properties.insert(name.into(), value.into())),
            _ => self.settings.set(setting_name(name), value)?,
        }
        let known = &mut self.secrets.known;
        known.learn(name, value);
        if setting_name(name) == HIDDEN_NAMES.declaration.name {
            known.learn_all(&self.settings);
            self.variables.iter().chain(&self.properties).for_each(|(name, value)| known.learn(name, value));
        }
        Ok(())
    }

    /// No `names` means all. Variables stay.
    pub fn reset(&mut self, names: &[String], to_defaults: bool) -> Result<()> {
        if names.is_empty() {
            self.settings = self.initial.clone();
        }
        for name in names.iter().map(|name| setting_name(name)) {
            self.settings.reset(name);
            let initial = self.initial.text(name).filter(|value| Some(*value) != self.settings.text(name));
            if let Some(value) = initial.filter(|_| !to_defaults) {
                self.settings.set(name, value)?;
            }
        }
        Ok(())
    }

    pub fn variable(&self, name: &str) -> Option<String> {
        self.value(name).filter(|_| self.settings.get(&SUBSTITUTE_VARIABLES))
    }

    /// What `SET name` prints. As in Hive, only a name with a prefix must exist.
    pub fn show(&self, name: &str) -> Result<String> {
        match self.settings.text(name).map(String::from).or_else(|| self.value(name)) {
            Some(value) => Ok(self.assignment(name, &value)),
            None if name.contains(':') => Err(Error::invalid(format!("{name} is undefined"))),
            None => Ok(format!("{name} is undefined")),
        }
    }

    /// What `SET` prints, or with `all` `SET -v`.
    pub fn list(&self, all: bool) -> Vec<String> {
        let defaults = DECLARATIONS.iter().filter(|_| all).map(|declared| (declared.name, declared.default));
        let settings: BTreeMap<_, _> = defaults.chain(self.settings.changed()).collect();
        let mut lines: Vec<_> = settings.into_iter().map(|(name, value)| self.assignment(name, value)).collect();
        for (prefix, values) in [("hivevar", &self.variables), ("system", &self.properties)] {
            lines.extend(values.iter().map(|(name, value)| self.assignment(&format!("{prefix}:{name}"), value)));
        }
        lines
    }

    fn assignment(&self, name: &str, value: &str) -> String {
        format!("{name}={}", self.secrets.shown(name, value))
    }

    fn value(&self, name: &str) -> Option<String> {
        match name.split_once(':') {
            Some(("hiveconf", name)) => self.settings.text(name).map(String::from),
            Some(("env", name)) => self.settings.caller().variable(name),
            Some(("system", name)) => self.properties.get(name).cloned().or_else(|| self.system_property(name)),
            Some(("hivevar", name)) => self.variables.get(name).cloned(),
            _ => self.variables.get(name).cloned(),
        }
    }

    /// The properties that scripts take from Java, and the settings that Hive's CLI copies there.
    fn system_property(&self, name: &str) -> Option<String> {
        let text = |path: PathBuf| path.to_string_lossy().into();
        let caller = self.settings.caller();
        match name {
            "user.name" => Some(caller.user()),
            "user.home" => caller.home().map(text),
            "user.dir" => caller.working_folder().ok().map(text),
            "java.io.tmpdir" => Some(text(env::temp_dir())),
            _ => self.initial.changed().find(|(set, _)| *set == name).map(|(_, value)| value.into()),
        }
    }
}

pub(super) fn setting_name(name: &str) -> &str {
    name.strip_prefix("hiveconf:").unwrap_or(name)
}
