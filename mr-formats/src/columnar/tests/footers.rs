//! What footers say that is not so, and properties that cannot be obeyed.

use std::sync::Arc;

use parquet::file::metadata::{ParquetMetaData, ParquetMetaDataReader, ParquetMetaDataWriter};
use parquet::file::properties::WriterProperties;

use super::*;

fn written_by(writer: &str, values: Column) -> bytes::Bytes {
    let batch = arrow_array::RecordBatch::try_from_iter([("c0", values.clone()), ("c1", values)]).unwrap();
    let properties = WriterProperties::builder().set_created_by(writer.into()).build();
    let mut file = parquet::arrow::ArrowWriter::try_new(vec![], batch.schema(), Some(properties)).unwrap();
    file.write(&batch).unwrap();
    file.into_inner().unwrap().into()
}

/// pyarrow 3 wrote the file, with 2.00 for its smallest value and 1.00 for its largest.
#[test]
fn misordered_decimals_skip_no_rows() {
    let table = test_file("parquet/misordered-decimals.parquet", &[("price", decimal(5, 2))]);
    assert_eq!(table.printed(), "1.00\n2.00\n0.50\n");
    assert_bounds_hold(&table);
}

#[test]
fn a_timestamp_read_as_its_number_has_no_bounds_in_time() {
    let times = Arc::new(arrow_array::TimestampMillisecondArray::from(vec![7]));
    let table = Table::new(&FileFormat::new("parquet"), &[BigInt], written_by("parquet-rs version 59.0.0", times));
    assert_eq!(table.printed(), "7\n");
    assert_bounds_hold(&table);
}

#[test]
fn chunks_of_early_java_writers_are_longer_than_they_say() {
    let lists = arrow_array::ListArray::from_iter_primitive::<arrow_array::types::Int32Type, _, _>([Some([Some(4)])]);
    let cases = [(column::ints(vec![4], None), Int, "4|4\n"), (Arc::new(lists), DataType::array(Int), "[4]|[4]\n")];
    for (values, data_type, expected) in cases {
        let content = written_by("parquet-mr version 1.2.5 (build 0)", values);
        let metadata = ParquetMetaDataReader::new().parse_and_finish(&content).unwrap();
        let mut group = metadata.row_group(0).clone();
        for chunk in group.columns_mut() {
            *chunk =
                chunk.clone().into_builder().set_total_compressed_size(chunk.compressed_size() - 13).build().unwrap();
        }
        let mut shortened = content.to_vec();
        let metadata = ParquetMetaData::new(metadata.file_metadata().clone(), vec![group]);
        ParquetMetaDataWriter::new(&mut shortened, &metadata).finish().unwrap();
        let table = Table::new(&FileFormat::new("parquet"), &[data_type.clone(), data_type], shortened);
        assert_eq!(table.printed(), expected);
    }
}

#[test]
fn long_strings_leave_short_statistics_in_orc() {
    let text = format!("a{0}\nb{0}\n", "é".repeat(50_000));
    let format = FileFormat::new("orc").with("orc.compress", "NONE");
    let table = Table::written(&format, &[String], &parsed(&[String], &text)).unwrap();
    assert!(table.content().len() < text.len() + 20_000);
    assert_bounds_hold(&table);
}

#[test]
fn encryption_is_refused_as_a_property_and_as_a_setting() {
    for (format, name) in formats().into_iter().zip(["orc.encrypt", "parquet.encryption.column.keys"]) {
        let mut settings = mr_core::Settings::default();
        settings.set(name, "pii:ssn").unwrap();
        for format in [crate::with_settings(&format, &settings), format.with(name, "pii:ssn")] {
            assert!(crate::validate(&format, &[]).unwrap_err().message().contains(name));
        }
    }
}

#[test]
fn orc_matches_as_many_levels_by_position_as_it_is_told() {
    let types = [structure(&[("x", Int)])];
    let format = FileFormat::new("orc").with("orc.force.positional.evolution", "true");
    let mut table = Table::written(&format, &types, &parsed(&types, "1\n")).unwrap();
    table.scan.stored_columns = vec![Field::new("other", structure(&[("y", Int)]))];
    assert_eq!(table.printed(), "{\"y\":null}\n");
    table.scan.format = format.with("orc.force.positional.evolution.level", "2");
    assert_eq!(table.printed(), "{\"y\":1}\n");
}
