//! How large a plan's input is. There is no cost model: this only ranks the tables of a join.

use mr_core::Result;
use mr_expr::{Environment, Expr};

use crate::catalog::Catalog;
use crate::partitions;
use crate::plan::{JoinKind, Node, Plan, Scan};

/// What GROUP BY is taken to divide a size by.
const ROWS_PER_GROUP: u64 = 10;

pub fn bytes(plan: &Plan, catalog: &dyn Catalog, environment: &Environment) -> u64 {
    // A table that cannot be listed fails later, when it is compiled.
    let scanned = |scan: &Scan, mut terms: Vec<Expr>| -> Result<u64> {
        let chosen = partitions::choose(scan, &mut terms, catalog, environment)?.partitions;
        let Some(first) = chosen.first() else { return Ok(0) };
        Ok(catalog.partition(&scan.table, first)?.files().map(|file| file.bytes).sum::<u64>() * chosen.len() as u64)
    };
    let of = |input: &Plan| bytes(input, catalog, environment);
    match (&plan.node, plan.inputs.first().map(|input| &input.node)) {
        (Node::Scan(scan), _) => scanned(scan, vec![]).unwrap_or(0),
        (Node::Filter(filter), Some(Node::Scan(scan))) => scanned(scan, filter.clone().into_conjuncts()).unwrap_or(0),
        (Node::Source { .. }, _) => u64::from(u32::MAX),
        (Node::Aggregate { keys, .. }, _) if keys.is_empty() => 0,
        (Node::Aggregate { .. }, _) => of(&plan.inputs[0]) / ROWS_PER_GROUP,
        (Node::Join(join), _) if matches!(join.kind, JoinKind::Semi | JoinKind::Anti) => of(&plan.inputs[0]),
        _ => plan.inputs.iter().map(of).sum(),
    }
}
