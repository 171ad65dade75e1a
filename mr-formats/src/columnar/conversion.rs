//! Matching the types in a file to those of its table, which may have been altered since the file was written.

use std::cell::LazyCell;
use std::collections::HashMap;

use arrow_array::Array;
use arrow_array::cast::AsArray;
use arrow_buffer::NullBuffer;
use mr_core::column::{self, lists::with_distinct_keys};
use mr_core::scan::ColumnBounds;
use mr_core::text::{POWERS_OF_TEN, integer_range};
use mr_core::{Column, DataType, Error, Field, Result, Value};

use super::decode::{Encoding, decode};
use super::evolve::can_evolve;
use super::losses::{Misfit, TypeChange, list_names};
use super::time::Timekeeping;

/// A type as a file has it.
#[derive(Clone, Debug)]
pub enum Stored {
    /// How the values are held, and the nearest of Hive's types.
    Primitive(Encoding, DataType),
    /// A list, or a map as a list of pairs.
    List(Box<Stored>),
    Struct(Vec<(String, Stored)>),
    /// A type that skep lacks, by its name. The file's other columns can still be read.
    Unsupported(String),
}

/// Where Hive's two readers differ.
#[derive(Clone, Copy)]
pub struct Rules {
    /// How many levels of the types are matched by position and not by name, counting the columns as the first.
    pub positional_levels: usize,
    /// The property that sets the above.
    pub by_position_property: &'static str,
    /// ORC's reader has conversions of its own; see `evolve`.
    pub is_orc: bool,
}

impl Rules {
    /// Those for the next level of the types.
    pub fn below(self) -> Self {
        Self { positional_levels: self.positional_levels.saturating_sub(1), ..self }
    }
}

/// How the arrays of one stored type become columns of a table's type.
pub enum Conversion {
    Primitive(Encoding, TypeChange),
    /// A timestamp as the number that is stored for it.
    Ticks,
    Array(Box<Conversion>),
    Map(Box<Conversion>),
    Struct(Vec<FieldSource>),
}

pub enum FieldSource {
    Stored(usize, Conversion),
    Missing { data_type: DataType, path: String, stored_names: String },
}

/// Finds a file's column or field from the table's position and name for it.
///
/// Hive ignores the case of names. A name that matches exactly comes first.
pub fn field_finder(stored: &[(String, Stored)], by_position: bool) -> impl Fn(usize, &str) -> Option<usize> {
    let lower_case = |name: &str| name.chars().flat_map(char::to_lowercase).collect::<String>();
    // Backwards, so that the first of equal names stays.
    let names = move || stored.iter().map(|(name, _)| name.as_str()).enumerate().rev();
    let exact = LazyCell::new(move || names().map(|(at, name)| (name, at)).collect::<HashMap<_, _>>());
    let alike = LazyCell::new(move || names().map(|(at, name)| (lower_case(name), at)).collect::<HashMap<_, _>>());
    move |position, name| match by_position {
        true => (position < stored.len()).then_some(position),
        false => exact.get(name).or_else(|| alike.get(&lower_case(name))).copied(),
    }
}

impl Conversion {
    /// `path` is what warnings call the column or field.
    pub fn new(stored: &Stored, wanted: &DataType, path: &str, rules: Rules) -> Result<Self> {
        let mismatch = |found: &dyn std::fmt::Display| {
            Err(Error::data(format!("the file has {found} where the table has {wanted}"))
                .with_help("declare the column with the file's type"))
        };
        Ok(match (stored, wanted) {
            (Stored::Unsupported(name), _) => return Err(Error::data(format!("skep does not have the type {name}"))),
            // Hive 3 does not know Parquet's own timestamps, so tables declare them as the numbers they are.
            (Stored::Primitive(Encoding::Ticks { .. }, _), DataType::BigInt) => Self::Ticks,
            (Stored::Primitive(encoding, from), to) if can_evolve(from, to, rules.is_orc) => {
                let change = TypeChange { path: path.into(), from: from.clone(), to: to.clone(), is_orc: rules.is_orc };
                Self::Primitive(*encoding, change)
            }
            (Stored::List(item), DataType::Array(wanted)) => {
                Self::Array(Self::new(item, wanted, path, rules.below())?.into())
            }
            (Stored::List(item), DataType::Map(key, value)) if let Stored::Struct(pair) = item.as_ref() => {
                let wanted =
                    [("key", key), ("value", value)].map(|(name, part)| Field::new(name, DataType::clone(part)));
                Self::Map(Self::of_struct(pair, &wanted, true, path, rules)?.into())
            }
            (Stored::Struct(fields), DataType::Struct(wanted)) => {
                Self::of_struct(fields, wanted, rules.positional_levels > 0, path, rules)?
            }
            (Stored::Primitive(_, from), _) => return mismatch(from),
            (Stored::List(_), _) => return mismatch(&"an array or a map"),
            (Stored::Struct(_), _) => return mismatch(&"a struct"),
        })
    }

