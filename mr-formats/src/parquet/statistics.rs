//! What the statistics of a column chunk can be trusted to say.

use mr_core::scan::ColumnBounds;
use mr_core::{ColumnExt, DataType, Value, column};
use mr_java::Zone;
use parquet::basic::{ColumnOrder, Type as Physical};
use parquet::file::metadata::ParquetMetaData;
use parquet::file::statistics::Statistics;

use crate::columnar::{Encoding, Stored, decode};

pub fn bounds(
    file: &ParquetMetaData,
    group: usize,
    leaf: usize,
    stored: &Stored,
    local: &Zone,
) -> Option<ColumnBounds> {
    let Stored::Primitive(encoding, data_type) = stored else { return None };
    let group = file.row_group(group);
    let statistics = group.column(leaf).statistics()?;
    // Bytes were once compared as signed, in a field that is now deprecated or with no order declared.
    let has_order = !statistics.is_min_max_deprecated()
        && matches!(file.file_metadata().column_order(leaf), ColumnOrder::TYPE_DEFINED_ORDER(_));
    let bound = |bytes: Option<&[u8]>| match (encoding, statistics.physical_type()) {
        (Encoding::Unsigned | Encoding::Int96, _) => None,
        (_, Physical::BYTE_ARRAY | Physical::FIXED_LEN_BYTE_ARRAY) if !has_order => None,
        // Only where the clock is never put back does it keep the order of instants.
        (Encoding::Ticks { is_instant: true, .. }, _) if local.fixed_offset().is_none() => None,
        (Encoding::Ticks { .. }, _) => {
            let ticks = column::ints(vec![i64::from_le_bytes(bytes?.try_into().ok()?)], None);
            Some(decode(&ticks, *encoding, local, local).value_at(0))
        }
        _ => value(bytes?, statistics, data_type),
    };
    let min = bound(statistics.min_bytes_opt()).unwrap_or(Value::Null);
    // Writers leave NaN out, which in Hive is the largest value.
    let max = bound(statistics.max_bytes_opt()).filter(|max| max.as_float().is_none()).unwrap_or(Value::Null);
    let nulls = statistics.null_count_opt();
    Some(ColumnBounds {
        min,
        max,
        may_hold_nulls: nulls != Some(0) || *data_type == DataType::Void,
        may_hold_values: nulls != Some(group.num_rows().cast_unsigned()),
    })
}

fn value(bytes: &[u8], statistics: &Statistics, data_type: &DataType) -> Option<Value> {
    let is_decimal = matches!(data_type, DataType::Decimal { .. });
    let integer = |number: i64| if is_decimal { Value::Wide(number.into()) } else { Value::Int(number) };
    let float = |number: f64| (!number.is_nan()).then_some(Value::Float(number));
    match statistics.physical_type() {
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
