//! A stage as a job: its inputs, its shuffle, its outputs, and the parameters of its code.

use itertools::Itertools;
use mr_core::job::{self, Channel, Code, Input, Job, Output, Partitioning, Shuffle};
use mr_core::settings::{ENGINE, Engine, SKEW_JOIN, SKEW_JOIN_KEY_ROWS};
use mr_core::task::Target;
use mr_core::{Result, Settings, wire};
use mr_expr::Environment;
use mr_java::Zone;
use mr_relational::{CODE_NAME, End, GroupLimit, Pipeline, QueryJob};

use super::steps::{Placer, Positions};
use super::{Branch, Ending, Origin, OtherSide, Stage, findings};
use crate::chain::{JoinNumber, PlannedJob, Section};
use crate::context::Context;
use crate::explain::{self, Described};
use crate::logical::Columns;
use crate::physical::Physical;
use crate::physical::operator::{Distribution, Exchange, Operator, Purpose};
use crate::rounds::Mode;

pub fn plan(stage: &Stage, columns: &Columns, context: &Context, mode: Mode) -> Result<PlannedJob> {
    let Described { name, sections, estimates } = explain::describe(stage, columns, context, mode);
    let mut placer = Placer::new(stage, columns, context, mode == Mode::Analyze);
    let fork = |(number, branch): (usize, &Branch)| Pipeline {
        steps: placer.steps(&branch.links),
        end: End::Emit(Target::Output(number)),
    };
    let last = End::Fork(stage.branches.iter().enumerate().map(fork).collect());

    let (mut inputs, mut map_sides) = (vec![], vec![]);
    for map in &stage.maps {
        let end = if stage.channels.is_empty() { last.clone() } else { End::Emit(Target::Channel(map.channel)) };
        map_sides.push(placer.map_side(map, end));
        inputs.push(match &map.origin {
            Origin::Dataset { table, .. } => Input::Dataset(table.dataset),
            Origin::Leaf(Physical { operator: Operator::Scan(scan), .. }) => Input::Files(scan.files.clone()),
            Origin::Leaf(_) => Input::Generated { tasks: 1 },
        });
    }
    let reduce_side =
        (!stage.channels.is_empty()).then(|| Pipeline { steps: placer.steps(&stage.reduce_side), end: last });
    let (side_inputs, small_tables) = placer.into_tables();
    let code =
        QueryJob { map_sides, reduce_side, combiner: combiner(stage), small_tables, environment: environment(context) };

    let output = |branch: &Branch| match branch.ending {
        Ending::Keep { dataset, .. } | Ending::Return { dataset, .. } => Output::Dataset(dataset),
        Ending::Write { output, .. } => Output::Files(output.clone()),
    };
    let job = Job {
        id: stage.id,
        name,
        is_local_task: stage.local_task.is_some(),
        code: Code { name: CODE_NAME.into(), parameters: wire::encode(&code)? },
        inputs,
        side_inputs,
        exchange: exchange(stage, &sections, columns, context.settings),
        outputs: stage.branches.iter().map(output).collect(),
        enough_map_rows: match stage.branches.as_slice() {
            [Branch { ending: Ending::Return { enough, .. }, .. }] => *enough,
            _ => None,
        },
        settings: context.settings.clone(),
    };
    let releases =
        job.datasets_read().filter(|dataset| !context.datasets.known.contains_key(dataset)).unique().collect();
    Ok(PlannedJob { job, releases, sections, estimates, findings: findings::of(stage), map_joins: map_joins(stage) })
}

fn exchange(stage: &Stage, sections: &[Section], columns: &Columns, settings: &Settings) -> job::Exchange {
    let pairs = || {
        stage.exchanges().zip(&stage.channels).map(|(exchange, node)| (exchange, node, Positions::of(&node.columns)))
    };
    if let Some(tasks) = stage.bucket_tasks() {
        return job::Exchange::Buckets {
            tasks,
            orders: pairs().map(|(exchange, _, at)| at.sort_keys(&exchange.order)).collect(),
        };
    }
    let Some(first) = stage.exchanges().next() else { return job::Exchange::None };
    let hot_rows =
        (settings.get(&SKEW_JOIN) && !stage.has_partitioned_join()).then(|| settings.get(&SKEW_JOIN_KEY_ROWS));
    let channel = |(exchange, node, at): (&Exchange, &&Physical, Positions)| {
        let join = if let Purpose::Join(channel) = &exchange.purpose { Some(channel) } else { None };
        let input = sections[0].title.trim_start_matches("Map ");
        Channel {
            name: join.map_or(input, |join| &join.table.alias).into(),
            columns: node.inputs[0].columns.iter().map(|&id| columns[id].clone()).collect(),
            partitioning: partitioning(&exchange.distribution, &at),
            order: at.sort_keys(&exchange.order),
            share_keys_from: hot_rows.filter(|_| join.is_some_and(|join| join.table.can_be_shared && !join.is_grouped)),
        }
    };
    job::Exchange::Shuffle(Shuffle { channels: pairs().map(channel).collect(), reducers: first.reducers })
}

fn partitioning(distribution: &Distribution, at: &Positions) -> Partitioning {
    match distribution {
        Distribution::Hash { keys, spread } if spread.is_empty() => Partitioning::Hash(at.all(keys)),
        Distribution::Hash { keys, spread } => {
            Partitioning::HashSpreadingNulls { keys: at.all(keys), spread: at.all(spread) }
        }
        Distribution::Slots(keys) => Partitioning::Slots(at.all(keys)),
        Distribution::Numbered { column, .. } => Partitioning::Column(at.one(*column)),
        Distribution::Scatter => Partitioning::Scatter,
        Distribution::Range => Partitioning::Range,
        Distribution::Buckets { .. } => unreachable!("buckets are not shuffled"),
    }
}

fn combiner(stage: &Stage) -> Option<GroupLimit> {
    let (top, at) = (stage.exchanges().next()?.combiner.as_ref()?, Positions::of(&stage.channels[0].columns));
    let ties = top.ties.as_ref().map(|ties| at.all(ties));
    Some(GroupLimit { group: at.all(&top.group), ties, is_dense: top.is_dense, rows: top.rows })
}

fn map_joins(stage: &Stage) -> Vec<(JoinNumber, Option<job::DatasetId>)> {
    let joins_buckets = stage.bucket_tasks().is_some();
    let joins = stage.links().filter_map(|link| match (&link.node.operator, link.other_side?) {
        (Operator::Join(join), OtherSide::Table(table)) => Some((join.number, Some(table.dataset))),
        (Operator::Join(join), OtherSide::Channel(_)) if joins_buckets => Some((join.number, None)),
        _ => None,
    });
    joins.unique().collect()
}

/// A cluster's workers may be in another zone, and must hash timestamps in the one that buckets are recorded under.
fn environment(context: &Context) -> Environment {
    let mut environment = context.environment.clone();
    if context.settings.get(&ENGINE) == Engine::Spark
        && let Ok(zone) = Zone::local(&environment.time_zone)
    {
        environment.time_zone = zone.id().into();
    }
    environment
}
