//! Copying a plan that a statement needs twice. The copy defines columns of its own.

use std::collections::HashMap;

use mr_core::Result;
use mr_expr::Expr;

use super::Binder;
use super::limits::QUERY_SIZE;
use crate::logical::{ColumnId, Node, Plan};

/// New ids by the old. A column that is not listed keeps its id.
pub(super) type Renaming = HashMap<ColumnId, ColumnId>;

pub(super) fn rename(expr: &mut Expr, renaming: &Renaming) {
    expr.renumber(&mut |id| renaming.get(&id).copied().unwrap_or(id));
}

/// Visits every expression in a plan.
pub(super) fn try_for_each_expr(plan: &mut Plan, visit: &mut dyn FnMut(&mut Expr) -> Result<()>) -> Result<()> {
    plan.node.exprs_mut().into_iter().try_for_each(&mut *visit)?;
    plan.inputs.iter_mut().try_for_each(|input| try_for_each_expr(input, visit))
}

impl Binder<'_> {
    /// Gives new ids to the columns that `plan` defines, so that it can stand beside the plan that it was cloned from.
    pub(super) fn renew(&mut self, plan: &mut Plan) -> Result<Renaming> {
        let mut renaming = Renaming::new();
        self.renew_node(plan, &mut renaming)?;
        Ok(renaming)
    }

    fn renew_node(&mut self, plan: &mut Plan, renaming: &mut Renaming) -> Result<()> {
        // A branch of a multi-insert receives the shared rows once. A second reader must make its own.
        if let (Node::Source { .. }, Some(shared)) = (&plan.node, &self.shared_from) {
            *plan = shared.plan.clone();
        }
        plan.inputs.iter_mut().try_for_each(|input| self.renew_node(input, renaming))?;
        for expr in plan.node.exprs_mut() {
            self.spend_on(expr)?;
            rename(expr, renaming);
        }
        let ids = listed_ids(&mut plan.node);
        self.spend(QUERY_SIZE / 4 + ids.len())?;
        for id in ids {
            *id = *renaming.entry(*id).or_insert_with(|| self.columns.add_like(*id));
        }
        Ok(())
    }
}

/// The ids that a node holds outside its expressions.
fn listed_ids(node: &mut Node) -> Vec<&mut ColumnId> {
    fn ids<T>(items: &mut [(ColumnId, T)]) -> impl Iterator<Item = &mut ColumnId> {
        items.iter_mut().map(|(id, _)| id)
    }
    match node {
        Node::Scan(scan) => ids(&mut scan.columns).collect(),
        Node::Project(items) => ids(items).collect(),
        Node::Aggregate { keys, calls } => ids(keys).chain(ids(calls)).collect(),
        Node::Union { columns, sources } => columns.iter_mut().chain(sources.iter_mut().flatten()).collect(),
        Node::Values { columns, .. }
        | Node::Source { columns }
        | Node::Expand { columns, .. }
        | Node::Window { columns, .. }
        | Node::Generate { columns, .. }
        | Node::Script { columns, .. } => columns.iter_mut().collect(),
        Node::Dataset { .. } | Node::Partial { .. } => unreachable!("only rules make these"),
        Node::Filter(_) | Node::Join(_) | Node::Distribute { .. } | Node::Sort(_) | Node::Limit { .. } => vec![],
    }
}
