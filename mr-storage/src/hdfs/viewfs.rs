//! ViewFS: one tree whose folders lead to several clusters, by a table in the settings.
//!
//! The client's own cannot list the table's folders, and insists on a fallback.

use std::collections::BTreeSet;

use mr_core::{Error, Result, Settings};

use crate::path::{normalize, split_url};

pub struct MountTable {
    name: String,
    /// Each mount point and the URL that it leads to. The fallback is mounted at the empty path.
    links: Vec<(String, String)>,
}

/// The way from `folder` down to `path`: empty, or starting with a slash.
fn below<'a>(folder: &str, path: &'a str) -> Option<&'a str> {
    path.strip_prefix(folder).filter(|rest| rest.is_empty() || rest.starts_with('/'))
}

impl MountTable {
    /// `None` unless `url` is of ViewFS.
    pub fn of(url: &str, settings: &Settings) -> Option<Self> {
        let ("viewfs", name, _) = split_url(url) else { return None };
        let prefix = format!("fs.viewfs.mounttable.{name}.");
        let link = |(setting, target): (&str, &str)| {
            let mount_point = match setting.strip_prefix(&prefix)? {
                "linkFallback" | "linkMergeSlash" => String::new(),
                other => normalize(other.strip_prefix("link.")?).trim_end_matches('/').into(),
            };
            Some((mount_point, target.trim_end_matches('/').into()))
        };
        Some(Self { name: name.into(), links: settings.changed().filter_map(link).collect() })
    }

    /// The `hdfs://` URL that `url` stands for.
    pub fn target(&self, url: &str) -> Result<String> {
        let path = split_url(url).2;
        let ways = self.links.iter().filter_map(|(mount_point, target)| Some((target, below(mount_point, path)?)));
        match ways.min_by_key(|(_, rest)| rest.len()) {
            Some((target, rest)) if matches!(split_url(target), ("hdfs", host, _) if !host.is_empty()) => {
                Ok(format!("{target}{rest}"))
            }
            Some((target, _)) => Err(Error::invalid(format!("{url} is mounted from {target}, which is not in HDFS"))
                .with_help("name that place itself")),
            None => Err(Error::invalid(format!("{url} is below no mount point"))
                .with_help(format!("the settings `fs.viewfs.mounttable.{}.link.*` make them", self.name))),
        }
    }

    /// Whether `url` is a mount point or lies above one.
    pub fn holds_mount(&self, url: &str) -> bool {
        self.links.iter().any(|(mount_point, _)| below(split_url(url).2, mount_point).is_some())
    }

    /// The next names on the ways to the mount points below `url`, if there are any.
    pub fn names_below(&self, url: &str) -> Option<BTreeSet<String>> {
        let next = |(mount_point, _): &(String, String)| {
            below(split_url(url).2, mount_point)?.split('/').nth(1).map(String::from)
        };
        Some(BTreeSet::from_iter(self.links.iter().filter_map(next))).filter(|names| !names.is_empty())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_nearest_mount_point_wins() {
        let mut settings = Settings::default();
        settings.set("fs.viewfs.mounttable.v.link./data/logs", "hdfs://a/logs/").unwrap();
        let table = MountTable::of("viewfs://v", &settings).unwrap();
        assert_eq!(table.target("viewfs://v/data/logs/x").unwrap(), "hdfs://a/logs/x");
        assert!(table.target("viewfs://v/data/logs2").is_err());
        assert_eq!(table.names_below("viewfs://v"), Some(["data".into()].into()));
        assert!(table.holds_mount("viewfs://v/data/logs") && !table.holds_mount("viewfs://v/data/logs/x"));

        settings.set("fs.viewfs.mounttable.v.linkFallback", "hdfs://b").unwrap();
        let table = MountTable::of("viewfs://v", &settings).unwrap();
        let targets = ["viewfs://v/data/logs", "viewfs://v/x"].map(|url| table.target(url).unwrap());
        assert_eq!(targets, ["hdfs://a/logs", "hdfs://b/x"]);
    }
}
