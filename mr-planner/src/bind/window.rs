//! Window calls. Those with one partitioning and order share one node, and so one sort.

use std::collections::HashMap;

use mr_core::key::Order;
use mr_core::{Error, Result};
use mr_expr::Expr;
use mr_relational::window::{self, Bound, Frame, FrameUnit, WindowSpec};
use mr_syntax::ast::{self, FrameBound, FrameUnits, Ident};

use super::arrange::order;
use super::limits::check_height;
use super::names::Clause;
use super::{At, Binder, invalid};
use crate::logical::{ColumnId, Node, Plan};

/// The window calls of one SELECT.
#[derive(Default)]
pub(super) struct Windows {
    named: HashMap<String, ast::Window>,
    steps: Vec<Step>,
    /// For each column that stands in for a call, the step that computes it.
    step_of: HashMap<ColumnId, usize>,
    /// The window of the call whose arguments are being bound.
    enclosing: Option<Keys>,
    calls_seen: usize,
}

struct Step {
    spec: WindowSpec,
    columns: Vec<ColumnId>,
}

#[derive(Clone)]
struct Keys {
    partition_by: Vec<Expr>,
    order_by: Vec<(Expr, Order)>,
}

impl Windows {
    /// Takes in a WINDOW clause.
    pub fn name(&mut self, windows: &[(Ident, ast::Window)]) -> Result<()> {
        for (name, window) in windows {
            if self.named.insert(name.name.clone(), window.clone()).is_some() {
                return Err(invalid(format!("the window `{name}` is defined twice"), name.span));
            }
        }
        Ok(())
    }

    pub fn computes(&self, id: ColumnId) -> bool {
        self.step_of.contains_key(&id)
    }

    /// The number of the latest call, from 0, which Hive puts in the name of its column.
    pub fn last_number(&self) -> usize {
        self.calls_seen.saturating_sub(1)
    }

    pub fn exprs_mut(&mut self) -> impl Iterator<Item = &mut Expr> {
        self.steps.iter_mut().flat_map(|step| step.exprs_mut())
    }

    /// `window`, with the parts that it lacks taken from the named windows that it builds on.
    fn completed(&self, window: &ast::Window) -> Result<ast::Window> {
        let mut window = window.clone();
        for _ in 0..=self.named.len() {
            let Some(name) = window.base.take() else { return Ok(window) };
            let Some(base) = self.named.get(&name.name) else {
                return Err(
                    invalid(format!("unknown window `{name}`"), name.span).suggest(&name.name, self.named.keys())
                );
            };
            if window.partition_by.is_empty() {
                window.partition_by.clone_from(&base.partition_by);
            }
            if window.order_by.is_empty() {
                window.order_by.clone_from(&base.order_by);
            }
            window.frame = window.frame.or(base.frame);
            window.base.clone_from(&base.base);
        }
        Err(invalid("the named windows build on one another in a circle", window.span))
    }
}

impl Step {
    fn exprs_mut(&mut self) -> impl Iterator<Item = &mut Expr> {
        let WindowSpec { partition_by, order_by, calls } = &mut self.spec;
        let args = calls.iter_mut().flat_map(|call| &mut call.args);
        partition_by.iter_mut().chain(order_by.iter_mut().map(|(key, _)| key)).chain(args)
    }
}

