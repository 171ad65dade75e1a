//! `skep::Session`, as another program uses it.

use arrow_array::cast::AsArray;
use arrow_array::types::{Decimal128Type, Int32Type, TimestampMicrosecondType};
use arrow_schema::{DataType, IntervalUnit, TimeUnit};
use skep::{ErrorKind, Session};

fn with_session(test: impl FnOnce(&mut Session)) {
    let folder = tempfile::tempdir().unwrap();
    test(&mut Session::in_folder(folder.path()));
}

#[test]
fn columns_have_their_names_and_arrows_own_types() {
    with_session(|session| {
        let query = "select 1Y a, 1S b, 7 c, 1L d, float(1) e, 1D f, 12.50BD + 0.01BD g, '页' h, binary('x') i, true j,
            null k, date '2013-10-11' l, timestamp '0001-01-01 00:00:00.0000019' m, interval '1' day n";
        let batch = session.query(query).unwrap().remove(0);
        let (names, types): (String, Vec<_>) =
            batch.schema().fields().iter().map(|field| (field.name().clone(), field.data_type().clone())).unzip();
        use DataType::*;
        let (timestamp, interval) = (Timestamp(TimeUnit::Microsecond, None), Interval(IntervalUnit::MonthDayNano));
        assert_eq!(names, "abcdefghijklmn");
        assert_eq!(types[..7], [Int8, Int16, Int32, Int64, Float32, Float64, Decimal128(5, 2)]);
        assert_eq!(types[7..], [Utf8, Binary, Boolean, Null, Date32, timestamp, interval]);

        assert_eq!(batch["c"].as_primitive::<Int32Type>().value(0), 7);
        assert_eq!(batch["g"].as_primitive::<Decimal128Type>().value_as_string(0), "12.51");
        assert_eq!(batch["h"].as_string::<i32>().value(0), "页");
        assert_eq!(batch["m"].as_primitive::<TimestampMicrosecondType>().value(0), -62_135_596_800_000_000 + 1);
    });
}

#[test]
fn nested_values_keep_their_shape() {
    with_session(|session| {
        let query =
            "select map('k', array(named_struct('id', x))) m from (select explode(array(1, 2, 3)) x) t limit 1, 2";
        let batch = session.query(query).unwrap().remove(0);
        let entries = batch["m"].as_map().value(1);
        assert_eq!(entries["key"].as_string::<i32>().value(0), "k");
        let items = entries["value"].as_list::<i32>().value(0);
        assert_eq!(items.as_struct()["id"].as_primitive::<Int32Type>().values(), &[3]);
    });
}

#[test]
fn an_empty_result_still_has_a_schema() {
    with_session(|session| {
        let batches = session.query("select 1; select array('a') as names where false").unwrap();
        assert_eq!((batches.len(), batches[0].num_rows()), (1, 0));
        assert_eq!(batches[0].schema().field(0).name(), "names");
    });
}

#[test]
fn a_failure_leaves_the_session_usable() {
    with_session(|session| {
        session.set("hivevar:day", "2013-10-11").unwrap();
        assert_eq!(session.query("select * from missing").unwrap_err().error.kind(), ErrorKind::MissingTable);
        assert_eq!(session.query("select string(unhex('ff'))").unwrap_err().error.kind(), ErrorKind::Data);
        session.cancel_flag().store(true, std::sync::atomic::Ordering::Relaxed);
        assert!(session.print("select 1").unwrap_err().is_cancelled());
        assert_eq!(session.print("select '${day}'").unwrap(), "2013-10-11\n");
    });
}
