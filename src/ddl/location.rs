//! Where a database, table or partition keeps its files: at its LOCATION, or in its default folder.

use mr_core::Result;
use mr_storage::join;
use mr_syntax::ast::Text;

use super::{At, Ddl};
use mr_warehouse::records::{Database, TableRecord};
use mr_warehouse::{partition_name, paths};

impl Ddl<'_> {
    pub(super) fn location(&mut self, text: &Text) -> Result<String> {
        let location = match paths::resolve(&text.value, self.settings.caller()) {
            Ok(location) => location,
            Err(unreachable) => self.local_copy(&text.value)?.ok_or(unreachable).at(text.span)?,
        };
        self.warehouse.check_outside_catalog(&location).at(text.span)?;
        Ok(location)
    }

    /// A cluster's SHOW CREATE TABLE names a folder in its HDFS. This finds that folder in a copy of the cluster's
    /// warehouse that has become skep's, or else under the same path on this machine.
    fn local_copy(&mut self, url: &str) -> Result<Option<String>> {
        let on_cluster = url.strip_prefix("hdfs://").or(url.strip_prefix("viewfs://"));
        let Some(path) =
            on_cluster.and_then(|rest| paths::resolve(&rest[rest.find('/')?..], self.settings.caller()).ok())
        else {
            return Ok(None);
        };
        let root = self.warehouse.root()?;
        for copy in within_cluster_warehouse(&path).map(|below| join(root, below)).into_iter().chain([path.clone()]) {
            if self.warehouse.storage().stat(&copy)?.is_some() {
                self.context.warn(format!("skep cannot reach {url}, and takes {copy} for its copy"));
                return Ok(Some(copy));
            }
        }
        Ok(None)
    }

    /// As in Hive, a relative path starts at the table's folder.
    pub(super) fn partition_location(&mut self, table: &TableRecord, text: &Text) -> Result<String> {
        let is_relative = !text.value.is_empty() && !text.value.starts_with('/') && !text.value.contains(":/");
        let value = if is_relative { join(&table.store.location, &text.value) } else { text.value.clone() };
        self.location(&Text { value, span: text.span })
    }

    /// The table's default folder, unless another table's files are there. Files that belong to no table are adopted,
    /// so that a copy of a warehouse's folder needs only its CREATE statements.
    pub(super) fn free_location(&mut self, database: &Database, name: &str) -> Result<String> {
        let usual = default_location(database, name);
        let Some(occupant) = self.transaction.occupant(&usual)? else { return Ok(usual) };
        let mut number = 2;
        while self.warehouse.storage().stat(&format!("{usual}-{number}"))?.is_some() {
            number += 1;
        }
        self.context.warn(format!("{usual} holds the files of {occupant}, so `{name}` is stored in {usual}-{number}"));
        Ok(format!("{usual}-{number}"))
    }
}

pub(super) fn default_location(database: &Database, table: &str) -> String {
    join(&database.location, &partition_name::folder_of(table))
}

/// What follows the warehouse's folder in a cluster's path, going by where the distributions put that folder.
fn within_cluster_warehouse(path: &str) -> Option<&str> {
    let from_database = || {
        let database_end = format!("{path}/").find(".db/")?;
        Some(&path[path[..database_end].rfind('/')? + 1..])
    };
    let folders = ["/warehouse/tablespace/managed/hive/", "/warehouse/tablespace/external/hive/", "/warehouse/"];
    from_database().or_else(|| folders.iter().find_map(|folder| Some(path.split_once(folder)?.1)))
}
