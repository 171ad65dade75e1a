//! Operators as the steps of a pipeline, in which a column goes by its position instead of its id.

use std::collections::HashMap;

use itertools::Itertools;
use mr_core::job::DatasetId;
use mr_core::key::SortKey;
use mr_expr::Expr;
use mr_relational::aggregate::{self, Aggregation};
use mr_relational::join::{JoinSpec, Side};
use mr_relational::window::WindowSpec;
use mr_relational::{ColumnNames, End, Pipeline, SmallTable, Step};

use super::{Link, MapSide, Origin, OtherSide, Stage, Table};
use crate::context::Context;
use crate::explain::row_counter;
use crate::logical::{ColumnId, Columns};
use crate::physical::Physical;
use crate::physical::operator::{
    Aggregate, AggregateBranch, AggregateMethod, Join, JoinMethod, Keys, Operator, Ordering, Scan,
};

/// Where a batch has each column.
pub struct Positions(HashMap<ColumnId, usize>);

pub struct Placer<'s> {
    columns: &'s Columns,
    context: &'s Context<'s>,
    counts_rows: bool,
    /// The job's side inputs: the tables of its map joins, and then the keys that only filter its scans.
    tables: Vec<(Keys, DatasetId, SmallTable)>,
}

impl Positions {
    pub fn of(ids: &[ColumnId]) -> Self {
        Self(ids.iter().copied().zip(0..).collect())
    }

    pub fn one(&self, id: ColumnId) -> usize {
        self.0[&id]
    }

    pub fn all(&self, ids: &[ColumnId]) -> Vec<usize> {
        ids.iter().map(|&id| self.one(id)).collect()
    }

    pub fn sort_keys(&self, order: &Ordering) -> Vec<SortKey> {
        order.iter().map(|&(id, order)| SortKey { column: self.one(id), order }).collect()
    }

    fn expr(&self, expr: &Expr) -> Expr {
        let mut expr = expr.clone();
        expr.renumber(&mut |id| self.one(id));
        expr
    }

    fn exprs(&self, exprs: &[Expr]) -> Vec<Expr> {
        exprs.iter().map(|expr| self.expr(expr)).collect()
    }
}

impl<'s> Placer<'s> {
    pub fn new(stage: &Stage, columns: &'s Columns, context: &'s Context<'s>, counts_rows: bool) -> Self {
        let mut placer = Self { columns, context, counts_rows, tables: vec![] };
        let before_group_by = stage.links().any(|link| match &link.node.operator {
            Operator::Aggregate(aggregate) => {
                matches!(aggregate.method, AggregateMethod::Hash | AggregateMethod::Tentative { .. })
            }
            operator => matches!(operator, Operator::AggregateEach(_)),
        });
        for link in stage.links() {
            if let (Operator::Join(join), Some(OtherSide::Table(Table { dataset, positions }))) =
                (&link.node.operator, link.other_side)
                && placer.table_number(Keys::MapJoin(join.number)).is_none()
            {
                let (name, spec) = (join.names[join.held].clone(), placer.join_spec(join, link.node));
                let columns = positions.map_or_else(|| (0..spec.buffered.types.len()).collect(), <[usize]>::to_vec);
                let table = SmallTable { name, columns, spec, before_group_by, only_filters: false };
                placer.tables.push((Keys::MapJoin(join.number), dataset, table));
            }
        }
        placer
    }

    pub fn into_tables(self) -> (Vec<DatasetId>, Vec<SmallTable>) {
        self.tables.into_iter().map(|(_, dataset, table)| (dataset, table)).unzip()
    }

    pub fn map_side(&mut self, map: &MapSide, end: End) -> mr_relational::MapSide {
        let (mut scan_terms, mut scan_keys, mut steps) = (vec![], vec![], vec![]);
        match map.origin {
            Origin::Leaf(leaf) => {
                match &leaf.operator {
                    Operator::Scan(scan) => {
                        (scan_terms, scan_keys) = self.scan_filters(scan, &Positions::of(&leaf.columns))
                    }
                    Operator::Values(rows) => steps.push(Step::Values(rows.clone())),
                    _ => unreachable!("a multi-insert's source has become a dataset"),
                }
                steps.extend(self.count(leaf));
            }
            Origin::Dataset { table: Table { dataset, positions: Some(positions) }, .. } => {
                let stored = &self.context.datasets[dataset].columns;
                let column = |&at: &usize| Expr::column(at, self.columns[stored[at]].data_type.clone());
                steps.push(Step::Project(positions.iter().map(column).collect(), vec![]));
            }
            Origin::Dataset { .. } => {}
        }
        steps.extend(self.steps(&map.links));
        mr_relational::MapSide { scan_terms, scan_keys, pipeline: Pipeline { steps, end } }
    }

