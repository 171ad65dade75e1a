//! From a plan to a chain of jobs.
//!
//! The compiler walks the plan from the tables up and carries a [`Fragment`]: a job that is still being built. Most
//! nodes just add a step to it. A node that needs a shuffle gives the fragment one; if it already has one, the
//! fragment is first closed as a job, and a new fragment reads its output. So a statement has one job per shuffle.
//!
//! Jobs are closed in an order in which they can run. When a choice depends on the size of a job's output, the
//! compiler asks the [`Driver`], which runs the jobs so far.

mod aggregate;
mod buckets;
mod distinct;
mod fragment;
mod jobs;
mod join;
mod merge_files;
mod order;
mod read_back;
mod repeats;
mod roll_up;
mod scan;
mod sink;
mod steps;

use std::collections::{HashMap, HashSet};

use fragment::{Fragment, Source};
use itertools::Itertools;
pub use merge_files::{merge_small_files, number_merged_files};
use mr_core::job::{DatasetId, Input};
use mr_core::key::Order;
use mr_core::settings::SHARED_WORK;
use mr_core::{Result, Settings};
use mr_expr::{Environment, Expr};
use mr_relational::Step;
pub use read_back::null_twin;
use repeats::Repeats;

use crate::catalog::Catalog;
use crate::chain::{Chain, PlannedJob};
use crate::explain::counted;
use crate::plan::{ColumnId, Columns, Node, Plan, Statement};

/// The compiler's link to the world in which the jobs will run.
pub trait Driver {
    /// The bytes in `dataset`, after running those of `jobs` that have not run yet. `None` if nothing is being run.
    fn measure(&mut self, jobs: &[PlannedJob], dataset: DatasetId) -> Result<Option<u64>>;
}

pub struct Options<'a> {
    pub catalog: &'a dyn Catalog,
    pub settings: &'a Settings,
    pub environment: &'a Environment,
    /// For each sink that writes files, the folder to stage them in. EXPLAIN has none.
    pub staging: &'a [Option<String>],
    /// False after a map join has run out of memory, or a bucket has turned out not to be sorted.
    pub allows_map_joins: bool,
}

pub fn compile(statement: &Statement, options: &Options, driver: &mut dyn Driver) -> Result<Chain> {
    let plans = statement.source.iter().chain(statement.sinks.iter().map(|sink| &sink.plan)).collect_vec();
    let mut compiler = Compiler {
        options,
        settings: options.settings,
        driver,
        columns: qualified_columns(&statement.columns, &plans),
        repeats: if options.settings.get(&SHARED_WORK) { Repeats::among(&plans) } else { Repeats::default() },
        lasting: HashSet::new(),
        jobs: vec![],
        last_job: 0,
        datasets: 0,
        shared: None,
        warnings: statement.warnings.clone(),
    };
    if let Some(source) = &statement.source {
        let source = compiler.fragment(source)?;
        compiler.share(source);
    }
    let deliveries =
        statement.sinks.iter().enumerate().map(|(number, sink)| compiler.sink(number, sink)).try_collect()?;
    compiler.close_shared()?;
    Ok(Chain { jobs: compiler.jobs, deliveries, warnings: compiler.warnings })
}

/// In a statement with a join, EXPLAIN says `p.id = c.id` rather than `id = id`.
fn qualified_columns(columns: &Columns, plans: &[&Plan]) -> Columns {
    let mut columns = columns.clone();
    let nodes = plans.iter().flat_map(|plan| plan.nodes()).collect_vec();
    if nodes.iter().any(|node| matches!(node, Node::Join(_))) {
        for scan in nodes.iter().filter_map(|node| if let Node::Scan(scan) = node { Some(scan) } else { None }) {
            scan.columns.iter().for_each(|&(id, _)| columns[id].name = format!("{}.{}", scan.alias, columns[id].name));
        }
    }
    columns
}

