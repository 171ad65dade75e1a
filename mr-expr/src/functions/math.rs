//! Mathematics, mostly on doubles. An argument outside a function's domain gives NULL.

use std::f64::consts::{E, LN_2, PI};

use arrow_buffer::i256;
use mr_core::DataType::{self, *};
use mr_core::{Error, Layout, Result, Value};

use super::arithmetic::{coerce_to_number, unary};
use crate::cast::wrapper;
use crate::declare::rows::in_128_bits;
use crate::declare::{Call, Kernel, Registry};
use crate::{Environment, Expr, decimal, kernel, rows};

pub fn declare(registry: &mut Registry) {
    declare_signs(registry);
    declare_powers(registry);
    declare_angles(registry);
    registry
        .add(&["factorial"], "factorial(n)", "The product of 1 to `n`, for `n` from 0 to 20.")
        .examples(&[("factorial(5)", "120"), ("factorial(21)", "NULL")])
        .rows(rows!(|n: i32| -> Option<i64> { (0..=20).contains(&n).then(|| (1..=i64::from(n)).product()) }));
    registry
        .add(
            &["rand"],
            "rand([seed])",
            "A random number from 0 up to 1. With a seed, each task draws the sequence that Java's Random gives.",
        )
        .examples(&[("rand(42)", "0.7275636800328681"), ("rand() < 1", "true")])
        .varies()
        .sees_nulls()
        .resolve(|mut call| {
            call.arity(0..=1)?;
            call.coerce_all(&BigInt)?;
            call.returns(Double)
        })
        .prepare_with_environment(prepare_rand);
    registry
        .add(
            &["width_bucket"],
            "width_bucket(a, from, to, count)",
            "Which of `count` equal ranges between `from` and `to` holds `a`, from 1. Before them is 0, and after \
             them is `count + 1`.",
        )
        .examples(&[("width_bucket(35, 0, 100, 10)", "4"), ("width_bucket(-1.5, 10, 0, 5)", "6")])
        .can_fail()
        .resolve(resolve_width_bucket)
        .prepare(prepare_width_bucket);
}

fn declare_signs(registry: &mut Registry) {
    registry
        .add(&["abs"], "abs(a)", "The absolute value.")
        .examples(&[("abs(-3)", "3"), ("abs(-128Y)", "128"), ("abs('-1.5')", "1.5")])
        .cheap()
        .resolve(|mut call| {
            call.arity(1..=1)?;
            let data_type = match coerce_to_number(&mut call, 0)? {
                TinyInt | SmallInt => Int,
                Float => Double,
                same => same,
            };
            call.returns(data_type)
        })
        .prepare(|call| {
            let wrap = wrapper(&call.data_type);
            Ok(match call.data_type.layout() {
                Layout::Int => unary(move |a: i64| wrap(a.wrapping_abs())),
                Layout::Float => unary(f64::abs),
                _ => unary(i128::wrapping_abs),
            })
        });
    registry
        .add(&["sign"], "sign(a)", "-1, 0 or 1: an integer for a decimal, and otherwise a double.")
        .examples(&[("sign(-7)", "-1.0"), ("sign(0.5)", "1")])
        .cheap()
        .resolve(|mut call| {
            call.arity(1..=1)?;
            if call.data_type(0).is_decimal() {
                return call.returns(Int);
            }
            call.coerce_all(&Double)?;
            call.returns(Double)
        })
        .prepare(|call| {
            Ok(match call.data_type {
                Int => in_128_bits(call, unary(|a: i128| a.signum() as i64)),
                _ => unary(|a: f64| f64::from(2 * i8::from(a > 0.0) - i8::from(a != 0.0))),
            })
        });
}

