use super::property::*;
use super::*;
use crate::DataType::{self, *};
use crate::text::{parse_value, write_cli_rows};
use crate::{ColumnExt, Value, column};

fn columns(types: &[DataType]) -> Vec<Field> {
    types.iter().enumerate().map(|(at, data_type)| Field::new(format!("c{at}"), data_type.clone())).collect()
}

fn commas() -> FileFormat {
    FileFormat::new("text").with(FIELD_SEPARATOR, ",").with(ITEM_SEPARATOR, "|").with(KEY_SEPARATOR, ":")
}

fn decode(format: &FileFormat, types: &[DataType], text: &[u8]) -> Batch {
    Decoder::new(format, &columns(types)).unwrap().decode(&Buffer::from(text))
}

fn encode(format: &FileFormat, types: &[DataType], batch: &Batch) -> Result<Vec<u8>> {
    let mut out = vec![];
    Encoder::new(format, &columns(types))?.encode(batch, &mut out).map(|()| out)
}

fn printed(format: &FileFormat, types: &[DataType], text: &str) -> std::string::String {
    let mut out = vec![];
    write_cli_rows(&decode(format, types, text.as_bytes()), types, &mut out);
    str::from_utf8(&out).unwrap().replace('\t', " ")
}

fn nested_types() -> [DataType; 3] {
    let pair = Struct([Field::new("a", Int), Field::new("b", DataType::array(String))].into());
    [DataType::array(Int), DataType::map(String, Int), pair]
}

#[test]
fn ragged_lines_and_all_line_ends_are_rows() {
    let text = "1,a,extra\r\n2\n\n\\N,\r4,\\N";
    assert_eq!(printed(&commas(), &[Int, String], text), "1 a\n2 NULL\nNULL NULL\nNULL \n4 NULL\n");
    let rest = commas().with(LAST_COLUMN_TAKES_REST, "true");
    assert_eq!(printed(&rest, &[Int, String], "1,a,b\n2,c,d\n"), "1 a,b\n2 c,d\n");
    assert_eq!(printed(&commas().with(NULL, "0"), &[Int, Varchar(2)], "0,0\n00,abc\n"), "NULL NULL\n0 ab\n");
}

#[test]
fn short_booleans_are_read_on_request() {
    assert_eq!(printed(&commas(), &[Boolean], "TRUE\n1\nf"), "true\nNULL\nNULL\n");
    assert_eq!(printed(&commas().with(SHORT_BOOLEANS, "true"), &[Boolean], "TRUE\n1\nf"), "true\ntrue\nfalse\n");
}

#[test]
fn nested_values_take_a_separator_for_each_level() {
    assert_eq!(
        printed(&commas(), &nested_types(), "1|x|,a:1|a:2|b|\\N:3,7|p:q\n,,\n\\N\n"),
        "[1,null,null] {\"a\":1,\"b\":null} {\"a\":7,\"b\":[\"p\",\"q\"]}\n[] {} {\"a\":null,\"b\":null}\nNULL NULL NULL\n"
    );
    let deep = columns(&[(0..8).fold(Int, |item, _| DataType::array(item))]);
    assert!(Syntax::new(&commas(), &deep).is_err());
    assert!(Syntax::new(&commas().with("hive.serialization.extend.nesting.levels", "true"), &deep).is_ok());
}

#[test]
fn lines_are_written_back_as_they_were_read() {
    let flat = [BigInt, String, Char(3), Double, Binary, Date];
    let long = format!("1,{},a  ,1.0E7,AAE=,2020-01-02\n\\N,\\N,\\N,\\N,\\N,\\N\n", "x".repeat(70));
    let cases = [
        (commas(), &flat[..], long.as_str()),
        (commas(), &nested_types(), "1|\\N,a:1|b:2,7|p:q\n\\N,,\\N\n"),
        (commas().with(ESCAPE, "\\"), &[String, DataType::array(String)], "a\\,b\\n\\\\,\\\\N|\\N|c\\|d\n"),
    ];
    for (format, types, text) in cases {
        let written = encode(&format, types, &decode(&format, types, text.as_bytes())).unwrap();
        assert_eq!(str::from_utf8(&written).unwrap(), text);
    }
}

