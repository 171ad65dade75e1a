//! `min` and `max`, with an accumulator each for numbers, booleans, strings and nested values.
//!
//! In each, `MAX` says which end is wanted, and a state is the best value so far.

use std::cmp::Ordering;
use std::marker::PhantomData;

use arrow_array::Array;
use mr_core::column::{self, BytesBuilder};
use mr_core::key::compare_values;
use mr_core::text::item_range;
use mr_core::vector::bits;
use mr_core::vector::widest;
use mr_core::{Batch, Column, ColumnExt, DataType, Layout, Result};

use super::kept::{Kept, Place};
use super::number::Number;
use super::slots::{Fixed, Slots, in_slots, nulls_unless};
use super::{Accumulator, Aggregate, Combinable};
use crate::{AggregateCall, Arguments, FunctionDoc};

pub(super) const FUNCTIONS: &[Aggregate] = &[
    Aggregate {
        doc: FunctionDoc {
            names: &["min"],
            signature: "min(value)",
            description: "The value that sorts first. Arrays and structs compare item by item.",
            examples: &[("select min(x) from (select explode(array('pear', null, 'fig')) x) t", "fig")],
        },
        resolve,
        accumulator: extreme::<false>,
    },
    Aggregate {
        doc: FunctionDoc {
            names: &["max"],
            signature: "max(value)",
            description: "The value that sorts last. Arrays and structs compare item by item.",
            examples: &[("select max(x) from (select explode(array(3, null, 8)) x) t", "8")],
        },
        resolve,
        accumulator: extreme::<true>,
    },
];

fn resolve(args: &mut Arguments) -> Result<DataType> {
    args.arity(1..=1)?;
    match args.data_type(0) {
        DataType::Map(..) => Err(args.wrong_type(0, "a value that has an order")),
        other => Ok(other.clone()),
    }
}

fn extreme<const MAX: bool>(call: &AggregateCall) -> Box<dyn Accumulator> {
    let data_type = call.data_type.clone();
    match data_type.layout() {
        Layout::Int => in_slots(OfNumbers::<i64, MAX>(data_type, PhantomData)),
        Layout::Float => in_slots(OfNumbers::<f64, MAX>(data_type, PhantomData)),
        Layout::Wide => in_slots(OfNumbers::<i128, MAX>(data_type, PhantomData)),
        Layout::Bytes => Box::new(OfStrings::<MAX> { data_type, slots: Slots::default(), arena: vec![] }),
        Layout::Bool => in_slots(OfBooleans::<MAX>),
        Layout::List | Layout::Struct => {
            let better = if MAX { Ordering::Greater } else { Ordering::Less };
            Box::new(OfAnything { better, slots: Slots::default(), kept: Kept::new(data_type) })
        }
    }
}

struct OfNumbers<T, const MAX: bool>(DataType, PhantomData<T>);

impl<T: Number, const MAX: bool> OfNumbers<T, MAX> {
    #[inline(always)]
    fn is_better(value: T, best: T) -> bool {
        if MAX { best.is_less(value) } else { value.is_less(best) }
    }
}

impl<T: Number, const MAX: bool> Fixed for OfNumbers<T, MAX> {
    /// The best value, and whether there is one.
    type State = (T, bool);

    fn update(&self, slots: &mut Slots<(T, bool)>, groups: &[u32], args: &[Column]) {
        let values = &T::values(&args[0])[..groups.len()];
        if let ([only], Some(&first), 0) = (slots.all(), values.first(), args[0].null_count()) {
            // Without the flag in it, the loop vectorises.
            let better = |best: T, &value: &T| if Self::is_better(value, best) { value } else { best };
            return Self::merge(
                only,
                (
                    widest(
                        #[inline(always)]
                        || values.iter().fold(first, better),
                    ),
                    true,
                ),
            );
        }
        slots.fold(groups, args[0].nulls(), |best, row| Self::merge(best, (values[row], true)));
    }

    #[inline(always)]
    fn merge((best, found): &mut (T, bool), (value, present): (T, bool)) {
        let is_better = Self::is_better(value, *best);
        *best = std::hint::select_unpredictable(present & (is_better | !*found), value, *best);
        *found |= present;
    }