    fn scan_filters(&mut self, scan: &Scan, at: &Positions) -> (Vec<Expr>, Vec<(usize, Vec<usize>)>) {
        let terms = scan.conditions.iter().map(|condition| at.expr(&condition.predicate)).collect();
        (terms, scan.key_filters.iter().map(|filter| (self.key_table(filter.keys), at.all(&filter.columns))).collect())
    }

    fn table_number(&self, keys: Keys) -> Option<usize> {
        self.tables.iter().position(|(known, ..)| *known == keys)
    }

    fn key_table(&mut self, keys: Keys) -> usize {
        if let (Keys::Dataset { dataset, position }, None) = (keys, self.table_number(keys)) {
            let known = &self.context.datasets[dataset];
            let spec = JoinSpec::of_keys(self.columns[known.columns[position]].data_type.clone());
            let table = SmallTable {
                name: known.name.clone(),
                columns: vec![position],
                spec,
                before_group_by: false,
                only_filters: true,
            };
            self.tables.push((keys, dataset, table));
        }
        self.table_number(keys).expect("the map join is in the same job")
    }

    pub fn steps(&self, links: &[Link]) -> Vec<Step> {
        links.iter().flat_map(|link| [Some(self.step(link)), self.count(link.node)]).flatten().collect()
    }

    fn count(&self, node: &Physical) -> Option<Step> {
        (self.counts_rows && node.rows.is_some()).then(|| Step::Count(row_counter(node)))
    }

    fn step(&self, &Link { node, other_side }: &Link) -> Step {
        let input = &node.inputs[0].columns;
        let at = Positions::of(input);
        match &node.operator {
            Operator::Filter(condition) => {
                let names = self.names_for_errors(std::slice::from_ref(&condition.predicate), input);
                Step::Filter { predicate: at.expr(&condition.predicate), names, output: at.all(&node.columns) }
            }
            Operator::Project(exprs) => Step::Project(at.exprs(exprs), self.names_for_errors(exprs, input)),
            Operator::Expand(variants) => {
                let row = |variant: &Vec<Expr>| {
                    let passed = self.columns.exprs(&node.columns[..node.columns.len() - variant.len()]);
                    vec![Step::Project(at.exprs(&[&passed[..], variant].concat()), vec![])]
                };
                Step::Branches(variants.iter().map(row).collect())
            }
            Operator::Generate { call, outer } => {
                let keep = node.columns.iter().filter_map(|id| at.0.get(id).copied()).collect();
                Step::Generate {
                    call: mr_expr::GeneratorCall { args: at.exprs(&call.args), ..call.clone() },
                    outer: *outer,
                    keep,
                }
            }
            Operator::Script { spec, .. } => Step::Script(spec.clone()),
            Operator::Join(join) => self.join(join, node, other_side),
            Operator::Aggregate(aggregate) => self.aggregate(aggregate, &at),
            Operator::AggregateEach(branches) => {
                Step::Branches(branches.iter().map(|branch| self.branch(branch, &at)).collect())
            }
            Operator::Window(window) => {
                let mut calls = window.calls.clone();
                calls.iter_mut().for_each(|call| call.args = at.exprs(&call.args));
                let order_by =
                    window.order.iter().map(|&(id, order)| (at.expr(&self.columns.expr(id)), order)).collect();
                Step::Window(WindowSpec {
                    partition_by: at.exprs(&self.columns.exprs(&window.partition)),
                    order_by,
                    calls,
                })
            }
            &Operator::Limit { offset, rows, .. } => Step::Limit { offset, rows },
            Operator::Sort { order, sorted_keys } => {
                Step::Sort { order: at.sort_keys(order), sorted_keys: *sorted_keys }
            }
            Operator::TopRows { order, rows } => Step::TopRows { order: at.sort_keys(order), rows: *rows as usize },
            Operator::TopKeys { order, keys } => Step::TopKeys { order: at.sort_keys(order), keys: *keys as usize },
            Operator::Scan(_) | Operator::Values(_) | Operator::Read(_) | Operator::Source => {
                unreachable!("a leaf is no link")
            }
            Operator::Keep { .. } | Operator::Exchange(_) | Operator::Union { .. } => {
                unreachable!("these are no links")
            }
        }
    }

