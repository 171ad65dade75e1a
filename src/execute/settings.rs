//! What the settings say about a query or an INSERT, apart from its plan: whether it can run, and what it may write.

use mr_core::report::WrittenFile;
use mr_core::settings::{
    COLUMN_NAME_PREFIX, ERROR_ON_EMPTY_PARTITION, INSERT_INTO_EXTERNAL_TABLES, OUTPUT_EXTENSION, PRINT_HEADER, Scope,
};
use mr_core::{Error, Result, Settings};
use mr_planner::logical::{Destination, Node, Sample, Scan, Statement};

use super::Context;

/// Readers take a text file with one of these for compressed.
const CODEC_EXTENSIONS: [&str; 8] = [".gz", ".deflate", ".bz2", ".zst", ".snappy", ".lz4", ".lzo", ".lzo_deflate"];

pub(super) fn check(context: &Context, statement: &Statement) -> Result<()> {
    let settings = context.settings;
    for node in statement.nodes() {
        let scopes: &[Scope] = match node {
            Node::Scan(Scan { sample: Some(Sample::Percent(_) | Sample::Bytes(_)), .. }) => {
                &[Scope::Scan, Scope::Sample]
            }
            Node::Scan(_) => &[Scope::Scan],
            Node::Script { .. } => &[Scope::Transform],
            _ => &[],
        };
        scopes.iter().try_for_each(|&scope| settings.check_supported(scope))?;
    }
    statement.sinks.iter().try_for_each(|sink| check_destination(context, &sink.destination))
}

fn check_destination(context: &Context, destination: &Destination) -> Result<()> {
    let settings = context.settings;
    let prefix = settings.get(&COLUMN_NAME_PREFIX);
    let is_unnamed = |name: &str| name.strip_prefix(&prefix).is_some_and(|number| number.parse::<u32>().is_ok());
    match destination {
        Destination::Rows { names, .. } => {
            if settings.get(&PRINT_HEADER) && names.iter().any(|name| is_unnamed(name)) {
                settings.check_supported(Scope::UnnamedColumn)?;
            }
            settings.check_supported(Scope::Fetch)
        }
        Destination::Directory { .. } => settings.check_supported(Scope::Write),
        Destination::Table { table, .. } => {
            if table.columns.iter().any(|column| is_unnamed(&column.name)) {
                settings.check_supported(Scope::UnnamedColumn)?;
            }
            if !settings.get(&INSERT_INTO_EXTERNAL_TABLES)
                && context.warehouse.record(&table.database, &table.name)?.is_some_and(|record| record.external)
            {
                let (table, setting) = (table.full_name(), INSERT_INTO_EXTERNAL_TABLES.declaration.name);
                return Err(Error::invalid(format!("{table} is an external table, and `{setting}` is false")));
            }
            settings.check_supported(Scope::Write)
        }
    }
}

/// Checks the files that the jobs wrote for `destination`, and gives them their extension.
pub(super) fn finish_files(settings: &Settings, destination: &Destination, files: &mut [WrittenFile]) -> Result<()> {
    if let Destination::Table { table, static_values, .. } = destination
        && static_values.len() < table.partition_columns.len()
        && settings.get(&ERROR_ON_EMPTY_PARTITION)
        && files.iter().all(|file| file.rows == 0)
    {
        let (table, setting) = (table.full_name(), ERROR_ON_EMPTY_PARTITION.declaration.name);
        return Err(Error::data(format!("the insert makes no partition of {table}, and `{setting}` is true")));
    }
    let wanted = settings.get(&OUTPUT_EXTENSION);
    let format = match destination {
        Destination::Table { table, .. } => &table.format,
        Destination::Directory { format, .. } => format,
        Destination::Rows { .. } => return Ok(()),
    };
    let is_text = mr_formats::by_name(&format.name)?.input_class.ends_with(".TextInputFormat");
    for WrittenFile { extension, .. } in files {
        if extension.is_empty() && is_text && CODEC_EXTENSIONS.iter().any(|codec| wanted.ends_with(codec)) {
            return Err(Error::invalid(format!(
                "text that is not compressed could not be read under the name *{wanted}"
            ))
            .with_help("set hive.exec.compress.output=true and the codec, or change hive.output.file.extension"));
        }
        *extension = format!("{}{extension}", wanted.strip_suffix(&*extension).unwrap_or(&wanted));
    }
    Ok(())
}
