//! The flags: Hive's, and skep's own.

use std::ffi::OsString;
use std::path::PathBuf;

use clap::error::{ContextKind, ContextValue};
use clap::{Args, CommandFactory, Parser, Subcommand};
use clap_complete::Shell;
use itertools::Itertools;

use super::format::Format;

const OPTIONS_VARIABLE: &str = "HIVE_OPTS";

const EXAMPLES: &str = "\
Examples:
  skep demo                                 Run one query under two plans, on generated tables
  skep                                      Open the shell
  skep -e 'select count(*) from clicks'     Run statements
  skep -S -f daily.hql -d day=2013-10-11    Run a script quietly, with ${day} defined
  skep -i jobs/conf/tuned.hql -f daily.hql  Run it with the built-in fast settings
  skep -f daily.hql --report run.html       Draw its jobs, tasks and hot keys
  skep tune -f daily.hql                    Find the fastest settings for each query
  skep job wordcount books counts           Run a MapReduce job that is not SQL";

const TUNE_EXAMPLES: &str = "\
Examples:
  skep tune -e 'select page, count(*) from clicks group by page'
  skep tune -f daily.hql -d day=2013-10-11 --report candidates.html";

const JOB_EXAMPLES: &str = "\
Examples:
  skep job wordcount books counts
  skep job streaming -input books -output lines -mapper cat -reducer 'wc -l'";

const COMPLETIONS_EXAMPLES: &str = "\
Examples:
  source <(skep completions bash)                               In ~/.bashrc
  skep completions fish > ~/.config/fish/completions/skep.fish";

/// Hive without the cluster: runs HiveQL as MapReduce jobs on this machine.
#[derive(Parser)]
#[command(name = "skep", version, after_help = EXAMPLES, args_override_self = true)]
pub struct Cli {
    /// Run these statements
    #[arg(short = 'e', value_name = "HIVEQL", allow_hyphen_values = true, conflicts_with = "file", global = true)]
    pub execute: Option<OsString>,

    /// Run this script
    #[arg(short = 'f', value_name = "FILE", global = true)]
    pub file: Option<PathBuf>,

    /// How to print results [default: table on a terminal, hive elsewhere]
    #[arg(long, value_name = "FORMAT", ignore_case = true)]
    pub outputformat: Option<Format>,

    /// Print SHOW and DESCRIBE in that format too, as on a terminal
    #[arg(long)]
    pub format_listings: bool,

    #[command(flatten)]
    pub common: Common,

    #[command(subcommand)]
    pub command: Option<Command>,

    #[arg(skip)]
    pub inherited: Inherited,
}

/// The flags from `HIVE_OPTS` that count for less than the command line's. Its others are among those.
#[derive(Default)]
pub struct Inherited {
    pub init: Vec<PathBuf>,
    pub hiveconf: Vec<(String, String)>,
}

impl Cli {
    /// Whether `HIVE_OPTS`, `HIVE_CONF_DIR` and `HADOOP_CONF_DIR` apply. A task has its job's settings.
    pub fn reads_environment(&self) -> bool {
        !matches!(self.command, Some(Command::Demo { .. } | Command::Task { .. } | Command::Completions { .. }))
    }
}

/// The flags that also apply to subcommands.
#[derive(Args)]
pub struct Common {
    /// Run this script first, in place of .hiverc; may be repeated
    #[arg(short = 'i', value_name = "FILE", global = true)]
    pub init: Vec<PathBuf>,

    /// Print only results, warnings and errors
    #[arg(short = 'S', long, global = true)]
    pub silent: bool,

    /// Print each statement before running it
    #[arg(short = 'v', long, global = true)]
    pub verbose: bool,

    /// Start in this database
    #[arg(long, value_name = "NAME", global = true)]
    pub database: Option<String>,

    /// Change a setting; may be repeated
    #[arg(short = 'D', long, value_name = "NAME=VALUE", value_parser = assignment, global = true)]
    pub hiveconf: Vec<(String, String)>,

    /// Define ${NAME}; may be repeated
    #[arg(short = 'd', long, visible_alias = "define", value_name = "NAME=VALUE", value_parser = assignment, global = true)]
    pub hivevar: Vec<(String, String)>,

    /// Read settings from hive-site.xml and .hiverc in this folder [default: $HIVE_CONF_DIR]
    #[arg(long, value_name = "DIR", global = true)]
    pub config: Option<PathBuf>,

    /// Write every job's tasks, counters and advice to this file: FILE.json, or FILE.html for a page
    #[arg(long, value_name = "FILE", global = true)]
    pub report: Option<PathBuf>,

    #[arg(short = 'H', hide = true, action = clap::ArgAction::Help)]
    hive_help: Option<bool>,
}

#[derive(Subcommand)]
pub enum Command {
    /// Run one query under two plans, on generated tables
    Demo {
        /// The number of rows in the large table
        #[arg(long, default_value_t = 3_000_000)]
        clicks: u64,
    },
    /// Time each query under every technique that applies to it, and write nothing
    #[command(after_help = TUNE_EXAMPLES)]
    Tune,
    /// Run a MapReduce job that is not SQL; with no name, list them
    #[command(after_help = JOB_EXAMPLES)]
    Job {
        name: Option<String>,
        /// The job's own arguments, such as its input and output
        #[arg(value_parser = job_argument)]
        arguments: Vec<String>,
    },
    /// Run one attempt of a task that a cluster has scheduled
    #[command(hide = true)]
    Task { attempt: u32, folder: String },
    /// Print the script that makes a shell complete skep's flags
    #[command(after_help = COMPLETIONS_EXAMPLES)]
    Completions { shell: Shell },
}

