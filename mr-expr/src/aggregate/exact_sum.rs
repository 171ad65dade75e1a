//! Sums and means of integers and decimals.
//!
//! A running sum may outgrow its number and come back, so it counts its laps round that number's range. Only the total
//! has to fit its type, and whether it does depends neither on the order of the rows nor on the plan.
//!
//! The laps of an `i64` are also the upper half of a sum of 128 bits, so 64-bit decimals are added in 64 bits whatever the
//! width of their sum.

use std::marker::PhantomData;

use arrow_array::Array;
use arrow_buffer::i256;
use mr_core::column::{self, Native, Unscaled};
use mr_core::{Column, DataType, Error, Result, by_width};

use super::number::{Number, add_values};
use super::slots::{Fixed, Slots, nulls_unless};
use crate::decimal;

/// Values with this many digits fewer than their sum's number take billions of rows to lap it.
const SPARE_DIGITS: u8 = 9;

pub trait Exact: Number + Unscaled {
    const BITS: u8;
    const DIGITS: u8;

    fn overflowing_add(self, other: Self) -> (Self, bool);
}

macro_rules! exact {
    ($type:ty, $digits:literal) => {
        impl Exact for $type {
            const BITS: u8 = <$type>::BITS as u8;
            const DIGITS: u8 = $digits;

            #[inline(always)]
            fn overflowing_add(self, other: Self) -> (Self, bool) {
                <$type>::overflowing_add(self, other)
            }
        }
    };
}

exact!(i64, 19);
exact!(i128, 38);

/// The sum as it wraps, and a word that holds twice its laps, plus 1 once it has a value.
type Total<T> = (T, i64);

#[inline(always)]
fn add<T: Exact>(total: &mut Total<T>, (value, mark): Total<T>) {
    let (sum, has_lapped) = total.0.overflowing_add(value);
    *total = (sum, (total.1 + (mark & !1)) | (mark & 1));
    if has_lapped {
        std::hint::cold_path();
        total.1 += if value.into() < 0 { -2 } else { 2 };
    }
}

fn laps<T>(total: &Total<T>) -> i64 {
    total.1 >> 1
}

fn whole<T: Exact>(total: Total<T>) -> i256 {
    i256::from_i128(total.0.into()) + (i256::from(laps(&total)) << T::BITS)
}

/// All of it, unless an `i128` has lapped.
fn low_128_bits<T: Exact>(total: &Total<T>) -> i128 {
    total.0.wide() + i128::from(laps(total)).unbounded_shl(T::BITS.into())
}

/// Of values held as `T`, into a type that is held as `S`.
pub struct Sum<T, S> {
    data_type: DataType,
    /// Whether shuffled states have a second column, for the laps.
    shuffles_laps: bool,
    layout: PhantomData<(T, S)>,
}

impl<T: Exact, S: Exact> Sum<T, S> {
    const HOLDS_LAPS: bool = S::BITS > T::BITS;

    pub fn new(argument: &DataType, data_type: DataType) -> Self {
        let digits = decimal::shape(argument).map_or(0, |(digits, _)| digits);
        Self { data_type, shuffles_laps: digits + SPARE_DIGITS > S::DIGITS, layout: PhantomData }
    }

    fn check(&self, totals: &[Total<T>], fits: impl Fn(i128) -> bool) -> Result<()> {
        match totals.iter().find(|total| (laps(total) != 0 && !Self::HOLDS_LAPS) || !fits(low_128_bits(total))) {
            Some(&total) => Err(self.overflow(total)),
            None => Ok(()),
        }
    }

    #[cold]
    fn overflow(&self, total: Total<T>) -> Error {
        let (mut sum, data_type) = (whole(total).to_string(), &self.data_type);
        if let &DataType::Decimal { scale: scale @ 1.., .. } = data_type {
            sum.insert(sum.len().saturating_sub(scale.into()), '.');
        }
        let wider = if data_type.is_integer() { "DECIMAL(38,0)" } else { "DOUBLE, or to a DECIMAL of smaller scale" };
        Error::data(format!("a sum comes to {sum}, which does not fit {data_type}"))
            .with_help(format!("cast the argument of `sum` to {wider}"))
    }
}

impl<T: Exact, S: Exact> Fixed for Sum<T, S> {
    type State = Total<T>;

    fn update(&self, slots: &mut Slots<Total<T>>, groups: &[u32], args: &[Column]) {
        add_values(slots, groups, &args[0], |total, sum, rows| add(total, (sum, (rows > 0).into())));
    }

    fn merge(total: &mut Total<T>, other: Total<T>) {
        add(total, other);
    }

    fn state_types(&self) -> Vec<DataType> {
        std::iter::once(self.data_type.clone()).chain(self.shuffles_laps.then_some(DataType::BigInt)).collect()
    }

    fn write_states(&self, totals: &[Total<T>]) -> Vec<Column> {
        let laps = self.shuffles_laps.then(|| column::ints(totals.iter().map(laps).collect(), None));
        std::iter::once(self.results(totals)).chain(laps).collect()
    }

