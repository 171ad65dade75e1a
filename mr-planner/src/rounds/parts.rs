//! Which parts of a statement the next round runs: the cheapest that wait for no other, and scalar subqueries first.

use std::collections::{HashMap, HashSet};

use itertools::Itertools;
use mr_core::Result;
use mr_core::job::DatasetId;
use mr_core::settings::{BUCKET_MAP_JOIN, FILTER_BY_KEYS, SORTED_MERGE};

use super::describe;
use crate::context::Context;
use crate::datasets::TableSelection;
use crate::estimate::Estimated;
use crate::explain::side_names;
use crate::logical::rules::key_filters::Link;
use crate::logical::rules::{key_filters, scalar_subqueries};
use crate::logical::{Columns, Node, Plan, Statement};
use crate::physical::OpenJoin;

/// Parts run together if they read at most so many times the rows of the cheapest, or at most so many rows. The dearer
/// ones wait, as the cheap ones may yet give them a filter.
const SIMILAR_WORK: f64 = 2.0;
const LITTLE_WORK_ROWS: f64 = 100_000.0;

/// A node of the plan, which does not move until parts are taken out.
type Address = *const Plan;

#[derive(Default)]
struct Wishes {
    wanted: HashSet<Address>,
    scalars: HashSet<Address>,
    /// What EXPLAIN calls the sides of joins.
    names: HashMap<Address, String>,
}

/// A wanted part with no other inside it.
struct Ready {
    address: Address,
    input_rows: f64,
    serves_scalar: bool,
}

/// Takes the parts out of `statement`, or nothing if it is time for the last round. Unless it `may_measure`, they are
/// only the shared ones.
pub fn take_next(
    statement: &mut Statement,
    context: &mut Context,
    may_measure: bool,
) -> Result<Option<Vec<(DatasetId, Plan)>>> {
    if statement.shared.is_empty() && !statement.has_joins() {
        return Ok(None);
    }
    let (chosen, names) = choose(statement, context, may_measure)?;
    if chosen.is_empty() {
        return Ok(None);
    }
    let columns = std::mem::take(&mut statement.columns);
    let mut taker = Taker { chosen, names, columns: &columns, context, parts: vec![] };
    let outcome = taker.take_all(statement).map(|()| Some(taker.parts));
    statement.columns = columns;
    outcome
}

struct Taker<'t, 'a> {
    chosen: HashSet<Address>,
    names: HashMap<Address, String>,
    columns: &'t Columns,
    context: &'t mut Context<'a>,
    parts: Vec<(DatasetId, Plan)>,
}

impl Taker<'_, '_> {
    fn take_all(&mut self, statement: &mut Statement) -> Result<()> {
        statement.plans_mut().flat_map(|root| &mut root.inputs).try_for_each(|plan| self.take_below(plan))?;
        let is_chosen = statement.shared.iter().map(|(_, plan)| self.chosen.contains(&(plan as Address))).collect_vec();
        for ((id, plan), is_chosen) in std::mem::take(&mut statement.shared).into_iter().zip(is_chosen) {
            if is_chosen { self.add(id, plan, None)? } else { statement.shared.push((id, plan)) }
        }
        Ok(())
    }

    fn take_below(&mut self, plan: &mut Plan) -> Result<()> {
        let address: Address = plan;
        if !self.chosen.contains(&address) {
            return plan.inputs.iter_mut().try_for_each(|input| self.take_below(input));
        }
        let (own, selection) = (plan.output(), TableSelection::of(plan));
        let known = self.context.datasets.known.iter();
        let same = known.filter(|(_, known)| known.is_planned && selection.is_some() && known.selection == selection);
        if let Some((&id, same)) = same.min_by_key(|(id, _)| **id) {
            *plan = Plan::leaf(Node::Dataset { id, columns: own.into_iter().zip(same.columns.clone()).collect() });
            return Ok(());
        }
        let id = self.context.datasets.new_id();
        let reader = Plan::leaf(Node::Dataset { id, columns: own.into_iter().map(|id| (id, id)).collect() });
        let name = self.names.remove(&address);
        self.add(id, std::mem::replace(plan, reader), name)
    }

