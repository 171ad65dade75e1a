//! `SimpleDateFormat` in the US locale: English names, and weeks that start on Sunday, with 1 January in week 1.
//!
//! One difference is deliberate. Java switches to the Julian calendar before October 1582; here the calendar is
//! Gregorian throughout, as it is for Hive's DATE and TIMESTAMP, so that formatting an old date does not shift it.

mod fields;
mod format;
mod parse;

use std::time::{SystemTime, UNIX_EPOCH};

use crate::calendar::{SECONDS_PER_DAY, civil_from_days, days_from_civil};
use crate::{Error, Result};

pub(crate) const ERAS: [&str; 2] = ["BC", "AD"];
pub(crate) const HALF_DAYS: [&str; 2] = ["AM", "PM"];
pub(crate) const WEEKDAYS: [&str; 7] = ["Sunday", "Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday"];
#[rustfmt::skip]
pub(crate) const MONTHS: [&str; 12] = [
    "January", "February", "March", "April", "May", "June",
    "July", "August", "September", "October", "November", "December",
];

/// A compiled pattern such as `yyyy-MM-dd HH:mm:ss`.
#[derive(Clone, Debug)]
pub struct DatePattern {
    items: Vec<Item>,
    /// Two-digit years fall in the hundred years from this day, which is 80 years ago.
    century_start: i64,
}

#[derive(Clone, Copy, Debug)]
enum Item {
    Literal(u8),
    /// `width` is how many times the letter was written.
    Field {
        letter: Letter,
        width: usize,
    },
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Letter {
    Era,
    Year,
    WeekYear,
    Month,
    WeekOfYear,
    WeekOfMonth,
    DayOfYear,
    DayOfMonth,
    WeekdayInMonth,
    WeekdayName,
    IsoWeekday,
    HalfDay,
    Hour0To23,
    Hour1To24,
    Hour0To11,
    Hour1To12,
    Minute,
    Second,
    Millisecond,
    ZoneName,
    RfcOffset,
    IsoOffset,
}

impl Letter {
    fn new(letter: u8) -> Option<Self> {
        Some(match letter {
            b'G' => Self::Era,
            b'y' => Self::Year,
            b'Y' => Self::WeekYear,
            b'M' | b'L' => Self::Month,
            b'w' => Self::WeekOfYear,
            b'W' => Self::WeekOfMonth,
            b'D' => Self::DayOfYear,
            b'd' => Self::DayOfMonth,
            b'F' => Self::WeekdayInMonth,
            b'E' => Self::WeekdayName,
            b'u' => Self::IsoWeekday,
            b'a' => Self::HalfDay,
            b'H' => Self::Hour0To23,
            b'k' => Self::Hour1To24,
            b'K' => Self::Hour0To11,
            b'h' => Self::Hour1To12,
            b'm' => Self::Minute,
            b's' => Self::Second,
            b'S' => Self::Millisecond,
            b'z' => Self::ZoneName,
            b'Z' => Self::RfcOffset,
            b'X' => Self::IsoOffset,
            _ => return None,
        })
    }
}

impl DatePattern {
    pub fn new(pattern: &str) -> Result<Self> {
        let error = |cause: &str| Error(format!("bad date pattern '{pattern}': {cause}"));
        let mut items = Vec::new();
        let mut quoted = false;
        for run in pattern.as_bytes().chunk_by(|left, right| left == right) {
            let (byte, width) = (run[0], run.len());
            if byte == b'\'' {
                // Two quotes stand for one, and an odd one opens or closes quoted text.
                items.extend(std::iter::repeat_n(Item::Literal(byte), width / 2));
                quoted ^= width % 2 == 1;
            } else if quoted || !byte.is_ascii_alphabetic() {
                items.extend(std::iter::repeat_n(Item::Literal(byte), width));
            } else {
                let unknown = || error(&format!("'{}' is not a pattern letter; quote it", char::from(byte)));
                let letter = Letter::new(byte).ok_or_else(unknown)?;
                if letter == Letter::IsoOffset && width > 3 {
                    return Err(error("an ISO offset is X, XX or XXX"));
                }
                items.push(Item::Field { letter, width });
            }
        }
        if quoted {
            return Err(error("a quote is not closed"));
        }
        let now = SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default().as_secs() as i64;
        let (year, month, day) = civil_from_days(now / SECONDS_PER_DAY);
        Ok(Self { items, century_start: days_from_civil(year - 80, month, day) })
    }
}

/// The three-letter form of an English name.
pub(crate) fn abbreviate(name: &str) -> &str {
    name.get(..3).unwrap_or(name)
}

/// The Sunday that starts the week of `day`.
fn week_start(day: i64) -> i64 {
    day + 1 - i64::from(crate::calendar::day_of_week(day))
}
