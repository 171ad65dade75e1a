//! Cuts a physical plan into jobs, one for each stage. Nothing is chosen here.
//!
//! A [`Stage`] lists the plan's nodes in the order in which rows pass them: a pipeline for each input of the mappers,
//! and one for the reducers. `job` turns that into a job, and [`crate::explain`] into words.

mod findings;
mod job;
pub mod merge_files;
mod steps;

use std::collections::HashMap;

use mr_core::Result;
use mr_core::job::{DatasetId, FileOutput};

use crate::chain::{Delivery, PlannedJob};
use crate::context::Context;
use crate::logical::Columns;
use crate::physical::operator::{Distribution, Exchange, JoinMethod, Operator};
use crate::physical::{Lowered, Physical, Target};
use crate::rounds::Mode;

/// Local tasks are numbered from here, so that the jobs proper are 1, 2, 3, …
const FIRST_LOCAL_TASK: usize = 1_000_000;

/// What carries over from one round's jobs to the next.
#[derive(Clone, Default)]
pub struct Numbering {
    last_job: usize,
    /// What EXPLAIN calls each dataset.
    titles: HashMap<DatasetId, String>,
}

#[derive(Default)]
pub struct Stage<'p> {
    pub id: usize,
    /// If it only loads a table for another job: the table's name.
    pub local_task: Option<String>,
    pub maps: Vec<MapSide<'p>>,
    /// Each is an [`Operator::Exchange`].
    pub channels: Vec<&'p Physical>,
    pub reduce_side: Vec<Link<'p>>,
    /// The rows of the last link go down each of these. Only a multi-insert has several.
    pub branches: Vec<Branch<'p>>,
}

pub struct MapSide<'p> {
    pub origin: Origin<'p>,
    pub links: Vec<Link<'p>>,
    pub channel: usize,
}

pub enum Origin<'p> {
    /// A scan, values, or the FROM clause of a multi-insert.
    Leaf(&'p Physical),
    Dataset {
        table: Table<'p>,
        title: String,
    },
}

/// A dataset, and where it has the columns that are read. Without `positions`, they are all of them.
#[derive(Clone, Copy)]
pub struct Table<'p> {
    pub dataset: DatasetId,
    pub positions: Option<&'p [usize]>,
}

/// One operator of a pipeline, and for a join, where its other side comes from.
#[derive(Clone, Copy)]
pub struct Link<'p> {
    pub node: &'p Physical,
    pub other_side: Option<OtherSide<'p>>,
}

#[derive(Clone, Copy)]
pub enum OtherSide<'p> {
    Table(Table<'p>),
    Channel(usize),
}

pub struct Branch<'p> {
    pub links: Vec<Link<'p>>,
    pub ending: Ending<'p>,
}

pub enum Ending<'p> {
    /// `last` is the node whose rows are kept.
    Keep {
        dataset: DatasetId,
        last: Option<&'p Physical>,
    },
    /// Once the first map tasks have `enough` rows, the others need not run.
    Return {
        dataset: DatasetId,
        enough: Option<u64>,
    },
    Write {
        output: &'p FileOutput,
        name: &'p str,
    },
}

struct Cutter<'p, 'c, 'a> {
    context: &'c mut Context<'a>,
    numbering: &'c mut Numbering,
    /// In an order in which they can run.
    closed: Vec<Stage<'p>>,
    /// The job that reads a multi-insert's source, and its place among the others. Each branch adds its first links.
    shared: Option<(Stage<'p>, usize)>,
}