    fn read_states(&self, columns: &[Column]) -> impl Fn(usize) -> Total<T> {
        let (sums, laps) = (S::values(&columns[0]), self.shuffles_laps.then(|| i64::values(&columns[1])));
        move |row| {
            let (sum, low) = (sums[row].wide(), T::wrap(sums[row].wide()));
            let laps =
                if Self::HOLDS_LAPS { ((sum - low.wide()) >> 64) as i64 } else { laps.map_or(0, |laps| laps[row]) };
            (low, laps << 1 | 1)
        }
    }

    fn results(&self, totals: &[Total<T>]) -> Column {
        let sums = totals.iter().map(|total| S::wrap(low_128_bits(total)));
        S::column(sums.collect(), nulls_unless(totals, |total| total.1 & 1 == 1))
    }

    fn check_states(&self, totals: &[Total<T>]) -> Result<()> {
        if self.shuffles_laps { Ok(()) } else { self.check(totals, |_| true) }
    }

    fn check_results(&self, totals: &[Total<T>]) -> Result<()> {
        match self.data_type {
            DataType::Decimal { precision, .. } => self.check(totals, |sum| decimal::within(sum, precision).is_some()),
            _ => self.check(totals, |_| true),
        }
    }

    fn row_states(&self, args: &[Column]) -> Option<Vec<Column>> {
        let laps = self.shuffles_laps.then(|| column::ints(vec![0; args[0].len()], None));
        Some(std::iter::once(column::with_width(&args[0], self.data_type.layout())).chain(laps).collect())
    }
}

/// A mean lies among its values, so it fits its type whatever their sum comes to.
pub struct Average<T, S> {
    /// Which argument is averaged. The others only rule rows out.
    pub argument: usize,
    pub sum: Sum<T, S>,
    pub data_type: DataType,
}

/// The two parts of a [`Total`], and the number of values in it. A flat tuple has no padding between them.
type Mean<T> = (T, i64, i64);

fn totals<T: Exact>(means: &[Mean<T>]) -> Vec<Total<T>> {
    means.iter().map(|&(sum, mark, _)| (sum, mark)).collect()
}

fn mean_of_integers<T: Exact>(&(sum, mark, count): &Mean<T>) -> f64 {
    low_128_bits(&(sum, mark)) as f64 / count as f64
}

/// `factor` brings the sum to the mean's scale.
fn mean_of_decimals<T: Exact>(&(sum, mark, count): &Mean<T>, factor: i128) -> i128 {
    match decimal::checked_multiply(sum.into(), factor) {
        Some(dividend) if laps(&(sum, mark)) == 0 => decimal::divide_rounding(dividend, count.max(1).into()),
        _ => {
            let dividend = whole((sum, mark)) * i256::from_i128(factor);
            decimal::divide_rounding_wide(dividend, count.into()).unwrap_or_default()
        }
    }
}

impl<T: Exact, S: Exact> Fixed for Average<T, S> {
    type State = Mean<T>;

    fn update(&self, slots: &mut Slots<Mean<T>>, groups: &[u32], args: &[Column]) {
        let values = column::with_nulls(&args[self.argument], column::any_null(args).as_ref());
        add_values(slots, groups, &values, |mean, sum, rows| Self::merge(mean, (sum, (rows > 0).into(), rows)));
    }

    #[inline(always)]
    fn merge(mean: &mut Mean<T>, (sum, mark, rows): Mean<T>) {
        let mut total = (mean.0, mean.1);
        add(&mut total, (sum, mark));
        *mean = (total.0, total.1, mean.2 + rows);
    }

    fn state_types(&self) -> Vec<DataType> {
        [self.sum.state_types(), vec![DataType::BigInt]].concat()
    }

    fn write_states(&self, means: &[Mean<T>]) -> Vec<Column> {
        let mut states = self.sum.write_states(&totals(means));
        states.push(column::ints(means.iter().map(|mean| mean.2).collect(), None));
        states
    }

    fn read_states(&self, columns: &[Column]) -> impl Fn(usize) -> Mean<T> {
        let (total, counts) = (self.sum.read_states(columns), i64::values(&columns[columns.len() - 1]));
        move |row| {
            let (sum, mark) = total(row);
            (sum, mark, counts[row])
        }
    }

    fn results(&self, means: &[Mean<T>]) -> Column {
        let nulls = nulls_unless(means, |mean| mean.2 > 0);
        match (&self.sum.data_type, &self.data_type) {
            (DataType::Decimal { scale: from, .. }, DataType::Decimal { scale: to, .. }) => {
                let factor = decimal::power(to - from);
                let means = means.iter().map(|mean| mean_of_decimals(mean, factor));
                by_width!(self.data_type.layout(), R => R::column(means.map(R::wrap).collect(), nulls))
            }
            _ => column::floats(means.iter().map(mean_of_integers).collect(), nulls),
        }
    }

    fn check_states(&self, means: &[Mean<T>]) -> Result<()> {
        self.sum.check_states(&totals(means))
    }
}
