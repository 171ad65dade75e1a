//! What a run did and what its jobs measured, for people and programs: `--report` as JSON or as a page, and EXPLAIN
//! ANALYZE.

pub mod analyze;
mod charts;
mod file;
mod graph;
mod markup;
mod outcome;
mod page;
mod run;

use mr_core::report::{ChannelReport, HotKey, JobReport, TaskReport};

pub use self::file::Report;
use self::run::Job;
pub use self::run::Run;

/// More bars than this would not fit on a screen, so only the busiest reducers get one.
const MOST_BARS: usize = 32;

/// A key with a smaller share of its table's rows, or with fewer rows, is not worth naming.
const NOTABLE_SHARE: f64 = 0.05;
const NOTABLE_ROWS: u64 = 100;

/// The reducers that get a bar, with their numbers, in order.
fn shown_reducers(report: &JobReport) -> Vec<(usize, &TaskReport)> {
    let mut reducers = Vec::from_iter(report.reduce_tasks.iter().enumerate());
    reducers.sort_by_key(|(_, task)| std::cmp::Reverse(task.input_rows));
    reducers.truncate(MOST_BARS);
    reducers.sort_by_key(|(number, _)| *number);
    reducers
}

fn notable_keys(channel: &ChannelReport) -> impl Iterator<Item = &HotKey> {
    channel.hot_keys.iter().filter(|key| key.rows >= NOTABLE_ROWS.max((channel.rows as f64 * NOTABLE_SHARE) as u64))
}
