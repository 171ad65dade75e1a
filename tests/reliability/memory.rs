//! The real binary stays near `skep.memory` with long values and long arrays.
//!
//! Each statement handles several times the memory that it is allowed.

use std::fs;
use std::io::{BufRead, BufReader, Write};
use std::process::{Command, Stdio};

use crate::{Site, repeated};

/// Most of this is the program itself, in a debug build.
const PEAK_MEGABYTES: usize = 160;

const NUMBERS: &str = "create view numbers as select posexplode(split(space(19999), ' ')) as (n, blank);
    create table t as select n from numbers";

/// Each of the `queries` prints one line.
fn assert_frugal(site: &Site, queries: &[(&str, &str)]) {
    let mut command = Command::new(env!("CARGO_BIN_EXE_skep"));
    command.env_remove("HADOOP_CONF_DIR").env_remove("HIVE_CONF_DIR").env_remove("HIVE_OPTS");
    command.args(["-S", "-i", "/dev/null", "-Dhive.metastore.warehouse.dir=warehouse"]).current_dir(&site.top);
    command.args(["-Dskep.memory=16m", "-Dskep.threads=2", "-Dhive.exec.dynamic.partition.mode=nonstrict"]);
    let mut skep = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    let mut lines = BufReader::new(skep.stdout.take().unwrap()).lines();
    for (query, expected) in queries {
        writeln!(skep.stdin.as_mut().unwrap(), "{query};").unwrap();
        assert_eq!(lines.next().expect(query).unwrap(), *expected, "{query}");
        let status = fs::read_to_string(format!("/proc/{}/status", skep.id())).unwrap();
        let kilobytes: usize =
            status.split_whitespace().skip_while(|&word| word != "VmHWM:").nth(1).unwrap().parse().unwrap();
        assert!(kilobytes >> 10 < PEAK_MEGABYTES, "{} MB for {query}", kilobytes >> 10);
    }
    assert!(skep.wait().unwrap().success());
}

#[test]
fn long_values_are_sorted_and_windowed() {
    let site = Site::new(NUMBERS);
    let long = "(select n, s from t lateral view explode(array(space(100000))) e as s where n < 1200) long";
    let queries = [
        (&*format!("select count(*) from (select s, count(*) over () c from {long}) x where length(s) > c"), "1200"),
        (&*format!("select count(s) from (select * from {long} order by n desc limit 1100) x"), "1100"),
        (&*format!("select count(*) from (select concat(n, s) k from {long} cluster by k) x where k <> ''"), "1200"),
    ];
    assert_frugal(&site, &queries);
}

/// A spill file's index leaves long keys out, so cutting the ranges has to search for them.
#[test]
fn long_keys_among_short_ones_are_cut_into_ranges() {
    let mut site = Site::new(NUMBERS);
    let settings = "set skep.memory=4m; set skep.threads=2; set hive.exec.reducers.bytes.per.reducer=500k";
    for length in ["3000", "if(n % 5 = 0, 3000, 0)"] {
        let keyed = format!("select n * 7 % 3000 as m, space({length}) as s from t where n < 3000");
        let query = format!("{settings}; select m from ({keyed}) x order by concat(10000 + m, s)");
        assert!(site.run(&query) == repeated("#", "\n", 3000), "{length}");
    }
}

#[test]
fn a_long_array_is_not_copied_for_a_whole_batch() {
    let site = Site::new(&format!("{NUMBERS}; create table one as select collect_list(n) a from t"));
    let queries = [
        ("select sum(size(a)) from t cross join one where n < 2000", "40000000"),
        ("select sum(size(a)) from one lateral view explode(a) e as n where n < 2000", "40000000"),
        ("select sum(s) from (select size(collect_set(n) over ()) s from t where n < 6000) x", "36000000"),
    ];
    assert_frugal(&site, &queries);
}

#[test]
fn a_group_that_cannot_spill_is_refused() {
    let long = "(select concat(n, s) v from t lateral view explode(array(space(100000))) e as s where n < 3000) long";
    let mut site = Site::new(&format!("{NUMBERS}; set skep.memory=200m; set hive.map.aggr=false"));
    for call in ["size(collect_list(v))", "count(distinct v) over ()"] {
        site.assert_refused(&format!("select {call} from {long}"), "one group keeps passed 256 MiB");
    }
    let by_slots =
        format!("set skep.groupby.hash.min.input=1; select size(collect_list(v)) from {long} group by substr(v, -1)");
    site.assert_refused(&by_slots, "one group keeps passed 256 MiB");
}
