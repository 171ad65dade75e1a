//! What is made of no rows has none, so its other tables need not be read.
//!
//! A filter that nothing can pass starts this, as in a branch of a UNION that WHERE rules out, and so does a dataset
//! that turns out empty.

use mr_core::Result;
use mr_relational::join::Alone;

use crate::context::Context;
use crate::datasets::Datasets;
use crate::logical::{LEFT, Node, Plan, RIGHT, Statement};

pub fn apply(statement: &mut Statement, context: &mut Context) -> Result<()> {
    statement.plans_mut().for_each(|plan| plan.visit_mut(&mut |plan| simplify(plan, &context.datasets)));
    Ok(())
}

fn simplify(plan: &mut Plan, datasets: &Datasets) {
    let is_empty = |plan: &Plan| matches!(&plan.node, Node::Values { rows, .. } if rows.is_empty());
    let has_no_rows = match &mut plan.node {
        Node::Dataset { id, .. } => {
            datasets.known.get(id).and_then(|known| known.measured.as_ref()).is_some_and(|measured| measured.rows == 0)
        }
        Node::Join(join) => {
            let shows_alone =
                |side: usize| join.kind.alone()[side] == Alone::Unmatched && !is_empty(&plan.inputs[side]);
            plan.inputs.iter().any(is_empty) && !shows_alone(LEFT) && !shows_alone(RIGHT)
        }
        Node::Union { sources, .. } if !plan.inputs.iter().all(is_empty) => {
            let branches = plan.inputs.drain(..).zip(sources.drain(..)).filter(|(input, _)| !is_empty(input));
            (plan.inputs, *sources) = branches.collect::<Vec<_>>().into_iter().unzip();
            false
        }
        // These make a row even of none, or may.
        Node::Aggregate { keys, .. } if keys.is_empty() => false,
        Node::Script { .. } => false,
        _ => plan.inputs.first().is_some_and(is_empty),
    };
    if has_no_rows {
        *plan = Plan::leaf(Node::Values { columns: plan.output(), rows: vec![] });
    }
}
