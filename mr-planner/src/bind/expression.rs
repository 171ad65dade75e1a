//! Expressions. Types and conversions are `mr_expr`'s business; this file only takes the tree apart.

use itertools::Itertools;
use mr_core::Result;
use mr_expr::Expr;
use mr_syntax::ast::{self, ExprKind, Ident};

use super::literal::{interval, literal};
use super::names::Clause;
use super::subquery::Question;
use super::{At, Binder, data_type, invalid};

impl Binder<'_> {
    pub(super) fn expr(&mut self, expr: &ast::Expr) -> Result<Expr> {
        self.spend(1).at(expr.span)?;
        if let Some(computed) = self.computed_already(expr) {
            return Ok(computed);
        }
        self.nested(|binder| binder.bind_expr(expr)).at(expr.span)
    }

    pub(super) fn exprs(&mut self, exprs: &[ast::Expr]) -> Result<Vec<Expr>> {
        exprs.iter().map(|expr| self.expr(expr)).collect()
    }

    /// An expression that must be true or false.
    pub(super) fn condition(&mut self, expr: &ast::Expr) -> Result<Expr> {
        mr_expr::condition(self.expr(expr)?).at(expr.span)
    }

    /// In `SELECT a + 1 AS a … GROUP BY a + 1 HAVING a + 1 > 5`, the last `a + 1` is the key, not the alias plus one.
    fn computed_already(&mut self, expr: &ast::Expr) -> Option<Expr> {
        let block = self.block();
        let is_compound = matches!(
            expr.kind,
            ExprKind::Call(_)
                | ExprKind::Case { .. }
                | ExprKind::Cast { .. }
                | ExprKind::Index { .. }
                | ExprKind::Field { .. }
        );
        if !(is_compound && block.aliases_hide_columns && matches!(block.clause, Clause::Having | Clause::OrderBy)) {
            return None;
        }
        let without_aliases = self.in_clause(Clause::Standalone, |binder| binder.expr(expr));
        without_aliases.ok().filter(|bound| self.block().computed.contains(bound))
    }

    fn bind_expr(&mut self, expr: &ast::Expr) -> Result<Expr> {
        match &expr.kind {
            ExprKind::Literal(value) => literal(value, expr.span),
            ExprKind::Name(name) => self.path(&[name]),
            ExprKind::Field { base, name } => match path(expr) {
                Some(path) => self.path(&path),
                None => mr_expr::field(self.expr(base)?, &name.name).at(name.span),
            },
            ExprKind::Index { base, index } => self.operator("index", [&**base, index]),
            ExprKind::Star { .. } => {
                Err(invalid("`*` can stand only in a select list or among a function's arguments", expr.span))
            }
            ExprKind::Call(call) => self.call(call),
            ExprKind::And(terms) => self.conditions(terms).map(Expr::and),
            ExprKind::Or(terms) => self.conditions(terms).map(Expr::or),
            ExprKind::Not(operand) => not(self.condition(operand)?),
            ExprKind::Between { value, low, high } => self.operator("between", [&**value, low, high]),
            ExprKind::InList { value, list } => self.operator("in", [&**value].into_iter().chain(list)),
            ExprKind::InSubquery { value, query } => {
                let values = match &value.kind {
                    ExprKind::Call(row) if row.name.name == "struct" => self.exprs(&row.args)?,
                    _ => vec![self.expr(value)?],
                };
                self.subquery(Question::In(values), query, expr.span)
            }
            ExprKind::Exists(query) => self.subquery(Question::Exists, query, expr.span),
            ExprKind::Subquery(query) => self.subquery(Question::Value, query, expr.span),
            ExprKind::Case { operand, branches, otherwise } => {
                self.case(operand.as_deref(), branches, otherwise.as_deref())
            }
            ExprKind::Cast { value, to } => {
                let value = self.expr(value)?;
                self.written_cast(value, &data_type(to)?)
            }
            ExprKind::Interval { value, unit } => interval(self.expr(value)?, *unit),
        }
    }

    fn conditions(&mut self, terms: &[ast::Expr]) -> Result<Vec<Expr>> {
        terms.iter().map(|term| self.condition(term)).collect()
    }

    fn operator<'e>(&mut self, name: &str, operands: impl IntoIterator<Item = &'e ast::Expr>) -> Result<Expr> {
        let operands: Vec<_> = operands.into_iter().map(|operand| self.expr(operand)).try_collect()?;
        self.spend_on_copies(name, &operands)?;
        mr_expr::call(name, operands)
    }

    fn case(
        &mut self,
        operand: Option<&ast::Expr>,
        branches: &[(ast::Expr, ast::Expr)],
        otherwise: Option<&ast::Expr>,
    ) -> Result<Expr> {
        let operand = operand.map(|operand| self.expr(operand)).transpose()?;
        let results: Vec<_> = branches.iter().map(|(_, result)| self.expr(result)).try_collect()?;
        let otherwise = otherwise.map(|otherwise| self.expr(otherwise)).transpose()?;
        let tests = branches.iter().map(|(test, _)| test);
        let conditions: Vec<_> = match operand {
            None => tests.map(|test| self.condition(test)).try_collect()?,
            Some(operand) if operand.is_deterministic() => {
                let equals = |test: &ast::Expr| {
                    self.spend_on(&operand)?;
                    mr_expr::call("=", vec![operand.clone(), self.expr(test)?]).at(test.span)
                };
                tests.map(equals).try_collect()?
            }
            // `CASE floor(rand() * 3) WHEN …` must draw once, so the operand picks from an array of the results.
            Some(operand) => {
                let candidates = [Ok(operand)].into_iter().chain(tests.map(|test| self.expr(test)));
                let position = mr_expr::call("field", candidates.try_collect()?)?;
                let choices = [otherwise.unwrap_or(Expr::null(mr_core::DataType::Void))].into_iter().chain(results);
                return mr_expr::call("index", vec![mr_expr::call("array", choices.collect())?, position]);
            }
        };
        mr_expr::case(conditions.into_iter().zip(results).collect(), otherwise)
    }
}

/// The parts of `a.b.c`, if `expr` is nothing else.
pub(super) fn path(mut expr: &ast::Expr) -> Option<Vec<&Ident>> {
    let mut parts = vec![];
    while let ExprKind::Field { base, name } = &expr.kind {
        parts.push(name);
        expr = base;
    }
    let ExprKind::Name(first) = &expr.kind else { return None };
    parts.push(first);
    parts.reverse();
    Some(parts)
}

pub(super) fn not(condition: Expr) -> Result<Expr> {
    mr_expr::call("not", vec![condition])
}

pub(super) fn is_null(value: Expr) -> Result<Expr> {
    mr_expr::call("isnull", vec![value])
}

pub(super) fn binary(operator: &str, left: Expr, right: Expr) -> Result<Expr> {
    mr_expr::call(operator, vec![left, right])
}

/// `value` where `condition` holds, and otherwise NULL.
pub(super) fn only_if(condition: Expr, value: Expr) -> Result<Expr> {
    mr_expr::case(vec![(condition, value)], None)
}

/// `value`, in a statement that fails with `message` where `condition` does not hold.
pub(super) fn provided(condition: Expr, message: &str, value: Expr) -> Result<Expr> {
    only_if(binary("require", condition, super::literal::string(message))?, value)
}
