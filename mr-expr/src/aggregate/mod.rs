//! Aggregate functions: many rows in, one value out.
//!
//! An [`Accumulator`] computes one call for many groups at once. Mappers `update` it with rows and shuffle its
//! `states`; reducers `merge` those and ask for the `results`.
//!
//! # Promises
//!
//! - A row in which any argument is NULL is ignored.
//! - A group that got no row has the result of no rows: 0, an empty array or NULL.
//! - DISTINCT is the caller's business. An accumulator takes every row that it is given.

mod collect;
mod count;
mod distinct;
mod exact_sum;
mod extreme;
mod histogram;
mod kept;
mod moments;
mod moving;
mod ngrams;
mod number;
mod percentile;
mod slots;
mod sum;
mod summary;
#[cfg(test)]
mod tests;

use mr_core::{Batch, Column, ColumnExt, DataType, Error, Result, Value};

use crate::{AggregateCall, Arguments, Expr, FunctionDoc};
pub use distinct::SeenValues;
pub use moving::MovingPercentiles;

/// The state of one aggregate call in each of many groups, which are numbered from 0.
///
/// Wherever `groups` comes with columns, it holds the group of each of their rows.
pub trait Accumulator: Send {
    /// Makes room for this many groups; never shrinks. A group costs no work until a row reaches it.
    fn resize(&mut self, groups: usize);

    /// Takes in rows of arguments.
    fn update(&mut self, groups: &[u32], args: &[Column]) -> Result<()>;

    /// Takes in rows that [`Self::states`] made.
    fn merge(&mut self, groups: &[u32], states: &[Column]) -> Result<()>;

    fn state_types(&self) -> Vec<DataType>;

    fn states(&self, groups: &[u32]) -> Result<Vec<Column>>;

    fn results(&self, groups: &[u32]) -> Result<Column>;

    /// Frees every group, which leaves none.
    fn clear(&mut self);

    /// The bytes held, found in constant time.
    fn memory(&self) -> usize;

    /// The states that the rows would have, each in a group of its own. For use while there are no groups.
    fn row_states(&mut self, args: &Batch) -> Result<Vec<Column>> {
        states_of_single_rows(self, args)
    }

    /// Present if states are small and merge in any order, which lets window frames share their work.
    fn combinable(&mut self) -> Option<&mut dyn Combinable> {
        None
    }
}

/// Merging between the groups of one accumulator.
pub trait Combinable {
    /// For each `(target, source)` in turn, merges the state of `source` into that of `target`.
    fn combine(&mut self, steps: &[(u32, u32)]);
}

fn states_of_single_rows(accumulator: &mut (impl Accumulator + ?Sized), args: &Batch) -> Result<Vec<Column>> {
    let groups: Vec<u32> = (0..args.rows() as u32).collect();
    accumulator.resize(groups.len());
    accumulator.update(&groups, args.columns())?;
    let states = accumulator.states(&groups);
    accumulator.clear();
    states
}

/// The one declaration of an aggregate.
struct Aggregate {
    doc: FunctionDoc,
    /// Checks and converts the arguments, takes out the constant ones, and gives the type of the result.
    resolve: fn(&mut Arguments) -> Result<DataType>,
    accumulator: fn(&AggregateCall) -> Box<dyn Accumulator>,
}

fn all() -> impl Iterator<Item = &'static Aggregate> {
    let families = [
        count::FUNCTIONS,
        sum::FUNCTIONS,
        extreme::FUNCTIONS,
        moments::FUNCTIONS,
        collect::FUNCTIONS,
        percentile::FUNCTIONS,
        ngrams::FUNCTIONS,
    ];
    families.into_iter().flatten()
}

fn find(name: &str) -> Option<&'static Aggregate> {
    all().find(|aggregate| aggregate.doc.names.iter().any(|known| known.eq_ignore_ascii_case(name)))
}

fn require(name: &str) -> Result<&'static Aggregate> {
    find(name).ok_or_else(|| Error::invalid(format!("there is no aggregate function `{name}`")))
}

/// Each example is a whole query.
pub fn docs() -> impl Iterator<Item = &'static FunctionDoc> {
    all().map(|aggregate| &aggregate.doc)
}

pub fn is_aggregate(name: &str) -> bool {
    find(name).is_some()
}

/// Checks a call and inserts the casts that it needs.
pub fn call(name: &str, args: Vec<Expr>, distinct: bool) -> Result<AggregateCall> {
    let aggregate = require(name)?;
    let mut args = Arguments::new(&aggregate.doc, args);
    if distinct {
        args.arity(1..)?;
    }
    let data_type = (aggregate.resolve)(&mut args)?;
    let (args, parameters): (_, Vec<Value>) = args.finish();
    Ok(AggregateCall { name: aggregate.doc.names[0].into(), args, parameters, distinct, data_type })
}

/// An accumulator with no groups yet.
pub fn accumulator(call: &AggregateCall) -> Result<Box<dyn Accumulator>> {
    Ok((require(&call.name)?.accumulator)(call))
}

/// The types of the columns that are shuffled for a call that [`call`] made.
pub fn state_types(call: &AggregateCall) -> Vec<DataType> {
    accumulator(call).expect("the call was resolved").state_types()
}

/// Whether the states of a call that [`call`] made are small, and merge in any order.
pub fn is_combinable(call: &AggregateCall) -> bool {
    accumulator(call).expect("the call was resolved").combinable().is_some()
}

/// The states of a group that no row has reached, as literals. Merging them changes nothing.
pub fn blank_states(call: &AggregateCall) -> Result<Vec<Expr>> {
    let mut accumulator = accumulator(call)?;
    accumulator.resize(1);
    let states = accumulator.states(&[0])?.into_iter().zip(accumulator.state_types());
    Ok(states.map(|(state, data_type)| Expr::literal(state.value_at(0), data_type)).collect())
}

/// Each row as a state of its own, for when mappers do not aggregate.
pub fn row_states(call: &AggregateCall, args: &Batch) -> Result<Vec<Column>> {
    accumulator(call)?.row_states(args)
}
