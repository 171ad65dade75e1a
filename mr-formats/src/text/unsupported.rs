//! Properties that would change a text table's rows, and that skep does not obey.

use mr_core::scan::FileFormat;
use mr_core::text::delimited::property::ESCAPE;
use mr_core::text::delimited::{Syntax, WideSeparator};
use mr_core::{Error, Result};

use super::json::JSON;

pub fn refuse(format: &FileFormat) -> Result<()> {
    Syntax::check_line_separator(format)?;
    let is_json = format.name == JSON.name;
    for (name, value) in &format.properties {
        let fix = match name.as_str() {
            ESCAPE if WideSeparator::new(value).is_some() => "escape with an ASCII character",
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
