//! Turns a closure on plain values into a loop over a batch.
//!
//! |Rust|HiveQL|
//! |---|---|
//! |`bool`, `i32`, `i64`, `f64`|BOOLEAN, INT, BIGINT, DOUBLE|
//! |`&[u8]`, [`Binary`]|STRING, BINARY|
//! |[`Date`], [`Timestamp`]|DATE, TIMESTAMP|
//! |`i128`|The unscaled value of a DECIMAL, whose type a resolve step gives. See [`in_128_bits`]|
//! |`Option<T>`|As a parameter, the closure sees NULL. As a result, `None` is NULL|
//! |`Result<T>`|An error stops the query|
//!
//! A closure that returns `&[u8]` takes a string first, and what it returns of that string is not copied.
//!
//! A closure that makes a new string takes an untyped first parameter, the `&mut Vec<u8>` to append it to. That
//! buffer already holds other rows. It returns nothing, `Option<()>`, `Result<()>` or `Result<Option<()>>`.
//!
//! Each closure is compiled into one loop, in which a constant is a column read at row 0.

use std::convert::identity;

use arrow_array::Array;
use arrow_buffer::{BooleanBufferBuilder, OffsetBuffer};
use mr_core::column::{self, BooleanBuffer, BytesBuilder, NullBuffer, PartBuilder};
use mr_core::{Column, ColumnExt, DataType, Error, Layout, Result};

use super::args::nulls_of;
use super::{Args, Kernel, Operand};
use crate::Expr;

/// As long as a line of text may be. It stops calls such as `hex(hex(…))`, each of which doubles a value.
const MAX_VALUE_BYTES: usize = 256 << 20;

/// A [`Kernel`] from a closure on plain values, which may own and change state. See [the module](self).
#[macro_export]
macro_rules! kernel {
    (|| -> $result:ty $body:block) => {
        $crate::kernel!(@boxed args [] |skipped| {
            $crate::declare::rows::collect(args, skipped, |_| -> $result { $body })
        })
    };
    (|$($name:ident: $type:ty),*| -> $result:ty $body:block) => {
        $crate::kernel!(@boxed args [$($name: $type),*] |skipped| {
            $crate::declare::rows::collect(args, skipped, |_row| -> $result {
                $(let $name: $type = $name(_row);)*
                $body
            })
        })
    };
    (|$out:ident $(, $name:ident: $type:ty)*| $(-> $result:ty)? $body:block) => {
        $crate::kernel!(@boxed args [$($name: $type),*] |skipped| {
            $crate::declare::rows::write(args, skipped, |_row, $out: &mut Vec<u8>| $(-> $result)? {
                $(let $name: $type = $name(_row);)*
                $body
            })
        })
    };
    (@boxed $args:ident [$($name:ident: $type:ty),*] |$skipped:ident| $run:block) => {
        Box::new(move |$args: &$crate::declare::Args| {
            let sees_null = [$(<$type as $crate::declare::rows::Argument>::SEES_NULL),*];
            let $skipped = $crate::declare::rows::skipped_rows($args, &sees_null);
            let mut _operands = $args.operands.iter();
            $(
                let operand = _operands.next().expect("resolving checks the arguments");
                let $name = <$type as $crate::declare::rows::Argument>::reader(operand);
            )*
            $run
        }) as $crate::declare::Kernel
    };
}

/// A [`RowFunction`] from a closure on plain values. See [the module](self).
#[macro_export]
macro_rules! rows {
    (|$($name:ident: $type:ty),*| -> $result:ty $body:block) => {
        $crate::rows!(@new [$($type),*] $result, $crate::kernel!(|$($name: $type),*| -> $result $body))
    };
    (|$out:ident $(, $name:ident: $type:ty)*| -> $result:ty $body:block) => {
        $crate::rows!(@new [$($type),*] $result, $crate::kernel!(|$out $(, $name: $type)*| -> $result $body))
    };
    (|$out:ident $(, $name:ident: $type:ty)*| $body:block) => {
        $crate::rows!(@new [$($type),*] (), $crate::kernel!(|$out $(, $name: $type)*| $body))
    };
    (@new [$($type:ty),*] $result:ty, $kernel:expr) => {{
        use $crate::declare::rows::{Argument, Returned, RowFunction, Typed};
        RowFunction {
            parameters: vec![$(<$type as Typed>::TYPE),*],
            result: <<$result as Returned>::Value as Typed>::TYPE,
            sees_nulls: [$(<$type as Argument>::SEES_NULL),*].contains(&true),
            can_fail: <$result as Returned>::CAN_FAIL,
            kernel: Box::new(move || $kernel),
        }
    }};
}

/// What [`rows!`] makes of a closure.
pub struct RowFunction {
    pub parameters: Vec<DataType>,
    pub result: DataType,
    pub sees_nulls: bool,
    pub can_fail: bool,
    pub kernel: Box<dyn Fn() -> Kernel + Send + Sync>,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Binary<'a>(pub &'a [u8]);

/// Days since 1970-01-01.
#[derive(Clone, Copy, Debug, Default)]
pub struct Date(pub i64);

