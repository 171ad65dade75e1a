//! The nodes that are little more than a shuffle: ORDER BY, DISTRIBUTE BY and LIMIT.

use mr_core::Result;
use mr_core::key::Order;
use mr_core::settings::BucketingVersion;
use mr_expr::Expr;

use super::Lowering;
use crate::logical::ColumnId;
use crate::physical::Physical;
use crate::physical::buckets::bucket_of;
use crate::physical::operator::{Distribution, Exchange, Operator, Ordering, Purpose};
use crate::physical::rules::top_rows;

impl Physical {
    pub(super) fn exchange(&mut self, exchange: Exchange) {
        self.before_exchange();
        self.pass_through(Operator::Exchange(exchange.into()));
    }
}

impl Lowering<'_> {
    pub(super) fn compute_order(&mut self, plan: &mut Physical, order: &[(Expr, Order)]) -> Ordering {
        let (exprs, orders): (Vec<_>, Vec<_>) = order.iter().cloned().unzip();
        self.compute(plan, &exprs).into_iter().zip(orders).collect()
    }

    pub(super) fn sort(&mut self, plan: &mut Physical, order: &[(Expr, Order)]) {
        let order = self.compute_order(plan, order);
        plan.exchange(Exchange::new(Distribution::Range, order, Purpose::OrderBy));
    }

    pub(super) fn distribute(&mut self, plan: &mut Physical, by: &[Expr], sort: &[(Expr, Order)]) -> Result<()> {
        let order = self.compute_order(plan, sort);
        if by.is_empty() {
            plan.exchange(Exchange::new(Distribution::Scatter, order, Purpose::SortBy));
            return Ok(());
        }
        // Hive's own hash, since users count on which reducer, and so which file, a key goes to.
        let column = self.compute(plan, &[bucket_of(BucketingVersion::One, i32::MAX as u32, by.to_vec())?])[0];
        plan.exchange(Exchange::new(
            Distribution::Numbered { column, keys: by.to_vec() },
            order,
            Purpose::DistributeBy,
        ));
        Ok(())
    }
}

/// An exact LIMIT, which takes one reducer.
pub(super) fn limit(plan: &mut Physical, offset: u64, rows: u64) {
    let wanted = offset.saturating_add(rows);
    top_rows::apply(plan, wanted);
    if plan.exchanges_mut().first().is_none_or(|exchange| exchange.reducers != Some(1)) {
        limit_each_task(plan, wanted);
        plan.exchange(Exchange::new(Distribution::by(&[]), vec![], Purpose::Limit));
    }
    plan.pass_through(Operator::Limit { offset, rows, exact: true });
}

pub(super) fn limit_each_task(plan: &mut Physical, rows: u64) {
    plan.pass_through(Operator::Limit { offset: 0, rows, exact: false });
}

pub(super) fn ascending(columns: &[ColumnId]) -> Ordering {
    columns.iter().map(|&id| (id, Order::ASCENDING)).collect()
}
