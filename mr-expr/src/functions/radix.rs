//! Numbers and bytes in other bases.

use mr_core::DataType;

use crate::declare::Registry;
use crate::{kernel, rows};

const DIGITS: &[u8; 36] = b"0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ";

pub fn declare(registry: &mut Registry) {
    registry
        .add(&["bin"], "bin(n)", "The bits of an integer, taken as 64 without a sign.")
        .examples(&[("bin(13)", "1101")])
        .rows(rows!(|out, n: i64| { write_digits(n.cast_unsigned(), 2, out) }));
    registry
        .add(&["hex"], "hex(a)", "An integer in base 16, or two such digits for each byte of a string or binary.")
        .examples(&[("hex(255)", "FF"), ("hex(-1)", "FFFFFFFFFFFFFFFF"), ("hex('bee')", "626565")])
        .resolve(|mut call| {
            call.arity(1..=1)?;
            if !call.data_type(0).is_integer() {
                call.coerce(0, &DataType::String)?;
            }
            call.returns(DataType::String)
        })
        .prepare(|call| {
            Ok(match call.args[0].data_type {
                DataType::String => kernel!(|out, bytes: &[u8]| {
                    let digits = |byte: &u8| [byte >> 4, byte & 15].map(|digit| DIGITS[usize::from(digit)]);
                    out.extend(bytes.iter().flat_map(digits));
                }),
                _ => kernel!(|out, n: i64| { write_digits(n.cast_unsigned(), 16, out) }),
            })
        });
    registry
        .add(&["unhex"], "unhex(digits)", "The bytes that pairs of digits in base 16 stand for.")
        .examples(&[("string(unhex('626565'))", "bee"), ("hex(unhex('a0b'))", "0A0B"), ("unhex('xy')", "NULL")])
        .rows(rows!(|out, digits: &[u8]| -> Option<()> {
            for pair in digits.rchunks(2).rev() {
                out.push(
                    pair.iter().try_fold(0, |byte, &digit| Some(byte << 4 | char::from(digit).to_digit(16)?))? as u8
                );
            }
            Some(())
        }))
        .returns(DataType::Binary);
    registry
        .add(
            &["conv"],
            "conv(digits, from, to)",
            "A 64-bit number in another base, from 2 to 36. It has a sign only if `to` is negative.",
        )
        .examples(&[
            ("conv('ff', 16, 2)", "11111111"),
            ("conv(-1, 10, 16)", "FFFFFFFFFFFFFFFF"),
            ("conv(-35, 10, -36)", "-Z"),
        ])
        .rows(rows!(|out, digits: &[u8], from: i32, to: i32| -> Option<()> { convert(digits, from, to, out) }));
}

#[inline(always)]
fn write_digits(mut value: u64, base: u64, out: &mut Vec<u8>) {
    let mut digits = [0; 64];
    let mut start = digits.len();
    while value != 0 || start == digits.len() {
        start -= 1;
        (digits[start], value) = (DIGITS[(value % base) as usize], value / base);
    }
    out.extend_from_slice(&digits[start..]);
}

/// Reading stops at the first character that is not a digit, and a number too large for 64 bits has them all set.
fn convert(text: &[u8], from: i32, to: i32, out: &mut Vec<u8>) -> Option<()> {
    let is_base = |base: &u32| (2..=36).contains(base);
    let (from, base) = (u32::try_from(from).ok().filter(is_base)?, Some(to.unsigned_abs()).filter(is_base)?);
    let has_minus = *text.first()? == b'-';
    let mut digits = text[usize::from(has_minus)..].iter().map_while(|&digit| char::from(digit).to_digit(from));
    let value = digits.try_fold(0u64, |value, digit| value.checked_mul(from.into())?.checked_add(digit.into()));
    let value = value.unwrap_or(u64::MAX).cast_signed();
    let shown = match (to < 0, has_minus) {
        (true, _) => {
            out.extend((has_minus || value < 0).then_some(b'-'));
            value.wrapping_abs()
        }
        (false, true) if value < 0 => -1,
        (false, true) => -value,
        (false, false) => value,
    };
    write_digits(shown.cast_unsigned(), base.into(), out);
    Some(())
}
