//! Advice: what a statement's jobs measured, and what would make them faster.
//!
//! Each rule reads one job's report beside the planner's [`Finding`]s for it. `cost_based` reads the whole statement.
//!
//! # Promises
//!
//! - A rule speaks only of work on at least [`MIN_ROWS`] rows.
//! - It names a setting only if that would change the job, and never one that was already given the value.
//! - No fix changes the statement's rows.

mod aggregation;
mod cost_based;
mod joins;
mod resources;
mod skew;

use std::fmt::{self, Display};

use mr_core::Settings;
use mr_core::report::JobReport;
use mr_core::settings::{Setting, SettingValue};
use mr_planner::chain::{Finding, PlannedJob};
use serde::Serialize;

pub use self::skew::{is_lopsided, shown_key};
use crate::execute::Executed;

/// Fewer rows take a millisecond under any plan.
const MIN_ROWS: u64 = 5_000;

const RULES: &[fn(&Evidence) -> Option<Advice>] = &[
    skew::hot_key,
    skew::single_reducer,
    joins::bucket_join,
    joins::map_join,
    joins::big_table_buffered,
    joins::shuffled_twice,
    aggregation::does_not_reduce,
    aggregation::would_reduce,
    resources::all_partitions,
    resources::spill,
];

#[derive(Clone, Debug, Serialize)]
pub struct Advice {
    pub job: usize,
    pub kind: Kind,
    pub measured: String,
    /// In words. It follows "try", and `settings` follow it.
    pub fix: String,
    /// Empty if the fix is a change to the query or its tables.
    pub settings: Vec<Assignment>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Kind {
    HotKey,
    SingleReducer,
    BucketJoin,
    MapJoin,
    BigTableBuffered,
    ShuffledTwice,
    MapAggregation,
    AllPartitions,
    Spill,
    CostBased,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Assignment {
    pub name: String,
    pub value: String,
}

/// The advice on a statement, job by job and then as a whole.
pub fn on(executed: &Executed) -> Vec<Advice> {
    let mut all: Vec<Advice> = vec![];
    for (planned, report) in executed.jobs() {
        let evidence = Evidence { executed, planned, report, settings: &planned.job.settings };
        all.extend(RULES.iter().filter_map(|rule| rule(&evidence)));
    }
    all.extend(cost_based::would_shuffle_less(executed, &all));
    all
}

/// What a rule may look at.
struct Evidence<'a> {
    executed: &'a Executed,
    planned: &'a PlannedJob,
    report: &'a JobReport,
    settings: &'a Settings,
}

impl Evidence<'_> {
    fn has(&self, test: impl Fn(&Finding) -> bool) -> bool {
        self.planned.findings.iter().any(test)
    }

    fn shuffled_rows(&self) -> u64 {
        self.report.channels.iter().map(|channel| channel.rows).sum()
    }

    /// The assignment, unless the setting has that value.
    fn change<T: SettingValue + PartialEq + Display>(&self, setting: &Setting<T>, value: T) -> Option<Assignment> {
        (self.settings.get(setting) != value).then(|| Assignment::new(setting, value))
    }

    fn advise(
        &self,
        kind: Kind,
        measured: String,
        fix: impl Into<String>,
        settings: impl IntoIterator<Item = Assignment>,
    ) -> Advice {
        let job = self.executed.chain.served_by(&self.planned.job).id;
        Advice { job, kind, measured, fix: fix.into(), settings: settings.into_iter().collect() }
    }
}

impl Assignment {
    fn new<T>(setting: &Setting<T>, value: impl Display) -> Self {
        Self { name: setting.declaration.name.into(), value: value.to_string() }
    }
}

impl Display for Assignment {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "set {}={};", self.name, self.value)
    }
}

impl Display for Advice {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let end = if self.settings.is_empty() { '.' } else { ':' };
        write!(f, "Advice on job {}: {}; try {}{end}", self.job, self.measured, self.fix)?;
        self.settings.iter().try_for_each(|assignment| write!(f, "\n  {assignment}"))
    }
}

pub fn percent(part: u64, whole: u64) -> String {
    format!("{:.0}%", 100.0 * part as f64 / whole.max(1) as f64)
}

/// The number's first digit followed by zeros, for a setting that someone will type.
fn rounded_down(number: u64) -> u64 {
    let unit = 10u64.pow(number.max(1).ilog10());
    number / unit * unit
}
