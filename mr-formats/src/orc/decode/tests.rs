//! Runs that skep's writer does not make, and files of many shapes read under filters.

use mr_core::column::{self, BooleanBuffer};
use mr_core::report::counter;
use mr_core::scan::{ColumnBounds, FileFormat, ScanFilter};
use mr_core::{Batch, ColumnExt, DataType, Result, Value};

use super::run::{Run, STRIDE};
use super::stream::PADDING;
use crate::orc::runs::Sign;
use crate::testing::Table;

fn expanded(parse: fn(&[u8], Sign) -> Option<Run>, sign: Sign, bytes: &[u8]) -> Vec<i64> {
    let padded = [bytes, &[0xFF; PADDING]].concat();
    let run = parse(&padded, sign).unwrap();
    assert_eq!(run.bytes, bytes.len());
    let mut values = vec![0; run.length + STRIDE];
    run.expand(&padded, sign, &mut values).unwrap();
    values.truncate(run.length);
    values
}

#[test]
fn patched_falling_and_old_runs_expand() {
    // Four values of 3 bits above -10. The third has the patch 0b101.
    let patched = [0b1000_0100, 3, 0b0000_0010, 0b0010_0001, 0x8A, 0b0000_0101, 0b0111_0000, 0b1010_1000];
    assert_eq!(expanded(Run::version_2, Sign::Signed, &patched), [-10, -9, 32, -3]);
    // From 50, a step of -4, and then two of 4 bits.
    assert_eq!(expanded(Run::version_2, Sign::Signed, &[0b1100_0110, 3, 100, 7, 0x9F]), [50, 46, 37, 22]);
    assert_eq!(expanded(Run::version_1, Sign::Unsigned, &[1, 0xFE, 0x81, 1]), [129, 127, 125, 123]);
    assert_eq!(expanded(Run::version_1, Sign::Signed, &[0xFD, 1, 0x80, 1, 4]), [-1, 64, 2]);
}

/// Keeps the rows whose first column is one of these.
struct Among {
    values: Vec<Value>,
    uses_indexes: bool,
}

impl ScanFilter for Among {
    fn columns(&self) -> &[usize] {
        &[0]
    }

    fn select(&mut self, batch: &Batch) -> Result<BooleanBuffer> {
        Ok((0..batch.rows()).map(|row| self.values.contains(&batch.column(0).value_at(row))).collect())
    }

    fn uses_bounds(&self) -> bool {
        self.uses_indexes
    }

    fn passing_values(&self) -> Option<&[Value]> {
        self.uses_indexes.then_some(&self.values)
    }

    fn may_match(&self, bounds: &[ColumnBounds]) -> bool {
        let (min, max) = (bounds[0].min.as_int().unwrap_or(i64::MIN), bounds[0].max.as_int().unwrap_or(i64::MAX));
        self.values.iter().any(|value| value.as_int().is_none_or(|value| (min..=max).contains(&value)))
    }
}

/// In stretches that are NULL, equal, rising, or random of some width.
fn numbers(rows: usize, random: &mut fastrand::Rng) -> Vec<Option<i64>> {
    let (mut numbers, has_nulls) = (vec![], random.bool());
    while numbers.len() < rows {
        let (longest, kind, bits, step) = (1 << random.u32(..12), random.u8(..6), random.u32(1..64), random.i64(-3..4));
        let mut last = random.i64(..) >> bits;
        numbers.extend((0..random.usize(..=longest)).map(|_| {
            last = match kind {
                0 if has_nulls => return None,
                1 if has_nulls && random.bool() => return None,
                2 => last + step,
                3 => last + random.i64(0..9),
                _ => random.i64(..) >> bits,
            };
            Some(last)
        }));
    }
    numbers.truncate(rows);
    numbers
}

