//! `skep.join.filter.by.keys`: a scan drops the rows that a join further up would drop for want of a partner.
//!
//! If a join keeps a row only when `a = b`, and every `b` comes from a small table, then `a` must be among that table's
//! keys. That is a filter on `a`, and moves down as any does: through projections and unions, past an aggregation by `a`,
//! and across other equalities. Where it reaches a partition column, whole partitions are left out.

use std::collections::HashMap;

use itertools::Itertools;
use mr_core::Result;
use mr_core::job::DatasetId;
use mr_core::scan::ScanColumn;
use mr_relational::join::{Alone, MAX_LISTED_ROWS};

use crate::context::Context;
use crate::estimate::Estimated;
use crate::logical::join_keys::{equal_columns, without_widening};
use crate::logical::{ColumnId, DatasetColumn, JoinKind, KeyFilter, LEFT, Node, RIGHT, Statement};

/// Fewer rows take less time than setting a filter up.
const LEAST_ROWS: f64 = 30_000.0;

/// A filter must be estimated to pass at most this share, and its source to have at most this share of the scan's rows.
const MOST_PASSED: f64 = 0.6;
const MOST_SOURCE_ROWS: f64 = 0.5;

/// Partitions are worth leaving out however small they are, if a table of up to so many rows tells which.
const MOST_ROWS_FOR_PARTITIONS: f64 = 1e6;

/// On its way down, a column gathers no more sources than this. A chain of joins on one key has one for each table.
const MAX_SOURCES: usize = 64;

/// A scan or dataset, and one of its columns.
#[derive(Clone, Copy)]
pub struct End<'e, 'p> {
    pub node: &'e Estimated<'p>,
    pub column: ColumnId,
}

/// Of the rows of the scan `target`, only those with one of the values of `source` matter.
#[derive(Clone, Copy)]
pub struct Link<'e, 'p> {
    pub source: End<'e, 'p>,
    pub target: End<'e, 'p>,
}

/// Gives each scan the filters that are worth having, from the datasets so far, the strictest first.
pub fn apply(statement: &mut Statement, context: &mut Context) -> Result<()> {
    if context.datasets.known.is_empty() {
        return Ok(());
    }
    set_filters(statement, HashMap::new());
    let mut filters = HashMap::<ColumnId, Vec<KeyFilter>>::new();
    let estimator = context.estimator(&statement.columns);
    let roots: Vec<_> = statement.plans().map(|plan| estimator.estimate(plan)).try_collect()?;
    let worthwhile = links(statement, &roots).into_iter().filter(|link| link.is_worthwhile(context.small_bytes()));
    for Link { source, target } in worthwhile.sorted_by(|a, b| a.share_passed().total_cmp(&b.share_passed())) {
        let Some(source) = source.in_dataset().filter(|source| context.datasets[source.dataset].is_planned) else {
            continue;
        };
        let scan = target.node.as_scan().expect("a target is a scan");
        let (known, filter) =
            (filters.entry(scan.columns[0].0).or_default(), KeyFilter { column: target.column, source });
        if !known.contains(&filter) {
            known.push(filter);
        }
    }
    set_filters(statement, filters);
    Ok(())
}

/// A scan goes by the id of its first column.
fn set_filters(statement: &mut Statement, mut filters: HashMap<ColumnId, Vec<KeyFilter>>) {
    for plan in statement.plans_mut() {
        plan.visit_mut(&mut |plan| {
            if let Node::Scan(scan) = &mut plan.node {
                scan.key_filters = scan.columns.first().and_then(|(id, _)| filters.remove(id)).unwrap_or_default();
            }
        });
    }
}

impl End<'_, '_> {
    fn in_dataset(&self) -> Option<DatasetColumn> {
        let Node::Dataset { id, columns } = &self.node.plan.node else { return None };
        Some(DatasetColumn { dataset: *id, column: columns.iter().find(|(own, _)| *own == self.column)?.1 })
    }
}

impl Link<'_, '_> {
    pub fn is_worthwhile(&self, most_bytes: f64) -> bool {
        let (source, target) = (self.source.node, self.target.node);
        if source.estimate.bytes() > most_bytes {
            return false;
        }
        if self.prunes_partitions() && source.input_rows <= MOST_ROWS_FOR_PARTITIONS.max(target.input_rows) {
            return true;
        }
        target.input_rows >= LEAST_ROWS
            && source.input_rows <= target.input_rows
            && source.rows() <= target.input_rows * MOST_SOURCE_ROWS
            && self.share_passed() <= MOST_PASSED
    }

    fn share_passed(&self) -> f64 {
        self.target.node.estimate.share_among(self.target.column, &self.source.node.estimate, self.source.column)
    }

    fn prunes_partitions(&self) -> bool {
        let End { node, column } = self.target;
        let is_key = |&(id, read): &(ColumnId, ScanColumn)| id == column && matches!(read, ScanColumn::Partition(_));
        // Of two tables that are joined on their partition columns, neither need be small.
        let is_smaller = self.source.node.selection.as_ref().is_none_or(|of| of.table.partition_columns.is_empty());
        is_smaller
            && node.selection.as_ref().is_some_and(|selection| selection.partitions.len() > 1)
            && node.as_scan().is_some_and(|scan| scan.columns.iter().any(is_key))
    }
}

/// Of some rows, only those matter in which each of these columns has a value of its source.
type Demands<'e, 'p> = Vec<(ColumnId, End<'e, 'p>)>;

