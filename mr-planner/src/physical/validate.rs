//! Checks the invariants of a physical plan. A debug build does so before any job is cut from it.

use super::Physical;
use super::operator::{AggregateMethod, Distribution, JoinMethod, Operator};
use crate::logical::ColumnSet;

pub fn check(plan: &Physical) -> Result<(), &'static str> {
    plan.inputs.iter().try_for_each(check)?;
    let available: ColumnSet = plan.inputs.iter().flat_map(|input| input.columns.iter().copied()).collect();
    let require = |holds: bool, fault| if holds { Ok(()) } else { Err(fault) };
    require(
        plan.operator.columns_read().iter().all(|id| available.contains(id)),
        "it reads a column that is not there",
    )?;
    let is_sorted = |input: &Physical| {
        let has_order = |node: &Physical| match &node.operator {
            Operator::Exchange(exchange) => {
                !exchange.order.is_empty()
                    || matches!(exchange.distribution, Distribution::Slots(_))
                    || matches!(&exchange.distribution, Distribution::Hash { keys, .. } if keys.is_empty())
            }
            _ => false,
        };
        input.stage().into_iter().any(has_order)
    };
    match &plan.operator {
        Operator::Filter(_) | Operator::Join(_) if !plan.columns.iter().all(|id| available.contains(id)) => {
            Err("it passes on a column that is not there")
        }
        Operator::Exchange(_) | Operator::Union { .. } => {
            require(!plan.inputs.iter().any(Physical::has_exchange), "a job has two shuffles")
        }
        Operator::Join(join) => {
            let other = &plan.inputs[1 - join.flowing_side()].operator;
            match join.method {
                JoinMethod::Map { .. } => require(
                    matches!(other, Operator::Keep { .. } | Operator::Read(_)),
                    "a map join's table is not loaded",
                ),
                JoinMethod::Merge(_) if !plan.inputs.iter().all(is_sorted) => Err("a merge join's side is not sorted"),
                _ => require(
                    matches!(other, Operator::Exchange(_)) && plan.inputs.iter().all(Physical::has_exchange),
                    "a join's side is no channel",
                ),
            }
        }
        Operator::Aggregate(aggregate)
            if matches!(aggregate.method, AggregateMethod::Sorted(_) | AggregateMethod::BySlots(..)) =>
        {
            require(is_sorted(&plan.inputs[0]), "an aggregation's rows are not sorted")
        }
        Operator::Window(_) => require(is_sorted(&plan.inputs[0]), "a window's rows are not sorted"),
        _ => Ok(()),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::physical::operator::{Exchange, Purpose};

    #[test]
    fn a_second_shuffle_needs_a_second_job() {
        let shuffle =
            |key| Operator::Exchange(Exchange::new(Distribution::by(&[key]), vec![], Purpose::DistributeBy).into());
        let shuffled = |key| {
            let mut plan = Physical::new(Operator::Values(vec![]), vec![], vec![0]);
            plan.pass_through(shuffle(key));
            plan
        };
        assert_eq!(check(&shuffled(1)), Err("it reads a column that is not there"));
        let [mut one_job, mut two_jobs] = [0, 0].map(shuffled);
        two_jobs.before_exchange();
        [&mut one_job, &mut two_jobs].into_iter().for_each(|plan| plan.pass_through(shuffle(0)));
        assert_eq!(check(&one_job), Err("a job has two shuffles"));
        assert_eq!(check(&two_jobs), Ok(()));
    }
}
