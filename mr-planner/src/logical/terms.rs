//! Reasoning about the terms of a condition.

use std::collections::HashMap;

use itertools::Itertools;
use mr_expr::{Expr, Op};

use super::{ColumnId, ColumnSet};

/// A term is not rewritten to more parts than this. Nested subqueries could otherwise double it at each level.
const MAX_INLINED_PARTS: usize = 200;

/// Nor does a term this deep grow any more. In a long chain of subqueries, each term would be rewritten at every link.
const MAX_INLINED_DEPTH: usize = 24;

pub fn reads_only(expr: &Expr, columns: &ColumnSet) -> bool {
    !expr.any(&mut |part| part.as_column().is_some_and(|column| !columns.contains(&column)))
}

/// Whether the term may be evaluated on other rows than it was written for, and any number of times.
pub fn is_movable(term: &Expr) -> bool {
    term.is_deterministic() && !term.can_fail()
}

/// Whether the term cannot be true when all of `columns` are NULL, as they are in an outer join's padding.
pub fn rejects_nulls(term: &Expr, columns: &ColumnSet) -> bool {
    let is_null = |expr: &Expr| expr.is_null_when(&|column| columns.contains(&column));
    match term.op {
        Op::And => term.args.iter().any(|term| rejects_nulls(term, columns)),
        Op::Or => term.args.iter().all(|term| rejects_nulls(term, columns)),
        _ if term.is_call("isnotnull") => is_null(&term.args[0]),
        _ => is_null(term),
    }
}

/// A condition on just `columns` that holds whenever `term` does: `(a = 1 and b = 2) or a = 3` gives `a = 1 or a = 3`.
pub fn implied_over(term: &Expr, columns: &ColumnSet) -> Option<Expr> {
    let parts = term.args.iter().map(|part| implied_over(part, columns));
    match term.op {
        _ if reads_only(term, columns) && is_movable(term) => Some(term.clone()),
        Op::And => Some(parts.flatten().collect::<Vec<_>>()).filter(|parts| !parts.is_empty()).map(Expr::and),
        Op::Or => parts.collect::<Option<Vec<_>>>().map(Expr::or),
        _ => None,
    }
}

/// The terms of a condition, with those that all branches of an OR share brought out: they may be join keys.
pub fn split(condition: Expr) -> Vec<Expr> {
    condition.into_conjuncts().into_iter().flat_map(factor).collect()
}

fn factor(term: Expr) -> Vec<Expr> {
    if term.op != Op::Or || !is_movable(&term) {
        return vec![term];
    }
    let branches: Vec<_> = term.args.into_iter().map(Expr::into_conjuncts).collect();
    let mut shared = branches[0].clone();
    shared.retain(|term| branches.iter().all(|branch| branch.contains(term)));
    let rest = |branch: Vec<Expr>| Expr::and(branch.into_iter().filter(|term| !shared.contains(term)));
    let rest = Expr::or(branches.into_iter().map(rest));
    shared.push(rest);
    shared
}

/// Rewrites the terms that it can with the definitions of their columns, and returns those and the others.
pub fn inline(terms: Vec<Expr>, definitions: &[(ColumnId, Expr)]) -> (Vec<Expr>, Vec<Expr>) {
    let definitions: HashMap<_, _> = definitions.iter().map(|(id, expr)| (*id, expr)).collect();
    let rewritten = |term: &Expr| {
        let mut parts = 0;
        for column in term.columns() {
            let definition = definitions.get(&column).filter(|definition| is_movable(definition))?;
            let is_too_long = definition.any(&mut |part| {
                parts += part.args.len();
                parts > MAX_INLINED_PARTS
            });
            if is_too_long {
                return None;
            }
        }
        if parts > 0 && is_deeper(term, MAX_INLINED_DEPTH) {
            return None;
        }
        let mut term = term.clone();
        term.replace(&mut |part| Some(definitions[&part.as_column()?].clone()));
        Some(term)
    };
    terms.into_iter().map(|term| rewritten(&term).ok_or(term)).partition_result()
}

fn is_deeper(expr: &Expr, levels: usize) -> bool {
    levels == 0 || expr.args.iter().any(|arg| is_deeper(arg, levels - 1))
}
