//! The share of rows that pass a filter.

use mr_core::Layout;
use mr_core::statistics::{ValueRange, as_number};
use mr_expr::{Expr, Op};

use super::column::{ColumnEstimate, Estimate};
use crate::logical::ColumnId;
use crate::logical::join_keys::without_widening;

/// System R's guesses, for an equality and for any other test of a column about which nothing is known.
const EQUALITY: f64 = 0.1;
const OTHER: f64 = 1.0 / 3.0;

/// No filter is taken to leave less than this, since bounds may be stale or come from a sample.
const LEAST: f64 = 1e-6;

impl Estimate {
    /// Takes the terms one by one, so that `x > 1 AND x < 9` is a range and not two independent tests.
    pub fn filter(&mut self, predicate: &Expr) {
        if predicate.op == Op::And {
            return predicate.args.iter().for_each(|term| self.filter(term));
        }
        let share = of_term(predicate, self).max(LEAST);
        self.rows *= share;
        if let Some(id) = tested_column(predicate).filter(|id| self.columns.contains_key(id)) {
            let column = self.column_mut(id);
            if let (Some(range), Some(allowed)) = (column.range, allowed_range(predicate)) {
                column.range = Some((range.0.max(allowed.0), range.1.min(allowed.1).max(range.0.max(allowed.0))));
            }
            column.null_fraction = if predicate.is_call("isnull") { 1.0 } else { 0.0 };
            column.domain = (column.domain * share).max(1.0);
            column.distinct = column.distinct.min(column.domain);
        }
    }
}

pub fn of_term(term: &Expr, rows: &Estimate) -> f64 {
    let parts = term.args.iter().map(|part| of_term(part, rows));
    let name = match &term.op {
        Op::And => return parts.product(),
        Op::Or => return 1.0 - parts.map(|part| 1.0 - part).product::<f64>(),
        Op::Literal(value) => return f64::from(value.as_bool() == Some(true)),
        Op::Call(name) if !term.args.is_empty() => name.as_str(),
        _ => return OTHER,
    };
    let operands = term.args.iter().filter(|arg| arg.as_literal().is_none()).map(|arg| rows.of_expr(arg));
    let Some(column) = operands.max_by(|a, b| a.domain.total_cmp(&b.domain)) else { return OTHER };
    let one_value = if column.is_known { 1.0 / column.domain } else { EQUALITY };
    let share = match name {
        "not" => 1.0 - of_term(&term.args[0], rows),
        "isnull" => column.null_fraction,
        "isnotnull" => 1.0 - column.null_fraction,
        "=" | "<=>" => one_value,
        "!=" => 1.0 - one_value.min(0.5),
        "in" => one_value * (term.args.len() - 1) as f64,
        _ => allowed_range(term).and_then(|allowed| share_within(&column, allowed, term)).unwrap_or(OTHER),
    };
    share.clamp(0.0, 1.0)
}

/// The column of a term that compares just one with constants.
fn tested_column(term: &Expr) -> Option<ColumnId> {
    let mut operands = term.args.iter().filter(|arg| arg.as_literal().is_none());
    operands.next().filter(|_| operands.next().is_none()).and_then(|operand| without_widening(operand).as_column())
}

fn allowed_range(term: &Expr) -> Option<ValueRange> {
    let number = |expr: &Expr| as_number(expr.as_literal()?);
    match (&term.op, term.args.as_slice()) {
        (Op::Call(name), [_, least, most]) if name == "between" => number(least).zip(number(most)),
        (Op::Call(name), [left, right]) => {
            let (bound, is_flipped) =
                number(right).map(|bound| (bound, false)).or(number(left).map(|bound| (bound, true)))?;
            match (name.as_str(), is_flipped) {
                ("=", _) => Some((bound, bound)),
                ("<" | "<=", false) | (">" | ">=", true) => Some((f64::MIN, bound)),
                (">" | ">=", false) | ("<" | "<=", true) => Some((bound, f64::MAX)),
                _ => None,
            }
        }
        _ => None,
    }
}

fn share_within(column: &ColumnEstimate, allowed: ValueRange, term: &Expr) -> Option<f64> {
    let (least, most) = column.range?;
    // A range of whole numbers includes both its ends.
    let step = if term.args[0].data_type.layout() == Layout::Float { f64::MIN_POSITIVE } else { 1.0 };
    Some((most.min(allowed.1) - least.max(allowed.0) + step) / (most - least + step)).filter(|share| share.is_finite())
}
