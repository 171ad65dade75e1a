//! Columns: Arrow arrays in the seven [`Layout`]s, and the ways to make and move them.
//!
//! # Invariants
//!
//! - Two columns of one [`crate::DataType`] have the same Arrow type, so Arrow's kernels can mix them. Build nested
//!   columns with [`list`] and [`structure`], which see to that.
//! - The slot under a NULL holds an arbitrary value, but one that is safe to read.
//! - Strings are views, often into a block of the file they were read from. Call [`compact`] on a column that is kept
//!   for long, so that it stops holding the whole block.

pub mod affixes;
mod build;
pub mod lists;
mod native;
mod repeats;
mod select;
mod views;

use arrow_array::cast::AsArray;
use arrow_array::{Array, ArrayRef};
use arrow_schema::DataType as ArrowType;

pub use arrow_array::{
    BinaryViewArray as Bytes, BooleanArray as Bools, Decimal128Array as Wides, Float64Array as Floats,
    Int64Array as Ints, ListArray as Lists, StructArray as Structs,
};
pub use arrow_buffer::{BooleanBuffer, Buffer, NullBuffer};
pub use build::{any_null, bools, floats, from_values, ints, list, nulls, repeat, structure, wides, with_nulls};
pub use native::{Native, Unscaled, with_width};
pub use repeats::{RepeatFinder, Repeats};
pub use select::{NO_ROW, compact, concat, concat_on, filter, interleave, memory_size, take, take_on, take_or_null};
pub use views::{BytesBuilder, INLINE_BYTES, PartBuilder, ViewBuilder, prefetch_ahead, prefetch_strings};

use crate::{Layout, Value};

pub type Column = ArrayRef;

/// Typed access to a column. Asking for another layout than the column has is a bug, and panics.
pub trait ColumnExt {
    fn layout(&self) -> Layout;
    fn bools(&self) -> &Bools;
    fn ints(&self) -> &Ints;
    fn floats(&self) -> &Floats;
    fn wides(&self) -> &Wides;
    fn bytes(&self) -> &Bytes;
    fn lists(&self) -> &Lists;
    fn structs(&self) -> &Structs;
    /// An integer, or a DECIMAL of either width without its point.
    fn unscaled_at(&self, row: usize) -> i128;
    /// One value, for constants and messages. Too slow for loops over rows.
    fn value_at(&self, row: usize) -> Value;
}

impl ColumnExt for Column {
    fn layout(&self) -> Layout {
        match self.data_type() {
            ArrowType::Boolean => Layout::Bool,
            ArrowType::Int64 => Layout::Int,
            ArrowType::Float64 => Layout::Float,
            ArrowType::Decimal128(..) => Layout::Wide,
            ArrowType::BinaryView => Layout::Bytes,
            ArrowType::List(_) => Layout::List,
            ArrowType::Struct(_) => Layout::Struct,
            other => unreachable!("no layout is held as {other}"),
        }
    }

    fn bools(&self) -> &Bools {
        self.as_boolean()
    }

    fn ints(&self) -> &Ints {
        self.as_primitive()
    }

    fn floats(&self) -> &Floats {
        self.as_primitive()
    }

    fn wides(&self) -> &Wides {
        self.as_primitive()
    }

    fn bytes(&self) -> &Bytes {
        self.as_binary_view()
    }

    fn lists(&self) -> &Lists {
        self.as_list()
    }

    fn structs(&self) -> &Structs {
        self.as_struct()
    }

    fn unscaled_at(&self, row: usize) -> i128 {
        crate::by_width!(self.layout(), T => T::values(self)[row].wide())
    }

    fn value_at(&self, row: usize) -> Value {
        if self.is_null(row) {
            return Value::Null;
        }
        match self.layout() {
            Layout::Bool => Value::Bool(self.bools().value(row)),
            Layout::Int => Value::Int(self.ints().value(row)),
            Layout::Float => Value::Float(self.floats().value(row)),
            Layout::Wide => Value::Wide(self.wides().value(row)),
            Layout::Bytes => Value::Bytes(self.bytes().value(row).to_vec()),
            Layout::List => {
                let items = self.lists().value(row);
                Value::List((0..items.len()).map(|item| items.value_at(item)).collect())
            }
            Layout::Struct => Value::Struct(self.structs().columns().iter().map(|field| field.value_at(row)).collect()),
        }
    }
}
