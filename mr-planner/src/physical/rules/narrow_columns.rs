//! Drops each column where that saves the most copying: filters and joins put out only what is read above them, and
//! nothing else is shuffled or kept. Projections that only pick columns go.

use itertools::Itertools;

use crate::logical::{ColumnId, ColumnSet, Columns};
use crate::physical::Physical;
use crate::physical::operator::Operator;

/// Has `plan` put out just `ids`, in order.
pub fn apply(plan: &mut Physical, ids: &[ColumnId], columns: &Columns) {
    narrow(plan, &ids.iter().copied().collect(), columns);
    plan.select(ids, columns);
}

/// Has `plan` put out those of `needed` that it has, and no others.
fn only(plan: &mut Physical, needed: &ColumnSet, columns: &Columns) {
    narrow(plan, needed, columns);
    let kept = plan.columns.iter().copied().filter(|id| needed.contains(id)).unique().collect_vec();
    plan.select(&kept, columns);
}

/// The same, except that columns may stay where they cost nothing.
fn narrow(plan: &mut Physical, needed: &ColumnSet, columns: &Columns) {
    if let Operator::Project(exprs) = &mut plan.operator {
        let items = plan.columns.drain(..).zip(exprs.drain(..)).filter(|(id, _)| needed.contains(id));
        (plan.columns, *exprs) = items.unique_by(|(id, _)| *id).unzip();
        if plan.columns.iter().zip(exprs).all(|(id, expr)| expr.as_column() == Some(*id)) {
            let (kept, rows) = (plan.columns.iter().copied().collect(), plan.rows);
            *plan = plan.inputs.remove(0);
            plan.rows = plan.rows.or(rows);
            return narrow(plan, &kept, columns);
        }
    }
    let read: ColumnSet = plan.operator.columns_read().into_iter().collect();
    let with_passed = || read.union(needed).copied().collect::<ColumnSet>();
    let added = plan.columns.len().saturating_sub(plan.inputs.first().map_or(0, |input| input.columns.len()));
    match &mut plan.operator {
        Operator::Scan(_) | Operator::Values(_) | Operator::Source => {}
        Operator::Read(read) => {
            let kept = plan.columns.drain(..).zip(read.positions.drain(..)).filter(|(id, _)| needed.contains(id));
            (plan.columns, read.positions) = kept.collect_vec().into_iter().unzip();
        }
        Operator::Union { sources } => {
            plan.inputs.iter_mut().zip(sources).for_each(|(input, ids)| apply(input, ids, columns))
        }
        Operator::Script { args, .. } => apply(&mut plan.inputs[0], args, columns),
        Operator::Project(_) | Operator::Aggregate(_) | Operator::AggregateEach(_) => {
            narrow(&mut plan.inputs[0], &read, columns)
        }
        Operator::Filter(_) => {
            plan.columns.retain(|id| needed.contains(id));
            narrow(&mut plan.inputs[0], &with_passed(), columns);
        }
        Operator::Join(_) => {
            plan.columns.retain(|id| needed.contains(id));
            for input in &mut plan.inputs {
                // A channel comes as it was shuffled.
                let drop_others = if let Operator::Exchange(_) = input.operator { narrow } else { only };
                drop_others(input, &with_passed(), columns);
            }
        }
        Operator::Expand(_) | Operator::Generate { .. } => {
            let own = plan.columns.split_off(plan.columns.len() - added);
            plan.columns.retain(|id| needed.contains(id));
            plan.columns.extend(own);
            narrow(&mut plan.inputs[0], &with_passed(), columns);
        }
        Operator::Keep { .. }
        | Operator::Exchange(_)
        | Operator::Sort { .. }
        | Operator::Window(_)
        | Operator::Limit { .. }
        | Operator::TopRows { .. }
        | Operator::TopKeys { .. } => {
            let own = plan.columns.split_off(plan.columns.len() - added);
            only(&mut plan.inputs[0], &with_passed(), columns);
            plan.columns = [&plan.inputs[0].columns[..], &own].concat();
        }
    }
}
