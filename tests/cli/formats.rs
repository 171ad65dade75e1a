use crate::Home;

fn print(format: &str, query: &str) -> String {
    Home::new().print(&["--outputformat", format, "-e", query])
}

const AWKWARD: &str = r#"select stack(3, 7, '首页', 1234, 'a,"b"\tc', null, null) as (id, title)"#;

#[test]
fn a_table_is_aligned_for_wide_characters() {
    let expected = r#"+------+----------+
|   id | title    |
+------+----------+
|    7 | 首页     |
| 1234 | a,"b"\tc |
| NULL | NULL     |
+------+----------+
"#;
    assert_eq!(print("table", AWKWARD), expected);
    assert_eq!(print("table", "select 'a' as title where false"), "+-------+\n| title |\n+-------+\n");
}

#[test]
fn vertical_has_a_line_for_each_value() {
    assert_eq!(print("vertical", "select 7 as id, '首页' as title"), "id     7\ntitle  首页\n\n");
}

#[test]
fn separated_values_are_quoted_when_they_must_be() {
    assert_eq!(print("csv2", AWKWARD), "id,title\n7,首页\n1234,\"a,\"\"b\"\"\tc\"\nNULL,NULL\n");
    assert_eq!(print("csv2", "select explode(array('NULL', null, '')) x"), "x\n\"NULL\"\nNULL\n\"\"\n");
    assert_eq!(print("tsv2", "select 'a,b' x, 'c\\td' y"), "x\ty\na,b\t\"c\td\"\n");
}

#[test]
fn a_long_result_is_printed_in_order_by_several_threads() {
    let numbers = "select a * 1000 + b n from (select posexplode(split(space(499), ' ')) as (a, x)) l \
                   lateral view posexplode(split(space(999), ' ')) e as b, y";
    let query = format!("set skep.threads=3; select n, if(n % 2 = 0, null, 'odd') kind from ({numbers}) t order by n");
    for (format, header, separator) in [("hive", "", '\t'), ("csv2", "n,kind\n", ',')] {
        let lines: String = (0..500_000).map(|n| format!("{n}{separator}{}\n", ["NULL", "odd"][n % 2])).collect();
        assert!(print(format, &query) == format!("{header}{lines}"), "{format}");
    }
    // The same from a result that has spilled, and starts and ends inside a block.
    let query = format!("set skep.memory=2m; {query} limit 1001, 300000");
    let object = |n: usize| format!("{{\"n\":{n},\"kind\":{}}}", ["null", "\"odd\""][n % 2]);
    let objects = Vec::from_iter((1001..301_001).map(object)).join(",\n");
    assert!(print("json", &query) == format!("{{\"resultset\":[\n{objects}\n]}}\n"));
}

#[test]
fn show_and_describe_keep_hives_lines_unless_asked() {
    let home = Home::new();
    home.print(&["-e", "create table t (id int comment 'a, b', `标题` string)"]);
    let listing = |format, statement| home.print(&["--format-listings", "--outputformat", format, "-e", statement]);
    assert_eq!(listing("csv2", "describe t"), "col_name,data_type,comment\nid,int,\"a, b\"\n标题,string,\n");
    assert_eq!(listing("json", "show tables"), "{\"resultset\":[\n{\"tab_name\":\"t\"}\n]}\n");
    assert_eq!(listing("tsv2", "show views"), "tab_name\n");
    assert!(listing("table", "show create table t").starts_with("CREATE TABLE"));
    assert_eq!(home.print(&["--outputformat", "csv2", "-e", "show tables"]), "t\n");
}

#[test]
fn json_is_strict() {
    let parse = |query| serde_json::from_str::<serde_json::Value>(&print("json", query)).unwrap()["resultset"].clone();
    let query = r#"select 1.50 d, true b, null n, 'a"\n' s, binary('hi') y, double('NaN') f, date '2013-10-11' t,
        map(1, array(named_struct('x', 2))) m"#;
    let row = serde_json::json!({
        "d": 1.5, "b": true, "n": null, "s": "a\"\n", "y": "aGk=", "f": "NaN", "t": "2013-10-11", "m": {"1": [{"x": 2}]}
    });
    assert_eq!(parse(query), serde_json::json!([row]));
    assert_eq!(parse(AWKWARD).as_array().unwrap().len(), 3);
    assert_eq!(parse("select 1 where false"), serde_json::json!([]));
}
