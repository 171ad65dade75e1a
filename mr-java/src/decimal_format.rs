//! `java.text.DecimalFormat` in the US locale, for formatting. It rounds half to even, by a double's exact value.

use std::iter::Peekable;
use std::str::Chars;

use crate::digits::Digits;
use crate::text::write_padded;
use crate::{Error, Result};

/// Java shows no more fraction digits of a double than this.
const MAX_DOUBLE_FRACTION: i32 = 340;
/// Stands for "as many digits as there are", with room to add to it.
const UNLIMITED: i32 = i32::MAX / 2;

type Input<'a> = Peekable<Chars<'a>>;
type Parsed<T> = std::result::Result<T, &'static str>;

/// A compiled pattern such as `#,##0.00;(#)`.
#[derive(Clone, Debug)]
pub struct DecimalFormat {
    positive: Affixes,
    negative: Affixes,
    layout: Layout,
}

#[derive(Clone, Debug, Default, PartialEq)]
struct Affixes {
    prefix: String,
    suffix: String,
    /// The power of ten that a percent or per mille sign multiplies by.
    magnify: i32,
}

#[derive(Clone, Debug, Default)]
struct Layout {
    min_whole: i32,
    /// Counts only with an exponent.
    max_whole: i32,
    min_fraction: i32,
    max_fraction: i32,
    /// 0 for no grouping.
    group_size: i32,
    always_show_point: bool,
    /// 0 for no exponent.
    exponent_digits: usize,
}

impl DecimalFormat {
    pub fn new(pattern: &str) -> Result<Self> {
        Self::parse(pattern).map_err(|cause| Error(format!("bad number pattern '{pattern}': {cause}")))
    }

    /// `#,##0.00`, with `places` zeros after the point.
    pub fn with_places(places: u32) -> Self {
        let places = places.min(MAX_DOUBLE_FRACTION as u32) as i32;
        let layout =
            Layout { min_whole: 1, min_fraction: places, max_fraction: places, group_size: 3, ..Layout::default() };
        Self::from_parts(Affixes::default(), None, layout)
    }

    fn from_parts(positive: Affixes, negative: Option<Affixes>, layout: Layout) -> Self {
        let with_minus = || Affixes { prefix: format!("-{}", positive.prefix), ..positive.clone() };
        Self {
            negative: negative.filter(|negative| *negative != positive).unwrap_or_else(with_minus),
            positive,
            layout,
        }
    }

    fn parse(pattern: &str) -> Parsed<Self> {
        if pattern.is_empty() {
            let layout = Layout { max_fraction: UNLIMITED, group_size: 3, ..Layout::default() };
            return Ok(Self::from_parts(Affixes::default(), None, layout));
        }
        let mut input = pattern.chars().peekable();
        let (positive, layout) = parse_half(&mut input)?;
        // The negative half only lends its prefix and suffix.
        let negative = input.peek().is_some().then(|| parse_half(&mut input)).transpose()?;
        Ok(Self::from_parts(positive, negative.map(|half| half.0), layout))
    }

    pub fn format_double(&self, value: f64, out: &mut Vec<u8>) {
        if value.is_nan() {
            return out.extend_from_slice("\u{FFFD}".as_bytes());
        }
        let value = value * f64::from(10i32.pow(self.positive.magnify as u32));
        self.between_affixes(value.is_sign_negative(), out, |out| match value.is_finite() {
            true => self.layout.write(Digits::of_double(value), Some(value), out),
            false => out.extend_from_slice("∞".as_bytes()),
        });
    }

    /// Formats `unscaled / 10^scale` exactly. An integer has scale 0.
    pub fn format_decimal(&self, unscaled: i128, scale: i32, out: &mut Vec<u8>) {
        let digits = Digits::of_decimal(unscaled, scale - self.positive.magnify);
        self.between_affixes(unscaled < 0, out, |out| self.layout.write(digits, None, out));
    }

    fn between_affixes(&self, is_negative: bool, out: &mut Vec<u8>, write: impl FnOnce(&mut Vec<u8>)) {
        let affixes = if is_negative { &self.negative } else { &self.positive };
        out.extend_from_slice(affixes.prefix.as_bytes());
        write(out);
        out.extend_from_slice(affixes.suffix.as_bytes());
    }
}

