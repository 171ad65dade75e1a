//! ADD JAR. skep runs no Java, but Hive's scripts must add the jar of a SerDe that skep has built in.

use mr_core::settings::items;
use mr_core::{Error, Result, Settings};
use mr_storage::file_name;

use crate::session::Session;
use mr_warehouse::paths;

/// Where Hive too keeps the list.
const ADDED_JARS: &str = "hive.added.jars.path";

/// How the names of the jars start in which Hive ships those SerDes. They need not be on this machine.
const HIVE_JARS: [&str; 7] =
    ["hive-hcatalog-core", "hcatalog-core", "hive-serde", "hive-contrib", "hive-exec", "opencsv", "parquet-hive"];

impl Session {
    pub(super) fn add_jars(&mut self, jars: &[String]) -> Result<()> {
        if let Some(jar) =
            jars.iter().find(|jar| !is_named_as_hives(jar) && !holds_built_in_serde(jar, self.settings()))
        {
            return Err(Error::invalid(format!(
                "cannot add {jar}: skep has no Java UDFs, and none of this jar's SerDes"
            ))
            .with_help("use a built-in function or format, CREATE TEMPORARY MACRO, or TRANSFORM … USING a script"));
        }
        let mut all = self.jars_among(&[]);
        all.retain(|added| !jars.contains(added));
        self.configuration.set(ADDED_JARS, &[&all, jars].concat().join(","))
    }

    pub(super) fn delete_jars(&mut self, jars: &[String]) -> Result<()> {
        let mut kept = self.jars_among(&[]);
        kept.retain(|added| !jars.is_empty() && !jars.contains(added));
        self.configuration.set(ADDED_JARS, &kept.join(","))
    }

    /// The added jars that `jars` name, or all if they name none.
    pub(super) fn jars_among(&self, jars: &[String]) -> Vec<String> {
        let added = items(self.settings().text(ADDED_JARS).unwrap_or_default()).map(String::from);
        added.filter(|added| jars.is_empty() || jars.contains(added)).collect()
    }
}

fn is_named_as_hives(jar: &str) -> bool {
    let name = match jar.strip_prefix("ivy://") {
        Some(coordinates) => coordinates.split(':').nth(1).unwrap_or_default(),
        None => file_name(jar),
    };
    // `hive-serdes-1.0.jar` is another.
    let is_version = |rest: &str| rest.is_empty() || rest.starts_with(['-', '.']);
    HIVE_JARS.iter().any(|known| name.strip_prefix(known).is_some_and(is_version))
}

fn holds_built_in_serde(jar: &str, settings: &Settings) -> bool {
    let local = paths::resolve_local(jar, settings).ok().filter(|path| std::path::Path::new(path).is_file());
    let bytes = local.and_then(|path| std::fs::read(path).ok()).unwrap_or_default();
    let mut classes = entry_names(&bytes).filter_map(|name| name.strip_suffix(".class"));
    classes.any(|class| !class.is_empty() && mr_formats::resolve(None, Some(&class.replace('/', ".")), None).is_ok())
}

/// The names in a zip file's directory. Each record has the length of its name at byte 28, and the name at byte 46.
fn entry_names(zip: &[u8]) -> impl Iterator<Item = &str> {
    (0..zip.len()).map(|at| &zip[at..]).filter(|record| record.starts_with(b"PK\x01\x02")).filter_map(|record| {
        let length = u16::from_le_bytes(*record.get(28..)?.first_chunk()?);
        str::from_utf8(record.get(46..46 + usize::from(length))?).ok()
    })
}
