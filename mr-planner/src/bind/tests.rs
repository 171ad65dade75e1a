//! What scripts cannot show: where errors point, and how large statements fare. Rows are tested by the golden scripts.

use std::sync::Arc;

use itertools::Itertools;
use mr_core::ErrorKind;

use super::*;
use crate::catalog::{Partition, Table};
use crate::logical::JoinKind;

const WIDE_COLUMNS: usize = 5000;

/// `t` and `u` (a, b), `p` (a, b) partitioned by (day, hour), `wide`, and two views that cannot be read.
struct Tables;

impl Catalog for Tables {
    fn table(&self, database: &str, name: &str) -> Result<Option<Arc<Table>>> {
        let ints = |names: &[&str]| names.iter().map(|name| Field::new(*name, DataType::Int)).collect();
        let view = |text: &str| Some(View { text: text.into(), database: database.into(), ..View::default() });
        let mut table = Table {
            database: database.into(),
            name: name.into(),
            columns: ints(&["a", "b"]),
            partition_columns: vec![],
            format: FileFormat::new("text"),
            bucketing: None,
            temporary: false,
            identity: String::new(),
            column_ids: vec![0, 1],
            view: None,
            defaults: BTreeMap::new(),
            not_null: vec![],
        };
        match name {
            "t" | "u" => {}
            "p" => table.partition_columns = ints(&["day", "hour"]),
            "wide" => table.columns = (0..WIDE_COLUMNS).map(|n| Field::new(format!("c{n}"), DataType::Int)).collect(),
            "circular" => table.view = view("select * from circular"),
            "stale" => table.view = view("select a, gone from t"),
            _ => return Ok(None),
        }
        Ok(Some(table.into()))
    }

    fn permanent_table(&self, database: &str, name: &str) -> Result<Option<Arc<Table>>> {
        self.table(database, name)
    }

    fn table_names(&self, _: &str) -> Result<Vec<String>> {
        Ok(vec!["wide".into()])
    }

    fn partition_values(&self, _: &Table) -> Result<Vec<Arc<[Value]>>> {
        unreachable!("the binder does not look at partitions")
    }

    fn partitions(&self, _: &Table, _: &[Arc<[Value]>]) -> Result<Vec<Partition>> {
        unreachable!("the binder does not look at partitions")
    }
}

fn bound(sql: &str) -> Result<Statement> {
    let run = || {
        let context = Context {
            catalog: &Tables,
            settings: &Settings::default(),
            environment: &Environment { database: "shop".into(), ..Environment::default() },
            macros: &BTreeMap::new(),
            added_files: &[],
            resolve_format: &|_, _, _| Ok(FileFormat::new("text")),
            resolve_path: &|path, _| Ok(path.into()),
        };
        bind(&context, &mr_syntax::parse_statement(sql).unwrap())
    };
    let thread = std::thread::Builder::new().stack_size(STACK_BYTES);
    std::thread::scope(|scope| thread.spawn_scoped(scope, run).unwrap().join().unwrap())
}

/// The statement's joins from the top down, each with whether it has a term that can be its key.
fn joins(sql: &str) -> Vec<(JoinKind, bool)> {
    let statement = bound(sql).unwrap();
    let (mut pending, mut found) = (vec![&statement.sinks[0].plan], vec![]);
    while let Some(plan) = pending.pop() {
        if let Node::Join(join) = &plan.node {
            found.push((join.kind, join.on.iter().any(|term| term.is_call("=") || term.is_call("<=>"))));
        }
        pending.extend(&plan.inputs);
    }
    found
}

