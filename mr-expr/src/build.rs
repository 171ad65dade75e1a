//! Building expressions by Hive's type rules.
//!
//! What has only literal arguments becomes a literal at once. So `-1` and `array(1, 2)` are constants to the functions
//! that need one, and any of these may return a literal in place of what was asked for.

use mr_core::{DataType, Error, Result, Value};

use crate::declare::Call;
use crate::fold::fold_if_constant;
use crate::functions::{catalog, registry};
use crate::{Environment, Expr, Op};

/// Whether [`call`] knows this lower-case name.
pub fn is_function(name: &str) -> bool {
    registry().get(name).is_some()
}

/// A function, or an operator by its symbol, with its arguments checked and cast.
pub fn call(name: &str, args: Vec<Expr>) -> Result<Expr> {
    let name = name.to_ascii_lowercase();
    let Some(function) = registry().get(&name) else {
        let known = catalog().into_iter().flat_map(|doc| doc.names);
        return Err(Error::invalid(format!("there is no function `{name}`")).suggest(&name, known));
    };
    let resolved = function.resolve_call(args).map_err(|error| match error.help() {
        None if !function.traits.hidden => error.with_help(format!("it is written `{}`", function.doc.signature)),
        _ => error,
    })?;
    check_literals(&resolved)?;
    Ok(fold_if_constant(resolved))
}

/// Prepares the call once, so that a bad pattern is reported with its place in the query and before any job runs.
fn check_literals(call: &Expr) -> Result<()> {
    let literals = || call.args.iter().filter_map(Expr::as_literal);
    match call.function() {
        Some(function)
            if !function.traits.cheap
                && !function.traits.reads_environment
                && literals().next().is_some()
                && !literals().any(Value::is_null) =>
        {
            function.kernel(call, &Environment::default()).transpose().map(drop)
        }
        _ => Ok(()),
    }
}

pub fn cast(expr: Expr, to: &DataType) -> Result<Expr> {
    if expr.data_type == *to {
        return Ok(expr);
    }
    if !crate::cast::is_possible(&expr.data_type, to) {
        return Err(crate::cast::refusal(&expr.data_type, to));
    }
    Ok(fold_if_constant(Expr { op: Op::Cast, args: vec![expr], data_type: to.clone() }))
}

/// `CASE WHEN condition THEN result … ELSE otherwise END`.
pub fn case(branches: Vec<(Expr, Expr)>, otherwise: Option<Expr>) -> Result<Expr> {
    let mut case = Call { name: "case", args: Vec::with_capacity(2 * branches.len() + 1) };
    for (when, then) in branches {
        case.args.extend([condition(when)?, then]);
    }
    let last = case.args.len();
    case.args.push(otherwise.unwrap_or(Expr::null(DataType::Void)));
    let data_type = case.unify((1..last).step_by(2).chain([last]))?;
    Ok(fold_if_constant(Expr { op: Op::Case, args: case.args, data_type }))
}

/// A truth value, as WHERE takes one: numbers and strings are cast.
pub fn condition(expr: Expr) -> Result<Expr> {
    let data_type = expr.data_type.clone();
    cast(expr, &DataType::Boolean).map_err(|_| Error::invalid(format!("a condition must be boolean, not {data_type}")))
}

/// A struct's field. Of an array of structs, it is the array of that field.
pub fn field(base: Expr, name: &str) -> Result<Expr> {
    call(".", vec![base, Expr::literal(name.into(), DataType::String)])
}
