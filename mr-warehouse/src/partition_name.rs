//! Partition names such as `ds=2013-10-11/hr=09`, which are both the catalog's keys and folders' paths.
//!
//! The escaping is Hive's. No value can hold a bare slash, so none can leave its folder.

use std::fmt::Write;

use itertools::Itertools;
use mr_core::settings::DEFAULT_PARTITION_NAME;
use mr_core::{DataType, Error, Result, Settings, Value, text};

use crate::paths::MAX_NAME_BYTES;
use crate::records::Column;

/// Beyond Hive, it also escapes bytes that are not UTF-8, so that they read back unchanged.
pub fn escape(bytes: &[u8]) -> String {
    let mut escaped = String::with_capacity(bytes.len());
    let code = |escaped: &mut String, byte: u8| write!(escaped, "%{byte:02X}").expect("a String takes any text");
    for chunk in bytes.utf8_chunks() {
        for character in chunk.valid().chars() {
            if character.is_ascii_control() || "\"#%'*/:=?\\{[]^".contains(character) {
                code(&mut escaped, character as u8);
            } else {
                escaped.push(character);
            }
        }
        chunk.invalid().iter().for_each(|&byte| code(&mut escaped, byte));
    }
    escaped
}

pub fn unescape(text: &str) -> Vec<u8> {
    let digit = |byte: &u8| char::from(*byte).to_digit(16);
    let (mut rest, mut bytes) = (text.as_bytes(), Vec::with_capacity(text.len()));
    while let [first, after @ ..] = rest {
        rest = after;
        if let (b'%', [high, low, after @ ..]) = (first, after)
            && let (Some(high), Some(low)) = (digit(high), digit(low))
        {
            bytes.push((high * 16 + low) as u8);
            rest = after;
        } else {
            bytes.push(*first);
        }
    }
    bytes
}

/// The folder's name for a database or table. With dots escaped, it is never `..` nor another's `x.db`.
pub fn folder_of(name: &str) -> String {
    escape(name.as_bytes()).replace('.', "%2E")
}

/// One level of a name, as in `hr=09`. NULL and the empty string take the default partition's name.
pub fn level(column: &Column, value: &Value, settings: &Settings) -> Result<String> {
    let text = match value {
        Value::Null => vec![],
        Value::Bytes(bytes) => bytes.clone(),
        // -0.0 equals it.
        Value::Float(0.0) => b"0.0".into(),
        _ => text::value_to_string(value, &column.data_type).into_bytes(),
    };
    let text = if text.is_empty() { settings.get(&DEFAULT_PARTITION_NAME).into_bytes() } else { text };
    let level = format!("{}={}", escape(column.name.as_bytes()), escape(&text));
    if level.len() > MAX_NAME_BYTES {
        let start: String = level.chars().take(60).collect();
        return Err(Error::data(format!("the partition `{start}…` is too long for a folder's name"))
            .with_help(format!("keep `{}=value` within {MAX_NAME_BYTES} bytes", column.name)));
    }
    Ok(level)
}

pub fn from_values(columns: &[Column], values: &[Value], settings: &Settings) -> Result<String> {
    let levels = columns.iter().zip(values).map(|(column, value)| level(column, value, settings));
    levels.process_results(|mut levels| levels.join("/"))
}

/// The name that INSERT would give to the partition that is stored as `name`. A level whose text is no value of its
/// column's type stays as it is.
pub fn plain(columns: &[Column], name: &str, settings: &Settings) -> String {
    let plain_level = |(stored, column): (&str, &Column)| {
        let value = values(std::slice::from_ref(column), stored).next().filter(|value| !value.is_null());
        value.and_then(|value| level(column, &value, settings).ok()).unwrap_or_else(|| stored.into())
    };
    name.split('/').zip(columns).map(plain_level).join("/")
}

/// The key of one more folder of the partition `name`.
pub fn with_folder_number(name: &str, number: usize) -> String {
    format!("{name}/{number}")
}

/// Each level's value as text.
pub fn texts(name: &str) -> impl Iterator<Item = Vec<u8>> {
    name.split('/').filter_map(|level| level.split_once('=')).map(|(_, value)| unescape(value))
}

/// As in Hive, the default partition is NULL in every type but text, where it is its own name.
pub fn value(text: Vec<u8>, data_type: &DataType) -> Value {
    match data_type {
        DataType::String | DataType::Binary => Value::Bytes(text),
        _ => text::parse_value(&text, data_type),
    }
}

pub fn values(columns: &[Column], name: &str) -> impl Iterator<Item = Value> {
    texts(name).zip(columns).map(|(text, column)| value(text, &column.data_type))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_bytes_survive_escaping() {
        assert_eq!(escape("../a b:北京%".as_bytes()), "..%2Fa b%3A北京%25");
        let bytes: Vec<u8> = (0..=255).collect();
        assert_eq!(unescape(&escape(&bytes)), bytes);
        assert_eq!(unescape("100%zz%4"), b"100%zz%4");
    }
}
