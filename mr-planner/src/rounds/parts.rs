//! Which parts of a statement the next round runs: the cheapest that wait for no other, and scalar subqueries first.

use std::collections::{HashMap, HashSet};

use itertools::Itertools;
use mr_core::Result;
use mr_core::job::DatasetId;
use mr_core::settings::{BUCKET_MAP_JOIN, FILTER_BY_KEYS, SORTED_MERGE};

use super::describe;
use crate::context::Context;
use crate::estimate::Estimated;
use crate::explain::side_names;
use crate::logical::rules::{key_filters, scalar_subqueries};
use crate::logical::{Node, Plan, Statement};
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

/// Takes the parts out of `statement`. Unless it `may_measure`, they are only the shared ones.
pub fn take_next(
    statement: &mut Statement,
    context: &mut Context,
    may_measure: bool,
) -> Result<Vec<(DatasetId, Plan)>> {
    if statement.shared.is_empty() && !statement.has_joins() {
        return Ok(vec![]);
    }
    let (chosen, mut names) = choose(statement, context, may_measure)?;
    let mut parts = vec![];
    for plan in statement.plans_mut() {
        // A shared plan is a dataset already.
        plan.inputs.iter_mut().for_each(|input| take_chosen(input, &chosen, &mut names, context, &mut parts));
    }
    let is_chosen = statement.shared.iter().map(|(_, plan)| chosen.contains(&(plan as Address))).collect_vec();
    let mut is_chosen = is_chosen.into_iter();
    let shared = statement.shared.extract_if(.., |_| is_chosen.next() == Some(true)).collect_vec();
    parts.extend(shared.into_iter().map(|(id, plan)| (id, plan, None)));

    let mut taken = vec![];
    for (id, plan, name) in parts {
        let mut dataset = describe(id, &plan, statement, context)?;
        (dataset.name, dataset.is_planned) = (name.unwrap_or(dataset.name), true);
        context.datasets.known.insert(id, dataset);
        taken.push((id, plan));
    }
    Ok(taken)
}

fn take_chosen(
    plan: &mut Plan,
    chosen: &HashSet<Address>,
    names: &mut HashMap<Address, String>,
    context: &mut Context,
    parts: &mut Vec<(DatasetId, Plan, Option<String>)>,
) {
    let address: Address = plan;
    if !chosen.contains(&address) {
        return plan.inputs.iter_mut().for_each(|input| take_chosen(input, chosen, names, context, parts));
    }
    let id = context.datasets.new_id();
    let reader = Plan::leaf(Node::Dataset { id, columns: plan.output().into_iter().map(|id| (id, id)).collect() });
    parts.push((id, std::mem::replace(plan, reader), names.remove(&address)));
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
    roots.iter().filter(|_| may_measure).try_for_each(|root| wishes.gather(root, context))?;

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
    fn gather(&mut self, root: &Estimated, context: &Context) -> Result<()> {
        let settings = context.settings;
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
        // A bucket join needs its tables as they are stored.
        let keeps_buckets = settings.get(&BUCKET_MAP_JOIN) || settings.get(&SORTED_MERGE);
        let is_kept =
            |table: &Estimated| keeps_buckets && table.as_scan().is_some_and(|scan| scan.table.bucketing.is_some());
        for link in settings.get(&FILTER_BY_KEYS).then(|| key_filters::links(root)).into_iter().flatten() {
            if link.is_worthwhile(context.small_bytes()) && !(is_kept(link.source.node) && is_kept(link.target.node)) {
                self.want(link.source.node);
            }
        }
        Ok(())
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
