//! Each kind of advice is given when it is due, and following it makes it go away.

use serde_json::Value;

use super::{EIGHT_REDUCERS, PAGE_JOIN, PAGE_VIEWS, USER_JOIN, items};
use crate::Home;

fn of_kind(home: &Home, script: &str, kind: &str) -> Option<Value> {
    items(&home.measure(script)["advice"]).iter().find(|advice| advice["kind"] == kind).cloned()
}

/// The advice in one line, after checking that its settings, if it has any, are a cure.
fn advised(home: &Home, settings: &str, query: &str, kind: &str) -> String {
    let advice = of_kind(home, &format!("{settings} {query}"), kind).unwrap_or_else(|| panic!("no {kind}: {query}"));
    let text = |value: &Value| value.as_str().unwrap().to_string();
    let set = |change: &Value| format!(" set {}={};", text(&change["name"]), text(&change["value"]));
    let cure: String = items(&advice["settings"]).iter().map(set).collect();
    if !cure.is_empty() {
        assert_eq!(of_kind(home, &format!("{settings}{cure} {query}"), kind), None, "after{cure}");
    }
    format!("{}; {}{cure}", text(&advice["measured"]), text(&advice["fix"]))
}

#[track_caller]
fn assert_has(text: &str, parts: &[&str]) {
    parts.iter().for_each(|part| assert!(text.contains(part), "no `{part}` in: {text}"));
}

#[test]
fn advice_goes_to_stderr_unless_silent() {
    let (home, script) = (Home::with_clicks(), format!("{EIGHT_REDUCERS} {PAGE_JOIN}"));
    let ran = home.run(&["-e", &script]);
    assert_has(&ran.stderr, &["Advice on job 1: reducer ", "\n  set hive.optimize.skewjoin=true;\n"]);
    assert!(!ran.stdout.contains("Advice"));
    assert_eq!(home.run(&["-S", "-e", &script]).stderr, "");
}

#[test]
fn there_is_none_when_all_is_well_or_the_input_is_trivial() {
    let home = Home::with_clicks();
    for query in [
        PAGE_VIEWS,
        "select a.page, b.visitor from clicks a join clicks b on a.id = b.id",
        "select id from clicks order by page, id",
        "select /*+ MAPJOIN(p) */ c.id from pages p join clicks c on p.id = c.page",
        "select a.id from pages a join pages b on a.id = b.id % 2 where a.id < 10",
    ] {
        assert_eq!(items(&home.measure(&format!("{EIGHT_REDUCERS} {query}"))["advice"]), [] as [Value; 0], "{query}");
    }
}

#[test]
fn a_hot_join_key() {
    let home = Home::with_clicks();
    let advice = advised(&home, EIGHT_REDUCERS, PAGE_JOIN, "hot_key");
    assert_has(&advice, &["% of the rows", "c.page=7", "set hive.optimize.skewjoin=true; set hive.skewjoin.key="]);

    let already_on =
        advised(&home, &format!("{EIGHT_REDUCERS} set hive.optimize.skewjoin=true;"), PAGE_JOIN, "hot_key");
    assert!(!already_on.contains("hive.optimize.skewjoin"), "{already_on}");
    let full = advised(&home, EIGHT_REDUCERS, &PAGE_JOIN.replace(" join", " full join"), "hot_key");
    assert!(!full.contains("set "), "{full}");
}

#[test]
fn null_keys_that_pile_up() {
    let (home, settings) = (Home::with_clicks(), format!("{EIGHT_REDUCERS} set skep.join.skip.null.keys=false;"));
    let advice = advised(&home, &settings, USER_JOIN, "hot_key");
    assert_has(&advice, &["c.visitor=NULL", "set skep.join.skip.null.keys=true;"]);
}

#[test]
fn a_hot_key_that_correlation_keeps_whole() {
    let query = "select p.id, count(*) from pages p join clicks c on p.id = c.page group by p.id";
    let (home, settings) = (Home::with_clicks(), format!("{EIGHT_REDUCERS} set hive.optimize.correlation=true;"));
    assert_has(&advised(&home, &settings, query, "hot_key"), &["set hive.optimize.correlation=false;"]);
}

