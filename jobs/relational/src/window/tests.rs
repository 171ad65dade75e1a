use itertools::Itertools;
use mr_core::key::Order;
use mr_core::{Batch, DataType, Settings, Value, column};
use mr_expr::{Environment, Expr};

use super::{Bound, Frame, FrameUnit, WindowCall, WindowSpec, call, operator};
use crate::test_task;

/// A partition's number, the ORDER BY value and the argument.
type Row = [Option<i64>; 3];

fn int_column(position: usize) -> Expr {
    Expr::column(position, DataType::BigInt)
}

fn constant(value: i64) -> Expr {
    Expr::literal(Value::Int(value), DataType::Int)
}

fn value(number: Option<i64>) -> Value {
    number.map_or(Value::Null, Value::Int)
}

fn sorted_rows(random: &mut fastrand::Rng, order: Order) -> Vec<Row> {
    let partitions = [1, 2, 25][random.usize(..3)];
    let mut maybe = |below: i64| Some(random.i64(0..below)).filter(|_| random.u8(..4) > 0);
    let mut rows: Vec<Row> = (0..70).map(|_| [maybe(partitions), maybe(20), maybe(6)]).collect();
    let sign = if order.descending { -1 } else { 1 };
    rows.sort_by_key(|row| (row[0], row[1].is_none() != order.nulls_first, row[1].map(|key| key * sign)));
    rows
}

/// The frame of one row, found by looking at every row of its partition.
fn plain_frame(rows: &[Row], at: usize, frame: Frame, order: Order) -> Vec<Option<i64>> {
    let far = if order.nulls_first { -1000 } else { 1000 };
    let position = |row: usize| match frame.unit {
        FrameUnit::Rows => row as i64,
        FrameUnit::Range => rows[row][1].map_or(far, |key| if order.descending { -key } else { key }),
    };
    let is_null = frame.unit == FrameUnit::Range && rows[at][1].is_none();
    let is_inside = |&row: &usize| {
        let distance = position(row) - position(at);
        let edge = |bound, unbounded| match bound {
            Bound::Unbounded => unbounded,
            Bound::Offset(_) if is_null => 0,
            Bound::Offset(offset) => offset,
        };
        (edge(frame.start, i64::MIN)..=edge(frame.end, i64::MAX)).contains(&distance)
    };
    (0..rows.len()).filter(is_inside).map(|row| rows[row][2]).collect()
}

fn plain(call: &WindowCall, rows: &[Row], at: usize, order: Order) -> Value {
    let frame = plain_frame(rows, at, call.frame, order);
    let mut values = frame.iter().flatten().copied().collect_vec();
    if call.distinct || call.name == "collect_set" {
        values = values.into_iter().unique().collect();
    }
    let is_peer = |row: &Row| row[1] == rows[at][1];
    let (first_peer, last_peer) = (rows.iter().position(is_peer).unwrap(), rows.iter().rposition(is_peer).unwrap());
    let count = |count: usize| Value::Int(count as i64);
    match call.name.as_str() {
        "row_number" => count(at + 1),
        "rank" => count(first_peer + 1),
        "dense_rank" => count(rows[..=at].iter().map(|row| row[1]).dedup().count()),
        "percent_rank" => Value::Float(first_peer as f64 / (rows.len() - 1).max(1) as f64),
        "cume_dist" => Value::Float((last_peer + 1) as f64 / rows.len() as f64),
        "ntile" => count((0..rows.len()).map(|row| row % 4 + 1).sorted().nth(at).unwrap()),
        "lead" => value(rows.get(at + 7).and_then(|row| row[2])),
        "lag" => value(at.checked_sub(2).map_or(rows[at][1], |row| rows[row][2])),
        "first_value" if call.ignore_nulls => value(values.first().copied()),
        "last_value" if call.ignore_nulls => value(values.last().copied()),
        "first_value" => value(frame.first().copied().flatten()),
        "last_value" => value(frame.last().copied().flatten()),
        "count" => count(if call.args.is_empty() { frame.len() } else { values.len() }),
        "sum" => value(values.into_iter().sum1()),
        "max" if call.data_type == DataType::String => {
            values.iter().max().map_or(Value::Null, |max| max.to_string().as_str().into())
        }
        "min" => value(values.into_iter().min()),
        "percentile" => {
            values.sort_unstable();
            let middle = |last: usize| Value::Float((values[last / 2] + values[last.div_ceil(2)]) as f64 / 2.0);
            values.len().checked_sub(1).map_or(Value::Null, middle)
        }
        _ => Value::List(values.into_iter().map(Value::Int).collect()),
    }
}

