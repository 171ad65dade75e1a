//! A command runs to the next `;`, so one that lacks its own takes the next statement for more of its arguments.

use super::command::first_word;
use crate::lexer::{is_space, quoted_len};
use crate::parse_statement;

/// Words that start a statement, and hardly ever a line of a value or of a list of paths.
const VERBS: &[&str] = &[
    "add", "alter", "analyze", "create", "delete", "describe", "dfs", "drop", "explain", "insert", "list", "load",
    "merge", "msck", "reset", "select", "set", "show", "source", "truncate", "update", "use",
];

/// These also start parts of a query.
const WEAK_VERBS: &[&str] = &["desc", "from", "with"];

/// Keeps the time in proportion to the text.
const MAX_PARSES: usize = 16;

/// The first word of a statement that follows the start of `arguments`, outside quotes and brackets.
///
/// At the start of a line its verb gives it away. Elsewhere it must be whole, and counts only `within_lines`.
pub(super) fn later_statement(arguments: &str, within_lines: bool) -> Option<String> {
    let mut parses = 0..MAX_PARSES;
    let (mut at, mut depth) = (0, 0usize);
    while let Some(first) = arguments[at..].chars().next() {
        let (before, rest) = arguments.split_at(at);
        if depth == 0 && before.ends_with(is_space) && !is_space(first) {
            let (verb, object) = first_word(rest);
            let is_strong = VERBS.contains(&&*verb) && rest[verb.len()..].starts_with(is_space);
            let starts_line = before.trim_end_matches([' ', '\t']).ends_with('\n');
            if starts_line && (is_strong || (first == '!' && rest[1..].trim_start().starts_with(char::is_alphabetic))) {
                return Some(if is_strong { verb.to_ascii_uppercase() } else { "!".into() });
            }
            let is_assignment = verb == "set" && object.split(is_space).next().is_some_and(|word| word.contains('='));
            // `-cp desc old` names two paths.
            if (starts_line || (within_lines && !matches!(&*verb, "desc" | "describe" | "use")))
                && (is_strong || WEAK_VERBS.contains(&&*verb))
                && (is_assignment || (parses.next().is_some() && parse_statement(rest).is_ok()))
            {
                return Some(verb.to_ascii_uppercase());
            }
        }
        match first {
            '(' => depth += 1,
            ')' => depth = depth.saturating_sub(1),
            _ => {}
        }
        let quoted = if matches!(first, '\'' | '"' | '`') { quoted_len(rest.as_bytes()) } else { None };
        at += quoted.unwrap_or(first.len_utf8());
    }
    None
}

/// The first word of the statement that `SET name=value` seems to have taken into its value.
pub fn swallowed_statement(name: &str, value: &str) -> Option<String> {
    let verb = first_word(value).0;
    if (VERBS.contains(&&*verb) || WEAK_VERBS.contains(&&*verb)) && parse_statement(value).is_ok() {
        // A variable may hold a whole statement, and a job may be named after one.
        let is_setting = ["hive.", "skep.", "mapred", "tez.", "fs."].iter().any(|prefix| name.starts_with(prefix));
        return (is_setting && !name.ends_with(".name")).then(|| verb.to_ascii_uppercase());
    }
    later_statement(value, !name.ends_with(".name"))
}

#[cfg(test)]
mod tests {
    use super::swallowed_statement;

    #[test]
    fn a_statement_after_a_value_is_found() {
        for (name, value, verb) in [
            ("hivevar:day", "2024-01-01\ninsert overwrite table t select 1", "INSERT"),
            ("mapreduce.job.name", "it's daily\r\n\n  DROP table t", "DROP"),
            ("a", "1\nset b = 2", "SET"),
            ("a", "1 set b=2", "SET"),
            ("a", "1 select x from t", "SELECT"),
            ("a", "1\nfrom t insert into u select x", "FROM"),
            ("a", "1\n!ls", "!"),
            ("hivevar:q", "select 1\ndrop table t", "DROP"),
            ("mapreduce.job.queuename", "select 1", "SELECT"),
        ] {
            assert_eq!(swallowed_statement(name, value).as_deref(), Some(verb), "{value}");
        }
    }

    #[test]
    fn a_value_may_be_a_query_or_a_part_of_one() {
        for value in [
            "insert into t\nselect 1",
            "x in (\nselect y from t)",
            "a,\n b\nfrom t\norder by a\ndesc",
            "'one\nselect two'",
            "a,\nload_date,\nlist",
            "a\n!= b",
            "daily load of orders",
        ] {
            assert_eq!(swallowed_statement("hivevar:part", value), None, "{value}");
        }
    }
}
