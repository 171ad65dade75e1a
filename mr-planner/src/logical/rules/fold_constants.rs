//! Works out constant expressions once, and reads no table for a filter that nothing can pass.

use mr_core::{Result, Value};
use mr_expr::Environment;

use crate::context::Context;
use crate::logical::{Node, Plan, Statement};

pub fn apply(statement: &mut Statement, context: &mut Context) -> Result<()> {
    statement.plans_mut().for_each(|plan| plan.rewrite(|plan| fold(plan, context.environment)));
    Ok(())
}

fn fold(mut plan: Plan, environment: &Environment) -> Plan {
    plan.node.exprs_mut().into_iter().for_each(|expr| mr_expr::fold(expr, environment));
    let mut plan = plan.map_inputs(|input| fold(input, environment));
    let passes_all = match &plan.node {
        Node::Filter(predicate) => predicate.as_literal().map(|value| *value == Value::Bool(true)),
        Node::Limit { rows: 0, .. } => Some(false),
        _ => None,
    };
    match passes_all {
        Some(true) => plan.inputs.remove(0),
        Some(false) => Plan::leaf(Node::Values { columns: plan.output(), rows: vec![] }),
        None => plan,
    }
}
