//! The joins against a plain nested loop, and how their work grows.

use std::cell::Cell;

use fastrand::Rng;
use itertools::Itertools;
use mr_core::column::{NO_ROW, from_values};
use mr_core::key::{Order, SortKey, sort_rows};
use mr_core::task::{Batches, Flow};
use mr_core::{Batch, ColumnExt, DataType, Result, Settings, Value};
use mr_expr::{Environment, Expr, Predicate};

use super::{Alone, HashJoin, JoinKind, JoinSpec, JoinTable, MergeJoin, PartitionedJoin, Side};
use crate::operator::Operator;
use crate::test_task::{run, task, task_with_memory};

thread_local!(static WORK: Cell<usize> = const { Cell::new(0) });

/// Counts pairs tried and nodes visited.
pub(super) fn count_work(amount: usize) {
    WORK.set(WORK.get() + amount);
}

/// Each side has a row number, a key and three values. Conditions call the values of one side a, b, c, and x, y, z.
const WIDTH: usize = 5;
const KINDS: [JoinKind; 6] =
    [JoinKind::Inner, JoinKind::Left, JoinKind::Right, JoinKind::Full, JoinKind::Semi, JoinKind::Anti];

/// A partitioned join does not sort, so with less memory than this its blocks would all have to meet.
const PARTITIONED_MEMORY: usize = 1 << 12;

/// In prefix notation, so that reading them takes few lines. Each holds for few pairs of [`diagonal`] rows.
const SELECTIVE: &[&str] = &[
    "and >= a x <= a y",
    "and > x a < x b",
    "and <= a y >= b x",
    "not or < a x > a y",
    "<= greatest a x least b y",
    "or and >= a x <= a y and >= x a <= x b",
    "and >= a x or isnull y < a y",
    "and and >= a x <= a y < c z",
    "and istrue >= a x isfalse > a y",
    "or = a x = b z",
    "and or = a y or = b x and isnull c = a z <= c y",
    "in a x y",
];
/// For numbers only.
const DIFFERENCES: &[&str] =
    &["< abs - a x 3", "and >= - a x 0 <= - a x 2", "and > - x a 1 < abs - x a z", "= - x a 2"];
const OTHERS: &[&str] = &[
    "< a x",
    "isnottrue <= a x",
    "and > least a x c > greatest b y z",
    "and < a x != b y",
    "or = a x = b y",
    "or or = a x < b y isnull c",
    "not in a x y",
    "isnotfalse in a x y",
    "isnottrue in x a b",
    "!= a x",
    "and != a x isnottrue = b y",
    "and isnotnull a and > b y isnull z",
    "and and isnotfalse = a x isnotfalse = b y isnotfalse = c z",
    "not isnotfalse and != a x >= b y",
];

fn parse(words: &mut dyn Iterator<Item = &str>, data_type: &DataType, first_columns: [usize; 2]) -> Expr {
    let word = words.next().expect("an operand");
    if let Some(at) = ["a", "b", "c", "x", "y", "z"].iter().position(|name| *name == word) {
        return Expr::column(first_columns[at / 3] + 2 + at % 3, data_type.clone());
    }
    if let Ok(number) = word.parse() {
        return Expr::literal(Value::Int(number), DataType::Int);
    }
    let count = match word {
        "in" => 3,
        _ if ["not", "abs"].contains(&word) || word.starts_with("is") => 1,
        _ => 2,
    };
    mr_expr::call(word, (0..count).map(|_| parse(words, data_type, first_columns)).collect()).unwrap()
}

#[derive(Clone, Copy, Debug)]
struct Case<'a> {
    condition: &'a str,
    data_type: &'a DataType,
    kind: JoinKind,
    buffered: usize,
    has_key: bool,
    /// Whether a key's rows come in the order of their first value.
    is_sorted: bool,
    /// The bytes that the task has.
    memory: usize,
}

const PLAIN: Case = Case {
    condition: "",
    data_type: &DataType::BigInt,
    kind: JoinKind::Inner,
    buffered: 0,
    has_key: false,
    is_sorted: false,
    memory: usize::MAX,
};

