//! A command runs to the next `;`, so one that lacks its own takes the next statement for more of its arguments.

use super::command::first_word;
use crate::lexer::{is_space, quoted_len};
use crate::{ast, parse_statement};

/// Words that start a statement, and hardly ever a line of a value or of a list of paths.
const VERBS: &[&str] = &[
    "add", "alter", "analyze", "create", "delete", "describe", "dfs", "drop", "explain", "export", "grant", "import",
    "insert", "list", "load", "merge", "msck", "reset", "revoke", "select", "set", "show", "source", "truncate",
    "update", "use",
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
            let is_strong = (VERBS.contains(&&*verb) && rest[verb.len()..].starts_with(is_space))
                || (verb == "select" && object.starts_with('*'))
                || (matches!(&*verb, "quit" | "exit") && object.is_empty());
            let starts_line = before.trim_end_matches([' ', '\t']).ends_with('\n');
            if starts_line && (is_strong || (first == '!' && rest[1..].trim_start().starts_with(char::is_alphabetic))) {
                return Some(if is_strong { verb.to_ascii_uppercase() } else { "!".into() });
            }
            // What begins with FROM or WITH gives itself away by its INSERT, even if it does not parse.
            if verb == "insert" && matches!(&*first_word(object).0, "into" | "overwrite") && before.contains('\n') {
                return Some("INSERT".into());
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

/// The first word of the statement that `SET name=value` seems to have taken into its value. `starts_line` says
/// that nothing follows the `=` on its own line.
pub fn swallowed_statement(name: &str, value: &str, starts_line: bool) -> Option<String> {
    let verb = first_word(value).0;
    let is_title = ["job.name", "query.name", "app.name"].iter().any(|end| name.ends_with(end));
    let is_verb = VERBS.contains(&&*verb) || WEAK_VERBS.contains(&&*verb);
    if is_verb && let Ok(statement) = parse_statement(value) {
        // A variable may hold a whole statement, and a job may be named after one. A long query may get its own lines.
        let is_setting = ["hive.", "skep.", "mapred", "tez.", "fs."].iter().any(|prefix| name.starts_with(prefix));
        let was_empty = starts_line && !matches!(statement, ast::Statement::Query(_));
        return ((is_setting && !is_title) || was_empty).then(|| verb.to_ascii_uppercase());
    }
    if starts_line && verb == "set" {
        return Some("SET".into());
    }
    later_statement(value, !is_title)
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
            ("tez.queue.name", "etl insert into t select 1", "INSERT"),
            ("a", "1\nfrom t insert into u select ${hiveconf:a}", "INSERT"),
            ("a", "1\nselect*from t", "SELECT"),
            ("a", "1\nquit", "QUIT"),
        ] {
            assert_eq!(swallowed_statement(name, value, false).as_deref(), Some(verb), "{value}");
        }
    }

    #[test]
    fn a_statement_after_an_empty_value_is_found() {
        let swallowed = |value| swallowed_statement("hivevar:suffix", value, true);
        assert_eq!(swallowed("drop table t").as_deref(), Some("DROP"));
        assert_eq!(swallowed("set b=2").as_deref(), Some("SET"));
        assert_eq!(swallowed("select 1"), None);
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
            assert_eq!(swallowed_statement("hivevar:part", value, false), None, "{value}");
        }
    }
}
