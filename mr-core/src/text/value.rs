//! Reading one value of any primitive type.

use super::{
    decode_binary, fit_char, fit_varchar, integer_range, parse_boolean, parse_date, parse_decimal, parse_double,
    parse_float, parse_integer, parse_interval_day_time, parse_interval_year_month, parse_timestamp,
};
use crate::{DataType, Value};

/// What `text` means in a column of a primitive type, or NULL. No text stands for NULL here, not even `\N`.
pub fn parse_value(text: &[u8], data_type: &DataType) -> Value {
    use DataType::*;
    let value = match data_type {
        Boolean => parse_boolean(text).map(Value::Bool),
        TinyInt | SmallInt | Int | BigInt => {
            parse_integer(text).filter(|value| integer_range(data_type).contains(value)).map(Value::Int)
        }
        Float => parse_float(text).map(|value| Value::Float(value.into())),
        Double => parse_double(text).map(Value::Float),
        Decimal { precision, scale } => {
            parse_decimal(text, *precision, *scale).map(|unscaled| Value::decimal(unscaled, data_type))
        }
        String => Some(Value::Bytes(text.into())),
        Char(length) => Some(Value::Bytes(fit_char(text, *length).into())),
        Varchar(length) => Some(Value::Bytes(fit_varchar(text, *length).into())),
        Binary => {
            let mut bytes = vec![];
            decode_binary(text, &mut bytes);
            Some(Value::Bytes(bytes))
        }
        Date => parse_date(text).map(Value::Int),
        Timestamp => parse_timestamp(text).map(Value::Wide),
        IntervalYearMonth => parse_interval_year_month(text).map(Value::Int),
        IntervalDayTime => parse_interval_day_time(text).map(Value::Wide),
        Void | Array(_) | Map(..) | Struct(_) => None,
    };
    value.unwrap_or(Value::Null)
}
