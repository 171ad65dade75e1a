//! Operators on the bits of integers.

use mr_core::{ColumnExt, DataType, Result};

use super::arithmetic::{binary, unary};
use crate::declare::{Call, Function, Registry, rows};
use crate::{Expr, kernel};

pub fn declare(registry: &mut Registry) {
    registry
        .add(&["&"], "a & b", "The bits that are set in both.")
        .examples(&[("12 & 10", "8")])
        .on_bits(2)
        .prepare(|_| Ok(binary(|a: i64, b: i64| a & b)));
    registry
        .add(&["|"], "a | b", "The bits that are set in either.")
        .examples(&[("12 | 10", "14")])
        .on_bits(2)
        .prepare(|_| Ok(binary(|a: i64, b: i64| a | b)));
    registry
        .add(&["^"], "a ^ b", "The bits that are set in one but not the other.")
        .examples(&[("12 ^ 10", "6")])
        .on_bits(2)
        .prepare(|_| Ok(binary(|a: i64, b: i64| a ^ b)));
    registry
        .add(&["~"], "~a", "Every bit flipped.")
        .examples(&[("~5", "-6")])
        .on_bits(1)
        .prepare(|_| Ok(unary(|a: i64| !a)));
    registry
        .add(&["shiftleft"], "shiftleft(a, n)", "`a` moved left by `n` bits, modulo the 32 or 64 that it has.")
        .examples(&[
            ("shiftleft(1, 31)", "-2147483648"),
            ("shiftleft(1L, 31)", "2147483648"),
            ("shiftleft(1, 33)", "2"),
        ])
        .shift(i32::wrapping_shl, i64::wrapping_shl);
    registry
        .add(&["shiftright"], "shiftright(a, n)", "`a` moved right by `n` bits, keeping its sign.")
        .examples(&[("shiftright(-8, 1)", "-4")])
        .shift(i32::wrapping_shr, i64::wrapping_shr);
    registry
        .add(&["shiftrightunsigned"], "shiftrightunsigned(a, n)", "`a` moved right by `n` bits, filling with zeros.")
        .examples(&[("shiftrightunsigned(-8, 28)", "15")])
        .shift(
            |a, n| a.cast_unsigned().wrapping_shr(n).cast_signed(),
            |a, n| a.cast_unsigned().wrapping_shr(n).cast_signed(),
        );
    registry
        .add(&["grouping"], "grouping(id, bit, …)", "The given bits of a grouping set's id, the first one highest.")
        .hidden()
        .resolve(|mut call| {
            call.arity(2..)?;
            call.coerce_all(&DataType::BigInt)?;
            call.returns(DataType::BigInt)
        })
        .columns(|args| {
            let value = |at: usize, row: usize| args[at].column.ints().value(row & args[at].row_mask());
            let bit = |at, row| value(0, row).wrapping_shr(value(at, row) as u32) & 1;
            rows::collect(args, args.nulls(), |row| {
                (1..args.operands.len()).fold(0, |bits, at| bits << 1 | bit(at, row))
            })
        });
}

impl Function {
    fn on_bits(&mut self, operands: usize) -> &mut Self {
        self.cheap().resolve(move |mut call| {
            call.arity(operands..=operands)?;
            check_integers(&call)?;
            let data_type = call.unify(0..operands)?;
            call.returns(data_type)
        })
    }

    fn shift(&mut self, int: impl Shift<i32>, bigint: impl Shift<i64>) {
        self.cheap().resolve(resolve_shift).prepare(move |call| {
            Ok(match call.data_type {
                DataType::Int => kernel!(|a: i32, bits: i32| -> i32 { int(a, bits.cast_unsigned()) }),
                _ => kernel!(|a: i64, bits: i32| -> i64 { bigint(a, bits.cast_unsigned()) }),
            })
        });
    }
}

trait Shift<T>: Fn(T, u32) -> T + Copy + Send + Sync + 'static {}

impl<T, F: Fn(T, u32) -> T + Copy + Send + Sync + 'static> Shift<T> for F {}

fn resolve_shift(mut call: Call) -> Result<Expr> {
    call.arity(2..=2)?;
    check_integers(&call)?;
    let data_type = if *call.data_type(0) == DataType::BigInt { DataType::BigInt } else { DataType::Int };
    call.coerce_each(&[data_type.clone(), DataType::Int])?;
    call.returns(data_type)
}

fn check_integers(call: &Call) -> Result<()> {
    let other = call.args.iter().position(|arg| !arg.data_type.is_integer() && arg.data_type != DataType::Void);
    other.map_or(Ok(()), |position| Err(call.wrong_type(position, "an integer")))
}
