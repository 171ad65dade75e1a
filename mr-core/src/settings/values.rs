//! The types that settings have.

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

/// Declares a type whose values are a few words.
macro_rules! choice {
    ($name:ident, $expected:literal: $($word:literal => $variant:ident),+) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum $name {
            $($variant),+
        }

        impl SettingValue for $name {
            const EXPECTED: &str = $expected;

            fn parse(text: &str) -> Option<Self> {
                match text.to_ascii_lowercase().as_str() {
                    $($word => Some(Self::$variant),)+
                    _ => None,
                }
            }
        }
    };
}
pub(super) use choice;
