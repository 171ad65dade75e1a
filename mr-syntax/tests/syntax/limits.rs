//! Huge and broken input.

use mr_syntax::ast::{ExprKind, QueryBody};
use mr_syntax::{
    Command, MAX_NESTING, MAX_TREE_HEIGHT, parse_command, parse_expr, parse_query, parse_statement, split_script,
};

use crate::statements::SPELLINGS;

fn chain(item: &str, separator: &str, count: usize) -> String {
    vec![item; count].join(separator)
}

#[test]
fn long_lists_are_flat() {
    const COUNT: usize = 10_000;
    let expr = |text: String| parse_expr(&text).unwrap().kind;
    assert!(matches!(expr(chain("a = 1", " or ", COUNT)), ExprKind::Or(items) if items.len() == COUNT));
    assert!(
        matches!(expr(format!("a in ({})", chain("1", ",", COUNT))), ExprKind::InList { list, .. } if list.len() == COUNT)
    );
    let body = |text: String| parse_query(&text).unwrap().body;
    let union = body(chain("select 1", " union all ", COUNT));
    assert!(matches!(union, QueryBody::SetOperation { operands, .. } if operands.len() == COUNT));
    let QueryBody::Select(select) = body(format!("select 1 from {}", chain("t", " join ", COUNT))) else { panic!() };
    assert_eq!(select.from.unwrap().joins.len(), COUNT - 1);
}

#[test]
fn operator_chains_are_bounded_by_the_height_of_the_tree() {
    let sum = |terms| chain("a", " + ", terms);
    assert!(parse_expr(&sum(1000)).is_ok());
    assert!(parse_expr(&format!("f({0}, {0}) + ({0})", sum(1000))).is_ok());
    for text in [
        sum(MAX_TREE_HEIGHT + 1),
        format!("({0}) + {0}", sum(600)),
        format!("(select {0}) + {0}", sum(600)),
        chain("a", ".", 2000),
        format!("({})", chain("select 1 union select 2", " except ", 200)),
    ] {
        assert!(parse_expr(&text).unwrap_err().message.contains("levels deep"));
    }
}

#[test]
fn nesting_is_bounded_within_a_main_threads_stack() {
    std::thread::Builder::new().stack_size(8 << 20).spawn(nest_every_rule).unwrap().join().unwrap();
}

fn nest_every_rule() {
    let every_binding = "a or a and a = a < a | a & a || a + a * a ^ (";
    assert!(parse_expr(&every_binding.repeat(MAX_NESTING)).unwrap_err().message.contains("levels deep"));
    for (head, open, core, close) in [
        ("select ", "(", "1", ")"),
        ("select ", "f(", "1", ")"),
        ("select ", "not ", "a", ""),
        ("select ", "case when a then 1 else ", "2", " end"),
        ("select ", "a or b and c = (", "1", ")"),
        ("select ", "f() over (order by ", "a", ")"),
        ("select ", "(select ", "1", ")"),
        ("select ", "1 from t where a in (select ", "1", ")"),
        ("select ", "1 from t join u on exists (select ", "1", ")"),
        ("", "(", "select 1", ")"),
        ("", "select * from (", "select 1", ") t"),
        ("", "from (", "select 1", ") t select *"),
        ("", "with c as (", "select 1", ") select 1"),
        ("select * from ", "(", "t", " join u)"),
        ("alter table t add column a ", "struct<a:", "int", ">"),
    ] {
        let nested = |depth| parse_statement(&format!("{head}{}{core}{}", open.repeat(depth), close.repeat(depth)));
        assert!(nested(MAX_NESTING / 2 - 2).is_ok(), "{open}");
        assert!(nested(MAX_NESTING * 10).unwrap_err().message.contains("nests more than"), "{open}");
    }
}

#[test]
fn copied_keys_cannot_double_the_tree() {
    let text = format!("{}1{}", "f() over (cluster by ".repeat(60), ")".repeat(60));
    assert!(parse_expr(&text).unwrap_err().message.contains("cannot hold another"));
}

#[test]
fn fuzz_scripts_give_a_tree_or_a_placed_error() {
    mr_fuzz::seeds().for_each(parse_mutated_scripts);
}

fn parse_mutated_scripts(seed: u64) {
    let mut seeds: Vec<_> = SPELLINGS.iter().flat_map(|&(left, right)| [left, right]).collect();
    seeds.extend([
        r"select case a when 1.5e3 then '\u4e2d\001' else _utf8 0x41 end, floor(b to day), interval '1' day",
        "select sum(a) over (partition by b rows between 1 preceding and current row), cast(c as map<int,char(3)>)",
        r"set a=${v}\;b -- c; add file 'x y' z; !ls 'é'; select '${v}', ${v}",
    ]);
    let noise =
        ["(", ")", ",", "'", "`", "\\", ";", ".", "中", "，", "/*", "*/", "--", "${v}", "${", " ", "0", "_", "!"];
    let mut random = fastrand::Rng::with_seed(seed);
    for _ in 0..10_000 {
        let mut script = random.choice(&seeds).unwrap().to_string();
        for _ in 0..random.usize(1..4) {
            let start = script.floor_char_boundary(random.usize(..=script.len()));
            let end = script.floor_char_boundary(start + random.usize(..8));
            let words: Vec<_> = random.choice(&seeds).unwrap().split_inclusive(' ').collect();
            let patch = if random.bool() { random.choice(noise) } else { random.choice(words) };
            script.replace_range(start..end, patch.unwrap());
        }
        for piece in split_script(&script) {
            assert!(script[piece.offset..].starts_with(piece.text), "{script}");
            let span = match parse_command(piece.text, &|name| (name == "v").then(|| "é (".to_owned())) {
                Ok(Command::Sql(sql)) => parse_statement(&sql.text).err().map(|error| sql.original_span(error.span)),
                other => other.err().map(|error| error.span),
            };
            assert!(span.is_none_or(|span| piece.text.get(span.range()).is_some()), "{script}");
        }
    }
}
