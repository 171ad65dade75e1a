//! Whether a file can be rewritten through a table's columns with nothing lost.
//!
//! The footer settles it, except where a type is narrower in the table. Then the values are read: Parquet does not tell
//! a VARCHAR from a STRING.

use mr_core::settings::TIME_ZONE;
use mr_core::{BATCH_ROWS, DataType, Error, Result, Settings};

use super::column_reader::{Chunk, ColumnReader};
use super::conversion::{Conversion, FieldSource, Stored};
use super::losses::TypeChange;
use super::reader::{ReadFooter, has_only_nulls, match_columns};
use super::{ColumnarFile, Input, local_zone};
use crate::source::Split;

/// `split` must project all the table's columns.
pub fn check_lossless(format: &str, split: &Split, settings: &Settings, read_footer: ReadFooter) -> Result<()> {
    let input = Input::new(split, format);
    if input.bytes() == 0 {
        return Ok(());
    }
    let (mut file, readers) = input.guard(|| {
        let file = read_footer(input.clone(), split, settings, &local_zone(&settings.get(&TIME_ZONE))?)?;
        let (readers, _) = match_columns(split, &*file)?;
        Ok((file, readers))
    })?;
    let mut readers: Vec<_> = readers.into_iter().flatten().collect();
    let is_read = |at| readers.iter().any(|reader| reader.position == at);
    if let Some(at) = (0..file.columns().len()).find(|&at| !is_read(at) && !has_only_nulls(&*file, at)) {
        return Err(undeclared(&file.columns()[at].0).context(split.path));
    }
    for reader in &mut readers {
        let (name, stored) = &file.columns()[reader.position];
        if needs_reading(&reader.conversion, stored, name).map_err(|error| error.context(split.path))? {
            input.guard(|| read_until_misfit(reader, &mut *file))?;
        }
        if let Some(misfit) = reader.misfits.pop() {
            return Err(Error::data(misfit.warning(split).message));
        }
    }
    Ok(())
}

fn undeclared(path: &str) -> Error {
    Error::data(format!("the table does not have its column `{path}`"))
}

/// Whether only the values can tell. Fails if the types already do.
fn needs_reading(conversion: &Conversion, stored: &Stored, path: &str) -> Result<bool> {
    match (conversion, stored) {
        (Conversion::Primitive(_, change), _) => is_narrowing(change),
        (Conversion::Array(item) | Conversion::Map(item), Stored::List(stored)) => needs_reading(item, stored, path),
        (Conversion::Struct(sources), Stored::Struct(fields)) => {
            fields.iter().enumerate().try_fold(false, |any, (at, (name, stored))| {
                let path = format!("{path}.{name}");
                let field = sources.iter().find_map(|source| match source {
                    FieldSource::Stored(position, field) if *position == at => Some(field),
                    _ => None,
                });
                Ok(any | needs_reading(field.ok_or_else(|| undeclared(&path))?, stored, &path)?)
            })
        }
        _ => Ok(false),
    }
}

/// Whether some values may not fit. Fails for a change that can alter a value that does.
fn is_narrowing(TypeChange { path, from, to, is_orc }: &TypeChange) -> Result<bool> {
    use DataType::*;
    match (from, to) {
        _ if from == to => Ok(false),
        (Void, _) | (Date, Timestamp) | (Float | TinyInt | SmallInt | Int, Double) => Ok(false),
        (Binary, _) if *is_orc => Err(()),
        (_, String) | (String | Varchar(_), Binary) => Ok(false),
        (_, Char(_) | Varchar(_)) => Ok(true),
        (Decimal { scale: old, .. }, Decimal { scale, .. }) if old <= scale => Ok(true),
        (_, TinyInt | SmallInt | Int | BigInt | Decimal { .. }) if from.is_integer() => Ok(true),
        _ => Err(()),
    }
    .map_err(|()| Error::data(format!("its column `{path}` is of type {from}, which {to} does not hold exactly")))
}

fn read_until_misfit(reader: &mut ColumnReader, file: &mut dyn ColumnarFile) -> Result<()> {
    for (group, group_rows) in file.groups().iter().map(|group| group.rows).enumerate() {
        for start in (0..group_rows).step_by(BATCH_ROWS) {
            reader.read(file, &Chunk { group, group_rows, rows: start..group_rows.min(start + BATCH_ROWS) }, None)?;
            if !reader.misfits.is_empty() {
                return Ok(());
            }
        }
        reader.end_group();
    }
    Ok(())
}
