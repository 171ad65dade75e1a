//! The Rust types of records, and the columns that hold them.

use std::cmp::Reverse;
use std::slice::Iter;
use std::sync::Arc;

use arrow_array::Array;
use arrow_array::builder::{BooleanBuilder, Float64Builder, Int64Builder};

use crate::column::{Bools, Bytes, BytesBuilder, Floats, Ints};
use crate::key::Order;
use crate::text::quote_for_message;
use crate::{Column, ColumnExt, DataType, Error, Field, Result};

/// A record as it is passed: `&str` for a `String`, `&[u8]` for a `Vec<u8>`, and numbers as they are.
pub type Ref<'a, R> = <R as Record>::Ref<'a>;

/// A type that can be a key, a value, or a job's input or output.
///
/// These are `String`, `Vec<u8>`, `i64`, `f64` and `bool`; an `Option` of one of them, for NULL; tuples of up to six
/// records, `()` included; and [`Reverse`], which sorts a record downwards.
pub trait Record: Sized + 'static {
    type Ref<'a>: Copy;
    type Reader;
    type Builder;

    /// Adds the type of each of the record's columns, and the direction in which it sorts.
    fn describe(columns: &mut Vec<(DataType, Order)>);

    /// Takes the record's columns from the front of `columns`.
    fn reader(columns: &mut Iter<Column>) -> Self::Reader;

    fn read(reader: &Self::Reader, row: usize) -> Result<Self::Ref<'_>>;

    fn builder() -> Self::Builder;

    /// Returns about how many bytes the record takes.
    fn push(builder: &mut Self::Builder, record: Self::Ref<'_>) -> usize;

    fn finish(builder: Self::Builder, columns: &mut Vec<Column>);

    fn owned(record: Self::Ref<'_>) -> Self;

    fn borrowed(&self) -> Self::Ref<'_>;
}

pub(super) fn describe<R: Record>() -> Vec<(DataType, Order)> {
    let mut columns = vec![];
    R::describe(&mut columns);
    columns
}

/// The columns of a record, named `field1`, `field2` and so on.
pub fn fields<R: Record>() -> Vec<Field> {
    describe::<R>()
        .into_iter()
        .zip(1..)
        .map(|((data_type, _), at)| Field::new(format!("field{at}"), data_type))
        .collect()
}

fn text(bytes: &[u8]) -> Result<&str> {
    str::from_utf8(bytes).map_err(|_| {
        Error::data(format!("{} is not UTF-8", quote_for_message(bytes)))
            .with_help("take it as a Vec<u8> instead of a String")
    })
}

#[cold]
fn unexpected_null(type_name: &str) -> Error {
    Error::data(format!("a field is missing, or is not a valid {type_name}"))
        .with_help(format!("take it as an Option<{type_name}>"))
}

/// What the builders of all layouts have in common.
trait Build<T> {
    fn add(&mut self, value: Option<T>) -> usize;
    fn column(self) -> Column;
}

impl<T: AsRef<[u8]>> Build<T> for BytesBuilder {
    #[inline]
    fn add(&mut self, value: Option<T>) -> usize {
        match &value {
            Some(value) => self.push(value.as_ref()),
            None => self.push_null(),
        }
        size_of::<u128>() + value.map_or(0, |value| value.as_ref().len())
    }

    fn column(self) -> Column {
        self.finish()
    }
}

macro_rules! fixed_width {
    ($($builder:ty: $type:ty),+) => {$(
        impl Build<$type> for $builder {
            #[inline]
            fn add(&mut self, value: Option<$type>) -> usize {
                self.append_option(value);
                size_of::<$type>()
            }

            fn column(mut self) -> Column {
                Arc::new(self.finish())
            }
        }
    )+};
}

fixed_width!(Int64Builder: i64, Float64Builder: f64, BooleanBuilder: bool);

/// Implements [`Record`] for a type of one column, and for its `Option`.
macro_rules! scalar {
    ($type:ty, $borrowed:ty, $data_type:ident, $reader:ty, $layout:ident, $builder:ty, $check:expr, $borrow:expr) => {
        impl Record for Option<$type> {
            type Ref<'a> = Option<$borrowed>;
            type Reader = $reader;
            type Builder = $builder;

            fn describe(columns: &mut Vec<(DataType, Order)>) {
                columns.push((DataType::$data_type, Order::ASCENDING));
            }

            fn reader(columns: &mut Iter<Column>) -> $reader {
                columns.next().expect("a batch has its record's columns").$layout().clone()
            }

            #[inline]
            fn read(reader: &$reader, row: usize) -> Result<Self::Ref<'_>> {
                reader.is_valid(row).then(|| reader.value(row)).map($check).transpose()
            }

            fn builder() -> $builder {
                <$builder>::with_capacity(0)
            }

            #[inline]
            fn push(builder: &mut $builder, record: Self::Ref<'_>) -> usize {
                builder.add(record)
            }

            fn finish(builder: $builder, columns: &mut Vec<Column>) {
                columns.push(Build::<Ref<$type>>::column(builder));
            }

            fn owned(record: Self::Ref<'_>) -> Self {
                record.map(<$type>::owned)
            }

            fn borrowed(&self) -> Self::Ref<'_> {
                self.as_ref().map(<$type>::borrowed)
            }
        }

        impl Record for $type {
            type Ref<'a> = $borrowed;
            type Reader = $reader;
            type Builder = $builder;

            fn describe(columns: &mut Vec<(DataType, Order)>) {
                Option::<Self>::describe(columns);
            }

            fn reader(columns: &mut Iter<Column>) -> $reader {
                Option::<Self>::reader(columns)
            }

            #[inline]
            fn read(reader: &$reader, row: usize) -> Result<Self::Ref<'_>> {
                Option::<Self>::read(reader, row)?.ok_or_else(|| unexpected_null(stringify!($type)))
            }

            fn builder() -> $builder {
                Option::<Self>::builder()
            }

            #[inline]
            fn push(builder: &mut $builder, record: Self::Ref<'_>) -> usize {
                builder.add(Some(record))
            }

            fn finish(builder: $builder, columns: &mut Vec<Column>) {
                Option::<Self>::finish(builder, columns);
            }

            #[inline]
            fn owned(record: Self::Ref<'_>) -> Self {
                record.to_owned()
            }

            #[inline]
            fn borrowed(&self) -> Self::Ref<'_> {
                $borrow(self)
            }
        }
    };
}

