//! How an INSERT's query fills a table's columns: column lists, DEFAULT, conversions and NOT NULL.

use std::collections::{HashMap, HashSet};

use itertools::Itertools;
use mr_core::settings::{DEFAULT_PARTITION_NAME, ENFORCE_NOT_NULL};
use mr_core::{Error, Field, Result, Settings};
use mr_expr::{Expr, Target};
use mr_syntax::ast::{self, ExprKind, Ident, QueryBody};

use super::expression::{is_null, not, provided};
use super::literal::string;
use super::{At, Binder, Relation, invalid};
use crate::catalog::Table;
use crate::logical::{ColumnId, Columns, Node, Plan};

impl Binder<'_> {
    /// Binds `query`, whose columns are for `names`, and gives a value for each of `fields`.
    pub(super) fn table_values(
        &mut self,
        query: &ast::Query,
        names: &[Ident],
        fields: &[&Field],
        table: &Table,
    ) -> Result<(Plan, Vec<Expr>)> {
        let mut targets = listed_positions(names, fields, table)?;
        // Dynamic partition columns need not be listed.
        let listed: HashSet<_> = targets.iter().copied().collect();
        let unlisted = (table.columns.len()..fields.len()).filter(|position| !listed.contains(position));
        targets.extend(unlisted);

        let is_plain = query.order_by.is_empty()
            && query.sort_by.is_empty()
            && query.distribute_by.is_empty()
            && query.limit.is_none();
        let (relation, defaulted) = match &query.body {
            QueryBody::Values(rows) if is_plain => (self.inserted_values(rows, &targets, fields, table)?, vec![]),
            _ => self.query_with_defaults(query)?,
        };
        if relation.outputs.len() != names.len() || names.is_empty() {
            check_count(
                relation.outputs.len(),
                &targets.iter().map(|&position| fields[position]).collect_vec(),
                table,
            )?;
        }
        let mut given: HashMap<_, _> =
            targets.iter().zip(&relation.outputs).map(|(&position, output)| (position, output.id)).collect();
        defaulted.iter().filter_map(|&item| targets.get(item)).for_each(|position| _ = given.remove(position));
        let value = |position| match given.get(&position) {
            Some(&id) => Ok(self.columns.expr(id)),
            None => self.default_value(table, position),
        };
        Ok((relation.plan, (0..fields.len()).map(value).try_collect()?))
    }

    /// Binds a query whose select list may say DEFAULT, and tells at which positions.
    fn query_with_defaults(&mut self, query: &ast::Query) -> Result<(Relation, Vec<usize>)> {
        let defaulted = match &query.body {
            QueryBody::Select(select) => select.items.iter().positions(|item| is_default(&item.expr)).collect(),
            _ => vec![],
        };
        // The word is not reserved, so a column of that name comes first.
        match self.query(query) {
            Err(_) if !defaulted.is_empty() => {}
            relation => return Ok((relation?, vec![])),
        }
        let mut query = query.clone();
        if let QueryBody::Select(select) = &mut query.body {
            if let Some(star) = select.items.iter().find(|item| matches!(item.expr.kind, ExprKind::Star { .. })) {
                return Err(invalid("`*` cannot stand beside DEFAULT", star.expr.span));
            }
            defaulted.iter().for_each(|&item| select.items[item].expr.kind = ExprKind::Literal(ast::Literal::Null));
        }
        Ok((self.query(&query)?, defaulted))
    }

    /// Each value goes straight to its column's type, without meeting the other rows in a common one.
    fn inserted_values(
        &mut self,
        rows: &[Vec<ast::Expr>],
        targets: &[usize],
        fields: &[&Field],
        table: &Table,
    ) -> Result<Relation> {
        if rows[0].len() > targets.len() {
            check_count(rows[0].len(), &targets.iter().map(|&position| fields[position]).collect_vec(), table)?;
        }
        let mut value = |written: &ast::Expr, position: usize| {
            let value =
                if is_default(written) { self.default_value(table, position)? } else { self.standalone(written)? };
            for_column(value, fields, position, table, self.context.settings).at(written.span)
        };
        let row = |row: &Vec<ast::Expr>| {
            row.iter().zip(targets).map(|(written, &position)| value(written, position)).collect()
        };
        let bound = rows.iter().map(row).collect::<Result<_>>()?;
        let types = targets.iter().take(rows[0].len()).map(|&position| fields[position].data_type.clone());
        Ok(self.values_of(bound, types.collect()))
    }

    fn default_value(&mut self, table: &Table, position: usize) -> Result<Expr> {
        let Some(text) = table.defaults.get(&position) else { return Ok(Expr::null(mr_core::DataType::Void)) };
        let parsed = mr_syntax::parse_expr(text).map_err(|error| Error::invalid(error.to_string()));
        let place = format!("in the DEFAULT of `{}`", table.columns[position].name);
        parsed.and_then(|expr| self.standalone(&expr)).map_err(|error| error.without_span().context(place))
    }
}

