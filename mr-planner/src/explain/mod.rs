//! EXPLAIN: a chain of jobs as text that reads top to bottom, or as JSON.

mod names;
mod operator;
mod stage;

use itertools::Itertools;
pub(crate) use names::{name_of, qualify_names, side_names};
use serde_json::json;
pub(crate) use stage::{Described, describe, row_counter};

use crate::chain::{Chain, PlannedJob, RowEstimate};

/// What the names of the counters behind [`RowEstimate::real_rows`] start with.
pub const ROW_COUNTER: &str = "ROWS_AT_";

pub fn text(chain: &Chain) -> Vec<String> {
    chain.jobs.iter().flat_map(|planned| job_text(chain, planned)).collect()
}

pub fn job_text(chain: &Chain, planned: &PlannedJob) -> Vec<String> {
    let job = &planned.job;
    let mut heading = match job.is_local_task {
        true => format!("Local task: {}", job.name),
        false => format!("Job {}: {}{}", job.id, job.name, if job.is_map_only() { " (map-only)" } else { "" }),
    };
    let dependencies = chain.dependencies(job);
    if !dependencies.is_empty() {
        heading += &format!(", after job {}", dependencies.iter().join(", "));
    }
    let mut lines = vec![heading];
    let mut estimates = planned.estimates.iter().peekable();
    for (stage, section) in planned.sections.iter().enumerate() {
        lines.push(format!("  {}", section.title));
        for (at, line) in section.lines.iter().enumerate() {
            lines.push(match estimates.next_if(|estimate| (estimate.stage, estimate.line) == (stage, at)) {
                Some(&RowEstimate { estimated_rows, real_rows: Some(real), .. }) => {
                    format!("    {line} [estimated {}, real {real}]", rows(estimated_rows as f64))
                }
                Some(estimate) => format!("    {line} [estimated {}]", rows(estimate.estimated_rows as f64)),
                None => format!("    {line}"),
            });
        }
    }
    lines
}

pub fn json(chain: &Chain) -> serde_json::Value {
    let job = |PlannedJob { job, sections, estimates, .. }: &PlannedJob| {
        let loads_table = |task: &&PlannedJob| {
            task.job.is_local_task && task.job.datasets_written().any(|dataset| job.side_inputs.contains(&dataset))
        };
        let local_task =
            |task: &PlannedJob| json!({ "name": task.job.name, "stages": task.sections, "estimates": task.estimates });
        json!({
            "id": job.id,
            "name": job.name,
            "depends_on": chain.dependencies(job),
            "map_only": job.is_map_only(),
            "local_tasks": chain.jobs.iter().filter(loads_table).map(local_task).collect_vec(),
            "stages": sections,
            "estimates": estimates,
        })
    };
    json!({ "jobs": chain.map_reduce_jobs().map(job).collect_vec() })
}

/// A size as people say it, in the powers of ten that Hive's settings use.
pub fn bytes(bytes: u64) -> String {
    match bytes {
        ..1_000 => format!("{bytes} B"),
        1_000..1_000_000 => format!("{:.1} kB", bytes as f64 / 1e3),
        1_000_000..1_000_000_000 => format!("{:.1} MB", bytes as f64 / 1e6),
        _ => format!("{:.1} GB", bytes as f64 / 1e9),
    }
}

/// An estimate, as in `1200 rows`.
pub(crate) fn rows(count: f64) -> String {
    counted(count.ceil() as usize, "row")
}

/// `1 file`, `2 files`.
pub fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}