pub fn cut(
    lowered: &Lowered,
    columns: &Columns,
    context: &mut Context,
    numbering: &mut Numbering,
    mode: Mode,
) -> Result<(Vec<PlannedJob>, Vec<Delivery>)> {
    let mut cutter = Cutter { context, numbering, closed: vec![], shared: None };
    if let Some(source) = &lowered.source {
        let stage = cutter.open(source);
        cutter.shared = Some((Stage { id: cutter.numbering.next_job(), ..stage }, cutter.closed.len()));
    }
    let deliveries = lowered.outputs.iter().filter_map(|(plan, target)| cutter.output(plan, target)).collect();
    let Cutter { mut closed, shared, .. } = cutter;
    if let Some((stage, place)) = shared {
        closed.insert(place, stage);
    }
    let jobs = closed.iter().map(|stage| job::plan(stage, columns, context, mode));
    Ok((jobs.collect::<Result<_>>()?, deliveries))
}

impl Numbering {
    fn next_job(&mut self) -> usize {
        self.last_job += 1;
        self.last_job
    }
}

impl<'p> Cutter<'p, '_, '_> {
    fn output(&mut self, plan: &'p Physical, target: &'p Target) -> Option<Delivery> {
        let stage = self.open(plan);
        match target {
            Target::Dataset(dataset) => {
                let joins = stage.links().any(|link| link.other_side.is_some());
                let name = (!joins).then(|| self.context.datasets[*dataset].name.clone());
                self.keep(stage, plan, *dataset, name);
                None
            }
            &Target::Rows { offset, limit } => {
                let dataset = self.context.datasets.new_id();
                let enough = limit.filter(|_| stage.channels.is_empty()).map(|limit| offset.saturating_add(limit));
                self.close(stage, Ending::Return { dataset, enough });
                Some(Delivery::Rows { dataset, offset, limit: limit.unwrap_or(u64::MAX) })
            }
            Target::Files { output, name } => {
                let (job, output) = self.close(stage, Ending::Write { output, name });
                Some(Delivery::Files { job, output })
            }
        }
    }

