//! Variance, covariance, correlation and linear regression.
//!
//! States hold squared distances from the mean, not sums of squares, which would cancel. Each formula does its
//! operations in Hive's order, so that the last digits agree.

use std::sync::Arc;

use mr_core::column::Native;
use mr_core::column::{self, Floats};
use mr_core::{Column, DataType, Result};

use super::Aggregate;
use super::number::{doubles, expect_doubles};
use super::slots::{Fixed, Slots, in_slots};
use crate::{Arguments, FunctionDoc};

/// Declares a function of one number, with its result for 1, 3 and 8.
macro_rules! of_spread {
    ([$name:literal $(, $alias:literal)*], $description:literal, $example:literal, $result:expr) => {
        Aggregate {
            doc: FunctionDoc {
                names: &[$name $(, $alias)*],
                signature: concat!($name, "(number)"),
                description: $description,
                examples: &[(
                    concat!("select round(", $name, "(x), 3) from (select explode(array(1, 3, 8)) x) t"),
                    $example,
                )],
            },
            resolve: resolve::<1>,
            accumulator: |_| in_slots(Spread { argument: 0, result: $result }),
        }
    };
}

/// Declares a function of two numbers, with its result for the points (1, 2), (2, 6) and (3, 7).
macro_rules! of_pairs {
    ($name:literal, $description:literal, $example:literal, $function:expr) => {
        Aggregate {
            doc: FunctionDoc {
                names: &[$name],
                signature: concat!($name, "(y, x)"),
                description: concat!($description, " Rows in which either value is NULL are left out."),
                examples: &[(
                    concat!("select round(", $name, "(y, x), 3) from (select stack(3, 1, 2, 2, 6, 3, 7) as (x, y)) t"),
                    $example,
                )],
            },
            resolve: resolve::<2>,
            accumulator: |_| in_slots($function),
        }
    };
}

pub(super) const FUNCTIONS: &[Aggregate] = &[
    of_spread!(["variance", "var_pop"], "The variance of a population.", "8.667", per_value),
    of_spread!(["var_samp"], "The variance of a sample. NULL for a single value.", "13.0", per_degree_of_freedom),
    of_spread!(
        ["stddev", "std", "stddev_pop"],
        "The standard deviation of a population.",
        "2.944",
        |count, squares| { per_value(count, squares).map(f64::sqrt) }
    ),
    of_spread!(
        ["stddev_samp"],
        "The standard deviation of a sample. NULL for a single value.",
        "3.606",
        |count, squares| per_degree_of_freedom(count, squares).map(f64::sqrt)
    ),
    of_pairs!(
        "covar_pop",
        "The covariance of a population.",
        "1.667",
        Pairs { x: 0, result: |pairs| per_value(pairs.count, pairs.xy) }
    ),
    of_pairs!(
        "covar_samp",
        "The covariance of a sample.",
        "2.5",
        Pairs { x: 0, result: |pairs| per_degree_of_freedom(pairs.count, pairs.xy) }
    ),
    of_pairs!(
        "corr",
        "Pearson's correlation coefficient, or NULL if either value never varies.",
        "0.945",
        Pairs {
            x: 1,
            result: |Moments { xx, yy, xy, .. }| (xx != 0.0 && yy != 0.0).then(|| xy / yy.sqrt() / xx.sqrt())
        }
    ),
    of_pairs!("regr_slope", "The slope of the least-squares line.", "2.5", Pairs { x: 1, result: slope }),
    of_pairs!(
        "regr_intercept",
        "Where the least-squares line meets the y axis.",
        "0.0",
        Pairs { x: 1, result: |pairs| Some(pairs.mean_y - slope(pairs)? * pairs.mean_x) }
    ),
    of_pairs!(
        "regr_r2",
        "The share of the variance of `y` that the least-squares line explains.",
        "0.893",
        Pairs {
            x: 1,
            result: |Moments { xx, yy, xy, .. }| (xx != 0.0).then(|| if yy == 0.0 { 1.0 } else { xy * xy / xx / yy })
        }
    ),
    of_pairs!(
        "regr_sxx",
        "The sum of the squared distances of `x` from its mean.",
        "2.0",
        Spread { argument: 1, result: in_total }
    ),
    of_pairs!(
        "regr_syy",
        "The sum of the squared distances of `y` from its mean.",
        "14.0",
        Spread { argument: 0, result: in_total }
    ),
    of_pairs!(
        "regr_sxy",
        "The sum of the products of the distances of `x` and `y` from their means.",
        "5.0",
        Pairs { x: 1, result: |pairs| in_total(pairs.count, pairs.xy) }
    ),
];

fn resolve<const COUNT: usize>(args: &mut Arguments) -> Result<DataType> {
    args.arity(COUNT..=COUNT)?;
    (0..COUNT).try_for_each(|position| expect_doubles(args, position))?;
    Ok(DataType::Double)
}

fn in_total(count: f64, total: f64) -> Option<f64> {
    (count > 0.0).then_some(total)
}

fn per_value(count: f64, total: f64) -> Option<f64> {
    (count > 0.0).then(|| total / count)
}

fn per_degree_of_freedom(count: f64, total: f64) -> Option<f64> {
    per_value(count - 1.0, total)
}

