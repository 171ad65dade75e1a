//! Partition pruning: the filter is evaluated on the partitions' values, before any file is listed.

use std::collections::HashMap;
use std::sync::Arc;

use itertools::Itertools;
use mr_core::scan::ScanColumn;
use mr_core::settings::MAPRED_MODE;
use mr_core::{Batch, Error, Field, Result, Value, column};
use mr_expr::{Expr, Predicate};

use super::Compiler;
use crate::plan::Scan;
use crate::rules::{ColumnSet, implied_over, is_movable, reads_only};

pub(super) struct Chosen {
    pub partitions: Vec<Arc<[Value]>>,
    pub of: usize,
    pub is_filtered: bool,
}

impl Compiler<'_> {
    /// The partitions in which `terms` may hold. Terms that this settles are taken out of the list.
    pub(super) fn choose_partitions(&self, scan: &Scan, terms: &mut Vec<Expr>) -> Result<Chosen> {
        let table = &scan.table;
        if table.partition_columns.is_empty() {
            return Ok(Chosen { partitions: vec![Arc::default()], of: 1, is_filtered: false });
        }
        let position =
            |&(id, column)| if let ScanColumn::Partition(position) = column { Some((id, position)) } else { None };
        let positions: HashMap<_, _> = scan.columns.iter().filter_map(position).collect();
        let columns: ColumnSet = positions.keys().copied().collect();

        let mut own = terms.extract_if(.., |term| reads_only(term, &columns) && is_movable(term)).collect_vec();
        own.extend(terms.iter().filter_map(|term| implied_over(term, &columns)));
        let mut condition = Expr::and(own);
        let is_filtered = !condition.columns().is_empty();
        if !is_filtered && self.is_strict() {
            let column = &table.partition_columns[0].name;
            return Err(Error::invalid(format!(
                "strict mode refuses to read every partition of {}",
                table.full_name()
            ))
            .with_help(format!("filter on `{column}`, or set hive.mapred.mode=nonstrict")));
        }

        condition.renumber(&mut |id| positions[&id]);
        let all = self.options.catalog.partition_values(table)?;
        let values_of = |(position, field): (usize, &Field)| {
            column::from_values(&all.iter().map(|values| values[position].clone()).collect_vec(), &field.data_type)
        };
        let batch = Batch::new(table.partition_columns.iter().enumerate().map(values_of).collect(), all.len());
        let kept = Predicate::new(&condition, self.options.environment)?.select(&batch)?;
        Ok(Chosen { partitions: kept.set_indices().map(|at| all[at].clone()).collect(), of: all.len(), is_filtered })
    }

    pub(super) fn is_strict(&self) -> bool {
        self.settings.get(&MAPRED_MODE).eq_ignore_ascii_case("strict")
    }
}
