//! Slips that only the session can see, as they concern its other databases.

use mr_core::{Error, ErrorKind};

use super::Session;

impl Session {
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
