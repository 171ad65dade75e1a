//! Columns that a file lacks or has under another name, and values that do not fit.

use std::string::String as Text;
use std::sync::Arc;

use mr_core::scan::FileScan;
use mr_storage::LocalDisk;

use super::*;

/// Without the file's name, which each must start with.
fn warnings(table: &Table) -> Vec<(Text, u64)> {
    let told = std::mem::take(&mut *table.listener.warnings.lock().unwrap());
    let start = format!("{}: ", table.path());
    told.iter().map(|warning| (warning.message.strip_prefix(&start).unwrap().into(), warning.count)).collect()
}

#[test]
fn missing_columns_and_fields_are_reported_if_they_are_read() {
    let types = [Int, DataType::array(structure(&[("city", String)]))];
    for format in formats() {
        let mut table = Table::written(&format, &types, &parsed(&types, "1|Oslo\n")).unwrap();
        table.scan.stored_columns[0].name = "id".into();
        table.scan.stored_columns[1].data_type = DataType::array(structure(&[("town", String)]));
        table.scan.stored_columns.push(Field::new("unread", Int));
        table.rows().unwrap();
        let lacks = |name| (format!("the file has no column {name}, so it is read as NULL"), 1);
        assert_eq!(warnings(&table), [lacks("id"), lacks("c1.town")]);
    }
}

#[test]
fn aliases_are_tried_in_order_after_the_name() {
    for format in formats() {
        let mut table = Table::written(&format, &[Int, Int, Int], &parsed(&[Int, Int, Int], "0|1|2\n")).unwrap();
        table.scan.stored_columns[0].name = "renamed".into();
        table.scan.aliases = [(0, vec!["absent".into(), "C2".into(), "c0".into()]), (1, vec!["c0".into()])].into();
        assert_eq!((table.printed(), warnings(&table)), ("2|1|2\n".into(), vec![]));
    }
}

#[test]
fn rows_that_do_not_fit_are_counted() {
    let nested = |of| DataType::array(structure(&[("n", of)]));
    let cases = [
        (BigInt, "5000000000", Int, "c0 do not fit the type int, so they are read as NULL: '5000000000'"),
        (String, "x", Double, "c0 do not fit the type double, so they are read as NULL: 'x'"),
        (String, "abc", Varchar(2), "c0 do not fit the type varchar(2), so they are cut short: 'abc'"),
        (Double, "1.5", Int, "c0 do not fit the type int, so they lose their fraction: '1.5'"),
        (Double, "1e300", Float, "c0 do not fit the type float, so they are read as infinite: '1.0E300'"),
        (nested(Int), "300", nested(TinyInt), "c0.n do not fit the type tinyint, so they are read as NULL: '300'"),
    ];
    for format in formats() {
        for (from, misfit, to, expected) in cases.clone() {
            let (types, text) = ([from], format!("1\n\\N\n{misfit}\n").repeat(3000));
            let mut table = Table::written(&format, &types, &parsed(&types, &text)).unwrap();
            table.rows().unwrap();
            assert_eq!(warnings(&table), []);
            table.scan.stored_columns[0].data_type = to;
            assert_eq!(table.rows().unwrap().rows(), 9000);
            assert_eq!(warnings(&table), [(format!("values of column {expected}"), 3000)], "{}", format.name);
        }
    }
}

#[test]
fn a_column_without_values_is_null_under_any_type() {
    let untyped: Column = Arc::new(arrow_array::NullArray::new(1));
    let field = Arc::new(arrow_schema::Field::new("a", untyped.data_type().clone(), true));
    let around: Column = Arc::new(arrow_array::StructArray::from(vec![(field, untyped.clone())]));
    let numbers: Column = Arc::new(arrow_array::Float64Array::new_null(1));
    let batch = arrow_array::RecordBatch::try_from_iter([("c0", untyped), ("c1", around), ("c2", numbers)]).unwrap();
    let mut file = parquet::arrow::ArrowWriter::try_new(vec![], batch.schema(), None).unwrap();
    file.write(&batch).unwrap();
    let content = file.into_inner().unwrap();
    for declared in every_type() {
        let types = [declared.clone(), structure(&[("a", declared.clone())]), declared];
        let table = Table::new(&FileFormat::new("parquet"), &types, &content);
        assert_eq!((table.printed(), warnings(&table)), ("NULL|{\"a\":null}|NULL\n".into(), vec![]));
    }
}

#[test]
fn a_rewrite_is_lossless_only_if_every_value_comes_through() {
    let pair = structure(&[("a", Int), ("b", Int)]);
    let cases = [
        (TinyInt, "7", TinyInt, ""),
        (Char(3), "ab", Char(3), ""),
        (Binary, "aGk=", Binary, ""),
        (Int, "7", decimal(12, 2), ""),
        (BigInt, "7", SmallInt, ""),
        (pair.clone(), "1,2", structure(&[("b", BigInt), ("new", Int), ("a", Int)]), ""),
        (BigInt, "70000", SmallInt, "do not fit the type smallint"),
        (String, "abc", Varchar(2), "cut short"),
        (String, "007", Int, "which int does not hold exactly"),
        (decimal(4, 2), "1.25", decimal(9, 1), "does not hold exactly"),
        (pair, "1,2", structure(&[("a", Int)]), "does not have its column `c0.b`"),
    ];
    let refusal = |table: &Table| {
        let FileScan { format, stored_columns, aliases, .. } = &table.scan;
        let checked =
            crate::check_lossless(&LocalDisk, table.path(), format, stored_columns, aliases, &Default::default());
        checked.err().map_or(Text::new(), |error| error.message().into())
    };
    for format in formats() {
        for (from, text, to, expected) in cases.clone() {
            let types = [from];
            let mut table = Table::written(&format, &types, &parsed(&types, text)).unwrap();
            table.scan.stored_columns[0].data_type = to;
            let found = refusal(&table);
            assert!(found.contains(expected) && found.contains(table.path()) != expected.is_empty(), "{text}: {found}");
        }
        let mut table = Table::written(&format, &[Int], &parsed(&[Int], "1")).unwrap();
        table.scan.stored_columns[0].name = "renamed".into();
        assert!(refusal(&table).ends_with("does not have its column `c0`"));
        table.scan.aliases = [(0, vec!["c0".into()])].into();
        assert_eq!(refusal(&table), "");
    }
}
