//! The formats that skep has, under the names that HiveQL gives them.

use mr_core::{Error, Result};

use crate::{FormatCode, formats, text};

pub struct Format {
    /// For [`mr_core::scan::FileFormat::name`].
    pub name: &'static str,
    /// The word after STORED AS, in capitals.
    pub stored_as: Option<&'static str>,
    pub serde_class: &'static str,
    /// Older or newer names of `serde_class`.
    pub other_serde_classes: &'static [&'static str],
    pub input_class: &'static str,
    pub output_class: &'static str,
    /// Whether Hive makes every column a STRING, whatever CREATE TABLE says.
    pub has_only_strings: bool,
    pub(crate) code: &'static dyn FormatCode,
}

pub fn by_name(name: &str) -> Result<&'static Format> {
    formats().find(|format| format.name == name).ok_or_else(|| lacking("file format", name, |known| known.name))
}

/// The format that STORED AS, ROW FORMAT SERDE and INPUTFORMAT name between them.
pub fn resolve(
    stored_as: Option<&str>,
    serde_class: Option<&str>,
    input_class: Option<&str>,
) -> Result<&'static Format> {
    let word = |format: &Format| format.stored_as.unwrap_or_default();
    let container = match (stored_as, input_class) {
        (Some(name), _) => {
            let name = name.to_ascii_uppercase();
            let short = if matches!(&name[..], "ORCFILE" | "PARQUETFILE") { &name[..name.len() - 4] } else { &name };
            let found = formats().find(|format| format.stored_as == Some(short));
            Some(found.ok_or_else(|| lacking("file format", &name, word))?)
        }
        (None, Some(class)) => {
            let found = formats().find(|format| format.input_class == class);
            Some(found.ok_or_else(|| lacking("input format", class, |known| known.input_class))?)
        }
        (None, None) => None,
    };
    let Some(class) = serde_class else { return Ok(container.unwrap_or(&text::delimited::DELIMITED)) };
    let found = formats().find(|format| format.serde_class == class || format.other_serde_classes.contains(&class));
    let format = found.ok_or_else(|| lacking("SerDe", class, |known| known.serde_class))?;
    match container {
        Some(container) if container.input_class != format.input_class => {
            Err(Error::invalid(format!("the SerDe {class} cannot read files stored as {}", word(container))))
        }
        _ => Ok(format),
    }
}

fn lacking(kind: &str, name: &str, known_name: impl Fn(&Format) -> &'static str) -> Error {
    let mut known: Vec<_> = formats().map(known_name).filter(|name| !name.is_empty()).collect();
    known.sort_unstable();
    known.dedup();
    Error::invalid(format!("skep does not have the {kind} {name}")).with_help(format!("it has {}", known.join(", ")))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn formats_are_found_or_refused_by_name() {
        let name = |stored_as, serde, input| resolve(stored_as, serde, input).map(|format| format.name);
        let json = Some("org.apache.hive.hcatalog.data.JsonSerDe");
        assert_eq!(name(None, None, None).unwrap(), "text");
        assert_eq!(name(Some("textfile"), json, None).unwrap(), "json");
        assert_eq!(name(None, json, Some("org.apache.hadoop.mapred.TextInputFormat")).unwrap(), "json");
        assert!(name(Some("rcfile"), None, None).unwrap_err().message().ends_with("file format RCFILE"));
        assert!(name(None, Some("com.example.Mine"), None).unwrap_err().message().ends_with("SerDe com.example.Mine"));
        assert!(name(None, json, Some("org.apache.hadoop.mapred.SequenceFileInputFormat")).is_err());
    }
}