impl Case<'_> {
    fn spec(&self) -> JoinSpec {
        let side = |side: usize| Side {
            types: types(self.data_type),
            keys: if self.has_key { vec![1] } else { vec![] },
            alone: self.kind.alone()[side],
        };
        let first_columns = if self.buffered == 0 { [0, WIDTH] } else { [WIDTH, 0] };
        JoinSpec {
            buffered: side(self.buffered),
            streamed: side(1 - self.buffered),
            null_safe: vec![false; usize::from(self.has_key)],
            condition: Some(parse(&mut self.condition.split(' '), self.data_type, first_columns)),
            emits_pairs: self.kind.shows_right(),
            output: first_columns[..1 + usize::from(self.kind.shows_right())].to_vec(),
        }
    }

    /// The sorted pairs of row numbers from each join that can do this.
    fn results(&self, sides: &[Batch; 2], batch_rows: usize) -> Vec<Vec<[u32; 2]>> {
        let (spec, environment) = (self.spec(), Environment::default());
        let mut settings = Settings::default();
        settings.set("hive.mapjoin.cache.numrows", &batch_rows.to_string()).unwrap();
        let task = task_with_memory(settings, self.memory);
        let wanted = [(1, self.has_key), (2, self.is_sorted)].into_iter().filter(|&(_, is_wanted)| is_wanted);
        let keys = wanted.map(|(column, _)| SortKey::ascending(column)).collect_vec();
        let batches = |side: usize| {
            let sorted = sides[side].take(&sort_rows(&sides[side], &keys));
            sorted.chunks(batch_rows).collect_vec()
        };
        let channel = |side: usize| -> Batches<'static> { Box::new(batches(side).into_iter().map(Ok)) };
        let merge = MergeJoin::new(&spec, &[Order::ASCENDING], self.buffered == 0, channel(1), &environment, &task);
        let mut results = vec![run(Box::new(merge.unwrap()), batches(0))];
        if self.memory >= PARTITIONED_MEMORY {
            let join = PartitionedJoin::new(&spec, channel(self.buffered), self.memory, &environment, &task).unwrap();
            results.push(run(Box::new(join), batches(1 - self.buffered)));
        }
        if spec.buffered.alone == Alone::Never {
            let table = JoinTable::build(channel(self.buffered), &spec, usize::MAX, 1, &environment, &task).unwrap();
            let hash = HashJoin::new(&spec, table.into(), &environment, &task).unwrap();
            results.push(run(Box::new(hash), batches(1 - self.buffered)));
        }
        let numbers =
            |row: Vec<Value>| [0, 1].map(|at| row.get(at).and_then(Value::as_int).map_or(NO_ROW, |row| row as u32));
        results.into_iter().map(|rows| rows.unwrap().into_iter().map(numbers).sorted().collect()).collect()
    }

    fn nested_loop(&self, [left, right]: &[Batch; 2]) -> Vec<[u32; 2]> {
        let all = [left, right].map(|side| 0..side.rows() as u32);
        let (lefts, rights): (Vec<_>, Vec<_>) = all[0].clone().cartesian_product(all[1].clone()).unzip();
        let mut terms = vec![parse(&mut self.condition.split(' '), self.data_type, [0, WIDTH])];
        if self.has_key {
            terms.push(mr_expr::call("=", [1, WIDTH + 1].map(|at| Expr::column(at, DataType::BigInt)).into()).unwrap());
        }
        let product = left.take(&lefts).extended(right.take(&rights).into_columns());
        let passed = Predicate::new(&Expr::and(terms), &Environment::default()).unwrap().select(&product).unwrap();
        let pairs = passed.set_indices().map(|at| [lefts[at], rights[at]]).collect_vec();
        let mut rows = if self.kind.shows_right() { pairs.clone() } else { vec![] };
        for (side, alone) in self.kind.alone().into_iter().enumerate() {
            let counts = pairs.iter().map(|pair| pair[side]).counts();
            let wanted = |row: &u32| alone == if counts.contains_key(row) { Alone::Matched } else { Alone::Unmatched };
            rows.extend(all[side].clone().filter(wanted).map(|row| [[row, NO_ROW], [NO_ROW, row]][side]));
        }
        rows.into_iter().sorted().collect()
    }
}

