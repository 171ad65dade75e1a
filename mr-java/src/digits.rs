//! The decimal digits of a number, from which every text form is laid out.

/// Room for the 39 digits of an `i128`.
const CAPACITY: usize = 40;

/// The magnitude `0.DIGITS * 10^point`, with no leading or trailing zeros. Zero has no digits.
#[derive(Clone, Copy)]
pub(crate) struct Digits {
    ascii: [u8; CAPACITY],
    len: usize,
    point: i32,
}

impl Digits {
    /// `value` must be finite.
    pub fn of_double(value: f64) -> Self {
        Self::parse(zmij::Buffer::new().format_finite(value.abs()))
    }

    /// `value` must be finite.
    pub fn of_float(value: f32) -> Self {
        Self::parse(zmij::Buffer::new().format_finite(value.abs()))
    }

    fn parse(text: &str) -> Self {
        let (mantissa, exponent) = text.split_once('e').unwrap_or((text, "0"));
        let whole_len = mantissa.find('.').unwrap_or(mantissa.len());
        let mut digits = Self { ascii: [0; CAPACITY], len: 0, point: exponent.parse().unwrap_or(0) + whole_len as i32 };
        for byte in mantissa.bytes().filter(|&byte| byte != b'.') {
            if byte == b'0' && digits.len == 0 {
                digits.point -= 1;
            } else {
                digits.ascii[digits.len] = byte;
                digits.len += 1;
            }
        }
        digits.len = digits.significant().iter().rposition(|&byte| byte != b'0').map_or(0, |last| last + 1);
        digits
    }

    pub fn significant(&self) -> &[u8] {
        &self.ascii[..self.len]
    }

    /// How many digits stand before the decimal point; negative when zeros follow it.
    pub fn point(&self) -> i32 {
        self.point
    }

    /// The ASCII digit at `index`, counted from the first significant one. Zeros lie on both sides.
    pub fn at(&self, index: i32) -> u8 {
        usize::try_from(index).ok().and_then(|index| self.significant().get(index).copied()).unwrap_or(b'0')
    }
}
