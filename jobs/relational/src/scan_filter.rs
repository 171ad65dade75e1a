//! A WHERE term that a scan applies as it reads, and that may rule out whole stripes by their statistics.

use std::cmp::Ordering;

use arrow_buffer::BooleanBuffer;
use mr_core::scan::{ColumnBounds, ScanFilter};
use mr_core::{Batch, Result, Value};
use mr_expr::{Environment, Expr, Op, Predicate};

pub struct TermFilter {
    columns: Vec<usize>,
    /// Reads positions in `columns`.
    term: Expr,
    predicate: Predicate,
    passing_values: Option<Vec<Value>>,
}

impl TermFilter {
    pub fn new(term: &Expr, environment: &Environment) -> Result<Self> {
        let (term, columns) = crate::operator::narrowed(term);
        Ok(Self {
            columns,
            predicate: Predicate::new(&term, environment)?,
            passing_values: passing_values(&term),
            term,
        })
    }
}

impl ScanFilter for TermFilter {
    fn columns(&self) -> &[usize] {
        &self.columns
    }

    fn select(&mut self, batch: &Batch) -> Result<BooleanBuffer> {
        self.predicate.select(batch)
    }

    fn cost(&self) -> f64 {
        self.columns.len() as f64 * [1.0, 1.5, 8.0][usize::from(text_work(&self.term))]
    }

    fn uses_bounds(&self) -> bool {
        let nothing =
            ColumnBounds { min: Value::Null, max: Value::Null, may_hold_nulls: false, may_hold_values: false };
        !self.may_match(&vec![nothing; self.columns.len()])
    }

    fn passing_values(&self) -> Option<&[Value]> {
        self.passing_values.as_deref()
    }

    fn may_match(&self, bounds: &[ColumnBounds]) -> bool {
        may_hold(&self.term, bounds)
    }
}

/// 0 for a term on numbers, 1 if it compares strings, and 2 if it calls a function on them.
pub fn text_work(term: &Expr) -> u8 {
    let is_text = |expr: &Expr| expr.data_type.layout() == mr_core::Layout::Bytes;
    let is_comparison = |expr: &Expr| {
        ["=", "!=", "<", "<=", ">", ">=", "in", "isnull", "isnotnull"].iter().any(|name| expr.is_call(name))
    };
    u8::from(term.any(&mut |part| is_text(part)))
        + u8::from(term.any(&mut |part| part.args.iter().any(is_text) && !is_comparison(part)))
}

/// For a term of one column.
fn passing_values(term: &Expr) -> Option<Vec<Value>> {
    match &term.op {
        Op::And => term.args.iter().find_map(passing_values),
        Op::Or => Some(term.args.iter().map(passing_values).collect::<Option<Vec<_>>>()?.concat()),
        _ if (term.is_call("=") || term.is_call("in")) && term.args[0].as_column().is_some() => {
            term.args[1..].iter().map(|arg| arg.as_literal().cloned()).collect()
        }
        _ => None,
    }
}

fn may_hold(term: &Expr, bounds: &[ColumnBounds]) -> bool {
    let name = match &term.op {
        Op::And => return term.args.iter().all(|term| may_hold(term, bounds)),
        Op::Or => return term.args.iter().any(|term| may_hold(term, bounds)),
        Op::Call(name) => name.as_str(),
        _ => return true,
    };
    let Some(bounds) = term.args.first().and_then(Expr::as_column).map(|column| &bounds[column]) else { return true };
    let Some(literals) = term.args[1..].iter().map(Expr::as_literal).collect::<Option<Vec<_>>>() else { return true };
    let min_may = |value, wanted: fn(Ordering) -> bool| compare(&bounds.min, value).is_none_or(wanted);
    let max_may = |value, wanted: fn(Ordering) -> bool| compare(&bounds.max, value).is_none_or(wanted);
    let may_overlap = |low, high| min_may(high, Ordering::is_le) && max_may(low, Ordering::is_ge);
    let may_hold_of_values = match (name, literals.as_slice()) {
        ("isnull", []) => return bounds.may_hold_nulls,
        ("isnotnull", []) => true,
        ("=" | "in", values) => values.iter().any(|value| may_overlap(value, value)),
        ("between", [low, high]) => may_overlap(low, high),
        ("<", [value]) => min_may(value, Ordering::is_lt),
        ("<=", [value]) => min_may(value, Ordering::is_le),
        (">", [value]) => max_may(value, Ordering::is_gt),
        (">=", [value]) => max_may(value, Ordering::is_ge),
        _ => return true,
    };
    bounds.may_hold_values && may_hold_of_values
}

/// Doubles have no answer: statistics leave NaN out, and Hive puts it above every number.
pub(crate) fn compare(bound: &Value, literal: &Value) -> Option<Ordering> {
    match (bound, literal) {
        (Value::Int(bound), Value::Int(literal)) => Some(bound.cmp(literal)),
        (Value::Wide(bound), Value::Wide(literal)) => Some(bound.cmp(literal)),
        (Value::Bytes(bound), Value::Bytes(literal)) => Some(bound.cmp(literal)),
        _ => None,
    }
}
