//! Views and macros: names for a query and for an expression.

use itertools::Itertools;
use mr_core::Result;
use mr_planner::bind::{self, Macro};
use mr_syntax::ast::{CreateMacro, CreateView, Ident, Query, Stored};

use super::create::already_exists;
use super::{At, Ddl, columns, format, invalid, quote};
use mr_warehouse::Mode;
use mr_warehouse::records::{Column, TableRecord};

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
        let mut view = old.clone().map_or_else(|| self.blank_table(key), Ok)?;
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
        let (definition, fields) =
            self.with_binder(|binder| bind::define_view(binder, &view.key.database, &view.key.name, query))?;
        let mut columns: Vec<_> = fields.iter().cloned().map(Column::from).collect();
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
        let text_for_hive =
            view.is_shared.then(|| self.text_for_hive(view, &definition, &fields)).transpose().at(span)?;
        view.view.insert(definition.into()).text_for_hive = text_for_hive;
        Ok(())
    }

    /// Rewrites a view's text so that CREATE VIEW would give it the same meaning here and now.
    pub(super) fn restate_view(&mut self, record: &mut TableRecord) {
        let (Some(view), Some(stored)) = (record.to_table().view, &mut record.view) else { return };
        // A view that can no longer be read is shown as it was written.
        let mentions = self.with_binder(|binder| view.mentions(binder)).unwrap_or_default();
        for mention in mentions.into_iter().rev() {
            let mut source = view.text[mention.span.clone()].to_owned();
            if !mention.has_database && view.database != self.environment.database {
                source = format!("{}.{source}", quote::name(&view.database));
            }
            if let Some(columns) = &mention.columns {
                let alias = if mention.has_alias { String::new() } else { format!(" {}", quote::name(&mention.table)) };
                let mut items =
                    columns.iter().map(|names| names.iter().dedup().map(|name| quote::name(name)).join(" as "));
                source = format!("(select {} from {source}){alias}", items.join(", "));
            }
            stored.text.replace_range(mention.span, &source);
        }
        let settings = view.dialect.iter().flat_map(|dialect| &dialect.settings);
        let settings = settings.filter(|(name, value)| self.settings.text(name) != Some(value));
        let macros = view.macros.iter().map(|text| format!("the macro {}: {}", text.name, text.body));
        let kept = settings.map(|(name, value)| format!("{name}={value}")).chain(macros).join("; ");
        if !kept.is_empty() {
            self.context.warn(format!("besides its text, the view `{}` keeps {kept}", record.key.name));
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
