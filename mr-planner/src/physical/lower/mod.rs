//! From the logical plan to a physical one, from the tables up.
//!
//! Most nodes become one operator. One that needs rows to meet gets an exchange below it, and if the stage already has
//! one, the end of a job below that. So a statement has one job for each shuffle.

mod aggregate;
mod distinct;
mod join;
mod order;
mod scan;
mod sink;
mod top_keys;
mod window;

use std::collections::{HashMap, HashSet};

use itertools::Itertools;
use mr_core::job::DatasetId;
use mr_core::{Error, Result};
use mr_expr::Expr;

use super::operator::{Condition, Distribution, Operator, Read};
use super::rules::{cascade_sets, narrow_columns, scan_filters};
use super::{Lowered, Physical, Target, validate};
use crate::chain::JoinNumber;
use crate::context::Context;
use crate::estimate::Estimated;
use crate::logical::{ColumnId, Columns, Node, Statement};

/// `refused` are the joins that may not be made in a mapper. `staging` has a folder for each sink that writes files.
pub fn lower(
    statement: &mut Statement,
    context: &Context,
    refused: &HashSet<JoinNumber>,
    staging: &[Option<String>],
) -> Result<Lowered> {
    let Statement { columns, shared, source, sinks, .. } = statement;
    let mut lowering = Lowering {
        context,
        columns,
        refused,
        joins: 0,
        expected_groups: None,
        group_limits: HashMap::new(),
        source_columns: vec![],
        warnings: vec![],
    };
    let mut outputs = vec![];
    for (id, plan) in shared {
        let estimated = context.estimator(lowering.columns).estimate(plan)?;
        let lowered = lowering.plan(&estimated)?;
        outputs.push((lowering.finish(lowered, &context.datasets[*id].columns)?, Target::Dataset(*id)));
    }
    let source = source.as_ref().map(|plan| {
        lowering.source_columns = plan.output();
        let estimated = context.estimator(lowering.columns).estimate(plan)?;
        let lowered = lowering.plan(&estimated)?;
        lowering.finish(lowered, &plan.output())
    });
    let source = source.transpose()?;
    for (number, sink) in sinks.iter().enumerate() {
        let estimated = context.estimator(lowering.columns).estimate(&sink.plan)?;
        outputs.push(lowering.sink(sink, &estimated, staging.get(number).cloned().flatten())?);
    }
    Ok(Lowered { source, outputs, warnings: lowering.warnings })
}

struct Lowering<'a> {
    context: &'a Context<'a>,
    columns: &'a mut Columns,
    refused: &'a HashSet<JoinNumber>,
    /// How many have been met.
    joins: usize,
    /// Of the aggregation that is being lowered.
    expected_groups: Option<u64>,
    /// By the first key of a GROUP BY that is still to be lowered.
    group_limits: HashMap<ColumnId, top_keys::GroupLimit>,
    source_columns: Vec<ColumnId>,
    warnings: Vec<String>,
}

