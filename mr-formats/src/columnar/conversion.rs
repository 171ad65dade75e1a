//! Matching the types in a file to those of its table, which may have been altered since the file was written.

use std::collections::HashMap;

use arrow_array::Array;
use arrow_array::cast::AsArray;
use mr_core::column::{self, lists::with_distinct_keys};
use mr_core::scan::ColumnBounds;
use mr_core::text::integer_range;
use mr_core::{Column, DataType, Error, Field, Result};
use mr_java::Zone;

use super::decode::{Encoding, decode};
use super::evolve::{can_evolve, evolve};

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
    pub columns_by_position: bool,
    pub fields_by_position: bool,
    /// The property that sets the above.
    pub by_position_property: &'static str,
    /// ORC's reader has conversions of its own; see `evolve`.
    pub is_orc: bool,
}

/// How the arrays of one stored type become columns of a table's type.
pub enum Conversion {
    Primitive { encoding: Encoding, from: DataType, to: DataType, is_orc: bool },
    Array(Box<Conversion>),
    Map(Box<Conversion>),
    Struct(Vec<FieldSource>),
}

pub enum FieldSource {
    Stored(usize, Conversion),
    Missing(DataType),
}

/// Finds a file's column or field from the table's position and name for it.
///
/// Hive ignores the case of names. A name that matches exactly comes first.
pub fn field_finder(stored: &[(String, Stored)], by_position: bool) -> impl Fn(usize, &str) -> Option<usize> {
    let lower_case = |name: &str| name.chars().flat_map(char::to_lowercase).collect::<String>();
    // Backwards, so that the first of equal names stays.
    let names = || stored.iter().map(|(name, _)| name.as_str()).enumerate().rev();
    let exact: HashMap<_, _> = names().map(|(at, name)| (name, at)).collect();
    let alike: HashMap<_, _> = names().map(|(at, name)| (lower_case(name), at)).collect();
    move |position, name| match by_position {
        true => (position < stored.len()).then_some(position),
        false => exact.get(name).or_else(|| alike.get(&lower_case(name))).copied(),
    }
}

impl Conversion {
    pub fn new(stored: &Stored, wanted: &DataType, rules: Rules) -> Result<Self> {
        let mismatch = |found: &dyn std::fmt::Display| {
            Err(Error::data(format!("the file has {found} where the table has {wanted}"))
                .with_help("declare the column with the file's type"))
        };
        Ok(match (stored, wanted) {
            (Stored::Unsupported(name), _) => return Err(Error::data(format!("skep does not have the type {name}"))),
            // Hive 3 does not know Parquet's own timestamps, so tables declare them as the numbers they are.
            (Stored::Primitive(Encoding::Ticks { .. }, _), DataType::BigInt) => {
                Self::new(&Stored::Primitive(Encoding::Plain, DataType::BigInt), wanted, rules)?
            }
            (Stored::Primitive(encoding, from), to) if can_evolve(from, to, rules.is_orc) => {
                Self::Primitive { encoding: *encoding, from: from.clone(), to: to.clone(), is_orc: rules.is_orc }
            }
            (Stored::List(item), DataType::Array(wanted)) => Self::Array(Self::new(item, wanted, rules)?.into()),
            (Stored::List(item), DataType::Map(key, value)) if let Stored::Struct(pair) = item.as_ref() => {
                let wanted = [key, value].map(|part| Field::new("", DataType::clone(part)));
                Self::Map(Self::of_struct(pair, &wanted, true, rules)?.into())
            }
            (Stored::Struct(fields), DataType::Struct(wanted)) => {
                Self::of_struct(fields, wanted, rules.fields_by_position, rules)?
            }
            (Stored::Primitive(_, from), _) => return mismatch(from),
            (Stored::List(_), _) => return mismatch(&"an array or a map"),
            (Stored::Struct(_), _) => return mismatch(&"a struct"),
        })
    }

    fn of_struct(stored: &[(String, Stored)], wanted: &[Field], by_position: bool, rules: Rules) -> Result<Self> {
        let find = field_finder(stored, by_position);
        let source = |(at, field): (usize, &Field)| match find(at, &field.name) {
            Some(found) => Ok(FieldSource::Stored(found, Self::new(&stored[found].1, &field.data_type, rules)?)),
            None => Ok(FieldSource::Missing(field.data_type.clone())),
        };
        Ok(Self::Struct(wanted.iter().enumerate().map(source).collect::<Result<_>>()?))
    }

    /// Whether every value within `bounds` comes through unchanged, so that they bound the results too.
    pub fn keeps(&self, bounds: &ColumnBounds) -> bool {
        use DataType::*;
        let Self::Primitive { from, to, .. } = self else { return false };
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

    pub fn apply(&self, array: &Column, writer_zone: &Zone, local_zone: &Zone) -> Column {
        match self {
            Self::Primitive { encoding, from, to, is_orc } => {
                evolve(&decode(array, *encoding, writer_zone, local_zone), from, to, *is_orc)
            }
            Self::Array(item) | Self::Map(item) => {
                let lists = array.as_list::<i32>();
                let items = item.apply(lists.values(), writer_zone, local_zone);
                let lists = column::list(lists.offsets().clone(), items, lists.nulls().cloned());
                if matches!(self, Self::Map(_)) { with_distinct_keys(&lists) } else { lists }
            }
            Self::Struct(sources) => {
                let fields = sources.iter().map(|source| match source {
                    FieldSource::Stored(at, field) => column::with_nulls(
                        &field.apply(array.as_struct().column(*at), writer_zone, local_zone),
                        array.nulls(),
                    ),
                    FieldSource::Missing(data_type) => column::nulls(data_type, array.len()),
                });
                column::structure(fields.collect(), array.nulls().cloned())
            }
        }
    }
}
