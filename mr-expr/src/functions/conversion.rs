//! Casts that are written as calls, such as `int(x)`.

use mr_core::DataType::{self, *};

use crate::cast;
use crate::declare::{Function, Registry};

pub fn declare(registry: &mut Registry) {
    registry
        .add(
            &["boolean"],
            "boolean(a)",
            "Casts to BOOLEAN. Zero is FALSE, and so are '', '0', 'no', 'off' and 'false'.",
        )
        .examples(&[("boolean(2)", "true"), ("boolean('Off')", "false")])
        .casts_to(Boolean);
    registry
        .add(&["tinyint"], "tinyint(a)", "Casts to TINYINT, as `int` does to INT.")
        .examples(&[("tinyint(200)", "-56")])
        .casts_to(TinyInt);
    registry
        .add(&["smallint"], "smallint(a)", "Casts to SMALLINT, as `int` does to INT.")
        .examples(&[("smallint('40000')", "NULL")])
        .casts_to(SmallInt);
    registry
        .add(
            &["int"],
            "int(a)",
            "Casts to INT, dropping any fraction. Out of range, an integer wraps, a double saturates, and a decimal or \
             a string is NULL.",
        )
        .examples(&[("int(' 1.9 ')", "1"), ("int(1e10)", "2147483647"), ("int('1e3')", "NULL")])
        .casts_to(Int);
    registry
        .add(
            &["bigint"],
            "bigint(a)",
            "Casts to BIGINT, as `int` does to INT. A timestamp gives its seconds since 1970.",
        )
        .examples(&[("bigint(timestamp '1970-01-02 00:00:00')", "86400")])
        .casts_to(BigInt);
    registry.add(&["float"], "float(a)", "Casts to FLOAT.").examples(&[("float(1 / 3)", "0.33333334")]).casts_to(Float);
    registry.add(&["double"], "double(a)", "Casts to DOUBLE.").examples(&[("double('1e7')", "1.0E7")]).casts_to(Double);
    registry
        .add(&["decimal"], "decimal(a)", "Casts to DECIMAL(10, 0), rounding half up.")
        .examples(&[("decimal('2.5')", "3")])
        .casts_to(Decimal { precision: 10, scale: 0 });
    registry
        .add(&["string"], "string(a)", "Casts to STRING.")
        .examples(&[("string(1.50)", "1.5"), ("string(true)", "TRUE")])
        .casts_to(String);
    registry
        .add(&["binary"], "binary(text)", "Casts to BINARY.")
        .examples(&[("hex(binary('é'))", "C3A9")])
        .casts_to(Binary);
    registry
        .add(&["date"], "date(a)", "Casts a string or a timestamp to DATE.")
        .examples(&[("date('2024-02-29 23:59:00')", "2024-02-29"), ("date('soon')", "NULL")])
        .casts_to(Date);
    registry
        .add(
            &["timestamp"],
            "timestamp(a)",
            "Casts to TIMESTAMP. An integer counts milliseconds since 1970, and any other number seconds.",
        )
        .examples(&[("timestamp(1500)", "1970-01-01 00:00:01.5"), ("timestamp(1.5)", "1970-01-01 00:00:01.5")])
        .casts_to(Timestamp);
    registry
        .add(&["interval_year_month"], "interval_year_month(text)", "Reads an interval of years and months.")
        .examples(&[("interval_year_month('1-2')", "1-2")])
        .casts_to(IntervalYearMonth);
    registry
        .add(&["interval_day_time"], "interval_day_time(text)", "Reads an interval of days and a time.")
        .examples(&[("interval_day_time('1 2:03:04')", "1 02:03:04.000000000")])
        .casts_to(IntervalDayTime);
}

impl Function {
    fn casts_to(&mut self, to: DataType) {
        self.resolve(move |call| call.into_args().and_then(|[value]| cast(value, &to)));
    }
}