#[test]
fn flat_rows_are_written_as_the_cli_prints_them() {
    let mut random = fastrand::Rng::with_seed(3);
    // The integer types only label the three ranges that are written in different ways.
    let (types, format) =
        ([BigInt, String, Double, Int, SmallInt], commas().with(FIELD_SEPARATOR, "\t").with(NULL, "NULL"));
    let columns = types.each_ref().map(|data_type| {
        let values = (0..2000).map(|_| match data_type {
            _ if random.u8(..4) == 0 => Value::Null,
            BigInt => Value::Int([i64::MIN, i64::MAX, random.i64(..)][random.usize(..3)] >> random.u32(..64)),
            Int => Value::Int(random.i64(0..100_000_000) >> random.u32(..28)),
            SmallInt => Value::Int(random.i64(0..10_000_000_000_000_000) >> random.u32(..54)),
            String => Value::Bytes(vec![random.alphabetic() as u8; random.usize(..70)]),
            _ => Value::Float(random.f64()),
        });
        column::from_values(&values.collect::<Vec<_>>(), data_type)
    });
    let (batch, mut plain) = (Batch::new(columns.into(), 2000).slice(3..1990), vec![]);
    write_cli_rows(&batch, &types, &mut plain);
    assert!(encode(&format, &types, &batch).unwrap() == plain);
}

#[test]
fn a_value_that_would_not_read_back_is_refused() {
    let batch = |text: &str| Batch::new(vec![column::from_values(&["fine".into(), text.into()], &String)], 2);
    let message = |text| encode(&commas(), &[String], &batch(text)).unwrap_err().to_string();
    assert!(message("a,b").starts_with("column c0: 'a,b' holds a separator"));
    assert!(message("a\rb").contains("'a\\rb' holds a line break"));

    let mut out = vec![];
    Encoder::new(&commas(), &columns(&[String])).unwrap().unchecked().encode(&batch("a,b"), &mut out).unwrap();
    assert_eq!(out, b"fine\na,b\n");
}

#[test]
fn fields_equal_those_of_a_plain_split() {
    let mut random = fastrand::Rng::with_seed(1);
    for _ in 0..3000 {
        let (fields, width, end) = (random.usize(1..5), random.usize(1..5), random.choice(["\n", "\r\n"]).unwrap());
        let mut text = (vec!["ab"; fields].join(",") + end).repeat(random.usize(..12)).into_bytes();
        for _ in 0..random.usize(..3).min(text.len()) {
            let (from, to) = (random.usize(..text.len()), random.usize(..text.len()));
            if random.bool() { text.swap(from, to) } else { text[to] = random.choice(*b",\r\nx").unwrap() }
        }
        let lines = str::from_utf8(&text).unwrap().replace("\r\n", "\n").replace('\r', "\n");
        let batch = decode(&commas(), &vec![String; width], &text);
        let mut only_lines = Fields::default();
        only_lines.split_lines(&text);
        assert_eq!([batch.rows(), only_lines.rows()], [lines.lines().count(); 2], "{text:?}");
        for (row, line) in lines.lines().enumerate() {
            assert_eq!(&text[only_lines.span(row, 0).range()], line.as_bytes());
            for at in 0..width {
                assert_eq!(batch.column(at).value_at(row), line.split(',').nth(at).map_or(Value::Null, Value::from));
            }
        }
    }
}

#[test]
fn quick_parsers_agree_with_the_full_ones() {
    let mut random = fastrand::Rng::with_seed(2);
    let decimal = |precision, scale| Decimal { precision, scale };
    let types = [TinyInt, Int, BigInt, Double, decimal(7, 2), decimal(38, 30), decimal(4, 4), Date, Timestamp];
    for round in 0..900 {
        let data_type = &types[round % types.len()];
        let longest = random.usize(1..23);
        let values = (0..random.usize(..150)).map(|_| {
            let pattern = match data_type {
                Date => "0000-m0-00".into(),
                Timestamp => "0000-m0-00 00:00:00.000000000"[..random.usize(19..=29)].into(),
                _ => ["", "-"][random.usize(..2)].to_owned() + &"0".repeat(random.usize(..=longest)),
            };
            let digit = |byte| match byte {
                b'0' => random.u8(b'0'..=b'9'),
                b'm' => random.u8(b'0'..=b'1'),
                other => other,
            };
            let mut value: Vec<u8> = pattern.bytes().map(digit).collect();
            for _ in 0..random.usize(..3).min(value.len()) {
                let at = random.usize(..value.len());
                value[at] = random.choice(*b"......-+ e/:\x1e\xff\xb0").unwrap();
            }
            if random.u8(..8) == 0 { b"\\N".to_vec() } else { value }
        });
        let values: Vec<Vec<u8>> = values.collect();
        let text: Vec<u8> = values.iter().flat_map(|value| value.iter().chain(b"\n")).copied().collect();
        let batch = decode(&commas(), std::slice::from_ref(data_type), &text);
        for (row, value) in values.iter().enumerate() {
            let text = value.escape_ascii();
            assert_eq!(batch.column(0).value_at(row), parse_value(value, data_type), "{text} as {data_type}");
        }
    }
}
