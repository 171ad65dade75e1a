//! Subqueries in expressions, which all become joins.
//!
//! |Written|Plan|
//! |---|---|
//! |`EXISTS` or `IN` as a term of WHERE or HAVING|Semi join|
//! |`NOT EXISTS` as such a term|Anti join|
//! |`NOT IN` as such a term|Anti join, and a count of the subquery's rows and NULLs|
//! |Any other|Left join with an aggregate of the subquery, which has at most one row for each outer row|
//!
//! `x IN (…)` is NULL, not false, when nothing matches but `x` or a candidate is NULL. Putting that into the join's
//! condition would leave it without a key, so the NULLs are counted apart.

use std::collections::{HashMap, HashSet};
use std::mem;

use itertools::Itertools;
use mr_core::{DataType, Error, Result};
use mr_expr::{AggregateCall, Expr, aggregate};
use mr_syntax::Span;
use mr_syntax::ast;

use super::copy::try_for_each_expr;
use super::decorrelate::{Decorrelator, Lifted};
use super::expression::{binary, is_null, not, only_if, provided};
use super::from::one_row;
use super::limits::check_height;
use super::literal::{bigint, int};
use super::names::Clause;
use super::{At, Binder, invalid};
use crate::plan::{ColumnId, JoinKind, Node, Plan};

/// What an expression asks of a subquery.
pub(super) enum Question {
    Exists,
    /// Whether these values are among its rows.
    In(Vec<Expr>),
    /// The value in its only row.
    Value,
}

pub(super) enum Subquery {
    Waiting(Box<Waiting>),
    /// It has been joined in, and this is the answer.
    Joined(Expr),
}

pub(super) struct Waiting {
    question: Question,
    plan: Plan,
    columns: Vec<Expr>,
    span: Span,
}

impl Subquery {
    pub fn try_for_each_expr(&mut self, visit: &mut dyn FnMut(&mut Expr) -> Result<()>) -> Result<()> {
        match self {
            Self::Joined(answer) => visit(answer),
            Self::Waiting(waiting) => {
                if let Question::In(values) = &mut waiting.question {
                    values.iter_mut().try_for_each(&mut *visit)?;
                }
                try_for_each_expr(&mut waiting.plan, visit)
            }
        }
    }
}

