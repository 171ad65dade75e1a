//! Settings: what `set name=value` changes.
//!
//! Each one that skep obeys is declared once, in `declared.rs`, as a typed constant. Those that it would have to obey
//! and cannot are in `unsupported.rs`. Any other name is kept as text, for `${hiveconf:…}`.

mod caller;
mod choices;
mod declared;
mod machine;
mod secrets;
mod unsupported;
mod values;

use std::collections::BTreeMap;
use std::marker::PhantomData;
use std::sync::{Arc, LazyLock};

use serde::{Deserialize, Serialize};

pub use caller::Caller;
pub use choices::{BucketingVersion, Compatibility, Engine, InputFormat, Mode, PathValidation, QuotedIdentifiers};
pub use declared::*;
pub use secrets::{MASK, Secrets, mask_places, places_of};
pub use unsupported::{Refusal, Scope};
pub use values::{ByteSize, Fraction, Period, SettingValue, Umask};

use crate::{Error, Result};

/// Names that Hive 3.1 or an earlier Hive knows and that have no effect here, one on a line. A name that takes one of a
/// few words is followed by them.
const WITHOUT_EFFECT: &str = include_str!("without_effect.txt");

/// The share of the machine's or container's memory that skep takes unless `skep.memory` says otherwise.
const DEFAULT_MEMORY_SHARE: f64 = 0.6;

/// More input than this does not stay in the page cache beside its job's own memory, spills and output.
const DEFAULT_CACHED_SHARE: f64 = 2.0 / 3.0;

#[derive(Debug)]
pub struct Declaration {
    pub name: &'static str,
    /// Older names of the same setting.
    pub aliases: &'static [&'static str],
    pub default: &'static str,
    pub description: &'static str,
    /// The values it takes, in words.
    pub expected: &'static str,
    accepts: fn(&str) -> bool,
}

pub struct Setting<T> {
    pub declaration: Declaration,
    value: PhantomData<T>,
}

/// Cheap to clone.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Settings {
    values: Arc<BTreeMap<String, String>>,
    /// A task on a cluster has its own machine's.
    #[serde(skip)]
    caller: Arc<Caller>,
}

fn declaration(name: &str) -> Option<&'static Declaration> {
    DECLARATIONS.iter().copied().find(|declared| declared.name == name || declared.aliases.contains(&name))
}

/// Each name without effect, and the words that it takes, if it takes only some.
fn without_effect() -> &'static BTreeMap<&'static str, &'static str> {
    static WORDS: LazyLock<BTreeMap<&str, &str>> =
        LazyLock::new(|| WITHOUT_EFFECT.lines().map(|line| line.split_once(' ').unwrap_or((line, ""))).collect());
    &WORDS
}

/// The parts of a value that is a list with commas.
pub fn items(list: &str) -> impl Iterator<Item = &str> {
    list.split(',').map(str::trim).filter(|item| !item.is_empty())
}

impl Settings {
    /// The name under which a setting is kept: the present one, if `name` is an older one.
    pub fn present_name(name: &str) -> &str {
        declaration(name).map_or(name, |declared| declared.name)
    }

    pub fn with_caller(self, caller: Caller) -> Self {
        Self { caller: Arc::new(caller), ..self }
    }

    pub fn caller(&self) -> &Caller {
        &self.caller
    }

    pub fn is_obeyed(name: &str) -> bool {
        declaration(name).is_some()
    }

    pub fn get<T: SettingValue>(&self, setting: &Setting<T>) -> T {
        let declared = &setting.declaration;
        let text = self.values.get(declared.name).map_or_else(|| self.default_of(declared), String::as_str);
        T::parse(text).expect("values are checked when they are set")
    }

