//! What the binary does when a link calls it `hadoop` or `hdfs`, for the scripts that wrap Hive in those.

use std::ffi::OsString;
use std::io;
use std::path::Path;

use mr_core::{Error, ErrorKind, Result};
use mr_storage::file_name;

use super::console::{Console, tell};
use super::startup::{Startup, without_clusters_catalog};
use super::{args, interrupt, status, usage};
use crate::session::{Output, Session};

pub enum Request {
    /// `hadoop fs` or `hdfs dfs`. `flags` are a command line of skep's, for the settings.
    FileShell {
        flags: Vec<OsString>,
        words: Vec<String>,
    },
    /// The command line of skep's that does the same.
    Skep(Vec<OsString>),
    Unknown(Error),
}

/// `None` unless the program has one of those names.
pub fn parse(arguments: &[OsString]) -> Option<Request> {
    let program =
        Path::new(arguments.first()?).file_name()?.to_str().filter(|name| ["hadoop", "hdfs"].contains(name))?;
    Some(parse_words(program, &arguments[1..]).unwrap_or_else(Request::Unknown))
}

fn parse_words(program: &str, arguments: &[OsString]) -> Result<Request> {
    let not_text = |word: &OsString| Error::invalid(format!("{word:?} is not UTF-8"));
    let words: Vec<_> =
        arguments.iter().map(|word| word.to_str().ok_or_else(|| not_text(word))).collect::<Result<_>>()?;
    let (mut flags, mut words) = (vec!["skep".to_owned()], &words[..]);
    while let [flag @ ("--config" | "--loglevel"), value, rest @ ..] = words {
        if *flag == "--config" {
            flags.extend(["--config".into(), (*value).into()]);
        }
        words = rest;
    }
    let is_streaming = |jar: &str| file_name(jar).contains("streaming");
    let (is_job, mut words) = match (program, words) {
        ("hadoop", ["fs" | "dfs", rest @ ..]) | ("hdfs", ["dfs", rest @ ..]) => (false, rest),
        ("hadoop", ["jar", jar, rest @ ..]) if is_streaming(jar) => (true, rest),
        _ => {
            return Err(Error::invalid(format!("this `{program}` is skep, which has no such command"))
                .with_help("it has `hadoop fs`, `hdfs dfs`, and `hadoop jar` with the streaming jar"));
        }
    };
    // Hadoop's general options come first.
    loop {
        let (definition, rest) = match words {
            ["-fs", url, rest @ ..] => (format!("fs.defaultFS={url}"), rest),
            ["-D", definition, rest @ ..] => ((*definition).into(), rest),
            [word, rest @ ..] if word.starts_with("-D") && word.contains('=') => (word[2..].into(), rest),
            _ => break,
        };
        flags.extend(["--hiveconf".into(), definition]);
        words = rest;
    }
    let words = Vec::from_iter(words.iter().map(|word| (*word).to_owned()));
    let line = |words: Vec<String>| words.into_iter().map(OsString::from).collect();
    Ok(match is_job {
        // Hadoop runs no `.hiverc`.
        true => Request::Skep(line(
            [flags, ["-i", "/dev/null", "job", "streaming"].map(String::from).into(), words].concat(),
        )),
        false => Request::FileShell { flags: line(flags), words },
    })
}

pub fn refuse(error: &Error) -> u8 {
    complain("", error);
    status::FAILED
}

fn complain(prefix: &str, error: &Error) {
    error.message().lines().for_each(|line| tell(&format!("{prefix}{line}")));
    error.help().into_iter().for_each(tell);
}

/// Gives the exit status.
pub fn run_file_shell(flags: Vec<OsString>, words: Vec<String>) -> u8 {
    let cli = match args::parse(flags.clone()) {
        Ok(cli) => cli,
        Err(misuse) => return usage::explain(&misuse, &flags),
    };
    let (mut console, name) = (Console::new(None, false), words.first().cloned().unwrap_or_default());
    let outcome = Startup::new(&cli, &mut console).and_then(|startup| startup.settings(&cli, &mut console));
    let outcome =
        outcome.and_then(|settings| run(Session::new(without_clusters_catalog(settings)), words, &mut console));
    let Err(error) = outcome else { return 0 };
    match error.kind() {
        _ if console.is_pipe_closed() => status::CLOSED_PIPE,
        ErrorKind::Cancelled => interrupt::exit_status(),
        // The status is the whole answer.
        ErrorKind::Data if name == "-test" => status::FAILED,
        ErrorKind::Syntax => {
            complain(&format!("{name}: "), &error);
            status::MISUSED_FILE_SHELL
        }
        _ => {
            complain(&format!("{}: ", name.trim_start_matches('-')), &error);
            status::FAILED
        }
    }
}

fn run(mut session: Session, mut words: Vec<String>, output: &mut dyn Output) -> Result<()> {
    // A source called `-` is stdin.
    let mut spool = None;
    if let [name, .., source, _] = &mut words[..]
        && ["-put", "-copyFromLocal", "-appendToFile"].contains(&name.as_str())
        && source == "-"
    {
        let failed = |cause| Error::io("cannot read stdin", cause);
        let path = spool.insert(tempfile::tempdir().map_err(failed)?).path().join("-");
        std::fs::File::create(&path).and_then(|mut file| io::copy(&mut io::stdin(), &mut file)).map_err(failed)?;
        *source = path.to_string_lossy().into();
    }
    interrupt::install(session.cancel_flag());
    session.run_file_shell(&words, output)
}
