//! EXPLAIN: a chain of jobs as text that reads top to bottom, or as JSON.

use itertools::Itertools;
use serde_json::json;

use crate::chain::{Chain, PlannedJob};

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
    for section in &planned.sections {
        lines.push(format!("  {}", section.title));
        lines.extend(section.lines.iter().map(|line| format!("    {line}")));
    }
    lines
}

pub fn json(chain: &Chain) -> serde_json::Value {
    let job = |PlannedJob { job, sections, .. }: &PlannedJob| {
        let loads_table = |task: &&PlannedJob| {
            task.job.is_local_task && task.job.datasets_written().any(|dataset| job.side_inputs.contains(&dataset))
        };
        let local_task = |task: &PlannedJob| json!({ "name": task.job.name, "stages": task.sections });
        json!({
            "id": job.id,
            "name": job.name,
            "depends_on": chain.dependencies(job),
            "map_only": job.is_map_only(),
            "local_tasks": chain.jobs.iter().filter(loads_table).map(local_task).collect_vec(),
            "stages": sections,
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

/// `1 file`, `2 files`.
pub fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}
