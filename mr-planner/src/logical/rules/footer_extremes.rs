//! `min` and `max` of a whole table, or of whole partitions, need only the ends of a column. If nothing else reads it,
//! the scan is told so, and may take those from the footers of its files.

use mr_core::Result;
use mr_core::scan::ScanColumn;

use crate::context::Context;
use crate::logical::{ColumnSet, Node, Plan, Scan, Statement};

pub fn apply(statement: &mut Statement, _: &mut Context) -> Result<()> {
    statement.plans_mut().for_each(|plan| plan.visit_mut(&mut mark));
    Ok(())
}

fn mark(plan: &mut Plan) {
    let Node::Aggregate { keys, calls } = &plan.node else { return };
    let mut values_read = ColumnSet::new();
    for (_, call) in calls {
        let is_extreme = matches!(call.name.as_str(), "min" | "max") && call.args[0].as_column().is_some();
        if !is_extreme {
            values_read.extend(call.args.iter().flat_map(|arg| arg.columns()));
        }
    }
    let mut deciding = ColumnSet::from_iter(keys.iter().flat_map(|(_, key)| key.columns()));
    let is_deterministic = keys.iter().all(|(_, key)| key.is_deterministic());
    let Some(scan) = whole_scan(&mut plan.inputs[0], &mut deciding).filter(|_| is_deterministic) else { return };
    // Rows that are filtered or grouped by their partitions alone go together a file at a time.
    if scan.columns.iter().all(|(id, column)| !deciding.contains(id) || matches!(column, ScanColumn::Partition(_))) {
        for (id, column) in &mut scan.columns {
            if let ScanColumn::Stored(stored) = *column
                && !values_read.contains(id)
            {
                *column = ScanColumn::Extremes(stored);
            }
        }
    }
}

/// The scan below, unless it is sampled or its values are changed on the way. Adds the columns that filters read.
fn whole_scan<'p>(plan: &'p mut Plan, filtered: &mut ColumnSet) -> Option<&'p mut Scan> {
    let only_picks = plan.node.only_picks();
    match &mut plan.node {
        Node::Scan(scan) => return (scan.sample.is_none() && scan.key_filters.is_empty()).then_some(scan),
        Node::Filter(predicate) if predicate.is_deterministic() => filtered.extend(predicate.columns()),
        _ if only_picks => {}
        _ => return None,
    }
    whole_scan(&mut plan.inputs[0], filtered)
}
