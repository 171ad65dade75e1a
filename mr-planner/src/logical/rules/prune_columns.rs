//! Drops each column as soon as nothing above needs it, so that scans parse and shuffles carry only what is used.

use std::collections::HashSet;

use mr_core::Result;
use mr_core::job::DatasetId;

use crate::context::Context;
use crate::logical::{ColumnId, ColumnSet, Columns, Node, Plan, Statement};

pub fn apply(statement: &mut Statement, _: &mut Context) -> Result<()> {
    let mut pruner =
        Pruner { columns: &statement.columns, read_elsewhere: ColumnSet::new(), datasets_read: HashSet::new() };
    for sink in &mut statement.sinks {
        sink.plan.rewrite(|plan| pruner.prune(plan, &sink.columns.iter().copied().collect()));
    }
    statement.source.iter_mut().for_each(|plan| pruner.prune_for_readers(plan));
    for at in (0..statement.shared.len()).rev() {
        match pruner.datasets_read.contains(&statement.shared[at].0) {
            true => pruner.prune_for_readers(&mut statement.shared[at].1),
            false => drop(statement.shared.remove(at)),
        }
    }
    Ok(())
}

struct Pruner<'a> {
    columns: &'a Columns,
    /// Of a multi-insert's source and of the shared plans.
    read_elsewhere: ColumnSet,
    /// A shared plan that has lost its readers goes too.
    datasets_read: HashSet<DatasetId>,
}

impl Pruner<'_> {
    fn prune_for_readers(&mut self, plan: &mut Plan) {
        let needed = self.read_elsewhere.clone();
        plan.rewrite(|plan| self.prune(plan, &needed));
    }

    /// A plan that puts out the `needed` columns that it has, and no others.
    fn prune(&mut self, mut plan: Plan, needed: &ColumnSet) -> Plan {
        drop_unused_definitions(&mut plan.node, needed);
        let mut wanted = match &plan.node {
            Node::Window { columns, .. } if columns.is_empty() => return self.prune(plan.inputs.remove(0), needed),
            Node::Source { columns } => {
                self.read_elsewhere.extend(columns);
                return plan;
            }
            Node::Dataset { id, columns } => {
                self.datasets_read.insert(*id);
                self.read_elsewhere.extend(columns.iter().map(|(_, stored)| stored));
                return plan;
            }
            // It would be put back below, if it is of any use.
            node if node.only_picks() => {
                return self.prune(plan.inputs.remove(0), &plan.output().into_iter().collect());
            }
            Node::Union { sources, .. } => {
                for (input, source) in plan.inputs.iter_mut().zip(sources) {
                    *input = self.prune(std::mem::take(input), &source.iter().copied().collect());
                }
                return plan;
            }
            Node::Project(_) | Node::Aggregate { .. } | Node::Partial { .. } | Node::Script { .. } => ColumnSet::new(),
            _ => needed.clone(),
        };
        wanted.extend(plan.node.columns_read());
        let plan = plan.map_inputs(|input| self.prune(input, &wanted));

        let output = plan.output();
        if output.iter().all(|column| needed.contains(column)) {
            return plan;
        }
        let kept = output.into_iter().filter(|column| needed.contains(column));
        plan.then(Node::Project(self.columns.passed(kept)))
    }
}

fn drop_unused_definitions(node: &mut Node, needed: &ColumnSet) {
    match node {
        Node::Scan(scan) => scan.columns.retain(|(id, _)| needed.contains(id)),
        Node::Source { columns } => columns.retain(|id| needed.contains(id)),
        Node::Dataset { columns, .. } => columns.retain(|(id, _)| needed.contains(id)),
        Node::Partial { calls, .. } => calls.retain(|(states, _)| states.iter().any(|id| needed.contains(id))),
        Node::Project(items) => items.retain(|(id, _)| needed.contains(id)),
        Node::Aggregate { calls, .. } => calls.retain(|(id, _)| needed.contains(id)),
        Node::Values { columns, rows } | Node::Expand { columns, variants: rows } => retain(columns, rows, needed),
        Node::Union { columns, sources } => retain(columns, sources, needed),
        Node::Window { spec, columns } => retain(columns, std::slice::from_mut(&mut spec.calls), needed),
        _ => {}
    }
}

/// Keeps the needed `columns`, and the items at their places in each of `lists`.
fn retain<T>(columns: &mut Vec<ColumnId>, lists: &mut [Vec<T>], needed: &ColumnSet) {
    for list in lists {
        let mut ids = columns.iter();
        list.retain(|_| ids.next().is_some_and(|id| needed.contains(id)));
    }
    columns.retain(|id| needed.contains(id));
}
