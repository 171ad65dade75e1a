//! Constant folding. What fails or warns is left in place, as it may be in a branch that no row takes.

use mr_core::{Batch, ColumnExt, Value};

use crate::{Environment, Evaluator, Expr, Op};

/// Replaces each part that needs no row with its value, and drops the branches that constants rule out.
pub fn fold(expr: &mut Expr, environment: &Environment) {
    expr.args.iter_mut().for_each(|arg| fold(arg, environment));
    match expr.op {
        Op::Column(_) | Op::Literal(_) => return,
        Op::And => fold_connective(expr, false),
        Op::Or => fold_connective(expr, true),
        Op::Case => fold_case(expr),
        _ if expr.is_call("coalesce") => fold_coalesce(expr),
        _ => {}
    }
    evaluate_in_place(expr, environment);
}

/// Folds the outermost operation, if that needs neither a row nor an [`Environment`].
pub(crate) fn fold_if_constant(mut expr: Expr) -> Expr {
    if expr.args.iter().all(|arg| arg.as_literal().is_some()) && !expr.traits().reads_environment {
        evaluate_in_place(&mut expr, &Environment::default());
    }
    expr
}

fn evaluate_in_place(expr: &mut Expr, environment: &Environment) {
    let traits = expr.traits();
    if matches!(expr.op, Op::Column(_) | Op::Literal(_)) {
        return;
    }
    let value = if !traits.sees_nulls && expr.args.iter().any(|arg| arg.as_literal().is_some_and(Value::is_null)) {
        Some(Value::Null)
    } else if !traits.varies && expr.args.iter().all(|arg| arg.as_literal().is_some()) {
        Evaluator::of_folded(vec![expr.clone()], environment).ok().and_then(|mut evaluator| {
            let row = evaluator.evaluate(&Batch::new(vec![], 1)).ok()?;
            evaluator.take_warnings().is_empty().then(|| row.column(0).value_at(0))
        })
    } else {
        None
    };
    if let Some(value) = value {
        (expr.op, expr.args) = (Op::Literal(value), vec![]);
    }
}

/// `decisive` is the value that settles the whole: FALSE for AND, and TRUE for OR.
fn fold_connective(expr: &mut Expr, decisive: bool) {
    let terms = std::mem::take(&mut expr.args);
    *expr = match decisive {
        _ if terms.iter().any(|term| term.as_literal() == Some(&Value::Bool(decisive))) => Expr::boolean(decisive),
        true => Expr::or(terms),
        false => Expr::and(terms),
    };
}

fn fold_case(expr: &mut Expr) {
    let mut args = std::mem::take(&mut expr.args).into_iter();
    while let Some(first) = args.next() {
        match (first.as_literal().map(Value::as_bool), args.next()) {
            (_, None) => expr.args.push(first),
            (None, Some(result)) => expr.args.extend([first, result]),
            (Some(Some(true)), Some(result)) => {
                expr.args.push(result);
                break;
            }
            (Some(_), Some(_)) => {}
        }
    }
    unwrap_single(expr);
}

fn fold_coalesce(expr: &mut Expr) {
    expr.args.retain(|arg| !arg.as_literal().is_some_and(Value::is_null));
    match expr.args.iter().position(|arg| arg.as_literal().is_some()) {
        Some(certain) => expr.args.truncate(certain + 1),
        None if expr.args.is_empty() => expr.op = Op::Literal(Value::Null),
        None => {}
    }
    unwrap_single(expr);
}

fn unwrap_single(expr: &mut Expr) {
    if expr.args.len() == 1 {
        *expr = expr.args.remove(0);
    }
}
