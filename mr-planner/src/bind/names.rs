//! What a name means, which depends on the clause that it stands in.
//!
//! |Clause|First|Then|
//! |---|---|---|
//! |ORDER, SORT and DISTRIBUTE BY|An alias in the select list|A column of FROM|
//! |HAVING|A GROUP BY key|An alias, then a column|
//! |GROUP BY, and inside an aggregate or window call|A column|An alias|
//! |Any other|A column||
//!
//! Above a GROUP BY, a name that several tables have means the one that is a key, and a window call prefers an alias
//! to a column that no key reads.
//!
//! A name that its own SELECT does not know is looked up in the enclosing ones, from the inside out.

use std::collections::{HashMap, HashSet};
use std::mem;

use itertools::Itertools;
use mr_core::{Error, Result};
use mr_expr::Expr;
use mr_syntax::Span;
use mr_syntax::ast::{self, Ident};

use super::group::Aggregates;
use super::scope::{Scope, ScopeColumn};
use super::window::Windows;
use super::{At, Binder, invalid};
use crate::logical::ColumnId;

/// One SELECT while its expressions are being bound.
#[derive(Default)]
pub(super) struct Block {
    pub scope: Scope,
    pub clause: Clause,
    /// The select list by name. A name has several entries only if they differ.
    pub aliases: HashMap<String, Vec<Expr>>,
    /// Whether some alias is also the name of a different column.
    pub aliases_hide_columns: bool,
    /// The GROUP BY keys, and after HAVING the select list too: what aliases must not change the meaning of.
    pub computed: HashSet<Expr>,
    /// The GROUP BY keys, as far as they can be told before the select list is bound.
    pub keys: Option<Vec<Expr>>,
    /// Where each column was last named outside an aggregate call.
    pub uses: HashMap<ColumnId, Span>,
    pub aggregates: Aggregates,
    pub windows: Windows,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) enum Clause {
    /// VALUES, DEFAULT, TABLESAMPLE, a macro's body and the like.
    #[default]
    Standalone,
    On,
    LateralView,
    Where,
    GroupBy,
    Select,
    Having,
    OrderBy,
    AggregateCall,
    WindowCall,
}

impl Clause {
    pub fn allows_aggregates(self) -> bool {
        matches!(self, Self::Select | Self::Having | Self::OrderBy | Self::WindowCall)
    }

    pub fn allows_windows(self) -> bool {
        matches!(self, Self::Select | Self::OrderBy | Self::WindowCall)
    }

    /// Completes `… cannot stand`.
    pub fn place(self) -> &'static str {
        match self {
            Self::Standalone | Self::Select | Self::OrderBy => "here",
            Self::On => "in ON",
            Self::LateralView => "in LATERAL VIEW",
            Self::Where => "in WHERE",
            Self::GroupBy => "in GROUP BY",
            Self::Having => "in HAVING",
            Self::AggregateCall => "inside an aggregate call",
            Self::WindowCall => "inside a window call",
        }
    }
}

impl Block {
    pub fn add_alias(&mut self, name: &str, value: &Expr) {
        let values = self.aliases.entry(name.into()).or_default();
        if values.len() < 2 && !values.contains(value) {
            values.push(value.clone());
        }
        self.aliases_hide_columns |= value.as_column().is_none() && self.scope.has_name(name);
    }

    fn alias(&self, name: &Ident) -> Result<Option<&Expr>> {
        match self.aliases.get(&name.name).map(Vec::as_slice) {
            None => Ok(None),
            Some([value]) => Ok(Some(value)),
            Some(_) => Err(invalid(format!("the select list has several columns named `{name}`"), name.span)
                .with_help("put its table in front, or give the columns different aliases")),
        }
    }

    fn column(&self, database: Option<&Ident>, table: Option<&Ident>, name: &Ident) -> Result<Option<&Expr>> {
        let [database, table] = [database, table].map(|part| part.map(|part| part.name.as_str()));
        Ok(self.scope.find(database, table, name)?.map(|position| &self.scope.columns()[position].value))
    }

    fn bare_name(&self, name: &Ident) -> Result<Option<&Expr>> {
        let column = self.column(None, None, name).or_else(|ambiguity| self.key_named(name).map(Some).ok_or(ambiguity));
        let prefers_alias = match self.clause {
            Clause::OrderBy => true,
            Clause::Having => !matches!(column, Ok(Some(column)) if self.computed.contains(column)),
            Clause::WindowCall => !matches!(column, Ok(Some(column)) if self.outlives_grouping(column)),
            Clause::GroupBy | Clause::AggregateCall => !matches!(column, Ok(Some(_))),
            _ => false,
        };
        if prefers_alias && self.aliases.contains_key(&name.name) { self.alias(name) } else { column }
    }

    /// The one column of this name that is a key, in a clause that sees groups.
    fn key_named(&self, name: &Ident) -> Option<&Expr> {
        let keys = self.keys.as_ref().filter(|_| self.clause.allows_aggregates())?;
        let named = self.scope.named(None, None, &name.name).map(|position| &self.scope.columns()[position].value);
        named.filter(|value| keys.contains(value)).all_equal_value().ok()
    }

    fn outlives_grouping(&self, column: &Expr) -> bool {
        self.keys.as_ref().is_none_or(|keys| keys.iter().any(|key| key.any(&mut |part| part == column)))
    }

