//! The parts of a table's definition that name its columns: their list, buckets, skew and constraints.

use std::collections::HashSet;

use itertools::Itertools;
use mr_core::{DataType, Field, Result};
use mr_planner::{bind, logical};
use mr_syntax::ast::{self, Ident, Span};

use super::{Ddl, invalid, quote};
use mr_warehouse::records::{Buckets, Column, Constraint, ConstraintKind, Skew, SortColumn, Store, TableRecord};

/// The most buckets. Every insert writes a file for each.
const MAX_BUCKETS: u32 = 65_536;

pub(super) fn column(definition: &ast::ColumnDef) -> Result<Column> {
    let data_type = bind::data_type(&definition.data_type)?;
    Ok(Column { name: definition.name.name.clone(), data_type, comment: definition.comment.clone() })
}

/// Columns whose names differ from each other and from those of `others`.
pub(super) fn new_columns<'a>(
    definitions: &'a [ast::ColumnDef],
    others: impl IntoIterator<Item = &'a Column>,
) -> Result<Vec<Column>> {
    let mut names: HashSet<_> = others.into_iter().map(|column| &column.name).collect();
    match definitions.iter().find(|definition| !names.insert(&definition.name.name)) {
        Some(repeated) => Err(invalid(format!("there is already a column `{}`", repeated.name), repeated.name.span)),
        None => definitions.iter().map(column).collect(),
    }
}

pub(super) fn check_partition_type(definition: &ast::ColumnDef, column: &Column) -> Result<()> {
    match column.data_type.is_nested() {
        true => Err(invalid(format!("a partition column cannot be {}", column.data_type), definition.data_type.span)),
        false => Ok(()),
    }
}

/// The columns of a bound query, under its own names.
pub(super) fn query_columns(statement: &logical::Statement) -> Vec<Column> {
    let [logical::Sink { columns, destination: logical::Destination::Rows { names, .. }, .. }] = &statement.sinks[..]
    else {
        return vec![];
    };
    let column = |(&id, name): (&usize, &String)| {
        let Field { data_type, .. } = statement.columns[id].clone();
        Column { name: name.clone(), data_type, comment: None }
    };
    columns.iter().zip(names).map(column).collect()
}

pub(super) fn check_distinct(columns: &[Column], span: Span) -> Result<()> {
    match columns.iter().map(|column| &column.name).duplicates().next() {
        Some(name) => Err(invalid(format!("two columns are named `{name}`"), span).with_help("rename one with AS")),
        None => Ok(()),
    }
}

/// Whether a table can hold values of the type.
pub(super) fn is_storable(data_type: &DataType) -> bool {
    match data_type {
        DataType::Void | DataType::IntervalDayTime | DataType::IntervalYearMonth => false,
        DataType::Array(item) => is_storable(item),
        DataType::Map(key, value) => is_storable(key) && is_storable(value),
        DataType::Struct(fields) => fields.iter().all(|field| is_storable(&field.data_type)),
        _ => true,
    }
}

pub(super) fn position<'a>(columns: impl IntoIterator<Item = &'a Column> + Clone, name: &Ident) -> Result<usize> {
    let names = || columns.clone().into_iter().map(|column| &column.name);
    names()
        .position(|known| *known == name.name)
        .ok_or_else(|| invalid(format!("there is no column `{name}`"), name.span).suggest(&name.name, names()))
}

fn stored_name(store: &Store, name: &Ident) -> Result<String> {
    position(&store.columns, name).map(|_| name.name.clone())
}

pub(super) fn bucket_count(count: u32, span: Span) -> Result<u32> {
    if count > MAX_BUCKETS {
        return Err(invalid(format!("a table can have at most {MAX_BUCKETS} buckets"), span));
    }
    Ok(count)
}

pub(super) fn buckets(store: &Store, clause: &ast::Buckets) -> Result<Buckets> {
    let sort_column = |sort: &ast::SortColumn| {
        Ok(SortColumn { name: stored_name(store, &sort.column)?, descending: sort.descending })
    };
    Ok(Buckets {
        columns: clause.columns.iter().map(|name| stored_name(store, name)).collect::<Result<_>>()?,
        count: bucket_count(clause.count, clause.span)?,
        sorted_by: clause.sorted_by.iter().map(sort_column).collect::<Result<_>>()?,
    })
}

pub(super) fn skew(store: &Store, clause: &ast::Skew) -> Result<Skew> {
    if clause.values.iter().any(|key| key.len() != clause.columns.len()) {
        return Err(invalid("each skewed key needs one value for each column", clause.span));
    }
    let columns = clause.columns.iter().map(|name| stored_name(store, name)).collect::<Result<_>>()?;
    Ok(Skew { columns, values: clause.values.clone(), as_directories: clause.as_directories })
}

impl Ddl<'_> {
    /// INSERT applies NOT NULL and DEFAULT. Keys are only notes, as in Hive.
    pub(super) fn add_constraint(&self, table: &mut TableRecord, written: &ast::Constraint) -> Result<()> {
        let all: Vec<_> = table.store.columns.iter().chain(&table.partition_columns).collect();
        let positions: Vec<_> = written.columns.iter().map(|name| position(all.iter().copied(), name)).try_collect()?;
        let (kind, text) = match &written.kind {
            ast::ConstraintKind::PrimaryKey => (ConstraintKind::PrimaryKey, String::new()),
            ast::ConstraintKind::Unique => (ConstraintKind::Unique, String::new()),
            ast::ConstraintKind::NotNull => (ConstraintKind::NotNull, String::new()),
            ast::ConstraintKind::ForeignKey { table, columns } => {
                let parent = format!("{}.{}", quote::name(self.database_of(table)), quote::name(&table.table.name));
                (
                    ConstraintKind::ForeignKey,
                    format!("{parent}({})", quote::names(columns.iter().map(|column| &column.name))),
                )
            }
            ast::ConstraintKind::Default(value) => {
                for &at in &positions {
                    self.with_binder(|binder| bind::constant(binder, &value.tree, &all[at].data_type))?;
                }
                (ConstraintKind::Default, value.text.clone())
            }
            ast::ConstraintKind::Check(condition) => (ConstraintKind::Check, condition.text.clone()),
        };
        let is_enforceable = matches!(kind, ConstraintKind::NotNull | ConstraintKind::Default);
        if written.enabled && kind == ConstraintKind::Check {
            return Err(invalid("skep does not enforce CHECK constraints", written.span)
                .with_help("add DISABLE to keep it as a note, and test the rows with assert_true"));
        }
        if is_enforceable && written.enabled && positions.iter().any(|&at| at >= table.store.columns.len()) {
            return Err(invalid("a partition column cannot have NOT NULL or DEFAULT", written.span));
        }
        let is_taken = |name: &String| table.constraints.iter().any(|known| known.name == *name);
        let name = match &written.name {
            Some(name) if is_taken(&name.name) => {
                return Err(invalid(format!("there is already a constraint `{name}`"), name.span));
            }
            Some(name) => name.name.clone(),
            None => {
                let mut names = (table.constraints.len() + 1..).map(Constraint::made_up_name);
                names.find(|name| !is_taken(name)).unwrap_or_default()
            }
        };
        let columns = written.columns.iter().map(|column| column.name.clone()).collect();
        table.constraints.push(Constraint { name, kind, columns, text, enabled: written.enabled && is_enforceable });
        Ok(())
    }
}
