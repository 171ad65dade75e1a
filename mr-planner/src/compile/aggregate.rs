//! GROUP BY: partial states in the mappers, a shuffle by key, and the results in the reducers.
//!
//! DISTINCT adds its arguments to the keys of the partial aggregation and of the sort. The reducer then aggregates
//! twice: once to merge equal values, and once by the GROUP BY keys alone. `distinct` deals with several DISTINCTs.

use itertools::Itertools;
use mr_core::job::Partitioning;
use mr_core::settings::{CORRELATION, HASH_GROUPS_FROM, MAP_AGGREGATION, SKEW_IN_DATA};
use mr_core::{DataType, Layout, Result, Value};
use mr_expr::aggregate::state_types;
use mr_expr::{AggregateCall, Expr, SLOT_BITS};
use mr_relational::Step;
use mr_relational::aggregate::{Aggregation, Call, Emit};

use super::Compiler;
use super::distinct::{Mark, not_distinct};
use super::fragment::Fragment;
use super::order::ascending;
use crate::chain::Finding;
use crate::plan::{ColumnId, Plan};

/// An aggregate on its way from arguments, through states, to its result.
pub(super) struct Pending {
    pub result: ColumnId,
    pub function: AggregateCall,
    pub shown: String,
    pub inputs: Vec<ColumnId>,
    pub has_states: bool,
}

/// For each call, the columns of its states, if an earlier step has made them.
pub(super) type States = Vec<Option<Vec<ColumnId>>>;

