//! CREATE TABLE: with columns, LIKE another table, and AS a query.

use std::sync::Arc;

use mr_core::Result;
use mr_core::settings::{BUCKETING_VERSION, DEFAULT_FILE_FORMAT};
use mr_planner::bind;
use mr_syntax::ast::{CreateTable, Query, Span, Statement, TableName};

use super::{At, Ddl, columns, format, invalid};
use mr_warehouse::Mode;
use mr_warehouse::records::{self, BUCKETING_VERSION_PROPERTY, Format, Store, TableKey, TableRecord};

impl Ddl<'_> {
    pub(super) fn create_table(&mut self, create: &CreateTable) -> Result<()> {
        let (key, span) = (self.new_key(&create.name, create.temporary)?, create.name.span);
        // Scripts start with IF NOT EXISTS, which should not wait for the table's writers.
        if self.warehouse.record_of(&key)?.is_none() || !create.if_not_exists {
            self.transaction.claim(&[(key.clone(), Mode::Exclusive)])?;
        }
        if self.warehouse.record_of(&key)?.is_some() {
            return if create.if_not_exists { Ok(()) } else { Err(already_exists(&create.name)) };
        }
        let database = self.database(&key.database, span)?;
        let mut table = self.blank_table(key)?;
        let version = self.settings.text(BUCKETING_VERSION.declaration.name).unwrap_or_default();
        table.properties.insert(BUCKETING_VERSION_PROPERTY.into(), version.into());
        table.store.format = self.declared_format(create)?;

        let query = match (&create.like, &create.query) {
            (Some(model), _) => self.copy_definition(&mut table, model, create).map(|()| None)?,
            (None, Some(query)) => Some(self.define_by_query(&mut table, query, create)?),
            (None, None) => define_columns(&mut table, create).map(|()| None)?,
        };
        if let Some(buckets) = &create.buckets {
            table.store.buckets = Some(columns::buckets(&table.store, buckets)?);
        }
        table.skew = create.skew.as_ref().map(|skew| columns::skew(&table.store, skew)).transpose()?.or(table.skew);
        for constraint in &create.constraints {
            self.add_constraint(&mut table, constraint)?;
        }
        format::set_properties(&mut table, &create.properties, span)?;
        table.external |= create.external;
        table.properties.extend(create.comment.clone().map(|comment| ("comment".into(), comment)));
        let format_span = create.row_format.as_ref().map_or(span, |clause| clause.span);
        table.store = format::settle(&table, table.store.clone()).at(format_span)?;

        let location_span = create.location.as_ref().map_or(span, |text| text.span);
        table.store.location = match &create.location {
            Some(text) => self.location(text)?,
            None if create.temporary => self.warehouse.temporary_location()?,
            None => self.free_location(&database, &table.key.name)?,
        };
        let Some(query) = query else {
            self.transaction.make_folder(&table.store.location).at(location_span)?;
            self.mention_partition_folders(&table, &create.name);
            return self.transaction.put_table(table);
        };
        self.check_empty(&table.store.location, location_span)?;
        let insert = bind::into_table(query, Arc::new(table.to_table()), vec![], false)?;
        self.transaction.put_table(table)?;
        self.context.execute(insert, &mut self.transaction).map(drop)
    }

    pub(super) fn blank_table(&self, key: TableKey) -> Result<TableRecord> {
        let store = Store::default().empty_copy(String::new());
        Ok(TableRecord {
            is_shared: !key.temporary && self.warehouse.is_shared()?,
            key,
            identity: Some(format!("{:016x}", fastrand::u64(..))),
            owner: self.environment.user.clone(),
            store,
            has_plain_partition_names: true,
            ..TableRecord::default()
        })
    }

    fn declared_format(&self, create: &CreateTable) -> Result<Format> {
        let default = self.settings.get(&DEFAULT_FILE_FORMAT);
        format::from_clauses(create.row_format.as_ref(), create.file_format.as_ref(), &default)
    }

    fn copy_definition(&self, table: &mut TableRecord, model: &TableName, create: &CreateTable) -> Result<()> {
        let model = self.table(model)?;
        if model.view.is_none() && create.row_format.is_none() && create.file_format.is_none() {
            table.store.format = model.store.format;
        }
        // As in Hive, only the properties that say how rows are stored are copied.
        let is_copied = |name: &str| {
            name == BUCKETING_VERSION_PROPERTY
                || records::shapes_rows(name)
                || ["orc.", "parquet."].iter().any(|prefix| name.starts_with(prefix))
        };
        table.properties.extend(model.properties.into_iter().filter(|(name, _)| is_copied(name)));
        (table.store.columns, table.store.buckets) = (model.store.columns, model.store.buckets);
        (table.partition_columns, table.skew) = (model.partition_columns, model.skew);
        check_storable(table, create.name.span)
    }

    fn define_by_query(
        &self,
        table: &mut TableRecord,
        query: &Query,
        create: &CreateTable,
    ) -> Result<mr_planner::logical::Statement> {
        if let Some(column) = create.columns.iter().chain(&create.partitioned_by).next() {
            return Err(invalid("CREATE TABLE AS takes all its columns from the query", column.name.span)
                .with_help("create the table first, then fill it with INSERT"));
        }
        let statement = self.with_binder(|binder| bind::bind_query(binder, query))?;
        table.store.columns = columns::query_columns(&statement);
        columns::check_distinct(&table.store.columns, query.span)?;
        check_storable(table, query.span)?;
        Ok(statement)
    }

    /// A new table has no partitions, whatever its folder holds, and so seems empty.
    fn mention_partition_folders(&mut self, table: &TableRecord, name: &TableName) {
        let Some(first) = table.partition_columns.first() else { return };
        if let Some(Statement::Msck(next)) = self.context.next_statement()
            && next.repair
            && next.add
            && self.database_of(&next.table) == self.database_of(name)
            && next.table.table.name == name.table.name
        {
            return;
        }
        let entries = self.warehouse.storage().list(&table.store.location).unwrap_or_default();
        if entries.iter().any(|entry| entry.name().to_lowercase().starts_with(&format!("{}=", first.name))) {
            self.context.warn(format!(
                "the partitions in {} are not read until MSCK REPAIR TABLE {name}",
                table.store.location
            ));
        }
    }

    fn check_empty(&self, location: &str, span: Span) -> Result<()> {
        match self.warehouse.data_files(location)?.first() {
            Some(file) => Err(invalid(format!("the new table's folder already holds {}", file.path), span)
                .with_help("move the old files away, or choose another name or LOCATION")),
            None => Ok(()),
        }
    }
}

