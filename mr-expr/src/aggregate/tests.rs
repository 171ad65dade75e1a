use mr_core::{Batch, ColumnExt, DataType, Value, column};

use super::{accumulator, call, row_states};
use crate::{AggregateCall, Expr};

fn over(name: &str, types: &[DataType], constants: &[Expr]) -> AggregateCall {
    let columns = types.iter().enumerate().map(|(at, data_type)| Expr::column(at, data_type.clone()));
    call(name, columns.chain(constants.iter().cloned()).collect(), false).unwrap()
}

fn random_value(random: &mut fastrand::Rng, data_type: &DataType) -> Value {
    match data_type {
        _ if random.u8(..5) < 2 => Value::Null,
        DataType::Boolean => Value::Bool(random.bool()),
        DataType::Double => Value::Float(f64::from(random.i32(-40..40)) / 4.0),
        DataType::Decimal { .. } => Value::decimal(random.i128(-999..999), data_type),
        DataType::String => Value::Bytes((0..random.usize(..30)).map(|_| random.u8(b'a'..b'c')).collect()),
        DataType::Array(_) => {
            Value::List((0..random.usize(..4)).map(|_| Value::Int(random.i64(..5).rem_euclid(5))).collect())
        }
        _ => Value::Int(random.i64(-20..20)),
    }
}

/// Orders values of one type that hold no NULL.
fn order(a: &Value, b: &Value) -> std::cmp::Ordering {
    let key = |value: &Value| {
        let list = value.as_list().map(|items| items.iter().map(Value::as_int).collect::<Vec<_>>());
        (value.as_bool(), value.as_int(), value.as_float(), value.as_wide(), value.as_bytes().map(Vec::from), list)
    };
    key(a).partial_cmp(&key(b)).unwrap()
}

fn number(value: &Value) -> f64 {
    value.as_float().or(value.as_int().map(|value| value as f64)).unwrap()
}

/// The textbook answer for rows that hold no NULL.
fn plain(AggregateCall { name, data_type, .. }: &AggregateCall, rows: &[Vec<Value>]) -> Value {
    let values: Vec<Value> = rows.iter().filter_map(|row| row.first().cloned()).collect();
    let count = rows.len() as f64;
    let mean = |at: usize| rows.iter().map(|row| number(&row[at])).sum::<f64>() / count;
    let products = |a: usize, b: usize| {
        let (mean_a, mean_b) = (mean(a), mean(b));
        rows.iter().map(|row| (number(&row[a]) - mean_a) * (number(&row[b]) - mean_b)).sum::<f64>()
    };
    let finite = |value: f64| if value.is_finite() { Value::Float(value) } else { Value::Null };
    match (name.as_str(), values.first()) {
        ("count", _) => Value::Int(rows.len() as i64),
        ("collect_list", _) => Value::List(values),
        ("collect_set", _) => Value::List(itertools::Itertools::unique(values.into_iter()).collect()),
        (_, None) => Value::Null,
        ("min", _) => values.into_iter().min_by(order).unwrap(),
        ("max", _) => values.into_iter().max_by(order).unwrap(),
        ("sum", _) if data_type.is_decimal() => {
            Value::decimal(values.iter().filter_map(Value::as_unscaled).sum(), data_type)
        }
        ("sum", Some(Value::Int(_))) => Value::Int(values.iter().filter_map(Value::as_int).sum()),
        ("sum", _) => finite(mean(0) * count),
        ("avg", _) if data_type.is_decimal() => {
            let sum = values.iter().filter_map(Value::as_unscaled).sum::<i128>() as f64;
            Value::decimal((sum * 10_000.0 / count).round() as i128, data_type)
        }
        ("avg", _) => finite(mean(0)),
        ("regr_avgx", _) => finite(mean(1)),
        ("variance", _) => finite(products(0, 0) / count),
        ("stddev_samp", _) => finite((products(0, 0) / (count - 1.0)).sqrt()),
        ("covar_samp", _) => finite(products(0, 1) / (count - 1.0)),
        ("corr", _) => finite(products(0, 1) / (products(0, 0) * products(1, 1)).sqrt()),
        ("regr_sxx", _) => finite(products(1, 1)),
        ("regr_intercept", _) => finite(mean(0) - products(0, 1) / products(1, 1) * mean(1)),
        ("percentile", _) => {
            let mut sorted = values;
            sorted.sort_by(order);
            finite((number(&sorted[(sorted.len() - 1) / 2]) + number(&sorted[sorted.len() / 2])) / 2.0)
        }
        _ => unreachable!("{name}"),
    }
}

