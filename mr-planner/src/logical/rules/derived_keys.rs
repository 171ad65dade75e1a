//! A key that is a constant, or is computed from keys that are plain columns, tells no groups apart. It is computed
//! afterwards instead, once for each group: `GROUP BY ip, ip - 1` groups by `ip` alone.

use mr_core::{Layout, Result};
use mr_expr::Expr;

use crate::context::Context;
use crate::logical::{ColumnId, Columns, Node, Plan, Statement};

pub fn apply(statement: &mut Statement, _: &mut Context) -> Result<()> {
    let columns = std::mem::take(&mut statement.columns);
    statement.plans_mut().for_each(|plan| plan.visit_mut(&mut |plan| compute_later(plan, &columns)));
    statement.columns = columns;
    Ok(())
}

fn compute_later(plan: &mut Plan, columns: &Columns) {
    let Node::Aggregate { keys, .. } = &plan.node else { return };
    // Equal doubles may still differ, as the two zeros do.
    let is_plain = |key: &Expr| matches!(key.data_type.layout(), Layout::Int | Layout::Wide | Layout::Bytes);
    let key_of =
        |column| keys.iter().find(|(_, key)| key.as_column() == Some(column) && is_plain(key)).map(|(id, _)| *id);
    let is_derived = |key: &Expr| {
        key.as_column().is_none() && key.is_deterministic() && key.columns().into_iter().all(|id| key_of(id).is_some())
    };
    let (mut derived, kept): (Vec<_>, Vec<_>) = keys.iter().cloned().partition(|(_, key)| is_derived(key));
    // Without a key, there would be a row even from none. And one reducer's groups come in the order of all the keys.
    let comes_after_its_columns = |(id, key): &(ColumnId, Expr)| {
        let earlier = keys.iter().take_while(|(other, _)| other != id);
        key.columns().into_iter().all(|column| earlier.clone().any(|(_, key)| key.as_column() == Some(column)))
    };
    if derived.is_empty() || kept.is_empty() || !derived.iter().all(comes_after_its_columns) {
        return;
    }
    derived.iter_mut().for_each(|(_, key)| key.renumber(&mut |column| key_of(column).expect("it reads only keys")));
    let item = |id| derived.iter().find(|(own, _)| *own == id).cloned().unwrap_or_else(|| (id, columns.expr(id)));
    let items = plan.output().into_iter().map(item).collect();
    if let Node::Aggregate { keys, .. } = &mut plan.node {
        *keys = kept;
    }
    plan.rewrite(|aggregate| aggregate.then(Node::Project(items)));
}
