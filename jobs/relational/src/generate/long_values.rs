//! Rewrites the steps after a LATERAL VIEW for one input row, with its long values as constants.
//!
//! Folding then works out `size(array)` or `length(text)` once, and `array[position]` reads the one array for all rows.

use itertools::Itertools;
use mr_core::{DataType, Layout};
use mr_expr::{Environment, Expr, Op, fold};

use crate::step::Step;

/// No more steps than this are rewritten, which keeps the cost of a long chain of lateral views linear.
const MAX_STEPS: usize = 16;

/// The first of `steps`, as long as they hold nothing back and would do the same if they were started anew for a row.
pub fn restartable(steps: &[Step]) -> &[Step] {
    let may_restart = |step: &&Step| exprs(step).is_some_and(|exprs| exprs.iter().all(Expr::is_deterministic));
    &steps[..steps.iter().take(MAX_STEPS).take_while(may_restart).count()]
}

fn exprs(step: &Step) -> Option<&[Expr]> {
    match step {
        Step::Filter { predicate, .. } => Some(std::slice::from_ref(predicate)),
        Step::Project(exprs, _) => Some(exprs),
        Step::Generate { call, .. } => Some(&call.args),
        _ => None,
    }
}

/// For each column that a step puts out, the input column that it is, if any. Generated columns are left out.
fn passed_on(step: &Step) -> Vec<Option<usize>> {
    match step {
        Step::Filter { output: passed, .. } | Step::Generate { keep: passed, .. } => {
            passed.iter().copied().map(Some).collect()
        }
        _ => exprs(step).into_iter().flatten().map(Expr::as_column).collect(),
    }
}

/// Follows columns through a step: `held` has something for some of its inputs, and the result for its outputs.
fn follow<T: Copy>(held: &[Option<T>], step: &Step) -> Vec<Option<T>> {
    passed_on(step).into_iter().map(|input| *held.get(input?)?).collect()
}

fn only_passes_on(step: &Step, expr: &Expr) -> bool {
    matches!(step, Step::Project(..)) && expr.as_column().is_some()
}

/// Those of the first `width` columns that gain from being constants: the strings that `steps` compute with, and such
/// arrays, maps and structs as do not come out at their end too.
pub fn candidates(steps: &[Step], width: usize) -> Vec<(usize, DataType)> {
    let (mut origins, mut read) = ((0..width).map(Some).collect_vec(), vec![]);
    for step in steps {
        for expr in exprs(step).into_iter().flatten().filter(|expr| !only_passes_on(step, expr)) {
            expr.any(&mut |part| {
                let origin = part.as_column().and_then(|at| *origins.get(at)?);
                read.extend(origin.map(|origin| (origin, part.data_type.clone())));
                false
            });
        }
        origins = follow(&origins, step);
    }
    let gains = |(at, data_type): &(usize, DataType)| match data_type.is_nested() {
        true => !origins.contains(&Some(*at)),
        false => data_type.layout() == Layout::Bytes,
    };
    read.into_iter().unique_by(|(at, _)| *at).filter(gains).collect()
}

/// `steps`, computing with the `constants` in place of those columns. `None` if an array would still be repeated.
pub fn with_constants(steps: &[Step], constants: &[Option<Expr>], environment: &Environment) -> Option<Vec<Step>> {
    let mut constants = constants.iter().map(Option::as_ref).collect_vec();
    let rewrite = |step: &Step| {
        let mut rewritten = step.clone();
        let exprs = match &mut rewritten {
            Step::Filter { predicate, .. } => std::slice::from_mut(predicate),
            Step::Project(exprs, _) => exprs,
            Step::Generate { call, .. } => &mut call.args[..],
            _ => return None,
        };
        let constant = |part: &Expr| *constants.get(part.as_column()?)?;
        for expr in exprs {
            if !only_passes_on(step, expr) && expr.any(&mut |part| constant(part).is_some()) {
                expr.replace(&mut |part| constant(part).cloned());
                fold(expr, environment);
                if repeats_nested(expr) {
                    return None;
                }
            }
        }
        constants = follow(&constants, step);
        Some(rewritten)
    };
    steps.iter().map(rewrite).collect()
}

/// Whether a constant array, map or struct may be copied for each row. Only lookups read one in place.
fn repeats_nested(expr: &Expr) -> bool {
    let looks_up = (expr.is_call("index") || expr.is_call("array_contains")) && expr.args[0].as_literal().is_some();
    match &expr.op {
        Op::Literal(value) => expr.data_type.is_nested() && !value.is_null(),
        _ => expr.args[usize::from(looks_up)..].iter().any(repeats_nested),
    }
}
