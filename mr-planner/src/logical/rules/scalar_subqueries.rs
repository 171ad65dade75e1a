//! A join with a subquery that has run and made one row is no join: its columns are constants.
//!
//! As constants they reach the scans, so `ds = (SELECT max(ds) FROM t)` reads one partition.

use std::collections::HashMap;

use mr_core::{ColumnExt, Result};
use mr_expr::Expr;
use mr_relational::join::Alone;

use super::{fold_constants, push_filters};
use crate::context::Context;
use crate::datasets::Datasets;
use crate::estimate::Estimated;
use crate::logical::{ColumnId, Columns, DatasetColumn, JoinKind, LEFT, Node, Plan, RIGHT, Statement};

type Constants = HashMap<ColumnId, Expr>;

/// The sides of a join that should run before all else, as they may turn into constants.
pub fn sides<'e, 'p>(plan: &'e Estimated<'p>) -> impl Iterator<Item = &'e Estimated<'p>> {
    let is_inner = matches!(&plan.plan.node, Node::Join(join) if join.kind == JoinKind::Inner);
    plan.inputs.iter().filter(move |side| is_inner && side.plan.has_at_most_one_row())
}

pub fn apply(statement: &mut Statement, context: &mut Context) -> Result<()> {
    let columns = std::mem::take(&mut statement.columns);
    let mut inliner = Inliner { datasets: &context.datasets, columns: &columns, has_fired: false };
    statement.plans_mut().for_each(|plan| _ = inliner.inline(plan));
    let has_fired = inliner.has_fired;
    statement.columns = columns;
    if has_fired {
        fold_constants::apply(statement, context)?;
        statement.plans_mut().for_each(|plan| plan.rewrite(|plan| push_filters::push(plan, vec![])));
    }
    Ok(())
}

struct Inliner<'a> {
    datasets: &'a Datasets,
    columns: &'a Columns,
    has_fired: bool,
}

impl Inliner<'_> {
    /// Returns those of the plan's columns that have become constants.
    fn inline(&mut self, plan: &mut Plan) -> Constants {
        let mut below: Vec<_> = plan.inputs.iter_mut().map(|input| self.inline(input)).collect();
        if matches!(&plan.node, Node::Join(join) if join.kind == JoinKind::Inner)
            && let Some((side, row)) =
                [RIGHT, LEFT].into_iter().find_map(|side| Some((side, self.only_row(&plan.inputs[side])?)))
        {
            below[side].extend(row.clone());
            self.replace_join(plan, 1 - side, row);
        }
        if below.iter().all(Constants::is_empty) {
            return Constants::new();
        }
        for expr in plan.node.exprs_mut() {
            expr.replace(&mut |part| below.iter().find_map(|constants| constants.get(&part.as_column()?).cloned()));
        }
        match &plan.node {
            Node::Filter(_) | Node::Project(_) => below.into_iter().flatten().collect(),
            Node::Join(join) => {
                let is_padded = |side: usize| join.kind.alone()[1 - side] == Alone::Unmatched;
                below.into_iter().enumerate().filter(|(side, _)| !is_padded(*side)).flat_map(|(_, of)| of).collect()
            }
            _ => Constants::new(),
        }
    }

    fn replace_join(&mut self, plan: &mut Plan, kept_side: usize, row: Vec<(ColumnId, Expr)>) {
        let Node::Join(join) = &mut plan.node else { unreachable!("called for joins") };
        let (on, kept) = (std::mem::take(&mut join.on), plan.inputs.remove(kept_side));
        let items = [self.columns.passed(kept.output()), row].concat();
        *plan = kept.then(Node::Project(items)).filtered(on);
        self.has_fired = true;
    }

    fn only_row(&self, plan: &Plan) -> Option<Vec<(ColumnId, Expr)>> {
        let Node::Dataset { id: dataset, columns } = &plan.node else { return None };
        let known = self.datasets.known.get(dataset).filter(|known| known.has_at_most_one_row)?;
        known.measured.as_ref().filter(|measured| measured.rows == 1)?;
        let constant = |&(id, column): &(ColumnId, ColumnId)| {
            let values = self.datasets.values(DatasetColumn { dataset: *dataset, column })?.next()?;
            Some((id, Expr::literal(values.value_at(0), self.columns[id].data_type.clone())))
        };
        columns.iter().map(constant).collect()
    }
}
