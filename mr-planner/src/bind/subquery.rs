//! Subqueries in expressions. Each is set aside behind a column, until the rows that it may refer to are there.
//!
//! [`super::subquery_join`] then joins it in.

use std::collections::HashSet;
use std::mem;

use mr_core::{DataType, Error, Result};
use mr_expr::Expr;
use mr_syntax::{Span, ast};

use super::copy::try_for_each_expr;
use super::from::one_row;
use super::names::Clause;
use super::subquery_join::equalities;
use super::{At, Binder, invalid};
use crate::logical::{ColumnId, Plan};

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
    pub question: Question,
    pub plan: Plan,
    pub columns: Vec<Expr>,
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
}
