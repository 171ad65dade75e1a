use crate::support::{check, check_types};

#[test]
fn like_matches_characters() {
    check(&[
        ("col('hive', 'hi', 'archive', NULL) like 'hiv%'", "true|false|false|NULL"),
        ("col('hive', 've', 'hives') like '%ive'", "true|false|false"),
        ("col('hives', 'h') like '%ve%'", "true|false"),
        ("col('蜜蜂', '蜜', 'abc') like '__'", "true|false|false"),
        ("col('蜜蜂', '蜂', '蜜蜂巢') like '%_蜂%'", "true|false|true"),
        ("col('aba', 'abba', 'abxba') like 'ab%ba'", "false|true|true"),
        ("col('aab1c', 'ab1d') like '%ab_c%'", "true|false"),
        ("'a%c' like col('a\\%c', 'a\\%', '%', '', '%_%_%_%_%', NULL)", "true|false|true|false|false|NULL"),
    ]);
}

#[test]
fn concat_keeps_a_bounded_type() {
    check_types(&[
        ("concat(cast('a' as char(2)), cast('b' as char(3)))", "char(5)"),
        ("concat(cast('a' as char(2)), cast('b' as varchar(3)))", "varchar(5)"),
        ("concat(cast('a' as char(200)), cast('b' as char(200)))", "string"),
        ("concat(binary('a'), binary('b'))", "binary"),
    ]);
    check(&[("concat(col('a long first part', NULL), '-', col(1, 2))", "a long first part-1|NULL")]);
}

#[test]
fn hashes_match_hive() {
    let values = ["1", "-1L", "'hive'", "'é'", "1.5D", "date '2013-10-11'", "NULL"];
    let one = ["1", "0", "3202928", "-1978", "1073217536", "15989", "0"];
    let two = ["1321152925", "-237789309", "-1992589179", "-527561221", "76905473", "-80575804", "0"];
    for ((value, one), two) in values.into_iter().zip(one).zip(two) {
        check(&[(&format!("hash({value})"), one), (&format!("murmur_hash({value})"), two)]);
    }
    check(&[
        ("bucket_of(1, 4, col(5, -1, NULL))", "1|3|0"),
        ("bucket_of(2, 1000, col(0D)) = bucket_of(2, 1000, col(-0D))", "true"),
        ("hash(col(array(1, 2), NULL))", "33|0"),
    ]);
}

#[test]
fn choices_are_made_row_by_row() {
    check(&[
        ("greatest(col(1, 5, NULL), 3, col(4, 0, 0))", "4|5|NULL"),
        ("least(col('b', 'a'), 'ab')", "ab|a"),
        ("elt(col(0, 1, 2, NULL), 'a', col('w', 'x', 'y', 'z'))", "NULL|a|y|NULL"),
        ("field(col(1, 2, NULL), col(1, NULL, NULL), 1, 2)", "1|3|0"),
        ("nullif(col(1, 2, 3), col(1, 0, NULL))", "NULL|2|3"),
        ("nullif(col(1, 2), '1.0e0 ')", "NULL|2"),
        ("nullif(col('01', '2'), 1)", "NULL|2"),
        ("grouping(col(1L, 2L), 0, 1)", "2|1"),
        ("width_bucket(col(0.0, 9.9, 10.0, -0.1), 0, 10, 5)", "1|5|6|0"),
    ]);
}

#[test]
fn mistakes_are_explained() {
    check(&[
        ("colaesce(1)", "there is no function `colaesce`; did you mean `coalesce`?"),
        ("sqrt(1, 2)", "`sqrt` takes 1 argument, not 2; it is written `sqrt(a)`"),
        ("sqrt(array(1))", "argument 1 of `sqrt` must be double, not array<int>; it is written `sqrt(a)`"),
        ("if(true, 1, false)", "`case` cannot mix int with boolean; cast them to one type"),
        (
            "reflect('a')",
            "skep does not have `reflect`: it calls Java; use a built-in function, a macro, or a script through TRANSFORM",
        ),
    ]);
}

/// Given extreme arguments of every kind, an operator answers or refuses.
#[test]
fn no_arguments_cause_a_panic() {
    let arguments = [
        "NULL",
        "0",
        "-2147483647 - 1",
        "col(-9223372036854775808L, NULL)",
        "col(3, -1)",
        "col(double('NaN'), -1e300)",
        "cast(col('-0.5', '0.1') as decimal(38,38))",
        "cast(col('-9e37', '1') as decimal(38,0))",
        "''",
        "col('é', NULL)",
        "col(true, NULL)",
        "col(date '0001-01-01', NULL)",
        "timestamp(col(9223372036854775807L, 0L))",
        "interval '1' day",
        "interval (col(2147483647, 1)) year",
        "col(array(1), NULL)",
        "map('a', 1)",
        "struct(col(1, 2))",
    ];
    let all = format!("struct({})", arguments.join(", "));
    let (all, batch) = crate::support::bind(&all).unwrap();
    let mut random = fastrand::Rng::with_seed(1);
    for name in ["+", "-", "*", "/", "%", "pmod", "=", "<", "in", "round", "floor", "index", "murmur_hash", "if"] {
        let mut answers = 0;
        for count in (1..=3).cycle().take(300) {
            let args = (0..count).map(|_| all.args[random.usize(..all.args.len())].clone()).collect();
            answers +=
                mr_expr::call(name, args).and_then(|call| crate::support::evaluate(&call, &batch)).iter().count();
        }
        assert!(answers > 0, "{name} never answered");
    }
}
