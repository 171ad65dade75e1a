//! Grouping sets from the finest groups.
//!
//! The plan repeats each row for each set. If the states of the aggregates are small and merge in any order, the rows
//! are first aggregated by all the keys and DISTINCT values, within their task, and those states are repeated instead.

use std::collections::HashMap;

use itertools::Itertools;
use mr_core::Result;
use mr_core::settings::MAP_AGGREGATION;
use mr_expr::aggregate::{blank_states, is_combinable};
use mr_expr::{AggregateCall, Expr};
use mr_relational::Step;
use mr_relational::aggregate::Emit;

use super::Compiler;
use super::aggregate::States;
use super::fragment::Fragment;
use crate::plan::{ColumnId, Node, Plan};
use crate::rules::{ColumnSet, is_movable, reads_only};

/// What the binder makes of grouping sets, with the filters that rules have put into it.
struct Expansion<'p> {
    input: &'p Plan,
    columns: &'p [ColumnId],
    variants: &'p [Vec<Expr>],
    /// They read only `columns`.
    filters: Vec<&'p Expr>,
}

impl<'p> Expansion<'p> {
    fn of(mut plan: &'p Plan) -> Option<Self> {
        let mut filters = vec![];
        loop {
            match &plan.node {
                Node::Project(items) if items.iter().all(|(id, expr)| expr.as_column() == Some(*id)) => {}
                Node::Filter(predicate) => filters.insert(0, predicate),
                Node::Expand { columns, variants } if variants.len() > 1 => {
                    let added = columns.iter().copied().collect();
                    let may_wait = filters.iter().all(|filter| is_movable(filter) && reads_only(filter, &added));
                    return may_wait.then(|| Self { input: &plan.inputs[0], columns, variants, filters });
                }
                _ => return None,
            }
            plan = &plan.inputs[0];
        }
    }
}

impl Compiler<'_> {
    /// The input of an aggregate, if it is of grouping sets that can be rolled up. It then has states in place of the
    /// arguments of all calls but the DISTINCT ones.
    pub(super) fn rolled_up(
        &mut self,
        input: &Plan,
        keys: &[(ColumnId, Expr)],
        calls: &[(ColumnId, AggregateCall)],
    ) -> Result<Option<(Fragment, States)>> {
        // The second branch of a union holds the blank rows of the grand total.
        let (expanded, united, sources) = match &input.node {
            Node::Union { columns, sources } => (&input.inputs[0], &columns[..], &sources[..]),
            _ => (input, &[][..], &[][..]),
        };
        let Some(expansion) = Expansion::of(expanded).filter(|_| self.settings.get(&MAP_AGGREGATION)) else {
            return Ok(None);
        };
        let renames: Vec<HashMap<_, _>> = sources.iter().map(|ids| united.iter().zip(ids).collect()).collect();
        let in_branch = |branch: usize, id: ColumnId| renames.get(branch).map_or(id, |renames| *renames[&id]);

        let (values, plain): (Vec<_>, Vec<_>) = calls.iter().cloned().partition(|(_, call)| call.distinct);
        let still_read = keys.iter().map(|(_, key)| key).chain(values.iter().flat_map(|(_, call)| &call.args));
        let still_read = still_read.flat_map(Expr::columns).unique().collect_vec();
        let (added, mut plain): (ColumnSet, _) = (expansion.columns.iter().copied().collect(), plain);
        for arg in plain.iter_mut().flat_map(|(_, call)| &mut call.args) {
            arg.renumber(&mut |id| in_branch(0, id));
            if !is_movable(arg) || arg.columns().iter().any(|id| added.contains(id)) {
                return Ok(None);
            }
        }
        if !plain.iter().all(|(_, call)| is_combinable(call)) {
            return Ok(None);
        }

        let passed = still_read.iter().map(|&id| in_branch(0, id)).collect_vec();
        let finest = expansion.variants.iter().flatten().flat_map(Expr::columns);
        let finest = finest.chain(passed.iter().copied().filter(|id| !added.contains(id))).unique().collect_vec();
        let (mut fragment, states) = self.expand_finest(&expansion, &finest, &plain)?;
        let state_ids = states.concat();
        fragment.select(&[&passed[..], &state_ids].concat(), &self.columns);
        fragment.columns = [&still_read[..], &state_ids].concat();

        if let [_, blanks @ ..] = &input.inputs[..]
            && !renames.is_empty()
        {
            let mut union = Fragment::empty(fragment.columns.clone());
            union.absorb(self.before_shuffle(fragment)?, 0);
            for (branch, blank) in (1..).zip(blanks) {
                let mut row = still_read.iter().map(|&id| self.columns.expr(in_branch(branch, id))).collect_vec();
                plain.iter().try_for_each(|(_, call)| blank_states(call).map(|states| row.extend(states)))?;
                let mut blank = self.fragment(blank)?;
                blank.project(blank.place_all(&row), None, &self.columns);
                union.absorb(blank, 0);
            }
            fragment = union;
        }
        let mut states = states.into_iter();
        Ok(Some((fragment, calls.iter().map(|(_, call)| if call.distinct { None } else { states.next() }).collect())))
    }

    /// Repeats the groups by `keys` for each set, and returns the columns of each call's states too.
    fn expand_finest(
        &mut self,
        expansion: &Expansion,
        keys: &[ColumnId],
        calls: &[(ColumnId, AggregateCall)],
    ) -> Result<(Fragment, Vec<Vec<ColumnId>>)> {
        let mut fragment = self.fragment(expansion.input)?;
        let (_, mut pending) = self.prepare_inputs(&mut fragment, vec![], calls, vec![None; calls.len()]);
        let mut calls = pending.iter_mut().collect_vec();
        let line = format!("partly aggregate the finest groups: {}", self.show_aggregation(keys, &calls));
        let aggregation = self.aggregation(&mut fragment, keys, &mut calls, Emit::States);
        fragment.small_tables.iter_mut().for_each(|(table, _)| table.before_group_by = true);
        fragment.push(Step::FinestGroups { aggregation, sets: expansion.variants.len() }, line);
        self.expand(&mut fragment, expansion.columns, expansion.variants);
        expansion.filters.iter().for_each(|filter| fragment.filter(filter, self.show(filter), &self.columns));
        Ok((fragment, pending.into_iter().map(|call| call.inputs).collect()))
    }
}
