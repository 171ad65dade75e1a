//! Hiding the characters of a string, the digits of an integer or the parts of a date.

use std::ops::Range;

use mr_core::DataType::{self, Char, Int, String, Varchar};
use mr_core::{Result, Value};
use mr_java::calendar::{civil_from_days, days_from_lenient};

use super::strings::padded;
use crate::cast::wrapper;
use crate::declare::{Call, Date, Function, Kernel, Registry};
use crate::{Expr, call, cast, kernel, utf8};

/// As an argument, this leaves its kind of character or its part of a date as it is.
const UNMASKED: i64 = -1;

pub fn declare(registry: &mut Registry) {
    registry
        .add(
            &["mask"],
            "mask(a[, upper, lower, digit, other, number, day, month, year])",
            "Hides a value. By default capitals become X, small letters x and digits n, an integer's digits become 1, and a \
             date the first day of year 1. The constants after `a` choose otherwise, and -1 leaves that part. `month` counts \
             from 0. Other types become NULL.",
        )
        .examples(&[("mask('Ab-12')", "Xx-nn"), ("mask('Ab-12', -1, '*', '#', '_')", "A*_##"), ("mask(-905)", "-111"), ("mask(date '2016-04-20')", "0001-01-01")])
        .masks(false, |length, _| 0..length);
    registry
        .add(
            &["mask_first_n"],
            "mask_first_n(a[, n, …])",
            "Like `mask`, for the first `n` characters. The default is 4.",
        )
        .examples(&[("mask_first_n('1234-5678')", "nnnn-5678")])
        .masks(true, |_, n| 0..n);
    registry
        .add(&["mask_last_n"], "mask_last_n(a[, n, …])", "Like `mask`, for the last `n` characters. The default is 4.")
        .examples(&[("mask_last_n(987654, 2)", "987611")])
        .masks(true, |length, n| length.saturating_sub(n)..length);
    registry
        .add(
            &["mask_show_first_n"],
            "mask_show_first_n(a[, n, …])",
            "Like `mask`, for all but the first `n` characters.",
        )
        .examples(&[("mask_show_first_n('Beehive', 3)", "Beexxxx")])
        .masks(true, |length, n| n..length);
    registry
        .add(&["mask_show_last_n"], "mask_show_last_n(a[, n, …])", "Like `mask`, for all but the last `n` characters.")
        .examples(&[("mask_show_last_n('1234-5678')", "nnnn-5678")])
        .masks(true, |length, n| 0..length.saturating_sub(n));
    registry
        .add(&["mask_hash"], "mask_hash(text)", "The SHA-256 digest of a string. Other types become NULL.")
        .examples(&[("mask_hash('a') = sha2('a', 256)", "true"), ("mask_hash(1)", "NULL")])
        .resolve(|mask| match mask.into_args()? {
            [text] if text.data_type.is_text() => {
                on_text(text, |text| call("sha2", vec![text, Expr::literal(Value::Int(256), Int)]))
            }
            [other] => Ok(Expr::null(other.data_type)),
        });
}

/// The positions to hide, given the length and the argument `n`.
type Hidden = fn(usize, usize) -> Range<usize>;

impl Function {
    fn masks(&mut self, takes_count: bool, hidden: Hidden) {
        self.sees_nulls().resolve(resolve).prepare(move |call| prepare(call, takes_count, hidden));
    }
}

fn resolve(mut call: Call) -> Result<Expr> {
    call.arity(1..=10)?;
    (1..call.args.len()).try_for_each(|position| call.constant(position).map(drop))?;
    match call.data_type(0).clone() {
        text if text.is_text() => on_text(call.args.remove(0), |text| {
            call.args.insert(0, text);
            call.returns(String)
        }),
        same if same.is_integer() || same == DataType::Date => call.returns(same),
        other => Ok(Expr::null(other)),
    }
}

/// Hive hides a CHAR with its padding, and makes the result the widest CHAR or VARCHAR.
fn on_text(text: Expr, hide: impl FnOnce(Expr) -> Result<Expr>) -> Result<Expr> {
    let result = match text.data_type {
        Char(_) => Char(255),
        Varchar(_) => Varchar(65_535),
        _ => String,
    };
    cast(hide(padded(text)?)?, &result)
}

fn prepare(call: &Expr, takes_count: bool, hidden: Hidden) -> Result<Kernel> {
    let (count, options) = call.args[1..].split_at(usize::from(takes_count).min(call.args.len() - 1));
    let number = |option: Option<&Expr>| cast(option?.clone(), &Int).ok()?.as_literal()?.as_int();
    let count = number(count.first()).unwrap_or(4).max(0) as usize;
    Ok(match call.data_type {
        String => {
            let defaults = [Some('X'), Some('x'), Some('n'), None];
            let [upper, lower, digit, other] = std::array::from_fn(|at| character(options.get(at), defaults[at]));
            kernel!(|out, text: &[u8]| {
                let hidden = hidden(utf8::decoded(text).count(), count);
                for (position, (character, bytes)) in utf8::decoded(text).enumerate() {
                    let mask = match character {
                        _ if !hidden.contains(&position) => None,
                        _ if character.is_uppercase() => upper,
                        _ if character.is_lowercase() => lower,
                        _ if character.is_numeric() => digit,
                        _ => other,
                    };
                    match mask {
                        Some(mask) => utf8::push(mask, out),
                        None => out.extend_from_slice(bytes),
                    }
                }
            })
        }
        DataType::Date => {
            let part = |at, valid: Range<i64>, default| match number(options.get(at)) {
                Some(UNMASKED) => None,
                given => Some(given.filter(|given| valid.contains(given)).unwrap_or(default)),
            };
            let (day, month, year) = (part(5, 1..32, 1), part(6, 0..12, 0), part(7, 1..10_000, 1));
            kernel!(|date: Date| -> Date {
                let (own_year, own_month, own_day) = civil_from_days(date.0);
                let month = month.map_or(own_month.into(), |month| month + 1);
                Date(days_from_lenient(year.unwrap_or(own_year), month, day.unwrap_or(own_day.into())))
            })
        }
        _ => {
            let mask = number(options.get(4)).filter(|digit| (0..=9).contains(digit)).unwrap_or(1);
            let wrap = wrapper(&call.data_type);
            kernel!(|value: i64| -> i64 {
                let length = value.unsigned_abs().checked_ilog10().map_or(0, |log| log as usize + 1);
                let hidden = hidden(length, count);
                let own = |position| (value / 10i64.pow((length - 1 - position) as u32) % 10).abs();
                let digits = (0..length).map(|position| if hidden.contains(&position) { mask } else { own(position) });
                wrap(
                    digits
                        .fold(0i64, |sum, digit| sum.wrapping_mul(10).wrapping_add(digit))
                        .wrapping_mul(value.signum()),
                )
            })
        }
    })
}

/// The first character of a string, or the one with an integer's code.
fn character(option: Option<&Expr>, default: Option<char>) -> Option<char> {
    match option.filter(|option| !option.data_type.is_decimal()).and_then(Expr::as_literal) {
        Some(Value::Int(UNMASKED)) => None,
        Some(&Value::Int(code)) => char::from_u32(code as u32).or(default),
        Some(Value::Bytes(text)) => utf8::decoded(text).next().map(|(first, _)| first).or(default),
        _ => default,
    }
}
