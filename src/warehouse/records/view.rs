//! A view as it is stored.

use mr_planner::catalog::Table;
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct View {
    pub text: String,
    /// The database that unqualified names in `text` belong to.
    pub database: String,
}

impl View {
    /// Tells the planner what `table` stands for.
    pub(super) fn describe(&self, table: &mut Table) {
        (table.view_text, table.view_database) = (Some(self.text.clone()), Some(self.database.clone()));
    }
}
