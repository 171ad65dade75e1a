//! Hive's JSON paths. A key applied to an array applies to each item, and gathers what it finds into one flat list.

use std::ops::Range;

use jiter::{Jiter, JiterResult};

use super::document::{items, members, write_compact, write_result};

pub struct Path {
    segments: Vec<Segment>,
    /// The same, if it is one or more keys with no index.
    pub keys: Option<Vec<Vec<u8>>>,
}

/// What stands between two dots.
struct Segment {
    /// None only where the document itself is indexed.
    key: Option<Vec<u8>>,
    /// None is `[*]`.
    indexes: Vec<Option<usize>>,
}

impl Path {
    pub fn new(source: &[u8]) -> Option<Self> {
        let rest = match source {
            b"$" => return Some(Self { segments: vec![], keys: None }),
            [b'$', b'.', rest @ ..] | [b'$', rest @ ..] if source.get(1) == Some(&b'.') || rest[0] == b'[' => rest,
            _ => return None,
        };
        let segment = |(number, text): (usize, &[u8])| {
            // Hive ends a key at any unusual character too, and so looks up another. What is not an index is ignored.
            let key = text.split(|&byte| byte == b'[').next().filter(|key| !key.is_empty()).map(<[u8]>::to_vec);
            let is_valid = key.is_some() || (number == 0 && text.starts_with(b"["));
            is_valid
                .then(|| Segment { key, indexes: text.split(|&byte| byte == b'[').skip(1).filter_map(index).collect() })
        };
        let segments: Vec<_> = rest.split(|&byte| byte == b'.').enumerate().map(segment).collect::<Option<_>>()?;
        let keys = segments.iter().map(|segment| segment.key.clone().filter(|_| segment.indexes.is_empty())).collect();
        Some(Self { segments, keys })
    }
}

/// Reads what follows a `[`.
fn index(text: &[u8]) -> Option<Option<usize>> {
    match &text[..text.iter().position(|&byte| byte == b']')?] {
        b"*" => Some(None),
        digits @ [b'0'..=b'9', ..] => str::from_utf8(digits).ok()?.parse().ok().map(Some),
        _ => None,
    }
}

/// The places of the values that a path has reached so far. It is kept between rows for its memory.
#[derive(Default)]
pub struct Selection {
    values: Vec<Range<usize>>,
    /// Whether the values are the items of one list that the document does not have as such.
    is_list: bool,
    spare: Vec<Range<usize>>,
}

impl Selection {
    /// Appends the value at `path`. None if there is none. The `outline` may be empty.
    pub fn write(&mut self, json: &[u8], outline: &[u8], path: &Path, out: &mut Vec<u8>) -> JiterResult<Option<()>> {
        let start = json.len() - json.trim_ascii_start().len();
        match (json.get(start), path.segments.first()) {
            (Some(b'{' | b'['), None) => Jiter::new(json).next_skip()?,
            (Some(b'{'), Some(Segment { key: Some(_), .. })) | (Some(b'['), Some(Segment { key: None, .. })) => {}
            _ => return Ok(None),
        }
        self.values.clear();
        self.values.push(start..json.len());
        self.is_list = false;
        for (number, segment) in path.segments.iter().enumerate() {
            match &segment.key {
                Some(key) if number == 0 && !outline.is_empty() => {
                    self.values.clear();
                    self.values.extend(
                        super::outline::find(outline, json, [&key[..]]).filter(|value| json[value.start] != b'n'),
                    );
                }
                Some(key) => self.enter_key(json, key)?,
                None => {}
            }
            for &index in &segment.indexes {
                self.enter_index(json, index)?;
            }
            self.is_list |= self.values.len() > 1;
        }
        match &self.values[..] {
            [] => Ok(None),
            [only] if !self.is_list => write_result(&json[only.clone()], true, out),
            all => {
                let start = out.len();
                for (number, value) in all.iter().enumerate() {
                    out.push(if number == 0 { b'[' } else { b',' });
                    write_compact(&json[value.clone()], out).inspect_err(|_| out.truncate(start))?;
                }
                out.push(b']');
                Ok(Some(()))
            }
        }
    }

    fn enter_key(&mut self, json: &[u8], key: &[u8]) -> JiterResult<()> {
        if !self.is_list && self.values.first().is_some_and(|only| json[only.start] == b'[') {
            self.enter_index(json, None)?;
            self.is_list = true;
        }
        let is_list = self.is_list;
        self.replace_each(json, b'{', |object, reached| {
            let mut last = None;
            members(json, object, |name| (name == key).then_some(()), |(), value| last = Some(value))?;
            match last {
                Some(array) if is_list && json[array.start] == b'[' => items(json, array, |item| reached.push(item))?,
                _ => reached.extend(last.filter(|value| json[value.start] != b'n')),
            }
            Ok(())
        })
    }

    fn enter_index(&mut self, json: &[u8], index: Option<usize>) -> JiterResult<()> {
        let picker = || {
            let mut numbers = 0..;
            move || index.is_none() || numbers.next() == index
        };
        if std::mem::take(&mut self.is_list) {
            let mut is_picked = picker();
            self.values.retain(|_| is_picked());
            return Ok(());
        }
        self.replace_each(json, b'[', |array, reached| {
            let mut is_picked = picker();
            items(json, array, |item| reached.extend(is_picked().then_some(item)))
        })
    }

    /// Goes on from the values that start with `opener`, and drops the others.
    fn replace_each(
        &mut self,
        json: &[u8],
        opener: u8,
        mut enter: impl FnMut(Range<usize>, &mut Vec<Range<usize>>) -> JiterResult<()>,
    ) -> JiterResult<()> {
        std::mem::swap(&mut self.values, &mut self.spare);
        self.values.clear();
        self.spare
            .drain(..)
            .filter(|value| json[value.start] == opener)
            .try_for_each(|value| enter(value, &mut self.values))
    }
}
