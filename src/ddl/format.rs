//! ROW FORMAT, STORED AS and TBLPROPERTIES, checked against what `mr-formats` can do.

use mr_core::scan::FileFormat;
use mr_core::{DataType, Field, Result};
use mr_syntax::ast::{self, Span};

use super::{At, invalid};
use mr_warehouse::records::{EXTERNAL, Format, SWITCHES, Store, TableRecord, check_property, fields};

/// The format that the two clauses name, for files with these columns. With neither, it is delimited text.
pub fn file_format(
    row_format: Option<&ast::RowFormat>,
    stored_as: Option<&ast::FileFormat>,
    columns: &[Field],
) -> Result<FileFormat> {
    let Format { name, properties, .. } = from_clauses(row_format, stored_as, "textfile")?;
    let format = FileFormat { name, properties };
    mr_formats::validate(&format, columns)?;
    Ok(format)
}

/// `default` is the STORED AS word for when there is no clause that names a format.
pub(super) fn from_clauses(
    row_format: Option<&ast::RowFormat>,
    stored_as: Option<&ast::FileFormat>,
    default: &str,
) -> Result<Format> {
    let serde = row_format.and_then(|row_format| row_format.serde.as_ref());
    let serde_class = serde.map(|class| class.value.as_str());
    let mut format = match (stored_as, serde) {
        (Some(ast::FileFormat::Named(word)), _) => {
            resolve(Some(&word.name), serde_class, None).at(serde.map_or(word.span, |class| class.span.to(word.span)))?
        }
        (Some(ast::FileFormat::Classes { input, output, serde: own_serde }), _) => {
            let serde = own_serde.as_ref().or(serde);
            let span = serde.map_or(input.span, |class| class.span.to(input.span));
            let format = resolve(None, serde.map(|class| class.value.as_str()), Some(&input.value)).at(span)?;
            Format { input: input.value.clone(), output: output.value.clone(), ..format }
        }
        (None, Some(class)) => resolve(None, serde_class, None).at(class.span)?,
        (None, None) => resolve(Some(&default.to_lowercase()), None, None)?,
    };
    format.properties.extend(row_format.iter().flat_map(|row_format| row_format.properties.iter().cloned()));
    Ok(format)
}

pub(super) fn resolve(stored_as: Option<&str>, serde: Option<&str>, input: Option<&str>) -> Result<Format> {
    let format = mr_formats::resolve(stored_as, serde, input)?;
    Ok(Format {
        name: format.name.into(),
        serde: serde.unwrap_or(format.serde_class).into(),
        input: format.input_class.into(),
        output: format.output_class.into(),
        properties: Default::default(),
    })
}

/// Checks that a store of `table` could be read. As in Hive, a format that knows only strings makes every column one.
pub(super) fn settle(table: &TableRecord, mut store: Store) -> Result<Store> {
    if table.view.is_none() {
        if mr_formats::by_name(&store.format.name)?.has_only_strings {
            store.columns.iter_mut().for_each(|column| column.data_type = DataType::String);
        }
        mr_formats::validate(&table.file_format(&store), &fields(&store.columns))?;
    }
    Ok(store)
}

/// Sets table properties, among them those that are really switches. Their names count in any letter case.
pub(super) fn set_properties(table: &mut TableRecord, properties: &ast::Properties, span: Span) -> Result<()> {
    for (name, value) in properties {
        check_property(name, value).at(span)?;
        let is_true = value.eq_ignore_ascii_case("true");
        if is_true && name.eq_ignore_ascii_case("transactional") {
            return Err(invalid("skep has no transactional tables", span).with_help(
                "leave out 'transactional'='true': every INSERT is atomic, and INSERT OVERWRITE changes rows",
            ));
        }
        if SWITCHES.iter().any(|switch| name.eq_ignore_ascii_case(switch)) {
            if !is_true && !value.eq_ignore_ascii_case("false") {
                return Err(invalid(format!("`{name}` takes true or false, not `{value}`"), span));
            }
            table.take_property(name);
        }
        match name.eq_ignore_ascii_case(EXTERNAL) {
            true => table.external = is_true,
            false => drop(table.properties.insert(name.clone(), value.clone())),
        }
    }
    Ok(())
}

/// Returns whether the table had the property.
pub(super) fn unset_property(table: &mut TableRecord, name: &str) -> bool {
    match SWITCHES.iter().find(|switch| name.eq_ignore_ascii_case(switch)) {
        Some(&EXTERNAL) => std::mem::take(&mut table.external),
        Some(switch) => table.take_property(switch).is_some(),
        None => table.properties.remove(name).is_some(),
    }
}
