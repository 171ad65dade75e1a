//! What a script finds in its environment: the session's own and the settings, both without secrets, and the
//! variables that Hadoop gives each task.

use std::ffi::OsString;
use std::path::Path;
use std::process::Command;

use mr_core::settings::{Caller, DECLARATIONS, Secrets};
use mr_core::task::Task;

pub fn prepare(command: &mut Command, task: &Task, folder: &Path) {
    let secrets = Secrets::of(task.settings());
    let caller = task.settings().caller();
    let mut inherited = caller.variables();
    inherited.retain(|(name, value)| !secrets.withholds(&name.to_string_lossy(), &value.to_string_lossy()));
    command.env_clear().envs(inherited);
    let mut set = |name: &str, value: &str| {
        command.env(name.replace(|letter: char| !letter.is_ascii_alphanumeric(), "_"), value);
    };
    for (name, value) in
        task.settings().changed().filter(|(name, value)| !value.contains('\0') && !secrets.withholds(name, value))
    {
        let old_names =
            DECLARATIONS.iter().filter(|declared| declared.name == name).flat_map(|declared| declared.aliases);
        old_names.chain([&name]).for_each(|name| set(name, value));
    }
    for (names, value) in task_variables(task, folder) {
        names.iter().for_each(|name| set(name, &value));
    }
    command.env("PATH", search_path(folder, caller));
}

/// Each under its name since Hadoop 2, and under the one before.
fn task_variables(task: &Task, folder: &Path) -> Vec<([&'static str; 2], String)> {
    let identity = task.identity();
    let job = format!("local{}_{:04}", identity.run % 1_000_000_000, identity.job);
    let task_id = format!("{job}_{}_{:06}", if identity.is_map { 'm' } else { 'r' }, task.number());
    let mut variables = vec![
        (["mapreduce.job.id", "mapred.job.id"], format!("job_{job}")),
        (["mapreduce.job.local.dir", "job.local.dir"], folder.display().to_string()),
        (["mapreduce.task.id", "mapred.tip.id"], format!("task_{task_id}")),
        (["mapreduce.task.attempt.id", "mapred.task.id"], format!("attempt_{task_id}_{}", identity.earlier_attempts)),
        (["mapreduce.task.ismap", "mapred.task.is.map"], identity.is_map.to_string()),
        (["mapreduce.task.partition", "mapred.task.partition"], task.number().to_string()),
    ];
    if let Some(tasks) = identity.tasks {
        let names = match identity.is_map {
            true => ["mapreduce.job.maps", "mapred.map.tasks"],
            false => ["mapreduce.job.reduces", "mapred.reduce.tasks"],
        };
        variables.push((names, tasks.to_string()));
    }
    if let Some(input) = task.input() {
        variables.extend([
            (["mapreduce.map.input.file", "map.input.file"], input.url),
            (["mapreduce.map.input.start", "map.input.start"], input.bytes.start.to_string()),
            (["mapreduce.map.input.length", "map.input.length"], (input.bytes.end - input.bytes.start).to_string()),
        ]);
    }
    variables
}

/// The added files come first.
fn search_path(folder: &Path, caller: &Caller) -> OsString {
    let inherited = OsString::from(caller.variable("PATH").unwrap_or_else(|| "/usr/bin:/bin".into()));
    std::env::join_paths([folder.into()].into_iter().chain(std::env::split_paths(&inherited))).unwrap_or(inherited)
}
