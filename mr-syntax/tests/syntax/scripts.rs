use mr_syntax::{Command, Span, is_complete, parse_command, split_script, substitute};

fn lookup(name: &str) -> Option<String> {
    let value = match name {
        "day" => "2013-10-11",
        "which" => "day",
        "flag" => "a --b",
        "empty" => "",
        "loop" => "${loop}",
        "bomb" => &"${bomb}".repeat(1000),
        _ => return None,
    };
    Some(value.to_owned())
}

#[test]
fn scripts_split_at_bare_semicolons() {
    let cases: &[(&str, &[&str])] = &[
        ("\u{feff}-- it's; a comment\r\nselect 1 ;; /* ; */ select 2", &["select 1", "select 2"]),
        (r#"select 'x"y', ";\"", `a;b`; use d;"#, &[r#"select 'x"y', ";\"", `a;b`"#, "use d"]),
        ("select 1 -- one; two\n, 2; -- the end", &["select 1 -- one; two\n, 2"]),
        (r"select '\\'; set a=b\;c; use d", &[r"select '\\'", r"set a=b\;c", "use d"]),
        ("dfs -ls /logs/*; !ls --all; set a=b --c;\nquit", &["dfs -ls /logs/*", "!ls --all", "set a=b --c", "quit"]),
        ("#!/usr/bin/env skep\nselect 'open; use d", &["select 'open; use d"]),
    ];
    for &(script, expected) in cases {
        let pieces = split_script(script);
        assert_eq!(pieces.iter().map(|piece| piece.text).collect::<Vec<_>>(), expected);
        assert!(pieces.iter().all(|piece| script[piece.offset..].starts_with(piece.text)));
    }
}

#[test]
fn shell_input_is_complete_at_its_last_semicolon() {
    for input in ["", "-- note", "select 1;", "select 1; -- done\n"] {
        assert!(is_complete(input), "{input}");
    }
    for input in ["select 1", "select ';", "select 1; select", "select 1 -- ;", "/* ;", r"set a=b\;"] {
        assert!(!is_complete(input), "{input}");
    }
}

#[test]
fn commands_bypass_the_sql_parser() {
    let set = |name: &str, value: &str| Command::Set { name: name.into(), value: value.into() };
    for (text, command) in [
        ("SET hivevar:d = '${day}'", set("hivevar:d", "'2013-10-11'")),
        ("set a=${flag} -- why\n", set("a", "a --b")),
        (r"set a=x=1\;y", set("a", "x=1;y")),
        ("set role=", set("role", "")),
        ("set time zone UTC", set("hive.local.time.zone", "UTC")),
        ("set hive.map.aggr", Command::ShowSetting("hive.map.aggr".into())),
        ("set -v", Command::ListSettings { all: true }),
        ("reset -d a b", Command::Reset { names: vec!["a".into(), "b".into()], to_defaults: true }),
        ("source ../my jobs/a.hql", Command::Source("../my jobs/a.hql".into())),
        ("add files a.py 'b c.py'", Command::AddFiles(vec!["a.py".into(), "b c.py".into()])),
        ("delete file", Command::DeleteFiles(Vec::new())),
        ("! ls --all ${day}", Command::Shell("ls --all 2013-10-11".into())),
        ("dfs -ls /a/*", Command::Dfs(vec!["-ls".into(), "/a/*".into()])),
        ("dfs --ignore-fail-on-non-empty --why", Command::Dfs(vec!["--ignore-fail-on-non-empty".into()])),
        ("EXIT", Command::Quit),
    ] {
        assert_eq!(parse_command(text, &lookup), Ok(command), "{text}");
    }
    for text in ["delete from t", "set role admin", "settle"] {
        assert!(matches!(parse_command(text, &lookup), Ok(Command::Sql(_))), "{text}");
    }
    assert_eq!(parse_command("add jar a.jar", &lookup), Ok(Command::AddJars(vec!["a.jar".into()])));
}

#[test]
fn a_command_that_lacks_its_semicolon_is_refused() {
    for text in ["dfs -rm -r a\nselect * from t", "dfs -rm a select * from t", "add file a\nuse b", "!ls\ndrop table t"]
    {
        assert!(parse_command(text, &lookup).unwrap_err().message.starts_with("the command takes in the "), "{text}");
    }
    for text in ["dfs -rm -r\n a\n load", "add files\n select.py\n b", "!echo select 1", "dfs -cp source use"] {
        assert!(parse_command(text, &lookup).is_ok(), "{text}");
    }
}

#[test]
fn variables_nest_and_unknown_ones_stay() {
    assert_eq!(
        substitute("'${${which}}' ${nope} ${ day} $day", &lookup).unwrap().text,
        "'2013-10-11' ${nope} ${ day} $day"
    );
}

#[test]
fn spans_map_back_through_variables() {
    let text = "a ${${which}} b${empty} c";
    let expanded = substitute(text, &lookup).unwrap();
    for (part, original) in [("a", "a"), ("10", "${${which}}"), ("b", "b"), ("c", "c"), ("11 b", "${${which}} b")] {
        let start = expanded.text.find(part).unwrap();
        assert_eq!(&text[expanded.original_span(Span::new(start, start + part.len())).range()], original);
    }
}

#[test]
fn runaway_variables_are_errors() {
    for (text, words) in [("x ${loop}", "more than 40 deep"), ("x ${bomb}", "more than 16 MiB")] {
        let error = substitute(text, &lookup).unwrap_err();
        assert!(error.message.contains(words), "{error}");
        assert_eq!(error.span, Span::new(2, 9));
    }
}