    fn state_types(&self) -> Vec<DataType> {
        vec![self.0.clone()]
    }

    fn write_states(&self, states: &[(T, bool)]) -> Vec<Column> {
        vec![self.results(states)]
    }

    fn read_states(&self, columns: &[Column]) -> impl Fn(usize) -> (T, bool) {
        let values = T::values(&columns[0]);
        |row| (values[row], true)
    }

    fn results(&self, states: &[(T, bool)]) -> Column {
        T::column(states.iter().map(|state| state.0).collect(), nulls_unless(states, |state| state.1))
    }

    fn row_states(&self, args: &[Column]) -> Option<Vec<Column>> {
        Some(args.to_vec())
    }
}

struct OfBooleans<const MAX: bool>;

impl<const MAX: bool> Fixed for OfBooleans<MAX> {
    /// A bit for FALSE having been seen, and above it one for TRUE.
    type State = u8;

    fn update(&self, slots: &mut Slots<u8>, groups: &[u32], args: &[Column]) {
        let read = self.read_states(args);
        slots.fold(groups, args[0].nulls(), |seen, row| *seen |= read(row));
    }

    fn merge(seen: &mut u8, other: u8) {
        *seen |= other;
    }

    fn state_types(&self) -> Vec<DataType> {
        vec![DataType::Boolean]
    }

    fn write_states(&self, states: &[u8]) -> Vec<Column> {
        vec![self.results(states)]
    }

    fn read_states(&self, columns: &[Column]) -> impl Fn(usize) -> u8 {
        let values = columns[0].bools().values();
        |row| 1 << u8::from(values.value(row))
    }

    fn results(&self, states: &[u8]) -> Column {
        let best = bits(states, |seen| if MAX { seen & 0b10 != 0 } else { seen & 0b01 == 0 });
        column::bools(best, nulls_unless(states, |&seen| seen != 0))
    }

    fn row_states(&self, args: &[Column]) -> Option<Vec<Column>> {
        Some(args.to_vec())
    }
}

/// The methods that follow from a state being a value like any other.
macro_rules! state_is_value {
    () => {
        fn resize(&mut self, groups: usize) {
            self.slots.resize(groups);
        }

        fn merge(&mut self, groups: &[u32], states: &[Column]) -> Result<()> {
            self.update(groups, states)
        }

        fn states(&self, groups: &[u32]) -> Result<Vec<Column>> {
            Ok(vec![self.results(groups)?])
        }

        fn row_states(&mut self, args: &Batch) -> Result<Vec<Column>> {
            Ok(args.columns().to_vec())
        }

        fn combinable(&mut self) -> Option<&mut dyn Combinable> {
            Some(self)
        }
    };
}

/// Where a string starts in the arena, its length, and the room that it has there: none, if there is no string yet.
type Stretch = (usize, u32, u32);

struct OfStrings<const MAX: bool> {
    data_type: DataType,
    slots: Slots<Stretch>,
    /// A better string overwrites the old one. A group that needs more room doubles it, so little is wasted.
    arena: Vec<u8>,
}

impl<const MAX: bool> OfStrings<MAX> {
    fn read(arena: &[u8], (start, length, room): Stretch) -> Option<&[u8]> {
        (room > 0).then(|| &arena[start..start + length as usize])
    }

    #[inline(always)]
    fn offer(arena: &mut Vec<u8>, stretch: &mut Stretch, value: &[u8]) {
        if Self::read(arena, *stretch).is_some_and(|best| if MAX { value <= best } else { value >= best }) {
            return;
        }
        let (start, length, room) = stretch;
        *length = value.len() as u32;
        if *room < (*length).max(1) {
            (*start, *room) = (arena.len(), (*length).max(2 * *room).max(1));
            arena.resize(*start + *room as usize, 0);
        }
        arena[*start..*start + value.len()].copy_from_slice(value);
    }
}

impl<const MAX: bool> Accumulator for OfStrings<MAX> {
    state_is_value!();

    fn update(&mut self, groups: &[u32], args: &[Column]) -> Result<()> {
        let values = args[0].bytes();
        self.slots.fold(groups, values.nulls(), |best, row| Self::offer(&mut self.arena, best, values.value(row)));
        Ok(())
    }

