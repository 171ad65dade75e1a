//! Planning in rounds, so that each choice is made with as much as possible measured.
//!
//! A round takes some *parts* out of the logical plan: scalar subqueries, shared subplans, tables whose keys can filter
//! another, and the sides of joins that the chooser asks about. It turns them into jobs and leaves a
//! [`Node::Dataset`] in the place of each. The caller runs the jobs and reports what they made, and the rules go over
//! what is left. The last round is the rest of the statement, and for most statements it is the only one.
//!
//! EXPLAIN goes through the same rounds and runs nothing, so estimates stand in for the measurements.

mod parts;

use std::collections::HashSet;
use std::mem::take;

use mr_core::job::DatasetId;
use mr_core::settings::DISTORT_STATISTICS;
use mr_core::{Result, Settings};
use mr_expr::Environment;

use crate::catalog::Catalog;
use crate::chain::{Chain, Delivery, JoinNumber, PlannedJob};
use crate::context::Context;
use crate::datasets::{Dataset, Datasets, TableSelection};
pub use crate::datasets::{MAX_SHOWN_BYTES, MAX_SHOWN_ROWS, Measured};
use crate::estimate::{LISTED_PARTITIONS, Surveyor};
use crate::explain::{self, name_of};
use crate::logical::{Columns, Node, Plan, Statement, rules, strict, validate};
use crate::physical;
use crate::stages::{self, Numbering};
use crate::tables::Tables;

/// Each round goes over the whole plan. After so many, only the shared subplans still get their own.
const MAX_ROUNDS: usize = 100;

#[derive(Clone, Copy)]
pub struct Options<'a> {
    pub catalog: &'a dyn Catalog,
    pub settings: &'a Settings,
    pub environment: &'a Environment,
    pub mode: Mode,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Mode {
    Run,
    /// Plans get estimates even where no choice depends on them.
    Explain,
    /// The same, and the jobs count the real rows wherever there is an estimate.
    Analyze,
    /// Only the jobs' shapes and estimates are wanted, so few partitions are listed. The jobs must not be run.
    Sketch,
}

pub struct Planner<'a> {
    context: Context<'a>,
    mode: Mode,
    /// What has not been planned.
    rest: Statement,
    /// The present round's plans, with the numbers that it began with and the joins that it may not make in a mapper.
    current: (Statement, Numbering, HashSet<JoinNumber>),
    numbering: Numbering,
    rounds: usize,
}

pub struct Round {
    /// In an order in which they can run.
    pub jobs: Vec<PlannedJob>,
    /// Those that the caller should [`Planner::record`].
    pub datasets: Vec<DatasetId>,
    /// In the last round, one for each of the statement's sinks.
    pub deliveries: Option<Vec<Delivery>>,
    pub warnings: Vec<String>,
}

/// The jobs that the statement would run, as far as that is known without running any.
pub fn plan_all(statement: Statement, options: Options) -> Result<Chain> {
    let mut chain = Chain { jobs: vec![], deliveries: vec![], warnings: statement.warnings.clone() };
    let mut planner = Planner::new(statement, options)?;
    while !chain.extend(planner.next_round(&[])?) {}
    Ok(chain)
}

impl<'a> Planner<'a> {
    pub fn new(
        mut statement: Statement,
        Options { catalog, settings, environment, mode }: Options<'a>,
    ) -> Result<Self> {
        validate::statement(&statement, "binding")?;
        let has_joins = statement.has_joins();
        let surveyor = match has_joins || mode != Mode::Run {
            true => Surveyor::new(&statement, settings.get(&DISTORT_STATISTICS)),
            false => Surveyor::blind(),
        };
        let most_listed = if mode == Mode::Sketch { LISTED_PARTITIONS } else { usize::MAX };
        let (chooser, tables) = (physical::chooser(settings), Tables::new(catalog, environment, most_listed));
        let mut context = Context {
            settings,
            environment,
            chooser,
            tables,
            surveyor,
            datasets: Datasets::default(),
            has_joins,
            source: None,
        };
        explain::qualify_names(&mut statement);
        rules::apply(rules::FIRST, &mut statement, &mut context)?;
        statement.plans().try_for_each(|plan| strict::check(plan, &context.tables, settings))?;
        Ok(Self {
            context,
            mode,
            rest: statement,
            current: Default::default(),
            numbering: Numbering::default(),
            rounds: 0,
        })
    }

