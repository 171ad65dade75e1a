//! The commands that show and change modes, owners and the like.

use mr_core::{Error, Result};
use mr_java::Zone;
use mr_java::date_pattern::DatePattern;
use mr_storage::{Attributes, Change, Entry};
use mr_warehouse::paths::{self, is_link};

use super::arguments::Arguments;
use super::inspect::own_bytes;
use super::{Shell, mode};

pub fn stat(shell: &mut Shell, arguments: &Arguments) -> Result<()> {
    let (format, words) = match arguments.at_least(1)? {
        [format, words @ ..] if format.text.contains('%') && !words.is_empty() => (format.text.as_str(), words),
        words => ("%y", words),
    };
    let entries = shell.existing(words)?;
    let described = entries.iter().zip(shell.storage.attributes(&entries)?);
    let lines: Vec<_> =
        described.map(|(entry, attributes)| describe(entry, &attributes, format)).collect::<Result<_>>()?;
    shell.print(lines)
}

fn describe(entry: &Entry, attributes: &Attributes, format: &str) -> Result<String> {
    let modified = (entry.modified / 1_000_000) as u64;
    let in_utc = |millis| format_time(millis, "yyyy-MM-dd HH:mm:ss", &Zone::utc());
    let (mut line, mut characters) = (String::new(), format.chars());
    while let Some(character) = characters.next() {
        let field = if character == '%' { characters.next() } else { None };
        line += &match field {
            Some('a') => format!("{:o}", attributes.mode & 0o1777),
            Some('A') => mode::letters(attributes.mode),
            Some('b') => own_bytes(entry).to_string(),
            Some('F') => if entry.is_folder { "directory" } else { "regular file" }.into(),
            Some('g') => attributes.group.clone(),
            Some('n') => entry.name().into(),
            Some('o') => attributes.block_bytes.to_string(),
            Some('r') => attributes.replication.to_string(),
            Some('u') => attributes.owner.clone(),
            Some('x') => in_utc(attributes.accessed)?,
            Some('X') => attributes.accessed.to_string(),
            Some('y') => in_utc(modified)?,
            Some('Y') => modified.to_string(),
            other => other.unwrap_or(character).into(),
        };
    }
    Ok(line)
}

pub fn format_time(millis: u64, pattern: &str, zone: &Zone) -> Result<String> {
    let mut text = vec![];
    DatePattern::new(pattern).map_err(Error::internal)?.format((millis / 1000).cast_signed(), 0, zone, &mut text);
    Ok(String::from_utf8_lossy(&text).into())
}

/// `-chmod`, `-chgrp` and `-chown`.
pub fn change(shell: &mut Shell, arguments: &Arguments) -> Result<()> {
    let operands = arguments.at_least(2)?;
    let wanted = operands[0].text.as_str();
    let bad_mode = || Error::invalid(format!("`{wanted}` is not a mode such as 750 or g+w"));
    let owner = match (arguments.name, wanted.split_once(':').unwrap_or((wanted, ""))) {
        ("-chmod", _) => mode::apply(wanted, 0, false).map(|_| None).ok_or_else(bad_mode)?,
        ("-chgrp", _) => Some(("", wanted)),
        (_, names) => Some(names),
    };
    let mut entries = shell.to_change(&operands[1..], false)?;
    if let Some(object) = entries.iter().find(|entry| paths::is_object_store(&entry.path)) {
        let message =
            format!("{} has no mode or owner to change; in S3, fs.s3a.acl.default says who may read it", object.path);
        shell.output.warning(&message);
    }
    let named: Vec<_> = operands[1..].iter().map(|word| shell.resolve(word)).collect::<Result<_>>()?;
    // As with the system's programs, a link is followed if it is given, but not if it is found.
    entries
        .retain(|entry| !paths::is_object_store(&entry.path) && (named.contains(&entry.path) || !is_link(&entry.path)));
    for entry in &entries {
        shell.warehouse.check_outside_catalog(&entry.path)?;
        if arguments.has("-R") && entry.is_folder {
            shell.check_recursion(&entry.path)?;
            check_is_not_system_wide(&entry.path)?;
        }
    }
    while let Some(entry) = entries.pop() {
        let change = match owner {
            Some((user, group)) => {
                let [user, group] = [user, group].map(|name| Some(name).filter(|name| !name.is_empty()));
                Change::Owner { user, group }
            }
            None => {
                Change::Mode(mode::apply(wanted, shell.attributes(&entry)?.mode, entry.is_folder).ok_or_else(bad_mode)?)
            }
        };
        shell.storage.change(&entry.path, change)?;
        if arguments.has("-R") && entry.is_folder {
            entries.extend(shell.children(&entry.path)?.into_iter().filter(|child| !is_link(&child.path)));
        }
    }
    Ok(())
}

/// A disk and an object store keep their own copies, so as in Hadoop their paths are only checked.
pub fn set_replication(shell: &mut Shell, arguments: &Arguments) -> Result<()> {
    let operands = arguments.at_least(2)?;
    let count = operands[0].text.parse::<u16>().ok().filter(|count| *count > 0);
    let count = count.ok_or_else(|| arguments.misuse("needs a count of at least 1"))?;
    for top in shell.to_change(&operands[1..], false)? {
        for file in shell.walk(&top)?.iter().filter(|entry| !entry.is_folder) {
            if shell.storage.change(&file.path, Change::Replication(count.into()))? {
                shell.print([format!("Replication {count} set: {}", shell.shown(&file.path))])?;
            }
        }
    }
    Ok(())
}

impl Shell<'_> {
    pub(super) fn attributes(&self, entry: &Entry) -> Result<Attributes> {
        let found = self.storage.attributes(std::slice::from_ref(entry))?.pop();
        found.ok_or_else(|| Error::internal("a file has no attributes"))
    }
}

/// A script written for HDFS may open `/` or `/tmp` to everyone, which here are the machine's own.
fn check_is_not_system_wide(folder: &str) -> Result<()> {
    let real = paths::real(folder);
    let holds = |place: &std::path::PathBuf| paths::holds(&real, &paths::real(&place.to_string_lossy()));
    match [dirs::home_dir(), Some(std::env::temp_dir())].into_iter().flatten().find(holds) {
        Some(place) => {
            Err(Error::invalid(format!("will not change all of {folder}, because it holds {}", place.display())))
        }
        None => Ok(()),
    }
}