impl Lowering<'_> {
    /// Applies the rules to a whole plan, which is to put out `ids`.
    fn finish(&self, mut plan: Physical, ids: &[ColumnId]) -> Result<Physical> {
        scan_filters::apply(&mut plan, self.columns);
        narrow_columns::apply(&mut plan, ids, self.columns);
        cascade_sets::apply(&mut plan, self.columns);
        if cfg!(debug_assertions) {
            validate::check(&plan).map_err(|fault| Error::internal(format_args!("in the physical plan, {fault}")))?;
        }
        Ok(plan)
    }

    fn plan(&mut self, plan: &Estimated) -> Result<Physical> {
        let mut lowered = match plan.plan.as_filtered_scan() {
            Some((scan, terms)) => self.scan(scan, terms)?,
            None => self.node(plan)?,
        };
        if plan.selection.is_some()
            || matches!(plan.plan.node, Node::Filter(_) | Node::Join(_) | Node::Aggregate { .. })
        {
            lowered.rows = Some(plan.rows());
        }
        Ok(lowered)
    }

    fn node(&mut self, plan: &Estimated) -> Result<Physical> {
        let leaf = |operator, columns: &[ColumnId]| Ok(Physical::new(operator, vec![], columns.to_vec()));
        match &plan.plan.node {
            Node::Scan(_) => unreachable!("a scan is lowered with its filter"),
            Node::Values { columns, rows } => leaf(Operator::Values(rows.clone()), columns),
            Node::Source { .. } => leaf(Operator::Source, &self.source_columns),
            Node::Dataset { id, columns } => Ok(self.read(*id, columns)),
            Node::Join(_) => self.join(plan),
            Node::Union { columns, sources } => {
                let mut inputs: Vec<_> = plan.inputs.iter().map(|input| self.plan(input)).try_collect()?;
                inputs.iter_mut().for_each(Physical::before_exchange);
                Ok(Physical::new(Operator::Union { sources: sources.clone() }, inputs, columns.clone()))
            }
            node => {
                if let Node::Limit { offset, rows } = node {
                    self.note_limit(&plan.plan.inputs[0], offset.saturating_add(*rows));
                }
                let mut lowered = self.plan(&plan.inputs[0])?;
                self.expected_groups = self.expected_groups(plan);
                self.add(&mut lowered, node).map(|()| lowered)
            }
        }
    }

    /// Nothing if DISTINCT values make further groups in a mapper, or for a partial aggregation that is only a try.
    fn expected_groups(&self, plan: &Estimated) -> Option<u64> {
        let is_unsure = match &plan.plan.node {
            Node::Aggregate { calls, .. } => calls.iter().any(|(_, call)| call.distinct),
            _ => plan.rows() * 2.0 > plan.inputs[0].rows(),
        };
        (self.context.has_joins && !is_unsure).then(|| plan.rows() as u64)
    }

    /// Puts a node with one input on top of that input.
    fn add(&mut self, plan: &mut Physical, node: &Node) -> Result<()> {
        let with = |plan: &Physical, added: &[ColumnId]| [&plan.columns[..], added].concat();
        match node {
            Node::Filter(predicate) => {
                window::keep_top_ranks(plan, predicate);
                plan.pass_through(Operator::Filter(Condition { predicate: predicate.clone(), reason: None }));
            }
            Node::Project(items) => {
                let hidden = self.columns.passed(plan.merge_order.iter().flat_map(|order| order.keys.iter().copied()));
                project(plan, items.iter().cloned().chain(hidden).collect());
            }
            Node::Aggregate { keys, calls } => self.aggregate(plan, keys, calls)?,
            Node::Partial { keys, calls, gain } => self.partial(plan, keys, calls, *gain),
            Node::Window { spec, columns } => self.window(plan, spec, columns),
            Node::Distribute { by, sort } => self.distribute(plan, by, sort)?,
            Node::Sort(order) => self.sort(plan, order),
            Node::Limit { offset, rows } => order::limit(plan, *offset, *rows),
            Node::Expand { columns, variants } => plan.push(Operator::Expand(variants.clone()), with(plan, columns)),
            Node::Generate { call, outer, columns } => {
                plan.push(Operator::Generate { call: call.clone(), outer: *outer }, with(plan, columns));
            }
            Node::Script { args, spec, columns } => {
                // A script after ORDER BY may count on seeing every row, as it does in Hive's one reducer.
                let sorts =
                    plan.exchanges_mut().into_iter().filter(|sort| matches!(sort.distribution, Distribution::Range));
                sorts.for_each(|sort| sort.reducers = Some(1));
                let args = self.compute(plan, args);
                plan.push(Operator::Script { args, spec: spec.clone() }, columns.clone());
            }
            Node::Scan(_)
            | Node::Values { .. }
            | Node::Source { .. }
            | Node::Dataset { .. }
            | Node::Join(_)
            | Node::Union { .. } => {
                unreachable!("these have no input, or several")
            }
        }
        Ok(())
    }

    fn read(&mut self, id: DatasetId, columns: &[(ColumnId, ColumnId)]) -> Physical {
        let dataset = &self.context.datasets[id];
        let places: HashMap<_, _> = dataset.columns.iter().copied().zip(0..).collect();
        columns.iter().for_each(|&(own, stored)| self.columns.name_after(own, stored));
        let positions = columns.iter().map(|(_, stored)| places[stored]).collect();
        let read = Read { dataset: id, positions, bytes: dataset.bytes() };
        Physical::new(Operator::Read(read), vec![], columns.iter().map(|(own, _)| *own).collect())
    }

    /// The columns that hold `exprs`, which are added to `plan` unless they are there.
    fn compute(&mut self, plan: &mut Physical, exprs: &[Expr]) -> Vec<ColumnId> {
        let (mut added, mut computed) = (vec![], HashMap::new());
        let mut column_for = |expr| match Expr::as_column(expr).or(computed.get(expr).copied()) {
            Some(id) => id,
            None => {
                let id = self.columns.add(self.columns.show(expr), expr.data_type.clone());
                added.push((id, expr.clone()));
                computed.extend(expr.is_deterministic().then_some((expr, id)));
                id
            }
        };
        let ids = exprs.iter().map(&mut column_for).collect();
        self.extend(plan, added);
        ids
    }

    fn extend(&self, plan: &mut Physical, added: Vec<(ColumnId, Expr)>) {
        if !added.is_empty() {
            project(plan, [self.columns.passed(plan.columns.iter().copied()), added].concat());
        }
    }
}

fn project(plan: &mut Physical, items: Vec<(ColumnId, Expr)>) {
    let (ids, exprs) = items.into_iter().unzip();
    plan.push(Operator::Project(exprs), ids);
}
