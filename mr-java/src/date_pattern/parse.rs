//! Reading text by a pattern, as leniently as Java: numbers of any length, blanks before them, anything at the end.

use super::fields::{Field, Fields};
use super::{DatePattern, ERAS, HALF_DAYS, Item, Letter, MONTHS, WEEKDAYS, abbreviate};
use crate::Zone;
use crate::calendar::{SECONDS_PER_DAY, civil_from_days};
use crate::text::{split_digits, strip_prefix_ignoring_case, value_of_digits};
use crate::zone::names::{offset_from_digits, split_sign};

impl DatePattern {
    /// Milliseconds since 1970 UTC, or `None` if `text` does not fit. `zone` applies unless the text names one.
    pub fn parse(&self, text: &[u8], zone: &Zone) -> Option<i64> {
        let mut reader = Reader { rest: text, fields: Fields::default(), offset: None, short_year: None };
        for (index, &item) in self.items.iter().enumerate() {
            match item {
                Item::Literal(byte) => reader.rest = reader.rest.strip_prefix(&[byte])?,
                Item::Field { letter, width } => {
                    // Only its width can end a number that another field follows directly.
                    let abuts = matches!(self.items.get(index + 1), Some(Item::Field { .. }));
                    reader.read(letter, width, abuts, zone)?;
                }
            }
        }
        // Java reports failure by having consumed nothing.
        if reader.rest.len() == text.len() {
            return None;
        }
        let local_millis = match reader.short_year {
            Some(field) => self.place_in_century(field, &mut reader.fields),
            None => reader.fields.local_millis(),
        };
        let local_millis = local_millis.filter(|_| reader.fields.exist())?;
        let local = local_millis.div_euclid(1000);
        let utc = reader.offset.map_or_else(|| zone.to_later_utc(local), |offset| local - i64::from(offset));
        utc.checked_mul(1000)?.checked_add(local_millis.rem_euclid(1000))
    }

    /// Completes the two-digit year in `field`, and returns the local time.
    fn place_in_century(&self, field: Field, fields: &mut Fields) -> Option<i64> {
        let first_year = civil_from_days(self.century_start).0;
        let year = first_year + (fields.value(field)? - first_year).rem_euclid(100);
        fields.correct(field, year);
        if year == first_year && fields.local_millis()? < self.century_start * SECONDS_PER_DAY * 1000 {
            fields.correct(field, year + 100);
        }
        fields.local_millis()
    }
}

struct Reader<'t> {
    rest: &'t [u8],
    fields: Fields,
    /// Seconds ahead of UTC, if the text says.
    offset: Option<i32>,
    /// The year that was given by two digits, if any.
    short_year: Option<Field>,
}

