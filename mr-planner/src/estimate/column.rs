//! An estimate of some rows, and of the values in each of their columns.

use std::collections::HashMap;
use std::rc::Rc;

use itertools::Itertools;
use mr_core::job::DatasetId;
use mr_core::statistics::{ColumnStatistics, ValueRange, range_of, spanning};
use mr_core::{ColumnExt, DataType, Layout};
use mr_expr::{Expr, Op};

use crate::datasets::Measured;
use crate::logical::{ColumnId, DatasetColumn};

#[derive(Clone, Debug)]
pub struct Estimate {
    pub rows: f64,
    /// One for each column that the rows have.
    pub columns: HashMap<ColumnId, Rc<ColumnEstimate>>,
}

#[derive(Clone, Debug)]
pub struct ColumnEstimate {
    /// How many values it draws on. A filter on another column leaves this as it is, as it keeps any of them as likely
    /// as the rest. That makes it the measure for joins.
    pub domain: f64,
    /// If not, `domain` is just the table's rows.
    pub is_known: bool,
    /// At most how many values are left.
    pub distinct: f64,
    pub range: Option<ValueRange>,
    pub null_fraction: f64,
    /// In memory.
    pub bytes: f64,
    pub origin: Origin,
    /// The sets of keys that its values are known to be among, and their sizes.
    pub subsets: Vec<(DatasetColumn, f64)>,
}

/// The table that a column comes from. Its columns have no more combinations than it has rows.
#[derive(Clone, Copy, Debug)]
pub struct Origin {
    /// Any id that is the same for all its columns.
    pub id: ColumnId,
    pub rows: f64,
    /// After its filters.
    pub rows_left: f64,
}

impl ColumnEstimate {
    pub fn unknown(id: ColumnId, data_type: &DataType, rows: f64) -> Self {
        Self::new(data_type, ColumnStatistics::default(), Origin { id, rows, rows_left: rows })
    }

    pub fn new(data_type: &DataType, statistics: ColumnStatistics, origin: Origin) -> Self {
        let countable = match data_type.layout() {
            Layout::Bool => Some(2.0),
            Layout::Int | Layout::Wide => statistics.range.map(|(least, most)| most - least + 1.0),
            _ => None,
        };
        // A guess at the distinct values is rougher than the range, so it counts only if it is far lower.
        let guessed = statistics.distinct.filter(|guess| countable.is_none_or(|places| guess * 4.0 < places));
        let known = guessed.or(countable);
        let domain = known.unwrap_or(origin.rows).min(origin.rows).max(1.0);
        Self {
            domain,
            is_known: known.is_some(),
            distinct: domain,
            range: statistics.range,
            null_fraction: statistics.null_fraction,
            bytes: bytes_of(data_type),
            origin,
            subsets: vec![],
        }
    }

    pub fn set_domain(&mut self, domain: f64) {
        (self.domain, self.distinct, self.is_known) = (domain, domain, true);
    }

    /// The values that are left are taken to lie as densely in their own range as they did in the table's.
    pub fn narrow_to(&mut self, range: ValueRange) {
        let places = range.1 - range.0 + 1.0;
        let share = self.range.map_or(1.0, |(least, most)| places / (most - least + 1.0));
        (self.domain, self.range) = ((self.domain * share.min(1.0)).min(places).max(1.0), Some(range));
        self.distinct = self.distinct.min(self.domain);
    }

    pub fn subset_size(&self, source: DatasetColumn) -> Option<f64> {
        self.subsets.iter().find(|(known, _)| *known == source).map(|(_, size)| *size)
    }
}

fn bytes_of(data_type: &DataType) -> f64 {
    match data_type.layout() {
        Layout::Bool => 1.0,
        Layout::Int | Layout::Float => 8.0,
        Layout::Wide => 16.0,
        Layout::Bytes => 32.0,
        Layout::List | Layout::Struct => 128.0,
    }
}

impl Estimate {
    pub fn of_rows(rows: f64) -> Self {
        Self { rows, columns: HashMap::new() }
    }

    /// In memory.
    pub fn bytes(&self) -> f64 {
        self.rows * self.columns.values().map(|column| column.bytes).sum::<f64>().max(1.0)
    }

    /// Of pairs of a new id and the present one.
    pub fn renamed(&self, ids: impl Iterator<Item = (ColumnId, ColumnId)>) -> Self {
        Self { rows: self.rows, columns: ids.map(|(new, old)| (new, self.columns[&old].clone())).collect() }
    }

    pub fn projected(&self, items: &[(ColumnId, Expr)]) -> Self {
        Self { rows: self.rows, columns: items.iter().map(|(id, expr)| (*id, self.of_expr(expr))).collect() }
    }

