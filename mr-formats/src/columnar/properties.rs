//! The table properties of both formats.

use std::fmt::Display;
use std::ops::RangeInclusive;
use std::str::FromStr;

use mr_core::scan::FileFormat;
use mr_core::settings::{ORC_CODEC, PARQUET_CODEC, TIME_ZONE};
use mr_core::{Error, Result, Settings};

/// Those that ask for encrypted or masked columns. To ignore one would let anyone read them.
const ORC_ENCRYPTION: &[&str] = &["orc.encrypt", "orc.mask"];
const PARQUET_ENCRYPTION: &[&str] = &[
    "parquet.encryption.column.keys",
    "parquet.encryption.footer.key",
    "parquet.encryption.uniform.key",
    "parquet.crypto.factory.class",
];

/// `format` with the settings that a writer obeys. A table's own property comes first, but the zone is the session's.
pub fn with_settings(format: &FileFormat, settings: &Settings) -> FileFormat {
    let mut format = format.clone().with(TIME_ZONE.declaration.name, &settings.get(&TIME_ZONE));
    let codecs = [ORC_CODEC.declaration.name, PARQUET_CODEC.declaration.name];
    for name in [&codecs, ORC_ENCRYPTION, PARQUET_ENCRYPTION].concat() {
        if let Some(value) = settings.text(name) {
            format.properties.entry(name.into()).or_insert_with(|| value.into());
        }
    }
    format
}

pub fn refuse_encryption(format: &FileFormat) -> Result<()> {
    let names = if format.name == "orc" { ORC_ENCRYPTION } else { PARQUET_ENCRYPTION };
    match names.iter().find(|name| format.property(name).is_some_and(|value| !value.trim().is_empty())) {
        Some(name) => Err(Error::invalid(format!("`{name}` asks for encryption, which skep does not have"))
            .with_help("remove it if the files may hold these columns in the clear")),
        None => Ok(()),
    }
}

/// The table's property, or else the setting of that name.
pub fn option<'a>(format: &'a FileFormat, settings: &'a Settings, name: &str) -> Option<&'a str> {
    format.property(name).or_else(|| settings.text(name))
}

pub fn is_true(value: &str) -> bool {
    value.trim().eq_ignore_ascii_case("true")
}

pub fn is_set(format: &FileFormat, property: &str) -> bool {
    format.property(property).is_some_and(is_true)
}

/// The entry of `choices` that the property names, or the first if it is not set.
pub fn choose<T: Copy>(format: &FileFormat, property: &str, choices: &[(&str, T)]) -> Result<T> {
    let Some(name) = format.property(property) else { return Ok(choices[0].1) };
    let found = choices.iter().find(|(known, _)| known.eq_ignore_ascii_case(name.trim()));
    found.map(|(_, choice)| *choice).ok_or_else(|| {
        let known: Vec<_> = choices.iter().map(|(known, _)| *known).collect();
        Error::invalid(format!("skep cannot write with {property}={name}"))
            .with_help(format!("it has {}", known.join(", ")))
    })
}

/// The bytes that a writer buffers before it ends a group: `most`, or less if the property asks for less.
pub fn group_bytes(format: &FileFormat, property: &str, most: usize) -> Result<usize> {
    Ok(number(format, property, most, 0..=usize::MAX)?.min(most))
}

pub fn number<T: FromStr + PartialOrd + Display>(
    format: &FileFormat,
    property: &str,
    default: T,
    allowed: RangeInclusive<T>,
) -> Result<T> {
    let Some(text) = format.property(property) else { return Ok(default) };
    match text.trim().parse() {
        Ok(number) if allowed.contains(&number) => Ok(number),
        Ok(_) => {
            Err(Error::invalid(format!("{property} must be from {} to {}, not {text}", allowed.start(), allowed.end())))
        }
        Err(_) => Err(Error::invalid(format!("{property} must be a number such as {default}, not `{text}`"))),
    }
}
