//! The bounds of a page or a chunk, as the format wants them.

use parquet::basic::Type as Physical;
use parquet::data_type::{ByteArray, FixedLenByteArray};
use parquet::file::statistics::{Statistics, ValueStatistics};
use parquet::schema::types::ColumnDescriptor;

use crate::columnar::{Extremes, text_after, text_before};

/// Longer strings are cut, as in Java's page indexes.
const BOUND_BYTES: usize = 64;

/// In the PLAIN encoding, but for a string's length. Nothing if there are no values, or no bounds that readers would
/// understand: INT96 has no order, and they disagree on NaN's.
pub fn encoded(extremes: &Extremes, leaf: &ColumnDescriptor) -> Option<[Vec<u8>; 2]> {
    let integers = || extremes.integers.map(<[i128; 2]>::from);
    // Either zero may be there.
    let floats = || {
        let (min, max) = extremes.floats.filter(|_| !extremes.has_nan)?;
        Some([if min == 0.0 { -0.0 } else { min }, max + 0.0])
    };
    Some(match leaf.physical_type() {
        Physical::BOOLEAN => integers()?.map(|bound| vec![bound as u8]),
        Physical::INT32 => integers()?.map(|bound| (bound as i32).to_le_bytes().into()),
        Physical::INT64 => integers()?.map(|bound| (bound as i64).to_le_bytes().into()),
        Physical::FLOAT => floats()?.map(|bound| (bound as f32).to_le_bytes().into()),
        Physical::DOUBLE => floats()?.map(|bound| bound.to_le_bytes().into()),
        Physical::FIXED_LEN_BYTE_ARRAY => {
            integers()?.map(|bound| bound.to_be_bytes()[16 - leaf.type_length() as usize..].into())
        }
        Physical::BYTE_ARRAY => {
            let (min, max) = extremes.strings.as_ref()?;
            [
                if is_whole(min) { min.clone() } else { text_before(min, BOUND_BYTES).into() },
                if is_whole(max) { max.clone() } else { text_after(text_before(max, BOUND_BYTES))?.into() },
            ]
        }
        Physical::INT96 => return None,
    })
}

fn is_whole(bound: &[u8]) -> bool {
    bound.len() <= BOUND_BYTES
}

pub fn statistics(extremes: &Extremes, nulls: u64, leaf: &ColumnDescriptor) -> Statistics {
    fn typed<T>(bounds: Option<[Vec<u8>; 2]>, nulls: u64, parse: impl Fn(Vec<u8>) -> T) -> ValueStatistics<T> {
        let (min, max) = bounds.map(|bounds| bounds.map(parse).into()).unzip();
        ValueStatistics::new(min, max, None, Some(nulls), false)
    }
    /// Old readers know only the fields for bounds that compare with a sign.
    fn number<T, const WIDTH: usize>(
        bounds: Option<[Vec<u8>; 2]>,
        nulls: u64,
        parse: fn([u8; WIDTH]) -> T,
    ) -> ValueStatistics<T> {
        typed(bounds, nulls, |bytes| parse(bytes.as_chunks().0[0])).with_backwards_compatible_min_max(true)
    }
    let bounds = encoded(extremes, leaf);
    match leaf.physical_type() {
        Physical::BOOLEAN => Statistics::Boolean(number(bounds, nulls, |[byte]| byte != 0)),
        Physical::INT32 => Statistics::Int32(number(bounds, nulls, i32::from_le_bytes)),
        Physical::INT64 => Statistics::Int64(number(bounds, nulls, i64::from_le_bytes)),
        Physical::FLOAT => Statistics::Float(number(bounds, nulls, f32::from_le_bytes)),
        Physical::DOUBLE => Statistics::Double(number(bounds, nulls, f64::from_le_bytes)),
        Physical::INT96 => Statistics::Int96(ValueStatistics::new(None, None, None, Some(nulls), false)),
        Physical::FIXED_LEN_BYTE_ARRAY => Statistics::FixedLenByteArray(typed(bounds, nulls, FixedLenByteArray::from)),
        Physical::BYTE_ARRAY => {
            let (min, max) = extremes.strings.clone().unwrap_or_default();
            let statistics = typed(bounds, nulls, ByteArray::from);
            Statistics::ByteArray(statistics.with_min_is_exact(is_whole(&min)).with_max_is_exact(is_whole(&max)))
        }
    }
}
