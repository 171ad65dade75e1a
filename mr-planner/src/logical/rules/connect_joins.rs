//! The order of inner joins when nobody asked for a better one: as written, with two exceptions.
//!
//! - A table waits until a key connects it to those before it. `FROM a, b, c WHERE a.x = c.x AND b.y = c.y` would
//!   otherwise start with every pair of `a` and `b`. Where no key does, a range such as BETWEEN is the next best.
//! - A table whose join is estimated to explode waits for the others, which may bring the rest of its key.

use mr_core::Result;
use mr_core::settings::REORDER_JOINS;
use mr_expr::Expr;

use crate::context::Context;
use crate::estimate::{Estimate, Estimator, join_rows, joined};
use crate::logical::join_keys::key_sides;
use crate::logical::terms::{is_movable, reads_only};
use crate::logical::{ColumnSet, Join, JoinKind, JoinSide, Node, Plan, Statement};

/// A join explodes if it makes this many times the rows that go into it, and at least so many.
const EXPLOSION_FACTOR: f64 = 8.0;
const EXPLOSION_ROWS: f64 = 1e6;

struct Relation {
    plan: Plan,
    side: JoinSide,
    columns: ColumnSet,
    /// Absent if there is no choice to make with it.
    estimate: Option<Estimate>,
}

pub fn apply(statement: &mut Statement, context: &mut Context) -> Result<()> {
    let columns = std::mem::take(&mut statement.columns);
    let estimator = context.estimator(&columns);
    let estimator = (!context.settings.get(&REORDER_JOINS)).then_some(&estimator);
    let outcome = statement.plans_mut().try_for_each(|plan| connect(plan, estimator));
    statement.columns = columns;
    outcome
}

fn connect(plan: &mut Plan, estimator: Option<&Estimator>) -> Result<()> {
    if !is_reorderable(plan) {
        return plan.inputs.iter_mut().try_for_each(|input| connect(input, estimator));
    }
    let (mut relations, mut terms) = (vec![], vec![]);
    flatten(std::mem::take(plan), JoinSide::default(), &mut relations, &mut terms);
    let has_choice = relations.len() > 2;
    for relation in &mut relations {
        connect(&mut relation.plan, estimator)?;
        if let Some(estimator) = estimator.filter(|_| has_choice) {
            relation.estimate = Some(estimator.estimate(&relation.plan)?.estimate);
        }
    }
    let mut joined = relations.remove(0);
    while !relations.is_empty() {
        let next = choose_next(&joined, &mut relations, &terms);
        joined = join(joined, relations.remove(next), &mut terms);
    }
    *plan = joined.plan;
    Ok(())
}

fn choose_next(joined: &Relation, relations: &mut [Relation], terms: &[Expr]) -> usize {
    let mut exploding: Vec<(usize, f64)> = vec![];
    for at in 0..relations.len() {
        let has = |side: usize, id| [joined, &relations[at]][side].columns.contains(&id);
        let keys: Vec<_> = terms.iter().filter(|term| key_sides(term, &has).is_some()).cloned().collect();
        if keys.is_empty() {
            continue;
        }
        match exploded_rows(joined, &relations[at], &keys) {
            Some(rows) => exploding.push((at, rows)),
            None => {
                exploding
                    .into_iter()
                    .for_each(|(skipped, rows)| _ = relations[skipped].side.avoided_rows.get_or_insert(rows));
                return at;
            }
        }
    }
    let is_compared = |relation: &Relation| terms.iter().any(|term| compares(term, joined, relation));
    exploding.first().map(|(at, _)| *at).or_else(|| relations.iter().position(is_compared)).unwrap_or(0)
}

fn compares(term: &Expr, a: &Relation, b: &Relation) -> bool {
    let from = |arg: usize, relation: &Relation| reads_only(&term.args[arg], &relation.columns);
    ["<", "<=", ">", ">="].iter().any(|operator| term.is_call(operator))
        && ((from(0, a) && from(1, b)) || (from(0, b) && from(1, a)))
}

fn exploded_rows(left: &Relation, right: &Relation, keys: &[Expr]) -> Option<f64> {
    let sides = [left.estimate.as_ref()?, right.estimate.as_ref()?];
    let rows = join_rows(JoinKind::Inner, keys, sides);
    (rows > EXPLOSION_ROWS.max(EXPLOSION_FACTOR * (sides[0].rows + sides[1].rows))).then_some(rows)
}

fn is_reorderable(plan: &Plan) -> bool {
    matches!(&plan.node, Node::Join(join) if join.kind == JoinKind::Inner && join.on.iter().all(is_movable))
}

fn flatten(plan: Plan, side: JoinSide, relations: &mut Vec<Relation>, terms: &mut Vec<Expr>) {
    if !is_reorderable(&plan) {
        return relations.push(Relation { columns: plan.output().into_iter().collect(), plan, side, estimate: None });
    }
    let Node::Join(join) = plan.node else { unreachable!("just checked") };
    terms.extend(join.on);
    plan.inputs.into_iter().zip(join.sides).for_each(|(input, side)| flatten(input, side, relations, terms));
}

fn join(left: Relation, right: Relation, terms: &mut Vec<Expr>) -> Relation {
    let columns: ColumnSet = left.columns.into_iter().chain(right.columns).collect();
    let on: Vec<_> = terms.extract_if(.., |term| reads_only(term, &columns)).collect();
    let estimate = left.estimate.zip(right.estimate).map(|(left, right)| joined(JoinKind::Inner, &on, [&left, &right]));
    let side = JoinSide { map_join_hint: left.side.map_join_hint && right.side.map_join_hint, ..JoinSide::default() };
    let node = Node::Join(Join { kind: JoinKind::Inner, on, sides: [left.side, right.side] });
    Relation { plan: Plan { node, inputs: vec![left.plan, right.plan] }, side, columns, estimate }
}
