//! An outer join need not pad a side with NULLs if a filter or a later join drops the padded rows anyway.
//!
//! In `a LEFT JOIN b ON … JOIN c ON b.x = c.x`, no row without `b` gets past the second join.

use mr_core::Result;
use mr_expr::Expr;
use mr_relational::join::Alone;

use crate::context::Context;
use crate::logical::terms::{is_movable, rejects_nulls};
use crate::logical::{ColumnSet, JoinKind, Node, Plan, Statement};

pub fn apply(statement: &mut Statement, _: &mut Context) -> Result<()> {
    let is_outer =
        |node: &Node| matches!(node, Node::Join(join) if join.kind != JoinKind::Inner && join.kind.shows_right());
    if statement.nodes().any(is_outer) {
        statement.plans_mut().for_each(|plan| simplify(plan, vec![]));
    }
    Ok(())
}

/// The rows of `plan` for which one of `terms` does not hold are dropped further up.
fn simplify(plan: &mut Plan, mut terms: Vec<Expr>) {
    match &mut plan.node {
        Node::Join(join) => {
            let columns: [ColumnSet; 2] = [0, 1].map(|side| plan.inputs[side].output().into_iter().collect());
            join.kind = without_useless_padding(join.kind, &terms, &columns);
            let is_preserved = join.kind.alone().map(|alone| alone == Alone::Unmatched);
            for (side, input) in plan.inputs.iter_mut().enumerate() {
                let of_above = terms.iter().filter(|_| !is_preserved[1 - side]);
                let own = join.on.iter().filter(|_| !is_preserved[side]);
                let relevant =
                    of_above.chain(own).filter(|term| is_movable(term) && rejects_nulls(term, &columns[side]));
                simplify(input, relevant.cloned().collect());
            }
        }
        Node::Filter(predicate) => {
            terms.extend(predicate.clone().into_conjuncts());
            simplify(&mut plan.inputs[0], terms);
        }
        // A column that comes through a projection keeps its id.
        Node::Project(_) => simplify(&mut plan.inputs[0], terms),
        _ => plan.inputs.iter_mut().for_each(|input| simplify(input, vec![])),
    }
}

pub(super) fn without_useless_padding(kind: JoinKind, terms: &[Expr], columns: &[ColumnSet; 2]) -> JoinKind {
    let [left, right] = columns.each_ref().map(|columns| terms.iter().any(|term| rejects_nulls(term, columns)));
    match (kind, left, right) {
        (JoinKind::Left, _, true) | (JoinKind::Right, true, _) | (JoinKind::Full, true, true) => JoinKind::Inner,
        (JoinKind::Full, true, false) => JoinKind::Left,
        (JoinKind::Full, false, true) => JoinKind::Right,
        _ => kind,
    }
}
