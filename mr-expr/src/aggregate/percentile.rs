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
        accumulator: |call| percentiles(call, usize::MAX, |bins, at| exact_percentile(bins, at)),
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
        accumulator: |call| {
            percentiles(call, bin_limit(call.parameters.get(1)), |bins, at| estimated_percentile(bins, at))
        },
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

pub(super) fn bin_limit(parameter: Option<&Value>) -> usize {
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

/// Bins in the order of their centres, of which there is at least one.
pub(super) trait SortedBins {
    fn total(&self) -> f64;

    /// The first bin at which the running count is `enough`, and the count before it.
    fn first_reaching(&mut self, enough: impl Fn(f64) -> bool) -> (Bin, f64);

    /// The centre of the bin before the one that was found last.
    fn centre_before(&self) -> Option<f64>;
}

/// The result for one fraction or an array of them. `percentile` gets each one's position too.
pub(super) fn for_each_fraction(fractions: &Value, mut percentile: impl FnMut(usize, f64) -> f64) -> Value {
    let mut at = |(at, fraction): (_, &Value)| Value::Float(percentile(at, fraction.as_float().unwrap_or_default()));
    match fractions.as_list() {
        Some(all) => Value::List(all.iter().enumerate().map(at).collect()),
        None => at((0, fractions)),
    }
}

fn percentiles(call: &AggregateCall, limit: usize, percentile: fn(&mut Listed, f64) -> f64) -> Box<dyn Accumulator> {
    let fractions = call.parameters[0].clone();
    let read = Box::new(move |bins: &[Bin]| {
        for_each_fraction(&fractions, |_, fraction| percentile(&mut Listed { bins, found: 0 }, fraction))
    });
    in_summaries(call, FromHistogram { limit, read })
}

struct Listed<'a> {
    bins: &'a [Bin],
    found: usize,
}

impl SortedBins for Listed<'_> {
    fn total(&self) -> f64 {
        self.bins.iter().map(|bin| bin.count).sum()
    }

    fn first_reaching(&mut self, enough: impl Fn(f64) -> bool) -> (Bin, f64) {
        let (mut at, mut before) = (0, 0.0);
        while at + 1 < self.bins.len() && !enough(before + self.bins[at].count) {
            before += self.bins[at].count;
            at += 1;
        }
        self.found = at;
        (self.bins[at], before)
    }

    fn centre_before(&self) -> Option<f64> {
        Some(self.bins[self.found.checked_sub(1)?].centre)
    }
}

pub(super) fn exact_percentile(bins: &mut impl SortedBins, fraction: f64) -> f64 {
    let position = (bins.total() - 1.0) * fraction;
    let (below, above) = (position.floor(), position.ceil());
    let [low, high] = [below, above].map(|rank| bins.first_reaching(|count| count > rank).0.centre);
    if low == high { low } else { (above - position) * low + (position - below) * high }
}

pub(super) fn estimated_percentile(bins: &mut impl SortedBins, fraction: f64) -> f64 {
    let total = bins.total();
    let (bin, before) = bins.first_reaching(|count| count / total >= fraction);
    let between = |start: f64| start + (fraction * total - before) * (bin.centre - start) / bin.count;
    bins.centre_before().map_or(bin.centre, between)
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
