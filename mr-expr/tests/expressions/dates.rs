use crate::support::check;

#[test]
fn fields_of_early_and_invalid_dates() {
    check(&[
        ("year(col('0001-01-01', '1969-12-31 23:59:59', '2024', NULL))", "1|1969|NULL|NULL"),
        ("second(timestamp '1969-12-31 23:59:59.5')", "59"),
        ("floor_week('1969-12-31 23:59:59')", "1969-12-29 00:00:00"),
        ("unix_timestamp(date '1969-12-31')", "-86400"),
        ("date_format('2024-01-01', col('yyyy', 'Q'))", "2024|NULL"),
    ]);
}

#[test]
fn months_end_unevenly() {
    check(&[
        ("add_months(col('2023-01-30', '2023-02-28', '2024-02-28'), 13)", "2024-02-29|2024-03-31|2025-03-28"),
        ("add_months('2024-01-31', -2)", "2023-11-30"),
        ("months_between('1997-02-28 10:30:00', '1996-10-30')", "3.94959677"),
        ("months_between('2024-01-01', '2024-01-02', false)", "-0.03225806451612903"),
    ]);
}

#[test]
fn zones_follow_summer_time() {
    check(&[
        (
            "from_utc_timestamp('2024-01-01 00:00:00.5', col('PST', '+05:30', 'UTC-3'))",
            "2023-12-31 16:00:00.5|2024-01-01 05:30:00.5|2023-12-31 21:00:00.5",
        ),
        ("to_utc_timestamp('2024-03-10 02:30:00', 'America/New_York')", "2024-03-10 07:30:00"),
    ]);
}

#[test]
fn trunc_cuts_towards_zero() {
    check(&[
        ("trunc(-199, col(0, -1, -3, -99))", "-199|-190|0|0"),
        ("trunc(col(0.3D, 0.5D, -0.01D, 1e300), 1)", "0.3|0.5|0.0|1.0E300"),
        ("trunc(col(0.29D, 1.005D, -4.35D, 0.2899999999999999D), 2)", "0.29|1.0|-4.35|0.28"),
        ("trunc(float(col(0.7, 0.79)), 1)", "0.7|0.7"),
        ("string(trunc(-12.345, col(2, -1)))", "-12.34|-10"),
    ]);
}