/// The first column has a few small numbers, in stretches.
fn random_rows(rows: usize, random: &mut fastrand::Rng) -> (Vec<DataType>, Batch) {
    let pair = DataType::Struct([mr_core::Field::new("a", DataType::array(DataType::Boolean))].into());
    type Make = fn(i64) -> Value;
    let columns: [(DataType, Make); 9] = [
        (DataType::BigInt, Value::Int),
        (DataType::TinyInt, |n| Value::Int(n % 100)),
        (DataType::Boolean, |n| Value::Bool(n % 3 == 0)),
        (DataType::Double, |n| Value::Float(n as f64)),
        (DataType::Decimal { precision: 38, scale: 2 }, |n| Value::Wide(i128::from(n) * i128::from(n % 999))),
        (DataType::Timestamp, |n| Value::Wide(n.unsigned_abs().into())),
        (DataType::String, |n| "ab".repeat(n as usize % 13).as_str().into()),
        (DataType::Binary, |n| n.to_string().repeat(n as usize % 3).as_str().into()),
        (pair, |n| Value::Struct(vec![Value::List(vec![Value::Bool(n % 2 == 0); n as usize % 3])])),
    ];
    let keys = (0..rows).map(|row| if row / 5000 % 3 == 1 { 50 } else { random.i64(0..30) });
    let mut all = vec![column::ints(keys.collect(), None)];
    for (data_type, value) in &columns {
        let values = Vec::from_iter(numbers(rows, random).into_iter().map(|n| n.map_or(Value::Null, value)));
        all.push(column::from_values(&values, data_type));
    }
    ([DataType::Int].into_iter().chain(columns.map(|(data_type, _)| data_type)).collect(), Batch::new(all, rows))
}

#[test]
fn picked_rows_are_those_that_were_written() {
    let mut random = fastrand::Rng::with_seed(1);
    for (codec, stride) in [("NONE", "1000"), ("ZLIB", "3001"), ("SNAPPY", "0"), ("NONE", "10000")] {
        let (types, rows) = random_rows(42_000, &mut random);
        let format = FileFormat::new("orc").with("orc.compress", codec).with("orc.row.index.stride", stride);
        let table = Table::written(&format, &types, &rows).unwrap();
        assert!(table.rows().unwrap() == rows, "{codec}");
        for (keys, uses_indexes) in [(7..8, false), (0..20, true), (50..51, true), (50..51, false)] {
            let mut filter = Among { values: keys.map(Value::Int).collect(), uses_indexes };
            let expected = rows.filter(&filter.select(&rows).unwrap());
            let found = table.read(0..u64::MAX, &mut [Box::new(filter)]).unwrap();
            assert!(Batch::concat(&found).unwrap() == expected, "{codec} {stride}");
        }
    }
}

#[test]
fn indexes_leave_most_rows_unread() {
    let rows = 100_000;
    let scattered = |row: i64| row * 7919 % rows;
    let rising = column::ints((0..rows).collect(), None);
    let numbers = column::ints((0..rows).map(scattered).collect(), None);
    let text = |row| Value::from(format!("user number {}", scattered(row)).as_str());
    let strings = column::from_values(&Vec::from_iter((0..rows).map(text)), &DataType::String);
    let with_bloom =
        FileFormat::new("orc").with("orc.bloom.filter.columns", "C0").with("orc.bloom.filter.fpp", "0.001");
    for (format, data_type, values) in [
        (&FileFormat::new("orc"), DataType::Int, &rising),
        (&FileFormat::new("parquet"), DataType::Int, &rising),
        (&with_bloom, DataType::BigInt, &numbers),
        (&with_bloom, DataType::String, &strings),
    ] {
        let batch = Batch::new(vec![values.clone()], values.len());
        let table = Table::written(format, &[data_type], &batch).unwrap();
        let filter = Among { values: vec![values.value_at(70_000)], uses_indexes: true };
        assert_eq!(table.read(0..u64::MAX, &mut [Box::new(filter)]).unwrap(), [batch.slice(70_000..70_001)]);
        assert!(table.listener.counters.lock().unwrap()[counter::MAP_INPUT_RECORDS] < 25_000, "{format:?}");
    }
}
