//! The members of an object and the items of an array, as places in its text.

use std::borrow::Cow;
use std::cell::OnceCell;
use std::collections::BTreeMap;
use std::ops::Range;

use foldhash::HashMap;
use jiter::{Jiter, JiterError, Peek};
use mr_core::Field;
use mr_core::text::delimited::Span;

/// Calls `visit` with the key, in its quotes, and the value of each member of an object, or with each item of an array.
/// Returns where that ends.
pub fn for_each_part(
    data: &[u8],
    range: Range<usize>,
    is_object: bool,
    mut visit: impl FnMut(Span, Span),
) -> Result<usize, JiterError> {
    let text = &data[range.clone()];
    let place = |part: Range<usize>| Span::new(range.start + part.start..range.start + part.end);
    let mut json = Jiter::new(text).with_allow_inf_nan();
    let mut before = 0;
    let mut has_more = if is_object { json.next_object_bytes()?.is_some() } else { json.next_array()?.is_some() };
    while has_more {
        let lead = &text[before..json.current_index()];
        let quotes = Option::zip(lead.iter().position(|&b| b == b'"'), lead.iter().rposition(|&b| b == b'"'));
        let key = quotes.map_or(Span::MISSING, |(first, last)| place(before + first..before + last + 1));
        let (kind, start) = (json.peek()?, json.current_index());
        json.known_skip(kind)?;
        before = json.current_index();
        visit(key, if kind == Peek::Null { Span::MISSING } else { place(start..before) });
        has_more = if is_object { json.next_key_bytes()?.is_some() } else { json.array_step()?.is_some() };
    }
    Ok(range.start + json.current_index())
}

/// So many names are compared with a key before it is hashed.
const NEAR_NAMES: usize = 8;

/// Names in lower case, which keys in any case are looked up in.
#[derive(Default)]
struct Spellings {
    names: Vec<String>,
    /// Made when a key first is far from where it was expected.
    positions: OnceCell<HashMap<Vec<u8>, usize>>,
}

impl Spellings {
    /// The position of a [`folded`] key, which is found soonest at `expected` or just after it.
    #[inline]
    fn position(&self, key: &[u8], expected: usize) -> Option<usize> {
        let count = self.names.len();
        let is_key = |at: usize| key.eq_ignore_ascii_case(self.names[at].as_bytes());
        if expected < count && is_key(expected) {
            return Some(expected);
        }
        let near = (expected + 1..count).chain(0..expected).take(NEAR_NAMES).find(|&at| is_key(at));
        near.or_else(|| if count > NEAR_NAMES { self.hashed_position(key) } else { None })
    }

    fn hashed_position(&self, key: &[u8]) -> Option<usize> {
        let numbered = || self.names.iter().map(|name| name.clone().into_bytes()).zip(0..).collect();
        let key = if key.iter().any(u8::is_ascii_uppercase) { key.to_ascii_lowercase().into() } else { Cow::from(key) };
        self.positions.get_or_init(numbered).get(&*key).copied()
    }
}

/// The names of a table's columns or a struct's fields.
pub struct Names {
    own: Spellings,
    /// The columns that have aliases, with the positions in `aliased` of their own name and then of the others to try.
    aliases: Vec<(usize, Vec<usize>)>,
    aliased: Spellings,
}

impl Names {
    pub fn new(fields: &[Field]) -> Self {
        let names = fields.iter().map(|field| field.name.to_lowercase()).collect();
        Self { own: Spellings { names, ..Spellings::default() }, aliases: vec![], aliased: Spellings::default() }
    }

    pub fn set_aliases(&mut self, aliases: &BTreeMap<usize, Vec<String>>) {
        let (mut names, mut positions) = (vec![], HashMap::default());
        let mut position = |name: &String| {
            *positions.entry(name.to_lowercase()).or_insert_with_key(|name| {
                names.push(name.clone());
                names.len() - 1
            })
        };
        let known = aliases.range(..self.own.names.len()).filter(|(_, others)| !others.is_empty());
        let tried = known.map(|(&at, others)| (at, [&self.own.names[at]].into_iter().chain(others)));
        self.aliases = tried.map(|(at, names)| (at, names.map(&mut position).collect())).collect();
        self.aliased = Spellings { names, ..Spellings::default() };
    }