struct Compiler<'a> {
    options: &'a Options<'a>,
    settings: &'a Settings,
    driver: &'a mut dyn Driver,
    columns: Columns,
    jobs: Vec<PlannedJob>,
    last_job: usize,
    datasets: usize,
    /// The datasets that more than one job may read.
    lasting: HashSet<DatasetId>,
    repeats: Repeats,
    shared: Option<jobs::SharedJob>,
    warnings: Vec<String>,
}

impl Compiler<'_> {
    fn fragment(&mut self, plan: &Plan) -> Result<Fragment> {
        let mut fragment = self.fragment_with_join_keys(plan)?;
        fragment.forget_join_keys(&self.columns);
        Ok(fragment)
    }

    /// For a join, which may be able to share the shuffle of a join below it.
    fn fragment_with_join_keys(&mut self, plan: &Plan) -> Result<Fragment> {
        let input = plan.inputs.first().unwrap_or(plan);
        match &plan.node {
            Node::Scan(scan) => self.scan(scan, vec![]),
            Node::Values { columns, rows } => Ok(values(columns, rows)),
            Node::Source { columns } => Ok(self.read_shared(columns)),
            Node::Filter(predicate) => self.filter(input, predicate),
            Node::Project(items) => {
                let mut fragment = self.fragment_with_join_keys(input)?;
                let mut items = items.clone();
                items.extend(fragment.carried_keys().iter().map(|&key| (key, self.columns.expr(key))));
                self.project(&mut fragment, items.into_iter().unique_by(|(id, _)| *id).collect());
                Ok(fragment)
            }
            Node::Join(join) => self.join(join, &plan.inputs),
            Node::Aggregate { keys, calls } => self.once(plan, |this| this.aggregate(input, keys, calls)),
            Node::Window { spec, columns } => self.window(input, spec, columns, None),
            Node::Distribute { by, sort } => self.distribute(input, by, sort),
            Node::Sort(order) => self.sort(input, order),
            Node::Limit { offset, rows } => {
                let fragment = self.fragment(input)?;
                self.limit(fragment, *offset, *rows)
            }
            Node::Union { columns, sources } => self.union(&plan.inputs, columns, sources),
            Node::Expand { columns, variants } => {
                let mut fragment = self.fragment(input)?;
                self.expand(&mut fragment, columns, variants);
                Ok(fragment)
            }
            Node::Generate { call, outer, columns } => {
                let mut fragment = self.fragment(input)?;
                let line = format!("generate {}({})", call.name, self.show_arguments(&call.args, &call.parameters, 0));
                let mut call = call.clone();
                call.args = fragment.place_all(&call.args);
                fragment.push(Step::Generate { call, outer: *outer, keep: fragment.all_positions() }, line);
                fragment.columns.extend(columns);
                Ok(fragment)
            }
            Node::Script { args, spec, columns } => {
                let mut fragment = self.fragment(input)?;
                // A script after ORDER BY may count on seeing every row, as it does in Hive's one reducer.
                fragment.narrow_sort_to_one_reducer();
                let args = self.compute(&mut fragment, args);
                fragment.select(&args, &self.columns);
                fragment.push(Step::Script(spec.clone()), format!("transform using {}", spec.command));
                fragment.columns.clone_from(columns);
                Ok(fragment)
            }
        }
    }

    fn filter(&mut self, input: &Plan, predicate: &Expr) -> Result<Fragment> {
        let mut fragment = match &input.node {
            Node::Scan(scan) => return self.scan(scan, predicate.clone().into_conjuncts()),
            Node::Window { spec, columns } => self.window(&input.inputs[0], spec, columns, Some(predicate))?,
            Node::Project(items) if let Node::Window { spec, columns } = &input.inputs[0].node => {
                let mut fragment = self.window(&input.inputs[0].inputs[0], spec, columns, Some(predicate))?;
                self.project(&mut fragment, items.clone());
                fragment
            }
            _ => self.fragment_with_join_keys(input)?,
        };
        fragment.filter(predicate, self.show(predicate), &self.columns);
        Ok(fragment)
    }

    fn project(&self, fragment: &mut Fragment, items: Vec<(ColumnId, Expr)>) {
        let (ids, exprs): (Vec<_>, Vec<_>) = items.into_iter().unzip();
        let computed = exprs.iter().filter(|expr| expr.as_column().is_none()).map(|expr| self.show(expr)).join(", ");
        fragment.project(
            fragment.place_all(&exprs),
            (!computed.is_empty()).then(|| format!("compute {computed}")),
            &self.columns,
        );
        fragment.columns = ids;
    }

    /// The columns that hold `exprs`, which are added to the fragment unless they are there.
    fn compute(&mut self, fragment: &mut Fragment, exprs: &[Expr]) -> Vec<ColumnId> {
        let mut items = fragment.columns.iter().map(|&id| (id, self.columns.expr(id))).collect_vec();
        let mut computed = HashMap::new();
        let ids = exprs.iter().map(|expr| match expr.as_column().or(computed.get(expr).copied()) {
            Some(id) => id,
            None => {
                let id = self.columns.add(self.show(expr), expr.data_type.clone());
                items.push((id, expr.clone()));
                computed.extend(expr.is_deterministic().then_some((expr, id)));
                id
            }
        });
        let ids = ids.collect();
        self.project(fragment, items);
        ids
    }

    fn expand(&self, fragment: &mut Fragment, columns: &[ColumnId], variants: &[Vec<Expr>]) {
        let passed = fragment.columns.iter().map(|&id| self.columns.expr(id)).collect_vec();
        let project = |variant: &Vec<Expr>| Step::Project(fragment.place_all(&[&passed[..], variant].concat()), vec![]);
        let branches = variants.iter().map(|variant| vec![project(variant)]).collect();
        let shown = variants.iter().map(|variant| format!("({})", self.show_all(variant))).join(", ");
        fragment.push(Step::Branches(branches), format!("repeat each row with {shown}"));
        fragment.columns.extend(columns);
    }

    /// UNION ALL needs no job of its own: its branches become inputs of the next one.
    fn union(&mut self, inputs: &[Plan], columns: &[ColumnId], sources: &[Vec<ColumnId>]) -> Result<Fragment> {
        let mut union = Fragment::empty(columns.to_vec());
        for (input, source) in inputs.iter().zip(sources) {
            let mut branch = self.fragment(input)?;
            branch.select(source, &self.columns);
            union.absorb(self.before_shuffle(branch)?, 0);
        }
        Ok(union)
    }

    fn show(&self, expr: &Expr) -> String {
        expr.display(&|id| self.columns[id].name.clone())
    }

    fn show_arguments(&self, args: &[Expr], parameters: &[mr_core::Value], leading: usize) -> String {
        mr_expr::display_arguments(args.iter().map(|arg| self.show(arg)).collect(), parameters, leading)
    }

    fn show_all(&self, exprs: &[Expr]) -> String {
        exprs.iter().map(|expr| self.show(expr)).join(", ")
    }

    fn names(&self, ids: &[ColumnId]) -> String {
        ids.iter().map(|&id| &self.columns[id].name).join(", ")
    }

    fn show_order(&self, order: &[(ColumnId, Order)]) -> String {
        let show = |&(id, order): &(ColumnId, Order)| {
            let suffix = match (order.descending, order.nulls_first) {
                (false, true) => "",
                (false, false) => " nulls last",
                (true, false) => " desc",
                (true, true) => " desc nulls first",
            };
            format!("{}{suffix}", self.columns[id].name)
        };
        order.iter().map(show).join(", ")
    }
}

fn values(columns: &[ColumnId], rows: &[Vec<Expr>]) -> Fragment {
    let input = Source::Input(Input::Generated { tasks: 1 });
    let mut fragment = Fragment::reading(input, format!("{} of values", counted(rows.len(), "row")), columns.to_vec());
    fragment.maps[0].bytes = Some((rows.len() * columns.len() * 8) as u64);
    fragment.maps[0].steps.push(Step::Values(rows.to_vec()), None);
    fragment
}
