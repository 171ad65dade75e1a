//! Keeps inner joins in the order written, except that a table waits until a key connects it to those before it.
//!
//! `FROM a, b, c WHERE a.x = c.x AND b.y = c.y` would otherwise start with every pair of `a` and `b`.

use mr_expr::Expr;

use super::terms::{ColumnSet, is_movable, reads_only};
use crate::plan::{Join, JoinKind, JoinSide, Node, Plan};

struct Relation {
    plan: Plan,
    side: JoinSide,
    columns: ColumnSet,
}

pub fn avoid_cross_joins(plan: Plan) -> Plan {
    if !is_reorderable(&plan) {
        return plan.map_inputs(avoid_cross_joins);
    }
    let (mut relations, mut terms) = (vec![], vec![]);
    flatten(plan, JoinSide::default(), &mut relations, &mut terms);
    let mut joined = relations.remove(0);
    while !relations.is_empty() {
        let next = relations.iter().position(|relation| terms.iter().any(|term| connects(term, &joined, relation)));
        joined = join(joined, relations.remove(next.unwrap_or(0)), &mut terms);
    }
    joined.plan
}

fn is_reorderable(plan: &Plan) -> bool {
    matches!(&plan.node, Node::Join(join) if join.kind == JoinKind::Inner && join.on.iter().all(is_movable))
}

fn flatten(plan: Plan, side: JoinSide, relations: &mut Vec<Relation>, terms: &mut Vec<Expr>) {
    if !is_reorderable(&plan) {
        let columns = plan.output().into_iter().collect();
        return relations.push(Relation { plan: avoid_cross_joins(plan), side, columns });
    }
    let Node::Join(join) = plan.node else { unreachable!("just checked") };
    terms.extend(join.on);
    plan.inputs.into_iter().zip(join.sides).for_each(|(input, side)| flatten(input, side, relations, terms));
}

fn connects(term: &Expr, a: &Relation, b: &Relation) -> bool {
    let from = |arg: usize, relation: &Relation| reads_only(&term.args[arg], &relation.columns);
    (term.is_call("=") || term.is_call("<=>")) && ((from(0, a) && from(1, b)) || (from(0, b) && from(1, a)))
}

fn join(left: Relation, right: Relation, terms: &mut Vec<Expr>) -> Relation {
    let columns: ColumnSet = left.columns.into_iter().chain(right.columns).collect();
    let on = terms.extract_if(.., |term| reads_only(term, &columns)).collect();
    let side = JoinSide { map_join_hint: left.side.map_join_hint && right.side.map_join_hint, ..JoinSide::default() };
    let node = Node::Join(Join { kind: JoinKind::Inner, on, sides: [left.side, right.side] });
    Relation { plan: Plan { node, inputs: vec![left.plan, right.plan] }, side, columns }
}
