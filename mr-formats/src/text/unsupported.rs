//! Properties that would change a text table's rows, and that skep does not obey.

use mr_core::scan::FileFormat;
use mr_core::text::delimited::Syntax;
use mr_core::text::delimited::property::{ESCAPE, ITEM_SEPARATOR, KEY_SEPARATOR, OLD_ITEM_SEPARATOR};
use mr_core::{Error, Result};

use super::json::JSON;
use super::wide::wide_character;

pub fn refuse(format: &FileFormat) -> Result<()> {
    Syntax::check_line_separator(format)?;
    let is_json = format.name == JSON.name;
    for (name, value) in &format.properties {
        let fix = match name.as_str() {
            ITEM_SEPARATOR | OLD_ITEM_SEPARATOR | KEY_SEPARATOR if wide_character(value).is_some() => {
                "items and keys take an ASCII character or a byte's number; or declare a STRING and use split or str_to_map"
            }
            ESCAPE if wide_character(value).is_some() => "escape with an ASCII character",
            "json.binary.format" if is_json && !value.eq_ignore_ascii_case("rawstring") => {
                "declare the column STRING and use unbase64"
            }
            _ if is_json && name.starts_with("mapping.") => "name the column as the member is named, in backticks",
            _ => continue,
        };
        return Err(Error::invalid(format!("skep cannot obey '{name}'='{value}'")).with_help(fix));
    }
    Ok(())
}
