//! `dfs`: Hadoop's file shell, on every file system that skep has.
//!
//! A command that changes anything checks all its paths first, so a mistake changes nothing. `guard` has the checks.

mod arguments;
mod attributes;
mod copy;
mod guard;
mod inspect;
mod list;
mod mode;
mod operands;
mod print;
mod remove;
mod wording;
mod write;

use std::cell::RefCell;
use std::sync::atomic::AtomicBool;

use itertools::Itertools;
use mr_core::{Error, ErrorKind, Result, Settings};
use mr_storage::Storage;
use mr_syntax::DfsWord;

use self::arguments::{Arguments, Invocation, Operand};
use super::output::print_lines;
use super::{Output, Session};
use mr_warehouse::Warehouse;

type Run = fn(&mut Shell, &Arguments) -> Result<()>;

/// Each command's names, and its usage, from which its flags are read.
const COMMANDS: &[(&[&str], &str, Run)] = &[
    (&["-ls"], "[-C] [-d] [-h] [-q] [-R] [-t] [-S] [-r] PATH…", list::list),
    (&["-lsr"], "PATH…", list::list),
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
    (&["-appendToFile"], "LOCAL… FILE", write::append),
    (&["-getmerge"], "[-nl] [-skip-empty-file] SOURCE… LOCAL", write::merge),
    (&["-cp"], "[-f] [-p] [-d] [-l] [-t THREADS] [-q QUEUE] SOURCE… TARGET", copy::copy),
    (&["-put", "-copyFromLocal"], "[-f] [-p] [-d] [-l] [-t THREADS] [-q QUEUE] LOCAL… TARGET", copy::copy),
    (&["-get", "-copyToLocal"], "[-f] [-p] [-ignoreCrc] [-t THREADS] [-q QUEUE] SOURCE… LOCAL", copy::copy),
    (&["-mv"], "SOURCE… TARGET", copy::rename),
    (&["-moveFromLocal"], "[-f] [-p] [-d] [-l] LOCAL… TARGET", copy::rename),
    (&["-moveToLocal"], "[-f] [-p] [-d] [-l] SOURCE… LOCAL", copy::rename),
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
    (&["-createSnapshot", "-deleteSnapshot", "-renameSnapshot"], "copy the folder with -cp"),
    (&["-checksum"], "run `!md5sum` on a local copy"),
    (&["-concat"], "use -getmerge"),
    (&["-expunge"], "the trash empties itself, after skep.trash.days or on HDFS fs.trash.interval"),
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
    operands: &'a [Operand],
    /// Whether it stands in for the program `hadoop fs`, whose callers rely on each of its failures and messages.
    is_program: bool,
    /// That program goes on past a path that is missing, and fails at the end.
    missed: RefCell<Vec<Error>>,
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
        self.run_shell(words, false, output)
    }

    /// Does what `hadoop fs` does with these arguments. A misuse is an error of syntax, and a `-test` that does not hold
    /// one of data.
    pub(crate) fn run_file_shell(&mut self, words: &[String], output: &mut dyn Output) -> Result<()> {
        // Left out as a variable is, it could make a source the target.
        if words.iter().any(String::is_empty) {
            return Err(Error::new(ErrorKind::Syntax, "Can not create a Path from an empty string"));
        }
        self.run_shell(&Vec::from_iter(words.iter().map(|word| word.as_str().into())), true, output)
    }

    fn run_shell(&mut self, words: &[DfsWord], is_program: bool, output: &mut dyn Output) -> Result<()> {
        let Invocation { definitions, name, rest } = Invocation::parse(words)?;
        let (_, usage, run) = COMMANDS.iter().find(|(names, ..)| names.contains(&name)).ok_or_else(|| unknown(name))?;
        let arguments = Arguments::parse(name, usage, rest)?;
        let mut settings = self.settings().clone();
        for (name, value) in definitions {
            settings.set(name, value)?;
        }

        let cancel = self.cancel_flag();
        let warehouse = self.warehouse();
        let storage = warehouse.storage();
        // The next statement gives it the session's settings again.
        storage.configure(&settings);
        let (settings, cancel, operands, missed) = (&settings, &*cancel, &arguments.operands[..], RefCell::default());
        let mut shell = Shell { warehouse, storage, settings, output, cancel, operands, is_program, missed };
        run(&mut shell, &arguments)?;
        match &shell.missed.into_inner()[..] {
            [] => Ok(()),
            missed => Err(Error::invalid(missed.iter().map(Error::message).join("\n"))),
        }
    }
}

fn unknown(name: &str) -> Error {
    let error = Error::new(ErrorKind::Syntax, format!("`dfs {name}` is not supported"));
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
