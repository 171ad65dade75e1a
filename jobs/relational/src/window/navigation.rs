//! The functions that give another row's value.

use arrow_buffer::BooleanBuffer;
use mr_core::{DataType, Result, Value, column};
use mr_expr::{Arguments, FunctionDoc};

use super::frame::Frames;
use super::function::{Computation, PlacedCall, WindowFunction};
use super::segment::{Segment, Span};

pub(super) const FUNCTIONS: &[WindowFunction] = &[
    WindowFunction {
        doc: FunctionDoc {
            names: &["lead"],
            signature: "lead(value[, offset[, default]]) OVER (...)",
            description: "The value `offset` rows later, by default 1. Past the partition's end it is `default` or NULL.",
            examples: &[("select lead(x) over (order by x) from (select explode(array(5, 7)) x) t", "7\nNULL")],
        },
        resolve: resolve_shift,
        start: |call, _| Ok(shift(call, 1)),
    },
    WindowFunction {
        doc: FunctionDoc {
            names: &["lag"],
            signature: "lag(value[, offset[, default]]) OVER (...)",
            description: "The value `offset` rows earlier, by default 1. Before the partition's start it is `default` \
                          or NULL.",
            examples: &[("select lag(x, 1, 0) over (order by x) from (select explode(array(5, 7)) x) t", "0\n5")],
        },
        resolve: resolve_shift,
        start: |call, _| Ok(shift(call, -1)),
    },
    WindowFunction {
        doc: FunctionDoc {
            names: &["first_value"],
            signature: "first_value(value[, skip_nulls]) OVER (...)",
            description: "The first value in the frame, or with `skip_nulls` the first that is not NULL.",
            examples: &[(
                "select first_value(x, true) over (order by x) from (select explode(array(null, 5, 7)) x) t",
                "NULL\n5\n5",
            )],
        },
        resolve: resolve_edge,
        start: |call, segment| match valid_rows(call, segment)? {
            None => Ok(at_edge(call, |frame| frame.rows().next())),
            Some(valid) => Ok(at_edge(call, first_valid(valid))),
        },
    },
    WindowFunction {
        doc: FunctionDoc {
            names: &["last_value"],
            signature: "last_value(value[, skip_nulls]) OVER (...)",
            description: "The last value in the frame, or with `skip_nulls` the last that is not NULL. The default \
                          frame ends at the last row that ties with this one.",
            examples: &[(
                "select last_value(x, true) over (order by x desc) from (select explode(array(null, 5, 7)) x) t",
                "7\n5\n5",
            )],
        },
        resolve: resolve_edge,
        start: |call, segment| match valid_rows(call, segment)? {
            None => Ok(at_edge(call, |frame| frame.rows().next_back())),
            Some(valid) => Ok(at_edge(call, last_valid(valid))),
        },
    },
];

pub(super) fn can_ignore_nulls(name: &str) -> bool {
    matches!(name, "first_value" | "last_value")
}

fn resolve_shift(args: &mut Arguments) -> Result<DataType> {
    args.arity(1..=3)?;
    let data_type = args.data_type(0).clone();
    if args.count() > 1 {
        args.integer(1, 0)?;
    }
    if args.count() > 2 {
        args.convert(2, &data_type)?;
    }
    Ok(data_type)
}

fn shift(placed: &PlacedCall, direction: isize) -> Computation {
    let offset = direction * placed.call.parameters.first().and_then(Value::as_int).unwrap_or(1) as isize;
    let (value, default) = (placed.args[0], placed.args.get(1).copied());
    Box::new(move |segment, block| {
        let sources = block.rows.rows().zip(block.partitions());
        let sources =
            sources.map(|(row, partition)| row.checked_add_signed(offset).filter(|&at| partition.contains(at)));
        let values = segment.gather(value, sources.clone())?;
        let Some(default) = default else { return Ok(values) };
        let rows = segment.rows(block.rows)?;
        let picks: Vec<_> = sources.enumerate().map(|(row, source)| (usize::from(source.is_none()), row)).collect();
        column::interleave([&values, rows.column(default)], &picks)
    })
}

fn resolve_edge(args: &mut Arguments) -> Result<DataType> {
    args.arity(1..=2)?;
    if args.count() == 2 {
        if *args.data_type(1) != DataType::Boolean {
            return Err(args.wrong_type(1, "true or false"));
        }
        args.parameter(1, &DataType::Boolean)?;
    }
    Ok(args.data_type(0).clone())
}

/// Which rows have a value, if the call skips the others.
fn valid_rows(placed: &PlacedCall, segment: &mut Segment) -> Result<Option<BooleanBuffer>> {
    let skips = placed.call.ignore_nulls || placed.call.parameters == [Value::Bool(true)];
    skips.then(|| segment.valid_rows(placed.args[0])).transpose()
}

fn at_edge(placed: &PlacedCall, mut choose: impl FnMut(Span) -> Option<usize> + 'static) -> Computation {
    let (value, mut frames) = (placed.args[0], Frames::new(placed));
    Box::new(move |segment, block| {
        let frames = frames.next(segment, block)?;
        segment.gather(value, frames.into_iter().map(&mut choose))
    })
}

/// Frames only move forwards, so this and [`last_valid`] look at each row once.
fn first_valid(valid: BooleanBuffer) -> impl FnMut(Span) -> Option<usize> {
    let mut row = 0;
    move |frame| {
        row = row.max(frame.start);
        while row < frame.end && !valid.value(row) {
            row += 1;
        }
        frame.contains(row).then_some(row)
    }
}

fn last_valid(valid: BooleanBuffer) -> impl FnMut(Span) -> Option<usize> {
    let (mut seen, mut last) = (0, None);
    move |frame| {
        last = (seen..frame.end).rfind(|&row| valid.value(row)).or(last);
        seen = frame.end;
        last.filter(|&row| frame.contains(row))
    }
}
