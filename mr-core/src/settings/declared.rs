//! Every setting that skep obeys. `docs/settings.md` is generated from this file.
//!
//! The defaults are those of the two tuning articles that skep follows, and otherwise Hive 3.1's.

use std::marker::PhantomData;

use super::choices::*;
use super::values::{ByteSize, Fraction, Period, SettingValue, Umask};
use super::{Declaration, Setting};

macro_rules! first {
    ($first:ty $(, $second:ty)?) => {
        $first
    };
}

/// `String as Kind` is a name that `Kind` checks and that is then passed on as it was written.
macro_rules! settings {
    ($($(#[doc = $doc:literal])+ $constant:ident: $type:ty $(as $kind:ty)? = $name:literal $(| $alias:literal)*, $default:literal;)+) => {
        $(
            $(#[doc = $doc])+
            pub const $constant: Setting<$type> = Setting {
                declaration: Declaration {
                    name: $name,
                    aliases: &[$($alias),*],
                    default: $default,
                    description: concat!($($doc),+),
                    expected: <first!($($kind,)? $type) as SettingValue>::EXPECTED,
                    accepts: |text| <first!($($kind,)? $type) as SettingValue>::parse(text).is_some(),
                },
                value: PhantomData,
            };
        )+

        pub const DECLARATIONS: &[&Declaration] = &[$(&$constant.declaration),+];
    };
}

settings! {
    // Resources

    /// The memory for all buffers and hash tables. Past it, work spills to disk. 0 is 60% of the machine or container.
    MEMORY: ByteSize = "skep.memory", "0";
    /// A job with more input keeps neither that nor its output in the system's page cache, which is left to its spills.
    /// 0 is two thirds of the machine's or container's memory.
    MAX_CACHED_INPUT: ByteSize = "skep.cache.max.input", "0";
    /// Tasks that run at once. 0 is one for each core.
    THREADS: u64 = "skep.threads", "0";
    /// Caps one map task's memory inside `skep.memory`, in megabytes. -1 is no cap.
    MAP_MEMORY_MB: i64 = "mapreduce.map.memory.mb" | "mapred.job.map.memory.mb", "-1";
    /// Caps one reduce task's memory inside `skep.memory`, in megabytes. -1 is no cap.
    REDUCE_MEMORY_MB: i64 = "mapreduce.reduce.memory.mb" | "mapred.job.reduce.memory.mb", "-1";
    /// The folder for spills and other scratch files. Empty is the system's temporary folder, and so is a URL unless
    /// the engine is Spark. Spark needs a folder that all workers see, or a URL.
    SCRATCH_FOLDER: String = "hive.exec.scratchdir", "";
    /// The folder for spills when `hive.exec.scratchdir` is empty or a URL.
    LOCAL_SCRATCH_FOLDER: String = "hive.exec.local.scratchdir", "";
    /// What runs the tasks: this process's threads, or the Spark cluster that `spark.master` names.
    ENGINE: Engine = "skep.engine", "local";
    /// The memory of each task on Spark, where it takes the place of `skep.memory`.
    SPARK_TASK_MEMORY: ByteSize = "skep.spark.task.memory", "1g";
    /// The folder that holds the catalog and managed tables. Empty is `skep/warehouse` in the user's data folder.
    WAREHOUSE_FOLDER: String = "hive.metastore.warehouse.dir" | "metastore.warehouse.dir", "";
    /// The folder for external tables that are created without a LOCATION. Empty is their database's.
    EXTERNAL_WAREHOUSE_FOLDER: String = "hive.metastore.warehouse.external.dir" | "metastore.warehouse.external.dir", "";

    // Metastore

    /// Hive's metastore, as a list of `thrift://HOST:PORT`. Empty is the catalog in the warehouse's folder.
    METASTORE_URIS: String = "hive.metastore.uris" | "metastore.thrift.uris", "";
    /// Whether to log in to the metastore with the user's Kerberos ticket.
    METASTORE_SASL: bool = "hive.metastore.sasl.enabled" | "metastore.sasl.enabled", "false";
    /// The metastore's Kerberos principal. `_HOST` stands for the host in its URI.
    METASTORE_PRINCIPAL: String = "hive.metastore.kerberos.principal" | "metastore.kerberos.principal", "hive/_HOST@EXAMPLE.COM";
    /// Whether the metastore expects its messages in frames.
    METASTORE_FRAMED: bool = "hive.metastore.thrift.framed.transport.enabled" | "metastore.thrift.framed.transport.enabled", "false";
    /// How long to wait for an answer of the metastore. 0 is for ever.
    METASTORE_TIMEOUT: Period = "hive.metastore.client.socket.timeout" | "metastore.client.socket.timeout", "600s";
    /// Whether to tell the metastore's listeners, such as Impala's catalog, of each insert.
    METASTORE_DML_EVENTS: bool = "hive.metastore.dml.events" | "metastore.dml.events", "false";
    /// With `DbTxnManager`, whether statements take the metastore's locks.
    SUPPORTS_CONCURRENCY: bool = "hive.support.concurrency", "false";
    /// The class by which Hive locks tables.
    TRANSACTION_MANAGER: String = "hive.txn.manager", "org.apache.hadoop.hive.ql.lockmgr.DummyTxnManager";

    // Tasks

    /// The number of reducers. -1 works it out from the input's size and the cores.
    REDUCES: i64 = "mapreduce.job.reduces" | "mapred.reduce.tasks", "-1";
    /// The input that one reducer is meant for, when their number is worked out.
    BYTES_PER_REDUCER: ByteSize = "hive.exec.reducers.bytes.per.reducer", "256000000";
    /// The most reducers, when their number is worked out.
    MAX_REDUCERS: u64 = "hive.exec.reducers.max", "1009";
    /// The most input for one map task.
    MAX_SPLIT_SIZE: ByteSize = "mapreduce.input.fileinputformat.split.maxsize" | "mapred.max.split.size", "256000000";
    /// The least input for one map task. It wins over the maximum.
    MIN_SPLIT_SIZE: ByteSize = "mapreduce.input.fileinputformat.split.minsize" | "mapred.min.split.size", "1";
    /// `CombineHiveInputFormat` packs small files into one map task, `HiveInputFormat` does not, and
    /// `BucketizedHiveInputFormat` gives each whole file one task.
    INPUT_FORMAT: InputFormat = "hive.input.format", "org.apache.hadoop.hive.ql.io.CombineHiveInputFormat";
    /// Reads the files in the subfolders of a table or partition too.
    READ_SUBFOLDERS: bool = "mapreduce.input.fileinputformat.input.dir.recursive" | "mapred.input.dir.recursive", "true";
    /// How often a map task is tried before its job fails. Only I/O errors are tried again.
    MAP_ATTEMPTS: u64 = "mapreduce.map.maxattempts" | "mapred.map.max.attempts", "4";
    /// The same for a reduce task.
    REDUCE_ATTEMPTS: u64 = "mapreduce.reduce.maxattempts" | "mapred.reduce.max.attempts", "4";
    /// Runs a statement's independent jobs at the same time.
    PARALLEL: bool = "hive.exec.parallel", "false";
    /// The most jobs at a time under `hive.exec.parallel`.
    PARALLEL_JOBS: u64 = "hive.exec.parallel.thread.number", "8";

    // Planning

    /// Chooses the order and the kind of joins by estimated rows, and changes the defaults of the settings that
    /// [the page on plans](plans.md) lists.
    COST_BASED: bool = "hive.cbo.enable", "false";
    /// From this much ORC or Parquet, `ORDER BY … LIMIT` finds its rows before it reads their other columns. 0 is never.
    LATE_COLUMNS_FROM: ByteSize = "skep.limit.late.columns.min.input", "0";
    /// For testing plans: any number but 0 seeds random errors in all statistics. The rows stay the same.
    DISTORT_STATISTICS: u64 = "skep.stats.distort", "0";

    // Joins

    /// Joins in the mappers when one side is small.
    AUTO_CONVERT_JOIN: bool = "hive.auto.convert.join", "false";
    /// The largest side that `hive.auto.convert.join` takes for small: its files after partition pruning, or the
    /// measured output of an earlier job.
    SMALL_TABLE_SIZE: ByteSize = "hive.mapjoin.smalltable.filesize" | "hive.smalltable.filesize", "25000000";
    /// Lets several automatic map joins share one job, up to the size below.
    NO_CONDITIONAL_TASK: bool = "hive.auto.convert.join.noconditionaltask", "true";
    /// A side up to this size is converted without first measuring the other. If you set it, it also limits the total
    /// of the small sides in one job, and converts sides up to this size whatever `hive.mapjoin.smalltable.filesize` is.
    NO_CONDITIONAL_TASK_SIZE: ByteSize = "hive.auto.convert.join.noconditionaltask.size", "10000000";
    /// Ignores the MAPJOIN hint.
    IGNORE_MAP_JOIN_HINT: bool = "hive.ignore.mapjoin.hint", "false";
    /// The rows of a map join's table that stay on the heap. The rest are in a memory-mapped file.
    MAP_JOIN_HEAP_ROWS: u64 = "hive.mapjoin.cache.numrows", "25000";
    /// The share of a task's memory that map join tables may take. Past it, that join is made in the reducers.
    MAP_JOIN_MEMORY: Fraction = "hive.mapjoin.localtask.max.memory.usage", "0.90";
    /// The same, when a GROUP BY follows in the same mapper.
    MAP_JOIN_MEMORY_BEFORE_GROUP_BY: Fraction = "hive.mapjoin.followby.gby.localtask.max.memory.usage", "0.53";
    /// Joins tables that are bucketed on the key bucket by bucket, holding one small bucket in memory at a time.
    BUCKET_MAP_JOIN: bool = "hive.optimize.bucketmapjoin", "false";
    /// Merges the buckets instead, with no hash table, when they are also sorted on the key.
    SORTED_MERGE: bool = "hive.optimize.bucketmapjoin.sortedmerge", "false";
    /// Lets `hive.optimize.bucketmapjoin.sortedmerge` act without a MAPJOIN hint.
    AUTO_SORTED_MERGE: bool = "hive.auto.convert.sortmerge.join", "true";
    /// Drops rows with NULL join keys in the mapper, or spreads them over the reducers if an outer join keeps them.
    SKIP_NULL_KEYS: bool = "skep.join.skip.null.keys", "true";
    /// Shares a hot join key among the reducers.
    SKEW_JOIN: bool = "hive.optimize.skewjoin", "false";
    /// The rows from which a key is hot.
    SKEW_JOIN_KEY_ROWS: u64 = "hive.skewjoin.key", "100000";
    /// Groups in the join's own reducers when the GROUP BY is on the join key.
    CORRELATION: bool = "hive.optimize.correlation", "false";
    /// Orders joins by their estimated rows, instead of as written.
    REORDER_JOINS: bool = "skep.join.reorder", "false";
    /// Reads a join's small tables first, and then only those partitions and rows of its large ones that have their keys.
    FILTER_BY_KEYS: bool = "skep.join.filter.by.keys", "true";
    /// Moves filters as close to the tables as is safe.
    PUSH_DOWN_FILTERS: bool = "hive.optimize.ppd", "true";

    // Aggregation

    /// Aggregates in the mappers first, in a hash table.
    MAP_AGGREGATION: bool = "hive.map.aggr", "true";
    /// The rows between checks that map-side aggregation reduces.
    MAP_AGGREGATION_CHECK_ROWS: u64 = "hive.groupby.mapaggr.checkinterval", "100000";
    /// A mapper stops aggregating when a check finds more groups for each row than this.
    MAP_AGGREGATION_MIN_REDUCTION: Fraction = "hive.map.aggr.hash.min.reduction", "0.5";
    /// The share of a task's memory at which its hash table is flushed.
    MAP_AGGREGATION_MEMORY: Fraction = "hive.map.aggr.hash.percentmemory", "0.5";
    /// Aggregates in two jobs, the first of which spreads the rows evenly.
    SKEW_IN_DATA: bool = "hive.groupby.skewindata", "false";
    /// Partly aggregates a large table before its joins, where that is estimated to leave few rows.
    AGGREGATE_BELOW_JOINS: bool = "hive.transpose.aggr.join", "true";
    /// From this much input, a GROUP BY is shuffled by hash instead of sorted, so its groups come in no
    /// order. 0 is never.
    HASH_GROUPS_FROM: ByteSize = "skep.groupby.hash.min.input", "0";
    /// Computes an aggregation or a reducing join once when a statement has it several times, as with a CTE.
    SHARED_WORK: bool = "hive.optimize.shared.work", "true";
    /// Under `GROUP BY k ORDER BY k LIMIT n`, drops the rows of later keys before they are grouped.
    TOP_KEYS: bool = "hive.optimize.topnkey", "true";

    // Writing

    /// The hash of new bucketed tables: 1 is Hive 2's and 2 is Hive 3's.
    BUCKETING_VERSION: BucketingVersion = "skep.bucketing.version", "1";
    /// Allows INSERT to take partition values from the rows.
    DYNAMIC_PARTITION: bool = "hive.exec.dynamic.partition", "true";
    /// `strict` asks for at least one static partition column.
    DYNAMIC_PARTITION_MODE: Mode = "hive.exec.dynamic.partition.mode", "strict";
    /// The most partitions that one INSERT may write.
    MAX_DYNAMIC_PARTITIONS: u64 = "hive.exec.max.dynamic.partitions", "1000";
    /// Fails an INSERT into dynamic partitions that has no rows.
    ERROR_ON_EMPTY_PARTITION: bool = "hive.error.on.empty.partition", "false";
    /// Allows INSERT to write to external tables.
    INSERT_INTO_EXTERNAL_TABLES: bool = "hive.insert.into.external.tables", "true";
    /// The partition that takes NULL and the empty string.
    DEFAULT_PARTITION_NAME: String = "hive.exec.default.partition.name", "__HIVE_DEFAULT_PARTITION__";
    /// Merges the small files that a map-only job leaves in a table.
    MERGE_MAP_FILES: bool = "hive.merge.mapfiles", "true";
    /// Merges the small files that reducers leave in a table.
    MERGE_REDUCE_FILES: bool = "hive.merge.mapredfiles", "false";
    /// Files are merged when their average size is below this. Hive's 16 MB spares a name node, which skep lacks.
    MERGE_BELOW_SIZE: ByteSize = "hive.merge.smallfiles.avgsize", "1000000";
    /// The size of a merged file.
    MERGED_FILE_SIZE: ByteSize = "hive.merge.size.per.task", "256000000";
    /// Reads `1`, `t`, `0` and `f` in delimited text as BOOLEANs.
    SHORT_BOOLEANS: bool = "hive.lazysimple.extended_boolean_literal", "false";
    /// Compresses the text files that INSERT writes.
    COMPRESS_OUTPUT: bool = "hive.exec.compress.output", "false";
    /// The codec's class, for `hive.exec.compress.output`.
    OUTPUT_CODEC: String as CodecClass = "mapreduce.output.fileoutputformat.compress.codec" | "mapred.output.compression.codec", "org.apache.hadoop.io.compress.DefaultCodec";
    /// What the names of the files that INSERT writes end with, such as `.csv`. A codec's extension follows it.
    OUTPUT_EXTENSION: String as Extension = "hive.output.file.extension", "";
    /// The permissions that new files and folders lack, as in `027`. Empty is the process's umask, and on HDFS `022`.
    UMASK: Option<Umask> = "fs.permissions.umask-mode" | "dfs.umaskmode", "";
    /// How long the trash keeps the files that a statement replaced and skep did not write. 0 deletes them at once.
    TRASH_DAYS: u64 = "skep.trash.days", "7";
    /// Above 0, the files that skep wrote go to the trash too, and all stay there for at least this many minutes.
    /// It also turns on [Hadoop's trash](hdfs.md#the-trash).
    TRASH_MINUTES: u64 = "fs.trash.interval", "0";
    /// Whether MSCK fails on a folder whose value does not fit its partition column, or passes over it with a warning.
    BAD_PARTITION_FOLDERS: PathValidation = "hive.msck.path.validation", "throw";
    /// Lets DROP of a missing table, view, partition or macro succeed without IF EXISTS.
    DROP_IGNORES_MISSING: bool = "hive.exec.drop.ignorenonexistent", "true";
    /// The format of a table created without STORED AS.
    DEFAULT_FILE_FORMAT: String as FileFormatName = "hive.default.fileformat", "TextFile";
    /// The same for managed tables alone. `none` leaves it to `hive.default.fileformat`.
    MANAGED_FILE_FORMAT: String as FileFormatOrNone = "hive.default.fileformat.managed", "none";
    /// The SerDe of a text table created without one.
    DEFAULT_SERDE: String = "hive.default.serde", "org.apache.hadoop.hive.serde2.lazy.LazySimpleSerDe";
    /// Properties that new tables get unless they name their own, as in `a=1,b=2`.
    DEFAULT_TABLE_PROPERTIES: String as Assignments = "hive.table.parameters.default", "";
    /// The properties that CREATE TABLE LIKE copies besides those of the format, with commas between them.
    COPIED_TABLE_PROPERTIES: String = "hive.ddl.createtablelike.properties.whitelist", "";

    // ORC and Parquet

    /// The codec of ORC files whose table names none: ZLIB, SNAPPY, ZSTD, LZ4 or NONE.
    ORC_CODEC: String as OrcCodec = "orc.compress" | "hive.exec.orc.default.compress", "ZLIB";
    /// The codec of Parquet files whose table names none: UNCOMPRESSED, SNAPPY, GZIP, ZSTD, LZ4 or LZ4_RAW.
    PARQUET_CODEC: String as ParquetCodec = "parquet.compression", "UNCOMPRESSED";
    /// Matches the columns of ORC files to the table's by position, not by name. It is also a table property.
    ORC_BY_POSITION: bool = "orc.force.positional.evolution", "false";
    /// Matches the columns of Parquet files to the table's by position, not by name. It is also a table property.
    PARQUET_BY_POSITION: bool = "parquet.column.index.access", "false";
    /// Reads INT96 timestamps as they are, not as UTC, unless Java's Parquet library wrote them.
    PARQUET_SKIP_CONVERSION: bool = "hive.parquet.timestamp.skip.conversion", "true";

    // File systems

    /// Where a path without a scheme is, as in `hdfs://cluster`. Empty is this machine.
    DEFAULT_FILE_SYSTEM: String = "fs.defaultFS" | "fs.default.name", "";
    /// A local folder that stands for a cluster's file system: bare and `hdfs://` paths are below it.
    FILE_SYSTEM_ROOT: String = "skep.fs.root", "";

    // S3

    /// The access key for S3. Empty is `AWS_ACCESS_KEY_ID`.
    S3_ACCESS_KEY: String = "fs.s3a.access.key", "";
    /// The secret key for S3. Empty is `AWS_SECRET_ACCESS_KEY`.
    S3_SECRET_KEY: String = "fs.s3a.secret.key", "";
    /// The token that goes with temporary keys.
    S3_SESSION_TOKEN: String = "fs.s3a.session.token", "";
    /// Hadoop's class names. `AnonymousAWSCredentialsProvider` reads public buckets, and
    /// `IAMInstanceCredentialsProvider` takes the machine's or the container's role when no keys are set.
    S3_CREDENTIALS_PROVIDER: String = "fs.s3a.aws.credentials.provider", "";
    /// The address of the store. Empty is `AWS_ENDPOINT_URL`, or else Amazon's.
    S3_ENDPOINT: String = "fs.s3a.endpoint", "";
    /// The bucket's region. Empty is `AWS_REGION`, or else `us-east-1`.
    S3_REGION: String = "fs.s3a.endpoint.region", "";
    /// Puts the bucket's name in the path of a request, not in its host name.
    S3_PATH_STYLE: bool = "fs.s3a.path.style.access", "false";
    /// Uses HTTPS for an endpoint that names no scheme.
    S3_TLS: bool = "fs.s3a.connection.ssl.enabled", "true";
    /// How often a request is repeated, after ever longer waits, when the store or the network fails.
    S3_RETRIES: u64 = "fs.s3a.retry.limit", "7";
    /// The size of the parts of a large upload, at least 5 MB. An object can have 10,000.
    S3_PART_SIZE: ByteSize = "fs.s3a.multipart.size", "8m";
    /// How the store encrypts new objects: AES256, SSE-KMS or SSE-C. Empty leaves it to the bucket.
    S3_ENCRYPTION: String = "fs.s3a.encryption.algorithm" | "fs.s3a.server-side-encryption-algorithm", "";
    /// The id of the key for SSE-KMS, or the key for SSE-C in Base64.
    S3_ENCRYPTION_KEY: String = "fs.s3a.encryption.key" | "fs.s3a.server-side-encryption.key", "";
    /// The canned ACL of new objects, such as `BucketOwnerFullControl`. Empty leaves it to the bucket.
    S3_ACL: String = "fs.s3a.acl.default", "";
    /// The storage class of new objects, such as `intelligent_tiering`.
    S3_STORAGE_CLASS: String = "fs.s3a.create.storage.class", "";
    /// Agrees to pay for requests to a bucket that asks for that.
    S3_REQUESTER_PAYS: bool = "fs.s3a.requester.pays.enabled", "false";
    /// The proxy for requests to S3. Empty is `HTTPS_PROXY` or `HTTP_PROXY`.
    S3_PROXY_HOST: String = "fs.s3a.proxy.host", "";
    /// The proxy's port. Empty is 80, or with HTTPS 443.
    S3_PROXY_PORT: String = "fs.s3a.proxy.port", "";
    /// Speaks HTTPS to the proxy.
    S3_PROXY_TLS: bool = "fs.s3a.proxy.ssl.enabled", "false";
    /// The user's name for the proxy.
    S3_PROXY_USER: String = "fs.s3a.proxy.username", "";
    /// The password for the proxy.
    S3_PROXY_PASSWORD: String = "fs.s3a.proxy.password", "";

    // Azure

    /// The key of any account in Azure. `fs.azure.account.key.HOST` is that of one. Empty is `AZURE_STORAGE_KEY`.
    AZURE_KEY: String = "fs.azure.account.key", "";
    /// A shared access signature, in place of a key. Empty is `AZURE_STORAGE_SAS_TOKEN`.
    AZURE_SAS_TOKEN: String = "fs.azure.sas.fixed.token", "";
    /// The address of the Blob service, such as an emulator's. Empty is `AZURE_STORAGE_ENDPOINT`, or else the account's.
    AZURE_ENDPOINT: String = "fs.azure.abfs.endpoint", "";
    /// Uses HTTPS for an endpoint that names no scheme.
    AZURE_TLS: bool = "fs.azure.always.use.https", "true";
    /// How often a request to Azure is repeated when the store or the network fails.
    AZURE_RETRIES: u64 = "fs.azure.io.retry.max.retries", "7";

    // Language

    /// `strict` refuses a partitioned table read without a partition filter, ORDER BY without LIMIT and cross joins.
    MAPRED_MODE: Mode = "hive.mapred.mode", "nonstrict";
    /// The time zone of conversions between instants and clock times. `LOCAL` is the system's.
    TIME_ZONE: String as ZoneId = "hive.local.time.zone", "LOCAL";
    /// What `current_timestamp` and its kin take for the present, so that a run can be repeated. Empty is the clock.
    FIXED_TIME: String = "hive.test.currenttimestamp", "";
    /// An integer that is cast to TIMESTAMP counts seconds, not milliseconds.
    TIMESTAMPS_IN_SECONDS: bool = "hive.int.timestamp.conversion.in.seconds", "false";
    /// With `latest` or `0.13`, dividing two integers gives a DECIMAL, not a DOUBLE.
    COMPATIBILITY: Compatibility = "hive.compat", "0.12";
    /// Reads a number in GROUP BY as a position in the select list.
    GROUP_BY_POSITION: bool = "hive.groupby.position.alias", "false";
    /// Reads a number in ORDER BY as a position in the select list.
    ORDER_BY_POSITION: bool = "hive.orderby.position.alias", "true";
    /// Turns both of the above on.
    GROUP_AND_ORDER_BY_POSITION: bool = "hive.groupby.orderby.position.alias", "false";
    /// `none` reads a name in backticks as a regular expression over the columns.
    QUOTED_IDENTIFIERS: QuotedIdentifiers = "hive.support.quoted.identifiers", "column";
    /// What the name of an expression without an alias starts with. Its position follows.
    COLUMN_NAME_PREFIX: String = "hive.autogen.columnalias.prefix.label", "_c";
    /// Refuses ORDER BY without LIMIT, unless `hive.mapred.mode` is set.
    STRICT_ORDER_BY: bool = "hive.strict.checks.orderby.no.limit", "false";
    /// Refuses a partitioned table read without a partition filter, unless `hive.mapred.mode` is set.
    STRICT_PARTITION_FILTER: bool = "hive.strict.checks.no.partition.filter", "false";
    /// Refuses a join without a key, unless `hive.mapred.mode` is set.
    STRICT_CROSS_JOIN: bool = "hive.strict.checks.cartesian.product", "false";
    /// Makes an INSERT fail that has NULL for a NOT NULL column.
    ENFORCE_NOT_NULL: bool = "hive.constraint.notnull.enforce", "true";
    /// Writes tabs, line ends and backslashes in the strings of a TRANSFORM as `\t`, `\n`, `\r` and `\\`, both ways.
    TRANSFORM_ESCAPES: bool = "hive.transform.escape.input", "false";
    /// What ends a row in the text files that are read, instead of a line break.
    RECORD_DELIMITER: String = "textinputformat.record.delimiter", "";

    // Jobs written by hand

    /// Compresses the text that `skep job` writes, with the same codec as INSERT.
    COMPRESS_JOB_OUTPUT: bool = "mapreduce.output.fileoutputformat.compress" | "mapred.output.compress", "false";
    /// The map tasks of `teragen`, and so its files. 0 works it out from the rows and the cores.
    MAPS: u64 = "mapreduce.job.maps" | "mapred.map.tasks", "0";
    /// What lies between the fields of a line that a streaming mapper writes.
    STREAM_MAP_SEPARATOR: String = "stream.map.output.field.separator", "\t";
    /// How many of those fields make the key. The rest of the line is the value.
    STREAM_MAP_KEY_FIELDS: u64 = "stream.num.map.output.key.fields", "1";
    /// What lies between the key and the value in a line that a streaming reducer reads.
    STREAM_REDUCE_INPUT_SEPARATOR: String = "stream.reduce.input.field.separator", "\t";
    /// What lies between the fields of a line that a streaming reducer writes.
    STREAM_REDUCE_SEPARATOR: String = "stream.reduce.output.field.separator", "\t";
    /// How many of those fields make the key.
    STREAM_REDUCE_KEY_FIELDS: u64 = "stream.num.reduce.output.key.fields", "1";
    /// What lies between the key and the value in a streaming job's output.
    STREAM_OUTPUT_SEPARATOR: String = "mapreduce.output.textoutputformat.separator" | "mapred.textoutputformat.separator", "\t";
    /// Fails a streaming task whose script exits with a status other than 0.
    STREAM_CHECKS_STATUS: bool = "stream.non.zero.exit.is.failure", "true";
    /// What lies between the fields of a key, for the two classes below.
    KEY_FIELD_SEPARATOR: String = "mapreduce.map.output.key.field.separator" | "map.output.key.field.separator", "\t";
    /// The fields that choose the reducer under `-partitioner KeyFieldBasedPartitioner`, as in `-k1,2`.
    PARTITIONER_OPTIONS: String = "mapreduce.partition.keypartitioner.options" | "mapred.text.key.partitioner.options", "";
    /// The older way to say `-k1,N` there.
    PARTITIONER_FIELDS: u64 = "num.key.fields.for.partition", "0";
    /// `KeyFieldBasedComparator` sorts a streaming job's keys by the options below. Empty sorts them as bytes.
    COMPARATOR_CLASS: String = "mapreduce.job.output.key.comparator.class" | "mapred.output.key.comparator.class", "";
    /// The options of Unix's `sort` for it, as in `-k1,1 -k2,2nr`.
    COMPARATOR_OPTIONS: String = "mapreduce.partition.keycomparator.options" | "mapred.text.key.comparator.options", "";

    // Secrets

    /// More names whose values are [secret](secrets.md), between commas. Each stands for all that start with it.
    HIDDEN_NAMES: String = "hive.conf.hidden.list", "";
    /// The secret settings and environment variables that scripts get all the same, between commas.
    SCRIPT_ALLOWED_NAMES: String = "skep.script.env.allowed", "";
    /// More settings and environment variables that scripts do not get, between commas.
    SCRIPT_BLACKLIST: String = "hive.script.operator.env.blacklist", "hive.script.operator.env.blacklist";

    // Command line

    /// Prints the columns' names above a result.
    PRINT_HEADER: bool = "hive.cli.print.header", "false";
    /// Shows a column's table in its header, as in `t.id`, when it was selected as `t.id` or by `*`.
    QUALIFIED_HEADERS: bool = "hive.resultset.use.unique.column.names", "true";
    /// Writes the line ends in a result's strings as `\r` and `\n`, so that each row takes one line.
    ESCAPE_LINE_ENDS: bool = "hive.cli.print.escape.crlf", "false";
    /// Makes SHOW PARTITIONS print values as they are, not as they are escaped in the names of folders.
    DECODE_PARTITION_NAMES: bool = "hive.decode.partition.name", "false";
    /// Makes DESCRIBE list the partition columns again, in a section of their own.
    PARTITION_COLUMNS_APART: bool = "hive.display.partition.cols.separately", "true";
    /// Which of the commands `set`, `reset`, `dfs`, `add`, `list` and `delete` may be used.
    ALLOWED_COMMANDS: String = "hive.security.command.whitelist", "set,reset,dfs,add,list,delete,reload,compile,llap";
    /// The starts of the names that SET and RESET may not change, with commas between them.
    RESTRICTED_NAMES: String = "hive.conf.restricted.list", "";
    /// Goes on with a script after a statement fails.
    IGNORE_ERRORS: bool = "hive.cli.errors.ignore", "false";
    /// Replaces `${…}` in statements.
    SUBSTITUTE_VARIABLES: bool = "hive.variable.substitute", "true";
}

/// The defaults that [`COST_BASED`] changes.
pub const COST_BASED_DEFAULTS: &[(&Declaration, &str)] = &[
    // The tasks share one hash table, so the "small" table can be far larger than on a cluster.
    (&AUTO_CONVERT_JOIN.declaration, "true"),
    (&SMALL_TABLE_SIZE.declaration, "1000000000"),
    (&MAP_JOIN_HEAP_ROWS.declaration, "1000000000"),
    (&LATE_COLUMNS_FROM.declaration, "64000000"),
    (&REORDER_JOINS.declaration, "true"),
    (&BUCKET_MAP_JOIN.declaration, "true"),
    (&SORTED_MERGE.declaration, "true"),
    (&SKEW_JOIN.declaration, "true"),
    (&CORRELATION.declaration, "true"),
    (&PARALLEL.declaration, "true"),
    // Keys that look distinct in the first 100,000 rows often repeat later, and a long map task sees more repeats.
    (&MAP_AGGREGATION_MIN_REDUCTION.declaration, "1.0"),
    (&MAX_SPLIT_SIZE.declaration, "4000000000"),
    // Hashing many keys is quicker than sorting them.
    (&HASH_GROUPS_FROM.declaration, "64000000"),
];
