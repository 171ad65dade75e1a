//! A table as a view sees it: with the columns that it had at CREATE.
//!
//! |Since then, a column was|The view|
//! |---|---|
//! |Added, moved or renamed|Does not notice|
//! |Dropped|Fails if it uses the column|
//! |Given another numeric type, or another type of text|Takes the type that holds both|
//! |Given a type of another kind|Converts each value back, and fails on one that does not convert exactly|

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use mr_core::{DataType, Error, Field, Result};
use mr_expr::{Expr, cast, common_type};
use mr_syntax::ast;

use super::REDEFINE;
use crate::bind::Binder;
use crate::bind::expression::{binary, is_null, not, only_if, provided};
use crate::bind::literal::string;
use crate::bind::scope::{Scope, ScopeColumn, Visibility};
use crate::catalog::Table;
use crate::logical::ColumnId;
use crate::view::{Mention, Source};

/// The tables and views that one text names.
#[derive(Default)]
pub(in crate::bind) struct Sources {
    /// By full name, each with what the text saw of it.
    seen: BTreeMap<String, (Arc<Table>, Source)>,
    /// The stand-ins for columns that can no longer be read, and why.
    lost: HashMap<ColumnId, String>,
    /// By their start in the text.
    pub(super) mentions: BTreeMap<usize, Mention>,
}

impl Sources {
    pub fn tables(&self) -> impl Iterator<Item = &Table> {
        self.seen.values().map(|(table, _)| &**table)
    }

    pub fn to_keep(&self) -> BTreeMap<String, Source> {
        self.seen.iter().map(|(name, (_, seen))| (name.clone(), seen.clone())).collect()
    }

    /// Refuses a value that is made from a lost column.
    pub fn check_readable(&self, value: &Expr) -> Result<()> {
        match value.columns().iter().find_map(|id| self.lost.get(id)) {
            Some(why) => Err(Error::invalid(why).with_help(REDEFINE)),
            None => Ok(()),
        }
    }
}

impl Binder<'_> {
    /// What the text being bound sees of `table`, whose present columns are `scope`.
    pub(in crate::bind) fn as_seen(
        &mut self,
        source: &ast::TableSource,
        table: &Arc<Table>,
        mut scope: Scope,
    ) -> Scope {
        let name = table.full_name();
        let mut mention = mention(source, &table.database);
        let seen = match self.view.and_then(|view| view.sources.get(&name)) {
            Some(kept) => {
                let names = kept.present_names(table);
                if mention.is_plain {
                    mention.columns = changed_columns(&scope, &kept.columns, &names);
                }
                scope = self.as_kept(&name, scope, &kept.columns, &names);
                kept.clone()
            }
            None => {
                let field = |column: &ScopeColumn| Field::new(&column.name, column.value.data_type.clone());
                let columns = scope.star(None).map(field).collect();
                Source { identity: table.identity.clone(), columns, column_ids: table.column_ids.clone() }
            }
        };
        self.sources.mentions.insert(mention.span.start, mention);
        self.sources.seen.insert(name, (table.clone(), seen));
        scope
    }

    /// The columns that were `kept`, from those of `scope` that have these `names`.
    fn as_kept(&mut self, table: &str, scope: Scope, kept: &[Field], names: &[Option<&String>]) -> Scope {
        let (present, virtual_columns): (Vec<_>, Vec<_>) =
            scope.into_columns().into_iter().partition(|column| column.visibility == Visibility::Plain);
        let values: HashMap<_, _> = present.iter().map(|column| (&column.name, &column.value)).collect();
        let (database, alias) = present.first().map_or((None, None), |any| (any.database.clone(), any.table.clone()));
        let column = |(Field { name, data_type }, present): (&Field, &Option<&String>)| {
            let value = match present.and_then(|name| values.get(name)) {
                None => self.lost(name, data_type, format!("`{table}` no longer has the column `{name}`")),
                Some(&value) if value.data_type == *data_type => value.clone(),
                Some(&value) => {
                    let change = format!("`{table}.{name}` has changed from {data_type} to {}", value.data_type);
                    as_type(value.clone(), data_type, &change).unwrap_or_else(|_| self.lost(name, data_type, change))
                }
            };
            ScopeColumn { database: database.clone(), ..ScopeColumn::new(alias.clone(), name, value) }
        };
        kept.iter().zip(names).map(column).chain(virtual_columns).collect()
    }

    /// A lost column keeps its name, which would otherwise pass to an alias or to a column of an outer query.
    fn lost(&mut self, name: &str, data_type: &DataType, why: String) -> Expr {
        let id = self.columns.add(name, data_type.clone());
        self.sources.lost.insert(id, why);
        self.columns.expr(id)
    }
}