    fn add(&mut self, id: DatasetId, plan: Plan, name: Option<String>) -> Result<()> {
        let mut dataset = describe(id, &plan, self.columns, self.context)?;
        (dataset.name, dataset.is_planned) = (name.unwrap_or(dataset.name), true);
        self.context.datasets.known.insert(id, dataset);
        self.parts.push((id, plan));
        Ok(())
    }
}

fn choose(
    statement: &Statement,
    context: &Context,
    may_measure: bool,
) -> Result<(HashSet<Address>, HashMap<Address, String>)> {
    let estimator = context.estimator(&statement.columns);
    let roots: Vec<_> = statement.plans().map(|plan| estimator.estimate(plan)).try_collect()?;
    let mut wishes = Wishes::default();
    wishes.wanted.extend(statement.shared.iter().map(|(_, plan)| plan as Address));
    if may_measure {
        roots.iter().try_for_each(|root| wishes.add_sides(root, context))?;
        if context.settings.get(&FILTER_BY_KEYS) {
            wishes.add_filter_sources(key_filters::links(statement, &roots), context);
        }
    }

    let mut ready = vec![];
    roots.iter().for_each(|root| _ = wishes.find_ready(root, false, context, &mut ready));
    if ready.iter().any(|part| part.serves_scalar) {
        ready.retain(|part| part.serves_scalar);
    }
    let least = ready.iter().map(|part| part.input_rows).fold(f64::INFINITY, f64::min);
    ready.retain(|part| part.input_rows <= LITTLE_WORK_ROWS.max(least * SIMILAR_WORK));
    Ok((ready.into_iter().map(|part| part.address).collect(), wishes.names))
}

impl Wishes {
    fn add_sides(&mut self, root: &Estimated, context: &Context) -> Result<()> {
        for node in root.descendants() {
            let Node::Join(join) = &node.plan.node else { continue };
            let names = side_names(join, &node.plan.inputs, &context.datasets);
            self.names.extend(node.plan.inputs.iter().map(|side| side as Address).zip(names));
            for side in context.chooser.sides_to_measure(&OpenJoin::new(node, context))? {
                self.want(&node.inputs[side]);
            }
            for side in scalar_subqueries::sides(node) {
                self.want(side);
                self.scalars.insert(side.plan);
            }
        }
        Ok(())
    }

    fn add_filter_sources(&mut self, links: Vec<Link>, context: &Context) {
        let settings = context.settings;
        // A bucket join needs its tables as they are stored.
        let keeps_buckets = settings.get(&BUCKET_MAP_JOIN) || settings.get(&SORTED_MERGE);
        let is_kept =
            |table: &Estimated| keeps_buckets && table.as_scan().is_some_and(|scan| scan.table.bucketing.is_some());
        for link in links {
            if link.is_worthwhile(context.small_bytes()) && !(is_kept(link.source.node) && is_kept(link.target.node)) {
                self.want(link.source.node);
            }
        }
    }

    /// The rows of a multi-insert's FROM clause go straight down its branches, and are not there before.
    fn want(&mut self, part: &Estimated) {
        if !part.is_dataset() && !part.plan.nodes().iter().any(|node| matches!(node, Node::Source { .. })) {
            self.wanted.insert(part.plan);
        }
    }

    /// Says whether anything in `plan` has to run before what is above it.
    fn find_ready(&self, plan: &Estimated, serves_scalar: bool, context: &Context, ready: &mut Vec<Ready>) -> bool {
        let address: Address = plan.plan;
        let serves_scalar = serves_scalar || self.scalars.contains(&address);
        let mut waits = matches!(&plan.plan.node, Node::Dataset { id, .. } if !context.datasets[*id].is_planned);
        plan.inputs.iter().for_each(|input| waits |= self.find_ready(input, serves_scalar, context, ready));
        let is_wanted = self.wanted.contains(&address);
        if is_wanted && !waits {
            ready.push(Ready { address, input_rows: plan.input_rows, serves_scalar });
        }
        waits || is_wanted
    }
}
