//! Several DISTINCTs in one GROUP BY, which still takes one shuffle.
//!
//! Calls that take one value under different conditions, as in a funnel, share it. Each gets a *mark*, which says
//! whether any row with that value met its condition.
//!
//! For values that do differ, the mapper aggregates once for each *set* of arguments. Its rows have the other sets'
//! columns NULL, which aggregates ignore:
//!
//! ```text
//! key   a      b      count(*)
//! 7     'x'    NULL   3           by key and a, with the plain aggregates
//! 7     NULL   12     0           by key and b
//! ```

use itertools::Itertools;
use mr_core::{DataType, Result, Value};
use mr_expr::aggregate::blank_states;
use mr_expr::{Expr, Op};
use mr_relational::Step;
use mr_relational::aggregate::{Aggregation, Emit};

use super::Compiler;
use super::aggregate::Pending;
use super::fragment::Fragment;
use crate::plan::ColumnId;

pub(super) struct Mark {
    /// The position of the DISTINCT call that it is for.
    call: usize,
    is_met: Pending,
}

/// The aggregates that are worked out for each distinct value, as well as for each group.
pub(super) fn not_distinct<'p>(pending: &'p mut [Pending], marks: &'p mut [Mark]) -> Vec<&'p mut Pending> {
    let plain = pending.iter_mut().filter(|call| !call.function.distinct);
    plain.chain(marks.iter_mut().map(|mark| &mut mark.is_met)).collect()
}

impl Compiler<'_> {
    /// Has the calls that can share a value read one column, until [`Self::apply_marks`].
    pub(super) fn share_values(&mut self, fragment: &mut Fragment, pending: &mut [Pending]) -> Result<Vec<Mark>> {
        let value_of = |call: &Pending| match call.function.args.as_slice() {
            [arg] if call.function.distinct && arg.is_deterministic() => Some(unconditional(arg).clone()),
            _ => None,
        };
        let values = pending.iter().map(value_of).collect_vec();
        let mut tests = vec![];
        for value in values.iter().flatten().unique() {
            let calls = values.iter().positions(|other| other.as_ref() == Some(value)).collect_vec();
            let inputs = calls.iter().map(|&call| pending[call].inputs[0]).unique().collect_vec();
            if inputs.len() == 1 {
                continue;
            }
            let shared = match calls.iter().find(|&&call| pending[call].function.args[0] == *value) {
                Some(&bare) => self.columns.expr(pending[bare].inputs[0]),
                None => mr_expr::call("coalesce", inputs.iter().map(|&id| self.columns.expr(id)).collect())?,
            };
            let shared = self.compute(fragment, &[shared])[0];
            for call in calls {
                let own = std::mem::replace(&mut pending[call].inputs[0], shared);
                if own != shared {
                    tests.push((call, mr_expr::call("isnotnull", vec![self.columns.expr(own)])?));
                }
            }
        }
        let inputs = self.compute(fragment, &tests.iter().map(|(_, test)| test.clone()).collect_vec());
        let mark = |((call, test), input)| {
            let function = mr_expr::aggregate::call("max", vec![test], false)?;
            let shown = self.show_call(&function);
            let result = self.columns.add(&shown, DataType::Boolean);
            Ok(Mark { call, is_met: Pending { result, function, shown, inputs: vec![input], has_states: false } })
        };
        tests.into_iter().zip(inputs).map(mark).collect()
    }

    /// Once each value has one row, takes it away again from the calls whose condition it never met.
    pub(super) fn apply_marks(
        &mut self,
        fragment: &mut Fragment,
        pending: &mut [Pending],
        marks: &[Mark],
    ) -> Result<()> {
        let masked = |mark: &Mark| {
            let (is_met, value) = (mark.is_met.inputs[0], self.columns.expr(pending[mark.call].inputs[0]));
            let null = Expr::null(value.data_type.clone());
            mr_expr::call("if", vec![self.columns.expr(is_met), value, null])
        };
        let masked: Vec<_> = marks.iter().map(masked).try_collect()?;
        marks.iter().zip(self.compute(fragment, &masked)).for_each(|(mark, id)| pending[mark.call].inputs = vec![id]);
        Ok(())
    }

    /// A step with a branch for each of `sets`, what to show for it, and the new columns of the sets' values.
    pub(super) fn aggregate_each_set(
        &mut self,
        fragment: &mut Fragment,
        keys: &[ColumnId],
        sets: &[Vec<ColumnId>],
        (pending, marks): (&mut [Pending], &mut [Mark]),
        partial: fn(Aggregation) -> Step,
    ) -> Result<(Step, String, Vec<ColumnId>)> {
        let set_of = |call: &Pending| sets.iter().position(|set| *set == call.inputs).expect("each call has a set");
        let plain_count = pending.iter().filter(|call| !call.function.distinct).count();
        let marks_sets = marks.iter().map(|mark| set_of(&pending[mark.call]));
        let homes = std::iter::repeat_n(0, plain_count).chain(marks_sets).collect_vec();

        let (input, mut calls) = (fragment.columns.clone(), not_distinct(pending, marks));
        let (mut branches, mut shown) = (vec![], vec![]);
        for (at, set) in sets.iter().enumerate() {
            let fine_keys = keys.iter().chain(set).copied().unique().collect_vec();
            let own = calls.iter_mut().zip(&homes).filter(|(_, home)| **home == at);
            let mut own = own.map(|(call, _)| &mut **call).collect_vec();
            shown.push(self.show_aggregation(&fine_keys, &own));
            fragment.columns.clone_from(&input);
            let aggregation = self.aggregation(fragment, &fine_keys, &mut own, Emit::States);
            branches.push((partial(aggregation), fragment.columns.clone()));
        }

        let keys = keys.iter().copied().unique().collect_vec();
        let mut steps = vec![];
        for (at, (aggregate, columns)) in branches.into_iter().enumerate() {
            let mut row = keys.iter().map(|&id| self.columns.expr(id)).collect_vec();
            for (other, set) in sets.iter().enumerate() {
                let values = set.iter().map(|&id| self.columns.expr(id));
                row.extend(values.map(|value| if other == at { value } else { Expr::null(value.data_type) }));
            }
            for (call, &home) in calls.iter().zip(&homes) {
                let states = call.inputs.iter().map(|&id| self.columns.expr(id));
                row.extend(if home == at { states.collect() } else { blank_states(&call.function)? });
            }
            fragment.columns = columns;
            steps.push(vec![aggregate, Step::Project(fragment.place_all(&row), vec![])]);
        }

        let values = sets.iter().map(|set| set.iter().map(|&id| self.columns.add_like(id)).collect_vec()).collect_vec();
        let states = calls.iter().flat_map(|call| call.inputs.clone());
        fragment.columns = keys.into_iter().chain(values.concat()).chain(states).collect();
        for call in pending.iter_mut().filter(|call| call.function.distinct) {
            call.inputs = values[set_of(call)].clone();
        }
        Ok((Step::Branches(steps), shown.join("; and in another: "), values.concat()))
    }
}

/// The value of a CASE that gives nothing else but NULL, or else `expr` itself.
fn unconditional(expr: &Expr) -> &Expr {
    if expr.op != Op::Case {
        return expr;
    }
    let results = expr.args.chunks(2).filter_map(<[Expr]>::last);
    results.filter(|result| result.as_literal() != Some(&Value::Null)).all_equal_value().map_or(expr, unconditional)
}
