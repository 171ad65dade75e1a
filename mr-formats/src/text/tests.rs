use mr_core::DataType::{self, BigInt, Binary, Boolean, Date, Double, Int, Timestamp};
use mr_core::column::{self, BooleanBuffer};
use mr_core::report::counter::{BYTES_READ, MAP_INPUT_RECORDS};
use mr_core::scan::{FileFormat, ScanColumn, ScanFilter};
use mr_core::text::delimited::property::ROW_SEPARATOR;
use mr_core::{Batch, ColumnExt, ErrorKind, Field, Result, Value};

use super::{CODEC_PROPERTY, FOOTER_LINES, HEADER_LINES, encoding};
use crate::testing::Table;

const TEXT: DataType = DataType::String;
const CODECS: [&str; 6] = ["GzipCodec", "DefaultCodec", "BZip2Codec", "ZStandardCodec", "SnappyCodec", "Lz4Codec"];

pub fn commas() -> FileFormat {
    FileFormat::new("text").with("field.delim", ",")
}

pub fn strings(values: &[&[u8]]) -> Batch {
    let values: Vec<_> = values.iter().map(|value| Value::Bytes(value.to_vec())).collect();
    Batch::new(vec![column::from_values(&values, &TEXT)], values.len())
}

fn nested_types() -> Vec<DataType> {
    let point = DataType::Struct([Field::new("x", Double), Field::new("tags", DataType::array(TEXT))].into());
    vec![BigInt, TEXT, DataType::map(Int, Date), point]
}

#[test]
fn splits_share_out_the_lines_wherever_they_are_cut() {
    let format = commas().with(HEADER_LINES, "2");
    let mut table = Table::new(&format, &[TEXT], "\u{feff}title\r\nname\na\r\n\r\nb\rc\r\r\n\nlast");
    table.scan.projection.push(ScanColumn::Offset);
    let (whole, bytes) = (table.rows().unwrap(), table.scan.files[0].bytes);
    assert_eq!(whole.project(&[0]), strings(&[b"a", b"", b"b", b"c", b"", b"", b"last"]));
    assert_eq!(whole.column(1).ints().values(), &[15, 18, 20, 22, 24, 26, 27]);
    for first in 1..=bytes {
        for second in first..=bytes {
            let parts = [0..first, first..second, second..bytes].map(|range| table.read(range, &mut []).unwrap());
            assert_eq!(Batch::concat(&parts.concat()).unwrap(), whole, "cut at {first} and {second}");
        }
    }
}

/// The printed rows, which must be the same wherever the file is cut into three splits.
#[track_caller]
pub fn printed_in_any_splits(table: &Table) -> String {
    let (whole, bytes) = (table.rows().unwrap(), table.scan.files[0].bytes);
    for first in (1..=bytes).step_by(7) {
        for second in (first..=bytes).step_by(13) {
            let parts = [0..first, first..second, second..bytes].map(|range| table.read(range, &mut []).unwrap());
            assert_eq!(Batch::concat(&parts.concat()).unwrap(), whole, "cut at {first} and {second}");
        }
    }
    table.printed()
}

#[test]
fn empty_lines_are_rows_only_of_one_column_or_on_request() {
    let regex = FileFormat::new("regex").with("input.regex", "(.*),(.*)");
    for format in [commas(), FileFormat::new("csv"), FileFormat::new("multidelimit").with("field.delim", ","), regex] {
        let content = "\n1,a\r\n\r\n\r2,b\n\n";
        assert_eq!(printed_in_any_splits(&Table::new(&format, &[TEXT, TEXT], content)), "1|a\n2|b\n");
        let kept = Table::new(&format.clone().with(crate::KEEPS_EMPTY_LINES, "true"), &[TEXT, TEXT], content);
        assert_eq!(kept.rows().unwrap().rows(), 6);
        let mostly_empty = format!("{}1,a", "\n".repeat(600_000));
        assert_eq!(Table::new(&format, &[TEXT, TEXT], mostly_empty).printed(), "1|a\n");
    }
    assert_eq!(Table::new(&commas(), &[Int, Int], "1\n\n2\n").printed(), "1|NULL\n2|NULL\n");
    assert_eq!(Table::new(&FileFormat::new("json"), &[Int], "\n{\"c0\":1}\n \t\r\n").printed(), "1\n");
}

