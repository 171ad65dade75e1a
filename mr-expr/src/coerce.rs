//! Which types meet, and as what.

use mr_core::DataType::{self, *};
use mr_core::Field;

use crate::decimal;

/// The type that holds both, as in the branches of a CASE or a UNION. Text wins over numbers and dates.
pub fn common_type(a: &DataType, b: &DataType) -> Option<DataType> {
    let becomes_text = |data_type: &DataType| data_type.is_text() || data_type.is_numeric() || is_time(data_type);
    Some(match (a, b) {
        _ if a == b => a.clone(),
        (Void, other) | (other, Void) => other.clone(),
        (Char(a), Char(b)) => Char(*a.max(b)),
        (Varchar(a), Varchar(b)) => Varchar(*a.max(b)),
        (Date, Timestamp) | (Timestamp, Date) => Timestamp,
        (Array(a), Array(b)) => DataType::array(common_type(a, b)?),
        (Map(a_key, a_value), Map(b_key, b_value)) => {
            DataType::map(common_type(a_key, b_key)?, common_type(a_value, b_value)?)
        }
        (Struct(a), Struct(b)) if a.len() == b.len() => {
            let field = |(a, b): (&Field, &Field)| Some(Field::new(&a.name, common_type(&a.data_type, &b.data_type)?));
            Struct(a.iter().zip(b.iter()).map(field).collect::<Option<_>>()?)
        }
        _ if a.is_numeric() && b.is_numeric() => common_number(a, b),
        _ if (a.is_text() || b.is_text()) && becomes_text(a) && becomes_text(b) => String,
        _ => return None,
    })
}

fn common_number(a: &DataType, b: &DataType) -> DataType {
    let wider = if rank(a) >= rank(b) { a } else { b };
    match (wider, decimal::shape(a), decimal::shape(b)) {
        (Decimal { .. }, Some((a_precision, a_scale)), Some((b_precision, b_scale))) => {
            let whole = (a_precision - a_scale).max(b_precision - b_scale);
            let scale = a_scale.max(b_scale).min(DataType::MAX_PRECISION - whole);
            Decimal { precision: whole + scale, scale }
        }
        _ => wider.clone(),
    }
}

/// Numbers widen in this order.
fn rank(number: &DataType) -> u8 {
    match number {
        TinyInt => 0,
        SmallInt => 1,
        Int => 2,
        BigInt => 3,
        Decimal { .. } => 4,
        Float => 5,
        _ => 6,
    }
}

/// The type that two values are compared as. Text gives way to numbers and dates.
pub(crate) fn comparison_type(a: &DataType, b: &DataType) -> Option<DataType> {
    let becomes_double = |data_type: &DataType| {
        data_type.is_text() || data_type.is_numeric() || matches!(data_type, Boolean | Timestamp)
    };
    match (a, b) {
        _ if a == b || (a.is_text() && b.is_text()) || (a.is_numeric() && b.is_numeric()) => common_type(a, b),
        (text, other @ (Date | Timestamp | IntervalYearMonth | IntervalDayTime | Binary))
        | (other @ (Date | Timestamp | IntervalYearMonth | IntervalDayTime | Binary), text)
            if text.is_text() =>
        {
            Some(other.clone())
        }
        _ if becomes_double(a) && becomes_double(b) => Some(Double),
        _ => common_type(a, b),
    }
}

/// The type that a value takes part in arithmetic as.
pub(crate) fn as_number(data_type: &DataType) -> Option<DataType> {
    match data_type {
        _ if data_type.is_numeric() => Some(data_type.clone()),
        _ if data_type.is_text() || *data_type == Void => Some(Double),
        _ => None,
    }
}

/// Whether an argument is cast to its parameter's type without being asked. Numbers are not taken for truth values,
/// nor dates for numbers.
pub(crate) fn is_implicit(from: &DataType, to: &DataType) -> bool {
    match to {
        _ if from == to || *from == Void => true,
        Boolean => false,
        _ if to.is_numeric() => as_number(from).is_some(),
        _ => crate::cast::is_possible(from, to),
    }
}

pub(crate) fn is_time(data_type: &DataType) -> bool {
    matches!(data_type, Date | Timestamp)
}

pub(crate) fn is_interval(data_type: &DataType) -> bool {
    matches!(data_type, IntervalYearMonth | IntervalDayTime)
}
