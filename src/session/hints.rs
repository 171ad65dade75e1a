//! Slips that only the session can see, as they concern its variables and its other databases.

use std::cell::RefCell;
use std::collections::BTreeSet;

use mr_core::settings::SUBSTITUTE_VARIABLES;
use mr_core::{Error, ErrorKind};
use mr_syntax::highlight::{Class, classify};

use super::Session;

impl Session {
    /// A warning for each `${name}` that is left in `expanded`. Hive says nothing, and fills the partition `${day}`.
    pub(super) fn undefined_variables(&self, expanded: &str) -> Vec<String> {
        if !expanded.contains("${") || !self.settings().get(&SUBSTITUTE_VARIABLES) {
            return vec![];
        }
        let code: String =
            classify(expanded).filter(|(class, _)| *class != Class::Comment).map(|part| part.1).collect();
        let names = RefCell::new(BTreeSet::new());
        let note = |name: &str| {
            names.borrow_mut().insert(name.to_owned());
            None
        };
        mr_syntax::substitute(&code, &note).ok();
        // In `regexp_replace`, `${name}` may stand for a group of the pattern.
        let is_variable = |name: &String| {
            name.starts_with(char::is_alphabetic)
                && name.chars().all(|letter| letter.is_alphanumeric() || "_.:-".contains(letter))
                && !code.contains(&format!("(?<{name}>"))
        };
        let warning = |name: String| {
            let fix = match name.split_once(':') {
                Some(("hiveconf", name)) => format!("--hiveconf {name}=…"),
                Some(("hivevar", name)) => format!("--hivevar {name}=…"),
                Some(("env", name)) => format!("export {name}=…"),
                Some(_) => format!("set {name}=…"),
                None => format!("--hivevar {name}=…"),
            };
            format!("`${{{name}}}` is not defined, so it stays as it is; define it with `{fix}`")
        };
        names.into_inner().into_iter().filter(is_variable).map(warning).collect()
    }

    /// Says where a table that `statement` did not find is, if another database has it.
    pub(super) fn with_other_database(&self, error: Error, statement: &str) -> Error {
        let written = error.span().filter(|_| error.kind() == ErrorKind::MissingTable);
        let Some(written) = written.and_then(|span| statement.get(span)) else { return error };
        let name = written.trim_matches('`').to_lowercase();
        let has_it = |database: &String| matches!(self.warehouse.record(database, &name), Ok(Some(_)));
        match self.warehouse.database_names().unwrap_or_default().into_iter().find(has_it) {
            // The current database may have it if it is a view, and what the view reads is missing.
            Some(database) if !has_it(&self.database) => {
                error.with_help(format!("did you mean `{database}.{name}`? `use {database};` makes that the default"))
            }
            _ => error,
        }
    }
}
