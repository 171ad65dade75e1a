//! The commands that list, measure and test.

use std::cmp::Reverse;

use mr_core::{Error, Result};
use mr_storage::Entry;
use mr_storage::glob::Glob;
use mr_syntax::DfsWord;

use super::Shell;
use super::arguments::Arguments;

pub fn list(shell: &mut Shell, arguments: &Arguments) -> Result<()> {
    for top in named_or_here(shell, arguments)? {
        let mut entries = if !top.is_folder || arguments.has("-d") {
            vec![top]
        } else if arguments.has("-R") || arguments.name == "-lsr" {
            shell.walk(&top)?.split_off(1)
        } else {
            shell.children(&top.path)?
        };
        if arguments.has("-t") {
            entries.sort_by_key(|entry| Reverse(entry.modified));
        } else if arguments.has("-S") {
            entries.sort_by_key(|entry| Reverse(own_bytes(entry)));
        }
        if arguments.has("-r") {
            entries.reverse();
        }
        shell.print(entries.iter().map(|entry| {
            let path = if arguments.has("-q") { entry.path.replace(char::is_control, "?") } else { entry.path.clone() };
            let (kind, size) = (if entry.is_folder { 'd' } else { '-' }, size(own_bytes(entry), arguments));
            if arguments.has("-C") { path } else { format!("{kind} {size:>12} {path}") }
        }))?;
    }
    Ok(())
}

/// Hadoop's second column counts replicas, of which there is one.
pub fn sizes(shell: &mut Shell, arguments: &Arguments) -> Result<()> {
    let mut rows = vec![];
    if arguments.has("-v") {
        rows.push(["SIZE", "DISK_SPACE_CONSUMED_WITH_ALL_REPLICAS", "FULL_PATH_NAME"].map(String::from));
    }
    for top in named_or_here(shell, arguments)? {
        let is_summed = !top.is_folder || arguments.has("-s") || arguments.name == "-dus";
        for entry in if is_summed { vec![top] } else { shell.children(&top.path)? } {
            let size = size(shell.walk(&entry)?.iter().map(own_bytes).sum(), arguments);
            rows.push([size.clone(), size, entry.path]);
        }
    }
    let [first, second] = [0, 1].map(|column| rows.iter().map(|row| row[column].len()).max().unwrap_or(0));
    shell.print(rows.iter().map(|[size, stored, path]| format!("{size:first$}  {stored:second$}  {path}")))
}

pub fn count(shell: &mut Shell, arguments: &Arguments) -> Result<()> {
    let mut rows = vec![];
    if arguments.has("-v") {
        rows.push(["DIR_COUNT", "FILE_COUNT", "CONTENT_SIZE", "PATHNAME"].map(String::from));
    }
    for top in named_or_here(shell, arguments)? {
        let all = shell.walk(&top)?;
        let folders = all.iter().filter(|entry| entry.is_folder).count() as u64;
        let numbers = [folders, all.len() as u64 - folders, all.iter().map(own_bytes).sum()];
        let [folders, files, bytes] = numbers.map(|number| size(number, arguments));
        rows.push([folders, files, bytes, top.path]);
    }
    shell
        .print(rows.iter().map(|[folders, files, bytes, path]| format!("{folders:>12} {files:>12} {bytes:>18} {path}")))
}

pub fn find(shell: &mut Shell, arguments: &Arguments) -> Result<()> {
    let exact: Vec<_> = arguments.values("-name").map(Glob::new).collect::<Result<_>>()?;
    let folded: Vec<_> =
        arguments.values("-iname").map(|glob| Glob::new(&glob.to_lowercase())).collect::<Result<_>>()?;
    let is_wanted = |entry: &Entry| {
        exact.iter().all(|glob| glob.matches(entry.name()))
            && folded.iter().all(|glob| glob.matches(&entry.name().to_lowercase()))
    };
    for top in named_or_here(shell, arguments)? {
        shell.print(shell.walk(&top)?.into_iter().filter(is_wanted).map(|entry| entry.path))?;
    }
    Ok(())
}

/// As in Hive, a test that does not hold fails its statement.
pub fn test(shell: &mut Shell, arguments: &Arguments) -> Result<()> {
    let mut flags = ["-d", "-e", "-f", "-s", "-z"].into_iter().filter(|flag| arguments.has(flag));
    let (Some(flag), None, [_]) = (flags.next(), flags.next(), &arguments.operands[..]) else {
        return Err(arguments.misuse("takes one flag and one path"));
    };
    for entry in shell.existing(&arguments.operands)? {
        let complaint = match flag {
            "-d" if !entry.is_folder => "is not a folder",
            "-f" if entry.is_folder => "is not a file",
            "-s" if own_bytes(&entry) == 0 && (!entry.is_folder || shell.children(&entry.path)?.is_empty()) => {
                "is empty"
            }
            "-z" if own_bytes(&entry) > 0 || (entry.is_folder && !shell.children(&entry.path)?.is_empty()) => {
                "is not empty"
            }
            _ => continue,
        };
        return Err(Error::invalid(format!("{} {complaint}", entry.path)));
    }
    Ok(())
}

fn named_or_here(shell: &Shell, arguments: &Arguments) -> Result<Vec<Entry>> {
    match &arguments.operands[..] {
        [] => shell.existing(&[&DfsWord::from(".")]),
        named => shell.existing(named),
    }
}

/// A folder has none, as in HDFS.
pub fn own_bytes(entry: &Entry) -> u64 {
    if entry.is_folder { 0 } else { entry.bytes }
}

fn size(number: u64, arguments: &Arguments) -> String {
    if arguments.has("-h") { with_binary_prefix(number) } else { number.to_string() }
}

fn with_binary_prefix(number: u64) -> String {
    let Some(power) = (1..=6).rev().find(|power| number >> (10 * power) > 0) else { return number.to_string() };
    let (unit, prefix) = (1u64 << (10 * power), ['K', 'M', 'G', 'T', 'P', 'E'][power - 1]);
    match number % unit {
        0 => format!("{} {prefix}", number / unit),
        _ => format!("{:.1} {prefix}", number as f64 / unit as f64),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sizes_are_shortened_as_in_hadoop() {
        assert_eq!([10, 1024, 13_893, 1_988_895].map(with_binary_prefix), ["10", "1 K", "13.6 K", "1.9 M"]);
    }
}
