//! `skep.join.reorder`: the order of joins by their estimated rows.
//!
//! Of all pairs of relations that a term connects, the one that makes the fewest rows is joined first, until one
//! relation is left: greedy operator ordering. The tree is bushy where two small tables are best joined with each other.
//! The rule runs again whenever a table has been measured, which corrects more than a wider search could.

mod graph;

use graph::{Graph, Members, Relation};
use itertools::Itertools;
use mr_core::Result;
use mr_expr::Expr;

use crate::context::Context;
use crate::estimate::{Estimator, join_rows, joined};
use crate::logical::{Columns, Join, JoinKind, JoinSide, Node, Plan, Statement};

/// What it costs to put a row into a hash table, beside making a row of the result. Among joins that make as many
/// rows, this puts those with the smallest tables first.
const BUILD_COST: f64 = 0.25;

/// Likewise for each byte that a join adds to a row. This puts those first that only filter, and wide tables last.
const BYTE_COST: f64 = 0.002;

/// A join that could be made next.
struct Candidate {
    left: usize,
    right: Partner,
    on: Vec<Expr>,
    cost: f64,
}

enum Partner {
    Relation(usize),
    Dependent(usize),
}

pub fn apply(statement: &mut Statement, context: &mut Context) -> Result<()> {
    let columns = std::mem::take(&mut statement.columns);
    let estimator = context.estimator(&columns);
    let outcome = statement.plans_mut().try_for_each(|plan| reorder(plan, &estimator));
    statement.columns = columns;
    outcome
}

fn reorder(plan: &mut Plan, estimator: &Estimator) -> Result<()> {
    if !graph::is_worth_ordering(plan) {
        return plan.inputs.iter_mut().try_for_each(|input| reorder(input, estimator));
    }
    let mut graph = Graph::of(std::mem::take(plan), estimator.columns, &mut |leaf| {
        reorder(leaf, estimator)?;
        Ok(estimator.estimate(leaf)?.estimate)
    })?;
    while graph.relations.len() > 1 || !graph.dependents.is_empty() {
        let best = cheapest(&graph, estimator.columns)?;
        join(&mut graph, best);
    }
    *plan = graph.relations.remove(0).plan.filtered(graph.terms.into_iter().map(|(_, term)| term).collect());
    Ok(())
}

fn cheapest(graph: &Graph, columns: &Columns) -> Result<Candidate> {
    let cost = |kind, on: &[Expr], left: &Relation, right: &Relation| {
        let smaller = if left.estimate.rows < right.estimate.rows { &left.estimate } else { &right.estimate };
        let added_bytes = smaller.bytes() / smaller.rows.max(1.0);
        join_rows(kind, on, [&left.estimate, &right.estimate]) * (1.0 + BYTE_COST * added_bytes)
            + BUILD_COST * smaller.rows
    };
    let mut candidates = vec![];
    for (a, left) in graph.relations.iter().enumerate() {
        for (b, right) in graph.relations.iter().enumerate().skip(a + 1) {
            let on = graph.terms_between(left.members, right.members, columns)?;
            if !on.is_empty() {
                let cost = cost(JoinKind::Inner, &on, left, right);
                candidates.push(Candidate { left: a, right: Partner::Relation(b), on, cost });
            }
        }
        for (b, dependent) in graph.dependents.iter().enumerate() {
            if left.members.covers(dependent.needs) {
                let cost = cost(dependent.kind, &dependent.on, left, &dependent.relation);
                candidates.push(Candidate { left: a, right: Partner::Dependent(b), on: dependent.on.clone(), cost });
            }
        }
    }
    let by_rows = graph.relations.iter().map(|relation| relation.estimate.rows).enumerate();
    let cross_join = || {
        let smallest = by_rows.sorted_by(|a, b| a.1.total_cmp(&b.1)).map(|(at, _)| at).take(2).sorted();
        let [left, right] = smallest.collect_array().expect("one relation would cover every dependent");
        Candidate { left, right: Partner::Relation(right), on: vec![], cost: 0.0 }
    };
    Ok(candidates.into_iter().min_by(|a, b| a.cost.total_cmp(&b.cost)).unwrap_or_else(cross_join))
}

fn join(graph: &mut Graph, Candidate { left: place, right, on, .. }: Candidate) {
    let (kind, mut right) = match right {
        Partner::Relation(at) => (JoinKind::Inner, graph.relations.remove(at)),
        Partner::Dependent(at) => {
            let dependent = graph.dependents.remove(at);
            (dependent.kind, dependent.relation)
        }
    };
    let mut left = graph.relations.remove(place);
    if kind == JoinKind::Inner && left.estimate.rows < right.estimate.rows {
        std::mem::swap(&mut left, &mut right);
    }
    let members: Members = left.members | right.members;
    let estimate = joined(kind, &on, [&left.estimate, &right.estimate]);
    // An inner join has these in its ON. After an outer join they filter what it has padded.
    let mut covered =
        graph.terms.extract_if(.., |(needs, _)| members.covers(*needs)).map(|(_, term)| term).collect_vec();
    covered.retain(|term| kind != JoinKind::Inner || !on.contains(term));
    let node = Node::Join(Join { kind, on, sides: [left.side, right.side] });
    let plan = Plan { node, inputs: vec![left.plan, right.plan] }.filtered(covered);
    graph.relations.insert(place, Relation { plan, side: JoinSide::default(), members, estimate });
}
