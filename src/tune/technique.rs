//! The techniques, which are the files in `jobs/conf`.

use itertools::Itertools;
use mr_core::{Error, Result, Settings};
use mr_planner::chain::{Chain, Finding};
use mr_syntax::{Command, parse_command, split_script};

use crate::advice::Assignment;

pub struct Technique {
    pub name: &'static str,
    script: &'static str,
    /// A technique applies if it changes the plan, or if this says that it may change how the plan runs.
    pub acts_at_run_time: fn(&Chain) -> bool,
}

macro_rules! technique {
    ($name:literal) => {
        technique!($name, |_| false)
    };
    ($name:literal, $acts_at_run_time:expr) => {
        Technique {
            name: $name,
            script: include_str!(concat!("../../jobs/conf/", $name, ".hql")),
            acts_at_run_time: $acts_at_run_time,
        }
    };
}

/// Of two that give the same plan, the earlier is run.
pub const TECHNIQUES: &[Technique] = &[
    technique!("reduce_join"),
    technique!("map_join", joins_an_unmeasured_table),
    technique!("bucket_map_join"),
    technique!("sort_merge_bucket_join"),
    technique!("skip_null_keys"),
    technique!("skew_join"),
    technique!("correlation"),
    technique!("map_aggregation"),
    technique!("no_map_aggregation"),
    technique!("skew_in_data"),
    technique!("parallel", has_independent_jobs),
    technique!("tuned", |chain| chain
        .jobs
        .iter()
        .any(|planned| !planned.job.is_map_only() || planned.job.is_local_task)),
];

impl Technique {
    /// What it changes in `current`. A file's first line is its switch; where a later one only spells out a default,
    /// the user's own value stays.
    pub fn changes(&self, current: &Settings) -> Result<Vec<Assignment>> {
        let mut changes = vec![];
        for (at, piece) in split_script(self.script).into_iter().enumerate() {
            let Ok(Command::Set { name, value }) = parse_command(piece.text, &|_| None) else {
                return Err(Error::internal(format_args!("{}.hql has a command other than SET", self.name)));
            };
            let has_value =
                |settings: &Settings| settings.text(&name).is_some_and(|own| own.eq_ignore_ascii_case(&value));
            if !has_value(current) && (at == 0 || !has_value(&Settings::default())) {
                changes.push(Assignment { name, value });
            }
        }
        Ok(changes)
    }
}

/// An earlier job's output is measured, and may be found small, only once that job has run.
fn joins_an_unmeasured_table(chain: &Chain) -> bool {
    chain.jobs.iter().flat_map(|planned| &planned.findings).any(|finding| {
        matches!(finding, Finding::ReduceJoin { tables, .. }
            if tables.iter().any(|table| table.can_be_small_table && table.bytes.is_none()))
    })
}

fn has_independent_jobs(chain: &Chain) -> bool {
    let mut neighbours = chain.map_reduce_jobs().map(|planned| &planned.job).tuple_windows();
    neighbours.any(|(earlier, later)| !chain.dependencies(later).contains(&earlier.id))
}
