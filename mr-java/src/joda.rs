//! Reading times by Joda-Time's patterns, as Hive does for `timestamp.formats`.
//!
//! They look like those of [`crate::date_pattern`], but are strict: all of the text must fit, and nothing rolls over.
//! `S` is a fraction and not a count, `Y` is the year, and `Z` reads any offset. `X`, `L` and `u`, which Joda-Time
//! refuses, mean what they do to `SimpleDateFormat`.

use std::time::{SystemTime, UNIX_EPOCH};

use crate::calendar::{SECONDS_PER_DAY, civil_from_days, days_from_civil, iso_week, iso_weekday};
use crate::date_pattern::{ERAS, HALF_DAYS, MONTHS, WEEKDAYS, abbreviate};
use crate::text::{split_digits, strip_prefix_ignoring_case, value_of_digits};
use crate::{Error, Result, Zone};

/// The most digits of a year that no other number follows.
const YEAR_DIGITS: usize = 9;

/// Beyond this, milliseconds overflow.
const MAX_YEAR: i64 = 292_000_000;

pub struct JodaPattern {
    items: Vec<Item>,
    /// Two-digit years fall in the hundred years from this one, which is 80 years ago.
    first_year: i64,
    utc: Zone,
}

#[derive(Clone, Copy)]
enum Item {
    Literal(u8),
    /// `width` is how many times the letter was written.
    Field {
        letter: u8,
        width: usize,
    },
}

impl Item {
    fn is_number(self) -> bool {
        match self {
            Self::Field { letter: b'M' | b'L', width } => width <= 2,
            Self::Field { letter, .. } => b"CxyYdDhHkKmsSeuw".contains(&letter),
            Self::Literal(_) => false,
        }
    }
}

/// What the text has said.
#[derive(Default)]
struct Fields {
    is_bc: bool,
    century: Option<i64>,
    year: Option<i64>,
    week_year: Option<i64>,
    month: Option<i64>,
    week: Option<i64>,
    day_of_year: Option<i64>,
    day: Option<i64>,
    /// Monday is 1.
    weekday: Option<i64>,
    hour: Option<i64>,
    hour_of_half_day: i64,
    is_pm: bool,
    minute: i64,
    second: i64,
    millisecond: i64,
    /// Seconds ahead of UTC.
    offset: Option<i64>,
    zone: Option<Zone>,
}

impl JodaPattern {
    pub fn new(pattern: &str) -> Result<Self> {
        let (mut items, mut quoted) = (vec![], false);
        for run in pattern.as_bytes().chunk_by(|left, right| left == right) {
            let (letter, width) = (run[0], run.len());
            if letter == b'\'' {
                items.extend(std::iter::repeat_n(Item::Literal(letter), width / 2));
                quoted ^= width % 2 == 1;
            } else if quoted || !letter.is_ascii_alphabetic() {
                items.extend(std::iter::repeat_n(Item::Literal(letter), width));
            } else if b"GCYxweuEyDMLdaKhHkmsSzZX".contains(&letter) {
                items.push(Item::Field { letter, width });
            } else {
                let letter = char::from(letter);
                return Err(Error(format!(
                    "bad date pattern '{pattern}': '{letter}' is not a pattern letter; quote it"
                )));
            }
        }
        let now = SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default().as_secs() as i64;
        Ok(Self { items, first_year: civil_from_days(now / SECONDS_PER_DAY).0 - 80, utc: Zone::utc() })
    }

    /// Milliseconds since 1970 UTC, or `None` if `text` does not fit. Text that names no zone is in UTC.
    pub fn parse(&self, text: &[u8]) -> Option<i64> {
        let (mut reader, mut fields) = (Reader(text), Fields::default());
        for (position, &item) in self.items.iter().enumerate() {
            match item {
                Item::Literal(byte) => reader.skip(byte).then_some(())?,
                Item::Field { letter, width } => {
                    let abuts = self.items.get(position + 1).is_some_and(|next| next.is_number());
                    self.read(&mut reader, letter, width, abuts, &mut fields)?;
                }
            }
        }
        if text.is_empty() || !reader.0.is_empty() {
            return None;
        }
        let hour = fields.hour.unwrap_or(fields.hour_of_half_day + 12 * i64::from(fields.is_pm));
        let local = fields.day()? * SECONDS_PER_DAY + hour * 3600 + fields.minute * 60 + fields.second;
        let utc = match (fields.offset, &fields.zone) {
            (None, Some(zone)) => Some(zone.to_utc(local)).filter(|&utc| zone.to_local(utc) == local)?,
            (offset, _) => local - offset.unwrap_or(0),
        };
        Some(utc * 1000 + fields.millisecond)
    }

