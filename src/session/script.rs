//! HiveQL text, with where it came from.

use std::borrow::Cow;
use std::io;
use std::path::Path;

use itertools::Itertools;
use mr_core::settings::Caller;
use mr_core::{Error, Result};
use mr_syntax::highlight::Class;

use super::Output;
use super::tokens::{Token, tokens};
use crate::conf;

#[derive(Clone, Debug)]
pub struct Script {
    /// What errors call it.
    pub name: String,
    pub text: String,
    /// The number of the text's first line, for a script that arrives in parts.
    pub first_line: usize,
    /// Whether each U+FFFD in the text may stand for bytes that were not UTF-8.
    pub is_lossy: bool,
}

impl Script {
    pub fn new(name: impl Into<String>, text: impl Into<String>) -> Self {
        Self { name: name.into(), text: text.into(), first_line: 1, is_lossy: false }
    }

    /// A path such as `jobs/conf/tuned.hql` that names no file here stands for the built-in copy.
    pub fn read(path: &Path, caller: &Caller, output: &mut dyn Output) -> Result<Self> {
        let name = path.to_string_lossy();
        let cause = match std::fs::read(caller.locate(name.strip_prefix("file://").map_or(path, Path::new))) {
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
    /// says so, and a statement that has them anywhere else fails.
    pub fn decode(name: &str, bytes: &[u8], output: &mut dyn Output) -> Self {
        let text = String::from_utf8_lossy(bytes);
        let is_lossy = matches!(text, Cow::Owned(_));
        if is_lossy {
            output.warning(&format!("{name} is not UTF-8, so some characters were replaced; convert it with iconv"));
        }
        Self { is_lossy, ..Self::new(name, text.strip_prefix('\u{feff}').unwrap_or(&text)) }
    }

    /// Refuses one of its statements if decoding has changed what that means.
    pub(super) fn check_intact(&self, statement: &str) -> Result<()> {
        let is_remark = |token: &Token| token.class == Class::Comment || token.after[1].eq_ignore_ascii_case("comment");
        let is_damaged = |token: &Token| token.text.contains(char::REPLACEMENT_CHARACTER) && !is_remark(token);
        let damaged = if self.is_lossy { tokens(statement).find(is_damaged) } else { None };
        damaged.map_or(Ok(()), |token| {
            Err(Error::invalid("this text is not UTF-8").at(token.span).with_help("convert the script with iconv"))
        })
    }
}