fn types(data_type: &DataType) -> Vec<DataType> {
    [vec![DataType::BigInt; 2], vec![data_type.clone(); 3]].concat()
}

/// `values` gives the key and the three values of a row.
fn side(rows: usize, data_type: &DataType, mut values: impl FnMut(i64) -> [Value; 4]) -> Batch {
    let all = (0..rows as i64).map(|row| [vec![Value::Int(row)], values(row).into()].concat()).collect_vec();
    let column = |(at, data_type)| from_values(&all.iter().map(|row| Value::clone(&row[at])).collect_vec(), data_type);
    Batch::new(types(data_type).iter().enumerate().map(column).collect(), rows)
}

fn random_value(random: &mut Rng, data_type: &DataType, distinct: i64) -> Value {
    let (number, odd) = (random.i64(-distinct..distinct), random.usize(..60));
    match data_type {
        _ if odd >= 56 => Value::Null,
        DataType::BigInt => Value::Int([i64::MIN, i64::MAX].get(odd).copied().unwrap_or(number)),
        DataType::TinyInt => Value::Int(if odd < 30 { number + 128 } else { number } as i8 as i64),
        DataType::Decimal { .. } => Value::decimal(i128::from(number) * 25, data_type),
        DataType::Double => {
            let special = [f64::NAN, -f64::NAN, f64::INFINITY, f64::NEG_INFINITY, 0.0, -0.0];
            Value::Float(special.get(odd).copied().unwrap_or(number as f64 / 10.0))
        }
        DataType::Timestamp => Value::Wide(i128::from(number) << 60),
        DataType::Boolean => Value::Bool(number < 0),
        _ => format!("{}{number}", ["", "a long common prefix "][odd % 2]).as_str().into(),
    }
}

#[test]
fn joins_give_the_rows_of_a_nested_loop() {
    use DataType::*;
    compare_with_nested_loop(&[SELECTIVE, OTHERS].concat(), &[BigInt, Double, Timestamp, String, Boolean]);
}

#[test]
fn differences_may_wrap_and_round() {
    use DataType::*;
    for data_type in [TinyInt, BigInt, Double, Decimal { precision: 18, scale: 2 }, Decimal { precision: 19, scale: 2 }]
    {
        compare_with_nested_loop(DIFFERENCES, &[data_type]);
    }
}

fn compare_with_nested_loop(conditions: &[&str], data_types: &[DataType]) {
    for (seed, (condition, kind)) in conditions.iter().cartesian_product(KINDS).enumerate() {
        let mut random = Rng::with_seed(seed as u64);
        let (data_type, distinct) = (random.choice(data_types).unwrap(), random.choice([3, 20, 500]).unwrap());
        let sides = [random.usize(100..400), random.usize(40..150)].map(|rows| {
            side(rows, data_type, |_| {
                let key = random.choice([None, Some(0), Some(1), Some(1), Some(1), Some(1), Some(2)]).flatten();
                let mut value = || random_value(&mut random, data_type, distinct);
                [key.map_or(Value::Null, Value::Int), value(), value(), value()]
            })
        });
        let case =
            Case { condition, data_type, kind, buffered: 0, has_key: random.bool(), is_sorted: random.bool(), ..PLAIN };
        let expected = case.nested_loop(&sides);
        for buffered in [0, 1] {
            let (batch_rows, memory) = (random.choice([30, 100, 4096]).unwrap(), 1 << random.u32(12..22));
            for rows in (Case { buffered, memory, ..case }).results(&sides, batch_rows) {
                assert!(rows == expected, "seed {seed}, side {buffered} buffered: {case:?}");
            }
        }
    }
}

/// Short intervals in no order, under two keys.
fn diagonal(rows: usize) -> Batch {
    side(rows, &DataType::BigInt, |row| {
        let start = row * 7919 % rows as i64;
        [row % 2, start, start + 3, row % 5].map(Value::Int)
    })
}

