//! A `${name}` that substitution has left as it was. Hive says nothing, and overwrites a table with the rows of the
//! day `${day}`. Here it is an error in whatever changes something, and otherwise a warning.

use std::collections::HashSet;
use std::ops::Range;

use itertools::Itertools;
use mr_core::settings::{
    DEFAULT_PARTITION_NAME, DEFAULT_TABLE_PROPERTIES, EXTERNAL_WAREHOUSE_FOLDER, OUTPUT_EXTENSION,
    SUBSTITUTE_VARIABLES, Setting, WAREHOUSE_FOLDER,
};
use mr_core::{Error, Result};
use mr_storage::file_name;
use mr_syntax::highlight::Class;
use mr_syntax::{Command, ast};

use super::tokens::tokens;
use super::{Output, Session};

/// The forms of `dfs` that change nothing.
const READING_FORMS: &str = "-cat -checksum -count -df -du -dus -find -head -help -ls -lsr -stat -tail -test -text";

/// The same among the programs that `!` runs.
const READING_PROGRAMS: [&str; 7] = ["cat", "echo", "grep", "head", "ls", "printf", "tail"];

/// The settings that say where rows go, or that are stored with them.
const PLACING_SETTINGS: [&Setting<String>; 5] = [
    &WAREHOUSE_FOLDER,
    &EXTERNAL_WAREHOUSE_FOLDER,
    &DEFAULT_PARTITION_NAME,
    &OUTPUT_EXTENSION,
    &DEFAULT_TABLE_PROPERTIES,
];

/// How the names start under which a script gets settings and its task's numbers.
const TASK_VARIABLES: [&str; 5] = ["map_", "mapred_", "mapreduce_", "hive_", "stream_"];

struct Reference<'a> {
    name: &'a str,
    span: Range<usize>,
    is_closed: bool,
}

impl Session {
    /// `statement` is what `expanded` parses to, if it does.
    pub(super) fn check_variables_of_sql(
        &self,
        expanded: &str,
        statement: Option<&ast::Statement>,
        output: &mut dyn Output,
    ) -> Result<()> {
        use ast::Statement::{Describe, Explain, Query, Show};
        if !self.settings().get(&SUBSTITUTE_VARIABLES) {
            return Ok(());
        }
        let undefined = if expanded.contains("${") { self.undefined_in_sql(expanded) } else { vec![] };
        if matches!(statement, None | Some(Query(_) | Explain(_) | Show(_) | Describe(_))) {
            self.warn_of(&undefined, output);
            return Ok(());
        }
        if let Some(first) = undefined.first() {
            let as_text = format!("write `$\\{}`", &expanded[first.span.start + 1..first.span.end]);
            return Err(self.error_for(first, &as_text).at(first.span.clone()));
        }
        PLACING_SETTINGS.iter().try_for_each(|setting| {
            let value = self.settings().get(setting);
            self.refuse(references(&value).next()).map_err(|error| error.context(setting.declaration.name))
        })
    }

    /// SET may keep a `${name}` for later, and the statement that uses its value is checked.
    pub(super) fn check_variables_of_command(&self, command: &Command, output: &mut dyn Output) -> Result<()> {
        let (undefined, only_reads) = match command {
            _ if !self.settings().get(&SUBSTITUTE_VARIABLES) => return Ok(()),
            Command::Dfs(words) => {
                let undefined = words.iter().flat_map(|word| references(&word.text)).collect_vec();
                let verb = words
                    .iter()
                    .map(|word| word.text.as_str())
                    .find(|word| word.starts_with('-') && !word.starts_with("-D"));
                (undefined, verb.is_some_and(|verb| READING_FORMS.split(' ').contains(&verb)))
            }
            Command::Shell(line) => {
                let is_for_shell = |name| has_inline_code(line) && self.is_of_shell(name, line);
                let undefined = references(line).filter(|reference| !is_for_shell(reference.name)).collect();
                let program = file_name(line.split_whitespace().next().unwrap_or_default());
                (undefined, READING_PROGRAMS.contains(&program))
            }
            _ => return Ok(()),
        };
        if !only_reads {
            return self.refuse(undefined.into_iter().next());
        }
        self.warn_of(&undefined, output);
        Ok(())
    }

