//! Comparisons.
//!
//! Once resolved, both sides have one layout and scale, and `=` holds exactly when they are equal as keys
//! ([`mr_core::key`]). So a join may hash or sort the two sides of an `=` in place of evaluating it.

mod in_list;
mod kernels;
mod operands;

use arrow_array::Array;
use mr_core::column::{self, BooleanBuffer, NullBuffer};
use mr_core::{Column, DataType, Result};

pub use kernels::{equal, less};
pub use operands::make_comparable;

use crate::declare::{Args, Call, Function, Registry};
use crate::{Expr, call};

pub fn declare(registry: &mut Registry) {
    registry
        .add(&["=", "=="], "a = b", "Whether two values are equal. Text is read as the other side's type.")
        .examples(&[("1 = 1.0", "true"), ("'007' = 7", "true"), ("1 = NULL", "NULL"), ("array(1) = array(1)", "true")])
        .comparison(|args| finish(args, equal(&args[0], &args[1], args.rows)))
        .resolve(|call| match &call.args[..] {
            [a, b] if operands::can_never_be_equal(a, b) => Ok(Expr::boolean(false)),
            _ => resolve(call),
        });
    registry
        .add(&["!=", "<>"], "a <> b", "Whether two values differ.")
        .examples(&[("'a' <> 'A'", "true")])
        .comparison(|args| finish(args, !&equal(&args[0], &args[1], args.rows)));
    registry
        .add(&["<"], "a < b", "Whether `a` is less. Strings compare by their bytes, and NaN is the greatest number.")
        .examples(&[("'10' < '9'", "true"), ("'10' < 9", "false")])
        .comparison(|args| finish(args, less(&args[0], &args[1], args.rows)));
    registry
        .add(&["<="], "a <= b", "Whether `a` is less than or equal to `b`.")
        .examples(&[("2 <= 2", "true")])
        .comparison(|args| finish(args, !&less(&args[1], &args[0], args.rows)));
    registry
        .add(&[">"], "a > b", "Whether `a` is greater.")
        .examples(&[("date '2024-03-01' > '2024-02-29'", "true")])
        .comparison(|args| finish(args, less(&args[1], &args[0], args.rows)));
    registry
        .add(&[">="], "a >= b", "Whether `a` is greater than or equal to `b`.")
        .examples(&[("1 >= 1.5", "false")])
        .comparison(|args| finish(args, !&less(&args[0], &args[1], args.rows)));
    registry
        .add(&["<=>"], "a <=> b", "Like `=`, but NULL equals NULL and differs from any value.")
        .examples(&[("NULL <=> NULL", "true"), ("1 <=> NULL", "false")])
        .sees_nulls()
        .comparison(null_safe_equal);
    registry
        .add(&["between"], "a BETWEEN low AND high", "Whether `a` is at least `low` and at most `high`.")
        .examples(&[("5 between 1 and 5", "true"), ("5 between NULL and 3", "false")])
        .resolve(resolve_between)
        .columns(|args| {
            let outside = &less(&args[0], &args[1], args.rows) | &less(&args[2], &args[0], args.rows);
            finish(args, !&outside)
        });
    in_list::declare(registry);
    operands::declare(registry);
}

impl Function {
    fn comparison(&mut self, kernel: fn(&Args) -> Result<Column>) -> &mut Self {
        self.cheap().resolve(resolve).columns(kernel)
    }
}

fn resolve(mut call: Call) -> Result<Expr> {
    call.arity(2..=2)?;
    let (b, a) = (call.args.remove(1), call.args.remove(0));
    call.args = make_comparable(a, b)?.into();
    call.returns(DataType::Boolean)
}

fn finish(args: &Args, holds: BooleanBuffer) -> Result<Column> {
    Ok(column::bools(holds, args.nulls()))
}

fn null_safe_equal(args: &Args) -> Result<Column> {
    let same = equal(&args[0], &args[1], args.rows);
    if args.operands.iter().all(|operand| operand.column.null_count() == 0) {
        return Ok(column::bools(same, None));
    }
    let valid = |at: usize| args[at].nulls(args.rows).unwrap_or_else(|| NullBuffer::new_valid(args.rows)).into_inner();
    let (a, b) = (valid(0), valid(1));
    Ok(column::bools(&(&same & &(&a & &b)) | &!&(&a | &b), None))
}

/// Two comparisons, which the planner understands. A random value must be drawn only once, so it stays a call.
fn resolve_between(mut between: Call) -> Result<Expr> {
    between.arity(3..=3)?;
    if !between.args[0].is_deterministic() {
        between.unify(0..3)?;
        return between.returns(DataType::Boolean);
    }
    let [value, low, high] = between.into_args()?;
    Ok(Expr::and([call(">=", vec![value.clone(), low])?, call("<=", vec![value, high])?]))
}
