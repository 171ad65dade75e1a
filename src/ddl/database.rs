//! USE, and CREATE, ALTER and DROP DATABASE.

use mr_core::Result;
use mr_storage::join;
use mr_syntax::ast::{CreateDatabase, DatabaseChange, Ident};

use super::{At, Ddl, check_name, invalid};
use mr_warehouse::records::Database;
use mr_warehouse::{DEFAULT_DATABASE, partition_name};

impl Ddl<'_> {
    pub(super) fn use_database(&mut self, name: &Ident) -> Result<()> {
        self.database(&name.name, name.span)?;
        self.context.use_database(&name.name);
        Ok(())
    }

    pub(super) fn create_database(&mut self, create: &CreateDatabase) -> Result<()> {
        let name = &create.name;
        check_name(name)?;
        // Scripts start with IF NOT EXISTS, which should not wait for every writer in the database.
        if self.warehouse.database(&name.name)?.is_none() {
            self.transaction.claim_database(&name.name)?;
        }
        if self.warehouse.database(&name.name)?.is_some() {
            let error = invalid(format!("the database `{name}` already exists"), name.span);
            return if create.if_not_exists { Ok(()) } else { Err(error.with_help("add IF NOT EXISTS")) };
        }
        let location = match &create.location {
            Some(text) => self.location(text)?,
            None if self.warehouse.is_shared()? => String::new(),
            None => join(self.warehouse.root()?, &format!("{}.db", partition_name::folder_of(&name.name))),
        };
        // Hive's metastore chooses and makes a missing one.
        if !location.is_empty() {
            self.transaction.make_folder(&location).at(name.span)?;
        }
        self.transaction.put_database(Database {
            name: name.name.clone(),
            location,
            comment: create.comment.clone(),
            owner: self.environment.user.clone(),
            owner_kind: "USER".into(),
            properties: create.properties.iter().cloned().collect(),
        });
        Ok(())
    }

    pub(super) fn alter_database(&mut self, name: &Ident, change: &DatabaseChange) -> Result<()> {
        self.transaction.claim_database(&name.name)?;
        let mut database = self.database(&name.name, name.span)?;
        match change {
            DatabaseChange::SetProperties(properties) => database.properties.extend(properties.iter().cloned()),
            DatabaseChange::SetOwner(owner) => {
                (database.owner, database.owner_kind) = (owner.name.clone(), owner.kind.into())
            }
            DatabaseChange::SetLocation(text) => database.location = self.location(text)?,
        }
        self.transaction.put_database(database);
        Ok(())
    }

    pub(super) fn drop_database(&mut self, name: &Ident, if_exists: bool, cascade: bool) -> Result<()> {
        if name.name == DEFAULT_DATABASE {
            return Err(invalid("the default database cannot be dropped", name.span));
        }
        self.transaction.claim_database(&name.name)?;
        if if_exists && self.warehouse.database(&name.name)?.is_none() {
            return Ok(());
        }
        let database = self.database(&name.name, name.span)?;
        let keys = self.warehouse.table_keys(&name.name)?;
        if let Some(first) = keys.first().filter(|_| !cascade) {
            return Err(invalid(format!("the database `{name}` still holds `{}`", first.name), name.span)
                .with_help("add CASCADE to drop its tables too"));
        }
        let tables: Vec<_> =
            keys.iter().filter_map(|key| self.warehouse.record_of(key).transpose()).collect::<Result<_>>()?;
        self.remove_tables(&tables, false)?;
        self.transaction.drop_database(&database)
    }
}
