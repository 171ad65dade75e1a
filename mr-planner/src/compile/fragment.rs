//! A job that is still being built.

use std::collections::HashMap;

use itertools::Itertools;
use mr_core::job::{Channel, DatasetId, Exchange, Input, Partitioning, Shuffle};
use mr_core::key::{Order, SortKey};
use mr_core::{DataType, Field};
use mr_expr::Expr;
use mr_relational::{ColumnNames, GroupLimit, SmallTable, Step};

use super::buckets::Buckets;
use super::join::JoinKeys;
use super::steps::Steps;
use crate::chain::{Finding, Section};
use crate::plan::{ColumnId, Columns};

pub(super) struct Fragment {
    /// What the last step puts out, by position.
    pub columns: Vec<ColumnId>,
    pub maps: Vec<MapSide>,
    /// Until there is one, new steps go to every map side.
    pub reduce: Option<ReduceSide>,
    pub small_tables: Vec<(SmallTable, Option<u64>)>,
    /// How the table was stored, if the fragment is just a scan of one.
    pub buckets: Option<Buckets>,
    /// Present while the reducers' rows are still in the order of a join's keys.
    pub join_keys: Option<JoinKeys>,
    /// What the job does, for its name.
    pub purposes: Vec<&'static str>,
    pub findings: Vec<Finding>,
}

pub(super) struct MapSide {
    pub source: Source,
    pub title: String,
    /// The size of the input, where known.
    pub bytes: Option<u64>,
    pub scan_terms: Vec<Expr>,
    pub scan_keys: Vec<(DatasetId, Vec<usize>)>,
    pub scan_lines: Vec<String>,
    pub steps: Steps,
    pub channel: usize,
}

pub(super) enum Source {
    Input(Input),
    /// The rows of a multi-insert's FROM clause.
    Shared,
}

pub(super) struct ReduceSide {
    pub exchange: Exchange,
    pub explanation: Section,
    pub combiner: Option<GroupLimit>,
    pub steps: Steps,
}

impl MapSide {
    pub fn new(source: Source, title: String) -> Self {
        let (scan_terms, scan_keys, scan_lines, steps) = Default::default();
        Self { source, title, bytes: None, scan_terms, scan_keys, scan_lines, steps, channel: 0 }
    }

    /// Where the scan has the columns that are now at `positions`, if it can filter on them.
    pub fn scanned(&self, positions: &[usize]) -> Option<Vec<usize>> {
        let is_scan = matches!(self.source, Source::Input(Input::Files(_))) && !positions.is_empty();
        positions.iter().map(|&position| self.steps.origin(position)).collect::<Option<_>>().filter(|_| is_scan)
    }
}

impl Fragment {
    pub fn empty(columns: Vec<ColumnId>) -> Self {
        let (maps, reduce, small_tables, buckets, join_keys, purposes, findings) = Default::default();
        Self { columns, maps, reduce, small_tables, buckets, join_keys, purposes, findings }
    }

    pub fn reading(source: Source, title: String, columns: Vec<ColumnId>) -> Self {
        Self { maps: vec![MapSide::new(source, title)], ..Self::empty(columns) }
    }

    pub fn reading_dataset(dataset: DatasetId, title: String, columns: Vec<ColumnId>) -> Self {
        Self::reading(Source::Input(Input::Dataset(dataset)), title, columns)
    }

    /// Takes over the map sides of a fragment that has no reduce side, and sends their rows to `channel`.
    pub fn absorb(&mut self, other: Fragment, channel: usize) {
        self.maps.extend(other.maps.into_iter().map(|map| MapSide { channel, ..map }));
        self.small_tables.extend(other.small_tables);
        self.purposes.extend(other.purposes);
        self.findings.extend(other.findings);
    }

    /// The bytes that it reads, unless a reduce side hides how many come out.
    pub fn bytes(&self) -> Option<u64> {
        self.input_bytes().filter(|_| self.reduce.is_none())
    }

    pub fn input_bytes(&self) -> Option<u64> {
        self.maps.iter().map(|map| map.bytes).sum()
    }

    /// Where each scan has the column that is now at `position`, if dropping all rows with some value there drops just
    /// the results with that value. That holds for the keys of a GROUP BY too.
    pub fn scanned(&self, position: usize) -> Option<Vec<usize>> {
        let position = match &self.reduce {
            None => position,
            Some(ReduceSide { exchange: Exchange::Shuffle(shuffle), combiner: None, steps, .. }) => {
                steps.origin(position).filter(|_| shuffle.channels.len() == 1)?
            }
            Some(_) => return None,
        };
        self.maps.iter().map(|map| Some(map.scanned(&[position])?[0])).collect()
    }

    pub fn all_positions(&self) -> Vec<usize> {
        (0..self.columns.len()).collect()
    }

    pub fn positions(&self, ids: &[ColumnId]) -> Vec<usize> {
        let positions = self.position_map();
        ids.iter().map(|id| positions[id]).collect()
    }

    /// `exprs`, reading positions instead of ids.
    pub fn place_all(&self, exprs: &[Expr]) -> Vec<Expr> {
        let mut exprs = exprs.to_vec();
        self.place(&mut exprs);
        exprs
    }

