//! `skep::Session`, as another program uses it.

use arrow_array::cast::AsArray;
use arrow_array::types::{Decimal128Type, Int32Type, TimestampMicrosecondType};
use arrow_schema::{DataType, IntervalUnit, TimeUnit};
use skep::{Caller, Cursor, ErrorKind, Session};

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

fn names(cursor: &Cursor) -> Vec<String> {
    cursor.schema().fields().iter().map(|field| field.name().clone()).collect()
}

/// The cells of a result whose columns are strings, row by row.
fn cells(cursor: Cursor) -> Vec<Vec<String>> {
    let mut rows = vec![];
    for batch in cursor.map(Result::unwrap) {
        let row = |at| batch.columns().iter().map(|column| column.as_string::<i32>().value(at).into()).collect();
        rows.extend((0..batch.num_rows()).map(row));
    }
    rows
}

#[test]
fn every_statement_gives_a_cursor_with_a_schema() {
    with_session(|session| {
        let made = session.execute("select 1; create table t (id int comment 'a\\tb ', name varchar(5))").unwrap();
        assert_eq!((names(&made).len(), made.count()), (0, 0));

        let empty = session.execute("select * from t").unwrap();
        assert_eq!(empty.schema().field(0).data_type(), &DataType::Int32);
        assert_eq!(empty.heading().types[1], skep::DataType::Varchar(5));
        assert_eq!(empty.count(), 0);

        let described = session.execute("describe t").unwrap();
        assert_eq!(names(&described), ["col_name", "data_type", "comment"]);
        assert_eq!(cells(described), [["id", "int", "a\tb "], ["name", "varchar(5)", ""]]);
        assert_eq!(cells(session.execute("show columns in t").unwrap()), [["id"], ["name"]]);
        assert_eq!(names(&session.execute("show views").unwrap()), ["tab_name"]);
        assert_eq!(cells(session.execute("set hive.map.aggr").unwrap()), [["hive.map.aggr=true"]]);
    });
}

#[test]
fn a_cursor_ends_at_its_first_error() {
    with_session(|session| {
        let numbers = "select posexplode(split(space(19999), ' ')) as (n, blank)";
        let cursor = session.execute(&format!("select if(n = 0, string(unhex('ff')), '') from ({numbers}) t")).unwrap();
        assert_eq!(Vec::from_iter(cursor.map(|batch| batch.is_ok())), [false]);
    });
}

#[test]
fn sessions_have_their_own_user_folder_and_variables() {
    let top = tempfile::tempdir().unwrap();
    let sessions = ["ann", "bob"].map(|user| {
        let folder = top.path().join(user);
        std::fs::create_dir(&folder).unwrap();
        std::fs::write(folder.join("rows"), user).unwrap();
        let script = "create table t (s string); load data local inpath 'rows' into table t";
        std::fs::write(folder.join("load.hql"), script).unwrap();
        let caller = Caller::default().with_user(user).with_working_folder(folder).with_variables([("TEAM", user)]);
        (user, Session::in_folder("warehouse").with_caller(caller))
    });
    for (user, mut session) in sessions {
        let script = "source load.hql; select s, current_user(), '${env:TEAM}' from t;
            select transform(s) using 'printenv TEAM' as team from t";
        assert_eq!(session.print(script).unwrap(), format!("{user}\t{user}\t{user}\n{user}\n"));
        assert!(top.path().join(user).join("warehouse/t").is_dir());
        assert_eq!(session.variable("env:CARGO_PKG_NAME"), None);
    }
}

#[test]
fn only_the_command_line_runs_programs() {
    with_session(|session| assert!(session.print("!true").unwrap_err().error.message().contains("command line")));
}
