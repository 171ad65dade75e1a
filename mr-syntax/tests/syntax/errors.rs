use mr_syntax::parse_statement;

/// Each case is a statement, the text that its error points at, and words that the error holds.
#[track_caller]
fn assert_errors(cases: &[(&str, &str, &str)]) {
    for &(text, place, words) in cases {
        let error = parse_statement(text).expect_err(text);
        assert_eq!(&text[error.span.range()], place, "{text}: {error}");
        assert!(error.to_string().contains(words), "{text}: {error}");
    }
}

#[test]
fn slips_get_a_likely_fix() {
    assert_errors(&[
        ("selct a from t", "selct", "did you mean SELECT?"),
        ("select a form t", "form", "did you mean FROM?"),
        ("select a from t gruop by a", "gruop", "did you mean GROUP?"),
        ("create table t (a strng)", "strng", "did you mean STRING?"),
        ("select a, from t", "from", "remove the comma"),
        ("create table t (a int,)", ")", "remove the comma"),
        ("create table t (a int b int)", "b", "a comma may be missing"),
        ("select a, order from t", "order", "backticks: `order`"),
        ("select a as 'x' from t", "'x'", "backticks"),
        ("select * from {select 1} t", "{", "not braces"),
        ("select a，b from t", "，", "write `,`"),
        ("select ‘a’", "‘", "write `'`"),
        ("select 'a from t", "'", "never closed"),
        ("select 1 /* a", "/*", "never closed"),
        ("select count(a from t", "from", "never closed"),
        ("select a) from t", ")", "no `(` matches"),
        ("select a from t\nselect b from t", "select", "with `;`"),
        ("select a from t where a not null", "not", "IS NOT NULL"),
        ("select ${day}", "${day}", "${hiveconf:day}"),
        ("create table t (a datetime)", "datetime", "use TIMESTAMP"),
    ]);
}

#[test]
fn values_out_of_range_are_named() {
    assert_errors(&[
        ("select 128Y", "128Y", "does not fit"),
        ("select cast(a as decimal(5, 6))", "6", "a scale from 0 to 5"),
        ("select * from t tablesample (bucket 3 out of 2)", "3 out of 2", "no bucket 3"),
        ("create table t (a int) clustered by (a) into 0 buckets", "0", "from 1 to"),
        ("insert into t values (1, 2), (3)", "(3)", "this one has 1"),
    ]);
}

#[test]
fn no_clause_is_silently_dropped() {
    assert_errors(&[
        ("select * from a natural join b", "natural", "no NATURAL JOIN"),
        ("select * from a anti join b on x", "anti", "no ANTI JOIN"),
        ("select a from t order by a sort by b", "sort", "SORT BY cannot come here"),
        ("select 1 limit 1 union all select 2", "union", "in parentheses"),
        ("alter table t partition (d=1) rename to u", "rename to u", "whole table"),
        ("create table t (a int) location 'a' location 'b'", "location", "already has"),
        ("create table t (a int) row format delimited lines terminated by ';'", "';'", "only be terminated"),
    ]);
}

#[test]
fn features_left_out_are_refused_by_name() {
    assert_errors(&[
        ("update t set a = 1", "update", "INSERT OVERWRITE"),
        ("explain merge into t using u on a", "merge", "MERGE is not supported"),
        ("create temporary function f as 'F'", "create temporary function", "TEMPORARY MACRO"),
        ("create table t (a int) stored by 'H'", "stored by", "storage handlers"),
        ("create materialized view v as select 1", "create materialized view", "plain view"),
        ("grant select on t to user u", "grant", "grants or roles"),
        ("select * from noop(on t partition by a)", "noop", "window functions"),
    ]);
}
