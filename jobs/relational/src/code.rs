//! A query's job as the runtime sees it: one [`JobCode`], whose parameters are a [`QueryJob`].

use std::collections::HashMap;
use std::sync::{Arc, Mutex, PoisonError};

use mr_core::scan::ScanFilter;
use mr_core::settings::{MAP_JOIN_MEMORY, MAP_JOIN_MEMORY_BEFORE_GROUP_BY, MAP_MEMORY_MB};
use mr_core::task::{Batches, Collector, Combiner, Flow, JobCode, Mapper, Reducer, Task};
use mr_core::{BATCH_ROWS, Error, ErrorKind, Result, wire};
use mr_expr::{Environment, Expr};
use serde::{Deserialize, Serialize};

use crate::cost;
use crate::join::{JoinSpec, JoinTable, KeyBounds, KeyFilter};
use crate::limit::GroupLimit;
use crate::pipeline::{Starter, Tables};
use crate::scan_filter::TermFilter;
use crate::step::Pipeline;
use crate::top_bound::{TopBound, TopFilter, scanned_key};

/// The name to register [`load`] under.
pub const CODE_NAME: &str = "query";

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct QueryJob {
    /// One for each of the job's inputs.
    pub map_sides: Vec<MapSide>,
    /// Takes channel 0. Its joins take the other channels.
    pub reduce_side: Option<Pipeline>,
    pub combiner: Option<GroupLimit>,
    /// One for each of the job's side inputs.
    pub small_tables: Vec<SmallTable>,
    pub environment: Environment,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct MapSide {
    pub scan_terms: Vec<Expr>,
    /// The small tables that a scanned row must match, by their numbers, and where its keys are.
    pub scan_keys: Vec<(usize, Vec<usize>)>,
    pub pipeline: Pipeline,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct SmallTable {
    pub name: String,
    /// Where the side input has the table's columns.
    pub columns: Vec<usize>,
    pub spec: JoinSpec,
    pub before_group_by: bool,
    /// If so no join needs it, and it is left out when memory is short.
    pub only_filters: bool,
}

#[derive(Clone)]
struct Loaded(Arc<Shared>);

struct Shared {
    job: QueryJob,
    tables: Tables,
    /// Of each table's keys.
    bounds: Vec<KeyBounds>,
    /// By input and task. What a failed attempt has left holds for the next one too.
    top_bounds: Mutex<HashMap<(usize, usize), TopBound>>,
}

/// Builds the job's map join tables, once for all its tasks.
pub fn load(parameters: &[u8], side_inputs: Vec<Batches<'_>>, setup: &Task) -> Result<Box<dyn JobCode>> {
    let job: QueryJob = wire::decode(parameters)?;
    let settings = setup.settings();
    // The tasks share these tables, so a task's memory is here the pool that they share.
    let cap = usize::try_from(settings.get(&MAP_MEMORY_MB)).ok().filter(|&cap| cap > 0);
    let task_memory = setup.pool().limit().min(cap.map_or(usize::MAX, |cap| cap.saturating_mul(1 << 20)));
    let (mut tables, mut bounds, mut used) = (Tables::new(), vec![], 0);
    for (small, input) in job.small_tables.iter().zip(side_inputs) {
        let setting = if small.before_group_by { &MAP_JOIN_MEMORY_BEFORE_GROUP_BY } else { &MAP_JOIN_MEMORY };
        let limit = ((task_memory as f64 * settings.get(setting).0) as usize).saturating_sub(used);
        let mut seen = KeyBounds::new(&small.spec);
        let rows = input.map(|batch| Ok(batch?.project(&small.columns)).inspect(|rows| seen.add(rows)));
        let table =
            match JoinTable::build(Box::new(rows), &small.spec, limit, settings.threads(), &job.environment, setup) {
                Ok(table) => Some(Arc::new(table)),
                Err(error) if small.only_filters && error.kind() == ErrorKind::MapJoinFailed => None,
                Err(error) => {
                    return Err(error
                        .context(format_args!("the map join of {}, under {}", small.name, setting.declaration.name)));
                }
            };
        used += table.as_ref().map_or(0, |table| table.memory());
        tables.push(table);
        bounds.push(seen);
    }
    Ok(Box::new(Loaded(Arc::new(Shared { job, tables, bounds, top_bounds: Mutex::default() }))))
}

impl Loaded {
    fn job(&self) -> &QueryJob {
        &self.0.job
    }

    fn starter<'s, 'a>(&'s self, task: &'s Task, channels: Vec<Batches<'a>>) -> Starter<'s, 'a> {
        let environment = Environment { seed: task.seed(), ..self.job().environment.clone() };
        let channels = channels.into_iter().map(Some).collect();
        Starter { environment, tables: &self.0.tables, task, channels, top_bound: None }
    }

    fn top_bound(&self, input: usize, task: &Task) -> TopBound {
        let mut bounds = self.0.top_bounds.lock().unwrap_or_else(PoisonError::into_inner);
        bounds.entry((input, task.number())).or_default().clone()
    }
}

impl JobCode for Loaded {
    fn mapper(&self, input: usize, task: &Task) -> Result<Box<dyn Mapper>> {
        let mut starter = Starter { top_bound: Some(self.top_bound(input, task)), ..self.starter(task, vec![]) };
        Ok(Box::new(starter.start(&self.job().map_sides[input].pipeline)?))
    }

    fn reducer(&self, task: &Task) -> Result<Box<dyn Reducer>> {
        Ok(Box::new(QueryReducer { code: self.clone(), task: task.clone() }))
    }

    fn scan_filters(&self, input: usize, task: &Task) -> Result<Vec<Box<dyn ScanFilter>>> {
        let side = &self.job().map_sides[input];
        let mut filters: Vec<Box<dyn ScanFilter>> = vec![];
        for term in &side.scan_terms {
            filters.push(Box::new(TermFilter::new(term, &self.job().environment)?));
        }
        for &(number, ref keys) in &side.scan_keys {
            if let Some(table) = &self.0.tables[number] {
                filters.push(Box::new(KeyFilter::new(table.clone(), self.0.bounds[number].clone(), keys.clone())));
            }
        }
        if let Some(key) = scanned_key(&side.pipeline.steps) {
            filters.insert(0, Box::new(TopFilter::new(key, self.top_bound(input, task))));
        }
        Ok(filters)
    }

    fn map_cost(&self, input: usize) -> u64 {
        let side = &self.job().map_sides[input];
        cost::of_pipeline(&side.pipeline).max(cost::of_exprs(&side.scan_terms))
    }

    fn reduce_cost(&self) -> u64 {
        self.job().reduce_side.as_ref().map_or(1, cost::of_pipeline)
    }

    fn combiner(&self, _channel: usize, _task: &Task) -> Result<Option<Box<dyn Combiner>>> {
        Ok(self.job().combiner.clone().map(|limit| Box::new(limit) as _))
    }
}

struct QueryReducer {
    code: Loaded,
    task: Task,
}

impl Reducer for QueryReducer {
    fn reduce(&mut self, channels: Vec<Batches<'_>>, out: &mut dyn Collector) -> Result<()> {
        let pipeline = self.code.job().reduce_side.as_ref().ok_or_else(|| Error::internal("the job has no reducer"))?;
        let mut starter = self.code.starter(&self.task, channels);
        let mut running = starter.start(pipeline)?;
        'rows: for window in starter.channel(0)? {
            for batch in window?.chunks(BATCH_ROWS) {
                if running.map(batch, out)? == Flow::Enough {
                    break 'rows;
                }
            }
        }
        running.finish(out)
    }
}
