//! `java.util.Formatter` in the US locale, for the conversions `s b h c d o x e f g a n %`.
//!
//! As in Java, an argument must have the type that its conversion expects: `%d` refuses a double.

mod convert;

use crate::text::{split_digits, value_of_digits};
use crate::{Error, Result};

/// Bounds a width or precision, so that a slip of the finger cannot ask for gigabytes per value.
const MAX_WIDTH: i64 = 1 << 20;

/// A value to format. The integer types differ in how `%x` and `%o` show a negative number.
#[derive(Clone, Copy, Debug)]
pub enum Argument<'a> {
    Null,
    Boolean(bool),
    Byte(i8),
    Short(i16),
    Int(i32),
    Long(i64),
    Float(f32),
    Double(f64),
    Text(&'a [u8]),
}

/// A compiled format string.
#[derive(Clone, Debug)]
pub struct Format {
    source: String,
    pieces: Vec<Piece>,
}

#[derive(Clone, Debug)]
enum Piece {
    Text(Vec<u8>),
    Conversion(Specifier),
}

/// `%[argument$][flags][width][.precision]conversion`
#[derive(Clone, Debug)]
struct Specifier {
    /// Counts from 0. `None` for `%%` and `%n`.
    argument: Option<usize>,
    flags: Vec<u8>,
    width: Option<usize>,
    precision: Option<usize>,
    /// In lower case.
    conversion: u8,
    upper_case: bool,
}

type Explained<T> = std::result::Result<T, String>;

impl Format {
    pub fn new(format: &[u8]) -> Result<Self> {
        let source = String::from_utf8_lossy(format).into_owned();
        let pieces = parse(format).map_err(|cause| Error(format!("bad format '{source}': {cause}")))?;
        Ok(Self { source, pieces })
    }

    /// Appends the formatted text. Arguments that the format does not use are ignored.
    pub fn write(&self, arguments: &[Argument<'_>], out: &mut Vec<u8>) -> Result<()> {
        for piece in &self.pieces {
            match piece {
                Piece::Text(text) => out.extend_from_slice(text),
                Piece::Conversion(specifier) => specifier
                    .write(arguments, out)
                    .map_err(|cause| Error(format!("cannot apply the format '{}': {cause}", self.source)))?,
            }
        }
        Ok(())
    }
}

fn parse(mut rest: &[u8]) -> Explained<Vec<Piece>> {
    let mut pieces = Vec::new();
    let (mut next_argument, mut previous_argument) = (0, None);
    while let Some(percent) = memchr::memchr(b'%', rest) {
        pieces.push(Piece::Text(rest[..percent].to_vec()));
        rest = &rest[percent + 1..];
        let mut specifier = Specifier::parse(&mut rest)?;
        specifier.check()?;
        if matches!(specifier.conversion, b'%' | b'n') {
            specifier.argument = None;
        } else if specifier.has(b'<') {
            specifier.argument = Some(previous_argument.ok_or("'<' has no earlier argument to repeat")?);
        } else if specifier.argument.is_none() {
            specifier.argument = Some(next_argument);
            next_argument += 1;
        }
        previous_argument = specifier.argument.or(previous_argument);
        pieces.push(Piece::Conversion(specifier));
    }
    pieces.push(Piece::Text(rest.to_vec()));
    Ok(pieces)
}

impl Specifier {
    /// Reads what follows a `%`.
    fn parse(rest: &mut &[u8]) -> Explained<Self> {
        let mut argument = None;
        if let (digits @ [_, ..], [b'$', after @ ..]) = split_digits(rest) {
            argument = (value_of_digits(digits) as usize).checked_sub(1);
            *rest = after;
        }
        let flags: Vec<u8> = rest.iter().copied().take_while(|byte| b"-#+ 0,(<".contains(byte)).collect();
        *rest = &rest[flags.len()..];
        let width = take_count(rest)?;
        let mut precision = None;
        if let [b'.', after @ ..] = rest {
            *rest = after;
            precision = Some(take_count(rest)?.ok_or("'.' needs a precision after it")?);
        }
        let letter = *rest.split_off_first().ok_or("it ends inside a conversion; write '%%' for a percent sign")?;
        let upper_case = b"SBHCXEGA".contains(&letter);
        let conversion = if upper_case { letter.to_ascii_lowercase() } else { letter };
        Ok(Self { argument, flags, width, precision, conversion, upper_case })
    }

    fn check(&self) -> Explained<()> {
        let conversion = self.conversion.escape_ascii();
        let (allowed_flags, takes_precision): (&[u8], _) = match self.conversion {
            b's' | b'b' | b'h' => (b"-<", true),
            b'a' => (b"-<+ ", false),
            b'c' => (b"-<", false),
            b'd' => (b"-<+ 0,(", false),
            b'o' | b'x' => (b"-<#0", false),
            b'e' => (b"-<#+ 0(", true),
            b'f' => (b"-<#+ 0,(", true),
            b'g' => (b"-<+ 0,(", true),
            b'%' => (b"-", false),
            b'n' => (b"", false),
            _ => return Err(format!("'%{conversion}' is not a supported conversion")),
        };
        if let Some(flag) = self.flags.iter().find(|flag| !allowed_flags.contains(flag)) {
            Err(format!("'%{conversion}' does not take the flag '{}'", char::from(*flag)))
        } else if self.precision.is_some() && !takes_precision {
            Err(format!("'%{conversion}' does not take a precision"))
        } else if self.width.is_none() && (self.has(b'-') || self.has(b'0')) {
            Err("the flags '-' and '0' need a width".into())
        } else if (self.has(b'-') && self.has(b'0')) || (self.has(b'+') && self.has(b' ')) {
            Err(format!("the flags of '%{conversion}' contradict each other"))
        } else {
            Ok(())
        }
    }

    fn has(&self, flag: u8) -> bool {
        self.flags.contains(&flag)
    }
}

fn take_count(rest: &mut &[u8]) -> Explained<Option<usize>> {
    let (digits, after) = split_digits(rest);
    *rest = after;
    match value_of_digits(digits) {
        count @ ..=MAX_WIDTH => Ok((!digits.is_empty()).then_some(count as usize)),
        _ => Err(format!("a width or precision may be at most {MAX_WIDTH}")),
    }
}
