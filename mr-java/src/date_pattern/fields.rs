//! Turning parsed fields into a time, as a lenient `GregorianCalendar` does.
//!
//! Values out of range roll over, and missing ones come from 1970-01-01 00:00. When the text gives the day or the hour
//! in several ways, the way that was completed last wins.

use super::week_start;
use crate::calendar::{SECONDS_PER_DAY, days_from_civil, days_from_lenient};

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
        // A week year takes no notice of months and days, which is why `YYYY-MM-dd` parses so surprisingly.
        if let Some(year) = self.value(Field::WeekYear).filter(|_| self.turn(Field::WeekYear) > self.turn(Field::Year))
        {
            // Java reads a day number out of range as counting on from Monday.
            let overflow = if (0..7).contains(&weekday) { 0 } else { 7 * weekday.div_euclid(7) };
            let weekday = if overflow == 0 { weekday } else { (weekday + 1).rem_euclid(7) };
            return week_start(days_from_civil(year, 1, 1))
                + 7 * (or_first(Field::WeekOfYear) - 1)
                + overflow
                + weekday;
        }
        let year = self.value(Field::Year).unwrap_or(1970);
        let year = if self.value(Field::Era) == Some(0) { 1 - year } else { year };
        let month = or_first(Field::Month);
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
