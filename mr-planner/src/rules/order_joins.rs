//! The order of inner joins.
//!
//! It is the order written, except that a table waits until a key connects it to those before it. `FROM a, b, c WHERE
//! a.x = c.x AND b.y = c.y` would otherwise start with every pair of `a` and `b`. Where no key does, a range
//! such as BETWEEN is the next best.
//!
//! Under `skep.join.reorder`, each table first joins its largest neighbour. That makes a snowflake: filters on the outer
//! tables shrink the inner ones, and the largest table is streamed once past a few small hash tables. An
//! unfiltered GROUP BY comes last, when the keys that are wanted of it are known.

use std::cmp::Reverse;

use mr_expr::Expr;

use super::terms::{ColumnSet, is_movable, reads_only};
use crate::plan::{Join, JoinKind, JoinSide, Node, Plan};

/// A plan's size in bytes, as far as its files tell. `None` keeps the order written.
pub type Sizes<'a> = Option<&'a dyn Fn(&Plan) -> u64>;

const KEYS: &[&str] = &["=", "<=>"];
const RANGES: &[&str] = &["<", "<=", ">", ">="];

struct Relation {
    plan: Plan,
    side: JoinSide,
    columns: ColumnSet,
}

pub fn apply(plan: Plan, sizes: Sizes) -> Plan {
    let plan = sizes.into_iter().fold(plan, sink_semi_join);
    if !is_reorderable(&plan) {
        return plan.map_inputs(|input| apply(input, sizes));
    }
    let (mut relations, mut terms) = (vec![], vec![]);
    flatten(plan, JoinSide::default(), &mut relations, &mut terms);
    relations.iter_mut().for_each(|relation| relation.plan = apply(std::mem::take(&mut relation.plan), sizes));
    let is_hinted = relations.iter().any(|relation| relation.side.map_join_hint || relation.side.stream_hint);
    if let Some(size) = sizes.filter(|_| relations.len() > 2 && !is_hinted) {
        relations.sort_by_cached_key(|relation| Reverse(size(&relation.plan)));
        let (grouped, tables): (Vec<_>, _) = relations.into_iter().partition(|relation| is_grouped(&relation.plan));
        relations = join_into_larger_neighbours(tables, &mut terms);
        relations.extend(grouped);
    }
    let mut joined = relations.remove(0);
    while !relations.is_empty() {
        let next = relations.iter().position(|relation| are_connected(&joined, relation, &terms));
        let next =
            next.or_else(|| relations.iter().position(|relation| are_compared(&joined, relation, &terms, RANGES)));
        joined = join(joined, relations.remove(next.unwrap_or(0)), &mut terms);
    }
    joined.plan
}

/// Takes the relations from the largest down, and returns those that have no larger neighbour.
fn join_into_larger_neighbours(mut relations: Vec<Relation>, terms: &mut Vec<Expr>) -> Vec<Relation> {
    let parent = |at: usize| relations[..at].iter().position(|larger| are_connected(larger, &relations[at], terms));
    let parents: Vec<_> = (0..relations.len()).map(parent).collect();
    let mut children: Vec<Vec<Relation>> = parents.iter().map(|_| vec![]).collect();
    let mut roots = vec![];
    while let (Some(relation), Some(mut own)) = (relations.pop(), children.pop()) {
        // A table with a filter drops rows, which the later joins are then spared.
        own.sort_by_key(|child| !child.plan.nodes().iter().any(|node| matches!(node, Node::Filter(_))));
        let joined = own.into_iter().fold(relation, |joined, child| join(joined, child, terms));
        match parents[relations.len()] {
            Some(parent) => children[parent].push(joined),
            None => roots.insert(0, joined),
        }
    }
    roots
}

/// `x IN (…)` above inner joins is a filter on the table that has `x`. It moves there, unless that is the largest
/// table, whose rows the other joins may drop more cheaply.
fn sink_semi_join(mut plan: Plan, size: &dyn Fn(&Plan) -> u64) -> Plan {
    fn table_with<'p>(plan: &'p mut Plan, read: &ColumnSet) -> Option<&'p mut Plan> {
        if is_reorderable(plan) {
            return plan.inputs.iter_mut().find_map(|input| table_with(input, read));
        }
        read.is_subset(&plan.output().into_iter().collect()).then_some(plan)
    }
    let Node::Join(join) = &plan.node else { return plan };
    if join.kind != JoinKind::Semi || !join.on.iter().all(is_movable) || !is_reorderable(&plan.inputs[0]) {
        return plan;
    }
    let (right, total) = (plan.inputs[1].output(), size(&plan.inputs[0]));
    let read: ColumnSet = join.on.iter().flat_map(Expr::columns).filter(|column| !right.contains(column)).collect();
    let [left, right] = plan.inputs.as_mut_slice() else { return plan };
    let Some(table) = table_with(left, &read).filter(|table| size(table) < total / 2) else { return plan };
    *table = Plan { node: plan.node, inputs: vec![std::mem::take(table), std::mem::take(right)] };
    plan.inputs.remove(0)
}

fn is_grouped(plan: &Plan) -> bool {
    match &plan.node {
        Node::Aggregate { keys, .. } => !keys.is_empty(),
        Node::Project(_) => is_grouped(&plan.inputs[0]),
        _ => false,
    }
}

fn is_reorderable(plan: &Plan) -> bool {
    matches!(&plan.node, Node::Join(join) if join.kind == JoinKind::Inner && join.on.iter().all(is_movable))
}

fn flatten(plan: Plan, side: JoinSide, relations: &mut Vec<Relation>, terms: &mut Vec<Expr>) {
    if !is_reorderable(&plan) {
        return relations.push(Relation { columns: plan.output().into_iter().collect(), plan, side });
    }
    let Node::Join(join) = plan.node else { unreachable!("just checked") };
    terms.extend(join.on);
    plan.inputs.into_iter().zip(join.sides).for_each(|(input, side)| flatten(input, side, relations, terms));
}

fn are_connected(a: &Relation, b: &Relation, terms: &[Expr]) -> bool {
    are_compared(a, b, terms, KEYS)
}

fn are_compared(a: &Relation, b: &Relation, terms: &[Expr], operators: &[&str]) -> bool {
    terms.iter().filter(|term| operators.iter().any(|operator| term.is_call(operator))).any(|term| {
        let from = |arg: usize, relation: &Relation| reads_only(&term.args[arg], &relation.columns);
        (from(0, a) && from(1, b)) || (from(0, b) && from(1, a))
    })
}

fn join(left: Relation, right: Relation, terms: &mut Vec<Expr>) -> Relation {
    let columns: ColumnSet = left.columns.into_iter().chain(right.columns).collect();
    let on = terms.extract_if(.., |term| reads_only(term, &columns)).collect();
    let side = JoinSide { map_join_hint: left.side.map_join_hint && right.side.map_join_hint, ..JoinSide::default() };
    let node = Node::Join(Join { kind: JoinKind::Inner, on, sides: [left.side, right.side] });
    Relation { plan: Plan { node, inputs: vec![left.plan, right.plan] }, side, columns }
}
