//! The join that answers a subquery.
//!
//! |Written|Plan|
//! |---|---|
//! |`EXISTS` or `IN` as a term of WHERE or HAVING|Semi join|
//! |`NOT EXISTS` as such a term|Anti join|
//! |`NOT IN` as such a term|Anti join, and a count of the subquery's rows and NULLs|
//! |The same with several columns|Anti join on no column being known to differ|
//! |Any other|Left join with an aggregate of the subquery, which has at most one row for each outer row|
//!
//! `x IN (…)` is NULL, not false, when nothing matches but `x` or a candidate is NULL. Putting that into the join's
//! condition would leave it without a key, so the NULLs are counted apart. Counts cannot tell as much
//! about several columns, where the join's range index stands in for the key.

use std::collections::HashMap;
use std::mem;

use itertools::Itertools;
use mr_core::{DataType, Result};
use mr_expr::{AggregateCall, Expr, aggregate};

use super::Binder;
use super::decorrelate::{Decorrelator, Lifted};
use super::expression::{binary, is_null, not, only_if, provided};
use super::limits::check_height;
use super::literal::{bigint, int};
use super::subquery::{Question, Waiting};
use crate::logical::{ColumnId, JoinKind, Node, Plan};

impl Binder<'_> {
    pub(super) fn semi_join(&mut self, mut outer: Plan, mut subquery: Waiting, negated: bool) -> Result<Plan> {
        let mut on = vec![];
        let mut unknown = None;
        if let Question::In(values) = &mut subquery.question {
            outer = self.settle(outer, values)?;
            on = equalities(values, &subquery.columns)?;
            if negated && values.len() > 1 {
                on = not_false(on)?;
            } else if negated {
                unknown = Some((self.copy(&subquery.plan, &subquery.columns)?, values));
            }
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
    pub(super) fn answer(&mut self, outer: Plan, subquery: Waiting) -> Result<(Plan, Expr)> {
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

    fn exists(&mut self, outer: Plan, mut inner: Plan) -> Result<(Plan, Expr)> {
        let inner = Decorrelator::new(self, &outer, &mut inner)?.thin_out(inner)?;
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
        self.exists(outer, inner.filtered(not_false(equalities)?))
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

    /// Readies the left side of IN to be read more than once: its own subqueries joined, `rand()` drawn, and what
    /// can fail computed.
    fn settle(&mut self, plan: Plan, values: &mut [Expr]) -> Result<Plan> {
        let plan = self.attach_subqueries(plan, values.iter_mut())?;
        let mut drawn = vec![];
        for value in values.iter_mut().filter(|value| !value.is_deterministic() || value.can_fail()) {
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

pub(super) fn equalities(values: &[Expr], columns: &[Expr]) -> Result<Vec<Expr>> {
    values.iter().zip(columns).map(|(value, column)| binary("=", value.clone(), column.clone())).collect()
}

fn not_false(terms: Vec<Expr>) -> Result<Vec<Expr>> {
    terms.into_iter().map(|term| mr_expr::call("isnotfalse", vec![term])).collect()
}

fn count(args: Vec<Expr>) -> Result<AggregateCall> {
    aggregate::call("count", args, false)
}