/// Nanoseconds since 1970-01-01 00:00:00.
#[derive(Clone, Copy, Debug, Default)]
pub struct Timestamp(pub i128);

/// A Rust type that stands for one of Hive's.
pub trait Typed {
    const TYPE: DataType;
}

/// The type of a closure's parameter.
pub trait Argument<'a>: Typed + Sized {
    const SEES_NULL: bool = false;

    /// Gives the value in a row of the batch.
    fn reader(operand: &'a Operand) -> impl Fn(usize) -> Self;
}

/// A value that a column can be made of.
pub trait Element: Default {
    fn column(args: &Args, value: impl FnMut(usize) -> Self) -> Column;
}

/// The type of a closure's result.
pub trait Returned {
    type Value: Typed;
    const CAN_FAIL: bool = false;

    fn into_value(self) -> Result<Option<Self::Value>>;
}

macro_rules! plain_output {
    ($type:ty, $data_type:expr) => {
        impl<'a> Typed for $type {
            const TYPE: DataType = $data_type;
        }

        impl<'a> Returned for $type {
            type Value = Self;

            #[inline(always)]
            fn into_value(self) -> Result<Option<Self>> {
                Ok(Some(self))
            }
        }
    };
}

macro_rules! fixed_width {
    ($type:ty, $data_type:expr, $layout:ident, $from_stored:expr, $to_stored:expr) => {
        plain_output!($type, $data_type);

        impl<'a> Argument<'a> for $type {
            #[inline]
            fn reader(operand: &'a Operand) -> impl Fn(usize) -> Self {
                let (values, mask) = (&operand.column.$layout().values()[..], operand.row_mask());
                move |row| $from_stored(values[row & mask])
            }
        }

        impl Element for $type {
            #[inline]
            fn column(args: &Args, value: impl FnMut(usize) -> Self) -> Column {
                column::$layout((0..args.rows).map(value).map($to_stored).collect(), None)
            }
        }
    };
}

macro_rules! bytes {
    ($type:ty, $data_type:expr, $from_stored:expr, $to_stored:expr) => {
        plain_output!($type, $data_type);

        impl<'a> Argument<'a> for $type {
            #[inline]
            fn reader(operand: &'a Operand) -> impl Fn(usize) -> Self {
                let (values, mask) = (operand.column.bytes(), operand.row_mask());
                move |row| $from_stored(values.value(row & mask))
            }
        }

        impl<'a> Element for $type {
            #[inline]
            fn column(args: &Args, value: impl FnMut(usize) -> Self) -> Column {
                let (mut strings, mask) = (PartBuilder::new(args[0].column.bytes(), args.rows), args[0].row_mask());
                let parts = (0..args.rows).map(value).map($to_stored);
                parts.enumerate().for_each(|(row, part)| strings.push(row & mask, part));
                strings.finish()
            }
        }
    };
}

