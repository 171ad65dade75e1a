//! A column's type in the catalog: `"decimal(10,2)"`, `{"array": T}`, `{"map": [K, V]}` or `{"struct": [[name, T], …]}`.

use mr_core::{DataType, Field};
use serde::de::Error;
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use serde_json::{Value, json};

pub fn serialize<S: Serializer>(data_type: &DataType, serializer: S) -> Result<S::Ok, S::Error> {
    to_json(data_type).serialize(serializer)
}

pub fn deserialize<'de, D: Deserializer<'de>>(deserializer: D) -> Result<DataType, D::Error> {
    let json = Value::deserialize(deserializer)?;
    from_json(&json).ok_or_else(|| D::Error::custom(format!("unknown type {json}")))
}

fn to_json(data_type: &DataType) -> Value {
    match data_type {
        DataType::Array(item) => json!({ "array": to_json(item) }),
        DataType::Map(key, value) => json!({ "map": [to_json(key), to_json(value)] }),
        DataType::Struct(fields) => {
            let fields: Vec<_> = fields.iter().map(|field| json!([field.name, to_json(&field.data_type)])).collect();
            json!({ "struct": fields })
        }
        primitive => primitive.to_string().into(),
    }
}

fn from_json(json: &Value) -> Option<DataType> {
    if let Some(name) = json.as_str() {
        return primitive_type(name);
    }
    let (kind, parts) = json.as_object()?.iter().next()?;
    let field = |field: &Value| Some(Field::new(field[0].as_str()?, from_json(&field[1])?));
    match kind.as_str() {
        "array" => Some(DataType::array(from_json(parts)?)),
        "map" => Some(DataType::map(from_json(&parts[0])?, from_json(&parts[1])?)),
        "struct" => Some(DataType::Struct(parts.as_array()?.iter().map(field).collect::<Option<_>>()?)),
        _ => None,
    }
}

pub(crate) fn primitive_type(name: &str) -> Option<DataType> {
    use DataType::*;
    let (name, size) = name.trim_end_matches(')').split_once('(').unwrap_or((name, ""));
    Some(match name {
        "void" => Void,
        "boolean" => Boolean,
        "tinyint" => TinyInt,
        "smallint" => SmallInt,
        "int" => Int,
        "bigint" => BigInt,
        "float" => Float,
        "double" => Double,
        "decimal" => {
            let (precision, scale) = size.split_once(',')?;
            Decimal { precision: precision.parse().ok()?, scale: scale.parse().ok()? }
        }
        "string" => String,
        "char" => Char(size.parse().ok()?),
        "varchar" => Varchar(size.parse().ok()?),
        "binary" => Binary,
        "date" => Date,
        "timestamp" => Timestamp,
        "interval_year_month" => IntervalYearMonth,
        "interval_day_time" => IntervalDayTime,
        _ => return None,
    })
}
