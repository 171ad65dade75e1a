//! ANALYZE and UPDATE STATISTICS.
//!
//! Statistics are for people. Plans go by the files' real sizes, and no query is answered from a stored count.

use itertools::Itertools;
use mr_core::{ColumnExt, DataType, Error, Result, text};
use mr_planner::catalog::Partition;
use mr_storage::Entry;
use mr_syntax::ast::{self, Analyze, Ident, PartitionSpec, Span};

use super::{Ddl, columns, invalid, quote};
use mr_warehouse::Mode;
use mr_warehouse::records::{Column, Properties, Statistics, Store, TableRecord, fields};

/// A column's figures, as DESCRIBE FORMATTED and UPDATE STATISTICS name them.
pub(super) const FIGURES: [(&str, &str); 8] = [
    ("min", "lowValue"),
    ("max", "highValue"),
    ("num_nulls", "numNulls"),
    ("distinct_count", "numDVs"),
    ("avg_col_len", "avgColLen"),
    ("max_col_len", "maxColLen"),
    ("num_trues", "numTrues"),
    ("num_falses", "numFalses"),
];

impl Ddl<'_> {
    pub(super) fn analyze(&mut self, analyze: &Analyze) -> Result<()> {
        let table = self.claim_data(&analyze.table, Mode::Exclusive)?;
        let mut chosen: Vec<&Column> = match &analyze.columns {
            None => vec![],
            Some(names) if names.is_empty() => table.store.columns.iter().collect(),
            Some(names) => names
                .iter()
                .map(|name| columns::position(&table.store.columns, name).map(|at| &table.store.columns[at]))
                .try_collect()?,
        };
        if table.is_shared && !chosen.is_empty() {
            self.context.warn("skep keeps no statistics of columns in the metastore, and counts only the rows".into());
            chosen.clear();
        }
        let stores = self.stores(&table, &analyze.partition)?;
        // NOSCAN counts files and bytes, which DESCRIBE always takes from the disk.
        for (name, mut store) in stores.into_iter().filter(|_| !analyze.no_scan) {
            let files = self.warehouse.data_files(&store.location)?;
            let mut statistics = current_statistics(&store, &files).cloned().unwrap_or_default();
            let partition = self.warehouse.read_store(&table, &store, &[].into())?;
            let rows = self.aggregate(&table, &partition, &["count(*)".into()])?.remove(0);
            statistics.rows = rows.and_then(|rows| rows.parse().ok());
            statistics.bytes = total_bytes(&files);
            for column in chosen.iter().filter(|column| store.position(&column.name).is_some()) {
                let (figures, calls): (Vec<_>, Vec<_>) = figures_of(column).into_iter().unzip();
                if !calls.is_empty() {
                    let values = figures.into_iter().zip(self.aggregate(&table, &partition, &calls)?);
                    let known = values.filter_map(|(figure, value)| Some((figure.into(), value?)));
                    statistics.columns.insert(column.name.clone(), known.collect());
                }
            }
            store.statistics = Some(statistics);
            self.transaction.put_store(&table, &name, store)?;
        }
        Ok(())
    }

    /// The values of aggregate calls over one store, as text.
    fn aggregate(&mut self, table: &TableRecord, files: &Partition, calls: &[String]) -> Result<Vec<Option<String>>> {
        let query = self.query_files(table, fields(&table.store.columns), files.clone(), &calls.join(", "))?;
        let columns = columns::query_columns(&query);
        let batches = self.context.execute(query, &mut self.transaction)?;
        let row = batches
            .iter()
            .find(|batch| !batch.is_empty())
            .ok_or_else(|| Error::internal("an aggregate gave no row"))?;
        let as_text = |(values, column): (&mr_core::Column, &Column)| {
            Some(values.value_at(0))
                .filter(|value| !value.is_null())
                .map(|value| text::value_to_string(&value, &column.data_type))
        };
        Ok(row.columns().iter().zip(&columns).map(as_text).collect())
    }

    pub(super) fn update_statistics(
        &mut self,
        table: &TableRecord,
        spec: &PartitionSpec,
        column: Option<&Ident>,
        properties: &ast::Properties,
        span: Span,
    ) -> Result<()> {
        if let Some(column) = column.filter(|_| table.is_shared) {
            return Err(invalid("skep keeps no statistics of columns in the metastore", column.span));
        }
        let (name, mut store) = self.store(table, spec)?;
        let mut noted = Properties::new();
        for (key, value) in properties {
            let known: &[_] =
                if column.is_some() { &FIGURES } else { &[("numRows", "numRows"), ("rawDataSize", "rawDataSize")] };
            let names = || known.iter().map(|(_, name)| name);
            let Some((figure, _)) = known.iter().find(|(_, name)| name.eq_ignore_ascii_case(key)) else {
                return Err(invalid(format!("there is no statistic `{key}`"), span)
                    .with_help(format!("use {}", names().join(", "))));
            };
            noted.insert((*figure).into(), value.clone());
        }
        let owner =
            column.map(|column| columns::position(&store.columns, column).map(|_| column.name.clone())).transpose()?;
        let files = self.warehouse.data_files(&store.location)?;
        let mut statistics = current_statistics(&store, &files).cloned().unwrap_or_default();
        statistics.bytes = total_bytes(&files);
        match (owner, noted.get("numRows")) {
            (Some(column), _) => statistics.columns.entry(column).or_default().extend(noted),
            (None, Some(rows)) => statistics.rows = rows.parse().ok(),
            (None, None) => {}
        }
        store.statistics = Some(statistics);
        self.transaction.put_store(table, &name, store)
    }
}

/// The statistics, unless the files have changed behind skep's back.
pub(super) fn current_statistics<'a>(store: &'a Store, files: &[Entry]) -> Option<&'a Statistics> {
    store.statistics.as_ref().filter(|statistics| statistics.bytes == total_bytes(files))
}

pub(super) fn total_bytes(files: &[Entry]) -> u64 {
    files.iter().map(|file| file.bytes).sum()
}

/// The figures that suit a column's type, each with the call that computes it.
fn figures_of(column: &Column) -> Vec<(&'static str, String)> {
    let name = quote::name(&column.name);
    let nulls = ("num_nulls", format!("count(*) - count({name})"));
    let distinct = ("distinct_count", format!("count(distinct {name})"));
    let lengths = [("avg_col_len", format!("avg(length({name}))")), ("max_col_len", format!("max(length({name}))"))];
    match &column.data_type {
        nested if nested.is_nested() => vec![],
        DataType::Boolean => {
            let count = |figure, test| (figure, format!("count(if({test} {name}, 1, null))"));
            vec![nulls, count("num_trues", ""), count("num_falses", "not")]
        }
        DataType::Binary => [nulls].into_iter().chain(lengths).collect(),
        text if text.is_text() => [nulls, distinct].into_iter().chain(lengths).collect(),
        _ => vec![nulls, distinct, ("min", format!("min({name})")), ("max", format!("max({name})"))],
    }
}
