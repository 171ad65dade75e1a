//! ORDER BY, DISTRIBUTE BY, SORT BY and LIMIT.

use itertools::Itertools;
use mr_core::Result;
use mr_core::key::Order;
use mr_core::settings::{GROUP_AND_ORDER_BY_POSITION, ORDER_BY_POSITION, STRICT_ORDER_BY, Setting};
use mr_expr::Expr;
use mr_syntax::ast::{self, ExprKind, Literal};

use super::names::{Block, Clause};
use super::select::Item;
use super::{At, Binder, Relation, invalid};
use crate::logical::Node;

/// How a query's rows are to be arranged.
#[derive(Default)]
pub(super) struct Arrangement {
    distribute: Vec<Key>,
    /// ORDER BY's keys or SORT BY's.
    sort: Vec<(Key, Order)>,
}

enum Key {
    /// A column of the result, by position.
    Output(usize),
    Other(Expr),
}

impl Arrangement {
    pub fn is_empty(&self) -> bool {
        self.distribute.is_empty() && self.sort.is_empty()
    }

    pub fn exprs_mut(&mut self) -> impl Iterator<Item = &mut Expr> {
        self.distribute.iter_mut().chain(self.sort.iter_mut().map(|(key, _)| key)).filter_map(|key| match key {
            Key::Output(_) => None,
            Key::Other(expr) => Some(expr),
        })
    }
}

pub(super) fn order(key: &ast::SortKey) -> Order {
    Order { descending: key.descending, nulls_first: key.nulls_first }
}

impl Binder<'_> {
    /// Binds the keys of `query` in the present block, whose select list is `items`.
    pub(super) fn arrangement(&mut self, query: &ast::Query, items: &[Item]) -> Result<Arrangement> {
        let mut arrangement = Arrangement::default();
        if !has_keys(query) {
            return Ok(arrangement);
        }
        let block = self.block();
        block.clause = Clause::OrderBy;
        block.computed.extend(items.iter().map(|item| item.value.clone()));
        let positions = items.iter().enumerate().map(|(position, item)| (&item.name, position)).into_group_map();
        let key = |binder: &mut Self, expr: &ast::Expr| match &expr.kind {
            ExprKind::Name(name) if let Some(&[position]) = positions.get(&name.name).map(Vec::as_slice) => {
                Ok(Key::Output(position))
            }
            _ => binder.expr(expr).map(Key::Other),
        };
        for expr in &query.distribute_by {
            arrangement.distribute.push(key(self, expr)?);
        }
        for sort_key in &query.sort_by {
            arrangement.sort.push((key(self, &sort_key.expr)?, order(sort_key)));
        }
        for sort_key in &query.order_by {
            let bound = match self.position(&sort_key.expr, items, "ORDER BY", &ORDER_BY_POSITION)? {
                Some(position) => Key::Output(position),
                None => key(self, &sort_key.expr)?,
            };
            arrangement.sort.push((bound, order(sort_key)));
        }
        Ok(arrangement)
    }

    /// The place in the select list that `expr` stands for, if it is a number and `setting` lets it.
    pub(super) fn position(
        &mut self,
        expr: &ast::Expr,
        items: &[Item],
        clause: &str,
        setting: &Setting<bool>,
    ) -> Result<Option<usize>> {
        let ExprKind::Literal(Literal::Int(number)) = expr.kind else { return Ok(None) };
        let settings = self.context.settings;
        if !settings.get(setting) && !settings.get(&GROUP_AND_ORDER_BY_POSITION) {
            let name = setting.declaration.name;
            self.warn(format!("the number in {clause} {number} is a constant; set {name}=true to make it a position"));
            return Ok(None);
        }
        match usize::try_from(number) {
            Ok(number) if (1..=items.len()).contains(&number) => Ok(Some(number - 1)),
            _ => {
                Err(invalid(format!("{clause} {number} is no position in a select list of {}", items.len()), expr.span))
            }
        }
    }

    /// Arranges rows whose keys can name only the result's columns, such as those of a UNION.
    pub(super) fn arrange_outputs(&mut self, mut relation: Relation, query: &ast::Query) -> Result<Relation> {
        let mut arrangement = Arrangement::default();
        if has_keys(query) {
            let item = |output: &super::Output| Item {
                name: output.name.clone(),
                table: None,
                value: self.columns.expr(output.id),
            };
            let items: Vec<_> = relation.outputs.iter().map(item).collect();
            let mut block = Block { scope: self.scope_of(&relation.outputs, None, None), ..Block::default() };
            arrangement = self.in_block(&mut block, |binder| binder.arrangement(query, &items))?;
            arrangement
                .exprs_mut()
                .try_for_each(|key| block.refuse_stand_ins(key, Clause::Standalone))
                .at(query.span)?;
            relation.plan = self.attach_subqueries(relation.plan, arrangement.exprs_mut())?;
        }
        self.arrange(relation, arrangement, query)
    }

    pub(super) fn arrange(
        &mut self,
        relation: Relation,
        arrangement: Arrangement,
        query: &ast::Query,
    ) -> Result<Relation> {
        let Relation { mut plan, outputs } = relation;
        let expr = |key| match key {
            Key::Output(position) => self.columns.expr(outputs[position].id),
            Key::Other(expr) => expr,
        };
        let by: Vec<_> = arrangement.distribute.into_iter().map(expr).collect();
        let sort: Vec<_> = arrangement.sort.into_iter().map(|(key, order)| (expr(key), order)).collect();
        if let Some(first) = query.order_by.first() {
            if query.limit.is_none() {
                let allowed =
                    self.context.settings.check_strict(&STRICT_ORDER_BY, "ORDER BY without a LIMIT", "add one");
                allowed.map_err(|error| error.at(first.expr.span.range()))?;
            }
            plan = plan.then(Node::Sort(sort));
        } else if has_keys(query) {
            plan = plan.then(Node::Distribute { by, sort });
        }
        if let Some(limit) = query.limit {
            plan = plan.then(Node::Limit { offset: limit.offset, rows: limit.count });
        }
        Ok(Relation { plan, outputs })
    }
}

fn has_keys(query: &ast::Query) -> bool {
    !(query.order_by.is_empty() && query.distribute_by.is_empty() && query.sort_by.is_empty())
}
