//! Casts of arrays, maps and structs, element by element. Fields pair up by position.

use arrow_array::Array;
use mr_core::column::lists;
use mr_core::{ColumnExt, DataType, column};

use super::{Conversion, by, find};

pub fn convert(from: &DataType, to: &DataType) -> Option<Conversion> {
    match (from, to) {
        (DataType::Array(_), DataType::Array(_)) => convert_items(from, to),
        (DataType::Map(from_key, _), DataType::Map(to_key, _)) if from_key == to_key => convert_items(from, to),
        (DataType::Map(..), DataType::Map(..)) => {
            let convert = convert_items(from, to)?;
            by(move |maps| lists::with_distinct_keys(&convert(maps)))
        }
        (DataType::Struct(from), DataType::Struct(to)) if from.len() == to.len() => {
            let pairs = from.iter().zip(to.iter());
            let fields: Vec<_> = pairs.map(|(from, to)| find(&from.data_type, &to.data_type)).collect::<Option<_>>()?;
            by(move |structs| {
                let converted = fields.iter().zip(structs.structs().columns()).map(|(convert, field)| convert(field));
                column::structure(converted.collect(), structs.nulls().cloned())
            })
        }
        _ => None,
    }
}

fn convert_items(from: &DataType, to: &DataType) -> Option<Conversion> {
    let convert = find(&from.item()?, &to.item()?)?;
    by(move |column| lists::map_items(column, &convert))
}
