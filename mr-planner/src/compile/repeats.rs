//! `hive.optimize.shared.work`: an aggregation that a statement has several times is computed once.
//!
//! Each use of a CTE or view is bound anew, with column ids of its own. So plans are compared by their *shape*, in which
//! a column goes by its position. Only aggregations are kept for later, as they are seldom larger than their input.

use std::collections::HashMap;

use itertools::Itertools;
use mr_core::Result;
use mr_core::job::{DatasetId, Input};
use mr_expr::Expr;

use super::Compiler;
use super::fragment::{Fragment, Source};
use crate::plan::{ColumnId, Node, Plan};

/// Plans with the same shape have the same rows.
type Shape = usize;

#[derive(Default)]
pub(super) struct Repeats {
    /// By the node's expressions, the rest of what it says, and its inputs.
    shapes: HashMap<(Vec<Expr>, String, Vec<Shape>), Shape>,
    aggregations: HashMap<*const Plan, Shape>,
    uses: HashMap<Shape, usize>,
    /// Where the rows are, what EXPLAIN calls them, and the columns of their first use.
    computed: HashMap<Shape, (DatasetId, String, Vec<ColumnId>)>,
}

impl Repeats {
    pub fn among(plans: &[&Plan]) -> Self {
        let mut repeats = Self::default();
        let nodes = plans.iter().flat_map(|plan| plan.nodes());
        if nodes.filter(|node| matches!(node, Node::Aggregate { .. })).count() > 1 {
            plans.iter().for_each(|plan| _ = repeats.shape(plan));
        }
        repeats
    }

    /// None if two runs of the plan may differ.
    fn shape(&mut self, plan: &Plan) -> Option<Shape> {
        let inputs = plan.inputs.iter().map(|input| self.shape(input)).collect_vec();
        let inputs = inputs.into_iter().collect::<Option<_>>()?;
        let positions: HashMap<ColumnId, usize> = plan.inputs.iter().flat_map(Plan::output).zip(0..).collect();
        let mut node = plan.node.clone();
        node.exprs_mut().into_iter().for_each(|expr| expr.renumber(&mut |id| positions[&id]));
        let exprs = node.exprs_mut().into_iter().map(|expr| expr.clone()).collect_vec();
        let rest = match &node {
            _ if !exprs.iter().all(Expr::is_deterministic) => return None,
            // The whole table, since `FROM t('name'='value')` gives a scan properties of its own.
            Node::Scan(scan) if scan.sample.is_none() => {
                format!("{:?}", (&scan.table, scan.columns.iter().map(|(_, column)| column).collect_vec()))
            }
            Node::Filter(_) => "filter".into(),
            Node::Project(_) => "project".into(),
            Node::Join(join) => format!("{:?}", join.kind),
            Node::Aggregate { calls, .. } => format!("{:?}", calls.iter().map(|(_, call)| call).collect_vec()),
            Node::Expand { variants, .. } => format!("expand {}", variants.len()),
            Node::Window { spec, .. } => format!("{spec:?}"),
            Node::Generate { call, outer, .. } => format!("{call:?} {outer}"),
            Node::Union { sources, .. } => {
                format!("union {}", sources.concat().iter().map(|id| positions[id]).join(" "))
            }
            _ => return None,
        };
        let count = self.shapes.len();
        let shape = *self.shapes.entry((exprs, rest, inputs)).or_insert(count);
        if matches!(node, Node::Aggregate { .. }) {
            self.aggregations.insert(plan, shape);
            *self.uses.entry(shape).or_default() += 1;
        }
        Some(shape)
    }
}

impl Compiler<'_> {
    /// The fragment that `compile` makes for `plan`, or if the plan is repeated, one that reads its rows.
    pub(super) fn once(
        &mut self,
        plan: &Plan,
        compile: impl FnOnce(&mut Self) -> Result<Fragment>,
    ) -> Result<Fragment> {
        let shape = self.repeats.aggregations.get(&std::ptr::from_ref(plan)).copied();
        let Some(shape) = shape.filter(|shape| self.repeats.uses[shape] > 1) else { return compile(self) };
        if !self.repeats.computed.contains_key(&shape) {
            let fragment = compile(self)?;
            let Fragment { mut maps, columns, .. } = self.continue_in_new_job(fragment)?;
            let map = maps.remove(0);
            let Source::Input(Input::Dataset(dataset)) = map.source else { unreachable!("it reads the job's output") };
            self.lasting.insert(dataset);
            self.repeats.computed.insert(shape, (dataset, map.title, columns));
        }
        let ((dataset, title, first), columns) = (&self.repeats.computed[&shape], plan.output());
        for (&column, &first) in columns.iter().zip(first) {
            self.columns[column].name = self.columns[first].name.clone();
        }
        Ok(Fragment::reading_dataset(*dataset, title.clone(), columns))
    }
}