    /// The column that `path` starts with, and how many parts of it name the column; the others are struct fields.
    fn resolve(&self, path: &[&Ident]) -> Result<Option<(&Expr, usize)>> {
        if let [table, name, ..] = path
            && let Some(column) = self.column(None, Some(table), name)?
        {
            return Ok(Some((column, 2)));
        }
        if let [database, table, name, ..] = path
            && let Some(column) = self.column(Some(database), Some(table), name)?
        {
            return Ok(Some((column, 3)));
        }
        let column = self.bare_name(path[0])?;
        Ok(column.filter(|column| path.len() == 1 || column.data_type.is_nested()).map(|column| (column, 1)))
    }
}

impl Binder<'_> {
    pub(super) fn block(&mut self) -> &mut Block {
        self.blocks.last_mut().expect("expressions are bound inside a block")
    }

    /// Runs `bind` with `block` as the innermost SELECT, and hands the block back.
    pub(super) fn in_block<T>(&mut self, block: &mut Block, bind: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        self.blocks.push(mem::take(block));
        let bound = bind(self);
        *block = self.blocks.pop().expect("pushed above");
        bound
    }

    /// The same for a lone clause that sees `scope`.
    pub(super) fn in_scope<T>(
        &mut self,
        scope: &mut Scope,
        clause: Clause,
        bind: impl FnOnce(&mut Self) -> Result<T>,
    ) -> Result<T> {
        let mut block = Block { scope: mem::take(scope), clause, ..Block::default() };
        let bound = self.in_block(&mut block, bind);
        *scope = block.scope;
        bound
    }

    pub(super) fn in_clause<T>(&mut self, clause: Clause, bind: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        let before = mem::replace(&mut self.block().clause, clause);
        let bound = bind(self);
        self.block().clause = before;
        bound
    }

    /// An expression outside any SELECT.
    pub(super) fn standalone(&mut self, expr: &ast::Expr) -> Result<Expr> {
        self.in_block(&mut Block::default(), |binder| binder.expr(expr))
    }

    /// Binds `[[database.]table.]column[.field…]`.
    pub(super) fn path(&mut self, path: &[&Ident]) -> Result<Expr> {
        let in_aggregate = self.block().clause == Clause::AggregateCall;
        for block in self.blocks.iter_mut().rev() {
            let Some((value, parts)) = block.resolve(path)? else { continue };
            let value = value.clone();
            if let Some(id) = value.as_column().filter(|_| !in_aggregate && block.clause.allows_aggregates()) {
                block.uses.insert(id, path[0].span.to(path[parts - 1].span));
            }
            self.sources.check_readable(&value)?;
            self.spend_on(&value)?;
            return path[parts..]
                .iter()
                .try_fold(value, |base, field| mr_expr::field(base, &field.name).at(field.span));
        }
        match path {
            [name] if name.name == "grouping__id" => self.grouping_call(None, name.span),
            _ => Err(self.unknown(path)),
        }
    }

    /// The columns of `*` or `table.*`.
    pub(super) fn star(&mut self, table: Option<&Ident>, span: Span) -> Result<Vec<ScopeColumn>> {
        self.star_where(table, span, |_| Ok(true))
    }

    /// Those of them whose names are `wanted`.
    pub(super) fn star_where(
        &mut self,
        table: Option<&Ident>,
        span: Span,
        wanted: impl Fn(&str) -> Result<bool>,
    ) -> Result<Vec<ScopeColumn>> {
        let block = self.block();
        let columns: Vec<_> = block.scope.star(table.map(|table| table.name.as_str())).cloned().collect();
        block.uses.extend(columns.iter().filter_map(|column| Some((column.value.as_column()?, span))));
        match table {
            Some(table) if columns.is_empty() => return Err(self.unknown_table(table)),
            None if columns.is_empty() => return Err(invalid("`*` needs a FROM clause", span)),
            _ => self.spend(columns.len())?,
        }
        let mut chosen = vec![];
        for column in columns {
            if wanted(&column.name)? {
                self.sources.check_readable(&column.value)?;
                chosen.push(column);
            }
        }
        Ok(chosen)
    }

    fn unknown(&self, path: &[&Ident]) -> Error {
        let scopes = || self.blocks.iter().rev().map(|block| &block.scope);
        let columns = |table| scopes().flat_map(move |scope| scope.star(table)).map(|column| &column.name);
        let is_table = |name: &Ident| scopes().any(|scope| scope.has_table(&name.name));
        match path {
            [table, name, ..] | [_, table, name, ..] if is_table(table) => {
                invalid(format!("`{table}` has no column `{name}`"), name.span)
                    .suggest(&name.name, columns(Some(&table.name)))
            }
            [column, field, ..] if scopes().any(|scope| scope.has_name(&column.name)) => {
                invalid(format!("the column `{column}` is not a struct, so it has no field `{field}`"), field.span)
            }
            [table, _, ..] => self.unknown_table(table),
            _ => {
                let name = path[0];
                let aliases = self.blocks.last().into_iter().flat_map(|block| block.aliases.keys());
                let error = invalid(format!("unknown column `{name}`"), name.span);
                if aliases.clone().any(|alias| *alias == name.name) {
                    error.with_help(
                        "an alias cannot be used in its own select list; repeat the expression, or use a subquery",
                    )
                } else if is_table(name) {
                    error.with_help(format!("`{name}` is a table; `{name}.*` gives its columns"))
                } else {
                    error.suggest(&name.name, aliases.chain(columns(None)))
                }
            }
        }
    }

    fn unknown_table(&self, table: &Ident) -> Error {
        let tables: Vec<_> = self.blocks.iter().rev().flat_map(|block| block.scope.tables()).collect();
        let error = invalid(format!("unknown table alias `{table}`"), table.span);
        if tables.is_empty() {
            return error;
        }
        error.with_help(format!("the tables here are `{}`", tables.join("`, `"))).suggest(&table.name, tables)
    }
}
