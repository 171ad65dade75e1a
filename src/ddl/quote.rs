//! Users' names and text, written so that the parser reads them back unchanged.

use itertools::Itertools;
use mr_core::DataType;

pub(super) fn name(name: &str) -> String {
    format!("`{}`", name.replace('`', "``"))
}

pub(super) fn names(names: impl IntoIterator<Item = impl AsRef<str>>) -> String {
    names.into_iter().map(|text| name(text.as_ref())).join(", ")
}

pub(super) fn text(text: &str) -> String {
    let mut quoted = String::from("'");
    let mut previous = ' ';
    for character in text.chars() {
        match character {
            '\'' | '\\' => quoted.extend(['\\', character]),
            '\t' => quoted.push_str("\\t"),
            '\n' => quoted.push_str("\\n"),
            // `${` would start a variable.
            _ if character.is_ascii_control() || (previous, character) == ('$', '{') => {
                quoted.push_str(&format!("\\u{:04X}", u32::from(character)));
            }
            _ => quoted.push(character),
        }
        previous = character;
    }
    quoted + "'"
}

pub(super) fn data_type(of: &DataType) -> String {
    match of {
        DataType::Array(item) => format!("array<{}>", data_type(item)),
        DataType::Map(key, value) => format!("map<{},{}>", data_type(key), data_type(value)),
        DataType::Struct(fields) => {
            let mut fields =
                fields.iter().map(|field| format!("{}:{}", name(&field.name), data_type(&field.data_type)));
            format!("struct<{}>", fields.join(","))
        }
        primitive => primitive.to_string(),
    }
}
