use mr_syntax::ast::*;
use mr_syntax::{parse_query, parse_statement};

use crate::{assert_same, shape};

/// Pairs of statements with the same tree. The fuzz test starts from these too.
pub const SPELLINGS: &[(&str, &str)] = &[
    ("from t select a where b order by a limit 1", "select a from t where b order by a limit 1;"),
    ("select a from t cluster by a, b", "select a from t distribute by (a, b) sort by (a asc, b)"),
    ("select a from t limit 2, 5", "select a from t limit 5 offset 2"),
    ("((select a x from t)) order by a", "select all a as x from t order by a"),
    ("select * from a, b cross join c", "select * from a join b inner join c"),
    ("select d.t.* from `d.t` x left outer join u using (k)", "select t.* from `d`.`t` as x left join u using (k)"),
    ("select 1 union select 2 minus select 3", "(select 1 union distinct select 2) except select 3"),
    ("select 1 union all select 2 intersect select 3", "(select 1 union all select 2) intersect (select 3)"),
    ("from t select a limit 1 union all from u select b", "(select a from t limit 1) union all select b from u"),
    ("select * from ((select 1) union (select 2)) u", "select * from (select 1 union select 2) u"),
    ("select * from table(values (1, 2)) as v (a, b)", "select * from (values (1, 2)) v (a, b)"),
    ("select a from t group by a, b with cube", "select a from t group by cube (a, b)"),
    (
        "select a from t group by grouping sets ((a, b), a, ())",
        "select a from t group by a, b grouping sets ((a, b), (a), ())",
    ),
    ("from t map a, b using 'cat' as k, v int", "select transform (a, b) using 'cat' as (k, v int) from t"),
    ("from t select x lateral view explode(a) e as x", "select x from t, lateral view explode(a) e as x"),
    (
        "select x from t lateral table(values (1), (2)) as v (x)",
        "select x from t lateral view inline(array(struct(1), struct(2))) v as x",
    ),
    ("select * from t tablesample (1k) s", "select * from t s tablesample (1024b)"),
    ("select /*+ mapjoin(a) streamtable(b) */ 1", "select /*+ MAPJOIN(a), STREAMTABLE(b)*/ /*+ a comment */ 1"),
    (
        "with c as (select 1) from c insert overwrite table t partition (d='1', h) if not exists select *",
        "with c as (select 1) insert overwrite table t partition (d=1L, h) if not exists select * from c",
    ),
    ("insert into t (a) (select 1)", "insert into table t (a) select 1"),
    (
        "create table t (a int comment 'x' primary key disable) stored as orc location '/t' comment 'y'",
        "create table t (a int comment 'x', primary key (a) not enforced) comment 'y' stored as orc location '/t'",
    ),
    ("alter table t add column a int", "alter table t add columns (a int) restrict"),
    ("alter table t change a b int after c", "alter table t change column a b int after c"),
    ("alter table t add partition (d=1), partition (d=2)", "alter table t add partition (d='1') partition (d='2')"),
    ("drop schema if exists d", "drop database if exists d restrict"),
    ("show columns in t in d 'a*'", "show columns from d.t like 'a*'"),
    ("desc formatted t c partition (d=1)", "describe formatted t partition (d=1) c"),
    ("desc function '+'", "describe function +"),
    ("msck repair table t", "msck repair table t add partitions"),
    ("explain vectorization only detail select 1", "explain select 1"),
];

fn select(text: &str) -> Select {
    let QueryBody::Select(select) = parse_query(text).unwrap().body else { panic!("{text}") };
    *select
}

#[test]
fn spellings_share_a_tree() {
    assert_same(parse_statement, SPELLINGS);
}

#[test]
fn words_that_hive_does_not_reserve_are_names() {
    let select = select("select limit, sort cluster, map from data sort where offset > 0 sort by sort limit 1");
    assert_eq!(select.items.len(), 3);
    assert_eq!(select.items[1].aliases[0].name, "cluster");
    let SourceKind::Table(table) = select.from.unwrap().first.kind else { panic!() };
    assert_eq!(table.alias.unwrap().name, "sort");
}