impl Compiler<'_> {
    pub(super) fn aggregate(
        &mut self,
        input: &Plan,
        keys: &[(ColumnId, Expr)],
        calls: &[(ColumnId, AggregateCall)],
    ) -> Result<Fragment> {
        let (mut fragment, states) = match self.rolled_up(input, keys, calls)? {
            Some(rolled_up) => rolled_up,
            None => (self.fragment_with_join_keys(input)?, vec![None; calls.len()]),
        };
        let (key_ids, key_exprs): (Vec<_>, Vec<_>) = keys.iter().cloned().unzip();
        let has_distinct = calls.iter().any(|(_, call)| call.distinct);
        let follows_join_on_keys =
            !has_distinct && fragment.join_keys.as_ref().is_some_and(|join| join.are_grouped_by(&key_exprs));
        fragment.forget_join_keys(&self.columns);

        let (keys, mut pending) = self.prepare_inputs(&mut fragment, key_exprs, calls, states);
        fragment.select(
            &keys.iter().chain(pending.iter().flat_map(|call| &call.inputs)).copied().unique().collect_vec(),
            &self.columns,
        );

        let spreads = self.settings.get(&SKEW_IN_DATA);
        let mut slot = None;
        if follows_join_on_keys && self.settings.get(&CORRELATION) && !spreads {
            fragment.keep_keys_together();
            fragment.findings.push(Finding::GroupingInJoin);
            fragment.note("GROUP BY shares this shuffle (hive.optimize.correlation)".into());
        } else {
            let finding = Finding::Grouping { has_distinct, follows_join_on_keys };
            (fragment, slot) = self.bring_groups_together(fragment, &keys, &mut pending, spreads)?;
            fragment.findings.push(finding);
        }
        self.merge_groups(&mut fragment, &keys, &mut pending.iter_mut().collect_vec(), Emit::Results, slot);
        fragment.columns[..key_ids.len()].copy_from_slice(&key_ids);
        fragment.purposes.push("group by");
        Ok(fragment)
    }

    /// Computes the keys, and the arguments of those calls that have no `states` yet.
    pub(super) fn prepare_inputs(
        &mut self,
        fragment: &mut Fragment,
        keys: Vec<Expr>,
        calls: &[(ColumnId, AggregateCall)],
        states: States,
    ) -> (Vec<ColumnId>, Vec<Pending>) {
        let count = keys.len();
        let args = calls.iter().zip(&states).filter(|(_, states)| states.is_none());
        let args = args.flat_map(|((_, call), _)| call.args.clone());
        let mut computed = self.compute(fragment, &keys.into_iter().chain(args).collect_vec()).into_iter();
        let keys = computed.by_ref().take(count).collect();
        let pending = calls.iter().zip(states).map(|((result, function), states)| Pending {
            result: *result,
            function: function.clone(),
            shown: self.show_call(function),
            has_states: states.is_some(),
            inputs: states.unwrap_or_else(|| computed.by_ref().take(function.args.len()).collect()),
        });
        (keys, pending.collect())
    }

    /// Returns a fragment whose reducers see each group's states and distinct values in a row, or else in one slot,
    /// whose column it returns too.
    fn bring_groups_together(
        &mut self,
        mut fragment: Fragment,
        keys: &[ColumnId],
        pending: &mut [Pending],
        spreads: bool,
    ) -> Result<(Fragment, Option<ColumnId>)> {
        let mut marks = self.share_values(&mut fragment, pending)?;
        let has_one_set = pending.iter().filter(|call| call.function.distinct).map(|call| &call.inputs).all_equal();
        let values = self.aggregate_in_mapper(&mut fragment, keys, pending, &mut marks)?;
        let fine_keys = keys.iter().chain(&values).copied().unique().collect_vec();
        let has_distinct = !values.is_empty();

        let least = self.settings.get(&HASH_GROUPS_FROM).0;
        let is_large = least > 0 && fragment.input_bytes().is_some_and(|bytes| bytes >= least);
        // Without keys, all distinct values would go to one reducer.
        let spreads = (spreads || (is_large && keys.is_empty())) && !fine_keys.is_empty();
        let mut fragment = self.before_shuffle(fragment)?;
        // Numbers sort about as quickly as they hash.
        let has_strings = fine_keys.iter().any(|&key| self.columns[key].data_type.layout() == Layout::Bytes);
        let mut slot = (is_large && has_strings).then(|| self.add_slot(&mut fragment, keys, &values)).transpose()?;
        let sorted = slot.map_or(fine_keys.clone(), |slot| vec![slot]);
        let mut fragment = match (spreads, has_distinct) {
            (true, false) => self.shuffle_groups(fragment, None, &sorted)?,
            // Equal values must meet, so they are spread by value instead of at random.
            (true, true) => {
                // A NULL is not counted, so it may go anywhere. With several sets of values, every row has some.
                let spread = if has_one_set { fragment.positions(&values) } else { vec![] };
                let partitioning = Partitioning::HashSpreadingNulls { keys: fragment.positions(&fine_keys), spread };
                self.shuffle(fragment, partitioning, format!("by {}", self.names(&fine_keys)), &ascending(&sorted))?
            }
            (false, _) => self.shuffle_groups(fragment, Some(keys), &sorted)?,
        };
        if has_distinct {
            self.merge_groups(&mut fragment, &fine_keys, &mut not_distinct(pending, &mut marks), Emit::States, slot);
            self.apply_marks(&mut fragment, pending, &marks)?;
            let of_keys = |slot| mr_expr::call("shiftright", vec![self.columns.expr(slot), slot_bits()]);
            let of_keys = slot.filter(|_| !keys.is_empty()).map(of_keys).transpose()?;
            slot = of_keys.map(|expr| self.compute(&mut fragment, &[expr])[0]);
        }
        if spreads {
            fragment.note(match self.settings.get(&SKEW_IN_DATA) {
                true => "a hot key is spread over the reducers (hive.groupby.skewindata)".into(),
                false => format!("the values are spread over the reducers ({})", HASH_GROUPS_FROM.declaration.name),
            });
            fragment.purposes.push("partial group by");
            self.merge_groups(&mut fragment, keys, &mut pending.iter_mut().collect_vec(), Emit::States, slot);
            let states = fragment.columns.iter().copied().filter(|&column| Some(column) != slot).collect_vec();
            fragment.select(&states, &self.columns);
            return Ok((self.shuffle_groups(fragment, Some(keys), keys)?, None));
        }
        Ok((fragment, slot))
    }

    /// Adds a number to sort by: the slot of the keys, and in lower bits that of the distinct values, if there are any.
    fn add_slot(&mut self, fragment: &mut Fragment, keys: &[ColumnId], values: &[ColumnId]) -> Result<ColumnId> {
        let slot_of =
            |ids: &[ColumnId]| mr_expr::call("slot_of", ids.iter().map(|&id| self.columns.expr(id)).collect());
        let slot = match (keys, values) {
            (only, []) | ([], only) => slot_of(only)?,
            _ => {
                let high = mr_expr::call("shiftleft", vec![slot_of(keys)?, slot_bits()])?;
                mr_expr::call("|", vec![high, slot_of(values)?])?
            }
        };
        Ok(self.compute(fragment, &[slot])[0])
    }

    /// Aggregates by the keys and the DISTINCT values, and returns the columns of those values.
    fn aggregate_in_mapper(
        &mut self,
        fragment: &mut Fragment,
        keys: &[ColumnId],
        pending: &mut [Pending],
        marks: &mut [Mark],
    ) -> Result<Vec<ColumnId>> {
        let uses_table = self.settings.get(&MAP_AGGREGATION);
        let partial = if uses_table { Step::HashAggregate } else { Step::RowStates };
        let sets =
            pending.iter().filter(|call| call.function.distinct).map(|call| call.inputs.clone()).unique().collect_vec();
        let (step, what, values) = if sets.len() > 1 {
            self.aggregate_each_set(fragment, keys, &sets, (pending, marks), partial)?
        } else {
            let fine_keys = keys.iter().chain(sets.iter().flatten()).copied().unique().collect_vec();
            let mut calls = not_distinct(pending, marks);
            let what = self.show_aggregation(&fine_keys, &calls);
            (partial(self.aggregation(fragment, &fine_keys, &mut calls, Emit::States)), what, sets.concat())
        };
        if uses_table {
            fragment.small_tables.iter_mut().for_each(|(table, _)| table.before_group_by = true);
            fragment.push(step, format!("partly aggregate in a hash table: {what}"));
        } else {
            let times = if sets.len() > 1 { " once for each DISTINCT" } else { "" };
            fragment.push(step, format!("pass on every row{times} (hive.map.aggr=false)"));
        }
        Ok(values)
    }

    /// Partitions by `by`, or at random, and sorts by `sorted`.
    fn shuffle_groups(&mut self, fragment: Fragment, by: Option<&[ColumnId]>, sorted: &[ColumnId]) -> Result<Fragment> {
        let order = ascending(sorted);
        match by {
            Some(by) => self.shuffle_by(fragment, by, &order),
            None => self.shuffle(fragment, Partitioning::Scatter, "at random".into(), &order),
        }
    }

    /// Aggregates rows that are sorted by their keys, or by their `slot`.
    fn merge_groups(
        &mut self,
        fragment: &mut Fragment,
        keys: &[ColumnId],
        calls: &mut [&mut Pending],
        emit: Emit,
        slot: Option<ColumnId>,
    ) {
        let verb = if emit == Emit::Results { "aggregate" } else { "partly aggregate" };
        let how = if slot.is_some() { "each slot in a hash table" } else { "sorted rows" };
        let line = format!("{verb} {how}: {}", self.show_aggregation(keys, calls));
        let position = slot.map(|slot| fragment.positions(&[slot])[0]);
        let aggregation = self.aggregation(fragment, keys, calls, emit);
        match position {
            Some(position) => fragment.push(Step::SlotAggregate(aggregation, emit, position), line),
            None => fragment.push(Step::SortedAggregate(aggregation, emit), line),
        }
        fragment.columns.extend(slot.filter(|_| emit == Emit::States));
    }

    /// Describes one step, and moves the fragment's columns and the calls' inputs on to what that step puts out.
    pub(super) fn aggregation(
        &mut self,
        fragment: &mut Fragment,
        keys: &[ColumnId],
        calls: &mut [&mut Pending],
        emit: Emit,
    ) -> Aggregation {
        let inputs = calls.iter().flat_map(|call| call.inputs.iter().copied()).collect_vec();
        let mut positions = fragment.positions(&inputs).into_iter();
        let mut aggregation = Aggregation {
            keys: fragment.positions(keys),
            key_types: keys.iter().map(|&id| self.columns[id].data_type.clone()).collect(),
            calls: vec![],
        };
        fragment.columns = keys.to_vec();
        for call in calls {
            let inputs = positions.by_ref().take(call.inputs.len()).collect();
            aggregation.calls.push(Call { function: call.function.clone(), inputs, reads_states: call.has_states });
            call.has_states = true;
            call.inputs = match emit {
                Emit::States => {
                    state_types(&call.function).into_iter().map(|state| self.columns.add(&call.shown, state)).collect()
                }
                Emit::Results => {
                    self.columns[call.result].name.clone_from(&call.shown);
                    vec![call.result]
                }
            };
            fragment.columns.extend(&call.inputs);
        }
        aggregation
    }

    pub(super) fn show_call(&self, call: &AggregateCall) -> String {
        let args = if call.args.is_empty() { "*".into() } else { self.show_arguments(&call.args, &call.parameters, 1) };
        format!("{}({}{args})", call.name, if call.distinct { "distinct " } else { "" })
    }

    pub(super) fn show_aggregation(&self, keys: &[ColumnId], calls: &[&mut Pending]) -> String {
        let calls = if calls.is_empty() { "one row".into() } else { calls.iter().map(|call| &call.shown).join(", ") };
        if keys.is_empty() { calls } else { format!("{calls} by {}", self.names(keys)) }
    }
}

fn slot_bits() -> Expr {
    Expr::literal(Value::Int(SLOT_BITS.into()), DataType::Int)
}