fixed_width!(i32, DataType::Int, ints, |value| value as i32, i64::from);
fixed_width!(i64, DataType::BigInt, ints, identity, identity);
fixed_width!(f64, DataType::Double, floats, identity, identity);
fixed_width!(i128, DataType::Decimal { precision: 38, scale: 0 }, wides, identity, identity);
fixed_width!(Date, DataType::Date, ints, Date, |date| date.0);
fixed_width!(Timestamp, DataType::Timestamp, wides, Timestamp, |timestamp| timestamp.0);
bytes!(&'a [u8], DataType::String, identity, identity);
bytes!(Binary<'a>, DataType::Binary, Binary, |binary| binary.0);
plain_output!(bool, DataType::Boolean);
// What a closure returns when it has appended a string.
plain_output!((), DataType::String);

impl<'a> Argument<'a> for bool {
    #[inline]
    fn reader(operand: &'a Operand) -> impl Fn(usize) -> Self {
        let (values, mask) = (operand.column.bools().values(), operand.row_mask());
        move |row| values.value(row & mask)
    }
}

impl Element for bool {
    #[inline]
    fn column(args: &Args, value: impl FnMut(usize) -> Self) -> Column {
        column::bools(BooleanBuffer::collect_bool(args.rows, value), None)
    }
}

impl<T: Typed> Typed for Option<T> {
    const TYPE: DataType = T::TYPE;
}

impl<'a, T: Argument<'a>> Argument<'a> for Option<T> {
    const SEES_NULL: bool = true;

    #[inline]
    fn reader(operand: &'a Operand) -> impl Fn(usize) -> Self {
        let (read, nulls, mask) = (T::reader(operand), operand.column.nulls(), operand.row_mask());
        move |row| nulls.is_none_or(|nulls| nulls.is_valid(row & mask)).then(|| read(row))
    }
}

impl<T: Returned> Returned for Option<T> {
    type Value = T::Value;
    const CAN_FAIL: bool = T::CAN_FAIL;

    #[inline(always)]
    fn into_value(self) -> Result<Option<T::Value>> {
        self.map_or(Ok(None), T::into_value)
    }
}

impl<T: Returned> Returned for Result<T> {
    type Value = T::Value;
    const CAN_FAIL: bool = true;

    #[inline(always)]
    fn into_value(self) -> Result<Option<T::Value>> {
        self?.into_value()
    }
}

/// Lets a `kernel` that takes and gives every DECIMAL as an `i128` compute a `call` with decimals of either width.
pub fn in_128_bits(call: &Expr, mut kernel: Kernel) -> Kernel {
    let is_decimal: Vec<_> = call.args.iter().map(|arg| arg.data_type.is_decimal()).collect();
    let result_layout = call.data_type.is_decimal().then(|| call.data_type.layout());
    Box::new(move |args| {
        let mut operands = args.operands.to_vec();
        for (operand, _) in operands.iter_mut().zip(&is_decimal).filter(|(_, is_decimal)| **is_decimal) {
            operand.column = column::with_width(&operand.column, Layout::Wide);
        }
        let result = kernel(&Args { operands: &operands, ..*args })?;
        Ok(result_layout.map(|layout| column::with_width(&result, layout)).unwrap_or(result))
    })
}

/// The rows that are NULL without a call, because an argument is and its parameter does not see NULL.
pub fn skipped_rows(args: &Args, sees_null: &[bool]) -> Option<NullBuffer> {
    let blind = args.operands.iter().zip(sees_null).filter(|(_, sees_null)| !**sees_null);
    nulls_of(blind.map(|(operand, _)| operand), args.rows)
}

/// Computes each row that is not `skipped`.
#[inline]
pub fn collect<R>(args: &Args, skipped: Option<NullBuffer>, mut compute: impl FnMut(usize) -> R) -> Result<Column>
where
    R: Returned<Value: Element>,
{
    let (mut lost, mut failure) = (LostRows::new(args.rows), None);
    let values = R::Value::column(args, |row| {
        if skipped.as_ref().is_some_and(|skipped| skipped.is_null(row)) {
            return R::Value::default();
        }
        // The loop has no early exit, which keeps it tight; only the first error is kept.
        let value = compute(row).into_value().unwrap_or_else(|error| {
            failure.get_or_insert((row, error));
            None
        });
        value.unwrap_or_else(|| lost.add(row))
    });
    match failure {
        Some((row, error)) => Err(args.failure(row, error)),
        None => Ok(column::with_nulls(&values, lost.and(skipped.as_ref()).as_ref())),
    }
}

/// Has `write` append the string of each row that is not `skipped`.
#[inline]
pub fn write<R: Returned<Value = ()>>(
    args: &Args,
    skipped: Option<NullBuffer>,
    mut write: impl FnMut(usize, &mut Vec<u8>) -> R,
) -> Result<Column> {
    let mut strings = BytesBuilder::with_capacity(args.rows);
    for row in 0..args.rows {
        let mut outcome = Ok(None);
        strings.push_with(|out| {
            if skipped.as_ref().is_none_or(|skipped| skipped.is_valid(row)) {
                let start = out.len();
                outcome = write(row, out).into_value();
                if out.len() - start > MAX_VALUE_BYTES {
                    outcome = Err(Error::data(format!("the result is longer than {} MiB", MAX_VALUE_BYTES >> 20)));
                }
            }
            matches!(outcome, Ok(Some(())))
        });
        outcome.map_err(|error| args.failure(row, error))?;
    }
    Ok(strings.finish())
}

/// Has `split` add the items of each row that is not `skipped`, and say how many it added. Returns the lists' bounds.
pub fn lists(
    args: &Args,
    skipped: Option<&NullBuffer>,
    mut split: impl FnMut(usize) -> Result<usize>,
) -> Result<OffsetBuffer<i32>> {
    let mut lengths = vec![0; args.rows];
    for row in (0..args.rows).filter(|&row| skipped.is_none_or(|skipped| skipped.is_valid(row))) {
        lengths[row] = split(row).map_err(|error| args.failure(row, error))?;
    }
    Ok(OffsetBuffer::from_lengths(lengths))
}

/// The rows that a computation turned into NULL. It costs nothing until there is one.
pub(crate) struct LostRows {
    rows: usize,
    valid: Option<BooleanBufferBuilder>,
}

impl LostRows {
    pub fn new(rows: usize) -> Self {
        Self { rows, valid: None }
    }

    /// Returns a filler for the row's slot.
    #[inline]
    pub fn add<T: Default>(&mut self, row: usize) -> T {
        self.clear(row);
        T::default()
    }

    #[inline(never)]
    fn clear(&mut self, row: usize) {
        let all_valid = || {
            let mut valid = BooleanBufferBuilder::new(self.rows);
            valid.append_n(self.rows, true);
            valid
        };
        self.valid.get_or_insert_with(all_valid).set_bit(row, false);
    }

    /// These rows and the `nulls` together.
    pub fn and(self, nulls: Option<&NullBuffer>) -> Option<NullBuffer> {
        NullBuffer::union(self.valid.map(|mut valid| NullBuffer::new(valid.finish())).as_ref(), nulls)
    }
}
