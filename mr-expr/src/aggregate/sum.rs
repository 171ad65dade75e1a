//! Sums and averages.
//!
//! Integer sums wrap, as Java's do. A decimal result that outgrows its type is NULL. Doubles are added one by one, in
//! the order of their rows, so that a small table gives Hive's last digit.

use std::marker::PhantomData;

use arrow_array::Array;
use arrow_buffer::i256;
use mr_core::{Column, ColumnExt, DataType, Layout, Result, column};

use super::number::{Number, doubles, expect_doubles};
use super::slots::{Fixed, Slots, in_slots, nulls_unless};
use super::{Accumulator, Aggregate};
use crate::{AggregateCall, Arguments, FunctionDoc, decimal};

pub(super) const FUNCTIONS: &[Aggregate] = &[
    Aggregate {
        doc: FunctionDoc {
            names: &["sum"],
            signature: "sum([DISTINCT] number)",
            description: "The sum: a BIGINT for integers, a DECIMAL with ten more digits for decimals, and otherwise a \
                          DOUBLE. A string that is not a number counts as 0.",
            examples: &[("select sum(x), sum(distinct x) from (select explode(array(2, 2, 3)) x) t", "7\t5")],
        },
        resolve: |args| {
            args.arity(1..=1)?;
            match args.data_type(0) {
                integer if integer.is_integer() => Ok(DataType::BigInt),
                decimal @ DataType::Decimal { .. } => Ok(sum_type(decimal)),
                _ => expect_doubles(args, 0).map(|()| DataType::Double),
            }
        },
        accumulator: |call| match call.data_type.layout() {
            Layout::Int => in_slots(Sum::<i64>::new(call)),
            Layout::Float => in_slots(Sum::<f64>::new(call)),
            _ => in_slots(Sum::<i128>::new(call)),
        },
    },
    Aggregate {
        doc: FunctionDoc {
            names: &["avg"],
            signature: "avg([DISTINCT] number)",
            description: "The mean: a DECIMAL with four more fraction digits for decimals, and otherwise a DOUBLE. A \
                          string that is not a number counts as 0.",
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

fn sum_type(argument: &DataType) -> DataType {
    match *argument {
        DataType::Decimal { precision, scale } => {
            DataType::Decimal { precision: (precision + 10).min(DataType::MAX_PRECISION), scale }
        }
        _ => DataType::Double,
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
    let sum_type = sum_type(&call.args[argument].data_type);
    let data_type = call.data_type.clone();
    match data_type {
        DataType::Double => in_slots(Average { argument, sum_type, data_type, divide: divide_doubles }),
        _ => in_slots(Average { argument, sum_type, data_type, divide: divide_decimals }),
    }
}

/// A sum, and the number of values in it.
type Total<T> = (T, i64);

fn add_total<T: Number>(total: &mut Total<T>, other: Total<T>) {
    *total = (total.0.plus(other.0), total.1 + other.1);
}

fn add_values<T: Number>(slots: &mut Slots<Total<T>>, groups: &[u32], column: &Column) {
    let values = &T::values(column)[..groups.len()];
    match (column.null_count() == 0).then(|| T::totals_of_few(values, groups, slots.all().len())).flatten() {
        Some(totals) => slots.all().iter_mut().zip(totals).for_each(|(total, more)| add_total(total, more)),
        None => slots.fold(groups, column.nulls(), |total, row| add_total(total, (values[row], 1))),
    }
}

/// NULL where nothing was added.
fn sums<T: Number>(totals: &[Total<T>]) -> Column {
    T::column(totals.iter().map(|total| total.0).collect(), nulls_unless(totals, |total| total.1 > 0))
}

/// Makes NULL of the decimals that have too many digits for `data_type`.
fn within_precision(column: Column, data_type: &DataType) -> Column {
    let DataType::Decimal { precision, .. } = *data_type else { return column };
    let fits = |&value: &i128| decimal::within(value, precision).is_some();
    column::with_nulls(&column, nulls_unless(column.wides().values(), fits).as_ref())
}

struct Sum<T> {
    data_type: DataType,
    layout: PhantomData<T>,
}

impl<T> Sum<T> {
    fn new(call: &AggregateCall) -> Self {
        Self { data_type: call.data_type.clone(), layout: PhantomData }
    }
}

impl<T: Number> Fixed for Sum<T> {
    type State = Total<T>;

    fn update(&self, slots: &mut Slots<Total<T>>, groups: &[u32], args: &[Column]) {
        if self.argument_is_state(args) {
            add_values(slots, groups, &args[0]);
        } else {
            add_values(slots, groups, &doubles(&args[0], Some(0.0)));
        }
    }

    fn merge(total: &mut Total<T>, other: Total<T>) {
        add_total(total, other);
    }

    fn state_types(&self) -> Vec<DataType> {
        vec![self.data_type.clone()]
    }

    fn write_states(&self, totals: &[Total<T>]) -> Vec<Column> {
        vec![sums(totals)]
    }

    fn read_states(&self, columns: &[Column]) -> impl Fn(usize) -> Total<T> {
        let sums = T::values(&columns[0]);
        |row| (sums[row], 1)
    }

    fn results(&self, totals: &[Total<T>]) -> Column {
        within_precision(sums(totals), &self.data_type)
    }

    fn argument_is_state(&self, args: &[Column]) -> bool {
        args[0].layout() == self.data_type.layout()
    }
}

struct Average<T> {
    /// Which argument is averaged. The others only rule rows out.
    argument: usize,
    sum_type: DataType,
    data_type: DataType,
    divide: fn(&Self, &[Total<T>]) -> Column,
}

fn divide_doubles(_: &Average<f64>, totals: &[Total<f64>]) -> Column {
    let means = totals.iter().map(|&(sum, count)| sum / count as f64);
    column::floats(means.collect(), nulls_unless(totals, |total| total.1 > 0))
}

fn divide_decimals(average: &Average<i128>, totals: &[Total<i128>]) -> Column {
    let scale = |data_type| decimal::shape(data_type).map_or(0, |(_, scale)| scale);
    let factor = decimal::power(scale(&average.data_type) - scale(&average.sum_type));
    let sums = within_precision(sums(totals), &average.sum_type);
    let means = totals.iter().map(|&(sum, count)| match decimal::checked_multiply(sum, factor) {
        Some(dividend) => decimal::divide_rounding(dividend, count.max(1).into()),
        None => {
            let dividend = i256::from_i128(sum) * i256::from_i128(factor);
            decimal::divide_rounding_wide(dividend, count.into()).unwrap_or_default()
        }
    });
    column::wides(means.collect(), sums.nulls().cloned())
}

impl<T: Number> Fixed for Average<T> {
    type State = Total<T>;

    fn update(&self, slots: &mut Slots<Total<T>>, groups: &[u32], args: &[Column]) {
        // Hive 3.1 plans a mean as a sum over a count, so a string that is not a number counts as 0 here too.
        let values = doubles(&args[self.argument], Some(0.0));
        match args {
            [_] => add_values(slots, groups, &values),
            _ => add_values(slots, groups, &column::with_nulls(&values, column::any_null(args).as_ref())),
        }
    }

    fn merge(total: &mut Total<T>, other: Total<T>) {
        add_total(total, other);
    }

    fn state_types(&self) -> Vec<DataType> {
        vec![self.sum_type.clone(), DataType::BigInt]
    }

    fn write_states(&self, totals: &[Total<T>]) -> Vec<Column> {
        vec![sums(totals), column::ints(totals.iter().map(|total| total.1).collect(), None)]
    }

    fn read_states(&self, columns: &[Column]) -> impl Fn(usize) -> Total<T> {
        let (sums, counts) = (T::values(&columns[0]), i64::values(&columns[1]));
        |row| (sums[row], counts[row])
    }

    fn results(&self, totals: &[Total<T>]) -> Column {
        (self.divide)(self, totals)
    }
}
