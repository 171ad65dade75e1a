//! GROUP BY: partial states in the mappers, a shuffle by key, and the results in the reducers.
//!
//! DISTINCT adds its arguments to the keys of the partial aggregation and of the sort. The reducer then aggregates
//! twice: once to merge equal values, and once by the GROUP BY keys alone. `distinct` deals with several DISTINCTs.

use itertools::Itertools;
use mr_core::settings::{CORRELATION, HASH_GROUPS_FROM, MAP_AGGREGATION, SKEW_IN_DATA};
use mr_core::{DataType, Result};
use mr_expr::{AggregateCall, Expr};
use mr_relational::aggregate::Emit;

use super::Lowering;
use super::distinct::{Mark, not_distinct};
use super::order::ascending;
use crate::logical::ColumnId;
use crate::physical::Physical;
use crate::physical::operator::{Aggregate, AggregateMethod, Call, Distribution, Exchange, Operator, Purpose};

/// For `skep.groupby.hash.min.input`, an expected group counts as so many bytes of input.
const BYTES_PER_GROUP: u64 = 4096;

/// What a row that need not be shuffled saves, in lookups.
const SHUFFLE_GAIN: usize = 8;

/// An aggregate on its way from arguments, through states, to its result.
pub(super) struct Pending {
    pub result: ColumnId,
    pub function: AggregateCall,
    pub inputs: Vec<ColumnId>,
    pub has_states: bool,
}

