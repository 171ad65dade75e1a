//! Every scalar function and operator, a file to a family. [`crate::declare`] says how to add one.

mod arithmetic;
mod bitwise;
mod collections;
mod compare;
mod concat;
mod conditional;
mod conversion;
mod crypto;
mod dates;
mod hash;
pub(crate) mod json;
mod like;
mod logic;
mod mask;
mod math;
mod radix;
mod regex;
mod round;
mod session;
mod strings;
pub(crate) mod url;
mod xpath;

use std::sync::LazyLock;

use mr_core::Error;

use crate::declare::Registry;
use crate::{FunctionDoc, aggregate, generator};

const FAMILIES: &[fn(&mut Registry)] = &[
    arithmetic::declare,
    bitwise::declare,
    crate::cast::assign::declare,
    collections::declare,
    compare::declare,
    concat::declare,
    conditional::declare,
    conversion::declare,
    crypto::declare,
    dates::declare,
    hash::declare,
    json::declare,
    like::declare,
    logic::declare,
    mask::declare,
    math::declare,
    radix::declare,
    regex::declare,
    round::declare,
    session::declare,
    strings::declare,
    url::declare,
    xpath::declare,
];

pub(crate) fn registry() -> &'static Registry {
    static REGISTRY: LazyLock<Registry> = LazyLock::new(|| {
        let mut registry = Registry::default();
        FAMILIES.iter().for_each(|declare| declare(&mut registry));
        registry
    });
    &REGISTRY
}

/// The manual entry of every scalar function, aggregate and generator, by name.
pub fn catalog() -> Vec<FunctionDoc> {
    let mut docs: Vec<_> = registry().docs().chain(aggregate::docs().chain(generator::docs()).copied()).collect();
    docs.sort_by_key(|doc| doc.names[0]);
    docs
}

/// A pattern that does not compile.
fn bad_pattern(error: mr_java::Error) -> Error {
    Error::invalid(error.to_string())
}

/// A value that a pattern cannot be applied to.
fn bad_value(error: mr_java::Error) -> Error {
    Error::data(error.to_string())
}
