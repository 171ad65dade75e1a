use crate::support::{check, check_types, run};

#[test]
fn positions_count_characters() {
    check(&[
        ("substr('añejo', col(0, 2, 5, 6, -1, -5, -6, NULL), 2)", "añ|ñe|o||o|añ||NULL"),
        ("substr(col('a string that is too long for its view', NULL), 3, 20)", "string that is too l|NULL"),
        ("substr('hive', 2, col(0, -1, 2147483647))", "||ive"),
        ("hex(substr(binary('añ'), -2, 1))", "C3"),
        ("locate('e', 'ñeñe', col(1, 3, 5, 9, NULL))", "2|4|0|0|0"),
        ("instr(col('', 'ab'), '')", "1|1"),
        ("lpad('ñ', col(0, 1, 4, -1), 'xé')", "|ñ|xéxñ|NULL"),
        ("substring_index('a.b.c', '.', col(0, 1, 3, -2, -3))", "|a|a.b.c|b.c|a.b.c"),
        ("levenshtein(col('', 'ab', '蜜蜂'), col('ab', '', '蜂'))", "2|2|1"),
    ]);
}

#[test]
fn invalid_bytes_pass_through() {
    let bytes = "string(unhex(col('80FF61', 'C3', '61E4B8')))";
    for function in ["upper", "initcap", "reverse", "length", "soundex", "mask", "sentences"] {
        assert!(run(&format!("{function}({bytes}) is null")).is_ok(), "{function}");
    }
    check(&[
        (&format!("hex(upper({bytes}))"), "80FF41|C3|41E4B8"),
        (&format!("hex(translate({bytes}, 'a', ''))"), "80FF|C3|E4B8"),
        (&format!("hex(substr({bytes}, -1))"), "61|C3|E4B8"),
    ]);
}

#[test]
fn results_keep_hives_types() {
    check_types(&[
        ("upper(cast('a' as char(3)))", "char(3)"),
        ("trim(cast('a' as varchar(3)))", "string"),
        ("substr(binary('a'), 1)", "binary"),
        ("mask(cast('a' as char(3)))", "char(255)"),
        ("mask(1S)", "smallint"),
        ("trunc(1.25, 1)", "decimal(38,18)"),
        ("last_day(date '2024-01-01')", "string"),
    ]);
}

#[test]
fn a_result_cannot_grow_without_bound() {
    for sql in [
        "regexp_replace(space(9000), ' ', space(9000))",
        "space(2000000000)",
        "lpad('a', 2000000000, 'xy')",
        "replace(space(9000), ' ', space(9000))",
    ] {
        assert!(run(sql).unwrap_err().to_string().contains("more than 16 MiB"), "{sql}");
    }
}

#[test]
fn patterns_may_vary_by_row() {
    check(&[
        ("'hive' rlike col('^h', '^i', '', NULL, '^h')", "true|false|false|NULL|true"),
        ("regexp_replace('hive', col('[aeiou]', '(h)'), col('', '$1$1'))", "hv|hhive"),
        ("split(col('a.b', '', NULL), col('\\\\.', ',', ','))", r#"["a","b"]|[""]|NULL"#),
        ("str_to_map(col('a:1:2,,b:,,', NULL, ''))", r#"{"a":"1:2","":null,"b":""}|{}|{"":null}"#),
        ("printf(col('%d', '%x', NULL), -1Y)", "-1|ff|NULL"),
        ("format_number(1234.5, col(0, 2))", "1,234|1,234.50"),
        ("concat_ws(col('-', NULL), col('a', 'b'), array('c', NULL), NULL)", "a-c-null|NULL"),
    ]);
    assert!(run("col('a') rlike '('").unwrap_err().to_string().starts_with("bad regular expression"));
    assert!(run("regexp_extract(col('a'), 'a')").unwrap_err().to_string().contains("no group 1"));
}

#[test]
fn json_paths_gather_and_flatten() {
    let json = r#"'{"a": [{"b": [1, 2]}, {"b": 3e0}, {"c": null}], "m": [[1, 2], [3]], "s": "x\\ty", "s2": {"k" : "\\u00e9"}} tail'"#;
    let at = |paths: &str| format!("get_json_object({json}, col({paths}))");
    check(&[
        (&at("'$.a.b', '$.a[1].b', '$.a.b[2]', '$.a[2].c', '$.a[9]'"), "[1,2,3.0]|3.0|3.0|NULL|NULL"),
        (&at("'$.m[*][0]', '$.m[*][1]', '$.m[0]', '$.s', '$.s2'"), "[1,3]|2|[1,2]|x\ty|{\"k\":\"é\"}"),
        (&at("'a', '$a', '$.', '$[0]', ''"), "NULL|NULL|NULL|NULL|NULL"),
        (r#"get_json_object('[{"k": 1, "k": 2}, true]', col('$[0].k', '$.[1]', '$.k'))"#, "2|true|NULL"),
        (r#"get_json_object('{"k": "a\tb\\q"}', '$.k')"#, "a\tbq"),
        ("get_json_object(repeat('[', 100000), '$')", "NULL"),
    ]);
}

#[test]
fn entities_do_not_split_text() {
    check(&[("xpath('<a>x&amp;y<b/>z</a>', 'a/text()')", r#"["x&y","z"]"#)]);
}

#[test]
fn bad_xml_and_paths_are_errors() {
    let deep = "concat(repeat('<a>', 5000), repeat('</a>', 5000)), 'a'";
    let long = "'<a/>', concat(repeat('(', 5000), 'a', repeat(')', 5000))";
    for (args, message) in
        [("'<a>', 'a'", "bad XML"), ("'<a/>', 'x:a'", "prefix"), (deep, "nested"), (long, "too long")]
    {
        assert!(run(&format!("xpath_string({args})")).unwrap_err().to_string().contains(message), "{args}");
    }
}
