//! From the days and instants that a writer counted to the dates and times that it meant.
//!
//! Programs agree from 1900 on. Before that, those built on `java.sql.Timestamp` and `java.sql.Date` (Hive 2, Spark 2,
//! Java's ORC library) differ from those built on `java.time` in two ways. They give a zone its present standard offset
//! and not its local mean time, and before 1582-10-15 they follow the Julian calendar. A value keeps the date and time
//! that its writer showed, so its count changes.

use mr_core::text::{NANOS_PER_DAY, NANOS_PER_SECOND};
use mr_java::Zone;
use mr_java::calendar::{days_from_civil, days_from_hybrid};

const START_OF_1900: i128 = days_from_civil(1900, 1, 1) as i128 * NANOS_PER_DAY;

/// A later instant can show an earlier time: by up to a day where a zone moves, or after a leap day that only the
/// Julian calendar has.
const MOST_DISORDER: i128 = 2 * NANOS_PER_DAY;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Calendar {
    /// Gregorian in all years, like skep's own.
    Proleptic,
    /// Julian before 1582-10-15.
    Hybrid,
}

/// How a writer counted the instants before 1900.
#[derive(Clone)]
pub enum OldTimes {
    /// As `java.time` does.
    Modern,
    /// As `java.util.TimeZone` does, in the clock's own zone.
    Legacy(Calendar),
    /// The same in the hybrid calendar, but in this other zone.
    HybridIn(Zone),
}

/// Shows instants, which are nanoseconds since 1970, as times in a zone.
#[derive(Clone)]
pub struct Clock {
    pub zone: Zone,
    pub old_times: OldTimes,
}

/// How the dates and times of one stripe or row group are to be read.
#[derive(Clone)]
pub struct Timekeeping {
    pub dates: Calendar,
    /// For ORC's TIMESTAMP and Parquet's INT96, which show what the writer's clock did.
    pub timestamps: Clock,
    /// For the types that show local time.
    pub instants: Clock,
    /// See `int96`.
    pub marks_skipped_times: bool,
}

impl Calendar {
    pub fn proleptic_if(is_proleptic: bool) -> Self {
        if is_proleptic { Self::Proleptic } else { Self::Hybrid }
    }

    /// The proleptic day with this day's date. It keeps the order of days.
    pub fn day(self, day: i64) -> i64 {
        if self == Self::Hybrid { days_from_hybrid(day) } else { day }
    }

    fn time(self, time: i128) -> i128 {
        let day = time.div_euclid(NANOS_PER_DAY).clamp(-1 << 40, 1 << 40) as i64;
        time + i128::from(self.day(day) - day) * NANOS_PER_DAY
    }
}

/// Beyond any date, a time is taken for the furthest that a zone can handle.
pub fn second_of(time: i128) -> i64 {
    time.div_euclid(NANOS_PER_SECOND).clamp(-1 << 50, 1 << 50) as i64
}

pub fn shifted(time: i128, seconds: impl Into<i128>) -> i128 {
    time + seconds.into() * NANOS_PER_SECOND
}

impl Clock {
    pub fn show(&self, instant: i128) -> i128 {
        let on_clock = |instant| shifted(instant, self.zone.offset_at(second_of(instant)));
        match &self.old_times {
            OldTimes::Legacy(calendar) if instant < START_OF_1900 => {
                calendar.time(shifted(instant, self.zone.standard_offset()))
            }
            OldTimes::HybridIn(zone) if instant < START_OF_1900 => {
                let meant = Calendar::Hybrid.time(shifted(instant, zone.standard_offset()));
                on_clock(shifted(meant, zone.to_utc(second_of(meant)) - second_of(meant)))
            }
            _ => on_clock(instant),
        }
    }

    pub fn show_all(&self, mut instants: Vec<i128>) -> Vec<i128> {
        match self.zone.fixed_offset().filter(|_| self.is_modern_for(&instants)) {
            Some(0) => {}
            Some(offset) => instants.iter_mut().for_each(|time| *time = shifted(*time, offset)),
            None => instants.iter_mut().for_each(|time| *time = self.show(*time)),
        }
        instants
    }

    /// No instant from this one on shows an earlier time.
    pub fn earliest(&self, instant: i128) -> i128 {
        self.show(instant) - self.disorder_near(instant)
    }

    /// No instant up to this one shows a later time.
    pub fn latest(&self, instant: i128) -> i128 {
        self.show(instant) + self.disorder_near(instant)
    }

    fn disorder_near(&self, instant: i128) -> i128 {
        let keeps_order = self.zone.fixed_offset().is_some() && self.is_modern_for(&[instant - MOST_DISORDER]);
        if keeps_order { 0 } else { MOST_DISORDER }
    }

    fn is_modern_for(&self, instants: &[i128]) -> bool {
        matches!(self.old_times, OldTimes::Modern) || instants.iter().all(|&instant| instant >= START_OF_1900)
    }
}

#[cfg(test)]
impl Timekeeping {
    /// That of a writer in `zone` with nothing old about it.
    pub fn modern(zone: &Zone) -> Self {
        let clock = Clock { zone: zone.clone(), old_times: OldTimes::Modern };
        Self { dates: Calendar::Proleptic, timestamps: clock.clone(), instants: clock, marks_skipped_times: false }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn bounds_hold_across_every_change_of_offset_and_calendar() {
        let zone = |id| Zone::new(id).unwrap();
        let old_times = [OldTimes::Modern, OldTimes::Legacy(Calendar::Hybrid), OldTimes::HybridIn(zone("Asia/Manila"))];
        for (id, old_times) in
            ["UTC", "Pacific/Apia", "America/Juneau"].map(|id| old_times.clone().map(|old| (id, old))).concat()
        {
            let clock = Clock { zone: zone(id), old_times };
            for (year, month) in [(1500, 3), (1582, 10), (1845, 1), (1867, 10), (1892, 7), (1900, 1), (2012, 1)] {
                let start = i128::from(days_from_civil(year, month, 1) - 5) * NANOS_PER_DAY;
                let instants: Vec<_> = (0..120).map(|step| start + step * NANOS_PER_DAY / 4).collect();
                let shown = clock.show_all(instants.clone());
                for (at, &instant) in instants.iter().enumerate() {
                    assert!(shown[at..].iter().all(|&time| time >= clock.earliest(instant)), "{id} {year}");
                    assert!(shown[..=at].iter().all(|&time| time <= clock.latest(instant)), "{id} {year}");
                }
            }
        }
    }
}