#[test]
fn a_group_by_on_the_key_of_its_join() {
    let query = "select u.id, count(*) from users u join clicks c on u.id = c.visitor group by u.id";
    assert_has(&advised(&Home::with_clicks(), "", query, "shuffled_twice"), &["set hive.optimize.correlation=true;"]);
}

#[test]
fn a_hot_group() {
    let home = Home::with_clicks();
    let expected = ["page=7", "set hive.groupby.skewindata=true;"];
    assert_has(
        &advised(&home, &format!("{EIGHT_REDUCERS} set hive.map.aggr=false;"), PAGE_VIEWS, "hot_key"),
        &expected,
    );
    let distinct = "select page, count(distinct id) from clicks group by page";
    assert_has(&advised(&home, EIGHT_REDUCERS, distinct, "hot_key"), &expected);
    assert_has(&advised(&home, "", "select count(distinct id) from clicks", "single_reducer"), &expected[1..]);
}

#[test]
fn a_hot_window() {
    let home = Home::with_clicks();
    let query = "select rank() over (partition by page order by id) from clicks";
    assert_has(&advised(&home, EIGHT_REDUCERS, query, "hot_key"), &["page=7", "window"]);
    assert_has(
        &advised(&home, "", "select rank() over (order by id) from clicks", "single_reducer"),
        &["PARTITION BY"],
    );
}

#[test]
fn the_big_table_on_the_buffered_side() {
    let (home, kind) = (Home::with_clicks(), "big_table_buffered");
    let query = "select c.id from clicks c join pages p on p.id = c.page";
    assert_has(&advised(&home, "", query, kind), &["buffered c, with 40000 rows", "STREAMTABLE(c)"]);
    assert_eq!(of_kind(&home, &query.replace("select", "select /*+ STREAMTABLE(c) */"), kind), None);
    assert_eq!(of_kind(&home, PAGE_JOIN, kind), None);
    assert_eq!(of_kind(&home, "select p.id from pages p left semi join clicks c on p.id = c.page", kind), None);
}

#[test]
fn a_join_that_could_be_a_map_join() {
    let home = Home::with_clicks();
    assert_has(&advised(&home, "", PAGE_JOIN, "map_join"), &["p has only 1000", "set hive.auto.convert.join=true;"]);
    let low_limit = "set hive.auto.convert.join=true; set hive.mapjoin.smalltable.filesize=100;";
    assert_has(&advised(&home, low_limit, PAGE_JOIN, "map_join"), &["map join set hive.mapjoin.smalltable.filesize="]);

    assert_eq!(of_kind(&home, &PAGE_JOIN.replace(" join", " left join"), "map_join"), None);
    let no_room = "set hive.auto.convert.join=true; set hive.mapjoin.localtask.max.memory.usage=0.0000001;";
    assert_eq!(of_kind(&home, &format!("{no_room} {PAGE_JOIN}"), "map_join"), None);
}

const STAR: &str = "select c.id, p.name, q.name, u.name from clicks c join pages p on c.page = p.id \
                    join pages q on c.id % 1000 = q.id join users u on c.id % 10000 = u.id";

#[test]
fn joins_that_the_cost_based_plan_would_not_shuffle() {
    let (home, kind) = (Home::with_clicks(), "cost_based");
    assert_has(&advised(&home, "", STAR, kind), &["shuffled 132000 rows", "none", "set hive.cbo.enable=true;"]);
    assert_eq!(items(&home.measure(STAR)["advice"]).iter().filter(|advice| advice["kind"] == kind).count(), 1);

    // The user's own settings would win, and keep the shuffles.
    for settings in ["set hive.auto.convert.join=false;", "set hive.mapjoin.smalltable.filesize=100;"] {
        assert_eq!(of_kind(&home, &format!("{settings} {STAR}"), kind), None, "{settings}");
    }
    assert_eq!(of_kind(&home, &STAR.replace(" join", " full join"), kind), None);
    assert_eq!(of_kind(&home, &format!("{STAR} where c.id < 10000"), kind), None);

    let two_tables = "select c.page, p.name from pages p \
                      join (select page from clicks lateral view explode(array(1, 2, 3)) t as n) c on p.id = c.page";
    assert!(of_kind(&home, two_tables, "map_join").is_some());
    assert_eq!(of_kind(&home, two_tables, kind), None);
}