    /// An expression is taken to have as many values as the richest column that it reads.
    pub fn of_expr(&self, expr: &Expr) -> Rc<ColumnEstimate> {
        if let Some(column) = expr.as_column().and_then(|id| self.columns.get(&id)) {
            return column.clone();
        }
        let read = expr.columns().into_iter().filter_map(|id| self.columns.get(&id));
        let mut column = match read.max_by(|a, b| a.domain.total_cmp(&b.domain)) {
            Some(richest) => ColumnEstimate::clone(richest),
            None => ColumnEstimate::unknown(0, &expr.data_type, if expr.is_deterministic() { 1.0 } else { self.rows }),
        };
        let keeps_numbers = expr.op == Op::Cast && [expr, &expr.args[0]].iter().all(|of| of.data_type.is_integer());
        if !keeps_numbers {
            (column.range, column.subsets, column.bytes) = (None, vec![], bytes_of(&expr.data_type));
        }
        Rc::new(column)
    }

    /// The same rows once for each of `variants`, with its values as further `columns`.
    pub fn expanded(&self, columns: &[ColumnId], variants: &[Vec<Expr>]) -> Self {
        let mut expanded = Self { rows: self.rows * variants.len() as f64, ..self.clone() };
        for (at, &id) in columns.iter().enumerate() {
            let values = variants.iter().map(|variant| &variant[at]);
            let column = values.max_by_key(|value| value.as_literal().is_none()).map(|value| self.of_expr(value));
            expanded.columns.extend(column.map(|column| (id, column)));
        }
        expanded
    }

    /// How many groups the rows fall into by `keys`.
    pub fn groups(&self, keys: impl Iterator<Item = ColumnId>) -> f64 {
        let possible = self.combinations_left(keys.map(|id| &*self.columns[&id])).max(1.0);
        // Rows that fall at random leave some of the possible groups empty.
        (-possible * (-self.rows / possible).exp_m1()).clamp(self.rows.min(1.0), self.rows.max(1.0))
    }

    fn combinations_left<'c>(&self, columns: impl Iterator<Item = &'c ColumnEstimate>) -> f64 {
        combinations(columns, |column| (column.distinct, column.origin.rows_left))
    }

    /// For rows that all come from one table or dataset.
    pub fn limit_distinct_values(&mut self) {
        for column in self.columns.values_mut().filter(|column| column.origin.rows_left > self.rows) {
            let column = Rc::make_mut(column);
            (column.distinct, column.origin.rows_left) = (column.distinct.min(self.rows), self.rows);
        }
    }

    /// The share of these rows whose `column` has a value that `keys` has in its column `of_keys`.
    pub fn share_among(&self, column: ColumnId, keys: &Estimate, of_keys: ColumnId) -> f64 {
        let (own, keys) = (&self.columns[&column], &keys.columns[&of_keys]);
        (keys.distinct / super::join::common_domain(own, keys)).min(1.0)
    }

    pub fn filter_by_keys(&mut self, column: ColumnId, keys: &Estimate, source: DatasetColumn) {
        if self.columns.contains_key(&column) {
            self.rows *= self.share_among(column, keys, source.column);
            let (own, keys) = (self.column_mut(column), &keys.columns[&source.column]);
            own.distinct = own.distinct.min(keys.distinct);
            own.subsets.extend(&keys.subsets);
        }
    }

    pub fn column_mut(&mut self, id: ColumnId) -> &mut ColumnEstimate {
        Rc::make_mut(self.columns.get_mut(&id).expect("the rows have the column"))
    }

    /// Makes this the estimate of a dataset with these columns, correcting it by what was measured.
    pub fn settle(&mut self, dataset: DatasetId, columns: &[ColumnId], measured: Option<&Measured>) {
        self.rows = measured.map_or(self.rows, |measured| measured.rows as f64);
        let (rows, shown) = (self.rows, measured.map_or(&[][..], |measured| &measured.shown));
        let is_one_table = self.columns.values().map(|column| column.origin.id).all_equal();
        for (position, &id) in columns.iter().enumerate() {
            let column = self.column_mut(id);
            let integers = shown.iter().map(|batch| batch.column(position)).filter(|part| part.layout() == Layout::Int);
            if let Some(range) = integers.filter_map(range_of).reduce(spanning) {
                column.narrow_to(range);
            }
            column.origin.rows_left = if is_one_table { rows } else { column.origin.rows_left.min(rows) };
            column.subsets.retain(|(source, _)| source.dataset != dataset);
            let subsets = column.subsets.iter().map(|(_, size)| *size);
            column.distinct = subsets.fold(column.domain.min(column.origin.rows_left), f64::min);
            column.subsets.push((DatasetColumn { dataset, column: id }, column.distinct.max(1.0)));
        }
    }
}

/// How many combinations of values the columns can have. `counts` gives a column's values and its table's rows.
pub fn combinations<'c>(
    columns: impl Iterator<Item = &'c ColumnEstimate>,
    counts: impl Fn(&ColumnEstimate) -> (f64, f64),
) -> f64 {
    let by_table = columns.sorted_by_key(|column| column.origin.id).chunk_by(|column| column.origin.id);
    let of_table = |columns: &mut dyn Iterator<Item = &ColumnEstimate>| {
        let (values, rows) =
            columns.map(&counts).fold((1.0, 1.0_f64), |all, one| (all.0 * one.0.max(1.0), all.1.max(one.1)));
        f64::min(values, rows)
    };
    by_table.into_iter().map(|(_, mut columns)| of_table(&mut columns)).product::<f64>().min(f64::MAX)
}