fn assert_nearly_linear(case: Case, sides: impl Fn(usize) -> [Batch; 2]) {
    let [small, large] = [1000, 4000].map(|rows| {
        WORK.set(0);
        case.results(&sides(rows), 128);
        WORK.get()
    });
    assert!(large < 6 * small, "{small} steps, then {large}: {case:?}");
}

#[test]
fn work_follows_the_output() {
    for ((at, condition), buffered) in SELECTIVE.iter().chain(DIFFERENCES).enumerate().cartesian_product([0, 1]) {
        let case = Case { condition, buffered, kind: KINDS[(at + buffered) % 4], has_key: at % 2 == 1, ..PLAIN };
        assert_nearly_linear(case, |rows| [diagonal(rows), diagonal(rows)]);
    }
    // Half of all pairs match, but a semi join needs only one for each row.
    for (condition, buffered) in ["< a x", "and < a x != c z", "!= a x"].into_iter().cartesian_product([0, 1]) {
        let case = Case { condition, buffered, kind: [JoinKind::Anti, JoinKind::Semi][buffered], ..PLAIN };
        assert_nearly_linear(case, |rows| [diagonal(rows), diagonal(rows)]);
    }
}

#[test]
fn equal_rows_do_not_try_each_other_for_a_difference() {
    let same = |rows| side(rows, &DataType::BigInt, |_| [1; 4].map(Value::Int));
    let case = Case { condition: "!= a x", kind: JoinKind::Anti, buffered: 1, has_key: true, ..PLAIN };
    assert_nearly_linear(case, |rows| [same(rows), same(rows)]);
}

#[test]
fn sorted_rows_that_outgrow_memory_meet_only_their_neighbours() {
    let case = Case { condition: SELECTIVE[0], kind: JoinKind::Full, is_sorted: true, memory: 1000, ..PLAIN };
    assert_nearly_linear(case, |rows| [diagonal(rows), diagonal(rows)]);
}

#[test]
fn not_in_is_linear_whichever_columns_are_null() {
    let condition = "and and isnotfalse = a x isnotfalse = b y isnotfalse = c z";
    let case = Case { condition, kind: JoinKind::Anti, buffered: 1, ..PLAIN };
    // One side is odd and the other even, and no row has two NULLs. So none matches, and no search ends early.
    let numbers = |rows: usize, parity: i64| {
        side(rows, &DataType::BigInt, |row| {
            let mut values = [0, 7919, 104_729, 31].map(|step| Value::Int(row * step % rows as i64 * 2 + parity));
            values[row as usize % 4] = Value::Null;
            values
        })
    };
    assert_nearly_linear(case, |rows| [numbers(rows, 0), numbers(rows, 1)]);
}

#[test]
fn a_semi_join_holds_each_key_once() -> Result<()> {
    let case = Case {
        condition: "< a x",
        data_type: &DataType::String,
        kind: JoinKind::Semi,
        buffered: 1,
        has_key: true,
        ..PLAIN
    };
    let mut spec = JoinSpec { condition: None, ..case.spec() };
    (spec.buffered.keys, spec.streamed.keys) = (vec![2], vec![2]);
    let rows = |count: usize, keys: i64| {
        side(count, &DataType::String, |row| {
            [Value::Null, (row % keys).to_string().as_str().into(), Value::Null, Value::Null]
        })
    };
    let (many, environment, task) = (rows(20_000, 10), Environment::default(), task(Settings::default()));
    for limit in [many.memory_size() / 10, usize::MAX] {
        let table = JoinTable::build(Box::new(many.chunks(500).map(Ok)), &spec, limit, 2, &environment, &task)?;
        assert!(table.memory() < 4000);
        let join = HashJoin::new(&spec, table.into(), &environment, &task)?;
        let probes = rows(30, 30);
        assert_eq!(
            run(Box::new(join), [probes.clone()])?,
            (0..10).map(|row| [probes.column(0).value_at(row)]).collect_vec()
        );
    }
    Ok(())
}

