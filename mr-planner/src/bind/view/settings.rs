//! The settings that change what a text means. A view or a macro keeps those that it was written under.

use std::collections::BTreeMap;

use mr_core::settings::{
    BUCKETING_VERSION, COLUMN_NAME_PREFIX, COMPATIBILITY, Declaration, GROUP_AND_ORDER_BY_POSITION, GROUP_BY_POSITION,
    ORDER_BY_POSITION, QUOTED_IDENTIFIERS, TIMESTAMPS_IN_SECONDS, TRANSFORM_ESCAPES,
};
use mr_core::{Result, Settings};

/// The clock, its zone and the strict checks are not among them: they are the reader's.
const OF_TEXT: &[&Declaration] = &[
    &BUCKETING_VERSION.declaration,
    &COLUMN_NAME_PREFIX.declaration,
    &COMPATIBILITY.declaration,
    &GROUP_AND_ORDER_BY_POSITION.declaration,
    &GROUP_BY_POSITION.declaration,
    &ORDER_BY_POSITION.declaration,
    &QUOTED_IDENTIFIERS.declaration,
    &TIMESTAMPS_IN_SECONDS.declaration,
    &TRANSFORM_ESCAPES.declaration,
];

/// Defaults are listed too, since a later skep may have others.
pub(in crate::bind) fn settings_of_text(settings: &Settings) -> BTreeMap<String, String> {
    let entry = |declared: &&Declaration| Some((declared.name.into(), settings.text(declared.name)?.into()));
    OF_TEXT.iter().filter_map(entry).collect()
}

/// The reader's settings, but for those of a text.
pub(in crate::bind) fn with_settings_of_text(reader: &Settings, kept: &BTreeMap<String, String>) -> Result<Settings> {
    let mut settings = reader.clone();
    for declared in OF_TEXT {
        settings.set(declared.name, kept.get(declared.name).map_or(declared.default, String::as_str))?;
    }
    Ok(settings)
}
