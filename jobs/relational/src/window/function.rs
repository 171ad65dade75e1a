//! What a window function is, and how a call of one is checked.

use mr_core::key::Order;
use mr_core::{Column, DataType, Error, Result};
use mr_expr::{Arguments, Expr, FunctionDoc};

use super::frame::RangeKey;
use super::segment::{Block, Segment};
use super::{Bound, Frame, FrameUnit, WindowCall, aggregate, navigation, ranking};
use crate::aggregate::GroupMemory;

/// Makes one call's column for each block of one segment, in order.
pub(super) type Computation = Box<dyn FnMut(&mut Segment, &Block) -> Result<Column>>;

/// A call, and where its inputs are among a segment's columns.
pub(super) struct PlacedCall {
    pub call: WindowCall,
    pub args: Vec<usize>,
    pub range_key: Option<RangeKey>,
    pub memory: GroupMemory,
}

/// The one declaration of a function that exists only over windows.
pub(super) struct WindowFunction {
    pub doc: FunctionDoc,
    /// Checks and converts the arguments, takes out the constant ones, and gives the type of the result.
    pub resolve: fn(&mut Arguments) -> Result<DataType>,
    pub start: fn(&PlacedCall, &mut Segment) -> Result<Computation>,
}

fn all() -> impl Iterator<Item = &'static WindowFunction> {
    ranking::FUNCTIONS.iter().chain(navigation::FUNCTIONS)
}

fn find(name: &str) -> Option<&'static WindowFunction> {
    all().find(|function| function.doc.names[0].eq_ignore_ascii_case(name))
}

/// Each example is a whole query.
pub fn docs() -> impl Iterator<Item = &'static FunctionDoc> {
    all().map(|function| &function.doc)
}

/// Whether the function needs an OVER clause. Aggregates may have one too.
pub fn is_window_function(name: &str) -> bool {
    find(name).is_some()
}

/// Checks a call of a window function or an aggregate, and gives it Hive's default frame if it has none.
pub fn call(
    name: &str,
    args: Vec<Expr>,
    distinct: bool,
    ignore_nulls: bool,
    frame: Option<Frame>,
    order_by: &[(Expr, Order)],
) -> Result<WindowCall> {
    let frame = frame.unwrap_or(match order_by {
        [] => Frame { unit: FrameUnit::Rows, start: Bound::Unbounded, end: Bound::Unbounded },
        _ => Frame { unit: FrameUnit::Range, start: Bound::Unbounded, end: Bound::Offset(0) },
    });
    check_frame(frame, order_by)?;
    let name = name.to_ascii_lowercase();
    if ignore_nulls && !navigation::can_ignore_nulls(&name) {
        return Err(Error::invalid(format!("{name} does not take IGNORE NULLS")));
    }
    let Some(function) = find(&name) else {
        let mr_expr::AggregateCall { name, args, parameters, distinct, data_type } =
            mr_expr::aggregate::call(&name, args, distinct)?;
        return Ok(WindowCall { name, args, parameters, distinct, ignore_nulls, frame, data_type });
    };
    let mut args = Arguments::new(&function.doc, args);
    if distinct {
        return Err(args.error("does not take DISTINCT"));
    }
    let data_type = (function.resolve)(&mut args)?;
    let (args, parameters) = args.finish();
    Ok(WindowCall { name, args, parameters, distinct, ignore_nulls, frame, data_type })
}

fn check_frame(frame: Frame, order_by: &[(Expr, Order)]) -> Result<()> {
    if matches!((frame.start, frame.end), (Bound::Offset(start), Bound::Offset(end)) if start > end) {
        return Err(Error::invalid("this window frame starts after its end"));
    }
    if frame.measures_distance() && (order_by.len() > 1 || order_by.iter().any(|(key, _)| key.data_type.is_nested())) {
        return Err(Error::invalid("a RANGE frame with an offset needs one ORDER BY value, of a primitive type")
            .with_help("use ROWS to count rows instead"));
    }
    Ok(())
}

impl PlacedCall {
    pub fn start(&self, segment: &mut Segment) -> Result<Computation> {
        find(&self.call.name).map_or(aggregate::start as fn(&_, &mut _) -> _, |function| function.start)(self, segment)
    }
}
