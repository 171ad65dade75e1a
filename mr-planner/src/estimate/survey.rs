//! A table's statistics, with no ANALYZE: from the counts that skep keeps, and from a look at a few files.

use std::collections::{HashMap, HashSet};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::rc::Rc;

use itertools::Itertools;
use mr_core::Result;
use mr_core::scan::ScanColumn;
use mr_core::statistics::{ColumnStatistics, as_number, spanning};

use super::column::{ColumnEstimate, Estimate, Origin};
use crate::logical::{ColumnSet, Columns, Node, Scan, Statement};
use crate::tables::{Selection, Tables, file_scan, total_bytes};

/// So many partitions are listed, and stand for the rest.
pub const LISTED_PARTITIONS: usize = 8;

/// What a row is taken to take in files that tell nothing.
const BYTES_PER_ROW: f64 = 50.0;

/// Of the partitions that a filter leaves.
pub struct Survey {
    rows: f64,
    columns: HashMap<ScanColumn, ColumnStatistics>,
}

pub struct Surveyor {
    /// For each table, the columns that are filtered, joined or grouped on. Absent if no file is to be looked at.
    wanted: Option<HashMap<String, HashSet<usize>>>,
    /// `skep.stats.distort`.
    distortion: u64,
}

impl Surveyor {
    /// For a statement in which no choice depends on estimates, and that should not wait for them.
    pub fn blind() -> Self {
        Self { wanted: None, distortion: 0 }
    }

    pub fn new(statement: &Statement, distortion: u64) -> Self {
        let mut read = ColumnSet::new();
        for node in statement.nodes() {
            match node {
                Node::Filter(predicate) => read.extend(predicate.columns()),
                Node::Join(join) => read.extend(join.on.iter().flat_map(|term| term.columns())),
                Node::Aggregate { keys, .. } => read.extend(keys.iter().flat_map(|(_, key)| key.columns())),
                Node::Expand { variants, .. } => read.extend(variants.iter().flatten().flat_map(|key| key.columns())),
                Node::Union { columns, sources } => {
                    let united = columns.iter().positions(|id| read.contains(id)).collect_vec();
                    read.extend(sources.iter().flat_map(|source| united.iter().map(|&at| source[at])));
                }
                Node::Project(items) => {
                    let defined = items.iter().filter(|(id, _)| read.contains(id)).collect_vec();
                    read.extend(defined.into_iter().flat_map(|(_, expr)| expr.columns()));
                }
                _ => {}
            }
        }
        let mut wanted = HashMap::<_, HashSet<_>>::new();
        for scan in statement.nodes().filter_map(|node| if let Node::Scan(scan) = node { Some(scan) } else { None }) {
            let stored = scan.columns.iter().filter_map(|&(id, column)| match column {
                ScanColumn::Stored(at) if read.contains(&id) => Some(at),
                _ => None,
            });
            wanted.entry(scan.table.full_name()).or_default().extend(stored);
        }
        Self { wanted: Some(wanted), distortion }
    }

    pub fn estimate(&self, scan: &Scan, selection: &Selection, tables: &Tables, columns: &Columns) -> Result<Estimate> {
        let survey = match selection.survey.get() {
            Some(known) => known,
            None => self.survey(selection, tables).map(|survey| selection.survey.get_or_init(|| survey))?,
        };
        let (rows, first) = (survey.rows, scan.columns.first().map_or(0, |(id, _)| *id));
        let origin = Origin { id: first, rows, rows_left: rows };
        let column = |&(id, column)| {
            let statistics = survey.columns.get(&column).copied().unwrap_or_default();
            (id, Rc::new(ColumnEstimate::new(&columns[id].data_type, statistics, origin)))
        };
        Ok(Estimate { rows, columns: scan.columns.iter().map(column).collect() })
    }

    fn survey(&self, selection: &Selection, tables: &Tables) -> Result<Survey> {
        let (table, all) = (&selection.table, &selection.partitions);
        let step = all.len().div_ceil(LISTED_PARTITIONS).max(1);
        let listed = all.iter().skip(step / 2).step_by(step).cloned().collect_vec();
        let groups = tables.files(table, &listed)?;
        let bytes = total_bytes(&groups) as f64 * all.len() as f64 / listed.len().max(1) as f64;
        let mut survey = Survey { rows: bytes / BYTES_PER_ROW, columns: HashMap::new() };
        let Some(wanted) = self.wanted.as_ref().and_then(|wanted| wanted.get(&table.full_name())) else {
            return Ok(survey);
        };

        let group = groups.into_iter().max_by_key(|group| group.files.len()).expect("there is always a group");
        let present = wanted.iter().filter_map(|&declared| Some((declared, (*group.layout.positions.get(declared)?)?)));
        let (declared, stored): (Vec<_>, Vec<_>) = present.sorted().unzip();
        let scan = file_scan(table, &group.layout, group.files, stored.into_iter().map(ScanColumn::Stored).collect());
        if let Some(statistics) = tables.catalog.survey(&scan, bytes as u64) {
            survey.rows = statistics.rows;
            survey.columns.extend(declared.into_iter().map(ScanColumn::Stored).zip(statistics.columns));
        }
        let recorded: Vec<_> = listed.iter().map(|values| tables.catalog.recorded_size(table, values)).try_collect()?;
        let (recorded_rows, recorded_bytes) =
            recorded.into_iter().flatten().fold((0, 0), |a, b| (a.0 + b.0, a.1 + b.1));
        if recorded_bytes > 0 {
            survey.rows = recorded_rows as f64 * bytes / recorded_bytes as f64;
        }
        for position in 0..table.partition_columns.len() {
            let values = all.iter().map(|values| &values[position]);
            let range = values.clone().filter_map(as_number).map(|value| (value, value)).reduce(spanning);
            let distinct = Some(values.unique().count() as f64);
            survey
                .columns
                .insert(ScanColumn::Partition(position), ColumnStatistics { range, distinct, null_fraction: 0.0 });
        }
        self.distort(&mut survey, &table.name);
        Ok(survey)
    }

    /// Makes each figure wrong by up to a million times, either way.
    fn distort(&self, survey: &mut Survey, table: &str) {
        if self.distortion == 0 {
            return;
        }
        let error = |figure: Option<ScanColumn>| {
            let mut hasher = DefaultHasher::new();
            (self.distortion, table, figure).hash(&mut hasher);
            10f64.powi((hasher.finish() % 13) as i32 - 6)
        };
        survey.rows *= error(None);
        for (&column, statistics) in &mut survey.columns {
            statistics.distinct = Some(statistics.distinct.unwrap_or(1.0) * error(Some(column)));
            statistics.range =
                statistics.range.map(|(least, most)| (least, least + (most - least) * error(Some(column))));
        }
    }
}
