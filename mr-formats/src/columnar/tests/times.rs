//! Dates and times in the files of other programs, and in ours in other zones.
//!
//! The files in `testdata/times` were written in Asia/Shanghai, by the statements of `scripts/columnar/times.py`. The
//! first column has as text what the writer showed in the others.

use std::sync::Arc;

use mr_core::Settings;
use parquet::arrow::ArrowWriter;
use parquet::file::metadata::{KeyValue, ParquetMetaDataReader};
use parquet::file::properties::WriterProperties;

use super::*;
use crate::testing::Listener;

fn set_zone(table: &mut Table, zone: &str) {
    let mut settings = Settings::default();
    settings.set("hive.local.time.zone", zone).unwrap();
    table.listener = Arc::new(Listener { settings, ..Listener::default() });
}

fn sample(name: &str, zone: &str) -> Table {
    let nested = structure(&[("d", Date), ("ts", DataType::array(Timestamp))]);
    let columns = [("s", String), ("d", Date), ("t", Timestamp), ("n", nested), ("long", String)];
    let mut table = test_file(&format!("times/{name}"), &columns);
    set_zone(&mut table, zone);
    table
}

fn assert_as_written(name: &str, zone: &str) {
    let mut table = sample(name, zone);
    let printed = table.printed();
    assert_eq!(printed.lines().count(), 14, "{name}");
    for line in printed.lines() {
        let (time, day) = (line.split('|').next().unwrap(), &line[..10]);
        let long = "x".repeat(if time.starts_with("2020") { 300_000 } else { 0 });
        let expected = format!("{time}|{day}|{time}|{{\"d\":\"{day}\",\"ts\":[\"{time}\"]}}|{long}");
        assert!(line == expected, "{name} in {zone}: {line:.150}");
    }
    for column in [1, 2] {
        table.scan.projection = vec![ScanColumn::Stored(column)];
        assert_bounds_hold(&table);
    }
}

#[test]
fn old_times_read_as_their_writers_showed_them() {
    let spark = "2-int96 2-micros 4-int96-lz4 4-micros 4-legacy-int96 4-legacy-micros".split(' ');
    for name in spark.map(|kind| format!("spark-{kind}.parquet")).chain(["hive-2-lz4.parquet".into()]) {
        assert_as_written(&name, "Asia/Shanghai");
    }
    // These name their zone.
    for name in ["hive-2.orc", "spark-2.orc", "spark-4.orc", "skep-0.1.orc", "skep-0.1-lz4.parquet"] {
        assert_as_written(name, "Asia/Shanghai");
        assert_as_written(name, "America/New_York");
    }
}

#[test]
fn sparks_instants_are_shown_in_another_zone_as_spark_shows_them() {
    for name in ["spark-4-legacy-int96.parquet", "spark-4-legacy-micros.parquet", "spark-4-micros.parquet"] {
        let mut table = test_file(&format!("times/{name}"), &[("t", Timestamp)]);
        set_zone(&mut table, "America/Los_Angeles");
        assert!(table.printed().starts_with("0001-01-02 20:01:19\n0999-12-31 08:01:18\n"), "{name}");
    }
    let mut table = test_file("times/spark-4-ntz.orc", &[("t", Timestamp)]);
    set_zone(&mut table, "America/Los_Angeles");
    assert_eq!(table.printed(), "1500-06-01 12:00:00.5\n");
}

#[test]
fn a_property_names_the_calendar_of_orc_files_that_declare_none() {
    for (name, first_day) in [("spark-2.orc", "0001-01-01"), ("spark-4.orc", "0001-01-03")] {
        let mut table = sample(name, "UTC");
        table.scan.format = table.scan.format.clone().with("orc.proleptic.gregorian.default", "true");
        assert_eq!(table.printed().split('|').nth(1), Some(first_day));
    }
}

#[test]
fn a_parquet_footer_tells_the_calendar() {
    let java = "parquet-mr version 1.10.0 (build 0)";
    for (writer, entry, expected) in [
        (java, ("writer.date.proleptic", "false"), "1500-06-01\n"),
        (java, ("writer.date.proleptic", "true"), "1500-06-11\n"),
        (java, ("writer.time.zone", "UTC"), "1500-06-11\n"),
        (java, ("org.apache.spark.sql.parquet.row.metadata", "{}"), "1500-06-01\n"),
        (java, ("org.apache.spark.version", "3.0.0"), "1500-06-11\n"),
        (java, ("iceberg.schema", "{}"), "1500-06-11\n"),
        ("parquet-cpp-arrow version 21.0.0", ("org.apache.spark.sql.parquet.row.metadata", "{}"), "1500-06-11\n"),
    ] {
        let entries = vec![KeyValue::new(entry.0.into(), entry.1.to_owned())];
        let properties =
            WriterProperties::builder().set_created_by(writer.into()).set_key_value_metadata(Some(entries));
        let days: Column = Arc::new(arrow_array::Date32Array::from(vec![-171_503]));
        let batch = arrow_array::RecordBatch::try_from_iter([("c0", days)]).unwrap();
        let mut file = ArrowWriter::try_new(vec![], batch.schema(), Some(properties.build())).unwrap();
        file.write(&batch).unwrap();
        let table = Table::new(&FileFormat::new("parquet"), &[Date], file.into_inner().unwrap());
        assert_eq!(table.printed(), expected, "{entry:?}");
        assert_bounds_hold(&table);
    }
}

#[test]
fn our_times_read_back_in_any_zone() {
    let text = "0001-01-01 00:00:00\n1582-10-10 01:00:00\n1883-11-18 12:01:00\n2021-03-14 02:30:00.000000001\n\
                2021-03-14 03:30:00.000000001\n2021-11-07 01:30:00\n";
    for format in formats() {
        let format = format.with("hive.local.time.zone", "America/New_York");
        let mut table = Table::written(&format, &[Timestamp], &parsed(&[Timestamp], text)).unwrap();
        for zone in ["America/New_York", "Asia/Kolkata", "UTC"] {
            set_zone(&mut table, zone);
            assert_eq!(table.printed(), text, "{} in {zone}", format.name);
            assert_bounds_hold(&table);
        }
    }
}

/// DuckDB skips row groups by the bounds of INT96.
#[test]
fn a_skipped_time_leaves_no_wrong_bounds() {
    let format = FileFormat::new("parquet").with("hive.local.time.zone", "America/New_York");
    let rows = parsed(&[Timestamp], "2021-03-14 01:00:00\n2021-03-14 02:30:00\n");
    let content = bytes::Bytes::from(Table::written(&format, &[Timestamp], &rows).unwrap().content());
    let footer = ParquetMetaDataReader::new().parse_and_finish(&content).unwrap();
    assert!(footer.row_group(0).column(0).statistics().unwrap().min_bytes_opt().is_none());
}