impl Lowering<'_> {
    pub(super) fn aggregate(
        &mut self,
        plan: &mut Physical,
        keys: &[(ColumnId, Expr)],
        calls: &[(ColumnId, AggregateCall)],
    ) -> Result<()> {
        let settings = self.context.settings;
        let (key_ids, key_exprs): (Vec<_>, Vec<_>) = keys.iter().cloned().unzip();
        let has_distinct = calls.iter().any(|(_, call)| call.distinct);
        let follows_join_on_keys =
            !has_distinct && plan.merge_order.as_ref().is_some_and(|order| order.are_grouped_by(&key_exprs));
        let (keys, mut pending) = self.prepare_inputs(plan, key_exprs, calls.iter().map(|(id, call)| (*id, call)));

        let (mut slot, mut sort) = (None, None);
        if follows_join_on_keys && settings.get(&CORRELATION) && !settings.get(&SKEW_IN_DATA) {
            keep_keys_together(plan);
        } else {
            sort = self.keep_top_keys(plan, &key_ids, &keys);
            let purpose = Purpose::GroupBy { has_distinct, follows_join_on_keys };
            slot = self.bring_groups_together(plan, &keys, &mut pending, purpose)?;
        }
        self.merge_groups(plan, &keys, &mut pending.iter_mut().collect_vec(), Emit::Results, slot);
        plan.columns[..key_ids.len()].copy_from_slice(&key_ids);
        if let Some(sort) = sort {
            plan.exchange(sort);
        }
        Ok(())
    }

    pub(super) fn partial(
        &mut self,
        plan: &mut Physical,
        keys: &[ColumnId],
        calls: &[(Vec<ColumnId>, AggregateCall)],
        gain: usize,
    ) {
        let (_, pending) = self.prepare_inputs(plan, vec![], calls.iter().map(|(states, call)| (states[0], call)));
        let columns = keys.iter().chain(calls.iter().flat_map(|(states, _)| states)).copied().collect();
        let calls = pending.iter().map(Pending::call).collect();
        plan.push(
            Operator::Aggregate(Aggregate {
                method: AggregateMethod::Tentative { gain },
                keys: keys.to_vec(),
                calls,
                expected_groups: self.expected_groups,
            }),
            columns,
        );
    }

    /// Computes the keys and the arguments.
    fn prepare_inputs<'c>(
        &mut self,
        plan: &mut Physical,
        keys: Vec<Expr>,
        calls: impl Iterator<Item = (ColumnId, &'c AggregateCall)> + Clone,
    ) -> (Vec<ColumnId>, Vec<Pending>) {
        let count = keys.len();
        let args = calls.clone().flat_map(|(_, call)| call.args.clone());
        let mut computed = self.compute(plan, &keys.into_iter().chain(args).collect_vec()).into_iter();
        let keys = computed.by_ref().take(count).collect();
        let pending = calls.map(|(result, call)| Pending {
            result,
            function: self.columns.function_of(call).clone(),
            has_states: self.columns.merged_by(call).is_some(),
            inputs: computed.by_ref().take(call.args.len()).collect(),
        });
        (keys, pending.collect())
    }

    /// Has the reducers see each group's states and distinct values in a row, or else in one slot, whose column it returns.
    fn bring_groups_together(
        &mut self,
        plan: &mut Physical,
        keys: &[ColumnId],
        pending: &mut [Pending],
        purpose: Purpose,
    ) -> Result<Option<ColumnId>> {
        let settings = self.context.settings;
        let mut marks = self.share_values(plan, pending)?;
        let has_one_set = pending.iter().filter(|call| call.function.distinct).map(|call| &call.inputs).all_equal();
        let values = self.aggregate_in_mapper(plan, keys, pending, &mut marks)?;
        let fine_keys = keys.iter().chain(&values).copied().unique().collect_vec();

        let is_skewed = settings.get(&SKEW_IN_DATA) && !fine_keys.is_empty();
        let is_hashed = !is_skewed && !fine_keys.is_empty() && self.has_many_groups(plan);
        let spreads = is_skewed || (is_hashed && !values.is_empty());
        let (first_purpose, second_purpose) =
            if spreads { (Purpose::SpreadGroups, Some(purpose)) } else { (purpose, None) };
        let mut exchange = Exchange::new(Distribution::by(keys), ascending(&fine_keys), first_purpose);
        if is_skewed {
            // Equal values must meet, so they are spread by value instead of at random. A NULL is not counted, so it may
            // go anywhere; but with several sets of values, every row has some.
            let spread = if has_one_set { values.clone() } else { vec![] };
            let by_value = Distribution::Hash { keys: fine_keys.clone(), spread };
            exchange = Exchange::new(
                if values.is_empty() { Distribution::Scatter } else { by_value },
                exchange.order,
                exchange.purpose,
            );
            exchange.notes.push("a hot key is spread over the reducers (hive.groupby.skewindata)".into());
        } else if spreads {
            exchange
                .notes
                .push(format!("the values are spread over the reducers ({})", HASH_GROUPS_FROM.declaration.name));
        }
        let slot = self.shuffle_groups(plan, exchange, is_hashed.then_some(&fine_keys));

        if !values.is_empty() {
            self.merge_groups(plan, &fine_keys, &mut not_distinct(pending, &mut marks), Emit::States, slot);
            self.apply_marks(plan, pending, &marks)?;
        }
        let Some(purpose) = second_purpose else { return Ok(slot) };
        let method = if is_hashed {
            AggregateMethod::Tentative { gain: SHUFFLE_GAIN }
        } else {
            AggregateMethod::Sorted(Emit::States)
        };
        let (aggregate, columns) = self.aggregation(method, keys, &mut pending.iter_mut().collect_vec(), Emit::States);
        plan.push(Operator::Aggregate(aggregate), columns);
        let exchange = Exchange::new(Distribution::by(keys), ascending(keys), purpose);
        Ok(self.shuffle_groups(plan, exchange, (is_hashed && !keys.is_empty()).then_some(keys)))
    }

    pub(super) fn has_many_groups(&self, plan: &Physical) -> bool {
        let of_groups = self.expected_groups.map(|groups| groups.saturating_mul(BYTES_PER_GROUP));
        let least = self.context.settings.get(&HASH_GROUPS_FROM).0;
        least > 0 && plan.input_bytes().max(of_groups).is_some_and(|bytes| bytes >= least)
    }

    /// Adds `sorting`, or in its place an exchange into slots by `slot_keys`. Returns the column of the slot.
    fn shuffle_groups(
        &mut self,
        plan: &mut Physical,
        sorting: Exchange,
        slot_keys: Option<&[ColumnId]>,
    ) -> Option<ColumnId> {
        let Some(keys) = slot_keys else {
            plan.exchange(sorting);
            return None;
        };
        let slots = Exchange::new(Distribution::Slots(keys.to_vec()), vec![], sorting.purpose);
        plan.exchange(Exchange { notes: sorting.notes, ..slots });
        plan.columns.push(self.columns.add("slot", DataType::Int));
        plan.columns.last().copied()
    }

    /// Aggregates by the keys and the DISTINCT values, and returns the columns of those values.
    fn aggregate_in_mapper(
        &mut self,
        plan: &mut Physical,
        keys: &[ColumnId],
        pending: &mut [Pending],
        marks: &mut [Mark],
    ) -> Result<Vec<ColumnId>> {
        let method =
            if self.context.settings.get(&MAP_AGGREGATION) { AggregateMethod::Hash } else { AggregateMethod::EachRow };
        let sets =
            pending.iter().filter(|call| call.function.distinct).map(|call| call.inputs.clone()).unique().collect_vec();
        if sets.len() > 1 {
            return self.aggregate_each_set(plan, keys, &sets, (pending, marks), method);
        }
        let fine_keys = keys.iter().chain(sets.iter().flatten()).copied().unique().collect_vec();
        let (aggregate, columns) =
            self.aggregation(method, &fine_keys, &mut not_distinct(pending, marks), Emit::States);
        plan.push(Operator::Aggregate(aggregate), columns);
        Ok(sets.concat())
    }

    /// Aggregates rows that are sorted by their keys, or come by `slot`.
    fn merge_groups(
        &mut self,
        plan: &mut Physical,
        keys: &[ColumnId],
        calls: &mut [&mut Pending],
        emit: Emit,
        slot: Option<ColumnId>,
    ) {
        let method = slot.map_or(AggregateMethod::Sorted(emit), |column| AggregateMethod::BySlots(emit, column));
        let (aggregate, columns) = self.aggregation(method, keys, calls, emit);
        plan.push(Operator::Aggregate(aggregate), columns);
    }

    /// Describes one operator and its columns, and moves the calls' inputs on to what it puts out.
    pub(super) fn aggregation(
        &mut self,
        method: AggregateMethod,
        keys: &[ColumnId],
        calls: &mut [&mut Pending],
        emit: Emit,
    ) -> (Aggregate, Vec<ColumnId>) {
        let aggregate = Aggregate {
            method,
            keys: keys.to_vec(),
            calls: calls.iter().map(|call| call.call()).collect(),
            expected_groups: self.expected_groups,
        };
        let mut columns = keys.to_vec();
        for call in calls {
            call.has_states = true;
            call.inputs = match emit {
                Emit::States => self.columns.add_states(&call.function),
                Emit::Results => {
                    self.columns[call.result].name = self.columns.show_call(&call.function);
                    vec![call.result]
                }
            };
            columns.extend(&call.inputs);
        }
        (aggregate, columns)
    }
}

impl Pending {
    fn call(&self) -> Call {
        Call { function: self.function.clone(), inputs: self.inputs.clone(), reads_states: self.has_states }
    }
}

/// Undoes a join's spreading of NULL and hot keys, for a GROUP BY in its reducers.
fn keep_keys_together(plan: &mut Physical) {
    for exchange in plan.exchanges_mut() {
        if let Distribution::Hash { spread, .. } = &mut exchange.distribution {
            spread.clear();
        }
        if let Purpose::Join(channel) = &mut exchange.purpose {
            channel.is_grouped = true;
        }
        exchange.notes.push("GROUP BY shares this shuffle (hive.optimize.correlation)".into());
    }
}