fn declare_powers(registry: &mut Registry) {
    registry
        .add(&["pow", "power"], "pow(a, b)", "`a` to the power `b`.")
        .examples(&[("pow(2, 10)", "1024.0"), ("power(4, -0.5)", "0.5")])
        .rows(rows!(|a: f64, b: f64| -> f64 {
            match b {
                2.0 => a * a,
                // Here Java differs from C.
                _ if a.abs() == 1.0 && !b.is_finite() => f64::NAN,
                _ => a.powf(b),
            }
        }));
    registry
        .add(&["sqrt"], "sqrt(a)", "The square root.")
        .examples(&[("sqrt(2.25)", "1.5"), ("sqrt(-1)", "NULL")])
        .rows(rows!(|a: f64| -> Option<f64> { if a < 0.0 { None } else { Some(a.sqrt()) } }));
    registry
        .add(&["cbrt"], "cbrt(a)", "The cube root.")
        .examples(&[("cbrt(-27)", "-3.0")])
        .rows(rows!(|a: f64| -> f64 { a.cbrt() }));
    registry
        .add(&["e"], "e()", "The base of natural logarithms.")
        .examples(&[("e()", "2.718281828459045")])
        .resolve(constant(E));
    registry
        .add(&["exp"], "exp(a)", "e to the power `a`.")
        .examples(&[("exp(0)", "1.0")])
        .rows(rows!(|a: f64| -> f64 { a.exp() }));
    registry
        .add(&["ln"], "ln(a)", "The natural logarithm.")
        .examples(&[("ln(e())", "1.0"), ("ln(0)", "NULL")])
        .rows(rows!(|a: f64| -> Option<f64> { above(0.0, a).map(f64::ln) }));
    registry
        .add(&["log2"], "log2(a)", "The logarithm to base 2.")
        .examples(&[("log2(1024)", "10.0")])
        .rows(rows!(|a: f64| -> Option<f64> { Some(above(0.0, a)?.ln() / LN_2) }));
    registry
        .add(&["log10"], "log10(a)", "The logarithm to base 10.")
        .examples(&[("log10(100)", "2.0")])
        .rows(rows!(|a: f64| -> Option<f64> { above(0.0, a).map(f64::log10) }));
    registry
        .add(&["log"], "log([base, ]a)", "The logarithm to a base above 1, or else the natural one.")
        .examples(&[("log(3, 9)", "2.0"), ("log(1)", "0.0"), ("log(1, 5)", "NULL")])
        .rows(rows!(|base: f64, a: f64| -> Option<f64> { Some(above(0.0, a)?.ln() / above(1.0, base)?.ln()) }))
        .resolve(|mut call| {
            call.arity(1..=2)?;
            call.coerce_all(&Double)?;
            if call.args.len() == 1 { crate::call("ln", call.args) } else { call.returns(Double) }
        });
}

fn declare_angles(registry: &mut Registry) {
    registry
        .add(&["pi"], "pi()", "Half a turn, in radians.")
        .examples(&[("pi()", "3.141592653589793")])
        .resolve(constant(PI));
    registry
        .add(&["degrees"], "degrees(radians)", "An angle in degrees.")
        .examples(&[("degrees(pi())", "180.0")])
        .rows(rows!(|radians: f64| -> f64 { radians * 180.0 / PI }));
    registry
        .add(&["radians"], "radians(degrees)", "An angle in radians.")
        .examples(&[("radians(90)", "1.5707963267948966")])
        .rows(rows!(|degrees: f64| -> f64 { degrees / 180.0 * PI }));
    registry
        .add(&["sin"], "sin(radians)", "The sine.")
        .examples(&[("sin(pi() / 2)", "1.0")])
        .rows(rows!(|a: f64| -> f64 { a.sin() }));
    registry
        .add(&["cos"], "cos(radians)", "The cosine.")
        .examples(&[("cos(pi())", "-1.0")])
        .rows(rows!(|a: f64| -> f64 { a.cos() }));
    registry
        .add(&["tan"], "tan(radians)", "The tangent.")
        .examples(&[("tan(0)", "0.0")])
        .rows(rows!(|a: f64| -> f64 { a.tan() }));
    registry
        .add(&["asin"], "asin(a)", "The angle whose sine is `a`, in radians.")
        .examples(&[("asin(1)", "1.5707963267948966"), ("asin(2)", "NULL")])
        .rows(rows!(|a: f64| -> Option<f64> { if a.abs() > 1.0 { None } else { Some(a.asin()) } }));
    registry
        .add(&["acos"], "acos(a)", "The angle whose cosine is `a`, in radians.")
        .examples(&[("acos(1)", "0.0"), ("acos(2)", "NULL")])
        .rows(rows!(|a: f64| -> Option<f64> { if a.abs() > 1.0 { None } else { Some(a.acos()) } }));
    registry
        .add(&["atan"], "atan(a)", "The angle whose tangent is `a`, in radians.")
        .examples(&[("atan(1)", "0.7853981633974483")])
        .rows(rows!(|a: f64| -> f64 { a.atan() }));
}

