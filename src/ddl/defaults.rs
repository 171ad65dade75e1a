//! What the settings say about a statement on the catalog: whether it can run, and what CREATE TABLE leaves unsaid.

use mr_core::settings::{
    COPIED_TABLE_PROPERTIES, DEFAULT_FILE_FORMAT, DEFAULT_SERDE, DEFAULT_TABLE_PROPERTIES, EXTERNAL_WAREHOUSE_FOLDER,
    MANAGED_FILE_FORMAT, Scope, items,
};
use mr_core::{Result, Settings};
use mr_storage::join;
use mr_syntax::ast::{CreateTable, FileFormat, Ident, RowFormat, Statement, Text};

use super::Ddl;
use mr_warehouse::{DEFAULT_DATABASE, partition_name};

pub(super) fn check_supported(statement: &Statement, settings: &Settings) -> Result<()> {
    let is_decided = |(name, _): &(String, String)| name.eq_ignore_ascii_case("transactional");
    match statement {
        Statement::CreateTable(create)
            if !create.external && !create.temporary && !create.properties.iter().any(is_decided) =>
        {
            settings.check_supported(Scope::NewManagedTable)
        }
        Statement::Load(_) => settings.check_supported(Scope::Load),
        Statement::Show(_) | Statement::Describe(_) => settings.check_supported(Scope::Listing),
        _ => Ok(()),
    }
}

impl Ddl<'_> {
    /// The statement as if the user had written out the clauses that settings stand for.
    pub(super) fn with_defaults(&self, create: &CreateTable) -> Result<CreateTable> {
        let mut create = create.clone();
        if create.like.is_none() {
            self.choose_format(&mut create);
        }
        let mut properties = self.default_properties(&create)?;
        properties.retain(|(name, _)| create.properties.iter().all(|(own, _)| !own.eq_ignore_ascii_case(name)));
        create.properties.splice(..0, properties);

        let root = self.settings.get(&EXTERNAL_WAREHOUSE_FOLDER);
        if create.external && !create.temporary && create.location.is_none() && !root.is_empty() {
            let database = match self.database_of(&create.name) {
                DEFAULT_DATABASE => root,
                database => join(&root, &format!("{}.db", partition_name::folder_of(database))),
            };
            let value = join(&database, &partition_name::folder_of(&create.name.table.name));
            create.location = Some(Text { value, span: create.name.span });
        }
        Ok(create)
    }

    fn choose_format(&self, create: &mut CreateTable) {
        let span = create.name.span;
        if create.row_format.as_ref().is_some_and(|clause| clause.serde.is_some()) {
            return;
        }
        let managed = self.settings.get(&MANAGED_FILE_FORMAT).to_lowercase();
        if create.file_format.is_none() && !create.external && managed != "none" {
            create.file_format = Some(FileFormat::Named(Ident { name: managed, quoted: false, span }));
        }
        let is_text = match &create.file_format {
            Some(FileFormat::Named(word)) => word.name == "textfile",
            Some(FileFormat::Classes { .. }) => false,
            None => self.settings.get(&DEFAULT_FILE_FORMAT).eq_ignore_ascii_case("textfile"),
        };
        let serde = self.settings.get(&DEFAULT_SERDE);
        if is_text && !serde.is_empty() && serde != DEFAULT_SERDE.declaration.default {
            let clause = create.row_format.get_or_insert(RowFormat { serde: None, properties: vec![], span });
            clause.serde = Some(Text { value: serde, span });
        }
    }

    fn default_properties(&self, create: &CreateTable) -> Result<Vec<(String, String)>> {
        let (defaults, copied) =
            (self.settings.get(&DEFAULT_TABLE_PROPERTIES), self.settings.get(&COPIED_TABLE_PROPERTIES));
        let mut properties = vec![];
        if let Some(model) = create.like.as_ref().filter(|_| !copied.is_empty()) {
            let of_model = self.table(model)?.properties.into_iter();
            properties.extend(of_model.filter(|(name, _)| items(&copied).any(|wanted| wanted == name)));
        }
        let assignments = items(&defaults).filter_map(|assignment| assignment.split_once('='));
        properties.extend(assignments.map(|(name, value)| (name.into(), value.into())));
        Ok(properties)
    }
}
