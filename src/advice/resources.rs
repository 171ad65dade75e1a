//! Reading more than was meant, and writing for lack of memory.

use itertools::Itertools;
use mr_core::Settings;
use mr_core::report::counter::{MAP_INPUT_RECORDS, SPILLED_BYTES, SPILLED_RECORDS};
use mr_core::settings::{MAP_MEMORY_MB, MEMORY, REDUCE_MEMORY_MB};
use mr_planner::chain::Finding;
use mr_planner::explain::bytes;

use super::{Advice, Assignment, Evidence, Kind, MIN_ROWS};

/// The memory to ask for, in times what was spilled: shuffled rows get half of it, and some is left to spare.
const MEMORY_PER_SPILLED_BYTE: u64 = 4;

pub(super) fn all_partitions(job: &Evidence) -> Option<Advice> {
    let unfiltered = job.planned.findings.iter().filter_map(|finding| match finding {
        Finding::AllPartitions { table, column, partitions: count @ 2.. } => Some((table, column, count)),
        _ => None,
    });
    let unfiltered = unfiltered.unique().collect_vec();
    if unfiltered.is_empty() || job.report.counter(MAP_INPUT_RECORDS) < MIN_ROWS {
        return None;
    }
    let read = unfiltered.iter().map(|(table, _, count)| format!("all {count} partitions of {table}")).join(" and ");
    let columns = unfiltered.iter().map(|(_, column, _)| column).unique().join(" and ");
    let fix = format!("a filter on {columns}, unless you need them all");
    Some(job.advise(Kind::AllPartitions, format!("with no partition filter, it read {read}"), fix, []))
}

pub(super) fn spill(job: &Evidence) -> Option<Advice> {
    let (rows, spilled) = (job.report.counter(SPILLED_RECORDS), job.report.counter(SPILLED_BYTES));
    if rows < MIN_ROWS {
        return None;
    }
    let (memory, machine) = (job.settings.memory() as u64, Settings::default().memory() as u64);
    let phases = [(&MAP_MEMORY_MB, &job.report.map_tasks), (&REDUCE_MEMORY_MB, &job.report.reduce_tasks)];
    let caps = phases.into_iter().filter(|(cap, tasks)| {
        let is_binding = (1..(memory >> 20) as i64 / job.settings.threads() as i64).contains(&job.settings.get(cap));
        is_binding && tasks.iter().any(|task| task.spilled_bytes > 0)
    });
    let mut settings = caps.map(|(cap, _)| Assignment::new(cap, -1)).collect_vec();
    if settings.is_empty() && memory < machine {
        let wanted = (memory + spilled * MEMORY_PER_SPILLED_BYTE).next_power_of_two().min(machine);
        settings.push(Assignment::new(&MEMORY, format_args!("{}m", wanted.div_ceil(1 << 20))));
    }
    let fix = if settings.is_empty() { "selecting fewer columns or filtering earlier" } else { "more memory" };
    Some(job.advise(Kind::Spill, format!("{rows} rows, {}, spilled to disk", bytes(spilled)), fix, settings))
}
