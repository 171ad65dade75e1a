//! Rules that rewrite a plan into a cheaper one with the same rows. They run once each, in the order of [`optimize`].

mod count_presence;
mod fold_constants;
mod inline_renames;
mod join_filters;
mod order_joins;
mod prune_columns;
mod push_filters;
mod sizes;
mod terms;

use mr_core::settings::{PUSH_DOWN_FILTERS, REORDER_JOINS};
use mr_core::{Result, Settings};
use mr_expr::Environment;
pub(crate) use terms::{ColumnSet, implied_over, is_movable, reads_only};

use crate::catalog::Catalog;
use crate::plan::{Plan, Statement};

pub fn optimize(
    statement: &mut Statement,
    catalog: &dyn Catalog,
    settings: &Settings,
    environment: &Environment,
) -> Result<()> {
    inline_renames::apply(statement);
    each_plan(statement, |plan| fold_constants::apply(plan, environment));
    if settings.get(&PUSH_DOWN_FILTERS) {
        push_filters::apply(statement);
        let size = |plan: &Plan| sizes::bytes(plan, catalog, environment);
        each_plan(statement, |plan| order_joins::apply(plan, settings.get(&REORDER_JOINS).then_some(&size)));
        push_filters::apply(statement);
        each_plan(statement, |plan| fold_constants::apply(plan, environment));
    }
    prune_columns::apply(statement);
    count_presence::apply(statement);
    Ok(())
}

fn each_plan(statement: &mut Statement, mut rewrite: impl FnMut(Plan) -> Plan) {
    for plan in statement.source.iter_mut().chain(statement.sinks.iter_mut().map(|sink| &mut sink.plan)) {
        *plan = rewrite(std::mem::take(plan));
    }
}
