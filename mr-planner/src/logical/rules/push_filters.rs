//! Moves each term of a filter as far towards the tables as gives the same rows: `hive.optimize.ppd`.

use std::collections::HashMap;

use itertools::Itertools;
use mr_core::Result;
use mr_expr::Expr;

use super::join_filters;
use crate::context::Context;
use crate::logical::terms::{inline, is_movable, reads_only, split};
use crate::logical::{ColumnSet, Node, Plan, Statement};

pub fn apply(statement: &mut Statement, _: &mut Context) -> Result<()> {
    statement.plans_mut().for_each(|plan| plan.rewrite(|plan| push(plan, vec![])));
    // A multi-insert needs only the rows that some branch wants, which may spare whole partitions.
    if let Some(source) = statement.source.take() {
        let wanted: Option<Vec<_>> = statement.sinks.iter().map(|sink| filter_on_source(&sink.plan)).collect();
        statement.source = Some(push(source, wanted.map_or(vec![], |wanted| split(Expr::or(wanted)))));
    }
    Ok(())
}

fn filter_on_source(plan: &Plan) -> Option<Expr> {
    match (&plan.node, plan.inputs.as_slice()) {
        (Node::Filter(predicate), [Plan { node: Node::Source { .. }, .. }]) => {
            Some(predicate.clone()).filter(is_movable)
        }
        (_, inputs) => inputs.iter().find_map(filter_on_source),
    }
}

/// The rows of `plan` for which the movable `terms` hold.
pub(super) fn push(mut plan: Plan, terms: Vec<Expr>) -> Plan {
    let (below, above) = match &mut plan.node {
        Node::Filter(predicate) => {
            let (own, fixed): (Vec<_>, _) = split(predicate.clone()).into_iter().partition(is_movable);
            return push(plan.inputs.remove(0), own.into_iter().chain(terms).unique().collect()).filtered(fixed);
        }
        Node::Join(_) => return join_filters::push(plan, terms),
        Node::Union { columns, sources } => {
            for (input, source) in plan.inputs.iter_mut().zip(sources) {
                let mut terms = terms.clone();
                let renames: HashMap<_, _> = columns.iter().zip(source.iter()).collect();
                terms.iter_mut().for_each(|term| term.renumber(&mut |column| *renames[&column]));
                *input = push(std::mem::take(input), terms);
            }
            return plan;
        }
        Node::Project(items) => inline(terms, items),
        // Without keys there is a row even when none comes in, so no filter may go below.
        Node::Aggregate { keys, .. } if !keys.is_empty() => inline(terms, keys),
        // Dropping whole partitions changes no other partition.
        Node::Window { spec, .. } => over(terms, &spec.partition_by.iter().filter_map(Expr::as_column).collect()),
        Node::Partial { keys, .. } => over(terms, &keys.iter().copied().collect()),
        Node::Expand { .. } | Node::Generate { .. } => over(terms, &plan.inputs[0].output().into_iter().collect()),
        Node::Distribute { .. } | Node::Sort(_) => (terms, vec![]),
        _ => (vec![], terms),
    };
    plan.map_inputs(|input| push(input, below.clone())).filtered(above)
}

fn over(terms: Vec<Expr>, columns: &ColumnSet) -> (Vec<Expr>, Vec<Expr>) {
    terms.into_iter().partition(|term| reads_only(term, columns))
}