    /// Replaces `found` by the value for each name in an object, and returns the object's end. `_col0` names the first,
    /// as in Hive.
    pub fn find(&self, data: &[u8], range: Range<usize>, found: &mut Vec<Span>) -> Result<usize, JiterError> {
        let count = self.own.names.len();
        found.clear();
        found.resize(count, Span::MISSING);
        // Members usually come in the order of the columns.
        let mut expected = 0;
        let end = for_each_part(data, range.clone(), true, |key, value| {
            let key = folded(unquote(&data[key.range()]));
            let numbered = || str::from_utf8(key.strip_prefix(b"_col")?).ok()?.parse().ok().filter(|&at| at < count);
            if let Some(at) = self.own.position(&key, expected).or_else(numbered) {
                (found[at], expected) = (value, at + 1);
            }
        })?;
        if self.aliases.iter().any(|&(at, _)| found[at].is_missing()) {
            self.find_aliases(data, range, found)?;
        }
        Ok(end)
    }

    /// A member that is `null` is still there, so no later name stands in for it.
    fn find_aliases(&self, data: &[u8], range: Range<usize>, found: &mut [Span]) -> Result<(), JiterError> {
        let mut members = vec![None; self.aliased.names.len()];
        for_each_part(data, range, true, |key, value| {
            if let Some(at) = self.aliased.position(&folded(unquote(&data[key.range()])), 0) {
                members[at] = Some(value);
            }
        })?;
        for (at, names) in &self.aliases {
            found[*at] = names.iter().find_map(|&name| members[name]).unwrap_or(found[*at]);
        }
        Ok(())
    }
}

/// A key with no capitals outside ASCII.
#[inline]
fn folded(key: Cow<'_, [u8]>) -> Cow<'_, [u8]> {
    if key.is_ascii() { key } else { String::from_utf8_lossy(&key).to_lowercase().into_bytes().into() }
}

/// The text of a string, which is never longer than its JSON. Any other value stays as it is, and so do bytes that are
/// not UTF-8.
#[inline]
pub fn unquote(json: &[u8]) -> Cow<'_, [u8]> {
    match json {
        [b'"', inner @ .., b'"'] if inner.contains(&b'\\') => match Jiter::new(json).next_str() {
            Ok(text) => text.as_bytes().to_vec().into(),
            Err(_) => unescape_valid_parts(inner).into(),
        },
        [b'"', inner @ .., b'"'] => inner.into(),
        _ => json.into(),
    }
}

#[cold]
fn unescape_valid_parts(inner: &[u8]) -> Vec<u8> {
    let mut text = vec![];
    for chunk in inner.utf8_chunks() {
        let quoted = format!("\"{}\"", chunk.valid());
        text.extend_from_slice(Jiter::new(quoted.as_bytes()).next_str().unwrap_or(chunk.valid()).as_bytes());
        text.extend_from_slice(chunk.invalid());
    }
    text
}

#[cfg(test)]
mod tests {
    use mr_core::DataType;

    use super::*;

    #[test]
    fn members_in_any_order_and_case_match_a_plain_search() {
        let mut random = fastrand::Rng::with_seed(1);
        for count in (1..13).chain([40]).flat_map(|count| [count; 30]) {
            let name = |number: usize| format!("é{number}x");
            let mut names = Names::new(&Vec::from_iter((0..count).map(|at| Field::new(name(at), DataType::Int))));
            let aliases = (0..random.usize(..count)).map(|_| (random.usize(..count), random.usize(..2 * count)));
            let aliases: BTreeMap<_, _> = aliases.collect();
            names.set_aliases(&aliases.iter().map(|(&at, &other)| (at, vec![name(other).to_uppercase()])).collect());

            let keys = Vec::from_iter((0..random.usize(..3 * count)).map(|_| random.usize(..2 * count)));
            let member = |(value, &key): (usize, &usize)| {
                let cases = [name(key), name(key).to_uppercase(), name(key).to_ascii_uppercase()];
                format!(r#""{}":{value}"#, cases[random.usize(..3)])
            };
            let object = format!("{{{}}}", Vec::from_iter(keys.iter().enumerate().map(member)).join(","));
            let mut found = vec![];
            names.find(object.as_bytes(), 0..object.len(), &mut found).unwrap();

            let last = |key: usize| keys.iter().rposition(|&other| other == key);
            let expected = Vec::from_iter((0..count).map(|at| last(at).or_else(|| last(*aliases.get(&at)?))));
            let values = Vec::from_iter(found.iter().map(|span| object[span.range()].parse().ok()));
            assert_eq!(values, expected, "{object} {aliases:?}");
        }
    }
}
