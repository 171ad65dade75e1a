//! Map-side aggregation that is wasted, or missed.

use mr_core::report::JobReport;
use mr_core::report::counter::{
    MAP_AGGREGATION_GAVE_UP, MAP_AGGREGATION_INPUT_RECORDS, MAP_AGGREGATION_OUTPUT_RECORDS,
    SORTED_AGGREGATION_INPUT_RECORDS, SORTED_AGGREGATION_OUTPUT_RECORDS,
};
use mr_core::settings::{MAP_AGGREGATION, MAP_AGGREGATION_MIN_REDUCTION};
use mr_planner::chain::Finding;

use super::{Advice, Assignment, Evidence, Kind, MIN_ROWS};

/// Hashing pays if it leaves at most this share of the rows. It is Hive's own `hive.map.aggr.hash.min.reduction`.
const USEFUL_SHARE: f64 = 0.5;

/// Hashing is clearly wasted if it leaves this share.
const WASTED_SHARE: f64 = 0.8;

/// The share of its rows that map-side aggregation left, if it saw enough.
fn share_left(report: &JobReport) -> Option<f64> {
    let rows = report.counter(MAP_AGGREGATION_INPUT_RECORDS);
    (rows >= MIN_ROWS).then(|| report.counter(MAP_AGGREGATION_OUTPUT_RECORDS) as f64 / rows as f64)
}

/// The groups that the reducers found, if they are so few that mappers would gain even if each saw them all.
fn few_groups(job: &Evidence) -> Option<u64> {
    let groups = job.report.counter(SORTED_AGGREGATION_OUTPUT_RECORDS);
    let rows = job.report.counter(SORTED_AGGREGATION_INPUT_RECORDS);
    let is_grouping = job.has(|finding| matches!(finding, Finding::Grouping { .. }));
    let are_few = groups as f64 * job.report.map_tasks.len() as f64 <= rows as f64 * USEFUL_SHARE;
    (is_grouping && rows >= MIN_ROWS && are_few).then_some(groups)
}

pub(super) fn does_not_reduce(job: &Evidence) -> Option<Advice> {
    share_left(job.report).filter(|&share| share >= WASTED_SHARE)?;
    let [rows, left] =
        [MAP_AGGREGATION_INPUT_RECORDS, MAP_AGGREGATION_OUTPUT_RECORDS].map(|name| job.report.counter(name));
    let measured = format!("map aggregation did not reduce: {rows} rows went in and {left} came out");

    if job.report.counter(MAP_AGGREGATION_GAVE_UP) > 0
        && job.settings.get(&MAP_AGGREGATION_MIN_REDUCTION).0 < 1.0
        && few_groups(job).is_some()
    {
        let measured = format!("{measured}, because it gave up before the keys began to repeat");
        let setting = Assignment::new(&MAP_AGGREGATION_MIN_REDUCTION, "1.0");
        return Some(job.advise(Kind::MapAggregation, measured, "letting it go on", [setting]));
    }
    // The setting is for the whole statement.
    let pays_elsewhere = job.executed.reports.iter().filter_map(share_left).any(|share| share <= USEFUL_SHARE);
    let setting = job.change(&MAP_AGGREGATION, false).filter(|_| !pays_elsewhere)?;
    Some(job.advise(Kind::MapAggregation, measured, "leaving it out", [setting]))
}

pub(super) fn would_reduce(job: &Evidence) -> Option<Advice> {
    let (setting, groups) = (job.change(&MAP_AGGREGATION, true)?, few_groups(job)?);
    let measured = format!("the GROUP BY shuffled {} rows, which fall into only {groups} groups", job.shuffled_rows());
    Some(job.advise(Kind::MapAggregation, measured, "aggregating in the mappers", [setting]))
}