#[derive(Default)]
struct Found<'e, 'p> {
    links: Vec<Link<'e, 'p>>,
    /// What all the readers of each dataset demand.
    of_datasets: HashMap<DatasetId, Demands<'e, 'p>>,
}

/// `roots` are the statement's plans, estimated.
pub fn links<'e, 'p>(statement: &Statement, roots: &'e [Estimated<'p>]) -> Vec<Link<'e, 'p>> {
    let mut found = Found::default();
    // Backwards, so that a shared plan comes after its readers.
    for (at, root) in roots.iter().enumerate().rev() {
        let demands = statement.shared.get(at).and_then(|(id, _)| found.of_datasets.remove(id));
        descend(root, demands.unwrap_or_default(), &mut found);
    }
    found.links
}

fn descend<'e, 'p>(plan: &'e Estimated<'p>, mut demands: Demands<'e, 'p>, found: &mut Found<'e, 'p>) {
    demands.truncate(MAX_SOURCES);
    // A sample is taken before any filter.
    if plan.selection.is_some() && plan.as_scan().is_some_and(|scan| scan.sample.is_none()) {
        found.links.extend(demands.iter().map(|&(column, source)| Link { source, target: End { node: plan, column } }));
    }
    if let Node::Dataset { id, .. } = plan.plan.node {
        let stored = |&(column, source): &(ColumnId, End<'e, 'p>)| {
            Some((End { node: plan, column }.in_dataset()?.column, source))
        };
        let own = demands.iter().filter(|(_, source)| source.node.is_dataset()).filter_map(stored).collect_vec();
        let common = found.of_datasets.entry(id).or_insert_with(|| own.clone());
        common.retain(|(column, source)| own.iter().any(|(a, b)| a == column && b.in_dataset() == source.in_dataset()));
    }
    for (at, input) in plan.inputs.iter().enumerate() {
        let passed = demands.iter().filter_map(|&(column, source)| Some((filterable_input(plan, column, at)?, source)));
        let mut below: Vec<_> = passed.collect();
        if let Node::Join(join) = &plan.plan.node
            && join.kind.alone()[at] != Alone::Unmatched
        {
            for (own, other) in equalities(plan, at) {
                below.extend(demands.iter().filter(|(column, _)| *column == other).map(|&(_, source)| (own, source)));
                let mut sources = vec![];
                add_sources(&plan.inputs[1 - at], other, &mut sources);
                below.extend(sources.into_iter().map(|source| (own, source)));
            }
        }
        descend(input, below, found);
    }
}

/// A join's equal columns, those of `side` first.
fn equalities(plan: &Estimated, side: usize) -> Vec<(ColumnId, ColumnId)> {
    let Node::Join(join) = &plan.plan.node else { return vec![] };
    let pairs = join.on.iter().filter_map(equal_columns).flat_map(|[a, b]| [(a, b), (b, a)]);
    pairs.filter(|&(own, other)| plan.inputs[side].has(own) && plan.inputs[1 - side].has(other)).collect()
}

/// The column of input `at` that becomes `column`, if dropping that input's rows with some value there drops just the
/// results with that value.
fn filterable_input(plan: &Estimated, column: ColumnId, at: usize) -> Option<ColumnId> {
    match &plan.plan.node {
        Node::Union { columns, sources } => Some(sources[at][columns.iter().position(|&id| id == column)?]),
        Node::Join(join) if join.kind.alone()[1 - at] == Alone::Unmatched => None,
        Node::Window { spec, .. } => {
            spec.partition_by.iter().find_map(|key| key.as_column().filter(|&id| id == column))
        }
        Node::Limit { .. } | Node::Script { .. } => None,
        _ => unchanged_input(plan, column, at),
    }
}

/// The column of input `at` whose values come out as `column`.
fn unchanged_input(plan: &Estimated, column: ColumnId, at: usize) -> Option<ColumnId> {
    match &plan.plan.node {
        Node::Project(items) | Node::Aggregate { keys: items, .. } => {
            without_widening(&items.iter().find(|(id, _)| *id == column)?.1).as_column()
        }
        _ => plan.inputs[at].has(column).then_some(column),
    }
}

/// Adds the scans, datasets and short limits that have every value of `column`, NULL aside.
fn add_sources<'e, 'p>(plan: &'e Estimated<'p>, column: ColumnId, sources: &mut Vec<End<'e, 'p>>) {
    if sources.len() >= MAX_SOURCES {
        return;
    }
    // The few rows under a LIMIT make a far stricter filter than the table that they come from.
    let is_few = matches!(plan.plan.node, Node::Limit { rows, .. } if rows <= MAX_LISTED_ROWS as u64);
    if plan.is_dataset() || is_few || (plan.as_scan().is_some() && plan.has(column)) {
        return sources.push(End { node: plan, column });
    }
    for (at, input) in plan.inputs.iter().enumerate() {
        if let Some(below) = unchanged_input(plan, column, at) {
            add_sources(input, below, sources);
        }
    }
    if matches!(&plan.plan.node, Node::Join(join) if matches!(join.kind, JoinKind::Inner | JoinKind::Semi)) {
        for side in [LEFT, RIGHT] {
            if let Some((_, other)) = equalities(plan, side).into_iter().find(|(own, _)| *own == column) {
                add_sources(&plan.inputs[1 - side], other, sources);
            }
        }
    }
}
