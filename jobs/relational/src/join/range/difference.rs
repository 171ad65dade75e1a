//! Limits on a difference, such as `abs(a.x - b.x) < 5`, restated as comparisons of one side with the other.
//!
//! What is restated holds whenever the original does, also where integers wrap and doubles round.

use mr_core::{DataType, Value};
use mr_expr::{Expr, Op};

/// Tells whether an expression is a value of the indexed side, of the probing side, or neither.
pub(super) type Sides<'a> = &'a dyn Fn(&Expr) -> Option<bool>;

/// Holds every integer, with room for sums.
const EXACT: DataType = DataType::Decimal { precision: 20, scale: 0 };

/// What follows from `low <= high`, if one is a difference between the two sides and the other its limit.
pub(super) fn restate(low: &Expr, high: &Expr, sides: Sides) -> Option<Expr> {
    let is_upper = sides(high).is_some();
    let (value, limit) = if is_upper { (low, high) } else { (high, low) };
    sides(limit)?;
    let value = unwidened(value);
    let is_absolute = is_upper && value.is_call("abs");
    let difference = if is_absolute { &value.args[0] } else { value };
    let [a, b] = operands(difference)?;
    if sides(&a)? == sides(&b)? {
        return None;
    }
    let limit = if limit.data_type.is_integer() { mr_expr::cast(limit.clone(), &EXACT).ok()? } else { limit.clone() };
    let at_most = |a, b, limit| at_most(a, b, limit, &difference.data_type, sides);
    match (is_absolute, is_upper) {
        (true, _) => Some(Expr::and([at_most(&a, &b, &limit)?, at_most(&b, &a, &limit)?])),
        (false, true) => at_most(&a, &b, &limit),
        (false, false) => at_most(&b, &a, &call("negative", [&limit])?),
    }
}

fn unwidened(expr: &Expr) -> &Expr {
    match (&expr.op, expr.args.as_slice()) {
        (Op::Cast, [inner]) if inner.data_type.is_integer() && expr.data_type == DataType::BigInt => inner,
        _ => expr,
    }
}

fn operands(difference: &Expr) -> Option<[Expr; 2]> {
    let days = |date| call("datediff", [date, &Expr::literal(Value::Int(0), DataType::Date)]);
    match difference.args.as_slice() {
        [a, b] if difference.is_call("-") => Some([a.clone(), b.clone()]),
        [a, b] if difference.is_call("datediff") => Some([days(a)?, days(b)?]),
        _ => None,
    }
}

/// What follows from `a - b <= limit`, where the subtraction is done in `data_type`.
fn at_most(a: &Expr, b: &Expr, limit: &Expr, data_type: &DataType, sides: Sides) -> Option<Expr> {
    let or_wraps = |bits: u32| {
        let least_that_wraps = Expr::literal(Value::Wide(-1 << (bits - 1)), EXACT);
        Some(Expr::or([shifted(a, b, limit, sides)?, shifted(b, a, &least_that_wraps, sides)?]))
    };
    match data_type {
        DataType::TinyInt => or_wraps(8),
        DataType::SmallInt => or_wraps(16),
        DataType::Int => or_wraps(32),
        DataType::BigInt => or_wraps(64),
        DataType::Decimal { .. } if !may_round(data_type) => shifted(a, b, limit, sides),
        DataType::Double => {
            let double = |value| Expr::literal(Value::Float(value), DataType::Double);
            let beyond = limit.as_literal()?.as_float().map(f64::next_up).filter(|limit| limit.is_finite())?;
            let is_not_finite = |value| call(">=", [&call("abs", [value])?, &double(f64::INFINITY)]);
            Some(Expr::or([shifted(a, b, &double(beyond), sides)?, is_not_finite(a)?, is_not_finite(b)?]))
        }
        _ => None,
    }
}

/// `a <= b + limit`. A constant limit joins the probing side, so that the indexed value is the same in every bound.
fn shifted(a: &Expr, b: &Expr, limit: &Expr, sides: Sides) -> Option<Expr> {
    let [a, b] = match sides(limit) == sides(a) {
        true => [call("-", [a, limit])?, b.clone()],
        false => [a.clone(), call("+", [b, limit])?],
    };
    if may_round(&a.data_type) || may_round(&b.data_type) { None } else { call("<=", [&a, &b]) }
}

fn may_round(data_type: &DataType) -> bool {
    matches!(data_type, DataType::Decimal { precision: DataType::MAX_PRECISION, .. })
}

fn call<const N: usize>(name: &str, args: [&Expr; N]) -> Option<Expr> {
    mr_expr::call(name, args.map(Expr::clone).into()).ok()
}
