//! An operator in words.

use itertools::Itertools;
use mr_expr::Expr;
use mr_relational::aggregate::Emit;

use crate::logical::{Columns, JoinKind};
use crate::physical::Physical;
use crate::physical::operator::{
    Aggregate, AggregateBranch, AggregateMethod, Condition, Join, JoinMethod, Operator, Purpose,
};

/// Its line of EXPLAIN, if it is worth one.
pub fn line(node: &Physical, columns: &Columns) -> Option<String> {
    Some(match &node.operator {
        _ if node.is_plumbing => return None,
        Operator::Filter(condition) => condition.show(columns),
        Operator::Project(exprs) => {
            let computed =
                exprs.iter().filter(|expr| expr.as_column().is_none()).map(|expr| columns.show(expr)).join(", ");
            return (!computed.is_empty()).then(|| format!("compute {computed}"));
        }
        Operator::Expand(variants) => {
            format!(
                "repeat each row with {}",
                variants.iter().map(|variant| format!("({})", columns.show_all(variant))).join(", ")
            )
        }
        Operator::Generate { call, .. } => {
            format!("generate {}({})", call.name, columns.show_arguments(&call.args, &call.parameters, 0))
        }
        Operator::Script { spec, .. } => format!("transform using {}", spec.command),
        Operator::Join(join) => join_line(join, columns),
        Operator::Aggregate(aggregate) => aggregate_line(&[aggregate], columns),
        Operator::AggregateEach(branches) if let [finest] = branches.as_slice() => {
            format!(
                "{}; then roll up to {}",
                aggregate_line(&[&finest.aggregate], columns),
                coarser_sets(finest, columns).join(", ")
            )
        }
        Operator::AggregateEach(branches) => {
            aggregate_line(&branches.iter().map(|branch| &branch.aggregate).collect_vec(), columns)
        }
        Operator::Window(window) => {
            let calls = window
                .calls
                .iter()
                .map(|call| format!("{}({})", call.name, columns.show_arguments(&call.args, &call.parameters, 1)));
            format!("window {}", calls.format(", "))
        }
        Operator::Limit { rows, exact: false, .. } => format!("stop each task after {rows} rows"),
        Operator::Limit { offset: 0, rows, .. } => format!("limit {rows}"),
        Operator::Limit { offset, rows, .. } => format!("limit {rows} after skipping {offset}"),
        Operator::Sort { order, .. } => format!("sort again by {}", columns.show_order(order)),
        Operator::TopRows { rows, .. } => format!("keep the top {rows}"),
        Operator::TopKeys { keys, .. } => format!("keep the rows of the top {keys} keys"),
        Operator::Scan(_) | Operator::Values(_) | Operator::Read(_) | Operator::Source => return None,
        Operator::Keep { .. } | Operator::Exchange(_) | Operator::Union { .. } => return None,
    })
}

/// What it adds to its job's name.
pub fn purpose(operator: &Operator, is_by_buckets: bool) -> Option<&'static str> {
    Some(match operator {
        Operator::Join(join) => match join.method {
            JoinMethod::Map { .. } => "map join",
            JoinMethod::BucketMap => "bucket map join",
            JoinMethod::Partitioned => "partitioned hash join",
            JoinMethod::Merge(_) if is_by_buckets => "sort-merge bucket join",
            JoinMethod::Merge(_) => "join",
        },
        Operator::Aggregate(Aggregate { method: AggregateMethod::Sorted(Emit::Results), .. }) => "group by",
        Operator::Exchange(exchange) => match exchange.purpose {
            Purpose::Join(_) | Purpose::BucketJoin => return None,
            Purpose::GroupBy { .. } => "group by",
            Purpose::SpreadGroups => "partial group by",
            Purpose::Window => "window",
            Purpose::OrderBy => "order by",
            Purpose::SortBy => "sort by",
            Purpose::DistributeBy => "distribute by",
            Purpose::Bucketing => "bucketing",
            Purpose::Limit => "limit",
        },
        _ => return None,
    })
}

impl Condition {
    pub fn show(&self, columns: &Columns) -> String {
        let reason = self.reason.map(|reason| format!(" ({reason})")).unwrap_or_default();
        format!("filter {}{reason}", columns.show(&self.predicate))
    }
}

fn join_line(join: &Join, columns: &Columns) -> String {
    let on = columns.show(&Expr::and(join.on.clone()));
    let what = match join.kind {
        JoinKind::Inner if join.on.is_empty() => "cross join".into(),
        JoinKind::Inner => format!("inner join on {on}"),
        JoinKind::Left => format!("left outer join on {on}"),
        JoinKind::Right => format!("right outer join on {on}"),
        JoinKind::Full => format!("full outer join on {on}"),
        JoinKind::Semi => format!("left semi join on {on}"),
        JoinKind::Anti => format!("anti join on {on}"),
    };
    let (held, passed) = (&join.names[join.held], &join.names[1 - join.held]);
    match &join.method {
        JoinMethod::Map { why, .. } => format!("map join, {what}: {held} in a hash table ({why})"),
        JoinMethod::BucketMap => format!("{what}: one bucket of {held} in a hash table"),
        JoinMethod::Partitioned => format!("{what}: this reducer's share of {held} in a hash table, stream {passed}"),
        JoinMethod::Merge(_) => format!("{what}: buffer {held} for each key, stream {passed}"),
    }
}

fn coarser_sets(branch: &AggregateBranch, columns: &Columns) -> Vec<String> {
    let with_coarser = |set: &AggregateBranch| {
        let keys = format!("({})", columns.show_all(&columns.exprs(&set.aggregate.keys)));
        [vec![keys], coarser_sets(set, columns)].concat()
    };
    branch.coarser.iter().flat_map(with_coarser).collect()
}

/// Of aggregations side by side, which have one method.
fn aggregate_line(aggregates: &[&Aggregate], columns: &Columns) -> String {
    let show = |aggregate: &&Aggregate| {
        let calls = aggregate.calls.iter().map(|call| columns.show_call(&call.function)).join(", ");
        let calls = if calls.is_empty() { "one row".into() } else { calls };
        if aggregate.keys.is_empty() { calls } else { format!("{calls} by {}", columns.names(&aggregate.keys)) }
    };
    let what = aggregates.iter().map(show).join("; and in another: ");
    let verb = |emit| if emit == Emit::Results { "aggregate" } else { "partly aggregate" };
    match aggregates[0].method {
        AggregateMethod::Hash => format!("partly aggregate in a hash table: {what}"),
        AggregateMethod::Tentative { .. } => format!("partly aggregate while that pays: {what}"),
        AggregateMethod::EachRow if aggregates.len() > 1 => {
            "pass on every row once for each DISTINCT (hive.map.aggr=false)".into()
        }
        AggregateMethod::EachRow => "pass on every row (hive.map.aggr=false)".into(),
        AggregateMethod::Sorted(emit) => format!("{} sorted rows: {what}", verb(emit)),
        AggregateMethod::BySlots(emit, _) => format!("{} each slot in a hash table: {what}", verb(emit)),
    }
}
