use fastrand::Rng;

use super::*;
use crate::column::from_values;
use crate::{Batch, DataType, Field, Value};

fn value(data_type: &DataType, spread: u32, random: &mut Rng) -> Value {
    if spread.is_multiple_of(2) && random.u8(..5) == 0 {
        return Value::Null;
    }
    match data_type {
        DataType::Boolean => Value::Bool(random.bool()),
        DataType::BigInt => Value::Int(random.i64(..) >> (63 - spread)),
        DataType::Double => Value::Float([0.0, -0.0, f64::NAN, -f64::NAN, 1.5, -random.f64()][random.usize(..6)]),
        DataType::Timestamp => Value::Wide(random.i128(..) >> (127 - 2 * spread).max(2)),
        DataType::Array(item) => Value::List((0..random.usize(..3)).map(|_| value(item, 2, random)).collect()),
        DataType::Struct(fields) => Value::Struct(fields.iter().map(|f| value(&f.data_type, 2, random)).collect()),
        _ => {
            let tail = (0..random.u32(..=spread / 3)).map(|_| [0, b'a', b'b', 255][random.usize(..4)]);
            Value::Bytes(std::iter::repeat_n(b'x', spread as usize % 17).chain(tail).collect())
        }
    }
}

fn batches() -> impl Iterator<Item = (Batch, Vec<SortKey>)> {
    let pair = DataType::Struct([Field::new("a", DataType::String), Field::new("b", DataType::Double)].into());
    let types = [DataType::Boolean, DataType::BigInt, DataType::Double, DataType::Timestamp, DataType::String];
    let types = [&types[..], &[DataType::String, DataType::array(DataType::BigInt), pair]].concat();
    (0..300).map(move |seed| {
        let mut random = Rng::with_seed(seed);
        let rows = [0, 1, 9, 150, 700][random.usize(..5)];
        let (mut columns, mut keys) = (vec![], vec![]);
        for column in 0..random.usize(..4) {
            let (data_type, spread) = (&types[random.usize(..types.len())], random.u32(..64));
            let values: Vec<_> = (0..rows).map(|_| value(data_type, spread, &mut random)).collect();
            columns.push(from_values(&values, data_type));
            keys.push(SortKey { column, order: Order { descending: random.bool(), nulls_first: random.bool() } });
        }
        (Batch::new(columns, rows), keys)
    })
}

#[test]
fn the_radix_sort_equals_a_stable_comparison_sort() {
    for (batch, keys) in batches() {
        let mut plain: Vec<u32> = (0..batch.rows() as u32).collect();
        plain.sort_by(|&a, &b| compare_rows(&batch, a as usize, &keys, &batch, b as usize, &keys));
        assert_eq!(sort_rows(&batch, &keys), plain);
    }
}

#[test]
fn hashes_and_group_starts_agree_with_comparison() {
    for (batch, keys) in batches() {
        let sorted = batch.take(&sort_rows(&batch, &keys));
        let starts = group_starts(sorted.columns(), sorted.rows());
        let mut hashes = vec![];
        hash_rows(sorted.columns(), sorted.rows(), &mut hashes);
        for row in 1..sorted.rows() {
            let differs = compare_rows(&sorted, row - 1, &keys, &sorted, row, &keys).is_ne();
            assert_eq!(starts.value(row), differs);
            assert_eq!(hashes[row - 1] != hashes[row], differs);
        }
    }
}
