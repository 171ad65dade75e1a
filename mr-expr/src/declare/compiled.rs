//! An argument that has to be compiled before use: a regular expression, a date pattern, a key.

use foldhash::HashMap;
use mr_core::{Result, Value};

use crate::Expr;

/// How many compiled values a varying argument keeps. A table of rules that is joined to the rows usually has fewer.
const KEPT: usize = 256;

pub enum Compiled<T> {
    Constant(T),
    Varying { compile: fn(&[u8]) -> Result<T>, known: HashMap<Vec<u8>, T> },
}

impl<T> Compiled<T> {
    /// Compiles a literal at once, so that a bad one is reported before any job runs.
    pub fn new(argument: &Expr, compile: fn(&[u8]) -> Result<T>) -> Result<Self> {
        Ok(match argument.as_literal().and_then(Value::as_bytes) {
            Some(source) => Self::Constant(compile(source)?),
            None => Self::Varying { compile, known: HashMap::default() },
        })
    }

    /// `source` is the argument's value in the current row.
    #[inline]
    pub fn get(&mut self, source: &[u8]) -> Result<&T> {
        match self {
            Self::Constant(compiled) => Ok(compiled),
            Self::Varying { compile, known } => look_up(source, *compile, known),
        }
    }
}

#[inline(never)]
fn look_up<'a, T>(source: &[u8], compile: fn(&[u8]) -> Result<T>, known: &'a mut HashMap<Vec<u8>, T>) -> Result<&'a T> {
    if !known.contains_key(source) {
        if known.len() == KEPT {
            known.clear();
        }
        known.insert(source.to_vec(), compile(source)?);
    }
    Ok(&known[source])
}
