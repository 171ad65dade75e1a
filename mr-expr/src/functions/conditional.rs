//! Functions that choose among their arguments, and those that stop a query on purpose.

use mr_core::column::{self, BooleanBuffer};
use mr_core::{Column, ColumnExt, DataType, Error, Result, Value};

use super::compare::{equal, less, make_comparable};
use crate::coerce::{common_type, comparison_type};
use crate::declare::{Args, Call, Operand, Registry};
use crate::eval::{Piece, merge};
use crate::{Expr, call, case, cast, condition, kernel, loops, rows};

pub fn declare(registry: &mut Registry) {
    registry
        .add(&["if"], "if(condition, a, b)", "`a` when the condition is TRUE, and `b` when it is FALSE or NULL.")
        .examples(&[("if(1 < 2, 'yes', 'no')", "yes"), ("if(NULL, 1, 2.5)", "2.5")])
        .resolve(|call| call.into_args().and_then(|[when, then, otherwise]| case(vec![(when, then)], Some(otherwise))));
    registry
        .add(&["coalesce", "nvl"], "coalesce(a, …)", "The first argument that is not NULL.")
        .examples(&[("coalesce(NULL, 2, 3)", "2"), ("nvl(NULL, 'none')", "none")])
        .cheap()
        .sees_nulls()
        .resolve(|mut call| {
            call.arity(1..)?;
            let data_type = call.unify(0..call.args.len())?;
            call.returns(data_type)
        });
    registry
        .add(&["nullif"], "nullif(a, b)", "NULL when `a` equals `b`, or else `a`.")
        .examples(&[("nullif('', '')", "NULL"), ("nullif(1, 2)", "1")])
        .resolve(resolve_nullif)
        .sees_nulls()
        .columns(|args| {
            let differs = !&equal(&args[0], &args[1], args.rows);
            let kept = args[1].nulls(args.rows).map_or(differs.clone(), |nulls| &differs | &!nulls.inner());
            Ok(column::with_nulls(&args.column(0), Some(&kept.into())))
        });
    registry
        .add(&["greatest"], "greatest(a, b, …)", "The greatest argument, or NULL if any is NULL.")
        .examples(&[("greatest(2, 10, 7)", "10"), ("greatest('2', '10')", "2"), ("greatest(1, NULL)", "NULL")])
        .resolve(resolve_extreme)
        .columns(|args| extreme(args, |best, other| less(best, other, args.rows)));
    registry
        .add(&["least"], "least(a, b, …)", "The least argument, or NULL if any is NULL.")
        .examples(&[("least(2, 10, 7)", "2"), ("least('10', 9)", "9.0"), ("least(3, date '2001-01-28')", "2001-01-28")])
        .resolve(resolve_extreme)
        .columns(|args| extreme(args, |best, other| less(other, best, args.rows)));
    registry
        .add(&["elt"], "elt(n, a, b, …)", "The `n`th of the strings after `n`, from 1, or NULL if there is none.")
        .examples(&[("elt(2, 'worker', 'drone')", "drone"), ("elt(3, 'worker', 'drone')", "NULL")])
        .sees_nulls()
        .resolve(|mut call| {
            call.arity(2..)?;
            call.coerce(0, &DataType::Int)?;
            (1..call.args.len()).try_for_each(|position| call.coerce(position, &DataType::String))?;
            call.returns(DataType::String)
        })
        .columns(elt);
    registry
        .add(&["field"], "field(value, a, b, …)", "The place of `value` among the others, from 1, or 0 if it has none.")
        .examples(&[("field('b', 'a', 'b')", "2"), ("field(NULL, 'a', NULL)", "0"), ("field(1L, '1', 1)", "2")])
        .sees_nulls()
        .resolve(|mut call| {
            call.arity(2..)?;
            // Numbers of any type can be equal. Otherwise, as in Hive, a value of another type never matches.
            if call.data_type(0).is_numeric() {
                let numbers: Vec<_> = (0..call.args.len()).filter(|&at| call.data_type(at).is_numeric()).collect();
                call.unify(numbers.into_iter())?;
            }
            let wanted = call.data_type(0).clone();
            let is_alike = |other: &DataType| *other == wanted || (other.is_text() && wanted.is_text());
            call.args
                .iter_mut()
                .filter(|arg| !is_alike(&arg.data_type))
                .for_each(|arg| *arg = Expr::null(wanted.clone()));
            call.returns(DataType::Int)
        })
        .columns(field);
    declare_checks(registry);
}

