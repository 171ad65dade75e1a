//! Partition pruning: a filter is evaluated on the partitions' values, before any file is listed.

use std::collections::HashMap;
use std::sync::Arc;

use itertools::Itertools;
use mr_core::scan::ScanColumn;
use mr_core::{Batch, Field, Result, Value, column};
use mr_expr::{Environment, Expr, Predicate};

use crate::catalog::Catalog;
use crate::plan::Scan;
use crate::rules::{ColumnSet, implied_over, is_movable, reads_only};

pub struct Chosen {
    pub partitions: Vec<Arc<[Value]>>,
    pub of: usize,
    pub is_filtered: bool,
}

/// The partitions in which `terms` may hold. Terms that this settles are taken out of the list.
pub fn choose(scan: &Scan, terms: &mut Vec<Expr>, catalog: &dyn Catalog, environment: &Environment) -> Result<Chosen> {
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
    condition.renumber(&mut |id| positions[&id]);

    let all = catalog.partition_values(table)?;
    let values_of = |(position, field): (usize, &Field)| {
        column::from_values(&all.iter().map(|values| values[position].clone()).collect_vec(), &field.data_type)
    };
    let batch = Batch::new(table.partition_columns.iter().enumerate().map(values_of).collect(), all.len());
    let kept = Predicate::new(&condition, environment)?.select(&batch)?;
    Ok(Chosen { partitions: kept.set_indices().map(|at| all[at].clone()).collect(), of: all.len(), is_filtered })
}
