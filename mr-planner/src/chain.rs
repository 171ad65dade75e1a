//! What the compiler makes: jobs, each with its story for EXPLAIN and what advice may want to know.

use mr_core::job::{DatasetId, Job};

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
    pub sections: Vec<Section>,
    pub findings: Vec<Finding>,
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
#[derive(Clone, Debug)]
pub enum Finding {
    ReduceJoin {
        /// One for each channel.
        tables: Vec<JoinedTable>,
        /// Whether the tables are bucketed, and also sorted, so that a bucket join would do.
        has_buckets: bool,
        has_sorted_buckets: bool,
    },
    MapJoin,
    /// The job's shuffle is a GROUP BY's.
    Grouping {
        has_distinct: bool,
        has_keys: bool,
        follows_join_on_keys: bool,
    },
    /// A partitioned table is read with no filter on its partition columns.
    AllPartitions {
        table: String,
        column: String,
        partitions: usize,
    },
}

#[derive(Clone, Debug)]
pub struct JoinedTable {
    pub alias: String,
    /// What `hive.mapjoin.smalltable.filesize` is compared with, where known.
    pub bytes: Option<u64>,
    pub is_streamed: bool,
    /// False for the side that an outer join preserves.
    pub can_be_small_table: bool,
    /// Whether `hive.optimize.skewjoin` could share out its hot keys.
    pub can_be_shared: bool,
}

impl Chain {
    /// The jobs proper.
    pub fn map_reduce_jobs(&self) -> impl Iterator<Item = &PlannedJob> {
        self.jobs.iter().filter(|planned| !planned.job.is_local_task)
    }

    /// The jobs whose output `job` reads, directly or through a local task.
    pub fn dependencies(&self, job: &Job) -> Vec<usize> {
        let read: Vec<_> = job.datasets_read().collect();
        let mut ids = vec![];
        for PlannedJob { job: writer, .. } in &self.jobs {
            match writer.datasets_written().any(|dataset| read.contains(&dataset)) {
                true if writer.is_local_task => ids.extend(self.dependencies(writer)),
                true => ids.push(writer.id),
                false => {}
            }
        }
        ids.sort_unstable();
        ids.dedup();
        ids
    }
}
