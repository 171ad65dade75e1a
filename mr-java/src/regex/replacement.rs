//! The replacement text of `Matcher.replaceAll`: `$1` and `${name}` insert a group, and a backslash quotes.

use super::{Groups, Regex};
use crate::{Error, Result};

/// A replacement, compiled for the groups of one pattern.
#[derive(Clone, Debug)]
pub struct Replacement {
    /// Java notices a bad replacement only when something matches, so the error waits until then.
    parts: Result<Vec<Part>>,
}

#[derive(Clone, Debug)]
enum Part {
    Text(Vec<u8>),
    Group(usize),
}

impl Replacement {
    pub fn new(template: &[u8], regex: &Regex) -> Self {
        let explain = |cause| Error(format!("bad replacement '{}': {cause}", String::from_utf8_lossy(template)));
        Self { parts: parse(template, regex).map_err(explain) }
    }

    #[inline]
    pub(super) fn expand(&self, text: &[u8], groups: &Groups, out: &mut Vec<u8>) -> Result<()> {
        for part in self.parts.as_ref().map_err(Error::clone)? {
            out.extend_from_slice(match part {
                Part::Text(literal) => literal,
                Part::Group(index) => groups.get(*index, text).unwrap_or_default(),
            });
        }
        Ok(())
    }
}

fn parse(mut rest: &[u8], regex: &Regex) -> std::result::Result<Vec<Part>, String> {
    let mut parts = Vec::new();
    while let Some(&first) = rest.split_off_first() {
        let byte = match first {
            b'$' => {
                parts.push(Part::Group(group_reference(&mut rest, regex)?));
                continue;
            }
            b'\\' => *rest.split_off_first().ok_or("nothing follows the backslash")?,
            _ => first,
        };
        match parts.last_mut() {
            Some(Part::Text(text)) => text.push(byte),
            _ => parts.push(Part::Text(vec![byte])),
        }
    }
    Ok(parts)
}

/// Reads what follows a `$`.
fn group_reference(rest: &mut &[u8], regex: &Regex) -> std::result::Result<usize, String> {
    match rest.split_off_first() {
        Some(b'{') => {
            let end = memchr::memchr(b'}', rest).ok_or("'${' is not closed")?;
            let name = String::from_utf8_lossy(&rest[..end]);
            *rest = &rest[end + 1..];
            let found = regex.group_names.iter().position(|known| known.as_deref() == Some(&name));
            found.map(|index| index + 1).ok_or_else(|| format!("the pattern has no group named '{name}'"))
        }
        Some(digit @ b'0'..=b'9') => {
            let mut index = usize::from(digit - b'0');
            // Further digits count for as long as the pattern has such a group.
            while let [digit @ b'0'..=b'9', after @ ..] = rest
                && index * 10 + usize::from(digit - b'0') <= regex.group_count()
            {
                index = index * 10 + usize::from(digit - b'0');
                *rest = after;
            }
            if index <= regex.group_count() { Ok(index) } else { Err(format!("the pattern has no group {index}")) }
        }
        _ => Err("'$' must name a group; escape it to insert it as text".into()),
    }
}
