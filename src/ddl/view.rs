//! Views and macros: names for a query and for an expression.

use std::sync::Arc;

use mr_core::{Result, Value};
use mr_planner::bind::{self, Macro};
use mr_planner::catalog::{Catalog, Partition, Table};
use mr_planner::plan::{Node, Plan};
use mr_syntax::ast::{CreateMacro, CreateView, Ident, Query, Stored};

use super::create::already_exists;
use super::{Ddl, columns, format, invalid};
use crate::warehouse::Mode;
use crate::warehouse::records::{TableKey, TableRecord, View};

impl Ddl<'_> {
    pub(super) fn create_view(&mut self, create: &CreateView) -> Result<()> {
        let (key, span) = (self.new_key(&create.name, false)?, create.name.span);
        self.transaction.claim(&[(key.clone(), Mode::Exclusive)])?;
        self.database(&key.database, span)?;
        let old = self.warehouse.record_of(&key)?;
        match &old {
            Some(old) if create.or_replace && old.view.is_some() => {}
            Some(_) if create.if_not_exists => return Ok(()),
            Some(_) => return Err(already_exists(&create.name)),
            None => {}
        }
        let mut view = old.clone().unwrap_or_else(|| self.blank_table(key));
        let partitioned_on: Vec<_> = create.partitioned_on.iter().map(|column| column.name.clone()).collect();
        self.define_view(&mut view, &create.query, &create.columns, &partitioned_on)?;
        format::set_properties(&mut view, &create.properties, span)?;
        view.properties.extend(create.comment.clone().map(|comment| ("comment".into(), comment)));
        if old.is_some_and(|old| old.partition_columns != view.partition_columns) {
            self.transaction.drop_table(&view.key);
        }
        self.transaction.put_table(view)
    }

    /// Gives `view` a query. `names` are its columns' names and comments, unless the query names them.
    pub(super) fn define_view(
        &self,
        view: &mut TableRecord,
        query: &Stored<Query>,
        names: &[(Ident, Option<String>)],
        partitioned_on: &[String],
    ) -> Result<()> {
        let span = query.tree.span;
        let statement = self.with_binder(|binder| bind::bind_query(binder, &query.tree))?;
        let without_itself = |binder: &bind::Context| {
            bind::bind_query(&bind::Context { catalog: &Without(binder.catalog, &view.key), ..*binder }, &query.tree)
        };
        if view.view.is_some() && self.with_binder(without_itself).is_err() {
            return Err(invalid(format!("the view `{}` would read itself", view.key.name), span));
        }
        if let Some(temporary) = statement.sinks.iter().find_map(|sink| self.temporary_source(&sink.plan)) {
            return Err(invalid(
                format!("a view cannot read the temporary table `{temporary}`, which it would outlast"),
                span,
            ));
        }
        let mut columns = columns::query_columns(&statement);
        if let Some((first, _)) = names.first().filter(|_| names.len() != columns.len()) {
            let message = format!("the view names {} columns, but its query has {}", names.len(), columns.len());
            return Err(invalid(message, first.span));
        }
        for (column, (name, comment)) in columns.iter_mut().zip(names) {
            (column.name, column.comment) = (name.name.clone(), comment.clone());
        }
        columns::check_distinct(&columns, span)?;
        view.partition_columns = columns.split_off(columns.len().saturating_sub(partitioned_on.len()));
        if columns.is_empty() || view.partition_columns.iter().map(|column| &column.name).ne(partitioned_on) {
            return Err(invalid(
                "a view's partition columns must be its last ones, in order, and not all of them",
                span,
            ));
        }
        view.store.columns = columns;
        view.view = Some(View { text: query.text.clone(), database: self.environment.database.clone() });
        Ok(())
    }

    fn temporary_source(&self, plan: &Plan) -> Option<String> {
        match &plan.node {
            Node::Scan(scan) => {
                let key = self.warehouse.key_of(&scan.table.database, &scan.table.name).ok()?;
                key.temporary.then_some(key.name)
            }
            _ => plan.inputs.iter().find_map(|input| self.temporary_source(input)),
        }
    }

    pub(super) fn create_macro(&mut self, create: &CreateMacro) -> Result<()> {
        let defined = self.with_binder(|binder| Macro::define(binder, create))?;
        self.context.macros().insert(create.name.name.clone(), defined);
        Ok(())
    }

    pub(super) fn drop_macro(&mut self, name: &Ident, if_exists: bool) -> Result<()> {
        if self.context.macros().remove(&name.name).is_none() && !self.may_be_missing(if_exists) {
            return Err(invalid(format!("there is no macro `{name}`"), name.span)
                .suggest(&name.name, self.context.macros().keys()));
        }
        Ok(())
    }
}

/// A catalog that lacks one view. A query that cannot be bound in it reads that view.
struct Without<'a>(&'a dyn Catalog, &'a TableKey);

impl Catalog for Without<'_> {
    fn table(&self, database: &str, name: &str) -> Result<Option<Arc<Table>>> {
        if database == self.1.database && name == self.1.name { Ok(None) } else { self.0.table(database, name) }
    }

    fn table_names(&self, database: &str) -> Result<Vec<String>> {
        self.0.table_names(database)
    }

    fn partition_values(&self, table: &Table) -> Result<Vec<Arc<[Value]>>> {
        self.0.partition_values(table)
    }

    fn partition(&self, table: &Table, values: &Arc<[Value]>) -> Result<Partition> {
        self.0.partition(table, values)
    }
}
