//! Checks the crate against answers from Java 8 and Joda-Time.
//!
//! Each line of a file in `answers/` holds an operation, its inputs and Java's answer, separated by tabs.
//! `␊`, `␍` and `␉` stand for line feed, carriage return and tab. `fails` is any exception.

use mr_java::date_pattern::DatePattern;
use mr_java::decimal_format::DecimalFormat;
use mr_java::joda::JodaPattern;
use mr_java::number::{parse_double, parse_float, write_double, write_float};
use mr_java::printf::{Argument, Format};
use mr_java::regex::{Groups, Regex, Replacement};
use mr_java::{Zone, url::Url};

#[test]
fn numbers() {
    check(include_str!("answers/numbers.tsv"));
}

#[test]
fn regular_expressions() {
    check(include_str!("answers/regex.tsv"));
}

#[test]
fn dates() {
    check(include_str!("answers/dates.tsv"));
}

#[test]
fn joda_patterns() {
    check(include_str!("answers/joda.tsv"));
}

#[test]
fn urls() {
    check(include_str!("answers/urls.tsv"));
}

fn check(table: &str) {
    let disagreement = |line: &str| {
        let decode = |field: &str| field.replace('␊', "\n").replace('␍', "\r").replace('␉', "\t");
        let fields: Vec<String> = line.split('\t').map(decode).collect();
        let fields: Vec<&str> = fields.iter().map(String::as_str).collect();
        let (expected, question) = fields.split_last().unwrap();
        let ours = answer(question).map_or("fails".into(), |bytes| String::from_utf8(bytes).unwrap());
        (ours != *expected).then(|| format!("{line}\tbut got {ours:?}"))
    };
    let disagreements: Vec<String> = table.lines().filter_map(disagreement).collect();
    assert!(disagreements.is_empty(), "\n{}", disagreements.join("\n"));
}

fn answer(question: &[&str]) -> Option<Vec<u8>> {
    let mut out = Vec::new();
    let mut groups = Groups::default();
    match *question {
        ["joda", pattern, text] => out = JodaPattern::new(pattern).ok()?.parse(text.as_bytes())?.to_string().into(),
        ["double", text] => write_double(parse_double(text.as_bytes())?, &mut out),
        ["float", text] => write_float(parse_float(text.as_bytes())?, &mut out),
        ["format double", pattern, value] => {
            DecimalFormat::new(pattern).ok()?.format_double(value.parse().unwrap(), &mut out)
        }
        ["format decimal", pattern, unscaled, scale] => {
            DecimalFormat::new(pattern).ok()?.format_decimal(
                unscaled.parse().unwrap(),
                scale.parse().unwrap(),
                &mut out,
            );
        }
        ["printf", format, ref arguments @ ..] => {
            let arguments: Vec<_> = arguments.iter().map(|text| argument(text)).collect();
            Format::new(format.as_bytes()).ok()?.write(&arguments, &mut out).ok()?;
        }
        [operation @ ("find" | "matches"), pattern, text] => {
            let (regex, text) = (Regex::new(pattern).ok()?, text.as_bytes());
            let occurs = regex.is_match(text, &mut groups).unwrap();
            assert_eq!(regex.find(text, &mut groups), Ok(occurs), "{question:?}");
            if occurs && (operation == "find" || regex.matches(text, &mut groups).unwrap()) {
                out = list((0..=regex.group_count()).map(|index| groups.get(index, text)));
            }
        }
        ["split", pattern, text, limit] => {
            let mut pieces = Vec::new();
            Regex::new(pattern).ok()?.split(text.as_bytes(), limit.parse().unwrap(), &mut groups, &mut pieces).unwrap();
            out = list(pieces.into_iter().map(|piece| text.as_bytes().get(piece)));
        }
        ["replace", pattern, text, template] => {
            let regex = Regex::new(pattern).ok()?;
            let replacement = Replacement::new(template.as_bytes(), &regex);
            regex.replace_all(text.as_bytes(), &replacement, &mut groups, &mut out).ok()?;
        }
        ["format date", pattern, zone, millis] => {
            let millis: i64 = millis.parse().unwrap();
            let nanos = millis.rem_euclid(1000) as u32 * 1_000_000;
            DatePattern::new(pattern).ok()?.format(millis.div_euclid(1000), nanos, &Zone::new(zone).unwrap(), &mut out);
        }
        ["parse date", pattern, zone, text] => {
            let millis = DatePattern::new(pattern).ok()?.parse(text.as_bytes(), &Zone::new(zone).unwrap())?;
            let nanos = millis.rem_euclid(1000) as u32 * 1_000_000;
            DatePattern::new("y-MM-dd HH:mm:ss.SSS").ok()?.format(
                millis.div_euclid(1000),
                nanos,
                &Zone::utc(),
                &mut out,
            );
        }
        ["url", text] => {
            let Url { protocol, authority, user_info, host, path, query, file, reference } =
                Url::parse(text.as_bytes())?;
            out = list([
                Some(protocol.as_bytes()),
                authority,
                user_info,
                Some(host),
                Some(path),
                query,
                Some(file),
                reference,
            ]);
        }
        _ => panic!("unknown operation in {question:?}"),
    }
    Some(out)
}

fn argument(text: &str) -> Argument<'_> {
    match text.split_once(' ') {
        None => Argument::Null,
        Some(("boolean", value)) => Argument::Boolean(value.parse().unwrap()),
        Some(("byte", value)) => Argument::Byte(value.parse().unwrap()),
        Some(("int", value)) => Argument::Int(value.parse().unwrap()),
        Some(("long", value)) => Argument::Long(value.parse().unwrap()),
        Some(("float", value)) => Argument::Float(value.parse().unwrap()),
        Some(("double", value)) => Argument::Double(value.parse().unwrap()),
        Some((_, value)) => Argument::Text(value.as_bytes()),
    }
}

/// Each item in angle brackets, with `~` for null.
fn list<'a>(items: impl IntoIterator<Item = Option<&'a [u8]>>) -> Vec<u8> {
    items.into_iter().flat_map(|item| item.map_or(b"~".to_vec(), |text| [b"<", text, b">"].concat())).collect()
}
