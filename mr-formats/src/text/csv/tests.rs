use mr_core::scan::FileFormat;
use mr_core::{Batch, DataType};

use crate::testing::Table;
use crate::text::tests::{printed_in_any_splits, strings};
use crate::text::{CODEC_PROPERTY, FOOTER_LINES, HEADER_LINES};

const TEXT: DataType = DataType::String;

fn csv() -> FileFormat {
    FileFormat::new("csv")
}

#[track_caller]
fn printed(format: &FileFormat, text: &str) -> String {
    printed_in_any_splits(&Table::new(format, &[TEXT, TEXT], text))
}

#[test]
fn quotes_are_doubled_or_escaped_and_only_missing_fields_are_null() {
    let text = r#""a,""b""",\N
plain,  "c\"" 
"",
"C:\dir\",C:\dir\\file
5" pipe,3" nail
"a "b", c","Hi" she said
alone"#;
    let expected = r#"a,"b"|\N
plain|c"
|
C:\dir\|C:\dir\file
5" pipe|3" nail
a "b", c|"Hi" she said
alone|NULL
"#;
    assert_eq!(printed(&csv(), text), expected);
}

#[test]
fn a_quoted_line_break_is_part_of_the_value() {
    let text = "\"the\nid\",note\r\n1,\"a\r\n\r\n2,b\"\r\n\"\n3\n\",\"\"\"\n,\"\r\n4,plain\r\n\"the\nend\"";
    let format = csv().with(HEADER_LINES, "1");
    let rows = "1|a\r\n\r\n2,b\n\n3\n|\"\n,\n4|plain\n";
    assert_eq!(printed(&format, text), format!("{rows}the\nend|NULL\n"));
    assert_eq!(Table::new(&format.with(FOOTER_LINES, "1"), &[TEXT, TEXT], text).printed(), rows);
}

#[test]
fn a_stray_quote_swallows_no_rows() {
    let text = "1,\"open\n2,b\n3,\"c\"\n4,\"again\n5,e\n6,a line that is longer than a cell\n7,g\n";
    assert_eq!(printed(&csv(), text), text.replace("\"c\"", "c").replace(',', "|"));
}

#[test]
fn splits_agree_on_any_text() {
    let mut random = fastrand::Rng::with_seed(1);
    for round in 0..300 {
        let pieces = ["\"", "\"", ",", ",\"", "\",", "\"\n", "\n", "\n", "\r\n", "\\", " ", "a", "bc"];
        let text: String = (0..random.usize(1..60)).map(|_| random.choice(pieces).unwrap()).collect();
        let table = match round % 3 {
            0 => Table::new(
                &csv().with("quoteChar", "「").with("separatorChar", "、"),
                &[TEXT],
                text.replace('"', "「").replace(',', "、"),
            ),
            _ => Table::new(&csv(), &[TEXT], &text),
        };
        let (whole, bytes) = (table.rows().unwrap(), table.scan.files[0].bytes);
        let step = random.u64(1..40);
        let parts = (0..bytes).step_by(step as usize).map(|start| table.read(start..bytes.min(start + step), &mut []));
        let parts: Vec<_> = parts.flat_map(Result::unwrap).collect();
        assert_eq!(Batch::concat(&parts).unwrap(), whole, "{text:?} in steps of {step}");
    }
}

#[test]
fn later_splits_have_rows_of_their_own() {
    let table = Table::new(&csv(), &[TEXT, TEXT], "1,\"a\nb\"\n".repeat(100));
    assert_eq!(Batch::concat(&table.read(400..800, &mut []).unwrap()).unwrap().rows(), 50);
}

#[test]
fn values_read_back() {
    let long = "1,2\n".repeat(200_000);
    let values = ["say \"hi\"", "C:\\dir\\", "\"", "", "\n", "a\r\nb\\\"\n", " þ，", "\0", &long, "last"];
    let batch = strings(&values.map(str::as_bytes));
    let formats = [
        ("escapeChar", "\\"),
        ("escapeChar", "\0"),
        ("quoteChar", "'"),
        ("quoteChar", "þ"),
        (CODEC_PROPERTY, "GzipCodec"),
    ];
    for format in formats.map(|(name, value)| csv().with(name, value)).into_iter().chain([csv()]) {
        assert!(Table::written(&format, &[TEXT], &batch).unwrap().rows().unwrap() == batch, "{format:?}");
    }
}

#[test]
fn a_nul_quote_means_none() {
    for format in [csv().with("quoteChar", "\0"), csv().with("quoteChar", "").with("escapeChar", "\0")] {
        assert_eq!(printed(&format, "\"a,b\"\n\0old,one\0,\0c\0\n"), "\"a|b\"\nold,one|c\n");
        let batch = strings(&[b"\"a", b"b\\\\"]);
        let table = Table::written(&format, &[TEXT], &batch).unwrap();
        assert!(table.content().starts_with(b"\"a\nb"));
        assert_eq!(table.rows().unwrap(), batch);
        assert!(Table::written(&format, &[TEXT], &strings(&[b"a,b"])).is_err());
    }
}
