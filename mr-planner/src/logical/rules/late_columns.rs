//! `SELECT * … ORDER BY x LIMIT 10` needs most of its columns for ten rows only, but a scan learns which rows only as it
//! goes, and by then has decoded pages of every column for many others. So a first scan of just the deciding columns
//! finds the places of the top rows, and a semi join on those places filters the full scan.
//!
//! The filters, the sort and the limit stay above that join, so it is enough that the top rows are among those it keeps.

use std::collections::HashMap;

use mr_core::scan::ScanColumn;
use mr_core::settings::{DISTORT_STATISTICS, LATE_COLUMNS_FROM};
use mr_core::{DataType, Result};
use mr_expr::Expr;
use mr_relational::join::MAX_LISTED_ROWS;

use crate::context::Context;
use crate::estimate::Surveyor;
use crate::logical::{ColumnId, ColumnSet, Columns, JoinKind, Node, Plan, Scan, Statement};
use crate::tables::total_bytes;

/// The first scan is wasted if few rows pass the filters anyway. With so many other columns for each that it reads, that
/// is a small loss.
const LEAST_LATE_COLUMNS: usize = 4;

/// Where a row is, which is the same on every read of a columnar file.
const PLACE: [(&str, DataType, ScanColumn); 2] = [
    ("input__file__name", DataType::String, ScanColumn::FileName),
    ("block__offset__inside__file", DataType::BigInt, ScanColumn::Offset),
];

type Place = [ColumnId; 2];

pub fn apply(statement: &mut Statement, context: &mut Context) -> Result<()> {
    let (mut columns, mut outcome) = (std::mem::take(&mut statement.columns), Ok(()));
    for plan in statement.plans_mut() {
        plan.visit_mut(&mut |plan| outcome = outcome.clone().and_then(|()| read_late(plan, &mut columns, context)));
    }
    statement.columns = columns;
    if statement.has_joins() && !context.has_joins {
        context.has_joins = true;
        context.surveyor = Surveyor::new(statement, context.settings.get(&DISTORT_STATISTICS));
    }
    outcome
}

fn read_late(plan: &mut Plan, columns: &mut Columns, context: &Context) -> Result<()> {
    let Node::Limit { offset, rows } = plan.node else { return Ok(()) };
    let (rows, mut sort) = (offset.saturating_add(rows), &mut plan.inputs[0]);
    while let Node::Project(_) = sort.node {
        sort = &mut sort.inputs[0];
    }
    // A scan skips row groups by their places only while those are listed.
    let (Node::Sort(order), true) = (&sort.node, rows <= MAX_LISTED_ROWS as u64) else { return Ok(()) };
    let mut deciding = ColumnSet::from_iter(order.iter().flat_map(|(key, _)| key.columns()));
    if !order.iter().all(|(key, _)| key.is_deterministic()) || !pays(&sort.inputs[0], &mut deciding, context)? {
        return Ok(());
    }
    let mut copier = Copier { deciding, copies: HashMap::new(), columns };
    let (first_scan, place) = copier.copy(&sort.inputs[0]);
    let order = order.iter().map(|(key, order)| (copier.expr(key), *order)).collect();
    let top = first_scan.then(Node::Sort(order)).then(Node::Limit { offset: 0, rows });
    keep_only(&mut sort.inputs[0], top.then(Node::Project(columns.passed(place))), place, columns);
    Ok(())
}

