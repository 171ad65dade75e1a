//! `count(url)` asks only whether each `url` is NULL. If nothing else reads a string column, the scan says just that,
//! and joins carry one bit of it instead of its text.

use mr_core::scan::ScanColumn;
use mr_core::{DataType, Result};

use crate::context::Context;
use crate::logical::{ColumnSet, Columns, Node, Plan, Statement};

pub fn apply(statement: &mut Statement, _: &mut Context) -> Result<()> {
    if statement.source.is_some() {
        return Ok(());
    }
    let shared = statement.shared.iter().flat_map(|(_, plan)| plan.output());
    let mut read: ColumnSet = statement.sinks.iter().flat_map(|sink| sink.columns.clone()).chain(shared).collect();
    statement.plans_mut().for_each(|plan| add_values_read(plan, &mut read));
    let mut columns = std::mem::take(&mut statement.columns);
    statement.plans_mut().for_each(|plan| narrow(plan, &read, &mut ColumnSet::new(), &mut columns));
    statement.columns = columns;
    Ok(())
}

/// Adds the columns that are used for more than being counted or passed on.
fn add_values_read(plan: &mut Plan, read: &mut ColumnSet) {
    plan.inputs.iter_mut().for_each(|input| add_values_read(input, read));
    match &mut plan.node {
        Node::Project(items) => {
            let computed = items.iter().filter(|(id, expr)| expr.as_column() != Some(*id));
            read.extend(computed.flat_map(|(_, expr)| expr.columns()));
        }
        Node::Aggregate { keys, calls } => {
            let args = calls.iter().flat_map(|(_, call)| {
                let only_counts = call.name == "count" && !call.distinct;
                call.args.iter().filter(move |arg| !only_counts || arg.as_column().is_none())
            });
            read.extend(keys.iter().map(|(_, key)| key).chain(args).flat_map(|expr| expr.columns()));
        }
        node => read.extend(node.columns_read()),
    }
}

fn narrow(plan: &mut Plan, read: &ColumnSet, narrowed: &mut ColumnSet, columns: &mut Columns) {
    plan.inputs.iter_mut().for_each(|input| narrow(input, read, narrowed, columns));
    if let Node::Scan(scan) = &mut plan.node {
        for (id, column) in &mut scan.columns {
            if let ScanColumn::Stored(stored) = *column
                && columns[*id].data_type == DataType::String
                && !read.contains(id)
            {
                *column = ScanColumn::Presence(stored);
                columns[*id].data_type = DataType::Boolean;
                narrowed.insert(*id);
            }
        }
    }
    for expr in plan.node.exprs_mut() {
        expr.replace(&mut |part| part.as_column().filter(|id| narrowed.contains(id)).map(|id| columns.expr(id)));
    }
}
