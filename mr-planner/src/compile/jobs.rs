//! Closing fragments as jobs, and the one job that all branches of a multi-insert share.

use itertools::Itertools;
use mr_core::job::{Code, DatasetId, Exchange, Input, Job, Output};
use mr_core::settings::{ENGINE, Engine};
use mr_core::task::Target;
use mr_core::{Result, wire};
use mr_expr::Environment;
use mr_java::Zone;
use mr_relational::{CODE_NAME, End, Pipeline, QueryJob, Step};

use super::Compiler;
use super::fragment::{Fragment, MapSide, Source};
use super::steps::Steps;
use crate::chain::{PlannedJob, Section};
use crate::plan::ColumnId;

/// Local tasks are numbered from here, so that the jobs proper are 1, 2, 3, …
const FIRST_LOCAL_TASK: usize = 1_000_000;

/// Where a job's rows go after its last step.
pub(super) struct Ending {
    pub output: Output,
    pub line: String,
    pub enough_map_rows: Option<u64>,
}

/// The job that reads a multi-insert's source. It stays open until each branch has added its first steps.
pub(super) struct SharedJob {
    fragment: Fragment,
    id: usize,
    /// Its place among the jobs: before all those of the branches.
    position: usize,
    branches: Vec<(Steps, Ending)>,
}

