//! Keeps secrets out of everything that a session tells or stores. `docs/secrets.md` has the rules.
//!
//! The [`Keeper`] knows the session's secrets. For each statement it makes a [`Redactor`], which all errors, warnings,
//! plans and measurements pass on their way out, so the code that words them may quote anything. Rows never pass it.

mod output;
mod redactor;
mod spelt_out;
mod stored;

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};

use itertools::Itertools;
use mr_core::Settings;
use mr_core::settings::{MASK, SCRIPT_ALLOWED_NAMES, SCRIPT_BLACKLIST, Secrets, items};
use mr_syntax::highlight::Class;
use mr_syntax::substitute;

pub(super) use self::output::Redacting;
pub use self::redactor::Redactor;
use super::Session;
use super::tokens::tokens;

pub(super) struct Keeper {
    pub known: Secrets,
    /// The secrets that SET has put in variables, by the name without its prefix. Their values alone may not tell.
    copies: BTreeMap<String, BTreeSet<String>>,
    /// Those in the bodies of macros.
    macros: BTreeMap<String, Vec<String>>,
}

impl Keeper {
    pub fn new(settings: &Settings) -> Self {
        Self { known: Secrets::of(settings), copies: BTreeMap::new(), macros: BTreeMap::new() }
    }

    /// `setting` is the redactor of the statement that sets the variable.
    pub fn note_variable(&mut self, name: &str, setting: &Redactor) {
        if !setting.used.is_empty() {
            self.copies.entry(bare(name).into()).or_default().extend(setting.used.iter().cloned());
        }
    }

    pub fn note_macro(&mut self, name: &str, defining: &Redactor) {
        self.macros.insert(name.into(), defining.used.clone());
        self.macros.retain(|_, secrets| !secrets.is_empty());
    }

    /// A setting's or variable's value as SET prints it.
    pub fn shown(&self, name: &str, value: &str) -> String {
        let shown = self.known.shown(name, value);
        if self.copied_into(name, &shown).next().is_some() { MASK.into() } else { shown }
    }

    fn within(&self, name: &str, value: &str) -> Vec<String> {
        self.known.within(name, value).into_iter().chain(self.copied_into(name, value).cloned()).collect()
    }

    fn copied_into(&self, name: &str, value: &str) -> impl Iterator<Item = &String> {
        self.copies.get(bare(name)).into_iter().flatten().filter(move |secret| value.contains(*secret))
    }

    /// The secrets of the macros that `sql` calls.
    fn in_macros_of(&self, sql: &str) -> Vec<String> {
        if self.macros.is_empty() {
            return vec![];
        }
        let called = tokens(sql).filter(|token| token.text == "(").map(|token| token.after[1].trim_matches('`'));
        called.filter_map(|name| self.macros.get(&name.to_lowercase())).flatten().cloned().collect()
    }
}

impl Session {
    /// For a statement that is about to run, or for a job's command line.
    pub fn redactor(&self, statement: &str) -> Redactor {
        let keeper = &self.configuration.secrets;
        let expand = |text: &str, lookup: &dyn Fn(&str) -> Option<String>| {
            substitute(text, lookup).map_or_else(|_| text.into(), |expanded| expanded.text)
        };
        let substituted = RefCell::new(BTreeMap::new());
        let expanded = expand(statement, &|name| {
            let value = self.variable(name)?;
            substituted.borrow_mut().insert(name.to_owned(), value.clone());
            Some(value)
        });

        let mut used = keeper.in_macros_of(&expanded);
        for (name, value) in substituted.into_inner() {
            let secrets = keeper.within(&name, &value).into_iter();
            used.extend(secrets.map(|secret| expand(&secret, &|name| self.variable(name))));
        }
        used.retain(|secret| !secret.is_empty());
        Redactor::new(keeper.known.clone(), &expanded, used, self.secrets_for_scripts())
    }

    /// Those that the user allows to scripts, which may quote them in their errors.
    fn secrets_for_scripts(&self) -> Vec<String> {
        let (keeper, allowed) = (&self.configuration.secrets, self.settings().get(&SCRIPT_ALLOWED_NAMES));
        let secrets = |name: &str| {
            let value =
                self.settings().text(name).map(String::from).or_else(|| self.settings().caller().variable(name));
            keeper.within(name, &value.unwrap_or_default())
        };
        items(&allowed).flat_map(secrets).collect()
    }

    /// Whether `input`, which may be several statements, has a secret in its own text.
    pub fn spells_out_secret(&self, input: &str) -> bool {
        let known = &self.configuration.secrets.known;
        mr_syntax::split_script(input).iter().any(|piece| !spelt_out::places(known, piece.text).is_empty())
            || tokens(input).any(|token| token.class == Class::Comment && known.holds("", token.text))
    }

    /// The settings, in which those that hold a copy of a variable's secret are marked as not for scripts.
    pub fn settings_for_jobs(&self) -> Settings {
        let (keeper, mut settings) = (&self.configuration.secrets, self.settings().clone());
        let all = self
            .settings()
            .changed()
            .map(|(name, value)| (name.into(), value.into()))
            .chain(self.settings().environment());
        let is_copy = |(name, value): &(String, String)| {
            !keeper.known.known_in(value).is_empty() || keeper.copied_into(name, value).next().is_some()
        };
        let copies = all.filter(is_copy).map(|(name, _)| name).join(",");
        if !copies.is_empty() {
            let denied = format!("{},{copies}", settings.get(&SCRIPT_BLACKLIST));
            settings.set(SCRIPT_BLACKLIST.declaration.name, &denied).expect("any text is a list");
        }
        settings
    }
}

fn bare(name: &str) -> &str {
    name.split_once(':').map_or(name, |(_, bare)| bare)
}