#[test]
fn a_delimiter_ends_rows_wherever_the_splits_are_cut() {
    for delimiter in ["~", "~~", "\n\n", "终", "\r\n"] {
        let format = commas().with(ROW_SEPARATOR, delimiter).with(HEADER_LINES, "1");
        let rows =
            "id,text;1,a\nb;;2,c\\,d;;;;;;;;;;;;;;;;;;;;;;;;3,a value longer than a cell;4,e".replace(';', delimiter);
        let table = Table::new(&format.clone().with("escape.delim", "\\"), &[Int, TEXT], rows);
        let expected = "1|a\nb\n2|c,d\n3|a value longer than a cell\n4|e\n";
        assert_eq!(printed_in_any_splits(&table), expected, "{delimiter}");
    }
    let odd_run = format!("{}{}b~~c", "a".repeat(10), "~".repeat(41));
    let table = Table::new(&commas().with(ROW_SEPARATOR, "~~"), &[TEXT], odd_run);
    assert!(printed_in_any_splits(&table).ends_with("\n\n~b\nc\n"));
}

#[test]
fn a_table_is_written_with_its_own_delimiter() {
    for format in [commas(), FileFormat::new("csv"), FileFormat::new("json")] {
        let format = format.with(ROW_SEPARATOR, "~~").with(HEADER_LINES, "2").with(FOOTER_LINES, "1");
        let batch = strings(&[b"a\r\nb", b"", b"~c"]);
        assert_eq!(Table::written(&format, &[TEXT], &batch).unwrap().rows().unwrap(), batch);
        assert!(Table::written(&format, &[TEXT], &strings(&[b"a~~b"])).is_err());
    }
}

#[test]
fn the_first_value_may_look_like_the_start_of_a_file() {
    let named = |name| commas().with(encoding::PROPERTY, name);
    for format in
        [commas(), named("UTF-16"), named("UTF-16LE"), named("GB18030"), commas().with(CODEC_PROPERTY, CODECS[0])]
    {
        for first in ["\u{feff}a", "\u{feff}", "PK\u{3}\u{4}"] {
            let batch = strings(&[first.as_bytes(), "\u{feff}b".as_bytes()]);
            assert_eq!(Table::written(&format, &[TEXT], &batch).unwrap().rows().unwrap(), batch, "{format:?}");
        }
    }
    assert!(Table::written(&named("windows-1252"), &[TEXT], &strings(&["ï»¿a".as_bytes()])).is_err());
}

#[test]
fn a_separator_outside_ascii_is_the_character_or_its_low_byte() {
    for (separator, byte) in [("，", 0x0c), ("§", 0xa7), ("þ", 0xfe)] {
        let format = commas().with("field.delim", separator);
        let content = [format!("1{separator}ça\n2").as_bytes(), &[byte], "甲，乙\n".as_bytes()].concat();
        assert_eq!(Table::new(&format, &[Int, TEXT], content).printed(), "1|ça\n2|甲，乙\n");
        let batch = strings(&[b"a"]).extended(strings(&["ç".as_bytes()]).into_columns());
        assert_eq!(
            Table::written(&format, &[TEXT, TEXT], &batch).unwrap().content(),
            format!("a{separator}ç\n").as_bytes()
        );
        assert!(Table::written(&format, &[TEXT], &strings(&[&[byte]])).is_err());
    }
}

#[test]
fn a_string_is_escaped_so_as_not_to_spell_null() {
    let format = commas().with("escape.delim", "\\").with("serialization.null.format", "null");
    let table = Table::written(&format, &[TEXT], &strings(&[b"null"])).unwrap();
    assert_eq!(table.rows().unwrap(), strings(&[b"null"]));
}

