//! How many rows each node of a plan makes. Estimates steer plans and never decide a result.
//!
//! They start from a table's footers or a sample of it (`survey`), or from the measured output of an earlier job.
//! `selectivity` takes them through filters and `join` through joins, on the textbook's assumptions: values are spread
//! evenly, columns are independent, and of two joined columns the one with fewer values has only values of the other.

mod column;
mod join;
mod selectivity;
mod survey;

use std::collections::HashMap;
use std::rc::Rc;

pub use column::{ColumnEstimate, Estimate};
pub use join::{join_rows, joined};
use mr_core::Result;
use mr_expr::Expr;
pub use survey::{LISTED_PARTITIONS, Survey, Surveyor};

use crate::datasets::Datasets;
use crate::logical::{ColumnId, Columns, KeyFilter, LEFT, Node, Plan, RIGHT, Scan};
use crate::tables::{Selection, Tables};

/// What a table function is taken to make of a row.
const GENERATED_ROWS: f64 = 4.0;

/// A plan, with an estimate for each node.
pub struct Estimated<'p> {
    pub plan: &'p Plan,
    pub estimate: Estimate,
    /// A filter right above a scan is estimated with it, and has none.
    pub inputs: Vec<Estimated<'p>>,
    /// The rows that its scans and datasets hold: a measure of the work in it.
    pub input_rows: f64,
    /// For a scan.
    pub selection: Option<Rc<Selection>>,
}

pub struct Estimator<'a> {
    pub tables: &'a Tables<'a>,
    pub surveyor: &'a Surveyor,
    pub datasets: &'a Datasets,
    pub columns: &'a Columns,
    /// Of a multi-insert's FROM clause.
    pub source: Option<&'a Estimate>,
}

impl Estimator<'_> {
    pub fn estimate<'p>(&self, plan: &'p Plan) -> Result<Estimated<'p>> {
        if let Some((scan, terms)) = plan.as_filtered_scan() {
            return self.scan(plan, scan, terms);
        }
        let inputs: Vec<_> = plan.inputs.iter().map(|input| self.estimate(input)).collect::<Result<_>>()?;
        let estimate = self.node(&plan.node, &inputs);
        let input_rows = if inputs.is_empty() { estimate.rows } else { inputs.iter().map(|of| of.input_rows).sum() };
        Ok(Estimated { plan, estimate, inputs, input_rows, selection: None })
    }

    fn scan<'p>(&self, plan: &'p Plan, scan: &Scan, mut terms: Vec<Expr>) -> Result<Estimated<'p>> {
        let selection = self.tables.select(scan, &mut terms)?;
        let mut estimate = self.surveyor.estimate(scan, &selection, self.tables, self.columns)?;
        let input_rows = estimate.rows;
        terms.iter().for_each(|term| estimate.filter(term));
        for &KeyFilter { column, source } in &scan.key_filters {
            estimate.filter_by_keys(column, &self.datasets[source.dataset].estimate, source);
        }
        estimate.limit_distinct_values();
        Ok(Estimated { plan, estimate, inputs: vec![], input_rows, selection: Some(selection) })
    }

    fn node(&self, node: &Node, inputs: &[Estimated]) -> Estimate {
        let input = || &inputs[0].estimate;
        match node {
            Node::Scan(_) => unreachable!("a scan is estimated with its filter"),
            Node::Values { columns, rows } => self.extended(Estimate::of_rows(rows.len() as f64), columns),
            Node::Source { columns } => match self.source {
                Some(source) => source.renamed(columns.iter().map(|&id| (id, id))),
                None => self.extended(Estimate::of_rows(1.0), columns),
            },
            Node::Dataset { id, columns } => self.datasets[*id].estimate.renamed(columns.iter().copied()),
            Node::Filter(predicate) => {
                let mut estimate = input().clone();
                estimate.filter(predicate);
                estimate
            }
            Node::Project(items) => input().projected(items),
            Node::Join(join) => joined(join.kind, &join.on, [&inputs[LEFT].estimate, &inputs[RIGHT].estimate]),
            Node::Aggregate { keys, calls } => {
                let mut groups = input().projected(keys);
                groups.rows = if keys.is_empty() { 1.0 } else { groups.groups(keys.iter().map(|(id, _)| *id)) };
                self.extended(groups, calls.iter().map(|(id, _)| id))
            }
            Node::Partial { keys, calls, .. } => {
                let mut groups = input().renamed(keys.iter().map(|&id| (id, id)));
                groups.rows = groups.groups(keys.iter().copied());
                self.extended(groups, calls.iter().flat_map(|(states, _)| states))
            }
            Node::Expand { columns, variants } => input().expanded(columns, variants),
            Node::Window { columns, .. } => self.extended(input().clone(), columns),
            Node::Generate { columns, .. } => {
                self.extended(Estimate { rows: input().rows * GENERATED_ROWS, ..input().clone() }, columns)
            }
            Node::Script { columns, .. } => self.extended(Estimate::of_rows(input().rows), columns),
            Node::Union { columns, sources } => united(inputs, columns, sources),
            Node::Distribute { .. } | Node::Sort(_) => input().clone(),
            Node::Limit { rows, .. } => Estimate { rows: input().rows.min(*rows as f64), ..input().clone() },
        }
    }

    /// Adds columns about which nothing is known.
    fn extended<'i>(&self, mut estimate: Estimate, ids: impl IntoIterator<Item = &'i ColumnId>) -> Estimate {
        for &id in ids {
            estimate
                .columns
                .insert(id, Rc::new(ColumnEstimate::unknown(id, &self.columns[id].data_type, estimate.rows)));
        }
        estimate
    }
}

