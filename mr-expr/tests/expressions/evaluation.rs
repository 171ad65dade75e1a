use mr_core::{Batch, DataType, Value, column};
use mr_expr::{Environment, Evaluator, Expr, Predicate, call, case, fold};

use crate::support::{bind, check, evaluate, run};

#[test]
fn logic_has_three_values() {
    let (a, b) = ("col(true, true, true, false, false, NULL)", "col(true, false, NULL, false, NULL, NULL)");
    check(&[
        (&format!("{a} and {b}"), "true|false|NULL|false|false|NULL"),
        (&format!("{b} and {a}"), "true|false|NULL|false|false|NULL"),
        (&format!("{b} or {a}"), "true|true|true|false|NULL|NULL"),
        (&format!("{a} and NULL"), "NULL|NULL|NULL|false|false|NULL"),
        (&format!("{b} is not false"), "true|false|true|false|true|true"),
    ]);
}

#[test]
fn what_can_fail_runs_only_where_it_is_reached() {
    let x = "col(0, 2, NULL, 5, 0)";
    check(&[
        (&format!("if({x} = 0, -1, 10 div {x})"), "-1|5|NULL|2|-1"),
        (&format!("{x} <> 0 and 10 div {x} = 5"), "false|true|NULL|false|false"),
        (&format!("{x} = 0 or 10 div {x} = 5"), "true|true|NULL|false|true"),
        (&format!("coalesce(if({x} = 0, 'zero', NULL), 10 div {x}, 'none')"), "zero|5|none|2|zero"),
        (&format!("if({x} > 0, if(10 div {x} > 2, 10 div ({x} - 5), 10 div {x}), 7)"), "7|-3|7|2|7"),
        (&format!("if({x} > 9, 1 div 0, 1)"), "1|1|1|1|1"),
        (&format!("if({x} > 0, 10 div {x} = 5, NULL)"), "NULL|true|NULL|false|NULL"),
    ]);
}

#[test]
fn an_error_names_the_expression_and_the_value() {
    check(&[
        ("7 div (col(3L, 1L) - 1)", "cannot compute `7 DIV (_col0 - 1)` where `_col0 - 1` is 0: division by zero"),
        ("require(col(true, NULL), 'id is NULL')", "id is NULL"),
    ]);
    let (expr, batch) = bind("assert_true(col(1, 2) < 2)").unwrap();
    let mut evaluator = Evaluator::new(&[expr], &Environment::default()).unwrap().with_column_names(vec!["id".into()]);
    let message = "cannot compute `assert_true(id < 2)` where `id < 2` is false: the assertion failed";
    assert_eq!(evaluator.evaluate(&batch).unwrap_err().message(), message);
}

#[test]
fn a_predicate_selects_true_rows() {
    let (expr, batch) = bind("col(1, 0, NULL, 2) > 0 and 4 div col(1, 0, NULL, 2) < 3").unwrap();
    let mut predicate = Predicate::new(&expr, &Environment::default()).unwrap();
    assert_eq!(predicate.select(&batch).unwrap().set_indices().collect::<Vec<_>>(), [3]);
    assert!(predicate.select(&batch.slice(0..0)).unwrap().is_empty());
}

#[test]
fn random_numbers_are_drawn_once_for_each_row_that_asks() {
    check(&[
        ("round(if(col(true, false, true), rand(42), 0), 3)", "0.728|0.0|0.683"),
        ("rand() = rand()", "false"),
        ("rand(42) between col(0.7, 0.7) and 0.8", "true|false"),
    ]);
    assert_eq!(run("uuid()").unwrap(), run("uuid()").unwrap(), "a rerun of a task must give the same rows");
}

#[test]
fn folding_drops_what_constants_rule_out() {
    for (sql, folded) in [
        ("col(1) > 1 + 1 and 1 < 2", "_col0 > 2"),
        ("col(1) > 1 or current_database() = ''", "true"),
        (
            "case when 1 > 2 then 1 when col(1) > 0 then 2 when true then 3 else 4 end",
            "CASE WHEN _col0 > 0 THEN 2 ELSE 3 END",
        ),
        ("coalesce(NULL, col(1), 2, col(3))", "coalesce(_col0, 2)"),
        ("col(1) + NULL", "NULL"),
        ("concat(col('a'), 'it\\'s') is null", r"concat(_col0, 'it\'s') IS NULL"),
        ("1 div 0", "1 DIV 0"),
    ] {
        let (mut expr, _) = bind(sql).unwrap();
        fold(&mut expr, &Environment::default());
        assert_eq!(expr.display(&|column| format!("_col{column}")), folded);
    }
}

#[test]
fn null_is_traced_through_strict_functions() {
    for (sql, is_null) in [
        ("col(1) + col(2) > 0", true),
        ("col(1) in (1, 2)", true),
        ("col(1) is null", false),
        ("coalesce(col(1), col(2))", false),
        ("col(1) > 0 or col(2) > 0", false),
        ("if(col(1) > 0, col(1), 0)", false),
    ] {
        assert_eq!(bind(sql).unwrap().0.is_null_when(&|column| column == 0), is_null, "{sql}");
    }
}

#[test]
fn long_lists_and_chains_stay_flat() {
    let (rows, x) = (300, Expr::column(0, DataType::Int));
    let batch = Batch::new(vec![column::ints((0..rows).collect(), None)], rows as usize);
    let evens = || (0..10_000).rev().map(|half| Expr::literal(Value::Int(2 * half), DataType::Int));
    let equals = |item| call("=", vec![x.clone(), item]).unwrap();
    let listed = call("in", [x.clone()].into_iter().chain(evens()).collect()).unwrap();
    let cases = case(evens().map(|item| (equals(item), Expr::boolean(true))).collect(), Some(Expr::boolean(false)));
    for expr in [listed, Expr::or(evens().map(equals)), cases.unwrap()] {
        let expected: Vec<_> = (0..rows).map(|row| Value::Bool(row % 2 == 0)).collect();
        assert_eq!(evaluate(&expr, &batch).unwrap(), expected);
    }
}