fn declare_checks(registry: &mut Registry) {
    registry
        .add(&["assert_true"], "assert_true(condition)", "NULL if the condition is TRUE, or else an error.")
        .examples(&[("assert_true(1 < 2)", "NULL")])
        .rows(rows!(|holds: Option<bool>| -> Result<Option<bool>> {
            if holds == Some(true) { Ok(None) } else { Err(Error::data("the assertion failed")) }
        }))
        .returns(DataType::Void);
    registry
        .add(&["sq_count_check"], "sq_count_check(count)", "`count`, if a scalar subquery may give that many rows.")
        .hidden()
        .rows(rows!(|count: i64| -> Result<i64> {
            if count > 1 { Err(Error::data("a scalar subquery gave more than one row")) } else { Ok(count) }
        }));
    registry
        .add(&["require"], "require(condition, message)", "TRUE if the condition is, or else fails with the message.")
        .hidden()
        .sees_nulls()
        .can_fail()
        .resolve(|mut call| {
            call.arity(2..=2)?;
            call.change(0, condition)?;
            call.coerce(1, &DataType::String)?;
            call.constant(1)?;
            call.returns(DataType::Boolean)
        })
        .prepare(|call| {
            let message = call.args[1].as_literal().and_then(Value::as_bytes).unwrap_or_default();
            let error = Error::data(String::from_utf8_lossy(message));
            let mut check = kernel!(|holds: Option<bool>| -> Result<bool> {
                holds.filter(|&holds| holds).ok_or_else(|| Error::data(""))
            });
            // The call is the planner's, so naming it would tell the user nothing.
            Ok(Box::new(move |args| check(args).map_err(|_| error.clone())))
        });
}

/// Where comparing would change the type of `a`, this is a CASE, unless that would draw a random value twice.
fn resolve_nullif(mut nullif: Call) -> Result<Expr> {
    nullif.arity(2..=2)?;
    let (a, data_type) = (nullif.args[0].clone(), nullif.data_type(0).clone());
    let compared = make_comparable(a.clone(), nullif.args[1].clone())?;
    if compared[0] == a {
        nullif.args = compared.into();
        return nullif.returns(data_type);
    }
    if !a.is_deterministic() {
        let common = nullif.unify(0..2)?;
        return nullif.returns(common);
    }
    case(vec![(call("=", compared.into())?, Expr::null(data_type))], Some(a))
}

fn resolve_extreme(mut call: Call) -> Result<Expr> {
    call.arity(2..)?;
    let mut common = DataType::Void;
    for position in 0..call.args.len() {
        let next = call.data_type(position);
        // Hive compares a number and a date as strings.
        let as_strings = || common_type(&common_type(&common, &DataType::String)?, next).filter(DataType::is_text);
        common =
            comparison_type(&common, next).or_else(as_strings).ok_or_else(|| call.wrong_type(position, &common))?;
    }
    call.args = call.args.into_iter().map(|arg| cast(arg, &common)).collect::<Result<_>>()?;
    call.returns(common)
}

fn extreme(args: &Args, is_beaten: impl Fn(&Operand, &Operand) -> BooleanBuffer) -> Result<Column> {
    let best = args.operands[1..].iter().try_fold(args[0].clone(), |best, other| {
        let beaten = is_beaten(&best, other);
        merge(vec![Piece::whole(!&beaten, best), Piece::whole(beaten, other.clone())])
    })?;
    Ok(column::with_nulls(&best.column, args.nulls().as_ref()))
}

fn elt(args: &Args) -> Result<Column> {
    let choices = args.column(0);
    let none = Piece::whole(BooleanBuffer::new_set(args.rows), Operand::constant(&Value::Null, &DataType::String));
    let piece = |(string, n): (&Operand, i64)| {
        Piece::whole(loops::test(choices.ints().values(), |choice| choice == n), string.clone())
    };
    let chosen = merge([none].into_iter().chain(args.operands[1..].iter().zip(1..).map(piece)).collect())?;
    Ok(column::with_nulls(&chosen.column, args[0].nulls(args.rows).as_ref()))
}

fn field(args: &Args) -> Result<Column> {
    let mut places = vec![0; args.rows];
    // Backwards, so that the first match is written last.
    for (place, other) in args.operands.iter().enumerate().skip(1).rev() {
        let known = [&args[0], other].into_iter().filter_map(|operand| operand.nulls(args.rows));
        let matches = known.fold(equal(&args[0], other, args.rows), |matches, known| &matches & known.inner());
        matches.set_indices().for_each(|row| places[row] = place as i64);
    }
    Ok(column::ints(places, None))
}
