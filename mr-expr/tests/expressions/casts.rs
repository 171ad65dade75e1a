use mr_core::text::{parse_decimal, write_double, write_float};
use mr_core::{ColumnExt, DataType, Value, column};
use mr_expr::cast_column;

use crate::support::check;

#[test]
fn numbers_narrow_as_in_java() {
    check(&[
        ("int(col(4294967297L, -1L))", "1|-1"),
        ("int(col(1e20, -1.9D, double('NaN')))", "2147483647|-1|0"),
        ("tinyint(col(1e20, 300D))", "-1|44"),
        ("tinyint(col(127.9, 128.0, -128.9))", "127|NULL|-128"),
        ("cast(col(99, 100, -99) as decimal(4,2))", "99.00|NULL|-99.00"),
        ("cast(col(9.994, 9.995, -0.005) as decimal(3,2))", "9.99|NULL|-0.01"),
        ("cast(col(0.285D, double('NaN'), 1e30) as decimal(20,2))", "0.29|NULL|NULL"),
        ("cast(col(float(0.1)) as decimal(20,15))", "0.100000000000000"),
        ("double(col(0.1, 12345678901234567890.123))", "0.1|1.2345678901234567E19"),
        ("boolean(col(0.0, 0.1, NULL))", "false|true|NULL"),
        ("cast(col(true, false) as decimal(2,1))", "1.0|0.0"),
    ]);
}

#[test]
fn text_is_parsed_leniently() {
    check(&[
        ("int(col(' 1 ', '1.9', '', '1e3', '2147483648', NULL))", "1|1|NULL|NULL|NULL|NULL"),
        ("cast(col(' 1.005 ', '1e1', 'x') as decimal(4,2))", "1.01|10.00|NULL"),
        ("boolean(col('', 'FALSE', 'no', '0', '00', 'x'))", "false|false|false|false|true|true"),
        ("date(col('2020-1-2', '2020-01-02T03:04:05', '20200102'))", "2020-01-02|2020-01-02|NULL"),
        ("timestamp(col('2020-01-02 03:04:05.1234567891'))", "2020-01-02 03:04:05.123456789"),
        ("timestamp(col('2020-01-02 03:04:05 Asia/Tokyo'))", "2020-01-02 03:04:05"),
    ]);
}

#[test]
fn text_is_cut_by_characters() {
    check(&[
        ("cast(col('蜜蜂巢', 'a ', NULL) as varchar(2))", "蜜蜂|a |NULL"),
        ("cast(col('a b', 'abc') as char(2))", "a |ab"),
        ("concat(cast(col('a b') as char(2)), '!')", "a!"),
        ("cast(col(true, NULL) as varchar(3))", "TRU|NULL"),
        ("string(col(1.50, 10.00))", "1.5|10"),
    ]);
}

#[test]
fn timestamps_convert_to_seconds() {
    check(&[
        ("int(col(timestamp '1969-12-31 23:59:59.5', timestamp '2100-01-01 00:00:00'))", "-1|NULL"),
        ("double(col(timestamp '1969-12-31 23:59:59.5'))", "-0.5"),
        ("date(col(timestamp '1969-12-31 23:59:59.5'))", "1969-12-31"),
        ("timestamp(col(-1.1D, double('NaN')))", "1969-12-31 23:59:58.9|NULL"),
        ("int(col(date '2020-01-01'))", "NULL"),
        ("date(1)", "int cannot be cast to date"),
    ]);
}

#[test]
fn nested_values_convert_element_by_element() {
    check(&[
        ("if(col(true, false), col(array(1, NULL), NULL), array('a'))", r#"["1",null]|["a"]"#),
        ("coalesce(col(struct(1, 2), NULL), struct(0.5, 'x'))", r#"{"col1":1,"col2":"2"}|{"col1":0.5,"col2":"x"}"#),
        ("coalesce(col(map(16777216, 1, 16777217, 2)), map(float(1), 1))", "{1.6777216E7:2}"),
    ]);
}

#[test]
fn floats_become_the_decimals_that_they_print_as() {
    let mut random = fastrand::Rng::with_seed(1);
    for _ in 0..20_000 {
        let digits = random.i64(..) / 10i64.pow(random.u32(1..19)) * 5;
        let (value, scale) = (digits as f64 / 10f64.powi(random.i32(0..12)), random.u8(0..12));
        for (from, value) in [(DataType::Double, value), (DataType::Float, (value as f32).into())] {
            let mut text = vec![];
            if from == DataType::Float {
                write_float(value as f32, &mut text)
            } else {
                write_double(value, &mut text)
            }
            let to = DataType::Decimal { precision: 38, scale };
            let cast = cast_column(&column::floats(vec![value], None), &from, &to).unwrap();
            assert_eq!(
                cast.value_at(0),
                Value::Wide(parse_decimal(&text, 38, scale).unwrap()),
                "{from} {value} to {to}"
            );
        }
    }
}
