//! Drops each column as soon as nothing above needs it, so that scans parse and shuffles carry only what is used.

use super::ColumnSet;
use crate::plan::{ColumnId, Columns, Node, Plan, Statement};

pub fn apply(statement: &mut Statement) {
    let mut pruner = Pruner { columns: &statement.columns, from_source: ColumnSet::new() };
    for sink in &mut statement.sinks {
        sink.plan = pruner.prune(std::mem::take(&mut sink.plan), &sink.columns.iter().copied().collect());
    }
    let needed = std::mem::take(&mut pruner.from_source);
    statement.source = statement.source.take().map(|source| pruner.prune(source, &needed));
}

struct Pruner<'a> {
    columns: &'a Columns,
    from_source: ColumnSet,
}

impl Pruner<'_> {
    /// A plan that puts out the `needed` columns that it has, and no others.
    fn prune(&mut self, mut plan: Plan, needed: &ColumnSet) -> Plan {
        drop_unused_definitions(&mut plan.node, needed);
        let mut wanted = match &plan.node {
            Node::Window { columns, .. } if columns.is_empty() => return self.prune(plan.inputs.remove(0), needed),
            Node::Source { columns } => {
                self.from_source.extend(columns);
                return plan;
            }
            Node::Union { sources, .. } => {
                for (input, source) in plan.inputs.iter_mut().zip(sources) {
                    *input = self.prune(std::mem::take(input), &source.iter().copied().collect());
                }
                return plan;
            }
            Node::Project(_) | Node::Aggregate { .. } | Node::Script { .. } => ColumnSet::new(),
            _ => needed.clone(),
        };
        wanted.extend(plan.node.exprs_mut().into_iter().flat_map(|expr| expr.columns()));
        let plan = plan.map_inputs(|input| self.prune(input, &wanted));

        let output = plan.output();
        if output.iter().all(|column| needed.contains(column)) {
            return plan;
        }
        let kept = output.into_iter().filter(|column| needed.contains(column));
        plan.then(Node::Project(kept.map(|column| (column, self.columns.expr(column))).collect()))
    }
}

fn drop_unused_definitions(node: &mut Node, needed: &ColumnSet) {
    match node {
        Node::Scan(scan) => scan.columns.retain(|(id, _)| needed.contains(id)),
        Node::Source { columns } => columns.retain(|id| needed.contains(id)),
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
