//! A LIMIT after a sort needs only each task's first rows, so only those are shuffled, to one reducer.

use crate::physical::Physical;
use crate::physical::operator::{Operator, TopOfGroups};

/// Up to this LIMIT, each task keeps its best rows in memory. Above it, the combiner trims each sorted run instead.
const MAX_TOP_ROWS: u64 = 50_000;

/// Says whether `plan` ends in a sort.
pub fn apply(plan: &mut Physical, rows: u64) -> bool {
    let exchange = match &mut plan.operator {
        Operator::Project(_) => return apply(&mut plan.inputs[0], rows),
        Operator::Exchange(exchange) if !exchange.order.is_empty() => exchange,
        _ => return false,
    };
    exchange.reducers = Some(1);
    if rows > MAX_TOP_ROWS {
        exchange.combiner = Some(TopOfGroups { group: vec![], ties: None, is_dense: false, rows });
    } else {
        // If an earlier job makes the rows, its tasks drop them, and they are never kept.
        let below = &mut plan.inputs[0];
        let maker = if let Operator::Keep { .. } = below.operator { &mut below.inputs[0] } else { below };
        maker.pass_through(Operator::TopRows { order: exchange.order.clone(), rows });
    }
    true
}