    fn state_types(&self) -> Vec<DataType> {
        vec![self.data_type.clone()]
    }

    fn results(&self, groups: &[u32]) -> Result<Column> {
        let mut results = BytesBuilder::with_capacity(groups.len());
        for &group in groups {
            match Self::read(&self.arena, self.slots.get(group)) {
                Some(best) => results.push(best),
                None => results.push_null(),
            }
        }
        Ok(results.finish())
    }

    fn clear(&mut self) {
        (self.slots, self.arena) = Default::default();
    }

    fn memory(&self) -> usize {
        self.slots.memory() + self.arena.capacity()
    }
}

impl<const MAX: bool> Combinable for OfStrings<MAX> {
    fn combine(&mut self, steps: &[(u32, u32)]) {
        let mut copy = vec![];
        self.slots.combine(steps, |best, other| {
            if let Some(value) = Self::read(&self.arena, other) {
                value.clone_into(&mut copy);
                Self::offer(&mut self.arena, best, &copy);
            }
        });
    }
}

/// Beaten values are swept away once there are this many more kept values than twice the groups.
const SWEEP_SLACK: usize = 1 << 12;

struct OfAnything {
    better: Ordering,
    slots: Slots<Place>,
    kept: Kept,
}

impl OfAnything {
    fn offer(kept: &Kept, better: Ordering, best: &mut Place, other: Place) {
        let Some((column, row)) = kept.get(other) else { return };
        if kept
            .get(*best)
            .is_none_or(|(best, best_row)| compare(column, row, best, best_row, better.reverse()) == better)
        {
            *best = other;
        }
    }

    fn sweep(&mut self) -> Result<()> {
        let mut live: Vec<_> = self.slots.all().iter_mut().filter(|place| self.kept.get(**place).is_some()).collect();
        let values = self.kept.pick(live.iter().map(|place| **place))?;
        self.kept.clear();
        let piece = self.kept.push(&values);
        live.iter_mut().zip(0..).for_each(|(place, row)| **place = (piece, row));
        Ok(())
    }
}

impl Accumulator for OfAnything {
    state_is_value!();

    fn update(&mut self, groups: &[u32], args: &[Column]) -> Result<()> {
        let piece = self.kept.push(&args[0]);
        let offer = |best: &mut Place, row| Self::offer(&self.kept, self.better, best, (piece, row as u32));
        self.slots.fold(groups, args[0].nulls(), offer);
        if self.kept.rows() > 2 * self.slots.all().len() + SWEEP_SLACK {
            self.sweep()?;
        }
        Ok(())
    }

    fn state_types(&self) -> Vec<DataType> {
        vec![self.kept.data_type().clone()]
    }

    fn results(&self, groups: &[u32]) -> Result<Column> {
        self.kept.pick(self.slots.pick(groups))
    }

    fn clear(&mut self) {
        self.slots = Slots::default();
        self.kept.clear();
    }

    fn memory(&self) -> usize {
        self.slots.memory() + self.kept.memory()
    }
}

impl Combinable for OfAnything {
    fn combine(&mut self, steps: &[(u32, u32)]) {
        self.slots.combine(steps, |best, other| Self::offer(&self.kept, self.better, best, other));
    }
}

/// The order of values, but with a NULL inside a struct or an array on the side `null` of any other value.
fn compare(a: &Column, i: usize, b: &Column, j: usize, null: Ordering) -> Ordering {
    match (a.is_null(i), b.is_null(j), a.layout()) {
        (true, true, _) => Ordering::Equal,
        (true, false, _) => null,
        (false, true, _) => null.reverse(),
        (.., Layout::Struct) => {
            let fields = a.structs().columns().iter().zip(b.structs().columns());
            fields.map(|(a, b)| compare(a, i, b, j, null)).find(|order| order.is_ne()).unwrap_or(Ordering::Equal)
        }
        (.., Layout::List) => {
            let (these, those) = (item_range(a, i), item_range(b, j));
            let by_length = these.len().cmp(&those.len());
            let mut items = these.zip(those).map(|(i, j)| compare(a.lists().values(), i, b.lists().values(), j, null));
            items.find(|order| order.is_ne()).unwrap_or(by_length)
        }
        _ => compare_values(a, i, b, j),
    }
}
