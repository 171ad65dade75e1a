//! The commands that show and change modes, owners and the like.

use std::os::unix::fs::MetadataExt;
use std::process::{Command, Stdio};

use itertools::Itertools;
use mr_core::{Error, Result};
use mr_java::Zone;
use mr_java::date_pattern::DatePattern;
use mr_storage::Entry;

use super::Shell;
use super::arguments::Arguments;
use super::inspect::own_bytes;
use super::operands::local_metadata;
use mr_warehouse::paths::{self, is_link};

/// What Hadoop reports for local files and for S3.
const BLOCK_BYTES: u64 = 32 << 20;

/// Few enough for any system's command line.
const PATHS_AT_ONCE: usize = 100;

pub fn stat(shell: &mut Shell, arguments: &Arguments) -> Result<()> {
    let (format, words) = match arguments.at_least(1)? {
        [format, words @ ..] if format.text.contains('%') && !words.is_empty() => (format.text.as_str(), words),
        words => ("%y", words),
    };
    let lines: Vec<_> = shell.existing(words)?.iter().map(|entry| describe(entry, format)).collect::<Result<_>>()?;
    shell.print(lines)
}

fn describe(entry: &Entry, format: &str) -> Result<String> {
    let local = local_metadata(&entry.path);
    let mode = local.as_ref().map_or(if entry.is_folder { 0o777 } else { 0o666 }, MetadataExt::mode);
    let modified = (entry.modified / 1_000_000) as i64;
    let accessed = local.map_or(0, |file| file.atime() * 1000 + file.atime_nsec() / 1_000_000);
    let (mut line, mut characters) = (String::new(), format.chars());
    while let Some(character) = characters.next() {
        let field = if character == '%' { characters.next() } else { None };
        line += &match field {
            Some('a') => format!("{:o}", mode & 0o1777),
            Some('A') => "rwxrwxrwx"
                .char_indices()
                .map(|(at, right)| if mode & (0o400 >> at) == 0 { '-' } else { right })
                .collect(),
            Some('b') => own_bytes(entry).to_string(),
            Some('F') => if entry.is_folder { "directory" } else { "regular file" }.into(),
            Some('n') => entry.name().into(),
            Some('o') => BLOCK_BYTES.to_string(),
            Some('r') => "1".into(),
            Some('x') => in_utc(accessed)?,
            Some('X') => accessed.to_string(),
            Some('y') => in_utc(modified)?,
            Some('Y') => modified.to_string(),
            Some(owner @ ('u' | 'g')) => {
                return Err(Error::invalid(format!("`dfs -stat` has no %{owner}")).with_help("run `!stat`"));
            }
            other => other.unwrap_or(character).into(),
        };
    }
    Ok(line)
}

fn in_utc(millis: i64) -> Result<String> {
    let mut text = vec![];
    DatePattern::new("yyyy-MM-dd HH:mm:ss").map_err(Error::internal)?.format(
        millis.div_euclid(1000),
        0,
        &Zone::utc(),
        &mut text,
    );
    Ok(String::from_utf8_lossy(&text).into())
}

/// `-chmod`, `-chgrp` and `-chown` run the system's programs, as Hadoop does for local files.
pub fn change(shell: &mut Shell, arguments: &Arguments) -> Result<()> {
    let (program, operands) = (&arguments.name[1..], arguments.at_least(2)?);
    let mut change = operands[0].text.clone();
    if program == "chmod" {
        // To Hadoop `+w` is for all, whatever the umask.
        let for_all = |clause: &str| format!("{}{clause}", if clause.starts_with(['+', '-', '=']) { "a" } else { "" });
        change = change.split(',').map(for_all).join(",");
    }
    let mut entries = shell.to_change(&operands[1..], false)?;
    if let Some(object) = entries.iter().find(|entry| paths::is_url(&entry.path)) {
        let message =
            format!("{} has no mode or owner to change; fs.s3a.acl.default says who may read it", object.path);
        shell.output.warning(&message);
    }
    let named: Vec<_> =
        operands[1..].iter().map(|word| paths::resolve(&word.text, shell.settings.caller())).collect::<Result<_>>()?;
    // The programs follow the links that they are given, but not those that they find.
    entries.retain(|entry| !paths::is_url(&entry.path) && (named.contains(&entry.path) || !is_link(&entry.path)));
    for entry in &entries {
        shell.warehouse.check_outside_catalog(&entry.path)?;
        if arguments.has("-R") && entry.is_folder {
            shell.check_recursion(&entry.path)?;
            check_is_not_system_wide(&entry.path)?;
        }
    }
    for entries in entries.chunks(PATHS_AT_ONCE) {
        let mut command = Command::new(program);
        command.args(arguments.has("-R").then_some("-R")).args(["--", &change]);
        let ran = command.args(entries.iter().map(|entry| paths::real(&entry.path))).stdin(Stdio::null()).output();
        let ran = ran.map_err(|cause| Error::io(format_args!("cannot run {program}"), cause))?;
        if !ran.status.success() {
            let said = String::from_utf8_lossy(&ran.stderr);
            return Err(Error::invalid(said.lines().next().map_or_else(|| format!("{program} failed"), String::from)));
        }
    }
    Ok(())
}

/// A disk and S3 keep their own copies, so as in Hadoop the paths are only checked.
pub fn set_replication(shell: &mut Shell, arguments: &Arguments) -> Result<()> {
    let operands = arguments.at_least(2)?;
    if !operands[0].text.parse::<u16>().is_ok_and(|count| count > 0) {
        return Err(arguments.misuse("needs a count of at least 1"));
    }
    shell.existing(&operands[1..]).map(drop)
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
