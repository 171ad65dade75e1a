//! HiveQL text, with where it came from.

use std::io;
use std::path::Path;

use itertools::Itertools;
use mr_core::{Error, Result};

use super::Output;
use crate::conf;

#[derive(Clone, Debug)]
pub struct Script {
    /// What errors call it.
    pub name: String,
    pub text: String,
    /// The number of the text's first line, for a script that arrives in parts.
    pub first_line: usize,
}

impl Script {
    pub fn new(name: impl Into<String>, text: impl Into<String>) -> Self {
        Self { name: name.into(), text: text.into(), first_line: 1 }
    }

    /// A path such as `jobs/conf/tuned.hql` that names no file here stands for the built-in copy.
    pub fn read(path: &Path, output: &mut dyn Output) -> Result<Self> {
        let name = path.to_string_lossy();
        let cause = match std::fs::read(name.strip_prefix("file://").map_or(path, Path::new)) {
            Ok(bytes) => return Ok(Self::decode(&name, &bytes, output)),
            Err(cause) => cause,
        };
        let error = Error::io(format_args!("cannot read the script {name}"), &cause);
        match name.strip_prefix(conf::FOLDER).filter(|_| cause.kind() == io::ErrorKind::NotFound) {
            Some(file) => conf::text(file).map(|text| Self::new(&*name, text)).ok_or_else(|| {
                error.with_help(format!("those built in are {}", conf::FILES.iter().map(|(file, _)| file).join(", ")))
            }),
            None => Err(error),
        }
    }

    /// Like Hive, it replaces bytes that are not UTF-8, which in old scripts are mostly in comments. Unlike Hive, it
    /// says so.
    pub fn decode(name: &str, bytes: &[u8], output: &mut dyn Output) -> Self {
        if str::from_utf8(bytes).is_err() {
            output.warning(&format!("{name} is not UTF-8, so some characters were replaced; convert it with iconv"));
        }
        let text = String::from_utf8_lossy(bytes);
        Self::new(name, text.strip_prefix('\u{feff}').unwrap_or(&text))
    }
}
