//! The types that settings have.

use std::time::Duration;

pub trait SettingValue: Sized {
    /// The values it takes, in words.
    const EXPECTED: &str;

    fn parse(text: &str) -> Option<Self>;
}

/// Bytes, written as `512m`, `4g` or a plain number.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ByteSize(pub u64);

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Fraction(pub f64);

/// The permission bits that new files and folders lack.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Umask(pub u32);

impl SettingValue for bool {
    const EXPECTED: &str = "true or false";

    fn parse(text: &str) -> Option<Self> {
        text.to_ascii_lowercase().parse().ok()
    }
}

impl SettingValue for i64 {
    const EXPECTED: &str = "a whole number";

    fn parse(text: &str) -> Option<Self> {
        text.parse().ok()
    }
}

impl SettingValue for u64 {
    const EXPECTED: &str = "a whole number, 0 or more";

    fn parse(text: &str) -> Option<Self> {
        text.parse().ok()
    }
}

impl SettingValue for String {
    const EXPECTED: &str = "text";

    fn parse(text: &str) -> Option<Self> {
        Some(text.into())
    }
}

impl SettingValue for Fraction {
    const EXPECTED: &str = "a number from 0 to 1";

    fn parse(text: &str) -> Option<Self> {
        mr_java::number::parse_double(text.as_bytes()).filter(|share| (0.0..=1.0).contains(share)).map(Self)
    }
}

impl SettingValue for ByteSize {
    const EXPECTED: &str = "a size such as 25000000, 512m or 4g";

    fn parse(text: &str) -> Option<Self> {
        let text = text.to_ascii_lowercase();
        let text = text.strip_suffix('b').unwrap_or(&text);
        let (number, unit) = text.split_at(text.find(['k', 'm', 'g', 't']).unwrap_or(text.len()));
        let power = ["", "k", "m", "g", "t"].iter().position(|known| *known == unit)?;
        let bytes = number.trim().parse::<f64>().ok()? * 1024f64.powi(power as i32);
        (bytes >= 0.0).then_some(Self(bytes as u64))
    }
}

/// A length of time. A bare number counts seconds.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Period(pub Duration);

impl SettingValue for Period {
    const EXPECTED: &str = "a time such as 600, 600s or 10m";

    fn parse(text: &str) -> Option<Self> {
        let text = text.trim().to_ascii_lowercase();
        let (number, unit) = text.split_at(text.find(|letter: char| !letter.is_ascii_digit()).unwrap_or(text.len()));
        let milliseconds = match unit.trim() {
            "ms" | "msec" | "msecs" => 1,
            "" | "s" | "sec" | "secs" | "second" | "seconds" => 1000,
            "m" | "min" | "mins" | "minute" | "minutes" => 60_000,
            "h" | "hour" | "hours" => 3_600_000,
            "d" | "day" | "days" => 86_400_000,
            _ => return None,
        };
        Some(Self(Duration::from_millis(number.parse::<u64>().ok()?.checked_mul(milliseconds)?)))
    }
}

impl SettingValue for Option<Umask> {
    const EXPECTED: &str = "a mask such as 027 or u=rwx,g=rx,o=";

    fn parse(text: &str) -> Option<Self> {
        if text.is_empty() {
            return Some(None);
        }
        if let Ok(bits) = u32::from_str_radix(text, 8) {
            return (bits <= 0o777).then_some(Some(Umask(bits)));
        }
        let bits = |letters: &str, meanings: [(char, u32); 4]| {
            letters.chars().try_fold(0, |all, letter| Some(all | meanings.iter().find(|known| known.0 == letter)?.1))
        };
        let mut allowed = 0;
        for clause in text.split(',') {
            let (who, what) = clause.trim().split_once('=')?;
            let who = bits(who, [('u', 0o700), ('g', 0o070), ('o', 0o007), ('a', 0o777)])?;
            allowed = allowed & !who | who & bits(what, [('r', 0o444), ('w', 0o222), ('x', 0o111), ('-', 0)])?;
        }
        Some(Some(Umask(0o777 & !allowed)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_umask_is_octal_or_symbolic() {
        let parse = <Option<Umask>>::parse;
        assert_eq!(["027", "u=rwx,g=r-x,o=", "a=rx,u=rwx,o="].map(parse), [Some(Some(Umask(0o027))); 3]);
        assert_eq!(["1777", "089", "u+r", "u=q"].map(parse), [None; 4]);
    }
}