fn every_call(frame: Frame, order_by: &[(Expr, Order)]) -> Vec<WindowCall> {
    let argument = || vec![int_column(2)];
    let bare = ["row_number", "rank", "dense_rank", "percent_rank", "cume_dist", "count"];
    let of_values = ["first_value", "last_value", "count", "sum", "min", "collect_list", "collect_set"];
    let with_arguments = [
        ("ntile", vec![constant(4)]),
        ("lead", vec![int_column(2), constant(7)]),
        ("lag", vec![int_column(2), constant(2), int_column(1)]),
        ("max", vec![mr_expr::cast(int_column(2), &DataType::String).unwrap()]),
    ];
    let make =
        |name, args, distinct, ignore_nulls| call(name, args, distinct, ignore_nulls, Some(frame), order_by).unwrap();
    let mut calls = bare.map(|name| make(name, vec![], false, false)).to_vec();
    calls.extend(of_values.map(|name| make(name, argument(), false, false)));
    calls.extend(with_arguments.map(|(name, args)| make(name, args, false, false)));
    calls.extend(["count", "sum", "min", "collect_list"].map(|name| make(name, argument(), true, false)));
    let median = || vec![int_column(2), Expr::literal(Value::Float(0.5), DataType::Double)];
    calls.extend([false, true].map(|distinct| make("percentile", median(), distinct, false)));
    calls.extend(["first_value", "last_value"].map(|name| make(name, argument(), false, true)));
    calls
}

fn check(frame: Frame, random: &mut fastrand::Rng) {
    let order = Order { descending: random.bool(), nulls_first: random.bool() };
    let rows = sorted_rows(random, order);
    let order_by = vec![(int_column(1), order)];
    let spec = WindowSpec { partition_by: vec![int_column(0)], calls: every_call(frame, &order_by), order_by };

    let columns =
        (0..3).map(|at| column::from_values(&rows.iter().map(|row| value(row[at])).collect_vec(), &DataType::BigInt));
    let input = Batch::new(columns.collect(), rows.len());
    let window = operator(&spec, &Environment::default(), &test_task::task(Settings::default())).unwrap();
    let output = test_task::run(window, input.chunks([1, 3, 8, 100][random.usize(..4)])).unwrap();

    assert_eq!(output.len(), rows.len());
    let places = rows.chunk_by(|a, b| a[0] == b[0]).flat_map(|rows| (0..rows.len()).map(move |at| (rows, at)));
    for (actual, (partition, at)) in output.iter().zip(places) {
        assert_eq!(actual[..3], partition[at].map(value));
        for (actual, call) in actual[3..].iter().zip(&spec.calls) {
            assert_eq!(*actual, plain(call, partition, at, order), "{call:?} {order:?} at {at} of {partition:?}");
        }
    }
}

#[test]
fn every_function_over_every_frame_matches_a_plain_version() {
    let mut random = fastrand::Rng::with_seed(1);
    let bounds = [-30, -3, -1, 0, 2, 30].map(Bound::Offset).into_iter().chain([Bound::Unbounded]);
    for (start, end, unit) in itertools::iproduct!(bounds.clone(), bounds, [FrameUnit::Rows, FrameUnit::Range]) {
        if !matches!((start, end), (Bound::Offset(start), Bound::Offset(end)) if start > end) {
            (0..4).for_each(|_| check(Frame { unit, start, end }, &mut random));
        }
    }
}

#[test]
fn impossible_frames_are_refused() {
    let order_by = vec![(int_column(0), Order::ASCENDING); 2];
    let refusal = |unit, start, end| {
        let frame = Frame { unit, start: Bound::Offset(start), end: Bound::Offset(end) };
        call("sum", vec![int_column(0)], false, false, Some(frame), &order_by).unwrap_err().to_string()
    };
    assert!(refusal(FrameUnit::Rows, 1, -1).contains("starts after its end"));
    assert!(refusal(FrameUnit::Range, -1, 0).contains("needs one ORDER BY value"));
}
