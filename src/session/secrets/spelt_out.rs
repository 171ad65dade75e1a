//! The secrets that stand in a statement's own text.

use std::ops::Range;

use mr_core::settings::Secrets;
use mr_syntax::highlight::Class;

use crate::session::tokens::tokens;

/// The keywords that start a command, which does not quote its values as SQL does.
const COMMANDS: [&str; 5] = ["add", "delete", "reset", "set", "source"];

pub(super) fn places(known: &Secrets, statement: &str) -> Vec<Range<usize>> {
    [labelled(known, statement), known.known_in(statement)].concat()
}

/// Those that anyone could tell by what stands before them.
pub(super) fn labelled(known: &Secrets, statement: &str) -> Vec<Range<usize>> {
    // Whatever lacks its `;` has swallowed the lines after it.
    let mut line_starts = [0].into_iter().chain(statement.match_indices('\n').map(|(at, _)| at + 1));
    let value = line_starts.find_map(|start| value_of_set(known, statement[start..].trim_start_matches([' ', '\t'])));
    let mut found = Vec::from_iter(value.map(|value| statement.len() - value.len()..statement.len()));
    if !is_sql(statement) {
        return [found, known.in_command(statement)].concat();
    }
    found.extend(known.in_urls(statement));
    // A long list of values has neither, and is spared the walk.
    let lower = statement.to_ascii_lowercase();
    let has_properties = ["properties", "options"].iter().any(|word| lower.contains(word));
    if !has_properties && !lower.contains("using") {
        return found;
    }
    for token in tokens(statement).filter(|token| token.class == Class::Literal) {
        let Some(text) = unquoted(token.text) else { continue };
        let start = token.span.start + 1;
        match (unquoted(token.after[0]), token.after[1]) {
            (Some(property), "=") if has_properties && known.is_secret(property, text) && !is_variable(text) => {
                found.push(start..start + text.len());
            }
            _ if token.is_script() => {
                found.extend(known.in_command(text).into_iter().map(|place| start + place.start..start + place.end));
            }
            _ => {}
        }
    }
    found
}

/// False also where the first word is misspelt.
pub(super) fn is_sql(statement: &str) -> bool {
    tokens(statement).next().is_some_and(|first| {
        let is_command = COMMANDS.iter().any(|verb| verb.eq_ignore_ascii_case(first.text));
        first.text == "(" || (first.class == Class::Keyword && !is_command)
    })
}

/// Whatever follows a secret's name in SET, even if the `=` is missing.
fn value_of_set<'a>(known: &Secrets, statement: &'a str) -> Option<&'a str> {
    let (_, rest) = statement.split_once(char::is_whitespace).filter(|(verb, _)| verb.eq_ignore_ascii_case("set"))?;
    let rest = rest.trim_start();
    let prefixes = ["hivevar:", "hiveconf:", "system:", "env:"];
    let named = prefixes.iter().find_map(|prefix| rest.strip_prefix(prefix)).unwrap_or(rest);
    let (name, value) = named.split_once(|letter: char| letter.is_whitespace() || "=:".contains(letter))?;
    let value = value.trim_start().trim_start_matches('=').trim_start();
    // `SET TBLPROPERTIES('password'=…)` is a part of ALTER.
    let is_secret = !name.contains('(')
        && !value.is_empty()
        && !is_variable(unquoted(value).unwrap_or(value))
        && known.is_secret(name, value);
    is_secret.then_some(value)
}

/// The closing quote may be missing.
fn unquoted(literal: &str) -> Option<&str> {
    let quote = literal.chars().next().filter(|first| "'\"".contains(*first))?;
    Some(literal[1..].strip_suffix(quote).unwrap_or(&literal[1..]))
}

fn is_variable(text: &str) -> bool {
    text.starts_with("${") && text.find('}') == Some(text.len() - 1)
}