fn slope(pairs: Moments) -> Option<f64> {
    (pairs.xx != 0.0).then(|| pairs.xy / pairs.xx)
}

/// The methods for a state that is an array of doubles.
macro_rules! state_of_doubles {
    ($count:literal) => {
        type State = [f64; $count];

        fn state_types(&self) -> Vec<DataType> {
            vec![DataType::Double; $count]
        }

        fn write_states(&self, states: &[Self::State]) -> Vec<Column> {
            (0..$count).map(|at| column::floats(states.iter().map(|state| state[at]).collect(), None)).collect()
        }

        fn read_states(&self, columns: &[Column]) -> impl Fn(usize) -> Self::State {
            let columns: [&[f64]; $count] = std::array::from_fn(|at| f64::values(&columns[at]));
            move |row| columns.map(|values| values[row])
        }
    };
}

fn all_doubles(args: &[Column]) -> Vec<Column> {
    args.iter().map(|arg| doubles(arg, None)).collect()
}

/// The count, the sum, and the sum of squared distances from the mean, of one argument.
struct Spread {
    argument: usize,
    result: fn(count: f64, squares: f64) -> Option<f64>,
}

impl Spread {
    #[inline(always)]
    fn add([count, sum, squares]: &mut [f64; 3], value: f64) {
        *count += 1.0;
        *sum += value;
        if *count > 1.0 {
            let distance = *count * value - *sum;
            *squares += distance * distance / (*count * (*count - 1.0));
        }
    }
}

impl Fixed for Spread {
    state_of_doubles!(3);

    fn update(&self, slots: &mut Slots<[f64; 3]>, groups: &[u32], args: &[Column]) {
        let args = all_doubles(args);
        let values = f64::values(&args[self.argument]);
        slots.fold(groups, column::any_null(&args).as_ref(), |state, row| Self::add(state, values[row]));
    }

    fn merge(state: &mut [f64; 3], other: [f64; 3]) {
        match (*state, other) {
            (_, [0.0, ..]) => {}
            ([0.0, ..], _) => *state = other,
            (_, [1.0, value, _]) => Self::add(state, value),
            ([count, sum, squares], [other_count, other_sum, other_squares]) => {
                let distance = other_count / count * sum - other_sum;
                let between = count / other_count / (count + other_count) * distance * distance;
                *state = [count + other_count, sum + other_sum, squares + (other_squares + between)];
            }
        }
    }

    fn results(&self, states: &[[f64; 3]]) -> Column {
        Arc::new(states.iter().map(|&[count, _, squares]| (self.result)(count, squares)).collect::<Floats>())
    }
}

/// The state of [`Pairs`], with names. The last three are sums of products of distances from the means.
#[derive(Clone, Copy)]
struct Moments {
    count: f64,
    mean_x: f64,
    mean_y: f64,
    xx: f64,
    yy: f64,
    xy: f64,
}

impl From<[f64; 6]> for Moments {
    fn from([count, mean_x, mean_y, xx, yy, xy]: [f64; 6]) -> Self {
        Self { count, mean_x, mean_y, xx, yy, xy }
    }
}

struct Pairs {
    /// Which argument plays `x`. Hive's covariances take the first, which changes only their rounding.
    x: usize,
    result: fn(Moments) -> Option<f64>,
}

impl Pairs {
    #[inline(always)]
    fn add([count, mean_x, mean_y, xx, yy, xy]: &mut [f64; 6], x: f64, y: f64) {
        let (dx, dy) = (x - *mean_x, y - *mean_y);
        *count += 1.0;
        *mean_x += dx / *count;
        *mean_y += dy / *count;
        if *count > 1.0 {
            *xx += dx * (x - *mean_x);
            *yy += dy * (y - *mean_y);
            *xy += dx * (y - *mean_y);
        }
    }
}

impl Fixed for Pairs {
    state_of_doubles!(6);

    fn update(&self, slots: &mut Slots<[f64; 6]>, groups: &[u32], args: &[Column]) {
        let args = all_doubles(args);
        let (x, y) = (f64::values(&args[self.x]), f64::values(&args[1 - self.x]));
        slots.fold(groups, column::any_null(&args).as_ref(), |state, row| Self::add(state, x[row], y[row]));
    }

    fn merge(state: &mut [f64; 6], other: [f64; 6]) {
        let (a, b) = (Moments::from(*state), Moments::from(other));
        match (a.count, b.count) {
            (_, 0.0) => {}
            (0.0, _) => *state = other,
            (_, 1.0) => Self::add(state, b.mean_x, b.mean_y),
            _ => {
                let (count, dx, dy) = (a.count + b.count, a.mean_x - b.mean_x, a.mean_y - b.mean_y);
                *state = [
                    count,
                    (a.mean_x * a.count + b.mean_x * b.count) / count,
                    (a.mean_y * a.count + b.mean_y * b.count) / count,
                    a.xx + (b.xx + dx * dx * a.count * b.count / count),
                    a.yy + (b.yy + dy * dy * a.count * b.count / count),
                    a.xy + (b.xy + dx * dy * (a.count * b.count / count)),
                ];
            }
        }
    }

    fn results(&self, states: &[[f64; 6]]) -> Column {
        Arc::new(states.iter().map(|&state| (self.result)(state.into())).collect::<Floats>())
    }
}