scalar!(String, &'a str, String, Bytes, bytes, BytesBuilder, text, String::as_str);
scalar!(Vec<u8>, &'a [u8], String, Bytes, bytes, BytesBuilder, Ok, Vec::as_slice);
scalar!(i64, i64, BigInt, Ints, ints, Int64Builder, Ok, i64::clone);
scalar!(f64, f64, Double, Floats, floats, Float64Builder, Ok, f64::clone);
scalar!(bool, bool, Boolean, Bools, bools, BooleanBuilder, Ok, bool::clone);

macro_rules! tuple {
    ($($part:ident $at:tt),*) => {
        // The empty tuple uses none of its arguments.
        #[allow(unused_variables, clippy::unused_unit, clippy::ptr_arg)]
        impl<$($part: Record),*> Record for ($($part,)*) {
            type Ref<'a> = ($($part::Ref<'a>,)*);
            type Reader = ($($part::Reader,)*);
            type Builder = ($($part::Builder,)*);

            fn describe(columns: &mut Vec<(DataType, Order)>) {
                $($part::describe(columns);)*
            }

            fn reader(columns: &mut Iter<Column>) -> Self::Reader {
                ($($part::reader(columns),)*)
            }

            fn read(reader: &Self::Reader, row: usize) -> Result<Self::Ref<'_>> {
                Ok(($($part::read(&reader.$at, row)?,)*))
            }

            fn builder() -> Self::Builder {
                ($($part::builder(),)*)
            }

            fn push(builder: &mut Self::Builder, record: Self::Ref<'_>) -> usize {
                0 $(+ $part::push(&mut builder.$at, record.$at))*
            }

            fn finish(builder: Self::Builder, columns: &mut Vec<Column>) {
                $($part::finish(builder.$at, columns);)*
            }

            fn owned(record: Self::Ref<'_>) -> Self {
                ($($part::owned(record.$at),)*)
            }

            fn borrowed(&self) -> Self::Ref<'_> {
                ($(self.$at.borrowed(),)*)
            }
        }
    };
}

tuple!();
tuple!(A 0, B 1);
tuple!(A 0, B 1, C 2);
tuple!(A 0, B 1, C 2, D 3);
tuple!(A 0, B 1, C 2, D 3, E 4);
tuple!(A 0, B 1, C 2, D 3, E 4, F 5);

impl<R: Record> Record for Reverse<R> {
    type Ref<'a> = Reverse<R::Ref<'a>>;
    type Reader = R::Reader;
    type Builder = R::Builder;

    fn describe(columns: &mut Vec<(DataType, Order)>) {
        let turned = |order: Order| if order.descending { Order::ASCENDING } else { Order::DESCENDING };
        columns.extend(describe::<R>().into_iter().map(|(data_type, order)| (data_type, turned(order))));
    }

    fn reader(columns: &mut Iter<Column>) -> R::Reader {
        R::reader(columns)
    }

    fn read(reader: &R::Reader, row: usize) -> Result<Self::Ref<'_>> {
        R::read(reader, row).map(Reverse)
    }

    fn builder() -> R::Builder {
        R::builder()
    }

    fn push(builder: &mut R::Builder, record: Self::Ref<'_>) -> usize {
        R::push(builder, record.0)
    }

    fn finish(builder: R::Builder, columns: &mut Vec<Column>) {
        R::finish(builder, columns);
    }

    fn owned(record: Self::Ref<'_>) -> Self {
        Reverse(R::owned(record.0))
    }

    fn borrowed(&self) -> Self::Ref<'_> {
        Reverse(self.0.borrowed())
    }
}
