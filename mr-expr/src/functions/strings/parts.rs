//! Lengths, and functions whose result is a part of their argument.

use mr_core::DataType::{Binary, Int, String};
use mr_core::{ColumnExt, Value, column, text};

use super::search::{find, find_last};
use crate::declare::{Kernel, Registry};
use crate::{call, kernel, rows, utf8};

pub fn declare(registry: &mut Registry) {
    registry
        .add(&["length"], "length(a)", "The number of characters in a string, or of bytes in a binary.")
        .examples(&[("length('añejo')", "5"), ("length(binary('añejo'))", "6")])
        .resolve(|mut length| match length.args.first().map(|arg| &arg.data_type) {
            Some(Binary) if length.args.len() == 1 => call("octet_length", length.args),
            _ => {
                length.arity(1..=1)?;
                length.coerce(0, &String)?;
                length.returns(Int)
            }
        })
        .prepare(|_| Ok(kernel!(|text: &[u8]| -> i32 { utf8::count(text) as i32 })));
    registry
        .add(&["character_length", "char_length"], "character_length(a)", "The number of characters, even in a binary.")
        .examples(&[("char_length(binary('añejo'))", "5")])
        .resolve(|mut length| {
            length.arity(1..=1)?;
            length.coerce(0, &String)?;
            call("length", length.args)
        });
    registry
        .add(&["octet_length"], "octet_length(a)", "The number of bytes.")
        .examples(&[("octet_length('añejo')", "6")])
        .takes(&[String])
        .returns(Int)
        .cheap()
        .columns(|args| {
            let strings = args.column(0);
            Ok(column::ints(strings.bytes().lengths().map(i64::from).collect(), args.nulls()))
        });
    registry
        .add(
            &["substr", "substring"],
            "substr(a, start[, length])",
            "The characters of a string, or bytes of a binary, from `start` on. A negative `start` counts from the end.",
        )
        .examples(&[("substr('beehive', 4)", "hive"), ("substr('蜜蜂巢', -2, 1)", "蜂"), ("substr('bee', 0, 2)", "be")])
        .resolve(|mut call| {
            call.arity(2..=3)?;
            call.default(3, Value::Int(i32::MAX.into()), Int);
            let data_type = if *call.data_type(0) == Binary { Binary } else { String };
            call.coerce_each(&[data_type.clone(), Int, Int])?;
            call.returns(data_type)
        })
        .prepare(|call| {
            Ok(match call.data_type {
                Binary => kernel!(|bytes: &[u8], start: i32, length: i32| -> &[u8] {
                    let rest = skipped(start, || bytes.len()).and_then(|skipped| bytes.get(skipped..)).unwrap_or(b"");
                    &rest[..rest.len().min(length.max(0) as usize)]
                }),
                _ if let Some(text) = call.args[0].as_literal().and_then(Value::as_bytes) => substr_of_constant(text),
                _ => kernel!(|text: &[u8], start: i32, length: i32| -> &[u8] {
                    let rest = skipped(start, || utf8::count(text)).map(|skipped| utf8::split_at(text, skipped).1);
                    utf8::split_at(rest.unwrap_or(b""), length.max(0) as usize).0
                }),
            })
        });
    registry
        .add(
            &["substring_index"],
            "substring_index(text, delimiter, count)",
            "What comes before occurrence `count` of `delimiter`. If `count` is negative, what comes after it, counting \
             from the end.",
        )
        .examples(&[("substring_index('a.b.c', '.', 2)", "a.b"), ("substring_index('a::b::c', '::', -1)", "c")])
        .rows(rows!(|text: &[u8], delimiter: &[u8], count: i32| -> &[u8] {
            if delimiter.is_empty() || count == 0 { &[] } else { up_to(text, delimiter, count).unwrap_or(text) }
        }));
    registry
        .add(&["trim"], "trim(text)", "Drops the spaces at both ends. Tabs and line ends stay.")
        .examples(&[("concat('[', trim('  a b '), ']')", "[a b]")])
        .rows(rows!(|text: &[u8]| -> &[u8] { text::trim_spaces(text) }));
    registry
        .add(&["ltrim"], "ltrim(text)", "Drops the spaces at the start.")
        .examples(&[("concat('[', ltrim('  a '), ']')", "[a ]")])
        .rows(rows!(|text: &[u8]| -> &[u8] { &text[text.iter().take_while(|&&byte| byte == b' ').count()..] }));
    registry
        .add(&["rtrim"], "rtrim(text)", "Drops the spaces at the end.")
        .examples(&[("concat('[', rtrim(' a  '), ']')", "[ a]")])
        .rows(rows!(|text: &[u8]| -> &[u8] { text::fit_char(text, u32::MAX) }));
}

/// Notes where each character starts, so that going through a long text does not count from its beginning each time.
fn substr_of_constant(text: &[u8]) -> Kernel {
    let mut starts = vec![0];
    utf8::characters(text).for_each(|character| starts.push(starts[starts.len() - 1] + character.len()));
    let count = starts.len() - 1;
    kernel!(|text: &[u8], start: i32, length: i32| -> &[u8] {
        let first = skipped(start, || count).unwrap_or(count).min(count);
        &text[starts[first]..starts[count.min(first + length.max(0) as usize)]]
    })
}

/// How much comes before `start`. None if that is before the beginning.
#[inline]
fn skipped(start: i32, length: impl FnOnce() -> usize) -> Option<usize> {
    let distance = start.unsigned_abs() as usize;
    if start < 0 { length().checked_sub(distance) } else { Some(distance.saturating_sub(1)) }
}

/// None if there are too few delimiters. They may overlap.
#[inline]
fn up_to<'a>(text: &'a [u8], delimiter: &[u8], count: i32) -> Option<&'a [u8]> {
    if count > 0 {
        let after = (0..count).try_fold(0, |from, _| Some(from + find(&text[from..], delimiter)? + 1))?;
        Some(&text[..after - 1])
    } else {
        let before =
            (count..0).try_fold(text.len(), |to, _| Some(find_last(&text[..to], delimiter)? + delimiter.len() - 1))?;
        Some(&text[before + 1..])
    }
}
