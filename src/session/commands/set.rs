//! What is checked when a user changes a setting, before its value is.

use mr_core::settings::{ALLOWED_COMMANDS, METASTORE_URIS, RESTRICTED_NAMES, Refusal, Scope, WAREHOUSE_FOLDER, items};
use mr_core::{Error, Result, Settings};

use crate::session::configuration::setting_name;
use crate::session::{Output, Session};

impl Session {
    /// Refuses another catalog at once, as all that follows would be meant for it.
    pub(crate) fn vet_setting(name: &str, value: &str, output: &mut dyn Output) -> Result<()> {
        if let Err(slip) = Settings::check_name(name) {
            output.warning(&slip.to_string());
        }
        match Refusal::of(name, value) {
            Some(Refusal { scope: Scope::Catalog | Scope::OwnCatalog, error }) => {
                return Err(error.with_help("leave it out"));
            }
            Some(Refusal { error, .. }) => {
                output.warning(&format!("{}, so the statements that it matters to will fail", error.message()));
            }
            None => {}
        }
        Ok(())
    }

    /// A script that is tried on a local warehouse must not find its own way to production.
    fn check_stays_local(&self, name: &str, value: &str) -> Result<()> {
        let settings = self.settings();
        let is_local = !settings.get(&WAREHOUSE_FOLDER).is_empty() && settings.get(&METASTORE_URIS).is_empty();
        if is_local && !value.is_empty() && Settings::present_name(name) == METASTORE_URIS.declaration.name {
            return Err(Error::invalid("a script cannot leave a local warehouse for a metastore")
                .with_help("leave it out, or name the metastore with --hiveconf"));
        }
        Ok(())
    }

    pub(super) fn run_set(&mut self, name: &str, value: &str, written: &str, output: &mut dyn Output) -> Result<()> {
        let starts_line = written
            .split_once('=')
            .is_some_and(|(_, rest)| rest.trim_start_matches([' ', '\t', '\r']).starts_with('\n'));
        // The statement itself stays out of the messages, as it may set a secret.
        let swallowed = mr_syntax::swallowed_statement(name, value, starts_line)
            .map(|verb| format!("the value of `{name}` takes in the {verb} statement after it, which does not run"));
        let fix = "end the SET with `;`";
        Self::vet_setting(setting_name(name), value, output)?;
        self.check_stays_local(setting_name(name), value)?;
        match (self.configuration.set(name, value), swallowed) {
            (Err(_), Some(swallowed)) => Err(Error::invalid(swallowed).with_help(fix)),
            (outcome, swallowed) => {
                swallowed.iter().for_each(|swallowed| output.warning(&format!("{swallowed}; {fix}")));
                outcome
            }
        }
    }

    pub(super) fn check_unrestricted(&self, name: &str) -> Result<()> {
        let (name, list) = (setting_name(name), self.settings().get(&RESTRICTED_NAMES));
        let is_listed = |start: &str| {
            [name, Settings::present_name(name)].iter().any(|name| name.starts_with(Settings::present_name(start)))
        };
        let own_name = RESTRICTED_NAMES.declaration.name;
        if items(&list).any(|start| is_listed(start) || name == own_name) {
            return Err(Error::invalid(format!("`{name}` cannot be changed in a session, because of `{own_name}`")));
        }
        Ok(())
    }

    pub(super) fn check_allowed(&self, verb: &str) -> Result<()> {
        if items(&self.settings().get(&ALLOWED_COMMANDS)).any(|allowed| allowed.eq_ignore_ascii_case(verb)) {
            return Ok(());
        }
        Err(Error::invalid(format!("`{verb}` is not among the commands in `{}`", ALLOWED_COMMANDS.declaration.name)))
    }
}
