//! `collect_list` and `collect_set`. Both keep values in the order of their arrival.
//!
//! The items of all groups share one vector, in which each links to the item before it in its group. So a group costs
//! no allocation of its own.

use arrow_array::Array;
use arrow_buffer::OffsetBuffer;
use mr_core::{Column, ColumnExt, DataType, Error, Result, column};

use super::distinct::SeenValues;
use super::kept::{Kept, Place};
use super::slots::Slots;
use super::{Accumulator, Aggregate};
use crate::{AggregateCall, Arguments, FunctionDoc};

pub(super) const FUNCTIONS: &[Aggregate] = &[
    Aggregate {
        doc: FunctionDoc {
            names: &["collect_list"],
            signature: "collect_list(value)",
            description: "An array of the values that are not NULL, in the order of their arrival.",
            examples: &[("select collect_list(x) from (select explode(array(2, 1, null, 2)) x) t", "[2,1,2]")],
        },
        resolve,
        accumulator: |call| collect(call, None),
    },
    Aggregate {
        doc: FunctionDoc {
            names: &["collect_set"],
            signature: "collect_set(value)",
            description: "An array of the distinct values that are not NULL, in the order of their first arrival.",
            examples: &[("select collect_set(x) from (select explode(array(2, 1, null, 2)) x) t", "[2,1]")],
        },
        resolve,
        accumulator: |call| collect(call, Some(SeenValues::default())),
    },
];

fn resolve(args: &mut Arguments) -> Result<DataType> {
    args.arity(1..=1)?;
    Ok(DataType::array(args.data_type(0).clone()))
}

fn collect(call: &AggregateCall, seen: Option<SeenValues>) -> Box<dyn Accumulator> {
    Box::new(Collect { slots: Slots::default(), items: vec![], kept: Kept::new(call.args[0].data_type.clone()), seen })
}

/// Arrow's lists count their items in 31 bits.
fn check_items(count: usize) -> Result<()> {
    i32::try_from(count).map(drop).map_err(|_| Error::data(format!("cannot collect {count} values into arrays")))
}

struct Collect {
    /// Each group's last item, and its number of items.
    slots: Slots<(u32, u32)>,
    /// A value, and the item before it.
    items: Vec<(Place, u32)>,
    kept: Kept,
    /// Present for a set.
    seen: Option<SeenValues>,
}

impl Accumulator for Collect {
    fn resize(&mut self, groups: usize) {
        self.slots.resize(groups);
    }

    fn update(&mut self, groups: &[u32], args: &[Column]) -> Result<()> {
        check_items(self.items.len() + groups.len())?;
        let mut rows: Vec<u32> = match args[0].nulls() {
            Some(nulls) => nulls.inner().set_indices_u32().collect(),
            None => (0..groups.len() as u32).collect(),
        };
        if let Some(seen) = &mut self.seen {
            rows.retain(|&row| seen.insert(groups[row as usize], args, row as usize));
        }
        if rows.is_empty() {
            return Ok(());
        }
        let piece = self.kept.push(&column::take(&args[0], &rows));
        let slots = self.slots.all();
        for (&row, kept_row) in rows.iter().zip(0..) {
            let (last, count) = &mut slots[groups[row as usize] as usize];
            self.items.push(((piece, kept_row), *last));
            (*last, *count) = (self.items.len() as u32 - 1, *count + 1);
        }
        Ok(())
    }

    fn merge(&mut self, groups: &[u32], states: &[Column]) -> Result<()> {
        let lists = states[0].lists();
        let lengths = lists.offsets().lengths();
        let owners: Vec<_> =
            lengths.zip(groups).flat_map(|(length, &group)| std::iter::repeat_n(group, length)).collect();
        self.update(&owners, &[lists.values().slice(lists.offsets()[0] as usize, owners.len())])
    }

    fn state_types(&self) -> Vec<DataType> {
        vec![DataType::array(self.kept.data_type().clone())]
    }

    fn states(&self, groups: &[u32]) -> Result<Vec<Column>> {
        Ok(vec![self.results(groups)?])
    }

    fn results(&self, groups: &[u32]) -> Result<Column> {
        let lists = self.slots.pick(groups);
        let lengths = lists.iter().map(|&(_, count)| count as usize);
        check_items(lengths.clone().sum())?;
        // The links run backwards, so everything is gathered last to first.
        let mut places = vec![];
        for &(mut item, count) in lists.iter().rev() {
            for _ in 0..count {
                let (place, before) = self.items[item as usize];
                places.push(place);
                item = before;
            }
        }
        Ok(column::list(OffsetBuffer::from_lengths(lengths), self.kept.pick(places.into_iter().rev())?, None))
    }

    fn clear(&mut self) {
        (self.slots, self.items) = Default::default();
        self.kept.clear();
        self.seen = self.seen.take().map(|_| SeenValues::default());
    }

    fn memory(&self) -> usize {
        let seen = self.seen.as_ref().map_or(0, SeenValues::memory);
        self.slots.memory() + self.items.capacity() * size_of::<(Place, u32)>() + self.kept.memory() + seen
    }
}
