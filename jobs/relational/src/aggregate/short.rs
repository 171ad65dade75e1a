//! Short strings, such as flags and codes, as integers, so that they can be the keys of dense groups.

use arrow_array::Array;
use mr_core::column::{self, BytesBuilder};
use mr_core::vector::widest;
use mr_core::{Batch, Column, ColumnExt, DataType, Layout};

/// Longer strings lie too far apart.
const MOST_BYTES: u32 = 2;

/// The keys with an integer for each string, unless one is too long. The first byte is the lowest, and a one follows the
/// last, so strings of one length lie close together.
pub(super) fn as_integers(keys: &Batch) -> Option<Batch> {
    let integers = |key: &Column| {
        if key.layout() != Layout::Bytes {
            return Some(key.clone());
        }
        let (views, mut numbers, mut longest) = (&key.bytes().views()[..], vec![0; key.len()], 0);
        widest(|| {
            for (number, &view) in numbers.iter_mut().zip(views) {
                longest = longest.max(view as u32);
                *number = (view as u64 >> 32 | 1 << ((view as u64 & 3) * 8)).cast_signed();
            }
        });
        (longest <= MOST_BYTES).then(|| column::ints(numbers, key.nulls().cloned()))
    };
    Some(Batch::new(keys.columns().iter().map(integers).collect::<Option<_>>()?, keys.rows()))
}

/// Undoes [`as_integers`].
pub(super) fn restored(keys: Vec<Column>, types: &[DataType]) -> Vec<Column> {
    let restore = |(key, data_type): (Column, &DataType)| {
        if data_type.layout() != Layout::Bytes {
            return key;
        }
        let mut strings = BytesBuilder::with_capacity(key.len());
        for number in key.ints() {
            match number {
                Some(number) => strings.push(&number.to_le_bytes()[..number.ilog2() as usize / 8]),
                None => strings.push_null(),
            }
        }
        strings.finish()
    };
    keys.into_iter().zip(types).map(restore).collect()
}

#[cfg(test)]
mod tests {
    use mr_core::Value;

    use super::*;

    #[test]
    fn short_strings_come_back_and_long_ones_are_refused() {
        let mut values = vec![Value::Null];
        values.extend(["", "\0", "\0\0", "a", "a\0", "\0a", "é", "abc"].map(Value::from));
        let keys = Batch::new(vec![column::from_values(&values, &DataType::String)], values.len());
        assert!(as_integers(&keys).is_none());
        let short = keys.slice(0..values.len() - 1);
        assert_eq!(restored(as_integers(&short).unwrap().into_columns(), &[DataType::String]), short.columns());
    }
}
