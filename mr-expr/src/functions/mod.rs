//! Every scalar function and operator, a file to a family. [`crate::declare`] says how to add one.

mod arithmetic;
mod bitwise;
mod collections;
mod compare;
mod concat;
mod conditional;
mod conversion;
mod hash;
mod like;
mod logic;
mod math;
mod radix;
mod round;
mod session;

use std::sync::LazyLock;

use crate::declare::Registry;
use crate::{FunctionDoc, aggregate, generator};

const FAMILIES: &[fn(&mut Registry)] = &[
    arithmetic::declare,
    bitwise::declare,
    collections::declare,
    compare::declare,
    concat::declare,
    conditional::declare,
    conversion::declare,
    hash::declare,
    like::declare,
    logic::declare,
    math::declare,
    radix::declare,
    round::declare,
    session::declare,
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