    fn names_for_errors(&self, exprs: &[Expr], input: &[ColumnId]) -> ColumnNames {
        let named = input.iter().map(|&id| self.columns[id].name.clone());
        if exprs.iter().any(Expr::can_fail) { named.collect() } else { vec![] }
    }

    fn join(&self, join: &Join, node: &Physical, other_side: Option<OtherSide>) -> Step {
        let spec = self.join_spec(join, node);
        match (&join.method, other_side) {
            (JoinMethod::Map { .. }, _) => {
                Step::MapJoin { spec, table: self.table_number(Keys::MapJoin(join.number)).expect("all were listed") }
            }
            (JoinMethod::BucketMap, Some(OtherSide::Channel(channel))) => Step::BucketMapJoin { spec, channel },
            (JoinMethod::Partitioned, Some(OtherSide::Channel(channel))) => Step::PartitionedJoin { spec, channel },
            (JoinMethod::Merge(orders), Some(OtherSide::Channel(channel))) => Step::MergeJoin {
                spec,
                orders: orders.clone(),
                channel,
                streams_channel: join.held == join.flowing_side(),
            },
            _ => unreachable!("the other side of these is a channel"),
        }
    }

    fn join_spec(&self, join: &Join, node: &Physical) -> JoinSpec {
        let side = |side: usize| {
            let columns = &node.inputs[side].columns;
            Side {
                types: columns.iter().map(|&id| self.columns[id].data_type.clone()).collect(),
                keys: Positions::of(columns).all(&join.keys[side]),
                alone: join.kind.alone()[side],
            }
        };
        let both = Positions::of(&[join.held, 1 - join.held].map(|side| &node.inputs[side].columns[..]).concat());
        JoinSpec {
            buffered: side(join.held),
            streamed: side(1 - join.held),
            null_safe: join.null_safe.clone(),
            condition: (!join.rest.is_empty()).then(|| both.expr(&Expr::and(join.rest.clone()))),
            emits_pairs: join.kind.shows_right(),
            output: both.all(&node.columns),
        }
    }

    fn branch(&self, branch: &AggregateBranch, at: &Positions) -> Vec<Step> {
        let own = Positions::of(&branch.columns);
        let rows = branch.rows.iter().map(|row| vec![Step::Project(own.exprs(row), vec![])]);
        let coarser = branch.coarser.iter().map(|coarser| self.branch(coarser, &own));
        vec![self.aggregate(&branch.aggregate, at), Step::Branches(rows.chain(coarser).collect())]
    }

    fn aggregate(&self, aggregate: &Aggregate, at: &Positions) -> Step {
        let calls = aggregate.calls.iter().map(|call| aggregate::Call {
            function: call.function.clone(),
            inputs: at.all(&call.inputs),
            reads_states: call.reads_states,
        });
        let key_types = aggregate.keys.iter().map(|&id| self.columns[id].data_type.clone()).collect_vec();
        let aggregation = Aggregation {
            keys: at.all(&aggregate.keys),
            key_types,
            calls: calls.collect(),
            expected_groups: aggregate.expected_groups,
        };
        match aggregate.method {
            AggregateMethod::Hash => Step::HashAggregate(aggregation),
            AggregateMethod::Tentative { gain } => Step::TentativeAggregate { aggregation, gain },
            AggregateMethod::EachRow => Step::RowStates(aggregation),
            AggregateMethod::Sorted(emit) => Step::SortedAggregate(aggregation, emit),
            AggregateMethod::BySlots(emit, column) => Step::SlotAggregate(aggregation, emit, at.one(column)),
        }
    }
}