#[test]
fn a_partitioned_hash_join() {
    let home = Home::with_clicks();
    let settings = format!("{EIGHT_REDUCERS} set hive.cbo.enable=true; set hive.mapjoin.smalltable.filesize=100;");
    let big_first = "select c.id, p.name from clicks c join pages p on p.id = c.page";
    for query in [PAGE_JOIN, big_first, &big_first.replace(" join", " left join")] {
        let measured = home.measure(&format!("{settings} {query}"));
        assert_eq!(Vec::from_iter(items(&measured["advice"]).iter().map(|advice| &advice["kind"])), ["hot_key"]);
        assert_has(&advised(&home, &settings, query, "hot_key"), &["set hive.optimize.skewjoin=true;"]);
    }
    for kind in [" left join", " full join"] {
        let advice = advised(&home, &settings, &PAGE_JOIN.replace(" join", kind), "hot_key");
        assert!(!advice.contains("set "), "{advice}");
    }
}

#[test]
fn a_join_that_could_be_a_bucket_join() {
    let home = Home::with_clicks();
    let create = |table: &str, sorted: &str| {
        format!(
            "create table {table} (id int) clustered by (id) {sorted} into 4 buckets; \
             insert into {table} select id from users;"
        )
    };
    home.print(&["-e", &(create("in_order", "sorted by (id)") + &create("any_order", ""))]);
    let advice =
        |table| advised(&home, "", &format!("select 1 from in_order a join {table} b on a.id = b.id"), "bucket_join");
    assert_has(&advice("in_order"), &["bucketmapjoin=true;", "sortedmerge=true;"]);
    assert!(advice("any_order").ends_with("a bucket map join set hive.optimize.bucketmapjoin=true;"));
}

#[test]
fn map_aggregation_that_is_wasted_or_missed() {
    let (home, kind) = (Home::with_clicks(), "map_aggregation");
    let distinct_keys = "select id, count(*) from clicks group by id";
    assert_has(&advised(&home, "", distinct_keys, kind), &["40000 came out", "set hive.map.aggr=false;"]);
    assert_has(&advised(&home, "set hive.map.aggr=false;", PAGE_VIEWS, kind), &["1000 groups", "hive.map.aggr=true;"]);

    let late_repeats = "select id % 8000, count(*) from clicks group by id % 8000";
    let advice = advised(&home, "set hive.groupby.mapaggr.checkinterval=1000;", late_repeats, kind);
    assert_has(&advice, &["set hive.map.aggr.hash.min.reduction=1.0;"]);
}

#[test]
fn every_partition_read() {
    let (home, kind) = (Home::with_clicks(), "all_partitions");
    let fill = "create table log (id int) partitioned by (ds int); set hive.exec.dynamic.partition.mode=nonstrict; \
                insert into log partition (ds) select id, id % 3 from clicks";
    home.print(&["-e", fill]);
    assert_has(&advised(&home, "", "select max(id) from log", kind), &["all 3 partitions of default.log", "on ds"]);
    assert_eq!(of_kind(&home, "select max(id) from log where ds >= 0", kind), None);
    let in_local_task = "select /*+ MAPJOIN(l) */ 1 from log l join pages p on l.id = p.id";
    assert_eq!(of_kind(&home, in_local_task, kind).unwrap()["job"], 1);
}

#[test]
fn spilling() {
    let advice = advised(&Home::with_clicks(), "set skep.memory=2m;", PAGE_JOIN, "spill");
    assert_has(&advice, &["spilled to disk", "set skep.memory="]);
}
