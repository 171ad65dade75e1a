//! What a cast between two primitive types can lose, and how to find the rows in which it did.

use arrow_array::Array;
use mr_core::DataType::{self, *};
use mr_core::column::BooleanBuffer;
use mr_core::text::{self, NANOS_PER_DAY, has_digits_past, split_exponent};
use mr_core::{Column, ColumnExt, Layout, by_width};
use mr_java::number::trim;

use super::{find, through};
use crate::decimal;
use crate::loops::{Native, test, test_zip};

#[derive(Clone, Copy, PartialEq)]
pub enum Loss {
    /// A number is out of the type's range.
    Overflow,
    BecameNull,
    Fraction,
    Rounded,
    Cut,
    PartOfTime,
    /// Something that is no truth value was taken for one.
    Truth,
    /// Keys of a map became equal.
    Entries,
}

/// Takes a column and its cast. What it says of NULL rows, or of those that an earlier check found, does not count.
type Search = Box<dyn Fn(&Column, &Column) -> BooleanBuffer + Send>;

pub type Check = (Loss, Search);

fn check(loss: Loss, search: impl Fn(&Column, &Column) -> BooleanBuffer + Send + 'static) -> Check {
    (loss, Box::new(search))
}

/// Checks each text, and its row of the cast. Empty text stands for no value, so nothing is lost with it.
fn check_text(loss: Loss, is_lost: impl Fn(&[u8], &Column, usize) -> bool + Send + 'static) -> Check {
    check(loss, move |before, after| {
        let texts = before.bytes();
        let is_lost = |text: &[u8], row| !text.is_empty() && is_lost(text, after, row);
        BooleanBuffer::collect_bool(texts.len(), |row| is_lost(texts.value(row), row))
    })
}

/// Checks each text whose cast is NULL.
fn check_unread(loss: Loss, is_lost: impl Fn(&[u8]) -> bool + Send + 'static) -> Check {
    check(loss, move |before, after| {
        let (texts, unread) = (before.bytes(), nulls(before, after));
        if after.null_count() == before.null_count() {
            return BooleanBuffer::new_unset(texts.len());
        }
        BooleanBuffer::collect_bool(texts.len(), |row| unread.value(row) && is_lost(trim(texts.value(row))))
    })
}

fn nulls(_: &Column, after: &Column) -> BooleanBuffer {
    after.nulls().map_or_else(|| BooleanBuffer::new_unset(after.len()), |nulls| !nulls.inner())
}

/// The checks in the order in which they apply; none if the cast loses nothing. Those of a cast to CHAR or VARCHAR
/// take the value as a string.
pub fn checks(from: &DataType, to: &DataType) -> Vec<Check> {
    match (from, to) {
        _ if from == to => vec![],
        (Void, _) | (_, String | Binary) => vec![],
        (Char(own) | Varchar(own), Char(length) | Varchar(length)) if own <= length => vec![],
        (_, Char(_) | Varchar(_)) => of_length(from, matches!(to, Char(_))),
        _ if from.layout() == Layout::Bytes => of_text(to),
        (Date, Timestamp) => vec![],
        (Timestamp, Date) => {
            vec![check(Loss::PartOfTime, |times, _| test(i128::values(times), |time| time % NANOS_PER_DAY != 0))]
        }
        (Timestamp, _) if to.is_numeric() => vec![check(Loss::Overflow, nulls)],
        (_, Boolean) if from.is_numeric() => vec![check_round_trip(Loss::Truth, from, to)],
        _ if from.is_numeric() && to.is_numeric() => of_number(from, to),
        _ => vec![check(Loss::BecameNull, nulls)],
    }
}