    /// `staging` has the folder for each sink that writes files. EXPLAIN has none.
    pub fn next_round(&mut self, staging: &[Option<String>]) -> Result<Round> {
        self.rounds += 1;
        self.estimate_shared()?;
        rules::apply(rules::EACH_ROUND, &mut self.rest, &mut self.context)?;
        self.estimate_shared()?;

        let mut plans = match parts::take_next(&mut self.rest, &mut self.context, self.rounds <= MAX_ROUNDS)? {
            None => take(&mut self.rest),
            // They have all been computed before.
            Some(parts) if parts.is_empty() => return self.next_round(staging),
            Some(parts) => Statement { columns: take(&mut self.rest.columns), shared: parts, ..Statement::default() },
        };
        rules::apply(rules::LAST, &mut plans, &mut self.context)?;
        self.current = (plans, self.numbering.clone(), HashSet::new());
        self.make_jobs(staging)
    }

    /// The last round again, with `join` made in the reducers.
    pub fn repeat_round(&mut self, join: JoinNumber, staging: &[Option<String>]) -> Result<Round> {
        let (plans, numbering, refused) = &mut self.current;
        (plans.columns, self.numbering) = (take(&mut self.rest.columns), numbering.clone());
        refused.insert(join);
        self.make_jobs(staging)
    }

    /// Takes in what a round has made.
    pub fn record(&mut self, id: DatasetId, measured: Measured) {
        let dataset = self.context.datasets.known.get_mut(&id).expect("the round made the dataset");
        dataset.estimate.settle(id, &dataset.columns, Some(&measured));
        dataset.measured = Some(measured);
    }

    /// Forgets the datasets that no later round will read, and returns them.
    pub fn release_datasets(&mut self) -> Vec<DatasetId> {
        let read = |node: &Node| if let Node::Dataset { id, .. } = node { Some(*id) } else { None };
        let read: HashSet<_> = self.rest.nodes().filter_map(read).collect();
        for plan in self.rest.plans_mut() {
            plan.visit_mut(&mut |plan| {
                if let Node::Scan(scan) = &mut plan.node {
                    scan.key_filters.retain(|filter| read.contains(&filter.source.dataset));
                }
            });
        }
        self.context.datasets.known.extract_if(|id, _| !read.contains(id)).map(|(id, _)| id).collect()
    }

    fn estimate_shared(&mut self) -> Result<()> {
        for (id, plan) in &self.rest.shared {
            let dataset = describe(*id, plan, &self.rest.columns, &self.context)?;
            self.context.datasets.known.insert(*id, dataset);
        }
        let estimator = self.context.estimator(&self.rest.columns);
        let source = self.rest.source.as_ref().map(|source| estimator.estimate(source)).transpose()?;
        self.context.source = source.map(|source| source.estimate);
        Ok(())
    }

    fn make_jobs(&mut self, staging: &[Option<String>]) -> Result<Round> {
        let (plans, _, refused) = &mut self.current;
        let lowered = physical::lower(plans, &self.context, refused, staging)?;
        let (jobs, deliveries) =
            stages::cut(&lowered, &plans.columns, &mut self.context, &mut self.numbering, self.mode)?;
        self.rest.columns = take(&mut plans.columns);
        Ok(Round {
            jobs,
            datasets: plans.shared.iter().map(|(id, _)| *id).collect(),
            deliveries: plans.shared.is_empty().then_some(deliveries),
            warnings: lowered.warnings,
        })
    }
}

/// What is known of `plan`'s rows before it has run.
fn describe(id: DatasetId, plan: &Plan, columns: &Columns, context: &Context) -> Result<Dataset> {
    let estimated = context.estimator(columns).estimate(plan)?;
    let selection = estimated.below_selections().selection.as_ref();
    let file_bytes = selection.map(|selection| context.tables.bytes(selection)).transpose()?;
    let (mut estimate, columns) = (estimated.estimate, plan.output());
    estimate.settle(id, &columns, None);
    let (name, has_at_most_one_row) = (name_of(plan, &context.datasets), plan.has_at_most_one_row());
    Ok(Dataset {
        name,
        columns,
        estimate,
        has_at_most_one_row,
        file_bytes,
        selection: TableSelection::of(plan),
        is_planned: false,
        measured: None,
    })
}