#[test]
fn inner_limit_comes_before_outer_order() {
    let query = parse_query("(select a from t limit 5) order by a").unwrap();
    assert!(matches!(&query.body, QueryBody::Nested(inner) if inner.limit.is_some() && inner.order_by.is_empty()));
    assert_eq!((query.order_by.len(), query.limit), (1, None));
}

#[test]
fn parentheses_in_from_hold_a_join_or_a_query() {
    let from = select("select * from ((select 1) a left semi join b on x) full join ((select 2)) c").from.unwrap();
    assert!(matches!(from.first.kind, SourceKind::Joined(inner) if inner.joins[0].kind == JoinKind::LeftSemi));
    assert!(matches!(from.joins[0].source.kind, SourceKind::Subquery { .. }));
}

#[test]
fn multi_insert_shares_its_from() {
    let text =
        "from a join b insert into t select x where y insert overwrite local directory '/o' stored as orc select z";
    let Statement::Insert(insert) = parse_statement(text).unwrap() else { panic!() };
    assert_eq!(insert.shared_from.unwrap().joins.len(), 1);
    assert!(matches!(insert.branches[1].target, InsertTarget::Directory { local: true, file_format: Some(_), .. }));
    for branch in insert.branches {
        let QueryBody::Select(select) = branch.query.body else { panic!() };
        assert_eq!(select.from.unwrap().first.kind, SourceKind::Shared);
    }
}

#[test]
fn view_keeps_the_text_of_its_query() {
    let Statement::CreateView(view) = parse_statement("create view v as select 'É' -- why\nfrom T -- end").unwrap()
    else {
        panic!()
    };
    assert_eq!(view.query.text, "select 'É' -- why\nfrom T");
    assert_eq!(shape(parse_query(&view.query.text).unwrap()), shape(view.query.tree));
}

#[test]
fn create_table_keeps_every_clause() {
    let text = r"create temporary external table if not exists d.t (a int default -1 not null, b string)
        partitioned by (ds string) clustered by (a) sorted by (a desc) into 4 buckets
        skewed by (a, b) on ((1, 'x'), (2, 'y')) stored as directories
        row format delimited fields terminated by '\t' null defined as '' tblproperties ('k'='v')";
    let Statement::CreateTable(table) = parse_statement(text).unwrap() else { panic!() };
    assert!(table.temporary && table.external && table.if_not_exists);
    assert_eq!((table.name.to_string().as_str(), table.columns.len(), table.partitioned_by.len()), ("d.t", 2, 1));
    assert!(matches!(&table.constraints[0].kind, ConstraintKind::Default(value) if value.text == "-1"));
    assert_eq!(table.constraints[1].kind, ConstraintKind::NotNull);
    assert!(table.buckets.is_some_and(|buckets| buckets.count == 4 && buckets.sorted_by[0].descending));
    assert_eq!(table.skew.unwrap().values, [["1", "x"], ["2", "y"]]);
    let delimiters = [("field.delim", "\t"), ("serialization.format", "\t"), ("serialization.null.format", "")];
    assert_eq!(table.row_format.unwrap().properties, delimiters.map(|(key, value)| (key.into(), value.into())));
    assert_eq!(table.properties, [("k".into(), "v".into())]);
}

#[test]
fn partition_values_are_text() {
    let text = "show partitions t partition (a=011, b=-5L, c=date '2013-10-11', d=TRUE, e=null, f)";
    let Statement::Show(show) = parse_statement(text).unwrap() else { panic!() };
    let Show::Partitions { partition, .. } = *show else { panic!() };
    let values: Vec<_> = partition.into_iter().map(|column| column.value).collect();
    assert_eq!(values[..4], ["011", "-5", "2013-10-11", "true"].map(|text| PartitionValue::Text(text.into())));
    assert_eq!(values[4..], [PartitionValue::Null, PartitionValue::Dynamic]);
}

#[test]
fn explain_tells_its_option_from_analyze_table() {
    for (text, analyze) in [("explain analyze select 1", true), ("explain analyze table t compute statistics", false)] {
        assert!(matches!(parse_statement(text).unwrap(), Statement::Explain(explain) if explain.analyze == analyze));
    }
}
