//! What advice may want to know about a stage.

use super::{Origin, Stage};
use crate::chain::Finding;
use crate::physical::operator::{JoinChannel, JoinMethod, Operator, Purpose};

pub fn of(stage: &Stage) -> Vec<Finding> {
    let mut findings = vec![];
    for map in &stage.maps {
        if let Origin::Leaf(leaf) = map.origin
            && let Operator::Scan(scan) = &leaf.operator
            && let (Some(column), Some(partitions)) = (&scan.unfiltered_partition_column, scan.partitions)
        {
            findings.push(Finding::AllPartitions {
                table: scan.files.name.clone(),
                column: column.clone(),
                partitions: partitions.left,
            });
        }
    }
    findings.dedup();
    match stage.exchanges().next().map(|exchange| &exchange.purpose) {
        Some(&Purpose::Join(JoinChannel { has_buckets, has_sorted_buckets, is_grouped, .. })) => {
            let tables = stage.join_channels().map(|channel| channel.table.clone()).collect();
            let is_partitioned = stage.has_partitioned_join();
            findings.push(Finding::ReduceJoin { tables, has_buckets, has_sorted_buckets, is_partitioned });
            findings.extend(is_grouped.then_some(Finding::GroupingInJoin));
        }
        Some(&Purpose::GroupBy { has_distinct, follows_join_on_keys }) => {
            findings.push(Finding::Grouping { has_distinct, follows_join_on_keys });
        }
        Some(Purpose::Window) => findings.push(Finding::Window),
        _ => {}
    }
    findings
}

impl<'p> Stage<'p> {
    pub fn has_partitioned_join(&self) -> bool {
        self.reduce_side.iter().any(|link| {
            matches!(&link.node.operator, Operator::Join(join) if matches!(join.method, JoinMethod::Partitioned))
        })
    }

    pub fn join_channels(&self) -> impl Iterator<Item = &'p JoinChannel> {
        self.exchanges()
            .filter_map(|exchange| if let Purpose::Join(channel) = &exchange.purpose { Some(channel) } else { None })
    }
}
