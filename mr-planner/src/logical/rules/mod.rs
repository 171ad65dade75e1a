//! Rules that rewrite a plan into a cheaper one with the same rows. Each is one file, which opens with why it is sound.
//!
//! [`FIRST`] run once, in order. [`EACH_ROUND`] run whenever a part of the statement has been measured, on what is left.
//! [`LAST`] run on a part when it is about to become jobs.

mod aggregate_below_joins;
mod connect_joins;
mod count_presence;
mod derived_keys;
mod empty_inputs;
mod fold_constants;
mod footer_extremes;
mod inline_renames;
mod join_filters;
pub mod key_filters;
mod late_columns;
mod order_joins;
mod outer_joins;
mod prune_columns;
mod push_filters;
mod roll_up;
pub mod scalar_subqueries;
mod share_subplans;
mod shifted_sums;

use mr_core::Result;
use mr_core::settings::{
    AGGREGATE_BELOW_JOINS, FILTER_BY_KEYS, MAP_AGGREGATION, PUSH_DOWN_FILTERS, REORDER_JOINS, SHARED_WORK, Setting,
};

use super::{Statement, validate};
use crate::context::Context;

pub struct Rule {
    name: &'static str,
    /// It runs if all of these are on.
    settings: &'static [&'static Setting<bool>],
    apply: fn(&mut Statement, &mut Context) -> Result<()>,
}

macro_rules! rules {
    ($($name:ident $(if $($setting:ident)&&+)?,)+) => {
        &[$(Rule { name: stringify!($name), settings: &[$($(&$setting),+)?], apply: $name::apply }),+]
    };
}

pub const FIRST: &[Rule] = rules![
    inline_renames,
    fold_constants,
    push_filters if PUSH_DOWN_FILTERS,
    outer_joins if PUSH_DOWN_FILTERS,
    connect_joins if PUSH_DOWN_FILTERS,
    push_filters if PUSH_DOWN_FILTERS,
    fold_constants,
    empty_inputs,
    share_subplans if SHARED_WORK,
    derived_keys,
    shifted_sums,
    prune_columns,
    late_columns if PUSH_DOWN_FILTERS && FILTER_BY_KEYS,
    count_presence,
    roll_up if MAP_AGGREGATION,
];

pub const EACH_ROUND: &[Rule] = rules![
    scalar_subqueries if PUSH_DOWN_FILTERS,
    empty_inputs,
    key_filters if FILTER_BY_KEYS,
    order_joins if PUSH_DOWN_FILTERS && REORDER_JOINS,
    prune_columns,
];

pub const LAST: &[Rule] = rules![aggregate_below_joins if MAP_AGGREGATION && AGGREGATE_BELOW_JOINS, footer_extremes,];

pub fn apply(rules: &[Rule], statement: &mut Statement, context: &mut Context) -> Result<()> {
    for rule in rules {
        if rule.settings.iter().all(|setting| context.settings.get(setting)) {
            (rule.apply)(statement, context)?;
            validate::statement(statement, rule.name)?;
        }
    }
    Ok(())
}