    pub fn place<'e>(&self, exprs: impl IntoIterator<Item = &'e mut Expr>) {
        let positions = self.position_map();
        exprs.into_iter().for_each(|expr| expr.renumber(&mut |id| positions[&id]));
    }

    fn position_map(&self) -> HashMap<ColumnId, usize> {
        self.columns.iter().copied().zip(0..).collect()
    }

    pub fn sort_keys(&self, order: &[(ColumnId, Order)]) -> Vec<SortKey> {
        let positions = self.position_map();
        order.iter().map(|&(id, order)| SortKey { column: positions[&id], order }).collect()
    }

    pub fn fields(&self, columns: &Columns) -> Vec<Field> {
        self.columns.iter().map(|&id| columns[id].clone()).collect()
    }

    pub fn types(&self, columns: &Columns) -> Vec<DataType> {
        self.columns.iter().map(|&id| columns[id].data_type.clone()).collect()
    }

    fn open_steps(&mut self) -> Vec<&mut Steps> {
        match &mut self.reduce {
            Some(reduce) => vec![&mut reduce.steps],
            None => self.maps.iter_mut().map(|map| &mut map.steps).collect(),
        }
    }

    pub fn push(&mut self, step: Step, line: String) {
        self.open_steps().into_iter().for_each(|steps| steps.push(step.clone(), Some(line.clone())));
    }

    /// The caller sets [`Self::columns`] afterwards.
    pub fn project(&mut self, exprs: Vec<Expr>, line: Option<String>, columns: &Columns) {
        if !exprs.iter().map(Expr::as_column).eq((0..self.columns.len()).map(Some)) {
            let names = self.names_for_errors(&exprs, columns);
            self.open_steps().into_iter().for_each(|steps| steps.project(exprs.clone(), names.clone(), line.clone()));
        }
    }

    fn names_for_errors(&self, exprs: &[Expr], columns: &Columns) -> ColumnNames {
        let named = self.columns.iter().map(|&id| columns[id].name.clone());
        if exprs.iter().any(Expr::can_fail) { named.collect() } else { vec![] }
    }

    pub fn select(&mut self, ids: &[ColumnId], columns: &Columns) {
        self.project(self.place_all(&ids.iter().map(|&id| columns.expr(id)).collect_vec()), None, columns);
        self.columns = ids.to_vec();
    }

    /// Has the scan apply the filter where it can, since the scan then parses less.
    pub fn filter(&mut self, predicate: &Expr, shown: String, columns: &Columns) {
        let predicate = self.place_all(std::slice::from_ref(predicate)).remove(0);
        let line = format!("filter {shown}");
        let names = self.names_for_errors(std::slice::from_ref(&predicate), columns);
        let step = Step::Filter { predicate: predicate.clone(), names, output: self.all_positions() };
        if self.reduce.is_some() || !crate::rules::is_movable(&predicate) {
            return self.push(step, line);
        }
        let read = predicate.columns().into_iter().unique().collect_vec();
        for map in &mut self.maps {
            let Some(scanned) = map.scanned(&read) else {
                map.steps.push(step.clone(), Some(line.clone()));
                continue;
            };
            let (scanned, mut term): (HashMap<_, _>, _) = (read.iter().zip(scanned).collect(), predicate.clone());
            term.renumber(&mut |position| scanned[&position]);
            map.scan_terms.push(term);
            map.scan_lines.push(line.clone());
        }
    }

    pub fn channel(&self, partitioning: Partitioning, order: &[(ColumnId, Order)], columns: &Columns) -> Channel {
        let name = self.maps.first().map_or(String::new(), |map| map.title.clone());
        Channel {
            name,
            columns: self.fields(columns),
            partitioning,
            order: self.sort_keys(order),
            share_keys_from: None,
        }
    }

    pub fn start_reduce_side(&mut self, exchange: Exchange, title: String) {
        let explanation = Section { title, lines: vec![] };
        self.reduce = Some(ReduceSide { exchange, explanation, combiner: None, steps: Steps::default() });
        self.buckets = None;
    }

    pub fn shuffle_mut(&mut self) -> Option<&mut Shuffle> {
        match &mut self.reduce.as_mut()?.exchange {
            Exchange::Shuffle(shuffle) => Some(shuffle),
            _ => None,
        }
    }

    /// Adds to what EXPLAIN says of the exchange.
    pub fn note(&mut self, line: String) {
        if let Some(reduce) = self.reduce.as_mut().filter(|reduce| !reduce.explanation.lines.contains(&line)) {
            reduce.explanation.lines.push(line);
        }
    }

    pub fn narrow_sort_to_one_reducer(&mut self) {
        if let Some(shuffle) = self.shuffle_mut()
            && matches!(shuffle.channels[0].partitioning, Partitioning::Range)
        {
            shuffle.reducers = Some(1);
        }
    }

    pub fn carried_keys(&self) -> &[ColumnId] {
        self.join_keys.as_ref().map_or(&[], |keys| &keys.carried)
    }

    /// Drops the columns that were carried only so that another join could merge on them.
    pub fn forget_join_keys(&mut self, columns: &Columns) {
        if let Some(keys) = self.join_keys.take() {
            self.select(&self.columns.iter().copied().filter(|id| !keys.carried.contains(id)).collect_vec(), columns);
        }
    }
}
