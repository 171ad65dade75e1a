//! Works out constant expressions once, and reads no table for a filter that nothing can pass.

use mr_core::Value;
use mr_expr::Environment;

use crate::plan::{Node, Plan};

pub fn apply(mut plan: Plan, environment: &Environment) -> Plan {
    plan.node.exprs_mut().into_iter().for_each(|expr| mr_expr::fold(expr, environment));
    let mut plan = plan.map_inputs(|input| apply(input, environment));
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