    fn of_struct(
        stored: &[(String, Stored)],
        wanted: &[Field],
        by_position: bool,
        path: &str,
        rules: Rules,
    ) -> Result<Self> {
        let find = field_finder(stored, by_position);
        let source = |(at, Field { name, data_type }): (usize, &Field)| {
            let path = format!("{path}.{name}");
            Ok(match find(at, name) {
                Some(found) => {
                    FieldSource::Stored(found, Self::new(&stored[found].1, data_type, &path, rules.below())?)
                }
                None => FieldSource::Missing { data_type: data_type.clone(), path, stored_names: list_names(stored) },
            })
        };
        Ok(Self::Struct(wanted.iter().enumerate().map(source).collect::<Result<_>>()?))
    }

    /// Calls `visit` with the path of each field that the file lacks, and the names that it has in its place.
    pub fn each_missing_field(&self, visit: &mut impl FnMut(&str, &str)) {
        match self {
            Self::Primitive(..) | Self::Ticks => {}
            Self::Array(item) | Self::Map(item) => item.each_missing_field(visit),
            Self::Struct(sources) => sources.iter().for_each(|source| match source {
                FieldSource::Stored(_, field) => field.each_missing_field(visit),
                FieldSource::Missing { path, stored_names, .. } => visit(path, stored_names),
            }),
        }
    }

    /// The bounds of the results, from those of the stored values. A file's bounds of decimals are always 128 bits wide.
    pub fn bounds(&self, stored: ColumnBounds) -> Option<ColumnBounds> {
        let Self::Primitive(_, TypeChange { to, .. }) = self else { return None };
        if !self.keeps(&stored) {
            return None;
        }
        let convert = |bound: Value| match (bound, to) {
            (Value::Wide(unscaled), DataType::Decimal { precision, .. }) => {
                let fits = unscaled.unsigned_abs() < POWERS_OF_TEN[usize::from(*precision)].cast_unsigned();
                fits.then(|| Value::decimal(unscaled, to))
            }
            (bound, _) => Some(bound),
        };
        Some(ColumnBounds { min: convert(stored.min)?, max: convert(stored.max)?, ..stored })
    }

    /// Whether every value within `bounds` comes through unchanged.
    fn keeps(&self, bounds: &ColumnBounds) -> bool {
        use DataType::*;
        let Self::Primitive(_, TypeChange { from, to, .. }) = self else { return false };
        match (from, to) {
            _ if !bounds.may_hold_values || from == to => true,
            _ if from.is_integer() && to.is_integer() => [&bounds.min, &bounds.max]
                .iter()
                .all(|bound| bound.as_int().is_some_and(|bound| integer_range(to).contains(&bound))),
            (Decimal { precision, scale }, Decimal { precision: room, scale: same }) => {
                precision <= room && scale == same
            }
            (Varchar(_), String) | (String, Binary) => true,
            _ => false,
        }
    }

    /// Whether a value is read as it is stored, unless it becomes NULL.
    pub fn keeps_values(&self) -> bool {
        let Self::Primitive(_, TypeChange { from, to, .. }) = self else { return false };
        from == to
            || (from.is_integer() && to.is_integer())
            || matches!((from, to), (DataType::Varchar(_), DataType::String))
    }

    /// Rows that are NULL in `parents`, the structs around `array`, hold anything and come out NULL.
    pub fn apply(
        &self,
        array: &Column,
        parents: Option<&NullBuffer>,
        timekeeping: &Timekeeping,
        misfits: &mut Vec<Misfit>,
    ) -> Column {
        let nulls = || NullBuffer::union(array.nulls(), parents);
        match self {
            Self::Primitive(encoding, change) => {
                change.apply(&column::with_nulls(&decode(array, *encoding, timekeeping), parents), misfits)
            }
            Self::Ticks => column::with_nulls(array, parents),
            Self::Array(item) | Self::Map(item) => {
                let lists = array.as_list::<i32>();
                let items = item.apply(lists.values(), None, timekeeping, misfits);
                let lists = column::list(lists.offsets().clone(), items, nulls());
                if matches!(self, Self::Map(_)) { with_distinct_keys(&lists) } else { lists }
            }
            Self::Struct(sources) => {
                let nulls = nulls();
                let fields = sources.iter().map(|source| match source {
                    FieldSource::Stored(at, field) => {
                        field.apply(array.as_struct().column(*at), nulls.as_ref(), timekeeping, misfits)
                    }
                    FieldSource::Missing { data_type, .. } => column::nulls(data_type, array.len()),
                });
                column::structure(fields.collect(), nulls)
            }
        }
    }
}
