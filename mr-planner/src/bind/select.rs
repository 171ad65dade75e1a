//! One SELECT. Its clauses take effect in this order:
//!
//! ```text
//! FROM → WHERE → GROUP BY → HAVING → windows → select list → DISTINCT → ORDER BY → LIMIT
//! ```

use std::collections::{HashMap, HashSet};
use std::rc::Rc;

use itertools::Itertools;
use mr_core::settings::{COLUMN_NAME_PREFIX, QUOTED_IDENTIFIERS, QuotedIdentifiers};
use mr_core::{Error, Result};
use mr_expr::{Expr, GeneratorCall};
use mr_java::regex::{Groups, Regex};
use mr_syntax::ast::{self, ExprKind};

use super::arrange::Arrangement;
use super::expression::path;
use super::from::one_row;
use super::group::{Grouping, replace_computed};
use super::names::{Block, Clause};
use super::scope::ScopeColumn;
use super::{At, Binder, Output, Relation, invalid};
use crate::logical::{ColumnId, Node, Plan};

/// A column of the select list.
pub(super) struct Item {
    pub name: String,
    pub table: Option<Rc<str>>,
    pub value: Expr,
}

/// The clauses of a SELECT, as expressions over the columns of FROM and those that stand in for calls.
#[derive(Default)]
struct Clauses {
    filter: Vec<Expr>,
    grouping: Option<Grouping>,
    having: Vec<Expr>,
    items: Vec<Item>,
    /// In place of `items`, when the select list is one table function.
    generator: Option<GeneratorCall>,
    arrangement: Arrangement,
}

impl Clauses {
    /// What is computed after HAVING.
    fn results(&mut self) -> impl Iterator<Item = &mut Expr> {
        let args = self.generator.iter_mut().flat_map(|call| &mut call.args);
        self.items.iter_mut().map(|item| &mut item.value).chain(args).chain(self.arrangement.exprs_mut())
    }
}

