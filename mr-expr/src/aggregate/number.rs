//! What the numeric aggregates need of the three layouts of numbers.

use std::sync::Arc;

use arrow_array::Array;
use mr_core::column::{self, Floats, Native, Unscaled};
use mr_core::vector::widest;
use mr_core::{Column, ColumnExt, DataType, Layout, Result};
use mr_java::number::parse_double;

use super::slots::Slots;
use crate::Arguments;

/// Groups are few if each has at least this many of a batch's rows.
const ROWS_PER_GROUP: usize = 8;
const LANES: usize = 2;

pub trait Number: Native {
    fn is_less(self, other: Self) -> bool;

    /// The sum and count of each of a few groups, if there is a quicker way to them than row by row.
    fn totals_of_few(_values: &[Self], _groups: &[u32], _count: usize) -> Option<Vec<(Self, i64)>> {
        None
    }
}

impl Number for i64 {
    /// Short values cannot overflow within a batch, so one group's are added without a check, in vectors.
    fn totals_of_few(values: &[Self], groups: &[u32], count: usize) -> Option<Vec<(Self, i64)>> {
        if count > 1 {
            return totals_in_lanes(values, groups, count);
        }
        let safe_bits = 62 - values.len().checked_ilog2()?;
        let add = |(sum, bits): (Self, Self), &value: &Self| {
            (sum.wrapping_add(value), bits | value.wrapping_add(1 << safe_bits))
        };
        let (sum, bits) = widest(
            #[inline(always)]
            || values.iter().fold((0, 0), add),
        );
        (bits >> safe_bits >> 1 == 0).then(|| vec![(sum, values.len() as i64)])
    }

    fn is_less(self, other: Self) -> bool {
        self < other
    }
}

impl Number for f64 {
    /// NaN is the greatest.
    fn is_less(self, other: Self) -> bool {
        (self < other) | (other.is_nan() & !self.is_nan())
    }
}

impl Number for i128 {
    fn totals_of_few(values: &[Self], groups: &[u32], count: usize) -> Option<Vec<(Self, i64)>> {
        totals_in_lanes(values, groups, count)
    }

    fn is_less(self, other: Self) -> bool {
        self < other
    }
}

/// Short values cannot overflow within a batch, so they are added in 64 bits without a check. Neighbouring rows go to
/// different lanes, or each would wait for the sum that the row before has just stored.
fn totals_in_lanes<T: Unscaled>(values: &[T], groups: &[u32], count: usize) -> Option<Vec<(T, i64)>> {
    if !(2..=values.len() / ROWS_PER_GROUP).contains(&count) {
        return None;
    }
    let safe_bits = 62 - values.len().ilog2();
    let excess = |value: i128| (value >> 64) as i64 ^ value as i64 >> 63;
    let (bits, high) = widest(
        #[inline(always)]
        || {
            let add = |(bits, high): (i64, i64), value: i128| {
                (bits | (value as i64).wrapping_add(1 << safe_bits), high | excess(value))
            };
            values.iter().map(|value| value.wide()).fold((0, 0), add)
        },
    );
    if bits >> safe_bits >> 1 != 0 || high != 0 {
        return None;
    }
    let mut lanes = vec![[[0i64; 2]; LANES]; count];
    let mut add = |values: &[T], groups: &[u32]| {
        for (lane, (value, &group)) in values.iter().zip(groups).enumerate() {
            let [sum, rows] = &mut lanes[group as usize][lane];
            (*sum, *rows) = (sum.wrapping_add(value.wide() as i64), *rows + 1);
        }
    };
    let ((values, last_values), (groups, last_groups)) = (values.as_chunks::<LANES>(), groups.as_chunks::<LANES>());
    values.iter().zip(groups).for_each(|(values, groups)| add(values, groups));
    add(last_values, last_groups);
    let total =
        |lanes: &[[i64; 2]; LANES]| lanes.iter().fold((0, 0), |(sum, rows), lane| (sum + lane[0], rows + lane[1]));
    Some(lanes.iter().map(total).map(|(sum, rows)| (T::wrap(sum.into()), rows)).collect())
}

/// Gives `add` each group's state with a sum of its values and their number.
#[inline(always)]
pub fn add_values<T: Number, S: Copy + Default>(
    slots: &mut Slots<S>,
    groups: &[u32],
    column: &Column,
    add: impl Fn(&mut S, T, i64),
) {
    let values = &T::values(column)[..groups.len()];
    match (column.null_count() == 0).then(|| T::totals_of_few(values, groups, slots.all().len())).flatten() {
        Some(totals) => slots.all().iter_mut().zip(totals).for_each(|(state, (sum, rows))| add(state, sum, rows)),
        None => slots.fold(groups, column.nulls(), |state, row| add(state, values[row], 1)),
    }
}

/// Readies an argument for [`doubles`]. Integers and strings are not cast, so that DISTINCT sees them as they are.
pub fn expect_doubles(args: &mut Arguments, position: usize) -> Result<()> {
    match args.data_type(position) {
        DataType::Void | DataType::Timestamp | DataType::Decimal { .. } => args.convert(position, &DataType::Double),
        other if other.is_numeric() || other.is_text() => Ok(()),
        _ => Err(args.wrong_type(position, "a number")),
    }
}

/// Integers, doubles or strings as doubles. A string that is not a number becomes `otherwise`.
pub fn doubles(column: &Column, otherwise: Option<f64>) -> Column {
    match column.layout() {
        Layout::Int => {
            column::floats(column.ints().values().iter().map(|&value| value as f64).collect(), column.nulls().cloned())
        }
        Layout::Bytes => {
            Arc::new(column.bytes().iter().map(|text| parse_double(text?).or(otherwise)).collect::<Floats>())
        }
        _ => column.clone(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn totals_of_few_groups_are_exact_or_declined() {
        let mut random = fastrand::Rng::with_seed(1);
        for bits in [3, 40, 50, 51, 52, 63, 64, 65, 120] {
            let values = [-(1 << bits), (1 << bits) - 1, 7].map(|value: i128| vec![value; 1365]).concat();
            let groups: Vec<u32> = values.iter().map(|&value| u32::from(value > 0) * random.u32(1..3)).collect();
            let mut expected = vec![(0i128, 0); 3];
            for (&value, &group) in values.iter().zip(&groups) {
                let (sum, rows) = expected[group as usize];
                expected[group as usize] = (sum.wrapping_add(value), rows + 1);
            }
            if bits < 64 {
                let narrow: Vec<_> = values.iter().map(|&value| value as i64).collect();
                let totals = expected.iter().map(|&(sum, rows)| (sum as i64, rows)).collect();
                assert_eq!(i64::totals_of_few(&narrow, &groups, 3), (bits <= 51).then_some(totals), "{bits} bits");
            }
            assert_eq!(i128::totals_of_few(&values, &groups, 3), (bits <= 51).then_some(expected), "{bits} bits");
        }
    }
}