pub(super) fn already_exists(name: &TableName) -> mr_core::Error {
    invalid(format!("there is already a table or view `{name}`"), name.span)
        .with_help("drop it first, or choose another name")
}

fn define_columns(table: &mut TableRecord, create: &CreateTable) -> Result<()> {
    if create.columns.is_empty() {
        return Err(invalid("a table needs columns", create.name.span).with_help("list them, or use LIKE or AS SELECT"));
    }
    table.store.columns = columns::new_columns(&create.columns, [])?;
    table.partition_columns = columns::new_columns(&create.partitioned_by, &table.store.columns)
        .map_err(|error| error.with_help("a partition column is listed only after PARTITIONED BY"))?;
    let mut partition_columns = create.partitioned_by.iter().zip(&table.partition_columns);
    partition_columns.try_for_each(|(definition, column)| columns::check_partition_type(definition, column))
}

fn check_storable(table: &TableRecord, span: Span) -> Result<()> {
    match table.store.columns.iter().find(|column| !columns::is_storable(&column.data_type)) {
        Some(column) => {
            Err(invalid(format!("the column `{}` is {}, which no table can hold", column.name, column.data_type), span)
                .with_help("give it a type with CAST, as in CAST(NULL AS string)"))
        }
        None => Ok(()),
    }
}
