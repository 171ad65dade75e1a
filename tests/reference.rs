//! The manual's reference pages are what the declarations say, and the functions' examples are true.
//!
//! `SKEP_UPDATE=1 cargo test --test reference` rewrites the pages.

mod support;

use std::fmt::Write;

use itertools::Itertools;
use mr_core::settings::DECLARATIONS;
use mr_expr::FunctionDoc;
use skep::Session;

/// An example is a whole query, or an expression to select.
fn query(example: &str) -> String {
    if example.to_ascii_lowercase().starts_with("select ") { example.into() } else { format!("select {example}") }
}

#[test]
fn every_function_has_examples_that_are_right() {
    let folder = tempfile::tempdir().unwrap();
    let mut session = Session::in_folder(folder.path());
    session.set("hive.local.time.zone", "UTC").unwrap();
    let mut faults = vec![];
    for function in skep::internal::function_docs() {
        if function.examples.is_empty() {
            faults.push(format!("{} has no example", function.signature));
        }
        for (example, expected) in function.examples {
            match session.print(&query(example)) {
                Ok(printed) if printed == format!("{expected}\n") => {}
                Ok(printed) => faults.push(format!("{example} gives {printed:?}, not {expected:?}")),
                Err(failure) => faults.push(failure.to_string()),
            }
        }
    }
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}

#[test]
fn the_functions_page_is_current() {
    let first_names = |docs: &mut dyn Iterator<Item = &FunctionDoc>| docs.map(|doc| doc.names[0]).collect::<Vec<_>>();
    let kinds = [
        ("Aggregate functions", first_names(&mut mr_expr::aggregate::docs())),
        ("Window functions", first_names(&mut mr_relational::window::docs())),
        ("Table functions", first_names(&mut mr_expr::generator::docs())),
    ];
    let kind = |doc: &FunctionDoc| match kinds.iter().find(|(_, names)| names.contains(&doc.names[0])) {
        Some((kind, _)) => *kind,
        None if doc.names[0].starts_with(char::is_alphabetic) => "Scalar functions",
        None => "Operators",
    };
    let docs = skep::internal::function_docs().into_iter().sorted_by_key(|doc| doc.names[0]).into_group_map_by(kind);

    let mut page = String::from(
        "# Functions\n\n\
         Generated from the functions' declarations by `SKEP_UPDATE=1 cargo test --test reference`, which also runs \
         every example, in UTC. `DESCRIBE FUNCTION EXTENDED name` prints the same entries.\n",
    );
    for kind in ["Operators", "Scalar functions"].into_iter().chain(kinds.iter().map(|(kind, _)| *kind)) {
        writeln!(page, "\n## {kind}").unwrap();
        page.extend(docs[kind].iter().map(function_entry));
    }
    check("docs/functions.md", &page);
}

fn function_entry(doc: &FunctionDoc) -> String {
    let mut parts = vec![format!("### `{}`", doc.signature)];
    let description = doc.description.lines().map(str::trim).join("\n");
    parts.extend(description.split("\n\n").map(one_line));
    if doc.names.len() > 1 {
        parts.push(format!("Also called {}.", code_list(&doc.names[1..])));
    }
    let example = |(example, result): &(&str, &str)| match result.contains('\n') {
        true => format!("{};\n-- {}", query(example), result.replace('\n', "\n-- ")),
        false => format!("{};  -- {result}", query(example)).trim_end().into(),
    };
    parts.push(format!("```sql\n{}\n```", doc.examples.iter().map(example).join("\n")));
    format!("\n{}\n", parts.join("\n\n"))
}

#[test]
fn the_settings_page_is_current() {
    let mut page = String::from(
        "# Settings\n\n\
         Generated from the settings' declarations by `SKEP_UPDATE=1 cargo test --test reference`.\n\n\
         Change one with `set name=value;` or `--hiveconf name=value`. A bad value is an error. Any other name is \
         accepted and has no effect, with a warning if it starts with `hive.` or `skep.` and Hive does not know it.\n\n\
         |Setting|Default|Takes|Meaning|\n|---|---|---|---|\n",
    );
    for setting in DECLARATIONS {
        let default =
            if setting.default.is_empty() { "empty".into() } else { format!("`{}`", setting.default.escape_debug()) };
        let mut meaning = one_line(setting.description);
        if !setting.aliases.is_empty() {
            write!(meaning, " Also called {}.", code_list(setting.aliases)).unwrap();
        }
        writeln!(page, "|`{}`|{default}|{}|{}|", setting.name, setting.expected, meaning.replace('|', "\\|")).unwrap();
    }
    check("docs/settings.md", &page);
}

fn one_line(text: &str) -> String {
    text.split_whitespace().join(" ")
}

fn code_list(names: &[&str]) -> String {
    names.iter().map(|name| format!("`{name}`")).join(", ")
}

fn check(path: &str, page: &str) {
    support::compare_with_file(path.as_ref(), page).unwrap_or_else(|difference| panic!("{difference}"));
}
