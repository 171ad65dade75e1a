//! Table properties whose values skep refuses: bad ones, and those that ask for a table that it would read wrongly or
//! fail to protect.

use mr_core::{Error, Result};

use super::BUCKETING_VERSION_PROPERTY;

pub fn check_property(name: &str, value: &str) -> Result<()> {
    if name == BUCKETING_VERSION_PROPERTY && value != "1" && value != "2" {
        return Err(Error::invalid(format!("`{name}` takes 1 or 2, not `{value}`")));
    }
    let is_among = |words: &[&str]| words.iter().any(|word| word.eq_ignore_ascii_case(value.trim()));
    let other_kind = (
        "skep reads only plain folders of files",
        "export the rows to text, ORC or Parquet files, and declare a table over those",
    );
    let (cause, fix) = match name.to_ascii_lowercase().as_str() {
        _ if value.is_empty() => return Ok(()),
        "storage_handler" | "metadata_location" => other_kind,
        "table_type" if is_among(&["iceberg", "delta", "hudi", "paimon"]) => other_kind,
        "spark.sql.sources.provider" if !is_among(&["hive", "parquet", "orc", "json", "csv", "text"]) => other_kind,
        "is_archived" if is_among(&["true"]) => ("skep has no Hadoop archives", "unpack the archive"),
        // In Hive these override the table's own definition.
        "file.inputformat" | "file.outputformat" | "serialization.lib" => {
            ("it would override the table's format", "use STORED AS or ROW FORMAT SERDE")
        }
        "columns" | "columns.types" | "partition_columns" | "partition_columns.types" => {
            ("it would override the table's columns", "declare the columns themselves")
        }
        "bucket_count" | "bucket_field_name" => ("it would override the table's buckets", "use CLUSTERED BY"),
        "protect_mode" => (
            "skep has no protection modes",
            "use an external table, 'immutable'='true', or the permissions of the table's folder",
        ),
        "partition.retention.period" => ("skep drops no partitions by age", "use ALTER TABLE … DROP PARTITION"),
        _ => return Ok(()),
    };
    Err(Error::invalid(format!("the table property `{name}` cannot be obeyed: {cause}")).with_help(fix))
}