/// The branches are taken to draw on the same values, as the sales of several channels do on one list of items.
fn united(inputs: &[Estimated], columns: &[ColumnId], sources: &[Vec<ColumnId>]) -> Estimate {
    let mut merged = HashMap::with_capacity(columns.len());
    for (at, &id) in columns.iter().enumerate() {
        let of_branches = || inputs.iter().zip(sources).map(|(input, source)| &input.estimate.columns[&source[at]]);
        let widest = of_branches().max_by(|a, b| a.domain.total_cmp(&b.domain)).expect("a union has inputs");
        let mut column = ColumnEstimate::clone(widest);
        column.subsets.retain(|(source, _)| of_branches().all(|branch| branch.subset_size(*source).is_some()));
        column.range = of_branches().filter_map(|branch| branch.range).reduce(mr_core::statistics::spanning);
        if column.domain <= 1.0 {
            column.set_domain(inputs.len() as f64);
        }
        merged.insert(id, Rc::new(column));
    }
    Estimate { rows: inputs.iter().map(|input| input.estimate.rows).sum(), columns: merged }
}

impl<'p> Estimated<'p> {
    /// This node and all below it, each before its inputs.
    pub fn descendants(&self) -> Vec<&Self> {
        let (mut nodes, mut waiting) = (vec![], vec![self]);
        while let Some(node) = waiting.pop() {
            nodes.push(node);
            waiting.extend(node.inputs.iter().rev());
        }
        nodes
    }

    /// The first node that is a scan, or no filter or projection.
    pub fn below_selections(&self) -> &Self {
        match (&self.plan.node, self.inputs.first()) {
            (Node::Filter(_) | Node::Project(_), Some(input)) => input.below_selections(),
            _ => self,
        }
    }

    /// The scan, if it only filters and projects one table.
    pub fn as_scan(&self) -> Option<&'p Scan> {
        if let Node::Scan(scan) = &self.plan.below_selections().node { Some(scan) } else { None }
    }

    /// Whether its rows are there to be read as they are.
    pub fn is_dataset(&self) -> bool {
        matches!(self.plan.node, Node::Dataset { .. })
    }

    pub fn has(&self, column: ColumnId) -> bool {
        self.estimate.columns.contains_key(&column)
    }

    pub fn rows(&self) -> f64 {
        self.estimate.rows
    }
}
