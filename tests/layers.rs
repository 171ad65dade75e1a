//! What each crate must never know.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

/// Every crate but `skep` itself, with the others that it may use. Each may use only crates above it.
const LAYERS: &[(&str, &str)] = &[
    ("mr-java", ""),
    ("mr-syntax", ""),
    ("mr-fuzz", ""),
    ("mr-threads", ""),
    ("mr-thrift", ""),
    ("mr-core", "mr-java mr-threads"),
    ("mr-script", "mr-core"),
    // The query side never sees files or the runtime, and only the planner sees syntax.
    ("mr-expr", "mr-java mr-core"),
    ("mr-relational", "mr-java mr-threads mr-core mr-script mr-expr"),
    ("mr-planner", "mr-java mr-core mr-expr mr-relational mr-syntax"),
    // The runtime side never sees queries.
    ("mr-storage", "mr-java mr-core"),
    ("mr-formats", "mr-java mr-core mr-storage"),
    ("mr-runtime", "mr-java mr-threads mr-core mr-storage mr-formats"),
    ("mr-classic", "mr-java mr-core mr-storage mr-formats mr-runtime mr-script"),
    // It sees both sides, but no syntax and no job.
    ("mr-warehouse", "mr-java mr-threads mr-core mr-expr mr-planner mr-storage mr-formats mr-thrift"),
];

/// The lines of one section of a manifest, by the name that each starts with.
fn section(manifest: &Path, title: &str) -> BTreeMap<String, String> {
    let text = fs::read_to_string(manifest).unwrap();
    let lines = text.lines().skip_while(|line| *line != title).skip(1).take_while(|line| !line.starts_with('['));
    lines.filter_map(|line| Some((line.split_once([' ', '.'])?.0.into(), line.into()))).collect()
}

/// The workspace's crates, with their folders.
fn crates() -> BTreeMap<String, PathBuf> {
    let folder = |line: &str| Some(line.split_once("{ path = \"")?.1.split_once('"')?.0.into());
    let dependencies = section("Cargo.toml".as_ref(), "[workspace.dependencies]");
    dependencies.into_iter().filter_map(|(name, line)| Some((name, folder(&line)?))).collect()
}

fn sources(path: &Path) -> Vec<PathBuf> {
    match fs::read_dir(path) {
        Ok(entries) => entries.flat_map(|entry| sources(&entry.unwrap().path())).collect(),
        Err(_) => vec![path.into()],
    }
}

#[test]
fn dependencies_point_one_way() {
    let crates = crates();
    assert_eq!(crates.len(), LAYERS.len(), "every crate needs its place in LAYERS");
    for (name, allowed) in LAYERS {
        for used in section(&crates[*name].join("Cargo.toml"), "[dependencies]").into_keys() {
            let is_allowed = !crates.contains_key(&used) || allowed.split(' ').any(|allowed| allowed == used);
            assert!(is_allowed, "{name} must not depend on {used}");
        }
    }
}

#[test]
fn the_vocabulary_and_the_planner_know_no_files_or_processes() {
    let crates = crates();
    for file in
        ["mr-core", "mr-syntax", "mr-expr", "mr-planner"].iter().flat_map(|name| sources(&crates[*name].join("src")))
    {
        // It asks the kernel for the memory limit, which Linux tells only through files.
        if file.ends_with("settings/machine.rs") {
            continue;
        }
        let text = fs::read_to_string(&file).unwrap();
        for module in ["std::fs", "std::net", "std::process"] {
            assert!(!text.contains(module), "{} must not use {module}", file.display());
        }
    }
}
