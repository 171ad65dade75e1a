//! The commands that Hive's CLI handles itself, by their first word and without the SQL grammar.

use super::dfs::{DfsWord, dfs_words};
use super::split::{clean_command, skip_to_statement};
use super::swallowed::later_statement;
use super::variables::{Expanded, substitute};
use crate::lexer::is_space;
use crate::parser::refusal;
use crate::{Result, Span, SyntaxError};

/// One piece of a script, with its variables expanded.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Command {
    /// Anything else, for [`crate::parse_statement`].
    Sql(Expanded),
    /// `SET name=value`, and `SET TIME ZONE value`. The name keeps any prefix, such as `hivevar:`. As in
    /// Hive, quotes are part of the value.
    Set { name: String, value: String },
    /// `SET name`
    ShowSetting(String),
    /// `SET` lists the changed settings, and `SET -v` lists `all`.
    ListSettings { all: bool },
    /// `RESET [-d] [name …]`. No names means every setting; `-d` asks for the built-in defaults rather than
    /// the values that the session started with.
    Reset { names: Vec<String>, to_defaults: bool },
    /// `SOURCE path`
    Source(String),
    /// `ADD FILE[S] path …`
    AddFiles(Vec<String>),
    /// `LIST FILE[S] [path …]`
    ListFiles(Vec<String>),
    /// `DELETE FILE[S] [path …]`. No paths means all of them.
    DeleteFiles(Vec<String>),
    /// `ADD JAR[S] path …`
    AddJars(Vec<String>),
    /// `LIST JAR[S] [path …]`
    ListJars(Vec<String>),
    /// `DELETE JAR[S] [path …]`
    DeleteJars(Vec<String>),
    /// `!command`
    Shell(String),
    /// The words after `dfs`.
    Dfs(Vec<DfsWord>),
    /// `quit` and `exit`.
    Quit,
}

/// Whose rules for quotes and comments a piece follows.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Language {
    Sql,
    Command,
    Shell,
}

impl Language {
    pub(super) fn of(text: &str) -> Self {
        let (verb, rest) = first_word(text);
        let (object, rest) = first_word(rest);
        let assigns = rest.starts_with(['=', '.', ':']);
        match (verb.as_str(), object.as_str()) {
            _ if text.starts_with('!') => Self::Shell,
            ("set", "role" | "autocommit") if !assigns => Self::Sql,
            ("delete", "from") => Self::Sql,
            ("set" | "reset" | "source" | "add" | "list" | "delete" | "dfs" | "quit" | "exit", _) => Self::Command,
            _ => Self::Sql,
        }
    }
}

/// The leading word in lower case, and what follows it.
pub(super) fn first_word(text: &str) -> (String, &str) {
    let (word, rest) = text.split_at(text.find(|c: char| !c.is_alphanumeric() && c != '_').unwrap_or(text.len()));
    (word.to_ascii_lowercase(), rest.trim_start_matches(is_space))
}

/// Reads one piece of a script. `lookup` is as for [`substitute`]. An error's span lies in `text`.
pub fn parse_command(text: &str, lookup: &dyn Fn(&str) -> Option<String>) -> Result<Command> {
    let command = skip_to_statement(text);
    let language = Language::of(command);
    if language == Language::Sql {
        return substitute(text, lookup).map(Command::Sql);
    }

    // Comments go first, so that a `--` in a variable's value stays.
    let span = Span::new(text.len() - command.len(), text.len());
    let expanded = substitute(&clean_command(command, language), lookup).map_err(|e| SyntaxError { span, ..e })?;
    let command = expanded.text.trim_end_matches(is_space);
    let (verb, rest) = first_word(command);
    // A SET may mean it. Any other would take the statement's words, its `*` among them, for paths.
    if verb != "set"
        && let Some(next) = later_statement(command, verb == "dfs")
    {
        return Err(SyntaxError::new(format!("the command takes in the {next} statement after it"), span)
            .with_help("end the command with `;`"));
    }
    if let Some(shell) = command.strip_prefix('!') {
        return Ok(Command::Shell(shell.trim_start().to_owned()));
    }
    match verb.as_str() {
        "set" => set(rest, span),
        "reset" => {
            let (flags, names): (Vec<_>, _) = words(rest).into_iter().partition(|word| word == "-d");
            Ok(Command::Reset { names, to_defaults: !flags.is_empty() })
        }
        "source" if rest.is_empty() => Err(SyntaxError::new("SOURCE needs the path of a script", span)),
        "source" => Ok(Command::Source(unquote(rest).to_owned())),
        "dfs" => Ok(Command::Dfs(dfs_words(&expanded))),
        "quit" | "exit" if rest.is_empty() => Ok(Command::Quit),
        "quit" | "exit" => Err(SyntaxError::new(format!("nothing may follow `{verb}`"), span)),
        _ => resources(&verb, rest, span),
    }
}

fn set(rest: &str, span: Span) -> Result<Command> {
    let (first, after_first) = first_word(rest);
    let (second, zone) = first_word(after_first);
    if first == "time" && second == "zone" {
        return Ok(Command::Set { name: "hive.local.time.zone".into(), value: unquote(zone).to_owned() });
    }
    let (name, value) = rest.split_once('=').map_or((rest, None), |(name, value)| (name.trim_end(), Some(value)));
    if name.contains(char::is_whitespace) || (name.is_empty() && value.is_some()) {
        return Err(SyntaxError::new("SET needs one name, without spaces", span)
            .with_help("write SET name=value, and end it with `;`"));
    }
    Ok(match (name, value) {
        (_, Some(value)) => Command::Set { name: name.to_owned(), value: value.trim_start().to_owned() },
        ("" | "-v", None) => Command::ListSettings { all: name == "-v" },
        (_, None) => Command::ShowSetting(name.to_owned()),
    })
}

/// ADD, LIST and DELETE.
fn resources(verb: &str, rest: &str, span: Span) -> Result<Command> {
    let (kind, paths) = first_word(rest);
    let paths = words(paths);
    let verb = verb.to_ascii_uppercase();
    match (verb.as_str(), kind.as_str()) {
        ("ADD", "file" | "files") if !paths.is_empty() => Ok(Command::AddFiles(paths)),
        ("LIST", "file" | "files") => Ok(Command::ListFiles(paths)),
        ("DELETE", "file" | "files") => Ok(Command::DeleteFiles(paths)),
        ("ADD", "jar" | "jars") if !paths.is_empty() => Ok(Command::AddJars(paths)),
        ("LIST", "jar" | "jars") => Ok(Command::ListJars(paths)),
        ("DELETE", "jar" | "jars") => Ok(Command::DeleteJars(paths)),
        (_, "archive" | "archives") => Err(refusal::ARCHIVE_RESOURCES.error(&format!("{verb} ARCHIVE"), span)),
        _ => Err(SyntaxError::new(format!("expected FILE or JAR, and a path, after {verb}"), span)),
    }
}

fn unquote(text: &str) -> &str {
    ['\'', '"'].iter().find_map(|&quote| text.strip_prefix(quote)?.strip_suffix(quote)).unwrap_or(text)
}

/// Splits at blanks. Quotes keep a path with blanks together, and are removed.
pub(super) fn words(mut rest: &str) -> Vec<String> {
    let mut words = Vec::new();
    while let Some(first) = rest.chars().next() {
        let quoted = if matches!(first, '\'' | '"') { rest[1..].split_once(first) } else { None };
        let (word, after) = quoted.or_else(|| rest.split_once(is_space)).unwrap_or((rest, ""));
        words.push(word.to_owned());
        rest = after.trim_start_matches(is_space);
    }
    words
}
