//! Which settings and variables are secrets, and how to keep their values out of a text.

mod names;
mod spelt_out;

use std::collections::BTreeSet;
use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

use super::{HIDDEN_NAMES, SCRIPT_ALLOWED_NAMES, SCRIPT_BLACKLIST, Setting, Settings, items};

/// What is shown in a secret's place.
pub const MASK: &str = "********";

const LONGER_THAN_WORDS: usize = 16;

/// The secrets that are known so far. Nothing is ever forgotten, so neither SET nor RESET uncovers one.
#[derive(Clone, Default)]
pub struct Secrets {
    /// From `hive.conf.hidden.list`. As in Hive, each stands for every name that starts with it.
    hidden: BTreeSet<String>,
    /// Only the distinctive ones, in lower case. Each statement takes a copy.
    values: Arc<BTreeSet<String>>,
    allowed_to_scripts: Vec<String>,
    denied_to_scripts: Vec<String>,
}

impl Secrets {
    /// Those in `settings` and in the process's environment.
    pub fn of(settings: &Settings) -> Self {
        let mut secrets = Self::default();
        secrets.learn_all(settings);
        secrets
    }

    pub fn learn_all(&mut self, settings: &Settings) {
        self.hidden.extend(listed(settings, &HIDDEN_NAMES));
        self.allowed_to_scripts = listed(settings, &SCRIPT_ALLOWED_NAMES);
        self.denied_to_scripts = listed(settings, &SCRIPT_BLACKLIST);
        settings.changed().for_each(|(name, value)| self.learn(name, value));
        settings.environment().for_each(|(name, value)| self.learn(&name, &value));
    }

    pub fn learn(&mut self, name: &str, value: &str) {
        for secret in self.within(name, value).iter().filter(|secret| is_distinctive(secret)) {
            Arc::make_mut(&mut self.values).insert(secret.to_ascii_lowercase());
        }
    }

    /// Whether `value` is a secret because of its name, which may have a prefix such as `hivevar:`.
    pub fn is_secret(&self, name: &str, value: &str) -> bool {
        let bare = name.split_once(':').map_or(name, |(_, bare)| bare);
        // `pass=2` counts passes, and `USE_TOKEN=1` is a switch.
        let is_small_number = matches!(value.as_bytes(), [b'0'..=b'9'] | [b'0'..=b'9', b'0'..=b'9']);
        let is_switch = is_small_number || ["true", "false"].iter().any(|word| value.eq_ignore_ascii_case(word));
        // The shell's `PWD` is a folder, and `GOOGLE_APPLICATION_CREDENTIALS` only says where a secret is.
        let is_path = || value.starts_with('/') && (matches!(bare, "PWD" | "OLDPWD") || Path::new(value).exists());
        self.hidden.iter().any(|start| bare.starts_with(start))
            || (names::is_secret_name(bare) && !is_switch && !is_path())
    }

    /// The secrets in a setting or variable: all of its value, or the parts that are passwords or known secrets.
    pub fn within(&self, name: &str, value: &str) -> Vec<String> {
        let places = self.in_command(value).into_iter().chain(self.known_in(value));
        let mut found: Vec<&str> = places.map(|place| &value[place]).collect();
        // SET keeps a value's quotes.
        let own = value.trim().trim_matches(['\'', '"']);
        if self.is_secret(name, value) && !own.is_empty() {
            found.push(own);
        }
        found.into_iter().map(String::from).collect()
    }

    pub fn holds(&self, name: &str, value: &str) -> bool {
        !self.within(name, value).is_empty()
    }

    /// Whether a setting or an environment variable stays out of a script's environment.
    pub fn withholds(&self, name: &str, value: &str) -> bool {
        let is_among = |names: &[String]| names.iter().any(|listed| listed == name);
        !is_among(&self.allowed_to_scripts) && (is_among(&self.denied_to_scripts) || self.holds(name, value))
    }

    /// The value of a setting, a variable or a property, as it may be shown.
    pub fn shown(&self, name: &str, value: &str) -> String {
        match self.is_secret(name, value) {
            true => MASK.into(),
            false => mask_places(value, [self.in_command(value), self.known_in(value)].concat()),
        }
    }

    /// `text` without known secrets and the passwords of URLs.
    pub fn mask(&self, text: &str) -> String {
        mask_places(text, [self.in_urls(text), self.known_in(text)].concat())
    }

    /// Where `text` has a known secret, in any letter case.
    pub fn known_in(&self, text: &str) -> Vec<Range<usize>> {
        if self.values.is_empty() {
            return vec![];
        }
        let text = text.to_ascii_lowercase();
        let present = self.values.iter().filter(|secret| text.contains(*secret));
        present.flat_map(|secret| places_of(secret, &text)).collect()
    }
}

impl Settings {
    /// The caller's environment variables, as text.
    pub fn environment(&self) -> impl Iterator<Item = (String, String)> + use<> {
        let variables = self.caller().variables().into_iter();
        variables.map(|(name, value)| (name.to_string_lossy().into(), value.to_string_lossy().into()))
    }
}

pub fn places_of(part: &str, text: &str) -> Vec<Range<usize>> {
    text.match_indices(part).map(|(at, _)| at..at + part.len()).collect()
}

/// `text` with one [`MASK`] for each run of `places`, which may overlap.
pub fn mask_places(text: &str, mut places: Vec<Range<usize>>) -> String {
    places.retain(|place| !place.is_empty());
    places.sort_by_key(|place| place.start);
    let (mut masked, mut copied) = (String::new(), 0);
    for place in places {
        if place.start > copied || masked.is_empty() {
            masked.extend([&text[copied..place.start], MASK]);
        }
        copied = copied.max(place.end);
    }
    masked + &text[copied..]
}

/// Whether a text that holds this value surely has it from the secret. Many a metastore's password is `hive`.
fn is_distinctive(value: &str) -> bool {
    const SHORTEST: usize = 6;
    !value.contains("${") && (value.len() >= LONGER_THAN_WORDS || (value.len() >= SHORTEST && is_mixed(value)))
}

fn is_mixed(value: &str) -> bool {
    value.contains(char::is_alphabetic) && value.contains(char::is_numeric)
}

fn listed(settings: &Settings, list: &Setting<String>) -> Vec<String> {
    items(&settings.get(list)).map(String::from).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn scripts_get_no_secret_unless_it_is_allowed() {
        let mut settings = Settings::default();
        for (name, value) in [
            ("hive.conf.hidden.list", "my.pin, vault."),
            ("hive.script.operator.env.blacklist", "big"),
            ("skep.script.env.allowed", "API_KEY"),
            ("db.password", "hunter2"),
            ("other.password", "hive"),
        ] {
            settings.set(name, value).unwrap();
        }
        let secrets = Secrets::of(&settings);
        let withheld = [("my.pin", "1"), ("vault.a", "1"), ("big", "1"), ("copy", "-hunter2"), ("url", "ftp://a:b@c")];
        withheld.iter().for_each(|(name, value)| assert!(secrets.withholds(name, value), "{name}"));
        let given = [
            ("API_KEY", "k"),
            ("PWD", "/gone"),
            ("user", "hive"),
            ("bigger", "1"),
            ("use_token", "true"),
            ("pass", "2"),
        ];
        given.iter().for_each(|(name, value)| assert!(!secrets.withholds(name, value), "{name}"));
        assert_eq!(secrets.mask("hive: HUNTER2hunter2!"), "hive: ********!");
    }
}