impl Reader<'_> {
    #[inline]
    fn read(&mut self, letter: Letter, width: usize, abuts: bool, zone: &Zone) -> Option<()> {
        let limit = if abuts { width } else { self.rest.len() };
        let (field, value) = match letter {
            Letter::Era => (Field::Era, self.name(&ERAS)?),
            Letter::Year => (Field::Year, self.year(Field::Year, width, limit)?),
            Letter::WeekYear => (Field::WeekYear, self.year(Field::WeekYear, width, limit)?),
            Letter::Month if width >= 3 => (Field::Month, self.name(&MONTHS)? + 1),
            Letter::Month => (Field::Month, self.number(limit)?),
            Letter::WeekOfYear => (Field::WeekOfYear, self.number(limit)?),
            Letter::WeekOfMonth => (Field::WeekOfMonth, self.number(limit)?),
            Letter::DayOfYear => (Field::DayOfYear, self.number(limit)?),
            Letter::DayOfMonth => (Field::DayOfMonth, self.number(limit)?),
            Letter::WeekdayInMonth => (Field::WeekdayInMonth, self.number(limit)?),
            Letter::WeekdayName => (Field::Weekday, self.name(&WEEKDAYS)? + 1),
            Letter::IsoWeekday => match self.number(limit)? {
                iso @ 1..=7 => (Field::Weekday, iso % 7 + 1),
                other => (Field::Weekday, other),
            },
            Letter::HalfDay => (Field::HalfDay, self.name(&HALF_DAYS)?),
            Letter::Hour0To23 => (Field::HourOfDay, self.number(limit)?),
            Letter::Hour1To24 => (Field::HourOfDay, self.number(limit).map(|hour| if hour == 24 { 0 } else { hour })?),
            Letter::Hour0To11 => (Field::Hour, self.number(limit)?),
            Letter::Hour1To12 => (Field::Hour, self.number(limit).map(|hour| if hour == 12 { 0 } else { hour })?),
            Letter::Minute => (Field::Minute, self.number(limit)?),
            Letter::Second => (Field::Second, self.number(limit)?),
            Letter::Millisecond => (Field::Millisecond, self.milliseconds(limit)?),
            Letter::ZoneName | Letter::RfcOffset => return self.general_zone(zone).map(|it| self.offset = Some(it)),
            Letter::IsoOffset => return self.iso_offset(width).map(|offset| self.offset = Some(offset)),
        };
        self.fields.set(field, value);
        Some(())
    }

    /// Reads an integer from the next `limit` bytes, which must exist. Like Java, keeps its low 32 bits.
    #[inline]
    fn number(&mut self, limit: usize) -> Option<i64> {
        let window = skip_blanks(self.rest.get(..limit)?);
        let unsigned = window.strip_prefix(b"-");
        let (digits, after) = split_digits(unsigned.unwrap_or(window));
        if digits.is_empty() {
            return None;
        }
        self.rest = &self.rest[limit - after.len()..];
        let magnitude = value_of_digits(digits);
        let magnitude = if magnitude == i64::MAX { i32::MAX } else { magnitude as i32 };
        Some(if unsigned.is_some() { magnitude.wrapping_neg() } else { magnitude }.into())
    }

    /// Digits past the third are finer than a millisecond. Java counts them all, and so moves the time on.
    fn milliseconds(&mut self, limit: usize) -> Option<i64> {
        let start = skip_blanks(self.rest);
        let count = self.number(limit)?;
        let digits = split_digits(&start[..start.len() - self.rest.len()]).0;
        Some(if digits.len() > 3 { value_of_digits(&digits[..3]) } else { count })
    }

    #[inline]
    fn year(&mut self, field: Field, width: usize, limit: usize) -> Option<i64> {
        let start = skip_blanks(self.rest);
        let year = self.number(limit)?;
        if width <= 2 && start.len() - self.rest.len() == 2 && start[0] != b'-' {
            self.short_year = Some(field);
        } else if self.short_year == Some(field) {
            self.short_year = None;
        }
        Some(year)
    }

    /// Reads one of `names`, in full or abbreviated, and returns its index.
    fn name(&mut self, names: &[&str]) -> Option<i64> {
        let (index, name, rest) = (0..).zip(names).find_map(|(index, name)| {
            strip_prefix_ignoring_case(self.rest, abbreviate(name)).map(|rest| (index, name, rest))
        })?;
        self.rest = strip_prefix_ignoring_case(self.rest, name).unwrap_or(rest);
        Some(index)
    }

    /// Reads `-0800`, `GMT-8:00` or a name.
    fn general_zone(&mut self, zone: &Zone) -> Option<i32> {
        let after_gmt = strip_prefix_ignoring_case(self.rest, "GMT");
        self.rest = after_gmt.unwrap_or_else(|| skip_blanks(self.rest));
        match (after_gmt, split_sign(self.rest)) {
            (Some(_), None) => Some(0),
            (Some(_), Some((_, digits))) => self.numeric_offset(split_digits(digits).0.len().clamp(1, 2), Some(b":")),
            (None, Some(_)) => self.numeric_offset(2, Some(b"")),
            (None, None) => {
                let (offset, rest) = zone.parse_name(self.rest)?;
                self.rest = rest;
                Some(offset)
            }
        }
    }

    /// Reads `Z`, or by `width` one of `-08`, `-0800` and `-08:00`.
    fn iso_offset(&mut self, width: usize) -> Option<i32> {
        self.rest = skip_blanks(self.rest);
        if let [b'Z', rest @ ..] = self.rest {
            self.rest = rest;
            return Some(0);
        }
        self.numeric_offset(2, [None, Some(&b""[..]), Some(b":")][width - 1])
    }

    /// Reads the sign and hours, and with a `separator` the minutes too.
    fn numeric_offset(&mut self, hour_digits: usize, separator: Option<&[u8]>) -> Option<i32> {
        let (sign, rest) = split_sign(self.rest)?;
        let (hours, rest) = rest.split_at_checked(hour_digits)?;
        let (minutes, rest) = match separator {
            Some(separator) => rest.strip_prefix(separator)?.split_at_checked(2)?,
            None => (&[][..], rest),
        };
        self.rest = rest;
        Some(sign * offset_from_digits(hours, minutes)?)
    }
}

#[inline]
fn skip_blanks(mut text: &[u8]) -> &[u8] {
    while let [b' ' | b'\t', rest @ ..] = text {
        text = rest;
    }
    text
}
