//! The nodes that are little more than a shuffle: ORDER BY, DISTRIBUTE BY, windows and LIMIT.

use itertools::Itertools;
use mr_core::job::{Exchange, Partitioning, Shuffle};
use mr_core::key::Order;
use mr_core::settings::BucketingVersion;
use mr_core::{Result, Value};
use mr_expr::Expr;
use mr_relational::window::{WindowCall, WindowSpec};
use mr_relational::{GroupLimit, Step};

use super::Compiler;
use super::fragment::Fragment;
use crate::chain::Finding;
use crate::plan::{ColumnId, Plan};

/// Up to this LIMIT, each mapper keeps its best rows in memory. Above it, the combiner trims each sorted run instead.
const MAX_TOP_ROWS: u64 = 50_000;

type Ordering = Vec<(ColumnId, Order)>;

impl Compiler<'_> {
    pub(super) fn shuffle(
        &mut self,
        fragment: Fragment,
        partitioning: Partitioning,
        how: String,
        order: &[(ColumnId, Order)],
    ) -> Result<Fragment> {
        let mut fragment = self.before_shuffle(fragment)?;
        let reducers = matches!(&partitioning, Partitioning::Hash(keys) if keys.is_empty()).then_some(1);
        let channels = vec![fragment.channel(partitioning, order, &self.columns)];
        let sorted = if order.is_empty() { String::new() } else { format!(", sorted by {}", self.show_order(order)) };
        fragment.start_reduce_side(Exchange::Shuffle(Shuffle { channels, reducers }), format!("Shuffle {how}{sorted}"));
        Ok(fragment)
    }

    /// Rows with equal `keys` meet. With no keys, all do.
    pub(super) fn shuffle_by(
        &mut self,
        fragment: Fragment,
        keys: &[ColumnId],
        order: &[(ColumnId, Order)],
    ) -> Result<Fragment> {
        let how = if keys.is_empty() { "to one reducer".into() } else { format!("by {}", self.names(keys)) };
        let partitioning = Partitioning::Hash(fragment.positions(keys));
        self.shuffle(fragment, partitioning, how, order)
    }

    fn compute_order(&mut self, fragment: &mut Fragment, order: &[(Expr, Order)]) -> Ordering {
        let (exprs, orders): (Vec<_>, Vec<_>) = order.iter().cloned().unzip();
        self.compute(fragment, &exprs).into_iter().zip(orders).collect()
    }

    pub(super) fn sort(&mut self, input: &Plan, order: &[(Expr, Order)]) -> Result<Fragment> {
        let mut fragment = self.fragment(input)?;
        let order = self.compute_order(&mut fragment, order);
        let mut fragment = self.shuffle(fragment, Partitioning::Range, "by ranges".into(), &order)?;
        fragment.purposes.push("order by");
        Ok(fragment)
    }

    pub(super) fn distribute(&mut self, input: &Plan, by: &[Expr], sort: &[(Expr, Order)]) -> Result<Fragment> {
        let mut fragment = self.fragment(input)?;
        let order = self.compute_order(&mut fragment, sort);
        let mut fragment = if by.is_empty() {
            self.shuffle(fragment, Partitioning::Scatter, "at random".into(), &order)?
        } else {
            // Hive's own hash, since users count on which reducer, and so which file, a key goes to.
            let hash = super::buckets::bucket_of(BucketingVersion::One, i32::MAX as u32, by.to_vec())?;
            let hash = self.compute(&mut fragment, &[hash]);
            let partitioning = Partitioning::Column(fragment.positions(&hash)[0]);
            self.shuffle(fragment, partitioning, format!("by {}", self.show_all(by)), &order)?
        };
        fragment.purposes.push(if by.is_empty() { "sort by" } else { "distribute by" });
        Ok(fragment)
    }

    /// `filter` is what the plan does with the window's rows next.
    pub(super) fn window(
        &mut self,
        input: &Plan,
        spec: &WindowSpec,
        columns: &[ColumnId],
        filter: Option<&Expr>,
    ) -> Result<Fragment> {
        let mut fragment = self.fragment(input)?;
        let keys = self.compute(&mut fragment, &spec.partition_by);
        let within = self.compute_order(&mut fragment, &spec.order_by);
        let order = [ascending(&keys), within.clone()].concat();
        let mut fragment = self.shuffle_by(fragment, &keys, &order)?;

        let within_ids = within.iter().map(|(id, _)| *id).collect_vec();
        if let ([call], [rank], Some(filter)) = (spec.calls.as_slice(), columns, filter)
            && let Some(rows) = filter.clone().into_conjuncts().iter().filter_map(|term| upper_bound(term, *rank)).min()
            && ["row_number", "rank", "dense_rank"].contains(&call.name.as_str())
        {
            let ties = (call.name != "row_number").then(|| fragment.positions(&within_ids));
            let limit =
                GroupLimit { group: fragment.positions(&keys), ties, is_dense: call.name == "dense_rank", rows };
            fragment.reduce.iter_mut().for_each(|reduce| reduce.combiner = Some(limit.clone()));
            fragment.note(format!("a combiner keeps the top {rows} of each partition"));
        }

        let placed = |ids: &[ColumnId]| fragment.place_all(&ids.iter().map(|&id| self.columns.expr(id)).collect_vec());
        let mut placed_spec = WindowSpec {
            partition_by: placed(&keys),
            order_by: placed(&within_ids).into_iter().zip(within.iter().map(|(_, order)| *order)).collect(),
            calls: spec.calls.clone(),
        };
        fragment.place(placed_spec.calls.iter_mut().flat_map(|call| &mut call.args));
        let show =
            |call: &WindowCall| format!("{}({})", call.name, self.show_arguments(&call.args, &call.parameters, 1));
        let calls = spec.calls.iter().map(show).join(", ");
        fragment.push(Step::Window(placed_spec), format!("window {calls}"));
        fragment.columns.extend(columns);
        fragment.purposes.push("window");
        fragment.findings.push(Finding::Window);
        Ok(fragment)
    }

    /// An exact LIMIT, which takes one reducer.
    pub(super) fn limit(&mut self, mut fragment: Fragment, offset: u64, rows: u64) -> Result<Fragment> {
        let wanted = offset.saturating_add(rows);
        if !keep_top_rows(&mut fragment, wanted)
            && fragment.shuffle_mut().is_none_or(|shuffle| shuffle.reducers != Some(1))
        {
            limit_each_task(&mut fragment, wanted);
            fragment = self.shuffle_by(fragment, &[], &[])?;
            fragment.purposes.push("limit");
        }
        let skipped = if offset == 0 { String::new() } else { format!(" after skipping {offset}") };
        fragment.push(Step::Limit { offset, rows }, format!("limit {rows}{skipped}"));
        Ok(fragment)
    }
}

