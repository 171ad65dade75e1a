//! Functions that take one of Java's regular expressions.

use mr_core::DataType::{self, Boolean, Int};
use mr_core::column::{self, PartBuilder, lists};
use mr_core::{ColumnExt, Error, Result, Value};
use mr_java::regex::{Groups, Regex, Replacement};

use super::{bad_pattern, bad_value};
use crate::declare::{Call, Compiled, Kernel, Registry, rows};
use crate::{Expr, call, kernel};

const STRING: DataType = DataType::String;

/// The limits of [`Regex::split`] that keep and drop empty pieces at the end.
const KEEP_ALL: i32 = -1;
const DROP_TRAILING: i32 = 0;

pub fn declare(registry: &mut Registry) {
    registry
        .add(
            &["rlike", "regexp"],
            "text RLIKE pattern",
            "Whether the pattern occurs in `text`. An empty one never does.",
        )
        .examples(&[("'beehive' rlike 'e{2}'", "true"), ("'hive' regexp '^ive'", "false")])
        .takes(&[STRING, STRING])
        .returns(Boolean)
        .can_fail_unless_literal()
        .prepare(|call| {
            let (mut regex, mut groups) = (regex_of(&call.args[1])?, Groups::default());
            Ok(kernel!(|text: &[u8], source: &[u8]| -> Result<bool> {
                Ok(!source.is_empty() && regex.get(source)?.is_match(text, &mut groups).map_err(bad_value)?)
            }))
        });
    registry
        .add(
            &["regexp_extract"],
            "regexp_extract(text, pattern[, group])",
            "A group of the first match, or '' if nothing matches. Group 0 is the whole match, and 1 is the default.",
        )
        .examples(&[(r"regexp_extract('10-20', '(\\d+)-(\\d+)', 2)", "20"), ("regexp_extract('b', '(a)?b')", "NULL")])
        .takes(&[STRING, STRING, Int])
        .defaults(&[Value::Int(1)])
        .returns(STRING)
        .can_fail_unless_literal()
        .prepare(prepare_extract);
    registry
        .add(
            &["regexp_replace"],
            "regexp_replace(text, pattern, replacement)",
            "Replaces each match. In `replacement`, `$1` stands for a group.",
        )
        .examples(&[(r"regexp_replace('a1 b22', '(\\w)\\d+', '<$1>')", "<a> <b>")])
        .takes(&[STRING, STRING, STRING])
        .returns(STRING)
        .can_fail_unless_literal()
        .prepare(prepare_replace);
    registry
        .add(&["split"], "split(text, pattern)", "An array of the pieces between the matches.")
        .examples(&[("split('a,b;;', '[,;]')", r#"["a","b","",""]"#), (r"split('a|b', '\\|')[1]", "b")])
        .takes(&[STRING, STRING])
        .returns(DataType::array(STRING))
        .can_fail_unless_literal()
        .prepare(prepare_split);
    registry
        .add(
            &["str_to_map"],
            "str_to_map(text[, between_entries[, after_key]])",
            "A map of the pairs in `text`. The delimiters are patterns, by default ',' and ':'. NULL gives an empty map.",
        )
        .examples(&[("str_to_map('a=1&b', '&', '=')", r#"{"a":"1","b":null}"#), ("str_to_map('k:1,k:2')['k']", "2")])
        .sees_nulls()
        .can_fail_unless_literal()
        .resolve(resolve_map)
        .prepare(prepare_map);
}

fn regex_of(pattern: &Expr) -> Result<Compiled<Regex>> {
    Compiled::new(pattern, |source| Regex::new(&String::from_utf8_lossy(source)).map_err(bad_pattern))
}

fn prepare_extract(call: &Expr) -> Result<Kernel> {
    let (mut regex, mut groups) = (regex_of(&call.args[1])?, Groups::default());
    Ok(kernel!(|text: &[u8], source: &[u8], group: i32| -> Result<Option<&[u8]>> {
        let regex = regex.get(source)?;
        if !regex.find(text, &mut groups).map_err(bad_value)? {
            return Ok(Some(b""));
        }
        match usize::try_from(group) {
            Ok(group) if group <= regex.group_count() => Ok(groups.get(group, text)),
            _ => Err(Error::data(format!("the pattern has no group {group}")).with_help("group 0 is the whole match")),
        }
    }))
}

fn prepare_replace(call: &Expr) -> Result<Kernel> {
    let (mut regex, mut groups) = (regex_of(&call.args[1])?, Groups::default());
    let constant = match (&regex, call.args[2].as_literal().and_then(Value::as_bytes)) {
        (Compiled::Constant(regex), Some(template)) => Some(Replacement::new(template, regex)),
        _ => None,
    };
    Ok(kernel!(|out, text: &[u8], source: &[u8], template: &[u8]| -> Result<()> {
        let regex = regex.get(source)?;
        let replacement = match &constant {
            Some(constant) => constant,
            None => &Replacement::new(template, regex),
        };
        regex.replace_all(text, replacement, &mut groups, out).map_err(bad_value)
    }))
}

fn prepare_split(call: &Expr) -> Result<Kernel> {
    let (mut regex, mut groups, mut pieces) = (regex_of(&call.args[1])?, Groups::default(), vec![]);
    Ok(Box::new(move |args| {
        let (texts, sources, nulls) = (args.column(0), args.strings(1), args.nulls());
        let (texts, mut items) = (texts.bytes(), PartBuilder::new(texts.bytes(), args.rows));
        let offsets = rows::lists(args, nulls.as_ref(), |row| {
            let text = texts.value(row);
            regex.get(sources(row))?.split(text, KEEP_ALL, &mut groups, &mut pieces).map_err(bad_value)?;
            pieces.iter().for_each(|piece| items.push(row, &text[piece.clone()]));
            Ok(pieces.len())
        })?;
        Ok(column::list(offsets, items.finish(), nulls))
    }))
}

fn resolve_map(mut map: Call) -> Result<Expr> {
    map.arity(1..=3)?;
    map.coerce_all(&STRING)?;
    map.args.resize(3, Expr::null(STRING));
    for (position, default) in [(1, ","), (2, ":")] {
        map.change(position, |given| call("coalesce", vec![given, Expr::literal(default.into(), STRING)]))?;
    }
    map.returns(DataType::map(STRING, STRING))
}

fn prepare_map(call: &Expr) -> Result<Kernel> {
    let (mut between_entries, mut after_key) = (regex_of(&call.args[1])?, regex_of(&call.args[2])?);
    let (mut groups, mut entries, mut halves) = (Groups::default(), vec![], vec![]);
    Ok(Box::new(move |args| {
        let (texts, outer, inner) = (args.column(0), args.strings(1), args.strings(2));
        let texts = texts.bytes();
        let (mut keys, mut values) = (PartBuilder::new(texts, args.rows), PartBuilder::new(texts, args.rows));
        let offsets = rows::lists(args, args.nulls().as_ref(), |row| {
            let (text, after_key) = (texts.value(row), after_key.get(inner(row))?);
            between_entries
                .get(outer(row))?
                .split(text, DROP_TRAILING, &mut groups, &mut entries)
                .map_err(bad_value)?;
            for entry in entries.iter().map(|entry| &text[entry.clone()]) {
                after_key.split(entry, 2, &mut groups, &mut halves).map_err(bad_value)?;
                keys.push(row, &entry[halves[0].clone()]);
                match halves.get(1) {
                    Some(value) => values.push(row, &entry[value.clone()]),
                    None => values.push_null(),
                }
            }
            Ok(entries.len())
        })?;
        let entries = column::structure(vec![keys.finish(), values.finish()], None);
        Ok(lists::with_distinct_keys(&column::list(offsets, entries, None)))
    }))
}
