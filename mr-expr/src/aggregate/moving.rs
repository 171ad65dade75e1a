//! Percentiles of values that come and go, as in a window's frame.
//!
//! The values are counted in a sorted map. Each fraction keeps its place there, which moves by at most a step or two
//! for each value that comes or goes.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;

use mr_core::{Column, Value};

use super::histogram::{Bin, WAITING_VALUES};
use super::number::doubles;
use super::percentile::{SortedBins, bin_limit, estimated_percentile, exact_percentile, for_each_fraction};
use crate::AggregateCall;

/// A double, as a number with the same order. NaN comes last.
type Key = i64;

pub struct MovingPercentiles {
    is_exact: bool,
    distinct: bool,
    fractions: Value,
    values: Values,
    places: Vec<Place>,
}

#[derive(Default)]
struct Values {
    counts: BTreeMap<Key, usize>,
    /// With DISTINCT, each value weighs 1 however often it is there.
    weight: usize,
    /// They are counted with the other zeros, and stand for them all.
    negative_zeros: usize,
}

/// A key, which need not be there any more, and the weight of the values before it.
#[derive(Clone, Copy, Default)]
struct Place {
    key: Key,
    before: usize,
}

impl MovingPercentiles {
    /// The most that a distinct value takes, in nodes that are half empty.
    pub const VALUE_BYTES: usize = 40;

    /// `None` unless the call is of a percentile. A histogram with few bins is left to be thinned out in Hive's way.
    pub fn new(call: &AggregateCall) -> Option<Self> {
        let is_exact = match call.name.as_str() {
            "percentile" => true,
            "percentile_approx" if bin_limit(call.parameters.get(1)) > WAITING_VALUES => false,
            _ => return None,
        };
        let fractions = call.parameters[0].clone();
        let places = vec![Place::default(); fractions.as_list().map_or(1, <[Value]>::len)];
        Some(Self { is_exact, distinct: call.distinct, fractions, values: Values::default(), places })
    }

    /// Whether the call's accumulator would keep every value too.
    pub fn is_exact(&self) -> bool {
        self.is_exact
    }

    /// The call's argument as doubles.
    pub fn prepare(argument: &Column) -> Column {
        doubles(argument, None)
    }

    pub fn add(&mut self, value: f64) {
        let key = key_of(value);
        let count = self.values.counts.entry(key).or_default();
        *count += 1;
        self.values.negative_zeros += usize::from(is_negative_zero(value));
        if !self.distinct || *count == 1 {
            self.values.weight += 1;
            self.places.iter_mut().for_each(|place| place.before += usize::from(key < place.key));
        }
    }

    /// Takes back a value that was added.
    pub fn remove(&mut self, value: f64) {
        let key = key_of(value);
        let Entry::Occupied(mut count) = self.values.counts.entry(key) else { return };
        *count.get_mut() -= 1;
        self.values.negative_zeros -= usize::from(is_negative_zero(value));
        let was_last = *count.get() == 0;
        if was_last {
            count.remove();
        }
        if !self.distinct || was_last {
            self.values.weight -= 1;
            self.places.iter_mut().for_each(|place| place.before -= usize::from(key < place.key));
        }
    }

    pub fn clear(&mut self) {
        self.values = Values::default();
        self.places.fill(Place::default());
    }

    pub fn result(&mut self) -> Value {
        if self.values.weight == 0 {
            return Value::Null;
        }
        for_each_fraction(&self.fractions, |at, fraction| {
            let bins = &mut Cursor { values: &self.values, distinct: self.distinct, place: &mut self.places[at] };
            if self.is_exact { exact_percentile(bins, fraction) } else { estimated_percentile(bins, fraction) }
        })
    }

    pub fn memory(&self) -> usize {
        self.values.counts.len() * Self::VALUE_BYTES
    }
}

fn is_negative_zero(value: f64) -> bool {
    value == 0.0 && value.is_sign_negative()
}

fn key_of(value: f64) -> Key {
    flip_negative(if value.is_nan() { f64::NAN } else { value + 0.0 }.to_bits().cast_signed())
}

/// Between a double's bits and its key, either way.
fn flip_negative(bits: i64) -> i64 {
    if bits < 0 { bits ^ i64::MAX } else { bits }
}

struct Cursor<'a> {
    values: &'a Values,
    distinct: bool,
    place: &'a mut Place,
}

impl Cursor<'_> {
    fn centre(&self, key: Key) -> f64 {
        if key == 0 && self.values.negative_zeros > 0 { -0.0 } else { f64::from_bits(flip_negative(key) as u64) }
    }
}

impl SortedBins for Cursor<'_> {
    fn total(&self) -> f64 {
        self.values.weight as f64
    }

    fn first_reaching(&mut self, enough: impl Fn(f64) -> bool) -> (Bin, f64) {
        let Place { mut key, mut before } = *self.place;
        let weighed = |(&key, &count): (&Key, &usize)| (key, if self.distinct { 1 } else { count });
        let is_past = |before: usize| before > 0 && enough(before as f64);
        let mut weight = 0;
        if is_past(before) {
            let mut earlier = self.values.counts.range(..key).rev().map(weighed);
            while is_past(before)
                && let Some(bin) = earlier.next()
            {
                (key, weight, before) = (bin.0, bin.1, before - bin.1);
            }
        } else {
            for bin in self.values.counts.range(if before == 0 { Key::MIN } else { key }..).map(weighed) {
                (key, weight, before) = (bin.0, bin.1, before + weight);
                if enough((before + weight) as f64) {
                    break;
                }
            }
        }
        *self.place = Place { key, before };
        (Bin { centre: self.centre(key), count: weight as f64 }, before as f64)
    }

    fn centre_before(&self) -> Option<f64> {
        self.values.counts.range(..self.place.key).next_back().map(|(&key, _)| self.centre(key))
    }
}

#[cfg(test)]
mod tests {
    use mr_core::{ColumnExt, DataType, column};

    use super::*;
    use crate::Expr;
    use crate::aggregate::{accumulator, call};

    #[test]
    fn matches_the_accumulator_as_values_come_and_go() {
        let mut random = fastrand::Rng::with_seed(1);
        let fractions = Value::List([0.0, 0.1, 0.5, 0.77, 1.0].map(Value::Float).into());
        let fractions = Expr::literal(fractions, DataType::array(DataType::Double));
        let odd = [f64::NAN, -f64::NAN, f64::INFINITY, f64::NEG_INFINITY, 0.0, -0.0];
        for name in ["percentile", "percentile_approx"].repeat(20) {
            let call = call(name, vec![Expr::column(0, DataType::Double), fractions.clone()], false).unwrap();
            let (mut moving, mut held) = (MovingPercentiles::new(&call).unwrap(), vec![]);
            for _ in 0..100 {
                for _ in 0..random.usize(..4) {
                    if !held.is_empty() && random.bool() {
                        moving.remove(held.swap_remove(random.usize(..held.len())));
                    } else {
                        let value = odd.get(random.usize(..30)).copied().unwrap_or(f64::from(random.i8(-9..9)) / 2.0);
                        held.push(value);
                        moving.add(value);
                    }
                }
                let mut plain = accumulator(&call).unwrap();
                plain.resize(1);
                plain.update(&vec![0; held.len()], &[column::floats(held.clone(), None)]).unwrap();
                let expected = plain.results(&[0]).unwrap().value_at(0);
                assert_eq!(format!("{:?}", moving.result()), format!("{expected:?}"), "{name} of {held:?}");
            }
        }
    }
}