/// Whether `plan` selects from a large columnar table, mostly columns that decide nothing. Adds to `deciding` those
/// that its filters read, and those that the others are made from.
fn pays(plan: &Plan, deciding: &mut ColumnSet, context: &Context) -> Result<bool> {
    match &plan.node {
        Node::Filter(predicate) if predicate.is_deterministic() => deciding.extend(predicate.columns()),
        Node::Project(items) if items.iter().all(|(_, expr)| expr.is_deterministic()) => {
            let read = items.iter().filter(|(id, _)| deciding.contains(id)).flat_map(|(_, expr)| expr.columns());
            deciding.extend(Vec::from_iter(read));
        }
        Node::Scan(_) => {}
        _ => return Ok(false),
    }
    let Some((scan, mut terms)) = plan.as_filtered_scan() else { return pays(&plan.inputs[0], deciding, context) };
    let stored = scan.columns.iter().filter(|(_, column)| matches!(column, ScanColumn::Stored(_)));
    let (early, late): (Vec<_>, Vec<_>) = stored.map(|(id, _)| *id).partition(|id| deciding.contains(id));
    let least_bytes = context.settings.get(&LATE_COLUMNS_FROM).0;
    if least_bytes == 0 || scan.sample.is_some() || late.len() < LEAST_LATE_COLUMNS * early.len().max(1) {
        return Ok(false);
    }
    let groups = context.tables.files(&scan.table, &context.tables.select(scan, &mut terms)?.partitions)?;
    let is_columnar = groups.iter().all(|group| matches!(group.layout.format.name.as_str(), "orc" | "parquet"));
    Ok(is_columnar && total_bytes(&groups) >= least_bytes)
}

/// Copies a selection from a table with just its deciding columns, under new ids.
struct Copier<'c> {
    deciding: ColumnSet,
    copies: HashMap<ColumnId, ColumnId>,
    columns: &'c mut Columns,
}

impl Copier<'_> {
    /// The copy also puts out each row's place.
    fn copy(&mut self, plan: &Plan) -> (Plan, Place) {
        if let Node::Scan(scan) = &plan.node {
            let columns = scan.columns.iter().filter_map(|&(id, column)| Some((self.id(id)?, column))).collect();
            let mut scan = Scan { columns, ..scan.clone() };
            let place = add_place(&mut scan, self.columns);
            return (Plan::leaf(Node::Scan(scan)), place);
        }
        let (input, place) = self.copy(&plan.inputs[0]);
        let node = match &plan.node {
            Node::Filter(predicate) => Node::Filter(self.expr(predicate)),
            Node::Project(items) => {
                let mut items =
                    Vec::from_iter(items.iter().filter_map(|(id, expr)| Some((self.id(*id)?, self.expr(expr)))));
                items.retain(|(id, _)| !place.contains(id));
                Node::Project([items, self.columns.passed(place)].concat())
            }
            _ => unreachable!("only filters and projections lie above the scan"),
        };
        (input.then(node), place)
    }

    /// Nothing unless the column is a deciding one.
    fn id(&mut self, id: ColumnId) -> Option<ColumnId> {
        self.deciding.contains(&id).then(|| *self.copies.entry(id).or_insert_with(|| self.columns.add_like(id)))
    }

    fn expr(&self, expr: &Expr) -> Expr {
        let mut copy = expr.clone();
        copy.renumber(&mut |id| self.copies[&id]);
        copy
    }
}

fn add_place(scan: &mut Scan, columns: &mut Columns) -> Place {
    PLACE.map(|(name, data_type, column)| {
        scan.columns.iter().find(|(_, own)| *own == column).map(|(id, _)| *id).unwrap_or_else(|| {
            let id = columns.add(name, data_type);
            scan.columns.push((id, column));
            id
        })
    })
}

/// Joins the filtered scan below `plan` with `top`, which has the `wanted` places.
fn keep_only(plan: &mut Plan, top: Plan, wanted: Place, columns: &mut Columns) {
    if plan.as_filtered_scan().is_none() {
        return keep_only(&mut plan.inputs[0], top, wanted, columns);
    }
    let output = plan.output();
    let bottom = if plan.inputs.is_empty() { &mut *plan } else { &mut plan.inputs[0] };
    let Node::Scan(scan) = &mut bottom.node else { unreachable!("it is a filtered scan") };
    let pairs = add_place(scan, columns).into_iter().zip(wanted);
    let on = pairs.map(|(a, b)| mr_expr::call("=", columns.exprs(&[a, b])).expect("they have one type")).collect();
    plan.rewrite(|rows| rows.join(top, JoinKind::Semi, on).then(Node::Project(columns.passed(output))));
}
