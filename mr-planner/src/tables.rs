//! The partitions and files of a statement's tables. A partition is listed only when it must be.
//!
//! A filter is evaluated on the partitions' values before any file is listed.

use std::cell::{OnceCell, RefCell};
use std::collections::{BTreeMap, HashMap};
use std::rc::Rc;
use std::slice::from_ref;
use std::sync::Arc;

use itertools::Itertools;
use mr_core::scan::{DataFile, FileScan, ScanColumn};
use mr_core::{Batch, Field, Result, Value, column};
use mr_expr::{Environment, Expr, Op, Predicate};

use crate::catalog::{Catalog, FileGroup, FileLayout, Table};
use crate::estimate::Survey;
use crate::logical::terms::{implied_over, is_movable, reads_only};
use crate::logical::{ColumnSet, Scan};

pub type PartitionValues = Arc<[Value]>;

/// `FROM t('name'='value')` gives a scan properties of its own, which makes it another table here.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct TableKey {
    name: String,
    is_temporary: bool,
    properties: BTreeMap<String, String>,
}

pub struct Tables<'a> {
    pub catalog: &'a dyn Catalog,
    environment: &'a Environment,
    /// The most partitions whose files one scan gets.
    most_listed: usize,
    /// By the condition on the partition columns.
    selections: RefCell<HashMap<(TableKey, Expr), Rc<Selection>>>,
}

/// The partitions of a table in which a filter may hold.
pub struct Selection {
    pub table: Arc<Table>,
    pub partitions: Vec<PartitionValues>,
    /// How many the table has, unless the catalog has listed only some.
    pub of: Option<usize>,
    pub is_filtered: bool,
    pub survey: OnceCell<Survey>,
    bytes: OnceCell<u64>,
}

impl TableKey {
    pub fn of(table: &Table) -> Self {
        Self { name: table.full_name(), is_temporary: table.temporary, properties: table.format.properties.clone() }
    }
}

impl<'a> Tables<'a> {
    pub fn new(catalog: &'a dyn Catalog, environment: &'a Environment, most_listed: usize) -> Self {
        Self { catalog, environment, most_listed, selections: RefCell::default() }
    }

    /// Terms that the choice of partitions settles are taken out of the list.
    pub fn select(&self, scan: &Scan, terms: &mut Vec<Expr>) -> Result<Rc<Selection>> {
        let key = (TableKey::of(&scan.table), partition_condition(scan, terms));
        if let Some(known) = self.selections.borrow().get(&key) {
            return Ok(known.clone());
        }
        let (table, condition) = (scan.table.clone(), &key.1);
        let allowed = (0..table.partition_columns.len()).map(|column| allowed_values(condition, column)).collect_vec();
        let likely = self.catalog.partition_values_among(&table, &allowed)?;
        let is_complete = likely.is_none();
        let all = likely.map_or_else(|| self.catalog.partition_values(&table), Ok)?;
        let values_of = |(position, field): (usize, &Field)| {
            column::from_values(&all.iter().map(|values| values[position].clone()).collect_vec(), &field.data_type)
        };
        let batch = Batch::new(table.partition_columns.iter().enumerate().map(values_of).collect(), all.len());
        let kept = Predicate::new(condition, self.environment)?.select(&batch)?;
        let selection = Rc::new(Selection {
            table,
            partitions: kept.set_indices().map(|at| all[at].clone()).collect(),
            of: is_complete.then_some(all.len()),
            is_filtered: !condition.columns().is_empty(),
            survey: OnceCell::new(),
            bytes: OnceCell::new(),
        });
        self.selections.borrow_mut().insert(key, selection.clone());
        Ok(selection)
    }

    /// The partitions' files, merged where neighbours were written with the same columns and format. There is always a
    /// group, if only an empty one.
    pub fn files(&self, table: &Table, partitions: &[PartitionValues]) -> Result<Vec<FileGroup>> {
        let partitions = &partitions[..partitions.len().min(self.most_listed)];
        let mut groups: Vec<FileGroup> = vec![];
        for group in self.catalog.partitions(table, partitions)?.into_iter().flat_map(|partition| partition.groups) {
            match groups
                .last_mut()
                .filter(|last| Arc::ptr_eq(&last.layout, &group.layout) || last.layout == group.layout)
            {
                Some(last) => last.files.extend(group.files),
                None => groups.push(group),
            }
        }
        if groups.is_empty() {
            let layout = FileLayout::plain(table.columns.clone(), table.format.clone());
            groups.push(FileGroup { layout: layout.into(), files: vec![] });
        }
        Ok(groups)
    }

    pub fn bytes(&self, selection: &Selection) -> Result<u64> {
        if let Some(&known) = selection.bytes.get() {
            return Ok(known);
        }
        let bytes = total_bytes(&self.files(&selection.table, &selection.partitions)?);
        Ok(*selection.bytes.get_or_init(|| bytes))
    }
}

pub fn total_bytes(groups: &[FileGroup]) -> u64 {
    groups.iter().flat_map(|group| &group.files).map(|file| file.bytes).sum()
}

pub fn file_scan(table: &Table, layout: &FileLayout, files: Vec<DataFile>, projection: Vec<ScanColumn>) -> FileScan {
    FileScan {
        name: table.full_name(),
        format: layout.format.clone(),
        stored_columns: layout.columns.clone(),
        aliases: layout.aliases.clone(),
        partition_columns: table.partition_columns.clone(),
        projection,
        files,
    }
}

/// The values that a column must be among for `condition` to hold, if it spells them out.
fn allowed_values(condition: &Expr, column: usize) -> Option<Vec<Value>> {
    let listed = |tested: &Expr, items: &[Expr]| {
        let constant = |item: &Expr| match &item.op {
            Op::Literal(value) => Some(value.clone()),
            _ => None,
        };
        items.iter().map(constant).collect::<Option<Vec<_>>>().filter(|_| tested.op == Op::Column(column))
    };
    let mut of_terms = condition.args.iter().map(|term| allowed_values(term, column));
    match (&condition.op, &condition.args[..]) {
        (Op::And, _) => of_terms.find_map(|values| values),
        (Op::Or, _) => of_terms.collect::<Option<Vec<_>>>().map(|lists| lists.concat()),
        (Op::Call(name), [a, b]) if name == "=" => listed(a, from_ref(b)).or_else(|| listed(b, from_ref(a))),
        (Op::Call(name), [tested, items @ ..]) if name == "in" => listed(tested, items),
        _ => None,
    }
}

/// What `terms` ask of the partition columns, which it reads by position.
fn partition_condition(scan: &Scan, terms: &mut Vec<Expr>) -> Expr {
    if scan.table.partition_columns.is_empty() {
        return Expr::boolean(true);
    }
    let position =
        |&(id, column)| if let ScanColumn::Partition(position) = column { Some((id, position)) } else { None };
    let positions: HashMap<_, _> = scan.columns.iter().filter_map(position).collect();
    let columns: ColumnSet = positions.keys().copied().collect();
    let mut own = terms.extract_if(.., |term| reads_only(term, &columns) && is_movable(term)).collect_vec();
    own.extend(terms.iter().filter_map(|term| implied_over(term, &columns)));
    let mut condition = Expr::and(own);
    condition.renumber(&mut |id| positions[&id]);
    condition
}
