//! What the statistics of a column chunk can be trusted to say.

use mr_core::scan::ColumnBounds;
use mr_core::{DataType, Value};
use parquet::basic::{ColumnOrder, Compression, SortOrder, Type as Physical};
use parquet::file::metadata::{ColumnChunkMetaData, FileMetaData};

use super::origin::{Origin, Statistic};
use crate::columnar::{Clock, Encoding, Stored, Timekeeping};

/// What a footer or a page index says of some rows.
pub struct Claim<'a> {
    pub min: Option<&'a [u8]>,
    pub max: Option<&'a [u8]>,
    pub nulls: Option<u64>,
    pub rows: u64,
}

/// Of a whole chunk. Bytes were once compared as signed, in fields that are now deprecated.
pub fn claim(chunk: &ColumnChunkMetaData, rows: u64) -> Option<Claim<'_>> {
    let statistics = chunk.statistics()?;
    let is_of_bytes = matches!(chunk.column_type(), Physical::BYTE_ARRAY | Physical::FIXED_LEN_BYTE_ARRAY);
    let (min, max) = match is_of_bytes && statistics.is_min_max_deprecated() {
        true => (None, None),
        false => (statistics.min_bytes_opt(), statistics.max_bytes_opt()),
    };
    Some(Claim { min, max, nulls: statistics.null_count_opt(), rows })
}

pub fn bounds(
    file: &FileMetaData,
    leaf: usize,
    claim: Claim,
    stored: &Stored,
    timekeeping: &Timekeeping,
) -> Option<ColumnBounds> {
    let (origin, physical) = (Origin::new(file.created_by()), file.schema_descr().columns()[leaf].physical_type());
    let (Stored::Primitive(encoding, data_type), true) = (stored, origin.is_right_about(Statistic::Numbers)) else {
        return None;
    };
    let is_ordered_right = match (physical, file.column_orders().and_then(|orders| orders.get(leaf))) {
        (Physical::BOOLEAN | Physical::INT32 | Physical::INT64 | Physical::FLOAT | Physical::DOUBLE, _) => true,
        (_, Some(ColumnOrder::TYPE_DEFINED_ORDER(SortOrder::UNSIGNED))) => origin.is_right_about(Statistic::Strings),
        (_, Some(ColumnOrder::TYPE_DEFINED_ORDER(SortOrder::SIGNED))) => origin.is_right_about(Statistic::Decimals),
        _ => false,
    };
    let bound = |bytes: Option<&[u8]>, show: fn(&Clock, i128) -> i128| {
        let value = value(bytes.filter(|_| is_ordered_right)?, physical, data_type)?;
        match *encoding {
            Encoding::Plain => Some(value),
            Encoding::Days => Some(Value::Int(timekeeping.dates.day(value.as_int()?))),
            Encoding::Ticks { nanos, is_instant } => {
                let time = i128::from(value.as_int()?) * i128::from(nanos);
                Some(Value::Wide(if is_instant { show(&timekeeping.instants, time) } else { time }))
            }
            Encoding::Unsigned | Encoding::Int96 | Encoding::OrcTime { .. } => None,
        }
    };
    let min = bound(claim.min, Clock::earliest).unwrap_or(Value::Null);
    // Writers leave NaN out, which in Hive is the largest value.
    let max = bound(claim.max, Clock::latest).filter(|max| max.as_float().is_none()).unwrap_or(Value::Null);
    Some(ColumnBounds {
        min,
        max,
        may_hold_nulls: claim.nulls != Some(0) || *data_type == DataType::Void,
        may_hold_values: claim.nulls != Some(claim.rows),
    })
}

/// A guess from the size of the chunk's dictionary, which the footer gives away. Nothing if values seldom repeat.
pub fn distinct_values(chunk: &ColumnChunkMetaData) -> Option<f64> {
    const PAGE_HEADER_BYTES: f64 = 15.0;
    const COMPRESSION_RATIO: f64 = 1.6;
    /// Less than this does not compress.
    const TINY_BYTES: f64 = 200.0;
    const LEAST_REPEATS: f64 = 8.0;

    let statistics = chunk.statistics()?;
    if let Some(count) = statistics.distinct_count_opt() {
        return Some(count as f64);
    }
    let start = chunk.dictionary_page_offset().filter(|&offset| offset > 0)?;
    let stored = chunk.data_page_offset().checked_sub(start)? as f64 - PAGE_HEADER_BYTES;
    let is_compressed = chunk.compression() != Compression::UNCOMPRESSED && stored > TINY_BYTES;
    let length_bytes = if statistics.physical_type() == Physical::BYTE_ARRAY { 4.0 } else { 0.0 };
    let value_bytes = (statistics.min_bytes_opt()?.len() + statistics.max_bytes_opt()?.len()) as f64 / 2.0;
    let count = stored * if is_compressed { COMPRESSION_RATIO } else { 1.0 } / (length_bytes + value_bytes);
    (count * LEAST_REPEATS <= chunk.num_values() as f64).then_some(count.max(1.0))
}

fn value(bytes: &[u8], physical: Physical, data_type: &DataType) -> Option<Value> {
    let is_decimal = matches!(data_type, DataType::Decimal { .. });
    let integer = |number: i64| if is_decimal { Value::Wide(number.into()) } else { Value::Int(number) };
    let float = |number: f64| (!number.is_nan()).then_some(Value::Float(number));
    match physical {
        _ if *data_type == DataType::Void => None,
        Physical::BOOLEAN => Some(Value::Bool(*bytes.first()? != 0)),
        Physical::INT32 => Some(integer(i32::from_le_bytes(bytes.try_into().ok()?).into())),
        Physical::INT64 => Some(integer(i64::from_le_bytes(bytes.try_into().ok()?))),
        Physical::FLOAT => float(f32::from_le_bytes(bytes.try_into().ok()?).into()),
        Physical::DOUBLE => float(f64::from_le_bytes(bytes.try_into().ok()?)),
        // Decimals of varying length were misordered by several writers.
        Physical::FIXED_LEN_BYTE_ARRAY if is_decimal => {
            let sign = i128::from(bytes.first()?.cast_signed() >> 7);
            Some(Value::Wide(bytes.iter().fold(sign, |number, byte| number << 8 | i128::from(*byte))))
        }
        _ => (*data_type == DataType::String).then(|| Value::Bytes(bytes.into())),
    }
}