    fn undefined_in_sql<'a>(&self, expanded: &'a str) -> Vec<Reference<'a>> {
        let (mut comments, mut scripts) = (vec![], vec![]);
        for token in tokens(expanded) {
            if token.class == Class::Comment {
                comments.push(token.span);
            } else if token.is_script() && has_inline_code(token.text) {
                scripts.push(token.span);
            }
        }
        // In `regexp_replace`, `${name}` may stand for a group of the pattern.
        let groups: HashSet<_> = expanded.split("(?<").skip(1).filter_map(|rest| rest.split('>').next()).collect();
        let is_variable = |Reference { name, span, .. }: &Reference| {
            let around = |spans: &[Range<usize>]| {
                let first_not_before = spans.get(spans.partition_point(|other| other.end <= span.start));
                first_not_before.filter(|other| other.contains(&span.start)).map(|other| &expanded[other.clone()])
            };
            around(&comments).is_none()
                && !around(&scripts).is_some_and(|script| self.is_of_shell(name, script))
                && !groups.contains(name)
        };
        references(expanded).filter(is_variable).collect()
    }

    /// Whether a shell that runs `code` would have a value for `${name}`.
    fn is_of_shell(&self, name: &str, code: &str) -> bool {
        let is_in_word = |letter: char| letter.is_alphanumeric() || letter == '_';
        let is_expression = !name.chars().all(is_in_word) || name.parse::<u8>().is_ok();
        let is_set_by_code = || code.replace(&format!("${{{name}}}"), " ").split(|c| !is_in_word(c)).contains(&name);
        let is_setting = || self.settings().changed().any(|(set, _)| set.replace(|c| !is_in_word(c), "_") == name);
        !has_prefix(name)
            && (is_expression
                || TASK_VARIABLES.iter().any(|start| name.starts_with(start))
                || ["IFS", "PPID", "RANDOM", "REPLY", "HOSTNAME", "SECONDS", "UID"].contains(&name)
                || self.settings().caller().variable(name).is_some()
                || is_set_by_code()
                || is_setting())
    }
}

/// As `sh -c '…'` and `perl -ne '…'` have. Without that, no shell sees a script's command.
fn has_inline_code(command: &str) -> bool {
    let is_flag = |word: &str| word.starts_with('-') && !word.starts_with("--") && word.ends_with(['c', 'e']);
    command.split([' ', '\'', '"', '\\']).any(is_flag)
}

fn has_prefix(name: &str) -> bool {
    name.split_once(':').is_some_and(|(prefix, _)| ["hivevar", "hiveconf", "system", "env"].contains(&prefix))
}

/// Each innermost `${name}`, even with blanks or without the `}`, which keep it from being replaced.
fn references(text: &str) -> impl Iterator<Item = Reference<'_>> {
    text.match_indices("${").filter_map(|(start, _)| {
        let rest = &text[start + "${".len()..];
        let (name, after) = rest.split_at(rest.find(['}', '$', '\n', '\'', '"']).unwrap_or(rest.len()));
        let is_closed = after.starts_with('}');
        let is_name = match name.trim_start().chars().next()? {
            // In a regular expression, `\${2}` and `${1,3}` count dollars.
            '0'..='9' => is_closed && !name.contains(',') && !text[..start].ends_with('\\'),
            first => (first.is_alphabetic() || first == '_') && (is_closed || is_cut_short(name, after)),
        };
        let end = start + "${".len() + name.len() + usize::from(is_closed);
        is_name.then_some(Reference { name, span: start..end, is_closed })
    })
}

/// Whether `name` would be a variable's, had the string or the text not ended before its `}`.
fn is_cut_short(name: &str, after: &str) -> bool {
    !after.starts_with('$') && name.chars().all(|letter| letter.is_alphanumeric() || "_.:-/)".contains(letter))
}

impl Session {
    fn warn_of(&self, undefined: &[Reference], output: &mut dyn Output) {
        for Reference { name, .. } in undefined.iter().filter(|one| one.is_closed).unique_by(|one| one.name) {
            output.warning(&format!("`${{{name}}}` is not defined, so it stays as it is; {}", self.fix_for(name)));
        }
    }

    /// Outside SQL's strings there is no escape for a `${`.
    fn refuse(&self, undefined: Option<Reference>) -> Result<()> {
        undefined.map_or(Ok(()), |first| Err(self.error_for(&first, "first `set hive.variable.substitute=false`")))
    }

    fn error_for(&self, Reference { name, is_closed, .. }: &Reference, as_text: &str) -> Error {
        let (message, fix) = match is_closed {
            true => (format!("the variable `{name}` is not defined"), self.fix_for(name)),
            false => (format!("`${{{name}` lacks its `}}`"), "end the variable's name with it".into()),
        };
        Error::invalid(message).with_help(format!("{fix}; if it is meant as text, {as_text}"))
    }

    fn fix_for(&self, name: &str) -> String {
        let definition = match name.split_once(':') {
            _ if name.contains(' ') => return "write its name without blanks".into(),
            None if self.settings().text(name).is_some() => return format!("the setting is `${{hiveconf:{name}}}`"),
            Some(("hiveconf", name)) => format!("--hiveconf {name}=…"),
            Some(("hivevar", name)) => format!("--hivevar {name}=…"),
            Some(("env", name)) => format!("export {name}=…"),
            Some(("system", _)) => format!("set {name}=…"),
            _ => format!("--hivevar {name}=…"),
        };
        format!("define it with `{definition}`")
    }
}
