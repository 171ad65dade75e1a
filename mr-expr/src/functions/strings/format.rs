//! Numbers and other values laid out by a pattern.

use arrow_array::Array;
use mr_core::DataType::{self, *};
use mr_core::{ColumnExt, Error, Result};
use mr_java::decimal_format::DecimalFormat;
use mr_java::printf::{Argument, Format};

use super::padded;
use crate::Expr;
use crate::declare::{Args, Call, Compiled, Kernel, Operand, Registry, rows};
use crate::functions::arithmetic::coerce_to_number;
use crate::functions::{bad_pattern, bad_value};

pub fn declare(registry: &mut Registry) {
    registry
        .add(&["printf"], "printf(format, a, …)", "The arguments laid out as Java's `String.format` does.")
        .examples(&[
            ("printf('%s has %03d, %.1f%%', 'hive', 7, 99.25)", "hive has 007, 99.3%"),
            ("printf('%s', binary('hi!'))", "68 69 21"),
        ])
        .sees_nulls()
        .can_fail_unless_literal()
        .resolve(resolve_printf)
        .prepare(prepare_printf);
    registry
        .add(
            &["format_number"],
            "format_number(n, places)",
            "`n` with commas between thousands, rounded half to even. `places` may also be a pattern for Java's \
             `DecimalFormat`.",
        )
        .examples(&[("format_number(1234567.125, 2)", "1,234,567.12"), ("format_number(0.256, '0.0%')", "25.6%")])
        .can_fail_unless_literal()
        .resolve(|mut call| {
            call.arity(2..=2)?;
            coerce_to_number(&mut call, 0)?;
            call.coerce(1, if call.data_type(1).is_text() { &String } else { &Int })?;
            call.returns(String)
        })
        .prepare(prepare_format_number);
}

fn resolve_printf(mut printf: Call) -> Result<Expr> {
    printf.arity(1..)?;
    printf.coerce(0, &String)?;
    for position in 1..printf.args.len() {
        match *printf.data_type(position) {
            Boolean | TinyInt | SmallInt | Int | BigInt | Float | Double => {}
            Decimal { .. } => printf.coerce(position, &Double)?,
            Binary => printf.change(position, spaced_hex)?,
            Char(_) => printf.change(position, padded)?,
            _ => printf.coerce(position, &String)?,
        }
    }
    printf.returns(String)
}

/// How Hadoop prints bytes.
fn spaced_hex(bytes: Expr) -> Result<Expr> {
    let digits = crate::call("lower", vec![crate::call("hex", vec![bytes])?])?;
    let [pair, spaced] = ["(..)(?=.)", "$1 "].map(|text| Expr::literal(text.into(), String));
    crate::call("regexp_replace", vec![digits, pair, spaced])
}

fn prepare_printf(call: &Expr) -> Result<Kernel> {
    let mut format = Compiled::new(&call.args[0], |source| Format::new(source).map_err(bad_pattern))?;
    let types: Vec<_> = call.args[1..].iter().map(|arg| arg.data_type.clone()).collect();
    Ok(Box::new(move |args| {
        let (sources, mut values) = (args.strings(0), vec![]);
        rows::write(args, args[0].nulls(args.rows), |row, out| {
            values.clear();
            values.extend(args.operands[1..].iter().zip(&types).map(|(arg, data_type)| argument(arg, data_type, row)));
            format.get(sources(row))?.write(&values, out).map_err(bad_value)
        })
    }))
}

fn argument<'a>(operand: &'a Operand, data_type: &DataType, row: usize) -> Argument<'a> {
    let (column, row) = (&operand.column, row & operand.row_mask());
    match data_type {
        _ if column.is_null(row) => Argument::Null,
        Boolean => Argument::Boolean(column.bools().value(row)),
        TinyInt => Argument::Byte(column.ints().value(row) as i8),
        SmallInt => Argument::Short(column.ints().value(row) as i16),
        Int => Argument::Int(column.ints().value(row) as i32),
        BigInt => Argument::Long(column.ints().value(row)),
        Float => Argument::Float(column.floats().value(row) as f32),
        Double => Argument::Double(column.floats().value(row)),
        _ => Argument::Text(column.bytes().value(row)),
    }
}

fn prepare_format_number(call: &Expr) -> Result<Kernel> {
    let data_type = call.args[0].data_type.clone();
    if call.args[1].data_type == String {
        let compile =
            |source: &[u8]| DecimalFormat::new(&std::string::String::from_utf8_lossy(source)).map_err(bad_pattern);
        let mut format = Compiled::new(&call.args[1], compile)?;
        return Ok(Box::new(move |args| {
            let sources = args.strings(1);
            rows::write(args, args.nulls(), |row, out| {
                format.get(sources(row)).map(|format| write_number(format, args, &data_type, row, out))
            })
        }));
    }
    let (mut last_places, mut format) = (0, DecimalFormat::with_places(0));
    Ok(Box::new(move |args| {
        let (all_places, mask) = (args[1].column.ints(), args[1].row_mask());
        rows::write(args, args.nulls(), |row, out| -> Result<()> {
            let places = u32::try_from(all_places.value(row & mask));
            let places = places.map_err(|_| Error::data("the number of places must not be negative"))?;
            if places != last_places {
                (last_places, format) = (places, DecimalFormat::with_places(places));
            }
            write_number(&format, args, &data_type, row, out);
            Ok(())
        })
    }))
}

fn write_number(format: &DecimalFormat, args: &Args, data_type: &DataType, row: usize, out: &mut Vec<u8>) {
    let (numbers, row) = (&args[0].column, row & args[0].row_mask());
    match *data_type {
        Float | Double => format.format_double(numbers.floats().value(row), out),
        Decimal { scale, .. } => format.format_decimal(numbers.unscaled_at(row), scale.into(), out),
        _ => format.format_decimal(numbers.ints().value(row).into(), 0, out),
    }
}
