//! The commands that measure, search and test.

use mr_core::{Error, Result};
use mr_storage::glob::Glob;
use mr_storage::{Entry, Usage};

use super::Shell;
use super::arguments::Arguments;
use super::wording::Problem;

pub fn sizes(shell: &mut Shell, arguments: &Arguments) -> Result<()> {
    let mut rows = vec![];
    if arguments.has("-v") {
        rows.push(["SIZE", "DISK_SPACE_CONSUMED_WITH_ALL_REPLICAS", "FULL_PATH_NAME"].map(String::from));
    }
    for top in shell.named_or_here()? {
        let is_summed = !top.is_folder || arguments.has("-s") || arguments.name == "-dus";
        for entry in if is_summed { vec![top] } else { shell.children(&top.path)? } {
            let Usage { bytes, stored, .. } = usage(shell, &entry)?;
            rows.push([size(bytes, arguments), size(stored, arguments), shell.shown(&entry.path)]);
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
    for top in shell.named_or_here()? {
        let Usage { folders, files, bytes, .. } = usage(shell, &top)?;
        let [folders, files, bytes] = [folders, files, bytes].map(|number| size(number, arguments));
        rows.push([folders, files, bytes, shell.shown(&top.path)]);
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
    for top in shell.named_or_here()? {
        let found =
            Vec::from_iter(shell.walk(&top)?.into_iter().filter(is_wanted).map(|entry| shell.shown(&entry.path)));
        shell.print(found)?;
    }
    Ok(())
}

/// As in Hive, a test that does not hold fails its statement.
pub fn test(shell: &mut Shell, arguments: &Arguments) -> Result<()> {
    let mut flags = ["-d", "-e", "-f", "-s", "-z"].into_iter().filter(|flag| arguments.has(flag));
    let (Some(flag), None, [word]) = (flags.next(), flags.next(), &arguments.operands[..]) else {
        return Err(arguments.misuse("takes one flag and one path"));
    };
    let pattern = shell.resolve(word)?;
    let found = shell.matching(&pattern)?;
    if found.is_empty() {
        return Err(Error::data(shell.complaint(&pattern, Problem::Missing).message()));
    }
    for entry in found {
        // To Hadoop every folder has a length of 0.
        let has_files =
            || Ok::<_, Error>(entry.is_folder && !shell.is_program && !shell.children(&entry.path)?.is_empty());
        let complaint = match flag {
            "-d" if !entry.is_folder => "is not a folder",
            "-f" if entry.is_folder => "is not a file",
            "-s" if own_bytes(&entry) == 0 && !has_files()? => "is empty",
            "-z" if own_bytes(&entry) > 0 || has_files()? => "is not empty",
            _ => continue,
        };
        return Err(Error::data(format!("{} {complaint}", entry.path)));
    }
    Ok(())
}

fn usage(shell: &Shell, top: &Entry) -> Result<Usage> {
    if let Some(usage) = shell.storage.usage(&top.path)? {
        return Ok(usage);
    }
    let all = shell.walk(top)?;
    let (folders, bytes) = (all.iter().filter(|entry| entry.is_folder).count() as u64, all.iter().map(own_bytes).sum());
    Ok(Usage { folders, files: all.len() as u64 - folders, bytes, stored: bytes })
}

/// A folder has none, as in HDFS.
pub fn own_bytes(entry: &Entry) -> u64 {
    if entry.is_folder { 0 } else { entry.bytes }
}

pub fn size(number: u64, arguments: &Arguments) -> String {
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