impl Binder<'_> {
    /// Binds a subquery and sets it aside. The result is the column that stands in for its answer.
    pub(super) fn subquery(&mut self, mut question: Question, query: &ast::Query, span: Span) -> Result<Expr> {
        if self.block().clause == Clause::Standalone {
            return Err(invalid("a subquery cannot stand here", span));
        }
        let relation = self.query(query)?;
        let columns: Vec<_> = relation.outputs.iter().map(|output| self.columns.expr(output.id)).collect();
        let (wanted, data_type) = match &mut question {
            Question::Exists => (columns.len(), DataType::Boolean),
            Question::Value => (1, columns[0].data_type.clone()),
            Question::In(values) => {
                if values.len() > 1 && matches!(columns.as_slice(), [only] if only.data_type.is_nested()) {
                    *values = vec![mr_expr::call("struct", mem::take(values))?];
                }
                equalities(values, &columns)?;
                (values.len(), DataType::Boolean)
            }
        };
        if columns.len() != wanted {
            return Err(invalid(format!("the subquery has {} columns, but needs {wanted}", columns.len()), query.span));
        }
        let id = self.columns.add("subquery", data_type);
        self.subqueries
            .insert(id, Subquery::Waiting(Box::new(Waiting { question, plan: relation.plan, columns, span })));
        Ok(self.columns.expr(id))
    }

    pub(super) fn has_subquery(&self, expr: &Expr) -> bool {
        expr.any(&mut |part| part.as_column().is_some_and(|id| self.subqueries.contains_key(&id)))
    }

    /// The rows of `plan` for which all of `terms` hold. Those without subqueries go first, to leave less to join.
    pub(super) fn filter(&mut self, plan: Plan, terms: Vec<Expr>) -> Result<Plan> {
        let (with_subquery, plain): (Vec<_>, Vec<_>) = terms.into_iter().partition(|term| self.has_subquery(term));
        let mut plan = plan.filtered(plain);
        let mut others = vec![];
        for term in with_subquery {
            let negated = term.is_call("not");
            let id = if negated { term.args[0].as_column() } else { term.as_column() };
            let is_test = |id: &ColumnId| matches!(&self.subqueries[id], Subquery::Waiting(waiting) if !matches!(waiting.question, Question::Value));
            match id
                .filter(is_test)
                .and_then(|id| self.subqueries.insert(id, Subquery::Joined(Expr::boolean(!negated))))
            {
                Some(Subquery::Waiting(waiting)) => {
                    let span = waiting.span;
                    plan = self.semi_join(plan, *waiting, negated).at(span)?;
                }
                _ => others.push(term),
            }
        }
        for mut term in others {
            plan = self.attach_subqueries(plan, [&mut term])?.filtered(vec![term]);
        }
        Ok(plan)
    }

    /// Joins in the subqueries of `exprs`, and makes those read the answers.
    pub(super) fn attach_subqueries<'e>(
        &mut self,
        mut plan: Plan,
        exprs: impl IntoIterator<Item = &'e mut Expr>,
    ) -> Result<Plan> {
        if self.subqueries.is_empty() {
            return Ok(plan);
        }
        for expr in exprs {
            for id in expr.columns() {
                plan = self.attach(plan, id)?;
            }
            self.read_answers(expr);
        }
        Ok(plan)
    }

    /// The same for the ON of an outer or semi join, where each subquery must make do with the columns of one side.
    pub(super) fn attach_to_sides(&mut self, left: &mut Plan, right: &mut Plan, terms: &mut [Expr]) -> Result<()> {
        let [in_left, in_right] = [&left, &right].map(|side| side.output().into_iter().collect::<HashSet<_>>());
        for term in terms {
            for id in term.columns() {
                let Some(subquery) = self.subqueries.get_mut(&id) else { continue };
                let mut read = vec![];
                subquery.try_for_each_expr(&mut |expr| {
                    read.extend(expr.columns());
                    Ok(())
                })?;
                let side = match [&in_left, &in_right].map(|side| read.iter().any(|id| side.contains(id))) {
                    [true, false] => &mut *left,
                    [false, _] => &mut *right,
                    [true, true] => {
                        return Err(Error::invalid("a subquery in this join's ON can read only one of its sides"));
                    }
                };
                *side = self.attach(mem::replace(side, one_row().plan), id)?;
            }
            self.read_answers(term);
        }
        Ok(())
    }

    fn read_answers(&self, expr: &mut Expr) {
        expr.replace(&mut |part| match self.subqueries.get(&part.as_column()?)? {
            Subquery::Joined(answer) => Some(answer.clone()),
            Subquery::Waiting(_) => None,
        });
    }

    /// Joins in the subquery that `id` stands for, if there is one waiting.
    fn attach(&mut self, plan: Plan, id: ColumnId) -> Result<Plan> {
        let (plan, answer) = match self.subqueries.remove(&id) {
            None => return Ok(plan),
            Some(Subquery::Joined(answer)) => (plan, answer),
            Some(Subquery::Waiting(waiting)) => {
                let span = waiting.span;
                self.answer(plan, *waiting).at(span)?
            }
        };
        self.subqueries.insert(id, Subquery::Joined(answer));
        Ok(plan)
    }

    fn semi_join(&mut self, mut outer: Plan, mut subquery: Waiting, negated: bool) -> Result<Plan> {
        let mut on = vec![];
        let mut unknown = None;
        if let Question::In(values) = &mut subquery.question {
            outer = self.settle(outer, values)?;
            on = equalities(values, &subquery.columns)?;
            unknown =
                negated.then(|| self.copy(&subquery.plan, &subquery.columns)).transpose()?.map(|copy| (copy, values));
        }
        let Lifted { plan: mut inner, terms } =
            Decorrelator::new(self, &outer, &mut subquery.plan)?.lift(subquery.plan)?;
        on.extend(terms);
        if on.is_empty() {
            inner = inner.then(Node::Limit { offset: 0, rows: 1 });
        }
        let mut plan = outer.join(inner, if negated { JoinKind::Anti } else { JoinKind::Semi }, on);
        if let Some(((inner, columns), values)) = unknown {
            let (joined, is_unknown) = self.may_match_by_null(plan, inner, values, &columns)?;
            plan = joined.filtered(vec![not(is_unknown)?]);
        }
        check_height(&plan).map(|()| plan)
    }

    /// Joins `subquery` to `outer` without adding or losing a row, and gives the answer for each.
    fn answer(&mut self, outer: Plan, subquery: Waiting) -> Result<(Plan, Expr)> {
        let Waiting { question, plan: inner, mut columns, .. } = subquery;
        match question {
            Question::Exists => self.exists(outer, inner),
            Question::In(mut values) => {
                let outer = self.settle(outer, &mut values)?;
                let (copy, copied_columns) = self.copy(&inner, &columns)?;
                let (plan, is_found) = self.exists(outer, inner.filtered(equalities(&values, &columns)?))?;
                let (plan, is_unknown) = self.may_match_by_null(plan, copy, &values, &copied_columns)?;
                let branches = vec![(is_found, Expr::boolean(true)), (is_unknown, Expr::null(DataType::Boolean))];
                Ok((plan, mr_expr::case(branches, Some(Expr::boolean(false)))?))
            }
            Question::Value if is_single_row(&inner) => {
                let (plan, row, conditions) = self.single_row(outer, inner)?;
                let value = substituted(columns.remove(0), &row);
                Ok((plan, if conditions.is_empty() { value } else { only_if(Expr::and(conditions), value)? }))
            }
            Question::Value => {
                // Any aggregate that keeps a lone value will do. `max` is the cheapest, but maps have no order.
                let max = aggregate::call("max", columns.clone(), false);
                let is_list = max.is_err();
                let keep = max.or_else(|_| aggregate::call("collect_list", columns, false))?;
                let (plan, [rows, kept]) = self.summarise(outer, inner, [count(vec![])?, keep])?;
                let value = if is_list { binary("index", kept, int(0))? } else { kept };
                let message = "a subquery that stands for one value gave more than one row";
                Ok((plan, provided(binary("<=", rows, bigint(1))?, message, value)?))
            }
        }
    }

    fn exists(&mut self, outer: Plan, inner: Plan) -> Result<(Plan, Expr)> {
        let (plan, [rows]) = self.summarise(outer, inner, [count(vec![])?])?;
        Ok((plan, binary(">", rows, bigint(0))?))
    }

    /// Whether `values IN (inner)` is NULL, given that no row matches. The answer itself is never NULL.
    fn may_match_by_null(
        &mut self,
        outer: Plan,
        inner: Plan,
        values: &[Expr],
        columns: &[Expr],
    ) -> Result<(Plan, Expr)> {
        let mut equalities = equalities(values, columns)?;
        if let [equality] = equalities.as_mut_slice()
            && equality.is_call("=")
            && let [value, candidate] = equality.args.as_slice()
        {
            // The operands as compared, since a conversion can make NULLs.
            let (plan, [rows, known]) =
                self.summarise(outer, inner, [count(vec![])?, count(vec![candidate.clone()])?])?;
            let null_meets_a_row = Expr::and([is_null(value.clone())?, binary(">", rows.clone(), bigint(0))?]);
            return Ok((plan, Expr::or([binary("<", known, rows)?, null_meets_a_row])));
        }
        self.exists(outer, inner.filtered(vec![is_null(Expr::and(equalities))?]))
    }

    /// Joins in a plan that passes [`is_single_row`]. Gives its columns' values, and when the row is there.
    fn single_row(&mut self, outer: Plan, mut inner: Plan) -> Result<(Plan, HashMap<ColumnId, Expr>, Vec<Expr>)> {
        match inner.node {
            Node::Aggregate { calls, .. } => {
                let (plan, row) = self.join_aggregate(outer, inner.inputs.remove(0), calls)?;
                Ok((plan, row.into_iter().collect(), vec![]))
            }
            Node::Project(items) => {
                let (plan, row, conditions) = self.single_row(outer, inner.inputs.remove(0))?;
                let mut items: Vec<_> = items.into_iter().map(|(id, value)| (id, substituted(value, &row))).collect();
                items.iter_mut().try_for_each(|(_, value)| self.spend_on(value))?;
                Ok((plan, items.into_iter().collect(), conditions))
            }
            Node::Filter(condition) => {
                let (plan, row, mut conditions) = self.single_row(outer, inner.inputs.remove(0))?;
                conditions.push(substituted(condition, &row));
                Ok((plan, row, conditions))
            }
            _ => Ok((outer, HashMap::new(), vec![])),
        }
    }

    /// The values of `calls` over the rows that `inner` has for each row of `outer`.
    fn summarise<const N: usize>(
        &mut self,
        outer: Plan,
        inner: Plan,
        calls: [AggregateCall; N],
    ) -> Result<(Plan, [Expr; N])> {
        let calls = calls.map(|call| (self.columns.add(&call.name, call.data_type.clone()), call));
        let (plan, row) = self.join_aggregate(outer, inner, calls.into())?;
        Ok((plan, row.into_iter().map(|(_, value)| value).collect_array().expect("a value for each call")))
    }

    fn join_aggregate(
        &mut self,
        outer: Plan,
        inner: Plan,
        calls: Vec<(ColumnId, AggregateCall)>,
    ) -> Result<(Plan, Vec<(ColumnId, Expr)>)> {
        let mut aggregate = inner.then(Node::Aggregate { keys: vec![], calls });
        let (Lifted { plan, terms }, row) = Decorrelator::new(self, &outer, &mut aggregate)?.lift_total(aggregate)?;
        let plan = outer.join(plan, if terms.is_empty() { JoinKind::Inner } else { JoinKind::Left }, terms);
        check_height(&plan).map(|()| (plan, row))
    }

    /// Readies the left side of IN to be read more than once: its own subqueries joined, and `rand()` drawn.
    fn settle(&mut self, plan: Plan, values: &mut [Expr]) -> Result<Plan> {
        let plan = self.attach_subqueries(plan, values.iter_mut())?;
        let mut drawn = vec![];
        for value in values.iter_mut().filter(|value| !value.is_deterministic()) {
            let id = self.column_for(value, "value");
            drawn.push((id, mem::replace(value, self.columns.expr(id))));
        }
        Ok(self.extended(plan, drawn))
    }

    fn copy(&mut self, plan: &Plan, columns: &[Expr]) -> Result<(Plan, Vec<Expr>)> {
        let (mut plan, mut columns) = (plan.clone(), columns.to_vec());
        let renaming = self.renew(&mut plan)?;
        columns.iter_mut().for_each(|column| super::copy::rename(column, &renaming));
        Ok((plan, columns))
    }
}

/// Whether `plan` only computes and filters one row: an aggregate's without GROUP BY, or that of a SELECT without FROM.
fn is_single_row(plan: &Plan) -> bool {
    match &plan.node {
        Node::Aggregate { keys, .. } => keys.is_empty(),
        Node::Values { columns, rows } => columns.is_empty() && rows.len() == 1,
        Node::Project(items) => {
            items.iter().all(|(_, value)| value.is_deterministic()) && is_single_row(&plan.inputs[0])
        }
        Node::Filter(_) => is_single_row(&plan.inputs[0]),
        _ => false,
    }
}

fn substituted(mut expr: Expr, values: &HashMap<ColumnId, Expr>) -> Expr {
    expr.replace(&mut |part| values.get(&part.as_column()?).cloned());
    expr
}

fn equalities(values: &[Expr], columns: &[Expr]) -> Result<Vec<Expr>> {
    values.iter().zip(columns).map(|(value, column)| binary("=", value.clone(), column.clone())).collect()
}

fn count(args: Vec<Expr>) -> Result<AggregateCall> {
    aggregate::call("count", args, false)
}