fn of_length(from: &DataType, is_padded: bool) -> Vec<Check> {
    fn cut_off<'t>(text: &'t [u8], after: &Column, row: usize) -> &'t [u8] {
        text.get(after.bytes().value(row).len()..).unwrap_or_default()
    }
    let overflow = check_text(Loss::Overflow, |text, after, row| match cut_off(text, after, row) {
        [] => false,
        rest => text.contains(&b'E') || !text.contains(&b'.') || rest[1..].contains(&b'.'),
    });
    let counts = move |&byte: &u8| byte != b' ' || !is_padded;
    let cut = check_text(Loss::Cut, move |text, after, row| cut_off(text, after, row).iter().any(counts));
    from.is_numeric().then_some(overflow).into_iter().chain([cut]).collect()
}

fn of_number(from: &DataType, to: &DataType) -> Vec<Check> {
    let (least, most) = text::integer_range(to).into_inner();
    let whole_digits = |(precision, scale): (u8, u8)| precision - scale;
    let (own, new) = (decimal::shape(from), decimal::shape(to));
    let drops_digits = own.zip(new).is_none_or(|(own, new)| own.1 > new.1);
    let overflow = match (from, to) {
        _ if from.is_integer() && to.is_integer() => {
            (own > new).then(|| check(Loss::Overflow, |before, after| differ(i64::values(before), i64::values(after))))
        }
        (Float | Double, _) if to.is_integer() => Some(check(Loss::Overflow, move |numbers, _| {
            // No double lies between the least BIGINT and the integer before it.
            let (least, end) = (least as f64, most as f64 + 1.0);
            !&test(f64::values(numbers), |number| ((number > least - 1.0) | (number == least)) & (number < end))
        })),
        (_, Float | Double) => (*from == Double).then(|| check(Loss::Overflow, became_infinite)),
        (_, Decimal { .. }) if !drops_digits && own.map(whole_digits) <= new.map(whole_digits) => None,
        _ => Some(check(Loss::Overflow, nulls)),
    };
    let can_round = match to {
        Float => own.is_none_or(|(digits, _)| u32::from(digits) > f32::DIGITS),
        Double => own.is_some_and(|(digits, _)| u32::from(digits) > f64::DIGITS),
        _ => drops_digits,
    };
    let loss = if to.is_integer() { Loss::Fraction } else { Loss::Rounded };
    overflow.into_iter().chain(can_round.then(|| check_round_trip(loss, from, to))).collect()
}

fn differ<T: Copy + PartialEq>(a: &[T], b: &[T]) -> BooleanBuffer {
    test_zip(a, b, a.len(), |a, b| a != b)
}

fn became_infinite(before: &Column, after: &Column) -> BooleanBuffer {
    test_zip(f64::values(before), f64::values(after), before.len(), |old, new| old.is_finite() & new.is_infinite())
}

/// Finds the numbers that casting back does not restore.
fn check_round_trip(loss: Loss, from: &DataType, to: &DataType) -> Check {
    // A FLOAT stands for the digits that it prints as.
    let printed = if (from, to) == (&Double, &Float) { through(to, &String, from) } else { None };
    let back = find(to, from).expect("numbers and truth values cast to each other");
    let (most, is_decimal) = (*text::integer_range(from).end(), from.is_decimal());
    check(loss, move |before, after| {
        let differs = |back: Column| match before.layout() {
            layout if is_decimal => {
                &by_width!(layout, T => differ(T::values(before), T::values(&back))) | &nulls(before, &back)
            }
            // The largest integer is rounded up, and then saturates to itself.
            Layout::Int => {
                test_zip(i64::values(before), i64::values(&back), before.len(), |a, b| (a != b) | (a == most))
            }
            _ => test_zip(f64::values(before), f64::values(&back), before.len(), |a, b| (a != b) & !a.is_nan()),
        };
        match (differs(back(after)), &printed) {
            (rows, Some(printed)) if rows.count_set_bits() > 0 => &rows & &differs(printed(after)),
            (rows, _) => rows,
        }
    })
}