/// A row number, two keys, and a value. Keys may be NULL, and one may be hot.
fn keyed(random: &mut Rng, data_type: &DataType, distinct: i64) -> Batch {
    let (rows, hot) = (random.choice([0, 1, 90, 400]).unwrap(), random.choice([0, 0, 30, 100]).unwrap());
    let hot_key = random_value(&mut Rng::with_seed(random.u64(..2)), data_type, distinct);
    side(rows, data_type, |_| {
        let keys = match random.u8(..100) < hot {
            true => [Value::Int(0), hot_key.clone()],
            false => [random_value(random, &DataType::BigInt, 1), random_value(random, data_type, distinct)],
        };
        let [first, second] = keys;
        [first, second, random_value(random, data_type, distinct), Value::Null]
    })
}

#[test]
fn a_partitioned_join_gives_the_rows_of_a_merge_join() -> Result<()> {
    use DataType::*;
    for (seed, (kind, buffered)) in KINDS.into_iter().cartesian_product([0, 1]).cycle().take(360).enumerate() {
        let mut random = Rng::with_seed(seed as u64);
        let data_type = &random.choice([BigInt, BigInt, String, Double, Timestamp, Boolean]).unwrap();
        let distinct = random.choice([3, 100, 5000]).unwrap();
        let sides = [0, 1].map(|_| keyed(&mut random, data_type, distinct));

        let condition = random.choice(["< b y", "!= b y"]).unwrap();
        let mut spec = Case { condition, data_type, kind, buffered, ..PLAIN }.spec();
        if seed % 5 < 3 {
            spec.condition = None;
        }
        let keys = random.choice([vec![2], vec![2], vec![1, 2]]).unwrap();
        spec.null_safe = keys.iter().map(|_| random.u8(..4) == 0).collect();
        (spec.buffered.keys, spec.streamed.keys) = (keys.clone(), keys.clone());
        spec.output.push(spec.output[0] + 2);

        let (environment, task) = (Environment::default(), task(Settings::default()));
        let batch_rows = random.choice([7, 50, 4096]).unwrap();
        let batches = |rows: &Batch| rows.chunks(batch_rows).collect_vec();
        let channel = |rows: &Batch| Box::new(batches(rows).into_iter().map(Ok));
        let order = keys.iter().map(|&key| SortKey::ascending(key)).collect_vec();
        let [left, right] = sides.each_ref().map(|side| side.take(&sort_rows(side, &order)));
        let merge = MergeJoin::new(&spec, &[Order::ASCENDING; 2], buffered == 0, channel(&right), &environment, &task)?;
        let expected = run(Box::new(merge), batches(&left))?.into_iter().counts();

        for memory in [usize::MAX, 1 << random.u32(8..15)] {
            let join = PartitionedJoin::new(&spec, channel(&sides[buffered]), memory, &environment, &task)?;
            let rows = run(Box::new(join), batches(&sides[1 - buffered]))?;
            assert!(rows.into_iter().counts() == expected, "seed {seed}, {memory} bytes");
        }
    }
    Ok(())
}

#[test]
fn a_partitioned_join_emits_nothing_after_enough() -> Result<()> {
    let (environment, task) = (Environment::default(), task(Settings::default()));
    let spec = Case { condition: "< a x", kind: JoinKind::Full, has_key: true, ..PLAIN }.spec();
    let rows = side(300, &DataType::BigInt, |row| [row.max(100), row, row, row].map(Value::Int));
    for (memory, wanted) in [2000, usize::MAX].into_iter().cartesian_product([1, 50, 5000, 5200]) {
        let mut join = PartitionedJoin::new(&spec, Box::new(rows.chunks(20).map(Ok)), memory, &environment, &task)?;
        let mut emitted = 0;
        let mut next = |batch: Batch| {
            assert!(emitted < wanted);
            emitted += batch.rows();
            Ok(if emitted < wanted { Flow::More } else { Flow::Enough })
        };
        for batch in rows.chunks(20) {
            if join.push(batch, &mut next)? == Flow::Enough {
                break;
            }
        }
        join.finish(&mut next)?;
        assert!(emitted >= wanted);
    }
    Ok(())
}