pub fn completions(shell: Shell) -> Vec<u8> {
    let mut script = vec![];
    clap_complete::generate(shell, &mut Cli::command(), "skep", &mut script);
    script
}

/// As in Hive, a name alone means `name=true`.
fn assignment(text: &str) -> Result<(String, String), &'static str> {
    match text.split_once('=').unwrap_or((text, "true")) {
        ("", _) => Err("the name is missing"),
        (name, value) => Ok((name.into(), value.into())),
    }
}

/// Put before a job's own flag, such as `-input`, so that clap does not read it as `-i nput`. No argument can hold it.
const JOB_FLAG: char = '\0';

fn job_argument(text: &str) -> Result<String, std::convert::Infallible> {
    Ok(text.trim_start_matches(JOB_FLAG).into())
}

/// Other tools take a script or a query without a flag.
fn with_tip(mut usage: clap::Error) -> clap::Error {
    if usage.get(ContextKind::InvalidSubcommand).is_some() && usage.get(ContextKind::SuggestedSubcommand).is_none() {
        let tip = "to run a script, put -f before it; to run statements, -e";
        usage.insert(ContextKind::Suggested, ContextValue::StyledStrs(vec![tip.into()]));
    }
    usage
}

/// All the flags as one text, in which to look for secrets: a word may be one because of the word before it.
pub fn line(arguments: &[OsString]) -> String {
    let inherited = std::env::var_os(OPTIONS_VARIABLE);
    inherited.iter().chain(arguments.iter().skip(1)).map(|word| word.to_string_lossy()).join(" ")
}

/// As `bin/hive` does, puts the words of `HIVE_OPTS` before the arguments.
pub fn parse(arguments: impl IntoIterator<Item = OsString>) -> Result<Cli, clap::Error> {
    let mut words: Vec<OsString> = arguments.into_iter().collect();
    let own = parse_words(&words)?;
    let options = std::env::var_os(OPTIONS_VARIABLE).unwrap_or_default();
    let options: Vec<OsString> = options.to_string_lossy().split_whitespace().map(OsString::from).collect();
    if options.is_empty() || words.is_empty() || !own.reads_environment() {
        return Ok(own);
    }
    words.splice(1..1, options);
    let mut cli = parse_words(&words).map_err(|mut usage| {
        usage.insert(ContextKind::Suggested, ContextValue::StyledStrs(vec!["the fault is in HIVE_OPTS".into()]));
        usage
    })?;
    let Common { init, hiveconf, .. } = &mut cli.common;
    cli.inherited.init = init.drain(..init.len().saturating_sub(own.common.init.len())).collect();
    cli.inherited.hiveconf = hiveconf.drain(..hiveconf.len().saturating_sub(own.common.hiveconf.len())).collect();
    Ok(cli)
}

/// Also takes long flags with one dash, such as `-hiveconf`, as Hive does.
fn parse_words(arguments: &[OsString]) -> Result<Cli, clap::Error> {
    let command = Cli::command();
    let longs = command.get_arguments().filter_map(|flag| flag.get_long_and_visible_aliases()).flatten();
    let longs: Vec<_> = longs.chain(["help", "version"]).collect();
    let (mut is_job, mut is_literal) = (false, false);
    let is_word = |flag: &str| flag.len() > 2 && flag.bytes().all(|byte| byte.is_ascii_alphabetic());
    let with_two_dashes = |argument: OsString| {
        (is_job, is_literal) = (is_job || argument == "job", is_literal || argument == "--");
        match argument.to_str().and_then(|text| text.strip_prefix('-')).filter(|_| !is_literal) {
            Some(flag) if longs.contains(&flag.split('=').next().unwrap_or(flag)) => format!("--{flag}").into(),
            Some(flag) if is_job && is_word(flag) => format!("{JOB_FLAG}-{flag}").into(),
            _ => argument,
        }
    };
    let words: Vec<OsString> = arguments.iter().cloned().map(with_two_dashes).collect();
    let mut cli = Cli::try_parse_from(&words).map_err(with_tip)?;

    // When a flag is repeated on both sides of a subcommand, clap keeps only the later values.
    let mut subcommands = (1..words.len()).filter(|&at| command.find_subcommand(&words[at]).is_some());
    if let Some((before, at)) = subcommands.find_map(|at| Some((Cli::try_parse_from(&words[..at]).ok()?, at))) {
        let (before, after) = (before.common, Cli::try_parse_from(words[..1].iter().chain(&words[at..]))?.common);
        cli.common.init = [before.init, after.init].concat();
        cli.common.hiveconf = [before.hiveconf, after.hiveconf].concat();
        cli.common.hivevar = [before.hivevar, after.hivevar].concat();
    }
    Ok(cli)
}
