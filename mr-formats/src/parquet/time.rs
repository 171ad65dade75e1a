//! Which calendar and zone a Parquet file's dates and times are in. The format says proleptic and leaves INT96 open, so
//! Hive and Spark each put what they did in the footer.

use mr_core::settings::PARQUET_SKIP_CONVERSION;
use mr_core::{Result, Settings};
use mr_java::Zone;
use parquet::file::metadata::{FileMetaData, KeyValue};

use super::origin::{Origin, version};
use crate::columnar::{Calendar, Clock, OldTimes, Timekeeping, is_true, zone_named};

/// Since Hive 3.1.2: the zone that INT96 timestamps were converted from.
const HIVE_ZONE: &str = "writer.time.zone";
/// Since Hive 4. It is about dates: INT96 days are hybrid there whatever it says.
const HIVE_PROLEPTIC: &str = "writer.date.proleptic";
const HIVE_LEGACY_ZONES: &str = "writer.zone.conversion.legacy";

const SPARK_SCHEMA: &str = "org.apache.spark.sql.parquet.row.metadata";
const SPARK_VERSION: &str = "org.apache.spark.version";
const SPARK_HYBRID_DATES: &str = "org.apache.spark.legacyDateTime";
const SPARK_HYBRID_INT96: &str = "org.apache.spark.legacyINT96";
/// The zone in which times were moved to the hybrid calendar.
const SPARK_ZONE: &str = "org.apache.spark.timeZone";

/// The first versions of Spark whose dates and 64-bit timestamps, and whose INT96, are proleptic.
const SPARK_PROLEPTIC_DATES: &str = "3.0.0";
const SPARK_PROLEPTIC_INT96: &str = "3.1.0";

/// What skep's footers declare. Spark 3 refuses old dates unless a version of Spark tells it their calendar.
pub fn declarations(zone: &Zone) -> Vec<KeyValue> {
    let entries = [(HIVE_ZONE, zone.id()), (HIVE_PROLEPTIC, "true"), (SPARK_VERSION, SPARK_PROLEPTIC_INT96)];
    entries.map(|(key, value)| KeyValue::new(key.into(), value.to_owned())).into()
}

struct Footer<'a> {
    about: &'a FileMetaData,
    origin: Origin<'a>,
}

pub fn timekeeping(about: &FileMetaData, settings: &Settings, local: &Zone) -> Result<Timekeeping> {
    let footer = Footer { about, origin: Origin::new(about.created_by()) };
    let int96_zone = match footer.get(HIVE_ZONE) {
        Some(id) => zone_named(id)?,
        None if footer.origin.converts_int96() || !settings.get(&PARQUET_SKIP_CONVERSION) => local.clone(),
        None => Zone::utc(),
    };
    let has_hybrid_instants = footer.is_hybrid_spark(SPARK_HYBRID_DATES, SPARK_PROLEPTIC_DATES);
    let is_proleptic = footer.get(HIVE_PROLEPTIC).map_or(!has_hybrid_instants && !footer.is_hive_2(), is_true);
    let old_instants = if has_hybrid_instants { footer.sparks_old_times(local)? } else { OldTimes::Modern };
    Ok(Timekeeping {
        dates: Calendar::proleptic_if(is_proleptic),
        timestamps: Clock { old_times: footer.old_int96(&int96_zone)?, zone: int96_zone },
        instants: Clock { old_times: old_instants, zone: local.clone() },
        marks_skipped_times: footer.origin.is_skep(),
    })
}

impl Footer<'_> {
    fn get(&self, key: &str) -> Option<&str> {
        let entry = self.about.key_value_metadata()?.iter().find(|entry| entry.key == key)?;
        Some(entry.value.as_deref().unwrap_or_default())
    }

    /// Or earlier. Later ones name their zone.
    fn is_hive_2(&self) -> bool {
        self.origin.is_java() && self.about.schema().name() == "hive_schema" && self.get(HIVE_ZONE).is_none()
    }

    fn is_hybrid_spark(&self, marker: &str, proleptic_since: &str) -> bool {
        match self.get(SPARK_VERSION) {
            _ if self.get(marker).is_some() => true,
            Some(written) => version(written) < version(proleptic_since),
            None => self.origin.is_java() && self.get(SPARK_SCHEMA).is_some(),
        }
    }

    /// For a clock in `zone`.
    fn sparks_old_times(&self, zone: &Zone) -> Result<OldTimes> {
        Ok(match self.get(SPARK_ZONE) {
            Some(id) if id != zone.id() => OldTimes::HybridIn(zone_named(id)?),
            _ => OldTimes::Legacy(Calendar::Hybrid),
        })
    }

    fn old_int96(&self, zone: &Zone) -> Result<OldTimes> {
        let is_hybrid_hive = self.get(HIVE_PROLEPTIC).is_some_and(|value| self.origin.is_java() || !is_true(value));
        Ok(if self.is_hybrid_spark(SPARK_HYBRID_INT96, SPARK_PROLEPTIC_INT96) {
            self.sparks_old_times(zone)?
        } else if self.get(HIVE_LEGACY_ZONES).map_or(!is_hybrid_hive && self.is_hive_2(), is_true) {
            OldTimes::Legacy(Calendar::Hybrid)
        } else if is_hybrid_hive {
            OldTimes::HybridIn(Zone::utc())
        } else {
            OldTimes::Modern
        })
    }
}