fn assert_close(actual: &Value, expected: &Value, what: &str) {
    match (actual, expected) {
        (Value::Float(a), Value::Float(b)) => assert!((a - b).abs() < 1e-6, "{what}: {a} is not {b}"),
        _ => assert_eq!(actual, expected, "{what}"),
    }
}

/// Sends each batch in turn straight in, through a mapper's states, or as the states of single rows.
fn check(call: &AggregateCall, group_count: u32, row_count: usize) {
    let mut random = fastrand::Rng::with_seed(group_count.into());
    let types: Vec<_> = call.args.iter().map(|arg| arg.data_type.clone()).collect();
    let rows: Vec<Vec<_>> =
        (0..row_count).map(|_| types.iter().map(|data_type| random_value(&mut random, data_type)).collect()).collect();
    let groups: Vec<u32> = rows.iter().map(|_| random.u32(..group_count)).collect();
    let columns = types.iter().enumerate().map(|(at, data_type)| {
        column::from_values(&rows.iter().map(|row| row[at].clone()).collect::<Vec<_>>(), data_type)
    });
    let all: Vec<u32> = (0..group_count).collect();

    let (mut reducer, mut mapper) = (accumulator(call).unwrap(), accumulator(call).unwrap());
    let input = Batch::new(columns.collect(), row_count);
    for (turn, (batch, groups)) in input.chunks(71).zip(groups.chunks(71)).enumerate() {
        reducer.resize(all.len());
        match turn % 3 {
            0 => reducer.update(groups, batch.columns()).unwrap(),
            1 => reducer.merge(groups, &row_states(call, &batch).unwrap()).unwrap(),
            _ => {
                mapper.resize(all.len());
                mapper.update(groups, batch.columns()).unwrap();
                let states = mapper.states(&all).unwrap();
                let layouts = mapper.state_types().into_iter().map(|data_type| data_type.layout());
                assert!(layouts.eq(states.iter().map(ColumnExt::layout)));
                reducer.merge(&all, &states).unwrap();
                mapper.clear();
            }
        }
    }
    let results = reducer.results(&all).unwrap();
    for group in all {
        let own = rows.iter().zip(&groups).filter(|(row, of)| **of == group && !row.contains(&Value::Null));
        let expected = plain(call, &own.map(|(row, _)| row.clone()).collect::<Vec<_>>());
        assert_close(&results.value_at(group as usize), &expected, &format!("{} of {types:?}", call.name));
    }
}

#[test]
fn every_way_through_gives_the_textbook_answer() {
    use DataType::{BigInt, Boolean, Double, String};
    let mut calls = vec![over("count", &[], &[]), over("count", &[BigInt, String], &[])];
    // The sum, the mean and the values each pass 18 digits.
    let decimals = [8, 9, 14, 15, 18, 19].map(|precision| DataType::Decimal { precision, scale: 2 });
    for data_type in [BigInt, Double, String, Boolean, DataType::array(BigInt)].into_iter().chain(decimals) {
        let numeric = if data_type.is_numeric() { &["sum", "avg"][..] } else { &[] };
        let names = ["count", "min", "max", "collect_list", "collect_set"].iter().chain(numeric);
        calls.extend(names.map(|name| over(name, std::slice::from_ref(&data_type), &[])));
    }
    calls.extend(["variance", "stddev_samp"].map(|name| over(name, &[BigInt], &[])));
    let of_pairs = ["covar_samp", "corr", "regr_sxx", "regr_avgx", "regr_intercept"];
    calls.extend(of_pairs.map(|name| over(name, &[Double, BigInt], &[])));
    calls.push(over("percentile", &[BigInt], &[Expr::literal(Value::Float(0.5), Double)]));
    for call in &calls {
        [1, 3, 150].into_iter().for_each(|groups| check(call, groups, 500));
    }
}

#[test]
fn states_survive_being_swept_and_settled() {
    check(&over("max", &[DataType::array(DataType::BigInt)], &[]), 40, 12_000);
    check(&over("percentile", &[DataType::BigInt], &[Expr::literal(Value::Float(0.5), DataType::Double)]), 1, 9000);
}