impl Binder<'_> {
    /// Binds `select` with the ORDER BY and LIMIT of `query`, whose body it is.
    pub(super) fn select(&mut self, select: &ast::Select, query: &ast::Query) -> Result<Relation> {
        let rows = match &select.from {
            Some(from) => self.bind_from(from, &select.hints)?,
            None => one_row(),
        };
        let mut block = Block { scope: rows.scope, ..Block::default() };
        block.windows.name(&select.windows)?;
        let mut clauses = self.in_block(&mut block, |binder| binder.clauses(select, query))?;

        let mut plan = self.filter(rows.plan, std::mem::take(&mut clauses.filter))?;
        let mut having = std::mem::take(&mut clauses.having);
        let grouping = clauses.grouping.take();
        if grouping.is_some() || select.having.is_some() || !block.aggregates.is_empty() {
            let readers = clauses.results().chain(&mut having).collect();
            plan = self.group(plan, grouping.unwrap_or_default(), &mut block, readers)?;
        }
        plan = self.filter(plan, having)?;
        plan = self.add_windows(plan, block.windows)?;
        plan = self.attach_subqueries(plan, clauses.results())?;

        let relation = match (&select.transform, clauses.generator) {
            (Some(transform), _) => self.transform(plan, clauses.items, transform).at(transform.span)?,
            (None, Some(call)) => self.generate(plan, call, false, &select.items[0].aliases)?,
            (None, None) => {
                let mut arrangement = clauses.arrangement;
                let relation = self.project(plan, clauses.items, select.distinct, &mut arrangement, &block.uses)?;
                return self.arrange(relation, arrangement, query);
            }
        };
        let relation = if select.distinct { self.distinct(relation) } else { relation };
        self.arrange_outputs(relation, query)
    }

    fn clauses(&mut self, select: &ast::Select, query: &ast::Query) -> Result<Clauses> {
        let terms = |binder: &mut Self, clause, condition: &Option<ast::Expr>| match condition {
            Some(condition) => binder.in_clause(clause, |binder| binder.condition(condition)).map(Expr::into_conjuncts),
            None => Ok(vec![]),
        };
        let mut clauses = Clauses { filter: terms(self, Clause::Where, &select.filter)?, ..Clauses::default() };

        self.block().keys = select.group_by.as_ref().map(|group_by| self.foreseen_keys(group_by, &select.items));
        self.block().clause = Clause::Select;
        match select.items.as_slice() {
            [ast::SelectItem { expr: ast::Expr { kind: ExprKind::Call(call), .. }, .. }]
                if select.transform.is_none() && self.is_generator_call(call) =>
            {
                clauses.generator = Some(self.generator_call(call)?);
            }
            items => clauses.items = self.items(items)?,
        }
        if let Some(group_by) = &select.group_by {
            let grouping = self.in_clause(Clause::GroupBy, |binder| binder.grouping(group_by, &clauses.items))?;
            self.block().computed.extend(grouping.keys.iter().cloned());
            clauses.grouping = Some(grouping);
        }
        clauses.having = terms(self, Clause::Having, &select.having)?;
        if let Some(having) = &select.having {
            clauses
                .having
                .iter()
                .try_for_each(|term| self.block().refuse_stand_ins(term, Clause::Having))
                .at(having.span)?;
        }
        if select.transform.is_none() && clauses.generator.is_none() {
            clauses.arrangement = self.arrangement(query, &clauses.items)?;
        }
        Ok(clauses)
    }

    fn items(&mut self, list: &[ast::SelectItem]) -> Result<Vec<Item>> {
        let mut items = vec![];
        for (position, item) in list.iter().enumerate() {
            let first = items.len();
            match (self.spread(&item.expr)?, item.aliases.as_slice()) {
                (Some(columns), []) => {
                    items.extend(columns.into_iter().map(|ScopeColumn { name, table, value, .. }| Item {
                        name,
                        table,
                        value,
                    }));
                }
                (Some(_), [alias, ..]) => return Err(invalid("several columns cannot share one alias", alias.span)),
                (None, aliases) => {
                    let value = self.expr(&item.expr)?;
                    let (table, name) = match aliases {
                        [] => self.default_name(&item.expr, position),
                        [alias] => (None, alias.name.clone()),
                        [_, second, ..] => {
                            return Err(invalid("only a table function takes several aliases", second.span));
                        }
                    };
                    items.push(Item { name, table, value });
                }
            }
            items[first..].iter().for_each(|item| self.block().add_alias(&item.name, &item.value));
        }
        Ok(items)
    }

    /// The columns of `*`, `table.*` or a pattern in backticks; `None` for any other expression.
    fn spread(&mut self, expr: &ast::Expr) -> Result<Option<Vec<ScopeColumn>>> {
        if let ExprKind::Star { table } = &expr.kind {
            return self.star(table.as_ref(), expr.span).map(Some);
        }
        let (table, pattern) = match path(expr).as_deref() {
            Some(&[pattern]) => (None, pattern),
            Some(&[table, pattern]) if self.block().scope.has_table(&table.name) => (Some(table), pattern),
            _ => return Ok(None),
        };
        let is_word = pattern.name.chars().all(|letter| letter.is_alphanumeric() || letter == '_');
        if is_word || !pattern.quoted || self.context.settings.get(&QUOTED_IDENTIFIERS) != QuotedIdentifiers::None {
            return Ok(None);
        }
        let failed = |error| invalid(format!("{error}"), pattern.span);
        let regex = Regex::new(&pattern.name).map_err(failed)?;
        let matches = |name: &str| regex.matches(name.as_bytes(), &mut Groups::default()).map_err(failed);
        let matching = self.star_where(table, expr.span, matches)?;
        if matching.is_empty() {
            return Err(invalid(format!("no column matches the pattern `{pattern}`"), pattern.span));
        }
        Ok(Some(matching))
    }

    /// The table and name that Hive gives to a select item without an alias.
    fn default_name(&mut self, expr: &ast::Expr, position: usize) -> (Option<Rc<str>>, String) {
        match &expr.kind {
            ExprKind::Name(name) => (None, name.name.clone()),
            ExprKind::Field { base, name } => match &base.kind {
                ExprKind::Name(table) if self.block().scope.has_table(&table.name) => {
                    (Some(table.name.as_str().into()), name.name.clone())
                }
                _ => (None, name.name.clone()),
            },
            ExprKind::Call(call) if call.over.is_some() => {
                (None, format!("{}_window_{}", call.name, self.block().windows.last_number()))
            }
            _ => (None, format!("{}{position}", self.context.settings.get(&COLUMN_NAME_PREFIX))),
        }
    }

    /// Computes the select list, and makes `arrangement` read its results. What else that reads is passed on unlisted.
    fn project(
        &mut self,
        plan: Plan,
        items: Vec<Item>,
        distinct: bool,
        arrangement: &mut Arrangement,
        uses: &HashMap<ColumnId, mr_syntax::Span>,
    ) -> Result<Relation> {
        let available: HashSet<_> = plan.output().into_iter().collect();
        let mut passed = HashSet::new();
        let (mut outputs, mut columns) = (vec![], vec![]);
        for Item { name, table, value } in items {
            // A column under its own name keeps its id, so `SELECT id, *` has one `id` twice and not two.
            let own =
                value.as_column().filter(|&id| !distinct && available.contains(&id) && self.columns[id].name == name);
            let id = own.unwrap_or_else(|| self.columns.add(&name, value.data_type.clone()));
            outputs.push(Output { name, table, id });
            if passed.insert(id) {
                columns.push((id, value));
            }
        }

        if !arrangement.is_empty() {
            let computed = columns.iter().rev().map(|(id, value)| (value, *id)).collect();
            arrangement.exprs_mut().for_each(|key| replace_computed(key, &computed));
        }
        let read = arrangement.exprs_mut().flat_map(|key| key.columns());
        let unlisted: Vec<_> = read.filter(|id| available.contains(id) && !passed.contains(id)).unique().collect();
        if !distinct {
            columns.extend(self.passing(unlisted));
            return Ok(Relation { plan: plan.then(Node::Project(columns)), outputs });
        }
        if let Some(id) = unlisted.first() {
            let name = &self.columns[*id].name;
            let error =
                Error::invalid(format!("SELECT DISTINCT cannot be ordered by `{name}`, which it does not select"));
            return Err(uses.get(id).into_iter().fold(error, |error, span| error.at(span.range())));
        }
        Ok(Relation { plan: plan.then(Node::Aggregate { keys: columns, calls: vec![] }), outputs })
    }
}
