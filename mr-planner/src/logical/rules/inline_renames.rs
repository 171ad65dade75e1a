//! Gives a column one id however often subqueries rename it, so that later steps see `t.id` and `u.id` to be the same.

use std::collections::HashMap;

use mr_core::Result;

use crate::context::Context;
use crate::logical::{ColumnId, ColumnSet, Node, Plan, Statement};

type Renames = HashMap<ColumnId, ColumnId>;

pub fn apply(statement: &mut Statement, _: &mut Context) -> Result<()> {
    let mut renames = Renames::new();
    if let Some(source) = &mut statement.source {
        inline(source, &mut renames);
    }
    for sink in &mut statement.sinks {
        inline(&mut sink.plan, &mut renames);
        rename(&mut sink.columns, &renames);
    }
    Ok(())
}

fn rename(columns: &mut [ColumnId], renames: &Renames) {
    columns.iter_mut().for_each(|column| *column = *renames.get(column).unwrap_or(column));
}

fn inline(plan: &mut Plan, renames: &mut Renames) {
    plan.inputs.iter_mut().for_each(|input| inline(input, renames));
    for expr in plan.node.exprs_mut() {
        expr.renumber(&mut |column| *renames.get(&column).unwrap_or(&column));
    }
    let mut seen = ColumnSet::new();
    match &mut plan.node {
        Node::Project(items) => items.retain_mut(|(id, expr)| {
            if let Some(original) = expr.as_column() {
                renames.insert(std::mem::replace(id, original), original);
            }
            seen.insert(*id)
        }),
        Node::Union { sources, .. } => sources.iter_mut().for_each(|columns| rename(columns, renames)),
        Node::Source { columns } => {
            rename(columns, renames);
            columns.retain(|column| seen.insert(*column));
        }
        _ => {}
    }
}