pub(super) fn ascending(columns: &[ColumnId]) -> Ordering {
    columns.iter().map(|&id| (id, Order::ASCENDING)).collect()
}

pub(super) fn limit_each_task(fragment: &mut Fragment, rows: u64) {
    fragment.push(Step::Limit { offset: 0, rows }, format!("stop each task after {rows} rows"));
}

/// If the fragment ends in a sort, has only the first `rows` of each mapper shuffled, to one reducer.
pub(super) fn keep_top_rows(fragment: &mut Fragment, rows: u64) -> bool {
    let Some(reduce) = fragment.reduce.as_mut().filter(|reduce| reduce.steps.only_project()) else { return false };
    let Exchange::Shuffle(Shuffle { channels, reducers }) = &mut reduce.exchange else { return false };
    let order = &channels[0].order;
    if order.is_empty() {
        return false;
    }
    *reducers = Some(1);
    if rows > MAX_TOP_ROWS {
        reduce.combiner = Some(GroupLimit { group: vec![], ties: None, is_dense: false, rows });
        return true;
    }
    for map in &mut fragment.maps {
        map.steps
            .push(Step::TopRows { order: order.clone(), rows: rows as usize }, Some(format!("keep the top {rows}")));
    }
    true
}

/// The greatest value that `term` allows `column`, if it is a comparison with a constant.
fn upper_bound(term: &Expr, column: ColumnId) -> Option<u64> {
    let [left, right] = term.args.as_slice() else { return None };
    let is_column = |expr: &Expr| super::join::without_widening(expr).as_column() == Some(column);
    let (bound, strict, or_equal) = if is_column(left) { (right, "<", "<=") } else { (left, ">", ">=") };
    let bound = bound.as_literal().and_then(Value::as_int).filter(|_| is_column(left) || is_column(right))?;
    let is_bound = term.is_call(strict) || term.is_call(or_equal) || term.is_call("=");
    is_bound.then(|| bound.saturating_sub(term.is_call(strict).into()).max(0) as u64)
}