    fn default_of(&self, declared: &Declaration) -> &'static str {
        match COST_BASED_DEFAULTS.iter().find(|(changed, _)| changed.name == declared.name) {
            Some((_, default)) if self.get(&COST_BASED) => default,
            _ => declared.default,
        }
    }

    /// Whether the user has given it a value.
    pub fn is_set<T>(&self, setting: &Setting<T>) -> bool {
        self.values.contains_key(setting.declaration.name)
    }

    /// The value of any name, as `set name` prints it.
    pub fn text(&self, name: &str) -> Option<&str> {
        let value = self.values.get(Self::present_name(name));
        value.map(String::as_str).or_else(|| Some(self.default_of(declaration(name)?)))
    }

    /// Refuses a bad value. Accepts any name; see [`Self::check_name`].
    pub fn set(&mut self, name: &str, value: &str) -> Result<()> {
        let bad_value = |expected: &str| Error::invalid(format!("`{name}` takes {expected}, not `{value}`"));
        if let Some(declared) = declaration(name) {
            if !(declared.accepts)(value) {
                return Err(bad_value(declared.expected));
            }
        } else if let Some(words) = without_effect().get(name)
            && !words.is_empty()
            && !choices::is_among(words, value)
        {
            return Err(bad_value(&format!("one of {}", words.replace(' ', ", "))));
        }
        Arc::make_mut(&mut self.values).insert(Self::present_name(name).into(), value.into());
        Ok(())
    }

    pub fn reset(&mut self, name: &str) {
        Arc::make_mut(&mut self.values).remove(Self::present_name(name));
    }

    /// The names that were set, in order, with their values.
    pub fn changed(&self) -> impl Iterator<Item = (&str, &str)> {
        self.values.iter().map(|(name, value)| (name.as_str(), value.as_str()))
    }

    /// Objects to a `hive.*` or `skep.*` name that nobody knows, which is probably a slip.
    pub fn check_name(name: &str) -> Result<()> {
        let is_ours = name.starts_with("hive.") || name.starts_with("skep.");
        let known = || {
            let declared = DECLARATIONS.iter().map(|declared| declared.name);
            without_effect().keys().copied().chain(unsupported::names()).chain(declared)
        };
        if !is_ours || declaration(name).is_some() || known().any(|known| known == name) {
            return Ok(());
        }
        Err(Error::invalid(format!("unknown setting `{name}` has no effect")).suggest(name, known()))
    }

    /// Fails if a strict check is on: by `hive.mapred.mode` if that is set, and otherwise by its own setting.
    /// `refused` says what the statement does, and `fix` how to avoid that.
    pub fn check_strict(&self, check: &Setting<bool>, refused: &str, fix: &str) -> Result<()> {
        let (is_on, name, off) = match self.values.contains_key(MAPRED_MODE.declaration.name) {
            true => (self.get(&MAPRED_MODE) == Mode::Strict, MAPRED_MODE.declaration.name, "nonstrict"),
            false => (self.get(check), check.declaration.name, "false"),
        };
        if !is_on {
            return Ok(());
        }
        Err(Error::invalid(format!("strict mode refuses {refused}")).with_help(format!("{fix}, or set {name}={off}")))
    }

    pub fn threads(&self) -> usize {
        match self.get(&THREADS) {
            0 => mr_threads::cores(),
            threads => threads as usize,
        }
    }

    /// `skep.memory` in bytes.
    pub fn memory(&self) -> usize {
        match self.get(&MEMORY) {
            ByteSize(0) => share_of_machine(DEFAULT_MEMORY_SHARE) as usize,
            ByteSize(bytes) => bytes as usize,
        }
    }

    /// `skep.cache.max.input` in bytes.
    pub fn max_cached_input(&self) -> u64 {
        match self.get(&MAX_CACHED_INPUT) {
            ByteSize(0) => share_of_machine(DEFAULT_CACHED_SHARE),
            ByteSize(bytes) => bytes,
        }
    }
}

/// Of the memory of the machine or container.
fn share_of_machine(share: f64) -> u64 {
    (machine::memory() as f64 * share) as u64
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_default_is_a_valid_value() {
        for declared in DECLARATIONS {
            assert!((declared.accepts)(declared.default), "{}", declared.name);
        }
    }

    #[test]
    fn a_name_is_obeyed_refused_or_without_effect() {
        for name in without_effect().keys().copied().chain(unsupported::names()) {
            assert!(!Settings::is_obeyed(name), "{name}");
        }
        for name in unsupported::names() {
            assert!(!without_effect().contains_key(name), "{name}");
        }
    }

    #[test]
    fn an_old_name_sets_the_new_one() {
        let mut settings = Settings::default();
        settings.set("mapred.reduce.tasks", "3").unwrap();
        assert_eq!(settings.get(&REDUCES), 3);
    }

    #[test]
    fn a_bad_value_is_refused_and_a_slip_is_named() {
        let refusal = Settings::default().set("hive.map.aggr", "yes").unwrap_err();
        assert_eq!(refusal.to_string(), "`hive.map.aggr` takes true or false, not `yes`");
        let slip = Settings::check_name("hive.groupby.skewdata").unwrap_err();
        assert_eq!(slip.help(), Some("did you mean `hive.groupby.skewindata`?"));
        assert!(Settings::check_name("hive.execution.engine").is_ok());
    }
}
