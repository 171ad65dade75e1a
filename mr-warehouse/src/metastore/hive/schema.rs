//! The numbers of the fields that skep uses, from `hive_metastore.thrift`, and the parameters that Hive gives a meaning.

pub mod database {
    pub const NAME: i16 = 1;
    pub const DESCRIPTION: i16 = 2;
    pub const LOCATION: i16 = 3;
    pub const PARAMETERS: i16 = 4;
    pub const OWNER: i16 = 6;
    pub const OWNER_TYPE: i16 = 7;

    /// By their number, from 1.
    pub const OWNER_TYPES: [&str; 3] = ["USER", "ROLE", "GROUP"];
}

pub mod table {
    pub const NAME: i16 = 1;
    pub const DATABASE: i16 = 2;
    pub const OWNER: i16 = 3;
    pub const CREATED: i16 = 4;
    pub const STORAGE: i16 = 7;
    pub const PARTITION_KEYS: i16 = 8;
    pub const PARAMETERS: i16 = 9;
    pub const ORIGINAL_TEXT: i16 = 10;
    pub const EXPANDED_TEXT: i16 = 11;
    pub const TYPE: i16 = 12;

    pub const MANAGED: &str = "MANAGED_TABLE";
    pub const EXTERNAL: &str = "EXTERNAL_TABLE";
    pub const VIEW: &str = "VIRTUAL_VIEW";
}

pub mod partition {
    pub const VALUES: i16 = 1;
    pub const DATABASE: i16 = 2;
    pub const TABLE: i16 = 3;
    pub const CREATED: i16 = 4;
    pub const STORAGE: i16 = 6;
    pub const PARAMETERS: i16 = 7;
}

/// A `StorageDescriptor`.
pub mod storage {
    pub const COLUMNS: i16 = 1;
    pub const LOCATION: i16 = 2;
    pub const INPUT_FORMAT: i16 = 3;
    pub const OUTPUT_FORMAT: i16 = 4;
    pub const BUCKET_COUNT: i16 = 6;
    pub const SERDE: i16 = 7;
    pub const BUCKET_COLUMNS: i16 = 8;
    pub const SORT_COLUMNS: i16 = 9;
    pub const PARAMETERS: i16 = 10;
    pub const SKEW: i16 = 11;
    pub const HAS_SKEW_FOLDERS: i16 = 12;
}

pub mod serde {
    pub const CLASS: i16 = 2;
    pub const PARAMETERS: i16 = 3;
}

/// A `FieldSchema`.
pub mod column {
    pub const NAME: i16 = 1;
    pub const TYPE: i16 = 2;
    pub const COMMENT: i16 = 3;
}

pub mod order {
    pub const COLUMN: i16 = 1;
    pub const IS_ASCENDING: i16 = 2;
}

pub mod skew {
    pub const COLUMNS: i16 = 1;
    pub const VALUES: i16 = 2;
    pub const FOLDERS: i16 = 3;
}

pub mod parameter {
    pub const EXTERNAL: &str = "EXTERNAL";
    /// The server sets it when it is missing.
    pub const CHANGED_AT: &str = "transient_lastDdlTime";
    /// While it is there, Hive answers `count(*)`, `min` and `max` from the statistics.
    pub const ACCURATE: &str = "COLUMN_STATS_ACCURATE";
    pub const ROWS: &str = "numRows";
    pub const BYTES: &str = "totalSize";
    /// The `totalSize` at which skep counted `numRows`.
    pub const COUNTED_BYTES: &str = "skep.counted.size";
    /// See [`crate::records::Store::written_digest`].
    pub const WRITTEN: &str = "skep.written.files";

    /// Whether it describes the files, and so is wrong once they change.
    pub fn is_statistic(name: &str) -> bool {
        [ACCURATE, ROWS, BYTES, COUNTED_BYTES, WRITTEN, "rawDataSize", "numFiles", "numFilesErasureCoded"]
            .contains(&name)
            || ["spark.sql.statistics.", "impala_intermediate_stats"].iter().any(|start| name.starts_with(start))
    }
}
