use crate::support::{check, check_types};

#[test]
fn integers_wrap_at_their_own_width() {
    check(&[
        ("col(127Y, 1Y, NULL) + 1Y", "-128|2|NULL"),
        ("col(127Y, 1Y) + 1", "128|2"),
        ("-32768S - col(1S, -1S)", "32767|-32767"),
        ("col(65536, 3) * col(65536, -3)", "0|-9"),
        ("col(9223372036854775807L) + 1", "-9223372036854775808"),
        ("-col(-128Y, 5Y)", "-128|-5"),
        ("abs(col(-2147483647 - 1, -1))", "-2147483648|1"),
        ("col(-9223372036854775808L, 7L) % -1", "0|0"),
        ("col(-9223372036854775808L) div -1", "-9223372036854775808"),
    ]);
}

#[test]
fn a_zero_divisor_gives_null() {
    check(&[
        ("col(7, -7, 7, NULL) % col(2, 2, 0, 1)", "1|-1|NULL|NULL"),
        ("pmod(col(7, -7, 7, -6), col(-3, 3, 0, 3))", "-2|2|NULL|0"),
        ("1 / col(4, 0)", "0.25|NULL"),
        ("col(1D, 2D) / -0D", "NULL|NULL"),
        ("col(1.5, 2.5) / col(0.0, 0.5)", "NULL|5.000000"),
        ("col(1.5, 2.5) % col(0.0, 0.7)", "NULL|0.4"),
        ("pmod(col(-7.5D, 7.5D), 2)", "0.5|1.5"),
    ]);
}

#[test]
fn floats_stay_within_32_bits() {
    check(&[("col(float(0.1)) + float(0.2)", "0.3"), ("col(float(0.1)) + 0.2D", "0.30000000149011613")]);
}

#[test]
fn result_types_follow_hive() {
    check_types(&[
        ("col(1Y) + col(1S)", "smallint"),
        ("col(1L) * float(1)", "float"),
        ("col(float(1)) / float(1)", "double"),
        ("col('1') + 1.5", "double"),
        ("col(1) + NULL", "int"),
        ("col(1.25) + col(1)", "decimal(13,2)"),
        ("col(1.25) + 100", "decimal(6,2)"),
        ("col(1.25) * col(1L)", "decimal(23,2)"),
        ("col(1.25) / col(1)", "decimal(14,13)"),
        ("col(1.25) % col(10.5)", "decimal(3,2)"),
        ("cast(col(1) as decimal(38,18)) * cast(col(1) as decimal(38,18))", "decimal(38,6)"),
        ("cast(col(1) as decimal(38,18)) + cast(col(1) as decimal(38,18))", "decimal(38,17)"),
        ("round(col(12.345), 1)", "decimal(4,1)"),
        ("floor(col(12.345))", "decimal(3,0)"),
    ]);
}

#[test]
fn decimals_are_exact_until_they_overflow() {
    let wide = |values: &str, scale: u8| format!("cast(col({values}) as decimal(38,{scale}))");
    let (most, big) = (wide(&format!("'{}', '-5'", "9".repeat(38)), 0), wide("'1234567890123456.5', '-0.0015'", 18));
    check(&[
        ("col(1.25, -1.25) - col(10.5, 0.5)", "-9.25|-1.75"),
        ("col(2.0, -2.0) / 3", "0.666667|-0.666667"),
        (&format!("{most} + 1"), "NULL|-4"),
        (&format!("{most} + {most}"), "NULL|-10"),
        (&format!("{most} * {most}"), "NULL|25"),
        (&format!("{most} / {most}"), "1.000000|1.000000"),
        (&format!("{most} % {}", wide("'0.7', '0.7'", 38)), &format!("0.3{0}|-0.1{0}", "0".repeat(37))),
        (&format!("{big} * {big}"), "1524157875323882961438811507392.250000|0.000002"),
        (&format!("{big} / -{big}"), "-1.000000|-1.000000"),
    ]);
}

#[test]
fn times_move_by_intervals() {
    check(&[
        ("col(date '2023-03-31', NULL) - interval '1-1' year to month", "2022-02-28|NULL"),
        ("interval '36' hour + col(date '2023-12-31')", "2024-01-01 12:00:00"),
        ("col(timestamp '1969-01-31 23:00:00.5') + interval '1' month", "1969-02-28 23:00:00.5"),
        ("col(timestamp '2024-01-01 00:00:00.5') - date '2024-01-03'", "-1 23:59:59.500000000"),
        ("interval (col(1, -2)) year - interval '1' month", "0-11|-2-1"),
        ("-interval '1.5' second", "-0 00:00:01.500000000"),
        (
            "date '2024-01-01' + 1",
            "`+` does not work on date and int; to move a date, add an INTERVAL or call `date_add`",
        ),
    ]);
}

#[test]
fn rounding_goes_by_the_printed_digits() {
    check(&[
        ("round(col(1.005D, -1.005D, 1.0049999D, -0.001D, 1e300), 2)", "1.01|-1.01|1.0|0.0|1.0E300"),
        ("bround(col(0.5D, 1.5D, -2.5D, 2.5000001D, double('NaN')))", "0.0|2.0|-2.0|3.0|NaN"),
        ("round(1255.5D, col(-4, -3, -1, 0, 30, NULL))", "0.0|1000.0|1260.0|1256.0|1255.5|NULL"),
        ("round(col(123456789012345.65D, 1.5e-25), col(1, 25))", "1.234567890123457E14|2.0E-25"),
        ("round(col(125Y, -15Y), -1)", "-126|-20"),
        ("round(col(99.95, -14.99), -1)", "100|-10"),
        ("round(col(99.95, -0.04), 1)", "100.0|0.0"),
        ("round(col(1.5), 3)", "1.500"),
        ("floor(col(-0.5D, 2D, 1e30, -1e30, double('NaN')))", "-1|2|9223372036854775807|-9223372036854775808|0"),
        ("ceil(col(-0.5, 0.1, 2.0))", "0|1|2"),
    ]);
}
