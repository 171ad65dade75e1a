//! The types and values of literals.

use mr_core::text::parse_value;
use mr_core::{DataType, Error, Result, Value};
use mr_expr::Expr;
use mr_syntax::Span;
use mr_syntax::ast::{IntervalUnit, Literal};

use super::types::no_local_time_zone_type;

pub(super) fn literal(literal: &Literal, span: Span) -> Result<Expr> {
    let integer = |value: i64, data_type| Expr::literal(Value::Int(value), data_type);
    Ok(match literal {
        Literal::Null => Expr::null(DataType::Void),
        &Literal::Boolean(value) => Expr::boolean(value),
        &Literal::TinyInt(value) => integer(value.into(), DataType::TinyInt),
        &Literal::SmallInt(value) => integer(value.into(), DataType::SmallInt),
        &Literal::Int(value) => int(value.into()),
        &Literal::BigInt(value) => bigint(value),
        &Literal::Double(value) => Expr::literal(Value::Float(value), DataType::Double),
        Literal::Decimal(text) => decimal(text)?,
        Literal::String(bytes) => Expr::literal(Value::Bytes(bytes.clone()), DataType::String),
        Literal::Date(text) => parsed(text, DataType::Date, "2013-10-11")?,
        Literal::Timestamp(text) => parsed(text, DataType::Timestamp, "2013-10-11 23:59:59.5")?,
        Literal::TimestampLocalTz(_) => return Err(no_local_time_zone_type(span)),
    })
}

pub(super) fn int(value: i64) -> Expr {
    Expr::literal(Value::Int(value), DataType::Int)
}

pub(super) fn bigint(value: i64) -> Expr {
    Expr::literal(Value::Int(value), DataType::BigInt)
}

pub(super) fn string(text: &str) -> Expr {
    Expr::literal(text.into(), DataType::String)
}

fn parsed(text: &str, data_type: DataType, example: &str) -> Result<Expr> {
    match parse_value(text.trim().as_bytes(), &data_type) {
        Value::Null => Err(Error::invalid(format!("'{text}' is not a valid {data_type}"))
            .with_help(format!("write it as '{example}'"))),
        value => Ok(Expr::literal(value, data_type)),
    }
}

/// A decimal literal has just the digits that it needs: `01.50` is a DECIMAL(2,1).
fn decimal(text: &str) -> Result<Expr> {
    let (number, exponent) = text.split_once(['e', 'E']).unwrap_or((text, "0"));
    let (whole, fraction) = number.split_once('.').unwrap_or((number, ""));
    let digits = format!("{whole}{fraction}");
    let (precision, scale) = match (digits.find(|digit| digit != '0'), digits.rfind(|digit| digit != '0')) {
        (Some(first), Some(last)) => {
            let most = i64::from(DataType::MAX_PRECISION);
            let point = whole.len() as i64 + i64::from(exponent.parse::<i32>().unwrap_or(i32::MAX));
            let before_point = (point - first as i64).clamp(0, most);
            let scale = (last as i64 + 1 - point).clamp(0, most - before_point);
            ((before_point + scale) as u8, scale as u8)
        }
        _ => (1, 0),
    };
    let data_type = DataType::Decimal { precision, scale };
    match parse_value(text.as_bytes(), &data_type) {
        Value::Null => {
            Err(Error::invalid(format!("{text} does not fit any DECIMAL")).with_help("end it with D for a DOUBLE"))
        }
        value => Ok(Expr::literal(value, data_type)),
    }
}

pub(super) fn interval(value: Expr, unit: IntervalUnit) -> Result<Expr> {
    let spelt_out = |value: Expr, data_type, example| match value.as_literal().and_then(Value::as_bytes) {
        Some(text) => parsed(&String::from_utf8_lossy(text), data_type, example),
        None => mr_expr::cast(value, &data_type),
    };
    let unit = match unit {
        IntervalUnit::YearToMonth => return spelt_out(value, DataType::IntervalYearMonth, "1-6"),
        IntervalUnit::DayToSecond => return spelt_out(value, DataType::IntervalDayTime, "2 12:30:00"),
        IntervalUnit::Year => "year",
        IntervalUnit::Month => "month",
        IntervalUnit::Day => "day",
        IntervalUnit::Hour => "hour",
        IntervalUnit::Minute => "minute",
        IntervalUnit::Second => "second",
    };
    mr_expr::call("internal_interval", vec![string(unit), value])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_decimal_has_the_digits_it_needs() {
        let cases =
            [("01.50", 15, 2, 1), ("0.05", 5, 2, 2), ("0.0", 0, 1, 0), ("100.", 100, 3, 0), ("1.5e3", 1500, 4, 0)];
        for (text, unscaled, precision, scale) in cases {
            assert_eq!(
                decimal(text).unwrap(),
                Expr::literal(Value::Int(unscaled), DataType::Decimal { precision, scale })
            );
        }
        assert!(decimal("1e99").is_err());
    }
}
