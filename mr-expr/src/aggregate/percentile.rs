//! Percentiles and histograms. The exact percentile is read from a histogram that has no limit on its bins.

use mr_core::{Column, ColumnExt, DataType, Field, Result, Value};

use super::histogram::{Bin, Histogram};
use super::number::{doubles, expect_doubles};
use super::summary::{Summary, in_summaries};
use super::{Accumulator, Aggregate};
use crate::{AggregateCall, Arguments, FunctionDoc};

/// Hive's default for `percentile_approx`.
const DEFAULT_BINS: usize = 10_000;

pub(super) const FUNCTIONS: &[Aggregate] = &[
    Aggregate {
        doc: FunctionDoc {
            names: &["percentile"],
            signature: "percentile(number, fraction)",
            description: "The exact percentile, interpolated between neighbours. `fraction` is a constant from 0 to 1, \
                          or an array of them. Memory grows with the number of distinct values.",
            examples: &[(
                "select percentile(x, 0.5), percentile(x, array(0, 1)) from (select explode(array(1, 2, 4, 9)) x) t",
                "3.0\t[1.0,9.0]",
            )],
        },
        resolve: |args| args.arity(2..=2).and_then(|()| resolve_fractions(args)),
        accumulator: |call| percentiles(call, usize::MAX, exact_percentile),
    },
    Aggregate {
        doc: FunctionDoc {
            names: &["percentile_approx"],
            signature: "percentile_approx(number, fraction[, bins])",
            description: "A percentile estimated from a histogram, by default of 10,000 bins. `fraction` is a constant \
                          from 0 to 1, or an array of them.",
            examples: &[("select percentile_approx(x, 0.5) from (select explode(array(1, 2, 4, 9)) x) t", "2.0")],
        },
        resolve: |args| {
            args.arity(2..=3)?;
            let data_type = resolve_fractions(args)?;
            if args.count() == 3 {
                args.integer(2, 1)?;
            }
            Ok(data_type)
        },
        accumulator: |call| percentiles(call, bin_limit(call.parameters.get(1)), estimated_percentile),
    },
    Aggregate {
        doc: FunctionDoc {
            names: &["histogram_numeric"],
            signature: "histogram_numeric(number, bins)",
            description: "A histogram with bins of uneven width: an array of their centres `x` and heights `y`.",
            examples: &[(
                "select histogram_numeric(x, 2) from (select explode(array(1, 2, 9)) x) t",
                r#"[{"x":1.5,"y":2.0},{"x":9.0,"y":1.0}]"#,
            )],
        },
        resolve: |args| {
            args.arity(2..=2)?;
            expect_doubles(args, 0)?;
            args.integer(1, 2)?;
            Ok(DataType::array(DataType::Struct(["x", "y"].map(|name| Field::new(name, DataType::Double)).into())))
        },
        accumulator: |call| {
            let point = |bin: &Bin| Value::Struct(vec![Value::Float(bin.centre), Value::Float(bin.count)]);
            let read = Box::new(move |bins: &[Bin]| Value::List(bins.iter().map(point).collect()));
            in_summaries(call, FromHistogram { limit: bin_limit(call.parameters.first()), read })
        },
    },
];

fn bin_limit(parameter: Option<&Value>) -> usize {
    parameter.and_then(Value::as_int).map_or(DEFAULT_BINS, |bins| bins as usize)
}

fn resolve_fractions(args: &mut Arguments) -> Result<DataType> {
    expect_doubles(args, 0)?;
    let data_type = match args.data_type(1) {
        DataType::Array(_) => DataType::array(DataType::Double),
        _ => DataType::Double,
    };
    let constant = args.parameter(1, &data_type)?;
    let fractions = constant.as_list().unwrap_or(std::slice::from_ref(&constant));
    if !fractions.iter().all(|fraction| fraction.as_float().is_some_and(|fraction| (0.0..=1.0).contains(&fraction))) {
        return Err(args.error("needs fractions from 0 to 1"));
    }
    Ok(data_type)
}

fn percentiles(call: &AggregateCall, limit: usize, percentile: fn(&[Bin], f64) -> f64) -> Box<dyn Accumulator> {
    let fractions = call.parameters[0].clone();
    let read = Box::new(move |bins: &[Bin]| {
        let at = |fraction: &Value| Value::Float(percentile(bins, fraction.as_float().unwrap_or_default()));
        fractions.as_list().map_or_else(|| at(&fractions), |all| Value::List(all.iter().map(at).collect()))
    });
    in_summaries(call, FromHistogram { limit, read })
}

/// The first bin at which the running count is `enough`, and the count before it.
fn first_reaching(bins: &[Bin], enough: impl Fn(f64) -> bool) -> (usize, f64) {
    let (mut at, mut before) = (0, 0.0);
    while at + 1 < bins.len() && !enough(before + bins[at].count) {
        before += bins[at].count;
        at += 1;
    }
    (at, before)
}

fn total(bins: &[Bin]) -> f64 {
    bins.iter().map(|bin| bin.count).sum()
}

fn exact_percentile(bins: &[Bin], fraction: f64) -> f64 {
    let position = (total(bins) - 1.0) * fraction;
    let (below, above) = (position.floor(), position.ceil());
    let [low, high] = [below, above].map(|rank| bins[first_reaching(bins, |count| count > rank).0].centre);
    if low == high { low } else { (above - position) * low + (position - below) * high }
}

fn estimated_percentile(bins: &[Bin], fraction: f64) -> f64 {
    let total = total(bins);
    match first_reaching(bins, |count| count / total >= fraction) {
        (0, _) => bins[0].centre,
        (at, before) => {
            let start = bins[at - 1].centre;
            start + (fraction * total - before) * (bins[at].centre - start) / bins[at].count
        }
    }
}

/// Makes a result from at least one bin.
type Read = Box<dyn Fn(&[Bin]) -> Value + Send>;

struct FromHistogram {
    limit: usize,
    read: Read,
}

impl Summary for FromHistogram {
    type State = Histogram;

    fn prepare(&self, argument: &Column) -> Column {
        doubles(argument, None)
    }

    fn add(&self, histogram: &mut Histogram, argument: &Column, row: usize) {
        let value = argument.floats().value(row);
        // A NaN with its sign bit set would sort first.
        histogram.add(Bin { centre: if value.is_nan() { f64::NAN } else { value }, count: 1.0 }, self.limit);
    }

    fn save(&self, histogram: &Histogram, out: &mut Vec<u8>) -> Result<()> {
        for bin in histogram.parts(self.limit).iter() {
            out.extend(bin.centre.to_le_bytes());
            out.extend(bin.count.to_le_bytes());
        }
        Ok(())
    }

    fn merge(&self, histogram: &mut Histogram, saved: &[u8]) -> Result<()> {
        for &[centre, count] in saved.as_chunks::<8>().0.as_chunks().0 {
            histogram.add(Bin { centre: f64::from_le_bytes(centre), count: f64::from_le_bytes(count) }, self.limit);
        }
        Ok(())
    }

    fn result(&self, histogram: &Histogram) -> Value {
        (self.read)(&histogram.bins(self.limit))
    }

    fn memory(histogram: &Histogram) -> usize {
        histogram.memory()
    }
}
