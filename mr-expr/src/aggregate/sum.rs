//! Sums and averages.
//!
//! Doubles are added one by one, in the order of their rows, so that a small table gives Hive's last digit. Integers
//! and decimals are added in `exact_sum`.

use mr_core::column::{self, Native};
use mr_core::{Column, ColumnExt, DataType, Layout, Result, by_width};

use super::number::{add_values, doubles, expect_doubles};
use super::slots::{Fixed, Slots, in_slots, nulls_unless};
use super::{Accumulator, Aggregate, exact_sum};
use crate::{AggregateCall, Arguments, FunctionDoc, decimal};

pub(super) const FUNCTIONS: &[Aggregate] = &[
    Aggregate {
        doc: FunctionDoc {
            names: &["sum"],
            signature: "sum([DISTINCT] number)",
            description: "The sum: a BIGINT for integers, a DECIMAL with ten more digits for decimals, and otherwise a \
                          DOUBLE. A sum that does not fit is an error. A string that is not a number counts as 0.",
            examples: &[("select sum(x), sum(distinct x) from (select explode(array(2, 2, 3)) x) t", "7\t5")],
        },
        resolve: |args| {
            args.arity(1..=1)?;
            match args.data_type(0) {
                exact if decimal::shape(exact).is_some() => Ok(sum_type(exact)),
                _ => expect_doubles(args, 0).map(|()| DataType::Double),
            }
        },
        accumulator: |call| match (&call.args[0].data_type, call.data_type.layout()) {
            (_, Layout::Float) => in_slots(Sum),
            (values, Layout::Int) => in_slots(exact::<i64, i64>(values)),
            (values, _) => by_width!(values.layout(), T => in_slots(exact::<T, i128>(values))),
        },
    },
    Aggregate {
        doc: FunctionDoc {
            names: &["avg"],
            signature: "avg([DISTINCT] number)",
            description: "The mean: a DECIMAL with four more fraction digits for decimals, and otherwise a DOUBLE. A \
                          string that is not a number is left out.",
            examples: &[("select avg(x) from (select explode(array(1, 2, null)) x) t", "1.5")],
        },
        resolve: |args| args.arity(1..=1).and_then(|()| resolve_average(args, 0)),
        accumulator: |call| average(call, 0),
    },
    Aggregate {
        doc: FunctionDoc {
            names: &["regr_avgx"],
            signature: "regr_avgx(y, x)",
            description: "The mean of `x` over the rows in which neither value is NULL.",
            examples: &[("select regr_avgx(y, x) from (select stack(3, 1, 3, 2, 5, 9, null) as (x, y)) t", "1.5")],
        },
        resolve: |args| args.arity(2..=2).and_then(|()| resolve_average(args, 1)),
        accumulator: |call| average(call, 1),
    },
    Aggregate {
        doc: FunctionDoc {
            names: &["regr_avgy"],
            signature: "regr_avgy(y, x)",
            description: "The mean of `y` over the rows in which neither value is NULL.",
            examples: &[("select regr_avgy(y, x) from (select stack(3, 1, 3, 2, 5, null, 9) as (x, y)) t", "4.0")],
        },
        resolve: |args| args.arity(2..=2).and_then(|()| resolve_average(args, 0)),
        accumulator: |call| average(call, 0),
    },
];

/// Of integers or decimals.
fn sum_type(argument: &DataType) -> DataType {
    match *argument {
        DataType::Decimal { precision, scale } => {
            DataType::Decimal { precision: (precision + 10).min(DataType::MAX_PRECISION), scale }
        }
        _ => DataType::BigInt,
    }
}

fn resolve_average(args: &mut Arguments, position: usize) -> Result<DataType> {
    let DataType::Decimal { precision, scale } = *args.data_type(position) else {
        return expect_doubles(args, position).map(|()| DataType::Double);
    };
    let more_digits = (DataType::MAX_PRECISION - precision).min(4);
    Ok(DataType::Decimal { precision: precision + more_digits, scale: scale + more_digits })
}

fn average(call: &AggregateCall, argument: usize) -> Box<dyn Accumulator> {
    let (values, data_type) = (&call.args[argument].data_type, call.data_type.clone());
    match values {
        _ if decimal::shape(values).is_none() => in_slots(Average { argument }),
        // A double would lose the digits of long numbers that cancel each other.
        _ if sum_type(values).layout() == Layout::Int => {
            in_slots(exact_sum::Average { argument, sum: exact::<i64, i64>(values), data_type })
        }
        _ => by_width!(values.layout(), T => {
            in_slots(exact_sum::Average { argument, sum: exact::<T, i128>(values), data_type })
        }),
    }
}

fn exact<T: exact_sum::Exact, S: exact_sum::Exact>(argument: &DataType) -> exact_sum::Sum<T, S> {
    exact_sum::Sum::new(argument, sum_type(argument))
}

/// A sum, and the number of values in it.
type Total = (f64, i64);

fn add(total: &mut Total, sum: f64, rows: i64) {
    *total = (total.0 + sum, total.1 + rows);
}

/// NULL where nothing was added.
fn each_total(totals: &[Total], value: impl Fn(&Total) -> f64) -> Column {
    column::floats(totals.iter().map(value).collect(), nulls_unless(totals, |total| total.1 > 0))
}

struct Sum;

impl Fixed for Sum {
    type State = Total;

    fn update(&self, slots: &mut Slots<Total>, groups: &[u32], args: &[Column]) {
        add_values(slots, groups, &doubles(&args[0], Some(0.0)), add);
    }

    fn merge(total: &mut Total, (sum, rows): Total) {
        add(total, sum, rows);
    }

    fn state_types(&self) -> Vec<DataType> {
        vec![DataType::Double]
    }

    fn write_states(&self, totals: &[Total]) -> Vec<Column> {
        vec![self.results(totals)]
    }

    fn read_states(&self, columns: &[Column]) -> impl Fn(usize) -> Total {
        let sums = f64::values(&columns[0]);
        |row| (sums[row], 1)
    }

    fn results(&self, totals: &[Total]) -> Column {
        each_total(totals, |total| total.0)
    }

    fn row_states(&self, args: &[Column]) -> Option<Vec<Column>> {
        (args[0].layout() == Layout::Float).then(|| args.to_vec())
    }
}

struct Average {
    /// Which argument is averaged. The others only rule rows out.
    argument: usize,
}

impl Fixed for Average {
    type State = Total;

    fn update(&self, slots: &mut Slots<Total>, groups: &[u32], args: &[Column]) {
        // Hive 3.1 counts a string that is not a number as 0, which drags the mean down.
        let values = doubles(&args[self.argument], None);
        add_values(slots, groups, &column::with_nulls(&values, column::any_null(args).as_ref()), add);
    }

    fn merge(total: &mut Total, (sum, rows): Total) {
        add(total, sum, rows);
    }

    fn state_types(&self) -> Vec<DataType> {
        vec![DataType::Double, DataType::BigInt]
    }

    fn write_states(&self, totals: &[Total]) -> Vec<Column> {
        vec![Sum.results(totals), column::ints(totals.iter().map(|total| total.1).collect(), None)]
    }

    fn read_states(&self, columns: &[Column]) -> impl Fn(usize) -> Total {
        let (sums, counts) = (f64::values(&columns[0]), i64::values(&columns[1]));
        |row| (sums[row], counts[row])
    }

    fn results(&self, totals: &[Total]) -> Column {
        each_total(totals, |&(sum, count)| sum / count as f64)
    }
}
