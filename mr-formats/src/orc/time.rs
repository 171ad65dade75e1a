//! Which calendar and zone rules an ORC file follows.

use mr_java::Zone;

use super::origin::Origin;
use super::proto::{CalendarKind, Footer};
use crate::columnar::{Calendar, Clock, OldTimes, Timekeeping};

/// Says whether files that declare no calendar are proleptic.
pub const DEFAULT_CALENDAR_PROPERTY: &str = "orc.proleptic.gregorian.default";

const SPARK_VERSION_KEY: &str = "org.apache.spark.version";

/// That of Java's library from 1.5.6 to 1.5.8, which is in Hive 3.1.2 and 3.1.3 but in no release of Hive 2 or Spark.
const VERSION_IN_HIVE_3: u32 = 7;

/// The declared calendar, or else the one that the user names, or else that of the likely writer.
pub fn calendar(footer: &Footer, origin: Origin, named: Option<Calendar>) -> Calendar {
    let is_spark = footer.metadata.iter().any(|item| item.name() == SPARK_VERSION_KEY);
    match (footer.calendar(), origin) {
        (CalendarKind::JulianGregorian, _) => Calendar::Hybrid,
        (CalendarKind::ProlepticGregorian, _) | (_, Origin::UnmarkedSkep) => Calendar::Proleptic,
        _ if let Some(named) = named => named,
        (_, Origin::Java { version }) => Calendar::proleptic_if(version == VERSION_IN_HIVE_3 && !is_spark),
        _ => Calendar::Proleptic,
    }
}

pub fn timekeeping(calendar: Calendar, origin: Origin, writer_zone: Zone, local_zone: &Zone) -> Timekeeping {
    let is_hybrid = calendar == Calendar::Hybrid;
    let is_legacy = is_hybrid || matches!(origin, Origin::Java { .. });
    Timekeeping {
        dates: calendar,
        timestamps: Clock {
            zone: writer_zone,
            old_times: if is_legacy { OldTimes::Legacy(calendar) } else { OldTimes::Modern },
        },
        instants: Clock {
            zone: local_zone.clone(),
            old_times: if is_hybrid { OldTimes::HybridIn(Zone::utc()) } else { OldTimes::Modern },
        },
        marks_skipped_times: false,
    }
}