fn is_default(expr: &ast::Expr) -> bool {
    matches!(&expr.kind, ExprKind::Name(name) if name.name == "default" && !name.quoted)
}

/// The columns that take their values from the rows.
pub(super) fn written_fields(table: &Table, static_columns: usize) -> Vec<&Field> {
    table.columns.iter().chain(&table.partition_columns[static_columns..]).collect()
}

/// The positions in `fields` of an INSERT's column list; without a list, all of them.
fn listed_positions(names: &[Ident], fields: &[&Field], table: &Table) -> Result<Vec<usize>> {
    if names.is_empty() {
        return Ok((0..fields.len()).collect());
    }
    if let Some(repeated) = names.iter().duplicates_by(|name| &name.name).next() {
        return Err(invalid(format!("the column `{repeated}` is listed twice"), repeated.span));
    }
    let positions: HashMap<_, _> = fields.iter().enumerate().map(|(position, field)| (&field.name, position)).collect();
    let position = |name: &Ident| match positions.get(&name.name) {
        Some(&position) => Ok(position),
        None if table.partition_columns.iter().any(|field| field.name == name.name) => {
            Err(invalid(format!("`{name}` has its value from the PARTITION clause"), name.span))
        }
        None => Err(invalid(format!("the table `{}` has no column `{name}`", table.name), name.span)
            .suggest(&name.name, positions.keys())),
    };
    names.iter().map(position).collect()
}

pub(super) fn check_count(given: usize, fields: &[&Field], table: &Table) -> Result<()> {
    /// More names than this would bury the message.
    const NAMES_SHOWN: usize = 20;
    if given == fields.len() {
        return Ok(());
    }
    let names = fields.iter().take(NAMES_SHOWN).map(|field| &field.name).join(", ");
    let more = if fields.len() > NAMES_SHOWN { ", …" } else { "" };
    Err(Error::invalid(format!("`{}` takes {} columns here, but gets {given}", table.name, fields.len()))
        .with_help(format!("give {names}{more}")))
}

fn for_column(mut value: Expr, fields: &[&Field], at: usize, table: &Table, settings: &Settings) -> Result<Expr> {
    let (Field { name, data_type }, is_partition) = (fields[at], at >= table.columns.len());
    if is_partition && value.data_type.is_text() && value.data_type != *data_type {
        value = mr_expr::call("nullif", vec![value, string(&settings.get(&DEFAULT_PARTITION_NAME))])?;
    }
    let name = format!("the {}column `{name}` of `{}`", if is_partition { "partition " } else { "" }, table.name);
    mr_expr::assign(value, data_type, &Target { name, is_partition })
}

/// Converts `values` to the types of `fields`, and checks NOT NULL.
pub(super) fn stored(
    plan: Plan,
    values: Vec<Expr>,
    fields: &[&Field],
    table: &Table,
    settings: &Settings,
    columns: &mut Columns,
) -> Result<(Plan, Vec<ColumnId>)> {
    let (mut items, enforce) = (vec![], settings.get(&ENFORCE_NOT_NULL));
    for (position, (value, field)) in values.into_iter().zip(fields).enumerate() {
        let mut value = for_column(value, fields, position, table, settings)?;
        if enforce && table.not_null.contains(&position) {
            let message =
                format!("the column `{}` of `{}` is NOT NULL, but a row has NULL for it", field.name, table.name);
            value = provided(not(is_null(value.clone())?)?, &message, value)?;
        }
        items.push((value.as_column().unwrap_or_else(|| columns.add(&field.name, field.data_type.clone())), value));
    }
    let ids = items.iter().map(|(id, _)| *id).collect();
    let is_unchanged = items.iter().all(|(_, value)| value.as_column().is_some());
    Ok((
        if is_unchanged {
            plan
        } else {
            plan.then(Node::Project(items.into_iter().unique_by(|(id, _)| *id).collect()))
        },
        ids,
    ))
}
