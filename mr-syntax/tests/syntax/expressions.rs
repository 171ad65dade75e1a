use mr_syntax::ast::{ExprKind, FrameBound, IntervalUnit, Literal, TypeKind};
use mr_syntax::{parse_expr, parse_type};

use crate::assert_same;

fn kind(text: &str) -> ExprKind {
    parse_expr(text).unwrap().kind
}

#[test]
fn operators_bind_as_in_hive() {
    let pairs = [
        ("a or b and not c = d", "a or (b and (not (c = d)))"),
        ("a = b < c", "a = (b < c)"),
        ("a - b - c * d ^ e", "(a - b) - (c * (d ^ e))"),
        ("a | b & c || d + e", "a | (b & (c || (d + e)))"),
        ("-a.b[0] div 2", "(-((a.b)[0])) div 2"),
        ("a between 1 and 2 and b", "(a between 1 and 2) and b"),
        ("a = b is null", "a = (b is null)"),
        ("a || b is null", "a || (b is null)"),
        ("a + b is null", "(a + b) is null"),
        ("not a in (1) or b", "(not (a in (1))) or b"),
        ("((select 1) + 2)", "(select 1) + 2"),
    ];
    assert_same(parse_expr, &pairs);
}

#[test]
fn spellings_share_a_node() {
    let pairs = [
        ("A == b", "a = B"),
        ("a != b", "a <> b"),
        ("!a", "not a"),
        ("a not regexp b", "not a rlike b"),
        ("a not between 1 and 2", "not a between 1 and 2"),
        ("a is distinct from b", "not a <=> b"),
        ("a is not distinct from b", "a <=> b"),
        ("a is not true", "isnottrue(a)"),
        ("a || b || c", "concat(a, b, c)"),
        ("a like any ('x', 'y')", "likeany(a, 'x', 'y')"),
        ("(a, b) in ((1, 2))", "struct(a, b) in (struct(1, 2))"),
        ("extract(week from d)", "weekofyear(d)"),
        ("floor(t to hours)", "floor_hour(t)"),
        ("bigint(a)", "cast(a as bigint)"),
        ("current_date", "current_date()"),
        ("3 days", "interval (3) day"),
        ("('3') day", "interval '3' days"),
        ("interval -1 month", "interval (-1) month"),
        ("count(all a)", "count(a)"),
        ("lag(a ignore nulls) over w", "lag(a) ignore nulls over (w)"),
        ("f() over (cluster by a)", "f() over (partition by a order by a asc nulls first)"),
        ("f() over (distribute by (a, b) sort by c desc)", "f() over (partition by a, b order by c desc nulls last)"),
        ("f() over (rows 2 preceding)", "f() over (rows between 2 preceding and current row)"),
        ("a /* x /* y */ z */ + -- w\n b", "a + b"),
    ];
    assert_same(parse_expr, &pairs);
}

#[test]
fn numbers_get_the_narrowest_type() {
    let decimal = |digits: &str| Literal::Decimal(digits.into());
    for (text, value) in [
        ("2147483647", Literal::Int(i32::MAX)),
        ("2147483648", Literal::BigInt(1 << 31)),
        ("9223372036854775808", decimal("9223372036854775808")),
        (&format!("1{}", "0".repeat(38)), Literal::Double(1e38)),
        ("1Y", Literal::TinyInt(1)),
        ("-128Y", Literal::TinyInt(-128)),
        ("1S", Literal::SmallInt(1)),
        ("1L", Literal::BigInt(1)),
        ("1.50", decimal("1.50")),
        (".5", decimal(".5")),
        ("1e3BD", decimal("1e3")),
        ("1e-2", Literal::Double(0.01)),
        ("1.5D", Literal::Double(1.5)),
    ] {
        assert_eq!(kind(text), ExprKind::Literal(value), "{text}");
    }
}

#[test]
fn strings_decode_as_in_hive() {
    for (text, value) in [
        (r"'a\tb\n\\\'\Z'", "a\tb\n\\'\x1a"),
        (r"'\001\177\0x\200'", "\x01\x7f\0x200"),
        (r"'\%\_\d\;\é'", r"\%\_d;é"),
        (r"'\u4e2d\uD83D\uDE00\uD83D'", "中😀?"),
        (r#"'it''s' " 'x'""#, "its 'x'"),
        ("_UTF-8 0xE4B8AD", "中"),
        ("_gbk 0xD6D0", "中"),
        ("_latin1 0x80", "\u{80}"),
    ] {
        assert_eq!(kind(text), ExprKind::Literal(Literal::String(value.into())), "{text}");
    }
}

#[test]
fn names_lose_their_case_and_backticks() {
    for (text, name) in
        [("2013_Logs", "2013_logs"), ("1days", "1days"), ("_c0", "_c0"), ("`用户 ``A`", "用户 `a"), ("date", "date")]
    {
        assert!(matches!(kind(text), ExprKind::Name(ident) if ident.name == name), "{text}");
    }
    assert!(matches!(kind("t.1st"), ExprKind::Field { name, .. } if name.name == "1st"));
}

#[test]
fn spans_cover_operands_and_name_operators() {
    let text = "(a + 1) * f(é, 2) is not null";
    let ExprKind::Call(test) = kind(text) else { panic!() };
    let ExprKind::Call(product) = &test.args[0].kind else { panic!() };
    let spans = [test.name.span, product.name.span, product.args[0].span, product.args[1].span];
    assert_eq!(spans.map(|span| &text[span.range()]), ["is not null", "*", "(a + 1)", "f(é, 2)"]);
}

#[test]
fn intervals_and_frames_keep_their_units() {
    assert!(matches!(kind("interval '1-2' year to month"), ExprKind::Interval { unit: IntervalUnit::YearToMonth, .. }));
    assert!(matches!(kind("'1 2:3:4' day to second"), ExprKind::Interval { unit: IntervalUnit::DayToSecond, .. }));
    let ExprKind::Call(call) = kind("sum(a) over (range between 3 following and unbounded following)") else {
        panic!()
    };
    let frame = call.over.unwrap().frame.unwrap();
    assert_eq!((frame.start, frame.end), (FrameBound::Following(3), FrameBound::UnboundedFollowing));
}

#[test]
fn types_have_several_spellings() {
    let pairs = [
        ("numeric", "decimal(10, 0)"),
        ("map<integer,array<double precision>>", "MAP<INT, ARRAY<DOUBLE> >"),
        ("struct<`from`:dec(5) comment 'x'>", "struct<from:decimal(5,0)>"),
        ("timestamp with local time zone", "timestamplocaltz"),
    ];
    assert_same(parse_type, &pairs);
    assert_eq!(parse_type("varchar(65535)").unwrap().kind, TypeKind::Varchar(u16::MAX));
}
