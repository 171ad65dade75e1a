//! Every statement but a query or an INSERT: those that change the catalog, those that show it, and LOAD DATA.
//!
//! Each follows one pattern. It claims the tables that it changes, reads their records, checks the request, and hands
//! the new records and the file operations to one [`Transaction`]. So a statement that fails changes nothing.

mod alter;
mod alter_columns;
mod analyze;
mod columns;
mod concatenate;
mod create;
mod database;
mod defaults;
mod describe;
mod for_hive;
mod format;
mod functions;
mod line;
mod load;
mod location;
mod partition_spec;
mod partitions;
mod pattern;
mod quote;
mod remove;
mod repair;
mod show;
mod show_create;
mod view;

use std::collections::BTreeMap;

use mr_core::{Batch, Error, ErrorKind, Result, Settings};
use mr_expr::Environment;
use mr_planner::bind::{self, At, Macro, invalid};
use mr_planner::catalog::Catalog;
use mr_planner::logical;
use mr_syntax::ast::{self, Span, Statement};

pub use self::format::file_format;
pub use self::functions::docs as function_docs;
pub use self::line::Line;
use mr_warehouse::records::{Database, TableKey, TableRecord};
use mr_warehouse::{Mode, Transaction, Warehouse, paths};

/// What these statements need from a session.
pub trait Context {
    fn warehouse(&self) -> &Warehouse;

    fn settings(&self) -> &Settings;

    /// Its database is the current one.
    fn environment(&self) -> Environment;

    fn use_database(&mut self, name: &str);

    fn macros(&mut self) -> &mut BTreeMap<String, Macro>;

    /// Calls `work` once.
    fn with_binder(&self, work: &mut dyn FnMut(&bind::Context) -> Result<()>) -> Result<()>;

    /// Runs a statement and adds its files to `transaction`, without committing. Returns a query's rows.
    fn execute(&mut self, statement: logical::Statement, transaction: &mut Transaction) -> Result<Vec<Batch>>;

    /// What the script runs after this statement, if that is SQL.
    fn next_statement(&self) -> Option<Statement>;

    fn warn(&mut self, message: String);
}

/// Runs and commits one statement, and returns the lines that it prints.
pub fn run(context: &mut dyn Context, statement: &Statement) -> Result<Vec<Line>> {
    let (warehouse, settings) = (context.warehouse().clone(), context.settings().clone());
    defaults::check_supported(statement, &settings)?;
    let (transaction, environment) = (warehouse.begin(&settings), context.environment());
    let mut ddl = Ddl { context, warehouse, settings, environment, transaction, lines: vec![] };
    match statement {
        Statement::Use(name) => ddl.use_database(name),
        Statement::CreateDatabase(create) => ddl.create_database(create),
        Statement::AlterDatabase { name, change } => ddl.alter_database(name, change),
        Statement::DropDatabase { name, if_exists, cascade } => ddl.drop_database(name, *if_exists, *cascade),
        Statement::CreateTable(create) => ddl.with_defaults(create).and_then(|create| ddl.create_table(&create)),
        Statement::Alter(alter) => ddl.alter(alter),
        Statement::Drop { kind, name, if_exists, purge } => ddl.drop_table(*kind, name, *if_exists, *purge),
        Statement::Truncate { table, partition, columns } => ddl.truncate(table, partition, columns),
        Statement::CreateView(create) => ddl.create_view(create),
        Statement::CreateMacro(create) => ddl.create_macro(create),
        Statement::DropMacro { name, if_exists } => ddl.drop_macro(name, *if_exists),
        Statement::Load(load) => ddl.load(load),
        Statement::Msck(msck) => ddl.repair(msck),
        Statement::Analyze(analyze) => ddl.analyze(analyze),
        Statement::Show(show) => ddl.show(show),
        Statement::Describe(describe) => ddl.describe(describe),
        Statement::Query(_) | Statement::Insert(_) | Statement::Explain(_) => Err(Error::internal("this is not DDL")),
    }?;
    for warning in ddl.transaction.commit()? {
        ddl.context.warn(warning);
    }
    Ok(ddl.lines)
}

/// The state of running one statement.
struct Ddl<'a> {
    context: &'a mut dyn Context,
    warehouse: Warehouse,
    settings: Settings,
    environment: Environment,
    transaction: Transaction,
    lines: Vec<Line>,
}

impl Ddl<'_> {
    fn database_of<'n>(&'n self, name: &'n ast::TableName) -> &'n str {
        name.database.as_ref().map_or(&self.environment.database, |database| &database.name)
    }

    /// What an existing table's name stands for.
    fn key(&self, name: &ast::TableName) -> Result<TableKey> {
        self.warehouse.key_of(self.database_of(name), &name.table.name)
    }

    /// What a new table's name stands for.
    fn new_key(&self, name: &ast::TableName, temporary: bool) -> Result<TableKey> {
        check_name(&name.table)?;
        Ok(TableKey { database: self.database_of(name).into(), name: name.table.name.clone(), temporary })
    }

    fn database(&self, name: &str, span: Span) -> Result<Database> {
        match self.warehouse.database(name)? {
            Some(database) => Ok(database),
            None => {
                Err(invalid(format!("there is no database `{name}`"), span)
                    .suggest(name, self.warehouse.database_names()?))
            }
        }
    }

    /// A table or view that must exist.
    fn table(&self, name: &ast::TableName) -> Result<TableRecord> {
        let database = self.database_of(name);
        if let Some(table) = self.warehouse.record(database, &name.table.name)? {
            return Ok(table);
        }
        self.database(database, name.span)?;
        Err(Error::new(ErrorKind::MissingTable, format!("there is no table `{name}`"))
            .at(name.span.range())
            .suggest(&name.table.name, self.warehouse.table_names(database)?))
    }

    /// A table or view that no other process will change until the statement ends.
    fn claim(&mut self, name: &ast::TableName, mode: Mode) -> Result<TableRecord> {
        self.transaction.claim(&[(self.key(name)?, mode)])?;
        self.table(name)
    }

    /// Like [`Self::claim`], for a statement that needs files.
    fn claim_data(&mut self, name: &ast::TableName, mode: Mode) -> Result<TableRecord> {
        let table = self.claim(name, mode)?;
        match table.view {
            Some(_) => Err(invalid(format!("`{name}` is a view, which has no files"), name.span)),
            None => Ok(table),
        }
    }

    fn with_binder<T>(&self, work: impl Fn(&bind::Context) -> Result<T>) -> Result<T> {
        let mut result = None;
        self.context.with_binder(&mut |binder| work(binder).map(|value| result = Some(value)))?;
        result.ok_or_else(|| Error::internal("the session lent no binder"))
    }
}

/// Any text may be a name, as its folder's name is escaped. But it has to fit, and a dot would split it.
fn check_name(name: &ast::Ident) -> Result<()> {
    // Room for `.db`, or for a number that tells two folders apart.
    const LONGEST_FOLDER: usize = paths::MAX_NAME_BYTES - 15;
    if name.name.is_empty() || name.name.contains(|character: char| character == '.' || character.is_control()) {
        return Err(invalid("a name cannot be empty, or hold a dot or a control character", name.span));
    }
    if mr_warehouse::partition_name::folder_of(&name.name).len() > LONGEST_FOLDER {
        return Err(invalid(format!("a name can be at most {LONGEST_FOLDER} bytes long"), name.span));
    }
    Ok(())
}
