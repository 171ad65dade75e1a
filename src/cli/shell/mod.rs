//! The interactive shell. A statement is edited as a whole, over any number of lines, until its `;`.

mod complete;

use std::borrow::Cow;
use std::path::PathBuf;
use std::sync::atomic::Ordering;
use std::{fs, io};

use mr_core::Error;
use mr_syntax::highlight::{Class, classify};
use rustyline::completion::Completer;
use rustyline::error::ReadlineError;
use rustyline::highlight::{CmdKind, Highlighter};
use rustyline::hint::Hinter;
use rustyline::history::FileHistory;
use rustyline::validate::{ValidationContext, ValidationResult, Validator};
use rustyline::{Behavior, ColorMode, CompletionType, Config, Context, Editor};

use self::complete::Names;
use super::console::{Console, is_coloured};
use super::interrupt;
use crate::session::{During, Failure, Output, Script, Session};
use mr_warehouse::DEFAULT_DATABASE;

const HISTORY_ENTRIES: usize = 10_000;

/// What `help` prints.
const HELP: &str = "\
End a statement with `;`. It may span lines.
  show tables;  describe TABLE;  show functions;  describe function extended NAME;
  explain QUERY;  explain analyze QUERY;
  set NAME;  set NAME=VALUE;  set -v;  source FILE;  !PROGRAM;  quit;
Tab completes. Up and Ctrl-R find earlier statements. Ctrl-C cancels, and Ctrl-D leaves.
";

pub fn run(session: &mut Session, console: &mut Console) -> Result<(), Failure> {
    let version = env!("CARGO_PKG_VERSION");
    console.inform(&format!(
        "skep {version}. End a statement with `;`. Tab completes, Ctrl-C cancels, `help` tells more."
    ));
    converse(session, console)
        .map_err(|cause| console.fail(Error::io("cannot use the terminal", cause), During::Command))
}

fn converse(session: &mut Session, console: &mut Console) -> rustyline::Result<()> {
    let config = Config::builder()
        .max_history_size(HISTORY_ENTRIES)?
        .completion_type(CompletionType::List)
        .behavior(Behavior::PreferTerm)
        .color_mode(if is_coloured(&io::stdin()) { ColorMode::Enabled } else { ColorMode::Disabled });
    let mut editor = Editor::<Helper, FileHistory>::with_config(config.build())?;
    // The shell works without a history, as in a read-only home.
    let history = history_file();
    history.iter().for_each(|file| drop(editor.load_history(file)));

    while !session.has_quit() && !console.is_pipe_closed() {
        let prompt = match session.database() {
            DEFAULT_DATABASE => "skep> ".into(),
            database => format!("skep ({database})> "),
        };
        editor.set_helper(Some(Helper(Names::of(session))));
        let input = match interrupt::while_prompting(|| editor.readline(&prompt)) {
            Err(ReadlineError::Interrupted) => continue,
            Err(ReadlineError::Eof) => break,
            input => input?,
        };
        if is_one_of(&input, &["help"]) {
            console.text(HELP.as_bytes()).ok();
            continue;
        }
        if !session.spells_out_secret(&input) {
            editor.add_history_entry(input.trim())?;
            history.iter().for_each(|file| drop(editor.append_history(file)));
        }
        // A Ctrl-C that came too late for the last statement is not meant for this one.
        session.cancel_flag().store(false, Ordering::Relaxed);
        // The console has shown the failure, and the shell goes on.
        session.run(&Script::new("input", input), console).ok();
    }
    Ok(())
}

/// With or without a `;`.
fn is_one_of(input: &str, words: &[&str]) -> bool {
    words.iter().any(|word| word.eq_ignore_ascii_case(input.trim().trim_end_matches(';')))
}

fn history_file() -> Option<PathBuf> {
    let folder = dirs::data_dir()?.join("skep");
    fs::create_dir_all(&folder).ok().map(|()| folder.join("history"))
}

struct Helper(Names);

impl rustyline::Helper for Helper {}

impl Hinter for Helper {
    type Hint = String;
}

impl Validator for Helper {
    fn validate(&self, context: &mut ValidationContext) -> rustyline::Result<ValidationResult> {
        let input = context.input();
        let is_complete = is_one_of(input, &["quit", "exit", "help"]) || mr_syntax::is_complete(input);
        Ok(if is_complete { ValidationResult::Valid(None) } else { ValidationResult::Incomplete })
    }
}

impl Completer for Helper {
    type Candidate = String;

    fn complete(&self, input: &str, cursor: usize, _: &Context) -> rustyline::Result<(usize, Vec<String>)> {
        Ok(self.0.complete(input, cursor))
    }
}

impl Highlighter for Helper {
    fn highlight<'a>(&self, input: &'a str, _cursor: usize) -> Cow<'a, str> {
        let coloured = |(class, part): (Class, &str)| match class {
            Class::Keyword => format!("\x1b[1;32m{part}\x1b[0m"),
            Class::Literal => format!("\x1b[33m{part}\x1b[0m"),
            Class::Comment => format!("\x1b[2m{part}\x1b[0m"),
            Class::Name | Class::Other => part.into(),
        };
        classify(input).map(coloured).collect()
    }

    fn highlight_char(&self, _input: &str, _cursor: usize, change: CmdKind) -> bool {
        change != CmdKind::MoveCursor
    }
}
