//! What `hive.mapred.mode=strict` refuses. It is checked before any job runs.

use mr_core::settings::{STRICT_CROSS_JOIN, STRICT_PARTITION_FILTER};
use mr_core::{Result, Settings};
use mr_expr::Expr;

use super::join_keys::Condition;
use super::{LEFT, Node, Plan, RIGHT, Scan};
use crate::datasets::Datasets;
use crate::explain::side_names;
use crate::tables::Tables;

/// Also has every table locked, as choosing its partitions does.
pub fn check(plan: &Plan, tables: &Tables, settings: &Settings) -> Result<()> {
    if let Some((scan, terms)) = plan.as_filtered_scan() {
        return check_scan(scan, terms, tables, settings);
    }
    plan.inputs.iter().try_for_each(|input| check(input, tables, settings))?;
    if let Node::Join(join) = &plan.node
        && !plan.inputs.iter().any(|side| side.has_at_most_one_row())
        && Condition::new(&join.on, &plan.inputs[LEFT].output(), &plan.inputs[RIGHT].output()).keys.is_empty()
    {
        let [left, right] = side_names(join, &plan.inputs, &Datasets::default());
        let refused = format!("to join {left} and {right} without a key");
        settings.check_strict(&STRICT_CROSS_JOIN, &refused, "add an equality to ON")?;
    }
    Ok(())
}

fn check_scan(scan: &Scan, mut terms: Vec<Expr>, tables: &Tables, settings: &Settings) -> Result<()> {
    let selection = tables.select(scan, &mut terms)?;
    match scan.table.partition_columns.first() {
        Some(column) if !selection.is_filtered => {
            let refused = format!("to read every partition of {}", scan.table.full_name());
            settings.check_strict(&STRICT_PARTITION_FILTER, &refused, &format!("filter on `{}`", column.name))
        }
        _ => Ok(()),
    }
}
