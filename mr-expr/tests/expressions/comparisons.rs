use mr_core::key::compare_values;
use mr_core::{Batch, DataType, Value, column};
use mr_expr::{Evaluator, Expr, call};

use crate::support::{bind, check, evaluate};

#[test]
fn nan_is_greatest_and_zeros_are_equal() {
    check(&[
        ("col(double('NaN'), -0D, 1D) = col(double('NaN'), 0D, double('NaN'))", "true|true|false"),
        ("col(double('NaN'), double('Infinity')) < double('NaN')", "false|true"),
        ("col(double('NaN'), -0D, 9D) in (double('NaN'), 0D, 1D, 2D, 3D)", "true|true|false"),
    ]);
}

#[test]
fn a_bigint_compares_exactly_with_text() {
    check(&[
        (
            "col('007', '7.0', '7e0', ' 7', '7.5', 'seven') = col(7L, 7L, 7L, 7L, 7L, 7L)",
            "true|true|true|true|false|NULL",
        ),
        ("col(9007199254740993L, 9007199254740992L) = col('9007199254740992', '9007199254740992')", "false|true"),
        ("col('-0.5', '-1e-30', '1e30', 'NaN', '-Infinity') < 0L", "true|true|false|false|true"),
        ("col(9007199254740993L) > '9007199254740992.5'", "true"),
    ]);
}

#[test]
fn decimals_compare_exactly_at_any_scales() {
    let (whole, fraction) =
        ("cast(col('1e37', '0', '-1e37') as decimal(38,0))", "cast(col(0.25, 0.25, 0.25) as decimal(38,38))");
    check(&[
        (&format!("{whole} > {fraction}"), "true|false|false"),
        (&format!("{whole} = {fraction}"), "false|false|false"),
        ("col(1, 2) >= 1.5", "false|true"),
    ]);
}

#[test]
fn both_sides_of_an_equality_are_keys() {
    let values = ["col(7Y)", "col(7L)", "col(7.0)", "col(7.000)", "col(float(7))", "col(7D)", "col('7')"];
    for (a, b) in values.iter().flat_map(|a| values.map(|b| (a, b))) {
        let (equality, batch) = bind(&format!("{a} = {b}")).unwrap();
        let keys = Evaluator::new(&equality.args, &Default::default()).unwrap().evaluate(&batch).unwrap();
        assert!(compare_values(keys.column(0), 0, keys.column(1), 0).is_eq(), "{a} = {b}");
    }
}

#[test]
fn literals_take_the_type_of_the_column() {
    check(&[
        ("col(float(0.1)) = 0.1D", "true"),
        ("col(1.1, 1.2) = '1.1'", "true|false"),
        ("col(0.1, 0.0) > 1e-50", "true|false"),
        ("col(1Y) < 300", "true"),
        ("col(1, NULL) = 'null'", "false|false"),
        ("col(1, NULL) <> 'null'", "NULL|NULL"),
        ("col(cast('a' as char(3))) = 'a  '", "true"),
        ("col(cast('abc' as varchar(3))) < 'abcd'", "true"),
        ("col(timestamp '2020-01-01 00:00:00') = '2020-01-01'", "true"),
    ]);
    for sql in ["col(1Y) = 1", "'1' < col(1L)", "col(1.25) = 1", "col(1Y) in (1, 2)", "col(1) in ('1', '2')"] {
        assert!(bind(sql).unwrap().0.args.iter().all(|arg| arg.args.is_empty()), "{sql} casts its column");
    }
}

#[test]
fn null_is_unknown_except_to_the_null_safe_operator() {
    check(&[
        ("col(1, NULL, NULL, 2) <=> col(1, NULL, 0, NULL)", "true|true|false|false"),
        ("col(1, NULL) <=> NULL", "false|true"),
        ("col(1, 2, NULL) in (1, NULL)", "true|NULL|NULL"),
        ("col(1, 2, 3, 4) in (1, col(NULL, 2, NULL, 0))", "true|true|NULL|false"),
        ("col(false, true, NULL) < true", "true|false|NULL"),
    ]);
}

#[test]
fn nested_values_compare_in_order() {
    check(&[
        ("col(array(1, 2), array(1), NULL) < array(1, 1.5)", "false|true|NULL"),
        ("(col(1L, 2L), col('a', 'b')) = (2, 'b')", "false|true"),
        ("(col(1L, 2L), col('a', 'b')) in ((2, 'a'), (2, 'b'), (3, 'c'), (4, 'd'), (5, 'e'))", "false|true"),
    ]);
}

#[test]
fn strings_compare_by_their_bytes() {
    let mut random = fastrand::Rng::with_seed(1);
    let mut string = || {
        let mut bytes = vec![b'a'; random.usize(..16)];
        bytes.extend((0..random.usize(..3)).map(|_| [0, b'a', 0xFF][random.usize(..3)]));
        Value::Bytes(bytes)
    };
    let [a, b] = [(); 2].map(|()| (0..500).map(|_| string()).collect::<Vec<_>>());
    let batch = Batch::new([&a, &b].map(|values| column::from_values(values, &DataType::String)).into(), a.len());
    let left = Expr::column(0, DataType::String);
    let constant = |value: &Value| Expr::literal(value.clone(), DataType::String);
    let constants = b[..30].iter().map(|value| (constant(value), vec![value.clone(); a.len()]));
    for (right, values) in constants.chain([(Expr::column(1, DataType::String), b.clone())]) {
        for (operator, wanted) in [("<", -1), ("=", 0), (">", 1)] {
            let holds = |(a, b): (&Value, &Value)| Value::Bool(a.as_bytes().cmp(&b.as_bytes()) as i8 == wanted);
            let expr = call(operator, vec![left.clone(), right.clone()]).unwrap();
            assert_eq!(evaluate(&expr, &batch).unwrap(), a.iter().zip(&values).map(holds).collect::<Vec<_>>());
        }
    }
    let listed = call("in", [left].into_iter().chain(b[..30].iter().map(constant)).collect()).unwrap();
    let expected: Vec<_> = a.iter().map(|value| Value::Bool(b[..30].contains(value))).collect();
    assert_eq!(evaluate(&listed, &batch).unwrap(), expected);
}
