//! Checks the invariants of a logical plan. A debug build does so after every rule, which names the rule at fault.

use itertools::Itertools;
use mr_core::{Error, Result};

use super::{ColumnId, ColumnSet, Node, Plan, Statement};

pub fn statement(statement: &Statement, after: &str) -> Result<()> {
    if !cfg!(debug_assertions) {
        return Ok(());
    }
    let check = || {
        statement
            .shared
            .iter()
            .map(|(_, plan)| plan)
            .chain(&statement.source)
            .try_for_each(|plan| output(plan).map(drop))?;
        statement.sinks.iter().try_for_each(|sink| require(&sink.columns, &output(&sink.plan)?, "a sink"))
    };
    check().map_err(|fault| Error::internal(format_args!("after {after}, {fault}")))
}

/// The plan's columns, if it is sound.
fn output(plan: &Plan) -> Result<ColumnSet, String> {
    let inputs: Vec<_> = plan.inputs.iter().map(output).try_collect()?;
    match (&plan.node, inputs.as_slice()) {
        (Node::Join(_), [left, right]) if !left.is_disjoint(right) => Err("a join's sides share a column".into()),
        (Node::Union { sources, .. }, _) => {
            sources.iter().zip(&inputs).try_for_each(|(source, input)| require(source, input, "a union"))
        }
        (node, _) => require(&node.clone().columns_read(), &inputs.iter().flatten().copied().collect(), "a node"),
    }?;
    let columns = plan.output();
    match columns.iter().duplicates().next() {
        Some(id) => Err(format!("a node puts out column {id} twice")),
        None => Ok(columns.into_iter().collect()),
    }
}

fn require(read: &[ColumnId], available: &ColumnSet, reader: &str) -> Result<(), String> {
    match read.iter().find(|id| !available.contains(id)) {
        Some(id) => Err(format!("{reader} reads column {id}, which its input lacks")),
        None => Ok(()),
    }
}

#[cfg(test)]
mod tests {
    use mr_core::DataType;
    use mr_expr::Expr;

    use super::*;
    use crate::logical::JoinKind;

    #[test]
    fn broken_plans_are_refused() {
        let values = || Plan::leaf(Node::Values { columns: vec![0], rows: vec![] });
        let filtered = |id| values().filtered(vec![Expr::column(id, DataType::Boolean)]);
        assert_eq!(output(&filtered(0)), Ok([0].into()));
        assert_eq!(output(&filtered(1)), Err("a node reads column 1, which its input lacks".into()));
        assert_eq!(
            output(&values().join(values(), JoinKind::Inner, vec![])),
            Err("a join's sides share a column".into())
        );
    }
}