    fn read(&self, reader: &mut Reader, letter: u8, width: usize, abuts: bool, fields: &mut Fields) -> Option<()> {
        let digits = width.max(2);
        match letter {
            b'G' => fields.is_bc = reader.name(&ERAS)? == 0,
            b'C' => fields.century = Some(reader.number(width, 0..=MAX_YEAR / 100)?),
            b'y' | b'Y' => fields.year = Some(self.year(reader, width, abuts)?),
            b'x' => fields.week_year = Some(self.year(reader, width, abuts)?),
            b'M' | b'L' if width >= 3 => fields.month = Some(reader.name(&MONTHS)? + 1),
            b'M' | b'L' => fields.month = Some(reader.number(digits, 1..=12)?),
            b'w' => fields.week = Some(reader.number(digits, 1..=53)?),
            b'D' => fields.day_of_year = Some(reader.number(width.max(3), 1..=366)?),
            b'd' => fields.day = Some(reader.number(digits, 1..=31)?),
            b'e' | b'u' => fields.weekday = Some(reader.number(width, 1..=7)?),
            b'E' => fields.weekday = Some((reader.name(&WEEKDAYS)? + 6) % 7 + 1),
            b'a' => fields.is_pm = reader.name(&HALF_DAYS)? == 1,
            b'H' => fields.hour = Some(reader.number(digits, 0..=23)?),
            b'k' => fields.hour = Some(reader.number(digits, 1..=24)? % 24),
            b'K' => fields.hour_of_half_day = reader.number(digits, 0..=11)?,
            b'h' => fields.hour_of_half_day = reader.number(digits, 1..=12)? % 12,
            b'm' => fields.minute = reader.number(digits, 0..=59)?,
            b's' => fields.second = reader.number(digits, 0..=59)?,
            b'S' => {
                let fraction = reader.digits(width)?;
                let kept = &fraction[..fraction.len().min(3)];
                fields.millisecond = value_of_digits(kept) * 10_i64.pow(3 - kept.len() as u32);
            }
            b'Z' if width >= 3 => fields.zone = Some(reader.zone()?),
            b'Z' | b'X' => fields.offset = Some(reader.offset()?),
            _ => {
                let (offset, rest) = self.utc.parse_name(reader.0)?;
                (fields.offset, reader.0) = (Some(offset.into()), rest);
            }
        }
        Some(())
    }

    fn year(&self, reader: &mut Reader, width: usize, abuts: bool) -> Option<i64> {
        let sign = reader.sign();
        let digits = reader.digits(if abuts { width } else { width.max(YEAR_DIGITS) })?;
        match value_of_digits(digits) {
            year if width == 2 && digits.len() == 2 && sign.is_none() => {
                Some(self.first_year + (year - self.first_year).rem_euclid(100))
            }
            year => (year <= MAX_YEAR).then(|| sign.unwrap_or(1) * year),
        }
    }
}

impl Fields {
    /// The day that the fields name, counted from 1970. What they leave out is as on that year's first day.
    fn day(&self) -> Option<i64> {
        let year = match (self.century, self.year.or(self.week_year)) {
            (Some(century), year) => century * 100 + year.unwrap_or(0).rem_euclid(100),
            (None, year) => year.unwrap_or(1970),
        };
        let year = if self.is_bc { -year } else { year };
        if let Some(day) = self.day_of_year {
            return Some(days_from_civil(year, 1, 1) + day - 1).filter(|&day| civil_from_days(day).0 == year);
        }
        if let (Some(week), None) = (self.week, self.day) {
            let in_week = days_from_civil(year, 1, 4) + 7 * (week - 1);
            let day = in_week - i64::from(iso_weekday(in_week)) + self.weekday.unwrap_or(1);
            return (i64::from(iso_week(day)) == week).then_some(day);
        }
        let (month, day) = (self.month.unwrap_or(1) as u32, self.day.unwrap_or(1) as u32);
        Some(days_from_civil(year, month, day)).filter(|&days| civil_from_days(days).2 == day)
    }
}

/// The text that is left.
struct Reader<'t>(&'t [u8]);

impl<'t> Reader<'t> {
    /// Passes this byte, in either case, if it is next.
    fn skip(&mut self, byte: u8) -> bool {
        let is_next = self.0.first().is_some_and(|next| next.eq_ignore_ascii_case(&byte));
        self.0 = &self.0[usize::from(is_next)..];
        is_next
    }

    fn sign(&mut self) -> Option<i64> {
        if self.skip(b'-') { Some(-1) } else { self.skip(b'+').then_some(1) }
    }

    /// At least one digit.
    fn digits(&mut self, most: usize) -> Option<&'t [u8]> {
        let count = split_digits(self.0).0.len().min(most);
        self.0.split_off(..count).filter(|_| count > 0)
    }

    fn number(&mut self, most_digits: usize, range: std::ops::RangeInclusive<i64>) -> Option<i64> {
        Some(value_of_digits(self.digits(most_digits)?)).filter(|value| range.contains(value))
    }

    /// The position of one of `names`, in full or abbreviated.
    fn name(&mut self, names: &[&str]) -> Option<i64> {
        let after = |name| strip_prefix_ignoring_case(self.0, name);
        let position;
        (position, self.0) =
            (0..).zip(names).find_map(|(at, name)| Some((at, after(name).or_else(|| after(abbreviate(name)))?)))?;
        Some(position)
    }

    /// `Z`, or a sign and hours, and perhaps minutes and seconds, with or without colons. In seconds.
    fn offset(&mut self) -> Option<i64> {
        if self.skip(b'Z') {
            return Some(0);
        }
        let sign = self.sign()?;
        let pair = |reader: &mut Self, limit| {
            reader.digits(2).filter(|digits| digits.len() == 2).map(value_of_digits).filter(|&value| value < limit)
        };
        let (mut seconds, has_colons) = (pair(self, 24)? * 3600, self.0.starts_with(b":"));
        for unit in [60, 1] {
            if if has_colons { self.skip(b':') } else { self.0.first().is_some_and(u8::is_ascii_digit) } {
                seconds += pair(self, 60)? * unit;
            }
        }
        Some(sign * seconds)
    }

    /// An id such as `Europe/Paris`.
    fn zone(&mut self) -> Option<Zone> {
        let length = self.0.iter().take_while(|&byte| byte.is_ascii_alphanumeric() || b"/_+-".contains(byte)).count();
        Zone::new(str::from_utf8(self.0.split_off(..length)?).ok()?).ok()
    }
}