fn constant(value: f64) -> impl Fn(Call) -> Result<Expr> {
    move |call| call.into_args().map(|[]| Expr::literal(Value::Float(value), Double))
}

/// NaN passes, and so comes out as NaN.
fn above(bound: f64, value: f64) -> Option<f64> {
    if value <= bound { None } else { Some(value) }
}

fn prepare_rand(call: &Expr, environment: &Environment) -> Result<Kernel> {
    if call.args.is_empty() {
        let mut random = fastrand::Rng::with_seed(environment.seed);
        return Ok(kernel!(|| -> f64 { random.f64() }));
    }
    // As in Hive, the first row's seed is the only one that counts.
    let mut random = None;
    Ok(kernel!(|seed: Option<i64>| -> f64 {
        random.get_or_insert_with(|| mr_java::Random::new(seed.unwrap_or(0))).next_double()
    }))
}

fn resolve_width_bucket(mut call: Call) -> Result<Expr> {
    call.arity(4..=4)?;
    for position in 0..3 {
        if *call.data_type(position) != Void {
            coerce_to_number(&mut call, position)?;
        }
    }
    let common = match decimal::shape(&call.unify(0..3)?) {
        Some((precision, scale)) => Decimal { precision, scale },
        None => Double,
    };
    call.coerce_each(&[common.clone(), common.clone(), common, Int])?;
    call.returns(Int)
}

fn prepare_width_bucket(call: &Expr) -> Result<Kernel> {
    let kernel = match call.args[0].data_type {
        DataType::Double => kernel!(|a: f64, from: f64, to: f64, count: i32| -> Result<i32> {
            width_bucket([a, from, to], count, || (f64::from(count) * (a - from) / (to - from)) as i32)
        }),
        _ => kernel!(|a: i128, from: i128, to: i128, count: i32| -> Result<i32> {
            let narrow =
                || Some((decimal::checked_multiply(a.checked_sub(from)?, count.into())?, to.checked_sub(from)?));
            let wide = || {
                let [a, from, to, count] = [a, from, to, count.into()].map(i256::from_i128);
                (count * (a - from) / (to - from)).as_i128()
            };
            width_bucket([a, from, to], count, || narrow().map_or_else(wide, |(a, b)| decimal::divide(a, b).0) as i32)
        }),
    };
    Ok(in_128_bits(call, kernel))
}

/// `ranges_before` is asked only for a value between the ends.
fn width_bucket<T: PartialOrd>([a, from, to]: [T; 3], count: i32, ranges_before: impl Fn() -> i32) -> Result<i32> {
    if count <= 0 || from == to {
        return Err(Error::data("the count must be above 0, and the two ends must differ"));
    }
    let (is_before, is_after) = if from < to { (a < from, a >= to) } else { (a > from, a <= to) };
    Ok(match (is_before, is_after) {
        (true, _) => 0,
        (_, true) => count.wrapping_add(1),
        _ => ranges_before().wrapping_add(1),
    })
}
