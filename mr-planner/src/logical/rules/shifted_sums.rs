//! `sum(x + k)` is `sum(x) + k * count(x)`, so sums that differ only in their constant share one pass.
//!
//! That holds only where `x + k` cannot overflow, which is if `x` has been widened from a narrower integer.

use itertools::Itertools;
use mr_core::text::integer_range;
use mr_core::{DataType, Result, Value};
use mr_expr::{AggregateCall, Expr, Op};

use crate::context::Context;
use crate::logical::{ColumnId, Columns, Node, Plan, Statement};

/// With a greater constant, `k * count(x)` could overflow on a real number of rows.
const LARGEST_SHIFT: i64 = 1 << 20;

pub fn apply(statement: &mut Statement, _: &mut Context) -> Result<()> {
    let (mut columns, mut outcome) = (std::mem::take(&mut statement.columns), Ok(()));
    for plan in statement.plans_mut() {
        plan.visit_mut(&mut |plan| outcome = outcome.clone().and_then(|()| share_sums(plan, &mut columns)));
    }
    statement.columns = columns;
    outcome
}

/// The narrow value and the constant.
fn as_shifted(call: &AggregateCall) -> Option<(&Expr, i64)> {
    let ("sum", false, [sum]) = (call.name.as_str(), call.distinct, &call.args[..]) else { return None };
    let [left, right] = &sum.args[..] else { return None };
    let constant =
        |expr: &Expr| expr.as_literal()?.as_int().filter(|shift| shift.unsigned_abs() <= LARGEST_SHIFT as u64);
    let (wide, shift) = match (constant(left), constant(right)) {
        (_, Some(shift)) if sum.is_call("-") => (left, -shift),
        (_, Some(shift)) if sum.is_call("+") => (left, shift),
        (Some(shift), _) if sum.is_call("+") => (right, shift),
        _ => return None,
    };
    let value = if wide.op == Op::Cast { &wide.args[0] } else { wide };
    if !value.data_type.is_integer() || !sum.data_type.is_integer() || !value.is_deterministic() {
        return None;
    }
    let (own, room) = (integer_range(&value.data_type), integer_range(&sum.data_type));
    let fits = |end: &i64| end.checked_add(shift).is_some_and(|end| room.contains(&end));
    (fits(own.start()) && fits(own.end())).then_some((value, shift))
}

fn share_sums(plan: &mut Plan, columns: &mut Columns) -> Result<()> {
    let Node::Aggregate { calls, .. } = &plan.node else { return Ok(()) };
    let uses = calls.iter().filter_map(|(_, call)| as_shifted(call)).map(|(value, _)| value).counts();
    if uses.values().all(|&count| count < 2) {
        return Ok(());
    }
    let (mut kept, mut items): (Vec<(ColumnId, AggregateCall)>, _) = (vec![], columns.passed(plan.output()));
    for (id, call) in calls {
        let Some((value, shift)) = as_shifted(call).filter(|(value, _)| uses[value] > 1) else {
            kept.push((*id, call.clone()));
            continue;
        };
        let mut result_of = |name| -> Result<Expr> {
            let call = mr_expr::aggregate::call(name, vec![value.clone()], false)?;
            if !kept.iter().any(|(_, known)| *known == call) {
                kept.push((columns.add(columns.show_call(&call), call.data_type.clone()), call.clone()));
            }
            Ok(columns.expr(kept.iter().find(|(_, known)| *known == call).expect("it has been added").0))
        };
        let added = mr_expr::call("*", vec![Expr::literal(Value::Int(shift), DataType::BigInt), result_of("count")?])?;
        let item = items.iter_mut().find(|(own, _)| own == id).expect("each call is put out");
        item.1 = mr_expr::call("+", vec![result_of("sum")?, added])?;
    }
    if let Node::Aggregate { calls, .. } = &mut plan.node {
        *calls = kept;
    }
    plan.rewrite(|aggregate| aggregate.then(Node::Project(items)));
    Ok(())
}