fn of_text(to: &DataType) -> Vec<Check> {
    let unread = check_unread(Loss::BecameNull, |text| !text.is_empty());
    let fraction = |loss, scale: u8| check_text(loss, move |text, _, _| has_digits_past(text, scale));
    match *to {
        TinyInt | SmallInt | Int | BigInt => {
            let (least, most) = text::integer_range(to).into_inner();
            let is_outside = move |number| !(least.into()..=most.into()).contains(&number);
            let overflow = check_unread(Loss::Overflow, move |text| rounded(text).is_some_and(is_outside));
            vec![overflow, unread, fraction(Loss::Fraction, 0)]
        }
        Decimal { scale, .. } => {
            vec![check_unread(Loss::Overflow, |text| rounded(text).is_some()), unread, fraction(Loss::Rounded, scale)]
        }
        Float | Double => {
            let is_single = *to == Float;
            let overflow = check_text(Loss::Overflow, |text, after, row| {
                after.floats().value(row).is_infinite() && text.iter().any(u8::is_ascii_digit)
            });
            let rounded =
                move |text: &[u8], after: &Column, row| is_rounded(text, after.floats().value(row), is_single);
            vec![unread, overflow, check_text(Loss::Rounded, rounded)]
        }
        Boolean => {
            let words = ["true", "false", "1", "0", "yes", "no", "on", "off"];
            let is_other = move |text: &[u8]| !words.iter().any(|word| text.eq_ignore_ascii_case(word.as_bytes()));
            vec![check_text(Loss::Truth, move |text, _, _| is_other(text))]
        }
        Date => {
            let has_more = |text: &[u8]| text::parse_timestamp(text).is_none_or(|time| time % NANOS_PER_DAY != 0);
            vec![unread, check_text(Loss::PartOfTime, move |text, _, _| text.len() > DATE.len() && has_more(text))]
        }
        Timestamp => {
            let is_usual = |text: &[u8]| text.len() == TIME.len() && text[TIME.len() - 3] == b':';
            let has_more = move |text: &[u8]| !is_usual(text) && text::parse_timestamp(text).is_none();
            vec![unread, check_text(Loss::PartOfTime, move |text, _, _| has_more(text) && !ends_with_half_day(text))]
        }
        _ => vec![unread],
    }
}

const DATE: &str = "yyyy-MM-dd";
const TIME: &str = "yyyy-MM-dd HH:mm:ss";

fn ends_with_half_day(text: &[u8]) -> bool {
    matches!(trim(text), [.., b'0'..=b'9' | b' ', b'a' | b'A' | b'p' | b'P', b'm' | b'M'])
}

/// The integer nearest to a number in digits, or the largest there is if it has more than any DECIMAL.
fn rounded(text: &[u8]) -> Option<i128> {
    let is_huge = || text.iter().any(u8::is_ascii_digit) && text::parse_double(text).is_some_and(|n| n.abs() > 1e37);
    text::parse_decimal(text, DataType::MAX_PRECISION, 0).or_else(|| is_huge().then_some(i128::MAX))
}

/// Whether `value` prints with other digits than the text that it was read from.
#[inline]
fn is_rounded(number: &[u8], value: f64, is_single: bool) -> bool {
    fn significant(number: &[u8]) -> Vec<u8> {
        let digits = split_exponent(number).0.iter().copied().filter(u8::is_ascii_digit);
        let mut digits: Vec<_> = digits.skip_while(|&digit| digit == b'0').collect();
        while digits.pop_if(|digit| *digit == b'0').is_some() {}
        digits
    }
    let exact_digits = if is_single { f32::DIGITS } else { f64::DIGITS };
    if number.len() <= exact_digits as usize && (value != 0.0 || number.len() < "1e-99".len()) {
        return false;
    }
    let mut printed = vec![];
    if is_single {
        text::write_float(value as f32, &mut printed)
    } else {
        text::write_double(value, &mut printed)
    }
    printed != number && significant(number) != significant(&printed)
}