    /// The stage that ends with `plan`, so far. Those that it reads from are closed.
    fn open(&mut self, plan: &'p Physical) -> Stage<'p> {
        let starting = |origin| Stage { maps: vec![MapSide { origin, links: vec![], channel: 0 }], ..Stage::default() };
        let (mut stage, other_side) = match &plan.operator {
            Operator::Scan(_) | Operator::Values(_) | Operator::Source => return starting(Origin::Leaf(plan)),
            Operator::Read(_) | Operator::Keep { .. } => {
                let table = self.table(plan);
                return starting(Origin::Dataset { table, title: self.numbering.titles[&table.dataset].clone() });
            }
            Operator::Union { .. } => {
                let maps = plan.inputs.iter().flat_map(|input| self.open(input).maps).collect();
                return Stage { maps, ..Stage::default() };
            }
            Operator::Exchange(_) => return Stage { channels: vec![plan], ..self.open(&plan.inputs[0]) },
            Operator::Join(join) => {
                let (mut stage, other) =
                    (self.open(&plan.inputs[join.flowing_side()]), &plan.inputs[1 - join.flowing_side()]);
                let other_side = if let JoinMethod::Map { .. } = join.method {
                    OtherSide::Table(self.table(other))
                } else {
                    let (other, channel) = (self.open(other), stage.channels.len());
                    stage.maps.extend(other.maps.into_iter().map(|map| MapSide { channel, ..map }));
                    stage.channels.extend(other.channels);
                    OtherSide::Channel(channel)
                };
                (stage, Some(other_side))
            }
            _ => (self.open(&plan.inputs[0]), None),
        };
        let link = Link { node: plan, other_side };
        match stage.channels.is_empty() {
            true => stage.maps.iter_mut().for_each(|map| map.links.push(link)),
            false => stage.reduce_side.push(link),
        }
        stage
    }

    /// The dataset of a `Read`, or of a `Keep`, whose job is closed now.
    fn table(&mut self, plan: &'p Physical) -> Table<'p> {
        let name = match &plan.operator {
            Operator::Read(read) => {
                let is_whole = read.positions.iter().copied().eq(0..self.context.datasets[read.dataset].columns.len());
                return Table { dataset: read.dataset, positions: (!is_whole).then_some(&read.positions) };
            }
            Operator::Keep { table } => table.clone(),
            _ => unreachable!("the plan is valid"),
        };
        let (stage, dataset) = (self.open(&plan.inputs[0]), self.context.datasets.new_id());
        self.keep(stage, &plan.inputs[0], dataset, name);
        Table { dataset, positions: None }
    }

    /// A stage that loads the table `name` with no shuffle is a local task.
    fn keep(&mut self, mut stage: Stage<'p>, last: &'p Physical, dataset: DatasetId, name: Option<String>) {
        let ending = Ending::Keep { dataset, last: Some(last) };
        let title = match name.filter(|_| stage.channels.is_empty()) {
            Some(name) => {
                self.detach_from_shared(&mut stage);
                let (id, branches) = (FIRST_LOCAL_TASK + dataset.0, vec![Branch { links: vec![], ending }]);
                self.closed.push(Stage { id, local_task: Some(name.clone()), branches, ..stage });
                name
            }
            None => format!("the output of job {}", self.close(stage, ending).0),
        };
        self.numbering.titles.insert(dataset, title);
    }

    /// Returns the job's id and the number of the output.
    fn close(&mut self, mut stage: Stage<'p>, ending: Ending<'p>) -> (usize, usize) {
        if let (Some((shared, _)), [map], []) = (&mut self.shared, stage.maps.as_mut_slice(), stage.channels.as_slice())
            && map.reads_source()
            && map.links.iter().all(|link| link.other_side.is_none())
        {
            shared.branches.push(Branch { links: std::mem::take(&mut map.links), ending });
            return (shared.id, shared.branches.len() - 1);
        }
        self.detach_from_shared(&mut stage);
        let id = self.numbering.next_job();
        self.closed.push(Stage { id, branches: vec![Branch { links: vec![], ending }], ..stage });
        (id, 0)
    }

    /// Runs a branch's links in the shared job, up to its first map join, and has the stage read their output.
    fn detach_from_shared(&mut self, stage: &mut Stage<'p>) {
        for map in stage.maps.iter_mut().filter(|map| map.reads_source()) {
            let (shared, _) = self.shared.as_mut().expect("only a multi-insert has a source");
            let first_join = map.links.iter().position(|link| link.other_side.is_some());
            let links = map.links.drain(..first_join.unwrap_or(map.links.len())).collect();
            let dataset = self.context.datasets.new_id();
            shared.branches.push(Branch { links, ending: Ending::Keep { dataset, last: None } });
            let title = format!("branch {} of job {}", shared.branches.len(), shared.id);
            map.origin = Origin::Dataset { table: Table { dataset, positions: None }, title };
        }
    }
}

impl<'p> Stage<'p> {
    /// All of them, in the order in which rows pass them. Those above a union come once for each of its inputs.
    pub fn links(&self) -> impl Iterator<Item = &Link<'p>> {
        let of_branches = self.branches.iter().flat_map(|branch| &branch.links);
        self.maps.iter().flat_map(|map| &map.links).chain(&self.reduce_side).chain(of_branches)
    }

    /// If it joins buckets: as many as the table with the fewest has.
    pub fn bucket_tasks(&self) -> Option<usize> {
        let tasks = |exchange: &Exchange| {
            if let Distribution::Buckets { tasks } = exchange.distribution { Some(tasks) } else { None }
        };
        self.exchanges().filter_map(tasks).min()
    }

    pub fn exchanges(&self) -> impl Iterator<Item = &'p Exchange> {
        self.channels.iter().map(|channel| match &channel.operator {
            Operator::Exchange(exchange) => &**exchange,
            _ => unreachable!("a channel is an exchange"),
        })
    }
}

impl MapSide<'_> {
    fn reads_source(&self) -> bool {
        matches!(self.origin, Origin::Leaf(leaf) if matches!(leaf.operator, Operator::Source))
    }
}
