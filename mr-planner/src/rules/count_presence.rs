//! `count(url)` asks only whether each `url` is NULL. If nothing else reads a string column, the scan says just that,
//! and joins carry one bit of it instead of its text.

use mr_core::DataType;
use mr_core::scan::ScanColumn;

use super::ColumnSet;
use crate::plan::{Columns, Node, Plan, Statement};

pub fn apply(statement: &mut Statement) {
    if statement.source.is_some() {
        return;
    }
    for sink in &mut statement.sinks {
        let mut read: ColumnSet = sink.columns.iter().copied().collect();
        add_values_read(&mut sink.plan, &mut read);
        narrow(&mut sink.plan, &read, &mut ColumnSet::new(), &mut statement.columns);
    }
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
        Node::Union { sources, .. } => read.extend(sources.iter().flatten()),
        node => read.extend(node.exprs_mut().into_iter().flat_map(|expr| expr.columns())),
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