impl Binder<'_> {
    pub(super) fn window_call(&mut self, call: &ast::Call, window: &ast::Window) -> Result<Expr> {
        let block = self.block();
        if !block.clause.allows_windows() {
            return Err(misplaced(&format!("`{}`", call.name), block.clause).at(call.name.span.range()));
        }
        let window = block.windows.completed(window)?;
        let keys = self.in_clause(Clause::WindowCall, |binder| {
            let partition_by = binder.exprs(&window.partition_by)?;
            let order_by = window.order_by.iter().map(|key| Ok((binder.expr(&key.expr)?, order(key))));
            Ok(Keys { partition_by, order_by: order_by.collect::<Result<_>>()? })
        })?;
        let frame = window.frame.map(|written| frame(written).at(written.span)).transpose()?;
        if frame.is_some_and(|frame| frame.measures_distance())
            && keys.order_by.iter().any(|(key, _)| key.data_type.is_text())
        {
            self.warn(
                "strings have no distance, so an offset in RANGE reaches only equal ones; CAST the ORDER BY value"
                    .into(),
            );
        }
        self.block().windows.calls_seen += 1;
        self.add_window_call(call, keys, frame)
    }

    /// In `sum(x - lag(x)) OVER w`, Hive lets `lag` go without OVER and gives it the window `w`.
    pub(super) fn window_call_without_over(&mut self, call: &ast::Call) -> Result<Expr> {
        let block = self.block();
        match block.windows.enclosing.clone() {
            Some(keys) if block.clause == Clause::WindowCall && matches!(call.name.name.as_str(), "lag" | "lead") => {
                self.add_window_call(call, keys, None)
            }
            _ => Err(invalid(format!("`{}` needs a window", call.name), call.name.span)
                .with_help("add OVER (PARTITION BY … ORDER BY …) after the call")),
        }
    }

    fn add_window_call(&mut self, call: &ast::Call, keys: Keys, frame: Option<Frame>) -> Result<Expr> {
        let outer = self.block().windows.enclosing.replace(keys.clone());
        let args = self.in_clause(Clause::WindowCall, |binder| binder.arguments(call));
        self.block().windows.enclosing = outer;
        let Keys { partition_by, order_by } = keys;
        let bound = window::call(&call.name.name, args?, call.distinct, call.ignore_nulls, frame, &order_by)
            .at(call.name.span)?;

        // A call that reads other calls must come in a later step than they do.
        let windows = &mut self.blocks.last_mut().expect("calls are bound inside a block").windows;
        let read =
            partition_by.iter().chain(order_by.iter().map(|(key, _)| key)).chain(&bound.args).flat_map(Expr::columns);
        let earliest = read.filter_map(|id| windows.step_of.get(&id)).max().map_or(0, |step| step + 1);
        let fits = |step: &Step| step.spec.partition_by == partition_by && step.spec.order_by == order_by;
        let number =
            windows.steps[earliest..].iter().position(fits).map_or(windows.steps.len(), |found| earliest + found);
        if number == windows.steps.len() {
            windows.steps.push(Step { spec: WindowSpec { partition_by, order_by, calls: vec![] }, columns: vec![] });
        }
        let step = &mut windows.steps[number];
        if let Some(same) = step.spec.calls.iter().position(|known| *known == bound) {
            return Ok(self.columns.expr(step.columns[same]));
        }
        let id = self.columns.add(&bound.name, bound.data_type.clone());
        step.spec.calls.push(bound);
        step.columns.push(id);
        windows.step_of.insert(id, number);
        Ok(self.columns.expr(id))
    }

    pub(super) fn add_windows(&mut self, mut plan: Plan, windows: Windows) -> Result<Plan> {
        for mut step in windows.steps {
            plan = self
                .attach_subqueries(plan, step.exprs_mut())?
                .then(Node::Window { spec: step.spec, columns: step.columns });
            check_height(&plan)?;
        }
        Ok(plan)
    }
}

pub(super) fn misplaced(what: &str, clause: Clause) -> Error {
    Error::invalid(format!("{what} is a window call, which cannot stand {}", clause.place()))
        .with_help("compute it in a subquery")
}

fn frame(frame: ast::Frame) -> Result<Frame> {
    if frame.start == FrameBound::UnboundedFollowing || frame.end == FrameBound::UnboundedPreceding {
        return Err(Error::invalid("a frame cannot start at UNBOUNDED FOLLOWING or end at UNBOUNDED PRECEDING"));
    }
    let distance = |distance: u64| i64::try_from(distance).unwrap_or(i64::MAX);
    let bound = |bound| match bound {
        FrameBound::UnboundedPreceding | FrameBound::UnboundedFollowing => Bound::Unbounded,
        FrameBound::Preceding(before) => Bound::Offset(-distance(before)),
        FrameBound::CurrentRow => Bound::Offset(0),
        FrameBound::Following(after) => Bound::Offset(distance(after)),
    };
    let unit = match frame.units {
        FrameUnits::Rows => FrameUnit::Rows,
        FrameUnits::Range => FrameUnit::Range,
    };
    Ok(Frame { unit, start: bound(frame.start), end: bound(frame.end) })
}
