//! Writing an instant by a pattern.

use super::{DatePattern, ERAS, HALF_DAYS, Item, Letter, MONTHS, WEEKDAYS, abbreviate, week_start};
use crate::Zone;
use crate::calendar::{SECONDS_PER_DAY, civil_from_days, day_of_week, day_of_year, iso_weekday};
use crate::text::write_padded;
use crate::zone::names::write_offset;

impl DatePattern {
    /// Appends the instant `seconds` since 1970 UTC, plus `nanos`, as the clocks of `zone` show it.
    pub fn format(&self, seconds: i64, nanos: u32, zone: &Zone, out: &mut Vec<u8>) {
        let clock = Clock::new(zone.to_local(seconds), nanos);
        for &item in &self.items {
            match item {
                Item::Literal(byte) => out.push(byte),
                Item::Field { letter: Letter::ZoneName, width } => zone.write_name(seconds, width >= 4, out),
                Item::Field { letter: Letter::RfcOffset, .. } => write_offset(zone.offset_at(seconds), Some(""), out),
                Item::Field { letter: Letter::IsoOffset, width } => match zone.offset_at(seconds) {
                    0 => out.push(b'Z'),
                    offset => write_offset(offset, [None, Some(""), Some(":")][width - 1], out),
                },
                Item::Field { letter, width } => clock.write(letter, width, out),
            }
        }
    }
}

/// A wall-clock time, taken apart.
struct Clock {
    days: i64,
    year: i64,
    month: u32,
    day: u32,
    second_of_day: u32,
    nanos: u32,
}

impl Clock {
    #[inline]
    fn new(local: i64, nanos: u32) -> Self {
        let days = local.div_euclid(SECONDS_PER_DAY);
        let (year, month, day) = civil_from_days(days);
        Self { days, year, month, day, second_of_day: local.rem_euclid(SECONDS_PER_DAY) as u32, nanos }
    }

    #[inline]
    fn write(&self, letter: Letter, width: usize, out: &mut Vec<u8>) {
        let hour = self.second_of_day / 3600;
        // A week belongs to the year of its last day.
        let saturday = || week_start(self.days) + 6;
        let number = match letter {
            Letter::Era => return write_name(ERAS[usize::from(self.year > 0)], width, out),
            Letter::Year => return write_year(self.year, width, out),
            Letter::WeekYear => return write_year(civil_from_days(saturday()).0, width, out),
            Letter::Month if width >= 3 => return write_name(MONTHS[self.month as usize - 1], width, out),
            Letter::WeekdayName => return write_name(WEEKDAYS[day_of_week(self.days) as usize - 1], width, out),
            Letter::HalfDay => return write_name(HALF_DAYS[hour as usize / 12], width, out),
            Letter::ZoneName | Letter::RfcOffset | Letter::IsoOffset => return,
            Letter::Month => self.month,
            Letter::WeekOfYear => day_of_year(saturday()).div_ceil(7),
            Letter::WeekOfMonth => (self.day + 7 - day_of_week(self.days)).div_ceil(7),
            Letter::DayOfYear => day_of_year(self.days),
            Letter::DayOfMonth => self.day,
            Letter::WeekdayInMonth => self.day.div_ceil(7),
            Letter::IsoWeekday => iso_weekday(self.days),
            Letter::Hour0To23 => hour,
            Letter::Hour1To24 => (hour + 23) % 24 + 1,
            Letter::Hour0To11 => hour % 12,
            Letter::Hour1To12 => (hour + 11) % 12 + 1,
            Letter::Minute => self.second_of_day / 60 % 60,
            Letter::Second => self.second_of_day % 60,
            Letter::Millisecond => self.nanos / 1_000_000,
        };
        write_padded(number.into(), width, out);
    }
}

fn write_name(name: &str, width: usize, out: &mut Vec<u8>) {
    out.extend_from_slice(if width >= 4 { name } else { abbreviate(name) }.as_bytes());
}

fn write_year(year: i64, width: usize, out: &mut Vec<u8>) {
    let year_of_era = if year > 0 { year } else { 1 - year }.unsigned_abs();
    write_padded(if width == 2 { year_of_era % 100 } else { year_of_era }, width, out);
}
