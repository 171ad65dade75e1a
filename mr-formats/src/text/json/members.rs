//! The members of an object and the items of an array, as places in its text.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::ops::Range;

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

/// The names of a table's columns or a struct's fields, in lower case.
pub struct Names {
    names: Vec<String>,
    /// With their columns. A column's come in the order to try.
    aliases: Vec<(usize, String)>,
}

impl Names {
    pub fn new(fields: &[Field]) -> Self {
        Self { names: fields.iter().map(|field| field.name.to_lowercase()).collect(), aliases: vec![] }
    }

    pub fn set_aliases(&mut self, aliases: &BTreeMap<usize, Vec<String>>) {
        let known = aliases.range(..self.names.len());
        self.aliases = known.flat_map(|(&at, names)| names.iter().map(move |name| (at, name.to_lowercase()))).collect();
    }

    /// Replaces `found` by the value for each name in an object, and returns the object's end. `_col0` names the first,
    /// as in Hive.
    pub fn find(&self, data: &[u8], range: Range<usize>, found: &mut Vec<Span>) -> Result<usize, JiterError> {
        let count = self.names.len();
        found.clear();
        found.resize(count, Span::MISSING);
        // Members usually come in the order of the columns.
        let mut expected = 0;
        let end = for_each_part(data, range.clone(), true, |key, value| {
            let key = folded(unquote(&data[key.range()]));
            let named =
                (expected..count).chain(0..expected).find(|&at| key.eq_ignore_ascii_case(self.names[at].as_bytes()));
            let numbered = || str::from_utf8(key.strip_prefix(b"_col")?).ok()?.parse().ok().filter(|&at| at < count);
            if let Some(at) = named.or_else(numbered) {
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
        let mut members = vec![];
        for_each_part(data, range, true, |key, value| members.push((folded(unquote(&data[key.range()])), value)))?;
        let member = |name: &str| members.iter().rev().find(|(key, _)| key.eq_ignore_ascii_case(name.as_bytes()));
        for aliases in self.aliases.chunk_by(|a, b| a.0 == b.0) {
            let at = aliases[0].0;
            if let Some((_, value)) =
                member(&self.names[at]).or_else(|| aliases.iter().find_map(|alias| member(&alias.1)))
            {
                found[at] = *value;
            }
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