fn mention(source: &ast::TableSource, found_in: &str) -> Mention {
    let ast::TableName { database, table, span } = &source.name;
    let (has_database, has_alias) = (database.is_some(), source.alias.is_some());
    let is_plain = source.sample.is_none() && source.properties.is_empty();
    Mention {
        span: span.range(),
        database: found_in.into(),
        table: table.name.clone(),
        has_database,
        has_alias,
        is_plain,
        columns: None,
    }
}

fn changed_columns(scope: &Scope, kept: &[Field], names: &[Option<&String>]) -> Option<Vec<[String; 2]>> {
    let pair = |(present, kept): (&Option<&String>, &Field)| {
        present.filter(|name| scope.has_name(name)).map(|name| [name.clone(), kept.name.clone()])
    };
    let pairs: Vec<_> = names.iter().zip(kept).filter_map(pair).collect();
    let unchanged = scope.star(None).map(|column| [&column.name; 2]);
    pairs.iter().map(<[String; 2]>::each_ref).ne(unchanged).then_some(pairs)
}

/// `value` in a type that means what `kept` did, if there is one.
fn as_type(value: Expr, kept: &DataType, change: &str) -> Result<Expr> {
    let present = value.data_type.clone();
    if is_same_kind(kept, &present) {
        return cast(value, &common_type(kept, &present).unwrap_or(present));
    }
    if let (DataType::Struct(fields), DataType::Struct(_)) = (kept, &present) {
        let mut args = vec![];
        for Field { name, data_type } in fields.iter() {
            args.extend([string(name), as_type(mr_expr::field(value.clone(), name)?, data_type, change)?]);
        }
        return only_if(not(is_null(value)?)?, mr_expr::call("named_struct", args)?);
    }
    if kept.is_nested() || present.is_nested() {
        return if extends(&present, kept) { Ok(value) } else { Err(Error::invalid(change)) };
    }
    let converted = cast(value.clone(), kept)?;
    if *kept == DataType::String {
        return Ok(converted);
    }
    let is_exact = Expr::or([is_null(value.clone())?, binary("=", converted.clone(), value)?]);
    provided(is_exact, &format!("{change}, and has a value that an older view cannot hold; {REDEFINE}"), converted)
}

/// Whether values of the two types sort, compare and add up alike.
pub(super) fn is_same_kind(a: &DataType, b: &DataType) -> bool {
    match (a, b) {
        (DataType::Array(a), DataType::Array(b)) => is_same_kind(a, b),
        (DataType::Map(a_key, a), DataType::Map(b_key, b)) => is_same_kind(a_key, b_key) && is_same_kind(a, b),
        (DataType::Struct(a), DataType::Struct(b)) => a.len() == b.len() && starts_with(a, b, is_same_kind),
        _ => a == b || *a == DataType::Void || (a.is_numeric() && b.is_numeric()) || (a.is_text() && b.is_text()),
    }
}

/// Whether `present` differs in kind from `kept` only by fields at the end of its structs.
fn extends(present: &DataType, kept: &DataType) -> bool {
    match (present, kept) {
        (DataType::Array(a), DataType::Array(b)) => extends(a, b),
        (DataType::Map(a_key, a), DataType::Map(b_key, b)) => is_same_kind(a_key, b_key) && extends(a, b),
        (DataType::Struct(a), DataType::Struct(b)) => starts_with(a, b, extends),
        _ => is_same_kind(kept, present),
    }
}

fn starts_with(fields: &[Field], first: &[Field], fits: fn(&DataType, &DataType) -> bool) -> bool {
    let agree = |(a, b): (&Field, &Field)| a.name.eq_ignore_ascii_case(&b.name) && fits(&a.data_type, &b.data_type);
    fields.len() >= first.len() && fields.iter().zip(first).all(agree)
}
