//! `dfs`: Hadoop's file shell, on local and S3 paths.
//!
//! A command that changes anything checks all its paths first, so a mistake changes nothing. `guard` has the checks.

mod arguments;
mod attributes;
mod copy;
mod guard;
mod inspect;
mod operands;
mod print;
mod remove;
mod write;

use std::sync::atomic::AtomicBool;

use mr_core::settings::Scope;
use mr_core::{Error, Result, Settings};
use mr_storage::Storage;
use mr_syntax::DfsWord;

use self::arguments::{Arguments, Invocation};
use super::output::print_lines;
use super::{Output, Session};
use mr_warehouse::Warehouse;

type Run = fn(&mut Shell, &Arguments) -> Result<()>;

/// Each command's names, and its usage, from which its flags are read.
const COMMANDS: &[(&[&str], &str, Run)] = &[
    (&["-ls"], "[-C] [-d] [-h] [-q] [-R] [-t] [-S] [-r] PATH…", inspect::list),
    (&["-lsr"], "PATH…", inspect::list),
    (&["-du"], "[-s] [-h] [-v] [-x] PATH…", inspect::sizes),
    (&["-dus"], "PATH…", inspect::sizes),
    (&["-count"], "[-h] [-v] [-x] PATH…", inspect::count),
    (&["-find"], "PATH… [-name GLOB] [-iname GLOB] [-print]", inspect::find),
    (&["-test"], "[-d] [-e] [-f] [-s] [-z] PATH", inspect::test),
    (&["-stat"], "[FORMAT] PATH…", attributes::stat),
    (&["-cat"], "[-ignoreCrc] FILE…", print::cat),
    (&["-text"], "[-ignoreCrc] FILE…", print::text),
    (&["-head"], "FILE", print::head),
    (&["-tail"], "FILE", print::tail),
    (&["-mkdir"], "[-p] FOLDER…", write::make_folders),
    (&["-touchz"], "FILE…", write::touch_empty),
    (&["-touch"], "[-a] [-m] [-c] [-t TIME] FILE…", write::touch),
    (&["-appendToFile"], "SOURCE… FILE", write::append),
    (&["-getmerge"], "[-nl] [-skip-empty-file] SOURCE… FILE", write::merge),
    (&["-cp", "-put", "-copyFromLocal"], "[-f] [-p] [-d] [-l] [-t THREADS] [-q QUEUE] SOURCE… TARGET", copy::copy),
    (&["-get", "-copyToLocal"], "[-f] [-p] [-ignoreCrc] [-t THREADS] [-q QUEUE] SOURCE… TARGET", copy::copy),
    (&["-mv"], "SOURCE… TARGET", copy::rename),
    (&["-moveFromLocal", "-moveToLocal"], "[-f] [-p] [-d] [-l] SOURCE… TARGET", copy::rename),
    (&["-rm", "-rmr"], "[-f] [-r] [-R] [-skipTrash] [-safely] PATH…", remove::remove),
    (&["-rmdir"], "[--ignore-fail-on-non-empty] FOLDER…", remove::remove_empty),
    (&["-chmod"], "[-R] MODE PATH…", attributes::change),
    (&["-chgrp"], "[-R] GROUP PATH…", attributes::change),
    (&["-chown"], "[-R] OWNER:GROUP PATH…", attributes::change),
    (&["-setrep"], "[-R] [-w] COUNT PATH…", attributes::set_replication),
    (&["-help", "-usage"], "[COMMAND]", help),
];

/// Hadoop's other commands, and what to do instead.
const REFUSED: &[(&[&str], &str)] = &[
    (&["-createSnapshot", "-deleteSnapshot", "-renameSnapshot"], "only HDFS has snapshots; copy the folder with -cp"),
    (&["-checksum"], "only HDFS has its checksums; run `!md5sum`"),
    (&["-concat"], "use -getmerge"),
    (&["-expunge"], "the trash empties itself after skep.trash.days"),
    (&["-df", "-getfacl", "-setfacl", "-getfattr", "-setfattr", "-truncate"], "run the program of that name with `!`"),
    (
        &["-fs", "-conf", "-jt", "-files", "-libjars", "-archives"],
        "of Hadoop's general options, skep has -D name=value",
    ),
];

struct Shell<'a> {
    warehouse: &'a Warehouse,
    storage: &'a dyn Storage,
    settings: &'a Settings,
    output: &'a mut dyn Output,
    cancel: &'a AtomicBool,
}

impl Shell<'_> {
    fn print(&mut self, lines: impl IntoIterator<Item = String>) -> Result<()> {
        print_lines(self.output, &Vec::from_iter(lines))
    }

    fn check_cancelled(&self) -> Result<()> {
        super::check_cancelled(self.cancel)
    }
}

impl Session {
    pub(super) fn run_dfs(&mut self, words: &[DfsWord], output: &mut dyn Output) -> Result<()> {
        let Invocation { definitions, name, rest } = Invocation::parse(words)?;
        let (_, usage, run) = COMMANDS.iter().find(|(names, ..)| names.contains(&name)).ok_or_else(|| unknown(name))?;
        let arguments = Arguments::parse(name, usage, rest)?;
        let mut settings = self.settings().clone();
        for (name, value) in definitions {
            settings.set(name, value)?;
        }
        settings.check_supported(Scope::Paths)?;

        let cancel = self.cancel_flag();
        let warehouse = self.warehouse();
        let storage = warehouse.storage();
        // The next statement gives it the session's settings again.
        storage.configure(&settings);
        run(&mut Shell { warehouse, storage, settings: &settings, output, cancel: &cancel }, &arguments)
    }
}

fn unknown(name: &str) -> Error {
    let error = Error::invalid(format!("`dfs {name}` is not supported"));
    match REFUSED.iter().find(|(names, _)| names.contains(&name)) {
        Some((_, help)) => error.with_help(*help),
        None => error
            .with_help("`dfs -help` lists the commands")
            .suggest(name, COMMANDS.iter().flat_map(|command| command.0)),
    }
}

fn help(shell: &mut Shell, arguments: &Arguments) -> Result<()> {
    let is_wanted = |name: &str| arguments.operands.first().is_none_or(|wanted| wanted.text == name[1..]);
    let usages = COMMANDS.iter().flat_map(|(names, usage, _)| names.iter().map(move |name| (name, usage)));
    shell.print(usages.filter(|(name, _)| is_wanted(name)).map(|(name, usage)| format!("dfs {name} {usage}")))
}
