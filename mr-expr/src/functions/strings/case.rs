//! Upper and lower case, by Unicode's rules for no language in particular.

use mr_core::DataType::{Char, String, Varchar};
use mr_core::Result;

use crate::declare::{Call, Registry};
use crate::{Expr, cast, rows, utf8};

pub fn declare(registry: &mut Registry) {
    registry
        .add(&["upper", "ucase"], "upper(text)", "`text` in upper case.")
        .examples(&[("upper('Straße')", "STRASSE")])
        .rows(rows!(|out, text: &[u8]| { write_upper(text, out) }))
        .resolve(keep_type);
    registry
        .add(&["lower", "lcase"], "lower(text)", "`text` in lower case.")
        .examples(&[("lower('ÉTÉ')", "été"), ("lower('ΣΟΦΟΣ')", "σοφος")])
        .rows(rows!(|out, text: &[u8]| { write_lower(text, out) }))
        .resolve(keep_type);
    registry
        .add(&["initcap"], "initcap(text)", "Upper case at the start and after white space, and lower case elsewhere.")
        .examples(&[("initcap('tHE bee-hive éTÉ')", "The Bee-hive Été")])
        .rows(rows!(|out, text: &[u8]| { write_capitalized(text, out) }));
}

/// A CHAR or a VARCHAR stays one.
fn keep_type(mut call: Call) -> Result<Expr> {
    call.arity(1..=1)?;
    let data_type = Some(call.data_type(0).clone()).filter(|data_type| matches!(data_type, Char(_) | Varchar(_)));
    call.coerce(0, &String)?;
    cast(call.returns(String)?, &data_type.unwrap_or(String))
}

#[inline]
fn write_upper(text: &[u8], out: &mut Vec<u8>) {
    if text.is_ascii() {
        return out.extend(text.iter().map(u8::to_ascii_uppercase));
    }
    for chunk in text.utf8_chunks() {
        chunk.valid().chars().flat_map(char::to_uppercase).for_each(|upper| utf8::push(upper, out));
        out.extend_from_slice(chunk.invalid());
    }
}

#[inline]
fn write_lower(text: &[u8], out: &mut Vec<u8>) {
    if text.is_ascii() {
        return out.extend(text.iter().map(u8::to_ascii_lowercase));
    }
    for chunk in text.utf8_chunks() {
        // Sigma alone depends on its neighbours.
        if chunk.valid().contains('Σ') {
            out.extend_from_slice(chunk.valid().to_lowercase().as_bytes());
        } else {
            chunk.valid().chars().flat_map(char::to_lowercase).for_each(|lower| utf8::push(lower, out));
        }
        out.extend_from_slice(chunk.invalid());
    }
}

fn write_capitalized(text: &[u8], out: &mut Vec<u8>) {
    let mut starts_word = true;
    for (character, bytes) in utf8::decoded(text) {
        match character {
            '\0'..='\x7f' if starts_word => out.push(bytes[0].to_ascii_uppercase()),
            '\0'..='\x7f' => out.push(bytes[0].to_ascii_lowercase()),
            _ if starts_word && character.to_uppercase().len() == 1 => write_upper(bytes, out),
            _ => write_lower(bytes, out),
        }
        // Java does not count spaces that forbid a line break.
        starts_word = character.is_whitespace() && !matches!(character, '\u{85}' | '\u{a0}' | '\u{2007}' | '\u{202f}');
    }
}