impl Compiler<'_> {
    pub(super) fn new_dataset(&mut self) -> DatasetId {
        self.datasets += 1;
        DatasetId(self.datasets)
    }

    /// A fragment that can take a shuffle: this one, or if it has had its own, one that reads its output.
    pub(super) fn before_shuffle(&mut self, fragment: Fragment) -> Result<Fragment> {
        if fragment.reduce.is_some() { self.continue_in_new_job(fragment) } else { Ok(fragment) }
    }

    pub(super) fn continue_in_new_job(&mut self, mut fragment: Fragment) -> Result<Fragment> {
        fragment.forget_join_keys(&self.columns);
        let (dataset, columns) = (self.new_dataset(), fragment.columns.clone());
        let line = format!("keep {} for the next job", self.names_or_count(&columns));
        let (job, _) = self.close(fragment, Ending::dataset(dataset, line))?;
        Ok(Fragment::reading_dataset(dataset, format!("the output of job {job}"), columns))
    }

    /// The fragment's rows as a dataset for a map join to load.
    pub(super) fn load_small_table(&mut self, fragment: Fragment, alias: &str) -> Result<DatasetId> {
        let mut fragment = self.before_shuffle(fragment)?;
        self.detach_from_shared(&mut fragment);
        // A job knows its tables by their datasets, so two tables cannot share one.
        let whole = fragment.maps.iter().exactly_one().ok().and_then(whole_dataset);
        if let Some(dataset) = whole.filter(|dataset| !self.lasting.contains(dataset)) {
            return Ok(dataset);
        }
        let dataset = self.new_dataset();
        let line = format!("keep {} for a hash table", self.names_or_count(&fragment.columns));
        let mut planned =
            self.job(FIRST_LOCAL_TASK + dataset.0, fragment, vec![(Steps::default(), Ending::dataset(dataset, line))])?;
        planned.job.is_local_task = true;
        planned.job.name = format!("load {alias}");
        self.jobs.push(planned);
        Ok(dataset)
    }

    /// Fills in the size of a fragment that just reads an earlier job's output, if that job can run now.
    pub(super) fn measure(&mut self, fragment: &mut Fragment) -> Result<()> {
        for map in fragment.maps.iter_mut().filter(|map| map.bytes.is_none() && self.shared.is_none()) {
            if let Source::Input(Input::Dataset(dataset)) = map.source {
                map.bytes = self.driver.measure(&self.jobs, dataset)?;
            }
        }
        Ok(())
    }

    /// Returns the job's id and the number of the output.
    pub(super) fn close(&mut self, mut fragment: Fragment, ending: Ending) -> Result<(usize, usize)> {
        if let (Some(shared), [map], None) = (&mut self.shared, fragment.maps.as_mut_slice(), &fragment.reduce)
            && matches!(map.source, Source::Shared)
            && fragment.small_tables.is_empty()
        {
            shared.branches.push((std::mem::take(&mut map.steps), ending));
            return Ok((shared.id, shared.branches.len() - 1));
        }
        self.detach_from_shared(&mut fragment);
        self.last_job += 1;
        let planned = self.job(self.last_job, fragment, vec![(Steps::default(), ending)])?;
        self.jobs.push(planned);
        Ok((self.last_job, 0))
    }

    pub(super) fn share(&mut self, fragment: Fragment) {
        self.last_job += 1;
        self.shared = Some(SharedJob { fragment, id: self.last_job, position: self.jobs.len(), branches: vec![] });
    }

    pub(super) fn read_shared(&mut self, columns: &[ColumnId]) -> Fragment {
        let all = self.shared.as_ref().map_or(vec![], |shared| shared.fragment.columns.clone());
        let mut fragment = Fragment::reading(Source::Shared, "the shared FROM clause".into(), all);
        fragment.select(columns, &self.columns);
        fragment
    }

    /// Runs a branch's steps in the shared job, up to its first map join, and has the fragment read their output.
    fn detach_from_shared(&mut self, fragment: &mut Fragment) {
        for map in fragment.maps.iter_mut().filter(|map| matches!(map.source, Source::Shared)) {
            let dataset = self.new_dataset();
            let Some(shared) = &mut self.shared else { return };
            let first_join = map.steps.0.iter().position(|(step, _)| matches!(step, Step::MapJoin { .. }));
            let early = Steps(map.steps.0.drain(..first_join.unwrap_or(map.steps.0.len())).collect());
            shared.branches.push((early, Ending::dataset(dataset, "keep the rows for a later job".into())));
            map.source = Source::Input(Input::Dataset(dataset));
            map.title = format!("branch {} of job {}", shared.branches.len(), shared.id);
        }
    }

    pub(super) fn close_shared(&mut self) -> Result<()> {
        if let Some(SharedJob { mut fragment, id, position, mut branches }) = self.shared.take() {
            fragment.purposes.push("multi-insert");
            branches.iter_mut().for_each(|(_, ending)| ending.enough_map_rows = None);
            let planned = self.job(id, fragment, branches)?;
            self.jobs.insert(position, planned);
        }
        Ok(())
    }

    /// The rows of the fragment's last step go down each of `branches`, to the output with the branch's number.
    fn job(&self, id: usize, fragment: Fragment, branches: Vec<(Steps, Ending)>) -> Result<PlannedJob> {
        let is_forked = branches.len() != 1;
        let enough_map_rows = branches.first().and_then(|(_, ending)| ending.enough_map_rows);
        let (mut outputs, mut forks, mut last_lines) = (vec![], vec![], vec![]);
        for (steps, ending) in branches {
            let (steps, lines) = steps.into_parts();
            forks.push(Pipeline { steps, end: End::Emit(Target::Output(outputs.len())) });
            outputs.push(ending.output);
            last_lines.extend(is_forked.then(|| format!("branch {}", outputs.len())));
            let indent = if is_forked { "  " } else { "" };
            last_lines.extend(lines.into_iter().chain([ending.line]).map(|line| format!("{indent}{line}")));
        }

        let (mut inputs, mut map_sides, mut sections) = (vec![], vec![], vec![]);
        for map in fragment.maps {
            let Source::Input(input) = map.source else { unreachable!("detached from the shared job by now") };
            let (steps, lines) = map.steps.into_parts();
            let (end, last) = match fragment.reduce {
                Some(_) => (End::Emit(Target::Channel(map.channel)), vec![]),
                None => (End::Fork(forks.clone()), last_lines.clone()),
            };
            let (scan_terms, scan_keys) = (map.scan_terms, map.scan_keys);
            inputs.push(input);
            map_sides.push(mr_relational::MapSide { scan_terms, scan_keys, pipeline: Pipeline { steps, end } });
            sections
                .push(Section { title: format!("Map {}", map.title), lines: [map.scan_lines, lines, last].concat() });
        }

        let (mut exchange, mut reduce_side, mut combiner) = (Exchange::None, None, None);
        if let Some(reduce) = fragment.reduce {
            let (steps, lines) = reduce.steps.into_parts();
            let title =
                if matches!(reduce.exchange, Exchange::Shuffle(_)) { "Reduce" } else { "Then, in the same task" };
            sections.extend([reduce.explanation, Section { title: title.into(), lines: [lines, last_lines].concat() }]);
            (exchange, combiner) = (reduce.exchange, reduce.combiner);
            reduce_side = Some(Pipeline { steps, end: End::Fork(forks) });
        }

        let small_tables = fragment.small_tables.into_iter().map(|(table, _)| table).collect_vec();
        let side_inputs = small_tables.iter().map(|table| table.dataset).collect();
        let environment = self.environment_of_tasks();
        let parameters = wire::encode(&QueryJob { map_sides, reduce_side, combiner, small_tables, environment })?;
        let job = Job {
            id,
            name: if fragment.purposes.is_empty() {
                "select".into()
            } else {
                fragment.purposes.iter().unique().join(" + ")
            },
            is_local_task: false,
            code: Code { name: CODE_NAME.into(), parameters },
            inputs,
            side_inputs,
            exchange,
            outputs,
            enough_map_rows,
            settings: self.settings.clone(),
        };
        let releases = job.datasets_read().filter(|dataset| !self.lasting.contains(dataset)).collect();
        Ok(PlannedJob { job, releases, sections, findings: fragment.findings })
    }

    /// A cluster's workers may be in another zone, and must hash timestamps in the one that buckets are recorded under.
    fn environment_of_tasks(&self) -> Environment {
        let mut environment = self.options.environment.clone();
        if self.settings.get(&ENGINE) == Engine::Spark
            && let Ok(zone) = Zone::local(&environment.time_zone)
        {
            environment.time_zone = zone.id().into();
        }
        environment
    }

    pub(super) fn names_or_count(&self, ids: &[ColumnId]) -> String {
        // An aggregate's state may take several columns, which all have its name.
        let mut names = ids.iter().map(|&id| &self.columns[id].name).dedup_by(|a, b| a == b && a.ends_with(')'));
        if ids.is_empty() { "rows with no columns".into() } else { names.join(", ") }
    }
}

impl Ending {
    pub fn dataset(dataset: DatasetId, line: String) -> Self {
        Self { output: Output::Dataset(dataset), line, enough_map_rows: None }
    }
}

fn whole_dataset(map: &MapSide) -> Option<DatasetId> {
    match map.source {
        Source::Input(Input::Dataset(dataset)) if map.steps.0.is_empty() => Some(dataset),
        _ => None,
    }
}
