//! Functions that join, repeat, pad and reorder strings.

use arrow_array::Array;
use mr_core::DataType::{self, Array as ArrayOf, String};
use mr_core::text::item_range;
use mr_core::{Column, ColumnExt, Error, Result};

use crate::declare::{Args, Call, Registry, rows};
use crate::{Expr, utf8};

/// What a function may add to one value, so that a slip in a count is an error and does not use up memory.
const MOST_ADDED: usize = 16 << 20;
/// The same for all the values of a batch.
const MOST_IN_BATCH: usize = 512 << 20;

pub fn declare(registry: &mut Registry) {
    registry
        .add(
            &["concat_ws"],
            "concat_ws(separator, a, …)",
            "Strings, and the items of arrays, joined by `separator`. A NULL argument is left out.",
        )
        .examples(&[("concat_ws('-', 'a', NULL, array('b', 'c'))", "a-b-c"), ("concat_ws(NULL, 'a')", "NULL")])
        .sees_nulls()
        .resolve(resolve_joined)
        .columns(join);
    registry
        .add(&["repeat"], "repeat(text, count)", "`text`, `count` times over. A result above 16 MiB is an error.")
        .examples(&[("repeat('ab', 3)", "ababab")])
        .rows(crate::rows!(|out, text: &[u8], count: i32| -> Result<()> { repeat(text, count.max(0) as usize, out) }))
        .can_fail_unless_literal();
    registry
        .add(&["space"], "space(count)", "That many spaces. A result above 16 MiB is an error.")
        .examples(&[("concat('[', space(2), ']')", "[  ]")])
        .rows(crate::rows!(|out, count: i32| -> Result<()> { repeat(b" ", count.max(0) as usize, out) }));
    registry
        .add(&["lpad"], "lpad(text, length, padding)", "`text` cut to `length` characters, or padded on the left.")
        .examples(&[("lpad(7, 3, '0')", "007"), ("lpad('hive', 2, '.')", "hi"), ("lpad('a', 2, '')", "NULL")])
        .rows(crate::rows!(|out, text: &[u8], length: i32, padding: &[u8]| -> Option<Result<()>> {
            let (kept, missing) = fit(text, length, padding)?;
            Some(pad(padding, missing, out).map(|()| out.extend_from_slice(kept)))
        }))
        .can_fail_unless_literal();
    registry
        .add(&["rpad"], "rpad(text, length, padding)", "`text` cut to `length` characters, or padded on the right.")
        .examples(&[("rpad('蜂', 4, 'ñ.')", "蜂ñ.ñ")])
        .rows(crate::rows!(|out, text: &[u8], length: i32, padding: &[u8]| -> Option<Result<()>> {
            let (kept, missing) = fit(text, length, padding)?;
            out.extend_from_slice(kept);
            Some(pad(padding, missing, out))
        }))
        .can_fail_unless_literal();
    registry
        .add(&["reverse"], "reverse(text)", "The characters in reverse order.")
        .examples(&[("reverse('añejo')", "ojeña")])
        .rows(crate::rows!(|out, text: &[u8]| {
            if text.is_ascii() {
                out.extend(text.iter().rev());
            } else {
                out.extend(utf8::characters(text).rev().flatten());
            }
        }));
    registry
        .add(&["ascii"], "ascii(text)", "The first byte, or 0 if there is none. It is negative outside ASCII.")
        .examples(&[("ascii('hive')", "104"), ("ascii('é')", "-61")])
        .rows(crate::rows!(|text: &[u8]| -> i32 { text.first().map_or(0, |byte| byte.cast_signed().into()) }));
    registry
        .add(&["chr"], "chr(n)", "The character whose code is `n` modulo 256, or '' if `n` is negative.")
        .examples(&[("chr(65)", "A"), ("chr(256 + 233)", "é")])
        .rows(crate::rows!(|out, code: i64| {
            // Hive looks at the sign again after narrowing to 16 bits.
            if code >= 0 && code as i16 >= 0 {
                utf8::push((code as u8).into(), out);
            }
        }));
}

/// Checks that a value may grow by `added` bytes.
#[inline]
pub fn make_room(out: &[u8], added: usize) -> Result<()> {
    if added > MOST_ADDED {
        Err(Error::data(format!("the result would grow by more than {} MiB", MOST_ADDED >> 20)))
    } else if out.len() + added > MOST_IN_BATCH {
        Err(Error::data(format!("the results for one batch of rows would pass {} MiB", MOST_IN_BATCH >> 20)))
    } else {
        Ok(())
    }
}

#[inline]
fn repeat(text: &[u8], count: usize, out: &mut Vec<u8>) -> Result<()> {
    make_room(out, text.len() * count)?;
    match *text {
        [] => {}
        [byte] => out.resize(out.len() + count, byte),
        _ => (0..count).for_each(|_| out.extend_from_slice(text)),
    }
    Ok(())
}

/// What is kept of `text`, and how many characters that lacks.
#[inline]
fn fit<'a>(text: &'a [u8], length: i32, padding: &[u8]) -> Option<(&'a [u8], usize)> {
    let length = usize::try_from(length).ok().filter(|_| !padding.is_empty())?;
    let kept = utf8::split_at(text, length).0;
    Some((kept, length.saturating_sub(utf8::count(kept))))
}

#[inline]
fn pad(padding: &[u8], characters: usize, out: &mut Vec<u8>) -> Result<()> {
    if padding.len() == 1 {
        return repeat(padding, characters, out);
    }
    let each = utf8::count(padding).max(1);
    repeat(padding, characters / each, out)?;
    out.extend_from_slice(utf8::split_at(padding, characters % each).0);
    Ok(())
}

fn resolve_joined(mut call: Call) -> Result<Expr> {
    call.arity(2..)?;
    for position in 0..call.args.len() {
        let is_array = position > 0 && matches!(call.data_type(position), ArrayOf(_));
        call.coerce(position, &if is_array { DataType::array(String) } else { String })?;
    }
    call.returns(String)
}

fn join(args: &Args) -> Result<Column> {
    let separators = args.strings(0);
    let parts: Vec<_> = args.operands[1..]
        .iter()
        .map(|part| {
            let is_array = part.column.layout() == mr_core::Layout::List;
            let strings = if is_array { part.column.lists().values() } else { &part.column }.bytes();
            (&part.column, part.column.nulls(), part.row_mask(), is_array, strings)
        })
        .collect();
    rows::write(args, args[0].nulls(args.rows), |row, out| {
        let (separator, mut before) = (separators(row), &b""[..]);
        for &(column, nulls, mask, is_array, strings) in &parts {
            if nulls.is_some_and(|nulls| nulls.is_null(row & mask)) {
                continue;
            }
            out.extend_from_slice(std::mem::replace(&mut before, separator));
            if !is_array {
                out.extend_from_slice(strings.value(row & mask));
                continue;
            }
            for (number, item) in item_range(column, row & mask).enumerate() {
                out.extend_from_slice(if number > 0 { separator } else { b"" });
                // Hive spells out a NULL item.
                out.extend_from_slice(if strings.is_null(item) { b"null" } else { strings.value(item) });
            }
        }
    })
}
