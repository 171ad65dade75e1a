//! What the planner makes: jobs, each with its story for EXPLAIN and what advice may want to know.

use mr_core::job::{DatasetId, Job};

use crate::rounds::Round;

#[derive(Clone, Debug)]
pub struct Chain {
    /// In an order in which they can run, local tasks among them.
    pub jobs: Vec<PlannedJob>,
    /// One for each of the statement's sinks.
    pub deliveries: Vec<Delivery>,
    pub warnings: Vec<String>,
}

#[derive(Clone, Debug)]
pub struct PlannedJob {
    pub job: Job,
    /// The datasets that were made for this job alone.
    pub releases: Vec<DatasetId>,
    pub sections: Vec<Section>,
    pub estimates: Vec<RowEstimate>,
    pub findings: Vec<Finding>,
    /// The joins that count on memory or on buckets, each with the dataset of its hash table if it has one.
    pub map_joins: Vec<(JoinNumber, Option<DatasetId>)>,
}

/// Tells the joins of one round apart.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct JoinNumber(pub(crate) usize);

/// The rows that come out of one line of a job's sections.
#[derive(Clone, Debug, serde::Serialize)]
pub struct RowEstimate {
    pub stage: usize,
    pub line: usize,
    pub estimated_rows: u64,
    /// Under EXPLAIN ANALYZE, once the job has run.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub real_rows: Option<u64>,
    /// Where the job counts them.
    #[serde(skip)]
    pub counter: Option<String>,
}

/// One map side, exchange or reduce side, in words.
#[derive(Clone, Debug, serde::Serialize)]
pub struct Section {
    pub title: String,
    pub lines: Vec<String>,
}

/// Where a sink's rows are once the jobs have run.
#[derive(Clone, Debug)]
pub enum Delivery {
    /// The caller skips `offset` rows and takes at most `limit`.
    Rows { dataset: DatasetId, offset: u64, limit: u64 },
    /// The files that this job wrote to this one of its outputs.
    Files { job: usize, output: usize },
}

/// A choice in a job that another setting would change.
#[derive(Clone, Debug, PartialEq)]
pub enum Finding {
    ReduceJoin {
        /// One for each channel.
        tables: Vec<JoinedTable>,
        /// Whether the tables are bucketed, and also sorted, so that a bucket join would do.
        has_buckets: bool,
        has_sorted_buckets: bool,
        /// Whether it is a hash join on unsorted rows, which shares out no hot key.
        is_partitioned: bool,
    },
    /// The job's shuffle is a GROUP BY's.
    Grouping { has_distinct: bool, follows_join_on_keys: bool },
    /// A GROUP BY shares the shuffle of the job's join.
    GroupingInJoin,
    /// The job's shuffle is a window's.
    Window,
    /// A partitioned table is read with no filter on its partition columns.
    AllPartitions { table: String, column: String, partitions: usize },
}

#[derive(Clone, Debug, PartialEq)]
pub struct JoinedTable {
    pub alias: String,
    /// What `hive.mapjoin.smalltable.filesize` is compared with, where known.
    pub bytes: Option<u64>,
    pub estimated_rows: u64,
    pub is_streamed: bool,
    /// False for the right side of a semi join, which is best held.
    pub can_be_streamed: bool,
    /// False for the side that an outer join preserves, and once a map join has run out of memory.
    pub can_be_small_table: bool,
    /// Whether `hive.optimize.skewjoin` could share out its hot keys, in a sorted join.
    pub can_be_shared: bool,
    /// False if the keys are compared with `<=>`.
    pub can_skip_null_keys: bool,
}

impl PlannedJob {
    /// The sides of its join in the reducers, if it has one.
    pub fn shuffled_tables(&self) -> &[JoinedTable] {
        let tables = self.findings.iter().find_map(|finding| match finding {
            Finding::ReduceJoin { tables, .. } => Some(tables.as_slice()),
            _ => None,
        });
        tables.unwrap_or_default()
    }
}

impl Chain {
    /// Says whether the round was the last.
    pub fn extend(&mut self, round: Round) -> bool {
        self.jobs.extend(round.jobs);
        self.warnings.extend(round.warnings);
        round.deliveries.map(|deliveries| self.deliveries = deliveries).is_some()
    }

    /// The jobs proper.
    pub fn map_reduce_jobs(&self) -> impl Iterator<Item = &PlannedJob> {
        self.jobs.iter().filter(|planned| !planned.job.is_local_task)
    }

    /// The jobs and local tasks whose output `job` reads.
    pub fn writers_for(&self, job: &Job) -> impl Iterator<Item = &Job> {
        let read: Vec<_> = job.datasets_read().collect();
        let jobs = self.jobs.iter().map(|planned| &planned.job);
        jobs.filter(move |writer| writer.datasets_written().any(|dataset| read.contains(&dataset)))
    }

    /// The job that a local task loads a table for. Any other job is its own.
    pub fn served_by<'a>(&'a self, job: &'a Job) -> &'a Job {
        let reads_it = |reader: &&Job| job.is_local_task && self.writers_for(reader).any(|writer| writer.id == job.id);
        self.jobs.iter().map(|planned| &planned.job).find(reads_it).map_or(job, |reader| self.served_by(reader))
    }

    /// The jobs whose output `job` reads, directly or through a local task.
    pub fn dependencies(&self, job: &Job) -> Vec<usize> {
        let mut ids = vec![];
        for writer in self.writers_for(job) {
            match writer.is_local_task {
                true => ids.extend(self.dependencies(writer)),
                false => ids.push(writer.id),
            }
        }
        ids.sort_unstable();
        ids.dedup();
        ids
    }
}
