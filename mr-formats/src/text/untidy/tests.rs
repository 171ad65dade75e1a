use mr_core::DataType::{self, Date, Int};
use mr_core::scan::FileFormat;
use mr_storage::LocalDisk;

use crate::testing::Table;
use crate::text::tests::commas;

const TYPES: [DataType; 3] = [Int, DataType::String, Date];
const CLEAN: &str = "1,a,2020-01-02\n2,,\\N\n";

/// Each as `message (count); fix`.
fn told(table: &Table) -> Vec<String> {
    let warnings = table.listener.warnings.lock().unwrap();
    let told = warnings.iter().map(|w| format!("{} ({}); {}", w.message, w.count, w.fix));
    told.map(|text| text.replace(table.path(), "FILE")).collect()
}

fn warnings(format: &FileFormat, content: impl AsRef<[u8]>) -> Vec<String> {
    let table = Table::new(format, &TYPES, content);
    table.rows().unwrap();
    told(&table)
}

#[track_caller]
fn assert_one(warnings: Vec<String>, parts: &[&str]) {
    assert!(warnings.len() == 1 && parts.iter().all(|part| warnings[0].contains(part)), "{warnings:#?}");
}

#[test]
fn harmless_differences_are_not_reported() {
    let marked = format!("\u{feff}{}", CLEAN.replace('\n', "\r\n"));
    for content in [CLEAN, &marked, CLEAN.trim_end(), "1,a,2020-01-02,\n", "1,old\n2,rows\n", "1.0,5\" é,2020-1-2\n"] {
        assert_eq!(warnings(&commas(), content), [""; 0], "{content}");
    }
}

#[test]
fn each_cause_is_told_once_with_its_place_and_fix() {
    let cases: [(String, &[&str]); _] = [
        (format!("id,name,day\n{CLEAN}"), &["line 1: ", "'id,name,day'", "('skip.header.line.count'='1')"]),
        (format!("Sales\n\nc0,c1,c2\n{CLEAN}"), &["line 1: ", "'Sales'", "('skip.header.line.count'='3')"]),
        (
            CLEAN.replace(',', "\t"),
            &["line 1: ", "'1\\ta\\t2020-01-02' (2)", "t SET SERDEPROPERTIES ('field.delim'='\\t')"],
        ),
        (format!("{CLEAN}\n \n{CLEAN} \n"), &["line 4: lines without values", "' ' (2)"]),
        (format!("{CLEAN}\"3\",\"b\",\n"), &["line 3", "OpenCSVSerde"]),
        (format!("{CLEAN},,\n"), &["line 3: lines without values"]),
        (format!("{CLEAN}Total,,\n"), &["line 3", "('skip.footer.line.count'='1')"]),
        (format!("{CLEAN}\nTotal,,\n\n"), &["line 4", "('skip.footer.line.count'='2')"]),
        ("1, a, 2020-01-02\n".into(), &["a space follows"]),
        (format!("{CLEAN}3,b\n"), &["fewer fields", "line 3"]),
        (format!("{CLEAN}3,b,,more\n"), &["more fields", "line 3"]),
        (format!("{CLEAN}NULL,,\nx,,\n"), &["line 3: ", "'NULL' (2)", "('serialization.null.format'='NULL')"]),
        (format!("{CLEAN}3,b,02/01/2020\n"), &["column c2 are not of type date", "yyyy-MM-dd"]),
        (format!("{CLEAN}3,b,02-01-20\n"), &["year of four digits", "'02-01-20'"]),
        (format!("{CLEAN}1.234,b,\n"), &["line 3: values of column c0 have a fraction", "'1.234'"]),
    ];
    for (content, parts) in cases {
        assert_one(warnings(&commas(), content), parts);
    }
    assert_one(warnings(&commas(), b"1,caf\xe9,\n"), &["'1,caf\\xe9,'", "serialization.encoding"]);
    let wide: Vec<u8> = format!("\u{feff}{CLEAN}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    assert_one(warnings(&commas(), wide), &["UTF-16", "line 1"]);

    let gbk = commas().with("serialization.encoding", "GBK");
    assert_one(warnings(&gbk, format!("{CLEAN}3,中,\n")), &["line 3: the file is in UTF-8", "'3,中,'"]);
    let skipping = commas().with("skip.header.line.count", "1");
    assert_one(warnings(&skipping, format!("c1,c0,c2\n{CLEAN}")), &["line 1: the header has the columns in another"]);

    let csv = FileFormat::new("csv");
    assert_one(warnings(&csv, "1,\"a\nb\",\n\n2,\"open,\n"), &["is not closed", "line 4"]);
    assert_one(warnings(&csv, "1,\"open,\n2,b,\n3,5\",\n"), &["look like whole rows", "line 1"]);
    let padded = Table::new(&csv, &[const { DataType::String }; 4], "1, \"a, b\", c, d\n");
    padded.rows().unwrap();
    assert_one(told(&padded), &["a space follows"]);
    assert_one(warnings(&csv, "\"1\";\"a\";\"b\"\n"), &["separated by ';'", "separatorChar"]);
}

#[test]
fn a_later_split_counts_the_lines_before_it() {
    let content = format!("head\n{}x,,\n", CLEAN.repeat(50));
    let table = Table::new(&commas().with("skip.header.line.count", "1"), &TYPES, &content);
    table.read(500..content.len() as u64, &mut []).unwrap();
    assert_one(told(&table), &["line 102: ", "'x'", "c0"]);
}

#[test]
fn loading_reports_columns_that_the_file_lacks() {
    let table = Table::new(&commas(), &TYPES, "1,a\n2,b\n");
    let warnings = crate::inspect(&LocalDisk, table.path(), &commas(), &table.scan.stored_columns).unwrap();
    assert_one(warnings.into_iter().map(|warning| warning.cause).collect(), &["fewer fields", "table's 3"]);
}
