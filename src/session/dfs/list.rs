//! `-ls`.

use std::cmp::Reverse;

use mr_core::settings::TIME_ZONE;
use mr_core::{Error, Result};
use mr_java::Zone;
use mr_storage::{Attributes, Entry};

use super::arguments::Arguments;
use super::attributes::format_time;
use super::inspect::{own_bytes, size};
use super::{Shell, mode};

pub fn list(shell: &mut Shell, arguments: &Arguments) -> Result<()> {
    for top in shell.named_or_here()? {
        let (as_hadoop, mut lines) = (shell.prints_as_hadoop(&top.path), vec![]);
        let mut entries = if !top.is_folder || arguments.has("-d") {
            vec![top]
        } else if arguments.has("-R") || arguments.name == "-lsr" {
            shell.walk(&top)?.split_off(1)
        } else {
            let children = shell.children(&top.path)?;
            if as_hadoop && !children.is_empty() && !arguments.has("-C") {
                lines.push(format!("Found {} items", children.len()));
            }
            children
        };
        if arguments.has("-t") {
            entries.sort_by_key(|entry| Reverse(entry.modified));
        } else if arguments.has("-S") {
            entries.sort_by_key(|entry| Reverse(own_bytes(entry)));
        }
        if arguments.has("-r") {
            entries.reverse();
        }
        let columns = match (arguments.has("-C"), as_hadoop) {
            (true, _) => vec![String::new(); entries.len()],
            (false, true) => hadoops_columns(shell, &entries, arguments)?,
            (false, false) => Vec::from_iter(
                entries.iter().map(|entry| format!("{} {:>12} ", kind(entry), size(own_bytes(entry), arguments))),
            ),
        };
        lines.extend(entries.iter().zip(columns).map(|(entry, columns)| {
            let path = shell.shown(&entry.path);
            columns + &if arguments.has("-q") { path.replace(char::is_control, "?") } else { path }
        }));
        shell.print(lines)?;
    }
    Ok(())
}

fn kind(entry: &Entry) -> char {
    if entry.is_folder { 'd' } else { '-' }
}

/// The seven that come before each path.
fn hadoops_columns(shell: &Shell, entries: &[Entry], arguments: &Arguments) -> Result<Vec<String>> {
    let zone = Zone::local(&shell.settings.get(&TIME_ZONE)).map_err(Error::internal)?;
    let all = shell.storage.attributes(entries)?;
    let owners = all.iter().map(|attributes| attributes.owner.len()).max().unwrap_or(0);
    let groups = all.iter().map(|attributes| attributes.group.len()).max().unwrap_or(0);
    let sizes = entries.iter().map(|entry| own_bytes(entry).to_string().len()).fold(10, usize::max);
    let columns = |(entry, Attributes { mode, owner, group, replication, .. }): (&Entry, Attributes)| {
        let replicas = if entry.is_folder { "-".into() } else { replication.to_string() };
        let (kind, mode, size) = (kind(entry), mode::letters(mode), size(own_bytes(entry), arguments));
        let time = format_time((entry.modified / 1_000_000) as u64, "yyyy-MM-dd HH:mm", &zone)?;
        Ok(format!("{kind}{mode} {replicas:>3} {owner:owners$} {group:groups$} {size:>sizes$} {time} "))
    };
    entries.iter().zip(all).map(columns).collect()
}
