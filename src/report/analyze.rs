//! EXPLAIN ANALYZE: the plan that ran, with each job's measurements and advice below it.

use itertools::Itertools;
use mr_core::report::counter::{
    MAP_AGGREGATION_INPUT_RECORDS, MAP_AGGREGATION_OUTPUT_RECORDS, SPILLED_BYTES, SPILLED_RECORDS,
};
use mr_core::report::{JobReport, TaskReport};
use mr_planner::chain::Delivery;
use mr_planner::explain::{self, bytes, counted};
use serde_json::json;

use super::{notable_keys, shown_reducers};
use crate::advice::{self, percent, shown_key};
use crate::execute::Executed;

/// The characters in the busiest reducer's bar.
const BAR_WIDTH: u64 = 40;

pub fn text(executed: &Executed) -> Vec<String> {
    let mut lines = vec![];
    for (planned, report) in executed.jobs() {
        lines.extend(explain::job_text(&executed.chain, planned));
        lines.push(format!("  Measured: {:.3} s, critical path {:.3} s", report.seconds, report.critical_path_seconds));
        lines.extend(measurements(report).iter().map(|line| format!("    {line}")));
    }
    let writes = executed.chain.deliveries.iter().any(|delivery| matches!(delivery, Delivery::Files { .. }));
    let discarded = if writes { "; the files were discarded, and no table was changed" } else { "" };
    lines.push(format!("Total: {:.3} s{discarded}", executed.seconds));
    advice::on(executed).iter().for_each(|advice| lines.extend(advice.to_string().lines().map(String::from)));
    lines
}

/// What EXPLAIN FORMATTED gives, with the fields of `--report` added to each job.
pub fn json(executed: &Executed) -> serde_json::Value {
    let mut plan = explain::json(&executed.chain);
    let reports = executed.jobs().filter(|(planned, _)| !planned.job.is_local_task).map(|(_, report)| json!(report));
    for (job, report) in plan["jobs"].as_array_mut().into_iter().flatten().zip(reports) {
        report.as_object().into_iter().flatten().for_each(|(name, value)| job[name] = value.clone());
    }
    plan["seconds"] = json!(executed.seconds);
    plan["advice"] = json!(advice::on(executed));
    plan
}

fn measurements(report: &JobReport) -> Vec<String> {
    let mut lines = vec![phase(&report.map_tasks, "map")];
    if let rows @ 1.. = report.counter(MAP_AGGREGATION_INPUT_RECORDS) {
        lines.push(format!("map aggregation: {rows} rows in, {} out", report.counter(MAP_AGGREGATION_OUTPUT_RECORDS)));
    }
    for channel in &report.channels {
        let from = if report.channels.len() > 1 { format!(" from {}", channel.name) } else { String::new() };
        let keys = notable_keys(channel).map(|key| format!("{} ({})", shown_key(key), percent(key.rows, channel.rows)));
        let keys = keys.collect_vec();
        let keys = if keys.is_empty() { String::new() } else { format!("; most frequent: {}", keys.join(", ")) };
        lines.push(format!(
            "shuffled{from}: {}, {}{keys}",
            counted(channel.rows as usize, "row"),
            bytes(channel.bytes)
        ));
    }
    if !report.reduce_tasks.is_empty() {
        lines.push(phase(&report.reduce_tasks, "reducer"));
        lines.extend(bars(report));
    }
    lines.push(match report.counter(SPILLED_RECORDS) {
        0 => "spilled: nothing".into(),
        rows => format!("spilled: {}, {}", counted(rows as usize, "row"), bytes(report.counter(SPILLED_BYTES))),
    });
    lines
}

fn phase(tasks: &[TaskReport], noun: &str) -> String {
    let rows_in: u64 = tasks.iter().map(|task| task.input_rows).sum();
    let rows_out: u64 = tasks.iter().map(|task| task.output_rows).sum();
    let slowest = tasks.iter().map(|task| task.seconds).fold(0.0, f64::max);
    let (tasks, rows_in) = (counted(tasks.len(), noun), counted(rows_in as usize, "row"));
    format!("{tasks}: {rows_in} in, {rows_out} out, the slowest in {slowest:.3} s")
}

fn bars(report: &JobReport) -> Vec<String> {
    let rows = || report.reduce_tasks.iter().map(|task| task.input_rows);
    let (all, most) = (rows().sum::<u64>(), rows().max().unwrap_or(0).max(1));
    let (number_width, rows_width) = ((report.reduce_tasks.len() - 1).to_string().len(), most.to_string().len());
    let shown = shown_reducers(report);
    let bar = |&(number, task): &(usize, &TaskReport)| {
        format!(
            "  reducer {number:<number_width$} {:width$} {:>rows_width$} rows {:>4}  {:.3} s",
            "█".repeat((task.input_rows * BAR_WIDTH).div_ceil(most) as usize),
            task.input_rows,
            percent(task.input_rows, all),
            task.seconds,
            width = BAR_WIDTH as usize,
        )
    };
    let hidden = report.reduce_tasks.len() - shown.len();
    shown.iter().map(bar).chain((hidden > 0).then(|| format!("  and {hidden} with fewer rows"))).collect()
}