fn outcome(call: &AggregateCall, values: &[Value]) -> mr_core::Result<Value> {
    let mut reducer = accumulator(call)?;
    reducer.resize(1);
    for values in values.chunks(values.len().div_ceil(2)) {
        let mut mapper = accumulator(call)?;
        mapper.resize(1);
        mapper.update(&vec![0; values.len()], &[column::from_values(values, &call.args[0].data_type)])?;
        reducer.merge(&[0], &mapper.states(&[0])?)?;
    }
    Ok(reducer.results(&[0])?.value_at(0))
}

fn result(call: &AggregateCall, values: &[Value]) -> Value {
    outcome(call, values).unwrap()
}

#[test]
fn only_the_total_of_a_sum_has_to_fit() {
    let mut random = fastrand::Rng::with_seed(1);
    let sum = over("sum", &[DataType::BigInt], &[]);
    for _ in 0..2000 {
        let shift = random.u32(..6);
        let values: Vec<_> = (0..random.usize(1..12)).map(|_| random.i64(..) >> shift).collect();
        let expected = i64::try_from(values.iter().map(|&value| i128::from(value)).sum::<i128>()).ok();
        let values: Vec<_> = values.into_iter().map(Value::Int).collect();
        assert_eq!(outcome(&sum, &values).ok(), expected.map(Value::Int), "{values:?}");
    }

    let widest = [DataType::Decimal { precision: 38, scale: 0 }];
    let [up, down] = [9, -9].map(|digit| Value::Wide(digit * 10i128.pow(37)));
    // Four of them wrap around to a number that fits.
    let four = vec![up.clone(); 4];
    assert!(outcome(&over("sum", &widest, &[]), &four).unwrap_err().message().contains("comes to 36000"));
    assert_eq!(result(&over("sum", &widest, &[]), &[four.clone(), vec![down; 3]].concat()), up);
    assert_eq!(result(&over("avg", &widest, &[]), &four), up);
    let large = Value::Wide(10i128.pow(33));
    let average = over("avg", &[DataType::Decimal { precision: 34, scale: 0 }], &[]);
    assert_eq!(result(&average, &vec![large; 100]), Value::Wide(10i128.pow(37)));
}

#[test]
fn sums_of_narrow_decimals_outgrow_64_bits() {
    let (mut random, most) = (fastrand::Rng::with_seed(2), 10i64.pow(18) - 1);
    let longest = [DataType::Decimal { precision: 18, scale: 0 }];
    for range in [-most..=most, most / 2..=most, -most..=-most / 2] {
        for count in 1..200 {
            let values: Vec<_> = (0..count).map(|_| Value::Int(random.i64(range.clone()))).collect();
            let sum: i128 = values.iter().filter_map(Value::as_unscaled).sum();
            assert_eq!(result(&over("sum", &longest, &[]), &values), Value::Wide(sum));
            let mean = crate::decimal::divide_rounding(sum * 10_000, count);
            assert_eq!(result(&over("avg", &longest, &[]), &values), Value::Wide(mean));
        }
    }
}

#[test]
fn nan_is_the_greatest() {
    let values = [1.0, f64::NAN, f64::INFINITY].map(Value::Float);
    assert_eq!(result(&over("max", &[DataType::Double], &[]), &values), Value::Float(f64::NAN));
    assert_eq!(result(&over("min", &[DataType::Double], &[]), &values[1..]), Value::Float(f64::INFINITY));
}

#[test]
fn a_large_histogram_stays_close() {
    let mut random = fastrand::Rng::with_seed(3);
    let values: Vec<_> = (0..30_000).map(|_| Value::Float(random.f64())).collect();
    let constants = [Expr::literal(Value::Float(0.3), DataType::Double), Expr::literal(Value::Int(100), DataType::Int)];
    let estimate = result(&over("percentile_approx", &[DataType::Double], &constants), &values);
    assert!((estimate.as_float().unwrap() - 0.3).abs() < 0.02, "{estimate:?}");
}

#[test]
fn bad_calls_say_what_is_wrong() {
    let refusal = |name, args: &[Expr]| call(name, args.to_vec(), false).unwrap_err().to_string();
    let (date, number) = (Expr::column(0, DataType::Date), Expr::column(0, DataType::Double));
    assert_eq!(refusal("sum", &[date]), "argument 1 of `sum` must be a number, not date");
    assert_eq!(
        refusal("percentile", &[number.clone(), number.clone()]),
        "argument 2 of `percentile` must be a constant"
    );
    let too_large = Expr::literal(Value::Int(50), DataType::Int);
    assert_eq!(refusal("percentile", &[number, too_large]), "`percentile` needs fractions from 0 to 1");
}