impl Layout {
    /// `double` is the number that `digits` only approximate, if they do.
    fn write(&self, mut digits: Digits, double: Option<f64>, out: &mut Vec<u8>) {
        let is_scientific = self.exponent_digits > 0;
        let keep = self.max_fraction + if is_scientific { self.max_whole } else { digits.point() };
        digits.round(keep, |digits| match double.map(|exact| digits.compare_with(exact)) {
            Some(side) if side.is_ne() => side.is_gt(),
            _ => digits.at(keep - 1) % 2 == 1,
        });
        if is_scientific { self.write_scientific(digits, out) } else { self.write_plain(&digits, out) }
    }

    fn write_plain(&self, digits: &Digits, out: &mut Vec<u8>) {
        let fraction = self.min_fraction.max(digits.significant().len() as i32 - digits.point());
        let whole = self.min_whole.max(digits.point()).max((fraction == 0).into());
        digits.write_whole(whole, self.group_size, out);
        digits.write_fraction(fraction, self.always_show_point, out);
    }

    fn write_scientific(&self, mut digits: Digits, out: &mut Vec<u8>) {
        // `##0.#E0` asks for engineering notation, where the exponent is a multiple of three.
        let is_engineering = self.max_whole > self.min_whole.max(1);
        let whole = match (is_engineering, digits.significant()) {
            (false, _) => self.min_whole,
            (true, []) => 1,
            (true, _) => (digits.point() - 1).rem_euclid(self.max_whole) + 1,
        };
        let exponent = if digits.significant().is_empty() { 0 } else { digits.point() - whole };
        digits.shift(-exponent);
        let fraction = (self.min_whole + self.min_fraction).max(digits.significant().len() as i32) - whole;
        digits.write_whole(whole, 0, out);
        digits.write_fraction(fraction, self.always_show_point, out);
        out.extend_from_slice(if exponent < 0 { b"E-" } else { b"E" });
        write_padded(exponent.unsigned_abs().into(), self.exponent_digits, out);
    }

    /// `number` consists of `#`, `0`, `,` and `.`.
    fn parse(number: &str, exponent_digits: usize) -> Parsed<Self> {
        let (whole, fraction) = number.split_once('.').unwrap_or((number, ""));
        if fraction.contains(['.', ',']) || whole.ends_with(',') {
            return Err("misplaced separator");
        }
        let group_size = whole.rsplit_once(',').map_or(0, |(_, last_group)| last_group.len() as i32);
        let whole = whole.replace(',', "");
        if whole.contains("0#") || fraction.contains("#0") {
            return Err("'#' may only stand outside the zeros");
        }
        let zeros = |digits: &str| digits.matches('0').count() as i32;
        let mut layout = Self {
            min_whole: zeros(&whole),
            max_whole: whole.len() as i32,
            min_fraction: zeros(fraction),
            max_fraction: fraction.len() as i32,
            group_size,
            always_show_point: number.contains('.') && (whole.is_empty() || fraction.is_empty()),
            exponent_digits,
        };
        // Java reads `#.##` as `0.##`, and `.##` as `.0#`.
        if number.contains('.') && !number.contains('0') {
            layout.min_whole = (!whole.is_empty()).into();
            layout.min_fraction = (whole.is_empty() && !fraction.is_empty()).into();
        }
        Ok(layout)
    }
}

/// Reads the pattern up to a `;`. Like Java, also counts the digits that stray into the suffix.
fn parse_half(input: &mut Input<'_>) -> Parsed<(Affixes, Layout)> {
    let mut affixes = Affixes::default();
    let mut number = String::new();
    let mut exponent_digits = 0;
    let mut quoted = false;
    while let Some(character) = input.next() {
        let affix = if number.is_empty() { &mut affixes.prefix } else { &mut affixes.suffix };
        match character {
            '\'' if input.next_if_eq(&'\'').is_some() => affix.push('\''),
            '\'' => quoted = !quoted,
            _ if quoted => affix.push(character),
            '#' | '0' | ',' | '.' => {
                number.push(character);
                if input.next_if_eq(&'E').is_some() {
                    exponent_digits = std::iter::from_fn(|| input.next_if_eq(&'0')).count();
                    if exponent_digits == 0 {
                        return Err("'E' needs zeros after it");
                    }
                }
            }
            ';' if number.is_empty() => return Err("no digits before ';'"),
            ';' => break,
            '¤' => affix.push_str(if input.next_if_eq(&'¤').is_some() { "USD" } else { "$" }),
            '%' | '‰' if affixes.magnify > 0 => return Err("more than one percent or per mille sign"),
            '%' | '‰' => {
                affixes.magnify = if character == '%' { 2 } else { 3 };
                affix.push(character);
            }
            _ => affix.push(character),
        }
    }
    if quoted {
        return Err("a quote is not closed");
    }
    Ok((affixes, Layout::parse(&number, exponent_digits)?))
}
