//! The proleptic Gregorian calendar, on days since 1970-01-01. Months and days count from 1.
//!
//! The conversions count years from March, which puts the leap day last and makes month lengths a linear formula.
//! Years may be anything within ±10^12.

pub const SECONDS_PER_DAY: i64 = 86_400;

/// Before this day, `GregorianCalendar` is Julian.
pub const GREGORIAN_START: i64 = days_from_civil(1582, 10, 15);

/// The calendar repeats every 400 years.
const DAYS_PER_ERA: i64 = 146_097;
/// Days from 0000-03-01 to 1970-01-01.
const EPOCH: i64 = 719_468;

/// `month` must be in 1..=12. A `day` beyond the month's end rolls over.
#[inline]
pub const fn days_from_civil(year: i64, month: u32, day: u32) -> i64 {
    let (year, month_from_march) = if month > 2 { (year, month - 3) } else { (year - 1, month + 9) };
    let century = year.div_euclid(100);
    let days_before_year = year * 365 + (year >> 2) - century + (century >> 2);
    days_before_year + ((153 * month_from_march + 2) / 5) as i64 + day as i64 - 1 - EPOCH
}

/// The year, month and day.
#[inline]
pub const fn civil_from_days(days: i64) -> (i64, u32, u32) {
    let era = (days + EPOCH).div_euclid(DAYS_PER_ERA);
    let quarter_days = 4 * (days + EPOCH).rem_euclid(DAYS_PER_ERA) as u32 + 3;
    let century = quarter_days / DAYS_PER_ERA as u32;
    let quarter_days = (quarter_days % DAYS_PER_ERA as u32) | 3;
    let year = era * 400 + (century * 100 + quarter_days / 1461) as i64;
    let fifth_days = 5 * (quarter_days % 1461 / 4) + 2;
    let (month_from_march, day) = (fifth_days / 153, fifth_days % 153 / 5 + 1);
    if month_from_march < 10 { (year, month_from_march + 3, day) } else { (year + 1, month_from_march - 9, day) }
}

/// Like [`days_from_civil`], but any month or day rolls over, as in a lenient `Calendar`.
#[inline]
pub const fn days_from_lenient(year: i64, month: i64, day: i64) -> i64 {
    days_from_civil(year + (month - 1).div_euclid(12), (month - 1).rem_euclid(12) as u32 + 1, 1) + day - 1
}

/// The day with the date that `GregorianCalendar` gives to `days`. A leap day that only the Julian calendar has
/// becomes the first of March.
#[inline]
pub const fn days_from_hybrid(days: i64) -> i64 {
    if days >= GREGORIAN_START {
        return days;
    }
    // The Julian 0000-03-01 was two days before the Gregorian.
    let quarter_days = 4 * (days + EPOCH + 2) + 3;
    days_from_civil(quarter_days.div_euclid(1461), 3, 1) + quarter_days.rem_euclid(1461) / 4
}

#[inline]
pub const fn is_leap_year(year: i64) -> bool {
    year % 4 == 0 && (year % 100 != 0 || year % 400 == 0)
}

#[inline]
pub const fn days_in_month(year: i64, month: u32) -> u32 {
    match month {
        2 => 28 + is_leap_year(year) as u32,
        4 | 6 | 9 | 11 => 30,
        _ => 31,
    }
}

/// 1 for the first of January.
#[inline]
pub const fn day_of_year(days: i64) -> u32 {
    (days - days_from_civil(civil_from_days(days).0, 1, 1)) as u32 + 1
}

/// Monday is 1 and Sunday 7.
#[inline]
pub const fn iso_weekday(days: i64) -> u32 {
    (days + 3).rem_euclid(7) as u32 + 1
}

/// Sunday is 1 and Saturday 7, as in `Calendar.DAY_OF_WEEK`.
#[inline]
pub const fn day_of_week(days: i64) -> u32 {
    iso_weekday(days + 1)
}

/// The week of the year, 1 to 53. A week starts on Monday and belongs to the year of its Thursday.
#[inline]
pub const fn iso_week(days: i64) -> u32 {
    day_of_year(days + 4 - iso_weekday(days) as i64).div_ceil(7)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_day_follows_the_one_before() {
        let mut days = days_from_civil(-401, 1, 1);
        for year in -401..2401 {
            for month in 1..=12 {
                for day in 1..=days_in_month(year, month) {
                    assert_eq!((civil_from_days(days), days_from_civil(year, month, day)), ((year, month, day), days));
                    days += 1;
                }
            }
        }
        assert_eq!(days_from_civil(1970, 1, 1), 0);
    }

    #[test]
    fn julian_days_keep_their_dates() {
        let dates = [-719_164, -171_597, -171_596, -171_595, -141_428, -141_427]
            .map(|days| civil_from_days(days_from_hybrid(days)));
        assert_eq!(dates, [(1, 1, 1), (1500, 2, 28), (1500, 3, 1), (1500, 3, 1), (1582, 10, 4), (1582, 10, 15)]);
    }

    #[test]
    fn weeks_cross_the_new_year() {
        let sunday = days_from_civil(2021, 1, 3);
        assert_eq!((iso_weekday(sunday), day_of_week(sunday), iso_week(sunday), iso_week(sunday + 1)), (7, 1, 53, 1));
        assert_eq!(iso_week(days_from_civil(2024, 12, 30)), 1);
    }

    #[test]
    fn lenient_dates_roll_over() {
        assert_eq!(civil_from_days(days_from_lenient(2023, 14, 30)), (2024, 3, 1));
        assert_eq!(civil_from_days(days_from_lenient(2023, 0, 0)), (2022, 11, 30));
    }
}
