//! What a window step computes.

use mr_core::key::Order;
use mr_core::{DataType, Value};
use mr_expr::Expr;
use serde::{Deserialize, Serialize};

/// Calls that share one partitioning and order. The step adds a column for each.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct WindowSpec {
    pub partition_by: Vec<Expr>,
    pub order_by: Vec<(Expr, Order)>,
    pub calls: Vec<WindowCall>,
}

/// A window function such as `rank` or `lag`, or any aggregate.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct WindowCall {
    pub name: String,
    pub args: Vec<Expr>,
    /// The constant arguments, such as the offset of a `lag`. They are not among `args`.
    pub parameters: Vec<Value>,
    pub distinct: bool,
    pub ignore_nulls: bool,
    pub frame: Frame,
    pub data_type: DataType,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Frame {
    pub unit: FrameUnit,
    pub start: Bound,
    pub end: Bound,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum FrameUnit {
    Rows,
    Range,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Bound {
    /// The partition's edge on this side.
    Unbounded,
    /// This far from the current row: negative is PRECEDING, and 0 is CURRENT ROW.
    Offset(i64),
}
