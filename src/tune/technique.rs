//! The techniques, which are the files in `jobs/conf`.

use itertools::Itertools;
use mr_core::{Error, Result, Settings};
use mr_planner::chain::Chain;
use mr_syntax::{Command, parse_command, split_script};

use crate::advice::Assignment;
use crate::conf;

pub struct Technique {
    pub name: &'static str,
    /// A technique applies if it changes the plan, or if this says that it may change how the plan runs.
    pub acts_at_run_time: fn(&Chain) -> bool,
}

/// Of two that give the same plan, the earlier is run.
pub const TECHNIQUES: &[Technique] = &[
    in_the_plan("reduce_join"),
    Technique { name: "map_join", acts_at_run_time: joins_an_unmeasured_table },
    in_the_plan("bucket_map_join"),
    in_the_plan("sort_merge_bucket_join"),
    in_the_plan("skip_null_keys"),
    in_the_plan("skew_join"),
    in_the_plan("correlation"),
    in_the_plan("map_aggregation"),
    in_the_plan("no_map_aggregation"),
    in_the_plan("skew_in_data"),
    Technique { name: "parallel", acts_at_run_time: has_independent_jobs },
    Technique { name: "tuned", acts_at_run_time: shuffles_or_loads_a_table },
];

const fn in_the_plan(name: &'static str) -> Technique {
    Technique { name, acts_at_run_time: |_| false }
}

impl Technique {
    /// What it changes in `current`. A file's first line is its switch; where a later one only spells out a default,
    /// the user's own value stays.
    pub fn changes(&self, current: &Settings) -> Result<Vec<Assignment>> {
        let file = format!("{}.hql", self.name);
        let script = conf::text(&file).ok_or_else(|| Error::internal(format_args!("{file} is not built in")))?;
        let mut changes = vec![];
        for (at, piece) in split_script(script).into_iter().enumerate() {
            let Ok(Command::Set { name, value }) = parse_command(piece.text, &|_| None) else {
                return Err(Error::internal(format_args!("{file} has a command other than SET")));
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
    let mut tables = chain.jobs.iter().flat_map(|planned| planned.shuffled_tables());
    tables.any(|table| table.can_be_small_table && table.bytes.is_none())
}

fn has_independent_jobs(chain: &Chain) -> bool {
    let mut neighbours = chain.map_reduce_jobs().map(|planned| &planned.job).tuple_windows();
    neighbours.any(|(earlier, later)| !chain.dependencies(later).contains(&earlier.id))
}

fn shuffles_or_loads_a_table(chain: &Chain) -> bool {
    chain.jobs.iter().any(|planned| !planned.job.is_map_only() || planned.job.is_local_task)
}
