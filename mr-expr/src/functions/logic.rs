//! Logic, and tests for NULL and truth. The evaluator computes AND and OR itself, so that it can skip terms.

use arrow_array::Array;
use mr_core::column::{self, BooleanBuffer, NullBuffer};
use mr_core::{ColumnExt, DataType, Result};

use crate::declare::{Args, Call, Function, Registry};
use crate::{Expr, condition};

pub fn declare(registry: &mut Registry) {
    registry
        .add(&["and"], "a AND b", "FALSE if either is, or else NULL if either is, or else TRUE.")
        .examples(&[("true and NULL", "NULL"), ("false and NULL", "false")])
        .resolve(|call| conditions(call).map(Expr::and));
    registry
        .add(&["or"], "a OR b", "TRUE if either is, or else NULL if either is, or else FALSE.")
        .examples(&[("true or NULL", "true"), ("false or NULL", "NULL")])
        .resolve(|call| conditions(call).map(Expr::or));
    registry
        .add(&["not", "!"], "NOT a", "The opposite of `a`.")
        .examples(&[("not 1 > 2", "true"), ("not NULL", "NULL")])
        .cheap()
        .resolve(of_condition)
        .columns(|args| Ok(column::bools(!args.column(0).bools().values(), args.nulls())));
    registry
        .add(&["isnull"], "a IS NULL", "Whether `a` is NULL.")
        .examples(&[("1 / 0 is null", "true")])
        .never_null(of_value, |args| !&valid(args));
    registry
        .add(&["isnotnull"], "a IS NOT NULL", "Whether `a` has a value.")
        .examples(&[("'' is not null", "true")])
        .never_null(of_value, valid);
    registry
        .add(&["istrue"], "a IS TRUE", "Whether `a` is TRUE, and not FALSE or NULL.")
        .examples(&[("NULL is true", "false")])
        .never_null(of_condition, is_true);
    registry
        .add(&["isnottrue"], "a IS NOT TRUE", "Whether `a` is FALSE or NULL.")
        .examples(&[("NULL is not true", "true")])
        .never_null(of_condition, |args| !&is_true(args));
    registry
        .add(&["isfalse"], "a IS FALSE", "Whether `a` is FALSE, and not TRUE or NULL.")
        .examples(&[("(1 > 2) is false", "true")])
        .never_null(of_condition, |args| &valid(args) ^ &is_true(args));
    registry
        .add(&["isnotfalse"], "a IS NOT FALSE", "Whether `a` is TRUE or NULL.")
        .examples(&[("NULL is not false", "true")])
        .never_null(of_condition, |args| &!&valid(args) | &is_true(args));
}

impl Function {
    fn never_null(&mut self, resolve: fn(Call) -> Result<Expr>, holds: fn(&Args) -> BooleanBuffer) {
        self.cheap().sees_nulls().resolve(resolve);
        self.prepare(move |_| Ok(Box::new(move |args| Ok(column::bools(holds(args), None)))));
    }
}

fn conditions(call: Call) -> Result<Vec<Expr>> {
    call.arity(1..)?;
    call.args.into_iter().map(condition).collect()
}

fn of_value(call: Call) -> Result<Expr> {
    call.arity(1..=1)?;
    call.returns(DataType::Boolean)
}

fn of_condition(mut call: Call) -> Result<Expr> {
    call.args = call.args.into_iter().map(condition).collect::<Result<_>>()?;
    of_value(call)
}

fn valid(args: &Args) -> BooleanBuffer {
    args.nulls().map_or_else(|| BooleanBuffer::new_set(args.rows), NullBuffer::into_inner)
}

fn is_true(args: &Args) -> BooleanBuffer {
    let bools = args.column(0);
    bools.nulls().map_or_else(|| bools.bools().values().clone(), |nulls| bools.bools().values() & nulls.inner())
}