#[test]
fn json_may_be_untidy() {
    let json = FileFormat::new("json");
    let mut table = Table::new(&json, &[TEXT, DataType::Struct([Field::new("Ünit", TEXT)].into())], "");
    table.scan.stored_columns[0].name = "имя".into();
    table.replace(r#"{"Имя": "cut \ud83d", "c1": {"ÜNIT": "\ude00\ud83d\ude00"}}, // more"#.as_bytes());
    assert_eq!(table.printed(), "cut ?|{\"Ünit\":\"?😀\"}\n");
    table.replace(b"{} {}");
    assert!(table.rows().unwrap_err().message().contains("a second JSON object"));

    let bytes = strings(&[b"\xff\0\n\"\\\xfe"]);
    assert_eq!(Table::written(&json, &[Binary], &bytes).unwrap().rows().unwrap(), bytes);
}

#[test]
fn a_json_member_may_have_an_older_name() {
    let text = "{\"old\":1,\"c0\":2}\n{\"oldest\":3,\"OLD\":4}\n{\"oldest\":5}\n{\"c0\":null,\"old\":6}\n";
    let mut table = Table::new(&FileFormat::new("json"), &[Int], text);
    table.scan.aliases.insert(0, vec!["old".into(), "oldest".into()]);
    assert_eq!(table.printed(), "2\n4\n5\nNULL\n");
}

#[test]
fn a_timestamp_is_written_only_if_the_patterns_read_it_back() {
    let batch = Table::new(&commas(), &[Timestamp], "2020-01-02 03:04:05.123456\n").rows().unwrap();
    let written = |pattern| Table::written(&commas().with("timestamp.formats", pattern), &[Timestamp], &batch);
    assert_eq!(written("yyyy-MM-dd HH:mm:ss.SSSSSS").unwrap().rows().unwrap(), batch);
    assert!(written("yyyy-dd-MM HH:mm:ss.SSSSSS").is_err());
}

#[test]
fn lines_may_cross_blocks_and_outgrow_them() {
    // The first CRLF straddles the end of the first block.
    let lines = [(256 << 10) - 1, 5, 700_000, 0, 100_000, 200_000].map(|length| vec![b'x'; length]);
    let table = Table::new(&commas().with(FOOTER_LINES, "2"), &[TEXT], lines.join(&b"\r\n"[..]));
    assert!(table.rows().unwrap() == strings(&lines.each_ref().map(Vec::as_slice)[..4]));
}

#[test]
fn a_file_that_has_shrunk_is_an_error() {
    let table = Table::new(&commas(), &[Int], "1\n2\n");
    std::fs::write(table.path(), "1\n").unwrap();
    assert!(table.rows().unwrap_err().message().contains(table.path()));
}

#[test]
fn presence_is_null_where_the_value_is() {
    let mut table = Table::new(&commas(), &[Int, TEXT], "1,\nx,\\N\n2\n,ab\n");
    table.scan.projection.extend([0, 1].map(ScanColumn::Presence));
    let rows = table.rows().unwrap();
    assert_eq!([rows.column(2).nulls(), rows.column(3).nulls()], [rows.column(0).nulls(), rows.column(1).nulls()]);
    assert_eq!(rows.column(3).null_count(), 2);
}

struct Multiples([usize; 1], i64);

impl ScanFilter for Multiples {
    fn columns(&self) -> &[usize] {
        &self.0
    }

    fn select(&mut self, batch: &Batch) -> Result<BooleanBuffer> {
        Ok(batch.column(0).ints().values().iter().map(|value| value % self.1 == 0).collect())
    }
}

#[test]
fn filters_apply_in_turn_and_counters_see_every_row() {
    let text: String = (0..10_000).map(|row| format!("{row},{},row {row}\n", row + 1)).collect();
    let mut table = Table::new(&commas(), &[Int, Int, TEXT], &text);
    table.scan.partition_columns = vec![Field::new("day", TEXT)];
    table.scan.files[0].partition_values = ["monday".into()].into();
    table.scan.projection.push(ScanColumn::Partition(0));
    let mut filters: [Box<dyn ScanFilter>; 2] = [Box::new(Multiples([0], 70)), Box::new(Multiples([1], 71))];
    let rows = Batch::concat(&table.read(0..text.len() as u64, &mut filters).unwrap()).unwrap();

    assert_eq!(rows.column(0).ints().values(), &[70, 5040]);
    assert_eq!(rows.project(&[2]), strings(&[b"row 70", b"row 5040"]));
    assert_eq!(rows.project(&[3]), strings(&[b"monday", b"monday"]));
    let counters = table.listener.counters.lock().unwrap();
    assert_eq!((counters[MAP_INPUT_RECORDS], counters[BYTES_READ]), (10_000, text.len() as u64));
}

#[test]
fn compressed_files_read_back_unless_cut_short() {
    let batch = Batch::new(vec![column::ints((0..300).map(|row| row * row).collect(), None)], 300);
    for codec in CODECS {
        let mut table = Table::written(&commas().with(CODEC_PROPERTY, codec), &[Int], &batch).unwrap();
        assert!(!crate::is_splittable(&commas(), table.path()));
        assert_eq!(table.rows().unwrap(), batch, "{codec}");

        let content = table.content();
        table.replace(&content.repeat(2));
        assert_eq!(table.rows().unwrap().rows(), 600, "{codec}");
        for length in (1..content.len()).step_by(29).chain(content.len() - 5..content.len()) {
            table.replace(&content[..length]);
            let error = table.rows().expect_err(codec);
            assert!(error.kind() == ErrorKind::Data && error.message().starts_with(table.path()), "{codec}: {error}");
        }
    }
}

#[test]
fn encodings_convert_both_ways_and_leave_other_bytes_alone() {
    let written =
        |name, value: &[u8]| Table::written(&commas().with(encoding::PROPERTY, name), &[TEXT], &strings(&[value]));
    let cases: [(_, &[u8], &[u8]); 5] = [
        ("GBK", b"\xe4\xb8\xad\xff", b"\xd6\xd0\xff\n"),
        ("UTF-16", "é".as_bytes(), b"\xfe\xff\0\xe9\0\n"),
        ("UTF-16LE", "上".as_bytes(), b"\n\x4e\n\0"),
        ("ISO-8859-1", "\u{80}é".as_bytes(), b"\x80\xe9\n"),
        ("UTF-8", b"\xff\xfe!", b"\xff\xfe!\n"),
    ];
    for (name, value, content) in cases {
        let table = written(name, value).unwrap();
        assert_eq!((table.content(), table.rows().unwrap()), (content.to_vec(), strings(&[value])), "{name}");
    }
    assert!(written("ISO-8859-1", "中".as_bytes()).is_err_and(|error| error.message().contains("'中'")));

    let long = format!("x{}", "中".repeat(70_000));
    assert!(written("GBK", long.as_bytes()).unwrap().rows().unwrap() == strings(&[long.as_bytes()]));
}

#[test]
fn a_table_that_skips_lines_gets_them_written() {
    let format = commas().with(HEADER_LINES, "2").with(FOOTER_LINES, "1");
    let table = Table::written(&format, &[TEXT], &strings(&[b"a"])).unwrap();
    assert_eq!((table.content(), table.printed()), (b"c0\n\na\n\n".to_vec(), "a\n".into()));
}

#[test]
fn binary_files_are_refused_by_name() {
    let read = |content: &[u8]| Table::new(&commas(), &[TEXT], content).rows();
    for (content, name) in [
        (&b"ORC\0\n..ORC\x19"[..], "ORC"),
        (b"PAR1\0PAR1", "Parquet"),
        (b"\x1f\x8b\x08\0", "gzip"),
        (b"\x89LZO\0\r\n\x1a\n", "LZO"),
    ] {
        assert!(read(content).unwrap_err().message().contains(name));
    }
    assert_eq!(read(b"ORCHID\nORC\n").unwrap().rows(), 2);
}

#[test]
fn json_fills_columns_by_name() {
    let json = FileFormat::new("json");
    let text = r#"{"C1": "a\n\u00e9", "other": [{}], "c0": 7, "c2": {"1": "2020-01-02", "1": null}, "c3": {"tags": ["t"]}}
{"_col0": -1.5, "c1": true, "c2": [], "c3": null}"#;
    let table = Table::new(&json, &nested_types(), text);
    assert_eq!(table.printed(), "7|a\né|{1:null}|{\"x\":null,\"tags\":[\"t\"]}\n-1|true|NULL|NULL\n");

    let copy = Table::written(&json, &nested_types(), &table.rows().unwrap()).unwrap();
    assert!(copy.content().starts_with(r#"{"c0":7,"c1":"a\né","c2":{"1":null},"#.as_bytes()));
    assert_eq!(copy.printed(), table.printed());

    let broken = Table::new(&json, &[Int], "{}\n{}\n{\"c0\": 1,\n");
    assert!(broken.read(4..16, &mut []).unwrap_err().message().contains("data, line 3: not a JSON object"));
}

#[test]
fn a_pattern_gives_one_column_for_each_group() {
    let format = FileFormat::new("regex").with("input.regex", r"(\S+) (?:(\w+)|-) (.*)");
    let table = Table::new(&format, &[Int, Boolean, TEXT], "1 TRUE a b\n1.5 - \\N\nno\n2 yes \n");
    assert_eq!(table.printed(), "1|true|a b\nNULL|NULL|\\N\nNULL|NULL|NULL\n2|NULL|\n");
    assert!(crate::validate(&format, &[Field::new("a", Int)]).is_err());
}

#[test]
fn a_separator_may_be_long() {
    let format = FileFormat::new("multidelimit").with("field.delim", "::");
    let table = Table::new(&format, &[Int, TEXT, TEXT], "1::a:b::\\N\n2::c\n");
    assert_eq!(table.printed(), "1|a:b|NULL\n2|c|NULL\n");
    let copy = Table::written(&format, &[Int, TEXT, TEXT], &table.rows().unwrap()).unwrap();
    assert_eq!(copy.content(), b"1::a:b::\\N\n2::c::\\N\n");

    let ambiguous = strings(&[b"a:"]).extended(strings(&[b"b"]).into_columns());
    assert!(Table::written(&format, &[TEXT, TEXT], &ambiguous).is_err());
}

#[test]
fn timestamps_may_have_patterns_of_their_own() {
    let format = commas().with("timestamp.formats", "MM/dd/yyyy,dd/MM/yyyy,dd/MM/yyyy HH:mm:ss.SSS,millis");
    let table =
        Table::new(&format, &[Timestamp], "1/2/2020\n13/02/2020\n01/02/2020 03:04:05.5\n1000\n2020-01-02\n1/2/2020 x");
    let days = "2020-01-02 00:00:00\n2020-02-13 00:00:00\n2020-02-01 03:04:05.5\n1970-01-01 00:00:01\n";
    assert_eq!(table.printed(), format!("{days}2020-01-02 00:00:00\nNULL\n"));
}

#[test]
fn fuzz_files_give_valid_columns_or_an_error() {
    mr_fuzz::seeds().for_each(read_damaged_files);
}

fn read_damaged_files(seed: u64) {
    let mut random = fastrand::Rng::with_seed(seed);
    let text = "1,a long enough string,1\u{3}2020-01-02\u{2}2,1.5\u{2}p\u{3}q\n\\N,é,,\n".repeat(4);
    let rows = Table::new(&commas(), &nested_types(), text).rows().unwrap();
    let mut formats = vec![commas(), commas().with("escape.delim", "\\"), FileFormat::new("json")];
    formats.push(FileFormat::new("multidelimit").with("field.delim", ",,").with(FOOTER_LINES, "1"));
    formats.extend(["GBK", "UTF-16"].map(|name| commas().with(encoding::PROPERTY, name)));
    formats.extend(CODECS.map(|codec| commas().with(CODEC_PROPERTY, codec)));
    let mut tables: Vec<_> =
        formats.iter().map(|format| Table::written(format, &nested_types(), &rows).unwrap()).collect();
    let flat = [Int, Timestamp, Binary];
    let regex = FileFormat::new("regex").with("input.regex", "(.*),(.*)?,(.*)");
    let flat_text = "1,2020-01-02 03:04:05,\"aGk=\"\n".repeat(4);
    tables.extend(
        [commas(), commas().with(ROW_SEPARATOR, "\n\n"), FileFormat::new("csv"), regex]
            .map(|format| Table::new(&format, &flat, &flat_text)),
    );

    for mut table in tables {
        let original = table.content();
        for _ in 0..80 {
            let mut content = original.clone();
            for _ in 0..random.usize(1..6) {
                let (at, any) = (random.usize(..content.len()), random.u8(..));
                let byte = random.choice([any, any, b',', b'\n', b'\r', b'"', b'\\', b'{', b'[', 2, 3]).unwrap();
                content.splice(at..content.len().min(at + random.usize(..4)), [byte]);
            }
            table.replace(&content);
            match table.rows() {
                Ok(rows) => rows.columns().iter().for_each(|column| column.to_data().validate_full().unwrap()),
                Err(error) => assert!(error.message().contains(table.path()), "{error}"),
            }
        }
    }
}