#[test]
fn an_error_points_at_its_cause_and_offers_a_fix() {
    let cases = [
        ("select c49999 from wide", "c49999", "did you mean `c4999`?"),
        ("select * from wode", "wode", "did you mean `wide`?"),
        ("select a from t join u", "a", "write `t.a` or `u.a`"),
        ("select t.a from t x", "t", "the tables here are `x`"),
        ("select u.a from t left semi join u on t.a = u.a", "u", "the tables here are `t`"),
        ("select a, t.b, sum(b) from t group by a", "t.b", "add it to GROUP BY"),
        ("select a from t where sum(b) > 1", "sum", "filter groups with HAVING"),
        ("select sum(max(a)) from t", "max", "inside an aggregate call"),
        ("select sum(a) s from t group by s", "s", "cannot stand in GROUP BY"),
        ("select a from t where rank() over (order by a) = 1", "rank", "compute it in a subquery"),
        ("select a + 1 x, x * 2 from t", "x", "repeat the expression"),
        ("select distinct a from t order by b", "b", "which it does not select"),
        ("select a from t order by 2", "2", "no position"),
        ("select a, explode(array(b)) from t", "explode", "LATERAL VIEW explode"),
        ("select a from t union select a, b from u", "select a, b from u", "has 2 columns"),
        ("select date '2013-13'", "date '2013-13'", "write it as '2013-10-11'"),
        ("select * from stale", "stale", "in the view `shop.stale`: unknown column `gone`"),
        ("select * from circular", "circular", "reads itself"),
        ("insert into p partition (day='x', hour=1) values (1, 2)", "day='x'", "cannot be a value"),
        ("insert into p partition (day, hour=1) values (1, 2, 3)", "hour=1", "is dynamic"),
        ("insert into t (a, a) values (1, 2)", "a", "listed twice"),
        ("insert into t select 1", "insert into t", "give a, b"),
        ("from u insert into t select * insert into table t select *", "insert into table t", "the same place"),
    ];
    for (sql, place, advice) in cases {
        let error = bound(sql).unwrap_err();
        assert_eq!(&sql[error.span().unwrap()], place, "{sql}: {error}");
        assert!(error.to_string().contains(advice), "{sql}: {error}");
    }
    assert_eq!(bound("select * from wode").unwrap_err().kind(), ErrorKind::MissingTable);
}

#[test]
fn headers_show_the_table_only_where_it_was_written_or_implied() {
    let statement = bound("select *, a, t.b, a + 1, b x, rank() over (order by a) from t").unwrap();
    let Destination::Rows { headers, .. } = &statement.sinks[0].destination else { panic!("a query gives rows") };
    assert_eq!(*headers, ["t.a", "t.b", "a", "t.b", "_c3", "x", "rank_window_0"]);
}

#[test]
fn a_hint_for_an_alias_that_is_not_there_is_a_warning() {
    let statement = bound("select /*+ MAPJOIN(u) */ 1 from t join u small on t.a = small.a").unwrap();
    assert_eq!(statement.warnings, ["the hint MAPJOIN(u) has no effect: FROM has no alias `u`"]);
}

#[test]
fn subqueries_join_on_keys() {
    use JoinKind::{Anti, Inner, Left, Semi};
    assert_eq!(joins("select * from t where exists (select * from u where u.a = t.a and u.b <> t.b)"), [(Semi, true)]);
    assert_eq!(joins("select * from t where b < (select avg(b) from u where u.a = t.a)"), [(Left, true)]);
    // The join without a key is with the one row that counts the NULLs.
    assert_eq!(joins("select * from t where a not in (select a from u)"), [(Inner, false), (Anti, true)]);
    let by_domain = joins("select (select count(*) from u where u.a = t.a and u.b < t.b) from t");
    assert_eq!(by_domain, [(Left, true), (Inner, true)]);
}

#[test]
fn wide_and_long_statements_are_within_the_limits() {
    let columns = (0..WIDE_COLUMNS).map(|n| format!("c{n}")).join(", ");
    let statements = [
        format!("select {columns}, count(*) from wide group by {columns} order by {columns}"),
        (0..1000).map(|n| format!("select a + {n} from t")).join(" union all "),
        format!("insert into t values {}", (0..10_000).map(|n| format!("({n}, '{n}')")).join(", ")),
        format!("select * from t where a in ({})", (0..10_000).join(", ")),
        format!("select * from t {}", (0..50).map(|n| format!("join u u{n} on u{n}.a = t.a")).join(" ")),
        format!("select {} from t", ["a"; 1000].join(" + ")),
    ];
    for sql in statements {
        assert_eq!(bound(&sql).map(|statement| statement.sinks.len()).unwrap(), 1);
    }
}

#[test]
fn ctes_cannot_expand_without_bound() {
    let chain = |length: usize, link: &dyn Fn(usize) -> String| {
        let ctes = (0..length).map(|n| format!("c{} as ({})", n + 1, link(n))).join(", ");
        bound(&format!("with c0 as (select a from t), {ctes} select * from c{length}")).unwrap_err().to_string()
    };
    assert!(
        chain(60, &|n| format!("select a from c{n} union all select a from c{n}")).contains("columns and expressions")
    );
    assert!(chain(1500, &|n| format!("select a from c{n}")).contains("steps in a row"));
    assert!(chain(5000, &|n| format!("select a from c{n}")).contains("levels deep"));
}
