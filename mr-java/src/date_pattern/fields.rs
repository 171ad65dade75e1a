//! Turning parsed fields into a time, as `GregorianCalendar` does.
//!
//! Missing values come from 1970-01-01 00:00. When the text gives the day or the hour in several ways, the way that was
//! completed last wins. Java rolls a date such as 30 February over; here it is no date.

use super::week_start;
use crate::calendar::{SECONDS_PER_DAY, days_from_civil, days_from_lenient, days_in_month, is_leap_year};

#[derive(Clone, Copy, PartialEq)]
pub enum Field {
    Era,
    Year,
    WeekYear,
    Month,
    WeekOfYear,
    WeekOfMonth,
    DayOfYear,
    DayOfMonth,
    WeekdayInMonth,
    /// Sunday is 1.
    Weekday,
    HalfDay,
    Hour,
    HourOfDay,
    Minute,
    Second,
    Millisecond,
}

const FIELD_COUNT: usize = Field::Millisecond as usize + 1;

#[derive(Default)]
pub struct Fields {
    values: [i32; FIELD_COUNT],
    /// The order in which the fields were set, from 1; 0 if not at all.
    turns: [u32; FIELD_COUNT],
    latest_turn: u32,
}

impl Fields {
    #[inline]
    pub fn set(&mut self, field: Field, value: i64) {
        self.latest_turn += 1;
        self.turns[field as usize] = self.latest_turn;
        self.correct(field, value);
    }

    /// Changes a value without making it the latest.
    #[inline]
    pub fn correct(&mut self, field: Field, value: i64) {
        self.values[field as usize] = value as i32;
    }

    #[inline]
    pub fn value(&self, field: Field) -> Option<i64> {
        (self.turn(field) > 0).then_some(self.values[field as usize].into())
    }

    /// Milliseconds since 1970 on the wall clock; `None` if they overflow.
    #[inline]
    pub fn local_millis(&self) -> Option<i64> {
        let or_zero = |field| i64::from(self.values[field as usize]);
        let seconds = (self.hour() * 60 + or_zero(Field::Minute)) * 60 + or_zero(Field::Second);
        (self.day() * SECONDS_PER_DAY + seconds).checked_mul(1000)?.checked_add(or_zero(Field::Millisecond))
    }

    /// Whether the calendar has such a day, and the clock such a time.
    #[inline]
    pub fn exist(&self) -> bool {
        let is_within = |field, least, most| self.value(field).is_none_or(|value| (least..=most).contains(&value));
        let month = self.value(Field::Month).unwrap_or(1) as u32;
        let year = self.year();
        is_within(Field::Month, 1, 12)
            && is_within(Field::DayOfMonth, 1, days_in_month(year, month).into())
            && is_within(Field::DayOfYear, 1, 365 + i64::from(is_leap_year(year)))
            && is_within(Field::WeekOfYear, 1, 53)
            && is_within(Field::WeekOfMonth, 0, 6)
            && is_within(Field::Weekday, 1, 7)
            && (0..24).contains(&self.hour())
            && is_within(Field::Minute, 0, 59)
            && is_within(Field::Second, 0, 59)
            && is_within(Field::Millisecond, 0, 999)
    }

    fn year(&self) -> i64 {
        let year = self.value(Field::Year).or(self.value(Field::WeekYear)).unwrap_or(1970);
        if self.value(Field::Era) == Some(0) { 1 - year } else { year }
    }

    fn hour(&self) -> i64 {
        match self.value(Field::HourOfDay) {
            Some(hour) if self.turn(Field::HourOfDay) > self.completed(Field::Hour, Field::HalfDay) => hour,
            _ => self.value(Field::Hour).unwrap_or(0) + 12 * self.value(Field::HalfDay).unwrap_or(0),
        }
    }

    fn day(&self) -> i64 {
        let or_first = |field| self.value(field).unwrap_or(1);
        let weekday = or_first(Field::Weekday) - 1;
        let in_week = |first_day, week| week_start(first_day) + 7 * (or_first(week) - 1) + weekday.rem_euclid(7);
        // Java lets a week year overrule the month and the day, so that `YYYY-MM-dd` reads every date as New Year.
        let counts_weeks = self.turn(Field::WeekOfYear) > 0 && self.turn(Field::WeekYear) > self.turn(Field::Year);
        if let Some(year) = self.value(Field::WeekYear).filter(|_| counts_weeks) {
            return in_week(days_from_civil(year, 1, 1), Field::WeekOfYear);
        }
        let (year, month) = (self.year(), or_first(Field::Month));
        match self.deciding_field() {
            Field::DayOfYear => days_from_lenient(year, 1, or_first(Field::DayOfYear)),
            Field::WeekOfYear => in_week(days_from_civil(year, 1, 1), Field::WeekOfYear),
            Field::WeekOfMonth => in_week(days_from_lenient(year, month, 1), Field::WeekOfMonth),
            Field::WeekdayInMonth => {
                // Negative numbers count from the end of the month.
                let last_candidate = match or_first(Field::WeekdayInMonth) {
                    nth @ 0.. => days_from_lenient(year, month, 7 * nth),
                    nth => days_from_lenient(year, month + 1, 7 * (nth + 1)),
                };
                week_start(last_candidate - weekday) + weekday
            }
            _ => days_from_lenient(year, month, or_first(Field::DayOfMonth)),
        }
    }

    /// The field that says which day of the year it is.
    fn deciding_field(&self) -> Field {
        let weeks = [Field::WeekOfYear, Field::WeekOfMonth, Field::WeekdayInMonth];
        let latest_week = weeks.into_iter().max_by_key(|&week| self.turn(week)).filter(|&week| self.turn(week) > 0);
        let day = if self.turn(Field::DayOfYear) > self.turn(Field::DayOfMonth) {
            Field::DayOfYear
        } else {
            Field::DayOfMonth
        };
        match latest_week {
            Some(week) if self.turn(day) == 0 || self.completed(week, Field::Weekday) > self.turn(day) => week,
            None if self.turn(day) == 0 && self.turn(Field::Weekday) > 0 => Field::WeekdayInMonth,
            _ => day,
        }
    }

    #[inline]
    fn turn(&self, field: Field) -> u32 {
        self.turns[field as usize]
    }

    /// The turn at which both fields were known; 0 if one is missing.
    fn completed(&self, first: Field, second: Field) -> u32 {
        let (first, second) = (self.turn(first), self.turn(second));
        if first.min(second) == 0 { 0 } else { first.max(second) }
    }
}
