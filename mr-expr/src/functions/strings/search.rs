//! Finding and replacing plain text.

use foldhash::HashMap;
use memchr::{memchr, memchr_iter, memmem, memrchr};
use mr_core::{DataType, Result, Value};

use super::build::make_room;
use crate::declare::{Kernel, Registry};
use crate::{Expr, kernel, rows, utf8};

/// Up to this length, checking each place where the first byte occurs is quicker than setting up a real search.
const SHORT_TEXT: usize = 256;

pub fn declare(registry: &mut Registry) {
    registry
        .add(&["instr"], "instr(text, part)", "The position of the first `part` in `text`, or 0.")
        .examples(&[("instr('añejo', 'jo')", "4"), ("instr('bee', 'x')", "0")])
        .rows(rows!(|text: &[u8], part: &[u8]| -> i32 { position(text, part, 0) }));
    registry
        .add(&["locate"], "locate(part, text[, start])", "The position of the first `part` from `start` on, or 0.")
        .examples(&[("locate('e', 'beehive', 4)", "7"), ("locate('e', 'bee', 0)", "0")])
        .rows(rows!(|part: &[u8], text: &[u8], start: Option<i32>| -> i32 {
            start.filter(|&start| start > 0).map_or(0, |start| position(text, part, start as usize - 1))
        }))
        .defaults(&[Value::Int(1)]);
    registry
        .add(&["find_in_set"], "find_in_set(item, list)", "The position of `item` in a list split by commas, or 0.")
        .examples(&[("find_in_set('b', 'ab,b,c')", "2"), ("find_in_set('a,b', 'a,b')", "0")])
        .rows(rows!(|item: &[u8], list: &[u8]| -> i32 {
            list.split(|&byte| byte == b',').position(|each| each == item).map_or(0, |index| index as i32 + 1)
        }));
    registry
        .add(&["replace"], "replace(text, old, new)", "`text` with `new` in place of each `old`.")
        .examples(&[("replace('banana', 'an', 'AN')", "bANANa"), ("replace('ab', '', '-')", "-a-b-")])
        .rows(rows!(|out, text: &[u8], old: &[u8], new: &[u8]| -> Result<()> { replace(text, old, new, out) }))
        .can_fail_unless_literal();
    registry
        .add(
            &["translate"],
            "translate(text, from, to)",
            "Replaces each character of `from` with the one at its position in `to`, or drops it if `to` is too short.",
        )
        .examples(&[("translate('añejo', 'ñoj', 'nó')", "aneó")])
        .takes(&[DataType::String, DataType::String, DataType::String])
        .returns(DataType::String)
        .prepare(prepare_translate);
}

#[inline]
pub fn find(text: &[u8], part: &[u8]) -> Option<usize> {
    match *part {
        [byte] => memchr(byte, text),
        [first, second, ..] if text.len() <= SHORT_TEXT => {
            memchr_iter(first, text).find(|&at| text.get(at + 1) == Some(&second) && text[at..].starts_with(part))
        }
        _ => memmem::find(text, part),
    }
}

#[inline]
pub fn find_last(text: &[u8], part: &[u8]) -> Option<usize> {
    match *part {
        [byte] => memrchr(byte, text),
        _ => memmem::rfind(text, part),
    }
}

/// As in Hive, an empty `part` is at 1 wherever the search starts.
#[inline]
fn position(text: &[u8], part: &[u8], skipped: usize) -> i32 {
    if part.is_empty() {
        return (skipped <= text.len()).into();
    }
    let rest = utf8::split_at(text, skipped).1;
    find(rest, part).map_or(0, |at| (skipped + utf8::count(&rest[..at]) + 1) as i32)
}

fn replace(mut text: &[u8], old: &[u8], new: &[u8], out: &mut Vec<u8>) -> Result<()> {
    if old.is_empty() {
        make_room(out, (text.len() + 1) * new.len())?;
        out.extend_from_slice(new);
        utf8::characters(text).for_each(|character| out.extend(character.iter().chain(new)));
        return Ok(());
    }
    let mut growth = 0;
    while let Some(at) = find(text, old) {
        if new.len() > old.len() {
            growth += new.len() - old.len();
            make_room(out, growth)?;
        }
        out.extend_from_slice(&text[..at]);
        out.extend_from_slice(new);
        text = &text[at + old.len()..];
    }
    out.extend_from_slice(text);
    Ok(())
}

fn prepare_translate(call: &Expr) -> Result<Kernel> {
    let literal = |position: usize| call.args[position].as_literal().and_then(Value::as_bytes);
    if let (Some(from), Some(to)) = (literal(1), literal(2)) {
        let translation = Translation::new(from, to);
        return Ok(kernel!(|out, text: &[u8]| { translation.apply(text, out) }));
    }
    Ok(kernel!(|out, text: &[u8], from: &[u8], to: &[u8]| { Translation::new(from, to).apply(text, out) }))
}

/// What each character becomes. None drops it.
struct Translation {
    ascii: [Option<char>; 128],
    others: HashMap<char, Option<char>>,
}

impl Translation {
    fn new(from: &[u8], to: &[u8]) -> Self {
        let (mut changes, mut to) = (HashMap::default(), utf8::decoded(to).map(|(character, _)| character));
        for (character, _) in utf8::decoded(from) {
            changes.entry(character).or_insert(to.next());
        }
        let ascii = std::array::from_fn(|byte| char::from(byte as u8));
        Self { ascii: ascii.map(|character| changes.remove(&character).unwrap_or(Some(character))), others: changes }
    }

    #[inline]
    fn apply(&self, text: &[u8], out: &mut Vec<u8>) {
        for (character, bytes) in utf8::decoded(text) {
            match self.ascii.get(character as usize).or_else(|| self.others.get(&character)) {
                Some(&Some(changed)) => utf8::push(changed, out),
                Some(None) => {}
                None => out.extend_from_slice(bytes),
            }
        }
    }
}
